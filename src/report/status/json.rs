//! `tfmod status --format json`. These types are a promise to scripts.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::Serialize;

use super::Estate;
use crate::report::json::to_text;
use crate::terraform::inventory::Versions;

/// What `tfmod status --format json` prints. Fields may be added without a new version.
#[derive(Serialize, JsonSchema)]
#[schemars(title = "tfmod status")]
pub(crate) struct Report<'a> {
    version: u32,
    repositories: Vec<Repository<'a>>,
}

/// All paths in it but its own are from its top.
#[derive(Serialize, JsonSchema)]
struct Repository<'a> {
    /// Its top, from the current folder.
    path: &'a str,
    roots: Vec<&'a str>,
    terraform: Vec<InUse<'a>>,
    providers: Vec<Dependency<'a>>,
    /// The remote ones.
    modules: Vec<Dependency<'a>>,
    /// Those that have something to do.
    codemods: Vec<Codemod<'a>>,
    /// The files that the figures leave out.
    unreadable: Vec<&'a str>,
}

#[derive(Serialize, JsonSchema)]
struct Dependency<'a> {
    source: &'a str,
    /// Oldest first.
    versions: Vec<InUse<'a>>,
}

#[derive(Serialize, JsonSchema)]
struct InUse<'a> {
    /// A version, a constraint or a git revision. Null if any version will do.
    version: Option<&'a str>,
    /// Whether it is from a lock file.
    locked: bool,
    /// The roots that are on it. For a module, the folder of each call.
    folders: &'a [String],
}

#[derive(Serialize, JsonSchema)]
struct Codemod<'a> {
    name: &'a str,
    fixes: usize,
    unsafe_fixes: usize,
    findings: usize,
    /// Shows them, from the current folder.
    command: &'a str,
}

pub(crate) fn json(estates: &[Estate]) -> String {
    to_text(&Report { version: 1, repositories: estates.iter().map(repository).collect() })
}

fn repository(estate: &Estate) -> Repository<'_> {
    let mut codemods = Vec::new();
    for one in &estate.prospects {
        codemods.push(Codemod {
            name: &one.codemod,
            fixes: one.fixes,
            unsafe_fixes: one.held,
            findings: one.findings,
            command: &one.command,
        });
    }
    Repository {
        path: &estate.path,
        roots: estate.inventory.roots.iter().map(String::as_str).collect(),
        terraform: in_use(&estate.inventory.terraform),
        providers: dependencies(&estate.inventory.providers),
        modules: dependencies(&estate.inventory.modules),
        codemods,
        unreadable: estate.unreadable.iter().map(|path| &**path).collect(),
    }
}

fn dependencies(all: &BTreeMap<String, Versions>) -> Vec<Dependency<'_>> {
    all.iter().map(|(source, versions)| Dependency { source, versions: in_use(versions) }).collect()
}

fn in_use(versions: &Versions) -> Vec<InUse<'_>> {
    let mut all = Vec::new();
    for (version, folders) in versions {
        all.push(InUse { version: version.text.as_deref(), locked: version.is_locked, folders });
    }
    all
}
