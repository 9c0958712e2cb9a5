//! Checks that each file or folder that a change makes would be a new one, under the name that it is given.
//!
//! Where the file system ignores case, as on Windows and macOS, `Main.tf` is `main.tf`. Writing the one would replace
//! the other, and undoing that would delete it.

use std::collections::{BTreeSet, HashMap};

use super::{Workspace, platform};
use crate::finding::{Failure, Outcome};
use crate::terraform::{Unlisted, paths};

/// What is asked of the file system, so that tests can stand in for one that ignores case.
trait Disk {
    /// As they are spelled on disk.
    fn names(&self, folder: &str) -> BTreeSet<String>;
    /// Whether the path leads to anything, however that is spelled.
    fn finds(&self, path: &str) -> bool;
}

impl Disk for Workspace {
    fn names(&self, folder: &str) -> BTreeSet<String> {
        self.file_names(folder).into_iter().collect()
    }

    fn finds(&self, path: &str) -> bool {
        self.repo_root.join(path).symlink_metadata().is_ok()
    }
}

pub(crate) fn check_new_names(workspace: &Workspace, outcome: &Outcome) -> Result<(), Failure> {
    let created = outcome.changes.iter().filter(|change| change.before.is_none()).map(|change| &*change.path);
    check(workspace, created.chain(outcome.folder_move().map(|moved| moved.to.as_str())))
}

fn check<'a>(disk: &impl Disk, new_paths: impl Iterator<Item = &'a str>) -> Result<(), Failure> {
    let has_name = |path: &&str| !matches!(paths::name(path), "" | "." | "..");
    // Each folder comes before what is in it.
    let with_folders: BTreeSet<_> = new_paths.flat_map(paths::ancestors).filter(has_name).collect();
    let mut listings = HashMap::new();
    let mut made = HashMap::new();
    for path in with_folders {
        let (folder, name) = (paths::parent(path), paths::name(path));
        let names = listings.entry(folder).or_insert_with(|| disk.names(folder));
        if names.contains(name) {
            continue;
        }
        if !platform::is_ordinary_name(name) {
            return Err(Failure::In(path.into(), "this system does not allow this name; choose another".to_owned()));
        }
        // A folder that cannot be listed says nothing about spelling.
        if !names.is_empty() && disk.finds(path) {
            let twin = names.iter().find(|other| other.to_lowercase() == name.to_lowercase());
            return Err(clash(path, twin.map_or("a name that exists", String::as_str)));
        }
        if let Some(twin) = made.insert(path.to_lowercase(), name)
            && ignores_case(disk, folder)
        {
            return Err(clash(path, twin));
        }
    }
    Ok(())
}

/// Tries a name in the other case, in the nearest folder that has one to try. With none, it is safer to say yes.
fn ignores_case(disk: &impl Disk, folder: &str) -> bool {
    for folder in paths::ancestors(folder) {
        let names = disk.names(folder);
        let mut respelled = names.iter().flat_map(|name| [name.to_ascii_uppercase(), name.to_ascii_lowercase()]);
        if let Some(unlisted) = respelled.find(|name| !names.contains(name)) {
            return disk.finds(&paths::child(folder, &unlisted));
        }
    }
    true
}

fn clash(path: &str, twin: &str) -> Failure {
    let problem = format!("this file system cannot tell this name from {twin}; spell it the same, or choose another");
    Failure::In(path.into(), problem)
}

#[cfg(test)]
mod tests {
    use super::*;

    const FILES: [&str; 2] = ["main.tf", "modules/queue/main.tf"];
    const CLASHES: [(&[&str], &str, &str); 6] = [
        (&["Main.tf"], "Main.tf", "main.tf"),
        (&["modules/Queue"], "modules/Queue", "queue"),
        (&["modules/Queue/extra.tf"], "modules/Queue", "queue"),
        (&["Modules/topic/main.tf"], "Modules", "modules"),
        (&["Extra.tf", "extra.tf"], "extra.tf", "Extra.tf"),
        (&["new/App/a.tf", "new/app/b.tf"], "new/app", "App"),
    ];

    /// Holds [`FILES`].
    struct IgnoringCase;

    impl IgnoringCase {
        fn entries() -> impl Iterator<Item = &'static str> {
            FILES.into_iter().flat_map(paths::ancestors).filter(|path| !path.is_empty())
        }
    }

    impl Disk for IgnoringCase {
        fn names(&self, folder: &str) -> BTreeSet<String> {
            let inside = Self::entries().filter(|path| paths::parent(path).eq_ignore_ascii_case(folder));
            inside.map(|path| paths::name(path).to_owned()).collect()
        }

        fn finds(&self, path: &str) -> bool {
            Self::entries().any(|entry| entry.eq_ignore_ascii_case(path))
        }
    }

    #[test]
    fn a_name_that_differs_only_in_case_is_refused_where_case_is_ignored() {
        for (new_paths, refused, twin) in CLASHES {
            assert_eq!(check(&IgnoringCase, new_paths.iter().copied()), Err(clash(refused, twin)));
        }
    }

    #[test]
    fn other_names_are_allowed_there() {
        let new_paths = ["Extra.tf", "modules/queue/extra.tf", "modules/Topic/main.tf", "modules/Topic/outputs.tf"];
        assert_eq!(check(&IgnoringCase, new_paths.into_iter()), Ok(()));
    }

    #[test]
    fn the_real_file_system_refuses_those_names_only_if_it_ignores_case() -> std::io::Result<()> {
        let top = tempfile::tempdir()?;
        std::fs::create_dir_all(top.path().join("modules/queue"))?;
        for file in FILES {
            std::fs::write(top.path().join(file), "")?;
        }
        let workspace = Workspace { repo_root: top.path().to_owned(), is_git: false };
        for (new_paths, ..) in CLASHES {
            assert_eq!(check(&workspace, new_paths.iter().copied()).is_err(), top.path().join("MAIN.TF").exists());
        }
        Ok(())
    }
}
