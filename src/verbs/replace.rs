//! `replace`: swaps a match for a template, or deletes it.

use super::work::{Edits, at};
use super::{Done, Side, Site, Subject, Work};
use crate::pattern::{Filler, Hole, Pattern, Value};
use crate::syntax::{Code, Kind, Node, Slot, edit};
use crate::terraform::{Address, Module, Role, block, is_empty_provider, paths, reference};
use crate::text::Span;

pub(super) fn replace<'a>(
    work: &mut Work<'a>,
    site: &Site<'a>,
    template: &'a Pattern,
    filler: &Filler<'_, 'a>,
) -> Done {
    let target = match &site.subject {
        Subject::Item(path, side) if template.is_empty() => return drop_item(work, site, path, *side),
        Subject::Item(..) => return Err("an `item` can be deleted or renamed, but not replaced".to_owned()),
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
        return Err("the template and the match are not both expressions".to_owned());
    } else if template.is_expression() {
        let new = filler.expression(template.node(), Slot::of(target))?;
        work.view.fragment(&new).map_or(Ok(()), |code| check_place(target, code))?;
        expression(work, &mut edits, target, new);
    } else if template.is_empty()
        && target.document().is_json()
        && target == target.top()
        && target.kind() == Kind::Attribute
    {
        edits.retype(target.document(), with_comma(target), "");
    } else if template.is_empty() {
        edits.remove(&retire(work, site.module, target)?, edit::delete);
    } else {
        items(work, &mut edits, site.module, target, template, filler)?;
    }
    work.apply(edits)
}

/// In some places Terraform takes only constants, and in others only addresses.
fn check_place(old: Node<'_>, new: Node<'_>) -> Done {
    let is_computed =
        |code: Node<'_>| code.descendants().any(|node| matches!(node.kind(), Kind::Variable | Kind::Call { .. }));
    let is_address = |code: Node<'_>| code.chain().last().is_some_and(|start| start.kind() == Kind::Variable);
    let is_values_file = Role::of(paths::name(old.document().path())) == Some(Role::Variables);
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
        return Err("Terraform takes only a constant here".to_owned());
    }
    if takes_address && is_address(old) && !is_address(new) {
        return Err("Terraform takes only an address here".to_owned());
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
pub(super) fn expression<'a>(work: &mut Work<'a>, edits: &mut Edits<'a>, old: Node<'a>, new: String) {
    let document = old.document();
    if document.comments_in(old.span()).iter().any(|comment| !new.contains(comment.of(document.text()).trim_end())) {
        work.doubt(format!("the comment in the code at {} can go", at(old)));
    }
    edits.replace(old, new);
}

fn items<'a>(
    work: &mut Work<'a>,
    edits: &mut Edits<'a>,
    module: Module<'a>,
    target: Node<'a>,
    template: &'a Pattern,
    filler: &Filler<'_, 'a>,
) -> Done {
    let names: Vec<_> =
        template.root().children().filter_map(|item| filler.name(block::item_name_node(item)?)).collect();
    let is_new = |name: &&String| *name != target.name() && target.kind() == Kind::Attribute;
    if let Some(taken) = names
        .iter()
        .filter(is_new)
        .find(|name| block::holder(target).is_some_and(|holder| module.attribute(holder, name).is_some()))
    {
        return Err(format!("`{taken}` is set already"));
    }
    let keeps_key = template
        .node()
        .child(0)
        .and_then(Hole::of)
        .and_then(|hole| filler.holes.get(hole.name())?.node())
        .is_some_and(|key| Some(key) == target.child(0));
    let is_deleted = !keeps_key && !names.iter().any(|name| name == block::item_name(target));
    if is_deleted {
        let others = retire(work, module, target)?.into_iter().filter(|part| *part != target);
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
            work.view
                .fragment(&new)
                .filter(|code| !is_deleted && code.kind() != Kind::List)
                .map_or(Ok(()), |code| check_place(old_value, code))?;
            expression(work, edits, old_value, new);
        }
        // The block is there to be deleted, and its comments go with it.
        None if names == ["removed"] => edits.replace(target, filler.items(template.root())?),
        None => {
            let text = filler.items(template.root())?;
            // A one-line block holds a single attribute at most.
            match target.parent().filter(|body| body.kind() == Kind::Body && !edit::has_own_lines(target)) {
                Some(body) => expression(work, edits, body, format!("{{\n{text}\n}}")),
                None => expression(work, edits, target, text),
            }
        }
    }
    Ok(())
}

/// The items that go when `item` does. A declaration can go only if nothing else refers to it.
fn retire<'a>(work: &mut Work<'a>, module: Module<'a>, item: Node<'a>) -> Done<Vec<Node<'a>>> {
    let Some(address) = Address::of(item).filter(|address| module.declarations(address).contains(&item)) else {
        return Ok(vec![item]);
    };
    let parts = module.declarations(&address);
    let uses = module.references(&address).into_iter().chain(module.test_references(&address));
    let outside: Vec<_> = uses.filter(|used| !parts.iter().any(|part| part.contains(*used))).map(at).collect();
    if !outside.is_empty() {
        return Err(format!("`{address}` is still used at {}", outside.join(", ")));
    }
    let called = module.call(item).into_iter().flat_map(|call| call.callee.progeny());
    if let Some(provider) = called
        .flat_map(|inner| inner.blocks("provider"))
        .find(|provider| !is_empty_provider(*provider) || block::attribute(item, "providers").is_none())
    {
        return Err(format!(
            "its resources need the provider block at {}; run `terraform/hoist-providers` and apply first",
            at(provider)
        ));
    }
    work.effects.retired.push(address.reference());
    Ok(parts)
}

fn drop_item<'a>(work: &mut Work<'a>, site: &Site<'a>, path: &[String], side: Side) -> Done {
    let scope = site.block()?;
    let uses = Site::uses(site.module, scope, path, side);
    if let Some(reader) = uses.readers.direct.iter().chain(&uses.readers.mixed).next() {
        return Err(format!("`{}` is read at {}", path.join("."), at(*reader)));
    }
    let mut edits = Edits::default();
    edits.remove(&uses.written, edit::delete);
    for part in site.module.parts(scope.top()) {
        let entries =
            block::ignored_changes(part, &uses.path).into_iter().filter(|(_, names)| names.len() >= uses.path.len());
        edits.remove(&entries.map(|(entry, _)| entry).collect::<Vec<_>>(), edit::delete);
    }
    work.apply(edits)
}

/// A name must mean the same after the swap, whether the template or the captured code brings it.
fn check_capture<'a>(target: Node<'a>, template: &'a Pattern, filler: &Filler<'_, 'a>) -> Done {
    let free =
        |code: Node<'a>| code.descendants().filter(|node| node.kind() == Kind::Variable && Hole::of(*node).is_none());
    let own = free(template.root()).filter(|name| reference::binder(*name).is_none());
    let captured = template.holes().flat_map(|(place, hole)| {
        let code =
            filler.holes.get(hole.name()).map(Value::elements).unwrap_or_default().iter().filter_map(Value::node);
        code.flat_map(free).filter(move |name| reference::binder_at(place, name.text()).is_some())
    });
    match own.filter(|name| reference::binder_at(target, name.text()).is_some()).chain(captured).next() {
        Some(name) => Err(format!("`{}` would come to mean the variable of a `for` or `dynamic`", name.text())),
        None => Ok(()),
    }
}

/// Swaps `old` for code from elsewhere in the module, whose names must mean the same here.
pub(super) fn transplant<'a>(work: &Work<'a>, edits: &mut Edits<'a>, old: Node<'a>, code: Code) -> Done {
    check_names(work, &code, old)?;
    edits.replace(old, code.fit(Slot::of(old)));
    Ok(())
}

pub(super) fn check_names<'a>(work: &Work<'a>, code: &Code, place: Node<'a>) -> Done {
    let names = work.view.fragment(&code.clone().fit(Slot::VALUE)).into_iter().flat_map(Node::descendants);
    let mut free = names.filter(|name| name.kind() == Kind::Variable && reference::binder(*name).is_none());
    match free.find(|name| reference::binder_at(place, name.text()).is_some()) {
        Some(name) => Err(format!("`{}` is the variable of a `for` or `dynamic` at {}", name.text(), at(place))),
        None => Ok(()),
    }
}
