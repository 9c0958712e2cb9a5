//! How runs are shown, one file a format. Knows nothing of how fixes are made.

pub(crate) mod diff;
pub(crate) mod findings;
pub(crate) mod github;
mod hunks;
pub(crate) mod json;
pub(crate) mod manual;
pub(crate) mod markdown;
mod progress;
pub(crate) mod sarif;
pub(crate) mod split;
pub(crate) mod status;
pub(crate) mod style;
pub(crate) mod summary;
pub(crate) mod why;

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::sync::Arc;

pub(crate) use progress::Progress;

use crate::finding::{Change, Failure, Finding, Location, Outcome, Verdict, holds_values};
use crate::terraform::paths;
use crate::text::Position;
use crate::workspace::verify::{Proof, RootProof};
use crate::workspace::{relative, with_slashes};

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Mode {
    Check,
    DryRun,
    Write,
}

/// What the user asked for.
#[derive(Clone)]
pub(crate) enum Purpose {
    /// With no names, those of `tfmod.toml` or else `recommended`.
    Codemods {
        names: Vec<String>,
        settings: Vec<String>,
    },
    Rename {
        from: String,
        to: String,
    },
    Move {
        what: Vec<String>,
        to: String,
    },
    Extract {
        name: String,
        blocks: Vec<String>,
    },
    Inline {
        call: String,
    },
    /// Without a source, of Terraform itself.
    Bump {
        source: Option<String>,
        version: String,
    },
    Rewrite {
        pattern: String,
        template: String,
    },
}

/// The root modules that each changed file affects.
pub(crate) type AffectedRoots = BTreeMap<Arc<str>, BTreeSet<String>>;

/// What a command came to in one repository.
pub(crate) struct Run {
    pub mode: Mode,
    pub purpose: Purpose,
    pub repo_root: PathBuf,
    /// The user's folder, from which messages name files.
    pub current: PathBuf,
    pub outcome: Outcome,
    pub affected_roots: AffectedRoots,
    /// What `--verify` made of each root.
    pub proofs: Vec<RootProof>,
    /// Whether a root that is unverified counts against the change.
    pub must_verify_all: bool,
    /// Whether a change that was to be put back is still on disk.
    pub is_stuck: bool,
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
    pub fn new(mode: Mode, purpose: Purpose, repo_root: &Path, current: &Path) -> Self {
        Self {
            mode,
            purpose,
            must_verify_all: false,
            is_stuck: false,
            repo_root: repo_root.to_owned(),
            current: current.to_owned(),
            outcome: Outcome::default(),
            affected_roots: BTreeMap::new(),
            proofs: Vec::new(),
            warnings: Vec::new(),
        }
    }

    /// Forgets the changes, which were not made after all.
    pub fn abandon(&mut self, mut failures: Vec<Failure>) {
        for failure in &mut failures {
            // A configuration file and its codemods go by their full paths.
            if let Failure::At(Location { path, .. }, _) | Failure::In(path, _) = failure
                && let Ok(inner) = Path::new(&**path).strip_prefix(&self.repo_root)
            {
                *path = with_slashes(inner).into();
            }
        }
        self.outcome = Outcome { failures, ..Outcome::default() };
        self.affected_roots.clear();
    }

    pub fn status(&self) -> Status {
        if !self.outcome.failures.is_empty() {
            Status::Error
        } else if self.is_rejected() || self.outcome.findings.iter().any(|finding| self.is_left(finding)) {
            Status::Left
        } else {
            Status::Done
        }
    }

    pub fn is_rejected(&self) -> bool {
        self.proofs.iter().any(|one| match one.proof {
            Proof::Verified => false,
            Proof::Unverified(_) => self.must_verify_all,
            Proof::Rejected(_) => true,
        })
    }

    /// The root modules that need a plan.
    pub fn roots(&self) -> BTreeSet<&str> {
        self.affected_roots.values().flatten().map(String::as_str).collect()
    }

    fn roots_of(&self, path: &str) -> impl Iterator<Item = &str> {
        self.affected_roots.get(path).into_iter().flatten().map(String::as_str)
    }

    fn change(&self, path: &str) -> Option<&Change> {
        let changes = &self.outcome.changes;
        changes.get(changes.binary_search_by(|change| (*change.path).cmp(path)).ok()?)
    }

    /// Whether a site's fix is on disk.
    fn is_written(&self, finding: &Finding) -> bool {
        self.mode == Mode::Write && matches!(finding.verdict, Verdict::Fixed(_))
    }

    fn is_left(&self, finding: &Finding) -> bool {
        finding.is_left() || (self.mode == Mode::Check && finding.verdict != Verdict::Note)
    }

    /// A path as the user would type it. One that is not from the repository's root, such as a codemod's, is like that
    /// already.
    pub fn shown(&self, path: &str) -> String {
        let place = self.repo_root.join(path);
        let is_new = || self.outcome.folder_move().is_some_and(|moved| paths::is_within(path, &moved.to));
        if self.repo_root != self.current
            && (place.symlink_metadata().is_ok() || self.change(path).is_some() || is_new())
        {
            relative(&place, &self.current)
        } else {
            paths::shown(path).to_owned()
        }
    }
}

/// A failure, for the formats that give its place in fields of its own.
struct FailureParts<'a> {
    message: &'a str,
    path: Option<&'a str>,
    position: Option<Position>,
}

impl<'a> FailureParts<'a> {
    fn of(failure: &'a Failure) -> Self {
        match failure {
            Failure::At(location, message) => {
                Self { message, path: Some(&location.path), position: Some(location.position) }
            }
            Failure::In(path, message) => Self { message, path: Some(path), position: None },
            Failure::General(message) => Self { message, path: None, position: None },
        }
    }
}

/// `1 file`, `2 files`.
pub(crate) fn count(number: usize, noun: &str) -> String {
    let ending = if noun.ends_with(['x', 'h']) { "es" } else { "s" };
    format!("{number} {noun}{}", if number == 1 { "" } else { ending })
}
