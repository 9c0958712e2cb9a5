//! Pairs old names with new ones, by description and by place of use.

use std::collections::{BTreeMap, BTreeSet};

use super::lineage::is_vague;
use crate::syntax::{self, Kind, Node};
use crate::terraform::Module;
use crate::terraform::flow::Type;

pub(super) struct Candidate {
    pub name: String,
    /// Only its letters and digits, in lower case. Empty if it has none.
    pub description: String,
    pub places: BTreeSet<String>,
    pub shape: Shape,
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Shape {
    Any,
    Primitive,
    List,
    Map,
    Object,
}

impl Shape {
    pub fn of(declared: &Type<'_>) -> Self {
        match declared {
            Type::Any => Self::Any,
            Type::String | Type::Number | Type::Bool => Self::Primitive,
            Type::List(_) | Type::Set(_) | Type::Tuple(_) => Self::List,
            Type::Map(_) => Self::Map,
            Type::Object(_) => Self::Object,
        }
    }

    /// Lists often become maps, and maps objects. A list that stands where an object is used has become one of its fields.
    fn may_become(self, new: Self) -> bool {
        match (self, new) {
            (Self::Any, _) | (_, Self::Any) => true,
            (Self::Primitive, _) | (_, Self::Primitive) => self == new,
            _ => !(self == Self::List && new == Self::Object),
        }
    }
}

pub(super) enum Fate {
    Kept,
    Removed,
    Renamed { to: String, is_sure: bool, evidence: String },
}

impl Candidate {
    pub fn new(name: &str, description: &str, places: BTreeSet<String>) -> Self {
        let description = description.to_lowercase().chars().filter(|letter| letter.is_alphanumeric()).collect();
        Self { name: name.to_owned(), description, places, shape: Shape::Any }
    }

    /// For a variable or an output.
    pub fn of_block<'a>(module: Module<'a>, block: Node<'a>, places: BTreeSet<String>) -> Self {
        let description = match module.attribute(block, "description") {
            Some(text) if text.kind() == Kind::Heredoc => syntax::heredoc_contents(text).of(text.document().text()),
            Some(text) => text.text(),
            None => "",
        };
        Self::new(block.label(0), description, places)
    }

    fn is_described_as(&self, other: &Self) -> bool {
        !self.description.is_empty() && self.description == other.description
    }

    /// The most telling one, which names a resource if any does.
    fn shared_place<'s>(&'s self, other: &'s Self) -> Option<&'s String> {
        self.places.intersection(&other.places).min_by_key(|place| (is_vague(place), is_local(place), place.len()))
    }
}

/// A local tends to be named after the variable that it reads, so it says little of what that is for.
fn is_local(place: &str) -> bool {
    place.contains("local.")
}

pub(super) fn is_telling(place: &str) -> bool {
    !is_vague(place) && !is_local(place)
}

/// What became of each old name.
pub(super) fn pair(old: &[Candidate], new: &[Candidate]) -> BTreeMap<String, Fate> {
    // A name may stay and come to mean something else, so it counts as kept at once only if its use says so.
    let is_same = |one: &Candidate, other: &Candidate| {
        one.name == other.name
            && one.shared_place(other).is_some_and(|place| is_telling(place) || one.is_described_as(other))
    };
    let open_old: Vec<_> = old.iter().filter(|one| !new.iter().any(|other| is_same(one, other))).collect();
    let open_new: Vec<_> = new.iter().filter(|one| !old.iter().any(|other| is_same(other, one))).collect();
    let mut search = Search { old: open_old, new: open_new, fates: BTreeMap::new(), taken: BTreeSet::new() };
    search.by_description();
    // Each pair that is settled may leave a place with one name on each side.
    while search.by_place() {}

    let Search { mut fates, taken, .. } = search;
    for Candidate { name, .. } in old {
        let is_kept = !taken.contains(name) && new.iter().any(|other| other.name == *name);
        fates.entry(name.clone()).or_insert(if is_kept { Fate::Kept } else { Fate::Removed });
    }
    fates
}

struct Search<'c> {
    /// Those that are not settled yet.
    old: Vec<&'c Candidate>,
    new: Vec<&'c Candidate>,
    fates: BTreeMap<String, Fate>,
    taken: BTreeSet<String>,
}

/// Two names that are the only open ones at some place.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Successor {
    old: usize,
    new: usize,
}

impl<'c> Search<'c> {
    fn successors(&self) -> BTreeSet<Successor> {
        let by_place = |candidates: &[&'c Candidate]| {
            let mut users: BTreeMap<&'c str, Vec<usize>> = BTreeMap::new();
            for (position, candidate) in candidates.iter().enumerate() {
                for place in &candidate.places {
                    users.entry(place).or_default().push(position);
                }
            }
            users
        };
        let new_users = by_place(&self.new);
        let mut found = BTreeSet::new();
        for (place, old_users) in by_place(&self.old) {
            if let (&[old], Some(&[new])) = (&old_users[..], new_users.get(place).map(Vec::as_slice)) {
                found.insert(Successor { old, new });
            }
        }
        found
    }

    fn by_description(&mut self) {
        let successors = self.successors();
        let mut pairs = Vec::new();
        for (position, old) in self.old.iter().enumerate() {
            let alike = |one: &Candidate, others: &[&'c Candidate]| {
                let mut found: Vec<_> = others.iter().copied().filter(|other| one.is_described_as(other)).collect();
                if found.len() > 1 {
                    found.retain(|other| one.shared_place(other).is_some());
                }
                found
            };
            let is_split = |new: &Candidate| {
                successors.iter().any(|other| other.old == position && self.new[other.new].name != new.name)
            };
            // A name that keeps its description has lost its meaning only if another has both that and its use.
            let takes_over = |new: &&Candidate| old.is_described_as(new) && old.shared_place(new).is_some();
            if let Some(same) = self.new.iter().find(|new| new.name == old.name && old.is_described_as(new))
                && !self.new.iter().any(takes_over)
            {
                pairs.push((*old, *same, true, String::new()));
                continue;
            }
            let [new] = alike(old, &self.new)[..] else { continue };
            if !matches!(alike(new, &self.old)[..], [only] if only.name == old.name) {
                continue;
            }
            // Where one variable became two, its value is needed in both.
            let is_split = is_split(new);
            let (is_sure, evidence) = match old.shared_place(new) {
                Some(_) if is_split => {
                    (false, "The description is the same, but another name has taken over some of its uses.".to_owned())
                }
                Some(place) if is_vague(place) => {
                    (false, format!("The description is the same, and the use is alike: {place}."))
                }
                Some(place) => (true, format!("The description is the same, and so is the use: {place}.")),
                None if is_split => continue,
                None => (false, "Only the description is the same.".to_owned()),
            };
            pairs.push((*old, new, is_sure, evidence));
        }
        for (old, new, is_sure, evidence) in pairs {
            if !self.taken.contains(&new.name) {
                self.settle(old, new, is_sure, evidence);
            }
        }
    }

    /// False if it finds no more.
    fn by_place(&mut self) -> bool {
        let successors = self.successors();
        let fits = |one: &Successor| self.old[one.old].shape.may_become(self.new[one.new].shape);
        // An object is a rival whatever its shape, as one of its fields may be the successor.
        let is_alone = |one: &&Successor| {
            let rivals = successors.iter().filter(|other| other.old == one.old || other.new == one.new);
            let is_rival = |other: &&Successor| fits(other) || self.new[other.new].shape == Shape::Object;
            fits(one) && rivals.filter(is_rival).count() == 1
        };
        let pairs: Vec<_> =
            successors.iter().filter(is_alone).map(|one| (self.old[one.old], self.new[one.new])).collect();
        for (old, new) in &pairs {
            let place = old.shared_place(new).map_or("", String::as_str);
            self.settle(old, new, false, format!("Only the use is the same: {place}."));
        }
        !pairs.is_empty()
    }

    fn settle(&mut self, old: &Candidate, new: &Candidate, is_sure: bool, evidence: String) {
        self.old.retain(|other| other.name != old.name);
        self.new.retain(|other| other.name != new.name);
        self.taken.insert(new.name.clone());
        let fate =
            if old.name == new.name { Fate::Kept } else { Fate::Renamed { to: new.name.clone(), is_sure, evidence } };
        self.fates.insert(old.name.clone(), fate);
    }
}
