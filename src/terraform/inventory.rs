//! Which versions of Terraform, of providers and of remote modules are in use, and where.

use std::collections::{BTreeMap, BTreeSet};

use rayon::prelude::*;

use super::source::{self, Location};
use super::terragrunt::Unit;
use super::wording::{GAP, Wording};
use super::{FolderId, Module, Overlay, Repository, TERRAFORM, Version, paths};
use crate::syntax::Node;

/// Folders are looked at this many at a time. In between, trees may be dropped.
const CHUNK: usize = 256;
const PARSE_BUDGET: usize = 8 << 20;

#[derive(Default)]
pub(crate) struct Inventory {
    pub roots: BTreeSet<String>,
    pub terraform: Versions,
    /// By source.
    pub providers: BTreeMap<String, Versions>,
    /// By source. These have one folder for each call, where the others have one for each root.
    pub modules: BTreeMap<String, Versions>,
}

/// The folders that are on each version, oldest first.
pub(crate) type Versions = BTreeMap<InUse, Vec<String>>;

#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct InUse {
    /// Whether it names no version at all, which puts it last.
    is_open: bool,
    lowest: Option<Version>,
    /// A version, a constraint or a git revision. `None` if there is none.
    pub text: Option<String>,
    pub is_locked: bool,
}

/// One use of one version.
struct Entry {
    subject: Subject,
    version: InUse,
    folder: String,
}

enum Subject {
    Terraform,
    Provider(String),
    Module(String),
}

impl InUse {
    fn new(text: Option<String>, is_locked: bool) -> Self {
        let is_separator = |character: char| " ,<>=~!/".contains(character);
        let words = text.iter().filter(|text| !source::is_commit(text)).flat_map(|text| text.split(is_separator));
        let lowest = words.filter_map(Version::parse).next();
        Self { is_open: lowest.is_none(), lowest, text, is_locked }
    }
}

impl Inventory {
    pub fn add(&mut self, repository: &mut Repository, folders: &[FolderId]) {
        for chunk in folders.chunks(CHUNK) {
            let of_folder = |id: &FolderId| entries(Overlay::new(repository).module(*id));
            for Entry { subject, version, folder } in chunk.par_iter().flat_map_iter(of_folder).collect::<Vec<_>>() {
                let versions = match subject {
                    Subject::Terraform => {
                        self.roots.insert(folder.clone());
                        &mut self.terraform
                    }
                    Subject::Provider(source) => self.providers.entry(source).or_default(),
                    Subject::Module(source) => self.modules.entry(source).or_default(),
                };
                versions.entry(version).or_default().push(folder);
            }
            repository.evict(PARSE_BUDGET);
        }
    }
}

fn entries(folder: Module<'_>) -> Vec<Entry> {
    let repository = folder.overlay.repository();
    let mut found = Vec::new();
    for call in folder.blocks("module").filter(|call| !folder.is_override(call.document())) {
        let Some(source) = folder.attribute(call, "source") else { continue };
        let version = folder.attribute(call, "version").and_then(|version| folder.constant(version).interpolated());
        found.extend(remote_module(folder.path(), &folder.wordings(source), version));
    }
    // A module that Terragrunt runs is a root once for each unit.
    let units = repository.units().in_folder(folder);
    for unit in &units {
        found.extend(of_unit(unit));
    }
    let is_own_root =
        folder.is_module() && folder.is_applied() && folder.is_whole() && !repository.only_supplies(folder.id);
    if units.is_empty() && is_own_root && folder.readable_units().is_empty() {
        found.extend(of_root(folder, folder, folder.path()));
    }
    found
}

fn of_unit(unit: &Unit<'_>) -> Vec<Entry> {
    let module = unit.targets().modules.first().map_or(unit.folder, |id| unit.folder.overlay.module(*id));
    let mut found = of_root(module, unit.folder, unit.path());
    if let Some(setting) = unit.setting(&["terraform", "source"]).filter(|_| unit.targets().has_remote)
        && let Some(source) = setting.key.value()
    {
        found.extend(remote_module(unit.path(), &setting.config.wordings(source), None));
    }
    found
}

/// `home` is the folder that has the lock file.
fn of_root<'a>(root: Module<'a>, home: Module<'a>, path: &str) -> Vec<Entry> {
    let modules = root.transitive_callees();
    let entry = |subject, version| Entry { subject, version, folder: paths::shown(path).to_owned() };
    // The root's own constraint is the one that its owners chose. Failing that, the highest of the others decides.
    let constraint = |provider: &str| {
        let written = |module: &Module<'a>| {
            let texts: Vec<_> = module.constraints(provider).into_iter().filter_map(Node::string).collect();
            (!texts.is_empty()).then(|| InUse::new(Some(texts.join(", ")), false))
        };
        written(&root).or_else(|| modules.iter().filter_map(written).max()).unwrap_or(InUse::new(None, false))
    };
    let mut found = vec![entry(Subject::Terraform, constraint(TERRAFORM))];
    let providers: BTreeSet<_> = modules.iter().flat_map(|module| providers_of(*module)).collect();
    for provider in providers {
        let locked = home.locked_version(&provider).map(|version| InUse::new(Some(version.into_owned()), true));
        let version = locked.unwrap_or_else(|| constraint(&provider));
        found.push(entry(Subject::Provider(provider), version));
    }
    found
}

/// The sources of the providers that a module requires, configures or uses, but for the one that is built in.
fn providers_of(module: Module<'_>) -> BTreeSet<String> {
    module.all_local_names().iter().filter(|name| *name != TERRAFORM).map(|name| module.provider_source(name)).collect()
}

fn remote_module(folder: &str, sources: &[Wording<'_>], version: Option<String>) -> Option<Entry> {
    let text = sources.first()?.text();
    let Location { package, .. } = Location::of(&text);
    if text.starts_with(['.', '/']) || package.contains(GAP) {
        return None;
    }
    let revision = source::revision(&text).map(|span| span.of(&text).replace(GAP, "(computed)"));
    let version = InUse::new(version.or(revision), false);
    Some(Entry { subject: Subject::Module(package), version, folder: paths::shown(folder).to_owned() })
}
