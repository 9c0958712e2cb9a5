//! Which block of the new release each block of the old one has become, so that places of use can be compared.

use std::collections::{BTreeMap, BTreeSet};

use super::Releases;
use super::places::{prefix, routes_below};
use super::records::Records;
use crate::terraform::{AddressKind, Module};

/// For each address of one release, from the top module and without keys, the names under which it is compared.
pub(super) type Names = BTreeMap<String, Vec<String>>;

/// A block that may be any of several in the other release goes by its type alone, as in `aws_iam_role.*`.
pub(super) struct Lineage {
    pub old: Names,
    pub new: Names,
}

impl Lineage {
    pub fn of(Releases { old, new }: Releases<'_>) -> Self {
        let after = addresses(new);
        let records = Records::of(new);
        let mut lineage = Self { old: Names::new(), new: Names::new() };
        let mut gone: BTreeMap<String, Vec<String>> = BTreeMap::new();
        for address in addresses(old) {
            let moved = records.follow(&address).address;
            if after.contains(&moved) {
                lineage.new.insert(moved.clone(), vec![moved.clone()]);
                lineage.old.insert(address, vec![moved]);
            } else {
                gone.entry(by_type(&moved)).or_default().push(address);
            }
        }
        let mut added: BTreeMap<String, Vec<String>> = BTreeMap::new();
        for address in after.into_iter().filter(|address| !lineage.new.contains_key(address)) {
            added.entry(by_type(&address)).or_default().push(address);
        }
        for (any, addresses) in &gone {
            let name = match (&addresses[..], added.get(any).map(Vec::as_slice)) {
                ([_], Some([only])) => only,
                _ => any,
            };
            lineage.old.extend(addresses.iter().map(|address| (address.clone(), vec![name.clone()])));
        }
        for (any, addresses) in added {
            lineage.new.extend(addresses.into_iter().map(|address| (address.clone(), vec![address, any.clone()])));
        }
        lineage
    }

    /// The old addresses that have one new address.
    pub fn renames(&self) -> impl Iterator<Item = (String, String)> {
        let pairs = self.old.iter().filter_map(|(old, names)| Some((old.clone(), names.first()?.clone())));
        pairs.filter(|(_, new)| !is_vague(new))
    }
}

/// Whether a name, or a place that holds it, stands for any of several blocks.
pub(super) fn is_vague(place: &str) -> bool {
    place.ends_with(".*")
}

fn by_type(address: &str) -> String {
    format!("{}.*", address.rsplit_once('.').map_or(address, |(start, _)| start))
}

fn addresses(module: Module<'_>) -> BTreeSet<String> {
    let mut all = BTreeSet::new();
    for route in routes_below(module) {
        let declared = route.module.declared().map(|(address, _)| address);
        let blocks = declared.filter(|address| address.kind.is_typed() || address.kind == AddressKind::Module);
        all.extend(blocks.map(|address| format!("{}{address}", prefix(&route))));
    }
    all
}
