//! Follows `moved` and `removed` blocks as Terraform does.

use std::cell::RefCell;
use std::collections::{HashMap, HashSet};
use std::rc::Rc;

use super::Move;
use super::instance::{Instance, Key};
use crate::terraform::{FolderId, Module, block};

/// A longer chain of moves is taken for a circle.
const MAX_CHAIN: usize = 64;

/// The records of one module.
#[derive(Clone, Default)]
pub(super) struct Ledger {
    /// With no key at either end, a move is of the whole block, and its instances keep their keys.
    of_blocks: HashMap<Instance, Instance>,
    of_instances: HashMap<Instance, Instance>,
    removed: HashSet<Instance>,
}

impl Module<'_> {
    /// Tells whether one of its `moved` blocks takes an address elsewhere.
    pub fn moves_away(self) -> impl Fn(&Instance) -> bool {
        let ledger = Ledger::of(self);
        move |address| ledger.step(address, |_| true).is_some()
    }

    /// Its `moved` blocks.
    pub(super) fn moves(self) -> impl Iterator<Item = Move> {
        let end = |record, name| Instance::written(block::attribute(record, name)?);
        self.blocks("moved").filter_map(move |record| Some(Move { from: end(record, "from")?, to: end(record, "to")? }))
    }
}

impl Ledger {
    pub fn of(module: Module<'_>) -> Self {
        let removed =
            module.blocks("removed").filter_map(|record| Instance::written(block::attribute(record, "from")?));
        let mut ledger = Self { removed: removed.collect(), ..Self::default() };
        for one in module.moves() {
            ledger.moves_like(&one).insert(one.from, one.to);
        }
        ledger
    }

    fn moves_like(&mut self, one: &Move) -> &mut HashMap<Instance, Instance> {
        let is_whole = *one.from.key() == Key::None && *one.to.key() == Key::None;
        if is_whole { &mut self.of_blocks } else { &mut self.of_instances }
    }

    /// Takes in a move to an address that is declared.
    pub fn add(&mut self, one: &Move) {
        let moves = self.moves_like(one);
        // A move back takes the place of the move there.
        moves.remove(&one.to);
        moves.insert(one.from.clone(), one.to.clone());
    }

    /// The move of the innermost thing comes first. `is_unused` is asked about the start of each that fits.
    fn step(&self, address: &Instance, mut is_unused: impl FnMut(&Instance) -> bool) -> Option<Instance> {
        if self.of_blocks.is_empty() && self.of_instances.is_empty() {
            return None;
        }
        for length in (1..=address.0.len()).rev() {
            let start = address.prefix(length);
            let end = match self.of_instances.get(&start) {
                Some(end) => Some(end.clone()),
                None => self.of_blocks.get(&start.whole()).map(|end| end.with_key(start.key().clone())),
            };
            if let Some(end) = end.filter(|_| is_unused(&start)) {
                return Some(Instance([end.0, address.after(length).0].concat()));
            }
        }
        None
    }
}

/// The records of a module and of those that it calls, as they now stand.
pub(super) struct Records<'a> {
    top: Rc<Book>,
    module: Module<'a>,
    /// Gives the ledger of a called module, with the moves that will be written there.
    open: &'a dyn Fn(FolderId) -> Ledger,
    books: RefCell<HashMap<FolderId, Rc<Book>>>,
}

struct Book {
    ledger: Ledger,
    callees: HashMap<String, FolderId>,
}

impl Book {
    fn new(module: Module<'_>, ledger: Ledger) -> Rc<Self> {
        let callees = module.calls().into_iter().map(|call| (call.name().to_owned(), call.callee.id)).collect();
        Rc::new(Self { ledger, callees })
    }
}

impl<'a> Records<'a> {
    pub fn new(module: Module<'a>, own: Ledger, open: &'a dyn Fn(FolderId) -> Ledger) -> Self {
        Self { top: Book::new(module, own), module, open, books: RefCell::default() }
    }

    /// The books of the modules that an address leads through, from the top.
    fn along(&self, address: &Instance) -> Vec<Rc<Book>> {
        let mut books = vec![self.top.clone()];
        for step in address.calls() {
            let Some(&id) = books.last().and_then(|book| book.callees.get(&step.block.name)) else { break };
            let known = self.books.borrow().get(&id).cloned();
            let book = known.unwrap_or_else(|| Book::new(self.module.overlay.module(id), (self.open)(id)));
            self.books.borrow_mut().insert(id, book.clone());
            books.push(book);
        }
        books
    }

    /// Where an object that state has at this address ends up.
    pub fn forward(&self, address: &Instance) -> Instance {
        let mut address = address.clone();
        let mut used = HashSet::new();
        while used.len() < MAX_CHAIN {
            let next = self.along(&address).iter().enumerate().rev().find_map(|(depth, book)| {
                let rest = book.ledger.step(&address.after(depth), |start| used.insert((depth, start.clone())))?;
                Some(Instance([address.prefix(depth).0, rest.0].concat()))
            });
            let Some(next) = next else { break };
            address = next;
        }
        address
    }

    pub fn is_removed(&self, address: &Instance) -> bool {
        self.along(address).iter().enumerate().any(|(depth, book)| {
            let removed = &book.ledger.removed;
            !removed.is_empty() && address.after(depth).in_code().prefixes().any(|start| removed.contains(&start))
        })
    }
}
