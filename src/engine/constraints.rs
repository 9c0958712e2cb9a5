//! The second opinion on version constraints. A root and its child must rise at once, and perhaps by different rules, so
//! it is given on all of a run's fixes together.

use std::collections::{BTreeMap, BTreeSet};

use rayon::prelude::*;

use super::change_set::{ChangeSet, Version};
use super::pending::PendingFinding;
use crate::finding::FileEdit;
use crate::reason::{Reason, reason};
use crate::terraform::diagnose::{VersionConflict, version_conflicts};
use crate::terraform::{FolderId, Overlay, Repository, paths};
use crate::text::{Edit, Patch, Span};

/// For each module whose constraints must not change, the error that the change would add.
pub(super) type Conflicts = BTreeMap<FolderId, Reason>;

/// Notes in which modules a fix changes the blocks that have constraints, and refuses it if that led to a conflict.
pub(super) fn check(overlay: &Overlay<'_>, finding: &mut PendingFinding, conflicts: &Conflicts) {
    let repository = overlay.repository();
    let mut modules = Vec::new();
    for file in finding.edits().iter().filter(|file| may_change_constraint(overlay, file)) {
        match repository.file_at(&file.path) {
            Some(id) => modules.extend(&repository.file(id).folders),
            None => modules.extend(repository.folder_at(paths::parent(&file.path))),
        }
    }
    for file in finding.edits().iter().filter(|file| file.path.ends_with(".hcl")) {
        if repository.sharers(&file.path, &file.patch).contains(&finding.module) {
            modules.push(finding.module);
        }
    }
    if let Some(error) = modules.iter().find_map(|module| conflicts.get(module)) {
        // No consent makes this right, since the root could not even be initialised.
        return finding.refuse(reason!(
            "with this change ",
            *error,
            "; raise those together, or widen the one in the shared module"
        ));
    }
    finding.constrained = modules;
}

fn may_change_constraint(overlay: &Overlay<'_>, file: &FileEdit) -> bool {
    let spans: Vec<_> = file.patch.edits().iter().map(|edit| edit.span).collect();
    let touched = overlay.original(&file.path).map(|document| document.items_touching(&spans)).unwrap_or_default();
    touched.iter().any(|block| matches!(block.name(), "terraform" | "provider"))
        || file.patch.edits().iter().any(|edit| edit.text.contains("required_"))
}

/// The conflicts that the repository has now, and did not have before the run.
pub(super) fn added_conflicts(
    repository: &Repository,
    changes: &ChangeSet,
    constrained: &BTreeSet<FolderId>,
) -> Conflicts {
    let roots_of =
        |id: &FolderId| Overlay::new(repository).module(*id).roots().iter().map(|root| root.id).collect::<Vec<_>>();
    let roots: BTreeSet<_> = constrained.par_iter().flat_map_iter(roots_of).collect();
    let found: Vec<_> = roots.par_iter().flat_map_iter(|root| added_in_root(repository, changes, *root)).collect();
    let mut conflicts = Conflicts::new();
    for mut conflict in found {
        for place in conflict.message.places_mut() {
            *place = changes.follow(place, Version::Original);
        }
        for module in conflict.modules.iter().filter(|module| constrained.contains(module)) {
            conflicts.entry(*module).or_insert_with(|| conflict.message.clone());
        }
    }
    conflicts
}

fn added_in_root(repository: &Repository, changes: &ChangeSet, root: FolderId) -> Vec<VersionConflict> {
    let overlay = Overlay::new(repository);
    let mut conflicts = version_conflicts(overlay.module(root));
    if conflicts.is_empty() {
        return conflicts;
    }
    // The overlay takes the changes back again.
    let modules = overlay.module(root).transitive_callees();
    for document in modules.into_iter().flat_map(|module| module.documents()).collect::<Vec<_>>() {
        if let Some(change) = changes.get(document.path())
            && overlay.is_current(document)
        {
            let undo = Edit::replace(Span::new(0, change.after.len()), change.before.as_deref().unwrap_or_default());
            overlay.stage(document.path().clone(), Patch::new(vec![undo]).unwrap_or_default());
        }
    }
    let before = version_conflicts(overlay.module(root));
    conflicts.retain(|conflict| before.iter().all(|old| old.provider != conflict.provider));
    conflicts
}
