//! A rule with its arguments, ready to run in one repository.

use std::collections::{BTreeSet, HashMap};
use std::sync::Arc;

use super::target::{self, TargetModule};
use super::words::{self, Clauses};
use crate::codemod::rule::{Action, Needs, Rule, VersionGuard};
use crate::codemod::{Call, Program, RunContext, Step};
use crate::finding::Failure;
use crate::pattern::{Holes, Scope, Value, evaluate};
use crate::terraform::{FileKind, FolderId, Repository};

pub(super) struct RuleInstance<'p> {
    pub rule: &'p Rule,
    /// Its codemod, with the arguments.
    pub call: &'p Call,
    /// The holes that it starts with.
    pub given: Vec<(&'p str, Value<'p>)>,
    pub clauses: Clauses,
    pub target: Option<TargetModule>,
    /// Whether it may have a site in a module that only calls one which has changed.
    pub looks_at_callers: bool,
    /// Whether the user named its codemod, or a recipe that leads to it.
    is_asked_for: bool,
}

impl<'p> RuleInstance<'p> {
    /// The rules that have work to do. Addresses are settled before any runs, since one may rename them.
    pub fn all(
        program: &'p Program,
        repository: &Repository,
        folders: &BTreeSet<FolderId>,
        has_earlier: bool,
    ) -> Result<Vec<Self>, Failure> {
        let mut targets: HashMap<*const Call, Option<TargetModule>> = HashMap::new();
        let mut instances = Vec::new();
        for step in &program.steps {
            let target = match targets.get(&Arc::as_ptr(&step.call)) {
                Some(known) => known.clone(),
                None => target::find(repository, &step.call, folders)?,
            };
            targets.insert(Arc::as_ptr(&step.call), target.clone());
            let is_asked_for = step.call.names.first().is_some_and(|outermost| program.named.contains(outermost));
            instances.extend(Self::new(step, target, has_earlier).map(|instance| Self { is_asked_for, ..instance }));
        }
        Ok(instances)
    }

    /// `None` if its guards rule it out for the whole run.
    fn new(step: &'p Step, target: Option<TargetModule>, has_earlier: bool) -> Option<Self> {
        let rule = step.rule();
        let mut given = step.call.given();
        if let Some(address) = target.as_ref().and_then(|target| target.address.as_ref()) {
            for (_, value) in given.iter_mut().filter(|(name, _)| *name == address.parameter) {
                *value = address.within_module.clone();
            }
        }
        let holes = Holes::new(&given);
        let context = RunContext { holes: &holes, has_earlier };
        for guard in rule.wheres.iter().filter(|guard| guard.needs == Needs::Run) {
            if context.plain(evaluate(guard.condition.node(), &context)).truth() == Some(false) {
                return None;
            }
        }
        let clauses = words::clauses(rule, &holes);
        let looks_at_callers = rule.looks_at_callers() || (has_earlier && matches!(rule.action, Action::Validate));
        Some(Self { rule, call: &step.call, given, clauses, target, looks_at_callers, is_asked_for: false })
    }

    pub fn codemod(&self) -> &'p Arc<str> {
        &self.call.codemod.name
    }

    /// The guards that the user should hear of, where they alone keep the rule from a place.
    pub fn version_guards(&self) -> Vec<VersionGuard<'p>> {
        if !self.call.is_in_recipe() {
            return self.rule.version_guards();
        }
        if !self.is_asked_for {
            return Vec::new();
        }
        // An upgrade has rules for the versions that it leaves behind, and nobody wants to go back to those.
        let mut guards = self.rule.version_guards();
        guards.retain(|guard| guard.constraint.starts_with('>'));
        guards
    }

    /// The one module that it looks in, if a parameter names one.
    pub fn only_module(&self) -> Option<FolderId> {
        match &self.target {
            Some(target) if self.rule.files == FileKind::Configuration => Some(target.module),
            _ => None,
        }
    }
}

/// How many bytes of source may stay parsed. Trees are worth their room when many rules will come back to them.
pub(super) fn parse_budget(instances: &[RuleInstance<'_>]) -> usize {
    const MIB: usize = 1 << 20;
    let mut budget = 0;
    for RuleInstance { rule, .. } in instances {
        let looks_anywhere = rule.scopes.is_empty() && rule.files == FileKind::Configuration;
        budget += if looks_anywhere { 4 * MIB } else { MIB / 2 };
    }
    budget.clamp(8 * MIB, 64 * MIB)
}
