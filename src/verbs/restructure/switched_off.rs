//! Values that Terraform would reject once it can see them.

use crate::pattern::Value;
use crate::syntax::{Kind, Node};
use crate::terraform::flow::{self, Received};
use crate::terraform::{Address, AddressKind, Call, Route, block};

/// Terraform checks a block even if it has no instance, with the values of locals but not those of variables. A value
/// that only means "not in use" would fail that check.
///
/// ```hcl
/// count  = length(var.zones) > 0 ? 1 : 0
/// zone   = var.zones[0]                      # an error, once this is a local that is `[]`
/// ```
pub(super) fn may_be_rejected<'a>(call: Call<'a>, received: &Received<'a>, readers: &[Node<'a>]) -> bool {
    let name = received.variable.block.label(0);
    let means_none = call.argument(name).is_none() || is_blank(&call.caller.constant(received.value));
    if !means_none && !is_constant(received.value) {
        return false;
    }
    let address = Address::named(AddressKind::Variable, name);
    readers.iter().any(|reader| {
        let mut settings = block::items(*reader).filter(|item| !matches!(item.name(), "count" | "for_each"));
        let may_be_off = is_switched_off(call, *reader).unwrap_or(means_none);
        may_be_off && settings.any(|setting| flow::refers_to(call.callee, setting, &address))
    })
}

pub(super) fn is_constant(value: Node<'_>) -> bool {
    !value.descendants().any(|node| matches!(node.kind(), Kind::Variable | Kind::Call { .. }))
}

fn is_blank(value: &Value<'_>) -> bool {
    match value {
        Value::Null | Value::Bool(false) => true,
        Value::Number(number) => *number <= 0.0,
        Value::Text(text) => text.is_empty(),
        Value::List(elements) => elements.is_empty(),
        Value::Map(entries) => entries.is_empty(),
        _ => false,
    }
}

/// Whether a block has no instance in this call. `None` if that is not known.
fn is_switched_off<'a>(call: Call<'a>, block: Node<'a>) -> Option<bool> {
    let Some(instances) = ["count", "for_each"].into_iter().find_map(|name| call.callee.attribute(block, name)) else {
        return Some(false);
    };
    let instances = Route { calls: vec![call], module: call.callee }.constant(instances);
    instances.code().map(|_| is_blank(&instances))
}
