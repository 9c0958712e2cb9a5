//! The text of a codemod file, and mistakes at their place in it.

use std::sync::Arc;

use serde::de::DeserializeOwned;

use crate::finding::{Failure, Location};
use crate::text::{self, BOM, Lines, Span};

pub(super) struct Source {
    pub path: Arc<str>,
    text: String,
}

impl Source {
    pub fn new(path: &str, text: &str) -> Self {
        Self { path: path.into(), text: text.trim_start_matches(BOM).replace("\r\n", "\n") }
    }

    pub fn read<T: DeserializeOwned>(&self) -> Result<T, Failure> {
        toml::from_str(&self.text)
            .map_err(|error| self.mistake(error.span().map_or(Span::at(0), Span::from), shortened(error.message())))
    }

    pub fn mistake(&self, span: Span, message: impl Into<String>) -> Failure {
        Failure::At(Location::new(self.path.clone(), &self.text, &Lines::new(&self.text), span), message.into())
    }

    /// A mistake at `offset` in the string `value`, which is written somewhere after `start`.
    /// A string with escapes is not found, and the mistake is then put at `start`.
    pub fn mistake_in(&self, start: usize, value: &str, offset: usize, message: impl Into<String>) -> Failure {
        let rest = self.text.get(start..).unwrap_or_default();
        let is_whole = |(found, _): &(usize, &str)| {
            rest[..*found].trim_end_matches('\n').ends_with(['\'', '"'])
                && rest[found + value.len()..].starts_with(['\'', '"'])
        };
        let found = rest.match_indices(value).find(is_whole).map(|(found, _)| start + found + offset);
        self.mistake(Span::at(found.unwrap_or(start)), message)
    }

    /// Where the key `name` is first written after `start`.
    pub fn key(&self, start: usize, name: &str) -> usize {
        let rest = self.text.get(start..).unwrap_or_default();
        let is_key = |(found, _): &(usize, &str)| {
            rest[found + name.len()..].trim_start_matches(['"', '\'', ' ']).starts_with(['=', '.', ']'])
        };
        rest.match_indices(name).find(is_key).map_or(start, |(found, _)| start + found)
    }
}

/// Swaps serde's list of every key for the one that was meant.
fn shortened(message: &str) -> String {
    let mut names = message.split('`').skip(1).step_by(2);
    if message.starts_with("unknown field")
        && let Some(key) = names.next()
    {
        let hint = text::suggestion(key, names);
        if !hint.is_empty() {
            return format!("unknown key `{key}`{hint}");
        }
    }
    message.replacen("unknown field", "unknown key", 1).replacen("missing field", "missing key", 1)
}
