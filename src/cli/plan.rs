//! Works out a job's changes to one repository, and writes nothing.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;
use std::sync::Arc;

use super::job::Job;
use super::merge::merged;
use super::reach::reach;
use crate::engine::{self, Observer, Options};
use crate::finding::{Failure, Outcome};
use crate::report::Mode;
use crate::workspace::{Config, Exclusion, Listing, Scope, Since, Workspace};

pub(super) struct Planned {
    pub outcome: Outcome,
    /// The root modules that each changed file reaches.
    pub reach: BTreeMap<Arc<str>, BTreeSet<String>>,
    /// The paths that hold no file that may be changed.
    pub empty_paths: Vec<String>,
}

/// Each scope sees the changes of the scopes before it.
pub(super) fn plan(
    job: &Job,
    workspace: &Workspace,
    scopes: &[Scope],
    current: &Path,
    observer: &mut dyn Observer,
) -> Result<Planned, Failure> {
    let base = if current.starts_with(&workspace.top) { current } else { &workspace.top };
    let excluded: Result<Vec<_>, _> = job.common.exclude.iter().map(|glob| Exclusion::new(glob, base)).collect();
    let excluded = excluded.map_err(|problem| Failure::General(format!("--exclude: {problem}")))?;
    let mut since = job.common.since.as_ref().map(|revision| Since::new(workspace, revision)).transpose()?;
    let listing = Listing::new(workspace, !job.common.no_ignore);

    let (mut latest, mut all, mut empty_paths) = (None, None::<Outcome>, Vec::new());
    for scope in scopes {
        let config = scope.config.as_ref().map(|file| Config::load(file, workspace, &job.catalogue));
        let config = config.transpose()?.unwrap_or_default();
        let program = job.program(&config)?;
        let exclusions: Vec<_> = excluded.iter().chain(&config.exclusions).collect();
        let repository = latest.insert(listing.repository(&exclusions, all.as_ref().map_or(&[], |all| &all.changes)));
        repository.targets = job.targets(&config);
        since.iter_mut().for_each(|since| since.earlier.targets = job.targets(&config));

        let changed = since.as_ref().map(|since| since.folders(repository));
        let is_wanted = |folder| changed.as_ref().is_none_or(|changed| changed.contains(&folder));
        let selection = scope.select(repository, job.depth, is_wanted);
        empty_paths.extend(selection.empty_paths);
        let options = Options {
            files: selection.files.into_iter().collect(),
            folders: selection.folders.into_iter().collect(),
            earlier: since.as_ref().map(|since| &since.earlier),
            allows_unsafe: job.common.allows_unsafe,
            locates_after: job.mode() == Mode::Write,
        };
        let mut outcome = engine::run(repository, &program, &options, observer)?;
        outcome.failures.extend(listing.failures(scope));
        all = Some(merged(all, outcome));
    }
    let outcome = all.unwrap_or_default();
    let reach = latest.as_ref().map(|repository| reach(repository, &outcome.changes)).unwrap_or_default();
    // Freeing the trees takes a while, and nothing waits for it.
    rayon::spawn(move || drop(latest));
    Ok(Planned { outcome, reach, empty_paths })
}
