//! Fills a template's holes. Captured code keeps its bytes; only the template's own constants fold.

use super::{Hole, Holes, Scope, Value, evaluate, literal};
use crate::syntax::{self, Code, Kind, Node, Precedence, Slot};
use crate::text::Span;

pub(crate) struct Filler<'f, 'a> {
    pub holes: &'f Holes<'a>,
    /// Whether captured code is known never to be null, so that a guard against null can go.
    pub is_never_null: &'f dyn Fn(Node<'a>) -> bool,
}

/// The error says why a template cannot be filled.
type Filled<T> = Result<T, String>;

impl<'a> Scope<'a> for Filler<'_, 'a> {
    fn is_codemod(&self) -> bool {
        true
    }

    fn lookup(&self, node: Node<'a>) -> Option<Value<'a>> {
        self.holes.get(Hole::of(node)?.name()).cloned()
    }

    fn is_never_null(&self, code: Node<'a>) -> bool {
        (self.is_never_null)(code)
    }
}

impl<'a> Filler<'_, 'a> {
    /// An item or a list of items, without the template's indentation.
    pub fn items(&self, template: Node<'a>) -> Filled<String> {
        Ok(self.around_children(template, Slot::VALUE)?.trim().to_owned())
    }

    /// An expression that is to stand in `slot`.
    pub fn expression(&self, template: Node<'a>, slot: Slot) -> Filled<String> {
        Ok(self.code(template, slot)?.fit(slot))
    }

    /// A name, label or key, as text.
    pub fn name(&self, template: Node<'a>) -> Option<String> {
        match Hole::of(template).and_then(|hole| self.holes.get(hole.name())) {
            Some(Value::Code(code)) if code.kind() == Kind::Variable => Some(code.text().to_owned()),
            Some(value) => self.plain(value.clone()).interpolated(),
            None => template.string().map(String::from).or_else(|| self.plain(evaluate(template, self)).interpolated()),
        }
    }

    /// A key as it must be spelled in an object, or else in a body.
    pub fn key(&self, template: Node<'a>, in_object: bool) -> Filled<String> {
        match (Hole::of(template), self.name(template)) {
            (None, _) if template.kind() == Kind::Name => Ok(template.text().to_owned()),
            (None, _) => Ok(self.code(template, Slot::VALUE)?.text),
            (_, Some(name)) if in_object => Ok(syntax::object_key(&name)),
            (_, Some(name)) if syntax::is_identifier(&name) => Ok(name),
            (Some(hole), None) if in_object => Ok(format!("({})", self.value(hole)?.fit(Slot::ARGUMENT))),
            (Some(hole), _) => Err(format!("`${}` is not a valid name", hole.name())),
        }
    }

    fn value(&self, hole: Hole<'_>) -> Filled<Code> {
        self.holes
            .get(hole.name())
            .and_then(Value::code)
            .ok_or_else(|| format!("the value of `${}` is not known, or comes from a tfvars file", hole.name()))
    }

    /// `outer` is where the whole template goes.
    pub fn code(&self, template: Node<'a>, outer: Slot) -> Filled<Code> {
        if let Some(hole) = Hole::of(template) {
            return self.value(hole);
        }
        let has_holes = || template.descendants().any(|node| Hole::of(node).is_some());
        if template.kind() == Kind::Template && has_holes() {
            return self.string(template);
        }
        // `$flag ? a : b` is written as `a` where the hole is known to be true.
        if let Some(conditional) = template.as_conditional()
            && has_holes()
            && let Some(truth) = self.truth(conditional.condition)
        {
            let arm = if truth { conditional.if_true } else { conditional.if_false };
            return self.code(if arm.kind() == Kind::Parens { arm.peeled() } else { arm }, outer);
        }
        // And `!$flag` as `false`.
        if template.kind() == Kind::Not
            && let Some(operand) = template.child(0)
            && Hole::of(operand).is_some()
            && let Some(truth) = self.truth(operand)
        {
            return Ok(Code::term((!truth).to_string()));
        }
        Ok(Code { text: self.around_children(template, outer)?, precedence: Precedence::of(template) })
    }

    /// What the template's condition is known to be. A user's own sum, such as `3 > 2`, is not ours to work out.
    fn truth(&self, condition: Node<'a>) -> Option<bool> {
        for hole in condition.descendants().filter_map(Hole::of) {
            if let Some(Value::Code(code)) = self.holes.get(hole.name())
                && code.peeled().kind() != Kind::Bool
                && literal(*code).truth().is_some()
            {
                return None;
            }
        }
        self.plain(evaluate(condition, self)).truth()
    }

    /// The template's own text, with each child filled. A `$$rest` that is empty takes the comma before it along.
    fn around_children(&self, template: Node<'a>, outer: Slot) -> Filled<String> {
        let source = template.document().text();
        let mut text = String::new();
        let mut done = template.span().start;
        for child in template.children() {
            let gap = unindented(Span::new(done, child.span().start).of(source), template);
            let filled = self.child(child, outer)?;
            text.push_str(if filled.is_empty() { gap.trim_end().trim_end_matches(',') } else { &gap });
            text.push_str(&filled);
            done = child.span().end;
        }
        Ok(text + &unindented(Span::new(done, template.span().end).of(source), template))
    }

    fn child(&self, child: Node<'a>, outer: Slot) -> Filled<String> {
        let is_key = child.is_key();
        match (child.kind(), Hole::of(child)) {
            (_, Some(Hole::Rest(name))) => self.rest(name, child),
            (Kind::Label, _) => self
                .name(child)
                .map(|label| syntax::quote(&label))
                .ok_or_else(|| format!("`{}` is not a constant label", child.text())),
            (kind, _) if kind == Kind::Name || is_key => {
                let attribute = child.parent().and_then(Node::as_attribute);
                self.key(child, is_key && attribute.is_some_and(|attribute| attribute.is_in_object()))
            }
            // A template may be written on one line for brevity, and a block reads best on several.
            (Kind::Body, _) if child.child(0).is_some() && !child.text().contains('\n') => {
                let text = self.around_children(child, outer)?;
                Ok(format!("{{\n{}\n}}", text[1..text.len() - 1].trim()))
            }
            (kind, _) if kind.is_expression() => {
                let slot = Slot::within(child, outer);
                let code = self.code(child, outer)?;
                // The template's own steps after a splat belong to it.
                let is_own = Hole::of(child).is_none() && code.precedence == Precedence::Open && child.kind().is_step();
                Ok(if is_own { code.text } else { code.fit(slot) })
            }
            _ => self.around_children(child, outer),
        }
    }

    /// Elements that were matched together keep the commas, comments and lines between them.
    fn rest(&self, name: &str, hole: Node<'a>) -> Filled<String> {
        let elements = self.holes.get(name).map(Value::elements).unwrap_or_default();
        let nodes: Option<Vec<_>> = elements.iter().map(Value::node).collect();
        let Some((&first, &last)) = nodes.as_ref().and_then(|nodes| nodes.first().zip(nodes.last())) else {
            let element = |value: &Value<'a>| {
                value
                    .code()
                    .map(|code| code.fit(Slot::ARGUMENT))
                    .ok_or_else(|| format!("the value of `$${name}` is not known"))
            };
            return Ok(elements.iter().map(element).collect::<Filled<Vec<_>>>()?.join(", "));
        };
        if is_first_element(first)
            && is_first_element(hole)
            && let Some(inside) = first.parent().and_then(between_brackets)
            && inside.contains('\n')
        {
            // The line breaks after the opening bracket and before the closing one are kept too.
            return Ok(inside.to_owned());
        }
        let between = Span::new(first.span().start, last.span().end).of(first.document().text());
        Ok(Code::term(between).fit(Slot::ARGUMENT))
    }

    /// Strings in holes join the template's own text, and give one flat string.
    ///
    /// ```hcl
    /// "${$name}-logs"   # the template, where $name is "app-${var.env}"
    /// "app-${var.env}-logs"
    /// ```
    fn string(&self, template: Node<'a>) -> Filled<Code> {
        let mut parts = Vec::new();
        for part in template.children() {
            match self.inlined(part) {
                Some(text) => parts.push(text),
                None => parts.push(self.around_children(part, Slot::VALUE)?),
            }
        }
        let text = join_string_parts(&parts);
        // An interpolation that is left alone no longer converts its value to a string.
        let is_left_alone =
            parts.len() > 1 && parts.iter().filter(|part| !part.is_empty()).count() == 1 && text.starts_with("${");
        Ok(Code::term(if is_left_alone { format!("\"${{\"\"}}{text}\"") } else { format!("\"{text}\"") }))
    }

    /// The text that can stand in place of `${$hole}`.
    fn inlined(&self, part: Node<'a>) -> Option<String> {
        if part.kind() != Kind::Interpolation || part.text().contains('~') {
            return None;
        }
        let hole = Hole::of(part.child(0)?)?;
        match self.holes.get(hole.name())? {
            Value::Code(code) => flattened(code.peeled()),
            value => value.interpolated().map(|text| syntax::escape(&text)),
        }
    }
}

/// Two parts must not form `${` or `$${` between them, so a `$` or `%` at such a seam is written as `${"$"}`.
fn join_string_parts(parts: &[String]) -> String {
    let mut text = String::new();
    for part in parts {
        if let Some(last @ ('$' | '%')) = text.chars().last()
            && part.starts_with([last, '{'])
        {
            text.pop();
            text.push_str(&format!("${{\"{last}\"}}"));
        }
        text.push_str(part);
    }
    text
}

/// Whether this is a list's first element or a call's first argument.
fn is_first_element(node: Node<'_>) -> bool {
    node.parent().and_then(|parent| parent.children().find(|child| child.kind() != Kind::Name)) == Some(node)
}

/// All that stands between the brackets of a list or a call.
fn between_brackets(node: Node<'_>) -> Option<&str> {
    let text = node.text();
    text.get(text.find(['(', '['])? + 1..text.len() - 1)
}

/// Code as part of a quoted string, if it is a string or a whole number.
fn flattened(code: Node<'_>) -> Option<String> {
    match code.kind() {
        // A strip marker, as in `${~ x}`, would also eat the spaces of the text that it joins.
        Kind::Template if code.text().contains("{~") || code.text().contains("~}") => None,
        Kind::String | Kind::Template => Some(code.inside_quotes().of(code.document().text()).to_owned()),
        Kind::Number | Kind::Bool => literal(code).interpolated(),
        _ => None,
    }
}

/// Layout gives lines their indentation later. Within a heredoc it is part of the value.
fn unindented(between: &str, parent: Node<'_>) -> String {
    if matches!(parent.kind(), Kind::Heredoc | Kind::Text) {
        return between.to_owned();
    }
    let mut lines = between.split('\n');
    let first = lines.next().unwrap_or_default().to_owned();
    lines.fold(first, |text, line| text + "\n" + line.trim_start_matches([' ', '\t']))
}
