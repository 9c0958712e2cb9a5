//! `--format markdown`: the description of a pull request. It says what was asked for, then what needs a person, and
//! folds the rest away. All that comes from a user's files is set as code, where it can be no link, markup or mention.

use super::style::{self, PLAIN, Page};
use super::{Purpose, Run, count, findings, summary};
use crate::finding::Finding;
use crate::terraform::paths;
use crate::workspace::verify::Proof;

/// How many entries a section has at most, since a description has a limited length.
const ENTRIES: usize = 40;

pub(crate) fn render(runs: &[Run]) -> String {
    let mut parts = Vec::new();
    parts.extend(runs.first().map(|run| format!("## {}\n", title(&run.purpose))));
    for run in runs {
        if runs.len() > 1 {
            parts.push(format!("## {}\n", code(&run.shown(""))));
        }
        parts.push(format!("{}\n", summary::headline(run)));
        parts.extend(needs_a_person(run));
        parts.extend(details(run));
    }
    parts.join("\n")
}

fn title(purpose: &Purpose) -> String {
    let listed = |words: &[String]| words.iter().map(|word| code(word)).collect::<Vec<_>>().join(", ");
    match purpose {
        Purpose::Move { what, to } => format!("Move {} to {}", listed(what), code(to)),
        Purpose::Extract { name, blocks } => format!("Extract {} into the module {}", listed(blocks), code(name)),
        Purpose::Inline { call } => format!("Inline {}", code(call)),
        Purpose::Rename { from, to } => format!("Rename {} to {}", code(from), code(to)),
        Purpose::Bump { source: None, version } => format!("Raise Terraform to {}", code(version)),
        Purpose::Bump { source: Some(source), version } => format!("Raise {} to {}", code(source), code(version)),
        Purpose::Rewrite { pattern, template } => format!("Rewrite {} as {}", code(pattern), code(template)),
        Purpose::Codemods { names, .. } if names.is_empty() => "Apply the repository's usual codemods".to_owned(),
        Purpose::Codemods { names, settings } => {
            let with = if settings.is_empty() { String::new() } else { format!(" with {}", listed(settings)) };
            format!("Apply {}{with}", listed(names))
        }
    }
}

fn needs_a_person(run: &Run) -> Vec<String> {
    let mut sections = Vec::new();
    let failure = |page: &mut Page, failure: &_| findings::failure(page, failure, |path| run.shown(path));
    sections.extend(listing("Errors", &run.outcome.failures, failure));
    // Their notes are given once, with all the others.
    let left: Vec<_> = run.outcome.findings.iter().filter(|finding| run.is_left(finding)).collect();
    sections.extend(listing("Left to do", &left, |page, finding| {
        findings::one(page, run, &Finding { notes: Vec::new(), ..(*finding).clone() });
    }));
    sections.extend(listing("Warnings", &summary::warnings(run), |page, warning| {
        page.paragraph(PLAIN, warning, 2);
    }));
    sections.extend(listing("Notes", &findings::all_advice(run), |page, advice| findings::note(page, run, advice)));
    sections
}

fn details(run: &Run) -> Vec<String> {
    let mut sections = Vec::new();
    let roots = run.roots();
    if !roots.is_empty() {
        let mut list = String::new();
        for root in roots.iter().take(ENTRIES) {
            let is_verified = run.proofs.iter().any(|one| one.root == *root && one.proof == Proof::Verified);
            list += &format!("- {}{}\n", code(paths::shown(root)), if is_verified { " (verified)" } else { "" });
        }
        sections.push(folded(&format!("{} to plan", count(roots.len(), "root")), &(list + &others(roots.len()))));
    }
    let mut rows = String::new();
    for (codemod, tally) in summary::tallies(run) {
        let left = tally.held + tally.declined + tally.unfixed;
        rows +=
            &format!("| {} | {} | {} | {left} |\n", code(codemod).replace('|', "\\|"), tally.fixed, tally.files.len());
    }
    if !rows.is_empty() {
        sections.push(folded(
            "Fixes by codemod",
            &format!("| Codemod | Fixes | Files | Left |\n| --- | ---: | ---: | ---: |\n{rows}"),
        ));
    }
    sections
}

fn folded(title: &str, body: &str) -> String {
    format!("<details>\n<summary>{title}</summary>\n\n{body}\n</details>\n")
}

/// A section that shows entries as a terminal does.
fn listing<T>(title: &str, entries: &[T], show: impl Fn(&mut Page, &T)) -> Option<String> {
    let mut page = Page::new(false);
    for entry in entries.iter().take(ENTRIES) {
        show(&mut page, entry);
    }
    let fence = fence(page.as_str(), 3);
    let text = page.as_str().trim_end();
    (!entries.is_empty()).then(|| format!("### {title}\n\n{fence}text\n{text}\n{fence}\n{}", others(entries.len())))
}

/// What a section of this many entries leaves out.
fn others(entries: usize) -> String {
    if entries <= ENTRIES { String::new() } else { format!("\nAnd {}.\n", count(entries - ENTRIES, "other")) }
}

pub(super) fn code(text: &str) -> String {
    let fence = fence(text, 1);
    let padding = if text.contains('`') { " " } else { "" };
    format!("{fence}{padding}{}{padding}{fence}", style::printable(text))
}

/// More backticks than `text` has in a row.
fn fence(text: &str, least: usize) -> String {
    let longest = text.split(|character| character != '`').map(str::len).max().unwrap_or(0);
    "`".repeat(least.max(longest + 1))
}
