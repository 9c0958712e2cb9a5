//! What Terraform makes of files: modules, addresses, references, values and versions.
//! Knows no provider, and reads the disk only through the loader that it is given.

mod address;
mod admitted;
pub(crate) mod block;
mod caller_index;
pub(crate) mod changes;
mod deep;
pub(crate) mod diagnose;
mod environment;
mod file_kind;
#[cfg(test)]
mod fixtures;
pub(crate) mod flow;
mod fuel;
mod graph;
pub(crate) mod history;
mod instance;
pub(crate) mod inventory;
mod module;
mod overlay;
pub(crate) mod pairing;
mod parsed;
mod partial;
mod path_pieces;
pub(crate) mod paths;
mod position;
mod provider_facts;
pub(crate) mod reference;
mod remote_state;
mod repository;
mod restate;
mod route;
pub(crate) mod selection;
pub(crate) mod source;
mod stacks;
mod standing;
mod supply;
mod surroundings;
pub(crate) mod symbol;
mod tag;
pub(crate) mod terragrunt;
mod test_files;
mod tfvars;
mod unused;
pub(crate) mod usages;
mod variable;
mod variable_index;
mod version;
mod version_files;
mod word_index;
pub(crate) mod wording;
pub(crate) mod written_paths;

pub(crate) use address::{Address, AddressKind};
pub(crate) use admitted::TERRAFORM;
pub(crate) use deep::Input;
pub(crate) use environment::Environment;
pub(crate) use file_kind::{FileKind, is_encrypted, is_generated, is_secret};
pub(crate) use graph::Call;
pub(crate) use instance::{Instance, Key};
pub(crate) use module::{Located, Module};
pub(crate) use overlay::Overlay;
pub(crate) use partial::{Cause, Partial, Unseen};
pub(crate) use position::{AddressRole, Limit, Position, position};
pub(crate) use provider_facts::ProviderFacts;
pub(crate) use repository::{Access, FileId, FolderId, Listed, Problem, Repository, Unlisted, UserPlace, parse_as};
pub(crate) use route::{Route, is_empty_provider, same_settings};
pub(crate) use standing::SAMPLE_FOLDERS;
pub(crate) use tag::Tag;
pub(crate) use usages::{Usage, UsageKind, usages};
pub(crate) use variable::Variable;
pub(crate) use version::{Constraint, Range, Version};

/// Names that a variable cannot have, because a module call uses them for itself.
pub(crate) const RESERVED_VARIABLES: [&str; 11] = [
    "source",
    "version",
    "providers",
    "count",
    "for_each",
    "lifecycle",
    "depends_on",
    "locals",
    "provider",
    "_",
    "ignore_nested_deprecations",
];

pub(crate) const TOP_LEVEL_BLOCKS: [&str; 15] = [
    "action",
    "check",
    "data",
    "ephemeral",
    "import",
    "language",
    "locals",
    "module",
    "moved",
    "output",
    "provider",
    "removed",
    "resource",
    "terraform",
    "variable",
];
