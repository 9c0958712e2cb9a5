//! Lets everything that used a cargo find it on the other side of a call.

use super::cargo::{Member, has_comment};
use super::parcel::{Consignment, Read, consignments};
use super::passage::Passage;
use crate::reason::{Refusal, reason};
use crate::syntax::{Code, Kind, Node, edit};
use crate::terraform::reference::Reference;
use crate::terraform::{Address, Usage, UsageKind, block, flow};
use crate::text::Span;
use crate::verbs::builder::Edits;
use crate::verbs::{FixBuilder, replace};

pub(super) fn redirect<'a>(
    fix: &mut FixBuilder<'a>,
    passage: &Passage<'_, 'a>,
    users: Vec<(&Member<'a>, Usage<'a>)>,
) -> Result<(), Refusal> {
    let cargo = passage.cargo;
    let mut reads = Vec::new();
    let mut wait_for_all = Vec::new();
    for (member, usage) in users {
        let Usage { module, node, .. } = usage;
        let read = || Read::of(cargo.module, Reference { address: member.old.clone(), node });
        fix.cover(module);
        match usage.kind {
            // These say what was, and the new `moved` block carries on from them.
            UsageKind::MovedFrom | UsageKind::MovedTo | UsageKind::Removed | UsageKind::RemovedFromInside => {}
            UsageKind::Value => reads.push(read()),
            UsageKind::TestValue if passage.goes_down() => reads.push(read()),
            UsageKind::DependsOn if can_wait_for_all(passage, node)? => wait_for_all.push(node),
            UsageKind::DependsOn => reads.push(read()),
            UsageKind::ImportTarget | UsageKind::TestTarget => redirect_path(fix, passage, member, &usage)?,
            UsageKind::Trigger | UsageKind::ActionTrigger | UsageKind::ExpectedFailure => {
                return Err(reason!(
                    "`",
                    member.old,
                    "` is named at ",
                    node,
                    ", which can name nothing in another module; remove that first, or move both"
                ));
            }
            UsageKind::Shared(reason) => return Err(reason),
            UsageKind::TestValue
            | UsageKind::ProviderChoice
            | UsageKind::PassedProvider
            | UsageKind::TestProvider
            | UsageKind::Argument
            | UsageKind::ValueFile
            | UsageKind::TestVariable
            | UsageKind::TestDeclaration
            | UsageKind::KeyRead(_)
            | UsageKind::UnitInput
            | UsageKind::OutputRead(_)
            | UsageKind::StubbedOutput => return Err(changes_meaning(node)),
        }
    }
    let new_address = |old: &Address| cargo.member(old).map_or(old, |member| &member.new).clone();
    for Consignment { parcel, reads } in consignments(reads, &new_address) {
        let sent = passage.send_back(fix, &parcel)?;
        swap_reads(fix, &reads, &sent)?;
    }
    for node in wait_for_all {
        let node = fix.fresh(node)?;
        set_entry(fix, node.following_steps().last().unwrap_or(node), &passage.border.address().reference())?;
    }
    Ok(())
}

pub(super) fn changes_meaning(node: Node<'_>) -> Refusal {
    reason!("`", node.text(), "` at ", node, " would mean something else after the move; move the block by hand")
}

/// Has each read take `sent`, where it stands.
pub(super) fn swap_reads<'a>(fix: &mut FixBuilder<'a>, reads: &[Read<'a>], sent: &str) -> Result<(), Refusal> {
    let mut edits = Edits::default();
    for read in reads {
        let node = fix.fresh(read.used.node)?;
        replace::check_names(fix, &Code::term(sent), node)?;
        edits.add(node, read.edits(node, sent));
    }
    fix.apply(edits)
}

/// Swaps an entry of `depends_on`, or deletes it if the list has the new one already.
fn set_entry<'a>(fix: &mut FixBuilder<'a>, entry: Node<'a>, new: &str) -> Result<(), Refusal> {
    let list = entry.parent().filter(|list| list.kind() == Kind::List);
    let mut edits = Edits::default();
    if list.is_some_and(|list| list.children().any(|other| other.text() == new)) && !has_comment(entry) {
        edits.remove(&[entry], edit::delete);
    } else {
        edits.replace(entry, new.to_owned());
    }
    fix.apply(edits)
}

/// Waiting for the whole module reads best, where nothing in the module waits in turn. But a data source would then be
/// put off by a change to anything in there.
fn can_wait_for_all<'a>(passage: &Passage<'_, 'a>, node: Node<'a>) -> Result<bool, Refusal> {
    let Some(waiting) = Address::of(node.top()).filter(|_| passage.goes_down()) else { return Ok(false) };
    let call = passage.border.call()?;
    if waiting == call.address()
        || call.argument("depends_on").is_some_and(|order| flow::needs(call.caller, order, &waiting))
    {
        return Err(reason!(
            "with the dependency at ",
            node,
            ", the move would make a cycle; move that block too, or remove the dependency"
        ));
    }
    Ok(!flow::needs(call.caller, call.block, &waiting) && !flow::may_read_data(call.caller, node.top()))
}

/// In `module.a.TYPE.NAME`, written here or further up, the call is put in or left out.
fn redirect_path<'a>(
    fix: &mut FixBuilder<'a>,
    passage: &Passage<'_, 'a>,
    member: &Member<'a>,
    usage: &Usage<'a>,
) -> Result<(), Refusal> {
    let node = fix.fresh(usage.node)?;
    let call = passage.border.address();
    let (old, new) = if passage.goes_down() {
        (member.old.reference(), format!("{call}.{}", member.new))
    } else {
        (format!("{call}.{}", member.old), member.new.reference())
    };
    let above = node.text().strip_suffix(&old).filter(|_| usage.module != passage.border.child);
    let above = above.ok_or_else(|| changes_meaning(node))?;
    let mut edits = Edits::default();
    edits.retype(node.document(), Span::new(node.span().start + above.len(), node.span().end), &new);
    // In another module, it is the resource alone that says which provider it has.
    if node.top().name() == "import"
        && let Some(provider) = block::named(node.top(), "provider").next()
    {
        if provider.value().and_then(Address::of_provider_reference) != passage.cargo.module.provider_of(member.item) {
            return Err(reason!(
                "the import at ",
                node,
                " has another provider than the resource; make the two agree first"
            ));
        }
        edits.remove(&[provider], edit::delete);
    }
    fix.apply(edits)
}
