//! Looks inside blocks and object literals, where `dynamic "x" { content {} }` is an `x` block.
//!
//! A *scope* is something that holds items: a file, a block or an object.

use crate::syntax::{self, Kind, Node};
use crate::text::Span;

pub(crate) fn is_dynamic(item: Node<'_>) -> bool {
    item.kind() == Kind::Block && item.is_named("dynamic") && item.labels().count() == 1
}

/// The name under which an item reaches the provider.
pub(crate) fn item_name(item: Node<'_>) -> &str {
    if is_dynamic(item) { item.label(0) } else { item.name() }
}

/// The node that spells [`item_name`].
pub(crate) fn item_name_node(item: Node<'_>) -> Option<Node<'_>> {
    if is_dynamic(item) { item.labels().next() } else { item.name_node() }
}

/// A block's own body. For a dynamic block, that is the one with `for_each`.
pub(crate) fn outer_body(block: Node<'_>) -> Option<Node<'_>> {
    block.children().find(|child| child.kind() == Kind::Body)
}

/// A setting of a dynamic block itself: `for_each` or `iterator`.
pub(crate) fn dynamic_setting<'a>(block: Node<'a>, name: &str) -> Option<Node<'a>> {
    attribute(outer_body(block)?, name)
}

/// The name by which a dynamic block's content refers to the current element.
pub(crate) fn iterator(block: Node<'_>) -> &str {
    dynamic_setting(block, "iterator").map_or(block.label(0), Node::as_name)
}

/// The node whose children are the items of `scope`.
pub(crate) fn container(scope: Node<'_>) -> Option<Node<'_>> {
    match scope.kind() {
        Kind::Block if is_dynamic(scope) => {
            let content = outer_body(scope)?.children().find(|item| item.name() == "content")?;
            outer_body(content)
        }
        Kind::Block => outer_body(scope),
        Kind::File | Kind::Body | Kind::Object => Some(scope),
        _ => None,
    }
}

/// The scope that holds an item.
pub(crate) fn holder(item: Node<'_>) -> Option<Node<'_>> {
    let scope = item.ancestors().skip(1).find(|node| matches!(node.kind(), Kind::Block | Kind::Object | Kind::File))?;
    Some(dynamic_of_content(scope).unwrap_or(scope))
}

/// The dynamic block of which this is the `content`.
fn dynamic_of_content(item: Node<'_>) -> Option<Node<'_>> {
    if item.name() != "content" {
        return None;
    }
    item.parent_block().filter(|outer| is_dynamic(*outer))
}

pub(crate) fn items(scope: Node<'_>) -> impl Iterator<Item = Node<'_>> {
    container(scope).into_iter().flat_map(Node::children)
}

pub(crate) fn named<'a>(scope: Node<'a>, name: &str) -> impl Iterator<Item = Node<'a>> {
    items(scope).filter(move |item| if is_dynamic(*item) { item.label(0) == name } else { item.is_named(name) })
}

/// The value of an attribute of `scope`.
pub(crate) fn attribute<'a>(scope: Node<'a>, name: &str) -> Option<Node<'a>> {
    named(scope, name).filter_map(Node::value).last()
}

/// The scopes that an item opens: a block, an object literal, or a list of those.
pub(crate) fn scopes(item: Node<'_>) -> Vec<Node<'_>> {
    match item.value().map(Node::peeled) {
        None => vec![item],
        Some(list) if list.kind() == Kind::List => {
            list.children().map(Node::peeled).filter(|element| element.kind() == Kind::Object).collect()
        }
        Some(object) if object.kind() == Kind::Object => vec![object],
        Some(_) => Vec::new(),
    }
}

/// Every item at the end of a path of names. `**` stands for any number of blocks.
pub(crate) fn find<'a>(scope: Node<'a>, path: &[impl AsRef<str>]) -> Vec<Node<'a>> {
    match path {
        [] => Vec::new(),
        [name] => named(scope, name.as_ref()).collect(),
        [any, rest @ ..] if any.as_ref() == ANY_DEPTH => {
            let deeper = items(scope).flat_map(scopes).flat_map(|inner| find(inner, path));
            find(scope, rest).into_iter().chain(deeper).collect()
        }
        [name, rest @ ..] => named(scope, name.as_ref()).flat_map(scopes).flat_map(|inner| find(inner, rest)).collect(),
    }
}

pub(crate) const ANY_DEPTH: &str = "**";

/// The names that lead from its top-level block to an item.
pub(crate) fn path_of(item: Node<'_>) -> Vec<String> {
    let mut path = Vec::new();
    for node in item.ancestors() {
        if node.kind().is_item() && node != item.top() && dynamic_of_content(node).is_none() {
            path.push(item_name(node).to_owned());
        }
    }
    path.reverse();
    path
}

/// The attribute of a block that holds `node`, however deep in its value, with that block.
pub(crate) fn enclosing_argument(node: Node<'_>) -> Option<(Node<'_>, Node<'_>)> {
    node.ancestors()
        .filter(|outer| outer.kind() == Kind::Attribute)
        .find_map(|argument| Some((argument, argument.parent_block()?)))
}

/// The entries of `ignore_changes` that name `path`, something in it or something that holds it.
/// Each comes with the names in it, and their spans.
pub(crate) fn ignored_changes<'a>(resource: Node<'a>, path: &[String]) -> Vec<(Node<'a>, Vec<(&'a str, Span)>)> {
    let mut found = Vec::new();
    for setting in find(resource, &["lifecycle", "ignore_changes"]) {
        let Some(list) = setting.value().filter(|list| list.kind() == Kind::List) else { continue };
        for entry in list.children() {
            let names = names_in(entry);
            // The two overlap if they agree as far as the shorter goes.
            if !names.is_empty() && names.iter().zip(path).all(|((name, _), wanted)| name == wanted) {
                found.push((entry, names));
            }
        }
    }
    found
}

/// The names in `a[0].b`, or in the quoted `"a.0.b"` of Terraform 0.11.
fn names_in(entry: Node<'_>) -> Vec<(&str, Span)> {
    let mut names = Vec::new();
    let mut start = entry.span().start;
    for word in entry.text().split(['"', '.', '[', ']', ' ']) {
        if syntax::is_identifier(word) {
            names.push((word, Span::new(start, start + word.len())));
        }
        start += word.len() + 1;
    }
    names
}
