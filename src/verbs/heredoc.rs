//! Edits to the code that Terragrunt generates from a heredoc.

use crate::reason::{FileRange, Refusal, reason};
use crate::syntax::{self, Document};
use crate::text::{Edit, Patch, Span};

/// The edits, laid out. Layout leaves heredocs alone when it tidies a file, so that cannot wait.
///
/// An edit is refused unless Terragrunt's own `${...}` and `%{...}` stay what they were.
pub(super) fn in_heredoc(document: &Document, edits: Vec<Edit>) -> Result<Vec<Edit>, Refusal> {
    let whole = document.root().span();
    let refusal = |span| {
        let place = FileRange { path: document.path().clone(), text: document.shared_text().clone(), span };
        reason!("Terragrunt generates the code at ", place, " from a template; make this change there by hand")
    };
    let count = |text: &str| text.matches("${").count() - text.matches("$${").count();
    let rewrites = edits.iter().filter(|edit| !edit.text.is_empty());
    let removed: usize = rewrites.clone().map(|edit| count(edit.span.of(document.text()))).sum();
    if rewrites.map(|edit| count(&edit.text)).sum::<usize>() < removed {
        return Err(refusal(edits[0].span));
    }
    let mut inner = Vec::new();
    for Edit { span, text } in edits {
        let old = span.of(document.text());
        let adds_interpolation = text.match_indices("${").any(|(start, _)| {
            let rest = &text[start.saturating_sub(usize::from(text[..start].ends_with('$')))..];
            !whole.of(document.text()).contains(rest.split_inclusive('}').next().unwrap_or(rest))
        });
        if !whole.covers(span) || adds_interpolation || old.contains("%{") || text.contains("%{") {
            return Err(refusal(span));
        }
        inner.push(Edit::replace(Span::new(span.start - whole.start, span.end - whole.start), text));
    }
    let has_lines = inner.iter().any(|edit| edit.text.contains('\n'));
    let patch = Patch::new(inner).ok_or_else(|| refusal(whole))?;
    let patch = match syntax::tidy(whole.of(document.text()), &patch) {
        Ok(tidied) => tidied,
        Err(_) if has_lines => return Err(refusal(whole)),
        Err(_) => patch,
    };
    let outer =
        |edit: &Edit| Edit::replace(Span::new(edit.span.start + whole.start, edit.span.end + whole.start), &edit.text);
    Ok(patch.edits().iter().map(outer).collect())
}
