//! Parses only the parts of a document that a patch touches, and copies the rest of its tree.

use std::ops::Range;

use super::build::Builder;
use super::document::Document;
use super::node::{Kind, Node};
use crate::text::{Patch, Span};

/// The indexes of nodes that were parsed again, in the old document and in the new.
pub(crate) struct Reparsed {
    pub old: Range<usize>,
    pub new: Range<usize>,
}

/// Some top-level items of the old document, and the text from the first to the last.
struct Window {
    span: Span,
    nodes: Range<usize>,
}

/// `text` is the patched text. `None` if a part does not parse by itself.
pub(super) fn reparse(old: &Document, patch: &Patch, text: &str) -> Option<(Builder, Vec<Reparsed>)> {
    let mut builder = Builder::default();
    builder.records.reserve(old.records.len() + 64);
    builder.open(Kind::File, Span::new(0, text.len())).ok()?;
    let mut reparsed = Vec::new();
    // What lies between two windows, and how far it has moved.
    let mut kept = Window { span: Span::at(0), nodes: 1..1 };
    let mut shift = 0;
    for window in windows(old, patch) {
        kept.span.end = window.span.start;
        kept.nodes.end = window.nodes.start;
        copy(old, &kept, shift, &mut builder);

        let start = window.span.start.checked_add_signed(shift)?;
        let end = if window.span.end == old.text().len() { text.len() } else { patch.forward(window.span.end) };
        let first = builder.records.len();
        builder.parse_items(text.get(start..end)?, start, false).ok()?;
        shift = end.cast_signed() - window.span.end.cast_signed();
        kept = Window { span: Span::at(window.span.end), nodes: window.nodes.end..window.nodes.end };
        reparsed.push(Reparsed { old: window.nodes, new: first..builder.records.len() });
    }
    kept.span.end = old.text().len();
    kept.nodes.end = old.records.len();
    copy(old, &kept, shift, &mut builder);
    builder.close();
    Some((builder, reparsed))
}

/// One untouched item on each side of an edit is parsed too, which proves that the seams are sound.
fn windows(document: &Document, patch: &Patch) -> Vec<Window> {
    let mut windows: Vec<Window> = Vec::new();
    for edit in patch.edits() {
        let before = document.item_before(edit.span.start);
        let following = before.map_or(document.root().child(0), Node::next_sibling);
        let after =
            std::iter::successors(following, |item| item.next_sibling()).find(|item| item.span().start > edit.span.end);
        let window = Window {
            span: Span::new(
                before.map_or(0, |item| item.span().start),
                after.map_or(document.text().len(), |item| item.span().end),
            ),
            nodes: before.map_or(1, Node::index)..after.map_or(document.records.len(), Node::after),
        };
        match windows.last_mut() {
            Some(last) if window.span.start <= last.span.end => {
                last.span.end = window.span.end;
                last.nodes.end = window.nodes.end;
            }
            _ => windows.push(window),
        }
    }
    windows
}

fn copy(old: &Document, kept: &Window, shift: isize, builder: &mut Builder) {
    let first = builder.records.len();
    builder.records.extend_from_slice(&old.records[kept.nodes.clone()]);
    // Files are far smaller than 2 GiB, so this loses nothing.
    let bytes = shift as i32;
    if bytes != 0 {
        for record in &mut builder.records[first..] {
            record.shift(bytes);
        }
    }
    let shifted = |span: &Span| Span::new(span.start.wrapping_add_signed(shift), span.end.wrapping_add_signed(shift));
    builder.comments.extend(old.comments_in(kept.span).iter().map(shifted));
}
