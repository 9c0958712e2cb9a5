//! Evaluates conditions at a site.

use std::cell::RefCell;

use super::Codemod;
use super::functions::{self, Arguments};
use crate::pattern::{Hole, Holes, Pattern, Scope, Value, evaluate};
use crate::syntax::Node;
use crate::terraform::{Overlay, is_secret};
use crate::verbs::Site;

/// What is known of a run before any module is looked at.
pub(crate) struct RunContext<'c, 'a> {
    pub holes: &'c Holes<'a>,
    pub has_earlier: bool,
}

impl<'a> Scope<'a> for RunContext<'_, 'a> {
    fn lookup(&self, node: Node<'a>) -> Option<Value<'a>> {
        Hole::of(node).map_or_else(
            || (node.function() == Some("since")).then_some(Value::Bool(self.has_earlier)),
            |hole| self.holes.get(hole.name()).cloned(),
        )
    }
}

pub(crate) struct Context<'c, 'a> {
    codemod: &'a Codemod,
    site: &'c Site<'a>,
    holes: &'c Holes<'a>,
    lets: &'a [(String, Pattern)],
    evaluated: RefCell<Holes<'a>>,
    earlier: Option<&'a Overlay<'a>>,
}

impl<'a> Scope<'a> for Context<'_, 'a> {
    fn lookup(&self, node: Node<'a>) -> Option<Value<'a>> {
        match Hole::of(node) {
            Some(hole) => self.hole(hole.name()),
            None => {
                let (Self { site, earlier, .. }, Codemod { shapes, regexes, .. }) = (self, self.codemod);
                node.function().map(|_| {
                    functions::call(&Arguments { call: node, scope: self, site, earlier: *earlier, shapes, regexes })
                })
            }
        }
    }

    fn resolve(&self, code: Node<'a>) -> Value<'a> {
        self.site.module.constant(code)
    }

    fn is_never_null(&self, code: Node<'a>) -> bool {
        self.site.module.is_never_null(code)
    }
}

impl<'c, 'a> Context<'c, 'a> {
    pub fn new(
        codemod: &'a Codemod,
        site: &'c Site<'a>,
        holes: &'c Holes<'a>,
        lets: &'a [(String, Pattern)],
        earlier: Option<&'a Overlay<'a>>,
    ) -> Self {
        Self { codemod, site, holes, lets, evaluated: RefCell::default(), earlier }
    }

    pub fn value(&self, expression: &'a Pattern) -> Value<'a> {
        self.plain(evaluate(expression.node(), self))
    }

    /// The holes with every `let` evaluated, so that they go on describing the site as it was.
    pub fn into_holes(self) -> Holes<'a> {
        let mut holes = self.holes.clone();
        for (name, expression) in self.lets {
            let value = self.hole(name).unwrap_or(Value::Unknown);
            if !matches!(value, Value::Bool(_)) && self.uses_secret(expression) {
                holes.mark_secret(name);
            }
            holes.bind(name, value);
        }
        holes
    }

    /// Whether an expression is worked out from a value of a tfvars file.
    pub fn uses_secret(&self, expression: &Pattern) -> bool {
        // A function that takes no hole may still read the site.
        let is_in_values = self.site.scope.is_some_and(is_secret);
        expression.root().descendants().any(|node| match Hole::of(node) {
            Some(hole) => match self.lets.iter().find(|(name, _)| name == hole.name()) {
                Some((_, own)) => self.uses_secret(own),
                None => self.holes.is_secret(hole.name(), is_secret),
            },
            None => {
                is_in_values && node.function().and_then(functions::named).is_some_and(|function| function.gives_code)
            }
        })
    }

    fn hole(&self, name: &str) -> Option<Value<'a>> {
        let Some((name, expression)) = self.lets.iter().find(|(own, _)| own == name) else {
            return self.holes.get(name).cloned();
        };
        let known = self.evaluated.borrow().get(name).cloned();
        let value = known.unwrap_or_else(|| evaluate(expression.node(), self));
        self.evaluated.borrow_mut().bind(name, value.clone());
        Some(value)
    }
}
