//! The files of one commit.

use std::collections::{BTreeMap, HashMap};
use std::process::Command;

use super::git::{self, Blobs};
use crate::terraform::{Access, Listed, paths};

const LINK_MODE: &str = "120000";
/// As many links as Linux follows in a row.
const MAX_LINK_HOPS: usize = 40;

/// What a commit holds, by path.
#[derive(Default)]
pub(super) struct Tree {
    pub blob_ids: HashMap<String, String>,
    /// Where each link points, unless that is outside the repository.
    links: BTreeMap<String, String>,
}

impl Tree {
    pub fn read(mut git: Command, commit: &str, blobs: &mut Blobs) -> Result<Self, String> {
        let mut tree = Self::default();
        for record in git::records_of(git.args(["ls-tree", "-r", "-z", commit]))? {
            let Some((entry, path)) = record.split_once('\t') else { continue };
            match entry.split(' ').collect::<Vec<_>>()[..] {
                [LINK_MODE, _, id] => {
                    if let Ok(text) = String::from_utf8(blobs.read(id)?)
                        && !text.starts_with('/')
                        && let Some(target) = paths::join(paths::parent(path), &text)
                    {
                        tree.links.insert(path.to_owned(), target);
                    }
                }
                [_, "blob", id] => {
                    tree.blob_ids.insert(path.to_owned(), id.to_owned());
                }
                _ => {}
            }
        }
        Ok(tree)
    }

    /// Each link, with where it ends after any further links.
    fn resolved_links(&self) -> impl Iterator<Item = (&String, &String)> {
        self.links.iter().map(|(path, first)| {
            let hops = std::iter::successors(Some(first), |target| self.links.get(*target));
            (path, hops.take(MAX_LINK_HOPS).last().unwrap_or(first))
        })
    }

    /// The files and the links to them, but for those in hidden folders.
    pub fn files(&self) -> Vec<Listed> {
        let listed = |path: &String, target| Listed { path: path.clone(), target, access: Access::Writable };
        let mut files: Vec<_> = self.blob_ids.keys().map(|path| listed(path, None)).collect();
        for (path, target) in self.resolved_links() {
            if self.blob_ids.contains_key(target) {
                files.push(listed(path, Some(target.clone())));
            }
        }
        files.retain(|file| !paths::parent(&file.path).split('/').any(|name| name.starts_with('.')));
        files
    }

    pub fn folder_links(&self) -> BTreeMap<String, String> {
        let links = self.resolved_links().filter(|(_, target)| !self.blob_ids.contains_key(*target));
        links.map(|(path, target)| (path.clone(), target.clone())).collect()
    }
}
