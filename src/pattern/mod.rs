//! Holes, matching, templates and three-valued evaluation. Knows nothing of Terraform.

mod evaluate;
mod fill;
mod matching;
mod path;
mod value;

pub(crate) use evaluate::{Nothing, Scope, equal, evaluate, is_never_null, literal};
pub(crate) use fill::Filler;
pub(crate) use matching::{matches, same};
pub(crate) use path::{Path, Segment};
pub(crate) use value::{Holes, Value};

use crate::syntax::{Document, Form, Kind, Node, SyntaxError};

/// HCL with holes: something to match, to fill or to evaluate.
pub(crate) struct Pattern(Document);

/// What a `$` name stands for.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Hole<'a> {
    One(&'a str),
    /// `$$name`: the remaining arguments or elements.
    Rest(&'a str),
}

impl<'a> Hole<'a> {
    pub const WILDCARD: &'static str = "_";

    pub fn of(node: Node<'a>) -> Option<Self> {
        if !matches!(node.kind(), Kind::Variable | Kind::Name | Kind::Label) {
            return None;
        }
        let name = node.text().strip_prefix('$')?;
        Some(name.strip_prefix('$').map_or(Self::One(name), Self::Rest))
    }

    pub fn name(self) -> &'a str {
        let (Self::One(name) | Self::Rest(name)) = self;
        name
    }
}

impl Pattern {
    /// Reads one expression, or else any number of attributes and blocks.
    pub fn parse(text: &str) -> Result<Self, SyntaxError> {
        let document = Document::fragment(text, Form::ExpressionWithHoles).or_else(|as_expression| {
            // The reading that got further is the one that was meant.
            let further =
                |as_items: SyntaxError| if as_items.offset > as_expression.offset { as_items } else { as_expression };
            Document::fragment(text, Form::ItemsWithHoles).map_err(further)
        })?;
        Self::checked(document)
    }

    pub fn expression(text: &str) -> Result<Self, SyntaxError> {
        Self::checked(Document::fragment(text, Form::ExpressionWithHoles)?)
    }

    fn checked(document: Document) -> Result<Self, SyntaxError> {
        for node in document.root().descendants().filter(|node| matches!(node.kind(), Kind::Variable | Kind::Name)) {
            let in_sequence =
                node.parent().is_some_and(|parent| matches!(parent.kind(), Kind::List | Kind::Call { .. }));
            let mistake = match Hole::of(node) {
                Some(hole) if hole.name().contains('-') => {
                    "`-` continues a name in HCL; put spaces around it to subtract"
                }
                Some(hole) if !crate::syntax::is_identifier(hole.name()) => "a hole is `$` and a name",
                Some(Hole::Rest(_)) if !in_sequence || node.next_sibling().is_some() => {
                    "`$$` stands for the last arguments or list elements"
                }
                None if node.text().contains('$') => "a hole is a whole name; build one with `let` and a string",
                _ => continue,
            };
            return Err(SyntaxError::new(node.span().start, mistake));
        }
        Ok(Self(document))
    }

    /// The node that holds the items, or the expression.
    pub fn root(&self) -> Node<'_> {
        self.0.root()
    }

    /// The expression, or the first item.
    pub fn node(&self) -> Node<'_> {
        self.0.expression()
    }

    pub fn is_expression(&self) -> bool {
        self.node().kind().is_expression()
    }

    pub fn is_empty(&self) -> bool {
        self.node().kind() == Kind::File
    }

    pub fn holes(&self) -> impl Iterator<Item = (Node<'_>, Hole<'_>)> {
        self.root().descendants().filter_map(|node| Some((node, Hole::of(node)?)))
    }
}
