//! Decides which object that has gone is which that is new.

use std::collections::{BTreeMap, HashMap, HashSet};

use super::Move;
use super::census::{Census, Stranger};
use super::instance::{Instance, Key};
use super::term::{Fingerprint, fingerprint};
use super::traits::Traits;

#[derive(Clone, Copy)]
pub(super) struct Pair<'c> {
    pub old: &'c Stranger,
    pub new: &'c Stranger,
}

/// Those that are still to be paired, and the pairs so far.
struct Pool<'c> {
    gone: Vec<&'c Stranger>,
    added: Vec<&'c Stranger>,
    pairs: Vec<Pair<'c>>,
}

impl<'c> Pool<'c> {
    fn of(census: &'c Census, is_wanted: impl Fn(&Stranger) -> bool) -> Self {
        let wanted = |all: &'c [Stranger]| all.iter().filter(|one| is_wanted(one)).collect();
        Self { gone: wanted(&census.gone), added: wanted(&census.added), pairs: Vec::new() }
    }

    /// Pairs those that have a mark which nothing else on either side has.
    fn pair_by(&mut self, mark: impl Fn(&Stranger) -> Option<Fingerprint>, accepts: impl Fn(Pair<'c>) -> bool) {
        let mark = |one: &Stranger| Some(fingerprint((mark(one)?, &one.portrait.kind, one.portrait.place.print())));
        let sole_holders = |side: &[&'c Stranger]| {
            let mut holders = HashMap::new();
            for one in side {
                holders.entry(mark(one)).and_modify(|holder| *holder = None).or_insert(Some(*one));
            }
            holders.remove(&None);
            holders
        };
        let (olds, news) = (sole_holders(&self.gone), sole_holders(&self.added));
        let sole = |holders: &HashMap<_, Option<&'c Stranger>>, one| holders.get(&mark(one)).copied().flatten();
        let pairs = self.gone.iter().filter_map(|one| Some(Pair { old: sole(&olds, one)?, new: sole(&news, one)? }));
        let pairs = pairs.filter(|pair| accepts(*pair)).collect();
        self.take(pairs);
    }

    /// The same, where those that share a mark are told apart by their keys or the names of their blocks.
    fn pair_in_turn(&mut self, mark: impl Fn(&Stranger) -> Option<Fingerprint>, accepts: impl Fn(Pair<'c>) -> bool) {
        self.pair_by(&mark, &accepts);
        self.pair_by(|one| Some(fingerprint((mark(one)?, one.address.0.last()))), &accepts);
        self.pair_by(|one| Some(fingerprint((mark(one)?, one.address.key()))), &accepts);
    }

    fn take(&mut self, pairs: Vec<Pair<'c>>) {
        let taken: HashSet<_> = pairs.iter().flat_map(|pair| [pair.old, pair.new]).map(std::ptr::from_ref).collect();
        self.gone.retain(|one| !taken.contains(&std::ptr::from_ref(*one)));
        self.added.retain(|one| !taken.contains(&std::ptr::from_ref(*one)));
        self.pairs.extend(pairs);
    }

    /// A block that stays where it is, and has one instance before and after, is what it was.
    fn pair_in_place(&mut self, census: &Census) {
        let is_alone = |address| census.then.size(address) == 1 && census.now.size(address) == 1;
        let mut firsts = HashMap::new();
        for new in &self.added {
            firsts.entry(new.address.whole()).or_insert(*new);
        }
        let mut pairs = Vec::new();
        for old in &self.gone {
            let Some(new) = firsts.get(&old.address.whole()).copied() else { continue };
            let keys = [old.address.key(), new.address.key()];
            let is_switch =
                keys.contains(&&Key::None) && keys.iter().any(|key| matches!(key, Key::Index(0) | Key::AnyIndex));
            let is_same = if is_switch {
                // Terraform takes a resource for the first of its `count` by itself.
                !old.address.is_call() || is_alone(&old.address)
            } else {
                is_alone(&old.address)
                    && keys[0].sort() != keys[1].sort()
                    && keys.iter().all(|key| key.is_known())
                    && old.portrait.identity == new.portrait.identity
                    && old.portrait.name.is_some()
            };
            if is_same && old.portrait.kind == new.portrait.kind && old.portrait.place.may_be(&new.portrait.place) {
                pairs.push(Pair { old, new });
            }
        }
        self.take(pairs);
    }
}

impl Pair<'_> {
    /// Whether only their keys could tell that they are two things, as with `random_password.user["ann"]` and `["bob"]`.
    fn differs_only_in_name(self) -> bool {
        let is_renamed =
            matches!((self.old.address.key(), self.new.address.key()), (Key::Name(old), Key::Name(new)) if old != new);
        is_renamed && self.old.portrait.name.is_none() && !(self.old.portrait.uses_key && self.new.portrait.uses_key)
    }
}

/// Pairs of resources.
pub(super) fn resources(census: &Census) -> Vec<Pair<'_>> {
    let kinds = |side: &[Stranger]| -> HashMap<Instance, String> {
        let calls = side.iter().filter(|one| one.address.is_call());
        calls.map(|call| (call.address.clone(), call.portrait.kind.clone())).collect()
    };
    let (old_calls, new_calls) = (kinds(&census.gone), kinds(&census.added));
    // Every call of a module has the same `random_id`, so that says nothing of two calls that did not pair up.
    let is_boilerplate = |pair: Pair<'_>| {
        let call = |one: &Stranger| Instance(one.address.calls().to_vec());
        let kind = old_calls.get(&call(pair.old));
        pair.old.portrait.name.is_none() && kind.is_some() && kind == new_calls.get(&call(pair.new))
    };
    let mut pool = Pool::of(census, |one| !one.address.is_call());
    pool.pair_in_turn(|one| Some(one.portrait.content), |pair| !pair.differs_only_in_name() && !is_boilerplate(pair));
    pool.pair_by(|one| one.portrait.identity, |_| true);
    pool.pair_in_place(census);
    pool.pairs
}

/// Pairs of calls. `resources` are the pairs within them.
pub(super) fn calls<'c>(census: &'c Census, resources: &[Pair<'c>]) -> Vec<Pair<'c>> {
    let mut pool = Pool::of(census, |one| one.address.is_call());
    pool.pair_in_turn(|one| Some(one.portrait.content), |pair| !pair.differs_only_in_name());
    let voted = by_contents(census, &pool, resources);
    pool.take(voted);
    pool.pair_in_place(census);
    // What is inside a call goes with it, and is looked at again afterwards.
    let olds: HashSet<_> = pool.pairs.iter().map(|pair| &pair.old.address).collect();
    let news: HashSet<_> = pool.pairs.iter().map(|pair| &pair.new.address).collect();
    let is_inside = |address: &Instance, calls: &HashSet<&Instance>| {
        (1..address.0.len()).any(|length| calls.contains(&address.prefix(length)))
    };
    let mut pairs = pool.pairs.clone();
    pairs.retain(|pair| !is_inside(&pair.old.address, &olds) && !is_inside(&pair.new.address, &news));
    pairs
}

/// Calls whose arguments differ are the same if named resources went from one to the other, none went elsewhere, and
/// none has another name.
fn by_contents<'c>(census: &'c Census, pool: &Pool<'c>, resources: &[Pair<'c>]) -> Vec<Pair<'c>> {
    let mut targets: HashMap<Instance, HashSet<Option<Instance>>> = HashMap::new();
    let mut sources: HashMap<Instance, HashSet<Instance>> = HashMap::new();
    for Pair { old, new } in resources.iter().filter(|pair| pair.old.portrait.name.is_some()) {
        for length in 1..old.address.0.len() {
            let rest = old.address.after(length);
            let target = new.address.0.strip_suffix(&rest.0[..]).map(|calls| Instance(calls.to_vec()));
            if let Some(target) = &target {
                sources.entry(target.clone()).or_default().insert(old.address.prefix(length));
            }
            targets.entry(old.address.prefix(length)).or_default().insert(target);
        }
    }
    let added: HashMap<_, _> = census.added.iter().map(|new| (&new.address, new)).collect();
    let free: HashSet<_> = pool.added.iter().map(|new| &new.address).collect();
    let mut pairs = BTreeMap::new();
    for old in &pool.gone {
        if let Some(targets) = targets.get(&old.address).filter(|targets| targets.len() == 1)
            && let Some(Some(target)) = targets.iter().next()
            && sources.get(target).is_some_and(|sources| sources.len() == 1)
            && let Some(new) = added.get(target).filter(|new| free.contains(&new.address))
            && old.portrait.kind == new.portrait.kind
        {
            pairs.insert(old.address.clone(), Pair { old, new });
        }
    }
    for old in census.gone.iter().filter(|old| !old.address.is_call()) {
        for length in 1..old.address.0.len() {
            let call = old.address.prefix(length);
            let Some(pair) = pairs.get(&call) else { continue };
            let counterpart = added.get(&Instance([&pair.new.address.0[..], &old.address.0[length..]].concat()));
            if counterpart.is_some_and(|new| old.portrait.is_named_otherwise(&new.portrait)) {
                pairs.remove(&call);
            }
        }
    }
    pairs.into_values().collect()
}

/// The fewest `moved` blocks that say it. A pair that needs a key which is out of sight gets none.
pub(super) fn moves(census: &Census, pairs: &[Pair<'_>], traits: &Traits) -> Vec<Move> {
    let mut by_block: BTreeMap<Instance, Vec<Pair<'_>>> = BTreeMap::new();
    let mut arrivals: HashMap<Instance, usize> = HashMap::new();
    for pair in pairs {
        let types = pair.old.address.last().zip(pair.new.address.last());
        if types.is_some_and(|(old, new)| traits.can_move(&old.type_name, &new.type_name)) {
            by_block.entry(pair.old.address.whole()).or_default().push(*pair);
            *arrivals.entry(pair.new.address.whole()).or_default() += 1;
        }
    }
    let mut moves = Vec::new();
    for (from, pairs) in by_block {
        let Some(to) = pairs.first().map(|pair| pair.new.address.whole()) else { continue };
        let keeps_key = |pair: &Pair<'_>| to.with_key(pair.old.address.key().clone()) == pair.new.address;
        let is_whole =
            census.now.size(&from) == 0 && census.then.size(&to) == 0 && arrivals.get(&to) == Some(&pairs.len());
        if is_whole && pairs.iter().all(keeps_key) {
            moves.push(Move { from, to });
            continue;
        }
        for Pair { old, new } in pairs {
            // A block without a key goes to and from the first of a `count`, however many there are.
            let first = |own: &Instance, other: &Instance| match (own.key(), other.key()) {
                (Key::AnyIndex, Key::None) if own.whole() == *other => own.with_key(Key::Index(0)),
                _ => own.clone(),
            };
            moves.push(Move { from: first(&old.address, &new.address), to: first(&new.address, &old.address) });
        }
    }
    moves.retain(|one| one.from.is_known() && one.to.is_known());
    moves
}
