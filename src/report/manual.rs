//! What codemods say of themselves.

use std::sync::Arc;

use super::hunks::Comparison;
use super::style::{BOLD, CYAN, GREEN, PLAIN, Page, RED};
use crate::codemod::{Codemod, Safety, Test};

/// The codemods for one task.
pub(crate) struct Group {
    pub title: String,
    pub codemods: Vec<Arc<Codemod>>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Layout {
    Headings,
    RowsOnly,
}

pub(crate) fn list(page: &mut Page, groups: &[Group], layout: Layout) {
    let codemods = groups.iter().flat_map(|group| &group.codemods);
    let width = codemods.map(|codemod| codemod.name.chars().count()).max().unwrap_or(0);
    for group in groups {
        if layout == Layout::Headings {
            page.line(CYAN, &format!("{}:", group.title));
        }
        for codemod in &group.codemods {
            page.put(BOLD, &format!("{:width$}", codemod.name));
            page.line(PLAIN, &format!("  {:6}  {}", kind(codemod), codemod.summary));
        }
        if layout == Layout::Headings {
            page.blank();
        }
    }
    if layout == Layout::Headings {
        page.line(PLAIN, "`tfmod explain NAME` describes a codemod, and `tfmod apply -c NAME --dry-run` tries it.");
    }
}

/// A page in Markdown, which reads well enough as it is.
pub(crate) fn explain(page: &mut Page, codemod: &Codemod) {
    page.line(BOLD, &format!("# {}", codemod.name)).blank();
    page.paragraph(PLAIN, &format!("{}.", codemod.summary.trim_end_matches('.')), 0).blank();
    let safety = match codemod.safety {
        _ if is_recipe(codemod) => "A recipe: each fix is as safe as the codemod that makes it.",
        Safety::Safe => "Safe: a fix is held back only if it rests on something unproved.",
        Safety::Unsafe => "Unsafe: it fixes only when named on the command line, or with `--unsafe`.",
    };
    page.line(PLAIN, safety);
    if !codemod.docs.trim().is_empty() {
        page.blank().paragraph(PLAIN, codemod.docs.trim_start_matches(['\r', '\n']), 0);
    }
    let params = codemod.params.iter().map(|param| match param.docs.trim() {
        "" => format!("`{}` ({})", param.name, param.usage()),
        docs => format!("`{}` ({}): {docs}", param.name, param.usage()),
    });
    section(page, "Parameters", params.collect());
    let members = all_members(codemod).into_iter().map(|member| format!("`{}`: {}", member.name, member.summary));
    section(page, "Runs", members.collect());
    if let Some(test) = codemod.tests.iter().find(|test| !test.after.is_empty()) {
        example(page, test);
    }
}

/// The codemods that a recipe uses at any depth, nearest first.
fn all_members(codemod: &Codemod) -> Vec<Arc<Codemod>> {
    let mut members: Vec<Arc<Codemod>> = Vec::new();
    let mut open = std::collections::VecDeque::from(codemod.members());
    while let Some(member) = open.pop_front() {
        if members.iter().all(|known| known.name != member.name) {
            open.extend(member.members());
            members.push(member);
        }
    }
    members
}

fn is_recipe(codemod: &Codemod) -> bool {
    !codemod.members().is_empty()
}

fn kind(codemod: &Codemod) -> &'static str {
    match codemod.safety {
        _ if is_recipe(codemod) => "recipe",
        Safety::Safe => "safe",
        Safety::Unsafe => "unsafe",
    }
}

fn section(page: &mut Page, title: &str, items: Vec<String>) {
    if !items.is_empty() {
        page.blank().line(BOLD, &format!("## {title}")).blank();
        for item in items {
            page.put(PLAIN, "- ").paragraph(PLAIN, &item, 2);
        }
    }
}

fn example(page: &mut Page, test: &Test) {
    page.blank().line(BOLD, "## Example").blank();
    if !test.with.is_empty() {
        let arguments: Vec<_> = test.with.iter().map(|(key, value)| format!("`{key} = {value}`")).collect();
        page.line(PLAIN, &format!("With {}:", arguments.join(", "))).blank();
    }
    page.line(PLAIN, "```diff");
    for (path, after) in &test.after {
        let before = test.before.get(path);
        if test.before.len() > 1 || test.after.len() > 1 || before.is_none() {
            page.line(BOLD, &format!("@@ {path} @@"));
        }
        let Comparison { old, new, swaps } = Comparison::new(before.map_or("", String::as_str), after);
        let mut put = |style, sign: char, lines: &[&str]| {
            for line in lines {
                page.line(style, format!("{sign}{line}").trim_end());
            }
        };
        let mut done = 0;
        for swap in swaps {
            put(PLAIN, ' ', &old[done..swap.old.start]);
            done = swap.old.end;
            put(RED, '-', &old[swap.old]);
            put(GREEN, '+', &new[swap.new]);
        }
        put(PLAIN, ' ', &old[done..]);
    }
    page.line(PLAIN, "```");
}
