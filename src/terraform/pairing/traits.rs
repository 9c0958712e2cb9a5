//! What a codemod tells the pairing about providers.

use std::collections::HashMap;

use super::term::{Fingerprint, fingerprint};
use crate::pattern::Value;

#[derive(Default)]
pub(crate) struct Traits {
    /// Tells these traits from others, whose answers are remembered apart.
    pub(super) print: Fingerprint,
    /// The provider setting that says where an object is.
    pub(super) setting: String,
    /// The arguments that name an object of any type.
    pub(super) names: Vec<String>,
    /// The arguments within which such a name is unique. One that starts with `*` stands for an ending.
    pub(super) scopes: Vec<String>,
    /// By type, all the arguments that tell one object from another.
    pub(super) identities: HashMap<String, Vec<String>>,
    pub(super) successors: HashMap<String, Successor>,
}

pub(super) struct Successor {
    pub type_name: String,
    /// Whether `moved` can take an object there.
    pub takes_moves: bool,
    /// The new names of arguments.
    pub arguments: HashMap<String, String>,
}

fn entries<'v, 'a>(map: Option<&'v Value<'a>>) -> &'v [(String, Value<'a>)] {
    if let Some(Value::Map(entries)) = map { entries } else { &[] }
}

fn texts(list: Option<&Value<'_>>) -> Vec<String> {
    list.into_iter().flat_map(Value::elements).filter_map(Value::interpolated).collect()
}

impl Traits {
    /// With these, only blocks that are the same in every argument pair up.
    pub fn of_setting(setting: String) -> Self {
        Self { print: fingerprint(&setting), setting, ..Self::default() }
    }

    pub fn of(table: &Value<'_>) -> Self {
        let mut traits = Self::of_setting(texts(table.field("setting")).concat());
        traits.print = fingerprint(table.code().map(|code| code.text));
        traits.names = texts(table.field("names"));
        traits.scopes = texts(table.field("scopes"));
        for (type_name, arguments) in entries(table.field("types")) {
            traits.identities.insert(type_name.clone(), texts(Some(arguments)));
        }
        for (type_name, row) in entries(table.field("successors")) {
            let renamed = entries(row.field("arguments")).iter();
            let successor = Successor {
                type_name: texts(row.field("type")).concat(),
                takes_moves: row.field("moves").and_then(Value::truth) == Some(true),
                arguments: renamed.filter_map(|(old, new)| Some((old.clone(), new.interpolated()?))).collect(),
            };
            traits.successors.insert(type_name.clone(), successor);
        }
        traits
    }

    /// What a type has in common with its successor. Any `NAME_v2` is taken for a successor of `NAME`.
    pub(super) fn family<'t>(&'t self, type_name: &'t str) -> &'t str {
        let latest = self.successors.get(type_name).map_or(type_name, |successor| &successor.type_name);
        match latest.rsplit_once("_v") {
            Some((stem, version)) if version.parse::<u8>().is_ok() => stem,
            _ => latest,
        }
    }

    pub(super) fn can_move(&self, old: &str, new: &str) -> bool {
        old == new || self.successors.get(old).is_some_and(|next| next.takes_moves && next.type_name == new)
    }

    pub(super) fn is_scope(&self, argument: &str) -> bool {
        self.scopes.iter().any(|scope| scope.strip_prefix('*').map_or(scope == argument, |end| argument.ends_with(end)))
    }
}
