//! Unified diffs, as git writes them.

use std::ops::Range;

use anstyle::Style;
use rayon::prelude::*;

use super::hunks::{Comparison, Swap};
use super::style::{self, BOLD, CYAN, GREEN, PLAIN, Page, RED};
use crate::finding::{Change, Fate};
use crate::text;

const CONTEXT: usize = 3;
/// How many characters of its block's first line a hunk's header repeats.
const HEADING: usize = 80;

/// The two texts of a file.
#[derive(Clone, Copy)]
pub(crate) struct Sides<'a> {
    pub path: &'a str,
    /// `None` for a new file.
    pub before: Option<&'a str>,
    pub after: &'a str,
    pub fate: &'a Fate,
    pub is_link: bool,
}

impl<'a> Sides<'a> {
    /// Of a plain file that stays where it is.
    pub fn new(path: &'a str, before: Option<&'a str>, after: &'a str) -> Self {
        Self { path, before, after, fate: &Fate::Stays, is_link: false }
    }
}

impl<'a> From<&'a Change> for Sides<'a> {
    fn from(change: &'a Change) -> Self {
        let Change { path, before, after, fate, is_link, .. } = change;
        Self { path, before: before.as_deref(), after, fate, is_link: *is_link }
    }
}

/// The exact bytes, for `git apply` and `patch`.
pub(crate) fn patch(files: &[Sides<'_>]) -> Vec<u8> {
    let one = |sides: &Sides<'_>| {
        let mut patch = Vec::new();
        lines(*sides, &mut |_, line| patch.extend(text::encode(line).iter().chain(b"\n")));
        patch
    };
    files.par_iter().map(one).collect::<Vec<_>>().concat()
}

/// The same, for people.
pub(crate) fn show(page: &mut Page, sides: Sides<'_>) {
    lines(sides, &mut |style, line| {
        page.line(style, line.strip_suffix('\r').unwrap_or(line));
    });
}

/// Gives each line of a file's diff, without its LF.
fn lines(Sides { path, before, after, fate, is_link }: Sides<'_>, emit: &mut impl FnMut(Style, &str)) {
    if before == Some(after) && *fate == Fate::Stays {
        return;
    }
    let new_path = if let Fate::MovedTo(new_path) = fate { new_path } else { path };
    let old_name = quoted(&format!("a/{path}"));
    let new_name = quoted(&format!("b/{new_path}"));
    emit(BOLD, &format!("diff --git {old_name} {new_name}"));
    match fate {
        Fate::Stays if before.is_none() => emit(BOLD, "new file mode 100644"),
        Fate::Stays => {}
        Fate::Deleted => emit(BOLD, "deleted file mode 100644"),
        Fate::MovedTo(_) => {
            if before == Some(after) {
                emit(BOLD, "similarity index 100%");
            }
            emit(BOLD, &format!("rename from {}", quoted(path)));
            emit(BOLD, &format!("rename to {}", quoted(new_path)));
        }
    }
    let comparison = Comparison::new(before.unwrap_or_default(), after);
    if comparison.swaps.is_empty() {
        return;
    }
    if is_link {
        emit(BOLD, "index 0000000..0000000 120000");
    }
    // `patch` takes a name to end at its first space, unless a tab follows it.
    let ended = |name: &str| if name.contains(' ') { format!("{name}\t") } else { name.to_owned() };
    emit(BOLD, &format!("--- {}", ended(if before.is_some() { &old_name } else { "/dev/null" })));
    emit(BOLD, &format!("+++ {}", ended(if *fate == Fate::Deleted { "/dev/null" } else { &new_name })));
    hunks(path, &comparison, emit);
}

/// Each hunk's header repeats the first line of the block that it is in, unless that line may hold a secret.
fn hunks(path: &str, Comparison { old, new, swaps }: &Comparison<'_>, emit: &mut impl FnMut(Style, &str)) {
    let has_headings = !super::holds_values(path);
    let mut heading = String::new();
    // The old lines before this one have been searched for a heading.
    let mut searched = 0;
    for hunk in swaps.chunk_by(|one, next| next.old.start - one.old.end <= 2 * CONTEXT) {
        let (Some(first), Some(last)) = (hunk.first(), hunk.last()) else { continue };
        let above = first.old.start.min(CONTEXT);
        let below = (old.len() - last.old.end).min(CONTEXT);
        let whole = Swap {
            old: first.old.start - above..last.old.end + below,
            new: first.new.start - above..last.new.end + below,
        };

        let opens_block = |line: &&&str| has_headings && line.starts_with(|first: char| first.is_ascii_alphabetic());
        if let Some(line) = old[searched..whole.old.start].iter().rfind(opens_block) {
            heading = format!(" {}", style::printable(line.trim_end()).chars().take(HEADING).collect::<String>());
        }
        searched = whole.old.start;
        emit(CYAN, &format!("@@ -{} +{} @@{heading}", extent(&whole.old), extent(&whole.new)));

        let mut put = |style, sign: char, lines: &[&str]| {
            for line in lines {
                emit(style, &format!("{sign}{}", line.strip_suffix('\n').unwrap_or(line)));
                if !line.ends_with('\n') {
                    emit(PLAIN, "\\ No newline at end of file");
                }
            }
        };
        let mut done = whole.old.start;
        for swap in hunk {
            put(PLAIN, ' ', &old[done..swap.old.start]);
            put(RED, '-', &old[swap.old.clone()]);
            put(GREEN, '+', &new[swap.new.clone()]);
            done = swap.old.end;
        }
        put(PLAIN, ' ', &old[done..whole.old.end]);
    }
}

/// Lines as a hunk's header gives them: the first, counted from 1, and how many.
fn extent(lines: &Range<usize>) -> String {
    match lines.len() {
        0 => format!("{},0", lines.start),
        1 => lines.end.to_string(),
        length => format!("{},{length}", lines.start + 1),
    }
}

/// A name in C's quotes, if it needs them.
fn quoted(name: &str) -> String {
    let is_special = |character: char| matches!(character, '"' | '\\' | '\t') || style::is_control(character);
    if !name.contains(is_special) {
        return name.to_owned();
    }
    let spell = |character: char| match character.to_string() {
        plain if !is_special(character) => plain,
        special => special.bytes().map(|byte| format!("\\{byte:03o}")).collect(),
    };
    format!("\"{}\"", name.chars().map(spell).collect::<String>())
}
