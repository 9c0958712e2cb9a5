//! A scratch copy of a fixture, with its state.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Command, Output};

use tempfile::TempDir;

use crate::lab::{self, transcript};
use crate::report::Report;

/// All tests share one mock, so each fixture gives its objects names of its own.
pub struct Stack {
    folder: TempDir,
}

fn fixture(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/terraform/fixtures").join(name)
}

impl Stack {
    /// An initialised copy of `fixtures/NAME`.
    pub fn new(name: &str) -> Self {
        let stack = Self::uninitialised(name);
        stack.init();
        stack
    }

    /// For a fixture whose top is no root, or that calls a module which is yet to be published.
    pub fn uninitialised(name: &str) -> Self {
        Self::copy_of(&fixture(name))
    }

    /// The same, with its objects created.
    pub fn applied(name: &str) -> Self {
        let stack = Self::new(name);
        stack.apply().succeeds();
        stack
    }

    /// A copy in which to try an edit by hand. It shares the objects, so it is only for planning.
    pub fn draft(&self) -> Self {
        Self::copy_of(self.folder.path())
    }

    fn copy_of(source: &Path) -> Self {
        let folder = TempDir::new().unwrap();
        // `-a` keeps the link to the provider, which is over a gigabyte.
        let output = Command::new("cp").arg("-a").arg(source.join(".")).arg(folder.path()).output().unwrap();
        assert!(output.status.success(), "{}", transcript(&output));
        Self { folder }
    }

    /// Serves `https://example.com/labels.git` from a folder. Its output `release` is its tag, v1.0.0 or v1.1.0.
    pub fn publish_labels(&self) -> &Self {
        let script = r#"
            mkdir -p .remotes/labels.git && cd .remotes/labels.git && git init --quiet
            for tag in v1.0.0 v1.1.0; do
                echo "output \"release\" { value = \"$tag\" }" > main.tf
                git add main.tf
                git -c user.name=t -c user.email=t@example.com commit --quiet -m $tag
                git tag $tag
            done
        "#;
        let mut shell = Command::new("sh");
        shell.args(["-ec", script]);
        let output = self.run(shell, "");
        assert!(output.status.success(), "{}", transcript(&output));
        self
    }

    /// Makes it a repository, so that tfmod sees all of it from any of its folders.
    pub fn init_git(&self) -> &Self {
        let output = self.run(Command::new("git"), "init --quiet");
        assert!(output.status.success(), "{}", transcript(&output));
        self
    }

    /// Commits the code as it stands, for `--since HEAD`.
    pub fn commit(&self) -> &Self {
        let author = "-c user.name=test -c user.email=test@example.com";
        for arguments in ["init -q", "add *.tf", &format!("{author} commit -q --allow-empty -m code")] {
            let output = self.run(Command::new("git"), arguments);
            assert!(output.status.success(), "{}", transcript(&output));
        }
        self
    }

    pub fn read(&self, file: &str) -> String {
        fs::read_to_string(self.folder.path().join(file)).unwrap()
    }

    pub fn write(&self, file: &str, text: &str) -> &Self {
        fs::write(self.folder.path().join(file), text).unwrap();
        self
    }

    /// Replaces every `old` in a file.
    #[track_caller]
    pub fn edit(&self, file: &str, old: &str, new: &str) -> &Self {
        let text = self.read(file);
        assert!(text.contains(old), "{file} has no {old:?}:\n{text}");
        self.write(file, &text.replace(old, new))
    }

    /// Deletes the top-level block that starts with `header`.
    #[track_caller]
    pub fn delete_block(&self, file: &str, header: &str) -> &Self {
        let text = self.read(file);
        let (above, rest) = text.split_once(header).expect("the block is there");
        let (_, below) = rest.split_once("\n}\n").expect("the block has several lines");
        self.write(file, &format!("{above}{below}"))
    }

    /// Runs tfmod, which must leave nothing to do and keep the files `fmt`-clean.
    #[track_caller]
    pub fn tfmod(&self, arguments: &str) -> &Self {
        let output = self.try_tfmod(arguments);
        assert!(output.status.success(), "tfmod {arguments}: {}", output.status);
        self.must("fmt -check -diff -recursive")
    }

    pub fn try_tfmod(&self, arguments: &str) -> Output {
        let output = self.run(Command::new(env!("CARGO_BIN_EXE_tfmod")), arguments);
        // Shown only when the test fails, perhaps several steps later.
        println!("$ tfmod {arguments}\n{}", transcript(&output));
        output
    }

    /// Takes the newest providers that the constraints admit.
    #[track_caller]
    pub fn init(&self) -> &Self {
        self.must("init -upgrade -no-color")
    }

    pub fn plan(&self) -> Report {
        Report::read(&self.terraform("plan -json"))
    }

    pub fn apply(&self) -> Report {
        self.apply_with("")
    }

    pub fn apply_with(&self, flags: &str) -> Report {
        Report::read(&self.terraform(&format!("apply -auto-approve -json {flags}")))
    }

    pub fn output(&self, name: &str) -> String {
        let output = self.terraform(&format!("output -raw {name}"));
        assert!(output.status.success(), "{}", transcript(&output));
        String::from_utf8(output.stdout).unwrap()
    }

    pub fn terraform(&self, arguments: &str) -> Output {
        self.run(lab::terraform(), arguments)
    }

    /// Runs the tests, which must pass without a warning: an override of nothing is only that.
    #[track_caller]
    pub fn passes_tests(&self, flags: &str) -> &Self {
        let output = self.test(flags);
        let said = transcript(&output);
        assert!(output.status.success() && said.contains("... pass") && !said.contains("Warning"), "{said}");
        self
    }

    #[track_caller]
    pub fn fails_tests(&self, flags: &str, words: &str) -> &Self {
        let output = self.test(flags);
        assert!(!output.status.success() && transcript(&output).contains(words), "{}", transcript(&output));
        self
    }

    #[track_caller]
    fn test(&self, flags: &str) -> Output {
        self.must(&format!("init -upgrade -no-color {flags}")).terraform(&format!("test -no-color {flags}"))
    }

    pub fn plan_unit(&self, unit: &str) -> Report {
        self.report_of_unit(unit, "plan -json")
    }

    pub fn apply_unit(&self, unit: &str) -> Report {
        self.report_of_unit(unit, "apply -auto-approve -json")
    }

    fn report_of_unit(&self, unit: &str, arguments: &str) -> Report {
        let mut output = self.terragrunt(unit, arguments);
        // Terragrunt runs `init` when it must, and that does not print JSON.
        let lines = output.stdout.split_inclusive(|byte| *byte == b'\n');
        output.stdout = lines.filter(|line| line.starts_with(b"{")).flatten().copied().collect();
        Report::read(&output)
    }

    pub fn terragrunt(&self, unit: &str, arguments: &str) -> Output {
        self.run(lab::terragrunt(), &format!("run --working-dir {unit} -- {arguments}"))
    }

    #[track_caller]
    fn must(&self, arguments: &str) -> &Self {
        let output = self.terraform(arguments);
        assert!(output.status.success(), "{arguments}:\n{}", transcript(&output));
        self
    }

    fn run(&self, mut command: Command, arguments: &str) -> Output {
        let remotes = format!("url.file://{}/.remotes/.insteadOf", self.folder.path().display());
        command.env("GIT_CONFIG_GLOBAL", "/dev/null").env("GIT_CONFIG_COUNT", "1");
        command.env("GIT_CONFIG_KEY_0", remotes).env("GIT_CONFIG_VALUE_0", "https://example.com/");
        command.args(arguments.split_whitespace()).current_dir(&self.folder).output().unwrap()
    }
}
