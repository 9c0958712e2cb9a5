//! `replace`: swaps a match for a template, or deletes it.

use super::builder::Edits;
use super::{FixBuilder, Side, Site, Subject};
use crate::pattern::{Filler, Hole, Pattern, Value};
use crate::reason::{Reason, Refusal, reason};
use crate::syntax::{Code, Kind, Node, Slot, edit};
use crate::terraform::{Address, FileKind, Module, block, is_empty_provider, paths, reference};
use crate::text::Span;

pub(super) fn replace<'a>(
    fix: &mut FixBuilder<'a>,
    site: &Site<'a>,
    template: &'a Pattern,
    filler: &Filler<'_, 'a>,
) -> Result<(), Refusal> {
    let target = match &site.subject {
        Subject::Item(path, side) if template.is_empty() => return drop_item(fix, site, path, *side),
        Subject::Item(..) => return Err("an `item` can be deleted or renamed, but not replaced".into()),
        Subject::Match(node) => *node,
        // An object is selected as the value of its attribute.
        Subject::Scope => site
            .block()?
            .ancestors()
            .find(|node| node.kind().is_item() || template.is_expression())
            .ok_or("a whole file cannot be replaced")?,
    };
    let mut edits = Edits::default();
    check_capture(target, template, filler)?;
    if target.kind().is_expression() != template.is_expression() {
        return Err("the template and the match are not both expressions".into());
    } else if template.is_expression() {
        let new = filler.expression(template.node(), Slot::of(target))?;
        fix.overlay.fragment(&new).map_or(Ok(()), |code| check_place(target, code))?;
        expression(fix, &mut edits, target, new);
    } else if template.is_empty()
        && target.document().is_json()
        && target == target.top()
        && target.kind() == Kind::Attribute
    {
        edits.retype(target.document(), with_comma(target), "");
    } else if template.is_empty() {
        edits.remove(&retire(fix, site.module, target)?, edit::delete);
    } else {
        items(fix, &mut edits, site.module, target, template, filler)?;
    }
    fix.apply(edits)
}

/// In some places Terraform takes only constants, and in others only addresses.
fn check_place(old: Node<'_>, new: Node<'_>) -> Result<(), Refusal> {
    let is_computed =
        |code: Node<'_>| code.descendants().any(|node| matches!(node.kind(), Kind::Variable | Kind::Call { .. }));
    let is_address = |code: Node<'_>| code.chain().last().is_some_and(|start| start.kind() == Kind::Variable);
    let is_values_file = FileKind::of(paths::name(old.document().path())) == Some(FileKind::Variables);
    let argument = block::enclosing_argument(old).filter(|_| !old.document().path().ends_with(".hcl"));
    let (takes_constant, takes_address) = match argument
        .map_or(("", "", ""), |(argument, holder)| (holder.top().name(), holder.name(), argument.name()))
    {
        (_, "variable", "default" | "description" | "sensitive" | "nullable")
        | (_, "output", "description" | "sensitive") => (true, false),
        (_, "module", "source" | "version") | (_, "provider", "alias" | "version") | ("terraform", ..) => (true, false),
        (_, "lifecycle", "prevent_destroy" | "create_before_destroy") => (true, false),
        (_, _, "depends_on" | "replace_triggered_by") | ("import", _, "to") => (false, true),
        _ => (is_values_file, false),
    };
    if takes_constant && is_computed(new) && !is_computed(old) {
        return Err("Terraform takes only a constant here".into());
    }
    if takes_address && is_address(old) && !is_address(new) {
        return Err("Terraform takes only an address here".into());
    }
    Ok(())
}

/// A member of a JSON object with the comma that parts it from a neighbour.
fn with_comma(member: Node<'_>) -> Span {
    let previous = member.parent().and_then(|object| object.children().take_while(|other| *other != member).last());
    match (member.next_sibling(), previous) {
        (Some(next), _) => Span::new(member.span().start, next.span().start),
        (None, Some(previous)) => Span::new(previous.span().end, member.span().end),
        (None, None) => {
            let before = &member.document().text()[..member.span().start];
            Span::new(before.trim_end().len(), member.span().end)
        }
    }
}

/// Swaps `old` for `new`, and doubts the fix if a comment would go.
pub(super) fn expression<'a>(fix: &mut FixBuilder<'a>, edits: &mut Edits<'a>, old: Node<'a>, new: String) {
    let document = old.document();
    if document.comments_in(old.span()).iter().any(|comment| !new.contains(comment.of(document.text()).trim_end())) {
        fix.assume(reason!("the comment in the code at ", old, " can go"));
    }
    edits.replace(old, new);
}

fn items<'a>(
    fix: &mut FixBuilder<'a>,
    edits: &mut Edits<'a>,
    module: Module<'a>,
    target: Node<'a>,
    template: &'a Pattern,
    filler: &Filler<'_, 'a>,
) -> Result<(), Refusal> {
    let names: Vec<_> =
        template.root().children().filter_map(|item| filler.name(block::item_name_node(item)?)).collect();
    let is_new = |name: &&String| *name != target.name() && target.kind() == Kind::Attribute;
    if let Some(taken) = names
        .iter()
        .filter(is_new)
        .find(|name| block::holder(target).is_some_and(|holder| module.attribute(holder, name).is_some()))
    {
        return Err(reason!("`{taken}` is set already"));
    }
    let keeps_key = template
        .node()
        .child(0)
        .and_then(Hole::of)
        .and_then(|hole| filler.holes.get(hole.name())?.node())
        .is_some_and(|key| Some(key) == target.child(0));
    let is_deleted = !keeps_key && !names.iter().any(|name| name == block::item_name(target));
    if is_deleted {
        let others = retire(fix, module, target)?.into_iter().filter(|part| *part != target);
        let (overrides, twins): (Vec<_>, Vec<_>) = others.partition(|part| module.is_override(part.document()));
        edits.remove(&overrides, edit::delete);
        // Each tool reads one of two twins, and would destroy the object if its own had no such block.
        for twin in twins.into_iter().filter(|_| names == ["removed"]) {
            edits.replace(twin, filler.items(template.root())?);
        }
    }
    let only = Some(template.node()).filter(|first| first.next_sibling().is_none());
    match only.and_then(|new| new.child(0).zip(new.value())).zip(target.child(0).zip(target.value())) {
        Some(((key, value), (old_key, old_value))) => {
            if is_deleted {
                edits.replace(
                    old_key,
                    filler.key(key, target.parent().is_some_and(|holder| holder.kind() == Kind::Object))?,
                );
            }
            let new = filler.expression(value, Slot::of(old_value))?;
            fix.overlay
                .fragment(&new)
                .filter(|code| !is_deleted && code.kind() != Kind::List)
                .map_or(Ok(()), |code| check_place(old_value, code))?;
            expression(fix, edits, old_value, new);
        }
        // The block is there to be deleted, and its comments go with it.
        None if names == ["removed"] => edits.replace(target, filler.items(template.root())?),
        None => {
            let text = filler.items(template.root())?;
            // A one-line block holds a single attribute at most.
            match target.parent().filter(|body| body.kind() == Kind::Body && !edit::has_own_lines(target)) {
                Some(body) => expression(fix, edits, body, format!("{{\n{text}\n}}")),
                None => expression(fix, edits, target, text),
            }
        }
    }
    Ok(())
}

/// The items that go when `item` does. A declaration can go only if nothing else refers to it.
fn retire<'a>(fix: &mut FixBuilder<'a>, module: Module<'a>, item: Node<'a>) -> Result<Vec<Node<'a>>, Refusal> {
    let Some(address) = Address::of(item).filter(|address| module.declarations(address).contains(&item)) else {
        return Ok(vec![item]);
    };
    let parts = module.declarations(&address);
    let uses = module.references(&address).into_iter().chain(module.test_references(&address));
    let outside: Vec<_> = uses.filter(|used| !parts.iter().any(|part| part.contains(*used))).collect();
    if !outside.is_empty() {
        return Err(reason!("`{address}` is still used at ", Reason::list(outside)));
    }
    let called = module.call(item).into_iter().flat_map(|call| call.callee.transitive_callees());
    if let Some(provider) = called
        .flat_map(|inner| inner.blocks("provider"))
        .find(|provider| !is_empty_provider(*provider) || block::attribute(item, "providers").is_none())
    {
        return Err(reason!(
            "its resources need the provider block at ",
            provider,
            "; run `terraform/hoist-providers` and apply first"
        ));
    }
    fix.effects.retired.push(address.reference());
    Ok(parts)
}

fn drop_item<'a>(fix: &mut FixBuilder<'a>, site: &Site<'a>, path: &[String], side: Side) -> Result<(), Refusal> {
    let scope = site.block()?;
    let uses = Site::uses(site.module, scope, path, side);
    if let Some(reader) = uses.readers.direct.iter().chain(&uses.readers.mixed).next() {
        return Err(reason!("`", path.join("."), "` is read at ", *reader));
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

/// A name must mean the same after the swap, whether the template or the captured code brings it.
fn check_capture<'a>(target: Node<'a>, template: &'a Pattern, filler: &Filler<'_, 'a>) -> Result<(), Refusal> {
    let free =
        |code: Node<'a>| code.descendants().filter(|node| node.kind() == Kind::Variable && Hole::of(*node).is_none());
    let own = free(template.root()).filter(|name| reference::binder(*name).is_none());
    let captured = template.holes().flat_map(|(place, hole)| {
        let code =
            filler.holes.get(hole.name()).map(Value::elements).unwrap_or_default().iter().filter_map(Value::node);
        code.flat_map(free).filter(move |name| reference::binder_at(place, name.text()).is_some())
    });
    match own.filter(|name| reference::binder_at(target, name.text()).is_some()).chain(captured).next() {
        Some(name) => Err(reason!("`", name.text(), "` would come to mean the variable of a `for` or `dynamic`")),
        None => Ok(()),
    }
}

/// Swaps `old` for code from elsewhere in the module, whose names must mean the same here.
pub(super) fn transplant<'a>(
    fix: &FixBuilder<'a>,
    edits: &mut Edits<'a>,
    old: Node<'a>,
    code: Code,
) -> Result<(), Refusal> {
    check_names(fix, &code, old)?;
    edits.replace(old, code.fit(Slot::of(old)));
    Ok(())
}

pub(super) fn check_names<'a>(fix: &FixBuilder<'a>, code: &Code, place: Node<'a>) -> Result<(), Refusal> {
    let names = fix.overlay.fragment(&code.clone().fit(Slot::VALUE)).into_iter().flat_map(Node::descendants);
    let mut free = names.filter(|name| name.kind() == Kind::Variable && reference::binder(*name).is_none());
    match free.find(|name| reference::binder_at(place, name.text()).is_some()) {
        Some(name) => Err(reason!("`", name.text(), "` is the variable of a `for` or `dynamic` at ", place)),
        None => Ok(()),
    }
}
