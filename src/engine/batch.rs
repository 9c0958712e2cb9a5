//! Chooses the fixes that can be made together in one pass, and splices them.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};
use std::sync::Arc;

use rayon::prelude::*;

use super::survey::Draft;
use crate::finding::{FileEdit, Fix, Verdict};
use crate::syntax::Document;
use crate::terraform::{FolderId, Repository, parse_as, paths};
use crate::text::{Edit, Patch, Span};

/// What the fixes taken so far occupy.
#[derive(Default)]
pub(super) struct Batch {
    edits: HashMap<Arc<str>, BTreeSet<Edit>>,
    claims: HashSet<(FolderId, String)>,
    /// By the folder of the file.
    retired: HashMap<String, Vec<String>>,
    written: HashMap<String, Vec<String>>,
}

/// Whether two edits of different fixes could spoil each other.
fn clash(text: &str, one: &Edit, other: &Edit) -> bool {
    let (first, second) = if one.span <= other.span { (one, other) } else { (other, one) };
    let both_append = first.span.start == text.len() && !text.trim().is_empty();
    // Each deletion decides by itself which blank line goes with it.
    let share_gap = || {
        (first.text.is_empty() || second.text.is_empty())
            && Span::new(first.span.end, second.span.start).of(text).trim().is_empty()
    };
    one != other && !both_append && (first.span.end >= second.span.start || share_gap())
}

impl Batch {
    pub fn admits(&self, draft: &Draft, fix: &Fix) -> bool {
        let is_free = |file: &FileEdit| {
            let Some(taken) = self.edits.get(&file.path) else { return true };
            file.patch.edits().iter().all(|edit| {
                !taken
                    .range(..edit.clone())
                    .next_back()
                    .into_iter()
                    .chain(taken.range(edit.clone()..).take(2))
                    .any(|near| clash(file.base_text(), edit, near))
            })
        };
        let mentions =
            |texts: &[String], names: &[String]| names.iter().any(|name| texts.iter().any(|text| text.contains(name)));
        let dangles = |file: &FileEdit| {
            let folder = paths::parent(&file.path);
            let written: Vec<_> = file
                .patch
                .edits()
                .iter()
                .filter(|_| self.retired.contains_key(folder))
                .map(|edit| edit.text.clone())
                .collect();
            self.retired.get(folder).is_some_and(|retired| mentions(&written, retired))
                || self.written.get(folder).is_some_and(|written| mentions(written, &draft.effects.retired))
        };
        fix.edits.iter().all(|file| is_free(file) && !dangles(file))
            && !draft.effects.claims.iter().any(|claim| self.claims.contains(claim))
    }

    pub fn take(&mut self, draft: &Draft, fix: &Fix) {
        self.claims.extend(draft.effects.claims.iter().cloned());
        for file in &fix.edits {
            let folder = paths::parent(&file.path);
            self.edits.entry(file.path.clone()).or_default().extend(file.patch.edits().iter().cloned());
            self.written
                .entry(folder.to_owned())
                .or_default()
                .extend(file.patch.edits().iter().filter(|edit| edit.text.contains('.')).map(|edit| edit.text.clone()));
            if !draft.effects.retired.is_empty() {
                self.retired.entry(folder.to_owned()).or_default().extend(draft.effects.retired.iter().cloned());
            }
        }
    }
}

/// A file with the fixes of one pass.
pub(super) struct Spliced {
    pub base: Option<Arc<str>>,
    pub patch: Patch,
    pub document: Document,
}

/// Lays out and parses the edits to one file. The error says why the result is not HCL.
pub(super) fn splice_file(parts: &[&FileEdit]) -> Result<Spliced, String> {
    let first = parts.first().ok_or("there is no edit")?;
    let mut seen = HashSet::new();
    let edits = parts.iter().flat_map(|part| part.patch.edits()).filter(|edit| seen.insert(*edit)).cloned().collect();
    let patch = Patch::new(edits).ok_or("edits overlap")?;
    let patch = FileEdit { path: first.path.clone(), base: first.base.clone(), patch }
        .laid_out()
        .map_err(|error| error.message)?;
    let document = parse_as(&first.path, patch.apply(first.base_text()).into()).map_err(|error| error.message)?;
    Ok(Spliced { base: first.base.clone(), patch, document })
}

pub(super) fn splice<'f>(fixes: impl Iterator<Item = &'f Fix>) -> BTreeMap<Arc<str>, Result<Spliced, String>> {
    let mut by_file: BTreeMap<_, Vec<_>> = BTreeMap::new();
    fixes.flat_map(|fix| &fix.edits).for_each(|edit| by_file.entry(edit.path.clone()).or_default().push(edit));
    by_file.into_par_iter().map(|(path, parts)| (path, splice_file(&parts))).collect()
}

/// Refuses each fix that edits a linked file, unless every module that has the file wants the same edit.
pub(super) fn check_links(repository: &Repository, drafts: &mut [Draft]) {
    let sharers = |edit: &FileEdit| {
        repository
            .file_at(&edit.path)
            .map(|id| &repository.file(id).folders[..])
            .filter(|folders| folders.len() > 1)
            .unwrap_or_default()
    };
    // A refusal may leave another module's fix without its partner.
    loop {
        let mut wanted: HashMap<_, (BTreeSet<FolderId>, Vec<String>)> = HashMap::new();
        let fixes = || {
            drafts.iter().enumerate().filter_map(|(index, draft)| {
                if let Verdict::Fixed(fix) = &draft.verdict { Some((index, draft, fix)) } else { None }
            })
        };
        for (_, draft, fix) in fixes() {
            for edit in fix.edits.iter().filter(|edit| !sharers(edit).is_empty()) {
                let (modules, doubts) = wanted.entry((&*edit.path, edit.patch.edits())).or_default();
                modules.extend(draft.effects.covered.iter().chain([&draft.module]));
                doubts.extend(fix.doubts.iter().filter(|doubt| !doubts.contains(doubt)).cloned().collect::<Vec<_>>());
            }
        }
        let verdict = |fix: &Fix| {
            fix.edits.iter().find_map(|edit| {
                let (modules, doubts) = wanted.get(&(&*edit.path, edit.patch.edits()))?;
                let others: Vec<_> = sharers(edit)
                    .iter()
                    .filter(|folder| !modules.contains(folder))
                    .map(|folder| paths::shown(&repository.folder(*folder).path))
                    .collect();
                if others.is_empty() {
                    return (fix.doubts.is_empty() && !doubts.is_empty())
                        .then(|| Verdict::Fixed(Fix { doubts: doubts.clone(), ..fix.clone() }));
                }
                Some(Verdict::Unfixed(Some(format!(
                    "{} is linked into {} as well, where the same edit is not known to be right",
                    edit.path,
                    others.join(", ")
                ))))
            })
        };
        let changes: Vec<_> = fixes().filter_map(|(index, _, fix)| Some((index, verdict(fix)?))).collect();
        if changes.is_empty() {
            return;
        }
        changes.into_iter().for_each(|(index, verdict)| drafts[index].verdict = verdict);
    }
}
