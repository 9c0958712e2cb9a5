//! `merge`: turns repeated blocks into one `for_each` over what differs.

use super::single::{self, Company, Destination, check_independent, check_single, share_order};
use super::table::{self, stray_comments};
use super::unify::{Unified, unify};
use crate::reason::{Refusal, reason};
use crate::syntax::{self, Node, edit};
use crate::terraform::{Address, Key, Module};
use crate::text::{Edit, Span};
use crate::verbs::FixBuilder;
use crate::verbs::builder::Edits;

pub(in crate::verbs) fn merge<'a>(
    fix: &mut FixBuilder<'a>,
    module: Module<'a>,
    addresses: &[Address],
    name: &str,
) -> Result<(), Refusal> {
    let [first, _, ..] = addresses else {
        return Err("this takes two blocks or more; `tfmod rename` gives a single block a key".into());
    };
    if !syntax::is_identifier(name) {
        return Err(reason!(syntax::quote(name), " is not a valid name"));
    }
    for (position, address) in addresses.iter().enumerate() {
        if address.kind != first.kind || address.type_name != first.type_name {
            return Err(reason!(
                "`{first}` and `{address}` are not the same kind of thing; \
                 both must be resources of one type, or both module calls, and so on"
            ));
        }
        if addresses[..position].contains(address) {
            return Err(reason!("`{address}` is given twice"));
        }
        check_single(fix, module, address)?;
    }
    check_independent(module, addresses)?;
    let new = Address { name: name.to_owned(), ..first.clone() };
    if !addresses.contains(&new) {
        super::take_name(fix, module, &new)?;
    }

    // The block that keeps its name goes first, since its uses could not be told from those that have been redirected.
    let destination = |old: &Address| Destination { address: new.clone(), key: Key::Text(old.name.clone()) };
    let (keeping, leaving): (Vec<_>, Vec<_>) = addresses.iter().partition(|address| **address == new);
    for old in keeping.into_iter().chain(leaving) {
        destination(old).redirect(fix, module, old, Company::AmongOthers)?;
    }
    let blocks = || addresses.iter().map(|address| single::sole_block(module, address)).collect::<Result<Vec<_>, _>>();
    share_order(fix, module, &blocks()?)?;
    let keys: Vec<_> = addresses.iter().map(|address| address.name.clone()).collect();
    combine(fix, module, &blocks()?, &keys, name)?;

    let moves: Vec<_> = addresses.iter().map(|old| destination(old).move_from(old)).collect();
    single::record(fix, module, &new, &moves)
}

/// Makes the first block stand for all, and deletes the others.
fn combine<'a>(
    fix: &mut FixBuilder<'a>,
    module: Module<'a>,
    blocks: &[Node<'a>],
    keys: &[String],
    name: &str,
) -> Result<(), Refusal> {
    let Some((&first, others)) = blocks.split_first() else { return Ok(()) };
    let Unified { edits: mut changes, rows } = unify(module, blocks, keys)?;
    // Where each has a comment of its own, the first is about one instance too.
    let heading = |block: Node<'a>| Span::new(edit::extent(block).start, block.span().start);
    let heading_text = |block: Node<'a>| heading(block).of(block.document().text());
    if others.iter().any(|other| !["", heading_text(first)].contains(&heading_text(*other))) {
        changes.push(Edit::delete(heading(first)));
    }
    let template = table::edited(first.document().text(), edit::extent(first), &changes).ok_or_else(|| {
        reason!(
            "the block at ",
            first,
            " cannot be rewritten as it is laid out; write it with one argument on each line first"
        )
    })?;

    let is_set = rows.iter().all(|row| row.fields.is_empty());
    let mut entries = Vec::new();
    for ((block, key), object) in blocks.iter().zip(keys).zip(table::objects(&rows)) {
        let comments = stray_comments(*block, &format!("{template}\n{object}"));
        entries.push(if is_set {
            format!("{comments}{}", syntax::quote(key))
        } else {
            format!("{comments}{} = {object}", syntax::object_key(key))
        });
    }
    let for_each = if !is_set {
        format!("{{\n{}\n}}", entries.join("\n"))
    } else if entries.len() > 4 || entries.iter().any(|entry| entry.contains('\n')) {
        format!("toset([\n{},\n])", entries.join(",\n"))
    } else {
        format!("toset([{}])", entries.join(", "))
    };

    let mut leaving = others.to_vec();
    leaving.sort_by_key(|block| (block.document().path(), block.span()));
    let mut edits = Edits::default();
    edits.add(first, changes);
    edits.remove(&leaving, edit::cut);
    fix.apply(edits)?;
    single::repeat(fix, first, name, &format!("for_each = {for_each}"))
}
