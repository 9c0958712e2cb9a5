//! Spans, edits and positions in text. Knows nothing of HCL.

mod encoding;
mod patch;
mod word;

pub(crate) use encoding::{decode, encode, is_stray_byte};
pub(crate) use patch::{Edit, Patch};
pub(crate) use word::{has_word, is_whole_word};

pub(crate) const BOM: &str = "\u{feff}";

/// A range of bytes in a text.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct Span {
    pub start: usize,
    pub end: usize,
}

impl Span {
    pub fn new(start: usize, end: usize) -> Self {
        Self { start, end }
    }

    pub fn at(offset: usize) -> Self {
        Self::new(offset, offset)
    }

    pub fn is_empty(self) -> bool {
        self.start == self.end
    }

    pub fn holds(self, offset: usize) -> bool {
        self.start <= offset && offset < self.end
    }

    pub fn covers(self, other: Self) -> bool {
        self.start <= other.start && other.end <= self.end
    }

    /// The text of this span, or nothing if the span does not fit.
    pub fn of(self, text: &str) -> &str {
        text.get(self.start..self.end).unwrap_or_default()
    }
}

impl From<std::ops::Range<usize>> for Span {
    fn from(range: std::ops::Range<usize>) -> Self {
        Self::new(range.start, range.end)
    }
}

/// Where the line that holds `offset` starts. A byte order mark is no part of the first line.
pub(crate) fn line_start(text: &str, offset: usize) -> usize {
    let before = &text.as_bytes()[..offset.min(text.len())];
    match memchr::memrchr(b'\n', before) {
        Some(newline) => newline + 1,
        None if before.starts_with(BOM.as_bytes()) => BOM.len(),
        None => 0,
    }
}

/// Where the line that holds `offset` ends, before its line ending.
pub(crate) fn line_end(text: &str, offset: usize) -> usize {
    let next = next_line(text, offset);
    let rest = Span::new(offset, next).of(text);
    let line = rest.strip_suffix('\n').map(|line| line.strip_suffix('\r').unwrap_or(line));
    line.map_or(next, |line| offset + line.len())
}

/// Where the line after the one that holds `offset` starts, or the end of the text.
pub(crate) fn next_line(text: &str, offset: usize) -> usize {
    let offset = offset.min(text.len());
    memchr::memchr(b'\n', &text.as_bytes()[offset..]).map_or(text.len(), |found| offset + found + 1)
}

/// A line and a column in characters, both counted from one.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Position {
    pub line: usize,
    pub column: usize,
}

/// Turns the offsets of one text into positions.
pub(crate) struct Lines {
    newlines: Vec<usize>,
    /// The offsets of the bytes that start no character. A JSON file may be one line, too long to count in each time.
    continuations: Vec<usize>,
}

impl Lines {
    pub fn new(text: &str) -> Self {
        let inner = if text.is_ascii() { 0..0 } else { 0..text.len() };
        Self {
            newlines: memchr::memchr_iter(b'\n', text.as_bytes()).collect(),
            continuations: inner.filter(|offset| !text.is_char_boundary(*offset)).collect(),
        }
    }

    pub fn position(&self, text: &str, offset: usize) -> Position {
        let start = self.around(text, offset).start.min(offset);
        let inner = |end: usize| self.continuations.partition_point(|byte| *byte < end);
        Position {
            line: self.newlines.partition_point(|&newline| newline < offset) + 1,
            column: offset - start - (inner(offset) - inner(start)) + 1,
        }
    }

    /// The line that holds `offset`, without its ending.
    pub fn around(&self, text: &str, offset: usize) -> Span {
        let line = self.newlines.partition_point(|&newline| newline < offset);
        let start = match line.checked_sub(1) {
            Some(previous) => self.newlines[previous] + 1,
            None if text.starts_with(BOM) => BOM.len(),
            None => 0,
        };
        let end = match self.newlines.get(line) {
            Some(&newline) => newline - usize::from(text[..newline].ends_with('\r')),
            None => text.len(),
        };
        Span::new(start, end.max(start))
    }
}

/// The candidate that `word` is most likely a misspelling of.
pub(crate) fn nearest<S: AsRef<str>>(word: &str, candidates: impl IntoIterator<Item = S>) -> Option<S> {
    let allowed = (word.chars().count() / 4).clamp(1, 3);
    candidates
        .into_iter()
        .map(|candidate| (strsim::osa_distance(word, candidate.as_ref()), candidate))
        .filter(|(distance, _)| *distance <= allowed)
        .min_by_key(|(distance, _)| *distance)
        .map(|(_, candidate)| candidate)
}

/// The end of a message about an unknown `word`: a suggestion, if there is a likely one.
pub(crate) fn suggestion<S: AsRef<str>>(word: &str, candidates: impl IntoIterator<Item = S>) -> String {
    nearest(word, candidates).map_or_else(String::new, |near| format!("; did you mean `{}`?", near.as_ref()))
}

/// A name from a user's files, made safe to put in a message. A line break in it could pass for a line of tfmod's own.
pub(crate) fn escape_controls(name: &str) -> std::borrow::Cow<'_, str> {
    if !name.contains(char::is_control) {
        return name.into();
    }
    let shown = |character: char| {
        if character.is_control() { character.escape_default().collect() } else { character.to_string() }
    };
    name.chars().map(shown).collect::<String>().into()
}

/// A text as one word of a shell command.
pub(crate) fn shell_word(word: &str) -> String {
    match shlex::try_quote(word) {
        Ok(quoted) if !word.contains(char::is_control) => quoted.into(),
        // Only this kind of quotes keeps a line break on one line.
        _ => format!("$'{}'", word.as_bytes().escape_ascii()),
    }
}
