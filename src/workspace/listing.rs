//! The files that a walk found, and how they are read.

use std::collections::{BTreeMap, HashMap};
use std::fs::File;
use std::io::{self, Read};
use std::path::{Path, PathBuf};

use super::{Exclusion, Scope, Workspace, cause, walk};
use crate::finding::{Change, Failure};
use crate::terraform::{Access, Listed, Repository, paths};
use crate::text;

/// A tree weighs many times its text, so the size of a file has a limit.
const LIMIT_MIB: u64 = 16;

pub(crate) struct Listing {
    pub(super) top: PathBuf,
    pub(super) files: Vec<Listed>,
    /// Links to folders, and where they lead.
    pub(super) folder_links: BTreeMap<String, String>,
    /// What could not be listed, and why.
    pub(super) unreadable: Vec<(String, String)>,
}

impl Listing {
    pub fn new(workspace: &Workspace, heeds_ignores: bool) -> Self {
        walk::walk(workspace, heeds_ignores)
    }

    pub fn failures(&self, scope: &Scope) -> Vec<Failure> {
        let met = self.unreadable.iter().filter(|(path, _)| scope.holds(path));
        met.map(|(path, problem)| Failure::In(paths::shown(path).into(), problem.clone())).collect()
    }

    /// The repository as it will be once `changes` are written.
    pub fn repository(&self, exclusions: &[&Exclusion], changes: &[Change]) -> Repository {
        let created = changes.iter().filter(|change| change.before.is_none());
        let created = created.map(|new| Listed { path: new.path.to_string(), target: None, access: Access::Writable });
        let mut files: Vec<_> = self.files.iter().cloned().chain(created).collect();
        for file in files.iter_mut().filter(|file| file.access == Access::Writable) {
            let path = file.target.as_ref().unwrap_or(&file.path);
            if exclusions.iter().any(|exclusion| exclusion.matches(&self.top.join(path))) {
                file.access = Access::Excluded;
            }
        }
        let changed: HashMap<_, _> = changes.iter().map(|change| (change.path.clone(), change.after.clone())).collect();
        let top = self.top.clone();
        let load = move |path: &str| match changed.get(path) {
            Some(text) => Ok(text::encode(text).into_owned()),
            None => read(&top.join(path)),
        };
        Repository::new(files, self.folder_links.clone(), Box::new(load))
    }
}

/// A file's bytes, or why they cannot be had.
pub(super) fn read(place: &Path) -> Result<Vec<u8>, String> {
    let unreadable = |error: io::Error| format!("cannot read this file: {}", cause(&error));
    // Asked before opening, since opening a pipe would wait for ever.
    let metadata = place.metadata().map_err(unreadable)?;
    if !metadata.is_file() {
        return Err("this is not a regular file".to_owned());
    }
    let size = within_limit(metadata.len())?;
    let mut bytes = Vec::with_capacity(size + 1);
    File::open(place).and_then(|file| file.take(metadata.len()).read_to_end(&mut bytes)).map_err(unreadable)?;
    Ok(bytes)
}

pub(super) fn within_limit(size: u64) -> Result<usize, String> {
    let allowed = usize::try_from(size).ok().filter(|_| size <= LIMIT_MIB << 20);
    allowed.ok_or_else(|| format!("this file is larger than the limit of {LIMIT_MIB} MiB"))
}
