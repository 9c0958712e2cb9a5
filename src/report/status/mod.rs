//! `tfmod status`, as text and as Markdown. Both show the same rows, and leave the long tail to JSON.

mod json;

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

#[cfg(test)]
pub(crate) use json::Report;
pub(crate) use json::json;

use super::count;
use super::markdown::code;
use super::style::{BOLD, CYAN, PLAIN, Page};
use crate::reason::listed;
use crate::terraform::inventory::{InUse, Inventory, Versions};
use crate::terraform::source;

/// How many providers and how many modules are shown.
const MAX_ROWS: usize = 8;
/// How many versions of one are shown: the oldest, which need the work, and the newest.
const MAX_VERSIONS: usize = 4;
/// A longer name pushes its own figures to the right, and not those of the other rows.
const MAX_WIDTH: usize = 50;

/// One repository.
pub(crate) struct Estate {
    /// Its top, from the current folder.
    pub path: String,
    pub inventory: Inventory,
    pub prospects: Vec<Prospect>,
    /// The files that could not be used.
    pub unreadable: BTreeSet<Arc<str>>,
}

/// What one codemod would do.
pub(crate) struct Prospect {
    pub codemod: String,
    pub command: String,
    pub fixes: usize,
    pub held: usize,
    pub findings: usize,
}

struct Section {
    title: &'static str,
    rows: Vec<Row>,
    /// How many rows are left out.
    more: usize,
}

struct Row {
    name: String,
    facts: String,
}

/// Sets off a text that comes from a user's files.
type Quote = fn(&str) -> String;

pub(crate) fn text(page: &mut Page, estates: &[Estate]) {
    for (position, estate) in estates.iter().enumerate() {
        if position > 0 {
            page.blank();
        }
        page.line(BOLD, &format!("{} in {}", count(estate.inventory.roots.len(), "root"), estate.path));
        for Section { title, rows, more } in sections(estate, str::to_owned) {
            page.blank().line(CYAN, &format!("{title}:"));
            let width = rows.iter().map(|row| row.name.chars().count()).max().unwrap_or(0).min(MAX_WIDTH);
            for Row { name, facts } in rows {
                page.put(BOLD, &format!("  {name:width$}  ")).line(PLAIN, &facts);
            }
            if more > 0 {
                page.line(PLAIN, &format!("  and {more} more, which --format json lists"));
            }
        }
        for remark in remarks(estate, str::to_owned) {
            page.blank().line(PLAIN, &remark);
        }
    }
}

pub(crate) fn markdown(estates: &[Estate]) -> String {
    let mut parts = Vec::new();
    for estate in estates {
        parts.push(format!("## {} in {}\n", count(estate.inventory.roots.len(), "root"), code(&estate.path)));
        for Section { title, rows, more } in sections(estate, code) {
            let mut list: String = rows.iter().map(|row| format!("- {}: {}\n", row.name, row.facts)).collect();
            if more > 0 {
                list += &format!("- and {more} more\n");
            }
            parts.push(format!("### {title}\n\n{list}"));
        }
        parts.extend(remarks(estate, code).into_iter().map(|remark| remark + "\n"));
    }
    parts.join("\n")
}

fn sections(estate: &Estate, quote: Quote) -> Vec<Section> {
    let Inventory { terraform, providers, modules, .. } = &estate.inventory;
    let mut tools = by_use("Versions, with the number of roots on each", providers, quote);
    if !terraform.is_empty() {
        tools.rows.insert(0, Row { name: "Terraform".to_owned(), facts: spread(terraform, quote) });
    }
    let modules = by_use("Remote modules, with the number of calls of each version", modules, quote);
    let row = |prospect: &Prospect| Row { name: quote(&prospect.command), facts: prospect.described() };
    let work = Section { title: "What tfmod would do", rows: estate.prospects.iter().map(row).collect(), more: 0 };
    [tools, modules, work].into_iter().filter(|section| !section.rows.is_empty()).collect()
}

fn remarks(estate: &Estate, quote: Quote) -> Vec<String> {
    let mut remarks = Vec::new();
    if estate.prospects.is_empty() {
        remarks.push("No built-in codemod has anything to do.".to_owned());
    }
    if !estate.unreadable.is_empty() {
        let files = listed(estate.unreadable.iter().map(|path| quote(path)));
        remarks.push(format!("The figures leave out what cannot be read: {files}. `tfmod check` says why."));
    }
    remarks
}

/// The most used first.
fn by_use(title: &'static str, all: &BTreeMap<String, Versions>, quote: Quote) -> Section {
    let mut sources: Vec<_> = all.iter().collect();
    sources.sort_by_key(|(_, versions)| Reverse(versions.values().map(Vec::len).sum::<usize>()));
    let row = |(source, versions): (&String, &Versions)| Row { name: quote(source), facts: spread(versions, quote) };
    Section {
        title,
        rows: sources.into_iter().take(MAX_ROWS).map(row).collect(),
        more: all.len().saturating_sub(MAX_ROWS),
    }
}

/// `3.27.0 locked (4); ~> 4.0 (1); 7 others (30); 6.2.0 locked (12); any (2)`
fn spread(versions: &Versions, quote: Quote) -> String {
    let shown = |(version, folders): &(&InUse, &Vec<String>)| {
        let short = |text: &str| quote(if source::is_commit(text) { &text[..7] } else { text });
        let text = version.text.as_deref().map_or("any".to_owned(), short);
        format!("{text}{} ({})", if version.is_locked { " locked" } else { "" }, folders.len())
    };
    let (named, open): (Vec<_>, Vec<_>) = versions.iter().partition(|(version, _)| version.text.is_some());
    let mut parts: Vec<_> = named.iter().map(shown).collect();
    if named.len() > MAX_VERSIONS {
        let middle = MAX_VERSIONS - 2..named.len() - 1;
        let users: usize = named[middle.clone()].iter().map(|(_, folders)| folders.len()).sum();
        parts.splice(middle.clone(), [format!("{} ({users})", count(middle.len(), "other"))]);
    }
    parts.extend(open.iter().map(shown));
    parts.join("; ")
}

impl Prospect {
    fn described(&self) -> String {
        let parts = [(self.fixes, "fix"), (self.held, "unsafe fix"), (self.findings, "finding")];
        let parts = parts.into_iter().filter(|(number, _)| *number > 0).map(|(number, noun)| count(number, noun));
        parts.collect::<Vec<_>>().join(", ")
    }
}
