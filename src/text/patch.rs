//! Edits, and how to follow a place in a text through them.

use super::Span;

/// Swaps a span for a text.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct Edit {
    pub span: Span,
    pub text: String,
}

impl Edit {
    pub fn replace(span: Span, text: impl Into<String>) -> Self {
        Self { span, text: text.into() }
    }

    pub fn insert(offset: usize, text: impl Into<String>) -> Self {
        Self::replace(Span::at(offset), text)
    }

    pub fn delete(span: Span) -> Self {
        Self::replace(span, "")
    }
}

/// Edits to one text, in order and without overlap.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(crate) struct Patch {
    edits: Vec<Edit>,
    /// Where each edit's text lies in the result.
    results: Vec<Span>,
}

/// A stretch of an edited text.
#[derive(Clone, Copy)]
enum Piece<'a> {
    Kept(Span),
    Added(&'a str),
}

/// Stands for the end of a text whose length is not known.
const FAR: usize = usize::MAX / 4;

impl Patch {
    /// Equal edits merge, and insertions at one place keep their order. `None` if edits overlap.
    pub fn new(mut edits: Vec<Edit>) -> Option<Self> {
        edits.sort_by_key(|edit| edit.span);
        edits.dedup();
        let apart = edits.windows(2).all(|pair| pair[0].span.end <= pair[1].span.start);
        let forwards = edits.iter().all(|edit| edit.span.start <= edit.span.end);
        (apart && forwards).then(|| Self::from_ordered(edits))
    }

    fn from_ordered(edits: Vec<Edit>) -> Self {
        let mut results = Vec::with_capacity(edits.len());
        // Where the previous edit ends, in the original and in the result.
        let mut old_end = 0;
        let mut new_end = 0;
        for edit in &edits {
            let start = new_end + (edit.span.start - old_end);
            old_end = edit.span.end;
            new_end = start + edit.text.len();
            results.push(Span::new(start, new_end));
        }
        Self { edits, results }
    }

    pub fn edits(&self) -> &[Edit] {
        &self.edits
    }

    pub fn results(&self) -> &[Span] {
        &self.results
    }

    pub fn apply(&self, text: &str) -> String {
        let mut result = String::with_capacity(text.len() + 64);
        for piece in self.pieces(text.len()) {
            result.push_str(match piece {
                Piece::Kept(span) => span.of(text),
                Piece::Added(added) => added,
            });
        }
        result
    }

    fn pieces(&self, length: usize) -> Vec<Piece<'_>> {
        let mut pieces = Vec::with_capacity(self.edits.len() * 2 + 1);
        let mut done = 0;
        for edit in &self.edits {
            pieces.extend([Piece::Kept(Span::new(done, edit.span.start)), Piece::Added(&edit.text)]);
            done = edit.span.end;
        }
        pieces.push(Piece::Kept(Span::new(done, length)));
        pieces
    }

    /// One patch with the effect of this one followed by `later`.
    ///
    /// What `later` keeps is a stretch of this patch's result, so it is looked up among this patch's pieces. Only text
    /// that both keep is original. Whatever lies between two such stretches becomes one edit.
    pub fn then(&self, later: &Self) -> Self {
        let earlier = self.pieces(FAR);
        // The current piece of `earlier`, and where it starts in this patch's result.
        let mut index = 0;
        let mut offset = 0;
        let mut edits = Vec::new();
        // How much of the original is dealt with, and the new text since then.
        let mut done = 0;
        let mut added = String::new();
        for piece in later.pieces(FAR / 2) {
            let mut wanted = match piece {
                Piece::Kept(span) => span,
                Piece::Added(text) => {
                    added.push_str(text);
                    continue;
                }
            };
            while !wanted.is_empty()
                && let Some(&source) = earlier.get(index)
            {
                let length = match source {
                    Piece::Kept(span) => span.end - span.start,
                    Piece::Added(text) => text.len(),
                };
                if offset + length <= wanted.start {
                    index += 1;
                    offset += length;
                    continue;
                }
                let part = Span::new(wanted.start - offset, (wanted.end - offset).min(length));
                wanted.start = offset + part.end;
                match source {
                    Piece::Added(text) => added.push_str(part.of(text)),
                    Piece::Kept(span) => {
                        let gap = Span::new(done, span.start + part.start);
                        if !gap.is_empty() || !added.is_empty() {
                            edits.push(Edit::replace(gap, std::mem::take(&mut added)));
                        }
                        done = span.start + part.end;
                    }
                }
            }
        }
        Self::from_ordered(edits)
    }

    /// Where something that starts at `offset` starts afterwards, unless an edit swallowed it.
    pub fn follow(&self, offset: usize) -> Option<usize> {
        let passed = self.edits.partition_point(|edit| edit.span.end <= offset);
        let swallows = |edit: &Edit| edit.span.start < offset || (edit.span.start == offset && edit.text.is_empty());
        if self.edits.get(passed).is_some_and(swallows) {
            return None;
        }
        Some(self.forward(offset))
    }

    /// The place in the result that is nearest to `offset` in the original.
    pub fn forward(&self, offset: usize) -> usize {
        let passed = self.edits.partition_point(|edit| edit.span.end <= offset);
        match (self.edits.get(passed), passed.checked_sub(1)) {
            (Some(edit), _) if edit.span.start <= offset => self.results[passed].start,
            (_, Some(last)) => self.results[last].end + (offset - self.edits[last].span.end),
            _ => offset,
        }
    }

    /// The place in the original that is nearest to `offset` in the result.
    pub fn backward(&self, offset: usize) -> usize {
        let passed = self.results.partition_point(|result| result.end <= offset);
        match (self.results.get(passed), passed.checked_sub(1)) {
            (Some(result), _) if result.start <= offset => self.edits[passed].span.start,
            (_, Some(last)) => self.edits[last].span.end + (offset - self.results[last].end),
            _ => offset,
        }
    }

    /// The edit that wrote the byte at `offset` of the result, with the place of its text.
    pub fn writer_of(&self, offset: usize) -> Option<(&Edit, Span)> {
        let index = self.results.partition_point(|result| result.end <= offset);
        let result = *self.results.get(index)?;
        result.holds(offset).then(|| (&self.edits[index], result))
    }
}
