//! From the paths that a user gives to repositories, and to the files in them.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use super::{Workspace, cause, config};
use crate::finding::Failure;
use crate::terraform::{Access, FileId, FileKind, FolderId, Repository, paths};

/// Paths in one repository that share a configuration file.
pub(crate) struct Scope {
    pub config: Option<PathBuf>,
    pub paths: Vec<String>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Depth {
    OneFolder,
    Recursive,
}

/// Where to look for sites.
#[derive(Default)]
pub(crate) struct Selection {
    pub files: BTreeSet<FileId>,
    pub folders: BTreeSet<FolderId>,
    /// The paths that hold no file that may be changed.
    pub empty_paths: Vec<String>,
}

/// Sorts paths by repository and configuration file, in the order in which they were given.
pub(crate) fn locate(given: &[PathBuf], current: &Path) -> Result<Vec<(Workspace, Vec<Scope>)>, Failure> {
    let mut found: Vec<(Workspace, Vec<Scope>)> = Vec::new();
    for path in given {
        let failure = |message: String| Failure::In(path.to_string_lossy().into(), message);
        let (folder, place) = resolve(&current.join(path)).map_err(|error| failure(cause(&error)))?;
        let workspace = match folder.ancestors().find(|folder| folder.join(".git").exists()) {
            Some(top) => Workspace { top: top.to_owned(), is_git: true },
            None if folder.starts_with(current) => Workspace { top: current.to_owned(), is_git: false },
            None => Workspace { top: folder.clone(), is_git: false },
        };
        let inner = workspace.inner(&place).ok_or_else(|| failure("this path is not UTF-8".to_owned()))?;
        let config = folder.ancestors().map(|folder| folder.join(config::NAME)).find(|file| file.exists());

        let index = found.iter().position(|(other, _)| *other == workspace).unwrap_or_else(|| {
            found.push((workspace, Vec::new()));
            found.len() - 1
        });
        let scopes = &mut found[index].1;
        match scopes.iter_mut().find(|scope| scope.config == config) {
            Some(scope) => scope.paths.push(inner),
            None => scopes.push(Scope { config, paths: vec![inner] }),
        }
    }
    Ok(found)
}

/// The folder that a path is or lies in, and the path itself. A link to a file belongs to the module that lists it,
/// so it is not followed.
fn resolve(path: &Path) -> std::io::Result<(PathBuf, PathBuf)> {
    match (path.metadata()?.is_dir(), path.parent(), path.file_name()) {
        (false, Some(parent), Some(name)) => parent.canonicalize().map(|folder| (folder.clone(), folder.join(name))),
        _ => path.canonicalize().map(|folder| (folder.clone(), folder)),
    }
}

impl Scope {
    pub fn holds(&self, path: &str) -> bool {
        self.paths.iter().any(|folder| paths::is_within(path, folder))
    }

    /// The files under its paths, in the folders that `is_wanted`.
    pub fn select(&self, repository: &Repository, depth: Depth, is_wanted: impl Fn(FolderId) -> bool) -> Selection {
        let mut selection = Selection::default();
        for path in &self.paths {
            let members = members(repository, path, depth);
            let is_open = |file: FileId| repository.file(file).access == Access::Writable;
            if !members.iter().any(|(_, file)| is_open(*file))
                && FileKind::of(paths::name(path)) != Some(FileKind::Lock)
            {
                selection.empty_paths.push(path.clone());
            }
            let wanted = members.iter().filter(|(folder, _)| is_wanted(*folder));
            selection.folders.append(&mut wanted.clone().map(|(folder, _)| *folder).collect());
            selection.files.append(&mut wanted.map(|(_, file)| *file).collect());
        }
        selection
    }
}

fn members(repository: &Repository, path: &str, depth: Depth) -> Vec<(FolderId, FileId)> {
    let listed = |folder| repository.folder(folder).members.iter().map(move |(name, file)| (name, (folder, *file)));
    let itself = repository.folder_at(paths::parent(path)).into_iter().flat_map(listed);
    let below = repository.folders_below(path).take_while(|_| depth == Depth::Recursive);
    let inside = repository.folder_at(path).into_iter().chain(below).flat_map(listed);
    itself.filter(|(name, _)| ***name == *paths::name(path)).chain(inside).map(|(_, member)| member).collect()
}
