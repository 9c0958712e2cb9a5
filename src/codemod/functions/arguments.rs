//! What a function is given: its arguments, evaluated on demand, and the site.

use std::collections::{BTreeMap, HashMap};

use regex::Regex;

use crate::pattern::{Hole, Holes, Path, Scope, Value, evaluate};
use crate::syntax::Node;
use crate::terraform::{Address, Constraint, Module, Overlay, Range};
use crate::verbs::Site;

pub(in crate::codemod) enum Shape {
    Reference(Path),
    Text(Regex),
}

pub(in crate::codemod) type Shapes = BTreeMap<String, Vec<Shape>>;

pub(in crate::codemod) struct Arguments<'c, 'a> {
    pub call: Node<'a>,
    pub scope: &'c dyn Scope<'a>,
    pub site: &'c Site<'a>,
    pub earlier: Option<&'a Overlay<'a>>,
    pub shapes: &'a Shapes,
    pub regexes: &'a HashMap<String, Regex>,
}

impl<'a> Arguments<'_, 'a> {
    pub(super) fn written(&self, position: usize) -> Option<Node<'a>> {
        self.call.arguments().nth(position)
    }

    /// Captured code stays code.
    pub(super) fn value(&self, position: usize) -> Value<'a> {
        self.written(position).map_or(Value::Null, |argument| evaluate(argument, self.scope))
    }

    pub(super) fn data(&self, position: usize) -> Value<'a> {
        self.scope.plain(self.value(position))
    }

    pub(super) fn text(&self, position: usize) -> Option<String> {
        self.data(position).interpolated()
    }

    pub(super) fn path(&self, position: usize) -> Option<Vec<String>> {
        Some(self.text(position)?.split('.').map(str::to_owned).collect())
    }

    pub(super) fn regex(&self, position: usize) -> Option<&'a Regex> {
        self.regexes.get(&self.text(position)?)
    }

    pub(super) fn range(&self, position: usize) -> Option<Range> {
        Some(Constraint::parse(&self.text(position)?)?.range())
    }

    /// The holes of an argument that is not evaluated.
    pub(super) fn holes_in(&self, code: Node<'a>) -> Holes<'a> {
        let mut holes = Holes::default();
        for (hole, value) in
            code.descendants().filter_map(|node| Hole::of(node).and_then(|hole| Some((hole, self.scope.lookup(node)?))))
        {
            holes.bind(hole.name(), value);
        }
        holes
    }

    pub(super) fn module(&self) -> Module<'a> {
        self.site.module
    }

    /// The declaration that the site is in.
    pub(super) fn top(&self) -> Option<Node<'a>> {
        let scope = self.site.scope?;
        Some(scope.ancestors().find(|node| Address::of(*node).is_some()).unwrap_or(scope.top()))
    }

    pub(super) fn address(&self) -> Option<Address> {
        Address::of(self.top()?)
    }
}
