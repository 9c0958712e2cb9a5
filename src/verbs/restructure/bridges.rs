//! The arguments and outputs that only lead from the moving blocks to the module that they go to.
//!
//! ```hcl
//! module "worker" { role_id = aws_iam_role.worker.id }
//! ```
//!
//! Once the role is in that module, this would be `role_id = module.worker.role_id`. So the variable becomes a local
//! there, which is then written out where it is read. An output that gives what moves up goes the same way.

use super::border::{Border, can_go};
use super::cargo::Cargo;
use super::conversion::Converter;
use super::rewrites::Rewrites;
use crate::reason::Refusal;
use crate::syntax::{Code, Node, Slot, edit};
use crate::terraform::flow;
use crate::terraform::reference::Reference;
use crate::terraform::{Address, AddressKind, Limit, Module, Position, Usage, UsageKind, block, position, usages};
use crate::verbs::builder::Edits;
use crate::verbs::free_name::first_free;
use crate::verbs::{FixBuilder, replace};

pub(super) struct Bridge<'a> {
    /// The variable or the output.
    address: Address,
    /// The argument's or the output's value. It moves with the cargo.
    pub value: Node<'a>,
    converter: Converter,
    /// What stands for it where the cargo goes. `None` if nothing reads it.
    pub local: Option<Address>,
}

/// The bridges of a cargo that is in the parent or in the child.
pub(super) fn find<'a>(
    fix: &mut FixBuilder<'a>,
    border: &Border<'a>,
    cargo: &Cargo<'a>,
) -> Result<Vec<Bridge<'a>>, Refusal> {
    let (found, target) = if cargo.module == border.parent {
        (arguments(border, cargo)?, border.child)
    } else {
        (outputs(border, cargo), border.parent)
    };
    let mut bridges: Vec<Bridge<'a>> = Vec::new();
    for mut bridge in found {
        if usages(border.child, &bridge.address).any(is_reader) == Some(true) {
            let is_open = |_: &mut FixBuilder<'a>, name: &Address| {
                cargo.members.iter().all(|member| member.new != *name)
                    && bridges.iter().all(|other| other.local.as_ref() != Some(name))
            };
            let like = Address::named(AddressKind::Local, "");
            bridge.local = Some(first_free(fix, target, &like, std::slice::from_ref(&bridge.address.name), is_open)?);
        }
        bridges.push(bridge);
    }
    Ok(bridges)
}

fn is_reader(usage: &Usage<'_>) -> bool {
    !matches!(usage.kind, UsageKind::Argument)
}

fn reads_cargo<'a>(cargo: &Cargo<'a>, value: Node<'a>) -> bool {
    Reference::within(value).any(|used| cargo.member(&used.address).is_some())
}

fn arguments<'a>(border: &Border<'a>, cargo: &Cargo<'a>) -> Result<Vec<Bridge<'a>>, Refusal> {
    let call = border.call()?;
    let is_plain = |usage: &Usage<'a>| match usage.kind {
        UsageKind::Argument => usage.node.parent_block() == Some(call.block),
        UsageKind::Value => {
            position(usage.node) == Position::Value(Limit::Anything) && !usage.node.document().is_json()
        }
        UsageKind::DependsOn => !usage.node.document().is_json(),
        _ => false,
    };
    let mut bridges = Vec::new();
    for argument in block::items(call.block).filter(|argument| can_go(*argument)) {
        let address = Address::named(AddressKind::Variable, argument.name());
        if argument.value().is_some_and(|value| reads_cargo(cargo, value))
            && let Some(received) = call.received(argument.name())
            && argument.value() == Some(received.value)
            && matches!(border.child.declarations(&address)[..], [only] if can_go(only))
            && usages(border.child, &address).any(|usage| !is_plain(usage)) == Some(false)
            && let Some(converter) = Converter::of(call, &received)
        {
            bridges.push(Bridge { address, value: received.value, converter, local: None });
        }
    }
    Ok(bridges)
}

fn outputs<'a>(border: &Border<'a>, cargo: &Cargo<'a>) -> Vec<Bridge<'a>> {
    let child = border.child;
    let leaves =
        |used: Reference<'a>| used.address.kind == AddressKind::Variable || cargo.member(&used.address).is_some();
    let is_plain = |usage: &Usage<'a>| {
        usage.is_plain_output_read() && usage.module == border.parent && !usage.node.document().is_json()
    };
    let mut bridges = Vec::new();
    for output in child.blocks("output").filter(|output| can_go(*output)) {
        let address = Address::named(AddressKind::Output, output.label(0));
        if let Some(value) = border.plain_value(output).filter(|value| reads_cargo(cargo, *value))
            && Reference::within(value).all(leaves)
            && flow::whole_uses(child, &address.name).is_empty()
            && usages(child, &address).any(|usage| !is_plain(usage)) == Some(false)
        {
            bridges.push(Bridge {
                address,
                value,
                converter: Converter::marking(child, output, child, value),
                local: None,
            });
        }
    }
    bridges
}

/// The lines of the locals that stand for the bridges.
pub(super) fn locals<'a>(module: Module<'a>, bridges: &[Bridge<'a>], rewrites: &Rewrites) -> Result<String, Refusal> {
    let mut lines = String::new();
    for bridge in bridges {
        if let Some(local) = &bridge.local {
            let code = bridge.converter.apply(rewrites.code(module, bridge.value)?);
            lines += &format!("{} = {}\n", local.name, code.fit(Slot::VALUE));
        }
    }
    Ok(lines)
}

/// Deletes a bridge's variable and argument, or its output, and has its readers take the local.
pub(super) fn remove<'a>(fix: &mut FixBuilder<'a>, border: &Border<'a>, bridge: &Bridge<'a>) -> Result<(), Refusal> {
    let mut edits = Edits::default();
    edits.remove(&border.child.declarations(&bridge.address), edit::delete);
    for usage in fix.assume_complete(usages(border.child, &bridge.address)) {
        match &bridge.local {
            Some(local) if is_reader(&usage) => {
                replace::transplant(fix, &mut edits, usage.node, Code::term(local.reference()))?;
            }
            _ => edits.remove(&[usage.node], edit::delete),
        }
    }
    fix.apply(edits)
}
