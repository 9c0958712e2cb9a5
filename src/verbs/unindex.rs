//! `unindex`: takes the `[0]` from the readers of a list of one that has become an object.
//!
//! ```hcl
//! a.b.settings[0].tier         # a.b.settings.tier
//! one(a.b.settings).tier       # a.b.settings.tier
//! ```

use super::builder::Edits;
use super::{FixBuilder, Side, Site, Subject, replace};
use crate::reason::{Refusal, reason};
use crate::syntax::{Code, Kind, Node, Slot};
use crate::terraform::block;
use crate::terraform::flow::{Reader, ReaderKind};
use crate::text::{Edit, Span};

/// Functions that fail on an object.
const NEED_LIST: [&str; 8] = ["coalescelist", "concat", "distinct", "element", "flatten", "one", "tolist", "toset"];

pub(super) fn unindex<'a>(fix: &mut FixBuilder<'a>, site: &Site<'a>) -> Result<(), Refusal> {
    let Subject::Item(path, _) = &site.subject else { return Err("`unindex` needs `reads`".into()) };
    let scope = site.block()?;
    let uses = Site::uses(site.module, scope, path, Side::Reads);
    let mut edits = Edits::default();
    // The readers in sight need the edit whatever becomes of the others.
    let readers = uses.readers.seen(|unseen| fix.note(reason!("check that ", unseen.assumption)));
    for reader in readers {
        unindex_reader(fix, &mut edits, reader, &path.join("."))?;
    }
    for part in site.module.parts(scope.top()) {
        for (entry, names) in block::ignored_changes(part, &uses.path) {
            let Some((_, name)) = names.get(uses.path.len() - 1) else { continue };
            let after_name = entry.chain().find(|step| step.base().is_some_and(|base| base.span().end == name.end));
            if let Some(step) = after_name
                && is_index_zero(step)
            {
                edits.add(entry, [delete_step(step)]);
            }
        }
    }
    fix.apply(edits)
}

fn unindex_reader<'a>(
    fix: &mut FixBuilder<'a>,
    edits: &mut Edits<'a>,
    reader: Reader<'a>,
    name: &str,
) -> Result<(), Refusal> {
    let list = whole_list(reader.node);
    // After a splat, a function gets the list of all the instances, which is still one.
    let call = list.parent().filter(|call| {
        call.as_call().is_some_and(|call| NEED_LIST.contains(&call.name)) && !list.splats_over(Kind::GetAttr)
    });
    // A quoted key reads an attribute, and suits an object.
    let step = list.next_step().filter(|step| step.as_index().is_some_and(|index| index.key.string().is_none()));
    if step.is_none() && call.is_none() {
        return Ok(());
    }
    if reader.kind != ReaderKind::Direct {
        return Err(reason!(
            "the code at ",
            reader.node,
            " reads `{name}` from this and from something else; make this change by hand"
        ));
    }
    if let Some(step) = step
        && is_index_zero(step)
    {
        edits.add(step, [delete_step(step)]);
    } else if let Some(call) = call
        && takes_first_element(call)
    {
        replace::expression(fix, edits, call, Code::of(list).fit(Slot::of(call)));
    } else {
        return Err(reason!("the code at ", reader.node, " takes `{name}` for a list; make this change by hand"));
    }
    Ok(())
}

/// The code that stands for the list. In `a.*.b[0]`, the index picks an `a`.
fn whole_list(reader: Node<'_>) -> Node<'_> {
    let is_in_legacy_splat = reader.splats_over(Kind::GetAttr) && !reader.splats_over(Kind::Index);
    let list = match reader.next_step() {
        Some(step) if is_in_legacy_splat && step.kind() == Kind::Index => step,
        _ => reader,
    };
    if list.splats_over(Kind::GetAttr) { list } else { list.with_wrappers() }
}

fn is_index_zero(step: Node<'_>) -> bool {
    step.as_index().is_some_and(|index| index.key.text() == "0")
}

/// `one(list)` or `element(list, 0)`
fn takes_first_element(call: Node<'_>) -> bool {
    match call.name() {
        "one" => true,
        "element" => call.as_call().and_then(|call| call.argument(1)).is_some_and(|index| index.text() == "0"),
        _ => false,
    }
}

fn delete_step(step: Node<'_>) -> Edit {
    Edit::delete(Span::new(step.base().unwrap_or(step).span().end, step.span().end))
}
