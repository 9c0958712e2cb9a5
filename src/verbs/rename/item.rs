//! Renames, nests or lifts an attribute or a nested block.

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
        let shared = self
            .from
            .iter()
            .zip(self.to)
            .take_while(|(old, new)| old == new)
            .count()
            .min(self.from.len().min(self.to.len()).saturating_sub(1));
        let (old, new) = (&self.from[shared..], &self.to[shared..]);
        let uses = Site::uses(module, scope, self.from, self.side);
        let mut edits = Edits::default();
        let readers = ReaderChange { change: self, old, new };
        readers.apply(fix, &mut edits, uses.readers)?;
        for part in module.parts(scope.top()).into_iter().filter(|_| self.side != Side::Reads) {
            ignored_changes(fix, &mut edits, part, &uses.path, old.len(), new)?;
        }
        fix.apply(edits)?;
        // A block in an override file replaces its namesake as a whole, where attributes merge one by one.
        if shared == 0 && scope == scope.top() && old.len().max(new.len()) > 1 && !uses.written.is_empty() {
            let mut involved = [old, new].into_iter().flat_map(|path| module.find(scope, &path[..1]));
            if let Some(item) = involved.find(|item| module.is_override(item.document())) {
                return Err(reason!("the override at ", item, " would come to hide more or less than it does"));
            }
        }
        let holder = |item: Node<'a>| {
            std::iter::successors(block::holder(item), |inner| block::holder(*inner)).nth(old.len() - 1)
        };
        let taken = uses
            .written
            .iter()
            .filter_map(|item| holder(*item))
            .flat_map(|holder| module.find(holder, new))
            .find(|found| !uses.written.contains(found));
        if let Some(taken) =
            taken.filter(|taken| taken.kind() == Kind::Attribute || !new.starts_with(old) || old == new)
        {
            return Err(reason!("`", self.to.join("."), "` is set as well, at ", taken, "; keep one of the two"));
        }
        let mut edits = Edits::default();
        let written = uses.written.iter().map(|item| fix.fresh(*item)).collect::<Result<Vec<_>, Refusal>>()?;
        let ((name, path), moves) = (new.split_last().ok_or("the new path is empty")?, old.len() > 1 || new.len() > 1);
        for item in &written {
            // An attribute that moves is renamed on its way, since a neighbour here may have the new name.
            let waits = moves && item.kind() == Kind::Attribute;
            self.in_place(fix, &mut edits, *item, if waits { item.name() } else { name })?;
        }
        fix.apply(edits)?;
        written
            .into_iter()
            .filter(|_| moves)
            .try_for_each(|item| shift(fix, fix.fresh(item)?, old.len() - 1, path, name))
    }

    pub(super) fn filled(&self, template: &'a Pattern, value: Node<'a>, slot: Slot) -> Result<String, Refusal> {
        let mut holes = self.filler.holes.clone();
        holes.bind(Renaming::HOLE, Value::Code(value));
        Ok(Filler { holes: &holes, ..*self.filler }.expression(template.node(), slot)?)
    }

    fn in_place(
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

/// A dynamic block's iterator takes the block's name, unless that name means something else in it.
fn rename_iterator<'a>(edits: &mut Edits<'a>, dynamic: Node<'a>, name: &str) {
    let variables = || dynamic.descendants().filter(|node| node.kind() == Kind::Variable);
    let uses: Vec<_> = variables()
        .filter(|node| matches!(reference::binder(*node), Some(Binder::Iterator(own)) if own == dynamic))
        .collect();
    let is_taken = variables().any(|node| node.text() == name)
        || uses.iter().any(|used| reference::binder_at(*used, name).is_some());
    match block::outer_body(dynamic).filter(|_| is_taken) {
        Some(body) => edits.add(
            body,
            edit::add(
                body,
                Additions { attributes: vec![format!("iterator = {}", dynamic.label(0))], ..Additions::default() },
            ),
        ),
        None => uses.into_iter().for_each(|used| edits.rename(used, name)),
    }
}

/// `path` is the old one from the resource, and its last `changed` names become `new`.
fn ignored_changes<'a>(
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
        match names.get(kept).zip(names.get(path.len() - 1)) {
            Some(_) if is_listed && !entry.document().is_json() => edits.add(entry, edit::delete(&[entry])),
            Some(((_, first), (_, last))) => {
                edits.retype(entry.document(), Span::new(first.start, last.end), &new.join("[0]."))
            }
            None if names.len() > kept => {
                fix.assume(format!("`{}` need not be ignored as `{}` is", renamed.join("."), entry.text()))
            }
            None => {}
        }
    }
    Ok(())
}

/// What an attribute of a lone `dynamic` block over `CONDITION ? [ELEMENT] : []`, or the reverse, is worth outside it.
fn optional_value<'a>(dynamic: Node<'a>, item: Node<'a>) -> Option<String> {
    let is_alone = block::is_dynamic(dynamic) && block::named(block::holder(dynamic)?, dynamic.label(0)).count() == 1;
    let choice = block::dynamic_setting(dynamic, "for_each").filter(|_| is_alone)?.peeled();
    let [condition, yes, no] = choice.children().collect::<Vec<_>>()[..] else { return None };
    let has_length = |list: Node<'a>, length| list.kind() == Kind::List && list.children().count() == length;
    let (full, empty) = if has_length(yes, 0) { (no, yes) } else { (yes, no) };
    let element =
        full.child(0).filter(|_| choice.kind() == Kind::Conditional && has_length(full, 1) && has_length(empty, 0))?;
    let swap = |used: Node<'a>| (used, if used.name() == "key" { Code::term("0") } else { Code::of(element) });
    let (value, swaps) = (item.value()?, iterator_uses(dynamic).ok()?.into_iter().map(swap).collect());
    let inner = Code { text: substituted(value, value.span(), swaps), ..Code::of(value) };
    let fitted = |code: Code, place| code.fit(Slot::within(place, Slot::VALUE));
    let (condition, inner) = (fitted(Code::of(condition), condition), fitted(inner, full));
    Some(if full == yes { format!("{condition} ? {inner} : null") } else { format!("{condition} ? null : {inner}") })
}

/// Moves an item out of `levels` blocks, and then down into the blocks of `path`.
fn shift<'a>(
    fix: &mut FixBuilder<'a>,
    item: Node<'a>,
    levels: usize,
    path: &[String],
    name: &str,
) -> Result<(), Refusal> {
    let holders: Vec<_> =
        std::iter::successors(block::holder(item), |inner| block::holder(*inner)).take(levels + 1).collect();
    let (&start, left) = holders.split_last().ok_or("this is in no block")?;
    let is_single = |block: Node<'a>| {
        block.kind() == Kind::Block
            && !block::is_dynamic(block)
            && block::holder(block).is_some_and(|holder| block::named(holder, block.name()).count() == 1)
    };
    let (mut target, mut missing) = (start, path);
    let optional = Some(left).filter(|left| left.len() == 1).and_then(|left| optional_value(left[0], item));
    let mut passed = if optional.is_some() { Vec::new() } else { left.to_vec() };
    while let Some(found) = missing.first().and_then(|name| block::named(target, name).find(|found| *found != item)) {
        passed.push(found);
        (target, missing) = (found, &missing[1..]);
    }
    if let Some(obstacle) = passed.into_iter().find(|block| !is_single(*block)) {
        return Err(reason!(
            "the block at ",
            obstacle,
            " is repeated, dynamic or computed, so nothing can move through it"
        ));
    }
    let mut own = edit::with_comments(item).to_owned();
    if let Some((key, value)) = item.child(0).zip(item.value()) {
        let range = |span: Span| span.start - edit::extent(item).start..span.end - edit::extent(item).start;
        optional.into_iter().for_each(|code| own.replace_range(range(value.span()), &code));
        own.replace_range(range(key.span()), name);
    }
    let text = missing.iter().rev().fold(own, |inner, name| format!("{name} {{\n{inner}\n}}"));
    // A block that held nothing else goes too, unless it has comments of its own.
    let has_only = |block: &&Node<'a>| {
        block::items(**block).count() == 1
            && item.document().comments_in(edit::extent(**block)).len()
                == item.document().comments_in(edit::extent(item)).len()
    };
    let gone = left.iter().take_while(has_only).last().copied().unwrap_or(item);
    if target == start && left.is_empty() && block::items(start).count() == 1 && edit::has_own_lines(item) {
        return fix.edit(item, [Edit::replace(edit::extent(item), text)]);
    }
    fix.edit(item, edit::cut(&[gone]))?;
    let container = block::container(fix.fresh(target)?)
        .filter(|container| container.kind() == Kind::Body)
        .ok_or("only a block can take a nested item")?;
    let mut additions = Additions::default();
    if missing.is_empty() && item.kind() == Kind::Attribute {
        &mut additions.attributes
    } else {
        &mut additions.blocks
    }
    .push(text);
    fix.edit(container, edit::add(container, additions))
}
