//! Between offsets in a text and the lines and columns that a client counts.

use lsp_types::{Position, PositionEncodingKind, Range};

use crate::finding::Location;
use crate::text::{BOM, Span};

/// What a column counts.
#[derive(Clone, Copy)]
pub(super) enum Encoding {
    Utf8,
    Utf16,
    Utf32,
}

impl Encoding {
    pub fn named(kind: &PositionEncodingKind) -> Option<Self> {
        [Self::Utf8, Self::Utf16, Self::Utf32].into_iter().find(|encoding| encoding.kind() == *kind)
    }

    pub fn kind(self) -> PositionEncodingKind {
        match self {
            Self::Utf8 => PositionEncodingKind::UTF8,
            Self::Utf16 => PositionEncodingKind::UTF16,
            Self::Utf32 => PositionEncodingKind::UTF32,
        }
    }

    fn width(self, letter: char) -> usize {
        match self {
            Self::Utf8 => letter.len_utf8(),
            Self::Utf16 => letter.len_utf16(),
            Self::Utf32 => 1,
        }
    }
}

pub(super) struct Positions<'t> {
    text: &'t str,
    line_starts: Vec<usize>,
    encoding: Encoding,
}

impl<'t> Positions<'t> {
    /// Editors leave a byte order mark out of their buffers, so it takes up no column.
    pub fn new(text: &'t str, encoding: Encoding) -> Self {
        let first = if text.starts_with(BOM) { BOM.len() } else { 0 };
        let line_starts = std::iter::once(first).chain(text.match_indices('\n').map(|(at, _)| at + 1)).collect();
        Self { text, line_starts, encoding }
    }

    pub fn range(&self, span: Span) -> Range {
        Range::new(self.position(span.start), self.position(span.end))
    }

    pub fn span(&self, range: Range) -> Span {
        let start = self.offset(range.start);
        Span::new(start, self.offset(range.end).max(start))
    }

    /// A position beyond its line, or beyond the text, is at the end of that.
    pub fn offset(&self, position: Position) -> usize {
        self.offset_in(position.line as usize, position.character as usize, self.encoding)
    }

    /// Findings count characters, from 1.
    pub fn span_of(&self, Location { position, width, .. }: &Location) -> Span {
        let offset =
            |column: usize| self.offset_in(position.line.saturating_sub(1), column.saturating_sub(1), Encoding::Utf32);
        Span::new(offset(position.column), offset(position.column + width))
    }

    fn offset_in(&self, line: usize, column: usize, encoding: Encoding) -> usize {
        let Some(&start) = self.line_starts.get(line) else { return self.text.len() };
        let mut offset = start;
        let mut reached = 0;
        for letter in self.text[start..].lines().next().unwrap_or_default().chars() {
            reached += encoding.width(letter);
            if reached > column {
                break;
            }
            offset += letter.len_utf8();
        }
        offset
    }

    fn position(&self, offset: usize) -> Position {
        let line = self.line_starts.partition_point(|start| *start <= offset).saturating_sub(1);
        let before = self.text.get(self.line_starts[line]..self.text.floor_char_boundary(offset)).unwrap_or_default();
        let column: usize = before.chars().map(|letter| self.encoding.width(letter)).sum();
        Position::new(u32::try_from(line).unwrap_or(u32::MAX), u32::try_from(column).unwrap_or(u32::MAX))
    }
}
