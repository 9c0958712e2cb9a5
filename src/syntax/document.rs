//! A text together with its tree.

use std::collections::BTreeMap;
use std::sync::{Arc, OnceLock};

use super::SyntaxError;
use super::build::Builder;
use super::embed;
use super::json::{self, JsonSchema};
use super::node::{Kind, Node, Record};
use super::reparse::{Reparsed, reparse};
use super::string::unescape;
use crate::text::{Patch, Span};

/// How a text is read.
#[derive(Clone, Copy)]
pub(crate) enum Form {
    /// Attributes and blocks.
    Items,
    Json(&'static JsonSchema),
    /// Attributes and blocks, in which names may start with `$`.
    ItemsWithHoles,
    Expression,
    ExpressionWithHoles,
}

pub(crate) struct Document {
    path: Arc<str>,
    text: Arc<str>,
    form: Form,
    /// For code in a heredoc, which of the file's heredocs that is.
    heredoc: Option<usize>,
    pub(super) records: Vec<Record>,
    comments: Vec<Span>,
    directives: OnceLock<Vec<Span>>,
    /// The names that JSON spells with `\u` escapes, by node. Python's encoder does so for all that is not ASCII.
    pub(super) escaped_names: BTreeMap<usize, String>,
}

impl Document {
    pub fn parse(path: Arc<str>, text: Arc<str>, form: Form) -> Result<Self, SyntaxError> {
        let mut builder = Builder::default();
        builder.open(Kind::File, Span::new(0, text.len()))?;
        match form {
            Form::Items => builder.parse_items(&text, 0, false)?,
            Form::ItemsWithHoles => builder.parse_items(&text, 0, true)?,
            Form::Expression => builder.parse_expression(&text, 0, false)?,
            Form::ExpressionWithHoles => builder.parse_expression(&text, 0, true)?,
            Form::Json(schema) => json::parse(&mut builder, &text, schema)?,
        }
        builder.close();
        builder.records.shrink_to_fit();
        let mut document = Self::new(path, text, form, builder);
        if document.is_json() {
            let is_name = |node: &Node<'_>| matches!(node.kind(), Kind::Name | Kind::Label | Kind::Variable);
            let names = document.root().descendants().filter(is_name).map(|node| (node.index(), node.as_name()));
            let escaped = names.filter(|(_, name)| name.contains("\\u"));
            document.escaped_names = escaped.map(|(index, name)| (index, unescape(name).into_owned())).collect();
        }
        Ok(document)
    }

    fn new(path: Arc<str>, text: Arc<str>, form: Form, Builder { records, comments, .. }: Builder) -> Self {
        Self {
            path,
            text,
            form,
            heredoc: None,
            records,
            comments,
            directives: OnceLock::new(),
            escaped_names: BTreeMap::new(),
        }
    }

    pub fn heredocs(&self) -> impl Iterator<Item = Node<'_>> {
        self.root().descendants().filter(|node| node.kind() == Kind::Heredoc)
    }

    /// The code in one of the file's heredocs, as a document with the same path and text. `None` if it is not HCL.
    pub fn embedded(&self, position: usize) -> Option<Self> {
        let heredoc = self.heredocs().nth(position)?;
        let contents = embed::contents(heredoc);
        let mut builder = Builder::default();
        builder.open(Kind::File, contents).ok()?;
        builder.parse_items(&embed::masked(heredoc), contents.start, false).ok()?;
        builder.close();
        Some(Self { heredoc: Some(position), ..Self::new(self.path.clone(), self.text.clone(), Form::Items, builder) })
    }

    /// Which of its file's heredocs this is the code of. `None` for a whole file.
    pub fn heredoc(&self) -> Option<usize> {
        self.heredoc
    }

    /// Code that belongs to no file.
    pub fn fragment(text: &str, form: Form) -> Result<Self, SyntaxError> {
        Self::parse("".into(), text.into(), form)
    }

    /// The document after `patch`, with the parts that were parsed again unless all of it was.
    pub fn patched(&self, patch: &Patch) -> Result<(Self, Option<Vec<Reparsed>>), SyntaxError> {
        let text: Arc<str> = patch.apply(&self.text).into();
        if matches!(self.form, Form::Items)
            && let Some((builder, reparsed)) = reparse(self, patch, &text)
        {
            return Ok((Self::new(self.path.clone(), text, self.form, builder), Some(reparsed)));
        }
        Ok((Self::parse(self.path.clone(), text, self.form)?, None))
    }

    /// The last top-level item that ends before `offset`.
    pub(super) fn item_before(&self, offset: usize) -> Option<Node<'_>> {
        // Nodes are stored in order of their start.
        let mut index = self.records.partition_point(|record| record.start() < offset);
        while index > 1 {
            let item = self.node(index - 1).top();
            if item.span().end < offset {
                return Some(item);
            }
            index = item.index();
        }
        None
    }

    pub fn path(&self) -> &Arc<str> {
        &self.path
    }

    pub fn text(&self) -> &str {
        &self.text
    }

    pub fn shared_text(&self) -> &Arc<str> {
        &self.text
    }

    pub fn is_json(&self) -> bool {
        matches!(self.form, Form::Json(_))
    }

    pub fn root(&self) -> Node<'_> {
        self.node(0)
    }

    /// The expression that a fragment consists of.
    pub fn expression(&self) -> Node<'_> {
        self.root().children().next().unwrap_or(self.root())
    }

    pub fn node(&self, index: usize) -> Node<'_> {
        Node::new(self, index.min(self.records.len() - 1))
    }

    /// The nodes that start at `offset`, outermost first.
    pub fn nodes_at(&self, offset: usize) -> impl Iterator<Item = Node<'_>> {
        let nodes = self.items_touching(&[Span::at(offset)]).into_iter().flat_map(Node::descendants);
        nodes.filter(move |node| node.span().start == offset)
    }

    /// The top-level items that overlap or adjoin any of the spans, which are in order.
    pub fn items_touching(&self, spans: &[Span]) -> Vec<Node<'_>> {
        if self.is_json() {
            return self.root().children().collect();
        }
        let mut items: Vec<Node<'_>> = Vec::new();
        for span in spans {
            let first = self.item_before(span.start).map_or(self.root().child(0), Node::next_sibling);
            let following = std::iter::successors(first, |item| item.next_sibling());
            for item in following.take_while(|item| item.span().start <= span.end) {
                if item.span().end >= span.start && items.last().is_none_or(|last| last.index() < item.index()) {
                    items.push(item);
                }
            }
        }
        items
    }

    /// The comments that speak to tfmod.
    pub fn directives(&self) -> &[Span] {
        let is_directive = |comment: &Span| comment.of(&self.text).contains("tfmod:");
        self.directives.get_or_init(|| self.comments.iter().copied().filter(is_directive).collect())
    }

    pub fn comments_in(&self, span: Span) -> &[Span] {
        let rest = &self.comments[self.comments.partition_point(|comment| comment.start < span.start)..];
        &rest[..rest.partition_point(|comment| comment.end <= span.end)]
    }
}
