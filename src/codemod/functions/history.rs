//! Functions that compare with the commit of `--since`.

use super::Takes::Text;
use super::{Arguments, Function, answer, function, record};
use crate::codemod::rule::Needs;
use crate::pattern::Value;
use crate::terraform::history::History;

pub(super) const ALL: &[Function] = &[
    function("since", &[], |call| answer(call.earlier.is_some())).needing(Needs::Run).comparing_with_commit(),
    function("drift", &[Text], |call| drift(call).or(Some(Value::Null))),
    function("stranded", &[], stranded),
];

pub(super) fn history<'a>(call: &Arguments<'_, 'a>) -> Option<History<'a>> {
    let earlier = call.earlier?;
    Some(History { now: call.module(), then: earlier.module(earlier.repository().folder_at(call.module().path())?) })
}

fn drift<'a>(call: &Arguments<'_, 'a>) -> Option<Value<'a>> {
    let history = history(call)?;
    let drift = history.drift(history.predecessor(&call.address()?)?, call.top()?, &call.text(0)?)?;
    let fields = [
        ("was", Value::Text(drift.was)),
        ("now", Value::Text(drift.now)),
        ("alone", Value::Bool(drift.is_only_setting)),
    ];
    Some(Value::Map(fields.map(|(name, value)| (name.to_owned(), value)).into()))
}

fn stranded<'a>(call: &Arguments<'_, 'a>) -> Option<Value<'a>> {
    let mut stranded = history(call).map(History::stranded).unwrap_or_default();
    stranded.sort();
    stranded.dedup_by(|next, first| next.0 == first.0);
    Some(Value::List(
        stranded
            .into_iter()
            .map(|(provider, resource)| record([("provider", provider), ("resource", resource)]))
            .collect(),
    ))
}
