//! Asks Terraform or OpenTofu about each root before and after a change, and compares the answers.

mod plan;
mod tool;

use std::collections::BTreeSet;
use std::path::Path;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use rayon::prelude::*;

use self::plan::Plan;
use self::tool::{Diagnostic, Tool};
use super::signals::SignalGuard;
use crate::finding::Announcement;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Method {
    Validate,
    Plan,
}

/// What became of one root.
#[derive(Clone, PartialEq, Eq)]
pub(crate) enum Proof {
    Verified,
    /// It cannot be checked, for this reason.
    Unverified(String),
    /// The change adds these.
    Rejected(Vec<String>),
}

pub(crate) struct Verifier<'a> {
    pub top: &'a Path,
    pub method: Method,
    pub guard: &'a SignalGuard,
    /// Told, again and again, how many steps of how many are done.
    pub progress: &'a (dyn Fn(usize, usize) + Sync),
}

/// Each root as it was before the change.
pub(crate) struct Baseline(Vec<(String, Before)>);

/// Who was asked and what it said, or why a root cannot be checked.
type Before = Result<(Tool, Answer), String>;

struct Answer {
    errors: Vec<Diagnostic>,
    plan: Option<Plan>,
}

impl Verifier<'_> {
    pub fn baseline(&self, roots: &BTreeSet<&str>) -> Baseline {
        let steps = Steps { done: AtomicUsize::new(0), total: 2 * roots.len() };
        let before = |root: &str| {
            let tool = Tool::find(self.top.join(root))?;
            let answer = self.ask(&tool, &steps)?;
            // Errors that `validate` finds can be compared. A plan that fails says nothing of the resources.
            match answer.errors.iter().find(|error| error.wants_init() || self.method == Method::Plan) {
                Some(error) => Err(format!("it fails even without the change: {error}")),
                None => Ok((tool, answer)),
            }
        };
        Baseline(roots.par_iter().map(|root| ((*root).to_owned(), steps.count(before(root)))).collect())
    }

    pub fn compare(&self, Baseline(roots): Baseline, announced: &BTreeSet<&Announcement>) -> Vec<(String, Proof)> {
        let steps = Steps { done: AtomicUsize::new(roots.len()), total: 2 * roots.len() };
        let prove = |(root, before): (String, Before)| {
            let proof = before.map_or_else(Proof::Unverified, |(tool, before)| match self.ask(&tool, &steps) {
                Ok(after) => judge(&root, before, &after, announced),
                Err(problem) => Proof::Rejected(vec![problem]),
            });
            steps.count((root, proof))
        };
        roots.into_par_iter().map(prove).collect()
    }

    fn ask(&self, tool: &Tool, steps: &Steps) -> Result<Answer, String> {
        let goes_on = || {
            (self.progress)(steps.done.load(Relaxed), steps.total);
            !self.guard.is_hit()
        };
        match self.method {
            Method::Validate => tool.validate(&goes_on),
            Method::Plan => tool.plan(&goes_on),
        }
    }
}

struct Steps {
    done: AtomicUsize,
    total: usize,
}

impl Steps {
    fn count<T>(&self, result: T) -> T {
        self.done.fetch_add(1, Relaxed);
        result
    }
}

fn judge(root: &str, mut before: Answer, after: &Answer, announced: &BTreeSet<&Announcement>) -> Proof {
    let is_new = |error: &&Diagnostic| {
        let old = before.errors.iter().position(|old| old.is_like(error));
        old.map(|index| before.errors.swap_remove(index)).is_none()
    };
    let (blocking, errors): (Vec<_>, Vec<_>) = after.errors.iter().filter(is_new).partition(|error| error.wants_init());
    let mut added: Vec<_> = errors.iter().map(|error| format!("error: {error}")).collect();
    if let (Some(before), Some(after)) = (&before.plan, &after.plan) {
        added.extend(after.additions(before, root, announced));
    }
    match blocking.first() {
        _ if !added.is_empty() => Proof::Rejected(added),
        Some(error) => Proof::Unverified(format!("the change needs `init` first: {error}")),
        None => Proof::Verified,
    }
}
