//! The arguments of verbs and steps: constants as TOML writes them, and holes.

use super::{Checked, Checker, Expected, check_hole};
use crate::codemod::param::is_hole_name;
use crate::codemod::written::{At, Plain};
use crate::pattern::{self, Hole, Pattern, Value};
use crate::syntax::{self, Kind};

impl Checker<'_> {
    /// An argument of a verb, which is null if it is left out.
    pub(super) fn argument(&self, written: Option<&At<Plain>>, bound: &[String]) -> Checked<Pattern> {
        let text = match written {
            None => At { value: "null".to_owned(), span: self.table },
            Some(written) => match &written.0 {
                toml::Value::String(text) if is_expression(text) => written.with(text.clone()),
                toml::Value::Integer(_) | toml::Value::Float(_) => {
                    return Err(self.source.mistake(written.span, "write this in quotes, which keep every digit"));
                }
                value => written.with(as_code(value)),
            },
        };
        let argument = self.template(&text, bound, Expected::Expression)?;
        let stray = argument.root().descendants().find(|node| {
            matches!(node.kind(), Kind::Call { .. }) || (node.kind() == Kind::Variable && Hole::of(*node).is_none())
        });
        if let Some(node) = stray {
            let message = "this takes a constant or a hole; compute anything else with `let`";
            return Err(self.source.mistake_in(&text, node.span().start, message));
        }
        Ok(argument)
    }

    pub(super) fn step_arguments(&self, with: &toml::Table, bound: &[String]) -> Checked<Vec<(String, Pattern)>> {
        let mut arguments = Vec::new();
        for (name, value) in with {
            let mistake = |message| self.source.mistake_at_key(self.table, &["with", name], message);
            if !is_hole_name(name) {
                return Err(mistake(format!("`{name}` cannot be a hole; use letters, digits and `_`")));
            }
            let argument = Pattern::expression(&as_code(value)).map_err(|error| mistake(error.message))?;
            for (_, hole) in argument.holes() {
                check_hole(hole.name(), 0, bound).map_err(|error| mistake(error.message))?;
            }
            arguments.push((name.clone(), argument));
        }
        Ok(arguments)
    }
}

/// Whether a string is meant as HCL, as `'"1.2.0"'` and `'$to'` are, and not as text, as `"1.2.0"` is.
fn is_expression(text: &str) -> bool {
    let Ok(parsed) = Pattern::expression(text) else { return text.contains('$') };
    text.contains('$')
        || parsed.root().descendants().any(|node| node.as_call().is_some())
        || !matches!(pattern::literal(parsed.node()), Value::Unknown | Value::Number(_))
}

/// A string stays text, unless it is just a hole.
fn as_code(value: &toml::Value) -> String {
    match value {
        toml::Value::String(text) if text.strip_prefix('$').is_some_and(is_hole_name) => text.clone(),
        toml::Value::String(text) => syntax::quote(text),
        toml::Value::Datetime(time) => syntax::quote(&time.to_string()),
        toml::Value::Array(elements) => format!("[{}]", elements.iter().map(as_code).collect::<Vec<_>>().join(", ")),
        toml::Value::Table(entries) => {
            let entry = |(key, value): (&String, _)| format!("{} = {}", syntax::quote(key), as_code(value));
            format!("{{ {} }}", entries.iter().map(entry).collect::<Vec<_>>().join(", "))
        }
        toml::Value::Boolean(_) | toml::Value::Integer(_) | toml::Value::Float(_) => value.to_string(),
    }
}
