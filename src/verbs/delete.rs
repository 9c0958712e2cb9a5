//! Deletes a declaration or an argument, unless something still uses it.

use super::builder::Edits;
use super::{FixBuilder, Side, Site};
use crate::reason::{Reason, Refusal, reason};
use crate::syntax::{Node, edit};
use crate::terraform::{Address, AddressKind, Module, UsageKind, block, is_empty_provider, usages};

/// The items that go when `item` does: itself, and its overrides and twins.
pub(super) fn retire<'a>(
    fix: &mut FixBuilder<'a>,
    module: Module<'a>,
    item: Node<'a>,
) -> Result<Vec<Node<'a>>, Refusal> {
    let Some(address) = Address::of(item).filter(|address| module.declarations(address).contains(&item)) else {
        return Ok(vec![item]);
    };
    let parts = module.declarations(&address);
    let mut users = Vec::new();
    for usage in fix.assume_complete(usages(module, &address)) {
        match usage.kind {
            _ if parts.iter().any(|part| part.contains(usage.node)) => {}
            UsageKind::MovedFrom | UsageKind::MovedTo | UsageKind::Removed | UsageKind::RemovedFromInside => {}
            // What is passed for a provider block serves the module's resources just as well without it.
            UsageKind::PassedProvider | UsageKind::TestProvider => {}
            // The key that it reads stays.
            UsageKind::KeyRead(_) => {}
            // Terraform passes over these, at most with a warning.
            UsageKind::ValueFile
            | UsageKind::TestVariable
            | UsageKind::TestDeclaration
            | UsageKind::UnitInput
            | UsageKind::StubbedOutput
            | UsageKind::Shared(_) => {
                fix.note(reason!("`", address.name, "` is still set at ", usage.node));
            }
            UsageKind::Value
            | UsageKind::DependsOn
            | UsageKind::Trigger
            | UsageKind::ActionTrigger
            | UsageKind::ImportTarget
            | UsageKind::ProviderChoice
            | UsageKind::TestValue
            | UsageKind::TestTarget
            | UsageKind::ExpectedFailure
            | UsageKind::Argument
            | UsageKind::OutputRead(_) => users.push(usage.node),
        }
    }
    if !users.is_empty() {
        return Err(reason!("`{address}` is still used at ", Reason::list(users)));
    }
    if address.kind == AddressKind::Output {
        fix.assume_outputs_may_change(module, &address.name);
    }
    let called = module.call(item).into_iter().flat_map(|call| call.callee.transitive_callees());
    let passes_providers = block::attribute(item, "providers").is_some();
    if let Some(provider) = called
        .flat_map(|inner| inner.blocks("provider"))
        .find(|provider| !is_empty_provider(*provider) || !passes_providers)
    {
        return Err(reason!(
            "its resources need the provider block at ",
            provider,
            "; run `terraform/hoist-providers` and apply first"
        ));
    }
    fix.effects.retired.push(address.reference());
    Ok(parts)
}

/// Deletes what is written at a path in the site's block, and its entries in `ignore_changes`.
pub(super) fn drop_item<'a>(
    fix: &mut FixBuilder<'a>,
    site: &Site<'a>,
    path: &[String],
    side: Side,
) -> Result<(), Refusal> {
    let scope = site.block()?;
    let uses = Site::uses(site.module, scope, path, side);
    if let Some(reader) = fix.attribute_readers(uses.readers).first() {
        return Err(reason!("`", path.join("."), "` is read at ", reader.node));
    }
    let mut edits = Edits::default();
    edits.remove(&uses.written, edit::delete);
    for part in site.module.parts(scope.top()) {
        let entries =
            block::ignored_changes(part, &uses.path).into_iter().filter(|(_, names)| names.len() >= uses.path.len());
        edits.remove(&entries.map(|(entry, _)| entry).collect::<Vec<_>>(), edit::delete);
    }
    fix.apply(edits)
}
