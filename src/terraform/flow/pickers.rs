//! The code that takes one member out of a written object or list.

use super::forward::{End, Goal, Walk};
use super::holder::{Holder, Step};
use crate::syntax::Node;
use crate::terraform::{Address, AddressKind, Module};

pub(crate) enum Picker<'a> {
    /// `.name`, `["name"]` or `lookup(_, "name")`.
    Name(Node<'a>),
    /// The entry of a variable's object type that lists the name.
    TypeField(Node<'a>),
    /// A key that is a number or is computed.
    Key(Node<'a>),
}

/// What is seen to take the member `name` from `collection`, or may take any member. A list's have no name.
pub(crate) fn pickers<'a>(module: Module<'a>, collection: Node<'a>, name: &str) -> Vec<Picker<'a>> {
    let mut starts = vec![collection];
    if collection.with_wrappers().parent().is_some_and(|argument| argument.name() == "default")
        && let Some(variable) = Address::of(collection.top()).filter(|address| address.kind == AddressKind::Variable)
    {
        starts.extend(module.references(&variable));
    }
    let holder = |node| Holder { module, node, steps: vec![Step::Attribute(name.to_owned())], reference: node };
    let mut found = Vec::new();
    for arrival in Walk::run(Goal::Readers, starts.into_iter().map(holder).collect()).arrivals {
        match arrival.end {
            End::Read => found.push(Picker::Name(arrival.node)),
            End::TypeField => found.push(Picker::TypeField(arrival.node)),
            End::OutOfSight => found.extend(key_into(arrival.node).map(Picker::Key)),
            End::Consumed | End::Exported | End::Whole | End::Unified | End::InSet => {}
        }
    }
    found
}

/// The `KEY` of `collection[KEY]`, `element(collection, KEY)` or `lookup(collection, KEY)`.
fn key_into(collection: Node<'_>) -> Option<Node<'_>> {
    if let Some(step) = collection.next_step() {
        return Some(step.as_index()?.key);
    }
    let call = collection.parent()?.as_call()?;
    call.argument(1).filter(|_| matches!(call.name, "element" | "lookup") && call.argument(0) == Some(collection))
}
