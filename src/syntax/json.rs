//! Reads HCL's JSON form into the same tree as its native form.

use serde::de::{Deserialize, Deserializer, MapAccess, Visitor};
use serde_json::value::RawValue;

use super::SyntaxError;
use super::build::Builder;
use super::node::Kind;
use crate::text::{BOM, Span};

/// What JSON does not say about itself, and the application knows.
pub(crate) struct JsonSchema {
    /// How many labels a block of this name takes, if it is a block. `parent` is empty at the top.
    pub labels: fn(parent: &str, name: &str) -> Option<usize>,
    /// Whether the strings in an attribute are bare expressions. The path has the names of its blocks, and then its own.
    pub is_bare: fn(path: &[&str]) -> bool,
    /// Whether other strings are templates.
    pub has_templates: bool,
}

/// An object's members, in order and as spelled.
struct Members<'a>(Vec<(&'a RawValue, &'a RawValue)>);

impl<'de> Deserialize<'de> for Members<'de> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_map(Members(Vec::new()))
    }
}

impl<'de> Visitor<'de> for Members<'de> {
    type Value = Self;

    fn expecting(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        formatter.write_str("an object")
    }

    fn visit_map<A: MapAccess<'de>>(mut self, mut map: A) -> Result<Self, A::Error> {
        while let Some(member) = map.next_entry()? {
            self.0.push(member);
        }
        Ok(self)
    }
}

struct Reader<'a> {
    out: &'a mut Builder,
    text: &'a str,
    schema: &'a JsonSchema,
    /// The names of the blocks that are open.
    path: Vec<&'a str>,
}

type Built = Result<(), SyntaxError>;

pub(super) fn parse(out: &mut Builder, text: &str, schema: &JsonSchema) -> Built {
    Reader { out, text, schema, path: Vec::new() }.items(text.strip_prefix(BOM).unwrap_or(text), "")
}

fn unquoted(string: &str) -> &str {
    string.get(1..string.len().saturating_sub(1)).unwrap_or_default()
}

impl<'a> Reader<'a> {
    fn span(&self, part: &str) -> Span {
        let start = part.as_ptr().addr() - self.text.as_ptr().addr();
        Span::new(start, start + part.len())
    }

    fn read<T: Deserialize<'a>>(&self, part: &'a str) -> Result<T, SyntaxError> {
        serde_json::from_str(part).map_err(|error| {
            let lines: usize = part.split_inclusive('\n').take(error.line().saturating_sub(1)).map(str::len).sum();
            let offset = part.floor_char_boundary(lines + error.column().saturating_sub(1));
            // serde_json would quote the offending value, which may be a secret.
            let message = if error.is_data() { "expected a JSON object here" } else { "this is not valid JSON" };
            SyntaxError::new(self.span(part).start + offset, message)
        })
    }

    fn members(&self, object: &'a str) -> Result<Vec<(&'a str, &'a str)>, SyntaxError> {
        Ok(self.read::<Members<'a>>(object)?.0.into_iter().map(|(key, value)| (key.get(), value.get())).collect())
    }

    fn elements(&self, array: &'a str) -> Result<Vec<&'a str>, SyntaxError> {
        Ok(self.read::<Vec<&'a RawValue>>(array)?.into_iter().map(RawValue::get).collect())
    }

    fn items(&mut self, object: &'a str, parent: &str) -> Built {
        for (key, value) in self.members(object)? {
            let name = unquoted(key);
            self.path.push(name);
            match (self.schema.labels)(parent, name) {
                _ if name == "//" => {}
                Some(labels) if value.starts_with(['{', '[']) => self.blocks(&mut vec![key], labels, value)?,
                _ => self.attribute(key, value, (self.schema.is_bare)(&self.path))?,
            }
            self.path.pop();
        }
        Ok(())
    }

    fn blocks(&mut self, header: &mut Vec<&'a str>, labels: usize, value: &'a str) -> Built {
        if value.starts_with('[') {
            return self
                .elements(value)?
                .into_iter()
                .filter(|element| element.starts_with('{'))
                .try_for_each(|element| self.blocks(header, labels, element));
        }
        if header.len() <= labels {
            for (label, inner) in self.members(value)?.into_iter().filter(|(label, _)| unquoted(label) != "//") {
                header.push(label);
                self.blocks(header, labels, inner)?;
                header.pop();
            }
            return Ok(());
        }
        let name = unquoted(header[0]);
        self.out.open(Kind::Block, Span::new(self.span(header[labels]).start, self.span(value).end))?;
        self.out.leaf(Kind::Name, self.span(name))?;
        header[1..].iter().try_for_each(|label| self.out.leaf(Kind::Label, self.span(label)))?;
        self.out.open(Kind::Body, self.span(value))?;
        self.items(value, name)?;
        self.out.close();
        self.out.close();
        Ok(())
    }

    fn attribute(&mut self, key: &'a str, value: &'a str, bare: bool) -> Built {
        self.out.open(Kind::Attribute, Span::new(self.span(key).start, self.span(value).end))?;
        if is_template(key, &["${"]) || (bare && key.contains('.')) {
            self.value(key, bare)?;
        } else {
            self.out.leaf(Kind::Name, self.span(unquoted(key)))?;
        }
        self.value(value, bare)?;
        self.out.close();
        Ok(())
    }

    fn value(&mut self, value: &'a str, bare: bool) -> Built {
        let span = self.span(value);
        match value.as_bytes().first() {
            Some(b'{') => {
                self.out.open(Kind::Object, span)?;
                self.members(value)?.into_iter().try_for_each(|(key, value)| self.attribute(key, value, bare))?;
            }
            Some(b'[') => {
                self.out.open(Kind::List, span)?;
                self.elements(value)?.into_iter().try_for_each(|element| self.value(element, bare))?;
            }
            Some(b'"') if self.schema.has_templates && is_template(value, &["${", "%{"]) => {
                return self.out.parse_expression(&native_spelling(value, 0), span.start, false);
            }
            Some(b'"') if bare => {
                return self.out.parse_expression(unquoted(&native_spelling(value, 1)), span.start + 1, false);
            }
            Some(b'"') => self.out.open(Kind::String, span)?,
            Some(b't' | b'f') => self.out.open(Kind::Bool, span)?,
            Some(b'n') => self.out.open(Kind::Null, span)?,
            _ => self.out.open(Kind::Number, span)?,
        }
        self.out.close();
        Ok(())
    }
}

/// A JSON string as a native one of the same length: JSON escapes the quotes and newlines inside
/// `${ }` too. `depth` is the number of braces that it starts within.
fn native_spelling(string: &str, mut depth: usize) -> String {
    let mut native = String::with_capacity(string.len());
    let mut in_quotes = false;
    let mut rest = string;
    while let Some(first) = rest.chars().next() {
        let own = &rest[..first.len_utf8()];
        let literal_opening = ["$${", "%%{"].into_iter().find_map(|marker| spelled_length(rest, marker));
        let opening = ["${", "%{"].into_iter().find_map(|marker| Some((marker, spelled_length(rest, marker)?)));
        let part = match rest.as_bytes() {
            [b'\\', b'\\', b'\\', b'"' | b'\\', ..] if depth > 0 => "xxxx",
            [b'\\', b'"', ..] if depth > 0 => {
                in_quotes = !in_quotes;
                if in_quotes { " \"" } else { "\" " }
            }
            [b'\\', b'n' | b'r' | b't', ..] if depth > 0 => "  ",
            _ if depth > 0 && rest.starts_with("\\u0022") => {
                in_quotes = !in_quotes;
                if in_quotes { "     \"" } else { "\"     " }
            }
            _ if depth > 0 && operator_character(rest).is_some() => &leading_operators(rest),
            _ if literal_opening.is_some() => &"x".repeat(literal_opening.unwrap_or(1)),
            _ if depth == 0 && opening.is_some() => {
                depth = 1;
                let (marker, length) = opening.unwrap_or(("${", 2));
                &format!("{marker:length$}")
            }
            [b'\\', ..] if depth > 0 && spelled_length(rest, "{").is_some() => {
                depth += 1;
                "{     "
            }
            [b'\\', ..] if depth > 0 && spelled_length(rest, "}").is_some() => {
                depth -= 1;
                "     }"
            }
            [b'\\', _, ..] => "xx",
            [brace @ (b'{' | b'}'), ..] if depth > 0 => {
                depth = if *brace == b'{' { depth + 1 } else { depth - 1 };
                own
            }
            _ => own,
        };
        native.push_str(part);
        rest = rest.get(part.len()..).unwrap_or_default();
    }
    native
}

/// Whether a string has one of these markers. JSON's escapes are undone before a template is read, so they may spell one.
fn is_template(string: &str, markers: &[&str]) -> bool {
    let has_marker = |text: &str| markers.iter().any(|marker| text.contains(marker));
    has_marker(string) || (string.contains("\\u00") && has_marker(&native_spelling(string, 0)))
}

/// The length of the ASCII text `wanted` at the start of `text`, where any of its characters may be escaped.
fn spelled_length(text: &str, wanted: &str) -> Option<usize> {
    let mut length = 0;
    for byte in wanted.bytes() {
        let (found, spelled) = first_byte(text.get(length..)?)?;
        if found != byte {
            return None;
        }
        length += spelled;
    }
    Some(length)
}

/// The byte that `text` starts with, escaped or not, and its length there.
fn first_byte(text: &str) -> Option<(u8, usize)> {
    match text.strip_prefix("\\u00") {
        Some(digits) => Some((u8::from_str_radix(digits.get(..2)?, 16).ok()?, 6)),
        None => Some((text.bytes().next()?, 1)),
    }
}

/// The operator's character that `text` starts with, and its length there. The encoders of Go, Gson and .NET escape these.
fn operator_character(text: &str) -> Option<(char, usize)> {
    let (character, length) = first_byte(text)?;
    b"<>=!&|+".contains(&character).then_some((character.into(), length))
}

/// The operators that `text` starts with, and spaces to make up their length there.
fn leading_operators(text: &str) -> String {
    let (mut operators, mut length) = (String::new(), 0);
    while let Some((character, spelled)) = operator_character(&text[length..]) {
        operators.push(character);
        length += spelled;
    }
    let padding = " ".repeat(length - operators.len());
    operators + &padding
}
