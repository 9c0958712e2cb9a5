//! The text of a codemod file, and mistakes at their place in it.

use std::sync::Arc;

use serde::de::DeserializeOwned;
use toml::Spanned;
use toml::de::{DeTable, DeValue};

use super::written::Text;
use crate::finding::{Failure, Location};
use crate::text::{self, BOM, Lines, Span};

#[derive(Clone)]
pub(super) struct Source {
    pub path: Arc<str>,
    text: Arc<str>,
}

impl Source {
    pub fn new(path: &str, text: &str) -> Self {
        Self { path: path.into(), text: text.trim_start_matches(BOM).replace("\r\n", "\n").into() }
    }

    pub fn read<T: DeserializeOwned>(&self) -> Result<T, Failure> {
        toml::from_str(&self.text)
            .map_err(|error| self.mistake(error.span().map_or(Span::at(0), Span::from), shortened(error.message())))
    }

    pub fn mistake(&self, span: Span, message: impl Into<String>) -> Failure {
        Failure::At(Location::new(self.path.clone(), &self.text, &Lines::new(&self.text), span), message.into())
    }

    /// A mistake at `offset` in a string. Where escapes make offsets differ, it is put at the start of the string.
    pub fn mistake_in(&self, string: &Text, offset: usize, message: impl Into<String>) -> Failure {
        let written = string.span.of(&self.text);
        let quotes = if written.starts_with("'''") || written.starts_with("\"\"\"") { 3 } else { 1 };
        let inside = written.get(quotes..written.len().saturating_sub(quotes)).unwrap_or_default();
        // A line break straight after three quotes is not part of the string.
        let skipped = usize::from(inside.starts_with('\n'));
        let within = if inside[skipped..] == string.value { quotes + skipped + offset } else { 0 };
        self.mistake(Span::at(string.span.start + within), message)
    }

    /// Puts the failure to open another file at its `name` in this one, unless it has a line of its own.
    pub fn failure_to_open(&self, name: &Text, failure: Failure) -> Failure {
        match failure {
            Failure::General(cause) => self.mistake_in(name, 0, cause),
            Failure::In(path, cause) => self.mistake_in(name, 0, format!("{path}: {cause}")),
            Failure::At(..) => failure,
        }
    }

    /// A mistake at the key that a path leads to from a table. Without such a key, it is put at the table.
    pub fn mistake_at_key(&self, table: Span, path: &[&str], message: impl Into<String>) -> Failure {
        let mut place = table;
        if let Ok(root) = DeTable::parse(&self.text) {
            let mut current = root.get_ref().values().find_map(|value| table_at(value, table));
            for name in path {
                let Some((key, value)) = current.and_then(|table| table.get_key_value(*name)) else { break };
                place = key.span().into();
                current = value.get_ref().as_table();
            }
        }
        self.mistake(Span::at(place.start), message)
    }

    /// Fails at the first key of some tables that is not allowed there.
    pub fn check_keys(&self, tables: &[Span], allowed: &[&str], why: &str) -> Result<(), Failure> {
        if tables.is_empty() {
            return Ok(());
        }
        let Ok(root) = DeTable::parse(&self.text) else { return Ok(()) };
        let found = tables.iter().filter_map(|span| root.get_ref().values().find_map(|value| table_at(value, *span)));
        match found.flat_map(|table| table.keys()).find(|key| !allowed.contains(&key.get_ref().as_ref())) {
            Some(key) => Err(self.mistake(key.span().into(), format!("`{}` {why}", key.get_ref()))),
            None => Ok(()),
        }
    }

    /// Such as `codemods/tags.toml:12`.
    pub fn place(&self, offset: usize) -> String {
        format!("{}:{}", self.path, Lines::new(&self.text).position(&self.text, offset).line)
    }
}

fn table_at<'t, 'i>(value: &'t Spanned<DeValue<'i>>, span: Span) -> Option<&'t DeTable<'i>> {
    match value.get_ref() {
        DeValue::Table(table) if Span::from(value.span()) == span => Some(table),
        DeValue::Table(table) => table.values().find_map(|inner| table_at(inner, span)),
        DeValue::Array(elements) => elements.iter().find_map(|inner| table_at(inner, span)),
        _ => None,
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
