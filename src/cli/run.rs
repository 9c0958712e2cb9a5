//! Runs a job in each repository. A dry run and a real one differ only in the last step.

use std::collections::BTreeSet;
use std::path::Path;

use rayon::prelude::*;

use super::console::{Console, Stream};
use super::job::Job;
use super::merge::merged;
use super::output;
use crate::engine::{self, Observer, Options};
use crate::finding::{Change, Failure, Outcome};
use crate::report::{Mode, Progress, Run, Status, count, findings};
use crate::terraform::{Repository, View, paths};
use crate::workspace::signals::Shield;
use crate::workspace::transaction::{self, Transaction};
use crate::workspace::{self, Config, Exclusion, Listing, ReadLock, Scope, Since, Workspace, WriteLock, cause};

pub(super) fn run(job: &Job, console: &Console) -> Result<Status, Failure> {
    let current = Path::new(".").canonicalize();
    let current =
        current.map_err(|error| Failure::General(format!("cannot use the current folder: {}", cause(&error))))?;
    let mut runs = Vec::new();
    for (workspace, scopes) in workspace::locate(&job.paths, &current)? {
        let mut run = Run::new(job.mode(), &workspace.top, &current);
        if let Err(failures) = (Visit { job, console, workspace: &workspace, scopes: &scopes }).perform(&mut run) {
            run.abandon(failures);
        }
        runs.push(run);
    }
    output::print(&runs, job, console);
    let statuses = runs.iter().map(Run::status).filter(|status| *status != Status::Left || !job.common.exit_zero);
    Ok(statuses.max().unwrap_or(Status::Done))
}

/// A job's work in one repository.
struct Visit<'a> {
    job: &'a Job,
    console: &'a Console,
    workspace: &'a Workspace,
    scopes: &'a [Scope],
}

impl Visit<'_> {
    fn perform(&self, run: &mut Run) -> Result<(), Vec<Failure>> {
        let waiting = format!("waiting for another tfmod in {}", self.workspace.top.display());
        let on_wait = || self.console.show(Stream::Err, |page| findings::warning(page, &waiting));
        if run.mode != Mode::Write {
            let _lock = ReadLock::acquire(self.workspace, on_wait);
            if transaction::is_pending(self.workspace) {
                run.warnings
                    .push("an interrupted change is pending; the next run that writes will undo it first".into());
            }
            return Ok(self.plan(run)?);
        }
        let lock = WriteLock::acquire(self.workspace, on_wait)?;
        if let Some(files) = transaction::settle(&lock)? {
            run.warnings.push(format!("an earlier run was interrupted; put back {}", count(files, "file")));
        }
        self.plan(run)?;
        if !run.outcome.changes.is_empty() {
            let shield = Shield::raise();
            Transaction::begin(&lock, &run.outcome.changes, &shield)?.commit()?;
        }
        Ok(())
    }

    /// Works out the changes. Each scope sees those of the scopes before it.
    fn plan(&self, run: &mut Run) -> Result<(), Failure> {
        let Self { job, workspace, .. } = self;
        let base = if run.current.starts_with(&workspace.top) { &run.current } else { &workspace.top };
        let excluded: Result<Vec<_>, _> = job.common.exclude.iter().map(|glob| Exclusion::new(glob, base)).collect();
        let excluded = excluded.map_err(|problem| Failure::General(format!("--exclude: {problem}")))?;
        let mut since = job.common.since.as_ref().map(|revision| Since::new(workspace, revision)).transpose()?;
        let listing = Listing::new(workspace, !job.common.no_ignore);

        let (mut latest, mut earlier) = (None, None::<Outcome>);
        for scope in self.scopes {
            let config = scope.config.as_ref().map(|file| Config::load(file, workspace, &job.catalogue, &run.current));
            let config = config.transpose()?.unwrap_or_default();
            let program = job.program(&config)?;
            let exclusions: Vec<_> = excluded.iter().chain(&config.exclusions).collect();
            let changes = earlier.as_ref().map_or(&[][..], |outcome| &outcome.changes);
            let repository = latest.insert(listing.repository(&exclusions, changes));
            repository.targets = job.targets(&config);
            if let Some(since) = &mut since {
                since.earlier.targets = job.targets(&config);
            }

            let changed = since.as_ref().map(|since| since.folders(repository));
            let is_wanted = |folder| changed.as_ref().is_none_or(|changed| changed.contains(&folder));
            let selection = scope.select(repository, job.depth, is_wanted);
            for path in &selection.barren {
                let reason = "no Terraform file, or only hidden, ignored or excluded ones";
                run.warnings.push(format!("{} has {reason}", run.shown(path)));
            }
            let options = Options {
                files: selection.files.into_iter().collect(),
                folders: selection.folders.into_iter().collect(),
                earlier: since.as_ref().map(|since| &since.earlier),
                allows_unsafe: job.common.allows_unsafe,
                locates_after: run.mode == Mode::Write,
            };
            let mut outcome = engine::run(repository, &program, &options, &mut *self.observer())?;
            outcome.failures.extend(listing.failures(scope));
            earlier = Some(merged(earlier, outcome));
        }
        run.outcome = earlier.unwrap_or_default();
        run.roots = latest.as_ref().map_or_else(Vec::new, |repository| roots(repository, &run.outcome.changes));
        // Freeing the trees takes a while, and nothing waits for it.
        rayon::spawn(move || drop(latest));
        Ok(())
    }

    fn observer(&self) -> Box<dyn Observer + '_> {
        Box::new(Progress::new("Working", !self.job.common.quiet))
    }
}

impl Observer for Progress {
    fn progress(&mut self, done: usize, total: usize) {
        self.set(done, total);
    }
}

fn roots(repository: &Repository, changes: &[Change]) -> Vec<String> {
    let linking = changes.iter().filter_map(|change| repository.file_at(&change.path));
    let own = changes.iter().filter_map(|change| repository.folder_at(paths::parent(&change.path)));
    let folders: BTreeSet<_> =
        linking.flat_map(|file| repository.file(file).folders.iter().copied()).chain(own).collect();
    let reached = |folder| {
        let view = View::new(repository);
        let roots = view.module(folder).nearest_module().into_iter().flat_map(|module| module.roots());
        roots.map(|root| root.path().to_owned()).collect::<Vec<_>>()
    };
    folders.into_par_iter().flat_map_iter(reached).collect::<BTreeSet<_>>().into_iter().collect()
}

impl From<Failure> for Vec<Failure> {
    fn from(failure: Failure) -> Self {
        vec![failure]
    }
}
