//! Edits that need no look at their result. Most fixes of a large run only raise a version.

use crate::syntax::{Document, Kind, Node};
use crate::terraform::source;
use crate::text::Edit;

/// Whether an edit only changes a version or a remote source within its quotes. Versions are judged on the whole run.
pub(crate) fn changes_only_a_pin(document: &Document, edit: &Edit) -> bool {
    let is_edited = |node: &Node<'_>| node.kind() == Kind::String && node.inside_quotes().covers(edit.span);
    let string = document.items_touching(&[edit.span]).into_iter().flat_map(Node::descendants).find(is_edited);
    let Some(string) = string.filter(|_| !edit.text.contains(['"', '\\', '$', '%', '{', '\n'])) else { return false };
    let Some(setting) = string.parent().filter(|setting| setting.value() == Some(string)) else { return false };
    match (string.top().name(), setting.name()) {
        ("module" | "terraform", "version") | ("terraform", "required_version") => true,
        ("module", "source") => edit.span.start > string.inside_quotes().start && !source::is_local(string.as_name()),
        _ => false,
    }
}
