//! Which root modules a change affects.

use std::collections::{BTreeMap, BTreeSet};

use rayon::prelude::*;

use crate::finding::Change;
use crate::report::AffectedRoots;
use crate::terraform::{FileKind, FolderId, Overlay, Repository, paths};

/// For each changed file, the roots of every folder that holds it or links to it, or else the units that read it.
pub(super) fn affected_roots(repository: &Repository, changes: &[Change]) -> AffectedRoots {
    let folders_of = |change: &Change| match repository.file_at(&change.path) {
        Some(file) => {
            let overlay = Overlay::new(repository);
            let own = &repository.file(file).folders;
            let units = own.first().map(|folder| overlay.module(*folder).units_reading_file(file)).unwrap_or_default();
            let mut folders: Vec<_> = units.iter().map(|unit| unit.folder.id).collect();
            folders.extend(repository.supplied_by(file).filter(|_| units.is_empty()));
            if folders.is_empty() { own.clone() } else { folders }
        }
        None => repository.folder_at(paths::parent(&change.path)).into_iter().collect(),
    };
    let folders: BTreeSet<_> = changes.iter().flat_map(folders_of).collect();
    let roots: BTreeMap<_, _> = folders.into_par_iter().map(|folder| (folder, roots(repository, folder))).collect();
    let affected =
        |change| folders_of(change).iter().filter_map(|folder| roots.get(folder)).flatten().cloned().collect();
    changes.iter().map(|change| (change.path.clone(), affected(change))).collect()
}

fn roots(repository: &Repository, id: FolderId) -> Vec<String> {
    let folder = repository.folder(id);
    if !folder.is_module
        && folder
            .members
            .iter()
            .any(|(_, file)| matches!(repository.file(*file).kind, FileKind::Terragrunt | FileKind::Stack))
    {
        return vec![folder.path.clone()];
    }
    let overlay = Overlay::new(repository);
    let Some(module) = overlay.module(id).nearest_module() else { return Vec::new() };
    let mut planned = Vec::new();
    for root in module.roots() {
        // What is planned of a module that Terragrunt runs is its units.
        let units = root.units();
        if units.is_empty() {
            planned.push(root.path().to_owned());
        } else {
            planned.extend(units.iter().map(|unit| unit.folder.path().to_owned()));
        }
    }
    planned
}
