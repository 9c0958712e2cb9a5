//! The record of a change that is being written. While it exists, the change can be undone, and does not count.
//!
//! Undoing writes whatever the journal says, and the journal may hold secrets. So it is kept in git's own folder, where
//! it can neither be committed nor come with a clone.

use std::collections::BTreeSet;
use std::fs;
use std::io::{self, BufWriter, Write};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::{Workspace, cause, git, platform, relative};
use crate::finding::{Change, Fate, Outcome};
use crate::terraform::FileKind;
use crate::terraform::paths::{self, FolderMove};

/// At the top of a folder that is no git repository. Version 1 was always there.
const NAME_AT_TOP: &str = ".tfmod-journal";
const NAME_IN_GIT: &str = "tfmod-journal";
const VERSION: u32 = 2;

#[derive(Serialize, Deserialize)]
pub(super) struct Journal {
    version: u32,
    pub files: Vec<Entry>,
    /// What is moved once the files are written.
    #[serde(default)]
    pub folder_move: Option<FolderMove>,
    /// The folders that are made for it or for new files, each before those inside it.
    #[serde(default)]
    pub new_folders: BTreeSet<String>,
}

#[derive(Serialize, Deserialize)]
pub(super) struct Entry {
    pub path: Arc<str>,
    /// `None` for a new file.
    pub before: Option<Arc<str>>,
    /// `None` for a file that is deleted.
    pub after: Option<Arc<str>>,
    /// The permissions that it had, which a deleted file cannot be asked for.
    #[serde(default)]
    pub mode: Option<u32>,
    /// Whether it is a symbolic link, whose texts are the paths that it leads to.
    #[serde(default)]
    pub is_link: bool,
}

/// The one thing that every version has.
#[derive(Deserialize)]
struct Header {
    version: u32,
}

/// Where a journal is, or is to be.
pub(super) struct JournalPlace {
    file: PathBuf,
    /// As messages name it, from the repository's top.
    pub shown: String,
    /// Whether only tfmod can have put a file there.
    is_private: bool,
}

/// What a look for an earlier run's journal finds.
pub(super) enum Leftover {
    Nothing,
    Journal(JournalPlace),
    /// A file of that name that git tracks. No run in this checkout wrote it.
    Tracked(&'static str),
}

impl JournalPlace {
    /// Where this version writes.
    pub fn of(workspace: &Workspace) -> Self {
        if !workspace.is_git {
            return Self::at_top(workspace);
        }
        let file = git::own_folder(&workspace.repo_root).join(NAME_IN_GIT);
        Self { shown: relative(&file, &workspace.repo_root), file, is_private: true }
    }

    fn at_top(workspace: &Workspace) -> Self {
        Self { file: workspace.repo_root.join(NAME_AT_TOP), shown: NAME_AT_TOP.to_owned(), is_private: false }
    }

    /// The error is what git said.
    pub fn find(workspace: &Workspace) -> Result<Leftover, String> {
        let usual = Self::of(workspace);
        if usual.exists() {
            return Ok(Leftover::Journal(usual));
        }
        let old = Self::at_top(workspace);
        if !old.exists() {
            return Ok(Leftover::Nothing);
        }
        let tracked = git::records(&workspace.repo_root, &["ls-files", "-z", "--", &format!(":(icase){NAME_AT_TOP}")])?;
        Ok(if tracked.is_empty() { Leftover::Journal(old) } else { Leftover::Tracked(NAME_AT_TOP) })
    }

    fn exists(&self) -> bool {
        self.file.symlink_metadata().is_ok()
    }

    /// Its name until it is complete.
    fn draft(&self) -> PathBuf {
        self.file.with_added_extension("new")
    }

    pub fn load(&self, workspace: &Workspace) -> Result<Journal, String> {
        if !self.file.symlink_metadata().is_ok_and(|metadata| metadata.is_file()) {
            return Err("it is not a regular file".to_owned());
        }
        let bytes = fs::read(&self.file).map_err(|error| cause(&error))?;
        let damaged = |error: serde_json::Error| format!("it is damaged at byte {}", error.column());
        let Header { version } = serde_json::from_slice(&bytes).map_err(damaged)?;
        if !(1..=VERSION).contains(&version) {
            return Err(format!("it has version {version}, and this tfmod reads versions up to {VERSION}"));
        }
        let journal: Journal = serde_json::from_slice(&bytes).map_err(damaged)?;
        let mut folders: Vec<&str> = journal.new_folders.iter().map(String::as_str).collect();
        folders.extend(journal.folder_move.iter().flat_map(|moved| [moved.from.as_str(), moved.to.as_str()]));
        let stray_file = journal.files.iter().find(|entry| !self.may_write(workspace, entry)).map(|entry| &*entry.path);
        match stray_file.or(folders.into_iter().find(|folder| !self.is_plain(folder) || has_link(workspace, folder))) {
            Some(path) => Err(format!("it names {path}, which is no place that tfmod writes to")),
            None => Ok(journal),
        }
    }

    /// Without git there is no telling whether a journal came in an archive, so it may name only Terraform's files.
    fn may_write(&self, workspace: &Workspace, entry: &Entry) -> bool {
        let path = &*entry.path;
        self.is_plain(path)
            && !has_link(workspace, if entry.is_link { paths::parent(path) } else { path })
            && (workspace.is_git || FileKind::of(paths::name(path)).is_some())
    }

    fn is_plain(&self, path: &str) -> bool {
        path.split('/').all(platform::is_ordinary_name)
            && path.split('/').all(|name| match self.is_private {
                true => !matches!(name, "" | "." | ".." | ".git"),
                false => !name.is_empty() && !name.starts_with('.'),
            })
    }

    pub fn save(&self, journal: &Journal) -> io::Result<()> {
        // Private, since it may hold the values of variables.
        let file = platform::create_private(&self.draft())?;
        let mut writer = BufWriter::new(&file);
        serde_json::to_writer(&mut writer, journal)?;
        writer.flush()?;
        file.sync_all()?;
        fs::rename(self.draft(), &self.file)?;
        self.sync_folder()
    }

    pub fn remove(&self) -> io::Result<()> {
        remove_if_present(&self.draft())?;
        remove_if_present(&self.file)
    }

    pub fn sync_folder(&self) -> io::Result<()> {
        platform::sync_folder(self.file.parent().unwrap_or(&self.file))
    }
}

fn has_link(workspace: &Workspace, path: &str) -> bool {
    Path::new(path).ancestors().any(|part| workspace.repo_root.join(part).is_symlink())
}

impl Journal {
    pub fn new(repo_root: &Path, outcome: &Outcome) -> Self {
        let entry = |change: &Change| Entry {
            path: change.path.clone(),
            before: change.before.clone(),
            after: (change.fate != Fate::Deleted).then(|| change.after.clone()),
            mode: platform::mode(&repo_root.join(&*change.path)),
            is_link: change.is_link,
        };
        let files: Vec<_> = outcome.changes.iter().map(entry).filter(|entry| entry.before != entry.after).collect();
        let folder_move = outcome.folder_move().cloned();
        let created = files.iter().filter(|entry| entry.before.is_none()).map(|entry| &*entry.path);
        let mut new_folders = BTreeSet::new();
        for path in created.chain(folder_move.as_ref().map(|moved| moved.to.as_str())) {
            let missing = paths::ancestors(paths::parent(path)).take_while(|folder| !repo_root.join(folder).exists());
            new_folders.extend(missing.map(str::to_owned));
        }
        Self { version: VERSION, files, folder_move, new_folders }
    }
}

pub(super) fn remove_if_present(file: &Path) -> io::Result<()> {
    // Asked first, since a read-only file system refuses to remove even what is not there.
    if file.symlink_metadata().is_ok() { fs::remove_file(file) } else { Ok(()) }
}
