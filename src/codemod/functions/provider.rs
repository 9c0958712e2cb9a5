//! Functions of the selected block's provider configuration.

use super::Takes::Text;
use super::{Arguments, Function, answer, function};
use crate::pattern::Value;
use crate::terraform::{Address, Route, is_empty_provider, usages};
use crate::verbs::repoint::sole_difference;

pub(super) const ALL: &[Function] = &[
    function("configuration", &[], |call| Some(Value::Name(configuration(call)?.reference()))),
    function("provider", &[], |call| Some(Value::Text(call.module().provider_source(&configuration(call)?.type_name)))),
    function("configures", &[], configures),
    function("chosen", &[], chosen),
    function("settings", &[Text], settings),
    function("sole_difference", &[Text], |call| {
        sole_difference(call.module(), call.top()?, &call.text(0)?).or(Some(Value::Null))
    }),
];

/// The one that a resource asks for, or that a provider block is.
fn configuration(call: &Arguments<'_, '_>) -> Option<Address> {
    call.module().provider_of(call.top()?).or_else(|| call.address())
}

fn configures<'a>(call: &Arguments<'_, 'a>) -> Option<Value<'a>> {
    let provider = call.address()?;
    let is_filled =
        || provider.name.is_empty() || call.module().callers().iter().any(|caller| caller.passed(&provider).is_some());
    answer(!is_empty_provider(call.top()?) || !is_filled())
}

fn chosen<'a>(call: &Arguments<'_, 'a>) -> Option<Value<'a>> {
    let mut is_in_sight = true;
    let users = usages(call.module(), &call.address()?).seen(|_| is_in_sight = false);
    (is_in_sight || !users.is_empty()).then_some(Value::Bool(!users.is_empty()))
}

fn settings<'a>(call: &Arguments<'_, 'a>) -> Option<Value<'a>> {
    let (top, name) = (call.top()?, call.text(0)?);
    let value =
        |route: &Route<'a>| route.setting(top, &name).and_then(|(place, value)| place.constant(value).interpolated());
    let values: std::collections::BTreeSet<_> = call.module().routes()?.iter().map(value).collect();
    Some(Value::List(values.into_iter().map(Value::from).collect()))
}
