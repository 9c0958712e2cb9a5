//! Evaluates a condition on a module's inputs for one call.

use crate::pattern::{self, Scope, Value};
use crate::syntax::Node;
use crate::terraform::reference::Reference;
use crate::verbs::rename::{User, UserKind};

/// Gives `var.NAME` and `try(var.NAME, DEFAULT)` the value that a call passes.
pub(super) struct Arguments<'u, 'a>(pub &'u User<'a>);

impl<'a> Scope<'a> for Arguments<'_, 'a> {
    fn lookup(&self, node: Node<'a>) -> Option<Value<'a>> {
        let mut arguments = node.arguments();
        let (input, default) = match node.function() {
            Some("length") => {
                return Some(Value::Number(match pattern::evaluate(arguments.next()?, self) {
                    Value::List(elements) => u32::try_from(elements.len()).ok()?.into(),
                    Value::Map(entries) => u32::try_from(entries.len()).ok()?.into(),
                    // Terraform counts what a reader sees as one letter, which is a byte only in ASCII.
                    Value::Text(text) if text.is_ascii() => u32::try_from(text.len()).ok()?.into(),
                    _ => return None,
                }));
            }
            Some("contains") => {
                let Value::List(elements) = pattern::evaluate(arguments.next()?, self) else { return None };
                let wanted = pattern::evaluate(arguments.next()?, self);
                let answers = elements.iter().map(|element| pattern::equal(element, &wanted, self));
                return Some(Value::Bool(answers.collect::<Option<Vec<_>>>()?.contains(&true)));
            }
            Some("try") => (arguments.next()?, arguments.next()),
            _ => (node, None),
        };
        let usages = self.0.input(&Reference::exactly(input)?.address.name);
        if usages.is_surely_empty() {
            return default.map(pattern::literal);
        }
        let is_one_user = !matches!(&self.0.kind, UserKind::Units(units) if units.len() > 1);
        let mut is_in_sight = true;
        match &usages.seen(|_| is_in_sight = false)[..] {
            [only] if is_in_sight && is_one_user => {
                Some(self.0.module.constant(only.node.value()?)).filter(|value| is_taken_as_it_is(value, default))
            }
            _ => None,
        }
    }
}

/// A variable that is not nullable takes its default for a null, and its type may convert between `"true"` and `true`.
fn is_taken_as_it_is(value: &Value<'_>, default: Option<Node<'_>>) -> bool {
    match value {
        Value::Null => false,
        Value::Text(_) => value.truth().is_none() && value.number().is_none(),
        Value::Bool(_) | Value::Number(_) => default.is_none_or(|default| default.string().is_none()),
        _ => true,
    }
}
