//! Evaluates a `for` in a condition.

use crate::pattern::{Scope, Value, evaluate};
use crate::syntax::{ForExpression, Kind, Node};

/// The value of a `for`'s variable, for one element.
pub(super) struct Binding<'a> {
    pub name: &'a str,
    pub value: Value<'a>,
}

struct Element<'a> {
    key: Value<'a>,
    value: Value<'a>,
}

/// Evaluates an expression while some variables are bound.
type Within<'w, 'a> = &'w dyn Fn(&[Binding<'a>], Node<'a>) -> Value<'a>;

/// `None` if nothing is known of the result.
pub(super) fn repeat<'a>(each: ForExpression<'a>, scope: &dyn Scope<'a>, within: Within<'_, 'a>) -> Option<Value<'a>> {
    let collection = opened(evaluate(each.collection, scope), scope);
    let mut may_have_more = matches!(collection, Value::OpenList(_));
    let mut results = Vec::new();
    for element in elements(collection)? {
        let mut bindings = vec![Binding { name: each.value_name.text(), value: element.value }];
        bindings.extend(each.key_name.map(|name| Binding { name: name.text(), value: element.key }));
        let truth = |condition| scope.plain(within(&bindings, condition)).truth();
        match each.condition.map_or(Some(true), truth) {
            Some(true) => results.push(Element {
                key: each.key.map_or(Value::Null, |key| scope.plain(within(&bindings, key))),
                value: within(&bindings, each.value),
            }),
            Some(false) => {}
            None => may_have_more = true,
        }
    }
    if each.key.is_none() {
        return Some(Value::list(results.into_iter().map(|result| result.value).collect(), may_have_more));
    }
    if may_have_more {
        return None;
    }
    let entry = |Element { key, value }| Some((key.interpolated()?, value));
    Some(Value::Map(results.into_iter().map(entry).collect::<Option<_>>()?))
}

/// The elements of a list that is written out stay code, so that `like` and `origins` can look at them.
fn opened<'a>(collection: Value<'a>, scope: &dyn Scope<'a>) -> Value<'a> {
    match collection.node().map(Node::peeled) {
        Some(list) if list.kind() == Kind::List => Value::List(list.children().map(Value::Code).collect()),
        _ => scope.plain(collection),
    }
}

/// Null has none, so that an argument which is not set needs no test of its own.
fn elements(collection: Value<'_>) -> Option<Vec<Element<'_>>> {
    let values = match collection {
        Value::Null => Vec::new(),
        Value::List(values) => values,
        Value::OpenList(mut values) => {
            values.pop();
            values
        }
        Value::Map(entries) => {
            return Some(entries.into_iter().map(|(key, value)| Element { key: Value::Text(key), value }).collect());
        }
        _ => return None,
    };
    Some((0..).zip(values).map(|(index, value)| Element { key: Value::Number(f64::from(index)), value }).collect())
}
