//! Terraform Stacks, whose components call modules.

use super::{FileKind, Module, Overlay, block, reference, source};
use crate::syntax::Node;

/// The `.tfcomponent.hcl` and `.tfdeploy.hcl` files of one folder.
#[derive(Clone, Copy)]
pub(crate) struct Stack<'a> {
    pub folder: Module<'a>,
}

/// A `component` block, or the `removed` block that took its place and still needs its module.
#[derive(Clone, Copy)]
pub(crate) struct Component<'a> {
    pub stack: Stack<'a>,
    pub block: Node<'a>,
}

pub(super) fn all<'a>(overlay: &'a Overlay<'a>) -> impl Iterator<Item = Stack<'a>> {
    overlay.repository().stack_folders.iter().map(|id| Stack { folder: overlay.module(*id) })
}

impl<'a> Stack<'a> {
    pub fn items(self) -> impl Iterator<Item = Node<'a>> {
        let documents = self.folder.files(FileKind::Stack).filter_map(move |(_, id)| self.folder.overlay.document(id));
        documents.flat_map(|document| document.root().children())
    }

    pub fn components(self) -> Vec<Component<'a>> {
        let blocks = self.items().filter(|item| matches!(item.name(), "component" | "removed"));
        blocks.map(|block| Component { stack: self, block }).collect()
    }

    /// Each `root.member` in its files, such as `component.network`.
    pub fn uses_of(self, root: &str, member: &str) -> Vec<Node<'a>> {
        self.items().flat_map(|item| reference::uses_of(item, root, member)).collect()
    }
}

impl<'a> Component<'a> {
    /// The module that it calls, if that is in the repository.
    pub fn module(self) -> Option<Module<'a>> {
        let source = block::attribute(self.block, "source")?
            .string()
            .filter(|source| source == "." || source::is_local(source))?;
        self.stack.folder.at(&source).filter(|module| module.is_module())
    }
}

impl<'a> Module<'a> {
    /// The components of stacks that call this module.
    pub fn components(self) -> Vec<Component<'a>> {
        all(self.overlay).flat_map(Stack::components).filter(|component| component.module() == Some(self)).collect()
    }
}
