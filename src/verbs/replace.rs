//! `replace`: swaps a match for a template, or deletes it.

use super::builder::Edits;
use super::delete::{drop_item, retire};
use super::{FixBuilder, Site, Subject};
use crate::pattern::{Filler, Hole, Pattern, Value};
use crate::reason::{Refusal, reason};
use crate::syntax::{Code, Kind, Node, Slot, edit};
use crate::terraform::{Limit, Module, Position, block, position, reference};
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
        if let Some(code) = fix.overlay.fragment(&new) {
            check_place(target, code)?;
        }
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
    let is_address = |code: Node<'_>| code.traversal_start().kind() == Kind::Variable;
    match position(old) {
        Position::Value(Limit::Constant | Limit::Static) if is_computed(new) && !is_computed(old) => {
            Err("Terraform takes only a constant here".into())
        }
        Position::Address(_) | Position::Provider if is_address(old) && !is_address(new) => {
            Err("Terraform takes only an address here".into())
        }
        _ => Ok(()),
    }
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
            if is_deleted && let Some(body) = overriding_body(module, target, &names)? {
                edits.remove(&[target], edit::delete);
                edits.add(body, edit::add(body, edit::Additions { blocks: vec![text], ..edit::Additions::default() }));
                return Ok(());
            }
            // A one-line block holds a single attribute at most.
            match target.parent().filter(|body| body.kind() == Kind::Body && !edit::has_own_lines(target)) {
                Some(body) => expression(fix, edits, body, format!("{{\n{text}\n}}")),
                None => expression(fix, edits, target, text),
            }
        }
    }
    Ok(())
}

/// The body in another file that new nested blocks must go to. The blocks of one name in an override replace all those
/// of the block that it overrides, so they must join the last file that has any.
fn overriding_body<'a>(module: Module<'a>, target: Node<'a>, names: &[String]) -> Result<Option<Node<'a>>, Refusal> {
    let top = target.top();
    if target.parent_block() != Some(top) {
        return Ok(None);
    }
    let has_name =
        |part: &Node<'a>| names.iter().any(|name| name != "lifecycle" && block::named(*part, name).next().is_some());
    match module.parts(top).into_iter().rfind(has_name).filter(|last| *last != top) {
        Some(last) if names.len() > 1 => {
            Err(reason!("the override at ", last, " would come to hide more or less than it does"))
        }
        last => Ok(last.and_then(block::outer_body)),
    }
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
