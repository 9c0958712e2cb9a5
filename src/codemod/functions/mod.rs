//! The functions that conditions may call, one file for each subject.

mod arguments;
mod block;
mod check;
mod history;
mod module;
mod neighbours;
mod provider;
mod source;
mod value;

pub(super) use arguments::{Arguments, Shape, Shapes};
pub(super) use check::{check, check_template, regex};

use super::rule::Needs;
use crate::pattern::Value;

/// What an argument must be, as far as that can be checked at load.
#[derive(Clone, Copy, PartialEq)]
enum Takes {
    Any,
    Text,
    List,
    /// May be left out.
    OptionalList,
    Regex,
    Shape,
    Constraint,
    /// Code that is not evaluated: an address, or a pattern in which `$_` is allowed.
    Code,
}

/// A name, its arguments, and its value. `None` is unknown.
type Function = (&'static str, &'static [Takes], for<'c, 'a> fn(&Arguments<'c, 'a>) -> Option<Value<'a>>);

fn all() -> impl Iterator<Item = &'static Function> {
    [block::ALL, value::ALL, module::ALL, provider::ALL, neighbours::ALL, source::ALL, history::ALL]
        .into_iter()
        .flatten()
}

fn named(name: &str) -> Option<&'static Function> {
    all().find(|(known, ..)| *known == name)
}

pub(super) fn call<'a>(arguments: &Arguments<'_, 'a>) -> Value<'a> {
    named(arguments.call.name()).and_then(|(_, _, run)| run(arguments)).unwrap_or(Value::Unknown)
}

pub(super) fn needs(function: &str) -> Needs {
    match function {
        "since" => Needs::Run,
        "root" => Needs::Module,
        _ => Needs::Site,
    }
}

fn answer<'a>(truth: bool) -> Option<Value<'a>> {
    Some(Value::Bool(truth))
}

fn record<'a>(fields: [(&str, String); 2]) -> Value<'a> {
    Value::Map(fields.map(|(name, text)| (name.to_owned(), Value::Text(text))).into())
}

#[cfg(test)]
#[test]
fn the_reference_has_every_function() {
    let reference = include_str!("../../../docs/language.md");
    let missing: Vec<_> =
        all().map(|(name, ..)| name).filter(|name| !reference.contains(&format!("`{name}("))).collect();
    assert_eq!(missing, [&""; 0]);
}
