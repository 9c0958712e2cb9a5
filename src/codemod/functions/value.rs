//! Functions of values and of captured code.

use super::Takes::{self, Any, Code, Text};
use super::{Arguments, Function, Shape, answer, any, function};
use crate::pattern::{self, Hole, Holes, Value};
use crate::syntax::{Kind, Node};
use crate::terraform::flow::{self, Mark, Marked, Origin, Type};
use crate::terraform::{Address, block, reference};
use crate::verbs::{Subject, spliced_strings};

pub(super) const ALL: &[Function] = &[
    function("surely", &[Any], |call| answer(call.data(0).truth() == Some(true))),
    function("literal", &[Any], |call| {
        answer(call.value(0).node().map_or_else(|| call.value(0), pattern::literal).code().is_some())
    }),
    function("is_text", &[Any], |call| {
        answer(
            call.value(0).text().is_some()
                || call.value(0).node().is_some_and(|code| call.module().type_of(code) == Type::String),
        )
    }),
    function("is_list", &[Any], is_list),
    function("is_sensitive", &[Any], is_sensitive),
    function("may_be_empty", &[Any], may_be_empty),
    function("sometimes_null", &[Any], |call| {
        answer(match call.value(0) {
            Value::Code(code) => call.module().is_sometimes_null(code),
            value => matches!(value, Value::Null),
        })
    }),
    function("tried", &[], |call| {
        answer(matches!(call.site.subject, Subject::Match(node) if reference::is_tried(node)))
    }),
    function("spliced", &[], spliced).giving_code(),
    function("code", &[], |call| Some(Value::Text(matched(call)?.on_one_line()))).giving_code(),
    function("holder", &[], holder),
    function("like", &[Any, Code], like),
    function("refers_to", &[Any, Text], refers_to),
    function("origins", &[Any], list_origins),
    function("any_origin", &[Any, Takes::Shape], |call| answer(origins(call)?.contains(&Some(true)))),
    function("all_origins", &[Any, Takes::Shape], |call| {
        answer(!any(origins(call)?.into_iter().map(|fits| Some(!fits?)))?)
    }),
    function("any_ingredient", &[Any, Takes::Shape], |call| answer(ingredients(call)?.contains(&true))),
    function("all_ingredients", &[Any, Takes::Shape], |call| answer(!ingredients(call)?.contains(&false))),
];

fn matched<'a>(call: &Arguments<'_, 'a>) -> Option<Node<'a>> {
    if let Subject::Match(node) = call.site.subject { Some(node) } else { None }
}

fn spliced<'a>(call: &Arguments<'_, 'a>) -> Option<Value<'a>> {
    Some(Value::List(spliced_strings(call.module(), matched(call)?).into_iter().map(Value::Code).collect()))
}

fn holder<'a>(call: &Arguments<'_, 'a>) -> Option<Value<'a>> {
    let item = matched(call)?.ancestors().find(|outer| outer.kind().is_item())?;
    Some(Value::Text(block::path_of(item).join(".")))
}

fn is_list<'a>(call: &Arguments<'_, 'a>) -> Option<Value<'a>> {
    match call.value(0) {
        Value::Code(code) => answer(call.module().type_of(code).is_sequence()),
        value => answer(matches!(value, Value::List(_) | Value::OpenList(_))),
    }
}

fn is_sensitive<'a>(call: &Arguments<'_, 'a>) -> Option<Value<'a>> {
    match call.value(0) {
        Value::Code(code) => match call.module().marked(code, Mark::Sensitive) {
            Marked::No => answer(false),
            Marked::Unknown => None,
            Marked::Possibly | Marked::ForSomeCaller | Marked::Always => answer(true),
        },
        Value::Unknown => None,
        _ => answer(false),
    }
}

fn may_be_empty<'a>(call: &Arguments<'_, 'a>) -> Option<Value<'a>> {
    match call.value(0) {
        Value::Code(code) => answer(call.module().may_be_empty_text(code)),
        value => answer(value.text()?.is_empty()),
    }
}

fn like<'a>(call: &Arguments<'_, 'a>) -> Option<Value<'a>> {
    let shape = call.written(1)?;
    let Some(code) = call.value(0).node() else { return answer(false) };
    let mut holes = call.holes_in(shape);
    // The same spelling is not the same value where a `for` takes over a name on one side only.
    for name in shape.descendants().filter(|node| node.kind() == Kind::Variable) {
        let is_rebound = match Hole::of(name) {
            Some(hole) => {
                let captured = holes.get(hole.name()).and_then(Value::node);
                captured.is_some_and(|captured| reference::rebound_name(captured, code).is_some())
            }
            None => {
                matches!(name.text(), "count" | "each" | "local" | "var")
                    && reference::binder_at(code, name.text()).is_some()
            }
        };
        if is_rebound {
            return answer(false);
        }
    }
    answer(pattern::matches(shape, code, &mut holes))
}

fn refers_to<'a>(call: &Arguments<'_, 'a>) -> Option<Value<'a>> {
    let address = Address::parse(&call.text(1)?)?;
    answer(call.value(0).node().is_some_and(|code| flow::refers_to(call.module(), code, &address)))
}

fn is_reference(shape: &Shape, names: &[String]) -> bool {
    let Shape::Reference(path) = shape else { return false };
    let mut pairs = path.segments().iter().zip(names);
    path.segments().len() == names.len() && pairs.all(|(segment, name)| segment.accepts(name, &mut Holes::default()))
}

/// For each attribute of a provider that goes into a value, whether it has the shape.
fn ingredients(call: &Arguments<'_, '_>) -> Option<Vec<bool>> {
    let wanted = call.shapes.get(&call.text(1)?)?;
    let found = match call.value(0) {
        Value::Code(code) => flow::ingredients(call.module(), code),
        Value::Unknown => return None,
        _ => Vec::new(),
    };
    Some(found.iter().map(|names| wanted.iter().any(|shape| is_reference(shape, names))).collect())
}

/// For each origin of a value, whether it has the shape. One that is out of sight is unknown.
fn origins<'a>(call: &Arguments<'_, 'a>) -> Option<Vec<Option<bool>>> {
    let wanted = call.shapes.get(&call.text(1)?)?;
    let fits = |origin: Origin| match origin {
        Origin::Text(text) | Origin::Secret(text) => {
            wanted.iter().any(|shape| matches!(shape, Shape::Text(regex) if regex.is_match(&text)))
        }
        Origin::Reference(names) => wanted.iter().any(|shape| is_reference(shape, &names)),
    };
    let stops_at = |names: &[String]| call.shapes.values().flatten().any(|shape| is_reference(shape, names));
    let mut answers = Vec::new();
    for element in call.value(0).elements() {
        let Value::Code(code) = element else {
            answers.push(element.interpolated().map(|text| fits(Origin::Text(text))));
            continue;
        };
        let seen = flow::origins(call.module(), *code, &stops_at).seen(|_| answers.push(None));
        answers.extend(seen.into_iter().map(|origin| Some(fits(origin))));
    }
    Some(answers)
}

fn list_origins<'a>(call: &Arguments<'_, 'a>) -> Option<Value<'a>> {
    let is_of_provider = |names: &[String]| !names.first().is_some_and(|first| first == "var" || first == "local");
    let mut may_have_more = false;
    let mut seen = Vec::new();
    for element in call.value(0).elements() {
        match (element.node(), element.interpolated()) {
            (Some(code), _) => {
                seen.extend(flow::origins(call.module(), code, &is_of_provider).seen(|_| may_have_more = true));
            }
            (None, Some(text)) => seen.push(Origin::Text(text)),
            (None, None) => may_have_more = true,
        }
    }
    let mut records = Vec::new();
    for origin in seen {
        let (text, reference) = match origin {
            Origin::Text(text) => (Value::Text(text), Value::Null),
            Origin::Reference(names) => (Value::Null, Value::Text(names.join("."))),
            // A rule could print it, or copy it to another file.
            Origin::Secret(_) => (Value::Unknown, Value::Null),
        };
        records.push(Value::Map(vec![("text".to_owned(), text), ("reference".to_owned(), reference)]));
    }
    Some(Value::list(records, may_have_more))
}
