//! Running git.

use std::fs;
use std::io::{self, BufRead, BufReader, Read, Write};
use std::path::{Path, PathBuf};
use std::process::{Child, ChildStdout, Command, Stdio};

use super::{cause, listing};

pub(super) fn command(repo_root: &Path) -> Command {
    let mut command = Command::new("git");
    // No hook program, and no lock on the index that could fail the user's own git.
    command.args(["-c", "core.fsmonitor=false", "--no-optional-locks"]).current_dir(repo_root);
    command
}

fn unavailable(error: io::Error) -> String {
    format!("cannot run git: {}", cause(&error))
}

/// Where git keeps what belongs to this checkout. In a linked worktree or a submodule, `.git` is a file that names it.
pub(super) fn own_folder(repo_root: &Path) -> PathBuf {
    let usual = repo_root.join(".git");
    match fs::read_to_string(&usual).ok().as_deref().and_then(|text| text.strip_prefix("gitdir:")) {
        Some(elsewhere) => repo_root.join(elsewhere.trim()),
        None => usual,
    }
}

/// Where git keeps what all the worktrees of a clone share.
pub(super) fn common_folder(repo_root: &Path) -> PathBuf {
    let own = own_folder(repo_root);
    own.join(fs::read_to_string(own.join("commondir")).unwrap_or_default().trim())
}

/// What git prints, split at NUL bytes, or else what it complains of.
pub(super) fn records(repo_root: &Path, arguments: &[&str]) -> Result<Vec<String>, String> {
    records_of(command(repo_root).args(arguments))
}

pub(super) fn records_of(command: &mut Command) -> Result<Vec<String>, String> {
    let output = command.output().map_err(unavailable)?;
    if !output.status.success() {
        return Err(format!("git says: {}", String::from_utf8_lossy(&output.stderr).trim()));
    }
    Ok(String::from_utf8_lossy(&output.stdout).split_terminator('\0').map(str::to_owned).collect())
}

/// One git process that gives the contents of any number of files.
pub(super) struct Blobs {
    process: Child,
    answers: BufReader<ChildStdout>,
}

impl Blobs {
    pub fn open(repo_root: &Path) -> Result<Self, String> {
        Self::start(command(repo_root))
    }

    pub fn start(mut command: Command) -> Result<Self, String> {
        command.args(["cat-file", "--batch"]).stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::null());
        let mut process = command.spawn().map_err(unavailable)?;
        let answers = BufReader::new(process.stdout.take().ok_or("cannot read from git")?);
        Ok(Self { process, answers })
    }

    pub fn read(&mut self, id: &str) -> Result<Vec<u8>, String> {
        let mut header = String::new();
        writeln!(self.process.stdin.as_mut().ok_or("cannot write to git")?, "{id}").map_err(unavailable)?;
        self.answers.read_line(&mut header).map_err(unavailable)?;
        let size = header.split_whitespace().nth(2).and_then(|size| size.parse::<u64>().ok());
        let size = size.ok_or("git does not have the earlier text of this file")?;
        // A line ending follows the contents. Both must be taken, or the next answer would be misread.
        let mut answer = (&mut self.answers).take(size + 1);
        let contents = listing::within_limit(size).and_then(|size| {
            let mut bytes = vec![0; size];
            answer.read_exact(&mut bytes).map(|()| bytes).map_err(unavailable)
        });
        io::copy(&mut answer, &mut io::sink()).map_err(unavailable)?;
        contents
    }
}

impl Drop for Blobs {
    fn drop(&mut self) {
        // Waiting closes its input, which ends it.
        let _ = self.process.wait();
    }
}
