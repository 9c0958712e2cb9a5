//! Compares code by structure: spacing, comments, parentheses and `"${e}"` do not count.

use super::{Hole, Holes, Value, literal};
use crate::syntax::{Kind, Node};

/// Whether `code` has the shape of `pattern`. Binds the pattern's holes as it goes.
pub(crate) fn matches<'a>(pattern: Node<'a>, code: Node<'a>, holes: &mut Holes<'a>) -> bool {
    if let Some(hole) = Hole::of(pattern) {
        return bind(hole.name(), pattern, code, holes);
    }
    let code = match (pattern.kind(), pattern.wrapped()) {
        (Kind::Parens, Some(inner)) => return matches(inner, code, holes),
        // A pattern that is spelled `"${e}"` asks for that spelling.
        (_, Some(_)) => code,
        _ => code.peeled(),
    };
    if is_key(pattern) && is_key(code) {
        return pattern.string() == code.string();
    }
    if pattern.kind() != code.kind() || !same_spelling(pattern, code) {
        return false;
    }
    let mut parts = code.children();
    for wanted in pattern.children() {
        if let Some(Hole::Rest(name)) = Hole::of(wanted) {
            holes.bind(name, Value::List(parts.map(Value::Code).collect()));
            return true;
        }
        if !parts.next().is_some_and(|part| matches(wanted, part, holes)) {
            return false;
        }
    }
    parts.next().is_none()
}

/// Whether two pieces of real code say the same.
pub(crate) fn same<'a>(one: Node<'a>, other: Node<'a>) -> bool {
    matches(one.peeled(), other, &mut Holes::default())
}

/// A name, label or constant key: `a` and `"a"` are the same there.
fn is_key(node: Node<'_>) -> bool {
    let is_quoted_key = node.kind() == Kind::String && node.is_key();
    is_quoted_key || matches!(node.kind(), Kind::Name | Kind::Label)
}

/// Compares what a node's kind and children leave open.
fn same_spelling(pattern: Node<'_>, code: Node<'_>) -> bool {
    let strips_before = |node: Node<'_>| node.text().get(2..3) == Some("~");
    let strips_after = |node: Node<'_>| node.text().ends_with("~}");
    match pattern.kind() {
        Kind::String | Kind::Text => pattern.string() == code.string(),
        Kind::Variable | Kind::Bool | Kind::Number | Kind::Heredoc | Kind::IfDirective | Kind::ForDirective => {
            pattern.text() == code.text()
        }
        Kind::Interpolation => {
            strips_before(pattern) == strips_before(code) && strips_after(pattern) == strips_after(code)
        }
        _ => true,
    }
}

/// Binds a hole to code. One that is bound already must agree: `f($x, $x)` matches `f(a, a)` and not `f(a, b)`.
fn bind<'a>(name: &'a str, pattern: Node<'a>, code: Node<'a>, holes: &mut Holes<'a>) -> bool {
    if pattern.kind() != Kind::Variable && is_key(code) {
        return name == Hole::WILDCARD || holes.bind_name(name, &code.string().unwrap_or_default());
    }
    if !code.stands_alone() {
        return false;
    }
    match holes.get(name) {
        None => {
            holes.bind(name, Value::Code(code));
            true
        }
        Some(Value::Code(bound)) => same(*bound, code),
        Some(Value::Name(bound)) => code.peeled().kind() == Kind::Variable && code.peeled().text() == bound,
        Some(bound) => bound.code().zip(literal(code).code()).is_some_and(|(bound, found)| bound.text == found.text),
    }
}
