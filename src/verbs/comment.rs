//! `comment`: writes a comment, such as one that a scanner reads.

use super::{FixBuilder, Site};
use crate::pattern::{Holes, Value};
use crate::reason::Refusal;
use crate::syntax::Node;
use crate::syntax::edit::{self, Additions};
use crate::terraform::block;
use crate::text::{Edit, Span};

#[derive(Clone, Copy)]
pub(crate) enum Comment {
    /// On the line above the selected code.
    Above,
    /// On the first line of the selected block.
    Inside,
}

impl Comment {
    /// Holds the text. No codemod can spell this name.
    pub const HOLE: &str = "comment's text";

    pub(super) fn apply<'a>(self, fix: &mut FixBuilder<'a>, site: &Site<'a>, holes: &Holes<'a>) -> Result<(), Refusal> {
        let text = holes.get(Self::HOLE).and_then(Value::interpolated);
        let text = text.ok_or("the text of the comment is not known, or comes from a tfvars file")?;
        let lines: Vec<_> = text.split(['\n', '\r']).map(words_of).filter(|line| !line.is_empty()).collect();
        let comment = lines.iter().map(|line| format!("# {line}")).collect::<Vec<_>>().join("\n");
        let is_within = |node: Node<'a>, span: Span| {
            let present = node.document().comments_in(span).iter().map(|found| found.of(node.document().text()));
            lines.iter().all(|line| present.clone().any(|found| words_of(found) == *line))
        };
        match self {
            Self::Above => {
                let mut outer = site.place().into_iter().flat_map(Node::ancestors);
                let item = outer.find(|node| node.kind().is_item() && edit::has_own_lines(*node));
                let item =
                    item.ok_or("the code shares its line with other code, so no comment can be about it alone")?;
                let extent = edit::extent(item);
                let above = Span::new(extent.start, item.span().start);
                if is_within(item, above) || is_within(item, Span::new(item.span().end, extent.end)) {
                    return Ok(());
                }
                fix.edit(item, [Edit::insert(edit::above_directives(item), comment + "\n")])
            }
            Self::Inside => {
                let body = site.block()?.ancestors().find_map(block::outer_body).ok_or("the rule selects no block")?;
                if is_within(body, body.span()) {
                    return Ok(());
                }
                fix.edit(body, edit::add(body, Additions { leading: vec![comment], ..Additions::default() }))
            }
        }
    }
}

/// A comment's line without its mark.
fn words_of(line: &str) -> &str {
    let line = line.trim();
    line.strip_prefix('#').or_else(|| line.strip_prefix("//")).unwrap_or(line).trim_start()
}
