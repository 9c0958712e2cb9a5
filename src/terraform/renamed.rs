//! Pairs a block that is new since a commit with the one that it is a rename of.

use std::collections::HashSet;
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};
use std::rc::Rc;

use super::history::History;
use super::reference::Reference;
use super::{Address, AddressKind, Module, block};
use crate::pattern;
use crate::syntax::Node;

/// The share of its items that a renamed block must have kept.
const LEAST_LIKENESS: f64 = 0.5;

/// What a block that is new was called before.
pub(crate) enum Former {
    Nothing,
    One(Address),
    Ambiguous,
}

/// The blocks of one type that only one side has, and that no record accounts for.
struct Unpaired {
    gone: Vec<Outline>,
    added: Vec<Outline>,
}

/// A block, with a hash of each of its items. The names of other renamed blocks are left out of those.
struct Outline {
    address: Address,
    items: Vec<u64>,
}

impl Outline {
    /// The share of items that two blocks have in common.
    fn likeness(&self, other: &Self) -> f64 {
        let count = |number: usize| u32::try_from(number).map_or(f64::MAX, f64::from);
        let kept = self.items.iter().filter(|item| other.items.contains(item)).count();
        let most = self.items.len().max(other.items.len());
        if most == 0 { 1.0 } else { count(kept) / count(most) }
    }
}

/// The candidates that are most like a block.
#[derive(Default)]
struct Closest<'o> {
    likeness: f64,
    /// Two are enough to know that there are several.
    outlines: Vec<&'o Outline>,
}

impl<'o> Closest<'o> {
    /// `is_possible` is slow, and is asked as little as may be.
    fn among(
        candidates: impl Iterator<Item = &'o Outline>,
        block: &Outline,
        is_possible: impl Fn(&Outline) -> bool,
    ) -> Self {
        let mut alike: Vec<_> = candidates
            .map(|other| (other.likeness(block), other))
            .filter(|(likeness, _)| *likeness >= LEAST_LIKENESS)
            .collect();
        alike.sort_by(|one, other| other.0.total_cmp(&one.0));
        let mut closest = Self::default();
        for (likeness, outline) in alike {
            if likeness < closest.likeness || closest.outlines.len() > 1 {
                break;
            }
            if is_possible(outline) {
                closest.likeness = likeness;
                closest.outlines.push(outline);
            }
        }
        closest
    }
}

impl<'a> History<'a> {
    /// The vanished block that `new` is a rename of. Blocks that differ in `setting` are not.
    pub fn former(self, new: Node<'a>, setting: &str) -> Former {
        let Some(address) = Address::of(new).filter(|address| self.then.declaration(address).is_none()) else {
            return Former::Nothing;
        };
        let unpaired = self.unpaired(&address);
        let Ok(position) = unpaired.added.binary_search_by(|added| added.address.cmp(&address)) else {
            return Former::Nothing;
        };
        let may_pair = |old: &Outline, new: &Outline| {
            let blocks = self.then.declaration(&old.address).zip(self.now.declaration(&new.address));
            blocks.is_some_and(|(old, new)| !self.is_elsewhere(old, new, setting))
        };
        let own = &unpaired.added[position];
        let best = Closest::among(unpaired.gone.iter(), own, |old| may_pair(old, own));
        let [old] = best.outlines[..] else {
            return if best.outlines.is_empty() { Former::Nothing } else { Former::Ambiguous };
        };
        let others = unpaired.added.iter().filter(|other| !std::ptr::eq(*other, own));
        let rival = Closest::among(others, old, |other| may_pair(old, other));
        if rival.likeness > best.likeness {
            Former::Nothing
        } else if rival.likeness < best.likeness && best.likeness >= 1.0 {
            Former::One(old.address.clone())
        } else {
            Former::Ambiguous
        }
    }

    /// The addresses that `moved`, `removed` and `import` blocks have at one end.
    pub(super) fn accounted_for(self, end: &str) -> HashSet<&'a str> {
        let records = ["moved", "removed", "import"].into_iter().flat_map(|name| self.now.blocks(name));
        records.filter_map(|record| block::attribute(record, end)).flat_map(Node::chain).map(Node::text).collect()
    }

    fn unpaired(self, like: &Address) -> Rc<Unpaired> {
        let question = format!("unpaired {}", Address { name: String::new(), ..like.clone() });
        self.now.overlay.remembered(self.now.id, question, || Unpaired {
            gone: only_in(self.then, self.now, like, &self.accounted_for("from")),
            added: only_in(self.now, self.then, like, &self.accounted_for("to")),
        })
    }

    fn is_elsewhere(self, old: Node<'a>, new: Node<'a>, setting: &str) -> bool {
        if new.name() != "module" {
            return self.drift(old, new, setting).is_some();
        }
        match (block::attribute(old, "providers"), block::attribute(new, "providers")) {
            (Some(old), Some(new)) => !pattern::same(old, new),
            (old, new) => old.is_some() != new.is_some(),
        }
    }
}

/// In order of address.
fn only_in<'a>(module: Module<'a>, other: Module<'a>, like: &Address, accounted_for: &HashSet<&str>) -> Vec<Outline> {
    let mut only = Vec::new();
    for (address, item) in module.declared() {
        if address.kind == like.kind
            && address.type_name == like.type_name
            && other.declaration(&address).is_none()
            && !module.is_override(item.document())
            && !accounted_for.contains(address.reference().as_str())
        {
            only.push(Outline { address, items: block::items(item).map(|item| hash_of(item, other)).collect() });
        }
    }
    only.sort_by(|one, other| one.address.cmp(&other.address));
    only.dedup_by(|one, other| one.address == other.address);
    only
}

/// Of an item's words, but for the names of blocks that `other` lacks.
fn hash_of<'a>(item: Node<'a>, other: Module<'a>) -> u64 {
    let is_renamed = |used: &Reference<'a>| {
        matches!(used.address.kind, AddressKind::Resource | AddressKind::Module)
            && other.declaration(&used.address).is_none()
    };
    let renamed: Vec<_> = Reference::within(item).filter(is_renamed).filter_map(|used| used.node.name_node()).collect();
    let words: Vec<_> =
        item.descendants().filter(|node| node.child(0).is_none() && !renamed.contains(node)).map(Node::text).collect();
    BuildHasherDefault::<DefaultHasher>::default().hash_one(words)
}
