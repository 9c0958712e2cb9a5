//! Turns the changes of a run into an edit for the editor to make.

use std::collections::HashMap;

use lsp_types::{
    AnnotatedTextEdit, ChangeAnnotation, CreateFile, DeleteFile, DocumentChangeOperation, DocumentChanges, OneOf,
    OptionalVersionedTextDocumentIdentifier, ResourceOp, ResourceOperationKind, TextDocumentEdit, TextEdit,
    WorkspaceEdit,
};
use similar::{Algorithm, DiffTag};

use super::positions::{Encoding, Positions};
use super::project::Project;
use super::session::Session;
use crate::finding::{Change, Fate};
use crate::text::{self, BOM, Span};

const UNSAFE: &str = "unsafe";

impl Session {
    /// With assumptions, the editor asks the user first.
    pub fn workspace_edit(
        &self,
        project: &Project,
        changes: &[Change],
        assumptions: &[String],
    ) -> Result<WorkspaceEdit, String> {
        let can = |kind| self.client.file_operations.contains(&kind);
        let annotation_id = (!assumptions.is_empty()).then(|| UNSAFE.to_owned());
        let mut operations = Vec::new();
        let mut by_file = Vec::new();
        for change in changes {
            let place = project.place(&change.path);
            let uri = self.uri_of(&place).ok_or("a path cannot be named to the editor")?;
            if change.before.as_deref() != project.text(&change.path).as_deref() {
                return Err(format!("{} has just changed; try again", change.path));
            }
            if change.fate == Fate::Deleted && can(ResourceOperationKind::Delete) {
                operations.push(DocumentChangeOperation::Op(ResourceOp::Delete(DeleteFile { uri, options: None })));
                continue;
            }
            if change.before.is_none() {
                if !can(ResourceOperationKind::Create) {
                    return Err(format!("this editor cannot create {}; use the command line", change.path));
                }
                let create = CreateFile { uri: uri.clone(), options: None, annotation_id: annotation_id.clone() };
                operations.push(DocumentChangeOperation::Op(ResourceOp::Create(create)));
            }
            let edits = text_edits(change.before.as_deref().unwrap_or_default(), &change.after, self.client.encoding);
            if edits.iter().any(|edit| edit.new_text.contains(text::is_stray_byte)) {
                return Err(format!("{} has bytes that are not UTF-8; use the command line", change.path));
            }
            let annotated = |text_edit: &TextEdit| match annotation_id.clone() {
                Some(annotation_id) => OneOf::Right(AnnotatedTextEdit { text_edit: text_edit.clone(), annotation_id }),
                None => OneOf::Left(text_edit.clone()),
            };
            let version = self.documents.get(&place).map(|document| document.version);
            operations.push(DocumentChangeOperation::Edit(TextDocumentEdit {
                text_document: OptionalVersionedTextDocumentIdentifier { uri: uri.clone(), version },
                edits: edits.iter().map(annotated).collect(),
            }));
            by_file.push((uri, edits));
        }
        if !self.client.takes_document_changes {
            return Ok(WorkspaceEdit::new(by_file.into_iter().collect()));
        }
        let question =
            ChangeAnnotation { label: assumed(assumptions), needs_confirmation: Some(true), description: None };
        Ok(WorkspaceEdit {
            changes: None,
            document_changes: Some(DocumentChanges::Operations(operations)),
            change_annotations: annotation_id.map(|id| HashMap::from([(id, question)])),
        })
    }
}

pub(super) fn assumed(assumptions: &[String]) -> String {
    format!("unsafe unless {}", assumptions.join(", and "))
}

/// Whole lines, so that no edit can part a `\r` from its `\n`.
fn text_edits(before: &str, after: &str, encoding: Encoding) -> Vec<TextEdit> {
    let before = before.trim_start_matches(BOM);
    let old: Vec<_> = before.split_inclusive('\n').collect();
    let new: Vec<_> = after.trim_start_matches(BOM).split_inclusive('\n').collect();
    let positions = Positions::new(before, encoding);
    let mut edits = Vec::new();
    let mut start = 0;
    for step in similar::capture_diff_slices(Algorithm::Myers, &old, &new) {
        let end = start + old[step.old_range()].iter().map(|line| line.len()).sum::<usize>();
        if step.tag() != DiffTag::Equal {
            edits.push(TextEdit::new(positions.range(Span::new(start, end)), new[step.new_range()].concat()));
        }
        start = end;
    }
    edits
}
