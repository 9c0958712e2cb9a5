//! Renames, nests or lifts an attribute or a nested block.
//!
//! ```hcl
//! size = 10               # volume_size = 10         from `size` to `volume_size`
//! size = 10               # disk { size = 10 }       from `size` to `disk.size`
//! disk { size = 10 }      # size = 10                from `disk.size` to `size`
//! ```

use super::Renaming;
use super::readers::ReaderChange;
use crate::pattern::{Filler, Pattern, Value};
use crate::reason::{Refusal, reason};
use crate::syntax::edit::{self, Additions};
use crate::syntax::{Code, Kind, Node, Slot};
use crate::terraform::reference::{self, Binder};
use crate::terraform::{Module, block};
use crate::text::{Edit, Span};
use crate::verbs::builder::Edits;
use crate::verbs::extract::{iterator_uses, substituted};
use crate::verbs::{FixBuilder, Side, Site, replace};

/// Both paths start at the same scope.
pub(super) struct Change<'c, 'a> {
    pub from: &'c [String],
    pub to: &'c [String],
    pub side: Side,
    pub renaming: &'a Renaming,
    pub filler: &'c Filler<'c, 'a>,
}

impl<'a> Change<'_, 'a> {
    pub fn apply(&self, fix: &mut FixBuilder<'a>, module: Module<'a>, scope: Node<'a>) -> Result<(), Refusal> {
        // `old` and `new` are the parts of the paths that differ. Each keeps at least its last name.
        let in_common = self.from.iter().zip(self.to).take_while(|(old, new)| old == new).count();
        let shared = in_common.min(self.from.len().min(self.to.len()).saturating_sub(1));
        let old = &self.from[shared..];
        let new = &self.to[shared..];
        let moves = old.len() > 1 || new.len() > 1;
        let uses = Site::uses(module, scope, self.from, self.side);

        let mut edits = Edits::default();
        let readers = ReaderChange { change: self, old, new };
        readers.apply(fix, &mut edits, uses.readers)?;
        if self.side != Side::Reads {
            for part in module.parts(scope.top()) {
                rename_ignored(fix, &mut edits, part, &uses.path, old.len(), new)?;
            }
        }
        fix.apply(edits)?;

        // A block in an override file replaces its namesake as a whole, where attributes merge one by one.
        if moves && shared == 0 && scope == scope.top() && !uses.written.is_empty() {
            let mut involved = [old, new].into_iter().flat_map(|path| module.find(scope, &path[..1]));
            if let Some(item) = involved.find(|item| module.is_override(item.document())) {
                return Err(reason!(
                    "the override at ",
                    item,
                    " would come to hide more or less than it does; merge it into the block that it overrides first"
                ));
            }
        }
        self.check_unset(module, &uses.written, old, new)?;

        let written = uses.written.iter().map(|item| fix.fresh(*item)).collect::<Result<Vec<_>, Refusal>>()?;
        let (name, blocks) = new.split_last().ok_or("the new path is empty")?;
        let mut edits = Edits::default();
        for item in &written {
            // An attribute that moves is renamed on its way, since a neighbour here may have the new name.
            let waits = moves && item.kind() == Kind::Attribute;
            self.rename_in_place(fix, &mut edits, *item, if waits { item.name() } else { name })?;
        }
        fix.apply(edits)?;
        if moves {
            for item in written {
                move_item(fix, fix.fresh(item)?, old.len() - 1, blocks, name)?;
            }
        }
        Ok(())
    }

    /// Refuses if something stands at the new path already.
    fn check_unset(
        &self,
        module: Module<'a>,
        written: &[Node<'a>],
        old: &[String],
        new: &[String],
    ) -> Result<(), Refusal> {
        let starts = written.iter().filter_map(|item| holders(*item).nth(old.len() - 1));
        let Some(taken) = starts.flat_map(|start| module.find(start, new)).find(|found| !written.contains(found))
        else {
            return Ok(());
        };
        let nests_under_own_name = new.starts_with(old) && old != new;
        if taken.kind() == Kind::Attribute || !nests_under_own_name {
            return Err(reason!("`", self.to.join("."), "` is set as well, at ", taken, "; keep one of the two"));
        }
        Ok(())
    }

    pub(super) fn filled(&self, template: &'a Pattern, value: Node<'a>, slot: Slot) -> Result<String, Refusal> {
        let mut holes = self.filler.holes.clone();
        holes.bind(Renaming::HOLE, Value::Code(value));
        Ok(Filler { holes: &holes, ..*self.filler }.expression(template.node(), slot)?)
    }

    fn rename_in_place(
        &self,
        fix: &mut FixBuilder<'a>,
        edits: &mut Edits<'a>,
        item: Node<'a>,
        name: &str,
    ) -> Result<(), Refusal> {
        edits.rename(block::item_name_node(item).ok_or("this item has no name")?, name);
        if let Some(template) = &self.renaming.value {
            let value = item.value().ok_or_else(|| reason!("`", block::item_name(item), "` is a block here"))?;
            let filled = self.filled(template, value, Slot::of(value))?;
            // Inverting a negation undoes it. The provider converts what is left to a boolean, as `!` did.
            let undone = filled.strip_prefix("!!").filter(|rest| value.text().strip_prefix('!') == Some(rest));
            replace::expression(fix, edits, value, undone.unwrap_or(&filled).to_owned());
        }
        if block::is_dynamic(item) && block::dynamic_setting(item, "iterator").is_none() && name != item.label(0) {
            rename_iterator(edits, item, name);
        }
        Ok(())
    }
}

/// The scopes around an item, the nearest first.
fn holders(item: Node<'_>) -> impl Iterator<Item = Node<'_>> {
    std::iter::successors(block::holder(item), |inner| block::holder(*inner))
}

/// A dynamic block's iterator takes the block's name, unless that name means something else in it.
fn rename_iterator<'a>(edits: &mut Edits<'a>, dynamic: Node<'a>, name: &str) {
    let variables = || dynamic.descendants().filter(|node| node.kind() == Kind::Variable);
    let uses: Vec<_> = variables()
        .filter(|node| matches!(reference::binder(*node), Some(Binder::Iterator(own)) if own == dynamic))
        .collect();
    let is_taken = variables().any(|node| node.text() == name)
        || uses.iter().any(|used| reference::binder_at(*used, name).is_some());
    if is_taken && let Some(body) = block::outer_body(dynamic) {
        let attributes = vec![format!("iterator = {}", dynamic.label(0))];
        edits.add(body, edit::add(body, Additions { attributes, ..Additions::default() }));
        return;
    }
    for used in uses {
        edits.rename(used, name);
    }
}

/// Follows the change in `ignore_changes`. `path` is the old one from the resource, and its last `changed` names become
/// `new`.
///
/// ```hcl
/// ignore_changes = [size]     # [disk[0].size]
/// ```
fn rename_ignored<'a>(
    fix: &mut FixBuilder<'a>,
    edits: &mut Edits<'a>,
    resource: Node<'a>,
    path: &[String],
    changed: usize,
    new: &[String],
) -> Result<(), Refusal> {
    let kept = path.len() - changed;
    let renamed = [&path[..kept], new].concat();
    let is_listed = block::ignored_changes(resource, &renamed).iter().any(|(_, names)| names.len() == renamed.len())
        && renamed != path;
    for (entry, names) in block::ignored_changes(resource, path) {
        // An entry for a block above all that changes stays right.
        let Some((_, first)) = names.get(kept) else { continue };
        let Some((_, last)) = names.get(path.len() - 1) else {
            fix.assume(format!("`{}` need not be ignored as `{}` is", renamed.join("."), entry.text()));
            continue;
        };
        if is_listed && !entry.document().is_json() {
            edits.add(entry, edit::delete(&[entry]));
        } else {
            edits.retype(entry.document(), Span::new(first.start, last.end), &new.join("[0]."));
        }
    }
    Ok(())
}

/// The value that an attribute has outside its block, if that is a lone `dynamic` with one element at most.
///
/// ```hcl
/// dynamic "disk" {                          # var.big ? 100 : null
///   for_each = var.big ? [100] : []
///   content { size = disk.value }
/// }
/// ```
fn value_outside<'a>(dynamic: Node<'a>, item: Node<'a>) -> Option<String> {
    if !block::is_dynamic(dynamic) || block::named(block::holder(dynamic)?, dynamic.label(0)).count() != 1 {
        return None;
    }
    let choice = block::dynamic_setting(dynamic, "for_each")?.peeled().as_conditional()?;
    let has_length = |list: Node<'a>, length| list.kind() == Kind::List && list.children().count() == length;
    let full = choice.arms().into_iter().find(|arm| has_length(*arm, 1))?;
    if !choice.arms().into_iter().any(|arm| has_length(arm, 0)) {
        return None;
    }
    let element = full.children().next()?;
    let value = item.value()?;
    let mut swaps = Vec::new();
    for used in iterator_uses(dynamic).ok()? {
        swaps.push((used, if used.name() == "key" { Code::term("0") } else { Code::of(element) }));
    }
    let value = Code { text: substituted(value, value.span(), swaps), ..Code::of(value) };
    let value = value.fit(Slot::within(full, Slot::VALUE));
    let condition = Code::of(choice.condition).fit(Slot::within(choice.condition, Slot::VALUE));
    if full == choice.if_true {
        return Some(format!("{condition} ? {value} : null"));
    }
    Some(format!("{condition} ? null : {value}"))
}

/// Moves an item out of `levels` blocks, and then down into the blocks of `path`. Missing ones are written.
fn move_item<'a>(
    fix: &mut FixBuilder<'a>,
    item: Node<'a>,
    levels: usize,
    path: &[String],
    name: &str,
) -> Result<(), Refusal> {
    let around: Vec<_> = holders(item).take(levels + 1).collect();
    let (&start, exited) = around.split_last().ok_or("this is in no block")?;
    let new_value = match exited {
        [only] => value_outside(*only, item),
        _ => None,
    };
    let mut crossed = if new_value.is_some() { Vec::new() } else { exited.to_vec() };
    let mut target = start;
    let mut missing = path;
    while let [next, rest @ ..] = missing
        && let Some(found) = block::named(target, next).find(|found| *found != item)
    {
        crossed.push(found);
        target = found;
        missing = rest;
    }
    if let Some(obstacle) = crossed.into_iter().find(|block| !is_single_block(*block)) {
        return Err(reason!(
            "the block at ",
            obstacle,
            " is repeated, dynamic or computed, so nothing can move through it; move the setting by hand"
        ));
    }

    let mut text = moved_text(item, name, new_value);
    for block in missing.iter().rev() {
        text = format!("{block} {{\n{text}\n}}");
    }
    if target == start && exited.is_empty() && block::items(start).count() == 1 && edit::has_own_lines(item) {
        return fix.edit(item, [Edit::replace(edit::extent(item), text)]);
    }
    // A block that held nothing else goes too, unless it has comments of its own.
    let comments = |node: Node<'a>| item.document().comments_in(edit::extent(node)).len();
    let mut gone = item;
    for &block in exited {
        if block::items(block).count() != 1 || comments(block) != comments(item) {
            break;
        }
        gone = block;
    }
    fix.edit(item, edit::cut(&[gone]))?;

    let container = block::container(fix.fresh(target)?)
        .filter(|container| container.kind() == Kind::Body)
        .ok_or("only a block can take a nested item")?;
    let mut additions = Additions::default();
    if missing.is_empty() && item.kind() == Kind::Attribute {
        additions.attributes.push(text);
    } else {
        additions.blocks.push(text);
    }
    fix.edit(container, edit::add(container, additions))
}

fn is_single_block(item: Node<'_>) -> bool {
    item.kind() == Kind::Block
        && !block::is_dynamic(item)
        && block::holder(item).is_some_and(|holder| block::named(holder, item.name()).count() == 1)
}

/// An item with its comments. An attribute gets its new name and value here; a block has been renamed already.
fn moved_text(item: Node<'_>, name: &str, new_value: Option<String>) -> String {
    let mut text = edit::with_comments(item).to_owned();
    let Some(attribute) = item.as_attribute() else { return text };
    let start = edit::extent(item).start;
    let range = |node: Node<'_>| node.span().start - start..node.span().end - start;
    // The value goes first, since a new name would shift it.
    if let Some(value) = new_value {
        text.replace_range(range(attribute.value), &value);
    }
    text.replace_range(range(attribute.key), name);
    text
}
