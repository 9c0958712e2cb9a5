//! Tells what a name in an expression refers to, with regard to scope.

use super::{Address, AddressKind, block};
use crate::syntax::{Kind, Node};

/// What gives a name its meaning in part of a block.
#[derive(Clone, Copy)]
pub(crate) enum Binder<'a> {
    /// The first of two names after `for`.
    Key,
    /// The last name after `for`, with the collection.
    Element(Node<'a>),
    /// The iterator of this dynamic block.
    Iterator(Node<'a>),
}

/// The collection of a `for` expression or directive.
pub(crate) fn collection(each: Node<'_>) -> Option<Node<'_>> {
    each.children()
        .find(|child| child.kind() != Kind::Name)
        .filter(|_| matches!(each.kind(), Kind::For { .. } | Kind::ForDirective))
}

/// What binds `name` at the place where `node` stands.
pub(crate) fn binder_at<'a>(node: Node<'a>, name: &str) -> Option<Binder<'a>> {
    node.ancestors().find_map(|outer| {
        if block::is_dynamic(outer) {
            let in_collection =
                block::dynamic_setting(outer, "for_each").is_some_and(|collection| collection.contains(node));
            return (block::iterator(outer) == name && !in_collection).then_some(Binder::Iterator(outer));
        }
        let collection = collection(outer).filter(|collection| outer != node && !collection.contains(node))?;
        let bound = outer.children().filter(|child| child.kind() == Kind::Name && child.text() == name).last()?;
        Some(if bound.next_sibling() == Some(collection) { Binder::Element(collection) } else { Binder::Key })
    })
}

pub(crate) fn binder(variable: Node<'_>) -> Option<Binder<'_>> {
    binder_at(variable, variable.text()).filter(|_| variable.kind() == Kind::Variable)
}

/// What the names in an attribute are.
#[derive(PartialEq)]
pub(crate) enum Usage {
    Values,
    Providers,
    /// Types, keywords, and names of the block's own arguments.
    Keywords,
    /// Addresses as they once were.
    History,
}

pub(crate) fn usage(node: Node<'_>) -> Usage {
    let is_type = |inner: Node<'_>| {
        inner.parent().is_some_and(|call| call.function() == Some("convert") && call.child(2) == Some(inner))
    };
    if node.ancestors().any(is_type) {
        return Usage::Keywords;
    }
    let Some((argument, block)) = block::enclosing_argument(node) else { return Usage::Values };
    match (block.name(), argument.name()) {
        ("resource" | "data" | "ephemeral" | "import", "provider")
        | ("module" | "run", "providers")
        | ("required_providers", _) => Usage::Providers,
        ("variable" | "output", "type") | ("lifecycle", "ignore_changes") | ("dynamic", "iterator") => Usage::Keywords,
        ("moved", _) | ("removed", "from") if block == block.top() => Usage::History,
        _ => Usage::Values,
    }
}

/// A use of something that a module declares.
#[derive(Clone)]
pub(crate) struct Reference<'a> {
    pub address: Address,
    /// The part that spells the address: `var.a` of `var.a.b[0]`.
    pub node: Node<'a>,
}

impl<'a> Reference<'a> {
    /// The reference that starts at `node`, which is a variable or a quoted reference of Terraform 0.11.
    pub fn at(node: Node<'a>) -> Option<Self> {
        match node.kind() {
            Kind::Variable => Self::bare(node),
            Kind::String => Self::quoted(node),
            _ => None,
        }
    }

    /// The reference that `node` consists of, with no further steps.
    pub fn exactly(node: Node<'a>) -> Option<Self> {
        Self::at(node.chain().last()?).filter(|reference| reference.node == node)
    }

    /// Every reference within `node`.
    pub fn within(node: Node<'a>) -> impl Iterator<Item = Self> {
        node.descendants().filter_map(Self::at)
    }

    fn bare(variable: Node<'a>) -> Option<Self> {
        let step = |node: Node<'a>| node.next_step().filter(|step| step.kind() == Kind::GetAttr);
        let is_instance_key = || {
            variable
                .ancestors()
                .any(|node| !node.is_first_child() && node.parent().is_some_and(|parent| parent.kind() == Kind::Index))
        };
        match usage(variable) {
            Usage::Providers if !is_instance_key() => {
                let node = step(variable).unwrap_or(variable);
                return Some(Self { address: Address::of_provider_reference(node)?, node }).filter(|_| !is_key(node));
            }
            // A `removed` block names things inside a module by where that module is now.
            Usage::History
                if variable.top().name() == "removed"
                    && variable.ancestors().nth(2).is_some_and(|node| node.kind().is_step())
                    && variable.text() == "module" => {}
            Usage::Keywords | Usage::History => return None,
            _ => {}
        }
        if matches!(variable.text(), "each" | "count" | "self" | "path" | "terraform") || binder(variable).is_some() {
            return None;
        }
        let first = step(variable)?;
        Some(match AddressKind::of_prefix(variable.text()) {
            Some(category) if category.is_typed() => {
                let node = step(first)?;
                Self { address: Address::new(category, first.name(), node.name()), node }
            }
            Some(category) => Self { address: Address::named(category, first.name()), node: first },
            None => Self { address: Address::new(AddressKind::Resource, variable.text(), first.name()), node: first },
        })
    }

    fn quoted(string: Node<'a>) -> Option<Self> {
        let (argument, block) = block::enclosing_argument(string)?;
        let address = match (argument.name(), block.name()) {
            ("depends_on", "resource" | "data" | "module" | "output") => Address::parse(&string.string()?),
            (_, "required_providers") => {
                let is_alias = string.ancestors().nth(2).is_some_and(|entry| entry.name() == "configuration_aliases");
                Address::of_provider_reference(string).filter(|_| is_alias)
            }
            ("provider" | "providers", _) if usage(string) == Usage::Providers && !is_key(string) => {
                Address::of_provider_reference(string)
            }
            _ => None,
        };
        Some(Self { address: address?, node: string })
    }

    /// Whether it only orders blocks, and reads no value.
    pub fn only_orders(&self) -> bool {
        block::enclosing_argument(self.node)
            .is_some_and(|(argument, block)| argument.name() == "depends_on" && block == block.top())
    }
}

fn is_key(node: Node<'_>) -> bool {
    node.is_first_child() && node.parent().is_some_and(|parent| parent.kind() == Kind::Attribute)
}

/// The uses of `root.member` within `node`, such as `count.index`, where `root` is not shadowed.
pub(crate) fn uses_of<'a>(node: Node<'a>, root: &str, member: &str) -> Vec<Node<'a>> {
    let roots = node
        .descendants()
        .filter(|inner| inner.kind() == Kind::Variable && inner.text() == root && binder(*inner).is_none());
    roots.filter_map(Node::next_step).filter(|step| step.name() == member).collect()
}
