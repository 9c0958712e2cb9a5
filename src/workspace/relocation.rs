//! What a folder's move means on disk: the files that go with it, and the symbolic links that must lead elsewhere.

use std::fs;
use std::path::Path;

use super::{Listing, Workspace, cause, git, with_slashes};
use crate::finding::{Change, Failure, Fate};
use crate::terraform::paths::{self, FolderMove};

/// Adds these to `changes`, which are the edits that the move needs.
pub(crate) fn relocate(
    workspace: &Workspace,
    listing: &Listing,
    moved: &FolderMove,
    changes: &mut Vec<Change>,
) -> Result<(), Failure> {
    check(workspace, listing, moved)?;
    for link in &listing.links {
        changes.extend(redirected(&workspace.repo_root, link, moved));
    }
    changes.sort_by(|one, other| one.path.cmp(&other.path));
    let mut unchanged = shared_files(workspace, &moved.from)?;
    unchanged.retain(|path| changes.binary_search_by(|change| (*change.path).cmp(path)).is_err());
    changes.extend(unchanged.into_iter().map(|path| Change::new(path.into(), Some("".into()), "".into())));
    changes.sort_by(|one, other| one.path.cmp(&other.path));
    for change in changes.iter_mut().filter(|change| moved.takes(&change.path)) {
        change.fate = Fate::MovedTo(moved.after(&change.path).into());
    }
    Ok(())
}

fn check(workspace: &Workspace, listing: &Listing, moved: &FolderMove) -> Result<(), Failure> {
    let failure = |path: &str, problem: &str| Err(Failure::In(path.into(), problem.to_owned()));
    if workspace.repo_root.join(&moved.to).symlink_metadata().is_ok() {
        return failure(&moved.to, "this exists already; give the folder's whole new path");
    }
    if let Some(absent) = listing.absent.keys().filter(|path| moved.takes(path)).min() {
        return failure(
            absent,
            "this is outside the sparse checkout, and would stay behind; add it with `git sparse-checkout add`",
        );
    }
    Ok(())
}

/// The change to a link that would no longer lead to the same thing.
fn redirected(repo_root: &Path, link: &str, moved: &FolderMove) -> Option<Change> {
    let written =
        fs::read_link(repo_root.join(link)).ok().filter(|target| target.is_relative() && target.to_str().is_some())?;
    let written = with_slashes(&written);
    let wanted = moved.respelled(paths::parent(link), &written)?;
    Some(Change { is_link: true, ..Change::new(link.into(), Some(written.into()), wanted.into()) })
}

/// The files below a folder that belong in a patch. Those that git ignores move too, but unseen.
fn shared_files(workspace: &Workspace, folder: &str) -> Result<Vec<String>, Failure> {
    let failure = |problem: String| Failure::In(folder.into(), format!("cannot list this folder: {problem}"));
    let mut files = Vec::new();
    if workspace.is_git {
        let arguments =
            ["--literal-pathspecs", "ls-files", "-z", "-co", "--exclude-standard", "--deduplicate", "--", folder];
        files = git::records(&workspace.repo_root, &arguments).map_err(failure)?;
    } else {
        for entry in ignore::WalkBuilder::new(workspace.repo_root.join(folder)).standard_filters(false).build() {
            let entry = entry.map_err(|error| failure(error.io_error().map_or_else(|| error.to_string(), cause)))?;
            if entry.file_type().is_some_and(|kind| !kind.is_dir()) {
                files.extend(workspace.path_of(entry.path()));
            }
        }
    }
    let kind = |path: &String| workspace.repo_root.join(path).symlink_metadata().ok();
    if let Some(inner) = files.iter().find(|path| kind(path).is_some_and(|kind| kind.is_dir())) {
        return Err(Failure::In(
            inner.as_str().into(),
            "this is a repository of its own; move it with git first".into(),
        ));
    }
    // Git still lists a file whose deletion is not committed.
    files.retain(|path| kind(path).is_some());
    Ok(files)
}
