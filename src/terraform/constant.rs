//! The values that expressions have whatever the state and the inputs are.

use std::cell::Cell;

use super::reference::Reference;
use super::route::Given;
use super::{AddressKind, Module, Route, block, terragrunt};
use crate::pattern::{self, Scope, Value};
use crate::syntax::{Kind, Node};

/// How many locals and variables one question may go through. It also ends cycles.
const FUEL: usize = 100;

struct Constants<'c, 'a> {
    route: &'c Route<'a>,
    /// Whether a root's variable counts as having its default.
    presumes_defaults: bool,
    fuel: &'c Cell<usize>,
}

impl<'a> Scope<'a> for Constants<'_, 'a> {
    fn lookup(&self, node: Node<'a>) -> Option<Value<'a>> {
        if let Some(function) = node.function() {
            return self.call(function, node);
        }
        if node.document().path().ends_with(".hcl") {
            return self.follow(self.route, terragrunt::local(self.route.module, node)?);
        }
        let Reference { address, .. } = Reference::exactly(node)?;
        let module = self.route.module;
        match (address.kind, self.route.up()) {
            (AddressKind::Local, _) => self.follow(self.route, module.local(&address.name)?),
            (AddressKind::Variable, _) if module.reshapes(module.declaration(&address)?) => None,
            (AddressKind::Variable, Some((_, above))) => match self.route.argument(&address)? {
                Given::Argument(value) => self.follow(&above, value),
                Given::Default(value) => Some(pattern::literal(value)),
            },
            (AddressKind::Variable, None) if self.presumes_defaults => {
                let assigned = module.assignments(&address.name).into_iter().filter_map(Node::value).next_back();
                Some(pattern::literal(assigned.or_else(|| module.attribute(module.declaration(&address)?, "default"))?))
            }
            _ => None,
        }
    }
}

impl<'a> Constants<'_, 'a> {
    fn follow(&self, route: &Route<'a>, value: Node<'a>) -> Option<Value<'a>> {
        self.fuel.set(self.fuel.get().checked_sub(1)?);
        Some(pattern::evaluate(value, &Constants { route, ..*self }))
    }

    fn call(&self, function: &str, call: Node<'a>) -> Option<Value<'a>> {
        let argument = || call.arguments().next().map(|argument| pattern::evaluate(argument, self));
        match (function, ["length", "tolist", "tostring"].contains(&function).then(argument)??) {
            ("length", Value::List(elements)) => Some(Value::Number(f64::from(u32::try_from(elements.len()).ok()?))),
            ("tolist", list @ Value::List(_)) => Some(list),
            ("tostring", value) => value.interpolated().map(Value::Text),
            _ => None,
        }
    }
}

impl<'a> Route<'a> {
    /// The value of an expression, given the arguments along this route.
    pub fn constant(&self, expression: Node<'a>) -> Value<'a> {
        pattern::evaluate(expression, &Constants { route: self, presumes_defaults: false, fuel: &Cell::new(FUEL) })
    }

    /// The same, taking the root's variables to have the values that its own files give them.
    pub fn presumed(&self, expression: Node<'a>) -> Value<'a> {
        pattern::evaluate(expression, &Constants { route: self, presumes_defaults: true, fuel: &Cell::new(FUEL) })
    }
}

/// Functions that fail rather than return null.
const NEVER_NULL: [&str; 22] = [
    "anytrue",
    "alltrue",
    "can",
    "coalesce",
    "coalescelist",
    "compact",
    "concat",
    "contains",
    "file",
    "flatten",
    "format",
    "join",
    "jsonencode",
    "keys",
    "length",
    "lower",
    "merge",
    "replace",
    "split",
    "templatefile",
    "upper",
    "values",
];

/// Functions that always give a string.
const GIVE_TEXT: [&str; 21] = [
    "base64encode",
    "file",
    "filebase64sha256",
    "filemd5",
    "filesha1",
    "filesha256",
    "format",
    "join",
    "jsonencode",
    "lower",
    "md5",
    "replace",
    "sha1",
    "sha256",
    "templatefile",
    "timestamp",
    "tostring",
    "trimspace",
    "upper",
    "uuid",
    "yamlencode",
];

impl<'a> Module<'a> {
    /// Whether a variable's type reorders its value, or fills in parts of it.
    pub(super) fn reshapes(self, variable: Node<'a>) -> bool {
        let mut parts = self.attribute(variable, "type").into_iter().flat_map(Node::descendants);
        parts.any(|part| matches!(part.function(), Some("set" | "optional")))
    }

    /// Whether an expression surely has the type string.
    pub fn is_text(self, expression: Node<'a>) -> bool {
        let mut open = vec![expression];
        for _ in 0..FUEL {
            let Some(node) = open.pop().map(Node::peeled) else { return true };
            let declared = Reference::exactly(node).and_then(|used| self.declaration(&used.address));
            match (node.kind(), declared) {
                (Kind::String | Kind::Template | Kind::Heredoc, _) => {}
                (Kind::Conditional, _) => open.extend(node.children().skip(1)),
                (Kind::Call { .. }, _) if GIVE_TEXT.contains(&node.name()) => {}
                (Kind::GetAttr, _)
                    if node
                        .base()
                        .is_some_and(|base| base.text() == "path" && super::reference::binder(base).is_none()) => {}
                (_, Some(local)) if local.kind() == Kind::Attribute && self.local(local.name()).is_some() => {
                    open.extend(self.local(local.name()))
                }
                (_, Some(variable))
                    if variable.name() == "variable"
                        && self.attribute(variable, "type").is_some_and(|kind| kind.text() == "string") => {}
                _ => return false,
            }
        }
        false
    }

    /// The value of an expression, whoever calls the module.
    pub fn constant(self, expression: Node<'a>) -> Value<'a> {
        Route { calls: Vec::new(), module: self }.constant(expression)
    }

    pub fn is_never_null(self, expression: Node<'a>) -> bool {
        self.is_never_null_within(expression, &Cell::new(FUEL))
    }

    fn is_never_null_within(self, expression: Node<'a>, fuel: &Cell<usize>) -> bool {
        pattern::is_never_null(expression, &|node| {
            let Some(Reference { address, .. }) = Reference::exactly(node) else {
                return NEVER_NULL.contains(&node.function().unwrap_or_default());
            };
            fuel.set(fuel.get().saturating_sub(1));
            match address.kind {
                AddressKind::Local => {
                    fuel.get() > 0
                        && self.local(&address.name).is_some_and(|value| self.is_never_null_within(value, fuel))
                }
                AddressKind::Variable => self
                    .declaration(&address)
                    .and_then(|variable| block::attribute(variable, "nullable"))
                    .is_some_and(|value| value.kind() == Kind::Bool && value.text() == "false"),
                _ => false,
            }
        })
    }
}
