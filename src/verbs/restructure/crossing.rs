//! Moves a cargo to another module, one call at a time.

use std::collections::BTreeMap;

use super::border::Border;
use super::cargo::Cargo;
use super::deferral::keep_deferrals;
use super::passage::Passage;
use crate::reason::{Refusal, reason};
use crate::syntax::Node;
use crate::terraform::flow::{self, Declared};
use crate::terraform::{AddressKind, Call, Module, block};
use crate::verbs::FixBuilder;

/// Calls nest less deeply than this, unless they form a cycle.
const MAX_CALLS: usize = 32;

pub(super) fn cross<'a>(fix: &mut FixBuilder<'a>, mut cargo: Cargo<'a>, target: Module<'a>) -> Result<(), Refusal> {
    let mut deferrals = flow::deferrals(cargo.module);
    deferrals.extend(flow::deferrals(target));
    let moved = |old, new| -> (Declared, Declared) { ((cargo.module.id, old), (target.id, new)) };
    let moved: BTreeMap<_, _> =
        cargo.members.iter().map(|member| moved(member.old.clone(), member.new.clone())).collect();
    for _ in 0..MAX_CALLS {
        let module = cargo.module;
        if module == target {
            return keep_deferrals(fix, deferrals, &moved);
        }
        let down = module.calls().into_iter().find(|call| call.callee.transitive_callees().contains(&target));
        let call = down.or_else(|| module.callers().first().copied());
        let call = call.ok_or("no calls lead from the one module to the other")?;
        if down.is_some() && cargo.member(&call.address()).is_some() {
            return Err(reason!(call.shown(), " cannot move into itself"));
        }
        check_call(fix, call)?;
        // A local that stayed in a child for the sake of what has left would need a variable and an output.
        match down {
            Some(_) => cargo.take_helpers(fix, call.callee, &[], Some(call.block))?,
            None => cargo.take_helpers(fix, call.caller, &[AddressKind::Local], None)?,
        }
        let border = Border { parent: call.caller, child: call.callee, name: call.name().to_owned() };
        let passage = Passage { border, cargo: &cargo };
        passage.make(fix)?;
        let mut beyond = Cargo::new(passage.target());
        for member in &cargo.members {
            beyond.add(&member.new, &member.new)?;
        }
        cargo = beyond;
    }
    Err("the modules call each other".into())
}

/// The called module must be this call's alone, and the call must have one instance.
fn check_call<'a>(fix: &mut FixBuilder<'a>, call: Call<'a>) -> Result<(), Refusal> {
    let child = call.callee.shown();
    if let Some(other) =
        call.callee.callers().into_iter().find(|other| other.block != call.block || other.caller != call.caller)
    {
        return Err(reason!(
            "{child} is also called by ",
            other.shown(),
            ", which the move would change too; give this call its own copy of the module first"
        ));
    }
    if let Some(unit) = call.callee.units().first() {
        return Err(reason!(
            "{child} is also run by the Terragrunt unit ",
            unit.folder.shown(),
            ", which the move would change too; give this call its own copy of the module first"
        ));
    }
    if let Some(component) = call.callee.components().first() {
        return Err(reason!(
            "{child} is also called by the component at ",
            component.block,
            ", which the move would change too; give this call its own copy of the module first"
        ));
    }
    if call.callee.is_applied() {
        return Err(reason!(
            "{child} has state of its own, which the move would change too; \
             give this call its own copy of the module first"
        ));
    }
    if call.caller.is_repeated(call.block) {
        return Err(reason!(call.shown(), " has several instances, and the blocks belong to one; move them by hand"));
    }
    if let Some(enabled) = call.caller.find(call.block, &["lifecycle", "enabled"]).first() {
        return Err(reason!(
            call.shown(),
            " may be switched off, at ",
            *enabled,
            ", and the blocks would be too; move them by hand"
        ));
    }
    if let Some(stub) = call.caller.stubs(&call.address()).into_iter().find(|stub| stands_in_for(*stub, call)) {
        fix.assume(reason!(
            "you make the test's stand-in for the module, at ",
            stub,
            ", suit what it has after the move"
        ));
    }
    fix.assume_no_other_caller(call.callee);
    Ok(())
}

/// Whether an override is of the call itself, and not of something inside its module.
fn stands_in_for<'a>(stub: Node<'a>, call: Call<'a>) -> bool {
    stub.name() == "override_module"
        && block::attribute(stub, "target").is_some_and(|target| target.name() == call.name())
}
