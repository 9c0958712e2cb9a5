//! What Terragrunt units read of the outputs of others.

use std::collections::{BTreeMap, BTreeSet};

use super::unit_keys::{add_key, computed_keys, takes_whole};
use super::{Usage, UsageKind, Usages, add_reads};
use crate::reason::reason;
use crate::syntax::{Document, Node};
use crate::terraform::flow::{self, Start};
use crate::terraform::terragrunt::{Config, Dependency, Entry, Term, Unit};
use crate::terraform::wording::{self, GAP};
use crate::terraform::{Cause, Located, Module, block, reference};

/// The uses of an output of units that run the same module, which need not be in sight.
pub(crate) fn unit_output<'a>(units: &[Unit<'a>], name: &str) -> Usages<'a> {
    let mut found = Usages::default();
    let starts = add_dependents(units, name, &mut found);
    add_reads(&starts, name, &mut found);
    found
}

/// Returns where to look for readers.
pub(super) fn output<'a>(module: Module<'a>, name: &str, found: &mut Usages<'a>) -> Vec<Start<'a>> {
    let is_read = |unit: &Unit<'a>| unit_output(std::slice::from_ref(unit), name).any(|_| true) == Some(true);
    for unit in module.uncertain_units().into_iter().filter(is_read) {
        found.lose_sight(Cause::UncertainOwner, unit.does_not_run(module));
    }
    let units = module.units();
    if let Some(source) = units.iter().find(|unit| unit.targets().has_remote && is_read(unit)).and_then(Unit::source) {
        found.lose_sight(Cause::Opaque, Unit::remote_follows(source));
    }
    add_dependents(&units, name, found)
}

/// Where a dependency leads, over all the units that read its file.
#[derive(Default)]
struct Leads {
    to_ours: bool,
    elsewhere: bool,
    perhaps_to_ours: bool,
}

impl Leads {
    fn add(&mut self, dependency: &Dependency<'_>, ours: &BTreeSet<&str>) {
        for path in dependency.folders() {
            if ours.contains(path.as_str()) {
                self.to_ours = true;
            } else if path.contains(GAP) && ours.iter().any(|own| wording::fits(&path, own)) {
                self.perhaps_to_ours = true;
            } else {
                self.elsewhere = true;
            }
        }
    }

    /// Whether code that has the name is to be followed. If it may be ours and is not, that goes on record.
    fn is_followed<'a>(&self, module: Module<'a>, node: Node<'a>, name: &str, found: &mut Usages<'a>) -> bool {
        if self.to_ours && (self.elsewhere || self.perhaps_to_ours) {
            let reason = reason!(
                "the dependency at ",
                node,
                " is on this module for one unit, and on another for the next; make this change by hand"
            );
            found.push(Usage { module, node, kind: UsageKind::Shared(reason) });
        } else if self.perhaps_to_ours {
            found.lose_sight(
                Cause::UncertainOwner,
                reason!("the dependency whose `{name}` is used at ", node, " is on another module"),
            );
        }
        self.to_ours && !self.elsewhere && !self.perhaps_to_ours
    }
}

fn add_dependents<'a>(units: &[Unit<'a>], name: &str, found: &mut Usages<'a>) -> Vec<Start<'a>> {
    let ours: BTreeSet<_> = units.iter().map(Unit::path).collect();
    let dependents: BTreeMap<_, _> = units.iter().flat_map(Unit::dependents).map(|unit| (unit.number, unit)).collect();
    let mut files: BTreeMap<&str, (Module<'a>, &'a Document)> = BTreeMap::new();
    for dependent in dependents.values() {
        for config in dependent.all_configs() {
            files.entry(config.document.path()).or_insert((dependent.folder, config.document));
        }
    }
    let mut starts = Vec::new();
    for (module, document) in files.into_values() {
        if !["outputs", "dependency"].iter().any(|word| document.text().contains(word)) {
            continue;
        }
        let configs = Config::all_of(module, document);
        add_whole_uses(&configs, &ours, name, found);
        add_mocks(module, &configs, &ours, name, found);
        for node in document.root().descendants() {
            let Some((base, _)) = reference::keyed_read(node).filter(|(_, key)| key == "outputs") else { continue };
            let start = Start::Value(Located { module, node });
            if flow::readers_from(std::slice::from_ref(&start), &[name]).is_surely_empty() {
                continue;
            }
            let mut leads = Leads::default();
            for term in configs.iter().flat_map(|config| config.resolve(base)) {
                match term {
                    Term::Dependency(dependency) => leads.add(&dependency, &ours),
                    Term::Code(..) => leads.perhaps_to_ours = true,
                    _ => {}
                }
            }
            if leads.is_followed(module, node, name, found) {
                starts.push(start);
            }
        }
    }
    starts
}

/// A dependency that is handed on takes its outputs along:
///
/// ```hcl
/// inputs = { policy = templatefile("policy.json", { network = dependency.network }) }
/// ```
fn add_whole_uses<'a>(configs: &[Config<'a>], ours: &BTreeSet<&str>, name: &str, found: &mut Usages<'a>) {
    for config in configs {
        for node in config.document.root().descendants().filter(|node| takes_whole(*node, &|_| false)) {
            let mut leads = Leads::default();
            for term in config.resolve(node) {
                match term {
                    Term::Dependency(dependency) => leads.add(&dependency, ours),
                    Term::Dependencies(_) if node.next_step().is_none() => leads.perhaps_to_ours = true,
                    _ => {}
                }
            }
            if leads.to_ours || leads.perhaps_to_ours {
                let assumption = reason!("nothing reads `{name}` from the dependency that is handed on at ", node);
                found.lose_sight(Cause::Opaque, assumption);
            }
        }
    }
}

/// `configs` are one file, as each unit reads it.
fn add_mocks<'a>(
    module: Module<'a>,
    configs: &[Config<'a>],
    ours: &BTreeSet<&str>,
    name: &str,
    found: &mut Usages<'a>,
) {
    let mut blocks: BTreeMap<usize, Mocked<'a>> = BTreeMap::new();
    for config in configs {
        for dependency in config.dependencies() {
            let is_here = |part: &&Entry<'a>| part.key.document().path() == config.document.path();
            let Some(mocks) =
                dependency.parts.iter().find(is_here).and_then(|part| block::attribute(part.key, "mock_outputs"))
            else {
                continue;
            };
            let mocked = blocks.entry(mocks.index()).or_insert_with(|| Mocked {
                mocks,
                keys: Vec::new(),
                leads: Leads::default(),
            });
            mocked.leads.add(&dependency, ours);
            let parts = Term::flattened(config.resolve(mocks));
            for part in &parts {
                if let Term::Keys(scope, _) = part {
                    let new: Vec<_> = block::named(*scope, name).filter(|key| !mocked.keys.contains(key)).collect();
                    mocked.keys.extend(new);
                }
            }
            if mocked.leads.to_ours || mocked.leads.perhaps_to_ours {
                for code in computed_keys(parts, name, &mocked.keys) {
                    found.lose_sight(Cause::Opaque, reason!("the computed mocks at ", code, " have no `{name}`"));
                }
            }
        }
    }
    let mut followed: Vec<_> = blocks.into_values().collect();
    followed
        .retain(|mocked| mocked.keys.first().is_some_and(|key| mocked.leads.is_followed(module, *key, name, found)));
    let is_own_use = |argument: Node<'a>| followed.iter().any(|mocked| argument.value() == Some(mocked.mocks));
    for Mocked { keys, .. } in &followed {
        for key in keys {
            add_key(module, *key, keys, UsageKind::StubbedOutput, &is_own_use, found);
        }
    }
}

/// The `mock_outputs` of one dependency, with its keys of the name in question.
struct Mocked<'a> {
    mocks: Node<'a>,
    keys: Vec<Node<'a>>,
    leads: Leads,
}
