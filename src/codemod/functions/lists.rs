//! Functions of lists.

use super::Takes::{Any, List};
use super::{Arguments, Function, answer, any, function};
use crate::pattern::{self, Value};
use crate::syntax::{Kind, Node};

pub(super) const ALL: &[Function] = &[
    function("anytrue", &[List], |call| answer(any(truths(call).into_iter())?)).named_as_in_terraform(),
    function("alltrue", &[List], |call| answer(!any(truths(call).into_iter().map(|truth| Some(!truth?)))?))
        .named_as_in_terraform(),
    function("one", &[List], one).named_as_in_terraform(),
    function("length", &[Any], length).named_as_in_terraform(),
    function("contains", &[List, Any], contains).named_as_in_terraform(),
    function("elements", &[Any], elements),
    function("other_than", &[List, Any], other_than),
];

fn truths(call: &Arguments<'_, '_>) -> Vec<Option<bool>> {
    call.data(0).elements().iter().map(|element| call.scope.plain(element.clone()).truth()).collect()
}

fn one<'a>(call: &Arguments<'_, 'a>) -> Option<Value<'a>> {
    match call.data(0).elements() {
        [] => Some(Value::Null),
        [only] => Some(only.clone()),
        _ => None,
    }
}

fn length<'a>(call: &Arguments<'_, 'a>) -> Option<Value<'a>> {
    let length = match call.data(0) {
        Value::List(elements) => elements.len(),
        Value::Map(entries) => entries.len(),
        _ => return None,
    };
    Some(Value::Number(u32::try_from(length).ok()?.into()))
}

fn contains<'a>(call: &Arguments<'_, 'a>) -> Option<Value<'a>> {
    let wanted = call.value(1);
    answer(any(call.data(0).elements().iter().map(|element| pattern::equal(element, &wanted, call.scope)))?)
}

fn elements<'a>(call: &Arguments<'_, 'a>) -> Option<Value<'a>> {
    match call.value(0).node().map(Node::peeled) {
        Some(list) if list.kind() == Kind::List => Some(Value::List(list.children().map(Value::Code).collect())),
        _ => Some(call.data(0)),
    }
}

fn other_than<'a>(call: &Arguments<'_, 'a>) -> Option<Value<'a>> {
    let unwanted = call.value(1);
    let differs = |element: &&Value<'a>| pattern::equal(element, &unwanted, call.scope) == Some(false);
    Some(Value::List(call.data(0).elements().iter().filter(differs).cloned().collect()))
}
