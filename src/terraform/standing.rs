//! What a folder of code is for: a root, a module for others to call, or only a part of other modules.

use super::{Address, FileKind, Module, is_empty_provider, paths};

/// The folders in which a module's makers show or test how it is called.
pub(crate) const SAMPLE_FOLDERS: [&str; 8] =
    ["example", "examples", "fixtures", "sample", "samples", "test", "tests", "wrappers"];

impl<'a> Module<'a> {
    /// Whether it has something that only a root has. Without that, a module that nothing here calls may be called from
    /// another repository.
    pub fn is_surely_root(self) -> bool {
        let has_own_settings = || {
            self.blocks("provider").any(|provider| !is_empty_provider(provider))
                || !self.readable_units().is_empty()
                || [FileKind::Variables, FileKind::Lock].into_iter().any(|kind| self.files(kind).next().is_some())
        };
        self.has_backend() || (self.is_root() && has_own_settings())
    }

    /// Whether its real callers must be elsewhere: it is the top module, or only examples, tests and other modules that
    /// are there to be called lead to it.
    pub fn is_published(self) -> bool {
        let is_sample = |root: Self| {
            paths::relative(self.path(), root.path()).split('/').any(|name| SAMPLE_FOLDERS.contains(&name))
        };
        // By Terraform's standard structure, a nested module is for outside use if it has a README.
        let has_readme = self.overlay.repository().text_at(&paths::child(self.path(), "README.md")).is_some();
        let is_library = |root: Self| has_readme && !root.is_surely_root() && root.has_interface();
        self.path().is_empty() || self.roots().into_iter().all(|root| is_sample(root) || is_library(root))
    }

    /// Whether it takes inputs or gives outputs, as a module for others to call does.
    pub fn has_interface(self) -> bool {
        self.blocks("variable").chain(self.blocks("output")).next().is_some()
    }

    /// A file with a remote source whose subdirectory is this module's path. That source may well be this very repository.
    pub fn fetched_by(self) -> Option<&'a str> {
        let repository = self.overlay.repository();
        Some(&repository.file(*repository.remote_subdirectories().get(self.path())?).path)
    }

    /// False for code that is run only together with more: files that Terragrunt copies over a module from elsewhere, and
    /// files that are kept here for other folders to link to.
    pub fn is_whole(self) -> bool {
        let repository = self.overlay.repository();
        let is_lent = |(_, id)| {
            let file = repository.file(id);
            file.folders.len() > 1 && paths::parent(&file.path) == self.path()
        };
        let lends_files = self.files(FileKind::Configuration).any(is_lent) && self.is_root() && !self.has_backend();
        !lends_files && !self.is_beside_foreign_unit()
    }

    /// Whether its folder has a Terragrunt unit that runs another module, over which these files are copied.
    pub(super) fn is_beside_foreign_unit(self) -> bool {
        self.overlay.repository().terragrunt_folders.contains(&self.id)
            && self.readable_units().is_empty()
            && self.is_root()
    }

    /// Whether Terragrunt may give it a declaration that tfmod cannot read.
    pub fn may_declare_unseen(self, address: &Address) -> bool {
        let may_generate = |module: Self| !module.unread_code_using(address).is_empty();
        let mut own = self.readable_units().into_iter();
        let mut uncertain = self.uncertain_units().into_iter();
        may_generate(self)
            || own.any(|unit| !unit.unread_includes_with(&address.name).is_empty())
            || uncertain.any(|unit| unit.folder.declaration(address).is_some() || may_generate(unit.folder))
    }
}
