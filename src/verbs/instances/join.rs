//! Makes a single block one more instance of a `for_each` that exists.

use super::collection::{Pick, Role, Written};
use super::fit::{Difference, Fit, Pair, Place};
use super::single::{self, Company, Destination, check_independent, share_order, sole_block};
use super::table::{Cell, Row, field_name, stray_comments};
use crate::reason::{Refusal, reason};
use crate::syntax::edit::{self, Additions};
use crate::syntax::{self, Code, Kind, Node, Slot};
use crate::terraform::flow::{self, Type};
use crate::terraform::{Address, Key, Module, block, usages};
use crate::text::Edit;
use crate::verbs::builder::Edits;
use crate::verbs::{FixBuilder, replace};

pub(super) fn join<'a>(
    fix: &mut FixBuilder<'a>,
    module: Module<'a>,
    old: &Address,
    to: &Destination,
) -> Result<(), Refusal> {
    let host = &to.address;
    let block = sole_block(module, host)?;
    let (Some(for_each), Key::Text(key)) = (block::attribute(block, "for_each"), &to.key) else {
        return Err(reason!(
            "`{host}` is declared already, at ",
            block,
            ", and only a `for_each` can gain a key; `terraform/merge` makes one block of two"
        ));
    };
    let keys = flow::instance_keys(module, for_each);
    if keys.has_somewhere(key) {
        return Err(reason!(
            "the `for_each` at ",
            for_each,
            " has the key ",
            syntax::quote(key),
            " already; choose another key"
        ));
    }
    if !keys.is_complete {
        fix.assume(reason!("the `for_each` at ", for_each, " never gives the key ", syntax::quote(key)));
    }
    check_independent(module, &[old.clone(), host.clone()])?;

    hide_from_readers(fix, module, host, key)?;
    to.redirect(fix, module, old, Company::AmongOthers)?;
    share_order(fix, module, &[sole_block(module, host)?, sole_block(module, old)?])?;
    add_instance(fix, module, Pair { template: sole_block(module, host)?, own: sole_block(module, old)? }, key)?;
    let leaving = sole_block(module, old)?;
    fix.edit(leaving, edit::cut(&[leaving]))?;
    single::record(fix, module, host, &[to.move_from(old)])
}

/// What takes all the instances goes on taking those that there were.
fn hide_from_readers<'a>(
    fix: &mut FixBuilder<'a>,
    module: Module<'a>,
    host: &Address,
    key: &str,
) -> Result<(), Refusal> {
    let quoted = syntax::quote(key);
    let mut edits = Edits::default();
    for usage in fix.assume_complete(usages(module, host)) {
        let used = usage.node;
        match (Role::of(&usage)?, Pick::of(used)) {
            (Role::History, _) => {}
            (_, Pick::Constant { key: read, .. }) if read == key => {
                return Err(reason!("the code at ", used, " reads the key {quoted} already; choose another key"));
            }
            (Role::Value, Pick::All) => {
                let others = format!("{{ for key, instance in {host} : key => instance if key != {quoted} }}");
                replace::transplant(fix, &mut edits, used, Code::term(others))?;
                fix.cover(usage.module);
                fix.note(reason!("the code at ", used, " takes all instances, and leaves the new one out"));
            }
            (Role::Target, Pick::All) => {
                fix.assume(reason!("the code at ", used, " may apply to the new instance too"))
            }
            _ => {}
        }
    }
    fix.apply(edits)
}

fn add_instance<'a>(fix: &mut FixBuilder<'a>, module: Module<'a>, blocks: Pair<'a>, key: &str) -> Result<(), Refusal> {
    let mut fit = Fit::find(module, blocks, key)?;
    let for_each_of = |block| block::attribute(block, "for_each").ok_or("the block has no `for_each`");
    widen_rows(fix, module, for_each_of(blocks.template)?, &mut fit)?;
    let own = fix.fresh(blocks.own)?;
    let for_each = for_each_of(fix.fresh(blocks.template)?)?;

    let quoted = syntax::quote(key);
    let written = Written::of(module, for_each);
    let suits_set = fit.fields.is_empty() && fit.whole.as_ref().is_none_or(|whole| *whole == quoted);
    let row = Row { fields: fit.fields.into_iter().map(|(name, code)| (name, Cell::of(code))).collect() };
    let has_tall_rows =
        matches!(written, Some(Written::Map(map)) if map.children().all(|row| row.text().contains('\n')));
    let value = fit.whole.unwrap_or_else(|| row.object(row.fits_one_line() && !has_tall_rows));
    let entry = format!("{} = {value}", syntax::object_key(key));
    let mut comments = stray_comments(own, &format!("{}\n{entry}", edit::with_comments(for_each.top())));

    let mut edits = Edits::default();
    let mut append = |container: Node<'a>, element: &str| {
        let has_lines = container.children().last().is_some_and(edit::has_own_lines);
        let above = if has_lines { std::mem::take(&mut comments) } else { String::new() };
        edits.add(container, edit::add_elements(container, &[above + element]));
    };
    match written {
        Some(Written::Map(map)) => append(map, &entry),
        Some(Written::Set(list)) if suits_set => append(list, &quoted),
        _ => {
            let old = Code::of(for_each).fit(Slot::ARGUMENT);
            let more = if entry.contains('\n') { format!("{{\n{entry}\n}}") } else { format!("{{ {entry} }}") };
            let code = match module.type_of(for_each) {
                Type::Set(_) if suits_set => format!("setunion({old}, [{quoted}])"),
                known if known.is_mapping() => format!("merge({old}, {more})"),
                _ => format!("merge({{ for key, value in {old} : key => value }}, {more})"),
            };
            edits.replace(for_each, code);
        }
    }
    if !comments.is_empty() {
        // Above the block, where there is a line to spare however it is laid out.
        edits.add(for_each, [Edit::insert(for_each.top().span().start, comments)]);
    }
    fix.apply(edits)
}

/// Gives every row a field for each value that the instances shared, and that the new one has otherwise.
fn widen_rows<'a>(
    fix: &mut FixBuilder<'a>,
    module: Module<'a>,
    for_each: Node<'a>,
    fit: &mut Fit<'_, 'a>,
) -> Result<(), Refusal> {
    let Some(first) = fit.differences.first() else { return Ok(()) };
    let refusal = first.refusal.clone();
    let Some(written) = Written::of(module, for_each).filter(|_| fit.whole.is_none()) else { return Err(refusal) };
    let rows: Vec<_> = match written {
        Written::Map(map) => map.children().filter_map(Node::value).collect(),
        Written::Set(_) => Vec::new(),
    };
    if rows.iter().any(|row| row.kind() != Kind::Object) {
        return Err(refusal);
    }
    let mut edits = Edits::default();
    let mut added = Row::default();
    let mut arguments: Vec<(Node<'a>, Additions)> = Vec::new();
    for Difference { place, shared, own, .. } in std::mem::take(&mut fit.differences) {
        let (Place::Value(named) | Place::Missing { argument: named, .. }) = place;
        let name = field_name(named, |name| {
            fit.fields.iter().any(|(field, _)| field == name)
                || rows.iter().any(|row| block::named(*row, name).next().is_some())
        });
        match place {
            Place::Value(value) => edits.replace(value, format!("each.value.{name}")),
            Place::Missing { argument, body } => {
                let line = format!("{} = each.value.{name}", argument.name());
                match arguments.iter_mut().find(|(known, _)| *known == body) {
                    Some((_, additions)) => additions.attributes.push(line),
                    None => arguments.push((body, Additions { attributes: vec![line], ..Additions::default() })),
                }
            }
        }
        added.fields.push((name.clone(), Cell::of(shared)));
        fit.fields.push((name, own));
    }
    for (body, additions) in arguments {
        edits.add(body, edit::add(body, additions));
    }
    for row in rows {
        edits.add(row, edit::add_elements(row, &added.lines()));
    }
    if let Written::Set(list) = written {
        // Nothing reads `each.value`, so the set may become a map.
        let set = list.parent().filter(|call| call.function() == Some("toset")).ok_or(refusal)?;
        let object = added.object(added.fits_one_line());
        let keys = written.keys().into_iter().filter_map(Node::string);
        let entries: String = keys.map(|key| format!("{} = {object}\n", syntax::object_key(&key))).collect();
        replace::expression(fix, &mut edits, set, format!("{{\n{entries}}}"));
    }
    fix.apply(edits)
}
