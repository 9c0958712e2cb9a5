//! Finds the resources that are companions of a host already, and tells whether they serve all its instances.

use std::collections::BTreeMap;

use super::gate;
use super::host::Host;
use crate::syntax::{Kind, Node};
use crate::terraform::flow::{self, Origin};
use crate::terraform::reference::{self, Reference};
use crate::terraform::{AddressKind, Located, Module, block};
use crate::verbs::ensure::agrees;

/// A link is followed through this many locals, variables and outputs.
const MAX_DEPTH: usize = 8;

/// A resource that names the host, or may do so.
pub(super) struct Linked<'a> {
    pub resource: Located<'a>,
    /// The instances for which it surely exists.
    pub covers: Vec<Cover<'a>>,
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Cover<'a> {
    All,
    /// Those in one call of the host's module.
    Call(Node<'a>),
}

/// A value on the way from a link back to the host.
#[derive(Clone, Copy)]
struct Trail<'a> {
    module: Module<'a>,
    value: Node<'a>,
    /// The block of this module whose `count` or `for_each` repeats the companion.
    repeated: Option<Node<'a>>,
    cover: Cover<'a>,
    depth: usize,
}

impl<'a> Host<'a> {
    /// The resources of a type that are tied to this one: by a reference, from any module, or by spelling its name.
    pub fn linked(&self, type_name: &str, link: &BTreeMap<String, String>) -> Vec<Linked<'a>> {
        let mut found = Vec::new();
        // A rival in a remote module was at odds with the resource before, and is no more so afterwards.
        for Located { module, node: used } in flow::consumers(self.module, &self.address, &|_| false).seen(drop) {
            let Some((argument, _)) = block::enclosing_argument(used) else { continue };
            if used.top().label(0) != type_name {
                continue;
            }
            let node = module.parts(used.top()).first().copied().unwrap_or(used.top());
            for (name, attribute) in link {
                let value = match argument.name() {
                    "for_each" => module.attribute(node, name).filter(|value| is_per_instance(*value)),
                    own if own == name => argument.value(),
                    _ => None,
                };
                if let Some(value) = value.filter(|value| self.may_be(module, *value, [name, attribute])) {
                    let repeated = Some(node).filter(|node| module.is_repeated(*node));
                    let covers = self.covers(Trail { module, value, repeated, cover: Cover::All, depth: 0 });
                    found.push(Linked { resource: Located { module, node }, covers: covers.unwrap_or_default() });
                }
            }
        }
        for node in self.module.resources(type_name).filter(|node| self.module.parts(*node).first() == Some(node)) {
            found.extend(link.iter().find_map(|(argument, attribute)| self.named_by(node, argument, attribute)));
        }
        found
    }

    /// Whether one of `linked` surely exists for each instance.
    pub fn is_covered_by(&self, linked: &[Linked<'a>]) -> bool {
        let has = |cover| linked.iter().any(|one| one.covers.contains(&cover));
        let calls = self.module.callers();
        has(Cover::All) || (!calls.is_empty() && calls.iter().all(|call| has(Cover::Call(call.block))))
    }

    /// Whether a value that is computed from this resource may be its name, which it has in the attributes `names`.
    fn may_be(&self, module: Module<'a>, value: Node<'a>, names: [&String; 2]) -> bool {
        let own = self.address.reference();
        let origins = |code| {
            flow::origins(module, code, &|path| !path.first().is_some_and(|first| first == "var" || first == "local"))
        };
        let is_own = |origin: &Origin| match origin {
            Origin::Reference(path) => (path.join(".") + ".").starts_with(&format!("{own}.")),
            Origin::Text(_) | Origin::Secret(_) => false,
        };
        let is_other = |origin: &Origin| match origin {
            Origin::Reference(path) => !is_own(origin) || !path.last().is_some_and(|last| names.contains(&last)),
            Origin::Text(_) | Origin::Secret(_) => true,
        };
        let value = value.peeled();
        // The name with more text around it is another name.
        if value.kind() == Kind::Template && value.children().any(|part| part.kind() == Kind::Text) {
            let parts = value.children().filter(|part| part.kind() == Kind::Interpolation);
            let mut parts = parts.filter_map(|part| part.child(0)).map(origins);
            return !parts.any(|part| part.any(is_own) == Some(true) && part.any(is_other) == Some(false));
        }
        origins(value).any(is_own) != Some(false)
    }

    /// The instances that a link surely stands for. It must lead here without any choice on the way.
    fn covers(&self, trail: Trail<'a>) -> Option<Vec<Cover<'a>>> {
        let Trail { module, repeated, cover, depth, .. } = trail;
        let next = Trail { depth: depth + 1, ..trail };
        if depth > MAX_DEPTH {
            return None;
        }
        let (value, element) = unwrapped(trail.value);
        let start = value.traversal_start();
        let is_each = reference::is_free(start, "each") && start.next_step()?.name() == "value";
        let used = if is_each {
            Reference::exactly(module.attribute(repeated?, "for_each")?.peeled())?
        } else {
            Reference::at(start)?
        };
        let name = &used.address.name;
        match used.address.kind {
            AddressKind::Local if used.node == value => {
                return self.covers(Trail { value: module.local(name)?, ..next });
            }
            AddressKind::Variable if used.node == value && repeated.is_none() && cover == Cover::All => {
                let mut covers = Vec::new();
                for call in module.callers() {
                    let Some(value) = call.argument(name) else { continue };
                    let repeated = Some(call.block).filter(|block| call.caller.is_repeated(*block));
                    let above = Trail { module: call.caller, value, repeated, ..next };
                    covers.extend(self.covers(above).unwrap_or_default());
                }
                return Some(covers);
            }
            _ => {}
        }
        let target = module.declaration(&used.address)?;
        let key = element.or(used.node.next_step().and_then(Node::as_index).map(|index| index.key));
        let is_own_key = key.is_some_and(|key| matches!(key.peeled().text(), "each.key" | "count.index"));
        let is_switched = module.attribute(target, "count").and_then(gate::switch).is_some();
        let is_in_step = match repeated {
            None => !module.is_repeated(target),
            Some(block) => repeats(module, block, target) && (is_each || is_own_key || is_switched),
        };
        if !is_in_step {
            return None;
        }
        if module == self.module && used.address == self.address {
            return Some(vec![cover]);
        }
        // It leads to something else, or only to the instances in one of several calls.
        let is_call = used.address.kind == AddressKind::Module;
        if !is_call || (cover != Cover::All && module.callers().len() > 1) {
            return None;
        }
        let callee = module.call_named(name)?.callee;
        let value = callee.attribute(callee.output(value.name())?, "value")?;
        self.covers(Trail { module: callee, value, repeated: None, cover: Cover::Call(target), ..next })
    }

    /// `other`, if its link spells the name of this resource, as with `bucket = "logs"` in both.
    fn named_by(&self, other: Node<'a>, argument: &str, attribute: &str) -> Option<Linked<'a>> {
        let Self { module, resource, .. } = *self;
        let own = block::attribute(resource, argument).or_else(|| block::attribute(resource, attribute))?;
        let given = module.attribute(other, argument)?;
        let is_in_step = repeats(module, other, resource);
        let is_same = agrees(module, given, own);
        // `each` and `count` mean something else in each block, unless both are repeated alike.
        let is_named = is_same && (is_in_step || !is_per_instance(own));
        if !is_named {
            let theirs = names(module, other, given, is_same);
            if !names(module, resource, own, is_same).iter().any(|name| theirs.contains(name)) {
                return None;
            }
        }
        let is_sure = is_named
            && (is_in_step || !module.is_repeated(other))
            && module.provider_of(other) == module.provider_of(resource);
        let covers = if is_sure { vec![Cover::All] } else { Vec::new() };
        Some(Linked { resource: Located { module, node: other }, covers })
    }
}

fn is_per_instance(code: Node<'_>) -> bool {
    code.descendants().any(|name| reference::is_free(name, "each") || reference::is_free(name, "count"))
}

/// The texts that `name` is seen to be in the instances of `resource`. With `by_key`, their keys stand for those.
fn names<'a>(module: Module<'a>, resource: Node<'a>, name: Node<'a>, by_key: bool) -> Vec<String> {
    match module.attribute(resource, "for_each") {
        Some(collection) if by_key || matches!(name.peeled().text(), "each.key" | "each.value") => {
            flow::instance_keys(module, collection).seen.into_iter().flatten().collect()
        }
        _ => module.constant(name).interpolated().into_iter().collect(),
    }
}

/// The list in `one(LIST)`, `join("", LIST)` or `element(LIST, KEY)`, with that key. Any other value is itself.
fn unwrapped(value: Node<'_>) -> (Node<'_>, Option<Node<'_>>) {
    let value = value.peeled();
    let argument = |position| value.arguments().nth(position).map(Node::peeled);
    match value.function() {
        Some("one") => (argument(0).unwrap_or(value), None),
        Some("join") => (argument(1).unwrap_or(value), None),
        Some("element") => (argument(0).unwrap_or(value), argument(1)),
        _ => (value, None),
    }
}

/// Whether `block` has one instance for each of those of `target`, under the same key.
fn repeats<'a>(module: Module<'a>, block: Node<'a>, target: Node<'a>) -> bool {
    let is_target = |code: Node<'a>| {
        Reference::exactly(code.peeled()).is_some_and(|used| module.declaration(&used.address) == Some(target))
    };
    for name in ["count", "for_each"] {
        let Some(own) = module.attribute(block, name).map(Node::peeled) else { continue };
        let Some(wanted) = module.attribute(target, name) else { return false };
        let is_length = own.function() == Some("length") && own.arguments().all(is_target);
        return agrees(module, own, wanted) || is_target(own) || is_length;
    }
    false
}
