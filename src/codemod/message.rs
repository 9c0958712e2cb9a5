//! Text for people, with `${...}` for values.

use crate::pattern::{Pattern, Scope, Value, evaluate, literal};
use crate::syntax::SyntaxError;
use crate::terraform::{FileKind, paths};

pub(crate) struct Message {
    /// Each expression with the text before it, and its offset.
    parts: Vec<(String, usize, Pattern)>,
    end: String,
}

impl Message {
    pub(super) fn parse(source: &str) -> Result<Self, SyntaxError> {
        let (mut parts, mut text, mut rest) = (Vec::new(), String::new(), source);
        while let Some((before, after)) = rest.split_once("${") {
            if let Some(before) = before.strip_suffix('$') {
                (text, rest) = (text + before + "${", after);
                continue;
            }
            let offset = source.len() - after.len();
            let closed =
                after.match_indices('}').find_map(|(end, _)| Some((Pattern::expression(&after[..end]).ok()?, end)));
            let (expression, end) = closed.ok_or_else(|| {
                SyntaxError::new(offset, "this `${` holds no valid expression; write `$${` for the plain text")
            })?;
            parts.push((std::mem::take(&mut text) + before, offset, expression));
            rest = &after[end + 1..];
        }
        Ok(Self { parts, end: text + rest })
    }

    pub(super) fn expressions(&self) -> impl Iterator<Item = (usize, &Pattern)> {
        self.parts.iter().map(|(_, offset, expression)| (*offset, expression))
    }

    pub fn render<'a>(&'a self, scope: &dyn Scope<'a>) -> String {
        let parts =
            self.parts.iter().map(|(text, _, expression)| text.clone() + &shown(&evaluate(expression.node(), scope)));
        parts.collect::<String>() + &self.end
    }
}

fn shown(value: &Value<'_>) -> String {
    match value {
        // Such a file may hold secrets.
        Value::Code(code) if FileKind::of(paths::name(code.document().path())) == Some(FileKind::Variables) => {
            "(value not shown)".to_owned()
        }
        Value::Code(code) => literal(*code)
            .interpolated()
            .unwrap_or_else(|| code.text().split_whitespace().collect::<Vec<_>>().join(" ")),
        Value::List(elements) => elements.iter().map(shown).collect::<Vec<_>>().join(", "),
        other => other
            .interpolated()
            .or_else(|| other.code().map(|code| code.text))
            .unwrap_or_else(|| "(unknown)".to_owned()),
    }
}
