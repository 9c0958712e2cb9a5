//! Evaluates HCL as far as it can be known. What cannot be known is [`Value::Unknown`].

use unicode_normalization::UnicodeNormalization;

use super::{Value, same};
use crate::syntax::{Kind, Node, Operator};

/// Longer strings are taken as unknown, so that doubling locals cannot fill memory.
const MAX_TEXT: usize = 1 << 16;

/// Terraform's numbers are exact, and a float holds this many digits.
const MAX_DIGITS: usize = 15;

/// What names and functions mean.
pub(crate) trait Scope<'a> {
    /// Whether the code is a codemod's, which compares values by their contents. Otherwise Terraform evaluates it too,
    /// and a result that may differ from Terraform's is unknown.
    fn is_codemod(&self) -> bool {
        false
    }

    /// The value of a variable, traversal or call, if this scope gives it one.
    fn lookup(&self, node: Node<'a>) -> Option<Value<'a>>;

    /// The value of captured code.
    fn resolve(&self, code: Node<'a>) -> Value<'a> {
        literal(code)
    }

    fn is_never_null(&self, code: Node<'a>) -> bool {
        is_never_null(code, &|_| false)
    }

    /// Whether code whose value is unknown is seen to give a string.
    fn is_string(&self, _code: Node<'a>) -> bool {
        false
    }

    /// `value` as data rather than as code.
    fn plain(&self, value: Value<'a>) -> Value<'a> {
        value.node().map_or(value, |code| self.resolve(code))
    }
}

/// The scope in which no name means anything.
pub(crate) struct Nothing;

impl<'a> Scope<'a> for Nothing {
    fn lookup(&self, _: Node<'a>) -> Option<Value<'a>> {
        None
    }
}

/// The value of code that needs nothing else to be known.
pub(crate) fn literal(code: Node<'_>) -> Value<'_> {
    evaluate(code, &Nothing)
}

/// Whether the form of `code` rules out null. `reference` answers for names and calls.
pub(crate) fn is_never_null<'a>(code: Node<'a>, reference: &dyn Fn(Node<'a>) -> bool) -> bool {
    let code = code.peeled();
    match code.kind() {
        Kind::Null => false,
        Kind::Conditional => code
            .as_conditional()
            .is_some_and(|conditional| conditional.arms().into_iter().all(|arm| is_never_null(arm, reference))),
        Kind::Variable | Kind::Call { .. } => reference(code),
        step if step.is_step() => reference(code),
        _ => true,
    }
}

/// The value of `node`, in which `scope` gives names and calls their meaning.
pub(crate) fn evaluate<'a>(node: Node<'a>, scope: &dyn Scope<'a>) -> Value<'a> {
    let node = if node.kind() == Kind::Parens { node.peeled() } else { node };
    let operand = |position| node.child(position).map_or(Value::Unknown, |child| evaluate(child, scope));
    // An operand may be captured code. This is its value.
    let data = |position| scope.plain(operand(position));
    match node.kind() {
        Kind::Null => Value::Null,
        Kind::Bool => Value::Bool(node.text() == "true"),
        Kind::Number if !scope.is_codemod() && may_be_rounded(node.text()) => Value::Unknown,
        Kind::Number => node.text().parse().map_or(Value::Unknown, Value::Number),
        Kind::String => node.string().map(|text| normalised(text.into_owned(), scope)).into(),
        Kind::Template if node.wrapped().is_some() => match evaluate(node.peeled(), scope) {
            Value::Name(name) => Value::Text(name),
            value => value,
        },
        Kind::Template => template(node, scope).map(|text| normalised(text, scope)).into(),
        Kind::List => Value::List(node.children().map(|element| evaluate(element, scope)).collect()),
        Kind::Object => node
            .children()
            .map(|entry| entry_of(entry, scope))
            .collect::<Option<_>>()
            .map_or(Value::Unknown, Value::Map),
        Kind::Not => data(0).truth().map(|truth| !truth).into(),
        Kind::Negate => data(0).number().map_or(Value::Unknown, |number| Value::Number(-number)),
        Kind::Conditional => conditional(node, scope).unwrap_or(Value::Unknown),
        Kind::Binary(operator @ (Operator::And | Operator::Or)) => {
            logical(operator, data(0).truth(), || data(1).truth()).into()
        }
        Kind::Binary(Operator::Equal) => compare(&operand(0), &operand(1), scope).into(),
        Kind::Binary(Operator::NotEqual) => compare(&operand(0), &operand(1), scope).map(|equal| !equal).into(),
        Kind::Binary(operator) => match data(0).number().zip(data(1).number()) {
            Some((left, right)) if scope.is_codemod() => arithmetic(operator, left, right),
            Some((left, right)) => exact_arithmetic(operator, left, right),
            None => Value::Unknown,
        },
        Kind::GetAttr if !node.splats_over(Kind::GetAttr) => {
            scope.lookup(node).unwrap_or_else(|| member(data(0), &Value::Text(node.name().to_owned())))
        }
        Kind::Index | Kind::LegacyIndex if !node.splats_over(node.kind()) => {
            scope.lookup(node).unwrap_or_else(|| member(data(0), &data(1)))
        }
        _ => scope.lookup(node).unwrap_or(Value::Unknown),
    }
}

fn conditional<'a>(node: Node<'a>, scope: &dyn Scope<'a>) -> Option<Value<'a>> {
    let conditional = node.as_conditional()?;
    let truth = scope.plain(evaluate(conditional.condition, scope)).truth()?;
    let [if_true, if_false] = conditional.arms();
    let (chosen, other) = if truth { (if_true, if_false) } else { (if_false, if_true) };
    let value = evaluate(chosen, scope);
    // The arms get a type in common, so `true ? 1 : "auto"` is `"1"`.
    if scope.is_codemod() || !holds(&value, |part| matches!(part, Value::Number(_) | Value::Bool(_))) {
        return Some(value);
    }
    let other_value = evaluate(other, scope);
    let is_text = match other_value {
        Value::Unknown => is_template(other) || scope.is_string(other),
        _ => other_value.text().is_some(),
    };
    if is_text { value.interpolated().map(Value::Text) } else { Some(unified(value, &other_value)) }
}

/// Whether a value, or any part of it, is of some sort.
fn holds(value: &Value<'_>, is_of_sort: fn(&Value<'_>) -> bool) -> bool {
    match value {
        Value::List(elements) => elements.iter().any(|element| holds(element, is_of_sort)),
        Value::Map(entries) => entries.iter().any(|(_, entry)| holds(entry, is_of_sort)),
        _ => is_of_sort(value),
    }
}

/// The chosen arm, without the parts that the other arm may turn into strings.
fn unified<'a>(value: Value<'a>, other: &Value<'a>) -> Value<'a> {
    match value {
        Value::List(elements) => Value::List(elements.into_iter().map(|element| unified(element, other)).collect()),
        Value::Map(entries) => {
            let entry = |(key, entry): (String, Value<'a>)| {
                let entry = unified(entry, other.field(&key).unwrap_or(other));
                (key, entry)
            };
            Value::Map(entries.into_iter().map(entry).collect())
        }
        Value::Number(_) | Value::Bool(_) if holds(other, |part| part.text().is_some()) => Value::Unknown,
        _ => value,
    }
}

/// Terraform composes letters with their accents, so that both spellings of `é` are equal.
fn normalised(text: String, scope: &dyn Scope<'_>) -> String {
    if text.is_ascii() || scope.is_codemod() { text } else { text.nfc().collect() }
}

fn is_template(code: Node<'_>) -> bool {
    matches!(code.peeled().kind(), Kind::Template | Kind::Heredoc)
}

/// `==`. Terraform also compares types, which a [`Value`] does not keep. This is false for every `list(string)`:
///
/// ```hcl
/// var.zones == []
/// ```
fn compare<'a>(left: &Value<'a>, right: &Value<'a>, scope: &dyn Scope<'a>) -> Option<bool> {
    let is_equal = equal(left, right, scope)?;
    let rests_on_type = match left {
        _ if scope.is_codemod() => false,
        Value::List(_) | Value::Map(_) => is_equal,
        // An arm that is out of sight may have made a string of a number.
        _ => !is_equal && left.interpolated().is_some() && left.interpolated() == right.interpolated(),
    };
    (!rests_on_type).then_some(is_equal)
}

/// `&&` or `||`, which one side can decide: `unknown || true` is true, and `unknown || false` is unknown.
fn logical(operator: Operator, left: Option<bool>, right: impl FnOnce() -> Option<bool>) -> Option<bool> {
    let decisive = operator == Operator::Or;
    if left == Some(decisive) {
        return left;
    }
    let right = right()?;
    if left.is_some() || right == decisive { Some(right) } else { None }
}

fn template<'a>(node: Node<'a>, scope: &dyn Scope<'a>) -> Option<String> {
    let part = |part: Node<'a>| match part.kind() {
        Kind::Text => part.string().map(String::from),
        Kind::Interpolation if !part.text().contains('~') => {
            scope.plain(evaluate(part.child(0)?, scope)).interpolated()
        }
        _ => None,
    };
    node.children().map(part).collect::<Option<String>>().filter(|text| text.len() <= MAX_TEXT)
}

fn entry_of<'a>(entry: Node<'a>, scope: &dyn Scope<'a>) -> Option<(String, Value<'a>)> {
    let entry = entry.as_attribute()?;
    let key = match entry.key.string() {
        Some(key) => key.into_owned(),
        None => scope.plain(evaluate(entry.key, scope)).interpolated()?,
    };
    Some((key, evaluate(entry.value, scope)))
}

fn member<'a>(collection: Value<'a>, key: &Value<'a>) -> Value<'a> {
    let Some(key) = key.interpolated() else { return Value::Unknown };
    let found = match collection {
        Value::Map(entries) => entries.into_iter().rfind(|(name, _)| *name == key).map(|(_, value)| value),
        Value::List(elements) => key.parse().ok().and_then(|index| elements.into_iter().nth(index)),
        _ => None,
    };
    found.unwrap_or(Value::Unknown)
}

/// Whether a number is written with more digits than a float holds, or may be too small for one.
fn may_be_rounded(number: &str) -> bool {
    number.len() > MAX_DIGITS || number.contains("e-")
}

/// Unknown where a float may have rounded, as in `0.1 * 3`.
fn exact_arithmetic<'a>(operator: Operator, left: f64, right: f64) -> Value<'a> {
    let is_whole = |number: f64| Value::Number(number).interpolated().is_some();
    match arithmetic(operator, left, right) {
        Value::Number(result) if ![left, right, result].into_iter().all(is_whole) => Value::Unknown,
        // Two numbers that are too large may have been rounded to the same float.
        _ if !is_whole(left.trunc()) || !is_whole(right.trunc()) => Value::Unknown,
        result => result,
    }
}

fn arithmetic<'a>(operator: Operator, left: f64, right: f64) -> Value<'a> {
    match operator {
        Operator::Less => Value::Bool(left < right),
        Operator::AtMost => Value::Bool(left <= right),
        Operator::Greater => Value::Bool(left > right),
        Operator::AtLeast => Value::Bool(left >= right),
        Operator::Add => Value::Number(left + right),
        Operator::Subtract => Value::Number(left - right),
        Operator::Multiply => Value::Number(left * right),
        Operator::Divide if right != 0.0 => Value::Number(left / right),
        Operator::Remainder if right != 0.0 => Value::Number(left % right),
        _ => Value::Unknown,
    }
}

/// `None` if it cannot be known. Captured code equals the same code, whatever its value is.
pub(crate) fn equal<'a>(left: &Value<'a>, right: &Value<'a>, scope: &dyn Scope<'a>) -> Option<bool> {
    match (left, right) {
        (Value::Code(left), Value::Code(right)) if same(*left, *right) => Some(true),
        (Value::Code(code), Value::Null) | (Value::Null, Value::Code(code)) if scope.is_never_null(*code) => {
            Some(false)
        }
        (Value::Code(code), Value::Name(name)) | (Value::Name(name), Value::Code(code)) if code.text() == name => {
            Some(true)
        }
        (Value::Code(code), other) | (other, Value::Code(code)) => equal(&scope.resolve(*code), other, scope),
        (Value::Unknown | Value::OpenList(_), _) | (_, Value::Unknown | Value::OpenList(_)) => None,
        (Value::Null, Value::Null) => Some(true),
        (Value::Bool(left), Value::Bool(right)) => Some(left == right),
        (Value::Number(left), Value::Number(right)) => Some(left == right),
        (Value::List(left), Value::List(right)) if left.len() == right.len() => {
            let answers: Vec<_> = left.iter().zip(right).map(|(left, right)| equal(left, right, scope)).collect();
            if answers.contains(&Some(false)) {
                Some(false)
            } else if answers.contains(&None) {
                None
            } else {
                Some(true)
            }
        }
        (Value::Map(left), Value::Map(right)) if left.len() == right.len() => left.is_empty().then_some(true),
        _ => Some(left.text().is_some() && left.text() == right.text()),
    }
}
