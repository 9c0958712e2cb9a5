//! Terragrunt, as a user of modules.
//!
//! A *unit* is a folder with a `terragrunt.hcl`. It runs a module, gives it inputs, reads the outputs of other units, and
//! may generate code into it. It does so through several files, and what a file says depends on the unit that reads it.
//! So everything is asked of a [`Config`], which is a file together with the place that it is read for.

mod config;
mod generate;
mod index;
mod material;
mod paths;
mod place;
mod terms;
mod unit;

pub(crate) use config::Config;
pub(super) use generate::deliveries;
pub(super) use index::UnitIndex;
pub(super) use terms::{Dependency, Entry, Term};
pub(crate) use unit::Unit;

use super::{Module, reference};
use crate::syntax::Node;

const UNIT_FILE: &str = "terragrunt.hcl";
const STACK_FILE: &str = "terragrunt.stack.hcl";

/// The code that reads a key of a Terragrunt file by name, for any unit.
pub(crate) fn readers<'a>(folder: Module<'a>, key: Node<'a>) -> Vec<Node<'a>> {
    let mut configs: Vec<_> = folder.units_reading(key.document()).iter().flat_map(Unit::all_configs).collect();
    if configs.is_empty() {
        configs.extend(Config::alone(folder, key.document()));
    }
    let mut readers = Vec::new();
    for config in &configs {
        for node in config.document.root().descendants() {
            if reference::keyed_read(node).is_some_and(|(_, name)| name == key.name())
                && !readers.contains(&node)
                && config.entries_read(node).iter().any(|entry| entry.key == key)
            {
                readers.push(node);
            }
        }
    }
    readers
}

/// The one expression that a name in a Terragrunt file stands for, when that file is read by itself.
pub(crate) fn definition<'a>(folder: Module<'a>, reference: Node<'a>) -> Option<Node<'a>> {
    match &Config::alone(folder, reference.document())?.entries_read(reference)[..] {
        [only] => only.key.value(),
        _ => None,
    }
}
