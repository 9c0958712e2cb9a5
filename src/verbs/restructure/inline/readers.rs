//! Lets everything that used a call find what it wants in the caller itself.

use super::Inlining;
use crate::reason::{Refusal, reason};
use crate::syntax::{self, Code, Kind, Node, edit};
use crate::terraform::{Address, AddressKind, Usage, UsageKind, reference};
use crate::text::{Edit, Span};
use crate::verbs::builder::Edits;
use crate::verbs::free_name::first_free;
use crate::verbs::restructure::cargo::Cargo;
use crate::verbs::restructure::passage::can_wait;
use crate::verbs::restructure::users::changes_meaning;
use crate::verbs::{FixBuilder, replace};

/// More entries than this get a line each.
const ENTRIES_IN_A_LINE: usize = 2;

/// The end of `node` becomes `text`.
pub(super) struct Redirection<'a> {
    node: Node<'a>,
    /// How many bytes at its start stay.
    kept: usize,
    text: String,
}

/// Those in the call's own arguments are made at once, as these are about to be copied.
pub(super) fn redirections<'a>(
    fix: &mut FixBuilder<'a>,
    inlining: &mut Inlining<'a>,
    cargo: &Cargo<'a>,
    users: Vec<Usage<'a>>,
) -> Result<Vec<Redirection<'a>>, Refusal> {
    let mut found = Vec::new();
    for Usage { module, node, kind } in users {
        fix.cover(module);
        let output = node.next_step().and_then(|step| Some((step, reference::keyed_read(step)?.1)));
        let (node, text) = match (kind, output) {
            (UsageKind::MovedFrom | UsageKind::MovedTo | UsageKind::Removed | UsageKind::RemovedFromInside, _) => {
                continue;
            }
            (UsageKind::ImportTarget | UsageKind::TestTarget, _) => {
                found.push(path(inlining, node)?);
                continue;
            }
            (UsageKind::Value | UsageKind::TestValue | UsageKind::DependsOn, Some((step, name))) => {
                (step, inlining.output(fix, &name, step)?.reference())
            }
            (UsageKind::Value | UsageKind::TestValue, None) => (node, all_outputs(fix, inlining, node)?.reference()),
            (UsageKind::DependsOn, None) => (node, all_blocks(inlining, cargo, node)),
            (UsageKind::Shared(reason), _) => return Err(reason),
            (
                UsageKind::Trigger
                | UsageKind::ActionTrigger
                | UsageKind::ExpectedFailure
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
                | UsageKind::StubbedOutput,
                _,
            ) => return Err(changes_meaning(node)),
        };
        replace::check_names(fix, &Code::term(&text), node)?;
        if inlining.call.block.contains(node) {
            inlining.rewrites.swap(node, Code::term(text));
        } else {
            found.push(Redirection { node, kept: 0, text });
        }
    }
    Ok(found)
}

pub(super) fn redirect<'a>(fix: &mut FixBuilder<'a>, redirections: Vec<Redirection<'a>>) -> Result<(), Refusal> {
    let mut edits = Edits::default();
    for Redirection { node, kept, text } in redirections {
        let node = fix.fresh(node)?;
        if text.is_empty() {
            edits.remove(&[node], edit::delete);
        } else {
            edits.add(node, [Edit::replace(Span::new(node.span().start + kept, node.span().end), text)]);
        }
    }
    fix.apply(edits)
}

/// In `module.a.TYPE.NAME`, written here or further up, the call is left out.
fn path<'a>(inlining: &Inlining<'a>, call: Node<'a>) -> Result<Redirection<'a>, Refusal> {
    let own = inlining.call.address().reference();
    let kept = call.text().strip_suffix(&own).ok_or_else(|| changes_meaning(call))?.len();
    for node in call.following_steps() {
        let inner = node.text().get(kept + own.len() + 1..).and_then(Address::parse);
        if let Some(new) = inner.and_then(|inner| inlining.names.get(&inner)) {
            return Ok(Redirection { node, kept, text: new.reference() });
        }
    }
    Err(changes_meaning(call))
}

/// A local that has every output, as the call has.
fn all_outputs<'a>(
    fix: &mut FixBuilder<'a>,
    inlining: &mut Inlining<'a>,
    reader: Node<'a>,
) -> Result<Address, Refusal> {
    if reader.top().name() != "output" {
        fix.note(reason!(
            "the code at ",
            reader,
            " waits for the module's outputs, and no longer for all that is in it"
        ));
    }
    if let Some(local) = &inlining.whole {
        return Ok(local.clone());
    }
    let mut entries = String::new();
    for output in inlining.call.callee.blocks("output") {
        let name = output.label(0);
        entries += &format!("{} = {}\n", syntax::object_key(name), inlining.output(fix, name, reader)?);
    }
    let wanted = [inlining.call.name().to_owned()];
    let like = Address::named(AddressKind::Local, "");
    let local = first_free(fix, inlining.call.caller, &like, &wanted, |_, name| !inlining.taken.contains(name))?;
    inlining.outputs += &format!("{} = {{\n{entries}}}\n", local.name);
    inlining.taken.insert(local.clone());
    inlining.whole = Some(local.clone());
    Ok(local)
}

/// The entries of a `depends_on` that stand for the call.
fn all_blocks<'a>(inlining: &Inlining<'a>, cargo: &Cargo<'a>, entry: Node<'a>) -> String {
    let members = cargo.members.iter().filter_map(|member| inlining.names.get(&member.old));
    let entries: Vec<_> = members.filter(|new| can_wait(new)).map(Address::reference).collect();
    let is_in_list = entry.parent().is_some_and(|list| list.kind() == Kind::List);
    if edit::has_own_lines(entry) {
        entries.join(",\n")
    } else if entries.len() > ENTRIES_IN_A_LINE && is_in_list {
        format!("\n{}\n", entries.join(",\n"))
    } else {
        entries.join(", ")
    }
}
