//! Puts code in a new place, with parentheses only where its meaning needs them.

use super::node::{Kind, Node, Operator};
use super::scan::{TokenKind, scan};
use crate::text;

/// How tightly an expression holds together, loosest first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Precedence {
    Conditional,
    Or,
    And,
    Equality,
    Comparison,
    Sum,
    Product,
    Unary,
    /// A splat, which would take in a following step, or a number.
    Open,
    Term,
}

impl Precedence {
    pub fn of(node: Node<'_>) -> Self {
        match node.kind() {
            Kind::Conditional => Self::Conditional,
            Kind::Binary(Operator::Or) => Self::Or,
            Kind::Binary(Operator::And) => Self::And,
            Kind::Binary(Operator::Equal | Operator::NotEqual) => Self::Equality,
            Kind::Binary(Operator::Less | Operator::AtMost | Operator::Greater | Operator::AtLeast) => Self::Comparison,
            Kind::Binary(Operator::Add | Operator::Subtract) => Self::Sum,
            Kind::Binary(_) => Self::Product,
            Kind::Not | Kind::Negate => Self::Unary,
            Kind::Number if node.text().starts_with('-') => Self::Unary,
            Kind::Number => Self::Open,
            _ if node.splats_over(Kind::GetAttr) => Self::Open,
            _ => Self::Term,
        }
    }

    fn tighter(self) -> Self {
        match self {
            Self::Conditional => Self::Or,
            Self::Or => Self::And,
            Self::And => Self::Equality,
            Self::Equality => Self::Comparison,
            Self::Comparison => Self::Sum,
            Self::Sum => Self::Product,
            _ => Self::Unary,
        }
    }
}

/// The text of an expression that is on its way to a new place.
#[derive(Clone, Debug)]
pub(crate) struct Code {
    pub text: String,
    pub precedence: Precedence,
}

/// What a place demands of the expression that goes there.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Slot {
    least: Precedence,
    allows_newlines: bool,
    ends_line: bool,
    is_key: bool,
    /// The characters on either side would join a name: `a-"b"` must not become `a-b`.
    is_tight: bool,
}

impl Slot {
    /// The value of an attribute.
    pub const VALUE: Self = Self {
        least: Precedence::Conditional,
        allows_newlines: false,
        ends_line: true,
        is_key: false,
        is_tight: false,
    };
    /// The value of an object's entry, with more to follow on the line.
    pub const ENTRY: Self = Self { ends_line: false, ..Self::VALUE };
    /// Between brackets, with more to follow on the line.
    pub const ARGUMENT: Self = Self { allows_newlines: true, ends_line: false, ..Self::VALUE };
    /// Before `.name` or `[key]`.
    pub const BASE: Self = Self { least: Precedence::Term, ends_line: false, ..Self::VALUE };
    /// Beside any operator.
    pub const OPERAND: Self = Self { least: Precedence::Unary, ..Self::BASE };

    /// The place where `node` stands.
    pub fn of(node: Node<'_>) -> Self {
        Self::within(node, Self::VALUE)
    }

    /// The place where `node` will stand once its fragment is put in `outer`.
    pub fn within(node: Node<'_>, outer: Self) -> Self {
        let Some(parent) = node.parent().filter(|parent| parent.kind() != Kind::File) else { return outer };
        let first = node.is_first_child();
        let least = match parent.kind() {
            step if step.is_step() && first => Precedence::Term,
            Kind::Not | Kind::Negate => Precedence::Unary,
            Kind::Binary(_) if first => Precedence::of(parent),
            Kind::Binary(_) => Precedence::of(parent).tighter(),
            Kind::Conditional if first => Precedence::Or,
            _ => Precedence::Conditional,
        };
        let source = node.document().text();
        let span = node.span();
        let before = &source.as_bytes()[..span.start];
        let after = &source.as_bytes()[span.end..];
        let joins = |byte: &u8| byte.is_ascii_alphanumeric() || *byte == b'_';
        Self {
            least,
            allows_newlines: allows_newlines(node).unwrap_or(outer.allows_newlines),
            ends_line: if after.is_empty() { outer.ends_line } else { text::line_end(source, span.end) == span.end },
            is_key: node.is_key(),
            is_tight: before.last().is_some_and(joins)
                || after.first().is_some_and(|next| joins(next) || *next == b'-'),
        }
    }
}

/// Whether brackets enclose `node` within its attribute, so that a newline does not end it. `None` if its own
/// fragment does not say.
fn allows_newlines(node: Node<'_>) -> Option<bool> {
    node.ancestors().find_map(|inner| match inner.parent()?.kind() {
        Kind::Attribute => Some(false),
        Kind::Index if inner.is_first_child() => None,
        Kind::Index
        | Kind::Parens
        | Kind::List
        | Kind::Call { .. }
        | Kind::For { .. }
        | Kind::Interpolation
        | Kind::IfDirective
        | Kind::ForDirective => Some(true),
        _ => None,
    })
}

impl Code {
    pub fn of(node: Node<'_>) -> Self {
        Self { text: node.text().to_owned(), precedence: Precedence::of(node) }
    }

    /// Code that no neighbour can split: a reference, a call, a string, a list.
    pub fn term(text: impl Into<String>) -> Self {
        Self { text: text.into(), precedence: Precedence::Term }
    }

    /// The text to write in `slot`: `a ? b : c` stays so as an argument, and is `(a ? b : c)` before `.id`.
    pub fn fit(self, slot: Slot) -> String {
        let LineNeeds { breaks_line, ends_in_heredoc } = LineNeeds::of(&self.text);
        let is_enclosed =
            self.precedence == Precedence::Term && self.text.starts_with(['"', '(']) && self.text.ends_with(['"', ')']);
        let newline = if ends_in_heredoc { "\n" } else { "" };
        let must_break = breaks_line || (ends_in_heredoc && !slot.ends_line);
        // At the start of a list, a variable named `for` would be taken for the keyword.
        let starts_with_for = self
            .text
            .strip_prefix("for")
            .is_some_and(|rest| !rest.starts_with(|next: char| next.is_alphanumeric() || matches!(next, '_' | '-')));
        if self.precedence < slot.least
            || starts_with_for
            || ((slot.is_key || slot.is_tight) && !is_enclosed)
            || (must_break && !slot.allows_newlines)
        {
            format!("({}{newline})", self.text)
        } else if slot.ends_line {
            self.text
        } else {
            self.text + newline
        }
    }
}

/// What code of several lines asks of its place.
#[derive(Default)]
struct LineNeeds {
    /// It has a newline outside all brackets.
    breaks_line: bool,
    ends_in_heredoc: bool,
}

impl LineNeeds {
    fn of(code: &str) -> Self {
        let mut needs = Self::default();
        if !code.contains('\n') {
            return needs;
        }
        let tokens = scan(code).unwrap_or_default();
        let mut depth = 0_usize;
        for token in &tokens {
            match token.kind {
                TokenKind::Open(_) => depth += 1,
                TokenKind::Close => depth = depth.saturating_sub(1),
                TokenKind::Newline if depth == 0 => needs.breaks_line = true,
                _ => {}
            }
        }
        needs.ends_in_heredoc =
            tokens.last().is_some_and(|last| last.kind == TokenKind::TemplateEnd && last.span.of(code) != "\"");
        needs
    }
}
