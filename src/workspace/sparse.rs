//! The files that a sparse checkout leaves out. They are not on disk, and still call the modules that are.

use std::collections::HashMap;

use super::walk::is_cache;
use super::{Workspace, git};
use crate::terraform::{FileKind, paths};

const FILE_MODES: [&str; 2] = ["100644", "100755"];

/// The id of each one's contents in git, by path.
pub(super) fn absent_files(workspace: &Workspace) -> Result<HashMap<String, String>, String> {
    let mut absent = HashMap::new();
    if !workspace.is_git || !git::own_folder(&workspace.repo_root).join("info/sparse-checkout").exists() {
        return Ok(absent);
    }
    for record in git::records(&workspace.repo_root, &["ls-files", "-z", "-t", "--stage"])? {
        if let Some((entry, path)) = record.split_once('\t')
            && let ["S", mode, id, _] = entry.split(' ').collect::<Vec<_>>()[..]
            && FILE_MODES.contains(&mode)
            && FileKind::of(paths::name(path)).is_some()
            && !paths::parent(path).split('/').any(is_cache)
            && !workspace.repo_root.join(path).exists()
        {
            absent.insert(path.to_owned(), id.to_owned());
        }
    }
    Ok(absent)
}
