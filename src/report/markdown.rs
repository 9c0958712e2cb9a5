//! `--format markdown`: the description of a pull request. All that comes from a user's files is set as code, where
//! it can be no link, markup or mention.

use super::style::{self, PLAIN, Page};
use super::{Run, count, findings, summary};
use crate::terraform::paths;
use crate::workspace::verify::Proof;

/// How many entries a section has at most, since a description has a limited length.
const ENTRIES: usize = 40;

pub(crate) fn render(runs: &[Run]) -> String {
    let titled = |run: &Run| match runs.len() {
        1 => one(run),
        _ => format!("## {}\n\n{}", code(&run.shown("")), one(run)),
    };
    runs.iter().map(titled).collect::<Vec<_>>().join("\n")
}

fn one(run: &Run) -> String {
    let mut parts = vec![format!("{}\n", summary::headline(run))];
    let row = |(codemod, tally): (&str, summary::Tally<'_>)| {
        let name = code(codemod).replace('|', "\\|");
        let left = tally.held + tally.declined + tally.unfixed;
        format!("| {name} | {} | {} | {left} |\n", tally.fixed, tally.files.len())
    };
    let rows: String = summary::tallies(run).into_iter().map(row).collect();
    if !rows.is_empty() {
        parts.push(format!("| Codemod | Fixes | Files | Left |\n| --- | ---: | ---: | ---: |\n{rows}"));
    }

    let roots = run.roots();
    let is_verified = |root: &str| run.proofs.iter().any(|one| one.root == root && one.proof == Proof::Verified);
    let item =
        |root: &&str| format!("- {}{}\n", code(paths::shown(root)), if is_verified(root) { " (verified)" } else { "" });
    parts.extend(section("Roots to plan", roots.len(), roots.iter().take(ENTRIES).map(item).collect()));

    let left: Vec<_> = run.outcome.findings.iter().filter(|finding| run.is_left(finding)).collect();
    parts.extend(listing("Left to do", &left, |page, finding| findings::one(page, run, finding)));
    parts.extend(listing("Notes", &findings::advice(run), |page, advice| findings::note(page, run, advice)));
    parts.extend(listing("Warnings", &summary::warnings(run), |page, warning| {
        page.paragraph(PLAIN, warning, 2);
    }));
    let failure = |page: &mut Page, failure: &_| findings::failure(page, failure, |path| run.shown(path));
    parts.extend(listing("Errors", &run.outcome.failures, failure));
    parts.join("\n")
}

/// A section that shows entries as a terminal does.
fn listing<T>(title: &str, entries: &[T], show: impl Fn(&mut Page, &T)) -> Option<String> {
    let mut page = Page::new(false);
    for entry in entries.iter().take(ENTRIES) {
        show(&mut page, entry);
    }
    let fence = fence(page.as_str(), 3);
    section(title, entries.len(), format!("{fence}text\n{}\n{fence}\n", page.as_str().trim_end()))
}

fn section(title: &str, entries: usize, body: String) -> Option<String> {
    let rest = entries.saturating_sub(ENTRIES);
    let rest = if rest == 0 { String::new() } else { format!("\nAnd {}.\n", count(rest, "other")) };
    (entries > 0).then(|| format!("### {title}\n\n{body}{rest}"))
}

fn code(text: &str) -> String {
    let fence = fence(text, 1);
    let padding = if text.contains('`') { " " } else { "" };
    format!("{fence}{padding}{}{padding}{fence}", style::printable(text))
}

/// More backticks than `text` has in a row.
fn fence(text: &str, least: usize) -> String {
    let longest = text.split(|character| character != '`').map(str::len).max().unwrap_or(0);
    "`".repeat(least.max(longest + 1))
}
