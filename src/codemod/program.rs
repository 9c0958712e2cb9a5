//! The codemods of a run as one list of rules, with every parameter settled.

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;
use std::sync::Arc;

use super::param::Giver;
use super::rule::{Action, Rule};
use super::{Argument, Catalogue, Codemod, Param, RunContext, Safety};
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

/// One rule of a call.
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
    /// Whether its codemod is a recipe, or is used by one.
    pub fn is_in_recipe(&self) -> bool {
        self.names.len() > 1 || self.codemod.rules.iter().any(|rule| matches!(rule.action, Action::Use(..)))
    }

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
    /// A second use of a codemod with the same arguments would only repeat findings.
    done: BTreeSet<CallKey>,
    /// Every codemod that was met, even if it is skipped.
    seen: Vec<Arc<Codemod>>,
}

#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct CallKey {
    codemod: *const Codemod,
    /// Spelled as HCL.
    arguments: Vec<Option<String>>,
}

impl Program {
    pub fn new(request: &Request) -> Result<Self, Failure> {
        let mut builder = Builder { request, steps: Vec::new(), done: BTreeSet::new(), seen: Vec::new() };
        for chosen in &request.codemods {
            builder.add(&chosen.codemod, None, &[]).map_err(Failure::General)?;
        }
        builder.check_names().map_err(Failure::General)?;
        let named = request.codemods.iter().filter(|chosen| chosen.is_named).map(|chosen| chosen.codemod.name.clone());
        Ok(Self { steps: builder.steps, named: named.collect() })
    }
}

impl Builder<'_> {
    /// Adds a codemod's rules, with those of the codemods that it uses in their place.
    /// `user` is the recipe that uses this one.
    fn add(&mut self, codemod: &Arc<Codemod>, user: Option<&Call>, with: &[(String, Argument)]) -> Result<(), String> {
        self.seen.push(codemod.clone());
        let is_named =
            self.request.codemods.iter().any(|chosen| chosen.is_named && Arc::ptr_eq(&chosen.codemod, codemod));
        if !is_named && self.request.skip.iter().any(|name| **name == *codemod.name) {
            return Ok(());
        }
        let arguments = self.arguments(codemod, user, with)?;
        let spelled = arguments.iter().map(|(_, argument)| argument.value().code().map(|code| code.text)).collect();
        if !self.done.insert(CallKey { codemod: Arc::as_ptr(codemod), arguments: spelled }) {
            return Ok(());
        }
        let names = [user.map_or(&[][..], |user| &user.names), std::slice::from_ref(&codemod.name)].concat();
        let is_doubted = codemod.safety == Safety::Unsafe && !is_named;
        let call = Arc::new(Call { codemod: codemod.clone(), arguments, names, is_doubted });
        for (index, rule) in codemod.rules.iter().enumerate() {
            let Action::Use(member, with) = &rule.action else {
                self.steps.push(Step { call: call.clone(), index });
                continue;
            };
            if is_use_enabled(rule, &call) {
                self.add(member, Some(&call), with)?;
            }
        }
        Ok(())
    }

    fn arguments(
        &self,
        codemod: &Codemod,
        user: Option<&Call>,
        with: &[(String, Argument)],
    ) -> Result<Vec<(String, Argument)>, String> {
        let settings = self.request.settings.get(&*codemod.name);
        for key in settings.into_iter().flat_map(toml::Table::keys) {
            codemod.param(key)?;
        }
        let mut arguments = Vec::new();
        for param in &codemod.params {
            let setting = settings.and_then(|settings| settings.get(&param.name));
            let argument =
                self.argument(param, with, setting, user).map_err(|cause| format!("{}: {cause}", codemod.name))?;
            arguments.push((param.name.clone(), argument));
        }
        Ok(arguments)
    }

    /// `with` wins over flags, flags over settings, and settings over the recipe's own argument.
    fn argument(
        &self,
        param: &Param,
        with: &[(String, Argument)],
        setting: Option<&toml::Value>,
        user: Option<&Call>,
    ) -> Result<Argument, String> {
        let name = &param.name;
        if let Some(fixed) = find_argument(with, name) {
            return Ok(fixed.clone());
        }
        let flags: Vec<_> =
            self.request.flags.iter().filter(|(key, _)| key == name).map(|(_, value)| value.as_str()).collect();
        if !flags.is_empty() {
            return param.accept_flags(&flags);
        }
        if let Some(value) = setting {
            return param.accept(value, Giver::Settings(&self.request.settings_folder));
        }
        let inherited = user.and_then(|user| find_argument(&user.arguments, name));
        let argument = inherited.or(param.default.as_ref()).cloned();
        argument.ok_or_else(|| format!("`{name}` is required; give it with `--set {name}=...`"))
    }

    /// A misspelt name must not pass for a setting that took effect.
    fn check_names(&self) -> Result<(), String> {
        let params: Vec<_> = self.seen.iter().flat_map(|codemod| &codemod.params).map(|param| &param.name).collect();
        if let Some((key, _)) = self.request.flags.iter().find(|(key, _)| !params.contains(&key)) {
            return Err(format!("no codemod of this run has the parameter `{key}`{}", text::suggestion(key, params)));
        }
        // With codemods named on the command line, the settings may be for others of the user's own.
        if self.request.codemods.iter().any(|chosen| chosen.is_named) {
            return Ok(());
        }
        let known: Vec<_> = self.seen.iter().map(|codemod| &*codemod.name).chain(Catalogue::built_in_names()).collect();
        for name in self.request.skip.iter().chain(self.request.settings.keys()) {
            if !known.contains(&name.as_str()) {
                return Err(format!("tfmod.toml names `{name}`, which is no codemod{}", text::suggestion(name, known)));
            }
        }
        Ok(())
    }
}

fn find_argument<'a>(arguments: &'a [(String, Argument)], name: &str) -> Option<&'a Argument> {
    arguments.iter().find(|(own, _)| own == name).map(|(_, argument)| argument)
}

/// Whether the guards of a top-level `use` hold. No module has been read yet, so they can look at parameters only.
fn is_use_enabled(rule: &Rule, call: &Call) -> bool {
    let given = call.given();
    let context = RunContext { holes: &Holes::new(&given), has_earlier: true };
    rule.wheres.iter().all(|guard| context.plain(evaluate(guard.condition.node(), &context)).truth() == Some(true))
}
