//! The resources that a new release would destroy: those that it renamed without a `moved` block, and those that it lacks.

use std::collections::{BTreeMap, BTreeSet};

use super::places::{prefix, routes_below};
use super::{Releases, conditions, lineage, spelling};
use crate::syntax::{Kind, Node};
use crate::terraform::changes::ResourceChange;
use crate::terraform::{Address, AddressKind, Module, Route, block};

/// A resource, or a call of a remote module.
struct Object<'a> {
    route: Route<'a>,
    block: Node<'a>,
    /// From the top module, without keys.
    address: String,
}

pub(super) fn compare(
    Releases { old, new }: Releases<'_>,
    renames: &BTreeMap<String, String>,
) -> BTreeMap<String, ResourceChange> {
    let before = objects(old);
    let after = objects(new);
    let left_by_moves = recorded(new, "from");
    let reached_by_moves = recorded(new, "to");
    let is_among = |object: &Object<'_>, addresses: &[String]| {
        addresses.iter().any(|address| format!("{}.", object.address).starts_with(&format!("{address}.")))
    };
    let gone: Vec<_> =
        before.iter().filter(|one| one.twin(&after).is_none() && !is_among(one, &left_by_moves)).collect();
    let added: Vec<_> =
        after.iter().filter(|one| one.twin(&before).is_none() && !is_among(one, &reached_by_moves)).collect();

    let mut changes = BTreeMap::new();
    for object in &gone {
        let mut change =
            ResourceChange { when: conditions::of_block(&object.route, object.block), ..ResourceChange::default() };
        match successor(object, &gone, &added, renames) {
            Some((found, Likeness { shared, all })) => {
                change.rename = Some(found.address.clone());
                change.guessed = shared < all;
                change.evidence = format!("It has the same type, and {shared} of {all} arguments are the same.");
            }
            None => change.removed = true,
        }
        changes.insert(object.address.clone(), change);
    }
    for object in before.iter().filter(|one| !is_among(one, &left_by_moves)) {
        if object.twin(&after).is_some_and(|twin| twin.keyed_levels() != object.keyed_levels()) {
            let when = conditions::of_block(&object.route, object.block);
            let evidence = "Its instances have other keys, as it has gained or lost `for_each`.".to_owned();
            changes.insert(
                object.address.clone(),
                ResourceChange { removed: true, when, evidence, ..ResourceChange::default() },
            );
        }
    }
    changes
}

fn objects(module: Module<'_>) -> Vec<Object<'_>> {
    let mut all = Vec::new();
    for route in routes_below(module) {
        for (address, block) in route.module.declared() {
            let is_remote_call = address.kind == AddressKind::Module && route.module.call(block).is_none();
            if (address.kind == AddressKind::Resource || is_remote_call) && !route.module.is_override(block.document())
            {
                all.push(Object { route: route.clone(), block, address: format!("{}{address}", prefix(&route)) });
            }
        }
    }
    all
}

/// One end of each `moved` block, and what each `removed` block forgets, from the top module and without keys.
fn recorded(module: Module<'_>, end: &str) -> Vec<String> {
    let mut addresses = Vec::new();
    for route in routes_below(module) {
        let forgets = |record: &Node<'_>| {
            block::find(*record, &["lifecycle", "destroy"])
                .iter()
                .any(|item| item.value().is_some_and(|value| value.text() == "false"))
        };
        for record in route.module.blocks("moved").chain(route.module.blocks("removed").filter(forgets)) {
            addresses.extend(lineage::end_of(&route, record, end));
        }
    }
    addresses
}

/// How many of their arguments two resources have in common.
#[derive(Clone, Copy)]
struct Likeness {
    shared: usize,
    all: usize,
}

/// The one new resource that is most like an old one, if no other old one is as like it.
fn successor<'o, 'a>(
    object: &Object<'a>,
    gone: &[&Object<'a>],
    added: &[&'o Object<'a>],
    renames: &BTreeMap<String, String>,
) -> Option<(&'o Object<'a>, Likeness)> {
    let likeness = |old: &Object<'a>, new: &Object<'a>| {
        let own = old.arguments(renames);
        let other = new.arguments(&BTreeMap::new());
        let found = Likeness { shared: own.intersection(&other).count(), all: own.len().max(other.len()) };
        (old.can_move_to(new) && found.shared * 2 > found.all).then_some(found)
    };
    let mut alike: Vec<_> = added.iter().filter_map(|new| Some((*new, likeness(object, new)?))).collect();
    alike.sort_by_key(|(_, found)| found.shared);
    let (best, found) = alike.pop()?;
    let is_as_like = |other: Likeness| other.shared >= found.shared;
    let has_rival = alike.last().is_some_and(|(_, next)| is_as_like(*next))
        || gone.iter().any(|other| other.address != object.address && likeness(other, best).is_some_and(is_as_like));
    (!has_rival).then_some((best, found))
}

impl<'a> Object<'a> {
    fn twin<'o>(&self, others: &'o [Self]) -> Option<&'o Self> {
        others.iter().find(|other| other.address == self.address)
    }

    /// For each call on the way, and for itself, whether it has `for_each`. Terraform itself follows a `count` that comes or goes.
    fn keyed_levels(&self) -> Vec<bool> {
        let calls = self.route.calls.iter().map(|call| call.argument("for_each").is_some());
        calls.chain([self.route.module.attribute(self.block, "for_each").is_some()]).collect()
    }

    /// One `moved` block must do, without a key.
    fn can_move_to(&self, new: &Self) -> bool {
        let kind = |object: &Self| {
            let source =
                object.route.module.attribute(object.block, "source").filter(|_| object.block.name() == "module");
            let has = |setting| object.route.module.attribute(object.block, setting).is_some();
            (
                Address::of(object.block).map(|address| address.type_name),
                source.map(Node::text),
                has("count"),
                has("for_each"),
            )
        };
        let is_in_repeated_call =
            |object: &Self| object.route.calls.iter().any(|call| call.caller.is_repeated(call.block));
        kind(self) == kind(new) && !is_in_repeated_call(self) && !is_in_repeated_call(new)
    }

    /// Each with what it reads, or its constant. Whether the resource exists is no part of what it is.
    fn arguments(&self, renames: &BTreeMap<String, String>) -> BTreeSet<String> {
        let mut all = BTreeSet::new();
        for item in block::items(self.block).filter(|item| !matches!(item.name(), "count" | "depends_on" | "lifecycle"))
        {
            let constant = item.value().filter(|value| spelling::is_constant(*value)).map(spelling::constant);
            let texts = item.descendants().filter(|node| node.kind() == Kind::Text).map(Node::text).collect::<String>();
            let read = constant.unwrap_or_else(|| spelling::what_is_read(item, renames) + &texts);
            all.insert(format!("{} = {read}", block::item_name(item)));
        }
        all
    }
}
