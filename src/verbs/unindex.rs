//! `unindex`: takes the `[0]` from the readers of a list of one that has become an object.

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
    let (scope, name) = (site.block()?, path.join("."));
    let uses = Site::uses(site.module, scope, path, Side::Reads);
    let mut edits = Edits::default();
    // The readers in sight need the edit whatever becomes of the others.
    for Reader { node: reader, kind, .. } in
        uses.readers.seen(|unseen| fix.note(reason!("check that ", unseen.assumption)))
    {
        let list = whole_list(reader);
        let call = list.parent().filter(|call| NEED_LIST.contains(&call.name()) && !list.splats_over(Kind::GetAttr));
        let step = list.next_step().filter(|step| key(*step).is_some_and(|key| key.string().is_none()));
        match (step, call) {
            (None, None) => {}
            _ if kind != ReaderKind::Direct => {
                return Err(reason!("the code at ", reader, " reads `{name}` from this and from something else"));
            }
            (Some(step), _) if is_zero(step.child(1)) => edits.add(step, [without(step)]),
            (_, Some(call)) if call.name() == "one" || (call.name() == "element" && is_zero(call.child(2))) => {
                replace::expression(fix, &mut edits, call, Code::of(list).fit(Slot::of(call)));
            }
            _ => return Err(reason!("the code at ", reader, " takes `{name}` for a list")),
        }
    }
    for part in site.module.parts(scope.top()) {
        for (entry, names) in block::ignored_changes(part, &uses.path) {
            let end = names.get(uses.path.len() - 1).map(|(_, span)| span.end);
            let step = entry.chain().find(|step| step.base().map(|base| base.span().end) == end && end.is_some());
            edits.add(entry, step.filter(|step| is_zero(key(*step))).map(without));
        }
    }
    fix.apply(edits)
}

/// The code that stands for the list. In `a.*.b[0]`, the index picks an `a`.
fn whole_list(reader: Node<'_>) -> Node<'_> {
    let ends_splat = |step: &Node<'_>| {
        step.kind() == Kind::Index && reader.splats_over(Kind::GetAttr) && !reader.splats_over(Kind::Index)
    };
    let list = reader.next_step().filter(ends_splat).unwrap_or(reader);
    if list.splats_over(Kind::GetAttr) { list } else { list.with_wrappers() }
}

fn key(step: Node<'_>) -> Option<Node<'_>> {
    step.child(1).filter(|_| matches!(step.kind(), Kind::Index | Kind::LegacyIndex))
}

fn is_zero(key: Option<Node<'_>>) -> bool {
    key.is_some_and(|key| key.text() == "0")
}

fn without(step: Node<'_>) -> Edit {
    Edit::delete(Span::new(step.base().unwrap_or(step).span().end, step.span().end))
}
