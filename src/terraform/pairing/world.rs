//! A module and all that it calls, at one commit, with values worked out on demand.

use std::cell::{Cell, RefCell};
use std::collections::{BTreeMap, HashMap, HashSet};
use std::rc::Rc;

use super::expression::{Evaluator, iterator};
use super::instance::{Instance, Key, Step};
use super::records::Records;
use super::term::{Entries, Entry, Form, Mapping, Term, fingerprint};
use super::traits::Traits;
use crate::syntax::Node;
use crate::terraform::fuel::Fuel;
use crate::terraform::history::History;
use crate::terraform::{Address, AddressKind, Route};

/// These end cycles, and keep hostile code from taking the stack or the day.
const MAX_DEPTH: usize = 120;
const MAX_STEPS: usize = 5_000_000;
const MAX_COUNT: usize = 10_000;
pub(super) const MAX_CALL_DEPTH: usize = 12;

#[derive(Clone, Copy, PartialEq, Hash)]
pub(super) enum When {
    Then,
    Now,
}

/// What the variables of the compared module are taken to be.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Inputs {
    Any,
    /// Their defaults, unless a caller, a tfvars file or a unit is seen to set them.
    Defaults,
}

/// What both commits are looked at with.
#[derive(Clone, Copy)]
pub(super) struct View<'a> {
    pub history: History<'a>,
    pub traits: &'a Traits,
    pub records: &'a Records<'a>,
    pub inputs: Inputs,
}

pub(super) struct World<'a> {
    pub view: View<'a>,
    pub when: When,
    /// The instances that the other commit lacks. A reference to one is known by what the object is, not by its address.
    strangers: HashSet<Instance>,
    pub top: Rc<Frame<'a>>,
    frames: RefCell<Vec<Rc<Frame<'a>>>>,
    depth: Cell<usize>,
    fuel: Fuel,
    uniques: Cell<u64>,
}

/// One instance of a module.
pub(super) struct Frame<'a> {
    pub route: Route<'a>,
    pub address: Instance,
    /// The instance of the call that leads here.
    pub call: Option<Object<'a>>,
    values: RefCell<HashMap<Address, Term>>,
    expansions: RefCell<HashMap<Address, Rc<Expansion<'a>>>>,
    pub number: usize,
}

/// One instance of a resource, a data source or a call.
#[derive(Clone)]
pub(super) struct Object<'a> {
    pub frame: usize,
    pub block: Node<'a>,
    pub address: Instance,
    /// `count` or `each`.
    bound: Option<(&'a str, Term)>,
    /// For a call of a local module.
    pub inner: Option<usize>,
}

/// The instances that a block may have.
pub(super) struct Expansion<'a> {
    pub objects: Vec<Object<'a>>,
    /// Its `count` or `for_each`.
    source: Option<Term>,
    /// What its keys are made from, if they are out of sight.
    pub mapping: Option<Mapping>,
}

impl Object<'_> {
    /// Its `each`.
    pub fn entry(&self) -> Option<Entry> {
        let (_, each) = self.bound.as_ref().filter(|(name, _)| *name == "each")?;
        Some(Entry { key: each.member(&Term::text("key")), value: each.member(&Term::text("value")) })
    }
}

impl<'a> Frame<'a> {
    fn new(number: usize, route: Route<'a>, call: Option<Object<'a>>) -> Rc<Self> {
        let address = call.as_ref().map(|call| call.address.clone()).unwrap_or_default();
        Rc::new(Self { route, address, call, values: RefCell::default(), expansions: RefCell::default(), number })
    }
}

impl<'a> World<'a> {
    pub fn new(view: View<'a>, when: When, strangers: HashSet<Instance>) -> Self {
        let module = if when == When::Then { view.history.then } else { view.history.now };
        let top = Frame::new(0, Route::to_root(module), None);
        Self {
            view,
            when,
            strangers,
            frames: RefCell::new(vec![top.clone()]),
            top,
            depth: Cell::new(0),
            fuel: Fuel::of(MAX_STEPS),
            uniques: Cell::new(0),
        }
    }

    pub fn frame(&self, number: usize) -> Rc<Frame<'a>> {
        self.frames.borrow().get(number).unwrap_or(&self.top).clone()
    }

    /// A term that equals no other.
    pub fn unique(&self) -> Term {
        self.uniques.set(self.uniques.get() + 1);
        Term::opaque((self.when, self.uniques.get()))
    }

    pub fn within_limits(&self, work_out: impl FnOnce() -> Term) -> Term {
        if self.depth.get() >= MAX_DEPTH || self.fuel.spend().is_none() {
            return self.unique();
        }
        self.depth.set(self.depth.get() + 1);
        let term = work_out();
        self.depth.set(self.depth.get() - 1);
        term
    }

    pub fn at<'w>(&'w self, frame: &'w Frame<'a>) -> Evaluator<'w, 'a> {
        Evaluator { world: self, frame, bound: Vec::new() }
    }

    /// Evaluates in the block of an object.
    pub fn inside<T>(&self, object: &Object<'a>, work: impl FnOnce(&Evaluator<'_, 'a>) -> T) -> T {
        let frame = self.frame(object.frame);
        work(&Evaluator { world: self, frame: &frame, bound: object.bound.iter().cloned().collect() })
    }

    /// The object at an address that another world of the same commit gave.
    pub fn find(&self, address: &Instance) -> Option<Object<'a>> {
        let mut found: Option<Object<'a>> = None;
        for step in &address.0 {
            let frame = self.frame(found.map_or(Some(0), |call| call.inner)?);
            let expansion = self.expand(&frame, &step.block)?;
            let position = expansion.objects.binary_search_by(|object| object.address.key().cmp(&step.key)).ok()?;
            found = expansion.objects.get(position).cloned();
        }
        found
    }

    /// The objects are in order of key.
    pub fn expand(&self, frame: &Frame<'a>, address: &Address) -> Option<Rc<Expansion<'a>>> {
        if let Some(known) = frame.expansions.borrow().get(address) {
            return Some(known.clone());
        }
        let module = frame.route.module;
        let block = module.declaration(address)?;
        let setting = |name| module.attribute(block, name).map(|value| self.at(frame).term(value));
        let (count, each) = (setting("count"), setting("for_each"));
        let mut mapping = None;
        let mut instances = Vec::new();
        if let Some(count) = &count {
            let counter = |index| Some(("count", Term::map([("index".to_owned(), index)].into())));
            match count.fullest().position().filter(|count| *count <= MAX_COUNT) {
                Some(most) => instances.extend((0..most).map(|index| (Key::Index(index), counter(Term::count(index))))),
                None => instances.push((Key::AnyIndex, counter(Term::opaque(("index", count.fullest()))))),
            }
        } else if let Some(each) = &each {
            let entries = match each.entries() {
                Entries::Exactly(all) | Entries::AtMost(all)
                    if all.iter().all(|entry| entry.key.string().is_some()) =>
                {
                    all
                }
                Entries::Unknown(unknown) => vec![mapping.insert(unknown).entry.clone()],
                _ => vec![Entry { key: Term::opaque(("key", each)), value: Term::opaque(("value", each)) }],
            };
            for entry in entries {
                let key = entry.key.string().filter(|_| mapping.is_none()).map_or(Key::AnyName, Key::Name);
                instances.push((key, Some(("each", iterator(&entry)))));
            }
            instances.sort_by(|one, other| one.0.cmp(&other.0));
        } else {
            instances.push((Key::None, None));
        }
        let call = module.call(block).filter(|_| frame.route.calls.len() < MAX_CALL_DEPTH);
        let mut objects = Vec::new();
        for (key, bound) in instances {
            let address = frame.address.then(Step { block: address.clone(), key });
            let mut object = Object { frame: frame.number, block, address, bound, inner: None };
            if let Some(call) = call
                && self.fuel.spend().is_some()
            {
                let mut frames = self.frames.borrow_mut();
                let number = frames.len();
                object.inner = Some(number);
                frames.push(Frame::new(number, frame.route.down(call), Some(object.clone())));
            }
            objects.push(object);
        }
        let expansion = Rc::new(Expansion { objects, source: count.or(each), mapping });
        frame.expansions.borrow_mut().insert(address.clone(), expansion.clone());
        Some(expansion)
    }

    /// What a reference gives.
    pub fn value(&self, frame: &Frame<'a>, address: &Address) -> Term {
        if let Some(known) = frame.values.borrow().get(address) {
            return known.clone();
        }
        let module = frame.route.module;
        let term = match address.kind {
            AddressKind::Local => module.local(&address.name).map(|value| self.at(frame).term(value)),
            AddressKind::Variable => self.variable(frame, &address.name),
            AddressKind::Output => {
                let value = module.output(&address.name).and_then(|output| module.attribute(output, "value"));
                value.map(|value| self.at(frame).term(value))
            }
            _ => self.expand(frame, address).map(|expansion| self.instances(&expansion)),
        };
        let term = term.unwrap_or_else(|| Term::opaque(address));
        frame.values.borrow_mut().insert(address.clone(), term.clone());
        term
    }

    pub fn output(&self, frame: usize, name: &str) -> Term {
        self.value(&self.frame(frame), &Address::named(AddressKind::Output, name))
    }

    fn variable(&self, frame: &Frame<'a>, name: &str) -> Option<Term> {
        let variable = frame.route.module.variable(name)?;
        let default = || variable.default().map(|default| self.at(frame).term(default));
        let value = match &frame.call {
            Some(call) => {
                let argument = frame.route.calls.last()?.argument(name);
                let given = argument.map(|argument| self.inside(call, |caller| caller.term(argument)));
                given.filter(|given| variable.is_nullable() || !given.is_null()).or_else(default)?
            }
            None if self.view.inputs == Inputs::Defaults && variable.keeps_default() => default()?,
            None => Term::opaque(("var", name)),
        };
        Some(self.at(frame).convert(value, &variable.declared_type()))
    }

    /// A block as its readers see it: one object, or a list or a map of them.
    fn instances(&self, expansion: &Expansion<'a>) -> Term {
        let mut list = Vec::new();
        let mut map = BTreeMap::new();
        for object in &expansion.objects {
            let value = self.within_limits(|| self.name(object));
            match (object.address.key(), &object.bound) {
                (Key::Index(_), _) => list.push(value),
                (Key::Name(name), _) => drop(map.insert(name.clone(), value)),
                (_, None) => return value,
                (key, Some((_, bound))) => {
                    let key = bound.member(&Term::text(if *key == Key::AnyIndex { "index" } else { "key" }));
                    let over = expansion.mapping.as_ref().map_or(key.print, |mapping| mapping.over);
                    let how = ("instances", value.print);
                    return Term::unknown(Form::Mapped(Mapping { over, entry: Entry { key, value } }), how);
                }
            }
        }
        let is_counted = map.is_empty() && expansion.source.as_ref().is_some_and(|count| count.position().is_some());
        let all = if is_counted || !list.is_empty() { Term::list(list) } else { Term::map(map) };
        match &expansion.source {
            Some(source) if matches!(source.form(), Form::AtMost(_)) => all.at_most((source, &all)),
            _ => all,
        }
    }

    /// An object as a value, which is the same at both commits if the object is.
    fn name(&self, object: &Object<'a>) -> Term {
        let is_read = object.block.name() != "resource" && object.block.name() != "module";
        // The arguments of a local call may depend on its own outputs.
        if object.inner.is_none() && (is_read || self.strangers.contains(&object.address)) {
            let portrait = self.portrait(object);
            let content = portrait.identity.filter(|_| !is_read).unwrap_or(portrait.content);
            return Term::unknown(Form::Object, (&portrait.kind, portrait.place.print(), content));
        }
        let address = match self.when {
            When::Then => fingerprint(self.view.records.forward(&object.address)),
            When::Now => fingerprint(&object.address),
        };
        Term::unknown(object.inner.map_or(Form::Object, Form::Call), address)
    }
}
