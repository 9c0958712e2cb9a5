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
    /// The protocol ends a line at a lone `\r` too, which HCL does not.
    line_starts: Vec<usize>,
    hcl_line_starts: Vec<usize>,
    encoding: Encoding,
}

impl<'t> Positions<'t> {
    /// Editors leave a byte order mark out of their buffers, so it takes up no column.
    pub fn new(text: &'t str, encoding: Encoding) -> Self {
        let first = if text.starts_with(BOM) { BOM.len() } else { 0 };
        let ends = text.match_indices(['\n', '\r']).map(|(at, _)| at).filter(|at| !text[*at..].starts_with("\r\n"));
        let line_starts: Vec<_> = std::iter::once(first).chain(ends.map(|at| at + 1)).collect();
        let hcl_line_starts = line_starts.iter().copied().filter(|start| !text[..*start].ends_with('\r')).collect();
        Self { text, line_starts, hcl_line_starts, encoding }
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
        let start = self.line_starts.get(position.line as usize).copied().unwrap_or(self.text.len());
        let line = self.text[start..].split(['\r', '\n']).next().unwrap_or_default();
        start + bytes_before(line, position.character as usize, self.encoding)
    }

    /// Findings count characters, from 1.
    pub fn span_of(&self, Location { position, width, .. }: &Location) -> Span {
        let start = self.hcl_line_starts.get(position.line.saturating_sub(1)).copied().unwrap_or(self.text.len());
        let line = self.text[start..].lines().next().unwrap_or_default();
        let offset = |column: usize| start + bytes_before(line, column.saturating_sub(1), Encoding::Utf32);
        Span::new(offset(position.column), offset(position.column + width))
    }

    fn position(&self, offset: usize) -> Position {
        let line = self.line_starts.partition_point(|start| *start <= offset).saturating_sub(1);
        let before = self.text.get(self.line_starts[line]..self.text.floor_char_boundary(offset)).unwrap_or_default();
        let column: usize = before.chars().map(|letter| self.encoding.width(letter)).sum();
        Position::new(u32::try_from(line).unwrap_or(u32::MAX), u32::try_from(column).unwrap_or(u32::MAX))
    }
}

fn bytes_before(line: &str, column: usize, encoding: Encoding) -> usize {
    let mut reached = 0;
    for (offset, letter) in line.char_indices() {
        reached += encoding.width(letter);
        if reached > column {
            return offset;
        }
    }
    line.len()
}
