//! `moved` blocks.

use super::FixBuilder;
use super::builder::Edits;
use super::placement::place;
use crate::reason::{Refusal, reason};
use crate::syntax::{Node, edit};
use crate::terraform::{Address, Module, block};

fn end<'a>(record: Node<'a>, name: &str) -> Option<(Node<'a>, String)> {
    block::attribute(record, name).map(|value| (value, value.text().split_whitespace().collect()))
}

/// Terraform rejects a declaration at an address that something has moved or been removed from.
pub(super) fn check_unrecorded<'a>(module: Module<'a>, address: &str, except: &[Node<'a>]) -> Result<(), Refusal> {
    let records = module.blocks("moved").chain(module.blocks("removed")).filter(|record| !except.contains(record));
    let is_about = |from: &str| from.strip_prefix(address).is_some_and(|rest| rest.is_empty() || rest.starts_with('['));
    let inner = Address::parse(address);
    let from_above = module.transitive_callers().into_iter().skip(1).flat_map(|above| {
        let sources = above.blocks("moved").chain(above.blocks("removed")).filter_map(|record| end(record, "from"));
        let inner = inner.clone();
        sources.filter(move |(value, _)| {
            inner.as_ref().is_some_and(|inner| above.step_into(*value, module, inner).is_some())
        })
    });
    match records.filter_map(|record| end(record, "from")).filter(|(_, from)| is_about(from)).chain(from_above).next() {
        Some((value, _)) => Err(reason!("`{address}` is in use as an old address at ", value)),
        None => Ok(()),
    }
}

/// Writes a `moved` block for each pair of addresses. A move back takes the place of the move there.
pub(super) fn record_move<'a>(
    fix: &mut FixBuilder<'a>,
    module: Module<'a>,
    moves: &[(String, String)],
    near: Option<Node<'a>>,
) -> Result<(), Refusal> {
    let leaving = |address: &str| {
        module
            .blocks("moved")
            .filter(|record| end(*record, "from").is_some_and(|(_, from)| from == address))
            .collect::<Vec<_>>()
    };
    let (mut edits, mut blocks) = (Edits::default(), Vec::new());
    for (old, new) in moves {
        let next = |address: &String| Some(end(*leaving(address).first()?, "to")?.1);
        let steps = std::iter::successors(next(new), next)
            .take(module.blocks("moved").count())
            .position(|address| address == *old);
        let undone = if steps.is_some() { leaving(new) } else { Vec::new() };
        check_unrecorded(module, new, &undone)?;
        if steps == Some(0) {
            for ((from, _), (to, _)) in undone.iter().filter_map(|record| end(*record, "from").zip(end(*record, "to")))
            {
                edits.retype(from.document(), from.span(), old);
                edits.retype(to.document(), to.span(), new);
            }
        } else {
            edits.remove(&undone, edit::delete);
            blocks.push(format!("moved {{\nfrom = {old}\nto = {new}\n}}"));
        }
    }
    fix.apply(edits)?;
    if blocks.is_empty() { Ok(()) } else { place(fix, module, "moved", &blocks.join("\n\n"), near) }
}
