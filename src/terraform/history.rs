//! Compares a module with what it was at an earlier commit.

use std::collections::{HashMap, HashSet};

use super::{Address, Environment, Module, Route, block, is_empty_provider, same_settings};
use crate::syntax::Node;

/// A module now and then.
#[derive(Clone, Copy)]
pub(crate) struct History<'a> {
    pub now: Module<'a>,
    pub then: Module<'a>,
}

/// How the provider of a block has changed.
pub(crate) struct Drift {
    pub was: String,
    pub now: String,
    /// False if it has another configuration, which differs in more than the setting that was asked about.
    pub is_only_setting: bool,
}

/// A provider setting in one environment.
struct Setting {
    /// Its value if that is known, or else where it comes from.
    text: String,
    is_known: bool,
    is_from_tfvars: bool,
}

impl Setting {
    fn of<'a>(written: Option<(Route<'a>, Node<'a>)>, name: &str, environment: &Environment<'a>) -> Self {
        let Some((route, value)) = written else {
            return Self { text: format!("the {name} of the environment"), is_known: false, is_from_tfvars: false };
        };
        let Some(text) = route.presumed(value, environment).interpolated() else {
            return Self { text: value.peeled().text().to_owned(), is_known: false, is_from_tfvars: false };
        };
        let is_from_tfvars =
            route.presumed(value, &environment.without_tfvars()).interpolated().as_ref() != Some(&text);
        Self { text, is_known: true, is_from_tfvars }
    }

    /// `which` tells two hidden values apart.
    fn shown(self, which: &str) -> String {
        if self.is_from_tfvars { format!("{which} value in a tfvars file") } else { self.text }
    }
}

/// The entries of a call's `providers`, as the callee's name and the caller's.
fn passed(call: Node<'_>) -> Vec<(Address, Address)> {
    let entries = block::attribute(call, "providers").into_iter().flat_map(block::items);
    entries
        .filter_map(|entry| {
            Address::of_provider_reference(entry.child(0)?).zip(Address::of_provider_reference(entry.value()?))
        })
        .collect()
}

/// The configurations that a resource asks for, or that a call of a module out of sight is given.
fn providers_of<'a>(module: Module<'a>, block: Node<'a>) -> Vec<Address> {
    match block.name() {
        "resource" => module.provider_of(block).into_iter().collect(),
        "module" if module.call(block).is_none() => passed(block).into_iter().map(|(_, outer)| outer).collect(),
        _ => Vec::new(),
    }
}

impl<'a> History<'a> {
    /// The block that an address stood for, under the same name or one that `moved` gives.
    pub fn predecessor(self, address: &Address) -> Option<Node<'a>> {
        let end = |record, name| Address::parse(block::attribute(record, name)?.text());
        let mut moves = self.now.blocks("moved").filter(|record| end(*record, "to").as_ref() == Some(address));
        self.then.declaration(address).or_else(|| moves.find_map(|record| self.then.declaration(&end(record, "from")?)))
    }

    /// A provider setting that a block had and has, or else its configuration, where the two differ on some route.
    pub fn drift(self, old: Node<'a>, new: Node<'a>, name: &str) -> Option<Drift> {
        let pairs: Vec<_> = match new.name() {
            "module" if self.now.call(new).is_some() => Vec::new(),
            "module" => {
                let outer = |call, inner: &Address| {
                    passed(call)
                        .into_iter()
                        .find(|(key, _)| key == inner)
                        .map(|(_, outer)| outer)
                        .or_else(|| inner.name.is_empty().then(|| inner.clone()))
                };
                passed(old)
                    .into_iter()
                    .chain(passed(new))
                    .filter_map(|(inner, _)| outer(old, &inner).zip(outer(new, &inner)))
                    .collect()
            }
            _ => self.then.provider_of(old).zip(self.now.provider_of(new)).into_iter().collect(),
        };
        let (earlier, routes) = (self.then.routes()?, self.now.routes()?);
        let earlier: HashMap<_, _> = earlier.iter().map(|route| (route.key(), route)).collect();
        let mut cases = routes.iter().flat_map(|route| pairs.iter().map(move |pair| (route, pair)));
        cases.find_map(|(route, (old_provider, new_provider))| {
            let before = *earlier.get(&route.key())?;
            let setting = |route: &Route<'a>, block: Node<'a>, provider| {
                if let Some((at, configuration)) = route.configuration(provider)
                    && block.name() == "module"
                {
                    return at.module.attribute(configuration, name).map(|value| (at, value));
                }
                route.setting(block, name)
            };
            let (old_environments, new_environments) = (before.root().environments(), route.root().environments());
            let mut values = Vec::new();
            for now in &new_environments {
                let same = old_environments.iter().find(|then| then.name == now.name);
                if let Some(then) = same.or(old_environments.first().filter(|only| only.name.is_empty())) {
                    let was = Setting::of(setting(before, old, old_provider), name, then);
                    values.push((was, Setting::of(setting(route, new, new_provider), name, now)));
                }
            }
            let changed = values.iter().position(|(was, is)| was.text != is.text).unwrap_or(0);
            let (was, is) = values.into_iter().nth(changed)?;
            let configuration = |route: &Route<'a>, provider| route.configuration(provider).map(|(_, block)| block);
            let (first, second) = (configuration(before, old_provider), configuration(route, new_provider));
            let differ = first.zip(second).is_some_and(|(first, second)| !same_settings(first, second, &[name]));
            let is_swapped = old_provider != new_provider && differ;
            // The same configuration, respelled with a value that is out of sight, proves nothing.
            if was.text != is.text
                && ((was.is_known && is.is_known) || first.and_then(Address::of) != second.and_then(Address::of))
            {
                return Some(Drift { was: was.shown("one"), now: is.shown("a new"), is_only_setting: !is_swapped });
            }
            is_swapped.then(|| Drift {
                was: old_provider.to_string(),
                now: new_provider.to_string(),
                is_only_setting: false,
            })
        })
    }

    /// Provider configurations that are gone, each with a resource that still needs it to be destroyed.
    pub fn stranded(self) -> Vec<(String, String)> {
        let accounted_for = self.accounted_for();
        let mut stranded = Vec::new();
        let mut open = vec![Route::to_root(self.then)];
        while let Some(route) = open.pop() {
            let prefix = |route: &Route<'a>| {
                route.calls.iter().map(|call| format!("module.{}.", call.name())).collect::<String>()
            };
            let users = route.module.declared().flat_map(|(address, block)| {
                providers_of(route.module, block).into_iter().map(move |provider| (address.clone(), provider))
            });
            for (address, provider) in users {
                let Some((at, provider)) = route.configuration(&provider) else { continue };
                if is_empty_provider(provider) && block::attribute(provider, "alias").is_none() {
                    continue;
                }
                let is_gone = |route: &Route<'a>, address: &Address| {
                    self.counterpart(route).is_none_or(|module| module.declaration(address).is_none())
                };
                let outermost = route.calls.first().map_or(address.clone(), |call| call.address());
                let is_own_loss = at.calls.is_empty() || self.now.declaration(&outermost).is_none();
                if let Some(provider) = Address::of(provider)
                    && is_own_loss
                    && is_gone(&at, &provider)
                    && is_gone(&route, &address)
                    && !accounted_for.contains(outermost.reference().as_str())
                {
                    stranded.push((prefix(&at) + &provider.to_string(), prefix(&route) + &address.to_string()));
                }
            }
            let is_new = |call: &super::Call<'a>| {
                call.callee != self.then
                    && route.calls.iter().all(|known| known.callee != call.callee)
                    && route.calls.len() < 8
            };
            for call in route.module.calls().into_iter().filter(is_new) {
                open.push(route.down(call));
            }
        }
        stranded
    }

    /// The addresses that `moved` and `removed` blocks start at.
    fn accounted_for(self) -> HashSet<&'a str> {
        let records = ["moved", "removed"].into_iter().flat_map(|name| self.now.blocks(name));
        records.filter_map(|record| block::attribute(record, "from")).flat_map(Node::chain).map(Node::text).collect()
    }

    /// The module that the same calls lead to now.
    fn counterpart(self, route: &Route<'a>) -> Option<Module<'a>> {
        route.calls.iter().try_fold(self.now, |module, call| Some(module.call_named(call.name())?.callee))
    }
}
