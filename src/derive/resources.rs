//! The resources that a new release would destroy: those that it renamed without a `moved` block, and those that it lacks.

use std::collections::{BTreeMap, BTreeSet};

use super::conditions::StandIns;
use super::places::{prefix, routes_below};
use super::records::Records;
use super::{Releases, conditions, spelling};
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
    let records = Records::of(new);
    let switches = new_inputs(Releases { old, new }, renames);
    let carried = carried_inputs(Releases { old, new }, renames, &switches);
    let heirs: Vec<_> = before.iter().map(|object| records.follow(&object.address)).collect();
    let is_there = |address: &String| after.iter().any(|other| other.address == *address);
    let gone: Vec<_> =
        before.iter().zip(&heirs).filter(|(_, heir)| !is_there(&heir.address)).map(|(one, _)| one).collect();
    let added: Vec<_> = after.iter().filter(|one| !heirs.iter().any(|heir| heir.address == one.address)).collect();

    let mut changes = BTreeMap::new();
    for (object, heir) in before.iter().zip(&heirs).filter(|(_, heir)| !records.forgets(&heir.address)) {
        let mut change = ResourceChange::default();
        let mut found = after.iter().find(|other| other.address == heir.address);
        if found.is_none()
            && let Some((like, Likeness { shared, all })) = successor(object, &gone, &added, renames)
        {
            found = Some(like);
            change.rename = Some(like.address.clone());
            change.guessed = shared < all;
            change.evidence = format!("It has the same type, and {shared} of {all} arguments are the same.");
        }
        let loss = match found {
            None => Some(""),
            Some(new) if !object.keeps_instances(new, heir.has_keys) => {
                Some("Its instances have other keys, and no `moved` block covers them all.")
            }
            Some(new) if conditions::is_off_without(&new.route, new.block, &switches) => {
                Some("It now takes a new input to switch it on.")
            }
            Some(new) if object.has_changed_places(new, &before, &after, renames) => {
                Some("Another resource has its arguments now.")
            }
            Some(_) => None,
        };
        if let Some(evidence) = loss {
            change = ResourceChange { removed: true, evidence: evidence.to_owned(), ..ResourceChange::default() };
        }
        change.when = conditions::of_block(&object.route, object.block);
        if !change.removed
            && change.rename.is_none()
            && let Some(gained) = found.and_then(|new| new.gained_condition(&change.when, &carried))
        {
            change.removed = true;
            change.evidence = "It has one more condition now, which the last entry of `when` denies.".to_owned();
            change.when.push(format!("!({gained})"));
        }
        if change.removed || change.rename.is_some() {
            changes.insert(object.address.clone(), change);
        }
    }
    changes
}

/// The inputs that no call sets once it is carried over, with their defaults.
fn new_inputs(Releases { old, new }: Releases<'_>, renames: &BTreeMap<String, String>) -> StandIns {
    let is_successor = |name: &str| renames.values().any(|to| to.split('.').take(2).eq(["var", name]));
    let names = new.blocks("variable").map(|variable| variable.label(0));
    let default = |name: &str| new.variable(name)?.default().map(spelling::constant);
    let unset = names.filter(|name| old.variable(name).is_none() && !is_successor(name));
    unset.map(|name| (name.to_owned(), default(name))).collect()
}

/// Every input of the new release in the terms of a call of the old one, which keeps the old defaults.
fn carried_inputs(
    Releases { old, new }: Releases<'_>,
    renames: &BTreeMap<String, String>,
    unset: &StandIns,
) -> StandIns {
    let mut inputs = unset.clone();
    for name in new.blocks("variable").map(|variable| variable.label(0)) {
        let renamed = renames.iter().find(|(_, to)| to.strip_prefix("var.") == Some(name));
        let old_name = renamed.and_then(|(from, _)| from.strip_prefix("var.")).unwrap_or(name);
        inputs.entry(name.to_owned()).or_insert_with(|| old.variable(old_name).map(conditions::input));
    }
    inputs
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
    /// For each repeated call on the way, and for itself, whether that is by `count` or by `for_each`.
    fn repetitions(&self) -> Vec<&'static str> {
        let mut all = Vec::new();
        for (module, block) in
            self.route.calls.iter().map(|call| (call.caller, call.block)).chain([(self.route.module, self.block)])
        {
            // Terraform itself follows a `count` that comes or goes, but only on a resource.
            let settings: &[_] = if block.name() == "module" { &["count", "for_each"] } else { &["for_each"] };
            all.extend(settings.iter().filter(|setting| module.attribute(block, setting).is_some()));
        }
        all
    }

    /// What it needs besides all that its predecessor needed. If some of that has gone, it may only be spelled otherwise.
    fn gained_condition(&self, old: &[String], inputs: &StandIns) -> Option<String> {
        let mut own = conditions::in_terms_of(&self.route, self.block, inputs);
        if !old.iter().all(|condition| own.contains(condition)) {
            return None;
        }
        own.retain(|condition| !old.contains(condition) && conditions::truth(&self.route, condition) != Some(true));
        (!own.is_empty()).then(|| own.iter().map(|condition| format!("({condition})")).collect::<Vec<_>>().join(" && "))
    }

    /// A `moved` block with a key moves one instance, which covers all only if there is at most one.
    fn keeps_instances(&self, new: &Self, is_moved_by_key: bool) -> bool {
        if !is_moved_by_key {
            return self.repetitions() == new.repetitions();
        }
        let is_single = |module: Module<'a>, block: Node<'a>| {
            let arms = module
                .attribute(block, "count")
                .map(|count| count.peeled().as_conditional().map_or(vec![count], |choice| choice.arms().into()));
            module.attribute(block, "for_each").is_none()
                && arms.iter().flatten().all(|arm| matches!(arm.text(), "0" | "1"))
        };
        is_single(self.route.module, self.block)
            && self.route.calls.iter().all(|call| is_single(call.caller, call.block))
    }

    /// Whether its heir is some other object, as when two resources swap their names.
    fn has_changed_places(
        &self,
        heir: &Self,
        before: &[Self],
        after: &[Self],
        renames: &BTreeMap<String, String>,
    ) -> bool {
        let own = self.arguments(renames);
        let inherited = heir.arguments(&BTreeMap::new());
        own != inherited
            && after.iter().any(|other| self.can_move_to(other) && other.arguments(&BTreeMap::new()) == own)
            && before.iter().any(|other| other.can_move_to(heir) && other.arguments(renames) == inherited)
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
