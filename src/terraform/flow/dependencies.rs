//! What an expression or a block waits for, whatever it does with the values.

use std::collections::{BTreeMap, BTreeSet};

use crate::syntax::{Kind, Node};
use crate::terraform::reference::{self, Reference};
use crate::terraform::{Address, AddressKind, AddressRole, FolderId, Located, Module, Position, position};

/// How far a search for references goes.
#[derive(Clone, Copy, PartialEq)]
enum Reach {
    Locals,
    /// Also from variables to the callers' arguments.
    Arguments,
    /// Through every block of the one module, for which a module call is a block like any other.
    Module,
    /// Through every block, and in and out of called modules.
    Everything,
}

/// Something that is referred to, and the module that declares it.
struct Dependency<'a> {
    module: Module<'a>,
    address: Address,
}

/// The resources that a block depends on, at any distance.
pub(crate) fn upstream<'a>(module: Module<'a>, block: Node<'a>) -> Vec<Located<'a>> {
    let mut starts: Vec<_> = module.parts(block).into_iter().map(|node| Located { module, node }).collect();
    // All of a module waits for what decides whether, and when, it is called.
    for call in module.transitive_callers().into_iter().flat_map(Module::callers) {
        let settings = ["depends_on", "count", "for_each"].into_iter().filter_map(|name| call.argument(name));
        starts.extend(settings.map(|node| Located { module: call.caller, node }));
    }
    let resources =
        search(starts, Reach::Everything).into_iter().filter(|found| found.address.kind == AddressKind::Resource);
    resources
        .filter_map(|Dependency { module, address }| Some(Located { module, node: module.declaration(&address)? }))
        .collect()
}

/// Whether code depends on something of its own module, at any distance.
pub(crate) fn needs<'a>(module: Module<'a>, node: Node<'a>, address: &Address) -> bool {
    search(vec![Located { module, node }], Reach::Module).iter().any(|found| found.address == *address)
}

/// Whether a value uses `address`: itself, through locals, or through its block's `for_each`.
pub(crate) fn refers_to<'a>(module: Module<'a>, value: Node<'a>, address: &Address) -> bool {
    let mut starts = vec![Located { module, node: value }];
    if !reference::uses_of(value, "each", "value").is_empty() {
        starts.extend(module.attribute(value.top(), "for_each").map(|node| Located { module, node }));
    }
    search(starts, Reach::Locals).iter().any(|found| found.address == *address)
}

/// Whether code is made of constants and of the roots' variables only, so that no apply is needed to settle it.
pub(crate) fn is_known_before_apply<'a>(module: Module<'a>, node: Node<'a>) -> bool {
    let dependencies = search(vec![Located { module, node }], Reach::Arguments);
    dependencies.iter().all(|Dependency { module, address }| match address.kind {
        AddressKind::Variable => true,
        AddressKind::Local => module.local(&address.name).is_some(),
        _ => false,
    })
}

/// A declaration, by names that outlast edits.
pub(crate) type Declared = (FolderId, Address);

/// For each data source that is planned together with `module`, what it has [`awaited`]. A call of a module that is out of
/// sight stands for the data sources in it.
pub(crate) fn deferrals(module: Module<'_>) -> BTreeMap<Declared, BTreeSet<Declared>> {
    let mut found = BTreeMap::new();
    let mut seen = BTreeSet::new();
    for module in module.transitive_callers().into_iter().flat_map(Module::transitive_callees) {
        if !seen.insert(module.id) {
            continue;
        }
        for (address, block) in module.declared() {
            if (address.kind == AddressKind::Data && !module.is_pure(block)) || is_remote_call(module, block) {
                found.insert((module.id, address), awaited(module, block));
            }
        }
    }
    found
}

/// Whether a block is a data source, or a call of a module that may have one.
pub(crate) fn may_read_data<'a>(module: Module<'a>, block: Node<'a>) -> bool {
    let reads = |module: Module<'a>, block: Node<'a>| block.name() == "data" || is_remote_call(module, block);
    let called = module.call(block).map(|call| call.callee.transitive_callees()).unwrap_or_default();
    reads(module, block) || called.into_iter().any(|inner| inner.declared().any(|(_, block)| reads(inner, block)))
}

fn is_remote_call<'a>(module: Module<'a>, block: Node<'a>) -> bool {
    block.kind() == Kind::Block && block.name() == "module" && module.call(block).is_none()
}

/// The resources whose pending changes put off the read of a data source until the apply.
///
/// Those are the ones that it names itself, and all that lie behind anything else in its `depends_on` or in that of a call
/// above it. A value that comes by way of a local, a variable or an output does not count, unless the data source has
/// conditions.
pub(crate) fn awaited<'a>(module: Module<'a>, block: Node<'a>) -> BTreeSet<Declared> {
    let is_data = block.name() == "data";
    let has_conditions =
        ["precondition", "postcondition"].into_iter().any(|name| !module.find(block, &["lifecycle", name]).is_empty());
    let mut found = BTreeSet::new();
    let mut starts = Vec::new();
    for used in module.parts(block).into_iter().flat_map(Reference::within) {
        let is_order = position(used.node) == Position::Address(AddressRole::DependsOn);
        if has_conditions || (is_order && !(is_data && used.address.kind.is_typed())) {
            starts.push(Located { module, node: used.node.following_steps().last().unwrap_or(used.node) });
        } else if is_data && used.address.kind == AddressKind::Resource {
            found.insert((module.id, used.address));
        }
    }
    starts.extend(orders_above(module));
    found.extend(resources_behind(starts));
    found
}

/// The resources that code depends on, at any distance. A call of a module that is out of sight counts as one.
pub(crate) fn resources_behind(mut starts: Vec<Located<'_>>) -> BTreeSet<Declared> {
    let mut found = BTreeSet::new();
    let mut entered = BTreeSet::new();
    while !starts.is_empty() {
        for Dependency { module, address } in search(std::mem::take(&mut starts), Reach::Everything) {
            if entered.insert(module.id) {
                starts.extend(orders_above(module));
            }
            if matches!(address.kind, AddressKind::Resource | AddressKind::Module) {
                found.insert((module.id, address));
            }
        }
    }
    found
}

/// The `depends_on` of every call that leads to a module.
fn orders_above(module: Module<'_>) -> Vec<Located<'_>> {
    let calls = module.transitive_callers().into_iter().flat_map(Module::callers);
    calls.filter_map(|call| Some(Located { module: call.caller, node: call.argument("depends_on")? })).collect()
}

fn search(mut open: Vec<Located<'_>>, reach: Reach) -> Vec<Dependency<'_>> {
    let mut found = Vec::new();
    let mut seen = BTreeSet::new();
    while let Some(Located { module, node }) = open.pop() {
        for used in Reference::within(node) {
            for dependency in targets(module, used, reach) {
                if seen.insert((dependency.module.id, dependency.address.clone())) {
                    open.extend(code_behind(&dependency, reach));
                    found.push(dependency);
                }
            }
        }
    }
    found
}

/// A reference to one output waits for that output, and one to a whole module for all that is in it.
fn targets<'a>(module: Module<'a>, used: Reference<'a>, reach: Reach) -> Vec<Dependency<'a>> {
    if reach == Reach::Everything
        && used.address.kind == AddressKind::Module
        && let Some(call) = module.call_named(&used.address.name)
    {
        let inside = |address| Dependency { module: call.callee, address };
        return match used.output_read(module.is_repeated(call.block)) {
            Some(name) => vec![inside(Address::named(AddressKind::Output, name))],
            None => call.callee.declared().map(|(address, _)| inside(address)).collect(),
        };
    }
    vec![Dependency { module, address: used.address }]
}

fn code_behind<'a>(Dependency { module, address }: &Dependency<'a>, reach: Reach) -> Vec<Located<'a>> {
    let module = *module;
    match (address.kind, reach) {
        (AddressKind::Variable, Reach::Arguments | Reach::Everything) => {
            let calls = module.callers().into_iter();
            calls
                .filter_map(|call| Some(Located { module: call.caller, node: call.argument(&address.name)? }))
                .collect()
        }
        (AddressKind::Variable | AddressKind::Provider, _) => Vec::new(),
        (AddressKind::Local, _) | (_, Reach::Module | Reach::Everything) => {
            module.declarations(address).into_iter().map(|node| Located { module, node }).collect()
        }
        (_, Reach::Locals | Reach::Arguments) => Vec::new(),
    }
}
