//! `respell`: rewrites the old spellings that no pattern can express.

use schemars::JsonSchema;
use serde::Deserialize;

use super::builder::Edits;
use super::{FixBuilder, Site, Subject, replace};
use crate::reason::{Refusal, reason};
use crate::syntax::{self, Code, FunctionCall, Kind, Node, Slot};
use crate::terraform::flow::{Mark, Marked, Type};
use crate::terraform::reference::{self, Reference};
use crate::terraform::{AddressKind, Module, Position, block, position};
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
    /// `type = "list"` to `type = list(any)`.
    Types,
    /// `lookup(m, k)` to `m[k]`.
    Lookups,
}

impl Spelling {
    /// Words, one of which a file with this spelling must have.
    pub fn words(self) -> Vec<String> {
        let words: &[&str] = match self {
            Self::Splats => &[".*"],
            Self::Indexes => &[".0", ".1", ".2", ".3", ".4", ".5", ".6", ".7", ".8", ".9"],
            Self::References => &["depends_on", "provider", "providers", "ignore_changes", "when", "on_failure"],
            Self::Pairs => &["map"],
            Self::Types => &["\"string\"", "\"list\"", "\"map\""],
            Self::Lookups => &["lookup"],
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
            Self::References => node.kind() == Kind::String && wants_reference(node),
            Self::Pairs => {
                matches!(node.kind(), Kind::Call { .. }) && node.name() == "map" && position(node).is_value()
            }
            Self::Types => unquoted_type(node).is_some(),
            Self::Lookups => node.function() == Some("lookup") && node.arguments().count() == 2,
        }
    }

    pub(super) fn apply<'a>(self, fix: &mut FixBuilder<'a>, site: &Site<'a>) -> Result<(), Refusal> {
        let Subject::Match(node) = site.subject else { return Ok(()) };
        let step = Span::new(node.base().map_or(0, |base| base.span().end), node.span().end);
        let mut edits = Edits::default();
        let dot = step.of(node.document().text()).rfind('.').map_or(step, |dot| Span::new(step.start + dot, step.end));
        match self {
            Self::Splats => splat(&mut edits, node, dot)?,
            Self::Indexes => {
                edits.add(node, [Edit::replace(dot, format!("[{}]", node.child(1).map_or("", Node::text)))])
            }
            Self::References => {
                let (old, new) = unquoted(fix, node)?;
                replace::expression(fix, &mut edits, old, new);
            }
            Self::Types => edits.add(node, unquoted_type(node).map(|bare| Edit::replace(node.span(), bare))),
            Self::Lookups => {
                let lookup = node.as_call().ok_or("`lookup` takes a map and a key")?;
                if let Some(new) = indexed(site.module, lookup) {
                    replace::expression(fix, &mut edits, node, new.fit(Slot::of(node)));
                }
            }
            Self::Pairs => pairs(&mut edits, node)?,
        }
        fix.apply(edits)
    }
}

/// A legacy splat ends at the first bracket, and a full one only at a parenthesis.
fn splat<'a>(edits: &mut Edits<'a>, splat: Node<'a>, star: Span) -> Result<(), Refusal> {
    let last = std::iter::successors(Some(splat), |step| {
        step.next_step().filter(|next| matches!(next.kind(), Kind::GetAttr | Kind::LegacyIndex))
    })
    .last()
    .unwrap_or(splat);
    edits.add(splat, [Edit::replace(star, "[*]")]);
    if last.next_step().is_some() {
        if splat.base().is_some_and(|base| base.splats_over(Kind::GetAttr)) {
            return Err("inside another splat, this one cannot end in a parenthesis; write a `for`".into());
        }
        edits.add(splat, [Edit::insert(last.span().start, "("), Edit::insert(last.span().end, ")")]);
    }
    Ok(())
}

/// Whether Terraform reads a string in this place as a reference or a keyword.
fn wants_reference(string: Node<'_>) -> bool {
    let is_old_place = matches!(string.top().name(), "resource" | "data" | "module" | "output");
    is_old_place
        && matches!(
            position(string),
            Position::Address(_) | Position::Provider | Position::Keyword | Position::OwnArgument
        )
}

/// The code that gives way, and what takes its place.
fn unquoted<'a>(fix: &FixBuilder<'a>, string: Node<'a>) -> Result<(Node<'a>, String), Refusal> {
    let text = string.string().unwrap_or_default();
    let ignores_all = |list: &Node<'a>| {
        text == "*" && list.children().count() == 1 && list.parent().is_some_and(|item| item.name() == "ignore_changes")
    };
    if let Some(list) = string.parent().filter(ignores_all) {
        return Ok((list, "all".to_owned()));
    }
    let is_plain = |step: Node<'a>| match step.kind() {
        Kind::Variable | Kind::GetAttr | Kind::LegacyIndex => true,
        Kind::Index => step.child(1).is_some_and(|key| matches!(key.kind(), Kind::String | Kind::Number)),
        _ => false,
    };
    let bare = fix.overlay.fragment(&text).filter(|code| code.chain().all(is_plain));
    bare.map(|code| (string, code.text().to_owned()))
        .ok_or_else(|| reason!(string.text(), " is no reference even without its quotes; write what it stands for"))
}

/// Terraform 0.12 read the quoted collections as holding any one type, whatever its messages suggest.
fn unquoted_type(string: Node<'_>) -> Option<&'static str> {
    let bare = match string.text() {
        "\"string\"" => "string",
        "\"list\"" => "list(any)",
        "\"map\"" => "map(any)",
        _ => return None,
    };
    (string.top().name() == "variable" && block::attribute(string.top(), "type") == Some(string)).then_some(bare)
}

/// The index that is the same as a `lookup`, if there is one.
fn indexed<'a>(module: Module<'a>, lookup: FunctionCall<'a>) -> Option<Code> {
    let map = lookup.argument(0)?;
    let key = lookup.argument(1)?;
    let map_type = module.type_of(map);
    // `lookup` gives its result the key's marks, and the index of an object does not.
    let is_real_map = matches!(map_type, Type::Map(_)) && map_type.is_concrete();
    if module.marked(key, Mark::Sensitive) >= Marked::Possibly && !is_real_map {
        return None;
    }
    // Terraform checks the constant steps after a block against its schema, and there rejects `["name"]` for `.name`.
    let start = map.peeled().traversal_start();
    let block =
        Reference::at(start).filter(|used| used.address.kind.is_typed() || used.address.kind == AddressKind::Module);
    let is_checked = block.is_some() || start.text() == "self";
    // In a `try`, the call may be there to fail: on a list, or on an attribute that the schema lacks.
    if reference::is_tried(lookup.node) && !map_type.is_mapping() {
        return None;
    }
    let picks_instance = block.is_some_and(|used| {
        used.node == map.peeled() && module.declaration(&used.address).is_none_or(|block| module.is_repeated(block))
    });
    let base = Code::of(map).fit(Slot::BASE);
    let constant = |key: Node<'a>| if is_checked { key.peeled().string() } else { None };
    let text = match constant(key) {
        Some(name) if !picks_instance && syntax::is_identifier(&name) => format!("{base}.{name}"),
        _ => format!("{base}[{}]", Code::of(key).fit(Slot::ARGUMENT)),
    };
    // The check ends at a parenthesis, as it did at the call.
    let next_key = lookup.node.next_step().and_then(Node::as_index).and_then(|index| constant(index.key));
    Some(Code::term(if next_key.is_some() { format!("({text})") } else { text }))
}

/// Only the name and the commas between keys and values change, so comments and lines stay.
fn pairs<'a>(edits: &mut Edits<'a>, call: Node<'a>) -> Result<(), Refusal> {
    let (source, arguments) = (call.document().text(), call.arguments().collect::<Vec<_>>());
    if call.function().is_none() {
        return Err("the pairs are expanded from a list; build the map with `zipmap` or a `for`".into());
    }
    if arguments.len() % 2 == 1 {
        return Err("`map` has a key without a value".into());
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
            return Err("a comment stands between a key and its value".into());
        }
        // In an object, the end of a line has ended the entry already.
        let after = &source[value.span().end..];
        if after.trim_start().starts_with(',') && !after.trim_start_matches([' ', '\t']).starts_with(',') {
            return Err("a comma starts a line, which an object does not allow".into());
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
