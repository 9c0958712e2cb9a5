//! Which lines differ between two texts.

use std::ops::Range;

use similar::{Algorithm, DiffOp};

const MANY_LINES: usize = 1000;

pub(super) struct Comparison<'a> {
    /// Each line keeps its ending. As in git, only LF ends one.
    pub old: Vec<&'a str>,
    pub new: Vec<&'a str>,
    /// In order, with equal lines between them.
    pub swaps: Vec<Swap>,
}

/// Old lines, and the new ones that take their place.
pub(super) struct Swap {
    pub old: Range<usize>,
    pub new: Range<usize>,
}

impl<'a> Comparison<'a> {
    pub fn new(before: &'a str, after: &'a str) -> Self {
        let [old, new] = [before, after].map(|text| text.split_inclusive('\n').collect::<Vec<_>>());
        let mut swaps: Vec<Swap> = Vec::new();
        let mut old_end = 0;
        let mut new_end = 0;
        // The time of Myers's method grows with the square of the changes. Patience first cuts the file at its unique lines.
        let algorithm = if old.len().max(new.len()) > MANY_LINES { Algorithm::Patience } else { Algorithm::Myers };
        for step in similar::capture_diff_slices(algorithm, &old, &new) {
            let swap =
                Swap { old: old_end..old_end + step.old_range().len(), new: new_end..new_end + step.new_range().len() };
            old_end = swap.old.end;
            new_end = swap.new.end;
            if matches!(step, DiffOp::Equal { .. }) {
                continue;
            }
            match swaps.last_mut() {
                Some(last) if last.old.end == swap.old.start => {
                    last.old.end = old_end;
                    last.new.end = new_end;
                }
                _ => swaps.push(swap),
            }
        }
        Self { old, new, swaps }
    }
}
