//! What an object is, apart from its address.

use std::collections::BTreeMap;

use super::term::{Fingerprint, Form, Term, fingerprint};
use super::world::{Frame, Object, When, World};
use crate::syntax::{Kind, Node};
use crate::terraform::source::Location;
use crate::terraform::{Address, AddressKind, Module, block, reference};

/// These are for Terraform, and say nothing about the object.
const META_ARGUMENTS: [&str; 4] = ["count", "for_each", "depends_on", "lifecycle"];

pub(super) struct Portrait {
    /// Its type's family, or the source of its module.
    pub kind: String,
    pub place: Place,
    pub arguments: BTreeMap<String, Term>,
    /// Of all its arguments.
    pub content: Fingerprint,
    /// Of the arguments that tell it from other objects, if it has any that do.
    pub identity: Option<Fingerprint>,
    /// What it is called, or else what its type is identified by.
    pub name: Option<Term>,
    /// Whether its arguments are worked out from its key.
    pub uses_key: bool,
}

/// Where an object's provider puts it.
#[derive(Clone)]
pub(super) struct Place {
    /// Of the configuration, but for the setting.
    account: Fingerprint,
    setting: Term,
}

impl Place {
    pub fn print(&self) -> Fingerprint {
        fingerprint((self.account, &self.setting))
    }

    pub fn may_be(&self, other: &Self) -> bool {
        let are_given = !self.setting.is_null() && !other.setting.is_null();
        self.account == other.account && !(are_given && self.setting.equals(&other.setting) == Some(false))
    }
}

impl Portrait {
    /// Whether the two are seen to be called differently.
    pub fn is_named_otherwise(&self, other: &Self) -> bool {
        self.name.as_ref().zip(other.name.as_ref()).is_some_and(|(one, other)| differ(one, other))
    }

    pub fn shared_arguments(&self, other: &Self) -> usize {
        let is_shared = |(name, value): &(&String, &Term)| {
            other.arguments.get(*name).is_some_and(|theirs| theirs.print == value.print)
        };
        self.arguments.iter().filter(is_shared).count()
    }
}

fn differ(one: &Term, other: &Term) -> bool {
    match (one.form(), other.form()) {
        // `"${var.env}-a"` and `"${var.env}-b"`
        (Form::List(one), Form::List(other)) if one.len() == other.len() => {
            one.iter().zip(other).any(|(one, other)| differ(one, other))
        }
        (Form::Template(one), Form::Template(other)) => {
            let hidden = |parts: &[Term]| fingerprint(parts.iter().filter(|part| !part.is_known).collect::<Vec<_>>());
            hidden(one) == hidden(other) && fingerprint(one) != fingerprint(other)
        }
        _ => one.print != other.print && one.is_known && other.is_known,
    }
}

/// The value at `metadata.name`, in a block or in a map.
fn at_path(arguments: &BTreeMap<String, Term>, path: &str) -> Option<Term> {
    let mut names = path.split('.');
    let mut term = arguments.get(names.next()?)?.clone();
    for name in names {
        let holder = if let Some([only]) = term.elements() { only } else { &term };
        term = holder.member(&Term::text(name));
    }
    Some(term).filter(|term| !term.is_error() && !term.is_null())
}

fn items<'a>(module: Module<'a>, block: Node<'a>) -> impl Iterator<Item = Node<'a>> {
    let own: &[&str] = if block.name() == "module" { &["source", "version", "providers"] } else { &["provider"] };
    let all = module.parts(block).into_iter().flat_map(block::items);
    all.filter(move |item| {
        !META_ARGUMENTS.contains(&item.name()) && !own.contains(&item.name()) && !module.is_overridden(*item)
    })
}

impl<'a> World<'a> {
    pub fn portrait(&self, object: &Object<'a>) -> Portrait {
        let traits = self.view.traits;
        let frame = self.frame(object.frame);
        let module = frame.route.module;
        let mut arguments = self.inside(object, |inside| inside.body(items(module, object.block)));
        let is_call = object.address.is_call();
        let type_name = object.block.label(0);
        let (kind, place) = if is_call {
            (self.source(module, object.block), self.place_of_call(&frame, object.block))
        } else {
            for (old, new) in traits.successors.get(type_name).iter().flat_map(|successor| &successor.arguments) {
                if let Some(value) = arguments.remove(old) {
                    arguments.insert(new.clone(), value);
                }
            }
            let mut place = self.place(&frame, module.provider_of(object.block));
            place.setting = arguments.remove(&traits.setting).unwrap_or(place.setting);
            (traits.family(type_name).to_owned(), place)
        };

        let values = |paths: &[String]| -> BTreeMap<_, _> {
            paths.iter().filter_map(|path| Some((path.clone(), at_path(&arguments, path)?))).collect()
        };
        let listed = traits.identities.get(&kind);
        let mut telling = values(listed.unwrap_or(&traits.names));
        // The first of a type's own arguments is the one that it cannot be told without.
        if listed.and_then(|paths| paths.first()).is_some_and(|first| !telling.contains_key(first)) {
            telling.clear();
        }
        let name = (!telling.is_empty()).then(|| Term::list(telling.values().cloned().collect()));
        if listed.is_none() {
            telling.extend(values(&traits.scopes));
            telling.extend(arguments.clone().into_iter().filter(|(argument, _)| traits.is_scope(argument)));
        }
        let is_key = |node: Node<'a>| reference::is_free(node, "each") || reference::is_free(node, "count");
        Portrait {
            kind,
            place,
            content: fingerprint(&arguments),
            identity: name.as_ref().map(|_| fingerprint(&telling)),
            name,
            uses_key: items(module, object.block).flat_map(Node::descendants).any(is_key),
            arguments,
        }
    }

    /// Which module a call is of, whatever its version.
    fn source(&self, module: Module<'a>, call: Node<'a>) -> String {
        let Some(callee) = module.call(call).map(|call| call.callee) else {
            let source = module.attribute(call, "source").map(|source| source.string().unwrap_or(source.text().into()));
            let Location { package, subdirectory } = Location::of(&source.unwrap_or_default());
            return format!("module {package}//{subdirectory}");
        };
        let history = self.view.history;
        let other = if self.when == When::Then { history.now } else { history.then }.overlay.repository();
        if other.folder_at(callee.path()).is_some_and(|folder| other.folder(folder).is_module) {
            return format!("module ./{}", callee.path());
        }
        // Its folder may have been renamed too.
        let mut declared: Vec<_> = callee.declared().map(|(address, _)| address).collect();
        declared.retain(|address| matches!(address.kind, AddressKind::Resource | AddressKind::Module));
        declared.sort();
        format!("module {}", fingerprint(declared))
    }

    fn place(&self, frame: &Frame<'a>, provider: Option<Address>) -> Place {
        let unset = |alias: &str| Place { account: fingerprint((alias, [0_u64; 0])), setting: Term::null() };
        let Some(provider) = provider else { return unset("") };
        let Some((route, configuration)) = frame.route.configuration(&provider) else {
            // Those who call the compared module configure it, and know it by this name.
            let outermost =
                frame.route.calls.iter().rev().fold(provider, |inner, call| call.passed(&inner).unwrap_or(inner));
            return unset(&outermost.name);
        };
        let mut owner = self.frame(frame.number);
        while let Some(call) = owner.call.as_ref().filter(|_| owner.route.calls.len() > route.calls.len()) {
            owner = self.frame(call.frame);
        }
        let name = self.view.traits.setting.as_str();
        let setting = route.module.attribute(configuration, name).map(|value| self.at(&owner).term(value));
        // A configuration that is edited in place still holds the same objects.
        let today = Address::of(configuration).filter(|_| route.calls.is_empty());
        let today = today.and_then(|address| self.view.history.now.declaration(&address)).unwrap_or(configuration);
        let others = block::items(today).filter(|item| !["alias", "version", name].contains(&item.name()));
        let mut others: Vec<_> = others.map(spelling).collect();
        others.sort_unstable();
        Place { account: fingerprint(("", others)), setting: setting.unwrap_or_else(Term::null) }
    }

    /// The providers that a call is given in place of those that it would inherit.
    fn place_of_call(&self, frame: &Frame<'a>, call: Node<'a>) -> Place {
        let mut passed = BTreeMap::new();
        for entry in frame.route.module.attribute(call, "providers").into_iter().flat_map(block::items) {
            let Some(entry) = entry.as_attribute() else { continue };
            let inner = Address::of_provider_reference(entry.key);
            let place = self.place(frame, Address::of_provider_reference(entry.value)).print();
            let is_default = inner.as_ref().is_some_and(|inner| inner.name.is_empty());
            if !is_default || place != self.place(frame, inner.clone()).print() {
                passed.insert(inner, place);
            }
        }
        Place { account: fingerprint(passed), setting: Term::null() }
    }
}

fn spelling(item: Node<'_>) -> Fingerprint {
    let word = |node: Node<'_>| {
        let text = if node.child(0).is_none() && node.kind() != Kind::Body { node.text() } else { "" };
        fingerprint((format!("{:?}", node.kind()), text))
    };
    fingerprint(item.descendants().map(word).collect::<Vec<_>>())
}
