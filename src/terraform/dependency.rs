//! What a block depends on, and what uses it, across modules.

use std::collections::BTreeSet;

use super::reference::Reference;
use super::{Address, AddressKind, Module, block};
use crate::syntax::{Kind, Node};

/// The output that a reference to a module reads, unless it takes them all.
fn output_read(reference: Node<'_>) -> Option<&str> {
    std::iter::successors(reference.next_step(), |step| step.next_step())
        .find(|step| step.kind() == Kind::GetAttr)
        .map(Node::name)
}

/// The resources that a block depends on, at any distance.
pub(crate) fn upstream<'a>(module: Module<'a>, block: Node<'a>) -> Vec<(Module<'a>, Node<'a>)> {
    let (mut found, mut seen) = (Vec::new(), BTreeSet::new());
    let mut open: Vec<_> = module.parts(block).into_iter().map(|part| (module, part)).collect();
    for outer in module.transitive_callers().into_iter().flat_map(Module::callers) {
        open.extend(
            ["depends_on", "count", "for_each"]
                .iter()
                .filter_map(|name| outer.argument(name))
                .map(|value| (outer.caller, value)),
        );
    }
    while let Some((module, node)) = open.pop() {
        for Reference { address, node } in Reference::within(node) {
            let output = output_read(node).filter(|_| address.kind == AddressKind::Module);
            if !seen.insert((module.id, address.clone(), output)) {
                continue;
            }
            let declarations = module.declarations(&address);
            match (address.kind, module.call_named(&address.name).filter(|_| address.kind == AddressKind::Module)) {
                (AddressKind::Variable, _) => open.extend(
                    module.callers().into_iter().filter_map(|call| Some((call.caller, call.argument(&address.name)?))),
                ),
                (_, Some(call)) => {
                    let inside = call.callee.declared().filter(|(inner, _)| {
                        output.is_none_or(|name| *inner == Address::named(AddressKind::Output, name))
                    });
                    for (inner, item) in inside {
                        open.push((call.callee, item));
                        found.extend((inner.kind == AddressKind::Resource).then_some((call.callee, item)));
                    }
                }
                (AddressKind::Provider, _) => {}
                (category, _) => {
                    found.extend(
                        declarations
                            .first()
                            .filter(|_| category == AddressKind::Resource)
                            .map(|first| (module, *first)),
                    );
                    open.extend(declarations.into_iter().map(|item| (module, item)));
                }
            }
        }
    }
    found
}

/// The references by which resources take a value from `address`: directly, through locals,
/// arguments and outputs, or through resources whose reference `passes_on` accepts.
pub(crate) fn downstream<'a>(
    module: Module<'a>,
    address: Address,
    passes_on: &dyn Fn(Node<'a>) -> bool,
) -> Vec<(Module<'a>, Node<'a>)> {
    // With each address go the keys under which the value lies in it, outermost last.
    let (mut found, mut seen, mut open) = (Vec::new(), BTreeSet::new(), vec![(module, address, Vec::new())]);
    while let Some((module, address, mut keys)) = open.pop() {
        if keys.len() > MAX_KEYS || !seen.insert((module.id, address.clone(), keys.clone())) {
            continue;
        }
        let uses: Vec<_> = if address.kind == AddressKind::Output {
            keys.push(address.name.clone());
            let of_call = |call: super::Call<'a>| {
                call.caller.references(&call.address()).into_iter().map(move |node| (call.caller, node))
            };
            module.callers().into_iter().flat_map(of_call).collect()
        } else {
            module.references(&address).into_iter().map(|node| (module, node)).collect()
        };
        for (module, node) in uses
            .into_iter()
            .filter(|(_, node)| Reference::exactly(*node).is_some_and(|reference| !reference.only_orders()))
        {
            let Some((user, keys)) = node.ancestors().find_map(Address::of).zip(keys_after(node, keys.clone())) else {
                continue;
            };
            match user.kind {
                AddressKind::Local | AddressKind::Output => open.push((module, user, keys)),
                AddressKind::Module => {
                    let argument = block::enclosing_argument(node)
                        .map(|(argument, _)| Address::named(AddressKind::Variable, argument.name()));
                    open.extend(
                        module.call(node.top()).zip(argument).map(|(call, variable)| (call.callee, variable, keys)),
                    );
                }
                AddressKind::Resource if passes_on(node) => open.push((module, user, Vec::new())),
                AddressKind::Resource => found.push((module, node)),
                _ => {}
            }
        }
    }
    found
}

/// Objects are not nested deeper than this, unless locals form a cycle.
const MAX_KEYS: usize = 16;

/// The keys under which a value lies in the argument that uses it. `None` if the use picks another key.
fn keys_after(used: Node<'_>, mut keys: Vec<String>) -> Option<Vec<String>> {
    let mut value = used;
    let is_call = used.text().starts_with("module.");
    while let Some(step) = value.next_step() {
        let is_instance = is_call && value == used && step.kind() != Kind::GetAttr;
        match (keys.pop_if(|_| !is_instance && !step.kind().is_splat()), step.child(1).and_then(Node::string)) {
            (Some(key), Some(picked)) if !key.is_empty() && key != picked => return None,
            _ => value = step,
        }
    }
    while let Some(entry) = value.with_wrappers().parent().filter(|entry| entry.kind() == Kind::Attribute) {
        let Some(object) = entry.parent().filter(|object| object.kind() == Kind::Object) else { return Some(keys) };
        keys.push(entry.name().to_owned());
        value = object;
    }
    // Anything else may take the value apart.
    Some(Vec::new())
}

/// Whether a value uses `address`: itself, through locals, or through its block's `for_each`.
pub(crate) fn refers_to<'a>(module: Module<'a>, value: Node<'a>, address: &Address) -> bool {
    let each = module
        .attribute(value.top(), "for_each")
        .filter(|_| !super::reference::uses_of(value, "each", "value").is_empty());
    let (mut open, mut seen): (Vec<_>, _) = (each.into_iter().chain([value]).collect(), BTreeSet::new());
    while let Some(code) = open.pop() {
        let new = Reference::within(code).map(|reference| reference.address).filter(|used| seen.insert(used.clone()));
        open.extend(new.filter(|used| used.kind == AddressKind::Local).filter_map(|local| module.local(&local.name)));
    }
    seen.contains(address)
}
