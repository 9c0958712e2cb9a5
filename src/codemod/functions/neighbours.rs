//! Functions of the resources that use the selected block, and that it uses.

use super::Takes::{Any, List, OptionalList, Text};
use super::arguments::block_record;
use super::block::attribute;
use super::{Arguments, Function, answer, function};
use crate::pattern::{self, Value};
use crate::syntax::{Kind, Node};
use crate::terraform::flow::{self, Consumer};
use crate::terraform::{Address, Located, block};

pub(super) const ALL: &[Function] = &[
    function("users", &[OptionalList], users),
    function("resources", &[Text], resources),
    function("used_by", &[List, OptionalList], |call| answer(any_user(call, |_| true)?)),
    function("used_outside_by", &[List, OptionalList], |call| {
        answer(any_user(call, |user| user.module != call.module())?)
    }),
    function("always_used_by", &[List, OptionalList], always_used_by),
    function("uses", &[List], uses),
    function("any_dependency", &[Text, Any], any_dependency),
];

fn users<'a>(call: &Arguments<'_, 'a>) -> Option<Value<'a>> {
    let through = call.data(0);
    let mut may_have_more = false;
    let found = flow::consumers(call.module(), &call.address()?, &|used| is_among(used, &through));
    let mut records = Vec::new();
    for Located { module, node } in found.seen(|_| may_have_more = true) {
        let argument = [("argument", Value::Text(argument_path(node).join(".")))];
        // An override holds only a part of the resource.
        let block = module.parts(node.top()).first().copied().unwrap_or(node.top());
        records.push(block_record(Located { module, node: block }, &argument));
    }
    Some(Value::list(records, may_have_more))
}

fn resources<'a>(call: &Arguments<'_, 'a>) -> Option<Value<'a>> {
    let module = call.module();
    let type_name = call.text(0)?;
    let blocks = module.resources(&type_name).filter(|block| module.parts(*block).first() == Some(block));
    let may_have_more = !module.unread_code_with(&["resource", &type_name]).is_empty();
    Some(Value::list(blocks.map(|node| block_record(Located { module, node }, &[])).collect(), may_have_more))
}

fn argument_path(used: Node<'_>) -> Vec<String> {
    block::enclosing_argument(used).map(|(argument, _)| block::path_of(argument)).unwrap_or_default()
}

/// Each of `wanted` is a type, and then any names that the path of the argument must have.
fn is_among(used: Node<'_>, wanted: &Value<'_>) -> bool {
    let path = argument_path(used);
    wanted.elements().iter().filter_map(Value::text).any(|wanted| {
        let mut names = wanted.split('.');
        // What a resource iterates over may reach any of its arguments.
        names.next() == Some(used.top().label(0))
            && (path == ["for_each"] || names.all(|name| path.iter().any(|step| step == name)))
    })
}

/// Unknown if no user in sight passes the test, and the block's values go to a module that is out of sight.
fn any_user<'a>(call: &Arguments<'_, 'a>, test: impl Fn(&Consumer<'a>) -> bool) -> Option<bool> {
    let wanted = call.data(0);
    let through = call.data(1);
    let users = flow::consumers(call.module(), &call.address()?, &|used| is_among(used, &through));
    users.any(|user| is_among(user.node, &wanted) && test(user))
}

fn always_used_by<'a>(call: &Arguments<'_, 'a>) -> Option<Value<'a>> {
    let module = call.module();
    let is_optional =
        |node: Node<'a>| node.kind() == Kind::Conditional || block::is_dynamic(node) || module.is_repeated(node);
    let is_certain = |user: &Consumer<'a>| user.module == module && !user.node.ancestors().any(is_optional);
    // Its own module is all in sight.
    answer(!module.is_repeated(call.top()?) && any_user(call, is_certain) == Some(true))
}

fn uses<'a>(call: &Arguments<'_, 'a>) -> Option<Value<'a>> {
    let top = call.top()?;
    let wanted = call.data(0);
    for Located { module, node } in flow::upstream(call.module(), top) {
        let address = Address::of(node)?;
        // Being upstream may be a matter of order only, so the value is followed down again.
        if wanted.elements().iter().any(|name| name.text() == Some(&address.type_name))
            && flow::consumers(module, &address, &|_| false).any(|user| user.node.top() == top) == Some(true)
        {
            return answer(true);
        }
    }
    answer(false)
}

fn any_dependency<'a>(call: &Arguments<'_, 'a>) -> Option<Value<'a>> {
    let path = call.path(0)?;
    let wanted = call.data(1);
    // Nearly always no resource has the setting at all, and that is far quicker to tell.
    let name = path.last()?;
    if !call.module().planned_with().iter().any(|module| module.mentions([name.as_str()])) {
        return answer(false);
    }
    let mut values = flow::upstream(call.module(), call.top()?)
        .into_iter()
        .filter_map(|found| attribute(found.module, found.node, &path));
    answer(values.any(|value| pattern::equal(&value, &wanted, &pattern::Nothing) == Some(true)))
}
