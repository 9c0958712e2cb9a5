//! What Terraform makes of files: modules, addresses, references, values and versions.
//! Knows no provider, and reads the disk only through the loader that it is given.

mod address;
mod admitted;
pub(crate) mod block;
mod caller_index;
mod constant;
mod deep;
pub(crate) mod dependency;
mod file_kind;
mod graph;
pub(crate) mod history;
mod module;
pub(crate) mod origin;
mod overlay;
pub(crate) mod paths;
pub(crate) mod readers;
pub(crate) mod reference;
mod repository;
mod route;
pub(crate) mod source;
pub(crate) mod terragrunt;
mod tfvars;
mod version;

pub(crate) use address::{Address, AddressKind};
pub(crate) use admitted::TERRAFORM;
pub(crate) use file_kind::FileKind;
pub(crate) use graph::Call;
pub(crate) use module::Module;
pub(crate) use overlay::Overlay;
pub(crate) use repository::{Access, FileId, FolderId, Listed, Problem, Repository, parse_as};
pub(crate) use route::{Route, is_empty_provider, same_settings};
pub(crate) use version::{Constraint, Range, Version};

/// Names that a variable cannot have, because a module call uses them for itself.
pub(crate) const RESERVED_VARIABLES: [&str; 8] =
    ["source", "version", "providers", "count", "for_each", "lifecycle", "depends_on", "locals"];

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
