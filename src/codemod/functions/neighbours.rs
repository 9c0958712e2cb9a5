//! Functions of the resources that use the selected block, and that it uses.

use super::Takes::{Any, List, OptionalList, Text};
use super::block::attribute;
use super::{Arguments, Function, answer, function};
use crate::pattern::{self, Value};
use crate::syntax::{Kind, Node};
use crate::terraform::{Address, Module, block, dependency};

pub(super) const ALL: &[Function] = &[
    function("used_by", &[List, OptionalList], |call| answer(!users(call)?.is_empty())),
    function("used_outside_by", &[List, OptionalList], |call| {
        answer(users(call)?.iter().any(|(user, _)| *user != call.module()))
    }),
    function("always_used_by", &[List, OptionalList], always_used_by),
    function("uses", &[List], uses),
    function("any_dependency", &[Text, Any], any_dependency),
];

/// Each of `wanted` is a type, and then any names that the path of the argument must have.
fn is_among(used: Node<'_>, wanted: &Value<'_>) -> bool {
    let path = block::enclosing_argument(used).map(|(argument, _)| block::path_of(argument)).unwrap_or_default();
    wanted.elements().iter().filter_map(Value::text).any(|wanted| {
        let mut names = wanted.split('.');
        // What a resource iterates over may reach any of its arguments.
        names.next() == Some(used.top().label(0))
            && (path == ["for_each"] || names.all(|name| path.iter().any(|step| step == name)))
    })
}

fn users<'a>(call: &Arguments<'_, 'a>) -> Option<Vec<(Module<'a>, Node<'a>)>> {
    let (wanted, through) = (call.data(0), call.data(1));
    let mut uses = dependency::downstream(call.module(), call.address()?, &|used| is_among(used, &through));
    uses.retain(|(_, used)| is_among(*used, &wanted));
    Some(uses)
}

fn always_used_by<'a>(call: &Arguments<'_, 'a>) -> Option<Value<'a>> {
    let module = call.module();
    let is_optional =
        |node: Node<'a>| node.kind() == Kind::Conditional || block::is_dynamic(node) || module.is_repeated(node);
    let is_certain = |(user, used): (Module<'a>, Node<'a>)| user == module && !used.ancestors().any(is_optional);
    answer(!module.is_repeated(call.top()?) && users(call)?.into_iter().any(is_certain))
}

fn uses<'a>(call: &Arguments<'_, 'a>) -> Option<Value<'a>> {
    let (top, wanted) = (call.top()?, call.data(0));
    let sources = dependency::upstream(call.module(), top)
        .into_iter()
        .filter_map(|(module, block)| Some((module, Address::of(block)?)));
    let sources =
        sources.filter(|(_, address)| wanted.elements().iter().any(|kind| kind.text() == Some(&address.type_name)));
    answer(
        sources
            .flat_map(|(module, address)| dependency::downstream(module, address, &|_| false))
            .any(|(_, used)| used.top() == top),
    )
}

fn any_dependency<'a>(call: &Arguments<'_, 'a>) -> Option<Value<'a>> {
    let (path, wanted) = (call.path(0)?, call.data(1));
    let mut values = dependency::upstream(call.module(), call.top()?)
        .into_iter()
        .filter_map(|(module, block)| attribute(module, block, &path));
    answer(values.any(|value| pattern::equal(&value, &wanted, &pattern::Nothing) == Some(true)))
}
