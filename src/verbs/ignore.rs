//! `# tfmod:ignore` and `# tfmod:ignore-file` comments.

use std::sync::Arc;

use crate::syntax::{Document, Node, edit};
use crate::text::{self, Span};

/// Whether a comment silences one of `codemods` for all of `span`.
pub(crate) fn is_ignored(document: &Document, span: Span, codemods: &[Arc<str>]) -> bool {
    document.directives().iter().any(|&comment| {
        let words = comment.of(document.text()).trim_start_matches(['#', '/', '*', ' ', '\t']).trim_end_matches("*/");
        let words = words.split("--").next().unwrap_or_default();
        let mut words = words.split([',', ' ', '\t', '\r', '\n']).filter(|word| !word.is_empty());
        let (directive, names) = (words.next(), words.collect::<Vec<_>>());
        let is_named = names.is_empty() || codemods.iter().any(|codemod| names.contains(&&**codemod));
        match directive {
            Some("tfmod:ignore-file") => is_named,
            // What is added next to an item does not change it.
            Some("tfmod:ignore") => {
                is_named
                    && subject(document, comment)
                        .is_some_and(|item| span.start < item.span().end && span.end > item.span().start)
            }
            _ => false,
        }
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
