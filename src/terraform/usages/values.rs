//! The keys of tfvars files.

use super::{UsageKind, Usages, add_keys};
use crate::reason::reason;
use crate::terraform::tfvars::Ownership;
use crate::terraform::{Cause, Module, block};

pub(super) fn variable<'a>(module: Module<'a>, name: &str, found: &mut Usages<'a>) {
    for document in module.tfvars() {
        add_keys(module, document.root(), name, &UsageKind::ValueFile, found);
    }
    for document in module.unclaimed_tfvars(name) {
        let Some(key) = block::named(document.root(), name).next() else { continue };
        match module.ownership(document, name) {
            Ownership::Own => add_keys(module, document.root(), name, &UsageKind::ValueFile, found),
            Ownership::Uncertain => {
                found.lose_sight(
                    Cause::UncertainOwner,
                    reason!("the file that sets `{name}` at ", key, " is not for this module"),
                );
            }
            Ownership::Others => {}
        }
    }
}
