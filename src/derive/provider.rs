//! A starting table for a provider's upgrade, from the output of `terraform providers schema -json` for two versions.

use std::collections::{BTreeMap, BTreeSet};

use serde::Deserialize;

use super::matching::{self, Candidate, Fate};
use super::print::{inline, row};
use crate::syntax::is_identifier;
use crate::terraform::{paths, source};
use crate::text::BOM;

const DOCS: &str = "\
`tfmod derive provider` wrote this from two schemas. A schema shows names and types. It does not show changed values, defaults
or meanings, so go through the provider's upgrade guide too. Turn each `report` into a rewrite where you know one, and add a
rule that uses `provider/upgrade` to raise the constraints.
";

#[derive(Deserialize)]
struct Saved {
    provider_schemas: BTreeMap<String, Schema>,
}

#[derive(Deserialize)]
pub(crate) struct Schema {
    provider: Option<Wrapped>,
    #[serde(default)]
    resource_schemas: BTreeMap<String, Wrapped>,
    #[serde(default)]
    data_source_schemas: BTreeMap<String, Wrapped>,
    #[serde(default)]
    ephemeral_resource_schemas: BTreeMap<String, Wrapped>,
}

#[derive(Deserialize)]
struct Wrapped {
    #[serde(default)]
    block: Block,
    #[serde(default)]
    min_items: u32,
    #[serde(default)]
    max_items: u32,
    #[serde(default)]
    nesting_mode: String,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Block {
    attributes: BTreeMap<String, Attribute>,
    block_types: BTreeMap<String, Wrapped>,
    description: String,
    deprecated: bool,
    nesting_mode: String,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Attribute {
    r#type: serde_json::Value,
    nested_type: Option<Block>,
    description: String,
    required: bool,
    optional: bool,
    deprecated: bool,
}

/// An attribute or a nested block.
struct Item<'s> {
    /// Such as `an attribute of type string` or `a block that is read as a list`.
    form: String,
    description: &'s str,
    is_required: bool,
    is_settable: bool,
    is_deprecated: bool,
    max_blocks: u32,
    inner: Option<&'s Block>,
}

impl Schema {
    /// The error says what is wrong with the file.
    pub fn read(json: &str, provider: &str) -> Result<Self, String> {
        let saved: Saved = serde_json::from_str(json.trim_start_matches(BOM)).map_err(|error| {
            format!(
                "this is not the output of `terraform providers schema -json` (line {}, column {})",
                error.line(),
                error.column()
            )
        })?;
        let known: Vec<_> = saved.provider_schemas.keys().map(|name| source::provider(name)).collect();
        let found =
            saved.provider_schemas.into_iter().find(|(name, _)| source::provider(name) == source::provider(provider));
        found
            .map(|(_, schema)| schema)
            .ok_or_else(|| format!("it has no schema of {provider}, only of: {}", known.join(", ")))
    }
}

/// The codemod. `None` if the schemas show nothing that code must follow.
pub(crate) fn derive(provider: &str, old: &Schema, new: &Schema) -> Option<String> {
    let mut table = Table::default();
    if let Some((old, new)) = old.provider.as_ref().zip(new.provider.as_ref()) {
        table.compare(&format!("provider.{}", paths::name(provider)), &old.block, &new.block);
    }
    for (category, old, new) in [
        ("resource", &old.resource_schemas, &new.resource_schemas),
        ("data", &old.data_source_schemas, &new.data_source_schemas),
        ("ephemeral", &old.ephemeral_resource_schemas, &new.ephemeral_resource_schemas),
    ] {
        for (name, before) in old.iter().filter(|(name, _)| is_identifier(name)) {
            let key = format!("{category}.{name}");
            let Some(after) = new.get(name) else {
                table.report(&key, "this type is removed");
                continue;
            };
            if after.block.deprecated && !before.block.deprecated {
                table.report(&key, "this type is deprecated");
            }
            table.compare(&key, &before.block, &after.block);
        }
    }
    let mut rules = String::new();
    for rows in [table.of_present, table.of_absent].into_iter().filter(|rows| !rows.is_empty()) {
        rules += &format!("\n[[rule]]\n[rule.table]\n{rows}");
    }
    let summary = inline(&format!("Upgrade {provider}"));
    (!rules.is_empty()).then(|| format!("summary = {summary}\nsafety = \"safe\"\ndocs = {}\n{rules}", inline(&DOCS)))
}

/// Rows as text. One path may have a row of each sort, and a table takes each key once.
#[derive(Default)]
struct Table {
    of_present: String,
    of_absent: String,
}

impl Table {
    fn report(&mut self, key: &str, text: &str) {
        self.of_present += &row(key, "", &BTreeMap::from([("report", text.replace("${", "$${"))]));
    }

    fn compare(&mut self, key: &str, old: &Block, new: &Block) {
        let before = items(old);
        let after = items(new);
        let is_going =
            |name: &str| after.get(name).is_none_or(|item| item.is_deprecated && !before[name].is_deprecated);
        let candidate = |(name, item): (&&str, &Item<'_>)| Candidate::new(name, item.description, BTreeSet::new());
        let going: Vec<_> = before.iter().filter(|(name, _)| is_going(name)).map(candidate).collect();
        let coming: Vec<_> = after
            .iter()
            .filter(|(name, item)| !item.is_deprecated && !before.contains_key(*name))
            .map(candidate)
            .collect();
        let fates = matching::pair(&going, &coming);

        for (name, item) in &before {
            let path = format!("{key}.{name}");
            let hint = match fates.get(*name) {
                Some(Fate::Renamed { to, .. }) => {
                    format!("; the new `{to}` has the same description, and may take its place")
                }
                _ => String::new(),
            };
            match after.get(name) {
                None => self.report(&path, &format!("it is removed{hint}")),
                Some(_) if is_going(name) => self.report(&path, &format!("it is deprecated{hint}")),
                Some(kept) => self.compare_item(&path, item, kept),
            }
        }
        for (name, item) in &after {
            if item.is_required && !before.get(name).is_some_and(|old| old.is_required) {
                self.of_absent += &row(&format!("{key}.{name}"), "", &BTreeMap::from([("required", true)]));
            }
        }
    }

    fn compare_item(&mut self, path: &str, old: &Item<'_>, new: &Item<'_>) {
        if old.is_settable && !new.is_settable {
            self.of_present +=
                &row(path, "", &BTreeMap::from([("report", "it can no longer be set"), ("only", "argument")]));
        } else if old.form != new.form {
            self.report(path, &format!("it was {}, and is now {}", old.form, new.form));
        } else if new.max_blocks > 0 && (old.max_blocks == 0 || new.max_blocks < old.max_blocks) {
            let name = path.rsplit('.').next().unwrap_or_default();
            let mut limit = BTreeMap::from([
                ("report", format!("at most {} may be given now", new.max_blocks)),
                ("only", "argument".to_owned()),
            ]);
            if path.matches('.').count() == 2 {
                limit.insert("where", format!("!surely(length(blocks(\"{name}\")) <= {})", new.max_blocks));
            }
            self.of_present += &row(path, "", &limit);
        }
        if let Some((old, new)) = old.inner.zip(new.inner) {
            self.compare(path, old, new);
        }
    }
}

fn items(block: &Block) -> BTreeMap<&str, Item<'_>> {
    let mut all = BTreeMap::new();
    for (name, attribute) in &block.attributes {
        let Attribute { r#type, nested_type, description, required, optional, deprecated } = attribute;
        let kind =
            nested_type.as_ref().map_or_else(|| outline(r#type), |inner| format!("{} object", inner.nesting_mode));
        let item = Item {
            form: format!("an attribute of type {kind}"),
            description,
            is_required: *required,
            is_settable: *required || *optional,
            is_deprecated: *deprecated,
            max_blocks: 0,
            inner: nested_type.as_ref(),
        };
        all.insert(name.as_str(), item);
    }
    for (name, Wrapped { block, min_items, max_items, nesting_mode }) in &block.block_types {
        let item = Item {
            form: format!("a block that is read as a {nesting_mode}").replace("a single", "an object"),
            description: &block.description,
            is_required: *min_items > 0,
            is_settable: true,
            is_deprecated: block.deprecated,
            max_blocks: *max_items,
            inner: Some(block),
        };
        all.insert(name.as_str(), item);
    }
    all.retain(|name, _| is_identifier(name));
    all
}

/// A type without the fields of its objects, which nearly every release adds to.
fn outline(written: &serde_json::Value) -> String {
    match (written.as_str(), written[0].as_str()) {
        (Some(primitive), _) => primitive.to_owned(),
        (_, Some(collection @ ("list" | "set" | "map"))) => format!("{collection}({})", outline(&written[1])),
        (_, other) => other.unwrap_or("any").to_owned(),
    }
}
