//! The texts that go into a path at a place that is not known, and so cannot be respelled.
//!
//! ```hcl
//! variable "policy" { default = "../shared/policy.json" }
//!
//! policy = file("${path.module}/${var.policy}")
//! ```

use super::written_paths::PathUse;
use super::{Module, block, is_secret, reference};
use crate::syntax::{Document, Kind, Node};

impl<'a> Module<'a> {
    /// The strings, and the texts of templates, in this module, in its tfvars files and in the calls of it.
    pub fn path_pieces(self) -> Vec<Node<'a>> {
        let files = || self.documents().map(|document| document.root());
        let appends = files().flat_map(|file| reference::uses_of(file, "path", "module")).any(has_computed_rest);
        let mut pieces = Vec::new();
        for file in files().chain(self.tfvars().into_iter().map(Document::root)) {
            pieces.extend(self.pieces_in(file, appends));
        }
        for call in self.callers() {
            pieces.extend(call.caller.pieces_in(call.block, appends));
        }
        pieces
    }

    /// `appends` tells whether something computed is put after `path.module`, which any element of a collection may be.
    fn pieces_in(self, code: Node<'a>, appends: bool) -> Vec<Node<'a>> {
        let mut anchored = self.written_paths(code);
        anchored.retain(|path| path.follows_base || path.path_use <= PathUse::Read);
        let mut pieces = Vec::new();
        for text in code.descendants() {
            let whole = match (text.kind(), text.parent()) {
                (Kind::String, _) if !text.is_key() => text,
                (Kind::Text, Some(template)) => template,
                _ => continue,
            };
            let span = text.span();
            if anchored.iter().any(|path| span.start <= path.span.start && path.span.start < span.end) {
                continue;
            }
            let is_piece = match self.path_use(whole) {
                PathUse::Read | PathUse::Piece => true,
                PathUse::Stored => is_search_pattern(whole) || (appends && is_element(whole)),
                PathUse::Source | PathUse::Passing => false,
            };
            if is_piece {
                pieces.push(text);
            }
        }
        pieces
    }
}

/// Whether more than plain text follows a folder in the path that it starts.
fn has_computed_rest(folder: Node<'_>) -> bool {
    match folder.parent() {
        Some(outer) if outer.kind() == Kind::Interpolation => {
            let mut rest = std::iter::successors(outer.next_sibling(), |part| part.next_sibling());
            rest.any(|part| part.kind() != Kind::Text)
        }
        _ => true,
    }
}

fn is_search_pattern(text: Node<'_>) -> bool {
    text.parent().and_then(Node::function) == Some("fileset")
}

/// Whether a value is one that other code can read, as those of a resource's own arguments are not.
fn is_element(value: Node<'_>) -> bool {
    matches!(value.top().name(), "locals" | "variable" | "module")
        || is_secret(value)
        || block::enclosing_argument(value).is_some_and(|(argument, _)| argument.is_named("for_each"))
}
