//! The record of a change that is being written. While it exists, the change can be undone, and does not count.

use std::fs::{self, File};
use std::io::{self, BufWriter, Write};
use std::os::unix::fs::OpenOptionsExt;
use std::path::Path;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::cause;
use crate::finding::Change;

pub(super) const NAME: &str = ".tfmod-journal";
/// Its name until it is complete.
const DRAFT: &str = ".tfmod-journal.new";
const VERSION: u32 = 1;

#[derive(Serialize, Deserialize)]
pub(super) struct Journal {
    version: u32,
    pub files: Vec<Entry>,
}

#[derive(Serialize, Deserialize)]
pub(super) struct Entry {
    pub path: Arc<str>,
    /// `None` for a new file.
    pub before: Option<Arc<str>>,
    pub after: Arc<str>,
}

/// The one thing that every version has.
#[derive(Deserialize)]
struct Header {
    version: u32,
}

impl Journal {
    pub fn new(changes: &[Change]) -> Self {
        let entry = |change: &Change| Entry {
            path: change.path.clone(),
            before: change.before.clone(),
            after: change.after.clone(),
        };
        Self { version: VERSION, files: changes.iter().map(entry).collect() }
    }

    pub fn exists(repo_root: &Path) -> bool {
        repo_root.join(NAME).symlink_metadata().is_ok()
    }

    pub fn load(repo_root: &Path) -> Result<Self, String> {
        if !repo_root.join(NAME).symlink_metadata().is_ok_and(|metadata| metadata.is_file()) {
            return Err("it is not a regular file".to_owned());
        }
        let bytes = fs::read(repo_root.join(NAME)).map_err(|error| cause(&error))?;
        let damaged = |error: serde_json::Error| format!("it is damaged at byte {}", error.column());
        let Header { version } = serde_json::from_slice(&bytes).map_err(damaged)?;
        if version != VERSION {
            return Err(format!("it has version {version}, and this tfmod reads version {VERSION}"));
        }
        let journal: Self = serde_json::from_slice(&bytes).map_err(damaged)?;
        match journal.files.iter().find(|entry| !is_inside(repo_root, &entry.path)) {
            Some(entry) => Err(format!("it names {}, which is no place that tfmod writes to", entry.path)),
            None => Ok(journal),
        }
    }

    pub fn save(&self, repo_root: &Path) -> io::Result<()> {
        // Private, since it may hold the values of variables.
        let file = File::options().write(true).create_new(true).mode(0o600).open(repo_root.join(DRAFT))?;
        let mut writer = BufWriter::new(&file);
        serde_json::to_writer(&mut writer, self)?;
        writer.flush()?;
        file.sync_all()?;
        fs::rename(repo_root.join(DRAFT), repo_root.join(NAME))?;
        File::open(repo_root)?.sync_all()
    }

    pub fn remove(repo_root: &Path) -> io::Result<()> {
        remove_if_present(&repo_root.join(DRAFT))?;
        remove_if_present(&repo_root.join(NAME))
    }
}

/// A journal may have come with a clone, so its paths are not trusted.
fn is_inside(repo_root: &Path, path: &str) -> bool {
    path.split('/').all(|name| !name.is_empty() && !name.starts_with('.'))
        && !Path::new(path).ancestors().any(|part| repo_root.join(part).is_symlink())
}

pub(super) fn remove_if_present(file: &Path) -> io::Result<()> {
    // Asked first, since a read-only file system refuses to remove even what is not there.
    if file.symlink_metadata().is_ok() { fs::remove_file(file) } else { Ok(()) }
}
