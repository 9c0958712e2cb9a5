//! The values that expressions have whatever the state is.

use std::collections::BTreeSet;

use super::types::Type;
use crate::pattern::{self, Scope, Value};
use crate::syntax::{FunctionCall, Kind, Node};
use crate::terraform::fuel::Fuel;
use crate::terraform::reference::Reference;
use crate::terraform::{AddressKind, Environment, FileKind, Module, Route, terragrunt};

struct Constants<'c, 'a> {
    route: &'c Route<'a>,
    /// What gives the root's variables their values. Without one they are unknown.
    environment: Option<&'c Environment<'a>>,
    fuel: &'c Fuel,
}

impl<'a> Route<'a> {
    /// The value of an expression, given the arguments along this route.
    pub fn constant(&self, expression: Node<'a>) -> Value<'a> {
        pattern::evaluate(expression, &Constants { route: self, environment: None, fuel: &Fuel::new() })
    }

    /// The same, taking the root's variables to have the values that one of its environments gives them.
    pub fn presumed(&self, expression: Node<'a>, environment: &Environment<'a>) -> Value<'a> {
        pattern::evaluate(expression, &Constants { route: self, environment: Some(environment), fuel: &Fuel::new() })
    }
}

impl<'a> Module<'a> {
    /// The value of an expression, whoever calls the module.
    pub fn constant(self, expression: Node<'a>) -> Value<'a> {
        Route::to_root(self).constant(expression)
    }
}

impl<'a> Scope<'a> for Constants<'_, 'a> {
    fn is_string(&self, code: Node<'a>) -> bool {
        self.route.module.type_of(code) == Type::String
    }

    fn lookup(&self, node: Node<'a>) -> Option<Value<'a>> {
        if let Some(call) = node.as_call() {
            return self.call(call);
        }
        let module = self.route.module;
        if FileKind::of_document(node.document()) == FileKind::Terragrunt {
            return self.follow(self.route, terragrunt::definition(module, node)?);
        }
        if node.document().heredoc().is_some() && node.kind() == Kind::Variable {
            return self.environment?.unit.as_ref()?.interpolated(node);
        }
        let Reference { address, .. } = Reference::exactly(node)?;
        match address.kind {
            AddressKind::Local => self.follow(self.route, module.local(&address.name)?),
            AddressKind::Variable => self.variable(&address.name),
            _ => None,
        }
    }
}

impl<'a> Constants<'_, 'a> {
    fn follow(&self, route: &Route<'a>, value: Node<'a>) -> Option<Value<'a>> {
        self.fuel.spend()?;
        Some(pattern::evaluate(value, &Constants { route, ..*self }))
    }

    fn variable(&self, name: &str) -> Option<Value<'a>> {
        let (variable, given) = match self.route.up() {
            Some((call, above)) => {
                let variable = call.callee.variable(name)?;
                (variable, call.argument(name).map(|value| self.follow(&above, value).unwrap_or(Value::Unknown)))
            }
            None => {
                let given = self.environment?.value(name);
                (self.route.module.variable(name)?, given)
            }
        };
        let value = match given {
            Some(Value::Null) if !variable.is_nullable() => pattern::literal(variable.default()?),
            Some(value) => value,
            None => pattern::literal(variable.default()?),
        };
        Some(variable.declared_type().convert(value))
    }

    fn call(&self, call: FunctionCall<'a>) -> Option<Value<'a>> {
        if call.expands {
            return None;
        }
        let argument = || Some(pattern::evaluate(call.argument(0)?, self));
        match call.name {
            "length" => {
                let length = match argument()? {
                    Value::List(elements) => elements.len(),
                    Value::Map(entries) => entries.iter().map(|(key, _)| key).collect::<BTreeSet<_>>().len(),
                    _ => return None,
                };
                Some(Value::Number(u32::try_from(length).ok()?.into()))
            }
            "contains" => {
                let Value::List(elements) = argument()? else { return None };
                let wanted = pattern::evaluate(call.argument(1)?, self);
                let texts = elements.iter().map(Value::text).collect::<Option<Vec<_>>>()?;
                Some(Value::Bool(texts.contains(&wanted.text()?)))
            }
            "tolist" => Some(Type::List(Box::new(Type::Any)).convert(argument()?)),
            "tostring" => Some(Type::String.convert(argument()?)),
            _ => None,
        }
    }
}
