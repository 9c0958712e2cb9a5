//! Code that is part of several modules, by a link or through Terragrunt, is edited only if every one of them wants the same edit.

use std::collections::{BTreeSet, HashMap};
use std::sync::Arc;

use super::pending::PendingFinding;
use super::search_scope::Modules;
use crate::finding::FileEdit;
use crate::reason::{Reason, listed, reason};
use crate::terraform::{FolderId, Repository, paths};
use crate::text::Edit;

/// One way to edit a linked file.
#[derive(PartialEq, Eq, Hash)]
struct SharedEdit {
    path: Arc<str>,
    edits: Vec<Edit>,
}

/// The modules for which a shared edit is right, and what any of their fixes assumes.
#[derive(Default)]
struct Support {
    modules: BTreeSet<FolderId>,
    assumptions: Vec<Reason>,
}

pub(super) fn check_links(repository: &Repository, findings: &mut [PendingFinding]) {
    // A refusal may leave another module's fix without its partner.
    let mut has_changed = true;
    while has_changed {
        let support = gather_support(repository, findings);
        has_changed = false;
        for finding in findings.iter_mut() {
            has_changed |= check_fix(repository, finding, &support);
        }
    }
}

/// Adds the modules that share a file with any of `folders`. Tried without them, a fix in that file would lack their word.
pub(super) fn add_sharers(repository: &Repository, modules: &Modules, folders: &mut BTreeSet<FolderId>) {
    let mut open: Vec<_> = folders.iter().copied().collect();
    let mut seen = BTreeSet::new();
    while let Some(folder) = open.pop() {
        for id in modules.get(&folder).into_iter().flatten() {
            if !seen.insert(*id) {
                continue;
            }
            for sharer in &repository.file(*id).folders {
                if folders.insert(*sharer) {
                    open.push(*sharer);
                }
            }
        }
    }
}

fn gather_support(repository: &Repository, findings: &[PendingFinding]) -> HashMap<SharedEdit, Support> {
    let mut all: HashMap<SharedEdit, Support> = HashMap::new();
    for finding in findings {
        for edit in finding.edits().iter().filter(|edit| !repository.sharers(&edit.path, &edit.patch).is_empty()) {
            let support = all.entry(SharedEdit::of(edit)).or_default();
            support.modules.insert(finding.module);
            support.modules.extend(&finding.effects.covered);
            for assumption in &finding.effects.assumptions {
                if !support.assumptions.contains(assumption) {
                    support.assumptions.push(assumption.clone());
                }
            }
        }
    }
    all
}

/// Returns whether it changed the finding.
fn check_fix(repository: &Repository, finding: &mut PendingFinding, all: &HashMap<SharedEdit, Support>) -> bool {
    for edit in finding.edits() {
        let Some(support) = all.get(&SharedEdit::of(edit)) else { continue };
        let mut others = repository.sharers(&edit.path, &edit.patch);
        others.retain(|folder| !support.modules.contains(folder));
        if !others.is_empty() {
            let path = &edit.path;
            let is_link = repository.file_at(path).is_some_and(|id| repository.file(id).folders.len() > 1);
            let how = if is_link { "is linked into" } else { "supplies this code to" };
            let others = listed(others.iter().map(|folder| paths::shown(&repository.folder(*folder).path)));
            finding.refuse(reason!(
                "{path} {how} {others} as well, where the same edit is not known to be right; \
                 run on all of them together, or edit it by hand"
            ));
            return true;
        }
        if finding.is_safe() && !support.assumptions.is_empty() {
            finding.effects.assumptions = support.assumptions.clone();
            return true;
        }
    }
    false
}

impl SharedEdit {
    fn of(edit: &FileEdit) -> Self {
        Self { path: edit.path.clone(), edits: edit.patch.edits().to_vec() }
    }
}
