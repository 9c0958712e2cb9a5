//! The steps of a program that have work to do in one run.

use std::collections::{BTreeSet, HashMap};
use std::sync::Arc;

use super::focus::{self, Focus};
use super::words::{self, Clauses};
use crate::codemod::rule::{Needs, Rule};
use crate::codemod::{Program, RunContext, Step};
use crate::finding::Failure;
use crate::pattern::{Holes, Scope, Value, evaluate};
use crate::terraform::{FolderId, Repository, Role};

pub(super) struct Job<'j> {
    pub step: &'j Step,
    pub given: Vec<(&'j str, Value<'j>)>,
    pub clauses: Clauses,
    pub focus: Option<Focus>,
}

impl<'j> Job<'j> {
    /// Addresses are settled before any rule runs, since one may rename them.
    pub fn all(
        program: &'j Program,
        repository: &Repository,
        folders: &BTreeSet<FolderId>,
        has_earlier: bool,
    ) -> Result<Vec<Self>, Failure> {
        let (mut focuses, mut jobs) = (HashMap::new(), Vec::new());
        for step in &program.steps {
            let known = focuses.get(&Arc::as_ptr(&step.call)).cloned();
            let focus = known.map_or_else(|| focus::focus(repository, &step.call, folders), Ok)?;
            focuses.insert(Arc::as_ptr(&step.call), focus.clone());
            jobs.extend(Self::new(step, focus, has_earlier));
        }
        Ok(jobs)
    }

    /// `None` if the step's guards rule it out for the whole run.
    fn new(step: &'j Step, focus: Option<Focus>, has_earlier: bool) -> Option<Self> {
        let (rule, mut given) = (step.rule(), step.call.given());
        if let Some((param, address)) = focus.as_ref().and_then(|focus| focus.address.as_ref()) {
            given
                .iter_mut()
                .filter(|(name, _)| name == param)
                .for_each(|(_, value)| *value = Value::Name(address.clone()));
        }
        let holes = Holes::new(&given);
        let context = RunContext { holes: &holes, has_earlier };
        let mut guards = rule.wheres.iter().filter(|guard| guard.needs == Needs::Run);
        let is_off =
            guards.any(|guard| context.plain(evaluate(guard.condition.node(), &context)).truth() == Some(false));
        let clauses = (!is_off).then(|| words::clauses(rule, &holes))?;
        Some(Self { step, given, clauses, focus })
    }

    pub fn rule(&self) -> &'j Rule {
        self.step.rule()
    }

    pub fn codemod(&self) -> &'j Arc<str> {
        &self.step.call.codemod.name
    }

    /// The one module that it looks in, if a parameter names one.
    pub fn only_module(&self) -> Option<FolderId> {
        self.focus.as_ref().filter(|_| self.rule().files == Role::Configuration).map(|focus| focus.module)
    }
}

/// How many bytes of source may stay parsed. Trees are worth their room when many rules will come back to them.
pub(super) fn budget(jobs: &[Job<'_>]) -> usize {
    let looks_anywhere = |job: &Job<'_>| job.rule().scopes.is_empty() && job.rule().files == Role::Configuration;
    let weight: usize = jobs.iter().map(|job| if looks_anywhere(job) { 8 } else { 1 }).sum();
    (weight << 19).clamp(8 << 20, 64 << 20)
}
