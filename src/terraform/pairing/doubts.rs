//! Finds what has gone without a pair, while something like it has come.

use std::collections::{BTreeMap, HashMap, HashSet};

use super::census::{Census, Stranger};
use super::instance::Instance;
use super::matching::Pair;
use super::term::{Form, Term};
use super::traits::Traits;
use super::{Cause, Doubt};

/// Each object is compared with no more than this many, so that the work grows in step with their number.
const MAX_CANDIDATES: usize = 32;

/// One for each block. `pairs` are those that no `moved` block can be written for.
pub(super) fn doubts(census: &Census, pairs: &[Pair<'_>], traits: &Traits) -> Vec<Doubt> {
    let mut by_kind: HashMap<&str, Vec<&Stranger>> = HashMap::new();
    let mut by_block: HashMap<Instance, Vec<&Stranger>> = HashMap::new();
    for new in &census.added {
        by_kind.entry(&new.portrait.kind).or_default().push(new);
        by_block.entry(new.address.in_code()).or_default().push(new);
    }
    let paired: HashMap<_, _> = pairs.iter().map(|pair| (&pair.old.address, pair.new)).collect();
    let sealed: Vec<_> = census.added.iter().filter(|new| new.is_sealed).chain(&census.upgraded).collect();
    let gone: HashSet<_> = census.gone.iter().map(|old| &old.address).collect();
    // A call whose resources have all been moved out has nothing left to lose.
    let holding: HashSet<_> = (census.gone.iter().filter(|old| old.is_sealed || !old.address.is_call()))
        .flat_map(|old| old.address.prefixes())
        .collect();

    let mut doubts = BTreeMap::new();
    for address in &census.rekeyed {
        doubts.insert(address.in_code(), Doubt { old: address.in_code(), new: address.in_code(), cause: Cause::Keys });
    }
    for old in census.gone.iter().filter(|old| holding.contains(&old.address)) {
        // A call that has gone speaks for all that was in it.
        let outermost = old.address.prefixes().find(|start| gone.contains(start)).unwrap_or_default();
        if doubts.contains_key(&outermost.in_code()) {
            continue;
        }
        let of_kind = by_kind.get(old.portrait.kind.as_str()).map_or(&[][..], Vec::as_slice);
        let in_place = by_block.get(&old.address.in_code()).into_iter().flatten().take(MAX_CANDIDATES);
        let candidates = in_place.chain(of_kind.iter().take(MAX_CANDIDATES)).copied();
        let alike = candidates.filter(|new| is_alike(old, new, of_kind.len() == 1));
        let closest = alike.min_by_key(|new| {
            (
                old.address.in_code() != new.address.in_code(),
                std::cmp::Reverse(old.portrait.shared_arguments(&new.portrait)),
            )
        });
        let (new, cause) = if let Some(new) = paired.get(&old.address).copied().or(closest) {
            (new, cause(old, new, paired.contains_key(&old.address), traits))
        } else if let Some(call) = sealed.iter().take(MAX_CANDIDATES).find(|call| may_hold(call, old)) {
            (*call, Cause::OutOfSight)
        } else {
            continue;
        };
        let shown = |address: &Instance| match cause {
            Cause::Unsure if old.address.in_code() == new.address.in_code() && address.is_known() => address.clone(),
            _ => address.in_code(),
        };
        doubts.insert(outermost.in_code(), Doubt { old: shown(&old.address), new: shown(&new.address), cause });
    }
    doubts.into_values().collect()
}

fn cause(old: &Stranger, new: &Stranger, is_paired: bool, traits: &Traits) -> Cause {
    let types = old.address.last().zip(new.address.last());
    let is_in_place = old.address.in_code() == new.address.in_code();
    if types.is_some_and(|(old, new)| !traits.can_move(&old.type_name, &new.type_name)) {
        Cause::Type
    } else if is_paired || (is_in_place && !(old.address.is_known() && new.address.is_known())) {
        Cause::Keys
    } else {
        Cause::Unsure
    }
}

fn is_alike(old: &Stranger, new: &Stranger, is_only_one: bool) -> bool {
    let (was, is) = (&old.portrait, &new.portrait);
    if !was.place.may_be(&is.place) {
        return false;
    }
    let shared = was.shared_arguments(is);
    let is_mostly_same = 2 * shared >= was.arguments.len().max(is.arguments.len());
    if old.address.in_code() != new.address.in_code() {
        return is_mostly_same || (!was.is_named_otherwise(is) && (shared > 0 || is_only_one));
    }
    let has_other_sort = old.address.0.iter().zip(&new.address.0).any(|(old, new)| old.key.sort() != new.key.sort());
    // One element of a collection has been dropped and another added, which is ordinary work.
    has_other_sort
        || (is_mostly_same && !was.is_named_otherwise(is) && (was.name.is_some() || was.content == is.content))
}

/// Whether a call of a module out of sight has to do with an object: it is given one of its values, or was read by it.
fn may_hold(call: &Stranger, old: &Stranger) -> bool {
    let is_telling =
        |value: &&Term| matches!(value.form(), Form::Text(_) | Form::Template(_) | Form::Opaque | Form::Object);
    let is_given = |value: &Term| call.portrait.arguments.values().any(|given| given.print == value.print);
    call.portrait.kind != old.portrait.kind
        && (call.address.last().is_some_and(|address| old.reads.contains(address))
            || call.address.last().zip(old.address.last()).is_some_and(|(call, old)| call.name == old.name)
            || old.portrait.arguments.values().filter(is_telling).any(is_given))
}
