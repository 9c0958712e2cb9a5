//! Reads a heredoc as the HCL file that it is a template of.
//!
//! ```hcl
//! contents = <<EOT
//! provider "aws" {
//!   region = "${local.region}"    # the outer file's, and so an unknown value here
//!   alias  = "$${var.name}"       # this file's own interpolation
//! }
//! EOT
//! ```
//!
//! The parser gets a copy of the same length, so every span is also a span of the outer file.

use super::node::{Kind, Node};
use crate::text::{self, Span};

/// The lines between a heredoc's two markers.
pub(crate) fn contents(heredoc: Node<'_>) -> Span {
    let source = heredoc.document().text();
    let start = text::next_line(source, heredoc.span().start);
    let marker = heredoc.span().start + heredoc.text().trim_end().len();
    Span::new(start, text::line_start(source, marker).max(start))
}

/// The contents with a name in place of each interpolation, and without directives, so that all their branches count.
pub(super) fn masked(heredoc: Node<'_>) -> String {
    let source = heredoc.document().text();
    let Span { start, end } = contents(heredoc);
    let mut interpolations = heredoc.descendants().filter(|node| node.kind() == Kind::Interpolation).map(Node::span);
    let mut masked = String::new();
    let mut in_string = false;
    while let Some(rest) = source.get(start + masked.len()..end).filter(|rest| !rest.is_empty()) {
        let offset = start + masked.len();
        if rest.starts_with("$${") || rest.starts_with("%%{") {
            masked += &rest[1..3];
            masked.push(' ');
        } else if rest.starts_with("${") || rest.starts_with("%{") {
            let interpolation =
                if rest.starts_with('$') { interpolations.find(|span| span.start == offset) } else { None };
            let length = match interpolation {
                Some(span) => span.end - span.start,
                None => rest.find('}').map_or(rest.len(), |brace| brace + 1),
            };
            masked += &match (in_string && length > 3, interpolation) {
                (true, _) => format!("${{{}}}", "_".repeat(length - 3)),
                (false, Some(_)) => "_".repeat(length),
                (false, None) => " ".repeat(length),
            };
        } else if rest.starts_with("\\\"") || rest.starts_with("\\\\") {
            masked += &rest[..2];
        } else if let Some(character) = rest.chars().next() {
            in_string = character != '\n' && (in_string != (character == '"'));
            masked.push(character);
        }
    }
    masked
}
