//! `delete`: removes a declaration or an argument, unless something still uses it.

use super::builder::Edits;
use super::{FixBuilder, Side, Site, Subject};
use crate::reason::{Reason, Refusal, reason};
use crate::syntax::{Kind, Node, edit};
use crate::terraform::flow::{self, Picker};
use crate::terraform::{
    Address, AddressKind, FileKind, Module, UsageKind, block, is_empty_provider, reference, terragrunt, usages,
};
use crate::text::Span;

pub(super) fn delete<'a>(fix: &mut FixBuilder<'a>, site: &Site<'a>) -> Result<(), Refusal> {
    let target = match &site.subject {
        Subject::Item(path, side) => return drop_item(fix, site, path, *side),
        Subject::Match(node) => *node,
        // An object is selected as the value of its attribute.
        Subject::Scope => {
            site.block()?.ancestors().find(|node| node.kind().is_item()).ok_or("a whole file cannot be deleted")?
        }
    };
    let mut edits = Edits::default();
    if target.parent().is_some_and(|parent| parent.kind() == Kind::List) {
        check_element(fix, site.module, target)?;
        edits.remove(&[target], edit::delete);
    } else if !target.kind().is_item() {
        return Err("only an attribute, a block or an element of a list can be deleted".into());
    } else if is_json_member(target) {
        edits.retype(target.document(), with_comma(target), "");
    } else {
        check_entry(fix, site.module, target)?;
        assume_unread(fix, site.module, target);
        edits.remove(&retire(fix, site.module, target)?, edit::delete);
    }
    fix.apply(edits)
}

/// The elements after a deleted one move up, so whatever takes one of those by its number would get another.
fn check_element<'a>(fix: &mut FixBuilder<'a>, module: Module<'a>, element: Node<'a>) -> Result<(), Refusal> {
    let Some(list) = element.parent() else { return Ok(()) };
    let place = list.children().take_while(|other| *other != element).count();
    for picker in flow::pickers(module, list, "") {
        let Picker::Key(key) = picker else { continue };
        match key.peeled().text().parse::<usize>() {
            Ok(number) if number < place => {}
            Ok(_) => return Err(reason!("the list is read by position at ", key, "; change that first")),
            Err(_) => fix.assume(reason!("the index at ", key, " is right for the shorter list too")),
        }
    }
    Ok(())
}

/// The key of an object must not be read, except by code that does without it.
fn check_entry<'a>(fix: &mut FixBuilder<'a>, module: Module<'a>, item: Node<'a>) -> Result<(), Refusal> {
    let Some(entry) = item.as_attribute().filter(|entry| entry.is_in_object()) else { return Ok(()) };
    let name = item.name();
    if FileKind::of_document(item.document()) == FileKind::Terragrunt {
        for read in terragrunt::readers(module, item) {
            if !reference::is_tried(read) && read.arguments().count() != 3 {
                return Err(reason!("`{name}` is read at ", read, "; remove that use first"));
            }
            fix.assume(reason!("the code at ", read, " is right without `{name}`"));
        }
    }
    let pickers = flow::pickers(module, entry.container, name);
    let is_optional = |field: Node<'a>| field.value().and_then(Node::function) == Some("optional");
    let has_default = pickers.iter().any(|picker| matches!(picker, Picker::TypeField(field) if is_optional(*field)));
    for picker in pickers {
        match picker {
            Picker::TypeField(field) if is_optional(field) => {}
            Picker::TypeField(field) => {
                return Err(reason!("the type at ", field, " requires `{name}`; change that first"));
            }
            Picker::Name(read) if has_default || reference::is_tried(read) || read.arguments().count() == 3 => {
                fix.assume(reason!("the code at ", read, " is right without `{name}`"));
            }
            Picker::Name(read) => return Err(reason!("`{name}` is read at ", read, "; remove that use first")),
            Picker::Key(key) => fix.assume(reason!("the key at ", key, " is never `{name}`")),
        }
    }
    Ok(())
}

/// Only the provider knows what the readers of an argument get once it is no longer set.
fn assume_unread<'a>(fix: &mut FixBuilder<'a>, module: Module<'a>, item: Node<'a>) {
    if item == item.top() || item.value().is_some_and(|value| value.peeled().kind() == Kind::Null) {
        return;
    }
    let uses = Site::uses(module, item.top(), &block::path_of(item), Side::Reads);
    if let Some(reader) = uses.readers.seen(drop).first() {
        fix.assume(reason!("the code at ", reader.node, " is right once `", uses.path.join("."), "` is not set"));
    }
}

/// Whether this is a key at the top of a JSON file, as in a `.tfvars.json`.
fn is_json_member(item: Node<'_>) -> bool {
    item.document().is_json() && item == item.top() && item.kind() == Kind::Attribute
}

/// A member of a JSON object with the comma that parts it from a neighbour.
fn with_comma(member: Node<'_>) -> Span {
    if let Some(next) = member.next_sibling() {
        return Span::new(member.span().start, next.span().start);
    }
    let previous = member.parent().and_then(|object| object.children().take_while(|other| *other != member).last());
    let start = match previous {
        Some(previous) => previous.span().end,
        None => member.document().text()[..member.span().start].trim_end().len(),
    };
    Span::new(start, member.span().end)
}

/// The items that go when `item` does: itself, and its overrides and twins.
pub(super) fn retire<'a>(
    fix: &mut FixBuilder<'a>,
    module: Module<'a>,
    item: Node<'a>,
) -> Result<Vec<Node<'a>>, Refusal> {
    let Some(address) = Address::of(item).filter(|address| module.declarations(address).contains(&item)) else {
        return Ok(vec![item]);
    };
    let parts = module.declarations(&address);
    let mut users = Vec::new();
    for usage in fix.assume_complete(usages(module, &address)) {
        match usage.kind {
            _ if parts.iter().any(|part| part.contains(usage.node)) => {}
            UsageKind::MovedFrom | UsageKind::MovedTo | UsageKind::Removed | UsageKind::RemovedFromInside => {}
            // What is passed for a provider block serves the module's resources just as well without it.
            UsageKind::PassedProvider | UsageKind::TestProvider => {}
            // The key that it reads stays.
            UsageKind::KeyRead(_) => {}
            // Terraform passes over these, at most with a warning.
            UsageKind::ValueFile
            | UsageKind::TestVariable
            | UsageKind::TestDeclaration
            | UsageKind::UnitInput
            | UsageKind::StubbedOutput
            | UsageKind::Shared(_) => {
                fix.note(reason!("`", address.name, "` is still set at ", usage.node));
            }
            UsageKind::Value
            | UsageKind::DependsOn
            | UsageKind::Trigger
            | UsageKind::ActionTrigger
            | UsageKind::ImportTarget
            | UsageKind::ProviderChoice
            | UsageKind::TestValue
            | UsageKind::TestTarget
            | UsageKind::ExpectedFailure
            | UsageKind::Argument
            | UsageKind::OutputRead(_) => users.push(usage.node),
        }
    }
    if !users.is_empty() {
        return Err(reason!("`{address}` is still used at ", Reason::list(users), "; remove those uses first"));
    }
    if address.kind == AddressKind::Output {
        fix.assume_outputs_may_change(module, &address.name);
    }
    let called = module.call(item).into_iter().flat_map(|call| call.callee.transitive_callees());
    let passes_providers = block::attribute(item, "providers").is_some();
    if let Some(provider) = called
        .flat_map(|inner| inner.blocks("provider"))
        .find(|provider| !is_empty_provider(*provider) || !passes_providers)
    {
        return Err(reason!(
            "its resources need the provider block at ",
            provider,
            "; run `tfmod apply -c terraform/hoist-providers` and apply first"
        ));
    }
    fix.effects.retired.push(address.reference());
    Ok(parts)
}

/// Deletes what is written at a path in the site's block, and its entries in `ignore_changes`.
fn drop_item<'a>(fix: &mut FixBuilder<'a>, site: &Site<'a>, path: &[String], side: Side) -> Result<(), Refusal> {
    let scope = site.block()?;
    let uses = Site::uses(site.module, scope, path, side);
    if let Some(reader) = fix.attribute_readers(uses.readers).first() {
        return Err(reason!("`", path.join("."), "` is read at ", reader.node));
    }
    for &item in &uses.written {
        check_entry(fix, site.module, item)?;
        assume_unread(fix, site.module, item);
    }
    let mut edits = Edits::default();
    edits.remove(&uses.written, edit::delete);
    for part in site.module.parts(scope.top()) {
        let entries =
            block::ignored_changes(part, &uses.path).into_iter().filter(|(_, names)| names.len() >= uses.path.len());
        edits.remove(&entries.map(|(entry, _)| entry).collect::<Vec<_>>(), edit::delete);
    }
    fix.apply(edits)
}
