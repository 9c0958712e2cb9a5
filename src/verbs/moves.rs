//! `moved` blocks.

use super::FixBuilder;
use super::builder::Edits;
use super::placement::place;
use crate::reason::{Refusal, reason};
use crate::syntax::{Node, edit};
use crate::terraform::{Module, Usage, UsageKind, block, usages};
use crate::text::Span;

/// Two addresses, as one module writes them.
pub(super) struct Move {
    pub from: String,
    pub to: String,
}

/// A `moved` block that the module has.
struct Record<'a> {
    block: Node<'a>,
    from: Node<'a>,
    to: Node<'a>,
}

/// Writes a `moved` block for each move.
///
/// Terraform takes no circle of moves, and no two moves to one address. So a move back takes the place of the move there,
/// and older moves are led through the address that is given up:
///
/// ```text
/// before:   a -> b    b -> c
/// c to b:   a -> c    c -> b
/// ```
pub(super) fn record_moves<'a>(
    fix: &mut FixBuilder<'a>,
    module: Module<'a>,
    moves: &[Move],
    near: Option<Node<'a>>,
) -> Result<(), Refusal> {
    let mut edits = Edits::default();
    let mut blocks = Vec::new();
    for Move { from, to } in moves {
        let way_there = way(module, to, from);
        let Some(first) = way_there.first() else {
            check_unrecorded(fix, module, to)?;
            blocks.push(format!("moved {{\nfrom = {from}\nto = {to}\n}}"));
            continue;
        };
        for older in records_of(fix, module, to).into_iter().filter(|usage| matches!(usage.kind, UsageKind::MovedTo)) {
            let whole = older.node.following_steps().last().unwrap_or(older.node);
            if let Some(above) = whole.text().strip_suffix(to.as_str()) {
                fix.cover(older.module);
                edits.retype(
                    whole.document(),
                    Span::new(whole.span().start + above.len(), whole.span().end),
                    first.to.text(),
                );
            }
        }
        for record in &way_there {
            blocks.extend(moves_of_instances(fix, module, &spelling(record.to), to)?);
        }
        if way_there.len() == 1 {
            edits.retype(first.from.document(), first.from.span(), from);
            edits.retype(first.to.document(), first.to.span(), to);
        } else {
            edits.remove(&[first.block], edit::delete);
            blocks.push(format!("moved {{\nfrom = {from}\nto = {to}\n}}"));
        }
    }
    fix.apply(edits)?;
    if blocks.is_empty() { Ok(()) } else { place(fix, module, "moved", &blocks.join("\n\n"), near) }
}

/// Whether [`record_moves`] would take this move.
pub(super) fn can_record<'a>(fix: &mut FixBuilder<'a>, module: Module<'a>, Move { from, to }: &Move) -> bool {
    !way(module, to, from).is_empty() || check_unrecorded(fix, module, to).is_ok()
}

/// Whether the module's `moved` blocks make this move.
pub(super) fn is_recorded(module: Module<'_>, wanted: &Move) -> bool {
    !way(module, &wanted.from, &wanted.to).is_empty()
}

/// A state that never left `home` now never passes through `away`, so it needs its own copy of the moves made there.
///
/// ```text
/// before:   a -> b    b[0] -> b["x"]
/// b to a:   b -> a    b[0] -> b["x"]    a[0] -> a["x"]
/// ```
fn moves_of_instances<'a>(
    fix: &mut FixBuilder<'a>,
    module: Module<'a>,
    away: &str,
    home: &str,
) -> Result<Vec<String>, Refusal> {
    if away.ends_with(']') {
        return Ok(Vec::new());
    }
    let records = records_of(fix, module, away);
    let mut blocks = Vec::new();
    for start in records.iter().filter(|usage| matches!(usage.kind, UsageKind::MovedFrom)) {
        let end = records
            .iter()
            .find(|usage| matches!(usage.kind, UsageKind::MovedTo) && usage.node.top() == start.node.top());
        match end {
            Some(end) => {
                blocks.push(format!("moved {{\nfrom = {home}{}\nto = {home}{}\n}}", rest(start.node), rest(end.node)));
            }
            None if rest(start.node).is_empty() => {}
            None => {
                return Err(reason!(
                    "the move at ",
                    start.node,
                    " would miss a state that is still at `{home}`; \
                     apply that move everywhere, and delete its block first"
                ));
            }
        }
    }
    Ok(blocks)
}

/// What follows the name of a block in an address: the `[0]` of `a.b[0]`.
fn rest(name: Node<'_>) -> &str {
    name.following_steps()
        .last()
        .map_or("", |last| Span::new(name.span().end, last.span().end).of(name.document().text()))
}

/// Terraform rejects a declaration at an address that something has been moved or removed from.
pub(super) fn check_unrecorded<'a>(fix: &mut FixBuilder<'a>, module: Module<'a>, address: &str) -> Result<(), Refusal> {
    let key = &address[address.find('[').unwrap_or(address.len())..];
    for Usage { node, kind, .. } in records_of(fix, module, address) {
        let is_same_instance = if key.is_empty() {
            node.following_steps().all(|step| step.as_index().is_some())
        } else {
            rest(node) == key
        };
        if matches!(kind, UsageKind::MovedFrom | UsageKind::Removed) && is_same_instance {
            return Err(reason!(
                "`{address}` is in use as an old address at ",
                node,
                "; choose another, or delete that block once every state has applied it"
            ));
        }
    }
    Ok(())
}

/// The uses of the block that an address leads to, whatever its key.
fn records_of<'a>(fix: &mut FixBuilder<'a>, module: Module<'a>, address: &str) -> Vec<Usage<'a>> {
    match module.resolve(address.split('[').next().unwrap_or(address)) {
        Some((owner, declared)) => fix.assume_complete(usages(owner, &declared)),
        None => Vec::new(),
    }
}

/// The module's moves that lead from one address to another, in order. Empty if none do.
fn way<'a>(module: Module<'a>, start: &str, end: &str) -> Vec<Record<'a>> {
    let record =
        |block| Some(Record { block, from: block::attribute(block, "from")?, to: block::attribute(block, "to")? });
    let mut unused: Vec<_> = module.blocks("moved").filter_map(record).collect();
    let mut way = Vec::new();
    let mut address = start.to_owned();
    while let Some(index) = unused.iter().position(|record| spelling(record.from) == address) {
        let next = unused.swap_remove(index);
        address = spelling(next.to);
        way.push(next);
        if address == end {
            return way;
        }
    }
    Vec::new()
}

/// An address without the spaces between its parts. Those in a key count.
fn spelling(address: Node<'_>) -> String {
    let parts = address.text().split('"').enumerate();
    let parts = parts.map(|(at, part)| if at % 2 == 0 { part.split_whitespace().collect() } else { part.to_owned() });
    parts.collect::<Vec<String>>().join("\"")
}
