//! What the editor can do, and what the server offers it.

use std::path::PathBuf;

use lsp_types::{
    CodeActionKind, CodeActionOptions, InitializeParams, OneOf, RenameOptions, ResourceOperationKind,
    ServerCapabilities, TextDocumentSyncKind, WorkDoneProgressOptions,
};

use super::actions::FIX_ALL;
use super::positions::Encoding;
use super::uris;

pub(super) struct Client {
    pub encoding: Encoding,
    /// The folders that are open. Outside git, each is the top of a repository.
    pub folders: Vec<PathBuf>,
    /// Whether it asks for an action's edit only once the user has chosen the action.
    pub resolves_edits: bool,
    pub shows_disabled_actions: bool,
    pub takes_document_changes: bool,
    pub file_operations: Vec<ResourceOperationKind>,
    /// Whether it can ask the user before it makes an edit.
    pub confirms_edits: bool,
}

impl Client {
    pub fn new(parameters: &InitializeParams) -> Self {
        let capabilities = parameters.capabilities.clone();
        let encodings = capabilities.general.and_then(|general| general.position_encodings).unwrap_or_default();
        let actions = capabilities.text_document.and_then(|document| document.code_action).unwrap_or_default();
        let edits = capabilities.workspace.and_then(|workspace| workspace.workspace_edit).unwrap_or_default();
        let file_operations = edits.resource_operations.unwrap_or_default();
        let takes_document_changes = edits.document_changes == Some(true) || !file_operations.is_empty();
        #[expect(deprecated, reason = "some clients send nothing else")]
        let root = parameters.root_uri.iter();
        let folders = parameters.workspace_folders.iter().flatten().map(|folder| &folder.uri).chain(root);
        Self {
            encoding: encodings.iter().find_map(Encoding::named).unwrap_or(Encoding::Utf16),
            folders: folders.filter_map(uris::to_path).collect(),
            resolves_edits: actions
                .resolve_support
                .is_some_and(|support| support.properties.iter().any(|name| name == "edit")),
            shows_disabled_actions: actions.disabled_support == Some(true),
            takes_document_changes,
            file_operations,
            confirms_edits: takes_document_changes && edits.change_annotation_support.is_some(),
        }
    }

    pub fn offer(&self) -> ServerCapabilities {
        let kinds =
            vec![CodeActionKind::QUICKFIX, FIX_ALL, CodeActionKind::REFACTOR_EXTRACT, CodeActionKind::REFACTOR_INLINE];
        let actions = CodeActionOptions {
            code_action_kinds: Some(kinds),
            resolve_provider: Some(true),
            ..CodeActionOptions::default()
        };
        let rename = RenameOptions {
            prepare_provider: Some(true),
            work_done_progress_options: WorkDoneProgressOptions::default(),
        };
        ServerCapabilities {
            position_encoding: Some(self.encoding.kind()),
            text_document_sync: Some(TextDocumentSyncKind::INCREMENTAL.into()),
            code_action_provider: Some(actions.into()),
            rename_provider: Some(OneOf::Right(rename)),
            definition_provider: Some(OneOf::Left(true)),
            references_provider: Some(OneOf::Left(true)),
            ..ServerCapabilities::default()
        }
    }
}
