//! Which part of a report goes to which stream.

use super::console::{Console, Stream};
use super::job::Job;
use crate::report::diff::{self, Sides};
use crate::report::style::BOLD;
use crate::report::{Mode, Run, findings, summary};

pub(super) fn print(runs: &[Run], job: &Job, console: &Console) {
    // A dry run keeps standard output for the diff.
    let stream = if job.mode() == Mode::DryRun { Stream::Err } else { Stream::Out };
    for run in runs {
        if runs.len() > 1 {
            console.show(stream, |page| {
                page.line(BOLD, &format!("==> {}", run.shown("")));
            });
        }
        if run.mode == Mode::DryRun {
            print_diff(run, console);
        }
        console.show(stream, |page| {
            findings::left(page, run);
            if !job.common.quiet {
                findings::notes(page, run);
            }
        });
        console.show(Stream::Err, |page| {
            run.warnings.iter().for_each(|warning| findings::warning(page, warning));
            run.outcome.failures.iter().for_each(|failure| findings::failure(page, failure, |path| run.shown(path)));
        });
        if !job.common.quiet {
            console.show(stream, |page| summary::summary(page, run));
        }
    }
}

fn print_diff(run: &Run, console: &Console) {
    let files: Vec<_> = run.outcome.changes.iter().map(Sides::from).collect();
    if console.is_watched() {
        console.show(Stream::Out, |page| files.iter().for_each(|sides| diff::show(page, *sides)));
    } else {
        console.write(Stream::Out, &diff::patch(&files));
    }
}
