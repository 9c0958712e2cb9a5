//! Why a fix is refused, or what it assumes: a sentence that may point at places in the code.

use std::fmt::Display;
use std::sync::Arc;

use crate::syntax::{Kind, Node};
use crate::text::Span;

/// A range in a file, with the text that the file had when the range was taken.
#[derive(Clone, Debug)]
pub(crate) struct FileRange {
    pub path: Arc<str>,
    pub text: Arc<str>,
    pub span: Span,
}

impl FileRange {
    pub fn of(node: Node<'_>) -> Self {
        let document = node.document();
        Self { path: document.path().clone(), text: document.shared_text().clone(), span: node.span() }
    }

    /// The same, but of a block only its header.
    pub fn headline(node: Node<'_>) -> Self {
        let mut range = Self::of(node);
        if node.kind() == Kind::Block
            && let Some(last) = node.labels().last().or(node.name_node())
        {
            range.span.end = last.span().end;
        }
        range
    }
}

impl PartialEq for FileRange {
    fn eq(&self, other: &Self) -> bool {
        self.span == other.span && self.path == other.path
    }
}

/// A sentence in parts. Its places become `path:line` only in the end, since later fixes may still move them.
#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct Reason {
    parts: Vec<Part>,
}

/// The reason for which a site gets no fix.
pub(crate) type Refusal = Reason;

#[derive(Clone, Debug, PartialEq)]
enum Part {
    Text(String),
    Place(FileRange),
    /// A place that a long list only counts. Reports for programs still give it, among the related places.
    Counted(FileRange),
}

/// How many entries of a list a message names.
const MAX_NAMED: usize = 3;

/// [`Reason::list`] for a message that is plain text.
pub(crate) fn listed(names: impl IntoIterator<Item = impl Display>) -> String {
    Reason::list(names).render(|_| String::new())
}

/// Joins texts and nodes into a [`Reason`]. A literal is a format string.
///
/// ```text
/// reason!("`{name}` is read at ", reader)   gives   `size` is read at main.tf:7
/// ```
macro_rules! reason {
    (@after $start:expr;) => { $start };
    (@after $start:expr; $text:literal $(, $($rest:tt)*)?) => {
        reason!(@after $start.then(&format!($text)); $($($rest)*)?)
    };
    (@after $start:expr; $part:expr $(, $($rest:tt)*)?) => {
        reason!(@after $start.then(&$part); $($($rest)*)?)
    };
    ($($parts:tt)*) => { reason!(@after $crate::reason::Reason::default(); $($parts)*) };
}
pub(crate) use reason;

impl Reason {
    pub fn then(mut self, more: &(impl Piece + ?Sized)) -> Self {
        more.add_to(&mut self);
        self
    }

    /// Names the first few places or texts, and counts the rest: `a, b, c and 37 more`.
    pub fn list(pieces: impl IntoIterator<Item = impl Piece>) -> Self {
        Self::list_up_to(MAX_NAMED, pieces)
    }

    pub fn list_up_to(limit: usize, pieces: impl IntoIterator<Item = impl Piece>) -> Self {
        let mut pieces = pieces.into_iter();
        let mut list = Self::default();
        for piece in pieces.by_ref().take(limit) {
            if !list.parts.is_empty() {
                list = list.then(", ");
            }
            list = list.then(&piece);
        }
        let mut more = 0;
        for piece in pieces {
            more += 1;
            list.parts.extend(Self::default().then(&piece).places_mut().map(|place| Part::Counted(place.clone())));
        }
        if more == 0 { list } else { list.then(&format!(" and {more} more")) }
    }

    pub fn places_mut(&mut self) -> impl Iterator<Item = &mut FileRange> {
        self.parts.iter_mut().filter_map(|part| match part {
            Part::Place(place) | Part::Counted(place) => Some(place),
            Part::Text(_) => None,
        })
    }

    /// The sentence, with each place as `show` words it. It is also given those that are only counted.
    pub fn render(&self, mut show: impl FnMut(&FileRange) -> String) -> String {
        let mut sentence = String::new();
        for part in &self.parts {
            match part {
                Part::Text(text) => sentence.push_str(text),
                Part::Place(place) => sentence.push_str(&show(place)),
                Part::Counted(place) => drop(show(place)),
            }
        }
        sentence
    }
}

impl From<String> for Reason {
    fn from(text: String) -> Self {
        Self { parts: vec![Part::Text(text)] }
    }
}

impl From<&str> for Reason {
    fn from(text: &str) -> Self {
        text.to_owned().into()
    }
}

/// What a reason can be put together from: anything that can be shown, places, and other reasons.
pub(crate) trait Piece {
    fn add_to(&self, reason: &mut Reason);
}

impl<T: Display + ?Sized> Piece for T {
    fn add_to(&self, reason: &mut Reason) {
        reason.parts.push(Part::Text(self.to_string()));
    }
}

impl Piece for FileRange {
    fn add_to(&self, reason: &mut Reason) {
        reason.parts.push(Part::Place(self.clone()));
    }
}

impl Piece for Node<'_> {
    fn add_to(&self, reason: &mut Reason) {
        FileRange::of(*self).add_to(reason);
    }
}

impl Piece for Reason {
    fn add_to(&self, reason: &mut Reason) {
        reason.parts.extend(self.parts.iter().cloned());
    }
}
