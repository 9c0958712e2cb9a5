//! Moves a resource to another module, one call at a time.

use super::address::check_free;
use super::border::Border;
use super::deferral::keep_deferrals;
use super::passage::{Direction, Passage};
use crate::reason::{Refusal, reason};
use crate::syntax::{Node, edit};
use crate::terraform::{Address, AddressKind, Call, Module, flow, usages};
use crate::verbs::FixBuilder;
use crate::verbs::moves::{Move, record_moves};
use crate::verbs::placement::place;

/// Calls nest less deeply than this, unless they form a cycle.
const MAX_CALLS: usize = 32;

pub(super) fn cross<'a>(
    fix: &mut FixBuilder<'a>,
    source: Module<'a>,
    old: &Address,
    target: Module<'a>,
    new: &Address,
) -> Result<(), Refusal> {
    let mut deferrals = flow::deferrals(source);
    deferrals.extend(flow::deferrals(target));
    let mut module = source;
    let mut address = old;
    for _ in 0..MAX_CALLS {
        if module == target {
            return keep_deferrals(fix, deferrals, &(source.id, old.clone()), &(target.id, new.clone()));
        }
        let down = module.calls().into_iter().find(|call| call.callee.transitive_callees().contains(&target));
        let (call, direction) = match (down, module.callers().first()) {
            (Some(call), _) => (call, Direction::Down),
            (None, Some(call)) => (*call, Direction::Up),
            (None, None) => return Err("no calls lead from the one module to the other".into()),
        };
        check_call(fix, call)?;
        let border = Border { parent: call.caller, child: call.callee, name: call.name().to_owned() };
        let passage = Passage { border, direction, block: movable_block(module, address, new)?, old: address, new };
        cross_call(fix, &passage)?;
        module = passage.target();
        address = new;
    }
    Err("the modules call each other".into())
}

fn cross_call<'a>(fix: &mut FixBuilder<'a>, passage: &Passage<'_, 'a>) -> Result<(), Refusal> {
    let Passage { border, block, old, new, .. } = passage;
    let target = passage.target();
    check_free(fix, target, new)?;
    fix.cover(target);
    // Found first, while the code that has them is as it was written.
    let users = fix.assume_complete(usages(passage.source(), old));

    passage.carry_providers(fix)?;
    let text = passage.block_beyond(fix)?;
    passage.redirect_users(fix, users)?;
    let leaving = fix.fresh(*block)?;
    fix.edit(leaving, edit::cut(&[leaving]))?;
    let main = target.documents().find(|document| target.name_of(document) == "main.tf");
    place(fix, target, block.name(), &text, main.map(|main| main.root()))?;
    if passage.direction == Direction::Up {
        passage.keep_order(fix)?;
        passage.drop_unused_variables(fix)?;
    }

    if old.kind == AddressKind::Resource {
        let inside = |address: &Address| format!("module.{}.{address}", border.name);
        let record = match passage.direction {
            Direction::Down => Move { from: old.reference(), to: inside(new) },
            Direction::Up => Move { from: inside(old), to: new.reference() },
        };
        fix.needs_terraform(border.parent, "1.1", "a `moved` block")?;
        record_moves(fix, border.parent, &[record], Some(border.call()?.block))?;
    }
    Ok(())
}

/// The called module must be this call's alone, and the call must have one instance.
fn check_call<'a>(fix: &mut FixBuilder<'a>, call: Call<'a>) -> Result<(), Refusal> {
    let child = call.callee.shown();
    if let Some(other) =
        call.callee.callers().into_iter().find(|other| other.block != call.block || other.caller != call.caller)
    {
        return Err(reason!("{child} is also called by ", other.shown(), ", which the move would change too"));
    }
    if let Some(unit) = call.callee.units().first() {
        return Err(reason!(
            "{child} is also run by the Terragrunt unit ",
            unit.folder.shown(),
            ", which the move would change too"
        ));
    }
    if let Some(component) = call.callee.components().first() {
        return Err(reason!(
            "{child} is also called by the component at ",
            component.block,
            ", which the move would change too"
        ));
    }
    if call.callee.is_applied() {
        return Err(reason!("{child} has state of its own, which the move would change too"));
    }
    if call.caller.is_repeated(call.block) {
        return Err(reason!(call.shown(), " has several instances, and the resource belongs to one"));
    }
    if let Some(enabled) = call.caller.find(call.block, &["lifecycle", "enabled"]).first() {
        return Err(reason!(call.shown(), " may be switched off, at ", *enabled));
    }
    fix.assume_no_other_caller(call.callee);
    Ok(())
}

fn movable_block<'a>(module: Module<'a>, old: &Address, new: &Address) -> Result<Node<'a>, Refusal> {
    let [block] = module.declarations(old)[..] else {
        return Err(reason!("`{old}` is declared in several files; merge them first"));
    };
    if !old.kind.is_typed() || old.kind == AddressKind::Action || old.type_name != new.type_name {
        return Err("only a resource or a data source moves between modules, and it keeps its type".into());
    }
    if block != block.top() || block.document().is_json() {
        return Err(reason!("the block at ", block, " cannot be moved as it is written"));
    }
    Ok(block)
}
