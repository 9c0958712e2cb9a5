//! The repository as it was at an earlier commit.

use std::collections::{BTreeSet, HashSet};
use std::sync::{Mutex, PoisonError};

use super::git::{self, Blobs};
use super::tree::Tree;
use super::{Workspace, listing};
use crate::finding::Failure;
use crate::terraform::{FileKind, FolderId, Repository, paths};

pub(crate) struct Since {
    pub earlier: Repository,
    /// The files that differ from that commit: edited, added, deleted or untracked.
    changed: HashSet<String>,
}

impl Since {
    pub fn new(workspace: &Workspace, revision: &str) -> Result<Self, Failure> {
        Self::read(workspace, revision).map_err(|problem| Failure::General(format!("--since {revision}: {problem}")))
    }

    fn read(workspace: &Workspace, revision: &str) -> Result<Self, String> {
        if !workspace.is_git {
            return Err("this is not a git repository".to_owned());
        }
        let repo_root = workspace.repo_root.clone();
        // The user's text goes to git once, where it cannot be an option. From there on, git's own answer is used.
        let commit =
            git::records(&repo_root, &["rev-parse", "--verify", "--end-of-options", &format!("{revision}^{{commit}}")])
                .map_err(|problem| format!("cannot find this commit, which a shallow clone may lack ({problem})"))?
                .concat();
        let commit = commit.trim();
        let edited =
            git::records(&repo_root, &["diff", "--name-only", "--no-renames", "--no-ext-diff", "-z", commit, "--"])?;
        let untracked = git::records(&repo_root, &["ls-files", "--others", "--exclude-standard", "-z"])?;
        let changed: HashSet<_> = edited.into_iter().chain(untracked).collect();

        let mut blobs = Blobs::open(&repo_root)?;
        let tree = Tree::read(git::command(&repo_root), commit, &mut blobs)?;
        let files = tree.files();
        let folder_links = tree.folder_links();

        // The disk has the other files, and gives them faster.
        let mut ids = tree.blob_ids;
        ids.retain(|path, _| changed.contains(path));
        let blobs = Mutex::new(blobs);
        let load = move |path: &str| match ids.get(path) {
            Some(id) => blobs.lock().unwrap_or_else(PoisonError::into_inner).read(id),
            None => listing::read(&repo_root.join(path)),
        };
        Ok(Self { earlier: Repository::new(files, folder_links, Box::new(load)), changed })
    }

    /// The folders that hold a changed file, held one, or link to one.
    pub fn folders(&self, repository: &Repository) -> BTreeSet<FolderId> {
        let own = self.changed.iter().filter(|path| FileKind::of(paths::name(path)).is_some());
        let linking = self.changed.iter().filter_map(|path| repository.file_at(path));
        own.filter_map(|path| repository.folder_at(paths::parent(path)))
            .chain(linking.flat_map(|file| repository.file(file).folders.iter().copied()))
            .collect()
    }
}
