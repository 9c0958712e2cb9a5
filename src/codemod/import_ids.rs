//! Makes a resource's import ID from its attributes, by the built-in table of formats.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::LazyLock;

use regex::{Captures, Regex};
use serde::Deserialize;
use serde_json::Value as Json;

use super::written::Many;

#[derive(Default, Deserialize)]
#[serde(deny_unknown_fields)]
struct Table {
    by_id: BTreeSet<String>,
    not_importable: BTreeSet<String>,
    formats: BTreeMap<String, Many<String>>,
    /// By the first word of a type.
    suffixes: BTreeMap<String, Suffix>,
}

/// What follows the ID of a resource that sets an argument.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Suffix {
    argument: String,
    format: String,
}

static TABLE: LazyLock<Table> =
    LazyLock::new(|| toml::from_str(include_str!("../../codemods/terraform/import-ids.data.toml")).unwrap_or_default());

/// An optional part, or a field with what is to be made of it.
static PART: LazyLock<Option<Regex>> = LazyLock::new(|| Regex::new(r"\[([^\]]*)\]|\{([\w.]+)([^}]*)\}").ok());

pub(super) enum ImportId {
    Known(String),
    /// The table has no format that fits, and this is the `id`.
    Guessed(String),
    Impossible,
}

pub(super) fn import_id(type_name: &str, attributes: &Json) -> ImportId {
    if TABLE.not_importable.contains(type_name) {
        return ImportId::Impossible;
    }
    let mut formats = TABLE.formats.get(type_name).into_iter().flat_map(|formats| formats.iter());
    match (formats.find_map(|format| fill(format, attributes)), fill("{id}", attributes)) {
        (Some(id), _) => ImportId::Known(id),
        (None, Some(id)) if TABLE.by_id.contains(type_name) => ImportId::Known(id),
        (None, Some(id)) => ImportId::Guessed(id),
        (None, None) => ImportId::Impossible,
    }
}

/// An argument, and what follows the ID if the resource's block sets it.
pub(super) fn suffix(type_name: &str, attributes: &Json) -> Option<(String, String)> {
    let suffix = TABLE.suffixes.get(type_name.split('_').next()?)?;
    Some((suffix.argument.clone(), fill(&suffix.format, attributes)?))
}

/// `None` if a field outside square brackets is missing or empty.
fn fill(format: &str, attributes: &Json) -> Option<String> {
    let mut is_complete = true;
    let filled = PART.as_ref()?.replace_all(format, |part: &Captures<'_>| {
        if let Some(optional) = part.get(1) {
            return fill(optional.as_str(), attributes).unwrap_or_default();
        }
        let text = field(attributes, &part[2], &part[3]).unwrap_or_default();
        is_complete &= !text.is_empty();
        text
    });
    is_complete.then(|| filled.into_owned())
}

fn field(attributes: &Json, path: &str, treatment: &str) -> Option<String> {
    let value = attributes.pointer(&format!("/{}", path.replace('.', "/")))?;
    if let Some(separator) = treatment.strip_prefix(':') {
        let elements: Option<Vec<_>> = value.as_array()?.iter().map(scalar).collect();
        return Some(elements?.join(separator));
    }
    if let Some(text) = treatment.strip_prefix('?') {
        return value.as_bool()?.then(|| text.to_owned());
    }
    let text = scalar(value)?;
    Some(if treatment == "|last" { text.rsplit('/').next()?.to_owned() } else { text })
}

fn scalar(value: &Json) -> Option<String> {
    match value {
        Json::String(text) => Some(text.clone()),
        Json::Number(_) | Json::Bool(_) => Some(value.to_string()),
        Json::Null | Json::Array(_) | Json::Object(_) => None,
    }
}
