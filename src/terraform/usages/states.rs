//! What `terraform_remote_state` reads of a root in the same repository.

use super::{UsageKind, Usages, add_keys};
use crate::reason::reason;
use crate::syntax::{Kind, Node};
use crate::terraform::flow::{self, Start};
use crate::terraform::remote_state::{Sameness, StateReader};
use crate::terraform::{Address, Cause, Located, Module, block};

/// Returns where to look for readers.
pub(super) fn output<'a>(module: Module<'a>, name: &str, found: &mut Usages<'a>) -> Vec<Start<'a>> {
    let mut starts = Vec::new();
    for reader in module.state_readers() {
        let StateReader { data, sameness } = reader;
        let entries: Vec<_> = reader.entries().iter().map(|entry| Start::BlockEntry(data, entry)).collect();
        if sameness != Sameness::Yes {
            let is_unread = flow::readers_from(&entries, &[name]).is_surely_empty();
            if is_unread || module.is_state_of_another(data) {
                continue;
            }
            let whose = if sameness == Sameness::Probably { "that" } else { "not that" };
            let assumption = reason!("the remote state at ", data.node, " is {whose} of ", module.described());
            found.lose_sight(Cause::UncertainOwner, assumption);
        }
        if sameness >= Sameness::Probably {
            starts.extend(entries);
            for entry in reader.entries() {
                add_stubs(data, entry, name, found);
            }
        }
    }
    starts
}

/// The values that stand in for the state's: its `defaults`, and those that tests make up.
fn add_stubs<'a>(data: Located<'a>, entry: &str, name: &str, found: &mut Usages<'a>) {
    let Located { module, node } = data;
    let mut objects: Vec<_> = module.attribute(node, "defaults").into_iter().collect();
    for stub in Address::of(node).map(|address| module.stubs(&address)).unwrap_or_default() {
        let outputs = block::find(stub, &["values", entry]);
        objects.extend(outputs.into_iter().filter_map(Node::value));
        // A mock of the type serves every other state as well.
        for key in block::find(stub, &["defaults", entry, name]) {
            found.lose_sight(Cause::Opaque, reason!("the mock at ", key, " is not needed for this state"));
        }
    }
    for object in objects.into_iter().map(Node::peeled) {
        if object.kind() == Kind::Object {
            add_keys(module, object, name, &UsageKind::StubbedOutput, found);
            continue;
        }
        let parts = flow::map_parts(module, object);
        if !parts.computed.is_empty() || parts.objects.iter().any(|part| block::attribute(*part, name).is_some()) {
            found.lose_sight(Cause::Opaque, reason!("the computed values at ", object, " have no `{name}`"));
        }
    }
}
