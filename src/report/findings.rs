//! Findings, notes and errors, as a compiler shows them.

use std::collections::BTreeMap;

use anstyle::Style;
use unicode_width::UnicodeWidthStr;

use super::style::{self, BLUE, BOLD, CYAN, GREEN, PLAIN, Page, RED, YELLOW};
use super::{Run, count, holds_values};
use crate::finding::{Failure, Finding, Location, Verdict};

/// How many characters are shown on each side of where a site starts. A JSON file may be all one line.
const EXCERPT_RADIUS: usize = 120;
/// How many places are named for one note.
const PLACES: usize = 3;

/// What is left to do, but for what the user has just declined.
pub(crate) fn left(page: &mut Page, run: &Run) {
    let is_news = |finding: &&Finding| run.is_left(finding) && !matches!(finding.verdict, Verdict::Declined(_));
    for finding in run.outcome.findings.iter().filter(is_news) {
        one(page, run, finding);
    }
}

pub(crate) fn one(page: &mut Page, run: &Run, finding: &Finding) {
    let (style, label) = match &finding.verdict {
        Verdict::Fixed(fix) if fix.assumptions.is_empty() => (GREEN, "fixable"),
        Verdict::Fixed(_) | Verdict::Held(_) => (YELLOW, "unsafe"),
        Verdict::Declined(_) => (YELLOW, "declined"),
        Verdict::Unfixed(_) => (YELLOW, "finding"),
        Verdict::Note => (CYAN, "note"),
    };
    headline(page, style, &format!("{label}[{}]", finding.codemod), &finding.message);
    let gutter = arrow(page, &run.shown(&finding.location.path), &finding.location);
    excerpt(page, style, &finding.location);
    for Remark { label, text } in remarks(finding) {
        page.put(BLUE.bold(), &format!("{gutter} = ")).put(BOLD, label).put(PLAIN, ": ");
        page.paragraph(PLAIN, text, gutter.len() + label.len() + 5);
    }
    page.blank();
}

/// All that a finding says, a line each, for a format that shows the place itself.
pub(super) fn in_words(finding: &Finding) -> String {
    let remarks = remarks(finding).map(|Remark { label, text }| format!("\n{label}: {text}"));
    std::iter::once(finding.message.clone()).chain(remarks).collect()
}

/// Something that a finding says beyond its message.
struct Remark<'a> {
    label: &'static str,
    text: &'a str,
}

impl Remark<'_> {
    /// As it reads without its finding.
    fn as_advice(&self) -> String {
        if self.label == "note" { self.text.to_owned() } else { format!("the fix {}: {}", self.label, self.text) }
    }
}

fn remarks(finding: &Finding) -> impl Iterator<Item = Remark<'_>> {
    let reason = if let Verdict::Unfixed(reason) = &finding.verdict { reason.as_deref() } else { None };
    let reason = reason.map(|text| Remark { label: "not fixed", text });
    let assumptions = finding.fix().into_iter().flat_map(|fix| &fix.assumptions);
    let assumptions = assumptions.map(|text| Remark { label: "assumes", text });
    let notes = finding.notes.iter().map(|text| Remark { label: "note", text });
    reason.into_iter().chain(assumptions).chain(notes)
}

/// Something that a codemod says in the same words at any number of places.
pub(crate) struct Advice<'a> {
    codemod: &'a str,
    text: String,
    places: Vec<&'a Location>,
}

/// The advice that comes with the sites that need no more work, in order of first place.
pub(crate) fn advice(run: &Run) -> Vec<Advice<'_>> {
    fold(run, run.outcome.findings.iter().filter(|finding| !run.is_left(finding)))
}

/// The same, with the notes of the sites that are left.
pub(super) fn all_advice(run: &Run) -> Vec<Advice<'_>> {
    fold(run, run.outcome.findings.iter())
}

fn fold<'a>(run: &Run, findings: impl Iterator<Item = &'a Finding>) -> Vec<Advice<'a>> {
    let mut folded: BTreeMap<_, Vec<_>> = BTreeMap::new();
    for finding in findings {
        let own = (finding.verdict == Verdict::Note).then(|| finding.message.clone());
        let remarks = remarks(finding).filter(|remark| remark.label == "note" || !run.is_left(finding));
        for text in own.into_iter().chain(remarks.map(|remark| remark.as_advice())) {
            folded.entry((&*finding.codemod, text)).or_default().push(&finding.location);
        }
    }
    let mut advice = Vec::new();
    for ((codemod, text), mut places) in folded {
        places.dedup();
        advice.push(Advice { codemod, text, places });
    }
    advice.sort_by_key(|advice| advice.places.first().copied());
    advice
}

pub(crate) fn note(page: &mut Page, run: &Run, Advice { codemod, text, places }: &Advice<'_>) {
    headline(page, CYAN, &format!("note[{codemod}]"), text);
    for location in places.iter().take(PLACES) {
        page.put(BLUE.bold(), "  --> ").line(PLAIN, &place(&run.shown(&location.path), location));
    }
    if places.len() > PLACES {
        page.line(PLAIN, &format!("      and {}", count(places.len() - PLACES, "other place")));
    }
    page.blank();
}

pub(crate) fn warning(page: &mut Page, message: &str) {
    headline(page, YELLOW, "warning", message);
}

/// `shown` gives the name for a failure's path.
pub(crate) fn failure(page: &mut Page, failure: &Failure, shown: impl Fn(&str) -> String) {
    match failure {
        Failure::General(message) => headline(page, RED, "error", message),
        Failure::In(path, message) => {
            let path = shown(path);
            headline(page, RED, "error", &format!("{}: {message}", style::printable(&path)));
        }
        Failure::At(location, message) => {
            headline(page, RED, "error", message);
            arrow(page, &shown(&location.path), location);
            // In a file that does not parse, there is no telling a key from its value.
            if !holds_values(&location.path) {
                excerpt(page, RED, location);
            }
            page.blank();
        }
    }
}

fn place(path: &str, location: &Location) -> String {
    format!("{path}:{}:{}", location.position.line, location.position.column)
}

fn headline(page: &mut Page, style: Style, label: &str, message: &str) {
    page.put(style.bold(), label).put(BOLD, ": ").paragraph(BOLD, message, 2);
}

fn line_number(location: &Location) -> String {
    format!("{:>2}", location.position.line)
}

/// Names a place, and returns the blanks that are as wide as its line number.
fn arrow(page: &mut Page, path: &str, location: &Location) -> String {
    let gutter = " ".repeat(line_number(location).len());
    page.put(BLUE.bold(), &format!("{gutter}--> ")).line(PLAIN, &place(path, location));
    gutter
}

/// Shows a place's line of code, with `^` under the place.
fn excerpt(page: &mut Page, style: Style, location: &Location) {
    if location.excerpt.trim().is_empty() {
        return;
    }
    let start = location.excerpt_start;
    let first = start.saturating_sub(EXCERPT_RADIUS);
    let last = start + EXCERPT_RADIUS;
    let part = |from: usize, to: usize| {
        let text: String = location.excerpt.chars().take(to).skip(from).collect();
        style::printable(&text.replace('\t', "    ")).into_owned()
    };
    let ellipsis = |is_cut: bool| if is_cut { "..." } else { "" };
    let before = format!("{}{}", ellipsis(first > 0), part(first, start));
    let source = format!("{before}{}{}", part(start, last), ellipsis(location.excerpt.chars().nth(last).is_some()));
    let marks = "^".repeat(part(start, last.min(start + location.width)).width().max(1));

    let number = line_number(location);
    let gutter = " ".repeat(number.len());
    page.put(BLUE.bold(), &format!("{number} | ")).line(PLAIN, &source);
    page.put(BLUE.bold(), &format!("{gutter} | ")).put(PLAIN, &" ".repeat(before.width())).line(style.bold(), &marks);
}
