//! Looks at the paths that a walk passes over: ignored and hidden folders, links, and submodules.

use std::fs;

use super::ignores::Ignores;
use super::{Workspace, listing, walk};
use crate::terraform::{FileKind, Unlisted, paths};
use crate::text;

impl Unlisted for Workspace {
    fn may_be_module(&self, path: &str) -> bool {
        let has_code = |name: &String| FileKind::of(name) == Some(FileKind::Configuration);
        let is_link = |folder: &str| self.repo_root.join(folder).is_symlink();
        self.file_names(path).iter().any(has_code)
            || paths::ancestors(path).any(|folder| is_link(folder) || walk::is_cache(paths::name(folder)))
            || self.is_in_submodule(path)
            || self.is_ignored(path, "", &Ignores::personal(self))
    }

    fn file_names(&self, folder: &str) -> Vec<String> {
        let entries = fs::read_dir(self.repo_root.join(folder)).into_iter().flatten().flatten();
        entries.filter_map(|entry| entry.file_name().into_string().ok()).collect()
    }
}

impl Workspace {
    fn is_in_submodule(&self, path: &str) -> bool {
        let bytes = listing::read(&self.repo_root.join(".gitmodules")).unwrap_or_default();
        let is_its_path = |(key, value): (&str, &str)| {
            key.trim() == "path" && paths::is_within(path, value.trim().trim_matches('"').trim_end_matches('/'))
        };
        text::decode(&bytes).lines().filter_map(|line| line.split_once('=')).any(is_its_path)
    }

    /// A tool may fetch modules into an ignored folder before each run. This goes down from `folder`, a name at a time.
    fn is_ignored(&self, target: &str, folder: &str, outer: &Ignores<'_>) -> bool {
        let ignores = outer.within(&self.repo_root, folder);
        match paths::ancestors(target).take_while(|path| *path != folder).last() {
            Some(next) => ignores.matches(next, true) || self.is_ignored(target, next, &ignores),
            None => false,
        }
    }
}
