//! What holes hold and expressions evaluate to.

use crate::syntax::{self, Code, Node, Precedence};

#[derive(Clone)]
pub(crate) enum Value<'a> {
    /// Out of sight. It never passes as false.
    Unknown,
    Null,
    Bool(bool),
    Number(f64),
    Text(String),
    /// An identifier, which is written without quotes.
    Name(String),
    List(Vec<Self>),
    /// A list that may have more elements than are in sight. Its last is unknown, and stands for any number of them.
    OpenList(Vec<Self>),
    Map(Vec<(String, Self)>),
    /// Code that was matched or given, which is written byte for byte.
    Code(Node<'a>),
}

impl<'a> Value<'a> {
    pub fn list(mut seen: Vec<Self>, may_have_more: bool) -> Self {
        if !may_have_more {
            return Self::List(seen);
        }
        seen.push(Self::Unknown);
        Self::OpenList(seen)
    }

    pub fn text(&self) -> Option<&str> {
        match self {
            Self::Text(text) | Self::Name(text) => Some(text),
            _ => None,
        }
    }

    /// Converted as HCL converts a condition.
    pub fn truth(&self) -> Option<bool> {
        match self {
            Self::Bool(truth) => Some(*truth),
            Self::Text(text) => text.parse().ok(),
            _ => None,
        }
    }

    pub fn number(&self) -> Option<f64> {
        match self {
            Self::Number(number) => Some(*number),
            Self::Text(text) => text.parse().ok(),
            _ => None,
        }
    }

    /// Converted as HCL converts what a string interpolates.
    pub fn interpolated(&self) -> Option<String> {
        match self {
            Self::Bool(truth) => Some(truth.to_string()),
            // Larger and fractional numbers would be rounded here, and are not by Terraform.
            Self::Number(number) if number.fract() == 0.0 && number.abs() < 1e15 => Some(number.to_string()),
            _ => self.text().map(str::to_owned),
        }
    }

    /// The elements of a list. Any other value stands for a list of one.
    pub fn elements(&self) -> &[Self] {
        match self {
            Self::List(elements) | Self::OpenList(elements) => elements,
            Self::Null => &[],
            other => std::slice::from_ref(other),
        }
    }

    /// This value as HCL, unless part of it is unknown.
    pub fn code(&self) -> Option<Code> {
        let element = |value: &Self| Some(value.code()?.fit(syntax::Slot::ARGUMENT));
        Some(match self {
            Self::Unknown | Self::OpenList(_) => return None,
            Self::Null => Code::term("null"),
            Self::Bool(truth) => Code::term(truth.to_string()),
            Self::Number(number) => Code { text: number.to_string(), precedence: Precedence::Unary },
            Self::Text(text) => Code::term(syntax::quote(text)),
            Self::Name(name) => Code::term(name),
            Self::List(elements) => {
                Code::term(format!("[{}]", elements.iter().map(element).collect::<Option<Vec<_>>>()?.join(", ")))
            }
            Self::Map(entries) if entries.is_empty() => Code::term("{}"),
            Self::Map(entries) => {
                let entry =
                    |(key, value): &(String, Self)| Some(format!("{} = {}", syntax::object_key(key), element(value)?));
                Code::term(format!("{{ {} }}", entries.iter().map(entry).collect::<Option<Vec<_>>>()?.join(", ")))
            }
            Self::Code(node) => Code::of(*node),
        })
    }

    /// The same as JSON, for serde to read. What is not plain data becomes null.
    pub fn to_json(&self) -> serde_json::Value {
        match self {
            Self::Bool(truth) => (*truth).into(),
            Self::Number(number) => (*number).into(),
            Self::Text(text) | Self::Name(text) => text.clone().into(),
            Self::List(elements) => elements.iter().map(Self::to_json).collect(),
            Self::Map(entries) => entries.iter().map(|(key, value)| (key.clone(), value.to_json())).collect(),
            Self::Unknown | Self::Null | Self::OpenList(_) | Self::Code(_) => serde_json::Value::Null,
        }
    }

    /// An entry of a map.
    pub fn field(&self, name: &str) -> Option<&Self> {
        let Self::Map(entries) = self else { return None };
        entries.iter().rfind(|(key, _)| key == name).map(|(_, value)| value)
    }

    pub fn node(&self) -> Option<Node<'a>> {
        match self {
            Self::Code(node) => Some(*node),
            _ => None,
        }
    }
}

impl From<Option<bool>> for Value<'_> {
    fn from(truth: Option<bool>) -> Self {
        truth.map_or(Self::Unknown, Self::Bool)
    }
}

impl From<Option<String>> for Value<'_> {
    fn from(text: Option<String>) -> Self {
        text.map_or(Self::Unknown, Self::Text)
    }
}

/// The holes that are bound so far. A later binding hides an earlier one.
#[derive(Clone, Default)]
pub(crate) struct Holes<'a> {
    /// Parameters and data, which may be large and are shared by every site.
    given: &'a [(&'a str, Value<'a>)],
    bound: Vec<(&'a str, Value<'a>)>,
    /// The holes that were worked out from a secret.
    derived: Vec<&'a str>,
}

impl<'a> Holes<'a> {
    pub fn new(given: &'a [(&'a str, Value<'a>)]) -> Self {
        Self { given, ..Self::default() }
    }

    /// The parameters and data, without what a site has bound.
    pub fn only_given(&self) -> Self {
        Self::new(self.given)
    }

    pub fn get(&self, name: &str) -> Option<&Value<'a>> {
        self.given.iter().chain(&self.bound).rev().find(|(bound, _)| *bound == name).map(|(_, value)| value)
    }

    pub fn bind(&mut self, name: &'a str, value: Value<'a>) {
        if name != super::Hole::WILDCARD {
            self.bound.push((name, value));
        }
    }

    /// The names of all but parameters and data, in the order in which they were bound.
    pub fn names(&self) -> impl Iterator<Item = &'a str> {
        self.bound.iter().map(|(name, _)| *name)
    }

    pub fn mark_secret(&mut self, name: &'a str) {
        self.derived.push(name);
    }

    /// `holds_secrets` tells which code is secret.
    pub fn is_secret(&self, name: &str, holds_secrets: fn(Node<'a>) -> bool) -> bool {
        let has_secret = |value: &Value<'a>| value.elements().iter().filter_map(Value::node).any(holds_secrets);
        self.derived.contains(&name) || self.get(name).is_some_and(has_secret)
    }

    /// The same holes, of which the secret ones are unknown.
    pub fn without_secrets(&self, holds_secrets: fn(Node<'a>) -> bool) -> Self {
        let mut holes = self.clone();
        for (name, value) in &mut holes.bound {
            if self.is_secret(name, holds_secrets) {
                *value = Value::Unknown;
            }
        }
        holes
    }

    /// Binds a hole to a name, or checks the name against what it holds already.
    pub fn bind_name(&mut self, hole: &'a str, name: &str) -> bool {
        match self.get(hole) {
            Some(Value::Code(node)) => node.string().is_some_and(|text| text == name) || node.text() == name,
            Some(Value::List(any_of)) => any_of.iter().any(|value| value.text() == Some(name)),
            Some(Value::Map(any_of)) => any_of.iter().any(|(key, _)| key == name),
            Some(value) => value.text() == Some(name),
            None => {
                let value = if syntax::is_identifier(name) { Value::Name } else { Value::Text };
                self.bind(hole, value(name.to_owned()));
                true
            }
        }
    }
}
