//! Works out an upgrade from the two versions themselves: a module's source, or a provider's schemas.
//!
//! A rename has two kinds of evidence: the same description, and the same place of use. Both together make it sure, and one
//! alone makes it a guess. Similar names are no evidence at all, since they pair far more often wrongly than rightly.

mod conditions;
mod defaults;
mod folders;
mod inputs;
mod keys;
mod lineage;
mod matching;
mod places;
mod print;
pub(crate) mod provider;
mod records;
mod resources;
mod roles;
mod spelling;

use std::collections::{BTreeMap, BTreeSet};

pub(crate) use folders::published_folders;
pub(crate) use print::{Upgrade, print};

use crate::syntax::Node;
use crate::terraform::changes::{Changes, ModuleChanges, NameChange};
use crate::terraform::flow::{Mark, Marked};
use crate::terraform::{Module, Overlay, Problem, Repository, TERRAFORM, paths};
use lineage::Lineage;
use matching::{Candidate, Fate};

/// The same module in two releases.
#[derive(Clone, Copy)]
struct Releases<'a> {
    old: Module<'a>,
    new: Module<'a>,
}

/// The new names that the user has given to inputs, by folder and then by old name.
pub(crate) type Told = BTreeMap<String, BTreeMap<String, String>>;

/// The changes to the modules in these folders of the old release. The error is a file that cannot be used.
pub(crate) fn compare(
    old: &Repository,
    new: &Repository,
    folders: &BTreeSet<String>,
    told: &Told,
) -> Result<Changes, Problem> {
    let old = Overlay::new(old);
    let new = Overlay::new(new);
    let mut changes = Changes::new();
    for folder in folders {
        let Some(before) = folders::module_at(&old, folder) else { continue };
        let fate = folders::fate(before, &new);
        let mut own = match folders::module_at(&new, fate.rename.as_ref().unwrap_or(folder)) {
            Some(after) => {
                module_changes(Releases { old: before, new: after }, told.get(folder).unwrap_or(&BTreeMap::new()))
            }
            None => ModuleChanges::default(),
        };
        own.folder = fate;
        changes.insert(paths::shown(folder).to_owned(), own);
    }
    match old.take_problems().into_iter().chain(new.take_problems()).next() {
        Some(problem) => Err(problem),
        None => Ok(changes),
    }
}

fn module_changes(releases: Releases<'_>, told: &BTreeMap<String, String>) -> ModuleChanges {
    let lineage = Lineage::of(releases);
    let inputs::Inputs { changes: inputs, required, added, new_settings } = inputs::compare(releases, &lineage, told);
    let of_inputs = inputs
        .iter()
        .filter_map(|(old, change)| Some((format!("var.{old}"), format!("var.{}", change.rename.as_ref()?))));
    let renames = of_inputs.chain(lineage.renames()).collect();
    let resources = resources::compare(releases, &renames);
    let old_needs = needs(releases.old);
    let mut requires = needs(releases.new);
    requires.retain(|provider, constraint| old_needs.get(provider) != Some(constraint));
    ModuleChanges {
        folder: NameChange::default(),
        requires,
        required,
        added,
        new_settings,
        report: new_aliases(releases),
        inputs,
        outputs: outputs(releases, &renames),
        resources,
    }
}

fn new_aliases(Releases { old, new }: Releases<'_>) -> Vec<String> {
    let names = |module: Module<'_>| {
        module.received_aliases().iter().map(|alias| alias.text().to_owned()).collect::<BTreeSet<_>>()
    };
    names(new).difference(&names(old)).map(|alias| format!("the new release needs `{alias}` in `providers`")).collect()
}

/// The constraints of a module and of all that it calls.
fn needs(module: Module<'_>) -> BTreeMap<String, String> {
    let mut all: BTreeMap<String, BTreeSet<String>> = BTreeMap::new();
    for inner in module.transitive_callees() {
        let providers = inner.requirements().into_iter().map(|entry| inner.provider_source(entry.name()));
        for provider in providers.chain([TERRAFORM.to_owned()]) {
            for constraint in inner.constraints(&provider).into_iter().filter_map(Node::string) {
                all.entry(provider.clone()).or_default().insert(constraint.into_owned());
            }
        }
    }
    all.into_iter().map(|(provider, constraints)| (provider, Vec::from_iter(constraints).join(", "))).collect()
}

/// An output's place of use is what its value reads.
fn outputs(Releases { old, new }: Releases<'_>, renames: &BTreeMap<String, String>) -> BTreeMap<String, NameChange> {
    let candidates = |module: Module<'_>, renames: &BTreeMap<String, String>| {
        let mut all = Vec::new();
        for output in module.blocks("output") {
            let reads = module.attribute(output, "value").map(|value| roles::of_output(value, renames));
            all.push(Candidate::of_block(
                module,
                output,
                reads.into_iter().filter(|reads| !reads.is_empty()).collect(),
            ));
        }
        all
    };
    let mut changes = BTreeMap::new();
    for (name, fate) in matching::pair(&candidates(old, renames), &candidates(new, &BTreeMap::new())) {
        let mut change = match fate {
            Fate::Kept => NameChange::default(),
            Fate::Removed => NameChange { removed: true, ..NameChange::default() },
            Fate::Renamed { to, is_sure, evidence } => {
                NameChange { rename: Some(to), guessed: !is_sure, evidence, ..NameChange::default() }
            }
        };
        for (mark, word) in [(Mark::Sensitive, "sensitive"), (Mark::Ephemeral, "ephemeral")] {
            let has_mark = |module: Module<'_>, name: &str| {
                module.output(name).is_some_and(|output| {
                    module.flag(output, word) == Some(true)
                        || module
                            .attribute(output, "value")
                            .is_some_and(|value| module.marked(value, mark) == Marked::Always)
                })
            };
            if !change.removed && !has_mark(old, &name) && has_mark(new, change.rename.as_ref().unwrap_or(&name)) {
                change.report = Some(format!("it is {word} now; check that such a value may stand here"));
            }
        }
        if change != NameChange::default() {
            changes.insert(name, change);
        }
    }
    changes
}
