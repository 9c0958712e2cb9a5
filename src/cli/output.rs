//! Which part of a report goes to which stream.

use super::args::Format;
use super::console::{Console, Stream};
use super::job::Job;
use crate::report::diff::{self, Sides};
use crate::report::style::{BOLD, Page};
use crate::report::{Mode, Run, findings, github, json, markdown, sarif, summary};

pub(super) fn print(runs: &[Run], job: &Job, console: &Console) {
    let render = match job.common.format {
        Format::Text => return runs.iter().for_each(|run| print_text(run, runs.len() > 1, job, console)),
        Format::Json => json::render,
        Format::Sarif => sarif::render,
        Format::Github => github::render,
        Format::Markdown => markdown::render,
    };
    console.write(Stream::Out, render(runs).as_bytes());
    // Standard output is likely a file, so whoever reads the log would see only a failed step.
    console.show(Stream::Err, |page| runs.iter().for_each(|run| troubles(page, run)));
}

fn print_text(run: &Run, has_title: bool, job: &Job, console: &Console) {
    // A dry run keeps standard output for the diff.
    let stream = if run.mode == Mode::DryRun { Stream::Err } else { Stream::Out };
    if has_title {
        console.show(stream, |page| {
            page.line(BOLD, &format!("==> {}", run.shown("")));
        });
    }
    if run.mode == Mode::DryRun && job.split().is_none() {
        print_diff(run, console);
    }
    console.show(stream, |page| {
        findings::left(page, run);
        if !job.common.quiet {
            findings::advice(run).iter().for_each(|advice| findings::note(page, run, advice));
        }
    });
    console.show(Stream::Err, |page| troubles(page, run));
    if !job.common.quiet {
        console.show(stream, |page| summary::summary(page, run));
    }
}

fn troubles(page: &mut Page, run: &Run) {
    summary::warnings(run).iter().for_each(|warning| findings::warning(page, warning));
    run.outcome.failures.iter().for_each(|failure| findings::failure(page, failure, |path| run.shown(path)));
}

fn print_diff(run: &Run, console: &Console) {
    let files: Vec<_> = run.outcome.changes.iter().map(Sides::from).collect();
    if console.is_watched() {
        console.show(Stream::Out, |page| files.iter().for_each(|sides| diff::show(page, *sides)));
    } else {
        console.write(Stream::Out, &diff::patch(&files));
    }
}
