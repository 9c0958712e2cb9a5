//! Definition, references and rename.

use lsp_types::{
    GotoDefinitionParams, Location, Range, ReferenceParams, RenameParams, TextDocumentPositionParams, WorkspaceEdit,
};

use super::positions::Positions;
use super::session::{Found, Session};
use super::uris;
use crate::syntax::Node;
use crate::terraform::symbol::{Symbol, name_span};
use crate::terraform::{Overlay, usages};

impl Session {
    pub fn definition(&mut self, asked: &GotoDefinitionParams) -> Result<Option<Vec<Location>>, String> {
        self.with_symbol(&asked.text_document_position_params, |session, found, symbol| {
            session.locations(found, symbol, symbol.module.declarations(&symbol.address))
        })
    }

    pub fn references(&mut self, asked: &ReferenceParams) -> Result<Option<Vec<Location>>, String> {
        self.with_symbol(&asked.text_document_position, |session, found, symbol| {
            let mut nodes = Vec::new();
            if asked.context.include_declaration {
                nodes = symbol.module.declarations(&symbol.address);
            }
            // A list of places makes no claim to be whole, as a rename does.
            nodes.extend(usages(symbol.module, &symbol.address).seen(drop).into_iter().map(|usage| usage.node));
            session.locations(found, symbol, nodes)
        })
    }

    pub fn prepare_rename(&mut self, asked: &TextDocumentPositionParams) -> Result<Option<Range>, String> {
        let range = self.with_symbol(asked, |session, found, symbol| {
            session.locations(found, symbol, vec![symbol.mention]).pop()
        })?;
        Ok(range.flatten().map(|location| location.range))
    }

    pub fn rename(&mut self, asked: &RenameParams) -> Result<WorkspaceEdit, String> {
        let position = &asked.text_document_position;
        let found = self.find_to_edit(&uris::to_path(&position.text_document.uri).ok_or("this is no local file")?)?;
        let symbol =
            self.with_symbol(position, |_, _, symbol| (symbol.module.path().to_owned(), symbol.address.to_string()))?;
        let (folder, from) = symbol.ok_or("there is nothing here that tfmod can rename")?;
        self.refactor(found, &folder, "terraform/rename", vec![("from", from), ("to", asked.new_name.clone())])
    }

    fn with_symbol<T>(
        &mut self,
        asked: &TextDocumentPositionParams,
        work: impl FnOnce(&Self, Found, &Symbol<'_>) -> T,
    ) -> Result<Option<T>, String> {
        let Some(place) = self.place_of(&asked.text_document.uri) else { return Ok(None) };
        let Some(found) = self.find(&place)? else { return Ok(None) };
        let overlay = Overlay::new(&self.projects[found.project].repository);
        let Some(document) = overlay.document(found.file) else { return Ok(None) };
        let offset = Positions::new(document.text(), self.client.encoding).offset(asked.position);
        Ok(Symbol::at(&overlay, found.file, offset).map(|symbol| work(self, found, &symbol)))
    }

    fn locations(&self, found: Found, symbol: &Symbol<'_>, mut nodes: Vec<Node<'_>>) -> Vec<Location> {
        nodes.sort_by_key(|node| (node.document().path().clone(), node.span()));
        nodes.dedup();
        let mut locations = Vec::new();
        for in_file in nodes.chunk_by(|one, other| one.document().path() == other.document().path()) {
            let document = in_file[0].document();
            let Some(uri) = self.uri_of(&self.projects[found.project].place(document.path())) else { continue };
            let positions = Positions::new(document.text(), self.client.encoding);
            let range = |node: &Node<'_>| positions.range(name_span(*node, &symbol.address.name));
            locations.extend(in_file.iter().map(|node| Location::new(uri.clone(), range(node))));
        }
        locations
    }
}
