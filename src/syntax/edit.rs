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

/// The spaces, comments and comma that follow code on its line.
struct Trailer {
    end: usize,
    has_comma: bool,
}

fn trailer(node: Node<'_>, offset: usize) -> Trailer {
    let source = node.document().text();
    let mut trailer = Trailer { end: offset, has_comma: false };
    loop {
        let rest = &source[trailer.end..];
        let next = trailer.end + rest.len() - rest.trim_start_matches([' ', '\t']).len();
        match node.document().comments_in(Span::new(next, source.len())).first() {
            Some(comment) if comment.start == next => trailer.end = comment.end,
            _ if !trailer.has_comma && source[next..].starts_with(',') => {
                trailer = Trailer { end: next + 1, has_comma: true };
            }
            _ => return trailer,
        }
    }
}

/// The end of the line on which `node` ends, if nothing but a comma and comments follows it there.
fn own_line_end(node: Node<'_>, offset: usize) -> Option<usize> {
    let source = node.document().text();
    let end = trailer(node, offset).end;
    let line_end = text::line_end(source, end);
    is_blank(&source[end..line_end]).then_some(line_end)
}

/// Whether `node` shares its lines with no other code.
pub(crate) fn has_own_lines(node: Node<'_>) -> bool {
    starts_line(node.document().text(), node.span().start) && own_line_end(node, node.span().end).is_some()
}

/// An item with its comments: those directly above it, and those after it on its last line.
pub(crate) fn extent(item: Node<'_>) -> Span {
    let source = item.document().text();
    let mut span = item.span();
    if !has_own_lines(item) {
        return span;
    }
    span.end = trailer(item, span.end).end;
    for comment in item.document().comments_in(Span::new(0, span.start)).iter().rev() {
        let gap = &source[comment.end..span.start];
        if !is_blank(gap) || gap.matches('\n').count() > 1 || !starts_line(source, comment.start) {
            break;
        }
        span.start = comment.start;
    }
    span
}

/// Where a comment about an item can go: at its start, but above the comments that other tools want right next to it.
///
/// ```hcl
/// # tflint-ignore: terraform_unused_declarations
/// variable "size" {}
/// ```
pub(crate) fn above_directives(item: Node<'_>) -> usize {
    let document = item.document();
    let above = document.comments_in(Span::new(extent(item).start, item.span().start));
    let directives = above.iter().rev().take_while(|comment| comment.of(document.text()).contains("ignore"));
    directives.last().map_or(item.span().start, |first| first.start)
}

/// The text of an item with its comments, for writing somewhere else.
pub(crate) fn with_comments(item: Node<'_>) -> &str {
    extent(item).of(item.document().text())
}

/// Removes items of one document for good. A comment that heads further attributes stays.
///
/// ```hcl
/// # Sizing
/// cpu    = 2   # deleting this keeps "Sizing", which is about `memory` too
/// memory = 4
/// ```
pub(crate) fn delete(items: &[Node<'_>]) -> Vec<Edit> {
    remove(items, |item| {
        let source = item.document().text();
        let span = extent(item);
        let follows_directly =
            |next: &Node<'_>| text::line_start(source, next.span().start) == text::next_line(source, span.end);
        let heads_more = item.kind() != Kind::Block
            && item.next_sibling().is_some_and(|next| follows_directly(&next) && !items.contains(&next));
        let keeps_comment = has_file_header(item) || (heads_more && !owns_comment(item, span));
        if keeps_comment { Span::new(item.span().start, span.end) } else { span }
    })
}

/// Whether the comment directly above a file's first item is about the whole file, as a licence is.
fn has_file_header(item: Node<'_>) -> bool {
    if item.document().root().child(0) != Some(item) {
        return false;
    }
    let above = Span::new(extent(item).start, item.span().start).of(item.document().text()).to_lowercase();
    let is_about_licences = item.labels().any(|label| label.text().contains("licen"));
    above.starts_with("/*")
        || ["copyright", "spdx-", "©"].iter().any(|word| above.contains(word))
        || (above.contains("licen") && !is_about_licences)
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

/// [`cut`], which also takes each comment that heads nothing but what is cut.
pub(crate) fn cut_with_headings(items: &[Node<'_>]) -> Vec<Edit> {
    remove(items, |item| extent_with_heading(item, items))
}

/// An item's [`extent`], and the comment that stands apart above it if all that it heads is `leaving`.
///
/// ```hcl
/// # ----- Network -----
///
/// resource "aws_vpc" "main" {}
/// ```
pub(crate) fn extent_with_heading<'a>(item: Node<'a>, leaving: &[Node<'a>]) -> Span {
    let document = item.document();
    let span = extent(item);
    let Some(file) = item.parent().filter(|parent| parent.kind() == Kind::File && has_own_lines(item)) else {
        return span;
    };
    let previous = file.children().take_while(|other| *other != item).last();
    if has_file_header(item) && !file.children().all(|other| leaving.contains(&other)) {
        return Span::new(item.span().start, span.end);
    }
    let gap = Span::new(previous.map_or(0, |previous| extent(previous).end), span.start);
    let Some(heading) = document.comments_in(gap).first() else { return span };
    let mut last = item;
    while let Some(next) = last.next_sibling() {
        // The comment at the top of a file, such as a licence, is about all of it.
        if previous.is_some() && !document.comments_in(Span::new(extent(last).end, extent(next).start)).is_empty() {
            break;
        }
        if !leaving.contains(&next) {
            return span;
        }
        last = next;
    }
    Span::new(heading.start, span.end)
}

/// A stretch of text to delete.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Removal {
    span: Span,
    is_whole_lines: bool,
}

/// `extent_of` says which comments go with an item that has lines of its own.
fn remove<'a>(items: &[Node<'a>], extent_of: impl Fn(Node<'a>) -> Span) -> Vec<Edit> {
    let Some(source) = items.first().map(|item| item.document().text()) else { return Vec::new() };
    let mut removals = Vec::new();
    for &item in items {
        if has_own_lines(item) {
            let extent = extent_of(item);
            let span = Span::new(text::line_start(source, extent.start), text::next_line(source, extent.end));
            removals.push(Removal { span, is_whole_lines: true });
        } else {
            removals.push(Removal { span: inline_extent(item, items), is_whole_lines: false });
        }
    }
    let edit = |Removal { span, is_whole_lines }| {
        Edit::delete(if is_whole_lines { with_spare_blank_line(source, span) } else { span })
    };
    join_neighbours(source, removals).into_iter().map(edit).collect()
}

/// Removals with only blanks between them become one, so that they leave one blank line and not one each.
fn join_neighbours(source: &str, mut removals: Vec<Removal>) -> Vec<Removal> {
    removals.sort();
    let mut joined: Vec<Removal> = Vec::with_capacity(removals.len());
    for next in removals {
        if let Some(last) = joined.last_mut()
            && (next.span.start <= last.span.end || is_blank(&source[last.span.end..next.span.start]))
        {
            last.span.end = last.span.end.max(next.span.end);
        } else {
            joined.push(next);
        }
    }
    joined
}

/// What goes with an item or element that shares its line: one comma, and the space beside it.
///
/// ```hcl
/// [a, b, c]   # `a` takes the comma after it, and `b` or `c` the one before
/// ```
fn inline_extent(item: Node<'_>, removed: &[Node<'_>]) -> Span {
    let source = item.document().text();
    let span = item.span();
    let Some(parent) = item.parent() else { return span };
    let mut siblings = parent.children().filter(|sibling| sibling.kind() != Kind::Name);
    let has_no_comment = |span: Span| item.document().comments_in(span).is_empty();
    let inside = Span::new(parent.span().start + 1, parent.span().end.saturating_sub(1));
    if parent.kind() != Kind::File
        && siblings.clone().all(|sibling| removed.contains(&sibling))
        && has_no_comment(inside)
    {
        return inside;
    }
    let last_kept = siblings.by_ref().filter(|sibling| !removed.contains(sibling)).last();
    match last_kept.map(|kept| Span::new(kept.span().end, span.end)) {
        Some(since_kept) if since_kept.start <= span.start && has_no_comment(since_kept) => since_kept,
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
    let above_text = above.of(source);
    let below_text = below.of(source);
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

/// Adds items to a file, a body or an object. In a body, attributes go after the last attribute, and blocks at the end.
pub(crate) fn add(container: Node<'_>, additions: Additions) -> Vec<Edit> {
    let source = container.document().text();
    let span = container.span();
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
    match container.children().filter(|child| child.kind() != Kind::Name).last() {
        Some(last) => add_after_element(container, last, elements),
        None => vec![add_first_elements(container, elements)],
    }
}

fn add_first_elements(container: Node<'_>, elements: &[String]) -> Edit {
    let source = container.document().text();
    let is_object = container.kind() == Kind::Object;
    let closer = container.span().end - 1;
    let last_line = text::line_start(source, closer);
    if last_line > container.span().start {
        let comma = if is_object { "" } else { "," };
        let lines: String = elements.iter().map(|element| format!("{element}{comma}\n")).collect();
        return Edit::insert(last_line, lines);
    }
    let space = if is_object { " " } else { "" };
    let blanks = Span::new(source[..closer].trim_end().len(), closer);
    Edit::replace(blanks, format!("{space}{}{space}", elements.join(", ")))
}

/// New elements copy `last`: they get a line each if it has one, and a trailing comma if it has one.
fn add_after_element(container: Node<'_>, last: Node<'_>, elements: &[String]) -> Vec<Edit> {
    let end = last.span().end;
    let has_comma = trailer(last, end).has_comma;
    let ends_in_heredoc = last.descendants().any(|inner| inner.kind() == Kind::Heredoc && inner.span().end == end);
    let may_own_line = ends_in_heredoc || starts_line(last.document().text(), last.span().start);
    let line_end = if may_own_line { own_line_end(last, end) } else { None };
    match line_end {
        Some(line_end) if container.kind() == Kind::Object => {
            let comma = if has_comma { "," } else { "" };
            let lines: String = elements.iter().map(|element| format!("\n{element}{comma}")).collect();
            vec![Edit::insert(line_end, lines)]
        }
        Some(line_end) if has_comma => vec![Edit::insert(line_end, format!("\n{},", elements.join(",\n")))],
        // Nothing may follow a heredoc's delimiter on its line, not even a comma.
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
