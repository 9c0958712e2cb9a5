//! `unindex`: takes the `[0]` from the readers of a list of one that has become an object.

use super::work::{Edits, at};
use super::{Done, Side, Site, Subject, Work};
use crate::syntax::Kind;
use crate::text::{Edit, Span};

pub(super) fn unindex<'a>(work: &mut Work<'a>, site: &Site<'a>) -> Done {
    let Subject::Item(path, _) = &site.subject else { return Err("`unindex` needs `reads`".to_owned()) };
    let readers = Site::uses(site.module, site.block()?, path, Side::Reads).readers;
    let mut edits = Edits::default();
    for reader in readers.direct.iter().chain(&readers.mixed) {
        let step = reader.next_step();
        let is_first = step.and_then(|step| step.child(1)).is_some_and(|key| key.text() == "0");
        // In `a.*.b[0]`, the index is one into the splat's result.
        match step.filter(|step| is_first && reader.splats_over(step.kind()) == reader.splats_over(Kind::GetAttr)) {
            Some(step) if readers.direct.contains(reader) => {
                edits.add(step, [Edit::delete(Span::new(reader.span().end, step.span().end))])
            }
            Some(_) => {
                return Err(format!(
                    "the code at {} reads `{}` from this and from something else",
                    at(*reader),
                    path.join(".")
                ));
            }
            None if step.is_some_and(|step| step.kind() == Kind::GetAttr || step.kind().is_splat()) => {}
            None => {
                work.note(format!("`{}` at {} is an object now, and no longer a list", path.join("."), at(*reader)))
            }
        }
    }
    work.apply(edits)
}
