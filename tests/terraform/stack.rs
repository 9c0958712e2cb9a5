//! A scratch copy of a fixture, with its state.

use std::fs;
use std::path::Path;
use std::process::{Command, Output};

use tempfile::TempDir;

use crate::lab::{self, transcript};
use crate::report::Report;

/// All tests share one mock, so each fixture gives its objects names of its own.
pub struct Stack {
    folder: TempDir,
}

impl Stack {
    /// An initialised copy of `fixtures/NAME`.
    pub fn new(name: &str) -> Self {
        let stack = Self::copy_of(&Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/terraform/fixtures").join(name));
        stack.init();
        stack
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

    #[track_caller]
    fn must(&self, arguments: &str) -> &Self {
        let output = self.terraform(arguments);
        assert!(output.status.success(), "{arguments}:\n{}", transcript(&output));
        self
    }

    fn run(&self, mut command: Command, arguments: &str) -> Output {
        command.args(arguments.split_whitespace()).current_dir(&self.folder).output().unwrap()
    }
}
