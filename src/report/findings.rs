//! Findings, notes and errors, as a compiler shows them.

use std::collections::BTreeMap;

use anstyle::Style;
use unicode_width::UnicodeWidthStr;

use super::style::{self, BLUE, BOLD, CYAN, GREEN, PLAIN, Page, RED, YELLOW};
use super::{Run, count, holds_values};
use crate::finding::{Failure, Finding, Location, Verdict};

/// How many characters are shown on each side of where a site starts. A JSON file may be all one line.
const REACH: usize = 120;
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
    let gutter = snippet(page, style, &run.shown(&finding.location.path), &finding.location, true);
    for (label, remark) in remarks(finding) {
        page.put(BLUE.bold(), &format!("{gutter} = ")).put(BOLD, label).put(PLAIN, ": ");
        page.paragraph(PLAIN, remark, gutter.len() + label.len() + 5);
    }
    page.blank();
}

/// All that a finding says, a line each, for a format that shows the place itself.
pub(super) fn in_words(finding: &Finding) -> String {
    let remarks = remarks(finding).map(|(label, remark)| format!("\n{label}: {remark}"));
    std::iter::once(finding.message.clone()).chain(remarks).collect()
}

/// What a finding says beyond its message, with a label for each.
fn remarks(finding: &Finding) -> impl Iterator<Item = (&'static str, &str)> {
    let reason = if let Verdict::Unfixed(reason) = &finding.verdict { reason.as_deref() } else { None };
    let assumptions =
        finding.fix().into_iter().flat_map(|fix| &fix.assumptions).map(|doubt| ("assumes", doubt.as_str()));
    let notes = finding.notes.iter().map(|note| ("note", note.as_str()));
    reason.map(|reason| ("not fixed", reason)).into_iter().chain(assumptions).chain(notes)
}

/// Something that a codemod says in the same words at any number of places.
pub(crate) struct Advice<'a> {
    codemod: &'a str,
    text: String,
    places: Vec<&'a Location>,
}

/// The advice that comes with the sites that need no more work, in order of first place.
pub(crate) fn advice(run: &Run) -> Vec<Advice<'_>> {
    let mut folded: BTreeMap<_, Vec<_>> = BTreeMap::new();
    for finding in run.outcome.findings.iter().filter(|finding| !run.is_left(finding)) {
        let own = (finding.verdict == Verdict::Note).then(|| finding.message.clone());
        let spell = |(label, text): (_, &str)| {
            if label == "note" { text.to_owned() } else { format!("the fix {label}: {text}") }
        };
        for text in own.into_iter().chain(remarks(finding).map(spell)) {
            folded.entry((&*finding.codemod, text)).or_default().push(&finding.location);
        }
    }
    let mut advice: Vec<_> =
        folded.into_iter().map(|((codemod, text), places)| Advice { codemod, text, places }).collect();
    advice.iter_mut().for_each(|advice| advice.places.dedup());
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
            // In a file that does not parse, there is no telling a key from its value.
            snippet(page, RED, &shown(&location.path), location, !holds_values(&location.path));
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

/// Shows a place, and returns the blanks that are as wide as its line number.
fn snippet(page: &mut Page, style: Style, path: &str, location: &Location, shows_source: bool) -> String {
    let number = format!("{:>2}", location.position.line);
    let gutter = " ".repeat(number.len());
    page.put(BLUE.bold(), &format!("{gutter}--> ")).line(PLAIN, &place(path, location));
    if shows_source && !location.excerpt.trim().is_empty() {
        let start = location.position.column.saturating_sub(1);
        let (first, last) = (start.saturating_sub(REACH), start + REACH);
        let part = |from: usize, to: usize| {
            let text: String = location.excerpt.chars().take(to).skip(from).collect();
            style::printable(&text.replace('\t', "    ")).into_owned()
        };
        let ellipsis = |is_cut: bool| if is_cut { "..." } else { "" };
        let before = format!("{}{}", ellipsis(first > 0), part(first, start));
        let source = format!("{before}{}{}", part(start, last), ellipsis(location.excerpt.chars().nth(last).is_some()));
        let marks = "^".repeat(part(start, last.min(start + location.width)).width().max(1));
        page.put(BLUE.bold(), &format!("{number} | ")).line(PLAIN, &source);
        page.put(BLUE.bold(), &format!("{gutter} | "))
            .put(PLAIN, &" ".repeat(before.width()))
            .line(style.bold(), &marks);
    }
    gutter
}
