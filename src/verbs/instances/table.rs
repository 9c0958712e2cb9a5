//! The rows of a `for_each`, as text: what may go into one, and how it is written.

use crate::reason::{Refusal, reason};
use crate::syntax::{self, Kind, Node, edit};
use crate::terraform::flow::{self, Mark, Marked};
use crate::terraform::reference::{self, Reference};
use crate::terraform::{Address, Limit, Module, Position, block, position};
use crate::text::{Edit, Patch, Span};

/// A row that would be longer than this gets a line for each field.
const MAX_INLINE: usize = 70;

/// One value of one row, with the comments that it had.
#[derive(Clone, Default)]
pub(super) struct Cell {
    pub value: String,
    /// Whole lines.
    pub above: String,
    pub after: String,
}

#[derive(Clone, Default)]
pub(super) struct Row {
    pub fields: Vec<(String, Cell)>,
}

impl Cell {
    pub fn of(value: impl Into<String>) -> Self {
        Self { value: value.into(), ..Self::default() }
    }
}

impl Row {
    pub fn lines(&self) -> Vec<String> {
        let line = |(name, cell): &(String, Cell)| {
            format!("{}{} = {}{}", cell.above, syntax::object_key(name), cell.value, cell.after)
        };
        self.fields.iter().map(line).collect()
    }

    pub fn fits_one_line(&self) -> bool {
        let text = self.lines().join(", ");
        text.len() <= MAX_INLINE && !text.contains('\n') && self.fields.iter().all(|(_, cell)| cell.after.is_empty())
    }

    pub fn object(&self, is_one_line: bool) -> String {
        if self.fields.is_empty() {
            "{}".to_owned()
        } else if is_one_line {
            format!("{{ {} }}", self.lines().join(", "))
        } else {
            format!("{{\n{}\n}}", self.lines().join("\n"))
        }
    }
}

/// The rows as objects, all in one style.
pub(super) fn objects(rows: &[Row]) -> Vec<String> {
    let is_one_line = rows.iter().all(Row::fits_one_line);
    rows.iter().map(|row| row.object(is_one_line)).collect()
}

/// A field's name: that of its argument, or else with that of what holds the argument, or else with a number.
pub(super) fn field_name(value: Node<'_>, is_taken: impl Fn(&str) -> bool) -> String {
    let plain = |name: &str| name.to_lowercase().replace(|letter: char| !letter.is_alphanumeric(), "_");
    let mut names = value.ancestors().filter(|outer| outer.kind().is_item() && *outer != outer.top());
    let own = names.next().map(|item| plain(block::item_name(item))).unwrap_or_default();
    let mut wanted = vec![own.clone()];
    wanted.extend(names.next().map(|outer| format!("{}_{own}", plain(block::item_name(outer)))));
    let stem = if syntax::is_identifier(&own) { own } else { "value".to_owned() };
    let mut names = wanted.into_iter().chain((2..).map(|number| format!("{stem}_{number}")));
    names.find(|name| syntax::is_identifier(name) && !is_taken(name)).unwrap_or_default()
}

/// Refuses a value that would not mean the same, or would not be allowed, in its block's `for_each`.
pub(super) fn check_liftable<'a>(module: Module<'a>, value: Node<'a>) -> Result<(), Refusal> {
    let top = value.top();
    let is_plain = value.descendants().all(|node| node.kind() != Kind::Variable && node.as_call().is_none())
        || Reference::exactly(value.peeled()).is_some();
    let is_evaluated_on_demand = value
        .ancestors()
        .any(|outer| outer.kind() == Kind::Block && matches!(outer.name(), "content" | "provisioner" | "connection"));
    let obstacle = if position(value) != Position::Value(Limit::Anything) {
        "Terraform takes no `each.value` there"
    } else if value.descendants().any(|node| reference::is_free(node, "self")) {
        "it uses `self`"
    } else if reference::rebound_name(value, top).is_some() || reference::binder_at(value, "each").is_some() {
        "it depends on the `dynamic` block around it"
    } else if is_evaluated_on_demand && !is_plain {
        "it is not always evaluated"
    } else if module.marked(value, Mark::Ephemeral) >= Marked::Possibly {
        "`for_each` takes no ephemeral value"
    } else if Address::of(top).is_some_and(|own| flow::needs(module, value, &own)) {
        "it depends on an output of its own call"
    } else {
        return Ok(());
    };
    let name = block::enclosing_argument(value).map_or("", |(argument, _)| argument.name());
    Err(reason!(
        "`{name}` at ",
        value,
        " would have to differ between instances, but {obstacle}; make it the same in all, or keep the blocks apart"
    ))
}

/// The comments in and above a block that are not in `kept`, a line for each.
pub(super) fn stray_comments(block: Node<'_>, kept: &str) -> String {
    let document = block.document();
    let mut lines = String::new();
    for comment in document.comments_in(edit::extent(block)) {
        let text = comment.of(document.text()).trim_end();
        // `# a` is not kept by `# a note`.
        let is_kept = kept.match_indices(text).any(|(start, _)| {
            text.ends_with("*/") || kept[start + text.len()..].lines().next().is_none_or(|rest| rest.trim().is_empty())
        });
        if !is_kept {
            lines += text;
            lines.push('\n');
        }
    }
    lines
}

/// A stretch of a document, after edits within it.
pub(super) fn edited(source: &str, span: Span, edits: &[Edit]) -> Option<String> {
    let shifted = |edit: &Edit| {
        let inner = Span::new(edit.span.start.checked_sub(span.start)?, edit.span.end.checked_sub(span.start)?);
        (edit.span.end <= span.end).then(|| Edit::replace(inner, edit.text.clone()))
    };
    Some(Patch::new(edits.iter().map(shifted).collect::<Option<_>>()?)?.apply(span.of(source)))
}
