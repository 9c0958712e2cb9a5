//! What `module` blocks use of the modules that they call.

use super::{Usage, UsageKind, Usages, add_keys, add_reads, tests};
use crate::reason::{Reason, reason};
use crate::syntax::Node;
use crate::terraform::flow::{self, Start};
use crate::terraform::{Address, Cause, Located, Module, block, is_empty_provider};

/// The uses of an input of one call, whose module need not be in sight.
pub(crate) fn call_input<'a>(caller: Module<'a>, call: Node<'a>, name: &str) -> Usages<'a> {
    let mut found = Usages::default();
    add_arguments(caller, call, name, &mut found);
    found
}

/// The uses of an output of one call, whose module need not be in sight.
pub(crate) fn call_output<'a>(caller: Module<'a>, call: Node<'a>, name: &str) -> Usages<'a> {
    let mut found = Usages::default();
    tests::stubbed_output(caller, call, name, &mut found);
    add_reads(&[Start::Block(Located { module: caller, node: call })], name, &mut found);
    found
}

pub(super) fn variable<'a>(module: Module<'a>, name: &str, found: &mut Usages<'a>) {
    for call in module.callers() {
        add_arguments(call.caller, call.block, name, found);
    }
    add_uncertain_calls(module, found, |call| call.module.attribute(call.node, name).is_some());
}

/// Returns where to look for readers.
pub(super) fn output<'a>(module: Module<'a>, name: &str, found: &mut Usages<'a>) -> Vec<Start<'a>> {
    add_uncertain_calls(module, found, |call| !flow::readers(call.module, call.node, &[name]).is_surely_empty());
    let mut starts = Vec::new();
    for call in module.callers() {
        tests::stubbed_output(call.caller, call.block, name, found);
        starts.push(Start::Block(Located { module: call.caller, node: call.block }));
    }
    starts
}

/// Callers name only the configurations that they pass, and not one that the module has of its own.
pub(super) fn provider<'a>(module: Module<'a>, provider: &Address, found: &mut Usages<'a>) {
    if module.declaration(provider).is_some_and(|own| !is_empty_provider(own)) {
        return;
    }
    for call in module.callers() {
        for map in call.caller.find(call.block, &["providers"]).into_iter().filter_map(Node::value) {
            add_provider_keys(call.caller, map, provider, found);
        }
    }
    add_uncertain_calls(module, found, |call| call.module.attribute(call.node, "providers").is_some());
}

pub(super) fn add_provider_keys<'a>(module: Module<'a>, map: Node<'a>, provider: &Address, found: &mut Usages<'a>) {
    for entry in block::items(map).filter_map(Node::as_attribute) {
        if Address::of_provider_reference(entry.key).as_ref() == Some(provider) {
            found.push(Usage { module, node: entry.key, kind: UsageKind::PassedProvider });
        }
    }
}

fn add_arguments<'a>(caller: Module<'a>, call: Node<'a>, name: &str, found: &mut Usages<'a>) {
    for part in caller.argument_scopes(call) {
        add_keys(caller, part, name, &UsageKind::Argument, found);
    }
}

/// The calls that would be users, if their computed source led to `module`.
fn add_uncertain_calls<'a>(module: Module<'a>, found: &mut Usages<'a>, would_use: impl Fn(Located<'a>) -> bool) {
    for call in module.uncertain_calls().into_iter().filter(|call| would_use(*call)) {
        found.lose_sight(Cause::UncertainOwner, module.not_called_by(call.node));
    }
}

impl<'a> Module<'a> {
    /// The assumption that a call with a computed source is of another module.
    pub fn not_called_by(self, call: Node<'a>) -> Reason {
        reason!("the computed source of the call at ", call, " does not lead to ", self.described())
    }
}
