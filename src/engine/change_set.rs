//! The changes of a run so far, and where the places of earlier findings have got to.

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;

use super::splice::Spliced;
use crate::finding::{Change, Failure, Location, holds_values};
use crate::reason::FileRange;
use crate::terraform::Problem;
use crate::text::{Lines, Patch, Span};

/// A file may grow to this many times its size, and by [`SLACK`] more.
const MAX_GROWTH: usize = 16;
const SLACK: usize = 1 << 18;

#[derive(Default)]
pub(super) struct ChangeSet {
    files: BTreeMap<Arc<str>, ChangedFile>,
    /// The codemods that have changed something, in order.
    pub stages: Vec<Arc<str>>,
}

struct ChangedFile {
    change: Change,
    revisions: Vec<Revision>,
    is_forgotten: bool,
}

/// What one pass did to a file.
struct Revision {
    patch: Patch,
    result: Arc<str>,
}

/// Which text of a changed file a position counts in.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Version {
    Original,
    Latest,
}

impl ChangeSet {
    pub fn record(&mut self, codemod: &Arc<str>, path: &Arc<str>, spliced: &Spliced) -> Result<(), Failure> {
        if self.stages.last() != Some(codemod) {
            self.stages.push(codemod.clone());
        }
        let stage = self.stages.len() - 1;
        let text = spliced.document.shared_text();
        let file = self.files.entry(path.clone()).or_insert_with(|| ChangedFile {
            change: Change::new(path.clone(), spliced.base.clone(), text.clone()),
            revisions: Vec::new(),
            is_forgotten: false,
        });
        let change = &mut file.change;
        if text.len() > change.before.as_deref().map_or(0, str::len) * MAX_GROWTH + SLACK {
            return Err(Failure::In(
                path.clone(),
                format!("`{codemod}` makes this file more than {MAX_GROWTH} times as long, so nothing was changed"),
            ));
        }
        change.steps.pop_if(|(last, _)| *last == stage);
        change.steps.push((stage, text.clone()));
        change.after = text.clone();
        file.revisions.push(Revision { patch: spliced.patch.clone(), result: text.clone() });
        Ok(())
    }

    /// Leaves a file as it was. Places in its later texts can still be followed back.
    pub fn forget(&mut self, path: &str) {
        if let Some(file) = self.files.get_mut(path) {
            file.is_forgotten = true;
        }
    }

    pub fn get(&self, path: &str) -> Option<&Change> {
        self.files.get(path).map(|file| &file.change)
    }

    /// Where a range lies in another version of its file.
    pub fn follow(&self, range: &FileRange, version: Version) -> FileRange {
        let Some(ChangedFile { change, revisions, is_forgotten }) = self.files.get(&range.path) else {
            return range.clone();
        };
        let made = revisions.iter().rposition(|revision| Arc::ptr_eq(&revision.result, &range.text));
        if made.is_none() && change.before.is_none() {
            // The range is in a fix's own draft of a new file.
            return range.clone();
        }
        let (earlier, later) = revisions.split_at(made.map_or(0, |index| index + 1));
        let mut span = range.span;
        let text = match &change.before {
            Some(before) if version == Version::Original || *is_forgotten => {
                for Revision { patch, .. } in earlier.iter().rev() {
                    span = Span::new(patch.backward(span.start), patch.backward(span.end));
                }
                before
            }
            _ => {
                for Revision { patch, .. } in later {
                    span = Span::new(patch.forward(span.start), patch.forward(span.end));
                }
                &change.after
            }
        };
        // Only a key may be shown of such a file, and an edit may have put a value in its place.
        if holds_values(&range.path) && span.of(text) != range.span.of(&range.text) {
            span = Span::at(span.start);
        }
        FileRange { path: range.path.clone(), text: text.clone(), span }
    }

    pub fn into_changes(self) -> Vec<Change> {
        let changes = self.files.into_values().filter(|file| !file.is_forgotten).map(|file| file.change);
        changes.filter(|change| change.before.as_ref() != Some(&change.after)).collect()
    }
}

/// Turns ranges into lines and columns. It counts the lines of each text once.
pub(super) struct Locator<'c> {
    changes: &'c ChangeSet,
    version: Version,
    /// By the address of the text, which is kept so that no other takes that address.
    lines: HashMap<*const str, CountedText>,
}

struct CountedText {
    text: Arc<str>,
    lines: Lines,
}

impl<'c> Locator<'c> {
    pub fn new(changes: &'c ChangeSet, version: Version) -> Self {
        Self { changes, version, lines: HashMap::new() }
    }

    /// Whether a range lies in what a fix adds, and so is missing from the version that is shown.
    pub fn is_yet_to_be_written(&self, range: &FileRange) -> bool {
        self.version == Version::Original
            && !range.span.is_empty()
            && !holds_values(&range.path)
            && self.changes.follow(range, Version::Original).span.is_empty()
    }

    pub fn location(&mut self, range: &FileRange) -> Location {
        let FileRange { path, text, span } = self.changes.follow(range, self.version);
        let counted =
            self.lines.entry(Arc::as_ptr(&text)).or_insert_with(|| CountedText { lines: Lines::new(&text), text });
        let mut location = Location::new(path, &counted.text, &counted.lines, span);
        if holds_values(&location.path) {
            let key = span.of(&counted.text).split(['=', ':']).next().unwrap_or_default();
            location.excerpt = " ".repeat(location.excerpt_start) + key;
        }
        location
    }
}

impl From<Problem> for Failure {
    fn from(Problem { path, at, message }: Problem) -> Self {
        let Some((text, offset)) = at else { return Self::In(path, message) };
        let range = FileRange { path, text, span: Span::at(offset) };
        Self::At(Locator::new(&ChangeSet::default(), Version::Original).location(&range), message)
    }
}
