//! How runs are shown, one file a format. Knows nothing of how fixes are made.

pub(crate) mod diff;
pub(crate) mod findings;
mod hunks;
pub(crate) mod manual;
mod progress;
pub(crate) mod style;
pub(crate) mod summary;

use std::path::{Path, PathBuf};

pub(crate) use progress::Progress;

use crate::finding::{Failure, Finding, Outcome, Verdict};
use crate::terraform::{Role, paths};
use crate::workspace::relative;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Mode {
    Check,
    DryRun,
    Write,
}

/// What a command came to in one repository.
pub(crate) struct Run {
    pub mode: Mode,
    pub top: PathBuf,
    /// The user's folder, from which messages name files.
    pub current: PathBuf,
    pub outcome: Outcome,
    /// The root modules that the changes reach, in order.
    pub roots: Vec<String>,
    /// What the user should know of the run itself. It leaves the exit status alone.
    pub warnings: Vec<String>,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Status {
    Done = 0,
    Left = 1,
    Error = 2,
}

impl Run {
    pub fn new(mode: Mode, top: &Path, current: &Path) -> Self {
        let (top, current) = (top.to_owned(), current.to_owned());
        Self { mode, top, current, outcome: Outcome::default(), roots: Vec::new(), warnings: Vec::new() }
    }

    /// Forgets the changes, which were not made after all.
    pub fn abandon(&mut self, failures: Vec<Failure>) {
        self.outcome = Outcome { failures, ..Outcome::default() };
        self.roots.clear();
    }

    pub fn status(&self) -> Status {
        if !self.outcome.failures.is_empty() {
            Status::Error
        } else if self.outcome.findings.iter().any(|finding| self.is_left(finding)) {
            Status::Left
        } else {
            Status::Done
        }
    }

    fn is_left(&self, finding: &Finding) -> bool {
        finding.is_left() || (self.mode == Mode::Check && finding.verdict != Verdict::Note)
    }

    /// A path as the user would type it. One that is not from the top, such as a codemod's, is like that already.
    pub fn shown(&self, path: &str) -> String {
        let place = self.top.join(path);
        let is_created = || self.outcome.changes.binary_search_by(|change| (*change.path).cmp(path)).is_ok();
        if self.top != self.current && (place.symlink_metadata().is_ok() || is_created()) {
            relative(&place, &self.current)
        } else {
            paths::shown(path).to_owned()
        }
    }
}

/// Whether a file sets variables. Their values may be secrets, and appear only in a diff.
fn holds_values(path: &str) -> bool {
    Role::of(paths::name(path)) == Some(Role::Variables)
}

/// `1 file`, `2 files`.
pub(crate) fn count(number: usize, noun: &str) -> String {
    let ending = if noun.ends_with('x') { "es" } else { "s" };
    format!("{number} {noun}{}", if number == 1 { "" } else { ending })
}
