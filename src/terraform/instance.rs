//! Addresses that may end in the key of one instance.

use std::fmt;

use crate::syntax::{self, Document, Form, Kind};

#[derive(Clone, PartialEq)]
pub(crate) enum Key {
    /// Of a block with `for_each`.
    Text(String),
    /// Of a block with `count`.
    Index(usize),
}

/// `module.app.aws_subnet.main["a"]`, or the same without its key.
pub(crate) struct Instance<'t> {
    pub block: &'t str,
    pub key: Option<Key>,
}

impl<'t> Instance<'t> {
    /// `None` unless the text is names joined by dots, with at most a constant key at the end.
    pub fn parse(text: &'t str) -> Option<Self> {
        let block = Self::block_of(text);
        if !block.split('.').all(syntax::is_identifier) {
            return None;
        }
        if block == text {
            return Some(Self { block, key: None });
        }
        let written = Document::fragment(text[block.len() + 1..].strip_suffix(']')?, Form::Expression).ok()?;
        let written = written.expression();
        let key = match written.kind() {
            Kind::String => Key::Text(written.string()?.into_owned()),
            Kind::Number => Key::Index(written.text().parse().ok()?),
            _ => return None,
        };
        Some(Self { block, key: Some(key) })
    }

    /// An address without its key.
    pub fn block_of(text: &str) -> &str {
        text.split_once('[').map_or(text, |(block, _)| block)
    }

    /// What to tell someone whose text is no such address.
    pub const FORM: &'static str = "an address such as `TYPE.NAME`, `var.NAME` or `module.NAME`; a key goes at the \
        end, and the shell needs quotes around it all: 'TYPE.NAME[\"KEY\"]'";
}

/// With its brackets, as it follows an address.
impl fmt::Display for Key {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Text(text) => write!(formatter, "[{}]", syntax::quote(text)),
            Self::Index(index) => write!(formatter, "[{index}]"),
        }
    }
}
