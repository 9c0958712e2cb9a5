//! Which files git ignores.

use std::collections::BTreeSet;
use std::path::Path;
use std::sync::OnceLock;

use ignore::gitignore::{Gitignore, GitignoreBuilder};

use super::{Workspace, git};

/// The ignore files that count in one folder, innermost first.
pub(super) struct Ignores<'a> {
    /// The length of the folder's path from the top, with its slash.
    prefix: usize,
    patterns: Gitignore,
    outer: Option<&'a Ignores<'a>>,
}

impl<'a> Ignores<'a> {
    /// The user's own ignore file, and the clone's.
    pub fn personal(workspace: &Workspace) -> Self {
        let mut builder = GitignoreBuilder::new(".");
        if workspace.is_git {
            let files = ignore::gitignore::gitconfig_excludes_path().into_iter();
            // As in git, a file that is missing and a line that is no pattern count for nothing.
            files.chain([workspace.top.join(".git/info/exclude")]).for_each(|file| drop(builder.add(file)));
        }
        Self { prefix: 0, patterns: builder.build().unwrap_or_else(|_| Gitignore::empty()), outer: None }
    }

    /// These, and the `.gitignore` of `folder`.
    pub fn within(&'a self, top: &Path, folder: &str) -> Self {
        let mut builder = GitignoreBuilder::new(".");
        builder.add(top.join(folder).join(".gitignore"));
        let patterns = builder.build().unwrap_or_else(|_| Gitignore::empty());
        Self { prefix: if folder.is_empty() { 0 } else { folder.len() + 1 }, patterns, outer: Some(self) }
    }

    pub fn matches(&self, path: &str, is_folder: bool) -> bool {
        std::iter::successors(Some(self), |ignores| ignores.outer)
            .filter_map(|ignores| Some(ignores.patterns.matched(path.get(ignores.prefix..)?, is_folder)))
            .find(|verdict| !verdict.is_none())
            .is_some_and(|verdict| verdict.is_ignore())
    }
}

/// The files in git's index, which no pattern ignores. Git is asked only once a pattern has matched.
pub(super) struct Tracked<'a> {
    workspace: &'a Workspace,
    files: OnceLock<BTreeSet<String>>,
}

impl<'a> Tracked<'a> {
    pub fn new(workspace: &'a Workspace) -> Self {
        Self { workspace, files: OnceLock::new() }
    }

    /// Whether `path` is such a file, or a folder with one. Without git, nothing is.
    pub fn holds(&self, path: &str) -> bool {
        let list = || git::records(&self.workspace.top, &["ls-files", "-z"]).unwrap_or_default().into_iter().collect();
        self.workspace.is_git && {
            let (files, folder) = (self.files.get_or_init(list), format!("{path}/"));
            files.contains(path) || files.range(folder.clone()..).next().is_some_and(|file| file.starts_with(&folder))
        }
    }
}
