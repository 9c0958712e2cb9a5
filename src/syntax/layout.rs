//! Gives edited lines the indentation, line ending and alignment of their surroundings.
//!
//! Lines, levels and columns are counted as `terraform fmt` counts them, but a rule is applied only
//! where the old text followed it. So a clean file stays clean and any other keeps its style.

use unicode_segmentation::UnicodeSegmentation;

use super::SyntaxError;
use super::scan::{Token, scan};
use crate::text::{self, Edit, Patch, Span};

/// A line of code. A heredoc belongs to the line that starts it.
#[derive(Default)]
struct Line {
    indent: Span,
    newline: Span,
    has_code: bool,
    is_blank: bool,
    level: usize,
    /// Whether it ends code that an earlier line began.
    closes: bool,
    /// The space before an `=` whose value goes on below.
    opening_gap: Option<Span>,
    /// The space before an `=` whose value ends on this line, and before a trailing comment.
    gaps: [Option<Span>; 2],
}

const EQUALS: usize = 0;
const COMMENT: usize = 1;

struct Page<'a> {
    text: &'a str,
    lines: Vec<Line>,
    /// The spaces in `in (`, `if (` and `if [`, which `terraform fmt` closes as if in a call or an index.
    keyword_gaps: Vec<Span>,
}

/// How a run of lines placed its `=` signs or its comments.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Alignment {
    Tight,
    AtColumn(usize),
    Ragged,
}

/// `patch`, with the further edits that make its result look like the rest of `old`.
pub(crate) fn tidy(old: &str, patch: &Patch) -> Result<Patch, SyntaxError> {
    let new = patch.apply(old);
    let (old, new) = (Page::read(old)?, Page::read(&new)?);
    let mut tidier = Tidier::new(&old, &new, patch);
    tidier.end_lines();
    tidier.indent();
    tidier.align(EQUALS);
    tidier.unpad_openings();
    tidier.close_keyword_gaps();
    tidier.align(COMMENT);
    Ok(patch.then(&Patch::new(tidier.edits).unwrap_or_default()))
}

impl<'a> Page<'a> {
    fn read(text: &'a str) -> Result<Self, SyntaxError> {
        let tokens = scan(text)?;
        let (mut lines, mut open) = (Vec::new(), Vec::new());
        let mut start = if text.starts_with(text::BOM) { text::BOM.len() } else { 0 };
        for tokens in tokens.split_inclusive(|(token, _)| *token == Token::Newline) {
            let (newline, content) = match tokens.split_last() {
                Some(((Token::Newline, newline), content)) => (*newline, content),
                _ => (Span::at(text.len()), tokens),
            };
            let gap_before =
                |index: usize| Some(Span::new(content.get(index.checked_sub(1)?)?.1.end, content[index].1.start));
            let any_equals = content.iter().position(|(token, _)| *token == Token::Mark(b'='));
            let equals = any_equals.filter(|&index| net_brackets(&content[index..]) == 0);
            let comment = content.iter().rposition(|(token, _)| *token == Token::LineComment);
            let heredoc =
                content.iter().position(|(token, span)| *token == Token::TemplateStart && span.end > span.start + 1);
            let counted = equals.into_iter().chain(heredoc).min().unwrap_or(content.len());
            lines.push(Line {
                indent: Span::new(start, content.first().map_or(newline.start, |(_, span)| span.start)),
                newline,
                has_code: content.iter().any(|(token, _)| !matches!(token, Token::LineComment | Token::InlineComment)),
                is_blank: content.is_empty(),
                level: step_level(&mut open, net_brackets(&content[..counted])),
                closes: net_brackets(&content[..counted]) < 0,
                opening_gap: any_equals.filter(|_| equals.is_none()).and_then(gap_before),
                gaps: [equals.and_then(gap_before), comment.and_then(gap_before)],
            });
            start = newline.end;
        }
        let keyword_gap = |pair: &[(Token, Span)]| match (pair[0].0, pair[0].1.of(text), pair[1].0) {
            (Token::Word, "in" | "if", Token::Open(b'(')) | (Token::Word, "if", Token::Open(b'[')) => {
                Some(Span::new(pair[0].1.end, pair[1].1.start)).filter(|gap| !gap.is_empty())
            }
            _ => None,
        };
        Ok(Self { text, lines, keyword_gaps: tokens.windows(2).filter_map(keyword_gap).collect() })
    }

    fn line_at(&self, offset: usize) -> usize {
        self.lines.partition_point(|line| line.newline.end <= offset).min(self.lines.len().saturating_sub(1))
    }

    fn width(&self, line: &Line, end: usize) -> usize {
        let text = Span::new(line.indent.start, end).of(self.text);
        if text.is_ascii() { text.len() } else { text.graphemes(true).count() }
    }

    /// The runs of neighbouring lines that all have this kind of gap, as lists of line and gap.
    fn runs(&self, cell: usize) -> Vec<Vec<(usize, Span)>> {
        let gaps: Vec<_> =
            self.lines.iter().enumerate().filter_map(|(index, line)| Some((index, line.gaps[cell]?))).collect();
        gaps.chunk_by(|above, below| above.0 + 1 == below.0).map(<[_]>::to_vec).collect()
    }

    /// For each line, the alignment of the run that it is in.
    fn alignments(&self, cell: usize) -> Vec<Option<Alignment>> {
        let mut alignments = vec![None; self.lines.len()];
        for run in self.runs(cell) {
            let column = |&(index, gap): &(usize, Span)| self.width(&self.lines[index], gap.end);
            let is_spaces = |gap: Span| !gap.is_empty() && !gap.of(self.text).contains('\t');
            let alignment = if !run.iter().all(|cell| is_spaces(cell.1) && column(cell) == column(&run[0])) {
                Alignment::Ragged
            } else if run.iter().any(|(_, gap)| gap.of(self.text) == " ") {
                Alignment::Tight
            } else if run.len() > 1 {
                Alignment::AtColumn(column(&run[0]))
            } else {
                Alignment::Ragged
            };
            run.iter().for_each(|(index, _)| alignments[*index] = Some(alignment));
        }
        alignments
    }
}

fn net_brackets(tokens: &[(Token, Span)]) -> isize {
    tokens
        .iter()
        .map(|(token, _)| isize::from(matches!(token, Token::Open(_))) - isize::from(*token == Token::Close))
        .sum()
}

/// The level of a line. However many brackets one line opens, they indent by one level.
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

struct Tidier<'a> {
    old: &'a Page<'a>,
    new: &'a Page<'a>,
    patch: &'a Patch,
    /// For each new line, the old line that it continues.
    kept: Vec<Option<usize>>,
    touched: Vec<bool>,
    /// How many columns each new line has gained from tidying so far.
    growth: Vec<isize>,
    edits: Vec<Edit>,
}

impl<'a> Tidier<'a> {
    fn new(old: &'a Page<'a>, new: &'a Page<'a>, patch: &'a Patch) -> Self {
        let continued = |line: &Line| {
            let first = line.indent.end;
            let is_inserted =
                patch.writer_of(first).is_some_and(|(edit, written)| written.start != first || edit.span.is_empty());
            let index = old.line_at(patch.backward(first));
            (!is_inserted && old.lines.get(index)?.indent.end == patch.backward(first)).then_some(index)
        };
        let mut touched = vec![false; new.lines.len()];
        for written in patch.results().iter().filter(|_| !new.lines.is_empty()) {
            touched[new.line_at(written.start)..=new.line_at(written.end)].fill(true);
        }
        let kept = new.lines.iter().map(continued).collect();
        Self { old, new, patch, kept, touched, growth: vec![0; new.lines.len()], edits: Vec::new() }
    }

    fn set(&mut self, line: usize, span: Span, text: &str) {
        if span.of(self.new.text) != text {
            self.growth[line] += text.len().cast_signed() - (span.end - span.start).cast_signed();
            self.touched[line] = true;
            self.edits.push(Edit::replace(span, text));
        }
    }

    fn end_lines(&mut self) {
        for line in self.new.lines.iter().filter(|line| !line.newline.is_empty()) {
            let Some((edit, _)) = self.patch.writer_of(line.newline.start) else { continue };
            let nearby = self.old.lines.iter().take(self.old.line_at(edit.span.start) + 1).rev();
            let ending = nearby.map(|old| old.newline.of(self.old.text)).find(|ending| !ending.is_empty());
            if let Some(ending) = ending.filter(|ending| *ending != line.newline.of(self.new.text)) {
                self.edits.push(Edit::replace(line.newline, ending));
            }
        }
    }

    /// A value that now takes several lines has left the run that its `=` was aligned with.
    fn unpad_openings(&mut self) {
        let (before, new) = (self.old.alignments(EQUALS), self.new);
        for (index, line) in new.lines.iter().enumerate() {
            let was_aligned =
                self.kept[index].and_then(|kept| before[kept]).is_some_and(|was| was != Alignment::Ragged);
            if let Some(gap) = line.opening_gap.filter(|_| was_aligned) {
                self.set(index, gap, " ");
            }
        }
    }

    fn close_keyword_gaps(&mut self) {
        let (old, new) = (self.old, self.new);
        for gap in new.keyword_gaps.iter().filter(|_| old.keyword_gaps.is_empty()) {
            self.set(new.line_at(gap.start), *gap, "");
        }
    }

    fn indent(&mut self) {
        let (old, new) = (self.old, self.new);
        let first_indented = old.lines.iter().find(|line| line.level == 1 && line.has_code && !line.indent.is_empty());
        let unit = first_indented.map_or("  ", |line| line.indent.of(old.text));
        let is_regular = |line: &Line| line.is_blank || line.indent.of(old.text) == unit.repeat(line.level);
        let mut above: Vec<String> = Vec::new();
        for (index, line) in new.lines.iter().enumerate().filter(|(_, line)| !line.is_blank) {
            let own = line.indent.of(new.text);
            // Code that an irregular stretch merely had rewritten around it is left as it was.
            let stays = || {
                self.patch.writer_of(line.indent.end).is_some_and(|(edit, _)| {
                    let replaced =
                        old.lines.get(old.line_at(edit.span.start)..=old.line_at(edit.span.end)).unwrap_or_default();
                    !own.is_empty() && !edit.span.is_empty() && !replaced.iter().all(is_regular)
                })
            };
            let indent = match self.kept[index].map(|kept| &old.lines[kept]) {
                Some(was) if was.level != line.level && is_regular(was) => unit.repeat(line.level),
                Some(was) => was.indent.of(old.text).to_owned(),
                None if stays() => own.to_owned(),
                None => above
                    .get(line.level)
                    .cloned()
                    .or_else(|| self.indent_below(index))
                    .unwrap_or_else(|| above.last().map_or(String::new(), |outer| format!("{outer}{unit}"))),
            };
            self.set(index, line.indent, &indent);
            // A new item lines up with where its neighbour starts, not with where it ends.
            if line.closes && above.len() > line.level {
                above.truncate(line.level + 1);
            } else if line.has_code {
                above.resize(line.level, String::new());
                above.push(indent);
            }
        }
    }

    /// The indentation of the next line, if that is an old neighbour at the same level.
    fn indent_below(&self, index: usize) -> Option<String> {
        let next = (index + 1..self.new.lines.len()).find(|&next| self.new.lines[next].has_code)?;
        let (was, level) = (&self.old.lines[self.kept[next]?], self.new.lines[index].level);
        (was.level == level && self.new.lines[next].level == level).then(|| was.indent.of(self.old.text).to_owned())
    }

    fn align(&mut self, cell: usize) {
        let before = self.old.alignments(cell);
        for run in self.new.runs(cell) {
            // An edit just above or below may have split a run.
            let around = run[0].0.saturating_sub(1)..(run[0].0 + run.len() + 1).min(self.touched.len());
            if !self.touched[around].contains(&true) {
                continue;
            }
            let was = |&(index, gap): &(usize, Span)| {
                let survivor =
                    self.patch.writer_of(gap.end).is_none().then(|| self.old.line_at(self.patch.backward(gap.end)));
                *before.get(survivor.or(self.kept[index])?)?
            };
            let least = match run.iter().filter_map(was).max().unwrap_or(Alignment::Tight) {
                Alignment::Ragged => continue,
                Alignment::AtColumn(column) => column,
                Alignment::Tight => 0,
            };
            let width = |&(index, gap): &(usize, Span)| {
                self.new.width(&self.new.lines[index], gap.start).saturating_add_signed(self.growth[index])
            };
            let widths: Vec<_> = run.iter().map(width).collect();
            let column = widths.iter().map(|width| width + 1).fold(least, usize::max);
            for ((index, gap), width) in run.into_iter().zip(widths) {
                self.set(index, gap, &" ".repeat(column - width));
            }
        }
    }
}
