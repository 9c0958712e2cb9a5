//! The edits that give a declaration, or one reference, a new name.

use crate::syntax::{Kind, Node};
use crate::terraform::{Address, AddressKind, block};
use crate::verbs::builder::Edits;

pub(super) fn relabel<'a>(edits: &mut Edits<'a>, declaration: Node<'a>, new: &Address) {
    let names: Vec<_> = match new.kind {
        AddressKind::Local => declaration.name_node().into_iter().collect(),
        AddressKind::Provider => block::attribute(declaration, "alias").map(Node::peeled).into_iter().collect(),
        _ => declaration.labels().collect(),
    };
    names.into_iter().rev().zip([&new.name, &new.type_name]).for_each(|(node, name)| edits.rename(node, name));
}

/// Changes the names in a reference and nothing between them.
pub(super) fn respell<'a>(edits: &mut Edits<'a>, used: Node<'a>, new: &Address) {
    if used.kind() == Kind::String {
        return edits.rename(used, &new.reference());
    }
    let names = used.chain().map(|step| step.name_node().unwrap_or(step));
    names
        .zip([&new.name, &new.type_name])
        .filter(|(_, name)| !name.is_empty())
        .for_each(|(node, name)| edits.rename(node, name));
}
