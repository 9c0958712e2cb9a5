//! `collapse`: turns repeated and dynamic blocks into one attribute.
//!
//! ```hcl
//! rule { port = 80 }         # rule = [
//! rule { port = 443 }        #   { port = 80 },
//!                            #   { port = 443 },
//!                            # ]
//! ```

use schemars::JsonSchema;
use serde::Deserialize;

use super::builder::Edits;
use super::extract::{fresh_name, iterator_uses, outer_comments, substituted};
use super::{FixBuilder, Site};
use crate::reason::{Refusal, reason};
use crate::syntax::{Code, Kind, Node, Slot, edit};
use crate::terraform::block;
use crate::text::Edit;

#[derive(Clone, Copy, PartialEq, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Shape {
    List,
    /// There is at most one block.
    Object,
}

/// An expression, and the comments that go above it.
struct Commented {
    /// Each ends its line.
    comments: String,
    code: String,
}

pub(super) fn collapse<'a>(
    fix: &mut FixBuilder<'a>,
    site: &Site<'a>,
    shapes: &[(String, Shape)],
) -> Result<(), Refusal> {
    for (name, shape) in shapes {
        for part in site.module.parts(fix.fresh(site.block()?)?) {
            let blocks: Vec<_> = block::named(fix.fresh(part)?, name).collect();
            let Some((&first, rest)) = blocks.split_first() else { continue };
            if blocks.iter().all(|item| item.kind() != Kind::Block) {
                continue;
            }
            if blocks.iter().any(|item| item.kind() != Kind::Block) {
                return Err(reason!("`{name}` is both an attribute and a block; keep one of the two"));
            }
            let text = match shape {
                Shape::Object if !rest.is_empty() => {
                    return Err(reason!("`{name}` can now be given only once; merge the blocks into one"));
                }
                Shape::Object => object_attribute(name, first)?,
                Shape::List => list_attribute(name, &blocks)?,
            };
            let mut edits = Edits::default();
            edits.add(first, [Edit::replace(edit::extent(first), text)]);
            edits.add(first, edit::cut(rest));
            fix.apply(edits)?;
        }
    }
    Ok(())
}

/// A block as an object, or a dynamic block as a list of them.
///
/// ```hcl
/// dynamic "rule" {                   # [for value in var.ports : { port = value }]
///   for_each = var.ports
///   content { port = rule.value }
/// }
/// ```
fn as_expression(item: Node<'_>) -> Result<Commented, Refusal> {
    let body = block::container(item).ok_or("the dynamic block has no content")?;
    if let Some(nested) = body.children().find(|inner| inner.kind() == Kind::Block) {
        return Err(reason!("the nested block at ", nested, " has no place in an attribute; rewrite it by hand"));
    }
    let collection = if block::is_dynamic(item) { block::dynamic_setting(item, "for_each") } else { None };
    let mut copied = vec![body.span()];
    copied.extend(collection.map(Node::span));
    let comments = outer_comments(item, &copied).into_iter().map(|comment| format!("{comment}\n")).collect();
    let Some(collection) = collection else { return Ok(Commented { comments, code: body.text().to_owned() }) };

    let uses = iterator_uses(item)?;
    let key = fresh_name("key", &[body]);
    let value = fresh_name("value", &[body]);
    let names = if uses.iter().any(|used| used.name() == "key") { format!("{key}, {value}") } else { value.clone() };
    let mut swaps = Vec::new();
    for used in uses {
        swaps.push((used, Code::term(if used.name() == "key" { &key } else { &value })));
    }
    let collection = Code::of(collection).fit(Slot::ARGUMENT);
    let object = substituted(body, body.span(), swaps);
    Ok(Commented { comments, code: format!("[for {names} in {collection} : {object}]") })
}

fn object_attribute(name: &str, item: Node<'_>) -> Result<String, Refusal> {
    let Commented { comments, code } = as_expression(item)?;
    if block::is_dynamic(item) {
        return Ok(format!("{comments}{name} = one({code})"));
    }
    Ok(format!("{comments}{name} = {code}"))
}

/// Each dynamic block gives a list, and so does each run of plain blocks. `concat` keeps them in their order.
fn list_attribute(name: &str, blocks: &[Node<'_>]) -> Result<String, Refusal> {
    let mut lists = Vec::new();
    for run in blocks.chunk_by(|one, other| !block::is_dynamic(*one) && !block::is_dynamic(*other)) {
        if let [only] = run
            && block::is_dynamic(*only)
        {
            lists.push(as_expression(*only)?);
            continue;
        }
        let objects = run.iter().map(|item| as_expression(*item)).collect::<Result<Vec<_>, Refusal>>()?;
        lists.push(Commented { comments: String::new(), code: format!("[\n{}]", one_per_line(&objects)) });
    }
    Ok(match &lists[..] {
        [Commented { comments, code }] => format!("{comments}{name} = {code}"),
        _ => format!("{name} = concat(\n{})", one_per_line(&lists)),
    })
}

fn one_per_line(elements: &[Commented]) -> String {
    elements.iter().map(|Commented { comments, code }| format!("{comments}{code},\n")).collect()
}
