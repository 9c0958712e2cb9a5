//! The files that a walk found, and how they are read.

use std::collections::{BTreeMap, HashMap};
use std::io::{self, Read};
use std::path::{Path, PathBuf};
use std::sync::{Mutex, PoisonError};

use super::git::Blobs;
use super::{Exclusion, Scope, Workspace, cause, platform, walk};
use crate::finding::{Change, Failure};
use crate::terraform::{Access, Listed, Repository, paths};
use crate::text;

/// A tree weighs many times its text, so the size of a file has a limit.
const LIMIT_MIB: u64 = 16;

pub(crate) struct Listing {
    pub(super) repo_root: PathBuf,
    pub(super) files: Vec<Listed>,
    /// Links to folders, and where they lead.
    pub(super) folder_links: BTreeMap<String, String>,
    /// Every symbolic link that git does not ignore, whatever it leads to.
    pub(super) links: Vec<String>,
    pub(super) unreadable: Vec<Unreadable>,
    /// The files outside a sparse checkout, with the ids of their contents in git.
    pub(super) absent: HashMap<String, String>,
}

/// Something that could not be listed.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Unreadable {
    pub path: String,
    pub problem: String,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum IgnoreFiles {
    Respect,
    Disregard,
}

impl Listing {
    pub fn new(workspace: &Workspace, ignore_files: IgnoreFiles) -> Result<Self, Failure> {
        let failure = |problem| Failure::General(format!("cannot tell which files git tracks: {problem}"));
        walk::walk(workspace, ignore_files).map_err(failure)
    }

    pub fn failures(&self, scope: &Scope, exclusions: &[&Exclusion]) -> Vec<Failure> {
        // A pattern for a folder matches what is in it.
        let is_excluded =
            |path: &str| exclusions.iter().any(|exclusion| exclusion.matches(&self.repo_root.join(path).join("_")));
        let in_scope = self.unreadable.iter().filter(|entry| scope.holds(&entry.path) && !is_excluded(&entry.path));
        in_scope.map(|entry| Failure::In(paths::shown(&entry.path).into(), entry.problem.clone())).collect()
    }

    /// The repository as it will be once `changes` are written.
    pub fn repository(&self, exclusions: &[&Exclusion], changes: &[Change]) -> Repository {
        let created = changes.iter().filter(|change| change.before.is_none());
        let created = created.map(|new| Listed { path: new.path.to_string(), target: None, access: Access::Writable });
        let mut files: Vec<_> = self.files.iter().cloned().chain(created).collect();
        for file in files.iter_mut().filter(|file| matches!(file.access, Access::Writable | Access::Hidden)) {
            let path = file.target.as_ref().unwrap_or(&file.path);
            if exclusions.iter().any(|exclusion| exclusion.matches(&self.repo_root.join(path))) {
                file.access = Access::Excluded;
            }
        }
        let changed: HashMap<_, _> = changes.iter().map(|change| (change.path.clone(), change.after.clone())).collect();
        let repo_root = self.repo_root.clone();
        let absent = self.absent.clone();
        let blobs = (!absent.is_empty()).then(|| Blobs::open(&repo_root).map(Mutex::new));
        let load = move |path: &str| match (changed.get(path), absent.get(path).zip(blobs.as_ref())) {
            (Some(text), _) => Ok(text::encode(text).into_owned()),
            (None, Some((id, blobs))) => blobs.as_ref()?.lock().unwrap_or_else(PoisonError::into_inner).read(id),
            (None, None) => read(&repo_root.join(path)),
        };
        Repository::new(files, self.folder_links.clone(), Box::new(load))
    }
}

/// A file's bytes, or why they cannot be had.
pub(super) fn read(place: &Path) -> Result<Vec<u8>, String> {
    let unreadable = |error: io::Error| format!("cannot read this file: {}", cause(&error));
    let file = platform::open_to_read(place).map_err(unreadable)?;
    let metadata = file.metadata().map_err(unreadable)?;
    if !metadata.is_file() {
        return Err("this is not a regular file".to_owned());
    }
    let size = within_limit(metadata.len())?;
    let mut bytes = Vec::with_capacity(size + 1);
    file.take(metadata.len()).read_to_end(&mut bytes).map_err(unreadable)?;
    Ok(bytes)
}

pub(super) fn within_limit(size: u64) -> Result<usize, String> {
    match usize::try_from(size) {
        Ok(length) if size <= LIMIT_MIB << 20 => Ok(length),
        _ => Err(format!("this file is larger than the limit of {LIMIT_MIB} MiB")),
    }
}
