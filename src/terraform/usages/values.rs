//! The keys of tfvars files.

use super::{UsageKind, Usages, add_keys};
use crate::reason::reason;
use crate::terraform::{Cause, Module, block};

pub(super) fn variable<'a>(module: Module<'a>, name: &str, found: &mut Usages<'a>) {
    for (folder, file_name, id) in module.nearby_tfvars() {
        let Some(document) = module.overlay.document(id) else { continue };
        if module.owns_tfvars(folder, file_name, document) {
            add_keys(folder, document.root(), name, &UsageKind::ValueFile, found);
        } else if block::named(document.root(), name).next().is_some() {
            found.lose_sight(
                Cause::UncertainOwner,
                reason!(document.path(), ", which sets `{name}`, is not for this module"),
            );
        }
    }
}
