//! A limit on how far one question follows names. It also ends cycles.

use std::cell::Cell;

/// How many names, such as locals and variables, one question may go through.
const USUAL_STEPS: usize = 100;

/// Counts the steps that a question has left.
pub(super) struct Fuel(Cell<usize>);

impl Fuel {
    pub fn new() -> Self {
        Self::of(USUAL_STEPS)
    }

    pub fn of(steps: usize) -> Self {
        Self(Cell::new(steps))
    }

    /// `None` once it has run out.
    pub fn spend(&self) -> Option<()> {
        self.0.set(self.0.get().checked_sub(1)?);
        Some(())
    }
}
