//! Tells which fixes can be made together in one pass.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::sync::Arc;

use super::pending::PendingFinding;
use crate::finding::FileEdit;
use crate::terraform::paths;
use crate::text::{Edit, Span};
use crate::verbs::Claim;

/// What the fixes taken so far occupy.
#[derive(Default)]
pub(super) struct Batch {
    edits: HashMap<Arc<str>, BTreeSet<Edit>>,
    claims: HashSet<Claim>,
    /// The references that these fixes leave without a meaning, by folder.
    retired: HashMap<String, HashSet<String>>,
    /// The references that these fixes write, by folder.
    written: HashMap<String, HashSet<String>>,
}

impl Batch {
    pub fn admits(&self, finding: &PendingFinding) -> bool {
        let is_claimed = finding.effects.claims.iter().any(|claim| self.claims.contains(claim));
        !is_claimed
            && finding.edits().iter().all(|file| !self.overlaps(file) && !self.dangles(file, &finding.effects.retired))
    }

    pub fn take(&mut self, finding: &PendingFinding) {
        self.claims.extend(finding.effects.claims.iter().cloned());
        for file in finding.edits() {
            let folder = paths::parent(&file.path);
            self.edits.entry(file.path.clone()).or_default().extend(file.patch.edits().iter().cloned());
            self.written.entry(folder.to_owned()).or_default().extend(written_references(file).map(str::to_owned));
            if !finding.effects.retired.is_empty() {
                self.retired.entry(folder.to_owned()).or_default().extend(finding.effects.retired.iter().cloned());
            }
        }
    }

    fn overlaps(&self, file: &FileEdit) -> bool {
        let Some(taken) = self.edits.get(&file.path) else { return false };
        file.patch.edits().iter().any(|edit| {
            let before = taken.range::<Edit, _>(..edit).next_back();
            // The first of these may be the very same edit.
            let after = taken.range::<Edit, _>(edit..).take(2);
            before.into_iter().chain(after).any(|near| clash(file.base_text(), edit, near))
        })
    }

    /// Whether one fix writes a reference to something that another renames or deletes.
    fn dangles(&self, file: &FileEdit, retires: &[String]) -> bool {
        let folder = paths::parent(&file.path);
        if let Some(retired) = self.retired.get(folder)
            && written_references(file).any(|reference| retired.contains(reference))
        {
            return true;
        }
        self.written.get(folder).is_some_and(|written| retires.iter().any(|reference| written.contains(reference)))
    }
}

/// The dotted names in new text, each with its beginnings: `a.b.c` gives `a.b` and `a.b.c`.
fn written_references(file: &FileEdit) -> impl Iterator<Item = &str> {
    let is_separator = |character: char| !character.is_alphanumeric() && !matches!(character, '.' | '_' | '-');
    let names = file.patch.edits().iter().flat_map(move |edit| edit.text.split(is_separator));
    names.map(|name| name.trim_start_matches('-')).filter(|name| name.contains('.')).flat_map(|name| {
        let beginnings = name.match_indices('.').skip(1).map(|(dot, _)| &name[..dot]);
        beginnings.chain([name])
    })
}

/// Whether two edits of different fixes could spoil each other.
fn clash(text: &str, one: &Edit, other: &Edit) -> bool {
    let (first, second) = if one.span <= other.span { (one, other) } else { (other, one) };
    let both_append = first.span.start == text.len() && !text.trim().is_empty();
    if one == other || both_append {
        return false;
    }
    // Each deletion decides by itself which blank line goes with it.
    let one_deletes = first.text.is_empty() || second.text.is_empty();
    first.span.end >= second.span.start
        || (one_deletes && Span::new(first.span.end, second.span.start).of(text).trim().is_empty())
}
