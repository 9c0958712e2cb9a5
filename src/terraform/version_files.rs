//! The files from which tools such as tfenv and asdf learn which Terraform or OpenTofu to run.

use super::{Constraint, Module, Range, paths};

pub(crate) struct VersionFile {
    pub path: String,
    pub versions: Range,
}

impl Module<'_> {
    /// The nearest file of each name, in this folder or above. One that says `latest` or the like is left out.
    pub fn version_files(self) -> Vec<VersionFile> {
        let mut found = Vec::new();
        for name in [".terraform-version", ".opentofu-version", ".tfswitchrc", ".tool-versions"] {
            for folder in paths::ancestors(self.path()) {
                let path = paths::child(folder, name);
                let Some(text) = self.overlay.repository().text_at(&path) else { continue };
                let Some(version) = text.lines().find_map(version_in) else { continue };
                found.extend(Constraint::parse(version).map(|exact| VersionFile { path, versions: exact.range() }));
                break;
            }
        }
        found
    }
}

/// A line is a version alone, or in `.tool-versions` a tool's name and its version.
fn version_in(line: &str) -> Option<&str> {
    let words: Vec<_> = line.split('#').next()?.split_whitespace().collect();
    match words[..] {
        [version] | ["terraform" | "opentofu", version, ..] => Some(version),
        _ => None,
    }
}
