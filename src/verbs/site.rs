//! The place that a rule has selected.

use crate::reason::Refusal;
use crate::syntax::Node;
use crate::terraform::flow::{Reader, readers};
use crate::terraform::{Address, Module, Partial, block};

#[derive(Clone)]
pub(crate) struct Site<'a> {
    pub module: Module<'a>,
    /// A block, an object or a file. `None` stands for the whole module.
    pub scope: Option<Node<'a>>,
    pub subject: Subject<'a>,
}

/// What a verb applies to.
#[derive(Clone)]
pub(crate) enum Subject<'a> {
    Scope,
    /// An attribute or an expression.
    Match(Node<'a>),
    /// A path in the scope, whether or not it is written there.
    Item(Vec<String>, Side),
}

/// Which uses of an item count.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Side {
    Both,
    /// Where it is set.
    Argument,
    /// Where it is read.
    Reads,
}

/// Every use of one item.
pub(crate) struct Uses<'a> {
    /// From the top-level block.
    pub path: Vec<String>,
    pub written: Vec<Node<'a>>,
    pub readers: Partial<Reader<'a>>,
}

impl<'a> Site<'a> {
    pub fn of_module(module: Module<'a>) -> Self {
        Self { module, scope: None, subject: Subject::Scope }
    }

    pub fn of_scope(module: Module<'a>, scope: Node<'a>) -> Self {
        Self { module, scope: Some(scope), subject: Subject::Scope }
    }

    pub(super) fn block(&self) -> Result<Node<'a>, Refusal> {
        self.scope.ok_or_else(|| "the rule selects no block".into())
    }

    /// The nearest item around the scope that declares something, with its address.
    pub(super) fn declaration(&self) -> Result<(Node<'a>, Address), Refusal> {
        for node in self.block()?.ancestors() {
            if let Some(address) = Address::of(node) {
                return Ok((node, address));
            }
        }
        Err("this block has no address".into())
    }

    /// This site after the edits made since. A subject that is gone gives way to its scope.
    pub fn refreshed(&self) -> Option<Self> {
        let overlay = self.module.overlay;
        let scope = match self.scope {
            Some(scope) => Some(overlay.refresh(scope)?),
            None => None,
        };
        let subject = match &self.subject {
            Subject::Match(node) => overlay.refresh(*node).map_or(Subject::Scope, Subject::Match),
            other => other.clone(),
        };
        Some(Self { module: self.module, scope, subject })
    }

    /// Where the item at `path` in `scope` is written and read.
    pub fn uses(module: Module<'a>, scope: Node<'a>, path: &[String], side: Side) -> Uses<'a> {
        let whole = [&block::path_of(scope), path].concat();
        let has_readers =
            side != Side::Argument && Address::of(scope.top()).is_some_and(|address| address.kind.is_typed());
        Uses {
            written: if side == Side::Reads { Vec::new() } else { module.find(scope, path) },
            readers: if has_readers { readers(module, scope.top(), &whole) } else { Partial::default() },
            path: whole,
        }
    }

    /// The nodes at which the site may be reported, the most telling first. A module has none.
    pub fn places(&self) -> Vec<Node<'a>> {
        if let Subject::Match(node) = self.subject {
            return vec![node];
        }
        let Some(scope) = self.scope else { return Vec::new() };
        let Subject::Item(path, side) = &self.subject else { return vec![scope] };
        let uses = Self::uses(self.module, scope, path, *side);
        let mut places = Vec::new();
        places.extend(uses.written.first());
        // A place that is out of sight is none to report at.
        places.extend(uses.readers.seen(drop).into_iter().map(|reader| reader.node));
        if *side != Side::Reads {
            for (entry, names) in block::ignored_changes(scope.top(), &uses.path) {
                // A shorter entry names something that holds the item, and not the item.
                if names.len() >= uses.path.len() {
                    places.push(entry);
                }
            }
        }
        places
    }

    pub fn place(&self) -> Option<Node<'a>> {
        self.places().first().copied()
    }

    /// Its place. That of a whole module is the module's first block.
    pub fn reported_at(&self) -> Option<Node<'a>> {
        if let Some(place) = self.place() {
            return Some(place);
        }
        let main = self.module.documents().find(|document| self.module.name_of(document) == "main.tf");
        let file = main.or_else(|| self.module.documents().next())?.root();
        Some(file.children().next().unwrap_or(file))
    }
}
