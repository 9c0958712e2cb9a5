//! Asks Terraform or OpenTofu about each root before and after a change, and compares the answers.

mod plan;
mod shadow;
mod tool;

use std::collections::BTreeSet;
use std::path::Path;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use rayon::prelude::*;

use self::plan::Plan;
use self::tool::{Diagnostic, Tool};
use super::signals::SignalGuard;
use crate::finding::Announcement;
use crate::terraform::paths::FolderMove;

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

pub(crate) struct RootProof {
    pub root: String,
    pub proof: Proof,
}

pub(crate) struct Verifier<'a> {
    pub repo_root: &'a Path,
    pub method: Method,
    pub may_init: bool,
    pub folder_move: Option<&'a FolderMove>,
    pub guard: &'a SignalGuard,
    /// Told, again and again, how many steps of how many are done.
    pub progress: &'a (dyn Fn(usize, usize) + Sync),
}

/// Each root as it was before the change.
pub(crate) struct Baseline(Vec<RootBaseline>);

struct RootBaseline {
    root: String,
    /// The error says why this root cannot be checked.
    before: Result<Before, String>,
}

/// Who was asked, and what it said.
struct Before {
    tool: Tool,
    answer: Answer,
}

struct Answer {
    errors: Vec<Diagnostic>,
    plan: Option<Plan>,
}

impl Verifier<'_> {
    pub fn baseline(&self, roots: &BTreeSet<&str>) -> Baseline {
        let steps = Steps { done: AtomicUsize::new(0), total: 2 * roots.len() };
        let baselines = roots.par_iter().map(|root| {
            let before = self.ask_before(root, &steps);
            steps.finish_one();
            RootBaseline { root: (*root).to_owned(), before }
        });
        Baseline(baselines.collect())
    }

    pub fn compare(&self, Baseline(roots): Baseline, announced: &BTreeSet<&Announcement>) -> Vec<RootProof> {
        let steps = Steps { done: AtomicUsize::new(roots.len()), total: 2 * roots.len() };
        let proofs = roots.into_par_iter().map(|RootBaseline { root, before }| {
            let proof = match before {
                Ok(before) => match self.ask_after(&root, &before.tool, &steps) {
                    Ok(after) => compare_answers(&root, before.answer, &after, announced),
                    Err(problem) => Proof::Rejected(vec![problem]),
                },
                Err(reason) => Proof::Unverified(reason),
            };
            steps.finish_one();
            RootProof { root, proof }
        });
        proofs.collect()
    }

    fn ask_before(&self, root: &str, steps: &Steps) -> Result<Before, String> {
        let place = self.folder_move.map_or_else(|| root.to_owned(), |moved| moved.reversed().after(root));
        let mut tool = Tool::find(self.repo_root.join(place), self.may_init)?;
        if self.has_moved(root) {
            tool = tool.started_in_root();
        }
        let answer = self.ask(&tool, steps)?;
        // Errors that `validate` finds can be compared. A plan that fails says nothing of the resources.
        if let Some(error) = answer.errors.iter().find(|error| error.wants_init() || self.method == Method::Plan) {
            return Err(format!("it fails even without the change: {error}"));
        }
        Ok(Before { tool, answer })
    }

    fn ask_after(&self, root: &str, tool: &Tool, steps: &Steps) -> Result<Answer, String> {
        if self.has_moved(root) {
            return self.ask(&Tool::find(self.repo_root.join(root), self.may_init)?.started_in_root(), steps);
        }
        self.ask(tool, steps)
    }

    fn has_moved(&self, root: &str) -> bool {
        self.folder_move.is_some_and(|moved| moved.reversed().takes(root))
    }

    fn ask(&self, tool: &Tool, steps: &Steps) -> Result<Answer, String> {
        let should_continue = || {
            (self.progress)(steps.done.load(Relaxed), steps.total);
            !self.guard.is_interrupted()
        };
        tool.init(self.method, &should_continue)?;
        match self.method {
            Method::Validate => tool.validate(&should_continue),
            Method::Plan => tool.plan(&should_continue),
        }
    }
}

/// Progress: each root is asked twice.
struct Steps {
    done: AtomicUsize,
    total: usize,
}

impl Steps {
    fn finish_one(&self) {
        self.done.fetch_add(1, Relaxed);
    }
}

fn compare_answers(root: &str, mut before: Answer, after: &Answer, announced: &BTreeSet<&Announcement>) -> Proof {
    let mut added = Vec::new();
    let mut needs_init = None;
    for error in &after.errors {
        // Each old error excuses one new error like it.
        if let Some(index) = before.errors.iter().position(|old| old.is_like(error)) {
            before.errors.swap_remove(index);
        } else if error.wants_init() {
            needs_init.get_or_insert(error);
        } else {
            added.push(format!("error: {error}"));
        }
    }
    if let (Some(before), Some(after)) = (&before.plan, &after.plan) {
        added.extend(after.additions(before, root, announced));
    }
    if !added.is_empty() {
        return Proof::Rejected(added);
    }
    match needs_init {
        Some(error) => Proof::Unverified(format!("the change needs `init` first, which --init allows: {error}")),
        None => Proof::Verified,
    }
}
