//! `collapse`: turns repeated and dynamic blocks into one attribute.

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

pub(super) fn collapse<'a>(
    fix: &mut FixBuilder<'a>,
    site: &Site<'a>,
    shapes: &[(String, Shape)],
) -> Result<(), Refusal> {
    for (name, shape) in shapes {
        for part in site.module.parts(fix.fresh(site.block()?)?) {
            let blocks: Vec<_> = block::named(fix.fresh(part)?, name).collect();
            let Some((&first, rest)) =
                blocks.split_first().filter(|_| blocks.iter().any(|item| item.kind() == Kind::Block))
            else {
                continue;
            };
            let text = match shape {
                _ if blocks.iter().any(|item| item.kind() != Kind::Block) => {
                    return Err(reason!("`{name}` is both an attribute and a block"));
                }
                Shape::Object if !rest.is_empty() => return Err(reason!("`{name}` can now be given only once")),
                Shape::Object => object(name, first)?,
                Shape::List => list(name, &blocks)?,
            };
            let mut edits = Edits::default();
            edits.add(first, [Edit::replace(edit::extent(first), text)]);
            edits.add(first, edit::cut(rest));
            fix.apply(edits)?;
        }
    }
    Ok(())
}

/// A block as an object, or as a `for` that gives a list of them, after the lines of its comments.
fn value(item: Node<'_>) -> Result<(String, String), Refusal> {
    let body = block::container(item).ok_or("the dynamic block has no content")?;
    if let Some(nested) = body.children().find(|inner| inner.kind() == Kind::Block) {
        return Err(reason!("the nested block at ", nested, " has no place in an attribute"));
    }
    let collection = block::dynamic_setting(item, "for_each").filter(|_| block::is_dynamic(item));
    let kept: Vec<_> = collection.into_iter().chain([body]).map(Node::span).collect();
    let comments = outer_comments(item, &kept).into_iter().map(|comment| format!("{comment}\n")).collect();
    let Some(collection) = collection else { return Ok((comments, body.text().to_owned())) };
    let (uses, key, value) = (iterator_uses(item)?, fresh_name("key", &[body]), fresh_name("value", &[body]));
    let names = if uses.iter().any(|used| used.name() == "key") { format!("{key}, {value}") } else { value.clone() };
    let swaps =
        uses.into_iter().map(|used| (used, Code::term(if used.name() == "key" { &key } else { &value }))).collect();
    Ok((
        comments,
        format!(
            "[for {names} in {} : {}]",
            Code::of(collection).fit(Slot::ARGUMENT),
            substituted(body, body.span(), swaps)
        ),
    ))
}

fn object(name: &str, item: Node<'_>) -> Result<String, Refusal> {
    let (comments, value) = value(item)?;
    Ok(if block::is_dynamic(item) {
        format!("{comments}{name} = one({value})")
    } else {
        format!("{comments}{name} = {value}")
    })
}

fn list(name: &str, blocks: &[Node<'_>]) -> Result<String, Refusal> {
    let mut parts = Vec::new();
    for run in blocks.chunk_by(|one, other| !block::is_dynamic(*one) && !block::is_dynamic(*other)) {
        let mut values = run.iter().map(|item| value(*item)).collect::<Result<Vec<_>, Refusal>>()?;
        parts.extend(if block::is_dynamic(run[0]) {
            values.pop()
        } else {
            Some((String::new(), format!("[\n{}]", lines(&values))))
        });
    }
    Ok(match &parts[..] {
        [(comments, only)] => format!("{comments}{name} = {only}"),
        _ => format!("{name} = concat(\n{})", lines(&parts)),
    })
}

fn lines(values: &[(String, String)]) -> String {
    values.iter().map(|(comments, value)| format!("{comments}{value},\n")).collect()
}
