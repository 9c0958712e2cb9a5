//! Answers that may be incomplete. What is in sight can be had only by saying what becomes of the rest.

use crate::reason::Reason;

/// What was found, and where there may be more.
#[must_use]
pub(crate) struct Partial<T> {
    seen: Vec<T>,
    unseen: Vec<Unseen>,
}

/// A place beyond which tfmod cannot look.
#[derive(Clone, PartialEq)]
pub(crate) struct Unseen {
    pub cause: Cause,
    /// What must be true for nothing to be hidden there.
    pub assumption: Reason,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Cause {
    /// A value goes to, or comes from, code that tfmod cannot follow.
    Opaque,
    /// A root has the whole object as an output.
    Exported,
    /// The type of the whole object matters: it must have one in common with the other result of a conditional, or it
    /// decides the order of a set.
    SharedType,
    /// A call, a unit or a file may belong to this module or to another.
    UncertainOwner,
}

impl<T> Default for Partial<T> {
    fn default() -> Self {
        Self { seen: Vec::new(), unseen: Vec::new() }
    }
}

impl<T> Partial<T> {
    pub(super) fn push(&mut self, found: T) {
        self.seen.push(found);
    }

    pub(super) fn lose_sight(&mut self, cause: Cause, assumption: Reason) {
        let unseen = Unseen { cause, assumption };
        if !self.unseen.contains(&unseen) {
            self.unseen.push(unseen);
        }
    }

    /// Takes in another answer, with each of its findings converted.
    pub(super) fn absorb<U>(&mut self, other: Partial<U>, convert: impl FnMut(U) -> T) {
        self.seen.extend(other.seen.into_iter().map(convert));
        for Unseen { cause, assumption } in other.unseen {
            self.lose_sight(cause, assumption);
        }
    }

    /// What is in sight, once `handle` has dealt with each place where there may be more.
    pub fn seen(self, handle: impl FnMut(Unseen)) -> Vec<T> {
        self.unseen.into_iter().for_each(handle);
        self.seen
    }

    /// Whether any has a property. Unknown if none in sight has, and there may be more.
    pub fn any(&self, test: impl FnMut(&T) -> bool) -> Option<bool> {
        if self.seen.iter().any(test) {
            Some(true)
        } else if self.unseen.is_empty() {
            Some(false)
        } else {
            None
        }
    }

    /// Whether there is surely nothing.
    pub fn is_surely_empty(&self) -> bool {
        self.any(|_| true) == Some(false)
    }
}
