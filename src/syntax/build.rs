//! The only use of hcl-edit: turns its tree into a flat list of spans.

use hcl_edit::Span as _;
use hcl_edit::expr::{BinaryOperator, Expression, ForExpr, Traversal, TraversalOperator, UnaryOperator};
use hcl_edit::structure::{Body, Structure};
use hcl_edit::template::{Directive, Element};

use super::SyntaxError;
use super::mask::{Content, mask};
use super::node::{Kind, Operator, Record};
use crate::text::Span;

/// Later stages recurse over the tree, so its depth is bounded here.
const MAX_DEPTH: usize = 400;

/// Writes records in preorder.
#[derive(Default)]
pub(super) struct Builder {
    pub records: Vec<Record>,
    pub comments: Vec<Span>,
    open: Vec<usize>,
}

type Built = Result<(), SyntaxError>;

impl Builder {
    pub fn open(&mut self, kind: Kind, span: Span) -> Built {
        if self.open.len() > MAX_DEPTH {
            return Err(SyntaxError::new(span.start, format!("this is nested more than {MAX_DEPTH} deep")));
        }
        let index = self.records.len();
        let parent = self.open.last().filter(|parent| **parent > 0);
        self.records.push(Record::new(kind, span, parent.map_or(usize::MAX, |parent| index - parent)));
        self.open.push(index);
        Ok(())
    }

    pub fn close(&mut self) {
        if let Some(index) = self.open.pop() {
            let size = self.records.len() - index;
            self.records[index].set_size(size);
        }
    }

    pub fn leaf(&mut self, kind: Kind, span: Span) -> Built {
        self.open(kind, span)?;
        self.close();
        Ok(())
    }

    /// Adds the items in `source`, which lies at `base` in its document.
    pub fn parse_items(&mut self, source: &str, base: usize, allow_holes: bool) -> Built {
        let mut reader = Reader { out: self, source, base };
        let masked = reader.mask(Content::Items, allow_holes)?;
        let body = hcl_edit::parser::parse_body(&masked).map_err(|error| reader.explain(&error))?;
        reader.items(&body)
    }

    /// Adds the expression in `source`, which lies at `base` in its document.
    pub fn parse_expression(&mut self, source: &str, base: usize, allow_holes: bool) -> Built {
        let base = base + source.len() - source.trim_start().len();
        let source = source.trim();
        let masked = Reader { out: self, source, base }.mask(Content::Expression, allow_holes)?;
        // A comment at either end has become spaces, which hcl-edit does not skip there.
        let skipped = masked.len() - masked.trim_start().len();
        let mut reader = Reader { out: self, source: &source[skipped..], base: base + skipped };
        let expression = hcl_edit::parser::parse_expr(masked.trim()).map_err(|error| reader.explain(&error))?;
        reader.expression(&expression)
    }
}

/// Walks hcl-edit's tree of the masked copy of `source`.
struct Reader<'a> {
    out: &'a mut Builder,
    source: &'a str,
    base: usize,
}

fn span_of(spanned: &impl hcl_edit::Span) -> Span {
    spanned.span().map(Span::from).unwrap_or_default()
}

impl Reader<'_> {
    fn mask(&mut self, content: Content, allow_holes: bool) -> Result<String, SyntaxError> {
        let masked = mask(self.source, content, allow_holes)
            .map_err(|error| SyntaxError::new(error.offset + self.base, error.message))?;
        let base = self.base;
        self.out.comments.extend(masked.comments.iter().map(|span| Span::new(span.start + base, span.end + base)));
        Ok(masked.text)
    }

    fn explain(&self, error: &hcl_edit::parser::Error) -> SyntaxError {
        let message = match error.message() {
            long if long.starts_with("invalid expression") => "expected an expression",
            long if long.contains("redefined attribute") => "this attribute is already set",
            long if long.starts_with("invalid block body") => "expected an attribute, a block or `}`",
            long if long.starts_with("invalid structure") => "expected `=` or `{`",
            other => other,
        };
        SyntaxError::new(error.location().offset() + self.base, message)
    }

    fn open(&mut self, kind: Kind, span: Span) -> Built {
        self.out.open(kind, Span::new(span.start + self.base, span.end + self.base))
    }

    fn leaf(&mut self, kind: Kind, span: Span) -> Built {
        self.open(kind, span)?;
        self.out.close();
        Ok(())
    }

    fn items(&mut self, body: &Body) -> Built {
        for structure in body {
            match structure {
                Structure::Attribute(attribute) => {
                    let key = span_of(&attribute.key);
                    self.open(Kind::Attribute, Span::new(key.start, span_of(&attribute.value).end))?;
                    self.leaf(Kind::Name, key)?;
                    self.expression(&attribute.value)?;
                }
                Structure::Block(block) => {
                    let span = span_of(structure);
                    self.open(Kind::Block, span)?;
                    let mut header = span_of(&block.ident);
                    self.leaf(Kind::Name, header)?;
                    for label in &block.labels {
                        header = span_of(label);
                        self.leaf(Kind::Label, header)?;
                    }
                    self.open(Kind::Body, Span::new(self.brace_after(header.end), span.end))?;
                    self.items(&block.body)?;
                    self.out.close();
                }
            }
            self.out.close();
        }
        Ok(())
    }

    /// Where a block's body opens. hcl-edit does not say, and comments may stand between the header and the brace.
    fn brace_after(&self, mut offset: usize) -> usize {
        loop {
            let rest = self.source.get(offset..).unwrap_or_default();
            let code = rest.trim_start();
            offset += rest.len() - code.len();
            match code.strip_prefix("/*").and_then(|comment| comment.find("*/")) {
                Some(length) => offset += length + 4,
                None => return offset,
            }
        }
    }

    /// Masking has made lists of objects and of plain strings, so the source's first character tells which it is.
    fn expression(&mut self, expression: &Expression) -> Built {
        let span = span_of(expression);
        let starts = |with: char| span.of(self.source).starts_with(with);
        let is_heredoc = starts('<');
        match expression {
            Expression::Null(_) => self.open(Kind::Null, span)?,
            Expression::Bool(_) => self.open(Kind::Bool, span)?,
            Expression::Number(_) => self.open(Kind::Number, span)?,
            Expression::Variable(_) => self.open(Kind::Variable, span)?,
            Expression::StringTemplate(template) => {
                self.open(if is_heredoc { Kind::Heredoc } else { Kind::Template }, span)?;
                self.template(template.iter())?;
            }
            Expression::Array(_) if is_heredoc => self.open(Kind::Heredoc, span)?,
            Expression::Array(_) if starts('"') => self.open(Kind::String, span)?,
            Expression::Array(array) if starts('{') => {
                self.open(Kind::Object, span)?;
                self.entries(array.iter())?;
            }
            Expression::Array(array) => self.parent(Kind::List, span, array.iter())?,
            Expression::Parenthesis(inner) => self.parent(Kind::Parens, span, [inner.inner()])?,
            Expression::Conditional(choice) => {
                self.parent(Kind::Conditional, span, [&choice.cond_expr, &choice.true_expr, &choice.false_expr])?;
            }
            Expression::UnaryOp(unary) => {
                let kind = if *unary.operator.value() == UnaryOperator::Not { Kind::Not } else { Kind::Negate };
                self.parent(kind, span, [&unary.expr])?;
            }
            Expression::BinaryOp(binary) => {
                self.parent(
                    Kind::Binary(operator(*binary.operator.value())),
                    span,
                    [&binary.lhs_expr, &binary.rhs_expr],
                )?;
            }
            Expression::FuncCall(call) => {
                self.open(Kind::Call { expands: call.args.expand_final() }, span)?;
                let name_end = match call.name.name.span() {
                    Some(name) => name.end,
                    None => span.start + call.name.name.len(),
                };
                self.leaf(Kind::Name, Span::new(span.start, name_end))?;
                for argument in call.args.iter() {
                    self.expression(argument)?;
                }
            }
            Expression::ForExpr(each) => self.for_expression(each, span)?,
            Expression::Traversal(traversal) => return self.traversal(traversal, span.start),
            // Masking leaves none of these in valid code.
            Expression::String(_) | Expression::Object(_) | Expression::HeredocTemplate(_) => {
                return Err(SyntaxError::new(span.start + self.base, "expected an expression"));
            }
        }
        self.out.close();
        Ok(())
    }

    /// Opens a node and adds its children. The caller closes it.
    fn parent<'e>(&mut self, kind: Kind, span: Span, children: impl IntoIterator<Item = &'e Expression>) -> Built {
        self.open(kind, span)?;
        children.into_iter().try_for_each(|child| self.expression(child))
    }

    /// An object's entries, from the list of keys and values that masking made of it.
    fn entries<'e>(&mut self, mut parts: impl Iterator<Item = &'e Expression>) -> Built {
        while let Some(key) = parts.next() {
            let missing = || SyntaxError::new(span_of(key).end + self.base, "expected a value");
            let value = parts.next().ok_or_else(missing)?;
            self.open(Kind::Attribute, Span::new(span_of(key).start, span_of(value).end))?;
            match key {
                Expression::Variable(_) | Expression::Null(_) | Expression::Bool(_) => {
                    self.leaf(Kind::Name, span_of(key))?
                }
                _ => self.expression(key)?,
            }
            self.expression(value)?;
            self.out.close();
        }
        Ok(())
    }

    fn for_expression(&mut self, each: &ForExpr, span: Span) -> Built {
        self.open(Kind::For { keyed: each.key_expr.is_some(), grouped: each.grouping }, span)?;
        for name in each.intro.key_var.iter().chain([&each.intro.value_var]) {
            self.leaf(Kind::Name, span_of(name))?;
        }
        let parts = [
            Some(&each.intro.collection_expr),
            each.key_expr.as_ref(),
            Some(&each.value_expr),
            each.cond.as_ref().map(|cond| &cond.expr),
        ];
        parts.into_iter().flatten().try_for_each(|part| self.expression(part))
    }

    /// `a.b[c]` becomes nested steps, so that `a.b` is a node too.
    fn traversal(&mut self, traversal: &Traversal, start: usize) -> Built {
        for step in traversal.operators.iter().rev() {
            let kind = match step.value() {
                TraversalOperator::GetAttr(_) => Kind::GetAttr,
                TraversalOperator::Index(_) => Kind::Index,
                TraversalOperator::LegacyIndex(_) => Kind::LegacyIndex,
                TraversalOperator::AttrSplat(_) => Kind::LegacySplat,
                TraversalOperator::FullSplat(_) => Kind::Splat,
            };
            self.open(kind, Span::new(start, span_of(step).end))?;
        }
        self.expression(&traversal.expr)?;
        for step in &traversal.operators {
            let end = span_of(step).end;
            match step.value() {
                TraversalOperator::GetAttr(name) => self.leaf(Kind::Name, Span::new(end - name.len(), end))?,
                TraversalOperator::Index(key) => self.expression(key)?,
                TraversalOperator::LegacyIndex(index) => {
                    self.leaf(Kind::Number, Span::new(end - index.value().to_string().len(), end))?
                }
                TraversalOperator::AttrSplat(_) | TraversalOperator::FullSplat(_) => {}
            }
            self.out.close();
        }
        Ok(())
    }

    fn template<'e>(&mut self, elements: impl Iterator<Item = &'e Element>) -> Built {
        for element in elements {
            let span = span_of(element);
            match element {
                Element::Literal(_) => self.open(Kind::Text, span)?,
                Element::Interpolation(interpolation) => {
                    self.parent(Kind::Interpolation, span, [&interpolation.expr])?
                }
                Element::Directive(directive) => match directive.as_ref() {
                    Directive::If(branch) => {
                        self.parent(Kind::IfDirective, span, [&branch.if_expr.cond_expr])?;
                        self.template(branch.if_expr.template.iter())?;
                        if let Some(otherwise) = &branch.else_expr {
                            self.template(otherwise.template.iter())?;
                        }
                    }
                    Directive::For(each) => {
                        self.open(Kind::ForDirective, span)?;
                        for name in each.for_expr.key_var.iter().chain([&each.for_expr.value_var]) {
                            self.leaf(Kind::Name, span_of(name))?;
                        }
                        self.expression(&each.for_expr.collection_expr)?;
                        self.template(each.for_expr.template.iter())?;
                    }
                },
            }
            self.out.close();
        }
        Ok(())
    }
}

fn operator(operator: BinaryOperator) -> Operator {
    match operator {
        BinaryOperator::Or => Operator::Or,
        BinaryOperator::And => Operator::And,
        BinaryOperator::Eq => Operator::Equal,
        BinaryOperator::NotEq => Operator::NotEqual,
        BinaryOperator::Less => Operator::Less,
        BinaryOperator::LessEq => Operator::AtMost,
        BinaryOperator::Greater => Operator::Greater,
        BinaryOperator::GreaterEq => Operator::AtLeast,
        BinaryOperator::Plus => Operator::Add,
        BinaryOperator::Minus => Operator::Subtract,
        BinaryOperator::Mul => Operator::Multiply,
        BinaryOperator::Div => Operator::Divide,
        BinaryOperator::Mod => Operator::Remainder,
    }
}
