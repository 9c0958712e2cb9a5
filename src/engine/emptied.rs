//! Deletes the files that fixes have left with nothing in them.

use crate::finding::{Change, Fate};
use crate::terraform::{FileKind, Overlay, Repository, paths};
use crate::text::BOM;

pub(crate) fn delete_emptied(repository: &Repository, changes: &mut [Change]) {
    let overlay = Overlay::new(repository);
    let mut deleted = Vec::new();
    for change in changes.iter_mut().filter(|change| change.before.is_some()) {
        if !change.after.trim_start_matches(BOM).trim().is_empty() {
            continue;
        }
        let Some(id) = repository.file_at(&change.path) else { continue };
        let file = repository.file(id);
        // A link to it would be left broken.
        let ([folder], FileKind::Configuration, Some(document)) = (&file.folders[..], file.kind, overlay.document(id))
        else {
            continue;
        };
        let module = overlay.module(*folder);
        let is_last = module.files(FileKind::Configuration).all(|(_, other)| other == id || deleted.contains(&other));
        let is_called = || !module.is_root() || !module.units().is_empty() || !module.components().is_empty();
        // An empty `.tofu` file still hides its twin.
        if module.path() == paths::parent(&change.path) && !module.has_twin(document) && !(is_last && is_called()) {
            change.fate = Fate::Deleted;
            change.after = "".into();
            deleted.push(id);
        }
    }
}
