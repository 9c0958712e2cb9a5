//! A rule that has been checked.

use std::sync::Arc;

use super::{Argument, Codemod, Message};
use crate::pattern::{Path, Pattern};
use crate::terraform::Role;
use crate::verbs::{Side, Spelling, Verb};

pub(crate) struct Rule {
    pub files: Role,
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

impl Rule {
    /// Whether a site of this rule is a finding and no more.
    pub fn only_reports(&self) -> bool {
        matches!(self.action, Action::Nothing) && self.then.is_empty()
    }

    pub fn is_for_whole_module(&self) -> bool {
        self.files == Role::Configuration && self.scopes.is_empty() && matches!(self.selector, Selector::Scope)
    }
}
