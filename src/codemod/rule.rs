//! A rule that has been checked.

use std::sync::Arc;

use super::{Argument, Codemod, Message, functions};
use crate::pattern::{Hole, Holes, Path, Pattern, Segment};
use crate::syntax::Node;
use crate::terraform::FileKind;
use crate::verbs::{Side, Site, Spelling, Verb};

pub(crate) struct Rule {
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
    pub action: Action,
    pub then: Vec<Self>,
    pub is_optional: bool,
    pub message: Option<Message>,
    pub note: Option<Message>,
    pub holds: bool,
    pub announces: bool,
}

pub(crate) enum Selector {
    Scope,
    Find(Vec<Pattern>),
    Item(Path, Side),
    Spelling(Spelling),
}

pub(crate) enum Action {
    Nothing,
    Verb(Box<Verb>),
    Use(Arc<Codemod>, Vec<(String, Argument)>),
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
            Action::Nothing | Action::Use(..) => site.reported_at(),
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
        matches!(&self.action, Action::Verb(verb) if verb.runs_alone()) || self.then.iter().any(Self::runs_alone)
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
        matches!(self.action, Action::Nothing) && self.then.is_empty()
    }

    pub fn is_for_whole_module(&self) -> bool {
        self.files == FileKind::Configuration && self.scopes.is_empty() && matches!(self.selector, Selector::Scope)
    }
}
