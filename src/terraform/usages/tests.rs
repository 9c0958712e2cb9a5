//! What `terraform test` files use of the modules that they run.

use super::callers::add_provider_keys;
use super::{Usage, UsageKind, Usages, add_keys, kind_at};
use crate::reason::reason;
use crate::syntax::{Kind, Node};
use crate::terraform::flow::Start;
use crate::terraform::test_files::VariableUsers;
use crate::terraform::{Address, AddressKind, AddressRole, Located, Module, Position, block, position, reference};

pub(super) fn references<'a>(module: Module<'a>, address: &Address, found: &mut Usages<'a>) {
    for file in module.test_files() {
        for node in file.references(address) {
            let is_shared = address.kind != AddressKind::Variable
                && file.is_in_file_scope(node, address)
                && file.has_rival_for(address);
            let kind = if is_shared { shared(node) } else { kind_at(node, UsageKind::TestValue) };
            found.push(Usage { module, node, kind });
        }
    }
}

fn shared(node: Node<'_>) -> UsageKind<'_> {
    UsageKind::Shared(reason!(
        "the test's code at ",
        node,
        " is for this module and for another; give each module its own first"
    ))
}

pub(super) fn variable<'a>(module: Module<'a>, name: &str, found: &mut Usages<'a>) {
    for file in module.test_files() {
        for run in file.blocks().into_iter().filter(|block| block.name() == "run") {
            for values in block::named(run, "variables") {
                add_keys(module, values, name, &UsageKind::TestVariable, found);
            }
        }
        let keys = block::find(file.root(), &["variables", name]);
        let declarations = block::named(file.root(), "variable").filter(|variable| variable.label(0) == name);
        for node in keys.into_iter().chain(declarations) {
            let kind = match file.variable_users(name) {
                VariableUsers::Module if node.kind() == Kind::Block => UsageKind::TestDeclaration,
                VariableUsers::Module => UsageKind::TestVariable,
                VariableUsers::Both => UsageKind::Shared(reason!(
                    "the test variable at ",
                    node,
                    " is for this module and for another; give each module its own first"
                )),
                VariableUsers::Others => continue,
            };
            found.push(Usage { module, node, kind });
        }
    }
}

/// Each `run.NAME` that stands for the outputs of this module.
pub(super) fn results(module: Module<'_>) -> Vec<Start<'_>> {
    let runs = module.test_blocks().into_iter().filter(|block| block.name() == "run");
    let results = runs.flat_map(|run| reference::uses_of(run.document().root(), "run", run.label(0)));
    results.map(|node| Start::Value(Located { module, node })).collect()
}

/// The addresses that tests override, target or replace.
pub(super) fn targets(module: Module<'_>) -> Vec<Node<'_>> {
    let is_target = |node: &Node<'_>| {
        node.kind().is_step()
            && node.next_step().is_none()
            && position(*node) == Position::Address(AddressRole::TestTarget)
    };
    module.test_blocks().into_iter().flat_map(Node::descendants).filter(is_target).collect()
}

/// The keys of `override_module` blocks for one call, in the tests of its module and of those above.
pub(super) fn stubbed_output<'a>(caller: Module<'a>, call: Node<'a>, name: &str, found: &mut Usages<'a>) {
    let address = Address::named(AddressKind::Module, call.label(0));
    for tested in caller.transitive_callers() {
        for target in targets(tested) {
            let names_call = tested
                .step_naming(target, caller, &address)
                .is_some_and(|step| step.following_steps().all(|next| next.as_index().is_some()));
            if let Some((_, stub)) = block::enclosing_argument(target).filter(|_| names_call)
                && let Some(outputs) = block::attribute(stub, "outputs")
            {
                add_keys(tested, outputs, name, &UsageKind::StubbedOutput, found);
            }
        }
    }
}

pub(super) fn provider<'a>(module: Module<'a>, provider: &Address, found: &mut Usages<'a>) {
    for file in module.test_files() {
        for test in file.blocks() {
            if let Some(map) = block::attribute(test, "providers") {
                add_provider_keys(module, map, provider, found);
            }
            if matches!(test.name(), "provider" | "mock_provider")
                && test.label(0) == provider.type_name
                && let Some(node) = block::attribute(test, "alias")
                && node.string().is_some_and(|alias| alias == provider.name)
            {
                let kind = if file.has_rival_for(provider) { shared(node) } else { UsageKind::TestProvider };
                found.push(Usage { module, node, kind });
            }
        }
    }
}
