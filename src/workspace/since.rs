//! The repository as it was at an earlier commit.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};
use std::sync::{Mutex, PoisonError};

use super::git::{self, Blobs};
use super::{Workspace, listing};
use crate::finding::Failure;
use crate::terraform::{Access, FileKind, FolderId, Listed, Repository, paths};

const LINK_MODE: &str = "120000";
/// As many links as Linux follows in a row.
const HOPS: usize = 40;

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
        let top = workspace.top.clone();
        // The user's text goes to git once, where it cannot be an option. From there on, git's own answer is used.
        let commit =
            git::records(&top, &["rev-parse", "--verify", "--end-of-options", &format!("{revision}^{{commit}}")])
                .map_err(|problem| format!("cannot find this commit, which a shallow clone may lack ({problem})"))?
                .concat();
        let commit = commit.trim();
        let edited = git::records(&top, &["diff", "--name-only", "--no-renames", "--no-ext-diff", "-z", commit, "--"])?;
        let untracked = git::records(&top, &["ls-files", "--others", "--exclude-standard", "-z"])?;
        let changed: HashSet<_> = edited.into_iter().chain(untracked).collect();

        let mut blobs = Blobs::open(&top)?;
        let (mut ids, mut links) = (HashMap::new(), BTreeMap::new());
        for record in git::records(&top, &["ls-tree", "-r", "-z", commit])? {
            let Some((entry, path)) = record.split_once('\t') else { continue };
            match entry.split(' ').collect::<Vec<_>>()[..] {
                [LINK_MODE, _, id] => {
                    let text = String::from_utf8(blobs.read(id)?).ok().filter(|text| !text.starts_with('/'));
                    let target = text.and_then(|text| paths::join(paths::parent(path), &text));
                    links.extend(target.map(|target| (path.to_owned(), target)));
                }
                [_, "blob", id] => drop(ids.insert(path.to_owned(), id.to_owned())),
                _ => {}
            }
        }
        let (files, folder_links) = list(&ids, &links);

        // The disk has the other files, and gives them faster.
        ids.retain(|path, _| changed.contains(path));
        let blobs = Mutex::new(blobs);
        let load = move |path: &str| match ids.get(path) {
            Some(id) => blobs.lock().unwrap_or_else(PoisonError::into_inner).read(id),
            None => listing::read(&top.join(path)),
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

/// A commit's files, and its links to folders.
fn list(files: &HashMap<String, String>, links: &BTreeMap<String, String>) -> (Vec<Listed>, BTreeMap<String, String>) {
    let listed = |path: &String, target| Listed { path: path.clone(), target, access: Access::Writable };
    let mut listing: Vec<_> = files.keys().map(|path| listed(path, None)).collect();
    let mut folder_links = BTreeMap::new();
    for (path, first) in links {
        let target = std::iter::successors(Some(first), |target| links.get(*target)).take(HOPS).last().unwrap_or(first);
        if files.contains_key(target) {
            listing.push(listed(path, Some(target.clone())));
        } else {
            folder_links.insert(path.clone(), target.clone());
        }
    }
    listing.retain(|file| !paths::parent(&file.path).split('/').any(|name| name.starts_with('.')));
    (listing, folder_links)
}
