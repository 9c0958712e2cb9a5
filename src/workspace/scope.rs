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

/// The given paths that lie in one repository.
pub(crate) struct Located {
    pub workspace: Workspace,
    pub scopes: Vec<Scope>,
}

/// A given path, made absolute.
struct Resolved {
    /// The folder that it is or lies in.
    folder: PathBuf,
    place: PathBuf,
}

/// A file, with a folder that lists it. Links can put one file in several.
struct Member {
    folder: FolderId,
    file: FileId,
}

/// Sorts paths by repository and configuration file, in the order in which they were given.
pub(crate) fn locate(given: &[PathBuf], current: &Path) -> Result<Vec<Located>, Failure> {
    let mut found: Vec<Located> = Vec::new();
    for path in given {
        let failure = |message: String| Failure::In(path.to_string_lossy().into(), message);
        let Resolved { folder, place } = resolve(&current.join(path)).map_err(|error| failure(cause(&error)))?;
        let workspace = match folder.ancestors().find(|folder| folder.join(".git").exists()) {
            Some(repo_root) => Workspace { repo_root: repo_root.to_owned(), is_git: true },
            None if folder.starts_with(current) => Workspace { repo_root: current.to_owned(), is_git: false },
            None => Workspace { repo_root: folder.clone(), is_git: false },
        };
        let inner = workspace.path_of(&place).ok_or_else(|| failure("this path is not UTF-8".to_owned()))?;
        let config = folder.ancestors().map(|folder| folder.join(config::NAME)).find(|file| file.exists());

        let Some(Located { scopes, .. }) = found.iter_mut().find(|other| other.workspace == workspace) else {
            found.push(Located { workspace, scopes: vec![Scope { config, paths: vec![inner] }] });
            continue;
        };
        match scopes.iter_mut().find(|scope| scope.config == config) {
            Some(scope) => scope.paths.push(inner),
            None => scopes.push(Scope { config, paths: vec![inner] }),
        }
    }
    Ok(found)
}

/// A link to a file belongs to the module that lists it, so it is not followed.
fn resolve(path: &Path) -> std::io::Result<Resolved> {
    if !path.metadata()?.is_dir()
        && let Some(parent) = path.parent()
        && let Some(name) = path.file_name()
    {
        let folder = dunce::canonicalize(parent)?;
        // Where case is ignored, this also finds how the name is spelled on disk.
        let place = if path.is_symlink() { folder.join(name) } else { dunce::canonicalize(path)? };
        return Ok(Resolved { place, folder });
    }
    let folder = dunce::canonicalize(path)?;
    Ok(Resolved { place: folder.clone(), folder })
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
            let has_writable = members.iter().any(|member| repository.file(member.file).access == Access::Writable);
            if !has_writable && FileKind::of(paths::name(path)) != Some(FileKind::Lock) {
                selection.empty_paths.push(path.clone());
            }
            let has_sites =
                |member: &&Member| !matches!(repository.file(member.file).access, Access::Hidden | Access::Absent);
            let wanted = members.iter().filter(has_sites).filter(|member| is_wanted(member.folder));
            selection.folders.append(&mut wanted.clone().map(|member| member.folder).collect());
            selection.files.append(&mut wanted.map(|member| member.file).collect());
        }
        selection
    }
}

/// The file that `path` names, or the files in the folder that it names.
fn members(repository: &Repository, path: &str, depth: Depth) -> Vec<Member> {
    let mut members = Vec::new();
    if let Some(folder) = repository.folder_at(paths::parent(path)) {
        let named = repository.folder(folder).members.iter().filter(|(name, _)| **name == *paths::name(path));
        members.extend(named.map(|(_, file)| Member { folder, file: *file }));
    }
    let mut folders: Vec<_> = repository.folder_at(path).into_iter().collect();
    if depth == Depth::Recursive {
        folders.extend(repository.folders_below(path));
    }
    for folder in folders {
        members.extend(repository.folder(folder).members.iter().map(|(_, file)| Member { folder, file: *file }));
    }
    members
}
