//! Why a fix is refused, or what it assumes: a sentence that may point at places in the code.

use std::fmt::Display;
use std::sync::Arc;

use crate::syntax::Node;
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

    /// The nodes, with commas between them.
    pub fn list<'a>(nodes: impl IntoIterator<Item = Node<'a>>) -> Self {
        let mut list = Self::default();
        for node in nodes {
            if !list.parts.is_empty() {
                list = list.then(", ");
            }
            list = list.then(&node);
        }
        list
    }

    pub fn places_mut(&mut self) -> impl Iterator<Item = &mut FileRange> {
        self.parts.iter_mut().filter_map(|part| match part {
            Part::Place(place) => Some(place),
            Part::Text(_) => None,
        })
    }

    /// The sentence, with each place as `show` words it.
    pub fn render(&self, mut show: impl FnMut(&FileRange) -> String) -> String {
        let mut sentence = String::new();
        for part in &self.parts {
            match part {
                Part::Text(text) => sentence.push_str(text),
                Part::Place(place) => sentence.push_str(&show(place)),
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
