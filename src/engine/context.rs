//! Runs a rule at one site: its guards, its verb, and the rules that follow.

use super::select::{self, Candidate};
use super::trace::Trace;
use crate::codemod::rule::{Action, Guard, Needs, Rule, Selector, Steps, VersionGuard};
use crate::codemod::{Argument, Codemod, Context, Safety};
use crate::pattern::{Filler, Hole, Holes, evaluate};
use crate::reason::{Reason, Refusal, reason};
use crate::terraform::{Address, FileKind, Overlay, is_secret};
use crate::verbs::{FixBuilder, Site, Subject, Verb};

/// What stays the same for all the rules of one codemod.
#[derive(Clone, Copy)]
pub(super) struct RuleContext<'a> {
    pub codemod: &'a Codemod,
    /// The repository at the commit that rules compare with.
    pub earlier: Option<&'a Overlay<'a>>,
    pub trace: Option<&'a Trace>,
}

/// A candidate that `where` has not ruled out, with what the other guards made of it.
pub(super) struct Match<'a> {
    pub holes: Holes<'a>,
    pub message: Option<String>,
    pub note: Option<String>,
    pub refusal: Option<Refusal>,
    pub assumptions: Vec<String>,
}

enum Ran {
    Nowhere,
    AtSomeSite,
    /// It is optional, and a guard kept it from running at a site.
    Undecided(Refusal),
}

impl<'a> RuleContext<'a> {
    fn at<'c>(self, rule: &'a Rule, site: &'c Site<'a>, holes: &'c Holes<'a>) -> Context<'c, 'a> {
        Context::new(self.codemod, site, holes, &rule.lets, self.earlier)
    }

    /// Whether a guard that needs no site is false for the module of `site`.
    pub fn rules_out(self, rule: &'a Rule, site: &Site<'a>, holes: &Holes<'a>) -> bool {
        let context = self.at(rule, site, holes);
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
    pub fn matches(self, rule: &'a Rule, candidate: &Candidate<'a>) -> Vec<Match<'a>> {
        let tries = self.tries(rule, candidate);
        tries.iter().filter_map(|holes| self.check_guards(rule, &candidate.site, holes)).collect()
    }

    /// The holes with which the guards are to be tried.
    pub fn tries(self, rule: &'a Rule, Candidate { site, holes }: &Candidate<'a>) -> Vec<Holes<'a>> {
        let bound = match (&rule.selector, &site.subject) {
            (Selector::Find(patterns), Subject::Match(node)) => select::bind(patterns, *node, holes),
            (Selector::Find(_) | Selector::Spelling(_), Subject::Scope) => None,
            _ => Some(holes.clone()),
        };
        let Some(holes) = bound else { return Vec::new() };
        let Some(each) = &rule.each else { return vec![holes] };
        let mut tries = Vec::new();
        let context = self.at(rule, site, &holes);
        for element in context.value(each).elements() {
            let mut holes = holes.clone();
            if context.uses_secret(each.node()) {
                holes.mark_secret("each");
            }
            holes.bind("each", element.clone());
            tries.push(holes);
        }
        tries
    }

    /// The guard that asks for a version, if nothing else keeps the candidate from being a site.
    pub fn unmet_version<'g>(
        self,
        rule: &'a Rule,
        guards: &'g [VersionGuard<'a>],
        candidate: &Candidate<'a>,
    ) -> Option<&'g VersionGuard<'a>> {
        self.tries(rule, candidate).iter().find_map(|holes| {
            let context = self.at(rule, &candidate.site, holes);
            let unmet = guards.iter().find(|guard| context.truth(guard.condition) == Some(false))?;
            let mut others = rule.wheres.iter().flat_map(Guard::parts).filter(|part| *part != unmet.condition);
            others.all(|part| context.truth(part) != Some(false)).then_some(unmet)
        })
    }

    pub fn check_guards(self, rule: &'a Rule, site: &Site<'a>, holes: &Holes<'a>) -> Option<Match<'a>> {
        let context = self.at(rule, site, holes);
        if let Some(trace) = self.trace {
            trace.guards(rule, holes, &context);
        }
        let truth = |guard: &'a Guard| context.value(&guard.condition).truth();
        let own_words = |guard: &'a Guard| guard.otherwise.as_ref().map(|message| message.render(&context));

        let mut refusal = None;
        for guard in &rule.wheres {
            match truth(guard) {
                Some(false) => return None,
                None if refusal.is_none() => refusal = Some(own_words(guard).unwrap_or_else(|| guard.undecided())),
                Some(true) | None => {}
            }
        }
        if refusal.is_none()
            && let Some(guard) = rule.requires.iter().find(|guard| truth(guard) != Some(true))
        {
            refusal = Some(own_words(guard).unwrap_or_else(|| format!("`{}` is not known to hold", guard.text())));
        }
        let mut assumptions = Vec::new();
        if refusal.is_none() {
            assumptions.extend(rule.always_assumes.as_ref().map(|message| message.render(&context)));
            for guard in rule.assumes.iter().filter(|guard| truth(guard) != Some(true)) {
                assumptions.push(own_words(guard).unwrap_or_else(|| format!("`{}` holds", guard.text())));
            }
        }
        let message = rule.message.as_ref().map(|message| message.render(&context));
        let note = rule.note.as_ref().map(|note| note.render(&context));
        Some(Match { holes: context.into_holes(), message, note, refusal: refusal.map(Reason::from), assumptions })
    }

    /// Applies a top-level rule.
    pub fn apply(
        self,
        fix: &mut FixBuilder<'a>,
        rule: &'a Rule,
        site: &Site<'a>,
        found: Match<'a>,
    ) -> Result<(), Refusal> {
        self.check_overrides(fix, rule, site, &found, &|documents| {
            select::candidates(rule, &Site::of_module(site.module), &found.holes.only_given(), documents)
        })?;
        self.act(fix, rule, site, found)
    }

    /// Applies the verb and the `then` rules.
    fn act(self, fix: &mut FixBuilder<'a>, rule: &'a Rule, site: &Site<'a>, found: Match<'a>) -> Result<(), Refusal> {
        if let Some(refusal) = found.refusal {
            return Err(refusal);
        }
        for assumption in found.assumptions {
            fix.assume(assumption);
        }
        if let Some(note) = found.note {
            fix.note(note);
        }
        if rule.announces
            && let Some(address) = site.scope.and_then(|scope| Address::of(scope.top()))
        {
            fix.announce(site.module, &address);
        }
        let mut next_site = None;
        match &rule.action {
            Action::Nothing | Action::Validate => {}
            Action::Verb(verb) if verb.stays_in_file() && site.scope.is_some_and(is_secret) => {
                next_site = verb.apply(fix, site, &found.holes)?;
            }
            Action::Verb(verb) => next_site = verb.apply(fix, site, &found.holes.without_secrets(is_secret))?,
            Action::Use(member, with) => {
                let holes = member_holes(member, with, &found.holes.without_secrets(is_secret))?;
                RuleContext { codemod: member, ..self }.apply_codemod(fix, site, &holes)?;
            }
        }
        // A companion in another module is not this rule's to change, so what follows has no place to go on.
        if next_site.is_none() && matches!(&rule.action, Action::Verb(verb) if matches!(**verb, Verb::Companion(_))) {
            return Ok(());
        }
        let site = next_site.as_ref().unwrap_or(site);
        if !rule.steps.rules.is_empty() {
            let holes = with_arguments(&rule.steps, &found.holes);
            for step in &rule.steps.rules {
                self.follow(fix, step, site, &holes)?;
            }
        }
        for choice in &rule.first {
            match self.follow(fix, choice, site, &found.holes)? {
                Ran::Nowhere => continue,
                Ran::AtSomeSite => {}
                // No later choice is tried, and a note is shown only beside an edit.
                Ran::Undecided(reason) => fix.effects.unsettled = Some(reason),
            }
            break;
        }
        for next in &rule.then {
            self.follow(fix, next, site, &found.holes)?;
        }
        Ok(())
    }

    /// Runs all the codemod's rules in the module of `site`, as part of one fix.
    fn apply_codemod(self, fix: &mut FixBuilder<'a>, site: &Site<'a>, holes: &Holes<'a>) -> Result<(), Refusal> {
        let before = fix.overlay.savepoint();
        for rule in &self.codemod.rules {
            self.follow(fix, rule, &Site::of_module(site.module), holes)?;
        }
        let is_unsafe = self.codemod.safety == Safety::Unsafe && self.codemod.members().is_empty();
        if is_unsafe && before != fix.overlay.savepoint() {
            fix.assume(plan_change(self.codemod));
        }
        Ok(())
    }

    /// Runs a `then` rule once at each of its sites.
    fn follow(
        self,
        fix: &mut FixBuilder<'a>,
        rule: &'a Rule,
        outer: &Site<'a>,
        holes: &Holes<'a>,
    ) -> Result<Ran, Refusal> {
        let Some(trace) = self.trace else {
            if self.rules_out(rule, outer, holes) {
                return Ok(Ran::Nowhere);
            }
            return self.run_at_sites(fix, rule, outer, holes);
        };
        trace.say(format!("then the rule at {}", self.codemod.place_of(rule)));
        trace.indent();
        let ran = self.run_at_sites(fix, rule, outer, holes);
        match ran {
            Ok(Ran::AtSomeSite) => trace.say("it ran".to_owned()),
            Ok(Ran::Nowhere) => trace.say("it has no site, and is skipped".to_owned()),
            Ok(Ran::Undecided(_)) | Err(_) => trace.say("it refused".to_owned()),
        }
        trace.outdent();
        ran
    }

    fn run_at_sites(
        self,
        fix: &mut FixBuilder<'a>,
        rule: &'a Rule,
        outer: &Site<'a>,
        holes: &Holes<'a>,
    ) -> Result<Ran, Refusal> {
        let mut ran = Ran::Nowhere;
        // What follows a deletion goes on in the module.
        let outer = outer.refreshed().unwrap_or_else(|| Site::of_module(outer.module));
        let mut documents = Vec::new();
        if outer.scope.is_none() || rule.starts_at_module {
            documents.extend(outer.module.files(rule.files).filter_map(|(_, id)| fix.overlay.document(id)));
            documents.extend(outer.module.supplied_documents().filter(|_| rule.files == FileKind::Configuration));
        }
        let candidates = select::candidates(rule, &outer, holes, &documents);
        for Candidate { site, holes } in candidates.clone() {
            let Some(site) = site.refreshed() else { continue };
            let candidate = Candidate { site, holes };
            for found in self.matches(rule, &candidate) {
                let Some(site) = candidate.site.refreshed() else { continue };
                ran = found.refusal.clone().map_or(Ran::AtSomeSite, Ran::Undecided);
                if !rule.is_optional {
                    self.apply_step(fix, rule, &site, found, &candidates)?;
                    continue;
                }
                let savepoint = fix.overlay.savepoint();
                let effects = fix.effects.clone();
                if let Err(reason) = self.apply_step(fix, rule, &site, found, &candidates) {
                    fix.overlay.roll_back(savepoint);
                    fix.effects = effects;
                    fix.note(reason);
                }
            }
        }
        Ok(ran)
    }

    /// A `then` rule that has a message and nothing to do refuses the whole site.
    fn apply_step(
        self,
        fix: &mut FixBuilder<'a>,
        rule: &'a Rule,
        site: &Site<'a>,
        found: Match<'a>,
        candidates: &[Candidate<'a>],
    ) -> Result<(), Refusal> {
        self.check_overrides(fix, rule, site, &found, &|_| candidates.to_vec())?;
        match found.message {
            Some(message) if rule.only_reports() => Err(found.refusal.unwrap_or(message.into())),
            _ => self.act(fix, rule, site, found),
        }
    }
}

fn with_arguments<'a>(steps: &'a Steps, outer: &Holes<'a>) -> Holes<'a> {
    let mut holes = outer.clone();
    for (name, argument) in &steps.arguments {
        if argument.holes().any(|(_, hole)| outer.is_secret(hole.name(), is_secret)) {
            holes.mark_secret(name);
        }
        holes.bind(name, evaluate(argument.node(), &Filler { holes: outer, is_never_null: &|_| false }));
    }
    holes
}

/// The holes of a codemod that a rule uses. A parameter that `with` leaves out takes the rule's hole of the same name.
fn member_holes<'a>(
    member: &'a Codemod,
    with: &'a [(String, Argument)],
    outer: &Holes<'a>,
) -> Result<Holes<'a>, Refusal> {
    let mut holes = Holes::default();
    for (name, value) in member.data() {
        holes.bind(name, value);
    }
    for param in &member.params {
        let fixed = with.iter().find(|(name, _)| *name == param.name).map(|(_, argument)| argument.value());
        let value = fixed.or_else(|| outer.get(&param.name).cloned()).or_else(|| Some(param.default.as_ref()?.value()));
        let Some(value) = value else {
            return Err(reason!("`", member.name, "` needs a value for `", param.name, "`"));
        };
        holes.bind(&param.name, value);
    }
    Ok(holes)
}

/// The assumption that comes with every fix of a codemod that is not marked safe.
pub(super) fn plan_change(codemod: &Codemod) -> String {
    format!("you accept a change to the plan; `tfmod explain {}` says which", codemod.reference)
}
