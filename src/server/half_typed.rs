//! Takes the blocks that do not parse out of a text, so that the rest of its module can still be checked.

use std::sync::Arc;

use crate::syntax::SyntaxError;
use crate::terraform::{FileKind, parse_as};
use crate::text::{BOM, has_word};

/// How many lines that start with a letter one block may have, as in a heredoc.
const MAX_PIECES: usize = 50;

pub(super) struct HalfTyped {
    pub error: SyntaxError,
    /// The text with the lines of each broken block emptied.
    pub rest: Arc<str>,
    left_out: String,
}

impl HalfTyped {
    /// `None` if the text parses.
    pub fn of(path: &Arc<str>, text: &str) -> Option<Self> {
        let error = parse_as(path, text.into()).err()?;
        let parses = |code: &str| parse_as(path, code.into()).is_ok();
        let starts = piece_starts(text);
        let mut rest = String::new();
        let mut left_out = String::new();
        let mut next = 0;
        let mut is_in_broken = false;
        while next + 1 < starts.len() {
            let up_to = |end: usize| &text[starts[next]..starts[end]];
            // The lines of a broken block need not be indented, and may parse by themselves.
            is_in_broken &= !starts_block(up_to(next + 1));
            let mut ends = (next + 1..starts.len()).take(if is_in_broken { 0 } else { MAX_PIECES });
            if let Some(end) = ends.find(|end| parses(up_to(*end))) {
                rest += up_to(end);
                next = end;
            } else {
                rest.extend(up_to(next + 1).matches('\n'));
                left_out += up_to(next + 1);
                next += 1;
                is_in_broken = FileKind::of(path) == Some(FileKind::Configuration);
            }
        }
        Some(Self { error, rest: if parses(&rest) { rest.into() } else { text.into() }, left_out })
    }

    /// Whether a message names something that the broken blocks may declare or use, so that it may be false.
    pub fn may_explain(&self, message: &str) -> bool {
        let mut names = message
            .split(['.', '`'])
            .skip(1)
            .filter_map(|after| after.split(|letter: char| !letter.is_alphanumeric() && !"_-".contains(letter)).next());
        names.any(|name| !name.is_empty() && has_word(&self.left_out, name))
    }
}

/// Where a top-level block may start, and the end of the text.
fn piece_starts(text: &str) -> Vec<usize> {
    let lines = text.match_indices('\n').map(|(at, _)| at + 1);
    let starts = lines.filter(|start| text[*start..].trim_start_matches(BOM).starts_with(char::is_alphabetic));
    std::iter::once(0).chain(starts).chain([text.len()]).collect()
}

fn starts_block(piece: &str) -> bool {
    let mut words = piece.split_whitespace();
    match words.next() {
        Some("locals" | "terraform" | "moved" | "import" | "removed") => true,
        Some("dynamic" | "provisioner" | "backend") | None => false,
        Some(_) => words.next().is_some_and(|label| label.starts_with('"')),
    }
}
