//! Runs a job in each repository. A dry run and a real one differ only in the last step.

use std::path::Path;

use super::console::{Console, Stream};
use super::job::Job;
use super::plan::plan;
use super::review::Review;
use super::write::write;
use super::{output, patches};
use crate::engine::Observer;
use crate::finding::{Failure, Finding};
use crate::report::style::BOLD;
use crate::report::{Mode, Progress, Run, Status, count, findings};
use crate::workspace::{self, ReadLock, Scope, Workspace, WriteLock, cause, transaction};

pub(super) fn run(job: &Job, console: &Console) -> Result<Status, Failure> {
    let unusable = |error| Failure::General(format!("cannot use the current folder: {}", cause(&error)));
    let current = Path::new(".").canonicalize().map_err(unusable)?;
    job.split().map_or(Ok(()), |(_, folder)| patches::check_empty(folder))?;
    let mut session = Session { job, console, review: job.is_interactive().then(Review::start).transpose()? };

    let mut runs = Vec::new();
    for (workspace, scopes) in workspace::locate(&job.paths, &current)? {
        let mut run = Run::new(job.mode(), &workspace.top, &current);
        if let Err(failures) = session.visit(&workspace, &scopes, &mut run) {
            run.abandon(failures);
        }
        runs.push(run);
    }

    let written = job.split().map(|(by, folder)| patches::write(&runs, by, folder).map(|count| (count, folder)));
    let written = written.transpose()?;
    output::print(&runs, job, console);
    if let Some((patches, folder)) = written.filter(|_| !job.common.quiet) {
        console.show(Stream::Err, |page| {
            page.line(BOLD, &format!("Wrote {} and an index to {}.", count(patches, "patch"), folder.display()));
        });
    }
    let statuses = runs.iter().map(Run::status).filter(|status| *status != Status::Left || !job.common.exit_zero);
    Ok(statuses.max().unwrap_or(Status::Done))
}

/// What lasts from one repository to the next.
struct Session<'a> {
    job: &'a Job,
    console: &'a Console,
    review: Option<Review>,
}

impl Session<'_> {
    fn visit(&mut self, workspace: &Workspace, scopes: &[Scope], run: &mut Run) -> Result<(), Vec<Failure>> {
        let (console, waiting) = (self.console, format!("waiting for another tfmod in {}", workspace.top.display()));
        let on_wait = || console.show(Stream::Err, |page| findings::warning(page, &waiting));
        if run.mode != Mode::Write {
            let _lock = ReadLock::acquire(workspace, on_wait);
            if transaction::is_pending(workspace) {
                run.warnings.push("an interrupted change is pending; the next run that writes undoes it first".into());
            }
            return Ok(self.plan(workspace, scopes, run)?);
        }
        let lock = WriteLock::acquire(workspace, on_wait)?;
        if let Some(files) = transaction::settle(&lock)? {
            run.warnings.push(format!("an earlier run was interrupted; put back {}", count(files, "file")));
        }
        self.plan(workspace, scopes, run)?;
        if run.outcome.changes.is_empty() { Ok(()) } else { write(run, &lock, self.job, console) }
    }

    fn plan(&mut self, workspace: &Workspace, scopes: &[Scope], run: &mut Run) -> Result<(), Failure> {
        let progress = Progress::new("Working", !self.job.common.quiet && self.review.is_none());
        let mut watcher = Watcher { progress, review: self.review.as_mut(), run, console: self.console };
        let planned = plan(self.job, workspace, scopes, &run.current, &mut watcher)?;
        drop(watcher);
        let reason = "no Terraform file, or only hidden, ignored or excluded ones";
        let warnings: Vec<_> =
            planned.empty_paths.iter().map(|path| format!("{} has {reason}", run.shown(path))).collect();
        run.warnings.extend(warnings);
        (run.outcome, run.reach) = (planned.outcome, planned.reach);
        Ok(())
    }
}

struct Watcher<'a> {
    progress: Progress,
    review: Option<&'a mut Review>,
    run: &'a Run,
    console: &'a Console,
}

impl Observer for Watcher<'_> {
    fn progress(&mut self, done: usize, total: usize) {
        self.progress.set(done, total);
    }

    fn approves(&mut self, proposal: &dyn Fn() -> Finding) -> bool {
        self.review.as_mut().is_none_or(|review| review.approves(&proposal(), self.run, self.console))
    }
}
