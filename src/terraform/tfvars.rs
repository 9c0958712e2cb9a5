//! Which module a tfvars file is for.

use super::{Address, AddressKind, FileId, FileKind, FolderId, Module, block, paths};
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

/// Settings of backends that are common names for variables too.
const BACKEND_OPTIONS: [&str; 11] = [
    "region",
    "profile",
    "role_arn",
    "encrypt",
    "kms_key_id",
    "resource_group_name",
    "subscription_id",
    "tenant_id",
    "client_id",
    "environment",
    "organization",
];

/// Whose a file is that lies in no module's usual places.
pub(super) enum Ownership {
    Own,
    Uncertain,
    Others,
}

/// How many of a file's keys a module declares.
struct Fit {
    keys: usize,
    declared: usize,
}

impl Fit {
    fn is_mostly(&self) -> bool {
        self.declared > 0 && self.declared * 2 >= self.keys
    }
}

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
    fn nearby_tfvars(self) -> Vec<(Self, &'a str, FileId)> {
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
        // A unit says what its files are for.
        if !self.units_reading(document).is_empty() {
            return false;
        }
        // A module of nothing but comments is a placeholder, such as registries ask for.
        if self.documents().all(|file| file.root().child(0).is_none() && !file.text().trim().is_empty()) {
            return false;
        }
        let fit = self.fit(document);
        let below = folder.path()[self.path().len()..].trim_start_matches('/');
        if below.contains("backend") || self.is_for_backend(name, document) {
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
        fit.is_mostly() || (is_usual && !has_rivals())
    }

    fn declares(self, variable: &str) -> bool {
        self.declaration(&Address::named(AddressKind::Variable, variable)).is_some()
    }

    fn fit(self, document: &'a Document) -> Fit {
        let keys: Vec<_> = document.root().children().map(Node::name).collect();
        Fit { keys: keys.len(), declared: keys.iter().filter(|key| self.declares(key)).count() }
    }

    fn is_for_backend(self, name: &str, document: &'a Document) -> bool {
        let mut keys = document.root().children().map(Node::name);
        name.contains("backend")
            || (self.fit(document).declared <= 1 && keys.any(|key| BACKEND_KEYS.contains(&key) && !self.declares(key)))
    }

    /// The tfvars files that may have `word`, may be for this module, and plainly belong to no module and no unit.
    pub(super) fn unclaimed_tfvars(self, word: &str) -> Vec<&'a Document> {
        let repository = self.overlay.repository();
        // Its own examples and tests do not keep a module from being applied.
        let is_applied =
            self.is_applied() || self.callers().iter().all(|call| paths::is_within(call.caller.path(), self.path()));
        let mut unclaimed = Vec::new();
        for id in repository.tfvars_keys().files_with(word) {
            let file = repository.file(id);
            let Some(folder) = file.folders.first().map(|folder| self.overlay.module(*folder)) else { continue };
            let nearest = folder.nearest_module();
            let is_near = nearest == Some(self);
            // Another module's file that does not parse is no reason to stop.
            if !(is_near || is_applied)
                || !self.overlay.may_hold(id, &[word])
                || (!is_near && repository.parsed(id).is_err())
            {
                continue;
            }
            let Some(document) = self.overlay.document(id) else { continue };
            let is_owned = |folder: &FolderId| {
                let folder = self.overlay.module(*folder);
                folder
                    .nearest_module()
                    .is_some_and(|owner| owner.owns_tfvars(folder, folder.name_of(document), document))
            };
            if block::named(document.root(), word).next().is_some()
                && self.units_reading(document).is_empty()
                && !file.folders.iter().any(is_owned)
            {
                unclaimed.push(document);
            }
        }
        unclaimed
    }

    /// Whose an unclaimed file is, going by which roots declare its keys. `variable` is one of those.
    pub(super) fn ownership(self, document: &'a Document, variable: &str) -> Ownership {
        let fit = self.fit(document);
        let is_below = paths::is_within(document.path(), self.path());
        // An application may be named `backend` as well, and a variable `prefix`.
        let may_be_for_backend = document.path().contains("backend") || self.is_for_backend("", document);
        if may_be_for_backend && (BACKEND_KEYS.contains(&variable) || BACKEND_OPTIONS.contains(&variable)) {
            let is_setting = |key: Node<'a>| BACKEND_KEYS.contains(&key.name()) && !self.declares(key.name());
            let is_sure = !is_below && document.root().children().any(is_setting);
            return if is_sure { Ownership::Others } else { Ownership::Uncertain };
        }
        let rivals = self.overlay.remembered(self.id, format!("other roots with {variable}"), || {
            let mut others = self.overlay.repository().declarers().modules_with(variable);
            let is_rival =
                |other: Self| other != self && other.is_module() && other.declares(variable) && other.is_applied();
            others.retain(|id| is_rival(self.overlay.module(*id)));
            others
        });
        // A file in a folder above several roots may serve them all.
        let is_above = paths::is_within(self.path(), paths::parent(document.path()));
        let is_for_rival = |rival: Self| {
            let mut keys = document.root().children().map(Node::name);
            rival.fit(document).is_mostly() && keys.all(|key| rival.declares(key) || !self.declares(key))
        };
        let is_run = is_below || self.is_applied();
        let is_of_another = !fit.is_mostly()
            && !is_below
            && !is_above
            && rivals.iter().map(|id| self.overlay.module(*id)).any(is_for_rival);
        if rivals.is_empty() && fit.is_mostly() && self.declares(variable) && is_run && !may_be_for_backend {
            Ownership::Own
        } else if is_of_another || (!is_run && !rivals.is_empty()) {
            Ownership::Others
        } else {
            Ownership::Uncertain
        }
    }

    /// The files beside this module's folder, in no module, whose every key it declares.
    pub(super) fn tfvars_beside(self) -> Vec<&'a Document> {
        let repository = self.overlay.repository();
        let start = paths::parent(self.path());
        let folders = repository
            .folder_at(start)
            .into_iter()
            .chain(repository.folders_below(start))
            .map(|id| self.overlay.module(id));
        let loose = folders
            .filter(|folder| folder.files(FileKind::Variables).next().is_some() && folder.nearest_module().is_none());
        let files =
            loose.flat_map(|folder| folder.files(FileKind::Variables)).filter(|(_, id)| repository.parsed(*id).is_ok());
        let fits = |document: &&'a Document| {
            let fit = self.fit(document);
            fit.declared > 0 && fit.declared == fit.keys && self.units_reading(document).is_empty()
        };
        files.filter_map(|(_, id)| self.overlay.document(id)).filter(fits).collect()
    }

    /// The modules whose values may come from the tfvars files or the Terragrunt files of this folder.
    pub fn modules_served(self) -> Vec<Self> {
        let files = self.files(FileKind::Variables).chain(self.files(FileKind::Terragrunt));
        let mut modules: Vec<_> = files.flat_map(|(_, id)| self.modules_given(id)).collect();
        if self.files(FileKind::Variables).next().is_some() {
            match self.nearest_module() {
                Some(nearest) => modules.push(nearest),
                None => {
                    let all = self.overlay.repository().module_folders().map(|id| self.overlay.module(id));
                    modules.extend(all.filter(|module| paths::is_within(self.path(), paths::parent(module.path()))));
                }
            }
        }
        modules
    }

    /// The files that plainly belong to it.
    pub fn tfvars(self) -> Vec<&'a Document> {
        let owned =
            |(folder, name, id)| self.overlay.document(id).filter(|document| self.owns_tfvars(folder, name, document));
        self.nearby_tfvars().into_iter().filter_map(owned).collect()
    }

    /// The attributes of tfvars files that set a variable.
    pub fn assignments(self, variable: &str) -> Vec<Node<'a>> {
        self.tfvars().into_iter().flat_map(|document| block::named(document.root(), variable)).collect()
    }
}
