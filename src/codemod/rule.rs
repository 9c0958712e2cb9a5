//! A rule that has been checked.

use std::sync::Arc;

use super::{Argument, Codemod, Message, functions};
use crate::pattern::{Hole, Holes, Path, Pattern, Segment};
use crate::syntax::{Kind, Node, Operator};
use crate::terraform::FileKind;
use crate::verbs::{Side, Site, Spelling, Verb};

pub(crate) struct Rule {
    /// Where it is written in its file.
    pub offset: usize,
    pub files: FileKind,
    pub scopes: Vec<Path>,
    /// Whether `scopes` start at the module even in a `then` rule.
    pub starts_at_module: bool,
    pub selector: Selector,
    pub each: Option<Pattern>,
    /// Each may use those before it.
    pub lets: Vec<(String, Pattern)>,
    pub wheres: Vec<Guard>,
    pub requires: Vec<Guard>,
    pub assumes: Vec<Guard>,
    /// What the user accepts with any of its fixes.
    pub always_assumes: Option<Message>,
    pub action: Action,
    pub steps: Steps,
    /// Only the first of these that has a site runs.
    pub first: Vec<Self>,
    pub then: Vec<Self>,
    pub is_optional: bool,
    pub message: Option<Message>,
    pub note: Option<Message>,
    pub holds: bool,
    pub announces: bool,
    /// Whether only the code that was there before it ran can be a site.
    pub is_once: bool,
}

/// The rules of a list under `[steps]`, with the holes that they are given.
#[derive(Default)]
pub(crate) struct Steps {
    pub arguments: Vec<(String, Pattern)>,
    pub rules: Vec<Rule>,
}

/// A part of a guard that asks for a version.
pub(crate) struct VersionGuard<'r> {
    pub condition: Node<'r>,
    pub provider: String,
    pub constraint: String,
}

pub(crate) enum Selector {
    Scope,
    Find(Vec<Pattern>),
    Item(Path, Side),
    Spelling(Spelling),
    Unused,
}

pub(crate) enum Action {
    Nothing,
    Verb(Box<Verb>),
    Use(Arc<Codemod>, Vec<(String, Argument)>),
    /// Its findings are the model's own.
    Validate,
}

pub(crate) struct Guard {
    pub condition: Pattern,
    pub otherwise: Option<Message>,
    pub needs: Needs,
}

/// The least that a condition has to know. The less, the earlier it can rule work out.
#[derive(Clone, Copy, PartialEq, PartialOrd, Eq, Ord)]
pub(crate) enum Needs {
    Run,
    /// Which module it is, but none of its text.
    Module,
    Site,
}

impl Guard {
    pub fn text(&self) -> &str {
        self.condition.node().text()
    }

    /// What to say when the condition is neither true nor false.
    pub fn undecided(&self) -> String {
        for call in self.condition.root().descendants().filter_map(Node::as_call) {
            if let Some(explain) = functions::named(call.name).and_then(|function| function.explain_unknown) {
                let argument = call.argument(0).and_then(Node::string);
                return explain(argument.as_deref().unwrap_or("NAME"), self.text());
            }
        }
        format!("tfmod cannot tell whether `{}`", self.text())
    }

    /// The conditions that `&&` joins in it.
    pub fn parts(&self) -> Vec<Node<'_>> {
        let mut open = vec![self.condition.node()];
        let mut parts = Vec::new();
        while let Some(node) = open.pop() {
            if node.peeled().kind() == Kind::Binary(Operator::And) {
                open.extend(node.peeled().children());
            } else {
                parts.push(node.peeled());
            }
        }
        parts.reverse();
        parts
    }

    /// A word that a file must have for the condition to be true in it.
    pub fn required_word(&self, holes: &Holes<'_>) -> Option<String> {
        let call = self.condition.node().as_call()?;
        let word_for = functions::named(call.name)?.required_word?;
        let argument = call.argument(0)?;
        match Hole::of(argument) {
            Some(hole) => word_for(holes.get(hole.name())?.text()?),
            None => word_for(&argument.string()?),
        }
    }
}

impl Rule {
    /// Where a site is reported. `None` if the rule has nothing to do there.
    pub fn place<'a>(&'a self, site: &Site<'a>, holes: &Holes<'a>) -> Option<Node<'a>> {
        match &self.action {
            Action::Verb(verb) => verb.place(site, holes),
            Action::Nothing | Action::Use(..) | Action::Validate => site.reported_at(),
        }
    }

    /// Whether it leaves out a place that an earlier rule of its sort has reported.
    pub fn reports_once(&self) -> bool {
        matches!(&self.action, Action::Verb(verb) if verb.reports_once())
    }

    /// Whether it does all its work in one fix, whose result is no new site.
    pub fn runs_once(&self) -> bool {
        matches!(&self.action, Action::Verb(verb) if verb.runs_once())
    }

    /// Whether no other rule could work on its result.
    pub fn runs_alone(&self) -> bool {
        matches!(&self.action, Action::Verb(verb) if verb.runs_alone()) || self.followers().any(Self::runs_alone)
    }

    fn followers(&self) -> impl Iterator<Item = &Self> {
        self.steps.rules.iter().chain(&self.first).chain(&self.then)
    }

    /// The parts of its `where` that ask for a version, plainly or inside `surely`.
    pub fn version_guards(&self) -> Vec<VersionGuard<'_>> {
        let mut guards = Vec::new();
        for condition in self.wheres.iter().flat_map(Guard::parts) {
            let inner = if condition.function() == Some("surely") { condition.arguments().next() } else { None };
            if let Some(call) = inner.unwrap_or(condition).as_call()
                && functions::named(call.name).is_some_and(|function| function.asks_for_version)
                && let Some(constraint) = call.argument(1).and_then(Node::string)
            {
                let provider = call.argument(0).and_then(Node::string).unwrap_or("the provider".into());
                guards.push(VersionGuard { condition, provider: provider.into(), constraint: constraint.into() });
            }
        }
        guards
    }

    pub fn compares_with_commit(&self) -> bool {
        let mut called = self.wheres.iter().filter_map(|guard| functions::named(guard.condition.node().function()?));
        called.any(|function| function.compares_with_commit)
    }

    pub fn looks_at_callers(&self) -> bool {
        let function = self.each.as_ref().and_then(|each| functions::named(each.node().function()?));
        function.is_some_and(|function| function.looks_at_callers)
    }

    /// Whether it brings provider blocks up to a version. Those in a module's tests then need the same.
    pub fn upgrades_provider_blocks(&self) -> bool {
        let mut called = self.wheres.iter().filter_map(|guard| functions::named(guard.condition.node().function()?));
        self.files == FileKind::Configuration
            && self.scopes.iter().any(
                |path| matches!(path.segments(), [Segment::Name(first), Segment::Name(_), ..] if first == "provider"),
            )
            && called.any(|function| function.asks_for_version)
    }

    /// Whether a site of this rule is a finding and no more.
    pub fn only_reports(&self) -> bool {
        matches!(self.action, Action::Nothing) && self.followers().next().is_none()
    }

    pub fn is_for_whole_module(&self) -> bool {
        self.files == FileKind::Configuration && self.scopes.is_empty() && matches!(self.selector, Selector::Scope)
    }
}
