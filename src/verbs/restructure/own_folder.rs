//! Keeps the paths in code that moves to another folder leading to the same files.

use super::rewrites::Rewrites;
use crate::reason::{Refusal, reason};
use crate::syntax::{self, Code, Kind, Node};
use crate::terraform::written_paths::PathUse;
use crate::terraform::{Module, paths, source};
use crate::text::{Edit, Span};

/// Whether any other way to the same folder does as well as this `path.module`.
pub(super) fn is_only_followed<'a>(module: Module<'a>, folder: Node<'a>) -> bool {
    module.path_use(folder) != PathUse::Stored
}

/// Makes a `path.module` that moves from one module to another lead back.
pub(super) fn lead_back(rewrites: &mut Rewrites, folder: Node<'_>, from: Module<'_>, to: Module<'_>) {
    let way = syntax::escape(&paths::relative(to.path(), from.path()));
    let Some(interpolation) = folder.parent().filter(|outer| outer.kind() == Kind::Interpolation) else {
        return rewrites.swap(folder, Code::term(format!("\"${{{}}}/{way}\"", folder.text())));
    };
    let rest = interpolation.next_sibling().filter(|rest| rest.kind() == Kind::Text && rest.text().starts_with('/'));
    // Only the `..` at its start can cancel out.
    let ups = rest.map_or(0, |rest| rest.text().split('/').skip(1).take_while(|name| *name == "..").count());
    let way = paths::cleaned(&format!("{way}{}", "/..".repeat(ups)));
    let start = interpolation.span().end;
    let span = Span::new(start, start + "/..".len() * ups);
    rewrites.add(folder, [Edit::replace(span, if way.is_empty() { way } else { format!("/{way}") })]);
}

/// Makes the local source of a call that moves from one module to another lead to the same module.
pub(super) fn keep_source<'a>(
    rewrites: &mut Rewrites,
    call: Node<'a>,
    from: Module<'a>,
    to: Module<'a>,
) -> Result<(), Refusal> {
    let Some(written) = from.attribute(call, "source").filter(|_| call.name() == "module") else { return Ok(()) };
    match written.string() {
        Some(path) if source::is_local(&path) => {
            let way = match paths::join(from.path(), &path) {
                Some(callee) => paths::relative(to.path(), &callee),
                None => paths::cleaned(&format!("{}/{path}", paths::relative(to.path(), from.path()))),
            };
            rewrites.swap(written, Code::term(syntax::quote(&paths::as_source(&way))));
            Ok(())
        }
        Some(_) => Ok(()),
        None => Err(reason!(
            "the source at ",
            written,
            " is computed, and may lead elsewhere after the move; write it as a plain path first"
        )),
    }
}
