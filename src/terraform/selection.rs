//! The items that a user names with an address, a pattern with `*`, or the name of a file.

use super::wording::{self, GAP};
use super::{Address, AddressKind, Module, block};
use crate::syntax::{Document, Node};

/// Top-level blocks and single locals, in the order in which they are written.
pub(crate) struct Selected<'a> {
    /// The one that the pattern's `module.NAME.` parts lead to.
    pub module: Module<'a>,
    pub items: Vec<Node<'a>>,
}

pub(crate) fn select<'a>(module: Module<'a>, pattern: &str) -> Selected<'a> {
    let own = || module.documents().filter(|document| !module.is_supplied(document));
    if let Some(file) = own().find(|document| module.name_of(document) == pattern) {
        return Selected { module, items: items_of(file).filter(|item| is_content(*item)).collect() };
    }
    if let Some((name, rest)) = pattern.strip_prefix("module.").and_then(|rest| rest.split_once('.'))
        && let Some(call) = module.call_named(name)
    {
        return select(call.callee, rest);
    }
    let files = own().filter(|document| !module.is_override(document));
    Selected { module, items: files.flat_map(items_of).filter(|item| fits(pattern, *item)).collect() }
}

fn items_of(file: &Document) -> impl Iterator<Item = Node<'_>> {
    file.root().children().flat_map(|top| if top.name() == "locals" { block::items(top).collect() } else { vec![top] })
}

/// Whether it is what a module is there for, and no part of its interface or its settings.
fn is_content(item: Node<'_>) -> bool {
    Address::of(item).is_some_and(|address| {
        !matches!(address.kind, AddressKind::Variable | AddressKind::Output | AddressKind::Provider)
    })
}

/// A `*` never stands for the word that gives the kind, so `*.main` is resources only.
fn fits(pattern: &str, item: Node<'_>) -> bool {
    if pattern == "*" {
        return is_content(item);
    }
    let address = Address::of(item);
    let prefix = address.as_ref().map_or(item.name(), |address| address.kind.prefix());
    let name = match &address {
        Some(address) => [address.type_name.as_str(), address.name.as_str()],
        None => ["", item.label(0)],
    };
    let name = name.join(".");
    let (first, rest) = pattern.split_once('.').unwrap_or((pattern, "*"));
    let has_kind = first == prefix || (item == item.top() && first == item.name());
    let wanted = match address {
        _ if has_kind => rest,
        Some(Address { kind: AddressKind::Resource, .. }) if AddressKind::of_prefix(first).is_none() => pattern,
        _ => return false,
    };
    wording::fits(&wanted.replace('*', &GAP.to_string()), name.trim_matches('.'))
}
