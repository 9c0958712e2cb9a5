//! Evaluates conditions at a site.

use std::cell::RefCell;

use super::Codemod;
use super::functions::{self, Arguments};
use super::repeat::{Binding, repeat};
use crate::pattern::{Hole, Holes, Pattern, Scope, Value, evaluate};
use crate::syntax::{Kind, Node};
use crate::terraform::{Overlay, is_secret};
use crate::verbs::Site;

/// Stands for a value that comes from a tfvars file.
pub(super) const NOT_SHOWN: &str = "(value not shown)";

/// What is known of a run before any module is looked at.
pub(crate) struct RunContext<'c, 'a> {
    pub holes: &'c Holes<'a>,
    pub has_earlier: bool,
}

impl<'a> Scope<'a> for RunContext<'_, 'a> {
    fn is_codemod(&self) -> bool {
        true
    }

    fn lookup(&self, node: Node<'a>) -> Option<Value<'a>> {
        match Hole::of(node) {
            Some(hole) => self.holes.get(hole.name()).cloned(),
            None if node.function() == Some("since") => Some(Value::Bool(self.has_earlier)),
            None => None,
        }
    }
}

pub(crate) struct Context<'c, 'a> {
    codemod: &'a Codemod,
    site: &'c Site<'a>,
    holes: &'c Holes<'a>,
    lets: &'a [(String, Pattern)],
    evaluated: RefCell<Holes<'a>>,
    /// The variables of the `for` expressions that are being evaluated, the innermost last.
    variables: RefCell<Vec<Binding<'a>>>,
    earlier: Option<&'a Overlay<'a>>,
}

impl<'a> Scope<'a> for Context<'_, 'a> {
    fn is_codemod(&self) -> bool {
        true
    }

    fn lookup(&self, node: Node<'a>) -> Option<Value<'a>> {
        if let Some(hole) = Hole::of(node) {
            return self.hole(hole.name());
        }
        match node.kind() {
            Kind::Variable => {
                let variables = self.variables.borrow();
                variables.iter().rfind(|variable| variable.name == node.text()).map(|variable| variable.value.clone())
            }
            Kind::For { .. } => repeat(node.as_for()?, self, &|bindings, inner| self.within(bindings, inner)),
            Kind::Call { .. } => {
                let Self { site, earlier, codemod: Codemod { shapes, regexes, .. }, .. } = self;
                Some(functions::call(&Arguments { call: node, scope: self, site, earlier: *earlier, shapes, regexes }))
            }
            _ => None,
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
        Self { codemod, site, holes, lets, evaluated: RefCell::default(), variables: RefCell::default(), earlier }
    }

    pub fn value(&self, expression: &'a Pattern) -> Value<'a> {
        self.plain(evaluate(expression.node(), self))
    }

    pub fn truth(&self, condition: Node<'a>) -> Option<bool> {
        self.plain(evaluate(condition, self)).truth()
    }

    /// What a part of a condition gives, on one line for a person to read.
    pub fn shown(&self, expression: Node<'a>) -> String {
        let value = evaluate(expression, self);
        if self.uses_secret(expression) && !matches!(value, Value::Bool(_)) {
            return NOT_SHOWN.to_owned();
        }
        spelled(&value)
    }

    /// The same for a hole.
    pub fn shown_hole(&self, name: &str) -> String {
        match self.lets.iter().find(|(own, _)| own == name) {
            Some((_, expression)) => self.shown(expression.node()),
            None if self.holes.is_secret(name, is_secret) => NOT_SHOWN.to_owned(),
            None => spelled(self.holes.get(name).unwrap_or(&Value::Unknown)),
        }
    }

    fn within(&self, bindings: &[Binding<'a>], expression: Node<'a>) -> Value<'a> {
        let outer = self.variables.borrow().len();
        let copies = bindings.iter().map(|Binding { name, value }| Binding { name, value: value.clone() });
        self.variables.borrow_mut().extend(copies);
        let value = evaluate(expression, self);
        self.variables.borrow_mut().truncate(outer);
        value
    }

    /// The holes with every `let` evaluated, so that they go on describing the site as it was.
    pub fn into_holes(self) -> Holes<'a> {
        let mut holes = self.holes.clone();
        for (name, expression) in self.lets {
            let value = self.hole(name).unwrap_or(Value::Unknown);
            if !matches!(value, Value::Bool(_)) && self.uses_secret(expression.node()) {
                holes.mark_secret(name);
            }
            holes.bind(name, value);
        }
        holes
    }

    /// Whether an expression is worked out from a value of a tfvars file.
    pub fn uses_secret(&self, expression: Node<'_>) -> bool {
        // A function that takes no hole may still read the site.
        let is_in_values = self.site.scope.is_some_and(is_secret);
        expression.descendants().any(|node| match Hole::of(node) {
            Some(hole) => match self.lets.iter().find(|(name, _)| name == hole.name()) {
                Some((_, own)) => self.uses_secret(own.node()),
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

fn spelled(value: &Value<'_>) -> String {
    match value {
        Value::List(elements) | Value::OpenList(elements) => {
            format!("[{}]", elements.iter().map(spelled).collect::<Vec<_>>().join(", "))
        }
        // A block's whole code would hide the rest.
        Value::Map(_) if value.field("block").is_some() => spelled(value.field("address").unwrap_or(&Value::Unknown)),
        Value::Code(code) => code.on_one_line(),
        _ => match value.code() {
            Some(code) => code.text.split_whitespace().collect::<Vec<_>>().join(" "),
            None => "unknown".to_owned(),
        },
    }
}
