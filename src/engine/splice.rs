//! Makes the edits of one pass: each file is laid out and parsed once, for all its fixes.

use std::collections::{BTreeMap, HashSet};
use std::sync::Arc;

use rayon::prelude::*;

use crate::finding::FileEdit;
use crate::syntax::Document;
use crate::terraform::parse_as;
use crate::text::Patch;

/// A file with the fixes of one pass.
pub(super) struct Spliced {
    pub base: Option<Arc<str>>,
    pub patch: Patch,
    pub document: Document,
}

/// Each error says why that file's result is not HCL.
pub(super) fn splice<'f>(edits: impl Iterator<Item = &'f FileEdit>) -> BTreeMap<Arc<str>, Result<Spliced, String>> {
    by_file(edits).into_par_iter().map(|(path, parts)| (path, splice_file(&parts))).collect()
}

pub(super) fn by_file<'f>(edits: impl Iterator<Item = &'f FileEdit>) -> BTreeMap<Arc<str>, Vec<&'f FileEdit>> {
    let mut files: BTreeMap<_, Vec<_>> = BTreeMap::new();
    for edit in edits {
        files.entry(edit.path.clone()).or_default().push(edit);
    }
    files
}

/// One patch for the parts that several fixes have in one file. `None` if they overlap.
pub(super) fn merge(parts: &[&FileEdit]) -> Option<Patch> {
    let mut seen = HashSet::new();
    let edits = parts.iter().flat_map(|part| part.patch.edits());
    Patch::new(edits.filter(|edit| seen.insert(*edit)).cloned().collect())
}

pub(super) fn splice_file(parts: &[&FileEdit]) -> Result<Spliced, String> {
    let first = parts.first().ok_or("there is no edit")?;
    let merged =
        FileEdit { path: first.path.clone(), base: first.base.clone(), patch: merge(parts).ok_or("edits overlap")? };
    let patch = merged.laid_out().map_err(|error| error.message)?;
    let document = parse_as(&first.path, patch.apply(first.base_text()).into()).map_err(|error| error.message)?;
    Ok(Spliced { base: first.base.clone(), patch, document })
}
