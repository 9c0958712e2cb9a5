//! What the components of a stack use of the modules that they call.

use super::callers::add_provider_keys;
use super::{UsageKind, Usages, add_keys, add_reads};
use crate::reason::reason;
use crate::syntax::{Kind, Node};
use crate::terraform::flow::Start;
use crate::terraform::stacks::{Component, Stack};
use crate::terraform::{Address, Cause, Located, Module, block};

/// The uses of an input of one component, whose module need not be in sight.
pub(crate) fn component_input<'a>(folder: Module<'a>, block: Node<'a>, name: &str) -> Usages<'a> {
    let mut found = Usages::default();
    add_input(Component { stack: Stack { folder }, block }, name, &mut found);
    found
}

/// The uses of an output of one component, whose module need not be in sight.
pub(crate) fn component_output<'a>(folder: Module<'a>, block: Node<'a>, name: &str) -> Usages<'a> {
    let mut found = Usages::default();
    add_reads(&results(Component { stack: Stack { folder }, block }), name, &mut found);
    found
}

pub(super) fn variable<'a>(module: Module<'a>, name: &str, found: &mut Usages<'a>) {
    for component in module.components() {
        add_input(component, name, found);
    }
}

/// Returns where to look for readers.
pub(super) fn output(module: Module<'_>) -> Vec<Start<'_>> {
    module.components().into_iter().flat_map(results).collect()
}

pub(super) fn provider<'a>(module: Module<'a>, provider: &Address, found: &mut Usages<'a>) {
    for Component { stack, block } in module.components() {
        if let Some(map) = block::attribute(block, "providers") {
            add_provider_keys(stack.folder, map, provider, found);
        }
    }
}

fn add_input<'a>(Component { stack, block }: Component<'a>, name: &str, found: &mut Usages<'a>) {
    match block::attribute(block, "inputs").map(Node::peeled) {
        Some(inputs) if inputs.kind() == Kind::Object => {
            add_keys(stack.folder, inputs, name, &UsageKind::Argument, found)
        }
        Some(inputs) => {
            found.lose_sight(Cause::Opaque, reason!("the computed inputs at ", inputs, " have no `{name}`"))
        }
        None => {}
    }
}

fn results(Component { stack, block }: Component<'_>) -> Vec<Start<'_>> {
    let is_repeated = block::attribute(block, "for_each").is_some();
    let start = |node| {
        let used = Located { module: stack.folder, node };
        if is_repeated { Start::Values(used) } else { Start::Value(used) }
    };
    let uses = stack.uses_of("component", block.label(0)).into_iter();
    uses.filter(|node| node.ancestors().all(|outer| outer.name() != "depends_on")).map(start).collect()
}
