//! The uses that may be in code which Terragrunt generates, and which is not read as part of the module.

use super::Usages;
use crate::reason::{FileRange, reason};
use crate::terraform::{Address, AddressKind, Cause, Module, paths};

pub(super) fn any<'a>(module: Module<'a>, address: &Address, found: &mut Usages<'a>) {
    let mut places = module.unread_code_using(address);
    if matches!(address.kind, AddressKind::Variable | AddressKind::Output) {
        places.extend(unread_calls(module, &address.name));
    }
    if address.kind == AddressKind::Output {
        for call in module.callers() {
            places.extend(call.caller.unread_code_with(&[&call.address().reference(), &address.name]));
        }
        if module.is_run_directly() {
            places.extend(module.overlay.repository().unread_code_with(&["terraform_remote_state", &address.name]));
        }
    }
    for place in places {
        found.lose_sight(Cause::Opaque, reason!("the code that is generated at ", place, " does not use `{address}`"));
    }
    // The folder of such a unit stands in for its module, and so has what it generates.
    for unit in module.uncertain_units().into_iter().filter(|unit| unit.folder != module) {
        if !unit.folder.references(address).is_empty() || !unit.folder.unread_code_using(address).is_empty() {
            found.lose_sight(Cause::UncertainOwner, unit.does_not_run(module));
        }
    }
}

/// Where code that has `name` may call the module.
fn unread_calls(module: Module<'_>, name: &str) -> Vec<FileRange> {
    let folder = format!("/{}\"", paths::name(module.path()));
    module.overlay.repository().unread_code_with(&["module", "source", &folder, name])
}
