//! Functions of what the selected block says.

use super::Takes::{OptionalBlock, Text};
use super::arguments::block_record;
use super::{Arguments, Function, answer, function};
use crate::pattern::Value;
use crate::syntax::{Kind, Node, edit};
use crate::terraform::flow::Reader;
use crate::terraform::{Cause, Located, Module, UsageKind, block, usages};
use crate::verbs::{Side, Site};

/// Nested `dynamic` blocks multiply. More blocks than this count as an unknown number.
const MAX_COPIES: usize = 1000;

pub(super) const ALL: &[Function] = &[
    function("has", &[Text, OptionalBlock], has),
    function("attr", &[Text, OptionalBlock], attr).giving_code(),
    function("blocks", &[Text, OptionalBlock], blocks).giving_code(),
    function("address", &[], |call| Some(Value::Name(call.address()?.to_string()))),
    function("type", &[], |call| Some(Value::Name(call.address()?.type_name))),
    function("name", &[], |call| Some(Value::Name(call.address()?.name))),
    function("json", &[], |call| answer(call.site.scope?.document().is_json())),
    function("is_dynamic", &[Text], |call| any_item(call, block::is_dynamic)),
    function("commented", &[Text], |call| {
        any_item(call, |item| !item.document().comments_in(edit::extent(item)).is_empty())
    }),
    function("comments", &[], comments),
    function("ignores", &[Text, OptionalBlock], ignores),
    function("is_trigger", &[], |call| {
        answer(usages(call.module(), &call.address()?).any(|usage| matches!(usage.kind, UsageKind::Trigger))?)
    }),
    function("read", &[Text], read),
    function("read_unseen", &[Text], read_unseen),
];

fn has<'a>(call: &Arguments<'_, 'a>) -> Option<Value<'a>> {
    let Located { module, node } = existing_block(call)?;
    answer(!items(module, node, &call.path(0)?)?.is_empty())
}

fn attr<'a>(call: &Arguments<'_, 'a>) -> Option<Value<'a>> {
    let Located { module, node } = existing_block(call)?;
    match attribute(module, node, &call.path(0)?)? {
        // The names in another module's code mean something else here.
        Value::Code(code) if module != call.module() => Some(module.constant(code)),
        value => Some(value),
    }
}

fn blocks<'a>(call: &Arguments<'_, 'a>) -> Option<Value<'a>> {
    let Located { module, node: outer } = call.block(1)?;
    let mut records = Vec::new();
    let mut may_have_more = false;
    for item in items(module, outer, &call.path(0)?)? {
        let outermost = item.ancestors().find(|above| above.parent_block() == Some(item.top()));
        if outermost.is_some_and(|outermost| module.is_overridden(outermost)) {
            continue;
        }
        let scopes = block::scopes(item);
        // Some blocks may be written as a list of objects, and that may be computed.
        may_have_more |= item.value().map(Node::peeled).is_some_and(|value| match value.kind() {
            Kind::List => value.children().count() > scopes.len(),
            Kind::Object | Kind::Null => false,
            _ => true,
        });
        let dynamic = [("dynamic", Value::Bool(item.ancestors().any(block::is_dynamic)))];
        let copies = copies(module, item, outer);
        may_have_more |= copies.is_none();
        for _ in 0..copies.unwrap_or(1) {
            records.extend(scopes.iter().map(|&node| block_record(Located { module, node }, &dynamic)));
        }
    }
    Some(Value::list(records, may_have_more))
}

/// How many blocks `item` stands for in one `outer`, if each `dynamic` on the way goes through a constant.
fn copies<'a>(module: Module<'a>, item: Node<'a>, outer: Node<'a>) -> Option<usize> {
    let mut copies = 1_usize;
    for dynamic in item.ancestors().filter(|above| block::is_dynamic(*above) && !above.contains(outer)) {
        copies = copies.saturating_mul(match module.constant(block::dynamic_setting(dynamic, "for_each")?) {
            Value::List(elements) => elements.len(),
            Value::Map(entries) => entries.len(),
            _ => return None,
        });
    }
    Some(copies).filter(|copies| *copies <= MAX_COPIES)
}

/// The block that a function is asked about. Nothing is known of one that a `dynamic` may never make.
fn existing_block<'a>(call: &Arguments<'_, 'a>) -> Option<Located<'a>> {
    let found = call.block(1)?;
    let selected = call.site.scope.filter(|scope| scope.top() == found.node.top());
    copies(found.module, found.node, selected.unwrap_or(found.node.top())).map(|_| found)
}

fn any_item<'a>(call: &Arguments<'_, 'a>, test: fn(Node<'a>) -> bool) -> Option<Value<'a>> {
    answer(call.module().find(call.site.scope?, &call.path(0)?).into_iter().any(test))
}

fn comments<'a>(call: &Arguments<'_, 'a>) -> Option<Value<'a>> {
    let top = call.top()?;
    let document = top.document();
    let comments: Vec<_> =
        document.comments_in(edit::extent(top)).iter().map(|span| span.of(document.text())).collect();
    Some(Value::Text(comments.join("\n")))
}

fn ignores<'a>(call: &Arguments<'_, 'a>) -> Option<Value<'a>> {
    let Located { module, node } = call.block(1)?;
    let top = node.top();
    let path = call.path(0)?;
    let mut settings = module.find(top, &["lifecycle", "ignore_changes"]).into_iter().filter_map(Node::value);
    let ignores_all = settings.any(|value| matches!(value.text(), "all" | "\"all\"" | "[\"*\"]"));
    answer(ignores_all || module.parts(top).into_iter().any(|part| !block::ignored_changes(part, &path).is_empty()))
}

fn read<'a>(call: &Arguments<'_, 'a>) -> Option<Value<'a>> {
    let (readers, causes) = readers(call)?;
    answer(!readers.is_empty() || causes.iter().any(|cause| *cause != Cause::SharedType))
}

fn read_unseen<'a>(call: &Arguments<'_, 'a>) -> Option<Value<'a>> {
    let (readers, causes) = readers(call)?;
    answer(readers.is_empty() && causes.contains(&Cause::Opaque))
}

/// The readers in sight, and why there may be others.
fn readers<'a>(call: &Arguments<'_, 'a>) -> Option<(Vec<Reader<'a>>, Vec<Cause>)> {
    let mut causes = Vec::new();
    let uses = Site::uses(call.module(), call.site.scope?, &call.path(0)?, Side::Reads);
    Some((uses.readers.seen(|unseen| causes.push(unseen.cause)), causes))
}

/// The items at a path, unless a computed value on the way hides them.
fn items<'a>(module: Module<'a>, scope: Node<'a>, path: &[String]) -> Option<Vec<Node<'a>>> {
    let found = module.find(scope, path);
    let is_computed = |item: Node<'a>| {
        item.value().is_some_and(|value| !matches!(value.peeled().kind(), Kind::Object | Kind::List | Kind::Null))
    };
    if found.is_empty() && (1..path.len()).flat_map(|length| module.find(scope, &path[..length])).any(is_computed) {
        return None;
    }
    Some(found)
}

pub(super) fn attribute<'a>(module: Module<'a>, scope: Node<'a>, path: &[String]) -> Option<Value<'a>> {
    let found = items(module, scope, path)?;
    let Some(&last) = found.last() else { return Some(Value::Null) };
    let is_repeated = found.iter().filter(|item| item.document().path() == last.document().path()).count() > 1;
    let in_dynamic = last.ancestors().any(|outer| block::is_dynamic(outer) && outer != scope && scope.contains(outer));
    last.value().filter(|_| !is_repeated && !in_dynamic).map(Value::Code)
}
