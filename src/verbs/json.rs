//! Rewrites JSON in a heredoc as a call of `jsonencode`, line for line.
//!
//! Each interpolation is first swapped for a marker, so that a JSON parser can read the rest:
//!
//! ```hcl
//! { "Resource": "${local.arn}/*", "Action": ${jsonencode(local.actions)} }     # { "Resource": "①/*", "Action": "②" }
//! ```

use super::FixBuilder;
use super::builder::Edits;
use crate::reason::{Refusal, reason};
use crate::syntax::{self, Code, Kind, Node, Slot};
use crate::terraform::flow::Type;
use crate::terraform::reference::Reference;
use crate::terraform::{AddressKind, Limit, Module, Position, parse_as, position};
use crate::text::Span;

/// Stands on both sides of an interpolation's number. It is one of Unicode's noncharacters.
const MARK: char = '\u{fdd0}';
/// How many locals are followed into the templates that they hold.
const MAX_LOCALS: usize = 32;

/// A heredoc's text as JSON.
#[derive(Default)]
struct Masked<'a> {
    json: String,
    /// At the end of `json`.
    is_in_string: bool,
    splices: Vec<Splice<'a>>,
}

#[derive(Clone, Copy)]
struct Splice<'a> {
    code: Node<'a>,
    is_in_string: bool,
}

/// Whether this is a heredoc that holds a JSON object or array, or is meant to.
pub(super) fn is_json_heredoc(node: Node<'_>) -> bool {
    let is_value =
        || node.parent().and_then(Node::value) == Some(node) && position(node) == Position::Value(Limit::Anything);
    if node.kind() != Kind::Heredoc || node.document().heredoc().is_some() || !is_value() {
        return false;
    }
    let start = syntax::heredoc_contents(node).of(node.document().text()).trim_start();
    let first_key = start.trim_start_matches(['[', '{']).trim_start().trim_start_matches('{').trim_start();
    start.starts_with(['{', '[']) && first_key.starts_with('"')
}

/// The values that a JSON heredoc puts inside its strings, as far as they could hold a quote or a backslash.
pub(crate) fn spliced_strings<'a>(module: Module<'a>, heredoc: Node<'a>) -> Vec<Node<'a>> {
    let splices = mask(heredoc).map(|masked| masked.splices).unwrap_or_default();
    let mut open: Vec<_> =
        splices.iter().rev().filter(|splice| splice.is_in_string).map(|splice| splice.code).collect();
    let mut followed = 0;
    let mut found = Vec::new();
    while let Some(code) = open.pop().map(Node::peeled) {
        let local = Reference::exactly(code).filter(|used| used.address.kind == AddressKind::Local);
        let template = local.and_then(|used| module.local(&used.address.name)).map(Node::peeled).unwrap_or(code);
        let is_plain = |part: Node<'_>| {
            part.kind() == Kind::Interpolation || (part.kind() == Kind::Text && !part.text().contains('\\'))
        };
        if template.kind() == Kind::Template && template.children().all(is_plain) && followed < MAX_LOCALS {
            followed += 1;
            open.extend(template.children().filter_map(|part| part.child(0)));
        } else if !matches!(module.type_of(code), Type::Number | Type::Bool) && !found.contains(&code) {
            found.push(code);
        }
    }
    found
}

pub(super) fn encode<'a>(
    fix: &mut FixBuilder<'a>,
    edits: &mut Edits<'a>,
    module: Module<'a>,
    heredoc: Node<'a>,
) -> Result<(), Refusal> {
    let Masked { json, splices, .. } = mask(heredoc)?;
    let invalid = |cause: String| reason!("this is not valid JSON ({cause}); mend it, or rewrite it by hand");
    serde_json::from_str::<serde::de::IgnoredAny>(&json).map_err(|error| invalid(error.to_string()))?;
    let wrapped = format!("{{\"value\": {json}}}");
    let document = parse_as(&"heredoc.tfvars.json".into(), wrapped.into()).map_err(|error| invalid(error.message))?;
    let value = document.root().child(0).and_then(Node::value).ok_or_else(|| invalid("it is empty".to_owned()))?;
    let code = Writer { fix, module, splices: &splices }.value(value)?;
    if splices.iter().any(|splice| splice.code.parent().is_some_and(has_comment)) {
        return Err("an interpolation has a comment; move the comment first".into());
    }
    edits.replace(heredoc, format!("jsonencode({code})"));
    Ok(())
}

fn has_comment(node: Node<'_>) -> bool {
    !node.document().comments_in(node.span()).is_empty()
}

fn mask(heredoc: Node<'_>) -> Result<Masked<'_>, Refusal> {
    if heredoc.text().contains(MARK) || heredoc.text().to_lowercase().contains("\\ufdd0") {
        return Err("the text has a Unicode noncharacter; rewrite it by hand".into());
    }
    let source = heredoc.document().text();
    let mut rest = syntax::heredoc_contents(heredoc);
    let mut masked = Masked::default();
    for part in heredoc.children().filter(|part| part.kind() != Kind::Text) {
        masked.add_text(Span::new(rest.start, part.span().start).of(source));
        rest.start = part.span().end;
        let strips_space = part.text().starts_with("${~") || part.text().ends_with("~}");
        let Some(code) = part.child(0).filter(|_| part.kind() == Kind::Interpolation && !strips_space) else {
            return Err(reason!("the text is put together by the directive at ", part, "; rewrite it by hand"));
        };
        let quote = if masked.is_in_string { "" } else { "\"" };
        masked.json += &format!("{quote}{MARK}{}{MARK}{quote}", masked.splices.len());
        masked.splices.push(Splice { code, is_in_string: masked.is_in_string });
    }
    masked.add_text(rest.of(source));
    Ok(masked)
}

impl Masked<'_> {
    fn add_text(&mut self, text: &str) {
        let mut is_escaped = false;
        for character in text.chars() {
            self.is_in_string ^= character == '"' && !is_escaped;
            is_escaped = character == '\\' && !is_escaped;
        }
        self.json += &text.replace("$${", "${").replace("%%{", "%{");
    }
}

struct Writer<'w, 'a> {
    fix: &'w mut FixBuilder<'a>,
    module: Module<'a>,
    splices: &'w [Splice<'a>],
}

impl<'a> Writer<'_, 'a> {
    fn value(&mut self, json: Node<'_>) -> Result<String, Refusal> {
        match json.kind() {
            Kind::Object => self.object(json),
            Kind::List => self.list(json),
            _ if json.text().starts_with('"') => self.string(json),
            _ => Ok(json.text().to_owned()),
        }
    }

    fn object(&mut self, object: Node<'_>) -> Result<String, Refusal> {
        let mut keys = Vec::new();
        let mut entries = Vec::new();
        for entry in object.children().filter_map(Node::as_attribute) {
            let text = decoded(entry.key)?;
            if keys.contains(&text) {
                return Err("an object has the same key twice; remove one first".into());
            }
            let key =
                if text.contains(MARK) { format!("({})", self.string(entry.key)?) } else { syntax::object_key(&text) };
            entries.push(format!("{key} = {}", self.value(entry.value)?));
            keys.push(text);
        }
        Ok(if entries.is_empty() {
            "{}".to_owned()
        } else if object.text().contains('\n') || entries.iter().any(|entry| entry.contains('\n')) {
            format!("{{\n{}\n}}", entries.join("\n"))
        } else {
            format!("{{ {} }}", entries.join(", "))
        })
    }

    fn list(&mut self, list: Node<'_>) -> Result<String, Refusal> {
        let elements = list.children().map(|element| self.value(element)).collect::<Result<Vec<_>, _>>()?;
        let before_first = list.child(0).map(|first| Span::new(list.span().start, first.span().start));
        if before_first.is_some_and(|gap| gap.of(list.document().text()).contains('\n')) {
            return Ok(format!("[\n{},\n]", elements.join(",\n")));
        }
        Ok(format!("[{}]", elements.join(", ")))
    }

    fn string(&mut self, string: Node<'_>) -> Result<String, Refusal> {
        let text = decoded(string)?;
        let pieces: Vec<_> = text.split(MARK).collect();
        let splice = |number: &str| {
            let found = number.parse().ok().and_then(|index: usize| self.splices.get(index));
            found.copied().ok_or("an interpolation stands inside an escape; rewrite it by hand")
        };
        if let ["", number, ""] = pieces[..] {
            return Ok(self.whole_value(splice(number)?));
        }
        let mut code = String::new();
        for (position, piece) in pieces.iter().enumerate() {
            if position % 2 == 1 {
                code += &format!("${{{}}}", splice(piece)?.code.text());
            } else if position + 1 < pieces.len() && piece.ends_with('$') {
                return Err("a `$` stands right before an interpolation; rewrite it by hand".into());
            } else {
                code += &syntax::escape(piece);
            }
        }
        Ok(format!("\"{code}\""))
    }

    /// `"${x}"` would hand a number on as a number, where the JSON had a string.
    fn whole_value(&mut self, Splice { code, is_in_string }: Splice<'a>) -> String {
        let own_type = self.module.type_of(code);
        let plain = Code::of(code).fit(Slot::ARGUMENT);
        if is_in_string {
            return if own_type == Type::String { plain } else { format!("tostring({plain})") };
        }
        if code.function() == Some("jsonencode")
            && let Some(encoded) = code.arguments().next()
        {
            return Code::of(encoded).fit(Slot::ARGUMENT);
        }
        if matches!(own_type, Type::Number | Type::Bool) {
            return plain;
        }
        self.fix.assume(reason!("the interpolation at ", code, " always gives one whole JSON value"));
        format!("jsondecode({plain})")
    }
}

fn decoded(string: Node<'_>) -> Result<String, Refusal> {
    let inside = string.inside_quotes().of(string.document().text());
    serde_json::from_str(&format!("\"{inside}\""))
        .map_err(|error| reason!("a string is not valid JSON ({error}); rewrite it by hand"))
}
