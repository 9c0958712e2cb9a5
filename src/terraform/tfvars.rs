//! Which module a tfvars file is for.

use super::{Address, AddressKind, FileId, FileKind, Module, paths};
use crate::syntax::{Document, Node};

/// How far below its module a tfvars file may be, as in `envs/prod/terraform.tfvars`.
const MAX_DEPTH: usize = 2;
const USUAL_FOLDERS: [&str; 9] =
    ["env", "envs", "environment", "environments", "vars", "tfvars", "variables", "workspaces", "stages"];
/// A file for `init -backend-config` is often named as if it held variables.
const BACKEND_KEYS: [&str; 8] = [
    "bucket",
    "key",
    "prefix",
    "dynamodb_table",
    "storage_account_name",
    "container_name",
    "workspace_key_prefix",
    "conn_str",
];

/// Whether Terraform loads a file of this name in a root without being told to.
pub(super) fn is_automatic(name: &str) -> bool {
    let native = name.strip_suffix(".json").unwrap_or(name);
    native == "terraform.tfvars" || native.ends_with(".auto.tfvars")
}

impl<'a> Module<'a> {
    /// The module that the tfvars files in this folder may be for.
    pub fn nearest_module(self) -> Option<Self> {
        let folders = paths::ancestors(self.path())
            .take(MAX_DEPTH + 1)
            .filter_map(|path| self.overlay.repository().folder_at(path));
        folders
            .map(|id| self.overlay.module(id))
            .find(|folder| {
                folder.is_module() || folder.files(FileKind::Terragrunt).any(|(name, _)| name == "terragrunt.hcl")
            })
            .filter(|found| found.is_module())
    }

    /// The tfvars files beside or below this module, whether or not they plainly belong to it.
    pub fn nearby_tfvars(self) -> Vec<(Self, &'a str, FileId)> {
        let below = self.overlay.repository().folders_below(self.path()).map(|id| self.overlay.module(id));
        let folders = std::iter::once(self)
            .chain(below.filter(|folder| !folder.is_module() && folder.nearest_module() == Some(self)));
        folders.flat_map(|folder| folder.files(FileKind::Variables).map(move |(name, id)| (folder, name, id))).collect()
    }

    /// Whether a tfvars file of this name in `folder` plainly belongs to this module.
    pub fn owns_tfvars(self, folder: Self, name: &str, document: &'a Document) -> bool {
        if folder == self && is_automatic(name) {
            return true;
        }
        // A module of nothing but comments is a placeholder, such as registries ask for.
        if self.documents().all(|file| file.root().child(0).is_none() && !file.text().trim().is_empty()) {
            return false;
        }
        let keys: Vec<_> = document.root().children().map(Node::name).collect();
        let is_declared = |key: &str| self.declaration(&Address::named(AddressKind::Variable, key)).is_some();
        let declared = keys.iter().filter(|key| is_declared(key)).count();
        let below = folder.path()[self.path().len()..].trim_start_matches('/');
        if below.contains("backend")
            || name.contains("backend")
            || (declared <= 1 && keys.iter().any(|key| BACKEND_KEYS.contains(key) && !is_declared(key)))
        {
            return false;
        }
        let has_modules_below = |folder: Self| {
            self.overlay.repository().folders_below(folder.path()).any(|id| self.overlay.module(id).is_module())
        };
        if folder != self && has_modules_below(folder) {
            return false;
        }
        let is_usual = below.is_empty() || below.split('/').next().is_some_and(|first| USUAL_FOLDERS.contains(&first));
        // Modules below may share a file that lies beside their parent.
        let has_rivals = || {
            self.overlay
                .repository()
                .folders_below(self.path())
                .map(|id| self.overlay.module(id))
                .any(|other| other.is_module() && other.is_root())
        };
        (declared > 0 && declared * 2 >= keys.len()) || (is_usual && !has_rivals())
    }

    pub fn tfvars(self) -> Vec<&'a Document> {
        let owned =
            |(folder, name, id)| self.overlay.document(id).filter(|document| self.owns_tfvars(folder, name, document));
        self.nearby_tfvars().into_iter().filter_map(owned).collect()
    }

    /// The attributes of tfvars files that set a variable.
    pub fn assignments(self, variable: &str) -> Vec<Node<'a>> {
        self.tfvars().into_iter().flat_map(|document| super::block::named(document.root(), variable)).collect()
    }
}
