//! Adds and removes items and elements, minding commas, comments and blank lines.
//!
//! New text has no indentation and plain `\n`. [`tidy`](super::tidy) gives it those of its surroundings.

use super::node::{Kind, Node};
use crate::text::{self, Edit, Span};

fn is_blank(text: &str) -> bool {
    text.trim().is_empty()
}

fn starts_line(source: &str, offset: usize) -> bool {
    is_blank(Span::new(text::line_start(source, offset), offset).of(source))
}

/// Where the spaces, comments and comma that follow `offset` on its line end, and whether there was a comma.
fn skip_trailer(node: Node<'_>, offset: usize) -> (usize, bool) {
    let source = node.document().text();
    let (mut end, mut has_comma) = (offset, false);
    loop {
        let rest = &source[end..];
        let next = end + rest.len() - rest.trim_start_matches([' ', '\t']).len();
        match node.document().comments_in(Span::new(next, source.len())).first() {
            Some(comment) if comment.start == next => end = comment.end,
            _ if !has_comma && source[next..].starts_with(',') => (end, has_comma) = (next + 1, true),
            _ => return (end, has_comma),
        }
    }
}

/// The end of the line on which `node` ends, if nothing but a comma and comments follows it there.
fn own_line_end(node: Node<'_>, offset: usize) -> Option<usize> {
    let source = node.document().text();
    let (end, _) = skip_trailer(node, offset);
    let line_end = text::line_end(source, end);
    is_blank(&source[end..line_end]).then_some(line_end)
}

/// Whether `node` shares its lines with no other code.
pub(crate) fn has_own_lines(node: Node<'_>) -> bool {
    starts_line(node.document().text(), node.span().start) && own_line_end(node, node.span().end).is_some()
}

/// An item with its comments: those directly above it, and those after it on its last line.
pub(crate) fn extent(item: Node<'_>) -> Span {
    let (source, mut span) = (item.document().text(), item.span());
    if !has_own_lines(item) {
        return span;
    }
    span.end = skip_trailer(item, span.end).0;
    for comment in item.document().comments_in(Span::new(0, span.start)).iter().rev() {
        let gap = &source[comment.end..span.start];
        if !is_blank(gap) || gap.matches('\n').count() > 1 || !starts_line(source, comment.start) {
            break;
        }
        span.start = comment.start;
    }
    span
}

/// The text of an item with its comments, for writing somewhere else.
pub(crate) fn with_comments(item: Node<'_>) -> &str {
    extent(item).of(item.document().text())
}

/// Removes items of one document for good. A comment that heads further attributes stays.
pub(crate) fn delete(items: &[Node<'_>]) -> Vec<Edit> {
    remove(items, |item| {
        let source = item.document().text();
        let span = extent(item);
        let follows_directly =
            |next: &Node<'_>| text::line_start(source, next.span().start) == text::next_line(source, span.end);
        let heads_more = item.kind() != Kind::Block
            && item.next_sibling().is_some_and(|next| follows_directly(&next) && !items.contains(&next));
        if heads_more && !owns_comment(item, span) { Span::new(item.span().start, span.end) } else { span }
    })
}

/// Whether the comment above an item is about it alone: it stands amid a run of items, or has a word of the name.
fn owns_comment(item: Node<'_>, extent: Span) -> bool {
    let source = item.document().text();
    let words = |text: &str| -> Vec<String> {
        text.split(|letter: char| !letter.is_alphanumeric())
            .filter(|word| word.len() > 2)
            .map(str::to_lowercase)
            .collect()
    };
    let comment = words(Span::new(extent.start, item.span().start).of(source));
    // A word that the next name has too, as in `db_host` and `db_port`, may well head both.
    let shared = words(item.next_sibling().map_or("", Node::name));
    let previous = item.parent().and_then(|parent| parent.children().take_while(|other| *other != item).last());
    previous.is_some_and(|above| text::next_line(source, above.span().end) == text::line_start(source, extent.start))
        || words(item.name()).iter().any(|word| comment.contains(word) && !shared.contains(word))
}

/// Removes items of one document together with their comments, to be written somewhere else.
pub(crate) fn cut(items: &[Node<'_>]) -> Vec<Edit> {
    remove(items, extent)
}

fn remove<'a>(items: &[Node<'a>], reach: impl Fn(Node<'a>) -> Span) -> Vec<Edit> {
    let Some(source) = items.first().map(|item| item.document().text()) else { return Vec::new() };
    let mut spans: Vec<_> = items
        .iter()
        .map(|&item| match reach(item) {
            span if has_own_lines(item) => {
                (Span::new(text::line_start(source, span.start), text::next_line(source, span.end)), true)
            }
            _ => (inline_reach(item, items), false),
        })
        .collect();
    spans.sort();
    spans.dedup_by(|(next, _), (span, _)| {
        let joins = next.start <= span.end || is_blank(&source[span.end..next.start]);
        if joins {
            span.end = span.end.max(next.end);
        }
        joins
    });
    spans
        .into_iter()
        .map(|(span, whole_lines)| Edit::delete(if whole_lines { with_spare_blank_line(source, span) } else { span }))
        .collect()
}

/// What goes with an item or element that shares its line: one comma, and the space beside it.
fn inline_reach(item: Node<'_>, removed: &[Node<'_>]) -> Span {
    let (source, span) = (item.document().text(), item.span());
    let Some(parent) = item.parent() else { return span };
    let mut siblings = parent.children().filter(|sibling| sibling.kind() != Kind::Name);
    let bare = |span: Span| item.document().comments_in(span).is_empty();
    let inside = Span::new(parent.span().start + 1, parent.span().end.saturating_sub(1));
    if parent.kind() != Kind::File && siblings.clone().all(|sibling| removed.contains(&sibling)) && bare(inside) {
        return inside;
    }
    let last_kept = siblings.by_ref().filter(|sibling| !removed.contains(sibling)).last();
    match last_kept.map(|kept| Span::new(kept.span().end, span.end)) {
        Some(since_kept) if since_kept.start <= span.start && bare(since_kept) => since_kept,
        _ => {
            let rest = source[span.end..].trim_start_matches([' ', '\t']);
            let rest = rest.strip_prefix(',').unwrap_or(rest).trim_start_matches([' ', '\t']);
            Span::new(span.start, source.len() - rest.len())
        }
    }
}

/// Takes a blank line too, where two would meet or one would be left at the edge of a block.
fn with_spare_blank_line(source: &str, lines: Span) -> Span {
    let above = Span::new(text::line_start(source, lines.start.saturating_sub(1)).min(lines.start), lines.start);
    let below = Span::new(lines.end, text::next_line(source, lines.end));
    let (above_text, below_text) = (above.of(source), below.of(source));
    if is_blank(below_text)
        && !below.is_empty()
        && (is_blank(above_text) || above_text.trim_end().ends_with(['{', '[']))
    {
        Span::new(lines.start, below.end)
    } else if is_blank(above_text) && (below.is_empty() || below_text.trim_start().starts_with(['}', ']'])) {
        Span::new(above.start, lines.end)
    } else {
        lines
    }
}

/// New items for one body or object, as text.
#[derive(Default)]
pub(crate) struct Additions {
    /// Attributes that go before all others.
    pub leading: Vec<String>,
    pub attributes: Vec<String>,
    pub blocks: Vec<String>,
}

impl Additions {
    pub fn is_empty(&self) -> bool {
        self.leading.is_empty() && self.attributes.is_empty() && self.blocks.is_empty()
    }

    /// The items on their own lines, as they stand in an otherwise empty block.
    pub fn into_lines(self) -> String {
        let attributes = [self.leading, self.attributes].concat().join("\n");
        let groups: Vec<_> = [attributes].into_iter().chain(self.blocks).filter(|group| !group.is_empty()).collect();
        groups.join("\n\n")
    }
}

/// Adds items to a file, a body or an object.
pub(crate) fn add(container: Node<'_>, additions: Additions) -> Vec<Edit> {
    let (source, span) = (container.document().text(), container.span());
    if additions.is_empty() {
        return Vec::new();
    }
    if container.kind() == Kind::File {
        let gap = if additions.blocks.is_empty() { "" } else { "\n" };
        return vec![append(source, gap, &additions.into_lines())];
    }
    if container.kind() == Kind::Object {
        return add_elements(container, &[additions.leading, additions.attributes].concat());
    }
    let Some(first_line) = own_line_end(container, span.start + 1) else { return open_up(container, additions) };
    let last_line = text::line_start(source, span.end - 1);
    if container.child(0).is_none() {
        return vec![Edit::insert(last_line, additions.into_lines() + "\n")];
    }
    let lines = |items: &[String]| items.iter().map(|item| format!("\n{item}")).collect::<String>();
    let last_attribute = container.children().filter(|item| item.kind() == Kind::Attribute).last();
    let mut edits = match last_attribute.and_then(|last| own_line_end(last, last.span().end)) {
        Some(end) => {
            vec![Edit::insert(first_line, lines(&additions.leading)), Edit::insert(end, lines(&additions.attributes))]
        }
        None => {
            let attributes = lines(&additions.leading) + &lines(&additions.attributes);
            let below = text::next_line(source, first_line);
            let needs_gap = !attributes.is_empty() && !is_blank(&source[below..text::next_line(source, below)]);
            vec![Edit::insert(first_line, attributes + if needs_gap { "\n" } else { "" })]
        }
    };
    if !additions.blocks.is_empty() {
        let gap = if is_blank(&source[text::line_start(source, last_line - 1)..last_line]) { "" } else { "\n" };
        edits.push(Edit::insert(last_line, format!("{gap}{}\n", additions.blocks.join("\n\n"))));
    }
    edits.retain(|edit| !edit.text.is_empty());
    edits
}

/// Gives a one-line block a line for each item.
fn open_up(body: Node<'_>, mut additions: Additions) -> Vec<Edit> {
    let span = body.span();
    let inside = Span::new(span.start + 1, span.end - 1);
    let old = inside.of(body.document().text());
    if is_blank(old) {
        return vec![Edit::replace(inside, format!("\n{}\n", additions.into_lines()))];
    }
    let leading: String = additions.leading.drain(..).map(|item| item + "\n").collect();
    let gap = if additions.attributes.is_empty() && !additions.is_empty() { "\n" } else { "" };
    let rest = if additions.is_empty() { String::new() } else { additions.into_lines() + "\n" };
    vec![
        Edit::replace(Span::new(inside.start, inside.end - old.trim_start().len()), format!("\n{leading}")),
        Edit::replace(Span::new(inside.start + old.trim_end().len(), inside.end), format!("\n{gap}{rest}")),
    ]
}

/// Adds to the end of a list, an object or a call's arguments. One that is on one line stays so.
pub(crate) fn add_elements(container: Node<'_>, elements: &[String]) -> Vec<Edit> {
    let (source, span) = (container.document().text(), container.span());
    let is_object = container.kind() == Kind::Object;
    let Some(last) = container.children().filter(|child| child.kind() != Kind::Name).last() else {
        let last_line = text::line_start(source, span.end - 1);
        let edit = if last_line > span.start {
            let comma = if is_object { "" } else { "," };
            Edit::insert(last_line, elements.iter().map(|element| format!("{element}{comma}\n")).collect::<String>())
        } else {
            let space = if is_object { " " } else { "" };
            Edit::replace(
                Span::new(source[..span.end - 1].trim_end().len(), span.end - 1),
                format!("{space}{}{space}", elements.join(", ")),
            )
        };
        return vec![edit];
    };
    let end = last.span().end;
    let ends_in_heredoc = last.descendants().any(|inner| inner.kind() == Kind::Heredoc && inner.span().end == end);
    match own_line_end(last, end).filter(|_| starts_line(source, last.span().start) || ends_in_heredoc) {
        Some(line_end) if is_object => {
            let comma = if skip_trailer(last, end).1 { "," } else { "" };
            vec![Edit::insert(
                line_end,
                elements.iter().map(|element| format!("\n{element}{comma}")).collect::<String>(),
            )]
        }
        Some(line_end) if skip_trailer(last, end).1 => {
            vec![Edit::insert(line_end, format!("\n{},", elements.join(",\n")))]
        }
        _ if ends_in_heredoc => vec![Edit::insert(end, format!("\n, {}", elements.join(", ")))],
        Some(line_end) => vec![Edit::insert(end, ","), Edit::insert(line_end, format!("\n{}", elements.join(",\n")))],
        None => vec![Edit::insert(end, format!(", {}", elements.join(", ")))],
    }
}

/// Adds a block below `item`, after a blank line.
pub(crate) fn add_after(item: Node<'_>, block: &str) -> Edit {
    Edit::insert(own_line_end(item, item.span().end).unwrap_or(item.span().end), format!("\n\n{block}"))
}

/// Adds lines to the end of a file, which keeps or lacks its final newline as before.
fn append(source: &str, gap: &str, lines: &str) -> Edit {
    let text = if is_blank(source.trim_start_matches(text::BOM)) {
        format!("{lines}\n")
    } else if !source.ends_with('\n') {
        format!("\n{gap}{lines}")
    } else if is_blank(&source[text::line_start(source, source.len() - 1)..]) {
        format!("{lines}\n{gap}")
    } else {
        format!("{gap}{lines}\n")
    };
    Edit::insert(source.len(), text)
}
