//! Which files git ignores.

use std::collections::BTreeSet;
use std::path::Path;
use std::sync::OnceLock;

use ignore::gitignore::{Gitignore, GitignoreBuilder};

use super::{Workspace, git, listing};
use crate::text::BOM;

/// The ignore files that count in one folder, innermost first.
pub(super) struct Ignores<'a> {
    /// The length of the folder's path from the repository's root, with its slash.
    prefix: usize,
    patterns: Gitignore,
    outer: Option<&'a Ignores<'a>>,
}

impl<'a> Ignores<'a> {
    /// The user's own ignore file, and the clone's.
    pub fn personal(workspace: &Workspace) -> Self {
        let mut builder = GitignoreBuilder::new(".");
        if workspace.is_git {
            let global = ignore::gitignore::gitconfig_excludes_path();
            for file in global.into_iter().chain([git::common_folder(&workspace.repo_root).join("info/exclude")]) {
                add_file(&mut builder, &file);
            }
        }
        Self { prefix: 0, patterns: builder.build().unwrap_or_else(|_| Gitignore::empty()), outer: None }
    }

    /// These, and the `.gitignore` of `folder`.
    pub fn within(&'a self, repo_root: &Path, folder: &str) -> Self {
        let mut builder = GitignoreBuilder::new(".");
        add_file(&mut builder, &repo_root.join(folder).join(".gitignore"));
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

/// As in git, a file that is missing and a line that is no pattern count for nothing.
fn add_file(builder: &mut GitignoreBuilder, file: &Path) {
    let bytes = listing::read(file).unwrap_or_default();
    for line in String::from_utf8_lossy(&bytes).trim_start_matches(BOM).lines() {
        let _ = builder.add_line(None, &with_plain_braces(line));
    }
}

/// The `ignore` crate reads `{a,b}` as a choice, and git does not.
pub(super) fn with_plain_braces(pattern: &str) -> String {
    let mut plain = String::new();
    let mut is_escaped = false;
    for character in pattern.chars() {
        if matches!(character, '{' | '}') && !is_escaped {
            plain.push('\\');
        }
        is_escaped = character == '\\' && !is_escaped;
        plain.push(character);
    }
    plain
}

/// The files in git's index, which no pattern ignores. Git is asked only once the answer matters.
pub(super) struct Tracked<'a> {
    workspace: &'a Workspace,
    /// The error is what git said.
    files: OnceLock<Result<BTreeSet<String>, String>>,
}

impl<'a> Tracked<'a> {
    pub fn new(workspace: &'a Workspace) -> Self {
        Self { workspace, files: OnceLock::new() }
    }

    /// Whether `path` is such a file, or a folder with one. Outside a git repository, nothing is.
    pub fn holds(&self, path: &str) -> bool {
        if !self.workspace.is_git {
            return false;
        }
        let list = || Ok(git::records(&self.workspace.repo_root, &["ls-files", "-z"])?.into_iter().collect());
        let Ok(files) = self.files.get_or_init(list) else { return false };
        let folder = format!("{path}/");
        files.contains(path) || files.range(folder.clone()..).next().is_some_and(|file| file.starts_with(&folder))
    }

    /// Why git could not be asked, in which case no answer of [`Self::holds`] was right.
    pub fn into_error(self) -> Option<String> {
        self.files.into_inner()?.err()
    }
}
