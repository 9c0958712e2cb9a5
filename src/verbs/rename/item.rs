//! Renames, nests or lifts an attribute or a nested block.

use super::{Renaming, check_readers, rename_readers};
use crate::pattern::{Filler, Pattern, Value};
use crate::syntax::edit::{self, Additions};
use crate::syntax::{Kind, Node, Slot};
use crate::terraform::readers::{Readers, key_of};
use crate::terraform::reference::{self, Binder};
use crate::terraform::{Module, block};
use crate::text::{Edit, Span};
use crate::verbs::work::{Edits, at};
use crate::verbs::{Done, Side, Site, Work, replace};

/// Both paths start at the same scope.
pub(super) struct Change<'c, 'a> {
    pub from: &'c [String],
    pub to: &'c [String],
    pub side: Side,
    pub renaming: &'a Renaming,
    pub filler: &'c Filler<'c, 'a>,
}

impl<'a> Change<'_, 'a> {
    pub fn apply(&self, work: &mut Work<'a>, module: Module<'a>, scope: Node<'a>) -> Done {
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
        self.readers(work, &mut edits, &uses.readers, old, new)?;
        for part in module.parts(scope.top()).into_iter().filter(|_| self.side != Side::Reads) {
            ignored_changes(work, &mut edits, part, &uses.path, old.len(), new)?;
        }
        work.apply(edits)?;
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
            return Err(format!("`{}` is set as well, at {}; keep one of the two", self.to.join("."), at(taken)));
        }
        let mut edits = Edits::default();
        let written = uses.written.iter().map(|item| work.fresh(*item)).collect::<Done<Vec<_>>>()?;
        for item in &written {
            self.in_place(work, &mut edits, *item, new.last().map_or("", String::as_str))?;
        }
        work.apply(edits)?;
        if old.len() > 1 || new.len() > 1 {
            for item in written {
                shift(work, work.fresh(item)?, old.len() - 1, &new[..new.len() - 1])?;
            }
        }
        Ok(())
    }

    fn filled(&self, template: &'a Pattern, value: Node<'a>, slot: Slot) -> Done<String> {
        let mut holes = self.filler.holes.clone();
        holes.bind(Renaming::HOLE, Value::Code(value));
        Filler { holes: &holes, ..*self.filler }.expression(template.node(), slot)
    }

    fn readers(
        &self,
        work: &mut Work<'a>,
        edits: &mut Edits<'a>,
        readers: &Readers<'a>,
        old: &[String],
        new: &[String],
    ) -> Done {
        let name = self.from.join(".");
        let first = readers.direct.iter().chain(&readers.mixed).next();
        match (new, &self.renaming.read) {
            ([new], None) if old.len() == 1 && self.renaming.value.is_none() => {
                rename_readers(work, edits, readers, &name, new)
            }
            ([new], Some(template)) if old.len() == 1 => {
                check_readers(work, readers, &name)?;
                readers.direct.iter().try_for_each(|reader| self.wrap_reader(work, edits, *reader, new, template))
            }
            _ => first.map_or(Ok(()), |reader| {
                Err(format!("`{name}` is read at {}, and `{}` has another form", at(*reader), self.to.join(".")))
            }),
        }
    }

    fn wrap_reader(
        &self,
        work: &mut Work<'a>,
        edits: &mut Edits<'a>,
        reader: Node<'a>,
        new: &str,
        template: &'a Pattern,
    ) -> Done {
        let is_trigger =
            block::enclosing_argument(reader).is_some_and(|(argument, _)| argument.name() == "replace_triggered_by");
        let key =
            key_of(reader).filter(|_| reader.kind().is_step() && !reader.splats_over(Kind::GetAttr) && !is_trigger);
        let key =
            key.ok_or_else(|| format!("the reader at {} cannot be given the new form", at(reader)))?.inside_quotes();
        let source = reader.document().text();
        let renamed = [
            Span::new(reader.span().start, key.start).of(source),
            new,
            Span::new(key.end, reader.span().end).of(source),
        ]
        .concat();
        let renamed =
            work.view.fragment(&renamed).ok_or_else(|| format!("the reader at {} spans lines", at(reader)))?;
        edits.replace(reader, self.filled(template, renamed, Slot::of(reader))?);
        Ok(())
    }

    fn in_place(&self, work: &mut Work<'a>, edits: &mut Edits<'a>, item: Node<'a>, name: &str) -> Done {
        edits.rename(block::item_name_node(item).ok_or("this item has no name")?, name);
        if let Some(template) = &self.renaming.value {
            let value = item.value().ok_or_else(|| format!("`{}` is a block here", block::item_name(item)))?;
            replace::expression(work, edits, value, self.filled(template, value, Slot::of(value))?);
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
    work: &mut Work<'a>,
    edits: &mut Edits<'a>,
    resource: Node<'a>,
    path: &[String],
    changed: usize,
    new: &[String],
) -> Done {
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
                work.doubt(format!("`{}` need not be ignored as `{}` is", renamed.join("."), entry.text()))
            }
            None => {}
        }
    }
    Ok(())
}

/// Moves an item out of `levels` blocks, and then down into the blocks of `path`.
fn shift<'a>(work: &mut Work<'a>, item: Node<'a>, levels: usize, path: &[String]) -> Done {
    let holders: Vec<_> =
        std::iter::successors(block::holder(item), |inner| block::holder(*inner)).take(levels + 1).collect();
    let (&start, left) = holders.split_last().ok_or("this is in no block")?;
    let is_single = |block: Node<'a>| {
        block.kind() == Kind::Block
            && !block::is_dynamic(block)
            && block::holder(block).is_some_and(|holder| block::named(holder, block.name()).count() == 1)
    };
    let (mut target, mut missing) = (start, path);
    let mut passed = left.to_vec();
    while let Some(found) = missing.first().and_then(|name| block::named(target, name).find(|found| *found != item)) {
        passed.push(found);
        (target, missing) = (found, &missing[1..]);
    }
    if let Some(obstacle) = passed.into_iter().find(|block| !is_single(*block)) {
        return Err(format!(
            "the block at {} is repeated, dynamic or computed, so nothing can move through it",
            at(obstacle)
        ));
    }
    let text = missing
        .iter()
        .rev()
        .fold(edit::with_comments(item).to_owned(), |inner, name| format!("{name} {{\n{inner}\n}}"));
    // A block that held nothing else goes too, unless it has comments of its own.
    let has_only = |block: &&Node<'a>| {
        block::items(**block).count() == 1
            && item.document().comments_in(edit::extent(**block)).len()
                == item.document().comments_in(edit::extent(item)).len()
    };
    let gone = left.iter().take_while(has_only).last().copied().unwrap_or(item);
    if target == start && left.is_empty() && block::items(start).count() == 1 && edit::has_own_lines(item) {
        return work.edit(item, [Edit::replace(edit::extent(item), text)]);
    }
    work.edit(item, edit::cut(&[gone]))?;
    let container = block::container(work.fresh(target)?)
        .filter(|container| container.kind() == Kind::Body)
        .ok_or("only a block can take a nested item")?;
    let mut additions = Additions::default();
    if missing.is_empty() && item.kind() == Kind::Attribute {
        &mut additions.attributes
    } else {
        &mut additions.blocks
    }
    .push(text);
    work.edit(container, edit::add(container, additions))
}
