//! The disk and git: finding, listing and writing a repository's files. Knows nothing of HCL.

mod config;
mod exclusion;
mod git;
mod ignores;
mod journal;
mod listing;
mod lock;
mod new_names;
mod owners;
mod platform;
mod releases;
mod relocation;
mod scope;
pub(crate) mod signals;
mod since;
mod sparse;
pub(crate) mod transaction;
mod tree;
mod unlisted;
pub(crate) mod verify;
mod walk;

use std::path::{Component, Path, PathBuf};

pub(crate) use config::{Config, Target};
pub(crate) use exclusion::Exclusion;
pub(crate) use listing::{IgnoreFiles, Listing};
pub(crate) use lock::{ReadLock, WriteLock};
pub(crate) use new_names::check_new_names;
pub(crate) use owners::Owners;
pub(crate) use platform::with_slashes;
pub(crate) use releases::{Release, Releases};
pub(crate) use relocation::relocate;
pub(crate) use scope::{Depth, Located, Scope, Selection, locate};
pub(crate) use since::Since;

/// A repository on disk.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Workspace {
    /// Absolute, and free of links.
    pub repo_root: PathBuf,
    pub is_git: bool,
}

impl Workspace {
    /// The path from the repository's root to a place that is free of links, if it is inside and can be named in UTF-8.
    pub fn path_of(&self, place: &Path) -> Option<String> {
        let names: Option<Vec<_>> =
            place.strip_prefix(&self.repo_root).ok()?.iter().map(|name| name.to_str()).collect();
        Some(names?.join("/"))
    }
}

/// A place as a user in the folder `current` would type it. Both are absolute.
pub(crate) fn relative(place: &Path, current: &Path) -> String {
    let shared = place.components().zip(current.components()).take_while(|(one, other)| one == other).count();
    // A path that would climb to `/` reads better as it is.
    let shares_a_folder = place.components().take(shared).any(|part| matches!(part, Component::Normal(_)));
    if !shares_a_folder && current.parent().is_some() {
        return with_slashes(place);
    }
    let ups = current.components().skip(shared).map(|_| Component::ParentDir);
    let path: PathBuf = ups.chain(place.components().skip(shared)).collect();
    if path.as_os_str().is_empty() { ".".to_owned() } else { with_slashes(&path) }
}

/// The system's words for an error, without its number.
pub(crate) fn cause(error: &std::io::Error) -> String {
    let text = error.to_string();
    let mut words = text.split(" (os error").next().unwrap_or_default().to_owned();
    if let Some(first) = words.get_mut(..1) {
        first.make_ascii_lowercase();
    }
    words
}
