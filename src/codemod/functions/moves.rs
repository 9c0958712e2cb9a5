//! Functions that tell which objects have moved: since the commit of `--since`, or in a saved plan.

use std::collections::{BTreeMap, HashMap, HashSet};

use super::Takes::{Any, Text};
use super::history::history;
use super::{Arguments, Function, function, record};
use crate::pattern::Value;
use crate::terraform::Address;
use crate::terraform::pairing::{Cause, Comparison, Instance, Move, Traits};

pub(super) const ALL: &[Function] = &[
    function("formerly", &[Text], formerly),
    function("pairs", &[Any], pairs).looking_at_callers(),
    function("planned", &[Any], planned),
];

/// What there is to say of the objects that are now in one block.
#[derive(Clone)]
struct Group {
    moves: Vec<Move>,
    /// Why no move is to be written. Empty if they are.
    doubt: String,
    /// What the doubt is about, or else what the moves depend on.
    unless: Vec<String>,
}

/// By the block that their new addresses start at.
#[derive(Default)]
struct Groups(HashMap<Address, Vec<Group>>);

impl Groups {
    /// Moves into one block are one fix. So are its doubts of one kind one finding.
    fn add(&mut self, one: Move, doubt: &str, unless: &[String]) {
        let Some(block) = one.to.first() else { return };
        let groups = self.0.entry(block.clone()).or_default();
        match groups.iter_mut().find(|group| group.doubt == doubt && group.unless == unless) {
            Some(group) => group.moves.push(one),
            None => groups.push(Group { moves: vec![one], doubt: doubt.to_owned(), unless: unless.to_vec() }),
        }
    }

    fn at<'a>(&self, block: &Address) -> Value<'a> {
        Value::List(self.0.get(block).into_iter().flatten().map(Group::value).collect())
    }
}

impl Group {
    fn value<'a>(&self) -> Value<'a> {
        let ends = |one: &Move| record([("from", one.from.to_string()), ("to", one.to.to_string())]);
        let fields = BTreeMap::from([
            ("moves", Value::List(self.moves.iter().map(ends).collect())),
            ("old", Value::Text(listed(self.moves.iter().map(|one| &one.from)))),
            ("new", Value::Text(listed(self.moves.iter().map(|one| &one.to)))),
            ("doubt", Value::Text(self.doubt.clone())),
            ("unless", Value::List(self.unless.iter().cloned().map(Value::Text).collect())),
            ("retyped", Value::Bool(self.moves.iter().any(Move::changes_type))),
        ]);
        Value::Map(fields.into_iter().map(|(name, value)| (name.to_owned(), value)).collect())
    }
}

/// Addresses as a sentence names them.
fn listed<'i>(addresses: impl Iterator<Item = &'i Instance>) -> String {
    const MAX_SHOWN: usize = 3;
    let mut seen = HashSet::new();
    let all: Vec<_> = addresses.filter(|address| seen.insert(*address)).collect();
    let mut shown: Vec<_> = all.iter().take(MAX_SHOWN).map(ToString::to_string).collect();
    if all.len() > MAX_SHOWN {
        shown.push(format!("{} more", all.len() - MAX_SHOWN));
    }
    let last = shown.pop().unwrap_or_default();
    if shown.is_empty() { last } else { format!("{} and {last}", shown.join(", ")) }
}

fn since_commit(call: &Arguments<'_, '_>, traits: &Traits) -> Groups {
    let mut groups = Groups::default();
    let Some(history) = history(call) else { return groups };
    let comparison = Comparison { history, traits };
    let pairing = comparison.pairing();
    for one in &pairing.moves {
        groups.add(one.clone(), "", &[]);
    }
    for one in &pairing.presumed {
        groups.add(one.clone(), "", &["defaults".to_owned()]);
    }
    for doubt in comparison.doubts() {
        let cause = match doubt.cause {
            Cause::Unsure => "unsure",
            Cause::Keys => "keys",
            Cause::Type => "type",
            Cause::OutOfSight => "unseen",
        };
        groups.add(Move { from: doubt.old, to: doubt.new }, cause, &[]);
    }
    groups
}

fn pairs<'a>(call: &Arguments<'_, 'a>) -> Option<Value<'a>> {
    let groups = call.module().remembered(call.call.text(), || since_commit(call, &Traits::of(&call.data(0))));
    Some(groups.at(&call.address()?))
}

fn formerly<'a>(call: &Arguments<'_, 'a>) -> Option<Value<'a>> {
    let (address, setting) = (call.address()?, call.text(0)?);
    let label = format!("formerly {setting}");
    let groups = call.module().remembered(&label, || since_commit(call, &Traits::of_setting(setting)));
    for group in groups.0.get(&address).into_iter().flatten() {
        let is_rename = |one: &&Move| one.to.as_block() == Some(&address) && !one.changes_type();
        if let Some(old) = group.moves.iter().filter(is_rename).find_map(|one| one.from.as_block()) {
            return (group.doubt.is_empty() && group.unless.is_empty()).then(|| Value::Name(old.reference()));
        }
    }
    Some(Value::Null)
}

fn planned<'a>(call: &Arguments<'_, 'a>) -> Option<Value<'a>> {
    let module = call.module();
    let groups = module.remembered(call.call.text(), || {
        let mut groups = Groups::default();
        let is_moved = module.moves_away();
        for pair in call.data(0).field("pairs").into_iter().flat_map(Value::elements) {
            let text = |name| pair.field(name).and_then(Value::text).unwrap_or_default();
            let unless = pair.field("unless").into_iter().flat_map(Value::elements);
            let unless: Vec<_> = unless.filter_map(Value::interpolated).collect();
            if let Some((from, to)) = Instance::parse(text("from")).zip(Instance::parse(text("to")))
                && !is_moved(&from)
            {
                groups.add(Move { from, to }, text("doubt"), &unless);
            }
        }
        groups
    });
    Some(groups.at(&call.address()?))
}
