//! The meaning of `holds = true`: while a site of such a rule is left, versions stay as they are.
//!
//! ```hcl
//! output "name" { value = aws_db_instance.main.id }   # means something else from provider 5 on
//! ```
//!
//! If that reader cannot be rewritten, raising the provider would change the output in silence. So the version stays in
//! its module, and in every module that is planned together with it.

use std::collections::{BTreeMap, BTreeSet};

use super::pending::PendingFinding;
use crate::reason::FileRange;
use crate::terraform::{FolderId, Overlay, Repository};

#[derive(Default)]
pub(super) struct Holds {
    /// Each module whose versions must stay, with the site that keeps it so.
    pub modules: BTreeMap<FolderId, FileRange>,
    /// The modules whose callees are all among those.
    spread_from: BTreeSet<FolderId>,
}

impl Holds {
    /// Takes in the findings that a rule with `holds` has left.
    pub fn add(&mut self, repository: &Repository, left: &[PendingFinding]) {
        let overlay = Overlay::new(repository);
        let mut done = BTreeSet::new();
        for finding in left {
            if finding.is_note() || !done.insert(finding.module) {
                continue;
            }
            for caller in overlay.module(finding.module).transitive_callers() {
                if !self.spread_from.insert(caller.id) {
                    continue;
                }
                for module in caller.transitive_callees() {
                    self.modules.entry(module.id).or_insert_with(|| finding.place.clone());
                }
            }
        }
    }
}

/// Sites outside the run's paths cannot be fixed by it, and hold the version all the same.
pub(super) fn outside_paths(mut findings: Vec<PendingFinding>) -> Vec<PendingFinding> {
    findings.retain(|finding| !finding.is_note());
    for finding in findings.iter_mut().filter(|finding| finding.has_fix()) {
        finding.refuse("it is outside the paths of this run; include its folder in them".into());
    }
    findings
}
