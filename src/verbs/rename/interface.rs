//! Renames the inputs and outputs of a module that is out of sight, at one call, component or Terragrunt unit.

use super::labels::rename_usages;
use crate::reason::{Refusal, reason};
use crate::terraform::terragrunt::Unit;
use crate::terraform::usages::{call_input, call_output, component_input, component_output, unit_input, unit_output};
use crate::terraform::{Address, AddressKind, FileKind};
use crate::verbs::builder::Edits;
use crate::verbs::{FixBuilder, Site};

pub(in crate::verbs) struct NewName {
    pub old: String,
    pub new: String,
}

/// What the block with the module's source is.
enum User<'a> {
    Call,
    Component,
    /// The `terraform` block of these units.
    Units(Vec<Unit<'a>>),
}

pub(in crate::verbs) fn interface<'a>(
    fix: &mut FixBuilder<'a>,
    site: &Site<'a>,
    inputs: &[NewName],
    outputs: &[NewName],
) -> Result<(), Refusal> {
    // Names that swap or shift look the same before and after, so only a new version can tell the two apart.
    let shifts = |names: &[NewName]| names.iter().any(|name| is_vacated(names, &name.new));
    if (inputs.is_empty() && outputs.is_empty())
        || ((shifts(inputs) || shifts(outputs)) && fix.overlay.patches().is_empty())
    {
        return Ok(());
    }
    let module = site.module;
    let call = site.block()?.top();
    let user = match (FileKind::of_document(call.document()), call.name()) {
        (FileKind::Configuration, _) => User::Call,
        (FileKind::Stack, _) => User::Component,
        (FileKind::Terragrunt, "terraform") => {
            let mut units = module.units_reading(call.document());
            units.retain(|unit| unit.source().is_some_and(|source| source.document().path() == call.document().path()));
            User::Units(units)
        }
        _ => return Err("tfmod renames no inputs and outputs for this kind of block; change it by hand".into()),
    };
    let input = |name: &str| match &user {
        User::Call => call_input(module, call, name),
        User::Component => component_input(module, call, name),
        User::Units(units) => unit_input(units, name),
    };
    let output = |name: &str| match &user {
        User::Call => call_output(module, call, name),
        User::Component => component_output(module, call, name),
        User::Units(units) => unit_output(units, name),
    };

    let mut edits = Edits::default();
    for NewName { old, new } in inputs {
        let old_keys = input(old);
        if old_keys.any(|_| true) == Some(true)
            && !is_vacated(inputs, new)
            && let Some(taken) = fix.assume_complete(input(new)).first()
        {
            return Err(reason!("`{new}` is set already, at ", taken.node, "; keep one of the two"));
        }
        rename_usages(fix, &mut edits, old_keys, &Address::named(AddressKind::Variable, new))?;
    }
    for NewName { old, new } in outputs {
        rename_usages(fix, &mut edits, output(old), &Address::named(AddressKind::Output, new))?;
    }
    fix.apply(edits)
}

fn is_vacated(names: &[NewName], name: &str) -> bool {
    names.iter().any(|other| other.old == name)
}
