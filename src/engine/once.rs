//! Keeps a rule with `once` from matching its own result.
//!
//! The first pass finds every site. A later one takes only those that had to wait, known by their original place:
//!
//! ```hcl
//! upper(upper(a))    # the inner call is rewritten first, and the outer waits for the next pass
//! ```

use std::cmp::Reverse;
use std::collections::HashSet;
use std::sync::Arc;

use super::change_set::{ChangeSet, Version};
use super::pending::PendingFinding;
use crate::text::Span;

#[derive(PartialEq, Eq, Hash)]
pub(super) struct OriginalRange {
    path: Arc<str>,
    span: Span,
}

impl OriginalRange {
    pub fn of(finding: &PendingFinding, changes: &ChangeSet) -> Self {
        let place = changes.follow(&finding.place, Version::Original);
        Self { path: place.path, span: place.span }
    }
}

/// The findings that are due, with inner ones first. `waiting` is `None` in the first pass.
pub(super) fn due(
    mut findings: Vec<PendingFinding>,
    waiting: Option<&HashSet<OriginalRange>>,
    changes: &ChangeSet,
) -> Vec<PendingFinding> {
    if let Some(waiting) = waiting {
        findings.retain(|finding| waiting.contains(&OriginalRange::of(finding, changes)));
    }
    findings
        .sort_by_key(|finding| (finding.place.path.clone(), finding.place.span.end, Reverse(finding.place.span.start)));
    findings
}
