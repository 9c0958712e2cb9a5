//! A scratch repository, and tfmod run in it.

use std::collections::BTreeMap;
use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::{Path, PathBuf};
use std::process::{Command, Output};
use std::{env, fmt, fs};

use tempfile::TempDir;

pub const TFMOD: &str = env!("CARGO_BIN_EXE_tfmod");

/// A file with one site for [`GROW`], and the same once it is fixed.
pub const SMALL: &str = "resource \"disk\" \"a\" {\n  size = 10\n}\n";
pub const GROWN: &str = "resource \"disk\" \"a\" {\n  size = 20\n}\n";

/// A codemod with every kind of result: `shared` makes its fix unsafe, and `locked` refuses it.
pub const GROW: &str = r#"summary = "Grow small disks"
safety = "safe"

[[rule]]
in = 'resource.disk.$name'
find = 'size = 10'
require = { that = '!has("locked")', else = "the disk is locked; unlock it first" }
assume = { that = '!has("shared")', else = "nothing else mounts the disk" }
replace = 'size = 20'
message = "disk ${$name} is small"
note = "grow the file system too"
"#;

/// Sites of every kind for [`GROW`].
pub const MIXED: &str = r#"resource "disk" "plain" {
  size = 10
}

resource "disk" "shared" {
  size   = 10
  shared = true
}

resource "disk" "locked" {
  size   = 10
  locked = true
}
"#;

pub type Tree = BTreeMap<String, Vec<u8>>;

/// The repository is the folder `repo`, so that a test has room outside it.
pub struct Repo {
    scratch: TempDir,
}

pub struct Ran {
    script: String,
    pub output: Output,
}

impl Repo {
    /// A git repository of these files, whose `tfmod.toml` runs [`GROW`]. Nothing is committed.
    pub fn new(files: &[(&str, &str)]) -> Self {
        let repo = Self::bare();
        repo.write("grow.toml", GROW).write("tfmod.toml", "codemods = [\"grow.toml\"]\n");
        files.iter().fold(&repo, |repo, (path, text)| repo.write(path, text));
        repo
    }

    pub fn example() -> Self {
        let repo = Self::bare();
        repo.sh(&format!("cp -R '{}/examples/shop/.' .", env!("CARGO_MANIFEST_DIR"))).exits(0);
        repo
    }

    pub fn bare() -> Self {
        let repo = Self { scratch: TempDir::new().unwrap() };
        fs::create_dir(repo.path("")).unwrap();
        repo.sh("git init --quiet --template=").exits(0);
        repo
    }

    pub fn copy(&self) -> Self {
        let copy = Self { scratch: TempDir::new().unwrap() };
        self.sh(&format!("cp -RPp ../. '{}'", copy.scratch.path().display())).exits(0);
        copy
    }

    pub fn path(&self, path: &str) -> PathBuf {
        self.scratch.path().join("repo").join(path)
    }

    pub fn write(&self, path: &str, contents: impl AsRef<[u8]>) -> &Self {
        fs::create_dir_all(self.path(path).parent().unwrap()).unwrap();
        fs::write(self.path(path), contents).unwrap();
        self
    }

    pub fn link(&self, path: &str, target: &str) -> &Self {
        fs::create_dir_all(self.path(path).parent().unwrap()).unwrap();
        symlink(target, self.path(path)).unwrap();
        self
    }

    pub fn chmod(&self, path: &str, mode: u32) -> &Self {
        fs::set_permissions(self.path(path), fs::Permissions::from_mode(mode)).unwrap();
        self
    }

    pub fn commit(&self) -> &Self {
        self.sh("git add --all && git -c user.name=t -c user.email=t@example.com commit --quiet -m state").exits(0);
        self
    }

    pub fn read(&self, path: &str) -> String {
        fs::read_to_string(self.path(path)).unwrap()
    }

    /// Every file but git's own, hidden ones too. A link is given by its target.
    pub fn tree(&self) -> Tree {
        let mut walk = ignore::WalkBuilder::new(self.path(""));
        let entries = walk.standard_filters(false).filter_entry(|entry| entry.file_name() != ".git").build();
        let files = entries.map(Result::unwrap).filter(|entry| !entry.file_type().unwrap().is_dir());
        let entry = |path: &Path| {
            let link = fs::read_link(path).map(|target| format!("-> {}", target.display()).into_bytes());
            let name = path.strip_prefix(self.path("")).unwrap().display().to_string();
            (name, link.or_else(|_| fs::read(path)).unwrap())
        };
        files.map(|file| entry(file.path())).collect()
    }

    /// The paths of the files that are [`GROWN`].
    pub fn grown(&self) -> Vec<String> {
        self.tree().into_iter().filter(|(_, bytes)| bytes == GROWN.as_bytes()).map(|(path, _)| path).collect()
    }

    /// A program at the top, untouched by the developer's own settings. Its PATH starts with `../bin` and tfmod.
    pub fn command(&self, program: &str) -> Command {
        let first = [self.path("../bin"), Path::new(TFMOD).parent().unwrap().to_owned()];
        let path = env::join_paths(first.into_iter().chain(env::split_paths(&env::var_os("PATH").unwrap())));
        let mut command = Command::new(program);
        command.current_dir(self.path("")).env_clear().env("PATH", path.unwrap());
        command.env("HOME", self.scratch.path()).env("GIT_CONFIG_NOSYSTEM", "1").env("TERM", "xterm");
        command
    }

    pub fn sh(&self, script: &str) -> Ran {
        Ran { script: script.to_owned(), output: self.command("sh").args(["-c", script]).output().unwrap() }
    }

    /// Runs each line, for a snapshot.
    pub fn session(&self, scripts: &[&str]) -> String {
        scripts.iter().map(|script| self.sh(script).to_string()).collect::<Vec<_>>().join("\n")
    }
}

impl Ran {
    #[track_caller]
    pub fn exits(self, status: i32) -> Self {
        assert_eq!(self.output.status.code(), Some(status), "{self}");
        self
    }

    #[track_caller]
    pub fn says(self, words: &str) -> Self {
        assert!(self.said().contains(words), "no {words:?} in:\n{self}");
        self
    }

    #[track_caller]
    pub fn never_says(self, words: &str) -> Self {
        assert!(!self.said().contains(words), "{words:?} in:\n{self}");
        self
    }

    pub fn stdout(&self) -> String {
        String::from_utf8_lossy(&self.output.stdout).into_owned()
    }

    pub fn json(&self) -> serde_json::Value {
        serde_json::from_slice(&self.output.stdout).unwrap()
    }

    pub fn said(&self) -> String {
        self.stdout() + &String::from_utf8_lossy(&self.output.stderr)
    }
}

impl fmt::Display for Ran {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "$ {}\n{}", self.script, self.stdout())?;
        if !self.output.stderr.is_empty() {
            write!(formatter, "[stderr]\n{}", String::from_utf8_lossy(&self.output.stderr))?;
        }
        writeln!(formatter, "[{}]", self.output.status)
    }
}
