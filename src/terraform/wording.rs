//! The texts that an expression may have, where parts of them are unknown.
//!
//! ```hcl
//! source = var.live ? "git::https://example.com/parts?ref=${var.tag}" : "../parts"
//! ```
//!
//! This has two wordings, and the first ends in a *gap*. That is enough to tell where each leads.

use super::fuel::Fuel;
use super::reference::Reference;
use super::{AddressKind, Module, paths};
use crate::syntax::{FunctionCall, Kind, Node};

/// Stands for any text. No source and no path has this character.
pub(crate) const GAP: char = '\u{0}';
/// Stands for the absolute path of the repository.
pub(crate) const TOP: char = '\u{1}';

/// An expression with more wordings than this counts as unknown.
const MAX_WORDINGS: usize = 16;
const MAX_LENGTH: usize = 4096;

#[derive(Clone, Default)]
pub(crate) struct Wording<'a> {
    pub pieces: Vec<Piece<'a>>,
}

#[derive(Clone)]
pub(crate) struct Piece<'a> {
    pub text: String,
    /// The string that spells it, if one does.
    pub written: Option<Node<'a>>,
}

/// Gives the wordings of a name, or of a function that is not Terraform's own.
pub(super) type Lookup<'l, 'a> = &'l dyn Fn(Node<'a>) -> Vec<Wording<'a>>;

impl Wording<'_> {
    pub fn computed(text: impl Into<String>) -> Self {
        Self { pieces: vec![Piece { text: text.into(), written: None }] }
    }

    pub fn unknown() -> Self {
        Self::computed(GAP)
    }

    pub fn text(&self) -> String {
        self.pieces.iter().map(|piece| piece.text.as_str()).collect()
    }
}

/// There is always at least one.
pub(super) fn wordings<'a>(node: Node<'a>, lookup: Lookup<'_, 'a>) -> Vec<Wording<'a>> {
    let node = node.peeled();
    let found = if let Some(text) = node.string() {
        vec![Wording { pieces: vec![Piece { text: text.into_owned(), written: Some(node) }] }]
    } else if let Some(choice) = node.as_conditional() {
        choice.arms().into_iter().flat_map(|arm| wordings(arm, lookup)).collect()
    } else if let Some(call) = node.as_call().filter(|call| !call.expands) {
        of_call(call, lookup).unwrap_or_else(|| lookup(node))
    } else {
        match node.kind() {
            Kind::Number => vec![Wording::computed(node.text())],
            Kind::Template | Kind::Interpolation => joined(node.children().map(|part| wordings(part, lookup))),
            _ => lookup(node),
        }
    };
    let is_long =
        |wording: &Wording<'_>| wording.pieces.iter().map(|piece| piece.text.len()).sum::<usize>() > MAX_LENGTH;
    if found.is_empty() || found.len() > MAX_WORDINGS || found.iter().any(is_long) {
        vec![Wording::unknown()]
    } else {
        found
    }
}

/// Every way to take one wording of each part.
fn joined<'a>(parts: impl Iterator<Item = Vec<Wording<'a>>>) -> Vec<Wording<'a>> {
    let mut wholes = vec![Wording::default()];
    for mut part in parts {
        if wholes.len() * part.len() > MAX_WORDINGS {
            part = vec![Wording::unknown()];
        }
        let mut longer = Vec::new();
        for whole in &wholes {
            longer.extend(part.iter().map(|next| Wording { pieces: [&whole.pieces[..], &next.pieces].concat() }));
        }
        wholes = longer;
    }
    wholes
}

fn of_call<'a>(call: FunctionCall<'a>, lookup: Lookup<'_, 'a>) -> Option<Vec<Wording<'a>>> {
    let constant = |position| call.argument(position).and_then(Node::string);
    let changed = |change: &dyn Fn(&str) -> Option<String>| {
        let texts = wordings(call.argument(0)?, lookup).into_iter().map(|wording| wording.text());
        let results = texts.map(|text| change(&text).filter(|_| !text.contains(GAP)));
        Some(results.map(|result| result.map_or_else(Wording::unknown, Wording::computed)).collect())
    };
    match call.name {
        "try" | "coalesce" => Some(call.node.arguments().flat_map(|argument| wordings(argument, lookup)).collect()),
        "tostring" | "abspath" | "pathexpand" => Some(wordings(call.argument(0)?, lookup)),
        "basename" => changed(&|path| {
            let name = paths::name(path.trim_end_matches('/'));
            (!name.contains(TOP)).then(|| name.to_owned())
        }),
        "dirname" => changed(&|path| match path.rsplit_once('/') {
            Some((folder, _)) => Some(folder.to_owned()),
            None => (!path.contains(TOP)).then(|| ".".to_owned()),
        }),
        "lower" => changed(&|text| Some(text.to_lowercase())),
        "trimprefix" => changed(&|text| Some(text.strip_prefix(&*constant(1)?).unwrap_or(text).to_owned())),
        "trimsuffix" => changed(&|text| Some(text.strip_suffix(&*constant(1)?).unwrap_or(text).to_owned())),
        "replace" => changed(&|text| {
            let old = constant(1).filter(|old| old.len() == 1 || !old.starts_with('/'))?;
            Some(text.replace(&*old, &constant(2)?)).filter(|_| !text.contains(TOP))
        }),
        "format" => {
            let layout = constant(0).filter(|layout| !layout.replace("%s", "").contains('%'))?;
            let mut parts = Vec::new();
            for (position, text) in layout.split("%s").enumerate() {
                if position > 0 {
                    parts.push(wordings(call.argument(position)?, lookup));
                }
                parts.push(vec![Wording { pieces: vec![Piece { text: text.to_owned(), written: call.argument(0) }] }]);
            }
            Some(joined(parts.into_iter()))
        }
        _ => None,
    }
}

/// Whether the gaps of `pattern` can be filled so that it is `text`.
pub(crate) fn fits(pattern: &str, text: &str) -> bool {
    let Some((start, rest)) = pattern.split_once(GAP) else { return pattern == text };
    let (middle, end) = rest.rsplit_once(GAP).unwrap_or(("", rest));
    let Some(mut left) = text.strip_prefix(start).and_then(|text| text.strip_suffix(end)) else { return false };
    for part in middle.split(GAP) {
        match left.split_once(part) {
            Some((_, after)) => left = after,
            None => return false,
        }
    }
    true
}

/// Whether two texts with gaps may be the same.
pub(crate) fn may_be_equal(one: &str, other: &str) -> bool {
    let (Some((one_start, _)), Some((other_start, _))) = (one.split_once(GAP), other.split_once(GAP)) else {
        return fits(one, other) || fits(other, one);
    };
    let end = |text| str::rsplit_once(text, GAP).map_or("", |(_, end)| end);
    (one_start.starts_with(other_start) || other_start.starts_with(one_start))
        && (end(one).ends_with(end(other)) || end(other).ends_with(end(one)))
}

/// Where a path leads from `folder`, perhaps with gaps. `None` if that is outside the repository.
pub(crate) fn path_from(folder: &str, path: &str) -> Option<String> {
    if let Some(gap) = path.find(GAP) {
        // A gap may be any number of folders, so there is no telling where a `..` after it leads.
        let (known, rest) = path.split_at(gap);
        let tail = rest.rsplit_once("..").map(|(_, tail)| tail);
        if known.is_empty() || tail.is_some() {
            return Some(format!("{GAP}{}", paths::join("", tail.unwrap_or(&rest[1..]))?));
        }
    }
    match path.strip_prefix(TOP) {
        Some(rest) => paths::join("", rest),
        None if path.starts_with(['/', '~']) => None,
        None => paths::join(folder, path),
    }
}

impl<'a> Module<'a> {
    /// The wordings of an expression of this module, through its locals.
    pub fn wordings(self, expression: Node<'a>) -> Vec<Wording<'a>> {
        self.wordings_within(expression, &Fuel::new())
    }

    fn wordings_within(self, expression: Node<'a>, fuel: &Fuel) -> Vec<Wording<'a>> {
        wordings(expression, &|node| {
            if node.text() == "path.module" || (node.text() == "path.root" && self.is_root()) {
                return vec![Wording::computed(format!("{TOP}/{}", self.path()))];
            }
            let local = Reference::exactly(node).filter(|used| used.address.kind == AddressKind::Local);
            match local.and_then(|used| fuel.spend().and_then(|()| self.local(&used.address.name))) {
                Some(value) => self.wordings_within(value, fuel),
                None => self.constant(node).interpolated().map(Wording::computed).into_iter().collect(),
            }
        })
    }
}
