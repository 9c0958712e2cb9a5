//! Moves a resource to another module, one call at a time.

use super::border::{Border, is_address};
use super::labels::relabel;
use crate::reason::{Refusal, reason};
use crate::syntax::{Node, edit};
use crate::terraform::reference::Reference;
use crate::terraform::{Address, AddressKind, Call, Module, dependency};
use crate::verbs::FixBuilder;
use crate::verbs::builder::Edits;
use crate::verbs::moves::record_move;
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
    let (mut module, mut address) = (source, old);
    for _ in 0..MAX_CALLS {
        if module == target {
            return Ok(());
        }
        let down = module.calls().into_iter().find(|call| call.callee.transitive_callees().contains(&target));
        let call = down
            .or_else(|| module.callers().first().copied())
            .ok_or("no calls lead from the one module to the other")?;
        module = step(fix, call, down.is_some(), address, new)?;
        address = new;
    }
    Err("the modules call each other".into())
}

/// Returns the module that the block is in afterwards.
fn step<'a>(
    fix: &mut FixBuilder<'a>,
    call: Call<'a>,
    is_down: bool,
    old: &Address,
    new: &Address,
) -> Result<Module<'a>, Refusal> {
    let (source, target) = if is_down { (call.caller, call.callee) } else { (call.callee, call.caller) };
    if let Some(taken) = target.declaration(new) {
        return Err(reason!("`{new}` is declared already, at ", taken));
    }
    check_call(call)?;
    fix.assume_not_called(call.callee, |_, _| true);
    let block = check_block(source, old, new)?;
    check_order(fix, call, block, old, is_down)?;
    let border = Border { parent: call.caller, child: call.callee, name: call.name().to_owned() };
    fix.cover(target);
    border.carry_provider(fix, block, is_down)?;
    border.pass_reads(fix, fix.fresh(block)?, is_down)?;
    border.pass_results(fix, old, new, is_down)?;

    let mut edits = Edits::default();
    relabel(&mut edits, fix.fresh(block)?, new);
    fix.apply(edits)?;
    let moved = fix.fresh(block)?;
    fix.edit(moved, edit::cut(&[moved]))?;
    let main = target.documents().find(|document| target.name_of(document) == "main.tf").map(|main| main.root());
    place(fix, target, moved.name(), edit::with_comments(moved), main)?;
    if old.kind == AddressKind::Resource {
        let from_parent = |address: &Address, is_inside: bool| {
            if is_inside { format!("module.{}.{address}", border.name) } else { address.reference() }
        };
        fix.needs_terraform(border.parent, "1.1", "a `moved` block")?;
        record_move(
            fix,
            border.parent,
            &[(from_parent(old, !is_down), from_parent(new, is_down))],
            Some(border.call()?.block),
        )?;
    }
    Ok(target)
}

fn check_call(call: Call<'_>) -> Result<(), Refusal> {
    let child = call.callee.shown();
    let other =
        call.callee.callers().into_iter().find(|other| other.block != call.block || other.caller != call.caller);
    Err(match (other, call.callee.units().first()) {
        (Some(other), _) => reason!("{child} is also called by ", other.shown(), ", which the move would change too"),
        (_, Some(unit)) => reason!(
            "{child} is also run by the Terragrunt unit ",
            unit.folder.shown(),
            ", which the move would change too"
        ),
        _ if call.callee.is_applied() => reason!("{child} has state of its own, which the move would change too"),
        _ if call.caller.is_repeated(call.block) => {
            reason!(call.shown(), " has several instances, and the resource belongs to one")
        }
        _ => return Ok(()),
    })
}

fn check_block<'a>(module: Module<'a>, old: &Address, new: &Address) -> Result<Node<'a>, Refusal> {
    let [block] = module.declarations(old)[..] else {
        return Err(reason!("`{old}` is declared in several files; merge them first"));
    };
    let above = module.transitive_callers().into_iter().skip(1).flat_map(|above| {
        above.deep_targets().into_iter().filter_map(move |target| above.step_into(target, module, old))
    });
    match module.test_references(old).into_iter().chain(above).next() {
        _ if !old.kind.is_typed() || old.type_name != new.type_name => {
            Err("only a resource or a data source moves between modules, and it keeps its type".into())
        }
        _ if block != block.top() || block.document().is_json() => {
            Err(reason!("the block at ", block, " cannot be moved as it is written"))
        }
        Some(node) => Err(reason!("`", node.text(), "` at ", node, " would mean something else after the move")),
        None => Ok(block),
    }
}

/// Whatever waits for a module waits for all of it, and all of it waits for the call's `depends_on`.
fn check_order<'a>(
    fix: &mut FixBuilder<'a>,
    call: Call<'a>,
    block: Node<'a>,
    address: &Address,
    is_down: bool,
) -> Result<(), Refusal> {
    let parent = call.caller;
    let needs = |code: Node<'a>, needed: Node<'a>| {
        code == needed || dependency::upstream(parent, code).iter().any(|(_, found)| *found == needed)
    };
    let whole: Vec<_> =
        parent.references(&call.address()).into_iter().filter(|used| used.next_step().is_none()).collect();
    if let Some(reader) = whole.iter().find(|used| !is_address(**used)) {
        fix.assume(reason!(
            "the code at ",
            *reader,
            " does not mind that the outputs of module.",
            call.name(),
            " change"
        ));
    }
    if !is_down {
        if let Some(order) = call.argument("depends_on").or(whole.into_iter().find(|used| is_address(*used))) {
            fix.assume(reason!("the order that `depends_on` sets at ", order, " does not matter to `{address}`"));
        }
        return Ok(());
    }
    let waits_for_block = parent
        .references(address)
        .into_iter()
        .filter(|used| Reference::exactly(*used).is_some_and(|used| used.only_orders()));
    let cycle = call
        .argument("depends_on")
        .filter(|order| needs(*order, block))
        .or_else(|| whole.into_iter().find(|used| needs(block, used.top())))
        .or_else(|| waits_for_block.into_iter().find(|used| needs(call.block, used.top())));
    cycle.map_or(Ok(()), |order| Err(reason!("with the dependency at ", order, ", the move would make a cycle")))
}
