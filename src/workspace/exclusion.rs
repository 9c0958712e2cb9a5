//! The files that a user keeps tfmod from changing.

use std::path::{Path, PathBuf};

use ignore::gitignore::{Gitignore, GitignoreBuilder};

use super::ignores::with_plain_braces;

/// A pattern, written as in a `.gitignore` in its folder.
pub(crate) struct Exclusion {
    folder: PathBuf,
    pattern: Gitignore,
}

impl Exclusion {
    pub fn new(glob: &str, folder: &Path) -> Result<Self, String> {
        if glob.starts_with('!') {
            return Err(format!("`{glob}` cannot be negated: list only what to exclude"));
        }
        // A shell completes `./legacy`, which git would never match.
        let line = glob.strip_prefix('.').filter(|rest| rest.starts_with('/')).unwrap_or(glob);
        let mut builder = GitignoreBuilder::new(".");
        let pattern = builder
            .allow_unclosed_class(false)
            .add_line(None, &with_plain_braces(line))
            .and_then(|builder| builder.build());
        Ok(Self { folder: folder.to_owned(), pattern: pattern.map_err(|error| error.to_string())? })
    }

    pub(super) fn matches(&self, file: &Path) -> bool {
        let inner = file.strip_prefix(&self.folder);
        inner.is_ok_and(|path| self.pattern.matched_path_or_any_parents(path, false).is_ignore())
    }
}
