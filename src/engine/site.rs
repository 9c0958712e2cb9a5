//! Runs a rule at one site: its guards, its verb, and the rules that follow.

use super::select::{self, Candidate};
use crate::codemod::rule::{Action, Guard, Needs, Rule, Selector};
use crate::codemod::{Codemod, Context, Safety};
use crate::pattern::{Hole, Holes, Value};
use crate::terraform::{Address, View};
use crate::verbs::{Done, Site, Subject, Work};

/// What stays the same for all the rules of one codemod.
#[derive(Clone, Copy)]
pub(super) struct Runner<'a> {
    pub codemod: &'a Codemod,
    pub earlier: Option<&'a View<'a>>,
}

/// A candidate that `where` has not ruled out.
pub(super) struct Admitted<'a> {
    pub holes: Holes<'a>,
    pub message: Option<String>,
    pub note: Option<String>,
    /// Why there can be no fix.
    pub objection: Option<String>,
    pub doubts: Vec<String>,
}

impl<'a> Runner<'a> {
    pub fn context<'c>(self, rule: &'a Rule, site: &'c Site<'a>, holes: &'c Holes<'a>) -> Context<'c, 'a> {
        Context::new(self.codemod, site, holes, &rule.lets, self.earlier)
    }

    /// Whether a guard that needs no site is false for the module of `site`.
    pub fn rules_out(self, rule: &'a Rule, site: &Site<'a>, holes: &Holes<'a>) -> bool {
        let context = self.context(rule, site, holes);
        // A hole that an outer rule has bound is the same at every site.
        let is_settled = |guard: &Guard| {
            Hole::of(guard.condition.node()).is_some_and(|hole| {
                holes.get(hole.name()).is_some() && rule.lets.iter().all(|(name, _)| name != hole.name())
            })
        };
        let mut guards = rule.wheres.iter().filter(|guard| guard.needs <= Needs::Module || is_settled(guard));
        guards.any(|guard| context.value(&guard.condition).truth() == Some(false))
    }

    /// The times that a rule runs at a candidate: once, once for `each` element, or never.
    pub fn admit(self, rule: &'a Rule, (site, holes): &Candidate<'a>) -> Vec<Admitted<'a>> {
        let bound = match (&rule.selector, &site.subject) {
            (Selector::Find(patterns), Subject::Match(node)) => select::bind(patterns, *node, holes),
            (Selector::Find(_) | Selector::Spelling(_), Subject::Scope) => None,
            _ => Some(holes.clone()),
        };
        let Some(holes) = bound else { return Vec::new() };
        let Some(each) = &rule.each else { return self.judge(rule, site, &holes).into_iter().collect() };
        let with_element = |element: &Value<'a>| {
            let mut holes = holes.clone();
            holes.bind("each", element.clone());
            self.judge(rule, site, &holes)
        };
        self.context(rule, site, &holes).value(each).elements().iter().filter_map(with_element).collect()
    }

    fn judge(self, rule: &'a Rule, site: &Site<'a>, holes: &Holes<'a>) -> Option<Admitted<'a>> {
        let context = self.context(rule, site, holes);
        let truth = |guard: &'a Guard| context.value(&guard.condition).truth();
        let said = |guard: &'a Guard, usual: &dyn Fn(&str) -> String| {
            guard
                .otherwise
                .as_ref()
                .map_or_else(|| usual(guard.condition.node().text()), |message| message.render(&context))
        };
        let mut objection = None;
        for guard in &rule.wheres {
            match truth(guard) {
                Some(true) => {}
                Some(false) => return None,
                None => objection = objection.or_else(|| Some(said(guard, &undecided))),
            }
        }
        let failed = |guards: &'a [Guard]| guards.iter().filter(|guard| truth(guard) != Some(true));
        let objection = objection.or_else(|| {
            Some(said(failed(&rule.requires).next()?, &|condition| format!("`{condition}` is not known to hold")))
        });
        let doubts = failed(if objection.is_none() { &rule.assumes } else { &[] })
            .map(|guard| said(guard, &|condition| format!("`{condition}` holds")))
            .collect();
        let (message, note) = (
            rule.message.as_ref().map(|message| message.render(&context)),
            rule.note.as_ref().map(|note| note.render(&context)),
        );
        Some(Admitted { holes: context.into_holes(), message, note, objection, doubts })
    }

    /// Applies the verb and the `then` rules.
    pub fn act(self, work: &mut Work<'a>, rule: &'a Rule, site: &Site<'a>, admitted: Admitted<'a>) -> Done {
        admitted.objection.map_or(Ok(()), Err)?;
        admitted.doubts.into_iter().for_each(|doubt| work.doubt(doubt));
        admitted.note.into_iter().for_each(|note| work.note(note));
        if let Some(address) = site.scope.and_then(|scope| Address::of(scope.top())).filter(|_| rule.announces) {
            work.announce(site.module, &address);
        }
        let moved_on = match &rule.action {
            Action::Nothing => None,
            Action::Verb(verb) => verb.apply(work, site, &admitted.holes)?,
            Action::Use(member, with) => {
                let mut holes = Holes::default();
                member.data().for_each(|(name, value)| holes.bind(name, value));
                for param in &member.params {
                    let fixed = with.iter().find(|(name, _)| *name == param.name).map(|(_, argument)| argument.value());
                    let value = fixed
                        .or_else(|| admitted.holes.get(&param.name).cloned())
                        .or_else(|| Some(param.default.as_ref()?.value()));
                    holes.bind(
                        &param.name,
                        value.ok_or_else(|| format!("`{}` needs a value for `{}`", member.name, param.name))?,
                    );
                }
                let (before, runner) = (work.view.mark(), Runner { codemod: member, ..self });
                member
                    .rules
                    .iter()
                    .try_for_each(|inner| runner.follow(work, inner, &Site::of_module(site.module), &holes))?;
                if member.safety == Safety::Unsafe && member.members().is_empty() && before != work.view.mark() {
                    work.doubt(doubt_about(member));
                }
                None
            }
        };
        rule.then
            .iter()
            .try_for_each(|next| self.follow(work, next, moved_on.as_ref().unwrap_or(site), &admitted.holes))
    }

    /// Runs a `then` rule once at each of its sites.
    fn follow(self, work: &mut Work<'a>, rule: &'a Rule, outer: &Site<'a>, holes: &Holes<'a>) -> Done {
        if self.rules_out(rule, outer, holes) {
            return Ok(());
        }
        // What follows a deletion goes on in the module.
        let outer = outer.refreshed().unwrap_or_else(|| Site::of_module(outer.module));
        let is_in_module = outer.scope.is_none() || rule.starts_at_module;
        let files = outer.module.files(rule.files).filter(|_| is_in_module);
        let documents: Vec<_> = files.filter_map(|(_, id)| work.view.document(id)).collect();
        for (site, holes) in select::candidates(rule, &outer, holes, &documents) {
            let Some(candidate) = site.refreshed().map(|site| (site, holes)) else { continue };
            for admitted in self.admit(rule, &candidate) {
                let (mark, effects) = (work.view.mark(), work.effects.clone());
                let done = match (candidate.0.refreshed(), admitted.message.clone().filter(|_| rule.only_reports())) {
                    (None, _) => Ok(()),
                    (_, Some(report)) => Err(admitted.objection.unwrap_or(report)),
                    (Some(site), None) => self.act(work, rule, &site, admitted),
                };
                match done {
                    Err(reason) if rule.is_optional => {
                        work.view.roll_back(mark);
                        work.effects = effects;
                        work.note(reason);
                    }
                    done => done?,
                }
            }
        }
        Ok(())
    }
}

fn undecided(condition: &str) -> String {
    let provider = condition.split_once("version(\"").and_then(|(_, rest)| rest.split('"').next());
    match provider.map(|source| source.rsplit('/').next().unwrap_or(source)) {
        Some(name) => {
            format!("the constraints do not settle `{condition}`; say what is in use with `--target {name}=VERSION`")
        }
        None => format!("tfmod cannot tell whether `{condition}`"),
    }
}

/// The doubt that comes with every fix of a codemod that is not marked safe.
pub(super) fn doubt_about(codemod: &Codemod) -> String {
    format!("you accept a change to the plan; `tfmod explain {}` says which", codemod.reference)
}
