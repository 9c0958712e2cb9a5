//! Runs a command in each repository. A dry run and a real one differ only in the last step.

use std::path::PathBuf;

use super::console::{Console, Stream};
use super::invocation::Invocation;
use super::plan::plan;
use super::review::Review;
use super::write::write;
use super::{output, patches};
use crate::engine::Observer;
use crate::finding::{Failure, Finding};
use crate::report::style::BOLD;
use crate::report::{Mode, Progress, Run, Status, count, findings};
use crate::workspace::{self, Located, ReadLock, Scope, Workspace, WriteLock, cause, transaction};

pub(super) fn run(invocation: &Invocation, console: &Console) -> Result<Status, Failure> {
    let current = current_folder()?;
    if let Some((_, folder)) = invocation.split() {
        patches::check_empty(folder)?;
    }
    let mut session = Session {
        invocation,
        console,
        review: invocation.is_interactive().then(|| Review::start(invocation.common.allows_unsafe)).transpose()?,
    };

    let mut runs = Vec::new();
    for Located { workspace, scopes } in workspace::locate(&invocation.paths, &current)? {
        let mut run = Run::new(invocation.mode(), invocation.purpose.clone(), &workspace.repo_root, &current);
        if let Err(failures) = session.visit(&workspace, &scopes, &mut run) {
            run.abandon(failures);
        }
        runs.push(run);
    }

    if let Some(asked) = &invocation.common.why {
        return output::print_why(&runs, asked, console);
    }
    let mut patch_summary = None;
    if let Some((by, folder)) = invocation.split() {
        let written = patches::write(&runs, by, folder)?;
        patch_summary = Some(format!("Wrote {} and an index to {}.", count(written, "patch"), folder.display()));
    }
    output::print(&runs, invocation, console);
    if !invocation.common.quiet
        && let Some(summary) = patch_summary
    {
        console.show(Stream::Err, |page| {
            page.line(BOLD, &summary);
        });
    }
    let status = runs.iter().map(Run::status).max().unwrap_or(Status::Done);
    Ok(if status == Status::Left && invocation.common.exit_zero { Status::Done } else { status })
}

pub(super) fn current_folder() -> Result<PathBuf, Failure> {
    let unusable = |error| Failure::General(format!("cannot use the current folder: {}", cause(&error)));
    dunce::canonicalize(".").map_err(unusable)
}

/// What lasts from one repository to the next.
struct Session<'a> {
    invocation: &'a Invocation,
    console: &'a Console,
    review: Option<Review>,
}

impl Session<'_> {
    fn visit(&mut self, workspace: &Workspace, scopes: &[Scope], run: &mut Run) -> Result<(), Vec<Failure>> {
        let console = self.console;
        let waiting = format!("waiting for another tfmod in {}", workspace.repo_root.display());
        let on_wait = || console.show(Stream::Err, |page| findings::warning(page, &waiting));
        if run.mode != Mode::Write {
            let _lock = ReadLock::acquire(workspace, on_wait);
            run.warnings.extend(transaction::pending_warning(workspace));
            return Ok(self.plan(workspace, scopes, run)?);
        }
        let lock = WriteLock::acquire(workspace, on_wait)?;
        run.warnings.extend(transaction::recover(&lock)?);
        self.plan(workspace, scopes, run)?;
        if run.outcome.changes.is_empty() { Ok(()) } else { write(run, &lock, self.invocation, console) }
    }

    fn plan(&mut self, workspace: &Workspace, scopes: &[Scope], run: &mut Run) -> Result<(), Failure> {
        let progress = Progress::new("Working", !self.invocation.common.quiet && self.review.is_none());
        let mut watcher = Watcher { progress, review: self.review.as_mut(), run, console: self.console };
        let planned = plan(self.invocation, workspace, scopes, &run.current, &mut watcher)?;
        // This clears the progress bar.
        drop(watcher);
        let reason = "no Terraform file, or only hidden, ignored or excluded ones";
        for path in &planned.empty_paths {
            run.warnings.push(format!("{} has {reason}", run.shown(path)));
        }
        run.outcome = planned.outcome;
        run.affected_roots = planned.affected_roots;
        Ok(())
    }
}

/// Shows the engine's progress, and puts its questions to the user.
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

    fn offers_unsafe(&self) -> bool {
        self.review.is_some()
    }

    fn approves(&mut self, proposal: &dyn Fn() -> Finding) -> bool {
        self.review.as_mut().is_none_or(|review| review.approves(&proposal(), self.run, self.console))
    }
}
