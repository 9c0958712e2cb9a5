//! Findings while the run goes on. Later fixes may still move their places.

use std::sync::Arc;

use super::change_set::{ChangeSet, Locator, Version};
use crate::finding::{FileEdit, Finding, Fix, Verdict};
use crate::reason::{FileRange, Reason, reason};
use crate::terraform::FolderId;
use crate::text;
use crate::verbs::{Effects, Leftover};

/// What a rule made of one site.
#[derive(Clone)]
pub(super) struct PendingFinding {
    pub codemod: Arc<str>,
    pub module: FolderId,
    pub place: FileRange,
    pub message: Reason,
    pub status: Status,
    pub effects: Effects,
    pub review: Review,
    /// The modules whose version constraints its fix may change.
    pub constrained: Vec<FolderId>,
}

/// Whether a fix has had its second opinion.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Review {
    Due,
    Done,
    /// It is sound by itself, but not together with earlier fixes of this pass.
    MustWait,
}

#[derive(Clone)]
pub(super) enum Status {
    HasFix {
        edits: Vec<FileEdit>,
        decision: Decision,
    },
    /// A rule that only reports gives no reason.
    Unfixed(Option<Reason>),
    Note,
}

/// What becomes of a fix. Each starts out as one to make.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Decision {
    Make,
    Hold,
    Decline,
}

impl PendingFinding {
    /// The edits of its fix. Empty if it has none.
    pub fn edits(&self) -> &[FileEdit] {
        match &self.status {
            Status::HasFix { edits, .. } => edits,
            Status::Unfixed(_) | Status::Note => &[],
        }
    }

    pub fn has_fix(&self) -> bool {
        !self.edits().is_empty() || self.effects.folder_move.is_some()
    }

    pub fn only_deletes(&self) -> bool {
        self.edits().iter().flat_map(|file| file.patch.edits()).all(|edit| edit.text.is_empty())
    }

    pub fn is_note(&self) -> bool {
        matches!(self.status, Status::Note)
    }

    pub fn is_safe(&self) -> bool {
        self.effects.assumptions.is_empty() && self.effects.leftovers.is_empty()
    }

    pub fn decide(&mut self, new: Decision) {
        if let Status::HasFix { decision, .. } = &mut self.status {
            *decision = new;
        }
    }

    pub fn refuse(&mut self, reason: Reason) {
        self.status = Status::Unfixed(Some(reason));
        self.effects.assumptions.clear();
        self.effects.leftovers.clear();
        self.effects.folder_move = None;
    }

    /// Every place that its reasons point at.
    pub fn related_places(&mut self) -> impl Iterator<Item = &mut FileRange> {
        let refusal = match &mut self.status {
            Status::Unfixed(reason) => reason.as_mut(),
            Status::HasFix { .. } | Status::Note => None,
        };
        let Effects { assumptions, notes, leftovers, .. } = &mut self.effects;
        let left = leftovers.iter_mut().flat_map(|Leftover { place, message }| message.places_mut().chain([place]));
        refusal
            .into_iter()
            .chain([&mut self.message])
            .chain(assumptions)
            .chain(notes)
            .flat_map(Reason::places_mut)
            .chain(left)
    }

    /// For a fix that is made, what it leaves undone as findings of their own.
    fn take_leftovers(&mut self) -> Vec<Self> {
        if !matches!(self.status, Status::HasFix { decision: Decision::Make, .. }) || self.effects.leftovers.is_empty()
        {
            return Vec::new();
        }
        self.effects.assumptions.push("you deal with the findings that it leaves".into());
        let finding = |Leftover { place, message }| Self {
            codemod: self.codemod.clone(),
            module: self.module,
            place,
            message,
            status: Status::Unfixed(None),
            effects: Effects::default(),
            review: Review::Done,
            constrained: Vec::new(),
        };
        std::mem::take(&mut self.effects.leftovers).into_iter().map(finding).collect()
    }

    /// The finding as reports show it.
    pub fn finish(self, locator: &mut Locator<'_>) -> Finding {
        let location = locator.location(&self.place);
        let mut related = Vec::new();
        let mut render = |reason: &Reason| {
            reason.render(|place| {
                let found = locator.location(place);
                let mut shown = format!("{}:{}", text::escape_controls(&found.path), found.position.line);
                if locator.is_yet_to_be_written(place) {
                    shown.push_str(" (in code that this run adds)");
                }
                if !related.contains(&found) {
                    related.push(found);
                }
                shown
            })
        };
        let message = render(&self.message);
        let verdict = match self.status {
            Status::HasFix { edits, decision } => {
                let mut assumptions: Vec<_> = self.effects.assumptions.iter().map(&mut render).collect();
                for Leftover { place, message } in &self.effects.leftovers {
                    assumptions.push(render(&reason!("you deal with this at ", *place, ": ", *message)));
                }
                let Effects { announced, folder_move, .. } = self.effects;
                let fix = Fix { edits, assumptions, announced, folder_move };
                match decision {
                    Decision::Make => Verdict::Fixed(fix),
                    Decision::Hold => Verdict::Held(fix),
                    Decision::Decline => Verdict::Declined(fix),
                }
            }
            Status::Unfixed(reason) => Verdict::Unfixed(reason.as_ref().map(&mut render)),
            Status::Note => Verdict::Note,
        };
        let notes = self.effects.notes.iter().map(&mut render).collect();
        Finding { codemod: self.codemod, location, message, verdict, notes, related }
    }
}

/// The findings in order of place.
pub(super) fn finish_all(mut pending: Vec<PendingFinding>, changes: &ChangeSet, version: Version) -> Vec<Finding> {
    let leftovers: Vec<_> = pending.iter_mut().flat_map(PendingFinding::take_leftovers).collect();
    pending.extend(leftovers);
    let mut locator = Locator::new(changes, version);
    let mut findings: Vec<_> = pending.into_iter().map(|finding| finding.finish(&mut locator)).collect();
    findings.sort_by(|one, other| {
        let by_place =
            one.location.path.cmp(&other.location.path).then(one.location.position.cmp(&other.location.position));
        by_place.then_with(|| one.codemod.cmp(&other.codemod)).then_with(|| one.message.cmp(&other.message))
    });
    // A site in shared code is seen once for each module, and each may have a note of its own.
    findings.dedup_by(|next, first| {
        let is_same = next.location == first.location
            && next.codemod == first.codemod
            && next.message == first.message
            && next.verdict == first.verdict;
        if is_same {
            let new: Vec<_> = next.notes.drain(..).filter(|note| !first.notes.contains(note)).collect();
            first.notes.extend(new);
        }
        is_same
    });
    findings
}
