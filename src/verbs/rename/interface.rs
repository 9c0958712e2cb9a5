//! Renames the inputs and outputs of a module that is out of sight, at one call, component or Terragrunt unit.

use super::labels::rename_usages;
use crate::reason::{Refusal, reason};
use crate::syntax::Node;
use crate::terraform::terragrunt::Unit;
use crate::terraform::usages::{call_input, call_output, component_input, component_output, unit_input, unit_output};
use crate::terraform::{Address, AddressKind, FileKind, Module, Partial, Usage};
use crate::verbs::builder::Edits;
use crate::verbs::{FixBuilder, Site};

pub(in crate::verbs) struct NewName {
    pub old: String,
    pub new: String,
}

/// A call, a component or some Terragrunt units, as the user of a module that need not be in sight.
pub(in crate::verbs) struct User<'a> {
    pub module: Module<'a>,
    /// The block with the module's source.
    pub block: Node<'a>,
    pub kind: UserKind<'a>,
}

pub(in crate::verbs) enum UserKind<'a> {
    Call,
    Component,
    /// The block is the `terraform` block of these.
    Units(Vec<Unit<'a>>),
}

impl<'a> User<'a> {
    pub fn at(site: &Site<'a>) -> Result<Self, Refusal> {
        let module = site.module;
        let block = site.block()?.top();
        let kind = match (FileKind::of_document(block.document()), block.name()) {
            (FileKind::Configuration, _) => UserKind::Call,
            (FileKind::Stack, _) => UserKind::Component,
            (FileKind::Terragrunt, "terraform") => {
                let mut units = module.units_reading(block.document());
                units.retain(|unit| {
                    unit.source().is_some_and(|source| source.document().path() == block.document().path())
                });
                UserKind::Units(units)
            }
            _ => return Err("tfmod renames no inputs and outputs for this kind of block; change it by hand".into()),
        };
        Ok(Self { module, block, kind })
    }

    pub fn input(&self, name: &str) -> Partial<Usage<'a>> {
        match &self.kind {
            UserKind::Call => call_input(self.module, self.block, name),
            UserKind::Component => component_input(self.module, self.block, name),
            UserKind::Units(units) => unit_input(units, name),
        }
    }

    pub fn output(&self, name: &str) -> Partial<Usage<'a>> {
        match &self.kind {
            UserKind::Call => call_output(self.module, self.block, name),
            UserKind::Component => component_output(self.module, self.block, name),
            UserKind::Units(units) => unit_output(units, name),
        }
    }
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
    let user = User::at(site)?;
    let mut edits = Edits::default();
    for NewName { old, new } in inputs {
        let old_keys = user.input(old);
        if old_keys.any(|_| true) == Some(true)
            && !is_vacated(inputs, new)
            && let Some(taken) = fix.assume_complete(user.input(new)).first()
        {
            return Err(reason!("`{new}` is set already, at ", taken.node, "; keep one of the two"));
        }
        rename_usages(fix, &mut edits, old_keys, &Address::named(AddressKind::Variable, new))?;
    }
    for NewName { old, new } in outputs {
        rename_usages(fix, &mut edits, user.output(old), &Address::named(AddressKind::Output, new))?;
    }
    fix.apply(edits)
}

fn is_vacated(names: &[NewName], name: &str) -> bool {
    names.iter().any(|other| other.old == name)
}
