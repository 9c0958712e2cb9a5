//! Terraform's types: those that variables declare, and those that expressions can be seen to have.

use crate::pattern::{Value, literal};
use crate::syntax::Node;

#[derive(Clone, PartialEq)]
pub(crate) enum Type<'a> {
    /// `any`, or not known.
    Any,
    String,
    Number,
    Bool,
    /// Inferred with elements of type `Any`, it may also be a tuple.
    List(Box<Self>),
    Set(Box<Self>),
    /// Inferred with elements of type `Any`, it may also be an object.
    Map(Box<Self>),
    Tuple(Vec<Self>),
    /// In order of name.
    Object(Vec<Field<'a>>),
}

#[derive(Clone)]
pub(crate) struct Field<'a> {
    /// The `name = ...` that it comes from.
    pub entry: Node<'a>,
    pub value_type: Type<'a>,
    pub is_optional: bool,
    pub default: Option<Node<'a>>,
}

impl PartialEq for Field<'_> {
    fn eq(&self, other: &Self) -> bool {
        let default = |field: &Self| field.default.map(Node::text);
        self.entry.name() == other.entry.name()
            && self.value_type == other.value_type
            && default(self) == default(other)
    }
}

impl<'a> Type<'a> {
    /// Reads a type constraint, in the quoted spelling of Terraform 0.11 too.
    pub fn parse(node: Node<'a>) -> Self {
        let argument = node.as_call().and_then(|call| call.argument(0));
        let element = || Box::new(argument.map_or(Self::Any, Self::parse));
        let parts = || argument.into_iter().flat_map(Node::children);
        match node.as_call().map_or(node.as_name(), |call| call.name) {
            "string" => Self::String,
            "number" => Self::Number,
            "bool" => Self::Bool,
            "list" => Self::List(element()),
            "set" => Self::Set(element()),
            "map" => Self::Map(element()),
            "tuple" => Self::Tuple(parts().map(Self::parse).collect()),
            "object" => Self::object(parts().filter_map(Field::parse).collect()),
            _ => Self::Any,
        }
    }

    pub(super) fn object(mut fields: Vec<Field<'a>>) -> Self {
        fields.sort_by_key(|field| field.entry.name());
        Self::Object(fields)
    }

    /// As a variable declares it. `None` for a tuple or an object, or a collection of them.
    pub fn spelled(&self) -> Option<String> {
        Some(match self {
            Self::Any => "any".to_owned(),
            Self::String => "string".to_owned(),
            Self::Number => "number".to_owned(),
            Self::Bool => "bool".to_owned(),
            Self::List(element) => format!("list({})", element.spelled()?),
            Self::Set(element) => format!("set({})", element.spelled()?),
            Self::Map(element) => format!("map({})", element.spelled()?),
            Self::Tuple(_) | Self::Object(_) => return None,
        })
    }

    pub fn is_primitive(&self) -> bool {
        matches!(self, Self::String | Self::Number | Self::Bool)
    }

    pub fn is_sequence(&self) -> bool {
        matches!(self, Self::List(_) | Self::Tuple(_))
    }

    pub fn is_mapping(&self) -> bool {
        matches!(self, Self::Map(_) | Self::Object(_))
    }

    /// The types of its elements or fields.
    pub fn parts(&self) -> Vec<&Self> {
        match self {
            Self::Any | Self::String | Self::Number | Self::Bool => Vec::new(),
            Self::List(element) | Self::Set(element) | Self::Map(element) => vec![element],
            Self::Tuple(elements) => elements.iter().collect(),
            Self::Object(fields) => fields.iter().map(|field| &field.value_type).collect(),
        }
    }

    /// Whether no part of it is `Any`.
    pub fn is_concrete(&self) -> bool {
        *self != Self::Any && self.parts().into_iter().all(Self::is_concrete)
    }

    pub fn field(&self, name: &str) -> Option<&Field<'a>> {
        let Self::Object(fields) = self else { return None };
        fields.iter().find(|field| field.entry.name() == name)
    }

    /// The type of `value.name` or `value[key]`. `None` stands for a key that is not known.
    pub fn member(&self, key: Option<&str>) -> Self {
        if let Some(field) = key.and_then(|name| self.field(name)) {
            return field.value_type.clone();
        }
        match &self.parts()[..] {
            [first, rest @ ..] if rest.iter().all(|other| other == first) => (*first).clone(),
            _ => Self::Any,
        }
    }

    /// Whether converting a value of type `given` to this type is seen to leave every element and field as it is. At
    /// most a tuple becomes a list, or an object a map.
    pub(super) fn keeps_contents(&self, given: &Self) -> bool {
        match (self, given) {
            (Self::Any, _) => true,
            _ if self == given => true,
            (Self::Set(_), _) => false,
            (Self::Object(fields), _) => fields.iter().all(|field| {
                let is_given = given.field(field.entry.name()).is_some();
                (is_given || !field.is_optional)
                    && field.default.is_none()
                    && field.value_type.keeps_contents(&given.member(Some(field.entry.name())))
            }),
            (_, Self::Any) => self.parts().into_iter().all(|part| part.keeps_contents(&Self::Any)),
            (Self::List(element), Self::List(_) | Self::Tuple(_))
            | (Self::Map(element), Self::Map(_) | Self::Object(_)) => {
                given.parts().into_iter().all(|part| element.keeps_contents(part))
            }
            _ => false,
        }
    }

    /// A constant as this type converts it. A set is unknown, since its order is Terraform's own affair.
    pub(super) fn convert(&self, value: Value<'a>) -> Value<'a> {
        match (self, value) {
            (Self::Any, value) | (_, value @ Value::Null) => value,
            (Self::String, value) => value.interpolated().into(),
            (Self::Number, value) => value.number().map_or(Value::Unknown, Value::Number),
            (Self::Bool, value) => value.truth().into(),
            (Self::List(element), Value::List(values)) if element.unifies(values.iter()) => {
                Value::List(values.into_iter().map(|value| element.convert(value)).collect())
            }
            (Self::Map(element), Value::Map(entries)) if element.unifies(entries.iter().map(|(_, value)| value)) => {
                Value::Map(entries.into_iter().map(|(key, value)| (key, element.convert(value))).collect())
            }
            (Self::Tuple(elements), Value::List(values)) => {
                Value::List(elements.iter().zip(values).map(|(element, value)| element.convert(value)).collect())
            }
            (Self::Object(fields), Value::Map(entries)) => {
                Value::Map(fields.iter().map(|field| (field.entry.name().to_owned(), field.pick(&entries))).collect())
            }
            _ => Value::Unknown,
        }
    }

    /// With elements of type `any`, `[1, "a"]` becomes `["1", "a"]`. Only values of one sort stay as they are.
    fn unifies<'v>(&self, mut values: impl Iterator<Item = &'v Value<'a>>) -> bool
    where
        'a: 'v,
    {
        if *self != Self::Any {
            return true;
        }
        let Some(first) = values.next() else { return true };
        values.all(|other| std::mem::discriminant(other) == std::mem::discriminant(first))
    }
}

impl<'a> Field<'a> {
    fn parse(entry: Node<'a>) -> Option<Self> {
        let written = entry.value()?;
        match written.as_call() {
            Some(call) if call.name == "optional" => Some(Self {
                entry,
                value_type: Type::parse(call.argument(0)?),
                is_optional: true,
                default: call.argument(1),
            }),
            _ => Some(Self { entry, value_type: Type::parse(written), is_optional: false, default: None }),
        }
    }

    fn pick(&self, entries: &[(String, Value<'a>)]) -> Value<'a> {
        let given = entries.iter().rfind(|(key, _)| key == self.entry.name()).map(|(_, value)| value.clone());
        let value = match given {
            None | Some(Value::Null) => self.default.map_or(Value::Null, literal),
            Some(value) => value,
        };
        self.value_type.convert(value)
    }
}
