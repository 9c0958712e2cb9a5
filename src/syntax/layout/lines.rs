//! Measures a text as `terraform fmt` does: its lines, their levels, and what they align.

use unicode_segmentation::UnicodeSegmentation;

use crate::syntax::SyntaxError;
use crate::syntax::scan::{Token, TokenKind, scan};
use crate::text::{self, Span};

pub(super) struct Layout<'a> {
    pub text: &'a str,
    pub lines: Vec<Line>,
    /// The spaces in `in (`, `if (` and `if [`, which `terraform fmt` closes as if in a call or an index.
    pub keyword_gaps: Vec<Span>,
}

/// A line of code. A heredoc belongs to the line that starts it.
pub(super) struct Line {
    pub indent: Span,
    pub newline: Span,
    pub has_code: bool,
    pub is_blank: bool,
    pub level: usize,
    /// Whether it ends code that an earlier line began.
    pub closes: bool,
    /// The space before an `=` whose value goes on below.
    pub opening_gap: Option<Span>,
    /// The space before an `=` whose value ends on this line.
    equals_gap: Option<Span>,
    /// The space before a trailing comment.
    comment_gap: Option<Span>,
}

/// What neighbouring lines align.
#[derive(Clone, Copy)]
pub(super) enum Column {
    Equals,
    Comment,
}

/// The space before the `=` or the comment of one line.
#[derive(Clone, Copy)]
pub(super) struct Gap {
    pub line: usize,
    pub span: Span,
}

/// How a run of lines placed its `=` signs or its comments. Where runs merge, the greatest wins.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Alignment {
    /// One space after the longest line.
    Tight,
    /// Aligned, and further right than is needed.
    AtColumn(usize),
    Ragged,
}

impl<'a> Layout<'a> {
    pub fn read(text: &'a str) -> Result<Self, SyntaxError> {
        let tokens = scan(text)?;
        let mut lines = Vec::new();
        let mut open = Vec::new();
        let mut start = if text.starts_with(text::BOM) { text::BOM.len() } else { 0 };
        for tokens in tokens.split_inclusive(|token| token.kind == TokenKind::Newline) {
            let line = match tokens.split_last() {
                Some((last, content)) if last.kind == TokenKind::Newline => {
                    Line::read(start, content, last.span, &mut open)
                }
                _ => Line::read(start, tokens, Span::at(text.len()), &mut open),
            };
            start = line.newline.end;
            lines.push(line);
        }
        let keyword_gaps = tokens.windows(2).filter_map(|pair| keyword_gap(text, pair[0], pair[1])).collect();
        Ok(Self { text, lines, keyword_gaps })
    }

    pub fn line_at(&self, offset: usize) -> usize {
        self.lines.partition_point(|line| line.newline.end <= offset).min(self.lines.len().saturating_sub(1))
    }

    /// How many columns a line takes up to the offset `end`.
    pub fn width(&self, line: usize, end: usize) -> usize {
        let text = Span::new(self.lines[line].indent.start, end).of(self.text);
        if text.is_ascii() { text.len() } else { text.graphemes(true).count() }
    }

    /// What this text indents one level by.
    pub fn indent_unit(&self) -> &'a str {
        let first_indented = self.lines.iter().find(|line| line.level == 1 && line.has_code && !line.indent.is_empty());
        first_indented.map_or("  ", |line| line.indent.of(self.text))
    }

    /// Whether a line is indented by one `unit` for each level.
    pub fn is_regular(&self, line: &Line, unit: &str) -> bool {
        line.is_blank || line.indent.of(self.text) == unit.repeat(line.level)
    }

    /// The runs of neighbouring lines that all have something in this column.
    pub fn runs(&self, column: Column) -> Vec<Vec<Gap>> {
        let lines = self.lines.iter().enumerate();
        let gaps: Vec<_> =
            lines.filter_map(|(index, line)| Some(Gap { line: index, span: line.gap(column)? })).collect();
        gaps.chunk_by(|above, below| above.line + 1 == below.line).map(<[_]>::to_vec).collect()
    }

    /// For each line, the alignment of the run that it is in.
    pub fn alignments(&self, column: Column) -> Vec<Option<Alignment>> {
        let mut alignments = vec![None; self.lines.len()];
        for run in self.runs(column) {
            let alignment = self.alignment(&run);
            for gap in run {
                alignments[gap.line] = Some(alignment);
            }
        }
        alignments
    }

    fn alignment(&self, run: &[Gap]) -> Alignment {
        let position = |gap: &Gap| self.width(gap.line, gap.span.end);
        let is_spaces = |gap: &Gap| !gap.span.is_empty() && !gap.span.of(self.text).contains('\t');
        let first = position(&run[0]);
        if !run.iter().all(|gap| is_spaces(gap) && position(gap) == first) {
            Alignment::Ragged
        } else if run.iter().any(|gap| gap.span.of(self.text) == " ") {
            Alignment::Tight
        } else if run.len() > 1 {
            Alignment::AtColumn(first)
        } else {
            Alignment::Ragged
        }
    }
}

impl Line {
    /// `open` has, for each level so far, how many of its brackets are still open.
    fn read(start: usize, tokens: &[Token], newline: Span, open: &mut Vec<isize>) -> Self {
        let gap_before =
            |index: usize| Some(Span::new(tokens.get(index.checked_sub(1)?)?.span.end, tokens[index].span.start));
        let any_equals = tokens.iter().position(|token| token.kind == TokenKind::Mark(b'='));
        let equals = any_equals.filter(|&index| net_brackets(&tokens[index..]) == 0);
        let comment = tokens.iter().rposition(|token| token.kind == TokenKind::LineComment);
        let heredoc = tokens
            .iter()
            .position(|token| token.kind == TokenKind::TemplateStart && token.span.end > token.span.start + 1);
        // Brackets in a value that ends on this line, and those from a heredoc on, do not count for the level.
        let counted = equals.into_iter().chain(heredoc).min().unwrap_or(tokens.len());
        let net = net_brackets(&tokens[..counted]);
        Self {
            indent: Span::new(start, tokens.first().map_or(newline.start, |token| token.span.start)),
            newline,
            has_code: tokens.iter().any(|token| !token.is_comment()),
            is_blank: tokens.is_empty(),
            level: step_level(open, net),
            closes: net < 0,
            opening_gap: if equals.is_none() { any_equals.and_then(gap_before) } else { None },
            equals_gap: equals.and_then(gap_before),
            comment_gap: comment.and_then(gap_before),
        }
    }

    fn gap(&self, column: Column) -> Option<Span> {
        match column {
            Column::Equals => self.equals_gap,
            Column::Comment => self.comment_gap,
        }
    }
}

fn keyword_gap(text: &str, word: Token, bracket: Token) -> Option<Span> {
    let is_keyword = word.kind == TokenKind::Word
        && matches!(
            (word.span.of(text), bracket.kind),
            ("in" | "if", TokenKind::Open(b'(')) | ("if", TokenKind::Open(b'['))
        );
    let gap = Span::new(word.span.end, bracket.span.start);
    (is_keyword && !gap.is_empty()).then_some(gap)
}

/// How many more brackets these tokens open than they close.
fn net_brackets(tokens: &[Token]) -> isize {
    let change = |token: &Token| match token.kind {
        TokenKind::Open(_) => 1,
        TokenKind::Close => -1,
        _ => 0,
    };
    tokens.iter().map(change).sum()
}

/// The level of a line. However many brackets one line opens, they indent by one level.
///
/// ```hcl
/// a = merge({
///   b = 1
/// })
/// ```
fn step_level(open: &mut Vec<isize>, mut net: isize) -> usize {
    if net > 0 {
        open.push(net);
        return open.len() - 1;
    }
    while net < 0 {
        net += open.pop().unwrap_or(-net);
    }
    if net > 0 {
        open.push(net);
    }
    open.len()
}
