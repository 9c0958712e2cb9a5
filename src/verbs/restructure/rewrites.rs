//! Changes to code that is to be written somewhere else. The file that it stands in does not get them.

use std::sync::Arc;

use crate::reason::Refusal;
use crate::syntax::{self, Code, Kind, Node, Slot};
use crate::terraform::{Address, Module};
use crate::text::{Edit, Patch, Span};

#[derive(Default)]
pub(super) struct Rewrites {
    edits: Vec<(Arc<str>, Edit)>,
}

impl Rewrites {
    /// Edits the document of `node`.
    pub fn add(&mut self, node: Node<'_>, edits: impl IntoIterator<Item = Edit>) {
        self.edits.extend(edits.into_iter().map(|edit| (node.document().path().clone(), edit)));
    }

    pub fn swap(&mut self, node: Node<'_>, code: Code) {
        self.add(node, [Edit::replace(node.span(), code.fit(Slot::of(node)))]);
    }

    /// Makes a reference name another address.
    pub fn repoint(&mut self, reference: Node<'_>, address: &Address) {
        if reference.as_name() != address.reference() || reference.kind() != Kind::String {
            self.swap(reference, Code::term(address.reference()));
        }
    }

    /// Gives a block or a local another name.
    pub fn relabel(&mut self, item: Node<'_>, name: &str) {
        match item.labels().last() {
            Some(label) if label.as_name() != name => {
                self.add(item, [Edit::replace(label.span(), syntax::quote(name))])
            }
            Some(_) => {}
            None => self.add(item, item.name_node().map(|key| Edit::replace(key.span(), name))),
        }
    }

    /// A stretch of the document of `node`, with the changes in it.
    pub fn text(&self, node: Node<'_>, span: Span) -> Result<String, Refusal> {
        let document = node.document();
        let inside = self.edits.iter().filter(|(path, edit)| path == document.path() && span.covers(edit.span));
        let shifted = inside.map(|(_, Edit { span: edited, text })| {
            Edit::replace(Span::new(edited.start - span.start, edited.end - span.start), text.clone())
        });
        let patch =
            Patch::new(shifted.collect()).ok_or("this takes two edits to the same code; make this change by hand")?;
        Ok(patch.apply(span.of(document.text())))
    }

    /// An expression with the changes in it.
    pub fn code(&self, module: Module<'_>, value: Node<'_>) -> Result<Code, Refusal> {
        let text = self.text(value, value.span())?;
        Ok(match module.overlay.fragment(&text) {
            Some(parsed) => Code::of(parsed),
            None => Code { text, ..Code::of(value) },
        })
    }
}
