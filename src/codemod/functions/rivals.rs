//! Functions that find what keeps a resource from settling. They give only what is sure, so a list is never open.

use super::Takes::{List, OptionalBlock, OptionalList, Text};
use super::arguments::block_record;
use super::{Arguments, Function, answer, function};
use crate::pattern::Value;
use crate::syntax::Node;
use crate::terraform::flow::{self, Link};
use crate::terraform::{Located, block};
use crate::verbs::Subject;

pub(super) const ALL: &[Function] = &[
    function("attached", &[Text, List], |call| search(call, flow::attached)),
    function("rivals", &[Text, List], |call| search(call, flow::rivals)),
    function("takers", &[OptionalList], takers),
    function("is_last_segment", &[Text, OptionalBlock], is_last_segment),
];

type Search = for<'a> fn(Located<'a>, &str, &[Link<'_>]) -> Vec<Located<'a>>;

fn search<'a>(call: &Arguments<'_, 'a>, search: Search) -> Option<Value<'a>> {
    let wanted = call.data(1);
    let mut links = Vec::new();
    for element in wanted.elements() {
        let (type_name, argument) = element.text()?.split_once('.')?;
        links.push(Link { type_name, argument });
    }
    let found = search(Located { module: call.module(), node: call.top()? }, &call.text(0)?, &links);
    Some(Value::List(found.into_iter().map(|resource| block_record(resource, &[])).collect()))
}

fn takers<'a>(call: &Arguments<'_, 'a>) -> Option<Value<'a>> {
    let through = call.written(0).map(|_| call.data(0));
    let passes = |node: Node<'a>| match (&through, node.as_call()) {
        (Some(names), Some(function)) => names.elements().iter().any(|name| name.text() == Some(function.name)),
        _ => true,
    };
    let found = match call.site.subject {
        Subject::Match(matched) => flow::consumers_of_value(call.module(), matched, passes),
        Subject::Scope | Subject::Item(..) => flow::consumers(call.module(), &call.address()?, &|_| false).seen(drop),
    };
    let mut records = Vec::new();
    for Located { module, node } in found {
        let resource = Located { module, node: *module.parts(node.top()).first()? };
        let (argument, _) = block::enclosing_argument(node)?;
        if flow::may_exist(resource) {
            records.push(block_record(resource, &[("argument", Value::Text(block::path_of(argument).join(".")))]));
        }
    }
    Some(Value::List(records))
}

fn is_last_segment<'a>(call: &Arguments<'_, 'a>) -> Option<Value<'a>> {
    let Located { module, node } = call.block(1)?;
    let path = module.attribute(node, call.value(1).field("argument")?.text()?)?;
    let own = Located { module: call.module(), node: call.top()? };
    answer(flow::is_last_segment(own, &call.text(0)?, Located { module, node: path })?)
}
