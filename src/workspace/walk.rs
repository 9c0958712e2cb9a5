//! Finds a repository's files, in parallel. It reads the folders itself, because a module's ignored files have to be
//! listed too, and a ready-made walker drops them.

use std::collections::{BTreeMap, HashMap};
use std::fs::{self, FileType};
use std::io;
use std::sync::{Mutex, PoisonError};

use rayon::prelude::*;

use super::ignores::{Ignores, Tracked};
use super::{Listing, Workspace, cause};
use crate::terraform::{Access, FileKind, Listed, paths};

struct Walker<'a> {
    workspace: &'a Workspace,
    heeds_ignores: bool,
    tracked: Tracked<'a>,
    found: Mutex<Found>,
}

#[derive(Default)]
struct Found {
    files: Vec<Listed>,
    links: Vec<(String, Access)>,
    unreadable: Vec<(String, String)>,
}

/// What a folder hands down to all that is in it.
#[derive(Clone, Copy, Default)]
struct Standing {
    matches_pattern: bool,
    /// In a submodule, or in another clone.
    is_foreign: bool,
}

pub(super) fn walk(workspace: &Workspace, heeds_ignores: bool) -> Listing {
    let walker = Walker { workspace, heeds_ignores, tracked: Tracked::new(workspace), found: Mutex::default() };
    let personal = Ignores::personal(workspace);
    walker.visit("", &personal, Standing::default());
    let Found { mut files, links, mut unreadable } = walker.with_found(std::mem::take);
    let folder_links = walker.follow(links, &mut files, &personal);
    unreadable.sort();
    Listing { top: workspace.top.clone(), files, folder_links, unreadable }
}

impl Walker<'_> {
    fn with_found<T>(&self, action: impl FnOnce(&mut Found) -> T) -> T {
        action(&mut self.found.lock().unwrap_or_else(PoisonError::into_inner))
    }

    fn visit(&self, folder: &str, outer: &Ignores<'_>, mut standing: Standing) {
        let entries = match self.entries(folder) {
            Ok(entries) => entries,
            Err(error) => {
                let problem = format!("cannot list this folder: {}", cause(&error));
                return self.with_found(|found| found.unreadable.push((folder.to_owned(), problem)));
            }
        };
        let has = |wanted: &str| entries.iter().any(|(name, _)| name == wanted);
        standing.is_foreign |= self.workspace.is_git && !folder.is_empty() && has(".git");
        let own = entries.iter().any(|(name, kind)| name == ".gitignore" && kind.is_file());
        let own = own.then(|| outer.within(&self.workspace.top, folder));
        let ignores = own.as_ref().unwrap_or(outer);

        let (mut files, mut links, mut folders) = (Vec::new(), Vec::new(), Vec::new());
        for (name, kind) in &entries {
            let may_be_folder = !kind.is_file() && !name.starts_with('.');
            if !may_be_folder && FileKind::of(name).is_none() {
                continue;
            }
            let path = paths::child(folder, name);
            let standing = self.standing(&path, kind.is_dir(), ignores, standing);
            match self.access(&path, standing) {
                access if kind.is_file() => files.push(Listed { path, target: None, access }),
                access if kind.is_symlink() => links.push((path, access)),
                Access::Ignored => {}
                _ if kind.is_dir() && may_be_folder => folders.push((path, standing)),
                _ => {}
            }
        }
        self.with_found(|found| {
            found.files.append(&mut files);
            found.links.append(&mut links);
        });
        folders.par_iter().for_each(|(path, standing)| self.visit(path, ignores, *standing));
    }

    fn entries(&self, folder: &str) -> io::Result<Vec<(String, FileType)>> {
        let mut entries = Vec::new();
        for entry in fs::read_dir(self.workspace.top.join(folder))? {
            let entry = entry?;
            let kind = entry.file_type()?;
            match entry.file_name().into_string() {
                Ok(name) => entries.push((name, kind)),
                Err(name) if kind.is_dir() || FileKind::of(&name.to_string_lossy()).is_some() => {
                    let path = paths::child(folder, &name.to_string_lossy());
                    self.with_found(|found| found.unreadable.push((path, "this name is not UTF-8".to_owned())));
                }
                Err(_) => {}
            }
        }
        Ok(entries)
    }

    fn standing(&self, path: &str, is_folder: bool, ignores: &Ignores<'_>, outer: Standing) -> Standing {
        let matches_pattern = outer.matches_pattern || (self.heeds_ignores && ignores.matches(path, is_folder));
        Standing { matches_pattern, ..outer }
    }

    fn access(&self, path: &str, standing: Standing) -> Access {
        if standing.matches_pattern && !self.tracked.holds(path) {
            Access::Ignored
        } else if standing.is_foreign || paths::name(path).starts_with('.') {
            Access::Excluded
        } else {
            Access::Writable
        }
    }

    /// Adds the links to files, and returns those to folders.
    fn follow(
        &self,
        links: Vec<(String, Access)>,
        files: &mut Vec<Listed>,
        personal: &Ignores<'_>,
    ) -> BTreeMap<String, String> {
        let mut folder_links = BTreeMap::new();
        if links.is_empty() {
            return folder_links;
        }
        let mut known: HashMap<_, _> = files.iter().map(|file| (file.path.clone(), file.access)).collect();
        for (path, own) in links {
            let place = self.workspace.top.join(&path).canonicalize().ok();
            let target = place.as_ref().and_then(|place| self.workspace.inner(place));
            if place.is_some_and(|place| place.is_dir()) {
                folder_links.extend(target.map(|target| (path, target)));
            } else if FileKind::of(paths::name(&path)).is_some() {
                let judge = |target: &String| self.judge(target, "", personal, Standing::default());
                let access = match &target {
                    Some(target) => *known.entry(target.clone()).or_insert_with_key(judge),
                    None if own == Access::Ignored => own,
                    None => Access::Outside,
                };
                files.push(Listed { path, target, access });
            }
        }
        folder_links
    }

    /// The access to a file below `folder` that the walk passed by, as only a link makes it matter.
    fn judge(&self, target: &str, folder: &str, outer: &Ignores<'_>, mut standing: Standing) -> Access {
        let Some(path) = paths::ancestors(target).take_while(|path| *path != folder).last() else {
            return self.access(target, standing);
        };
        let top = &self.workspace.top;
        standing.is_foreign |= self.workspace.is_git && !folder.is_empty() && top.join(folder).join(".git").exists();
        let ignores = outer.within(top, folder);
        let standing = self.standing(path, path != target, &ignores, standing);
        match self.access(path, standing) {
            Access::Writable => self.judge(target, path, &ignores, standing),
            access => access,
        }
    }
}
