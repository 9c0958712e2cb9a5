//! `respell`: rewrites the old spellings that no pattern can express.

use schemars::JsonSchema;
use serde::Deserialize;

use super::builder::Edits;
use super::{FixBuilder, Site, Subject, json, replace};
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
    /// JSON in a heredoc to `jsonencode({ ... })`.
    Json,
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
            Self::Json => &["<<"],
        };
        words.iter().map(|word| (*word).to_owned()).collect()
    }

    pub fn is_old(self, node: Node<'_>) -> bool {
        if node.document().is_json() {
            return false;
        }
        match self {
            Self::Splats => node.kind() == Kind::LegacySplat,
            // After a legacy splat, brackets would index the result instead of each element.
            Self::Indexes => node.kind() == Kind::LegacyIndex && !is_in_legacy_splat(node),
            Self::References => node.kind() == Kind::String && wants_reference(node),
            Self::Pairs => node.as_call().is_some_and(|call| call.name == "map") && position(node).is_value(),
            Self::Types => unquoted_type(node).is_some(),
            Self::Lookups => node.function() == Some("lookup") && node.arguments().count() == 2,
            Self::Json => json::is_json_heredoc(node),
        }
    }

    pub(super) fn apply<'a>(self, fix: &mut FixBuilder<'a>, site: &Site<'a>) -> Result<(), Refusal> {
        let Subject::Match(node) = site.subject else { return Ok(()) };
        // A rule may select with `find`, to have holes for its guards.
        if !self.is_old(node) {
            return Ok(());
        }
        let mut edits = Edits::default();
        match self {
            Self::Splats => full_splat(&mut edits, node)?,
            Self::Indexes => {
                let key = node.as_index().map_or("", |index| index.key.text());
                edits.add(node, [Edit::replace(from_dot(node), format!("[{key}]"))]);
            }
            Self::References => unquote_reference(fix, &mut edits, node)?,
            Self::Types => edits.add(node, unquoted_type(node).map(|bare| Edit::replace(node.span(), bare))),
            Self::Lookups => {
                let lookup = node.as_call().ok_or("`lookup` takes a map and a key")?;
                if let Some(new) = indexed(site.module, lookup) {
                    replace::expression(fix, &mut edits, node, new.fit(Slot::of(node)));
                }
            }
            Self::Pairs => map_literal(&mut edits, node)?,
            Self::Json => json::encode(fix, &mut edits, site.module, node)?,
        }
        fix.apply(edits)
    }
}

/// Whether a step follows a `.*` with no bracket between them.
fn is_in_legacy_splat(step: Node<'_>) -> bool {
    let mut since_bracket = step.chain().take_while(|earlier| earlier.kind() != Kind::Index);
    since_bracket.any(|earlier| earlier.kind() == Kind::LegacySplat)
}

/// The `.0` of `a.0`, or the `.*` of `a.*`, without any space before it.
fn from_dot(step: Node<'_>) -> Span {
    let after_base = Span::new(step.base().map_or(0, |base| base.span().end), step.span().end);
    let dot = after_base.of(step.document().text()).rfind('.').unwrap_or(0);
    Span::new(after_base.start + dot, after_base.end)
}

/// A legacy splat ends at the first bracket, and a full one only at a parenthesis.
///
/// ```hcl
/// a.*.id        # a[*].id
/// a.*.id[0]     # (a[*].id)[0]
/// ```
fn full_splat<'a>(edits: &mut Edits<'a>, splat: Node<'a>) -> Result<(), Refusal> {
    let dotted = splat.following_steps().take_while(|step| matches!(step.kind(), Kind::GetAttr | Kind::LegacyIndex));
    let last = dotted.last().unwrap_or(splat);
    edits.add(splat, [Edit::replace(from_dot(splat), "[*]")]);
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

/// Takes the quotes from a reference or a keyword.
///
/// ```hcl
/// depends_on     = ["aws_vpc.main"]     # [aws_vpc.main]
/// ignore_changes = ["*"]                # all
/// ```
fn unquote_reference<'a>(fix: &mut FixBuilder<'a>, edits: &mut Edits<'a>, string: Node<'a>) -> Result<(), Refusal> {
    let text = string.string().unwrap_or_default();
    if text == "*"
        && let Some(list) = string.parent()
        && list.children().count() == 1
        && list.parent().is_some_and(|item| item.name() == "ignore_changes")
    {
        replace::expression(fix, edits, list, "all".to_owned());
        return Ok(());
    }
    let is_constant = |step: Node<'a>| match step.kind() {
        Kind::Variable | Kind::GetAttr | Kind::LegacyIndex => true,
        Kind::Index => step.as_index().is_some_and(|index| matches!(index.key.kind(), Kind::String | Kind::Number)),
        _ => false,
    };
    let Some(bare) = fix.overlay.fragment(&text).filter(|code| code.chain().all(is_constant)) else {
        return Err(reason!(string.text(), " is no reference even without its quotes; write what it stands for"));
    };
    replace::expression(fix, edits, string, bare.text().to_owned());
    Ok(())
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
///
/// ```hcl
/// lookup(var.sizes, "web")        # var.sizes["web"]
/// lookup(aws_vpc.main, "id")      # aws_vpc.main.id
/// ```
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
    if is_checked && reference::may_fail(lookup.node) && key.peeled().string().is_some() {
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
///
/// ```hcl
/// map("a", 1, var.key, 2)     # tomap({ "a" = 1, (var.key) = 2 })
/// ```
fn map_literal<'a>(edits: &mut Edits<'a>, call: Node<'a>) -> Result<(), Refusal> {
    let source = call.document().text();
    let arguments: Vec<_> = call.arguments().collect();
    if call.function().is_none() {
        return Err("the pairs are expanded from a list; build the map with `zipmap` or a `for`".into());
    }
    if arguments.len() % 2 == 1 {
        return Err("`map` has a key without a value; add the value".into());
    }
    let after_opening = call.span().start + call.text().find('(').map_or(0, |position| position + 1);
    let space = |next_to: usize| {
        if arguments.is_empty() || source[next_to..].starts_with(char::is_whitespace) { "" } else { " " }
    };
    let mut changes =
        vec![Edit::replace(Span::new(call.span().start, after_opening), format!("tomap({{{}", space(after_opening)))];
    let (pairs, _) = arguments.as_chunks();
    for &[key, value] in pairs {
        let between = Span::new(key.span().end, value.span().start);
        if !call.document().comments_in(between).is_empty() {
            return Err("a comment stands between a key and its value; move the comment first".into());
        }
        // In an object, the end of a line has ended the entry already.
        let after = &source[value.span().end..];
        if after.trim_start().starts_with(',') && !after.trim_start_matches([' ', '\t']).starts_with(',') {
            return Err(
                "a comma starts a line, which an object does not allow; move it to the end of the line before".into()
            );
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
    let closing = call.span().end - 1;
    changes.push(Edit::replace(
        Span::new(closing, closing + 1),
        format!("{}}})", space(source.floor_char_boundary(closing - 1))),
    ));
    edits.add(call, changes);
    Ok(())
}
