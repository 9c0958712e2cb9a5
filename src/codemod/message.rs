//! Text for people, with `${...}` for values.

use super::Context;
use super::context::NOT_SHOWN;
use crate::pattern::{Pattern, Value, evaluate, literal};
use crate::syntax::{self, SyntaxError};
use crate::text::escape_controls;

pub(crate) struct Message {
    parts: Vec<Part>,
    /// The text after the last expression.
    end: String,
}

struct Part {
    text_before: String,
    /// Where the expression starts in the message.
    offset: usize,
    expression: Pattern,
}

impl Message {
    pub(super) fn parse(source: &str) -> Result<Self, SyntaxError> {
        let mut parts = Vec::new();
        let mut text = String::new();
        let mut rest = source;
        while let Some((before, after)) = rest.split_once("${") {
            if let Some(before) = before.strip_suffix('$') {
                text = text + before + "${";
                rest = after;
                continue;
            }
            let offset = source.len() - after.len();
            // An expression may have braces of its own, so it ends at the first `}` up to which it parses.
            let closed =
                after.match_indices('}').find_map(|(end, _)| Some((Pattern::expression(&after[..end]).ok()?, end)));
            let (expression, end) = closed.ok_or_else(|| {
                SyntaxError::new(offset, "this `${` holds no valid expression; write `$${` for the plain text")
            })?;
            parts.push(Part { text_before: std::mem::take(&mut text) + before, offset, expression });
            rest = &after[end + 1..];
        }
        Ok(Self { parts, end: text + rest })
    }

    pub(super) fn expressions(&self) -> impl Iterator<Item = (usize, &Pattern)> {
        self.parts.iter().map(|part| (part.offset, &part.expression))
    }

    /// The same as a string of HCL.
    pub(super) fn as_code(&self) -> String {
        let mut code = String::new();
        for part in &self.parts {
            let before = syntax::quote(&part.text_before);
            code += &format!("${{{before}}}${{{}}}", part.expression.node().text());
        }
        format!("\"{code}{}\"", syntax::escape(&self.end))
    }

    pub fn render<'a>(&'a self, context: &Context<'_, 'a>) -> String {
        let mut text = String::new();
        for part in &self.parts {
            text.push_str(&part.text_before);
            if context.uses_secret(part.expression.node()) {
                text.push_str(NOT_SHOWN);
            } else {
                text.push_str(&escape_controls(&shown(&evaluate(part.expression.node(), context))));
            }
        }
        text + &self.end
    }
}

fn shown(value: &Value<'_>) -> String {
    match value {
        Value::Code(code) => literal(*code).interpolated().unwrap_or_else(|| code.on_one_line()),
        Value::List(elements) | Value::OpenList(elements) => elements.iter().map(shown).collect::<Vec<_>>().join(", "),
        other => other
            .interpolated()
            .or_else(|| other.code().map(|code| code.text))
            .unwrap_or_else(|| "(unknown)".to_owned()),
    }
}
