//! `replace`: swaps a match for a template.

use super::builder::Edits;
use super::delete::{delete, retire};
use super::{FixBuilder, Site, Subject};
use crate::pattern::{Filler, Hole, Pattern, Value};
use crate::reason::{Refusal, reason};
use crate::syntax::{Code, Document, Kind, Node, Slot, edit};
use crate::terraform::{Limit, Module, Position, block, position, reference};
use crate::text::{Edit, Span};

pub(super) fn replace<'a>(
    fix: &mut FixBuilder<'a>,
    site: &Site<'a>,
    template: &'a Pattern,
    filler: &Filler<'_, 'a>,
) -> Result<(), Refusal> {
    if template.is_empty() {
        return delete(fix, site);
    }
    let target = match &site.subject {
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
    }
    if template.is_expression() {
        let mut new = filler.expression(template.node(), Slot::of(target))?;
        if let Some(code) = fix.overlay.fragment(&new) {
            check_place(target, code)?;
            if reference::meets_schema_check(site.module, code, target) {
                new = format!("({new})");
            }
        }
        expression(fix, &mut edits, target, new);
    } else {
        replace_item(fix, &mut edits, site.module, target, template, filler)?;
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

/// Swaps `old` for `new`, and makes the fix unsafe if a comment would go. It has no other place amid an expression.
pub(super) fn expression<'a>(fix: &mut FixBuilder<'a>, edits: &mut Edits<'a>, old: Node<'a>, new: String) {
    if !lost_comments(fix, old, &new).is_empty() {
        fix.assume(reason!("the comment in the code at ", old, " can go"));
    }
    edits.replace(old, new);
}

/// Swaps an item, or a part of it, for `new`. The comments that `new` lacks go above the item.
///
/// ```hcl
/// logging {                    # # for the audit
///   on = true # for the audit  # logs = "all"
/// }
/// ```
fn keeping_comments<'a>(fix: &mut FixBuilder<'a>, edits: &mut Edits<'a>, item: Node<'a>, old: Node<'a>, new: String) {
    let lost: String = lost_comments(fix, old, &new).iter().map(|comment| format!("{comment}\n")).collect();
    if lost.is_empty() || !edit::has_own_lines(item) {
        return expression(fix, edits, old, new);
    }
    let place = edit::above_directives(item);
    if place == old.span().start {
        return edits.replace(old, lost + &new);
    }
    edits.add(item, [Edit::insert(place, lost)]);
    edits.replace(old, new);
}

/// The comments in `old` that are not comments of `new` too. Of two that say the same, each needs its own.
fn lost_comments<'a>(fix: &FixBuilder<'a>, old: Node<'a>, new: &str) -> Vec<&'a str> {
    let mut lost = comments(old.document(), old.span());
    if lost.is_empty() {
        return lost;
    }
    let overlay = fix.overlay;
    // It is an expression, items, or the body of a block.
    let parsed =
        overlay.fragment(new).or_else(|| overlay.items(new)).or_else(|| overlay.items(&format!("block {new}")));
    let Some(document) = parsed.map(Node::document) else { return lost };
    for kept in comments(document, Span::new(0, document.text().len())) {
        if let Some(position) = lost.iter().position(|comment| *comment == kept) {
            lost.remove(position);
        }
    }
    lost
}

fn comments(document: &Document, span: Span) -> Vec<&str> {
    document.comments_in(span).iter().map(|comment| comment.of(document.text()).trim_end()).collect()
}

/// Swaps an attribute or a block for the items of a template.
fn replace_item<'a>(
    fix: &mut FixBuilder<'a>,
    edits: &mut Edits<'a>,
    module: Module<'a>,
    target: Node<'a>,
    template: &'a Pattern,
    filler: &Filler<'_, 'a>,
) -> Result<(), Refusal> {
    let names: Vec<_> =
        template.root().children().filter_map(|item| filler.name(block::item_name_node(item)?)).collect();
    check_unset(module, target, &names)?;
    let is_deleted =
        !repeats_key(template, target, filler) && !names.iter().any(|name| name == block::item_name(target));
    let becomes_removed = names == ["removed"];
    if is_deleted {
        let others = retire(fix, module, target)?.into_iter().filter(|part| *part != target);
        let (overrides, twins): (Vec<_>, Vec<_>) = others.partition(|part| module.is_override(part.document()));
        edits.remove(&overrides, edit::delete);
        // Each tool reads one of two twins, and would destroy the object if its own had no such block.
        if becomes_removed {
            for twin in twins {
                edits.replace(twin, filler.items(template.root())?);
            }
        }
    }

    // From one attribute to another, key and value change apart, so that what is between them stays.
    if template.node().next_sibling().is_none()
        && let Some(new) = template.node().as_attribute()
        && let Some(old) = target.as_attribute()
    {
        if is_deleted {
            edits.replace(old.key, filler.key(new.key, old.is_in_object())?);
        }
        let value = filler.expression(new.value, Slot::of(old.value))?;
        if let Some(code) = fix.overlay.fragment(&value)
            && !is_deleted
            && code.kind() != Kind::List
        {
            check_place(old.value, code)?;
        }
        keeping_comments(fix, edits, target, old.value, value);
        return Ok(());
    }

    let text = filler.items(template.root())?;
    if becomes_removed {
        // The block is there to be deleted, and its comments go with it.
        edits.replace(target, text);
    } else if is_deleted && let Some(body) = overriding_body(module, target, &names)? {
        edits.remove(&[target], edit::delete);
        edits.add(body, edit::add(body, edit::Additions { blocks: vec![text], ..edit::Additions::default() }));
    } else if let Some(body) = target.parent()
        && body.kind() == Kind::Body
        && !edit::has_own_lines(target)
    {
        // A one-line block holds a single attribute at most.
        expression(fix, edits, body, format!("{{\n{text}\n}}"));
    } else {
        keeping_comments(fix, edits, target, target, text);
    }
    Ok(())
}

/// An attribute cannot give way to one that stands beside it already.
fn check_unset<'a>(module: Module<'a>, target: Node<'a>, names: &[String]) -> Result<(), Refusal> {
    if target.kind() != Kind::Attribute {
        return Ok(());
    }
    let Some(holder) = block::holder(target) else { return Ok(()) };
    for name in names {
        if name != target.name() && module.attribute(holder, name).is_some() {
            return Err(reason!("`{name}` is set already"));
        }
    }
    Ok(())
}

/// Whether the template starts with a hole that holds the target's own key, as `$key = ...` may.
fn repeats_key<'a>(template: &'a Pattern, target: Node<'a>, filler: &Filler<'_, 'a>) -> bool {
    let Some(hole) = template.node().name_node().and_then(Hole::of) else { return false };
    let Some(key) = filler.holes.get(hole.name()).and_then(Value::node) else { return false };
    target.name_node() == Some(key)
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
    let Some(last) = module.parts(top).into_iter().rfind(has_name) else { return Ok(None) };
    if last == top {
        return Ok(None);
    }
    if names.len() > 1 {
        return Err(reason!(
            "the override at ",
            last,
            " would come to hide more or less than it does; merge it into the block that it overrides first"
        ));
    }
    Ok(block::outer_body(last))
}

/// A name must mean the same after the swap, whether the template or the captured code brings it.
///
/// ```hcl
/// [for var in local.all : f(var)]     # the `var` of a template `var.size` would be the element here
/// f(x)                                # and so would this `x`, as `$a` in `[for x in local.all : $a]`
/// ```
fn check_capture<'a>(target: Node<'a>, template: &'a Pattern, filler: &Filler<'_, 'a>) -> Result<(), Refusal> {
    let names_in =
        |code: Node<'a>| code.descendants().filter(|node| node.kind() == Kind::Variable && Hole::of(*node).is_none());
    let refusal =
        |name: Node<'a>| reason!("`", name.text(), "` would come to mean the variable of a `for` or `dynamic`");
    for name in names_in(template.root()) {
        if reference::binder(name).is_none() && reference::binder_at(target, name.text()).is_some() {
            return Err(refusal(name));
        }
    }
    for (place, hole) in template.holes() {
        let values = filler.holes.get(hole.name()).map(Value::elements).unwrap_or_default();
        for name in values.iter().filter_map(Value::node).flat_map(names_in) {
            if reference::binder_at(place, name.text()).is_some() {
                return Err(refusal(name));
            }
        }
    }
    Ok(())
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

/// `code` of `module`, in parentheses if the steps after `place` must be kept from the check against a schema.
pub(super) fn shielded<'a>(module: Module<'a>, code: Code, place: Node<'a>) -> Code {
    match module.overlay.fragment(&code.text) {
        Some(parsed) if reference::meets_schema_check(module, parsed, place) => Code::term(format!("({})", code.text)),
        _ => code,
    }
}

/// Refuses if a `for` or a `dynamic` around `place` would take over a name in `code`.
pub(super) fn check_names<'a>(fix: &FixBuilder<'a>, code: &Code, place: Node<'a>) -> Result<(), Refusal> {
    let Some(parsed) = fix.overlay.fragment(&code.clone().fit(Slot::VALUE)) else { return Ok(()) };
    if let Some(name) = reference::rebound_name(parsed, place) {
        return Err(reason!("`", name.text(), "` is the variable of a `for` or `dynamic` at ", place));
    }
    Ok(())
}
