//! The keys that a `for_each` is seen to give.

use std::cell::Cell;
use std::collections::{BTreeMap, BTreeSet};

use super::types::Type;
use crate::pattern::{self, Scope, Value};
use crate::syntax::{FunctionCall, Kind, Node};
use crate::terraform::fuel::Fuel;
use crate::terraform::reference::Reference;
use crate::terraform::{AddressKind, Environment, Module, Route};

/// How many elements all the `for` expressions behind one `for_each` may go through.
const MAX_ELEMENTS: usize = 10_000;

/// The keys for each route and each environment of its root.
pub(crate) struct InstanceKeys {
    pub seen: Vec<BTreeSet<String>>,
    /// Whether there is no route or environment in which they cannot be worked out.
    pub is_complete: bool,
    /// Whether they rest on variables, to which callers and environments out of sight may give other values.
    pub is_presumed: bool,
}

impl InstanceKeys {
    pub fn has_somewhere(&self, key: &str) -> bool {
        self.seen.iter().any(|keys| keys.contains(key))
    }
}

pub(crate) fn instance_keys<'a>(module: Module<'a>, for_each: Node<'a>) -> InstanceKeys {
    let routes = module.routes().unwrap_or_default();
    let is_presumed = Cell::new(false);
    let mut found = InstanceKeys { seen: Vec::new(), is_complete: !routes.is_empty(), is_presumed: false };
    for route in &routes {
        for environment in route.root().environments().iter() {
            let scope = Collections {
                route,
                environment,
                fuel: &Fuel::new(),
                elements: &Fuel::of(MAX_ELEMENTS),
                is_presumed: &is_presumed,
                bound: Vec::new(),
            };
            match pattern::evaluate(for_each, &scope) {
                Value::Map(entries) => found.seen.push(entries.into_iter().map(|(key, _)| key).collect()),
                // An empty set is often written as the `[]` of a conditional.
                Value::List(elements) if elements.is_empty() => found.seen.push(BTreeSet::new()),
                _ => found.is_complete = false,
            }
        }
    }
    InstanceKeys { is_presumed: is_presumed.get(), ..found }
}

/// Evaluates collections as far as their keys need. A set of strings is a map from each to itself, as it is to `for`.
struct Collections<'c, 'a> {
    route: &'c Route<'a>,
    environment: &'c Environment<'a>,
    fuel: &'c Fuel,
    elements: &'c Fuel,
    is_presumed: &'c Cell<bool>,
    /// The variables of the `for` expressions around, innermost last.
    bound: Vec<(&'a str, Value<'a>)>,
}

impl<'a> Scope<'a> for Collections<'_, 'a> {
    fn is_string(&self, code: Node<'a>) -> bool {
        self.route.module.type_of(code) == Type::String
    }

    fn lookup(&self, node: Node<'a>) -> Option<Value<'a>> {
        if let Some(call) = node.as_call() {
            return self.call(call);
        }
        match node.kind() {
            Kind::Variable => self.bound.iter().rfind(|(name, _)| *name == node.text()).map(|(_, value)| value.clone()),
            Kind::For { .. } => self.iterate(node),
            _ => self.reference(&Reference::exactly(node)?),
        }
    }
}

impl<'a> Collections<'_, 'a> {
    fn follow(&self, route: &Route<'a>, value: Node<'a>) -> Option<Value<'a>> {
        self.fuel.spend()?;
        Some(pattern::evaluate(value, &Collections { route, bound: Vec::new(), ..*self }))
    }

    fn reference(&self, used: &Reference<'a>) -> Option<Value<'a>> {
        let module = self.route.module;
        let name = &used.address.name;
        match used.address.kind {
            AddressKind::Local => self.follow(self.route, module.local(name)?),
            AddressKind::Variable => {
                self.is_presumed.set(true);
                let variable = module.variable(name)?;
                let given = match self.route.up() {
                    Some((call, above)) => call.argument(name).map(|value| self.follow(&above, value)),
                    None => self.environment.value(name).map(Some),
                };
                let value = match given {
                    Some(Some(Value::Null)) if !variable.is_nullable() => pattern::literal(variable.default()?),
                    Some(value) => value?,
                    None => pattern::literal(variable.default()?),
                };
                match variable.declared_type() {
                    Type::Set(element) if matches!(*element, Type::String | Type::Any) => set(value),
                    declared => Some(declared.convert(value)),
                }
            }
            _ => {
                let for_each = module.attribute(module.declaration(&used.address)?, "for_each")?;
                let Value::Map(entries) = self.follow(self.route, for_each)? else { return None };
                Some(Value::Map(entries.into_iter().map(|(key, _)| (key, Value::Unknown)).collect()))
            }
        }
    }

    fn call(&self, call: FunctionCall<'a>) -> Option<Value<'a>> {
        if call.expands {
            return None;
        }
        let mut arguments = call.node.arguments().map(|argument| pattern::evaluate(argument, self));
        match call.name {
            "toset" => set(arguments.next()?),
            "tomap" => arguments.next(),
            "keys" => Some(Value::List(sorted(arguments.next()?)?.into_keys().map(Value::Text).collect())),
            "merge" | "setunion" => {
                let mut all = BTreeMap::new();
                for argument in arguments {
                    all.extend(sorted(if call.name == "merge" { argument } else { set(argument)? })?);
                }
                Some(Value::Map(all.into_iter().collect()))
            }
            "concat" => {
                let mut all = Vec::new();
                for argument in arguments {
                    let Value::List(elements) = argument else { return None };
                    all.extend(elements);
                }
                Some(Value::List(all))
            }
            _ => {
                self.is_presumed.set(true);
                Some(self.route.presumed(call.node, self.environment))
            }
        }
    }

    fn iterate(&self, each: Node<'a>) -> Option<Value<'a>> {
        let parts = each.as_for()?;
        let elements: Vec<_> = match pattern::evaluate(parts.collection, self) {
            Value::List(elements) => (0_u32..).map(|index| Value::Number(index.into())).zip(elements).collect(),
            map => sorted(map)?.into_iter().map(|(key, value)| (Value::Text(key), value)).collect(),
        };
        let names: Vec<_> = each.children().filter(|part| part.kind() == Kind::Name).map(Node::text).collect();
        let mut entries = Vec::new();
        for (key, element) in elements {
            self.elements.spend()?;
            let mut bound = self.bound.clone();
            bound.extend(names.iter().rev().copied().zip([element, key]));
            let scope = Collections { bound, ..*self };
            if let Some(condition) = parts.condition
                && !pattern::evaluate(condition, &scope).truth()?
            {
                continue;
            }
            let key = match parts.key {
                Some(key) => pattern::evaluate(key, &scope).interpolated()?,
                None => String::new(),
            };
            entries.push((key, if parts.is_grouped { Value::Unknown } else { pattern::evaluate(parts.value, &scope) }));
        }
        Some(if parts.key.is_some() {
            Value::Map(entries)
        } else {
            Value::List(entries.into_iter().map(|(_, value)| value).collect())
        })
    }
}

fn set(value: Value<'_>) -> Option<Value<'_>> {
    let Value::List(elements) = value else { return Some(value) };
    let entry = |element: &Value<'_>| element.interpolated().map(|key| (key.clone(), Value::Text(key)));
    elements.iter().map(entry).collect::<Option<_>>().map(Value::Map)
}

fn sorted(map: Value<'_>) -> Option<BTreeMap<String, Value<'_>>> {
    let Value::Map(entries) = map else { return None };
    Some(entries.into_iter().collect())
}
