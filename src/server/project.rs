//! A repository under one `tfmod.toml`, kept in memory between requests.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::{Arc, PoisonError, RwLock};

use crate::codemod::{Catalogue, Chosen, Program, Request};
use crate::engine::{self, Observer, Options};
use crate::finding::{Change, Failure, Outcome};
use crate::terraform::{Access, FileId, FileKind, FolderId, Listed, Repository, UserPlace, paths};
use crate::text;
use crate::workspace::{Config, IgnoreFiles, Listing, Workspace};

/// The texts that count in place of what is on disk, by absolute path.
pub(super) type Unsaved = Arc<RwLock<HashMap<PathBuf, Arc<str>>>>;

/// What tells one project from another.
#[derive(Clone, PartialEq)]
pub(super) struct Home {
    pub workspace: Workspace,
    pub config: Option<PathBuf>,
}

pub(super) struct Project {
    pub home: Home,
    pub repository: Repository,
    catalogue: Catalogue,
    /// The codemods of its `tfmod.toml`.
    pub checks: Arc<Program>,
}

/// Where a run looks for sites.
pub(super) enum Reach {
    File(FileId),
    Folder(FolderId),
}

impl Project {
    pub fn load(home: Home, unsaved: &Unsaved) -> Result<Self, Failure> {
        let catalogue = Catalogue::default();
        let config = match &home.config {
            Some(file) => Config::load(file, &home.workspace, &catalogue)?,
            None => Config::default(),
        };
        let checks = Arc::new(Program::new(&config.request_of(&catalogue, &[])?)?);
        let listing = Listing::new(&home.workspace, IgnoreFiles::Respect)?;
        let mut never_saved = Vec::new();
        for place in unsaved.read().unwrap_or_else(PoisonError::into_inner).keys().filter(|place| !place.exists()) {
            never_saved.extend(home.workspace.path_of(place).map(|path| Listed {
                path,
                target: None,
                access: Access::Writable,
            }));
        }
        let top = home.workspace.repo_root.clone();
        let unsaved = unsaved.clone();
        let in_editor =
            move |path: &str| unsaved.read().unwrap_or_else(PoisonError::into_inner).get(&top.join(path)).cloned();
        let mut repository =
            listing.repository(&Vec::from_iter(&config.exclusions), &[]).with_texts(never_saved, in_editor);
        repository.targets = config.targets.into_iter().map(|target| (target.name, target.versions)).collect();
        repository.unlisted = Some(Arc::new(home.workspace.clone()));
        Ok(Self { home, repository, catalogue, checks })
    }

    pub fn file_at(&self, place: &Path) -> Option<FileId> {
        self.repository.file_at(&self.home.workspace.path_of(place)?)
    }

    pub fn place(&self, path: &str) -> PathBuf {
        self.home.workspace.repo_root.join(path)
    }

    pub fn text(&self, path: &str) -> Option<String> {
        Some(text::decode(&self.repository.read(self.repository.file_at(path)?).ok()?).into_owned())
    }

    /// Takes in that something has changed. False if the project must be loaded anew for that.
    pub fn follow(&mut self, place: &Path, is_there: bool) -> bool {
        if let Some(id) = self.file_at(place) {
            self.repository.reload(id);
            return is_there && !place.is_symlink();
        }
        let Some(path) = self.home.workspace.path_of(place) else { return true };
        let name = paths::name(&path);
        let has_files =
            || self.repository.folder_at(&path).is_some() || self.repository.folders_below(&path).next().is_some();
        let is_listing_changed = if is_there { FileKind::of(name).is_some() || place.is_dir() } else { has_files() };
        !(is_listing_changed || name.ends_with(".toml") || name == ".gitignore")
    }

    pub fn built_in(&self, name: &str, arguments: Vec<(&str, String)>) -> Result<Program, Failure> {
        let codemods = self.catalogue.load(name, Path::new(""))?;
        Program::new(&Request {
            codemods: codemods.into_iter().map(|codemod| Chosen { codemod, is_named: true }).collect(),
            flags: arguments.into_iter().map(|(key, value)| (key.to_owned(), value)).collect(),
            ..Request::default()
        })
    }

    /// Works out a run, and leaves the repository as it was.
    pub fn try_out(
        &mut self,
        program: &Program,
        reach: &Reach,
        observer: &mut dyn Observer,
    ) -> Result<Outcome, Failure> {
        let (files, folders) = match *reach {
            Reach::File(id) => (vec![id], self.repository.file(id).folders.clone()),
            Reach::Folder(id) => (self.repository.folder(id).members.iter().map(|(_, file)| *file).collect(), vec![id]),
        };
        let here = folders.first().map(|id| self.repository.folder(*id).path.clone());
        self.repository.user_place = UserPlace::Inside(here.unwrap_or_default());
        let options = Options {
            files,
            folders,
            earlier: None,
            allows_unsafe: false,
            lifts_limits: false,
            locates_after: false,
            question: None,
        };
        let mut result = engine::run(&mut self.repository, program, &options, observer);
        match &mut result {
            Ok(outcome) => {
                engine::delete_emptied(&self.repository, &mut outcome.changes);
                self.take_back(&outcome.changes);
            }
            Err(_) => self.repository.discard_edits(),
        }
        result
    }

    fn take_back(&mut self, changes: &[Change]) {
        if changes.iter().any(|change| change.before.is_none()) {
            self.repository.discard_edits();
        } else {
            self.repository.reload_edited();
        }
    }
}
