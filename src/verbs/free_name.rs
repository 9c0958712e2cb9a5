//! Whether a module can take a new name.

use super::FixBuilder;
use crate::reason::{Refusal, reason};
use crate::terraform::{Address, AddressKind, Module, RESERVED_VARIABLES, UsageKind, usages};

/// Code that has the new name already would come to mean what is renamed:
///
/// ```hcl
/// arn = try(module.net.arn, "none")    # "none", until an output is renamed to `arn`
/// ```
pub(super) fn check_free<'a>(fix: &mut FixBuilder<'a>, module: Module<'a>, new: &Address) -> Result<(), Refusal> {
    if let Some(taken) = module.locate(new) {
        return Err(reason!("`{new}` is declared already, at ", taken, "; choose another name, or remove that first"));
    }
    // Where all outputs go together is the same for the old name, which reports it.
    let found = usages(module, new).seen(|unseen| {
        if new.kind != AddressKind::Output {
            fix.assume(unseen.assumption);
        }
    });
    for place in module.unread_code_using(new) {
        fix.assume(reason!("the code that is generated at ", place, " does not use `{new}`"));
    }
    for usage in found {
        match usage.kind {
            // Writing the `moved` block deals with these.
            UsageKind::MovedFrom | UsageKind::MovedTo | UsageKind::Removed | UsageKind::RemovedFromInside => {}
            UsageKind::Argument
            | UsageKind::ValueFile
            | UsageKind::TestVariable
            | UsageKind::UnitInput
            | UsageKind::StubbedOutput => {
                return Err(reason!(
                    "`",
                    new.name,
                    "` is set already, at ",
                    usage.node,
                    "; choose another name, or remove that first"
                ));
            }
            UsageKind::Shared(reason) => return Err(reason),
            UsageKind::Value
            | UsageKind::DependsOn
            | UsageKind::Trigger
            | UsageKind::ActionTrigger
            | UsageKind::ImportTarget
            | UsageKind::ProviderChoice
            | UsageKind::PassedProvider
            | UsageKind::TestProvider
            | UsageKind::TestValue
            | UsageKind::TestTarget
            | UsageKind::ExpectedFailure
            | UsageKind::TestDeclaration
            | UsageKind::KeyRead(_)
            | UsageKind::OutputRead(_) => {
                return Err(reason!(
                    "`{new}` is used already, at ",
                    usage.node,
                    "; choose another name, or remove that first"
                ));
            }
        }
    }
    Ok(())
}

/// The first of `wanted` that nothing declares or uses and that `is_open`, or else the last with a number.
pub(super) fn first_free<'a>(
    fix: &mut FixBuilder<'a>,
    module: Module<'a>,
    like: &Address,
    wanted: &[String],
    mut is_open: impl FnMut(&mut FixBuilder<'a>, &Address) -> bool,
) -> Result<Address, Refusal> {
    let last = wanted.last().unwrap_or(&like.name);
    for name in wanted.iter().cloned().chain((2..1000).map(|number| format!("{last}_{number}"))) {
        let address = Address { name, ..like.clone() };
        let is_reserved = address.kind == AddressKind::Variable && RESERVED_VARIABLES.contains(&address.name.as_str());
        let assumed = fix.effects.assumptions.len();
        if !is_reserved && is_open(fix, &address) && check_free(fix, module, &address).is_ok() {
            return Ok(address);
        }
        fix.effects.assumptions.truncate(assumed);
    }
    Err(reason!("no name like `{last}` is free in ", module.described(), "; rename what has that name first"))
}
