//! Which root modules a change reaches.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use rayon::prelude::*;

use crate::finding::Change;
use crate::terraform::{FileKind, FolderId, Overlay, Repository, paths};

/// For each changed file, the roots of every folder that holds it or links to it.
pub(super) fn reach(repository: &Repository, changes: &[Change]) -> BTreeMap<Arc<str>, BTreeSet<String>> {
    let folders_of = |change: &Change| match repository.file_at(&change.path) {
        Some(file) => repository.file(file).folders.clone(),
        None => repository.folder_at(paths::parent(&change.path)).into_iter().collect(),
    };
    let folders: BTreeSet<_> = changes.iter().flat_map(folders_of).collect();
    let roots: BTreeMap<_, _> = folders.into_par_iter().map(|folder| (folder, roots(repository, folder))).collect();
    let reached =
        |change| folders_of(change).iter().filter_map(|folder| roots.get(folder)).flatten().cloned().collect();
    changes.iter().map(|change| (change.path.clone(), reached(change))).collect()
}

fn roots(repository: &Repository, id: FolderId) -> Vec<String> {
    let (overlay, folder) = (Overlay::new(repository), repository.folder(id));
    if !folder.is_module && folder.members.iter().any(|(_, file)| repository.file(*file).kind == FileKind::Terragrunt) {
        return vec![folder.path.clone()];
    }
    let roots = overlay.module(id).nearest_module().into_iter().flat_map(|module| module.roots());
    // What is planned of a module that Terragrunt runs is its units.
    let planned = roots.flat_map(|root| {
        Some(root.units())
            .filter(|units| !units.is_empty())
            .map_or(vec![root], |units| units.iter().map(|unit| unit.folder).collect())
    });
    planned.map(|folder| folder.path().to_owned()).collect()
}
