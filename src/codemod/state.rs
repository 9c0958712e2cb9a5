//! Reads a state file, or the output of `terraform show -json`. Only addresses and import IDs leave this file.

use std::path::Path;

use serde::Deserialize;
use serde_json::Value as Json;

use super::disk;
use super::import_ids::{self, ImportId};
use crate::pattern::Value;
use crate::syntax;
use crate::text::BOM;

/// A state file has `version` and `resources`, and what `show` prints has `format_version` and `values`.
#[derive(Deserialize)]
struct Saved {
    version: Option<u32>,
    resources: Option<Vec<StoredResource>>,
    format_version: Option<String>,
    values: Option<Shown>,
    planned_values: Option<serde::de::IgnoredAny>,
}

#[derive(Deserialize)]
struct StoredResource {
    module: Option<String>,
    mode: String,
    r#type: String,
    name: String,
    instances: Vec<StoredInstance>,
}

#[derive(Deserialize)]
struct StoredInstance {
    index_key: Option<Json>,
    #[serde(default)]
    attributes: Json,
    status: Option<String>,
    deposed: Option<String>,
}

#[derive(Deserialize)]
struct Shown {
    root_module: ShownModule,
}

#[derive(Deserialize)]
struct ShownModule {
    address: Option<String>,
    #[serde(default)]
    resources: Vec<ShownInstance>,
    #[serde(default)]
    child_modules: Vec<Self>,
}

#[derive(Deserialize)]
struct ShownInstance {
    mode: String,
    r#type: String,
    name: String,
    index: Option<Json>,
    #[serde(default)]
    values: Json,
    #[serde(default)]
    tainted: bool,
    deposed_key: Option<String>,
}

struct Instance<'s> {
    module: Option<&'s str>,
    type_name: &'s str,
    name: &'s str,
    key: Option<&'s Json>,
    attributes: &'s Json,
    /// Whether Terraform means to destroy it: it is tainted or deposed.
    is_doomed: bool,
}

/// A list with a map for each instance of a managed resource.
pub(super) fn read(path: &Path) -> Result<Value<'static>, String> {
    let json = String::from_utf8(disk::read_large(path)?).map_err(|_| "this is not UTF-8; save it again as that")?;
    parse(&json)
}

pub(super) fn parse(json: &str) -> Result<Value<'static>, String> {
    // The parser's own message may quote a value.
    let saved: Saved = serde_json::from_str(json.trim_start_matches(BOM))
        .map_err(|error| format!("{NOT_A_STATE} (line {}, column {})", error.line(), error.column()))?;
    let mut instances = Vec::new();
    match &saved {
        Saved { planned_values: Some(_), .. } => return Err("this is a plan, and a state is needed".to_owned()),
        Saved { version: Some(4), resources: Some(resources), .. } => add_stored(resources, &mut instances),
        Saved { format_version: Some(_), values: Some(shown), .. } => add_shown(&shown.root_module, &mut instances),
        Saved { format_version: Some(_), .. } => {}
        _ => return Err(NOT_A_STATE.to_owned()),
    }
    Ok(Value::List(instances.iter().map(Instance::to_value).collect()))
}

const NOT_A_STATE: &str = "this is neither a state file of version 4 nor the output of `terraform show -json`";

fn add_stored<'s>(resources: &'s [StoredResource], found: &mut Vec<Instance<'s>>) {
    for resource in resources.iter().filter(|resource| resource.mode == "managed") {
        found.extend(resource.instances.iter().map(|instance| Instance {
            module: resource.module.as_deref(),
            type_name: &resource.r#type,
            name: &resource.name,
            key: instance.index_key.as_ref(),
            attributes: &instance.attributes,
            is_doomed: instance.status.is_some() || instance.deposed.is_some(),
        }));
    }
}

fn add_shown<'s>(module: &'s ShownModule, found: &mut Vec<Instance<'s>>) {
    found.extend(module.resources.iter().filter(|instance| instance.mode == "managed").map(|instance| Instance {
        module: module.address.as_deref(),
        type_name: &instance.r#type,
        name: &instance.name,
        key: instance.index.as_ref(),
        attributes: &instance.values,
        is_doomed: instance.tainted || instance.deposed_key.is_some(),
    }));
    for child in &module.child_modules {
        add_shown(child, found);
    }
}

impl Instance<'_> {
    fn to_value(&self) -> Value<'static> {
        let module = self.module.map(|module| format!("{module}.")).unwrap_or_default();
        let key = match self.key {
            Some(Json::String(key)) => format!("[{}]", syntax::quote(key)),
            Some(Json::Number(index)) => format!("[{index}]"),
            _ => String::new(),
        };
        let (id, is_guess) = match import_ids::import_id(self.type_name, self.attributes) {
            ImportId::Known(id) => (Value::Text(id), false),
            ImportId::Guessed(id) => (Value::Text(id), true),
            ImportId::Impossible => (Value::Null, false),
        };
        let suffixes = import_ids::suffix(self.type_name, self.attributes).into_iter();
        let entries = [
            ("address", Value::Text(format!("{module}{}.{}{key}", self.type_name, self.name))),
            ("id", id),
            ("is_guess", Value::Bool(is_guess)),
            ("is_doomed", Value::Bool(self.is_doomed)),
            ("suffixes", Value::Map(suffixes.map(|(argument, text)| (argument, Value::Text(text))).collect())),
        ];
        Value::Map(entries.into_iter().map(|(key, value)| (key.to_owned(), value)).collect())
    }
}
