//! The forms that a value may take in a codemod file. Each keeps the place that the TOML parser gave it.

use std::borrow::Cow;
use std::ops::Deref;

use schemars::{JsonSchema, Schema, SchemaGenerator};
use serde::de::{DeserializeOwned, IntoDeserializer};
use serde::{Deserialize, Deserializer};
use serde_untagged::UntaggedEnumVisitor;
use toml::Spanned;

use crate::text::Span;

/// A value and where it is written.
#[derive(Clone)]
pub(super) struct At<T> {
    pub value: T,
    pub span: Span,
}

pub(super) type Text = At<String>;

/// One value, or an array of them.
#[derive(Clone)]
pub(super) struct Many<T>(pub Vec<At<T>>);

/// One value, or an array of them.
#[derive(JsonSchema)]
#[schemars(untagged, rename = "OneOrMany{T}")]
enum OneOrMany<T> {
    One(Box<T>),
    Several(Vec<At<T>>),
}

/// A string, or a table that says more.
#[derive(Clone, JsonSchema)]
#[schemars(untagged, rename = "TextOr{T}")]
pub(super) enum TextOr<T> {
    Text(String),
    Table(T),
}

/// A constant as TOML writes it, or a hole such as `'$name'`.
#[derive(Clone, Deserialize, JsonSchema)]
#[serde(transparent)]
pub(super) struct Plain(#[schemars(with = "serde_json::Value")] pub toml::Value);

impl<T> At<T> {
    /// Another value, whose mistakes belong at this one's place.
    pub fn with<U>(&self, value: U) -> At<U> {
        At { value, span: self.span }
    }
}

impl<T> Deref for At<T> {
    type Target = T;

    fn deref(&self) -> &T {
        &self.value
    }
}

impl<T: Clone> Many<T> {
    /// These, and then the others.
    pub fn and(&self, others: &Self) -> Self {
        Self([&self[..], others].concat())
    }
}

impl<T> Default for Many<T> {
    fn default() -> Self {
        Self(Vec::new())
    }
}

impl<T> Deref for Many<T> {
    type Target = [At<T>];

    fn deref(&self) -> &[At<T>] {
        &self.0
    }
}

impl<'de, T: Deserialize<'de>> Deserialize<'de> for At<T> {
    fn deserialize<D: Deserializer<'de>>(input: D) -> Result<Self, D::Error> {
        let spanned = Spanned::<T>::deserialize(input)?;
        Ok(Self { span: spanned.span().into(), value: spanned.into_inner() })
    }
}

impl<'de, T: DeserializeOwned> Deserialize<'de> for Many<T> {
    fn deserialize<D: Deserializer<'de>>(input: D) -> Result<Self, D::Error> {
        let At { value, span } = At::<OneOrMany<T>>::deserialize(input)?;
        Ok(Self(match value {
            OneOrMany::One(one) => vec![At { value: *one, span }],
            OneOrMany::Several(all) => all,
        }))
    }
}

// A derived untagged enum would lose the line and the cause of a mistake inside.
impl<'de, T: DeserializeOwned> Deserialize<'de> for OneOrMany<T> {
    fn deserialize<D: Deserializer<'de>>(input: D) -> Result<Self, D::Error> {
        UntaggedEnumVisitor::new()
            .string(|text| T::deserialize(text.into_deserializer()).map(|one| Self::One(Box::new(one))))
            .map(|table| table.deserialize().map(Self::One))
            .seq(|array| array.deserialize().map(Self::Several))
            .deserialize(input)
    }
}

impl<'de, T: DeserializeOwned> Deserialize<'de> for TextOr<T> {
    fn deserialize<D: Deserializer<'de>>(input: D) -> Result<Self, D::Error> {
        UntaggedEnumVisitor::new()
            .string(|text| Ok(Self::Text(text.to_owned())))
            .map(|table| table.deserialize().map(Self::Table))
            .deserialize(input)
    }
}

/// In the schema, a wrapper is the type that it stands for.
macro_rules! same_schema {
    ($wrapper:ty, $inner:ty) => {
        impl<T: JsonSchema> JsonSchema for $wrapper {
            fn inline_schema() -> bool {
                <$inner>::inline_schema()
            }

            fn schema_name() -> Cow<'static, str> {
                <$inner>::schema_name()
            }

            fn schema_id() -> Cow<'static, str> {
                <$inner>::schema_id()
            }

            fn json_schema(generator: &mut SchemaGenerator) -> Schema {
                <$inner>::json_schema(generator)
            }
        }
    };
}

same_schema!(At<T>, T);
same_schema!(Many<T>, OneOrMany<T>);
