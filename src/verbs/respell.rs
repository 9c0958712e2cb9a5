//! `respell`: rewrites the old spellings that no pattern can express.

use schemars::JsonSchema;
use serde::Deserialize;

use super::work::Edits;
use super::{Done, Site, Subject, Work};
use crate::syntax::{self, Code, Kind, Node, Slot};
use crate::terraform::reference::Reference;
use crate::terraform::{Address, block};
use crate::text::{Edit, Span};

#[derive(Clone, Copy, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Spelling {
    /// `a.*.b` to `a[*].b`.
    Splats,
    /// `a.0` to `a[0]`.
    Indexes,
    /// `"a.b"` to `a.b`, where Terraform wants a reference or a keyword.
    References,
    /// `map(k, v)` to `tomap({ k = v })`.
    Pairs,
}

impl Spelling {
    /// Words, one of which a file with this spelling must have.
    pub fn words(self) -> Vec<String> {
        let words: &[&str] = match self {
            Self::Splats => &[".*"],
            Self::Indexes => &[".0", ".1", ".2", ".3", ".4", ".5", ".6", ".7", ".8", ".9"],
            Self::References => &["depends_on", "provider", "ignore_changes", "when", "on_failure"],
            Self::Pairs => &["map"],
        };
        words.iter().map(|word| (*word).to_owned()).collect()
    }

    pub fn is_old(self, node: Node<'_>) -> bool {
        match self {
            _ if node.document().is_json() => false,
            Self::Splats => node.kind() == Kind::LegacySplat,
            // After a legacy splat, brackets would index the result instead of each element.
            Self::Indexes => {
                node.kind() == Kind::LegacyIndex
                    && !node
                        .chain()
                        .take_while(|step| step.kind() != Kind::Index)
                        .any(|step| step.kind() == Kind::LegacySplat)
            }
            Self::References => node.kind() == Kind::String && unquoted(node).is_some(),
            Self::Pairs => node.function() == Some("map"),
        }
    }

    pub(super) fn apply<'a>(self, work: &mut Work<'a>, site: &Site<'a>) -> Done {
        let Subject::Match(node) = site.subject else { return Ok(()) };
        let step = Span::new(node.base().map_or(0, |base| base.span().end), node.span().end);
        let mut edits = Edits::default();
        let dot = step.of(node.document().text()).rfind('.').map_or(step, |dot| Span::new(step.start + dot, step.end));
        match self {
            Self::Splats => splat(&mut edits, node, dot)?,
            Self::Indexes => {
                edits.add(node, [Edit::replace(dot, format!("[{}]", node.child(1).map_or("", Node::text)))])
            }
            Self::References => edits.add(
                node,
                unquoted(node).map(|text| {
                    Edit::replace(if text == "all" { node.parent().unwrap_or(node) } else { node }.span(), text)
                }),
            ),
            Self::Pairs => pairs(&mut edits, node)?,
        }
        work.apply(edits)
    }
}

/// A legacy splat ends at the first bracket, and a full one only at a parenthesis.
fn splat<'a>(edits: &mut Edits<'a>, splat: Node<'a>, star: Span) -> Done {
    if splat.base().is_some_and(|base| base.splats_over(Kind::Index) || base.splats_over(Kind::GetAttr)) {
        return Err("this splat is inside another; rewrite both by hand".to_owned());
    }
    let last = std::iter::successors(Some(splat), |step| {
        step.next_step().filter(|next| matches!(next.kind(), Kind::GetAttr | Kind::LegacyIndex))
    })
    .last()
    .unwrap_or(splat);
    edits.add(splat, [Edit::replace(star, "[*]")]);
    if last.next_step().is_some() {
        edits.add(splat, [Edit::insert(last.span().start, "("), Edit::insert(last.span().end, ")")]);
    }
    Ok(())
}

fn unquoted(string: Node<'_>) -> Option<String> {
    let (argument, holder) = block::enclosing_argument(string)?;
    let text = string.string()?;
    let is_provider = || {
        Address::of_provider_reference(string)
            .is_some_and(|address| address.reference() == text && text.split('.').all(syntax::is_identifier))
    };
    match (holder.name(), argument.name()) {
        ("provisioner", "when" | "on_failure") if syntax::is_identifier(&text) => Some(text.into_owned()),
        ("lifecycle", "ignore_changes") if text == "*" => string
            .parent()
            .filter(|list| list.kind() == Kind::List && list.children().count() == 1)
            .map(|_| "all".to_owned()),
        ("lifecycle", "ignore_changes") if string.parent()?.kind() == Kind::List => {
            let step = |name: &str| {
                if syntax::is_identifier(name) {
                    Some(format!(".{name}"))
                } else {
                    name.parse::<usize>().ok().map(|index| format!("[{index}]"))
                }
            };
            Some(text.split('.').map(step).collect::<Option<String>>()?.strip_prefix('.')?.to_owned())
        }
        ("module", "providers") | ("resource" | "data", "provider") if holder == holder.top() && is_provider() => {
            Some(text.into_owned())
        }
        (_, "depends_on") if holder == holder.top() => Reference::at(string).map(|_| text.into_owned()),
        _ => None,
    }
}

/// Only the name and the commas between keys and values change, so comments and lines stay.
fn pairs<'a>(edits: &mut Edits<'a>, call: Node<'a>) -> Done {
    let (source, arguments) = (call.document().text(), call.arguments().collect::<Vec<_>>());
    if arguments.len() % 2 == 1 {
        return Err("`map` has a key without a value".to_owned());
    }
    let opener = call.span().start + call.text().find('(').map_or(0, |position| position + 1);
    let space = |next_to: usize| {
        if arguments.is_empty() || source[next_to..].starts_with(char::is_whitespace) { "" } else { " " }
    };
    let mut changes = vec![Edit::replace(Span::new(call.span().start, opener), format!("tomap({{{}", space(opener)))];
    for pair in arguments.chunks(2) {
        let (key, value) = (pair[0], pair[1]);
        let between = Span::new(key.span().end, value.span().start);
        if !call.document().comments_in(between).is_empty() {
            return Err("a comment stands between a key and its value".to_owned());
        }
        let key_text = if matches!(key.kind(), Kind::String | Kind::Template) {
            key.text().to_owned()
        } else {
            format!("({})", Code::of(key).fit(Slot::ARGUMENT))
        };
        changes.push(Edit::replace(
            Span::new(key.span().start, value.span().end),
            format!("{key_text} = {}", Code::of(value).fit(Slot::VALUE)),
        ));
    }
    let closer = call.span().end - 1;
    changes.push(Edit::replace(
        Span::new(closer, closer + 1),
        format!("{}}})", space(source.floor_char_boundary(closer - 1))),
    ));
    edits.add(call, changes);
    Ok(())
}
