//! Which part of a report goes to which stream.

use super::args::{FileLine, Format};
use super::console::{Console, Stream};
use super::invocation::Invocation;
use crate::finding::Failure;
use crate::report::diff::{self, Sides};
use crate::report::style::{BOLD, Page};
use crate::report::{Mode, Run, Status, findings, github, json, markdown, sarif, summary, why};

pub(super) fn print(runs: &[Run], invocation: &Invocation, console: &Console) {
    let render = match invocation.common.format {
        Format::Text => {
            for run in runs {
                if runs.len() > 1 {
                    print_title(run, console);
                }
                print_text(run, invocation, console);
            }
            return;
        }
        Format::Json => json::render,
        Format::Sarif => sarif::render,
        Format::Github => github::render,
        Format::Markdown => markdown::render,
    };
    console.write(Stream::Out, render(runs).as_bytes());
    // Standard output is likely a file, so whoever reads the log would see only a failed step.
    console.show(Stream::Err, |page| {
        for run in runs {
            warnings_and_errors(page, run);
        }
    });
}

pub(super) fn print_why(runs: &[Run], asked: &FileLine, console: &Console) -> Result<Status, Failure> {
    let answered: Vec<_> = runs.iter().filter(|run| !run.outcome.explanations.is_empty()).collect();
    for run in &answered {
        console.show(Stream::Out, |page| why::render(page, run));
    }
    for run in runs {
        console.show(Stream::Err, |page| warnings_and_errors(page, run));
    }
    if runs.iter().any(|run| run.status() == Status::Error) {
        return Ok(Status::Error);
    }
    if answered.is_empty() {
        let cause = "no rule of this run looks at it: check the path, and that it is not ignored, excluded or outside the paths given";
        return Err(Failure::In(asked.file.to_string_lossy().into(), cause.to_owned()));
    }
    Ok(Status::Done)
}

/// A dry run keeps standard output for the diff.
fn text_stream(run: &Run) -> Stream {
    if run.mode == Mode::DryRun { Stream::Err } else { Stream::Out }
}

fn print_title(run: &Run, console: &Console) {
    console.show(text_stream(run), |page| {
        page.line(BOLD, &format!("==> {}", run.shown("")));
    });
}

fn print_text(run: &Run, invocation: &Invocation, console: &Console) {
    let stream = text_stream(run);
    if run.mode == Mode::DryRun && invocation.split().is_none() {
        print_diff(run, console);
    }
    console.show(stream, |page| {
        findings::left(page, run);
        if !invocation.common.quiet {
            for advice in findings::advice(run) {
                findings::note(page, run, &advice);
            }
        }
    });
    console.show(Stream::Err, |page| warnings_and_errors(page, run));
    if !invocation.common.quiet {
        console.show(stream, |page| summary::summary(page, run));
    }
}

fn warnings_and_errors(page: &mut Page, run: &Run) {
    for warning in summary::warnings(run) {
        findings::warning(page, &warning);
    }
    for failure in &run.outcome.failures {
        findings::failure(page, failure, |path| run.shown(path));
    }
}

fn print_diff(run: &Run, console: &Console) {
    let files: Vec<_> = run.outcome.changes.iter().map(Sides::from).collect();
    if console.is_watched() {
        console.show(Stream::Out, |page| {
            for sides in files {
                diff::show(page, sides);
            }
        });
    } else {
        console.write(Stream::Out, &diff::patch(&files));
    }
}
