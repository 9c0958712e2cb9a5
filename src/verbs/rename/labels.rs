//! The edits that give a declaration, and each of its uses, a new name.

use crate::reason::{Refusal, reason};
use crate::syntax::{Kind, Node};
use crate::terraform::flow::{Reader, ReaderKind};
use crate::terraform::{Address, AddressKind, Partial, Usage, UsageKind, block};
use crate::verbs::FixBuilder;
use crate::verbs::builder::Edits;

pub(super) fn relabel<'a>(edits: &mut Edits<'a>, declaration: Node<'a>, new: &Address) {
    let names: Vec<_> = match new.kind {
        AddressKind::Local => declaration.name_node().into_iter().collect(),
        AddressKind::Provider => block::attribute(declaration, "alias").map(Node::peeled).into_iter().collect(),
        _ => declaration.labels().collect(),
    };
    for (node, name) in names.into_iter().rev().zip([&new.name, &new.type_name]) {
        edits.rename(node, name);
    }
}

pub(super) fn rename_usages<'a>(
    fix: &mut FixBuilder<'a>,
    edits: &mut Edits<'a>,
    usages: Partial<Usage<'a>>,
    new: &Address,
) -> Result<(), Refusal> {
    let seen = fix.assume_complete(usages);
    rename_seen(fix, edits, seen, new)
}

/// The same, for a caller that has dealt with what is out of sight.
pub(in crate::verbs) fn rename_seen<'a>(
    fix: &mut FixBuilder<'a>,
    edits: &mut Edits<'a>,
    usages: Vec<Usage<'a>>,
    new: &Address,
) -> Result<(), Refusal> {
    for Usage { module, node, kind } in usages {
        match kind {
            // These say what was, and the `moved` block of the rename carries on from them.
            UsageKind::MovedFrom | UsageKind::MovedTo | UsageKind::Removed => continue,
            UsageKind::Value
            | UsageKind::DependsOn
            | UsageKind::Trigger
            | UsageKind::ActionTrigger
            | UsageKind::ImportTarget
            | UsageKind::RemovedFromInside
            | UsageKind::ProviderChoice
            | UsageKind::PassedProvider
            | UsageKind::TestValue
            | UsageKind::TestTarget
            | UsageKind::ExpectedFailure => respell(edits, node, new),
            UsageKind::TestProvider => edits.rename(node, &new.name),
            UsageKind::Argument
            | UsageKind::ValueFile
            | UsageKind::TestVariable
            | UsageKind::UnitInput
            | UsageKind::StubbedOutput => {
                edits.rename(node.name_node().unwrap_or(node), &new.name);
            }
            UsageKind::TestDeclaration => relabel(edits, node, new),
            UsageKind::OutputRead(reader) | UsageKind::KeyRead(reader) => rename_reader(edits, reader, &new.name)?,
            UsageKind::Shared(reason) => return Err(reason),
        }
        fix.cover(module);
    }
    Ok(())
}

pub(super) fn rename_reader<'a>(edits: &mut Edits<'a>, reader: Reader<'a>, name: &str) -> Result<(), Refusal> {
    let key = reader.key().ok_or_else(|| {
        reason!("the code that reads it at ", reader.node, " cannot be given the new name; make this change by hand")
    })?;
    match reader.kind {
        ReaderKind::Direct | ReaderKind::TypeField => edits.rename(key, name),
        ReaderKind::Mixed => {
            return Err(reason!(
                "the code at ",
                reader.node,
                " reads `",
                key.as_name(),
                "` from this and from something else; make this change by hand"
            ));
        }
    }
    Ok(())
}

/// Changes the names in a reference and nothing between them.
fn respell<'a>(edits: &mut Edits<'a>, used: Node<'a>, new: &Address) {
    if used.kind() == Kind::String {
        return edits.rename(used, &new.reference());
    }
    let names = used.chain().map(|step| step.name_node().unwrap_or(step));
    for (node, name) in names.zip([&new.name, &new.type_name]).filter(|(_, name)| !name.is_empty()) {
        edits.rename(node, name);
    }
}
