//! `expand`: turns an attribute that holds a list of objects into blocks.

use super::builder::Edits;
use super::{FixBuilder, Side, Site, Subject};
use crate::reason::{Refusal, reason};
use crate::syntax::{self, Code, Kind, Node, Slot, edit};
use crate::terraform::Module;
use crate::text::Span;

/// `fields` are those of a computed list's objects. One that ends in `?` may be missing.
pub(super) fn expand<'a>(fix: &mut FixBuilder<'a>, site: &Site<'a>, fields: &[String]) -> Result<(), Refusal> {
    let Subject::Item(path, _) = &site.subject else { return Err("`expand` needs `argument`".into()) };
    let mut edits = Edits::default();
    for item in Site::uses(site.module, site.block()?, path, Side::Argument).written {
        // JSON spells blocks as a list of objects already.
        let Some(value) = item.value().filter(|_| !item.document().is_json()) else { continue };
        if item.parent().is_none_or(|parent| parent.kind() != Kind::Body) {
            return Err(reason!("the object at ", item, " cannot hold a block"));
        }
        let list = value.peeled();
        if list.kind() == Kind::Null || (list.kind() == Kind::List && list.child(0).is_none()) {
            if site.module.is_override(item.document()) {
                return Err(reason!("blocks cannot override others with none, as the code at ", item, " does"));
            }
            edits.remove(&[item], edit::delete);
        } else {
            let text = blocks(item.name(), value).unwrap_or_else(|| dynamic(site.module, item.name(), value, fields));
            // A one-line block can hold an attribute, but no block.
            match item.parent().filter(|body| !body.text()[..item.span().start - body.span().start].contains('\n')) {
                Some(body) => super::replace::expression(fix, &mut edits, body, format!("{{\n{text}\n}}")),
                None => super::replace::expression(fix, &mut edits, item, text),
            }
        }
    }
    fix.apply(edits)
}

/// A block for each object, if all are written out with constant keys.
fn blocks(name: &str, value: Node<'_>) -> Option<String> {
    let entry = |entry: Node<'_>| {
        Some(format!("{} = {}", entry.name(), entry.value()?.text())).filter(|_| syntax::is_identifier(entry.name()))
    };
    let block = |object: Node<'_>| {
        let body = lines(Some(object).filter(|object| object.kind() == Kind::Object)?, &entry)?;
        Some(if body.is_empty() { format!("{name} {{}}") } else { format!("{name} {{\n{body}\n}}") })
    };
    lines(Some(value.peeled()).filter(|list| list.kind() == Kind::List)?, &block)
}

/// The children of a list or object, each on lines of its own, with the comments between them.
fn lines(holder: Node<'_>, spell: &dyn Fn(Node<'_>) -> Option<String>) -> Option<String> {
    let (document, mut text, mut done) = (holder.document(), String::new(), holder.span().start);
    for child in holder.children().map(Some).chain([None]) {
        let gap = Span::new(done, child.map_or(holder.span().end, |child| child.span().start));
        for comment in document.comments_in(gap) {
            text.push(if Span::new(done, comment.start).of(document.text()).contains('\n') { '\n' } else { ' ' });
            text.push_str(comment.of(document.text()).trim_end());
        }
        if let Some(child) = child {
            text = format!("{text}\n{}", spell(child)?);
            done = child.span().end;
        }
    }
    Some(text.trim().to_owned())
}

fn dynamic<'a>(module: Module<'a>, name: &str, value: Node<'a>, fields: &[String]) -> String {
    let list = Code::of(value);
    // Null stood for no blocks, and `for_each` rejects it.
    let each = if module.is_never_null(value) {
        list.fit(Slot::VALUE)
    } else if value.kind().is_step() || matches!(value.kind(), Kind::Call { .. } | Kind::Parens) {
        format!("{0} == null ? [] : {0}", value.text())
    } else {
        format!("({0}) == null ? [] : ({0})", value.text())
    };
    let field = |field: &String| match field.strip_suffix('?') {
        Some(field) => format!("{field} = try({name}.value.{field}, null)\n"),
        None => format!("{field} = {name}.value.{field}\n"),
    };
    format!(
        "dynamic \"{name}\" {{\nfor_each = {each}\ncontent {{\n{}}}\n}}",
        fields.iter().map(field).collect::<String>()
    )
}
