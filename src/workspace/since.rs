//! The repository as it was at an earlier commit.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};
use std::path::Path;
use std::sync::{Mutex, PoisonError};

use super::git::{self, Blobs};
use super::{Workspace, listing};
use crate::finding::Failure;
use crate::terraform::{Access, FileKind, FolderId, Listed, Repository, paths};

const LINK_MODE: &str = "120000";
/// As many links as Linux follows in a row.
const MAX_LINK_HOPS: usize = 40;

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
        let tree = Tree::read(&repo_root, commit, &mut blobs)?;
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

/// What a commit holds, by path.
#[derive(Default)]
struct Tree {
    blob_ids: HashMap<String, String>,
    /// Where each link points, unless that is outside the repository.
    links: BTreeMap<String, String>,
}

impl Tree {
    fn read(repo_root: &Path, commit: &str, blobs: &mut Blobs) -> Result<Self, String> {
        let mut tree = Self::default();
        for record in git::records(repo_root, &["ls-tree", "-r", "-z", commit])? {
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
    fn files(&self) -> Vec<Listed> {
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

    fn folder_links(&self) -> BTreeMap<String, String> {
        let links = self.resolved_links().filter(|(_, target)| !self.blob_ids.contains_key(*target));
        links.map(|(path, target)| (path.clone(), target.clone())).collect()
    }
}
