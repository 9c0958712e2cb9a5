//! `expand`: turns an attribute that holds a list of objects into blocks.

use super::builder::Edits;
use super::{FixBuilder, Side, Site, Subject, replace};
use crate::reason::{Refusal, reason};
use crate::syntax::{self, Code, Document, Kind, Node, Slot, edit};
use crate::terraform::Module;
use crate::text::Span;

/// `fields` are those of a computed list's objects. One that ends in `?` may be missing.
pub(super) fn expand<'a>(fix: &mut FixBuilder<'a>, site: &Site<'a>, fields: &[String]) -> Result<(), Refusal> {
    let Subject::Item(path, _) = &site.subject else { return Err("`expand` needs `argument`".into()) };
    let mut edits = Edits::default();
    for item in Site::uses(site.module, site.block()?, path, Side::Argument).written {
        // JSON spells blocks as a list of objects already.
        let Some(value) = item.value().filter(|_| !item.document().is_json()) else { continue };
        let Some(body) = item.parent().filter(|parent| parent.kind() == Kind::Body) else {
            return Err(reason!("the object at ", item, " cannot hold a block; rewrite it by hand"));
        };
        let list = value.peeled();
        if list.kind() == Kind::Null || (list.kind() == Kind::List && list.children().next().is_none()) {
            if site.module.is_override(item.document()) {
                return Err(reason!(
                    "the override at ",
                    item,
                    " empties the list, which blocks cannot do; merge it into the block that it overrides"
                ));
            }
            edits.remove(&[item], edit::delete);
            continue;
        }
        let name = item.name();
        let text = plain_blocks(name, list).unwrap_or_else(|| dynamic_block(site.module, name, value, fields));
        // A one-line block can hold an attribute, but no block.
        let is_on_own_line = body.text()[..item.span().start - body.span().start].contains('\n');
        if is_on_own_line {
            replace::expression(fix, &mut edits, item, text);
        } else {
            replace::expression(fix, &mut edits, body, format!("{{\n{text}\n}}"));
        }
    }
    fix.apply(edits)
}

/// A block for each object, if all are written out with constant keys.
///
/// ```hcl
/// rule = [{ port = 80 }, { port = 443 }]     # rule { port = 80 }
///                                            # rule { port = 443 }
/// ```
fn plain_blocks(name: &str, list: Node<'_>) -> Option<String> {
    if list.kind() != Kind::List {
        return None;
    }
    one_per_line(list, &|object| plain_block(name, object))
}

fn plain_block(name: &str, object: Node<'_>) -> Option<String> {
    if object.kind() != Kind::Object || !object.children().all(|entry| syntax::is_identifier(entry.name())) {
        return None;
    }
    let body = one_per_line(object, &|entry| Some(format!("{} = {}", entry.name(), entry.value()?.text())))?;
    Some(if body.is_empty() { format!("{name} {{}}") } else { format!("{name} {{\n{body}\n}}") })
}

/// The children of a list or object, each on lines of its own, with the comments between them.
fn one_per_line(collection: Node<'_>, write: &dyn Fn(Node<'_>) -> Option<String>) -> Option<String> {
    let document = collection.document();
    let mut text = String::new();
    let mut gap_start = collection.span().start;
    for child in collection.children() {
        text += &comments(document, Span::new(gap_start, child.span().start));
        text.push('\n');
        text += &write(child)?;
        gap_start = child.span().end;
    }
    text += &comments(document, Span::new(gap_start, collection.span().end));
    Some(text.trim().to_owned())
}

/// The comments in a gap. One that shared a line with the code before it still does.
fn comments(document: &Document, gap: Span) -> String {
    let mut text = String::new();
    for comment in document.comments_in(gap) {
        let is_on_later_line = Span::new(gap.start, comment.start).of(document.text()).contains('\n');
        text.push(if is_on_later_line { '\n' } else { ' ' });
        text.push_str(comment.of(document.text()).trim_end());
    }
    text
}

/// The block for a list that is computed.
///
/// ```hcl
/// rule = var.rules       # dynamic "rule" {
///                        #   for_each = var.rules == null ? [] : var.rules
///                        #   content { port = rule.value.port }
///                        # }
/// ```
fn dynamic_block<'a>(module: Module<'a>, name: &str, value: Node<'a>, fields: &[String]) -> String {
    // Null stood for no blocks, and `for_each` rejects it.
    let for_each = if module.is_never_null(value) {
        Code::of(value).fit(Slot::VALUE)
    } else if value.kind().is_step() || matches!(value.kind(), Kind::Call { .. } | Kind::Parens) {
        format!("{0} == null ? [] : {0}", value.text())
    } else {
        format!("({0}) == null ? [] : ({0})", value.text())
    };
    let mut content = String::new();
    for field in fields {
        content += &match field.strip_suffix('?') {
            Some(optional) => format!("{optional} = try({name}.value.{optional}, null)\n"),
            None => format!("{field} = {name}.value.{field}\n"),
        };
    }
    format!("dynamic \"{name}\" {{\nfor_each = {for_each}\ncontent {{\n{content}}}\n}}")
}
