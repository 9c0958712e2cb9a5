//! What became of the folder of a sub-module.

use std::collections::BTreeSet;

use super::matching::Candidate;
use crate::terraform::changes::NameChange;
use crate::terraform::{AddressKind, Module, Overlay, Repository, SAMPLE_FOLDERS};

/// The folders of the modules that people may call. The examples and tests are none.
pub(crate) fn published_folders(repository: &Repository) -> BTreeSet<String> {
    let folders =
        repository.folder_at("").into_iter().chain(repository.folders_below("")).map(|id| repository.folder(id));
    let is_sample = |path: &str| path.split('/').any(|name| SAMPLE_FOLDERS.contains(&name));
    folders.filter(|folder| folder.is_module && !is_sample(&folder.path)).map(|folder| folder.path.clone()).collect()
}

pub(super) fn module_at<'a>(overlay: &'a Overlay<'a>, folder: &str) -> Option<Module<'a>> {
    Some(overlay.module(overlay.repository().folder_at(folder)?)).filter(|module| module.is_module())
}

/// How much an old module and a new one share, in percent.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Likeness {
    sum: usize,
    described: usize,
    declared: usize,
    folder: String,
}

/// A folder's descriptions are those of its variables and outputs, and its places of use are its resource types and calls.
pub(super) fn fate<'a>(old: Module<'a>, new: &'a Overlay<'a>) -> NameChange {
    if module_at(new, old.path()).is_some() {
        return NameChange::default();
    }
    let own_descriptions = descriptions(old);
    let own_resources = resources(old);
    let mut ranked = Vec::new();
    for folder in published_folders(new.repository()).iter().filter(|folder| module_at(old.overlay, folder).is_none()) {
        let Some(module) = module_at(new, folder) else { continue };
        let described = percent_shared(&own_descriptions, &descriptions(module));
        let declared = percent_shared(&own_resources, &resources(module));
        ranked.push(Likeness { sum: described + declared, described, declared, folder: folder.clone() });
    }
    ranked.sort();
    match ranked.pop() {
        Some(Likeness { sum, described, declared, folder })
            if described.max(declared) >= 75
                && described.min(declared) > 0
                && ranked.last().is_none_or(|next| next.sum < sum) =>
        {
            NameChange {
                rename: Some(folder),
                guessed: described.min(declared) < 75,
                removed: false,
                report: None,
                evidence: format!(
                    "The two folders share {described}% of their descriptions and {declared}% of their resource types."
                ),
            }
        }
        _ => NameChange { removed: true, ..NameChange::default() },
    }
}

fn descriptions(module: Module<'_>) -> BTreeSet<String> {
    let blocks = module.blocks("variable").chain(module.blocks("output"));
    blocks
        .map(|block| Candidate::of_block(module, block, BTreeSet::new()).description)
        .filter(|text| !text.is_empty())
        .collect()
}

fn resources(module: Module<'_>) -> BTreeSet<String> {
    let addresses = module.declared().map(|(address, _)| address);
    addresses
        .filter(|address| matches!(address.kind, AddressKind::Resource | AddressKind::Module))
        .map(|address| if address.kind.is_typed() { address.type_name } else { address.to_string() })
        .collect()
}

fn percent_shared(old: &BTreeSet<String>, new: &BTreeSet<String>) -> usize {
    (old.intersection(new).count() * 200).checked_div(old.len() + new.len()).unwrap_or(0)
}
