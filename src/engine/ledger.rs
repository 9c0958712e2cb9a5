//! The changes of a run so far, and where earlier places have got to.

use std::collections::BTreeMap;
use std::sync::Arc;

use super::batch::Spliced;
use super::survey::Spot;
use crate::finding::{Change, Failure, Location};
use crate::terraform::{Problem, Role, paths};
use crate::text::{Lines, Patch, Span};

/// A file may grow to this many times its size, and by [`SLACK`] more.
const MAX_GROWTH: usize = 16;
const SLACK: usize = 1 << 18;

#[derive(Default)]
pub(super) struct Ledger {
    files: BTreeMap<Arc<str>, (Change, Vec<Patch>)>,
    pub stages: Vec<Arc<str>>,
}

/// A spot, with the number of patches that its file had had by then.
#[derive(Clone)]
pub(super) struct Dated(Spot, usize);

impl Ledger {
    pub fn record(&mut self, codemod: &Arc<str>, path: &Arc<str>, spliced: &Spliced) -> Result<(), Failure> {
        if self.stages.last() != Some(codemod) {
            self.stages.push(codemod.clone());
        }
        let (stage, text) = (self.stages.len() - 1, spliced.document.shared_text());
        let new = || {
            (
                Change { path: path.clone(), before: spliced.base.clone(), after: text.clone(), steps: Vec::new() },
                Vec::new(),
            )
        };
        let (change, patches) = self.files.entry(path.clone()).or_insert_with(new);
        if text.len() > change.before.as_deref().map_or(0, str::len) * MAX_GROWTH + SLACK {
            return Err(Failure::In(
                path.clone(),
                format!("`{codemod}` makes this file more than {MAX_GROWTH} times as long, so nothing was changed"),
            ));
        }
        change.steps.pop_if(|(last, _)| *last == stage);
        change.steps.push((stage, text.clone()));
        change.after = text.clone();
        patches.push(spliced.patch.clone());
        Ok(())
    }

    pub fn date(&self, spot: Spot) -> Dated {
        let version = self.files.get(&spot.path).map_or(0, |(_, patches)| patches.len());
        Dated(spot, version)
    }

    /// The spot in its file's final text, or else in its original one.
    pub fn moved(&self, Dated(spot, version): Dated, is_final: bool) -> Spot {
        let Some((change, patches)) = self.files.get(&spot.path) else { return spot };
        let (text, follow): (_, &dyn Fn(usize) -> usize) = match change.before.as_ref().filter(|_| !is_final) {
            Some(before) => {
                (before, &|offset| patches[..version].iter().rev().fold(offset, |offset, patch| patch.backward(offset)))
            }
            None => {
                (&change.after, &|offset| patches[version..].iter().fold(offset, |offset, patch| patch.forward(offset)))
            }
        };
        let span = Span::new(follow(spot.span.start), follow(spot.span.end));
        // Only a key may be shown of such a file, and an edit may have put a value in its place.
        let is_lost = holds_values(&spot.path) && span.of(text) != spot.span.of(&spot.text);
        Spot { path: spot.path, text: text.clone(), span: if is_lost { Span::at(span.start) } else { span } }
    }

    pub fn into_changes(self) -> Vec<Change> {
        self.files
            .into_values()
            .map(|(change, _)| change)
            .filter(|change| change.before.as_ref() != Some(&change.after))
            .collect()
    }
}

fn holds_values(path: &str) -> bool {
    Role::of(paths::name(path)) == Some(Role::Variables)
}

impl Spot {
    /// `lines` are those of its text.
    pub fn location(&self, lines: &Lines<'_>) -> Location {
        let mut location = Location::new(self.path.clone(), &self.text, lines, self.span);
        if holds_values(&self.path) {
            location.excerpt = " ".repeat(location.position.column - 1) + self.span.of(&self.text);
        }
        location
    }
}

pub(super) fn failure(problem: Problem) -> Failure {
    match problem.at {
        Some((text, offset)) => Failure::At(
            Spot { path: problem.path, text: text.clone(), span: Span::at(offset) }.location(&Lines::new(&text)),
            problem.message,
        ),
        None => Failure::In(problem.path, problem.message),
    }
}

impl Dated {
    /// For a message.
    pub fn shown(&self) -> String {
        format!("{}:{}", self.0.path, Lines::new(&self.0.text).position(self.0.span.start).line)
    }
}
