//! Tells what a name in an expression refers to, with regard to scope.

use std::borrow::Cow;

use super::{Address, AddressKind, AddressRole, Limit, Module, Position, block, position};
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
    if !matches!(each.kind(), Kind::For { .. } | Kind::ForDirective) {
        return None;
    }
    each.children().find(|child| child.kind() != Kind::Name)
}

/// What binds `name` at the place where `node` stands.
pub(crate) fn binder_at<'a>(node: Node<'a>, name: &str) -> Option<Binder<'a>> {
    binding(node, name).map(|(_, binder)| binder)
}

/// The `for` or the `dynamic` block that binds `name` at the place where `node` stands.
pub(crate) fn binding_scope<'a>(node: Node<'a>, name: &str) -> Option<Node<'a>> {
    binding(node, name).map(|(scope, _)| scope)
}

/// A name in `code` that would mean something else at `place`, because a `for` or a `dynamic` is around only one of them.
pub(crate) fn rebound_name<'a>(code: Node<'a>, place: Node<'a>) -> Option<Node<'a>> {
    code.descendants().filter(|node| node.kind() == Kind::Variable).find(|name| {
        let scope = binding_scope(*name, name.text());
        !scope.is_some_and(|scope| code.contains(scope)) && scope != binding_scope(place, name.text())
    })
}

fn binding<'a>(node: Node<'a>, name: &str) -> Option<(Node<'a>, Binder<'a>)> {
    node.ancestors().find_map(|outer| {
        if block::is_dynamic(outer) {
            let in_collection =
                block::dynamic_setting(outer, "for_each").is_some_and(|collection| collection.contains(node));
            return (block::iterator(outer) == name && !in_collection).then_some((outer, Binder::Iterator(outer)));
        }
        let collection = collection(outer).filter(|collection| outer != node && !collection.contains(node))?;
        let bound = outer.children().filter(|child| child.kind() == Kind::Name && child.text() == name).last()?;
        Some((outer, if bound.next_sibling() == Some(collection) { Binder::Element(collection) } else { Binder::Key }))
    })
}

pub(crate) fn binder(variable: Node<'_>) -> Option<Binder<'_>> {
    binder_at(variable, variable.text()).filter(|_| variable.kind() == Kind::Variable)
}

/// Whether `node` is the name `name`, and no `for` or `dynamic` gives that another meaning.
pub(crate) fn is_free(node: Node<'_>, name: &str) -> bool {
    node.kind() == Kind::Variable && node.text() == name && binder(node).is_none()
}

/// Whether an error in this expression is caught, by `try` or `can`.
pub(crate) fn is_tried(node: Node<'_>) -> bool {
    node.ancestors().skip(1).any(|outer| matches!(outer.function(), Some("try" | "can")))
}

/// Whether an error in this expression may do no harm: it is caught, or stands in an arm that need not be taken.
pub(crate) fn may_fail(node: Node<'_>) -> bool {
    let is_arm =
        |inner: Node<'_>| inner.parent().and_then(Node::as_conditional).is_some_and(|choice| choice.condition != inner);
    is_tried(node) || node.ancestors().any(is_arm)
}

/// Whether Terraform may reject the steps that follow `place`, once `code` of `module` stands there.
///
/// It checks the constant steps after a resource against the schema, whether or not they are ever evaluated, and takes
/// no `["name"]` for `.name` there. The check ends at a parenthesis.
///
/// ```hcl
/// try(var.queue.arn, "")      # try((aws_sqs_queue.jobs).arn, "")
/// ```
pub(crate) fn meets_schema_check<'a>(module: Module<'a>, code: Node<'a>, place: Node<'a>) -> bool {
    let resource = |node: Node<'a>| Reference::at(node.traversal_start()).filter(|used| used.address.kind.is_typed());
    let Some(used) = resource(code) else { return false };
    if place.next_step().is_none() || resource(place).is_some() {
        return false;
    }
    let is_repeated = module.declaration(&used.address).is_none_or(|block| module.is_repeated(block));
    let steps = || used.node.following_steps().chain(place.following_steps());
    let is_unchecked = |step: Node<'a>| !is_constant_step(step);
    if steps().take(usize::from(is_repeated) + 1).any(is_unchecked) {
        return false;
    }
    let after_instance = steps().nth(usize::from(is_repeated));
    after_instance.is_some_and(|step| may_fail(place) || step.kind() == Kind::Index)
}

/// Whether a step is `.name` or an index with a literal key, as far as which Terraform's check against a schema goes.
pub(crate) fn is_constant_step(step: Node<'_>) -> bool {
    step.kind() == Kind::GetAttr || is_constant_index(step)
}

/// Whether a step is an index with a literal key.
pub(super) fn is_constant_index(step: Node<'_>) -> bool {
    step.as_index().is_some_and(|index| matches!(index.key.kind(), Kind::String | Kind::Number))
}

/// The local name of the provider in a call of `provider::NAME::FUNCTION`.
pub(crate) fn provider_of_function(call: Node<'_>) -> Option<&str> {
    let mut names = call.as_call()?.name.split("::").map(str::trim);
    names.next().filter(|first| *first == "provider").and(names.next())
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
            // The provider `null` is spelled like the keyword.
            Kind::Null if position(node) == Position::Provider => Self::bare(node),
            Kind::String => Self::quoted(node),
            _ => None,
        }
    }

    /// The reference that `node` consists of, with no further steps.
    pub fn exactly(node: Node<'a>) -> Option<Self> {
        Self::at(node.traversal_start()).filter(|reference| reference.node == node)
    }

    /// Every reference within `node`.
    pub fn within(node: Node<'a>) -> impl Iterator<Item = Self> {
        node.descendants().filter_map(Self::at)
    }

    fn bare(variable: Node<'a>) -> Option<Self> {
        let position = position(variable);
        if position != Position::Provider && binder(variable).is_some() {
            return None;
        }
        Self::of_free_name(variable, position)
    }

    /// The reference that starts at a name which no `for` or `dynamic` binds, given the name's position.
    pub(super) fn of_free_name(variable: Node<'a>, position: Position) -> Option<Self> {
        let step = |node: Node<'a>| node.next_step().filter(|step| step.kind() == Kind::GetAttr);
        if matches!(variable.text(), "each" | "count" | "self" | "path" | "tofu") {
            return None;
        }
        match position {
            Position::Provider => {
                let node = step(variable).unwrap_or(variable);
                // A key of `providers` is the callee's name for it.
                return if node.is_key() {
                    None
                } else {
                    Some(Self { address: Address::of_provider_reference(node)?, node })
                };
            }
            // JSON has no other way to write a constant that looks like a template.
            Position::Value(Limit::Constant) if variable.document().is_json() => return None,
            other if !other.names_present_things() => return None,
            _ => {}
        }
        let is_built_in =
            variable.text() == "terraform" || (variable.text() == "caller" && variable.top().name() == "action");
        if is_built_in {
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
        let address = match position(string) {
            Position::Address(AddressRole::DependsOn) => Address::parse(&string.string()?)?,
            Position::Provider if !string.is_key() => Address::of_provider_reference(string)?,
            _ => return None,
        };
        Some(Self { address, node: string })
    }

    /// The output that a reference to a module call reads, unless it takes them all.
    pub fn output_read(&self, is_repeated: bool) -> Option<&'a str> {
        let step = self.node.following_steps().nth(usize::from(is_repeated))?;
        (step.kind() == Kind::GetAttr).then(|| step.name())
    }
}

/// The uses of `root.member` within `node`, such as `count.index`, where `root` is not shadowed.
pub(crate) fn uses_of<'a>(node: Node<'a>, root: &str, member: &str) -> Vec<Node<'a>> {
    let roots = node.descendants().filter(|inner| is_free(*inner, root));
    roots.filter_map(Node::next_step).filter(|step| step.name() == member).collect()
}

/// The `a` and the `name` of `a.name`, `a["name"]` or `lookup(a, "name")`.
pub(crate) fn keyed_read(node: Node<'_>) -> Option<(Node<'_>, Cow<'_, str>)> {
    if let Some(lookup) = node.as_call().filter(|call| call.name == "lookup") {
        return Some((lookup.argument(0)?, lookup.argument(1)?.peeled().string()?));
    }
    match node.as_index() {
        Some(index) => Some((index.base, index.key.peeled().string()?)),
        None if node.kind() == Kind::GetAttr => Some((node.base()?, node.name().into())),
        None => None,
    }
}
