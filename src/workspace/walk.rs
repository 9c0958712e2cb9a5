//! Finds a repository's files, in parallel. It reads the folders itself, because a module's ignored files have to be
//! listed too, and a ready-made walker drops them.

use std::collections::{BTreeMap, HashMap};
use std::fs::{self, FileType};
use std::io;
use std::sync::{Mutex, PoisonError};

use rayon::prelude::*;

use super::ignores::{Ignores, Tracked};
use super::listing::Unreadable;
use super::{IgnoreFiles, Listing, Workspace, cause, sparse};
use crate::terraform::{Access, FileKind, Listed, paths};

struct Walker<'a> {
    workspace: &'a Workspace,
    ignore_files: IgnoreFiles,
    tracked: Tracked<'a>,
    found: Mutex<Found>,
}

#[derive(Default)]
struct Found {
    files: Vec<Listed>,
    links: Vec<Link>,
    unreadable: Vec<Unreadable>,
}

/// A symbolic link, which is followed once all files are known.
struct Link {
    path: String,
    /// Of the link itself, and not of its target.
    access: Access,
}

/// What a folder hands down to all that is in it.
#[derive(Clone, Copy, Default)]
struct Inherited {
    matches_pattern: bool,
    /// In a submodule, or in another clone.
    is_foreign: bool,
    /// In a folder whose name starts with a dot.
    is_hidden: bool,
}

pub(super) fn walk(workspace: &Workspace, ignore_files: IgnoreFiles) -> Result<Listing, String> {
    let walker = Walker { workspace, ignore_files, tracked: Tracked::new(workspace), found: Mutex::default() };
    let personal = Ignores::personal(workspace);
    walker.visit("", &personal, Inherited::default());
    let Found { mut files, links, mut unreadable } = walker.with_found(std::mem::take);
    let all_links = links.iter().filter(|link| link.access != Access::Ignored).map(|link| link.path.clone()).collect();
    let folder_links = walker.follow(links, &mut files, &personal);
    unreadable.sort();
    if let Some(error) = walker.tracked.into_error() {
        return Err(error);
    }
    let absent = sparse::absent_files(workspace)?;
    files.extend(absent.keys().map(|path| Listed { path: path.clone(), target: None, access: Access::Absent }));
    Ok(Listing { repo_root: workspace.repo_root.clone(), files, folder_links, links: all_links, unreadable, absent })
}

/// Whether a folder of this name holds only copies, which call nothing that they could break.
pub(super) fn is_cache(name: &str) -> bool {
    name == ".git" || name == ".external_modules" || name.starts_with(".terraform") || name.starts_with(".terragrunt-")
}

impl Walker<'_> {
    fn with_found<T>(&self, action: impl FnOnce(&mut Found) -> T) -> T {
        action(&mut self.found.lock().unwrap_or_else(PoisonError::into_inner))
    }

    fn add_unreadable(&self, path: String, problem: String) {
        self.with_found(|found| found.unreadable.push(Unreadable { path, problem }));
    }

    fn visit(&self, folder: &str, outer: &Ignores<'_>, mut inherited: Inherited) {
        let entries = match self.entries(folder) {
            Ok(entries) => entries,
            Err(_) if inherited.is_hidden => return,
            Err(error) => {
                self.add_unreadable(folder.to_owned(), format!("cannot list this folder: {}", cause(&error)));
                return;
            }
        };
        let has = |wanted: &str| entries.iter().any(|(name, _)| name == wanted);
        inherited.is_foreign |= self.workspace.is_git && !folder.is_empty() && has(".git");
        let has_gitignore = entries.iter().any(|(name, kind)| name == ".gitignore" && kind.is_file());
        let own = has_gitignore.then(|| outer.within(&self.workspace.repo_root, folder));
        let ignores = own.as_ref().unwrap_or(outer);

        let mut files = Vec::new();
        let mut links = Vec::new();
        let mut folders = Vec::new();
        for (name, kind) in &entries {
            let may_be_folder =
                !kind.is_file() && (!name.starts_with('.') || (self.workspace.is_git && !is_cache(name)));
            if !may_be_folder && FileKind::of(name).is_none() {
                continue;
            }
            let path = paths::child(folder, name);
            let inherited = self.inherit(&path, kind.is_dir(), ignores, inherited);
            if inherited.is_hidden && !kind.is_dir() && (!kind.is_file() || !self.tracked.holds(&path)) {
                continue;
            }
            // Nobody tracks a hidden folder that is ignored too, and asking git would slow every run down.
            if inherited.is_hidden && inherited.matches_pattern && kind.is_dir() {
                continue;
            }
            let access =
                if kind.is_dir() && inherited.is_hidden { Access::Hidden } else { self.access(&path, inherited) };
            if kind.is_file() {
                files.push(Listed { path, target: None, access });
            } else if kind.is_symlink() {
                links.push(Link { path, access });
            } else if kind.is_dir() && may_be_folder && access != Access::Ignored {
                folders.push((path, inherited));
            }
        }
        self.with_found(|found| {
            found.files.append(&mut files);
            found.links.append(&mut links);
        });
        folders.par_iter().for_each(|(path, inherited)| self.visit(path, ignores, *inherited));
    }

    fn entries(&self, folder: &str) -> io::Result<Vec<(String, FileType)>> {
        let mut entries = Vec::new();
        for entry in fs::read_dir(self.workspace.repo_root.join(folder))? {
            let entry = entry?;
            let kind = entry.file_type()?;
            match entry.file_name().into_string() {
                Ok(name) => entries.push((name, kind)),
                Err(name) if kind.is_dir() || FileKind::of(&name.to_string_lossy()).is_some() => {
                    let path = paths::child(folder, &name.to_string_lossy());
                    self.add_unreadable(path, "this name is not UTF-8; rename it".to_owned());
                }
                Err(_) => {}
            }
        }
        Ok(entries)
    }

    fn inherit(&self, path: &str, is_folder: bool, ignores: &Ignores<'_>, outer: Inherited) -> Inherited {
        let matches_pattern =
            outer.matches_pattern || (self.ignore_files == IgnoreFiles::Respect && ignores.matches(path, is_folder));
        let is_hidden = outer.is_hidden || (is_folder && paths::name(path).starts_with('.'));
        Inherited { matches_pattern, is_hidden, ..outer }
    }

    fn access(&self, path: &str, inherited: Inherited) -> Access {
        if inherited.matches_pattern && !self.tracked.holds(path) {
            Access::Ignored
        } else if inherited.is_foreign || paths::name(path).starts_with('.') {
            Access::Excluded
        } else if inherited.is_hidden {
            Access::Hidden
        } else {
            Access::Writable
        }
    }

    /// Adds the links to files, and returns those to folders.
    fn follow(&self, links: Vec<Link>, files: &mut Vec<Listed>, personal: &Ignores<'_>) -> BTreeMap<String, String> {
        let mut folder_links = BTreeMap::new();
        if links.is_empty() {
            return folder_links;
        }
        let mut known: HashMap<_, _> = files.iter().map(|file| (file.path.clone(), file.access)).collect();
        for Link { path, access: own } in links {
            let place = dunce::canonicalize(self.workspace.repo_root.join(&path)).ok();
            let target = place.as_ref().and_then(|place| self.workspace.path_of(place));
            let is_broken = place.is_none();
            if place.is_some_and(|place| place.is_dir()) {
                if let Some(target) = target {
                    folder_links.insert(path, target);
                }
            } else if is_broken && FileKind::of(paths::name(&path)) == Some(FileKind::Variables) {
                // Each user makes the target for themselves, with their own values.
            } else if FileKind::of(paths::name(&path)).is_some() {
                let work_out = |target: &String| self.unlisted_access(target, "", personal, Inherited::default());
                let access = match &target {
                    Some(target) => *known.entry(target.clone()).or_insert_with_key(work_out),
                    None if own == Access::Ignored => own,
                    None => Access::Outside,
                };
                files.push(Listed { path, target, access });
            }
        }
        folder_links
    }

    /// The access to a link's target that the walk did not list. It goes down from `folder` one name at a time, as the
    /// walk would have.
    fn unlisted_access(&self, target: &str, folder: &str, outer: &Ignores<'_>, mut inherited: Inherited) -> Access {
        let Some(path) = paths::ancestors(target).take_while(|path| *path != folder).last() else {
            return self.access(target, inherited);
        };
        let repo_root = &self.workspace.repo_root;
        inherited.is_foreign |=
            self.workspace.is_git && !folder.is_empty() && repo_root.join(folder).join(".git").exists();
        let ignores = outer.within(repo_root, folder);
        let inherited = self.inherit(path, path != target, &ignores, inherited);
        match self.access(path, inherited) {
            Access::Writable => self.unlisted_access(target, path, &ignores, inherited),
            access => access,
        }
    }
}
