//! Moves a resource to another module, one call at a time.

use super::border::{Border, is_address};
use super::labels::relabel;
use crate::syntax::{Node, edit};
use crate::terraform::reference::Reference;
use crate::terraform::{Address, Call, Category, Module, dependency};
use crate::verbs::moves::record_move;
use crate::verbs::placement::place;
use crate::verbs::work::{Edits, at};
use crate::verbs::{Done, Work};

/// Calls nest less deeply than this, unless they form a cycle.
const MAX_CALLS: usize = 32;

pub(super) fn cross<'a>(
    work: &mut Work<'a>,
    source: Module<'a>,
    old: &Address,
    target: Module<'a>,
    new: &Address,
) -> Done {
    let (mut module, mut address) = (source, old);
    for _ in 0..MAX_CALLS {
        if module == target {
            return Ok(());
        }
        let down = module.calls().into_iter().find(|call| call.callee.progeny().contains(&target));
        let call = down
            .or_else(|| module.callers().first().copied())
            .ok_or("no calls lead from the one module to the other")?;
        module = step(work, call, down.is_some(), address, new)?;
        address = new;
    }
    Err("the modules call each other".to_owned())
}

/// Returns the module that the block is in afterwards.
fn step<'a>(work: &mut Work<'a>, call: Call<'a>, is_down: bool, old: &Address, new: &Address) -> Done<Module<'a>> {
    let (source, target) = if is_down { (call.caller, call.callee) } else { (call.callee, call.caller) };
    if let Some(taken) = target.declaration(new) {
        return Err(format!("`{new}` is declared already, at {}", at(taken)));
    }
    check_call(call)?;
    work.doubt_calls(call.callee, |_, _| true);
    let block = check_block(source, old, new)?;
    check_order(work, call, block, old, is_down)?;
    let border = Border { parent: call.caller, child: call.callee, name: call.name().to_owned() };
    work.cover(target);
    border.carry_provider(work, block, is_down)?;
    border.pass_reads(work, work.fresh(block)?, is_down)?;
    border.pass_results(work, old, new, is_down)?;

    let mut edits = Edits::default();
    relabel(&mut edits, work.fresh(block)?, new);
    work.apply(edits)?;
    let moved = work.fresh(block)?;
    work.edit(moved, edit::cut(&[moved]))?;
    let main = target.documents().find(|document| target.name_of(document) == "main.tf").map(|main| main.root());
    place(work, target, moved.name(), edit::with_comments(moved), main)?;
    if old.category == Category::Resource {
        let from_parent = |address: &Address, is_inside: bool| {
            if is_inside { format!("module.{}.{address}", border.name) } else { address.reference() }
        };
        work.needs_terraform(border.parent, "1.1", "a `moved` block")?;
        record_move(
            work,
            border.parent,
            &[(from_parent(old, !is_down), from_parent(new, is_down))],
            Some(border.call()?.block),
        )?;
    }
    Ok(target)
}

fn check_call(call: Call<'_>) -> Done {
    let child = call.callee.shown();
    let other =
        call.callee.callers().into_iter().find(|other| other.block != call.block || other.caller != call.caller);
    Err(match (other, call.callee.units().first()) {
        (Some(other), _) => format!("{child} is also called by {}, which the move would change too", other.shown()),
        (_, Some(unit)) => format!(
            "{child} is also run by the Terragrunt unit {}, which the move would change too",
            unit.folder.shown()
        ),
        _ if call.callee.is_applied() => format!("{child} has state of its own, which the move would change too"),
        _ if call.caller.is_repeated(call.block) => {
            format!("{} has several instances, and the resource belongs to one", call.shown())
        }
        _ => return Ok(()),
    })
}

fn check_block<'a>(module: Module<'a>, old: &Address, new: &Address) -> Done<Node<'a>> {
    let [block] = module.declarations(old)[..] else {
        return Err(format!("`{old}` is declared in several files; merge them first"));
    };
    let above = module.ancestry().into_iter().skip(1).flat_map(|above| {
        above.deep_targets().into_iter().filter_map(move |target| above.step_into(target, module, old))
    });
    match module.test_references(old).into_iter().chain(above).next() {
        _ if !old.category.is_typed() || old.kind != new.kind => {
            Err("only a resource or a data source moves between modules, and it keeps its type".to_owned())
        }
        _ if block != block.top() || block.document().is_json() => {
            Err(format!("the block at {} cannot be moved as it is written", at(block)))
        }
        Some(node) => Err(format!("`{}` at {} would mean something else after the move", node.text(), at(node))),
        None => Ok(block),
    }
}

/// Whatever waits for a module waits for all of it, and all of it waits for the call's `depends_on`.
fn check_order<'a>(work: &mut Work<'a>, call: Call<'a>, block: Node<'a>, address: &Address, is_down: bool) -> Done {
    let parent = call.caller;
    let needs = |code: Node<'a>, needed: Node<'a>| {
        code == needed || dependency::upstream(parent, code).iter().any(|(_, found)| *found == needed)
    };
    let whole: Vec<_> =
        parent.references(&call.address()).into_iter().filter(|used| used.next_step().is_none()).collect();
    if let Some(reader) = whole.iter().find(|used| !is_address(**used)) {
        work.doubt(format!(
            "the code at {} does not mind that the outputs of module.{} change",
            at(*reader),
            call.name()
        ));
    }
    if !is_down {
        if let Some(order) = call.argument("depends_on").or(whole.into_iter().find(|used| is_address(*used))) {
            work.doubt(format!("the order that `depends_on` sets at {} does not matter to `{address}`", at(order)));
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
    cycle.map_or(Ok(()), |order| Err(format!("with the dependency at {}, the move would make a cycle", at(order))))
}
