//! What `terraform test` files use of the modules that they run.

use super::callers::add_provider_keys;
use super::{Usage, UsageKind, Usages, add_keys};
use crate::reason::reason;
use crate::syntax::Node;
use crate::terraform::flow::Start;
use crate::terraform::{Address, AddressKind, AddressRole, Located, Module, Position, block, position, reference};

pub(super) fn variable<'a>(module: Module<'a>, name: &str, found: &mut Usages<'a>) {
    // A file's own `variables` go to every run in it that does not set the name itself, whichever module that takes.
    let lent = module.lent_runs().into_iter().filter(|(_, other)| other.variable(name).is_some()).map(|(run, _)| run);
    for run in module.borrowed_runs().into_iter().chain(lent) {
        if block::find(run, &["variables", name]).is_empty() {
            for node in block::find(run.document().root(), &["variables", name]) {
                let reason = reason!("the test variable at ", node, " is for this module and for another");
                found.push(Usage { module, node, kind: UsageKind::Shared(reason) });
            }
        }
    }
    for test in module.test_blocks() {
        if test.name() == "variable" && test.label(0) == name {
            found.push(Usage { module, node: test, kind: UsageKind::TestDeclaration });
        }
        if test.name() == "variables" {
            add_keys(module, test, name, &UsageKind::TestVariable, found);
        }
        for values in block::named(test, "variables") {
            add_keys(module, values, name, &UsageKind::TestVariable, found);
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
    for test in module.test_blocks() {
        if let Some(map) = block::attribute(test, "providers") {
            add_provider_keys(module, map, provider, found);
        }
        if matches!(test.name(), "provider" | "mock_provider")
            && test.label(0) == provider.type_name
            && let Some(node) = block::attribute(test, "alias")
            && node.string().is_some_and(|alias| alias == provider.name)
        {
            found.push(Usage { module, node, kind: UsageKind::TestProvider });
        }
    }
}
