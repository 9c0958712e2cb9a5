//! The codemods of a run as one list of rules, with every parameter settled.

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;
use std::sync::Arc;

use super::param::Giver;
use super::rule::{Action, Needs, Rule};
use super::{Argument, Catalogue, Codemod, RunContext, Safety};
use crate::finding::Failure;
use crate::pattern::{Holes, Scope, Value, evaluate};
use crate::text;

#[derive(Default)]
pub(crate) struct Request {
    pub codemods: Vec<Chosen>,
    /// Each goes to every codemod that has the parameter.
    pub flags: Vec<(String, String)>,
    /// Arguments by codemod. Flags win over them.
    pub settings: BTreeMap<String, toml::Table>,
    /// What the files in `settings` are relative to.
    pub settings_folder: PathBuf,
    pub skip: Vec<String>,
}

pub(crate) struct Chosen {
    pub codemod: Arc<Codemod>,
    /// Naming a codemod on the command line is consent to what it is for.
    pub is_named: bool,
}

/// A codemod with its arguments.
pub(crate) struct Call {
    pub codemod: Arc<Codemod>,
    pub arguments: Vec<(String, Argument)>,
    /// The recipes that lead to it, and last its own name.
    pub names: Vec<Arc<str>>,
    /// Whether its fixes are unsafe whatever their guards say.
    pub is_doubted: bool,
}

pub(crate) struct Step {
    pub call: Arc<Call>,
    index: usize,
}

pub(crate) struct Program {
    pub steps: Vec<Step>,
    /// The codemods that were named.
    pub named: Vec<Arc<str>>,
}

impl Call {
    /// The holes that every rule starts with.
    pub fn given(&self) -> Vec<(&str, Value<'_>)> {
        self.codemod
            .data()
            .chain(self.arguments.iter().map(|(name, argument)| (name.as_str(), argument.value())))
            .collect()
    }
}

impl Step {
    pub fn rule(&self) -> &Rule {
        &self.call.codemod.rules[self.index]
    }
}

struct Builder<'r> {
    request: &'r Request,
    steps: Vec<Step>,
    /// Each codemod with its arguments spelled out. A second use of the same would only repeat findings.
    done: BTreeSet<(*const Codemod, Vec<Option<String>>)>,
    seen: Vec<Arc<Codemod>>,
}

impl Program {
    pub fn new(request: &Request) -> Result<Self, Failure> {
        let mut builder = Builder { request, steps: Vec::new(), done: BTreeSet::new(), seen: Vec::new() };
        for chosen in &request.codemods {
            builder.add(&chosen.codemod, None, &[], chosen.is_named).map_err(Failure::General)?;
        }
        builder.check_names().map_err(Failure::General)?;
        let named = request.codemods.iter().filter(|chosen| chosen.is_named).map(|chosen| chosen.codemod.name.clone());
        Ok(Self { steps: builder.steps, named: named.collect() })
    }
}

impl Builder<'_> {
    fn add(
        &mut self,
        codemod: &Arc<Codemod>,
        user: Option<&Call>,
        with: &[(String, Argument)],
        is_named: bool,
    ) -> Result<(), String> {
        self.seen.push(codemod.clone());
        let is_also_named =
            self.request.codemods.iter().any(|chosen| chosen.is_named && Arc::ptr_eq(&chosen.codemod, codemod));
        if !is_also_named && self.request.skip.iter().any(|name| **name == *codemod.name) {
            return Ok(());
        }
        let arguments = self.arguments(codemod, user, with)?;
        let spelled = arguments.iter().map(|(_, argument)| argument.value().code().map(|code| code.text)).collect();
        if !self.done.insert((Arc::as_ptr(codemod), spelled)) {
            return Ok(());
        }
        let names = [user.map_or(&[][..], |user| &user.names), std::slice::from_ref(&codemod.name)].concat();
        let is_doubted = codemod.safety == Safety::Unsafe && !is_named && !is_also_named;
        let call = Arc::new(Call { codemod: codemod.clone(), arguments, names, is_doubted });
        for (index, rule) in codemod.rules.iter().enumerate() {
            let Action::Use(member, with) = &rule.action else {
                self.steps.push(Step { call: call.clone(), index });
                continue;
            };
            if rule.wheres.iter().any(|guard| guard.needs != Needs::Run)
                || !(rule.requires.is_empty() && rule.assumes.is_empty())
            {
                return Err(format!(
                    "{}: a top-level `use` can depend on parameters only; put it under `then`",
                    codemod.name
                ));
            }
            let given = call.given();
            let context = RunContext { holes: &Holes::new(&given), has_earlier: true };
            if rule
                .wheres
                .iter()
                .all(|guard| context.plain(evaluate(guard.condition.node(), &context)).truth() == Some(true))
            {
                self.add(member, Some(&call), with, false)?;
            }
        }
        Ok(())
    }

    /// `with` wins over flags, flags over settings, and settings over the recipe's own argument.
    fn arguments(
        &self,
        codemod: &Codemod,
        user: Option<&Call>,
        with: &[(String, Argument)],
    ) -> Result<Vec<(String, Argument)>, String> {
        let settings = self.request.settings.get(&*codemod.name);
        settings.into_iter().flat_map(toml::Table::keys).try_for_each(|key| codemod.param(key).map(drop))?;
        let named = |arguments: &[(String, Argument)], name: &str| {
            arguments.iter().find(|(own, _)| own == name).map(|(_, argument)| argument.clone())
        };
        let argument = |param: &super::Param| {
            let name = &param.name;
            let flags: Vec<_> =
                self.request.flags.iter().filter(|(key, _)| key == name).map(|(_, value)| value.as_str()).collect();
            let argument = match (named(with, name), settings.and_then(|settings| settings.get(name))) {
                (Some(fixed), _) => Ok(fixed),
                _ if !flags.is_empty() => param.accept_flags(&flags),
                (_, Some(value)) => param.accept(value, Giver::Settings(&self.request.settings_folder)),
                _ => user
                    .and_then(|user| named(&user.arguments, name))
                    .or_else(|| param.default.clone())
                    .ok_or_else(|| format!("`{name}` is required; give it with `--set {name}=...`")),
            };
            argument.map(|argument| (name.clone(), argument)).map_err(|cause| format!("{}: {cause}", codemod.name))
        };
        codemod.params.iter().map(argument).collect()
    }

    /// A misspelt name must not pass for a setting that took effect.
    fn check_names(&self) -> Result<(), String> {
        let params: Vec<_> = self.seen.iter().flat_map(|codemod| &codemod.params).map(|param| &param.name).collect();
        if let Some((key, _)) = self.request.flags.iter().find(|(key, _)| !params.contains(&key)) {
            return Err(format!("no codemod of this run has the parameter `{key}`{}", text::suggestion(key, params)));
        }
        let known: Vec<_> = self.seen.iter().map(|codemod| &*codemod.name).chain(Catalogue::built_in_names()).collect();
        // With codemods named on the command line, the settings may be for others of the user's own.
        let is_complete = !self.request.codemods.iter().any(|chosen| chosen.is_named);
        match self
            .request
            .skip
            .iter()
            .chain(self.request.settings.keys())
            .find(|name| is_complete && !known.contains(&name.as_str()))
        {
            Some(name) => {
                Err(format!("tfmod.toml names `{name}`, which is no codemod{}", text::suggestion(name, known)))
            }
            None => Ok(()),
        }
    }
}
