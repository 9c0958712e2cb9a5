//! One folder's files, merged as Terraform merges them.

use std::borrow::Cow;

use super::parsed::Parsed;
use super::repository::{Declarations, Folder, UserPlace};
use super::{
    Access, Address, AddressKind, FileId, FileKind, FolderId, Overlay, RESERVED_VARIABLES, block, file_kind, paths,
};
use crate::syntax::{Document, Kind, Node};
use crate::text;

#[derive(Clone, Copy)]
pub(crate) struct Module<'a> {
    pub overlay: &'a Overlay<'a>,
    pub id: FolderId,
}

/// A node, with the module in which it is read. A linked file is part of several.
#[derive(Clone, Copy)]
pub(crate) struct Located<'a> {
    pub module: Module<'a>,
    pub node: Node<'a>,
}

impl PartialEq for Module<'_> {
    fn eq(&self, other: &Self) -> bool {
        self.id == other.id
    }
}

impl<'a> Module<'a> {
    pub(super) fn new(overlay: &'a Overlay<'a>, id: FolderId) -> Self {
        Self { overlay, id }
    }

    pub(super) fn folder(self) -> &'a Folder {
        self.overlay.repository().folder(self.id)
    }

    pub fn path(self) -> &'a str {
        &self.folder().path
    }

    /// The folder as messages name it.
    pub fn shown(self) -> String {
        text::escape_controls(paths::shown(self.path())).into_owned()
    }

    /// The folder as a command's argument, from where the user is.
    pub fn as_argument(self) -> String {
        let repository = self.overlay.repository();
        let path = match &repository.user_place {
            UserPlace::Inside(folder) => paths::relative(folder, self.path()),
            UserPlace::Outside(top) => paths::child(top, self.path()).trim_end_matches('/').to_owned(),
        };
        if path.starts_with('-') { format!("./{path}") } else { path }
    }

    /// The module as a sentence names it.
    pub fn described(self) -> String {
        if self.path().is_empty() { "the top module".to_owned() } else { format!("the module in {}", self.shown()) }
    }

    /// The module at a path relative to this one.
    pub fn at(self, relative: &str) -> Option<Self> {
        Some(self.overlay.module(self.overlay.repository().folder_at(&paths::join(self.path(), relative)?)?))
    }

    /// Works an answer about this module out once, for all the sites of a rule.
    pub fn remembered<T: std::any::Any>(self, question: &str, work_out: impl FnOnce() -> T) -> std::rc::Rc<T> {
        self.overlay.remembered(self.id, question.to_owned(), work_out)
    }

    pub fn is_module(self) -> bool {
        self.folder().is_module || !self.overlay.created_in(self.path()).is_empty()
    }

    pub fn lists(self, name: &str) -> bool {
        self.member(name).is_some()
    }

    fn member(self, name: &str) -> Option<FileId> {
        let members = &self.folder().members;
        Some(members[members.binary_search_by(|(listed, _)| (**listed).cmp(name)).ok()?].1)
    }

    /// Whether some file of its code has all of these in its text.
    pub fn mentions<const N: usize>(self, words: [&str; N]) -> bool {
        self.parsed(words).any(|parsed| words.iter().all(|word| text::has_word(parsed.document.text(), word)))
    }

    pub(super) fn lists_document(self, document: &Document) -> bool {
        let repository = self.overlay.repository();
        repository.file_at(document.path()).is_some_and(|id| repository.file(id).folders.contains(&self.id))
    }

    /// The files of one kind in this folder, with the names that they have here.
    pub fn files(self, kind: FileKind) -> impl Iterator<Item = (&'a str, FileId)> {
        self.folder()
            .members
            .iter()
            .map(|(name, id)| (&**name, *id))
            .filter(move |(_, id)| self.overlay.repository().file(*id).kind == kind)
    }

    /// The configuration in the order of merging: override files come last. Files that lack one of `words` may be left out.
    fn parsed<const N: usize>(self, words: [&str; N]) -> impl Iterator<Item = &'a Parsed> {
        let is_wanted = move |id: &FileId| words.is_empty() || self.overlay.may_hold(*id, &words);
        let files = move |ids: Cow<'a, [FileId]>| {
            (0..ids.len())
                .map(move |position| ids[position])
                .filter(is_wanted)
                .filter_map(move |id| self.overlay.parsed(id))
        };
        files(self.overlay.files_with(self.id, &words))
            .chain(self.overlay.created_in(self.path()))
            .chain(self.supplied())
            .chain(files((&self.folder().overrides).into()))
    }

    pub fn documents(self) -> impl Iterator<Item = &'a Document> {
        self.parsed([]).map(|parsed| &parsed.document)
    }

    /// Parses every file, which puts on record those that cannot be used.
    pub fn parse_all(self) {
        self.documents().for_each(drop);
    }

    /// The name that a document has in this folder, which for a link is not its own.
    pub fn name_of(self, document: &'a Document) -> &'a str {
        let own = paths::name(document.path());
        if self.member(own).is_some_and(|id| self.overlay.repository().file(id).path == *document.path()) {
            return own;
        }
        let listed =
            self.folder().members.iter().find(|(_, id)| self.overlay.repository().file(*id).path == *document.path());
        listed.map_or(paths::name(document.path()), |(name, _)| name)
    }

    pub fn is_override(self, document: &'a Document) -> bool {
        !self.folder().overrides.is_empty() && file_kind::is_override(self.name_of(document))
    }

    /// Whether another document may be read in place of this one: by the other tool, or for another unit.
    pub fn has_twin(self, document: &'a Document) -> bool {
        self.is_supplied(document) || file_kind::twin(self.name_of(document)).is_some_and(|twin| self.lists(&twin))
    }

    /// Whether new blocks may go in a document: both tools read it, and no other module does.
    pub fn is_home(self, document: &'a Document) -> bool {
        let repository = self.overlay.repository();
        let is_own = repository
            .file_at(document.path())
            .map(|id| repository.file(id))
            .is_none_or(|file| file.access == Access::Writable && file.folders.len() == 1);
        let is_for_both = self.name_of(document).ends_with(".tf")
            || self.files(FileKind::Configuration).all(|(name, _)| name.ends_with(".tofu"));
        is_own
            && is_for_both
            && !self.is_override(document)
            && !self.has_twin(document)
            && !file_kind::is_generated(document)
    }

    /// The top-level blocks of one name.
    pub fn blocks(self, name: &str) -> impl Iterator<Item = Node<'a>> {
        self.blocks_with(name, "")
    }

    /// The same, but blocks that lack `word` may be left out.
    pub(super) fn blocks_with<'w>(self, name: &'w str, word: &'w str) -> impl Iterator<Item = Node<'a>> {
        self.parsed([name, word]).flat_map(move |parsed| parsed.blocks(name))
    }

    pub fn resources(self, type_name: &str) -> impl Iterator<Item = Node<'a>> {
        self.parsed(["resource", type_name]).flat_map(move |parsed| parsed.resources(type_name))
    }

    /// Everything that the module declares.
    pub fn declared(self) -> impl Iterator<Item = (Address, Node<'a>)> {
        self.parsed([]).flat_map(Parsed::declaring_items).filter_map(|item| Some((Address::of(item)?, item)))
    }

    /// Makes a lookup take the same time however many files it has, for a caller that is about to look up every name.
    pub fn index_declarations(self) {
        let repository = self.overlay.repository();
        let Folder { configuration, overrides, declarations, .. } = self.folder();
        let mut index = Declarations::default();
        for id in configuration.iter().chain(overrides) {
            if declarations.get().is_some() {
                return;
            }
            let Ok(parsed) = repository.parsed(*id) else { return };
            for item in parsed.declaring_items() {
                if let Some(address) = Address::of(item) {
                    index.entry(address).or_default().push((*id, item.index()));
                }
            }
        }
        declarations.get_or_init(|| Box::new(index));
    }

    fn indexed(self, address: &Address) -> Option<impl Iterator<Item = Node<'a>> + use<'a>> {
        let index = self.folder().declarations.get()?;
        if self.overlay.has_edits() || self.supplying_files().next().is_some() {
            return None;
        }
        let places = index.get(address).into_iter().flatten();
        Some(places.filter_map(move |(id, node)| Some(self.overlay.document(*id)?.node(*node))))
    }

    /// The blocks or attributes that declare an address: one, and any twins and overrides.
    pub fn declarations(self, address: &Address) -> Vec<Node<'a>> {
        if let Some(found) = self.indexed(address) {
            return found.collect();
        }
        self.parsed(address.declaring_words()).flat_map(|parsed| parsed.declarations(address)).collect()
    }

    pub fn declaration(self, address: &Address) -> Option<Node<'a>> {
        if let Some(mut found) = self.indexed(address) {
            return found.next();
        }
        self.parsed(address.declaring_words()).find_map(|parsed| parsed.declarations(address).next())
    }

    pub fn references(self, address: &Address) -> Vec<Node<'a>> {
        self.parsed([&address.name, &address.type_name]).flat_map(|parsed| parsed.references(address)).collect()
    }

    /// The uses of an address in the `.tfquery.hcl` files beside the module.
    pub(super) fn query_references(self, address: &Address) -> Vec<Node<'a>> {
        let files = self.files(FileKind::Query).filter_map(|(_, id)| self.overlay.parsed(id));
        files.flat_map(|parsed| parsed.references(address)).collect()
    }

    /// A top-level block together with the blocks that it overrides or is overridden by.
    pub fn parts(self, scope: Node<'a>) -> Vec<Node<'a>> {
        let has_overrides =
            !self.folder().overrides.is_empty() && FileKind::of_document(scope.document()) == FileKind::Configuration;
        if !has_overrides {
            return vec![scope];
        }
        let Some(address) = Address::of(scope) else { return vec![scope] };
        let is_override = |part: Node<'a>| self.is_override(part.document());
        let mut parts = self.declarations(&address);
        parts.retain(|part| {
            is_override(*part) || is_override(scope) || part.document().path() == scope.document().path()
        });
        parts
    }

    /// Whether an override file takes the place of this item of a top-level block.
    ///
    /// Nested blocks of one name are replaced all together, but for `lifecycle`, whose settings merge.
    pub fn is_overridden(self, item: Node<'a>) -> bool {
        let name = block::item_name(item);
        let mut later = self.parts(item.top()).into_iter().skip_while(|part| *part != item.top()).skip(1);
        name != "lifecycle" && later.any(|part| block::named(part, name).next().is_some())
    }

    /// Whether a node lies in an argument, a nested block or a local that an override file replaces.
    pub fn is_in_overridden(self, node: Node<'a>) -> bool {
        if self.folder().overrides.is_empty() {
            return false;
        }
        let Some(item) = node.ancestors().find(|outer| outer.parent_block() == Some(node.top())) else { return false };
        match Address::of(item).filter(|address| address.kind == AddressKind::Local) {
            Some(local) => {
                self.declarations(&local).last().is_some_and(|last| *last != item && self.is_override(last.document()))
            }
            None => self.is_overridden(item),
        }
    }

    /// The items at a path in a block, in all its parts.
    pub fn find(self, scope: Node<'a>, path: &[impl AsRef<str>]) -> Vec<Node<'a>> {
        self.parts(scope).into_iter().flat_map(|part| block::find(part, path)).collect()
    }

    /// The value that an attribute has in the end.
    pub fn attribute(self, scope: Node<'a>, name: &str) -> Option<Node<'a>> {
        let may_be_escaped = scope.name() == "module" && !RESERVED_VARIABLES.contains(&name);
        let scopes = if may_be_escaped { self.argument_scopes(scope) } else { self.parts(scope) };
        scopes.into_iter().rev().find_map(|part| block::attribute(part, name))
    }

    /// Where a call may set its module's variables: in its parts, and in the `_ { ... }` block of each.
    pub fn argument_scopes(self, call: Node<'a>) -> Vec<Node<'a>> {
        let mut scopes = Vec::new();
        for part in self.parts(call) {
            scopes.push(part);
            scopes.extend(block::named(part, "_").filter(|item| item.kind() == Kind::Block));
        }
        scopes
    }

    /// Whether a block stands for a list or map of instances.
    pub fn is_repeated(self, block: Node<'a>) -> bool {
        ["count", "for_each"].iter().any(|name| self.attribute(block, name).is_some())
    }

    pub fn local(self, name: &str) -> Option<Node<'a>> {
        let definitions = self.declarations(&Address::named(AddressKind::Local, name));
        let last = *definitions.last()?;
        // Twins that differ leave the value to the tool that is run.
        let agree =
            self.is_override(last.document()) || definitions.iter().all(|other| crate::pattern::same(*other, last));
        last.value().filter(|_| agree)
    }

    /// The provider configuration that a resource or data source asks for.
    pub fn provider_of(self, resource: Node<'a>) -> Option<Address> {
        match self.attribute(resource, "provider") {
            Some(value) => Address::of_provider_reference(value),
            None => Address::of(resource)
                .filter(|address| address.kind.is_typed())
                .map(|address| address.default_provider()),
        }
    }

    /// The items of one name in the `terraform` blocks.
    pub fn settings(self, name: &str) -> impl Iterator<Item = Node<'a>> {
        self.blocks_with("terraform", name).flat_map(move |settings| block::named(settings, name))
    }

    pub fn has_backend(self) -> bool {
        self.settings("backend").chain(self.settings("cloud")).next().is_some()
    }

    /// The entries of `required_providers`.
    pub fn requirements(self) -> Vec<Node<'a>> {
        self.settings("required_providers").flat_map(block::items).collect()
    }
}
