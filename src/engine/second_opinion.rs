//! Has `diagnose` look at the result of every fix. A fix that would add an error becomes unsafe, and says which.
//!
//! Fixes that can be made together are tried together, since nearly all are sound. Only when they add an error are they
//! halved, and halved again, to find the one at fault.

use std::collections::{BTreeMap, BTreeSet};
use std::mem::discriminant;

use super::batch::Batch;
use super::pending::{PendingFinding, Review};
use super::splice::{by_file, merge};
use crate::finding::FileEdit;
use crate::reason::{Reason, reason};
use crate::syntax::Node;
use crate::terraform::diagnose::{
    Diagnostic, Mistake, Reach, changes_only_a_pin, diagnose, diagnose_blocks, diagnose_but_cycles, diagnose_providers,
    diagnose_with_calls, outline,
};
use crate::terraform::{FileKind, FolderId, Module, Overlay, paths};
use crate::text::Span;

/// How many of the errors that one fix adds are named.
const MAX_ERRORS_SHOWN: usize = 3;

/// The modules in which an edit to a linked file is reviewed.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Sharers {
    /// Those that the fix is for. Each of the others must have a fix with the same edit, and so a review of its own.
    Covered,
    All,
}

/// Reviews as many of a module's fixes as one pass can make. The others are reviewed when their turn comes.
pub(super) fn review(overlay: &Overlay<'_>, findings: &mut [PendingFinding], sharers: Sharers) {
    // Neighbours cannot be made in one pass. Unsafe fixes may never be made, so their neighbours get a round at once.
    for is_safe in [false, false, true] {
        let mut batch = Batch::default();
        let mut together = Vec::new();
        let due = findings.iter_mut().filter(|finding| finding.has_fix() && finding.review == Review::Due);
        for finding in due.filter(|finding| finding.is_safe() == is_safe) {
            if batch.admits(finding) {
                batch.take(finding);
                finding.review = Review::Done;
                if needs_review(overlay, finding) {
                    together.push(finding);
                }
            }
        }
        if !together.is_empty() {
            review_together(overlay, &mut together, sharers);
        }
    }
    // A file that cannot be used hides as much before a fix as after it. A fix that does not parse is reported later.
    overlay.take_problems();
}

fn needs_review(overlay: &Overlay<'_>, fix: &PendingFinding) -> bool {
    let has_only_pins = |file: &FileEdit| {
        let document = overlay.original(&file.path);
        document.is_some_and(|document| file.patch.edits().iter().all(|edit| changes_only_a_pin(document, edit)))
    };
    // The edits that go with a folder's move are right only for where it will be.
    fix.effects.folder_move.is_none() && !fix.edits().iter().all(has_only_pins)
}

fn review_together(overlay: &Overlay<'_>, fixes: &mut [&mut PendingFinding], sharers: Sharers) {
    let errors = added_errors(overlay, fixes, sharers);
    if errors.is_empty() {
        return;
    }
    if let [only] = fixes {
        return hold(only, errors);
    }
    let remarks = |fixes: &[&mut PendingFinding]| {
        fixes.iter().map(|fix| fix.effects.assumptions.len() + fix.effects.notes.len()).sum::<usize>()
    };
    let before = remarks(fixes);
    let (first, second) = fixes.split_at_mut(fixes.len() / 2);
    review_together(overlay, first, sharers);
    review_together(overlay, second, sharers);
    if remarks(fixes) == before {
        // Each half is sound by itself. The second must be judged again, once the first is made.
        for fix in fixes.split_at_mut(fixes.len() / 2).1 {
            fix.review = Review::MustWait;
        }
    }
}

fn hold(fix: &mut PendingFinding, errors: Vec<AddedError>) {
    for error in errors.into_iter().take(MAX_ERRORS_SHOWN) {
        if error.is_new_name && fix.effects.uses_template {
            // A later rule of the codemod, or its user, may well declare it.
            fix.effects.notes.push(error.message);
        } else {
            fix.effects.assumptions.push(reason!("you mend the error that this fix adds: ", error.message));
        }
    }
}

struct AddedError {
    message: Reason,
    /// Whether it is about a name that nothing declared before the fix either.
    is_new_name: bool,
}

/// The parts of one file that fixes change, before and after.
struct Touched<'a> {
    /// A linked file is touched once for each module that has it.
    module: Module<'a>,
    before: Vec<Node<'a>>,
    after: Vec<Node<'a>>,
}

fn added_errors(overlay: &Overlay<'_>, fixes: &[&mut PendingFinding], sharers: Sharers) -> Vec<AddedError> {
    let without = overlay.savepoint();
    let touched = stage(overlay, fixes, sharers);
    let with = overlay.savepoint();
    let outlines_after: Vec<_> = touched.iter().map(|file| outline(file.module, &file.after)).collect();
    overlay.roll_back(without.clone());
    let reaches: Vec<_> = touched
        .iter()
        .zip(outlines_after)
        .map(|(file, after)| outline(file.module, &file.before).reach_of(&after))
        .collect();
    let reach = reaches.iter().copied().max().unwrap_or(Reach::OwnBlocks);

    overlay.roll_back(with);
    let mut modules = match reach {
        Reach::OwnBlocks => Vec::new(),
        Reach::Providers => touched.iter().map(|file| file.module).collect(),
        Reach::OwnModule => {
            let reaching = touched.iter().zip(&reaches).filter(|(_, own)| **own > Reach::OwnBlocks);
            reaching.map(|(file, _)| file.module).collect()
        }
        Reach::AllButCycles | Reach::Anywhere => affected_modules(&touched),
    };
    modules.sort_by_key(|module| module.id);
    modules.dedup();
    let contained: Vec<_> =
        touched.iter().filter(|file| reach <= Reach::Providers || !modules.contains(&file.module)).collect();
    let errors = |blocks_of: for<'t, 'a> fn(&'t Touched<'a>) -> &'t [Node<'a>]| {
        let mut errors = Vec::new();
        for module in &modules {
            let found = match reach {
                Reach::OwnBlocks | Reach::Providers => diagnose_providers(*module),
                Reach::OwnModule => diagnose_with_calls(*module),
                Reach::AllButCycles => diagnose_but_cycles(*module),
                Reach::Anywhere => diagnose(*module),
            };
            errors.extend(found.into_iter().map(|diagnostic| Error { module: module.id, diagnostic }));
        }
        for file in &contained {
            let found = diagnose_blocks(file.module, blocks_of(file));
            errors.extend(found.into_iter().map(|diagnostic| Error { module: file.module.id, diagnostic }));
        }
        errors
    };
    let mut after = errors(|file| &file.after);
    for Error { diagnostic, .. } in &mut after {
        diagnostic.place = overlay.before_edits(&diagnostic.place);
        for place in diagnostic.message.places_mut() {
            *place = overlay.before_edits(place);
        }
    }
    overlay.roll_back(without);
    if after.is_empty() {
        return Vec::new();
    }
    let mut added = subtract(after, errors(|file| &file.before));
    let mut said = BTreeSet::new();
    added.retain(|error| said.insert(error.diagnostic.message.render(|_| String::new())));
    added.into_iter().map(|error| error.in_words(overlay)).collect()
}

/// Lays the fixes over the repository.
fn stage<'a>(overlay: &'a Overlay<'a>, fixes: &[&mut PendingFinding], sharers: Sharers) -> Vec<Touched<'a>> {
    let repository = overlay.repository();
    let Some(own) = fixes.first().map(|fix| overlay.module(fix.module)) else { return Vec::new() };
    let mut touched = Vec::new();
    for (path, parts) in by_file(fixes.iter().flat_map(|fix| fix.edits())) {
        let Some(patch) = merge(&parts) else { continue };
        let mut folders = match repository.file_at(&path).map(|id| repository.file(id)) {
            Some(file) if file.kind != FileKind::Configuration => Vec::new(),
            Some(file) => file.folders.clone(),
            None => repository.folder_at(paths::parent(&path)).into_iter().collect(),
        };
        let is_covered = |id: &FolderId| *id == own.id || fixes.iter().any(|fix| fix.effects.covered.contains(id));
        if sharers == Sharers::Covered && folders.len() > 1 && folders.contains(&own.id) {
            folders.retain(is_covered);
        }
        let old_spans: Vec<Span> = patch.edits().iter().map(|edit| edit.span).collect();
        let new_spans = patch.results().to_vec();
        let generated = |spans: &[Span]| {
            let documents = own.supplied_documents().filter(|document| *document.path() == path);
            documents.flat_map(|document| document.items_touching(spans)).collect::<Vec<_>>()
        };
        let before = generated(&old_spans);
        overlay.stage(path.clone(), patch);
        let after = generated(&new_spans);
        if !before.is_empty() || !after.is_empty() {
            touched.push(Touched { module: own, before, after });
            continue;
        }
        for folder in folders {
            let before = overlay.original(&path).map(|document| document.items_touching(&old_spans));
            let after = overlay.edited(&path).map(|document| document.items_touching(&new_spans));
            if let Some(after) = after {
                touched.push(Touched { module: overlay.module(folder), before: before.unwrap_or_default(), after });
            }
        }
    }
    touched
}

/// The changed modules, all that call them, and those that a changed call leads to.
fn affected_modules<'a>(touched: &[Touched<'a>]) -> Vec<Module<'a>> {
    let mut modules = BTreeMap::new();
    for file in touched {
        if !modules.contains_key(&file.module.id) {
            modules.extend(file.module.transitive_callers().into_iter().map(|module| (module.id, module)));
        }
    }
    for file in touched {
        for call in file.after.iter().filter_map(|block| file.module.call(*block)) {
            modules.extend(call.callee.transitive_callees().into_iter().map(|module| (module.id, module)));
        }
    }
    modules.into_values().collect()
}

struct Error {
    module: FolderId,
    diagnostic: Diagnostic,
}

/// The errors of `after` that are not those of `before`. A rename changes the words of an old error, and a move its
/// place, so what is left of `before` excuses as many errors of the same sort.
fn subtract(after: Vec<Error>, before: Vec<Error>) -> Vec<Error> {
    let words = |error: &Error| error.diagnostic.message.render(|_| String::new());
    let mut old: BTreeMap<String, Vec<Mistake>> = BTreeMap::new();
    let mut had_already = BTreeSet::new();
    for error in before {
        had_already.insert((error.module, words(&error)));
        old.entry(words(&error)).or_default().push(error.diagnostic.mistake);
    }
    let mut added = after;
    added.retain(|error| old.get_mut(&words(error)).and_then(Vec::pop).is_none());
    // One more mention of a name that the module lacked already is the same error. A codemod's tests are full of those.
    added.retain(|error| !had_already.contains(&(error.module, words(error))));
    let mut left: Vec<_> = old.values().flatten().map(discriminant).collect();
    added.retain(|error| match left.iter().position(|sort| *sort == discriminant(&error.diagnostic.mistake)) {
        Some(index) => {
            left.swap_remove(index);
            false
        }
        None => true,
    });
    added
}

impl Error {
    /// `overlay` must be without the fix.
    fn in_words(self, overlay: &Overlay<'_>) -> AddedError {
        let Diagnostic { mistake, place, message, .. } = self.diagnostic;
        let is_new_name = matches!(&mistake, Mistake::Undeclared(address) if overlay.module(self.module).declaration(address).is_none());
        AddedError { message: reason!("at ", place, ", ", message), is_new_name }
    }
}
