//! Gives edited lines the indentation, line ending and alignment of their surroundings.
//!
//! Lines, levels and columns are counted as `terraform fmt` counts them, but a rule is applied only
//! where the old text followed it. So a clean file stays clean and any other keeps its style.

mod lines;

use self::lines::{Alignment, Column, Gap, Layout, Line};
use super::SyntaxError;
use crate::text::{Edit, Patch, Span};

/// `patch`, with the further edits that make its result look like the rest of `old`.
pub(crate) fn tidy(old: &str, patch: &Patch) -> Result<Patch, SyntaxError> {
    let patched = patch.apply(old);
    let old = Layout::read(old)?;
    let new = Layout::read(&patched)?;
    let mut tidier = Tidier::new(&old, &new, patch);
    tidier.end_lines();
    tidier.indent();
    tidier.align(Column::Equals);
    tidier.unpad_openings();
    tidier.close_keyword_gaps();
    // Comments come last, since all the rest moves them.
    tidier.align(Column::Comment);
    Ok(patch.then(&Patch::new(tidier.edits).unwrap_or_default()))
}

struct Tidier<'a> {
    old: &'a Layout<'a>,
    new: &'a Layout<'a>,
    patch: &'a Patch,
    /// For each new line, the old line that it continues.
    kept: Vec<Option<usize>>,
    touched: Vec<bool>,
    /// How many columns each new line has gained from tidying so far.
    growth: Vec<isize>,
    edits: Vec<Edit>,
}

impl<'a> Tidier<'a> {
    fn new(old: &'a Layout<'a>, new: &'a Layout<'a>, patch: &'a Patch) -> Self {
        let continued = |line: &Line| {
            let first = line.indent.end;
            let is_inserted =
                patch.writer_of(first).is_some_and(|(edit, written)| written.start != first || edit.span.is_empty());
            let index = old.line_at(patch.backward(first));
            (!is_inserted && old.lines.get(index)?.indent.end == patch.backward(first)).then_some(index)
        };
        let mut touched = vec![false; new.lines.len()];
        if !new.lines.is_empty() {
            for written in patch.results() {
                touched[new.line_at(written.start)..=new.line_at(written.end)].fill(true);
            }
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

    /// A line ending that an edit wrote becomes LF or CRLF, as the nearest old one is.
    fn end_lines(&mut self) {
        // A new file has no old line, and follows the code that is moved into it.
        let fallback = (self.old.text.is_empty() && self.new.text.contains("\r\n")).then_some("\r\n");
        for line in self.new.lines.iter().filter(|line| !line.newline.is_empty()) {
            let Some((edit, _)) = self.patch.writer_of(line.newline.start) else { continue };
            let nearby = self.old.lines.iter().take(self.old.line_at(edit.span.start) + 1).rev();
            let ending = nearby.map(|old| old.newline.of(self.old.text)).find(|ending| !ending.is_empty());
            if let Some(ending) = ending.or(fallback)
                && ending != line.newline.of(self.new.text)
            {
                self.edits.push(Edit::replace(line.newline, ending));
            }
        }
    }

    /// A value that now takes several lines has left the run that its `=` was aligned with.
    ///
    /// ```hcl
    /// instance_type = "t3.micro"
    /// tags = {   # was `tags          = {}`
    /// ```
    fn unpad_openings(&mut self) {
        let before = self.old.alignments(Column::Equals);
        for (index, line) in self.new.lines.iter().enumerate() {
            let was_aligned =
                self.kept[index].and_then(|kept| before[kept]).is_some_and(|was| was != Alignment::Ragged);
            if was_aligned && let Some(gap) = line.opening_gap {
                self.set(index, gap, " ");
            }
        }
    }

    /// Writes `if (a)` as `if(a)`, as `terraform fmt` does, unless the old text had such a gap.
    fn close_keyword_gaps(&mut self) {
        if !self.old.keyword_gaps.is_empty() {
            return;
        }
        for gap in &self.new.keyword_gaps {
            self.set(self.new.line_at(gap.start), *gap, "");
        }
    }

    /// An old line keeps its indentation unless its level has changed. A new line copies its neighbours'.
    fn indent(&mut self) {
        let old = self.old;
        let new = self.new;
        let unit = old.indent_unit();
        // For each level, the indentation of the latest line of code there.
        let mut above: Vec<String> = Vec::new();
        for (index, line) in new.lines.iter().enumerate().filter(|(_, line)| !line.is_blank) {
            let indent = match self.kept[index].map(|kept| &old.lines[kept]) {
                Some(was) if was.level != line.level && old.is_regular(was, unit) => unit.repeat(line.level),
                Some(was) => was.indent.of(old.text).to_owned(),
                None if self.replaces_irregular_lines(line, unit) => line.indent.of(new.text).to_owned(),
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

    /// Whether an edit carried this line over, with its indentation, from code that was indented in a way of its own.
    fn replaces_irregular_lines(&self, line: &Line, unit: &str) -> bool {
        let Some((edit, _)) = self.patch.writer_of(line.indent.end) else { return false };
        if line.indent.is_empty() || edit.span.is_empty() {
            return false;
        }
        let old = self.old;
        let replaced = old.lines.get(old.line_at(edit.span.start)..=old.line_at(edit.span.end)).unwrap_or_default();
        !replaced.iter().all(|line| old.is_regular(line, unit))
    }

    /// The indentation of the next line, if that is an old neighbour at the same level.
    fn indent_below(&self, index: usize) -> Option<String> {
        let next = (index + 1..self.new.lines.len()).find(|&next| self.new.lines[next].has_code)?;
        let was = &self.old.lines[self.kept[next]?];
        let level = self.new.lines[index].level;
        (was.level == level && self.new.lines[next].level == level).then(|| was.indent.of(self.old.text).to_owned())
    }

    /// Aligns each run that an edit has touched, unless one of its lines was in a ragged run before.
    fn align(&mut self, column: Column) {
        let before = self.old.alignments(column);
        for run in self.new.runs(column) {
            // An edit just above or below may have split a run.
            let around = run[0].line.saturating_sub(1)..(run[0].line + run.len() + 1).min(self.touched.len());
            if !self.touched[around].contains(&true) {
                continue;
            }
            let old_alignments = run.iter().filter_map(|gap| *before.get(self.old_line_of(gap)?)?);
            let least = match old_alignments.max().unwrap_or(Alignment::Tight) {
                Alignment::Ragged => continue,
                Alignment::AtColumn(position) => position,
                Alignment::Tight => 0,
            };
            let width =
                |gap: &Gap| self.new.width(gap.line, gap.span.start).saturating_add_signed(self.growth[gap.line]);
            let widths: Vec<_> = run.iter().map(width).collect();
            let position = widths.iter().map(|width| width + 1).fold(least, usize::max);
            for (gap, width) in run.into_iter().zip(widths) {
                self.set(gap.line, gap.span, &" ".repeat(position - width));
            }
        }
    }

    /// The old line that had the `=` or comment after `gap`, or else the one that its line continues.
    fn old_line_of(&self, gap: &Gap) -> Option<usize> {
        match self.patch.writer_of(gap.span.end) {
            None => Some(self.old.line_at(self.patch.backward(gap.span.end))),
            Some(_) => self.kept[gap.line],
        }
    }
}
