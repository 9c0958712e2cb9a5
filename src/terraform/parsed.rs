//! A document, with indexes of what it declares and refers to.
//!
//! A fix of several steps makes a new document at each. Indexing all of that each time would cost as much as the file is
//! long, so an edited document indexes only what was parsed again, and asks its predecessor for the rest.

use std::borrow::Cow;
use std::hash::Hash;
use std::sync::{Arc, OnceLock};

use rustc_hash::FxHashMap;

use super::reference::Reference;
use super::{Address, block};
use crate::syntax::{Document, Kind, Node, Reparsed, SyntaxError};
use crate::text::Patch;

/// After this many edits in a row, a whole index is the cheaper way.
const MAX_PREDECESSORS: usize = 24;
/// Below this many bytes, looking through the blocks is faster than indexing them.
const SMALL: usize = 8 << 10;

/// The indexes of nodes, in order.
type Index<K> = OnceLock<FxHashMap<K, Vec<usize>>>;

pub(crate) struct Parsed {
    pub document: Document,
    predecessor: Option<Predecessor>,
    declarations: Index<Address>,
    references: Index<Address>,
    blocks: Index<String>,
    resources: Index<String>,
    /// The code in each heredoc.
    embedded: OnceLock<Vec<OnceLock<Option<Self>>>>,
}

struct Predecessor {
    parsed: Arc<Parsed>,
    reparsed: Vec<Reparsed>,
    /// How many there are, with its own.
    count: usize,
}

impl Predecessor {
    /// What has become of a node, unless it was parsed again.
    fn follow(&self, index: usize) -> Option<usize> {
        let passed = self.reparsed.partition_point(|part| part.old.start <= index);
        match passed.checked_sub(1).map(|last| &self.reparsed[last]) {
            Some(part) => Some(index.checked_sub(part.old.end)? + part.new.end),
            None => Some(index),
        }
    }
}

impl Parsed {
    pub fn new(document: Document) -> Self {
        Self {
            document,
            predecessor: None,
            declarations: Index::new(),
            references: Index::new(),
            blocks: Index::new(),
            resources: Index::new(),
            embedded: OnceLock::new(),
        }
    }

    pub(super) fn patched(self: &Arc<Self>, patch: &Patch) -> Result<Self, SyntaxError> {
        let (document, reparsed) = self.document.patched(patch)?;
        let count = self.predecessor.as_ref().map_or(0, |earlier| earlier.count) + 1;
        let reparsed = reparsed.filter(|_| count <= MAX_PREDECESSORS);
        Ok(Self {
            predecessor: reparsed.map(|reparsed| Predecessor { parsed: self.clone(), reparsed, count }),
            ..Self::new(document)
        })
    }

    /// The code in one of the file's heredocs. `None` if it is not HCL.
    pub fn embedded(&self, position: usize) -> Option<&Self> {
        let all = self.embedded.get_or_init(|| self.document.heredocs().map(|_| OnceLock::new()).collect());
        all.get(position)?.get_or_init(|| self.document.embedded(position).map(Self::new)).as_ref()
    }

    /// Everything that could declare something.
    pub fn declaring_items(&self) -> impl Iterator<Item = Node<'_>> {
        self.document.root().children().flat_map(declaring_items)
    }

    pub fn declarations(&self, address: &Address) -> impl Iterator<Item = Node<'_>> + use<'_> {
        let entries: Entries<Address> =
            |top| declaring_items(top).filter_map(|item| Some((Address::of(item)?, item))).collect();
        self.nodes(self.look_up(address, |parsed| &parsed.declarations, entries))
    }

    pub fn references(&self, address: &Address) -> impl Iterator<Item = Node<'_>> + use<'_> {
        let entries: Entries<Address> = |top| Reference::within(top).map(|used| (used.address, used.node)).collect();
        self.nodes(self.look_up(address, |parsed| &parsed.references, entries))
    }

    /// The top-level blocks of one name.
    pub fn blocks(&self, name: &str) -> impl Iterator<Item = Node<'_>> + use<'_> {
        let found = if self.document.text().len() < SMALL {
            self.document.root().children().filter(|item| item.is_named(name)).map(Node::index).collect()
        } else {
            self.look_up(&name.to_owned(), |parsed| &parsed.blocks, |top| vec![(top.name().to_owned(), top)])
        };
        self.nodes(found).filter(|item| item.kind() == Kind::Block)
    }

    /// The resources of one type.
    pub fn resources(&self, type_name: &str) -> impl Iterator<Item = Node<'_>> + use<'_> {
        let entries: Entries<String> =
            |top| if top.name() == "resource" { vec![(top.label(0).to_owned(), top)] } else { Vec::new() };
        self.nodes(self.look_up(&type_name.to_owned(), |parsed| &parsed.resources, entries))
    }

    fn look_up<K: Eq + Hash + 'static>(
        &self,
        key: &K,
        index: fn(&Self) -> &Index<K>,
        entries: Entries<K>,
    ) -> Cow<'_, [usize]> {
        let own = index(self).get_or_init(|| {
            let mut own: FxHashMap<_, Vec<_>> = FxHashMap::default();
            for (key, node) in self.own_items().into_iter().flat_map(entries) {
                own.entry(key).or_default().push(node.index());
            }
            own
        });
        let own = own.get(key).map_or(&[][..], Vec::as_slice);
        let Some(earlier) = &self.predecessor else { return own.into() };
        let kept = earlier.parsed.look_up(key, index, entries);
        let mut found: Vec<_> = kept.iter().filter_map(|index| earlier.follow(*index)).collect();
        found.extend(own);
        found.sort();
        found.into()
    }

    /// The top-level items that no predecessor has.
    fn own_items(&self) -> Vec<Node<'_>> {
        let Some(earlier) = &self.predecessor else { return self.document.root().children().collect() };
        let mut items = Vec::new();
        for part in earlier.reparsed.iter().filter(|part| !part.new.is_empty()) {
            let following = std::iter::successors(Some(self.document.node(part.new.start)), |item| item.next_sibling());
            items.extend(following.take_while(|item| item.index() < part.new.end));
        }
        items
    }

    fn nodes<'a>(&'a self, indexes: Cow<'a, [usize]>) -> impl Iterator<Item = Node<'a>> {
        (0..indexes.len()).map(move |position| self.document.node(indexes[position]))
    }
}

/// What one top-level item adds to an index.
type Entries<K> = for<'a> fn(Node<'a>) -> Vec<(K, Node<'a>)>;

pub(super) fn declaring_items(top: Node<'_>) -> impl Iterator<Item = Node<'_>> {
    let declares = move |item: &Node<'_>| matches!((top.name(), item.kind()), ("locals", _) | ("check", Kind::Block));
    let inner = matches!(top.name(), "locals" | "check").then(|| block::items(top).filter(declares));
    std::iter::once(top).chain(inner.into_iter().flatten())
}
