//! Verdicts that are final, at places that may still move.

use std::sync::Arc;

use super::ledger::{Dated, Ledger};
use super::survey::Draft;
use crate::finding::{Finding, Verdict};
use crate::text::Lines;

pub(super) struct Said {
    codemod: Arc<str>,
    pub place: Dated,
    message: String,
    pub verdict: Verdict,
    notes: Vec<String>,
}

impl Said {
    pub fn new(codemod: &Arc<str>, draft: Draft, ledger: &Ledger) -> Self {
        let Draft { spot, message, verdict, effects, .. } = draft;
        Self { codemod: codemod.clone(), place: ledger.date(spot), message, verdict, notes: effects.notes }
    }
}

/// In order of place, in the files' final texts or else in their original ones.
pub(super) fn findings(said: Vec<Said>, ledger: &Ledger, is_final: bool) -> Vec<Finding> {
    let mut placed: Vec<_> = said.into_iter().map(|said| (ledger.moved(said.place.clone(), is_final), said)).collect();
    placed.sort_by_cached_key(|(spot, said)| {
        (spot.path.clone(), spot.span.start, said.codemod.clone(), said.message.clone())
    });
    let (mut findings, mut placed) = (Vec::new(), placed.into_iter().peekable());
    while let Some(first) = placed.peek().map(|(spot, _)| spot.clone()) {
        let lines = Lines::new(&first.text);
        while let Some((spot, Said { codemod, message, verdict, notes, .. })) =
            placed.next_if(|(spot, _)| spot.path == first.path)
        {
            findings.push(Finding { codemod, location: spot.location(&lines), message, verdict, notes });
        }
    }
    // A site in a linked file is seen once for each module.
    findings.dedup();
    findings
}
