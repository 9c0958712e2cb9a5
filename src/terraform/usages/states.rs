//! What `terraform_remote_state` reads of a root in the same repository.

use super::{UsageKind, Usages, add_keys};
use crate::reason::reason;
use crate::terraform::flow::{self, Start};
use crate::terraform::remote_state::{Sameness, StateReader};
use crate::terraform::{Cause, Module};

/// Returns where to look for readers.
pub(super) fn output<'a>(module: Module<'a>, name: &str, found: &mut Usages<'a>) -> Vec<Start<'a>> {
    let mut starts = Vec::new();
    for StateReader { data, sameness } in module.state_readers() {
        if sameness != Sameness::Yes {
            let is_unread = flow::readers_from(&[Start::BlockEntry(data, "outputs")], &[name]).is_surely_empty();
            if is_unread || module.is_state_of_another(data) {
                continue;
            }
            let whose = if sameness == Sameness::Probably { "that" } else { "not that" };
            let assumption = reason!("the remote state at ", data.node, " is {whose} of ", module.described());
            found.lose_sight(Cause::UncertainOwner, assumption);
        }
        if sameness >= Sameness::Probably {
            starts.push(Start::BlockEntry(data, "outputs"));
            if let Some(defaults) = data.module.attribute(data.node, "defaults") {
                add_keys(data.module, defaults, name, &UsageKind::StubbedOutput, found);
            }
        }
    }
    starts
}
