//! `# tfmod:ignore` and `# tfmod:ignore-file` comments.

use std::sync::Arc;

use crate::syntax::{Document, Node, edit};
use crate::text::{self, Span};

/// Whether a comment silences one of `codemods` for all of `span`.
pub(crate) fn is_ignored(document: &Document, span: Span, codemods: &[Arc<str>]) -> bool {
    ignored_at(document, span)
        .any(|names| names.is_empty() || codemods.iter().any(|codemod| names.contains(&&**codemod)))
}

/// The names in each ignore comment that applies to `span`.
pub(crate) fn ignored_at(document: &Document, span: Span) -> impl Iterator<Item = Vec<&str>> {
    document.directives().iter().filter_map(move |&comment| {
        let words = comment.of(document.text()).trim_start_matches(['#', '/', '*', ' ', '\t']).trim_end_matches("*/");
        let words = words.split("--").next().unwrap_or_default();
        let mut words = words.split([',', ' ', '\t', '\r', '\n']).filter(|word| !word.is_empty());
        // What is added next to an item does not change it.
        let overlaps = |item: Node<'_>| span.start < item.span().end && span.end > item.span().start;
        let applies = match words.next()? {
            "tfmod:ignore-file" => true,
            "tfmod:ignore" => subject(document, comment).is_some_and(overlaps),
            _ => false,
        };
        applies.then(|| words.collect())
    })
}

/// The item on whose first line a comment stands, or else the one below it.
fn subject(document: &Document, comment: Span) -> Option<Node<'_>> {
    let line = Span::new(text::line_start(document.text(), comment.start), comment.start);
    let near = document.root().children().find(|top| edit::extent(*top).end >= comment.start)?;
    let mut items = near.descendants().filter(|node| node.kind().is_item());
    if line.of(document.text()).trim().is_empty() {
        items
            .find(|item| item.span().start > comment.start)
            .filter(|item| item.parent().is_some_and(|holder| holder.span().holds(comment.start)))
    } else {
        items.find(|item| line.holds(item.span().start))
    }
}
