//! The functions that conditions may call, one file for each subject.

mod arguments;
mod block;
mod check;
mod history;
mod lists;
mod module;
mod moves;
mod neighbours;
mod provider;
mod rivals;
mod source;
mod text;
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
    /// These two may be left out.
    OptionalText,
    OptionalList,
    /// An element of `users`, `resources` or `blocks`. Left out, it is the selected block.
    OptionalBlock,
    Regex,
    Shape,
    Constraint,
    /// Code that is not evaluated: an address, or a pattern in which `$_` is allowed.
    Code,
}

/// Gives a function's value. `None` is unknown.
type Evaluate = for<'c, 'a> fn(&Arguments<'c, 'a>) -> Option<Value<'a>>;

/// A function, with all that the engine must know to plan its work.
pub(super) struct Function {
    name: &'static str,
    takes: &'static [Takes],
    evaluate: Evaluate,
    pub needs: Needs,
    /// Whether a rule with this guard is about the changes since a commit.
    pub compares_with_commit: bool,
    /// Whether a rule with this as its `each` may have a site in a module that only calls one which has changed.
    pub looks_at_callers: bool,
    /// Whether a rule with this guard is about one version of a provider or another.
    pub asks_for_version: bool,
    /// Whether it gives code of the site's block.
    pub gives_code: bool,
    /// Whether Terraform has a function of this name, which a template may then call.
    is_terraforms_too: bool,
    /// From the first argument, a word that a file must have for the function to be true in it.
    pub required_word: Option<fn(&str) -> Option<String>>,
    /// From the first argument and the whole condition, what to tell the user when that is unknown.
    pub explain_unknown: Option<fn(&str, &str) -> String>,
}

const fn function(name: &'static str, takes: &'static [Takes], evaluate: Evaluate) -> Function {
    Function {
        name,
        takes,
        evaluate,
        needs: Needs::Site,
        compares_with_commit: false,
        looks_at_callers: false,
        asks_for_version: false,
        gives_code: false,
        is_terraforms_too: false,
        required_word: None,
        explain_unknown: None,
    }
}

impl Function {
    const fn needing(self, needs: Needs) -> Self {
        Self { needs, ..self }
    }

    const fn comparing_with_commit(self) -> Self {
        Self { compares_with_commit: true, ..self }
    }

    const fn looking_at_callers(self) -> Self {
        Self { looks_at_callers: true, ..self }
    }

    const fn asking_for_version(self) -> Self {
        Self { asks_for_version: true, ..self }
    }

    const fn giving_code(self) -> Self {
        Self { gives_code: true, ..self }
    }

    const fn named_as_in_terraform(self) -> Self {
        Self { is_terraforms_too: true, ..self }
    }

    const fn requiring_word(self, word: fn(&str) -> Option<String>) -> Self {
        Self { required_word: Some(word), ..self }
    }

    const fn explaining_unknown(self, explain: fn(&str, &str) -> String) -> Self {
        Self { explain_unknown: Some(explain), ..self }
    }
}

fn all() -> impl Iterator<Item = &'static Function> {
    [
        block::ALL,
        value::ALL,
        lists::ALL,
        text::ALL,
        module::ALL,
        provider::ALL,
        neighbours::ALL,
        rivals::ALL,
        source::ALL,
        history::ALL,
        moves::ALL,
    ]
    .into_iter()
    .flatten()
}

pub(super) fn named(name: &str) -> Option<&'static Function> {
    all().find(|function| function.name == name)
}

pub(super) fn call<'a>(arguments: &Arguments<'_, 'a>) -> Value<'a> {
    named(arguments.call.name()).and_then(|function| (function.evaluate)(arguments)).unwrap_or(Value::Unknown)
}

pub(super) fn needs(function: &str) -> Needs {
    named(function).map_or(Needs::Site, |function| function.needs)
}

fn answer<'a>(truth: bool) -> Option<Value<'a>> {
    Some(Value::Bool(truth))
}

/// True if one is, or else unknown if one is.
fn any(answers: impl Iterator<Item = Option<bool>>) -> Option<bool> {
    let answers: Vec<_> = answers.collect();
    if answers.contains(&Some(true)) { Some(true) } else { (!answers.contains(&None)).then_some(false) }
}

fn record<'a>(fields: [(&str, String); 2]) -> Value<'a> {
    Value::Map(fields.map(|(name, text)| (name.to_owned(), Value::Text(text))).into())
}

#[cfg(test)]
#[test]
fn the_reference_has_every_function() -> std::io::Result<()> {
    let mut reference = String::new();
    for page in std::fs::read_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/docs/language"))? {
        reference += &std::fs::read_to_string(page?.path())?;
    }
    let missing: Vec<_> =
        all().map(|function| function.name).filter(|name| !reference.contains(&format!("# `{name}("))).collect();
    assert_eq!(missing, [""; 0]);
    Ok(())
}
