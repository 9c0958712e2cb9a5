//! One kind of node for all of HCL, so that matching and searching need no case for each.

use std::borrow::Cow;

use super::document::Document;
use super::string::unescape;
use crate::text::Span;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Operator {
    Or,
    And,
    Equal,
    NotEqual,
    Less,
    AtMost,
    Greater,
    AtLeast,
    Add,
    Subtract,
    Multiply,
    Divide,
    Remainder,
}

/// What a node is. The comments list its children.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Kind {
    /// Items.
    File,
    /// A name, labels and a body.
    Block,
    /// Items. Its span takes in the braces.
    Body,
    /// A key and a value, in a body or an object.
    Attribute,
    Name,
    Label,
    Null,
    Bool,
    Number,
    /// A quoted string with nothing to interpolate.
    String,
    /// Texts, interpolations and directives.
    Template,
    Heredoc,
    Text,
    Interpolation,
    IfDirective,
    /// One or two names, the collection, and the template's parts.
    ForDirective,
    Variable,
    List,
    /// Attributes.
    Object,
    /// A name and the arguments.
    Call {
        expands: bool,
    },
    Parens,
    Not,
    Negate,
    Binary(Operator),
    Conditional,
    /// One or two names, the collection, the key if `keyed`, the value, and perhaps a condition.
    For {
        keyed: bool,
        grouped: bool,
    },
    /// `a.b`: the base and a name.
    GetAttr,
    /// `a[b]`: the base and the key.
    Index,
    /// `a.0`: the base and a number.
    LegacyIndex,
    /// `a[*]`: the base.
    Splat,
    /// `a.*`: the base.
    LegacySplat,
}

impl Kind {
    /// A step of a traversal, whose first child is what it steps from.
    pub fn is_step(self) -> bool {
        matches!(self, Self::GetAttr | Self::Index | Self::LegacyIndex | Self::Splat | Self::LegacySplat)
    }

    pub fn is_splat(self) -> bool {
        matches!(self, Self::Splat | Self::LegacySplat)
    }

    pub fn is_item(self) -> bool {
        matches!(self, Self::Block | Self::Attribute)
    }

    pub fn is_expression(self) -> bool {
        use Kind::{Attribute, Block, Body, File, ForDirective, IfDirective, Interpolation, Label, Name, Text};
        !matches!(
            self,
            File | Block | Body | Attribute | Name | Label | Text | Interpolation | IfDirective | ForDirective
        )
    }
}

/// A node as stored. A document holds its nodes in preorder, in a fifth of the room of a tree.
#[derive(Clone, Copy)]
pub(super) struct Record {
    kind: Kind,
    start: u32,
    end: u32,
    /// As far as can be for a child of the file, so that its record stays true wherever it is copied to.
    distance_to_parent: u32,
    size: u32,
}

/// Files are limited to a size far below this.
fn narrow(number: usize) -> u32 {
    u32::try_from(number).unwrap_or(u32::MAX)
}

impl Record {
    pub fn new(kind: Kind, span: Span, distance_to_parent: usize) -> Self {
        Self {
            kind,
            start: narrow(span.start),
            end: narrow(span.end),
            distance_to_parent: narrow(distance_to_parent),
            size: 1,
        }
    }

    pub fn start(&self) -> usize {
        self.start as usize
    }

    pub fn shift(&mut self, bytes: i32) {
        self.start = self.start.wrapping_add_signed(bytes);
        self.end = self.end.wrapping_add_signed(bytes);
    }

    pub fn set_size(&mut self, size: usize) {
        self.size = narrow(size);
    }
}

#[derive(Clone, Copy)]
pub(crate) struct Node<'a> {
    document: &'a Document,
    index: usize,
}

impl PartialEq for Node<'_> {
    fn eq(&self, other: &Self) -> bool {
        std::ptr::eq(self.document, other.document) && self.index == other.index
    }
}

impl Eq for Node<'_> {}

impl std::hash::Hash for Node<'_> {
    fn hash<H: std::hash::Hasher>(&self, state: &mut H) {
        (std::ptr::from_ref(self.document), self.index).hash(state);
    }
}

impl<'a> Node<'a> {
    pub(super) fn new(document: &'a Document, index: usize) -> Self {
        Self { document, index }
    }

    fn record(self) -> &'a Record {
        &self.document.records[self.index]
    }

    /// The index of the first node that is not part of this one.
    pub(super) fn after(self) -> usize {
        self.index + self.record().size as usize
    }

    pub fn document(self) -> &'a Document {
        self.document
    }

    pub fn index(self) -> usize {
        self.index
    }

    pub fn kind(self) -> Kind {
        self.record().kind
    }

    pub fn span(self) -> Span {
        Span::new(self.record().start as usize, self.record().end as usize)
    }

    /// Its code. A name is given without JSON's escapes, so this may be shorter than its span.
    pub fn text(self) -> &'a str {
        match self.kind() {
            Kind::Name | Kind::Variable => self.as_name(),
            _ => self.span().of(self.document.text()),
        }
    }

    /// Its code for a person to read in a sentence. Comments are left out, since they would seem to take in the rest.
    pub fn on_one_line(self) -> String {
        let text = self.document.text();
        let mut words = Vec::new();
        let mut start = self.span().start;
        for comment in self.document.comments_in(self.span()) {
            words.extend(Span::new(start, comment.start).of(text).split_whitespace());
            start = comment.end;
        }
        words.extend(Span::new(start, self.span().end).of(text).split_whitespace());
        words.join(" ")
    }

    /// The text without its quotes. A name or a label, but no string, is also without JSON's escapes.
    pub fn as_name(self) -> &'a str {
        let written = || self.inside_quotes().of(self.document.text());
        if self.document.escaped_names.is_empty() {
            return written();
        }
        self.document.escaped_names.get(&self.index).map_or_else(written, String::as_str)
    }

    pub fn parent(self) -> Option<Self> {
        (self.index > 0)
            .then(|| Self::new(self.document, self.index.saturating_sub(self.record().distance_to_parent as usize)))
    }

    /// This node, its parent, and so on up to the file.
    pub fn ancestors(self) -> impl Iterator<Item = Self> {
        std::iter::successors(Some(self), |node| node.parent())
    }

    pub fn children(self) -> impl Iterator<Item = Self> + Clone {
        let at = move |index| (index < self.after()).then(|| Self::new(self.document, index));
        std::iter::successors(at(self.index + 1), move |child| at(child.after()))
    }

    pub fn child(self, position: usize) -> Option<Self> {
        let end = self.after();
        let mut child = Self::new(self.document, self.index + 1);
        for _ in 0..position {
            if child.index >= end {
                return None;
            }
            child.index = child.after();
        }
        (child.index < end).then_some(child)
    }

    pub fn is_first_child(self) -> bool {
        self.record().distance_to_parent == 1
    }

    pub fn next_sibling(self) -> Option<Self> {
        (self.after() < self.parent()?.after()).then(|| Self::new(self.document, self.after()))
    }

    /// This node and everything in it, in source order.
    pub fn descendants(self) -> impl Iterator<Item = Self> {
        (self.index..self.after()).map(move |index| Self::new(self.document, index))
    }

    pub fn contains(self, other: Self) -> bool {
        std::ptr::eq(self.document, other.document) && (self.index..self.after()).contains(&other.index)
    }

    /// The top-level item that holds this node.
    pub fn top(self) -> Self {
        self.ancestors().take_while(|node| node.kind() != Kind::File).last().unwrap_or(self)
    }

    /// What a name, a label or a constant string says.
    pub fn string(self) -> Option<Cow<'a, str>> {
        let text = self.text();
        match (self.kind(), text.strip_prefix('"').and_then(|rest| rest.strip_suffix('"'))) {
            (Kind::String | Kind::Label, Some(inside)) => Some(unescape(inside)),
            (Kind::Name | Kind::Label, _) => Some(Cow::Borrowed(text)),
            (Kind::Text, _) => Some(unescape(text)),
            _ => None,
        }
    }

    /// The span of a name, or of what lies between the quotes of a label or string.
    pub fn inside_quotes(self) -> Span {
        let span = self.span();
        let is_quoted = span.start < span.end && self.document.text().as_bytes().get(span.start) == Some(&b'"');
        if is_quoted { Span::new(span.start + 1, span.end - 1) } else { span }
    }

    /// The name of an item, a function or a `.name` step. Empty for a computed key.
    pub fn name(self) -> &'a str {
        let name = self.name_node().filter(|name| matches!(name.kind(), Kind::Name | Kind::String | Kind::Number));
        name.map_or("", Self::as_name)
    }

    /// The same as comparing [`Self::name`], but the text is seldom read, and so need not be in the processor's cache.
    pub fn is_named(self, name: &str) -> bool {
        let Some(own) = self.name_node() else { return name.is_empty() };
        let Span { start, end } = own.span();
        if own.kind() == Kind::Name && !self.document.is_json() {
            return end - start == name.len()
                && self.document.text().as_bytes().get(start..end) == Some(name.as_bytes());
        }
        self.name() == name
    }

    pub fn name_node(self) -> Option<Self> {
        match self.kind() {
            Kind::Block | Kind::Attribute | Kind::Call { .. } => self.child(0),
            Kind::GetAttr => self.child(1),
            _ => None,
        }
    }

    pub fn labels(self) -> impl Iterator<Item = Self> {
        self.children()
            .take(if self.kind() == Kind::Block { usize::MAX } else { 0 })
            .filter(|child| child.kind() == Kind::Label)
    }

    /// A block's label, without quotes. Empty if there is none.
    pub fn label(self, position: usize) -> &'a str {
        self.labels().nth(position).map_or("", Self::as_name)
    }

    /// An attribute's value.
    pub fn value(self) -> Option<Self> {
        self.child(1).filter(|_| self.kind() == Kind::Attribute)
    }

    pub fn arguments(self) -> impl Iterator<Item = Self> + Clone {
        self.children().skip(1)
    }

    /// The function that this expression calls, unless its last argument is expanded.
    pub fn function(self) -> Option<&'a str> {
        (self.kind() == Kind::Call { expands: false }).then(|| self.name())
    }

    /// The expression inside `(e)` or `"${e}"`.
    pub fn wrapped(self) -> Option<Self> {
        let only = self.child(0).filter(|child| child.next_sibling().is_none())?;
        match (self.kind(), only.kind()) {
            (Kind::Parens, _) => Some(only),
            // In code that a heredoc generates, `"${x}"` is a string by the time it is read, and `"$${x}"` is not.
            (Kind::Template, Kind::Interpolation)
                if self.document.heredoc().is_some() && !only.text().starts_with("$${") =>
            {
                None
            }
            (Kind::Template, Kind::Interpolation) => only.child(0),
            _ => None,
        }
    }

    /// This expression without the wrappers that do not change its value.
    pub fn peeled(self) -> Self {
        std::iter::successors(Some(self), |node| node.wrapped()).last().unwrap_or(self)
    }

    /// This expression with the wrappers that do not change its value.
    pub fn with_wrappers(self) -> Self {
        let wrapper = |node: &Self| node.ancestors().skip(1).take(2).find(|outer| outer.wrapped() == Some(*node));
        std::iter::successors(Some(self), wrapper).last().unwrap_or(self)
    }

    /// What a traversal step steps from.
    pub fn base(self) -> Option<Self> {
        self.child(0).filter(|_| self.kind().is_step())
    }

    /// The traversal step that follows this expression.
    pub fn next_step(self) -> Option<Self> {
        self.parent().filter(|parent| parent.kind().is_step() && self.is_first_child())
    }

    /// This step, the one before it, and so on down to where the traversal starts.
    pub fn chain(self) -> impl Iterator<Item = Self> {
        std::iter::successors(Some(self), |node| node.base())
    }

    /// Whether a further step of this kind would apply to each element of a splat, not to the list.
    pub fn splats_over(self, step: Kind) -> bool {
        // A legacy splat ends at the first bracket.
        let mut dotted = matches!(step, Kind::GetAttr | Kind::LegacyIndex);
        self.chain().any(|node| {
            dotted &= node.kind() != Kind::Index;
            node.kind() == Kind::Splat || (node.kind() == Kind::LegacySplat && dotted)
        })
    }

    /// Whether this has a value of its own: `a[*].b` has none within `a[*].b.c`.
    pub fn stands_alone(self) -> bool {
        let is_legacy_key =
            self.parent().is_some_and(|parent| parent.kind() == Kind::LegacyIndex) && !self.is_first_child();
        self.kind().is_expression()
            && !is_legacy_key
            && !self.next_step().is_some_and(|step| self.splats_over(step.kind()))
    }
}
