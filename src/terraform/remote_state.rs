//! Which `terraform_remote_state` reads the state of which root.

use std::collections::BTreeSet;

use super::wording::{self, GAP, Wording};
use super::{Located, Module, block, paths};
use crate::syntax::{Kind, Node};

/// The settings that tell one state of a backend from another. The last is the one that differs from root to root.
const IDENTITIES: [(&str, &[&str]); 11] = [
    ("local", &["path"]),
    ("s3", &["bucket", "key"]),
    ("gcs", &["bucket", "prefix"]),
    ("azurerm", &["storage_account_name", "container_name", "key"]),
    ("remote", &["organization", "workspaces.name"]),
    ("consul", &["path"]),
    ("http", &["address"]),
    ("pg", &["conn_str", "schema_name"]),
    ("kubernetes", &["secret_suffix"]),
    ("oss", &["bucket", "prefix", "key"]),
    ("cos", &["bucket", "prefix", "key"]),
];

/// The data sources that give another root's outputs. The second takes the place of the first in HCP Terraform.
pub(super) const READING_TYPES: [&str; 2] = ["terraform_remote_state", "tfe_outputs"];

/// Whether two descriptions are of one state, from least to most.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Sameness {
    No,
    Possibly,
    /// The last setting is the same, and another is unknown.
    Probably,
    Yes,
}

/// Where a state is kept. What is unknown is a gap.
struct StatePlace {
    backend: String,
    /// For each setting of the backend's identity, the texts that it may have.
    settings: Vec<Vec<String>>,
    /// The keys that it has under a `workspace_key_prefix`.
    in_workspaces: Vec<String>,
}

pub(super) struct StateReader<'a> {
    pub data: Located<'a>,
    pub sameness: Sameness,
}

impl StateReader<'_> {
    /// The attributes that hold the outputs.
    pub fn entries(&self) -> &'static [&'static str] {
        if self.data.node.label(0) == "tfe_outputs" { &["values", "nonsensitive_values"] } else { &["outputs"] }
    }
}

impl StatePlace {
    /// `folder` is where Terraform runs, and `texts` gives what is written for a setting.
    fn new(backend: &str, folder: &str, texts: impl Fn(&[&str]) -> Vec<String>) -> Self {
        let names = IDENTITIES.iter().find(|(name, _)| *name == backend).map_or(&[""][..], |(_, names)| names);
        let mut settings: Vec<Vec<String>> = Vec::new();
        for name in names {
            let mut found = texts(&name.split('.').collect::<Vec<_>>());
            if backend == "local" {
                found = if found.is_empty() {
                    vec![folder.to_owned()]
                } else {
                    found.iter().filter_map(|path| local_state(folder, path)).collect()
                };
            } else if found.is_empty() {
                // `terraform init -backend-config` may give it.
                found.push(GAP.to_string());
            }
            settings.push(found.iter().map(|text| without_workspace(text.trim_matches('/')).to_owned()).collect());
        }
        let mut in_workspaces = Vec::new();
        if let Some(keys) = settings.last() {
            for prefix in texts(&["workspace_key_prefix"]).iter().filter(|prefix| !prefix.contains(GAP)) {
                in_workspaces.extend(keys.iter().map(|key| format!("{prefix}/{GAP}/{key}")));
            }
        }
        Self { backend: backend.to_owned(), settings, in_workspaces }
    }

    fn compare(&self, other: &Self) -> Sameness {
        if self.backend != other.backend {
            return if self.backend.contains(GAP) || other.backend.contains(GAP) {
                Sameness::Possibly
            } else {
                Sameness::No
            };
        }
        let mut verdicts = Vec::new();
        for (own, others) in self.settings.iter().zip(&other.settings) {
            if !own.iter().any(|one| others.iter().any(|other| wording::may_be_equal(one, other))) {
                let is_of_workspace = |key| other.in_workspaces.iter().any(|other| wording::may_be_equal(key, other));
                if !own.iter().map(String::as_str).any(is_of_workspace) {
                    return Sameness::No;
                }
            }
            verdicts.push(own.iter().all(|one| !one.contains(GAP) && others.contains(one)));
        }
        match verdicts.last() {
            Some(true) if !verdicts.contains(&false) => Sameness::Yes,
            Some(true) => Sameness::Probably,
            _ => Sameness::Possibly,
        }
    }
}

/// All workspaces run the same code. S3 keeps one at `env:/NAME/KEY`, and Azure at `KEYenv:NAME`.
fn without_workspace(key: &str) -> &str {
    match key.strip_prefix("env:/") {
        Some(rest) => rest.split_once('/').map_or(rest, |(_, key)| key),
        None => key.split_once("env:").map_or(key, |(key, _)| key),
    }
}

/// The default file of a folder, in any workspace, goes by that folder's path.
fn local_state(folder: &str, path: &str) -> Option<String> {
    let path = path.split_once("terraform.tfstate.d/").map_or(path, |(before, _)| before);
    let path = wording::path_from(folder, path)?;
    Some(if paths::name(&path) == "terraform.tfstate" { paths::parent(&path).to_owned() } else { path })
}

fn texts(wordings: Vec<Wording<'_>>) -> Vec<String> {
    wordings.iter().map(Wording::text).collect()
}

impl<'a> Module<'a> {
    /// The data sources of the repository that read this module's state, or may.
    pub(super) fn state_readers(self) -> Vec<StateReader<'a>> {
        let own = self.state_places();
        if own.is_empty() {
            return Vec::new();
        }
        let mut readers = Vec::new();
        for module in self.overlay.repository().state_reading_folders().iter().map(|id| self.overlay.module(*id)) {
            let scoped = module.blocks("check").flat_map(|check| block::named(check, "data"));
            for node in module.blocks("data").chain(scoped).filter(|data| READING_TYPES.contains(&data.label(0))) {
                let mut verdicts = BTreeSet::new();
                for wanted in module.states_read_by(node) {
                    verdicts.extend(own.iter().map(|place| wanted.compare(place)).max());
                }
                // It may read this state in one root, and another state in the next.
                let limit = if verdicts.len() > 1 { Sameness::Probably } else { Sameness::Yes };
                let sameness = verdicts.last().map_or(Sameness::No, |best| limit.min(*best));
                if sameness > Sameness::No {
                    readers.push(StateReader { data: Located { module, node }, sameness });
                }
            }
        }
        readers
    }

    /// A data source of this module that surely reads the state of `owner`, and has one instance.
    pub fn reader_of_state(self, owner: Self) -> Option<Node<'a>> {
        let readers = owner.state_readers().into_iter().filter(|reader| reader.sameness == Sameness::Yes);
        let mut own = readers.filter(|reader| reader.data.module == self).map(|reader| reader.data.node);
        own.find(|data| *data == data.top() && !self.is_repeated(*data))
    }

    /// Whether the module's own code says all of where its state is.
    pub fn shows_its_state(self) -> bool {
        let is_plain = |place: &StatePlace| place.settings.iter().flatten().all(|text| !text.contains(GAP));
        self.units().is_empty() && self.state_places().first().is_some_and(is_plain)
    }

    /// Whether a data source surely reads the state of a root other than this one.
    pub(super) fn is_state_of_another(self, data: Located<'a>) -> bool {
        let folders = self.overlay.repository().module_folders().map(|id| self.overlay.module(id));
        let places: Vec<_> = folders.filter(|other| *other != self).flat_map(Self::state_places).collect();
        let is_known = |wanted: &StatePlace| places.iter().any(|place| wanted.compare(place) == Sameness::Yes);
        data.module.states_read_by(data.node).iter().all(is_known)
    }

    /// There are several where the backend is chosen, or where a local path starts at each of several roots.
    fn states_read_by(self, data: Node<'a>) -> Vec<StatePlace> {
        if data.label(0) == "tfe_outputs" {
            return vec![StatePlace::new("remote", self.path(), |path| {
                let name = if path == ["organization"] { "organization" } else { "workspace" };
                self.attribute(data, name).map(|value| texts(self.wordings(value))).unwrap_or_default()
            })];
        }
        let backends = self.attribute(data, "backend").map(|backend| texts(self.wordings(backend)));
        let mut places = Vec::new();
        for backend in backends.unwrap_or_else(|| vec![GAP.to_string()]) {
            let mut roots = if backend == "local" { self.roots() } else { Vec::new() };
            if roots.is_empty() {
                roots.push(self);
            }
            places.extend(roots.into_iter().map(|root| self.state_read_in(root, &backend, data)));
        }
        places
    }

    fn state_read_in(self, root: Self, backend: &str, data: Node<'a>) -> StatePlace {
        let config = self.attribute(data, "config").map(|config| super::flow::map_parts(self, config));
        StatePlace::new(backend, root.path(), |path| {
            let Some(config) = &config else { return Vec::new() };
            let written = config.objects.iter().rev().find_map(|object| block::find(*object, path).first()?.value());
            match written {
                Some(value) => texts(self.wordings(value)),
                None if config.computed.is_empty() => Vec::new(),
                None => vec![GAP.to_string()],
            }
        })
    }

    /// Empty for a module that is only called.
    fn state_places(self) -> Vec<StatePlace> {
        let mut places = Vec::new();
        for unit in self.units() {
            let Some(state) = unit.setting(&["remote_state"]) else { continue };
            let setting = |path: &[&str]| {
                block::find(state.key, path)
                    .first()
                    .and_then(|item| item.value())
                    .map(|value| texts(state.config.wordings(value)))
            };
            let backend = setting(&["backend"]).map_or(GAP.to_string(), |texts| texts.concat());
            places.push(StatePlace::new(&backend, unit.path(), |path| {
                setting(&[&["config"], path].concat()).unwrap_or_default()
            }));
        }
        if !places.is_empty() || !self.is_applied() {
            return places;
        }
        for settings in self.settings("backend").chain(self.settings("cloud")).filter(|item| item.kind() == Kind::Block)
        {
            let backend = if settings.name() == "cloud" { "remote" } else { settings.label(0) };
            places.push(StatePlace::new(backend, self.path(), |path| {
                let value = block::find(settings, path).first().and_then(|item| item.value());
                value.map(|value| texts(self.wordings(value))).unwrap_or_default()
            }));
            // `terraform init -backend-config` may give a path in place of the default.
            if backend == "local" && block::attribute(settings, "path").is_none() {
                places.push(StatePlace::new(backend, self.path(), |_| vec![GAP.to_string()]));
            }
        }
        if places.is_empty() {
            places.push(StatePlace::new("local", self.path(), |_| Vec::new()));
        }
        places
    }
}
