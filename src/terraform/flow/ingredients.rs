//! The attributes of providers that go into a value, whatever is computed from them on the way.

use std::collections::HashSet;

use crate::syntax::{Kind, Node};
use crate::terraform::reference::{self, Binder, Reference};
use crate::terraform::{Address, AddressKind, Located, Module, block};

/// Each is the names of a resource, a data source or a remote call, and then that of the attribute unless all are taken.
/// What goes through `nonsensitive` is left out, since these serve to guess at the marks that a schema gives.
pub(crate) fn ingredients<'a>(module: Module<'a>, expression: Node<'a>) -> Vec<Vec<String>> {
    let mut found = Vec::new();
    let mut seen = HashSet::new();
    let mut open = vec![Located { module, node: expression }];
    while let Some(Located { module, node }) = open.pop() {
        if !seen.insert((module.id, node)) {
            continue;
        }
        for name in node.descendants().filter(|name| name.kind() == Kind::Variable) {
            if name.ancestors().any(|outer| outer.function() == Some("nonsensitive") && node.contains(outer)) {
                continue;
            }
            let Some(used) = Reference::at(name) else {
                open.extend(collection_of(module, name).map(|node| Located { module, node }));
                if reference::is_free(name, "self") {
                    found.extend(Address::of(name.top()).map(|own| names(&own, name)));
                }
                continue;
            };
            match definitions(module, &used) {
                Some(values) => open.extend(values),
                None => found.push(names(&used.address, used.node)),
            }
        }
    }
    found
}

fn names(address: &Address, reference: Node<'_>) -> Vec<String> {
    let attribute = reference.following_steps().find(|step| step.kind() == Kind::GetAttr).map(Node::name);
    address.reference().split('.').chain(attribute).map(str::to_owned).collect()
}

/// The collection that the variable of a `for`, an iterator or `each.value` is an element of.
fn collection_of<'a>(module: Module<'a>, name: Node<'a>) -> Option<Node<'a>> {
    let is_key = name.next_step().is_some_and(|step| step.name() == "key");
    match reference::binder(name) {
        Some(Binder::Element(collection)) => Some(collection),
        Some(Binder::Iterator(dynamic)) => block::dynamic_setting(dynamic, "for_each"),
        None if name.text() == "each" && !is_key => module.attribute(name.top(), "for_each"),
        Some(Binder::Key) | None => None,
    }
}

/// The code that gives a reference its value. `None` if a provider or a remote module does.
fn definitions<'a>(module: Module<'a>, used: &Reference<'a>) -> Option<Vec<Located<'a>>> {
    let name = &used.address.name;
    let mut values = Vec::new();
    match used.address.kind {
        AddressKind::Local => values.extend(module.local(name).map(|node| Located { module, node })),
        AddressKind::Variable => {
            for call in module.callers() {
                values.extend(call.argument(name).map(|node| Located { module: call.caller, node }));
            }
        }
        AddressKind::Module => {
            let call = module.call_named(name)?;
            let read = used.output_read(module.is_repeated(call.block));
            for output in call.callee.blocks("output").filter(|output| read.is_none_or(|read| read == output.label(0)))
            {
                values.extend(block::attribute(output, "value").map(|node| Located { module: call.callee, node }));
            }
        }
        _ => return None,
    }
    Some(values)
}
