//! Takes back the constraint that an upgrade gave a module, where it then found nothing to change.
//!
//! A recipe must raise a version before it can rewrite for it, so it cannot know beforehand which modules need one.

use std::collections::{BTreeMap, BTreeSet};

use super::change_set::ChangeSet;
use super::pending::{Decision, PendingFinding, Status};
use crate::terraform::{FolderId, Overlay, Repository};

pub(super) fn take_back_needless(repository: &Repository, findings: &mut Vec<PendingFinding>, changes: &mut ChangeSet) {
    let is_made = |finding: &&PendingFinding| matches!(finding.status, Status::HasFix { decision: Decision::Make, .. });
    let mut spared: BTreeSet<_> =
        findings.iter().filter(is_made).filter(|one| one.effects.only_adds_floor).map(|one| one.module).collect();
    if spared.is_empty() {
        return;
    }
    let overlay = Overlay::new(repository);
    let unedited = Overlay::new(repository.unedited());
    // A later step of the recipe raises the new constraint, and that is no reason to keep it either.
    let is_of_floor = |finding: &PendingFinding| {
        let Some(provider) = &finding.effects.raised_provider else { return false };
        let folder = repository.unedited().folder_at(&repository.folder(finding.module).path);
        spared.contains(&finding.module)
            && folder.is_some_and(|folder| unedited.module(folder).constraints(provider).is_empty())
    };
    let mut busy = BTreeSet::new();
    let mut editors: BTreeMap<_, BTreeSet<Option<FolderId>>> = BTreeMap::new();
    for finding in findings.iter() {
        let is_floor = is_of_floor(finding);
        if !is_floor && !finding.is_note() && finding.effects.raised_provider.is_none() {
            busy.insert(finding.module);
        }
        if !is_made(&finding) {
            continue;
        }
        for file in finding.edits() {
            editors.entry(file.path.clone()).or_default().insert(is_floor.then_some(finding.module));
        }
    }
    let floors: Vec<_> = findings.iter().map(is_of_floor).collect();
    // A root's constraint serves the modules that it calls.
    spared.retain(|id| overlay.module(*id).transitive_callees().iter().all(|module| !busy.contains(&module.id)));
    for modules in editors.values().filter(|modules| modules.len() > 1) {
        spared.retain(|id| !modules.contains(&Some(*id)));
    }
    for (path, modules) in editors {
        if modules.iter().all(|module| module.is_some_and(|id| spared.contains(&id))) {
            changes.forget(&path);
        }
    }
    let mut floors = floors.into_iter();
    findings.retain(|finding| !(floors.next() == Some(true) && spared.contains(&finding.module)));
}
