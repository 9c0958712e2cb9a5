//! Which test files run a module.
//!
//! `terraform test -test-directory=tests/unit` reads any folder below the module, so a test file belongs to the nearest
//! module above it. A run may take another module in its place, from anywhere in the repository.

use std::collections::{BTreeSet, HashMap};

use super::parsed::Parsed;
use super::reference::Reference;
use super::{Address, AddressKind, FileId, FileKind, FolderId, Module, Overlay, Repository, block, paths};
use crate::syntax::Node;

#[derive(Default)]
pub(super) struct TestIndex {
    /// The test files and mock files of each module.
    files: HashMap<FolderId, BTreeSet<FileId>>,
    /// For a module, the others whose tests have a run that takes it.
    borrowers: HashMap<FolderId, BTreeSet<FolderId>>,
}

impl TestIndex {
    pub fn build(repository: &Repository) -> Self {
        let overlay = Overlay::new(repository);
        let mut index = Self::default();
        for id in repository.file_ids().filter(|id| repository.file(*id).kind == FileKind::Test) {
            for owner in repository.test_owners(id) {
                index.files.entry(owner).or_default().insert(id);
                if overlay.may_hold(id, &["source"]) {
                    for item in overlay.document(id).into_iter().flat_map(|file| file.root().children()) {
                        index.follow_source(overlay.module(owner), item);
                    }
                }
            }
        }
        index
    }

    fn follow_source<'a>(&mut self, owner: Module<'a>, item: Node<'a>) {
        if let Some(other) = substitute(item).and_then(|source| owner.at(&source)).filter(|other| *other != owner) {
            self.borrowers.entry(other.id).or_default().insert(owner.id);
        }
        if item.name() == "mock_provider"
            && let Some(mocks) = block::attribute(item, "source").and_then(|source| owner.at(&source.string()?))
        {
            let files = mocks.files(FileKind::Test).filter(|(name, _)| name.contains(".tfmock."));
            self.files.entry(owner.id).or_default().extend(files.map(|(_, id)| id));
        }
    }
}

impl Repository {
    /// The folders in which `terraform test` may be run with this file.
    pub fn test_owners(&self, file: FileId) -> Vec<FolderId> {
        let mut owners = Vec::new();
        for own in &self.file(file).folders {
            let path = &self.folder(*own).path;
            let before = owners.len();
            for above in paths::ancestors(path) {
                if let Some(module) = self.folder_at(above).filter(|id| self.folder(*id).is_module) {
                    owners.push(module);
                    // Fixtures are often kept in `tests` itself.
                    if paths::name(above) != "tests" {
                        break;
                    }
                }
            }
            if owners.len() == before {
                owners.push(*own);
            }
        }
        owners
    }
}

/// The source of the module that a test run takes in place of its own.
fn substitute(run: Node<'_>) -> Option<String> {
    Some(block::find(run, &["module", "source"]).first()?.value()?.string()?.into_owned())
}

impl<'a> Module<'a> {
    fn test_files(self) -> Vec<&'a Parsed> {
        let files = self.overlay.repository().tests().files.get(&self.id).into_iter().flatten();
        files.filter_map(|id| self.overlay.parsed(*id)).collect()
    }

    /// The top-level blocks of its own test files, whichever module each run takes.
    pub(super) fn own_test_blocks(self) -> impl Iterator<Item = Node<'a>> {
        self.test_files().into_iter().flat_map(|parsed| parsed.document.root().children())
    }

    /// The top-level blocks of tests that are about this module.
    pub fn test_blocks(self) -> Vec<Node<'a>> {
        self.own_test_blocks().filter(|item| self.is_tested_by(*item)).chain(self.borrowed_runs()).collect()
    }

    /// The uses of an address in the module's tests.
    pub fn test_references(self, address: &Address) -> Vec<Node<'a>> {
        // The `variables` of a run are in the terms of the test's own file, whichever module it takes.
        let is_in_variables = |node: Node<'a>| {
            node.ancestors().any(|item| item.name() == "variables" && item.parent_block() == Some(node.top()))
        };
        let mut found: Vec<_> = self.test_files().into_iter().flat_map(|parsed| parsed.references(address)).collect();
        found.retain(|node| {
            self.is_tested_by(node.top()) || (address.kind == AddressKind::Variable && is_in_variables(*node))
        });
        for run in self.borrowed_runs() {
            let uses = Reference::within(run).filter(|used| used.address == *address && !is_in_variables(used.node));
            found.extend(uses.map(|used| used.node));
        }
        found
    }

    /// The runs in the tests of other modules that take this one in place of their own.
    pub fn borrowed_runs(self) -> Vec<Node<'a>> {
        let borrowers = self.overlay.repository().tests().borrowers.get(&self.id).into_iter().flatten();
        let runs = borrowers.flat_map(|id| self.overlay.module(*id).lent_runs());
        runs.filter(|(_, taken)| *taken == self).map(|(run, _)| run).collect()
    }

    /// The runs in this module's tests that take another module, each with that module.
    pub fn lent_runs(self) -> Vec<(Node<'a>, Self)> {
        let taken = |run| self.at(&substitute(run)?).filter(|other| *other != self);
        self.own_test_blocks().filter_map(|run| Some((run, taken(run)?))).collect()
    }

    fn is_tested_by(self, item: Node<'a>) -> bool {
        substitute(item).is_none_or(|source| self.at(&source) == Some(self))
    }

    /// The blocks of tests that give made-up values to a resource or a data source: by its type, or by its address.
    pub fn stubs(self, address: &Address) -> Vec<Node<'a>> {
        if !self.overlay.repository().has_tests {
            return Vec::new();
        }
        let by_type = if address.kind == AddressKind::Data { "mock_data" } else { "mock_resource" };
        let mut stubs = Vec::new();
        for tested in self.transitive_callers() {
            for item in tested.test_blocks().into_iter().flat_map(|top| std::iter::once(top).chain(block::items(top))) {
                let target = block::attribute(item, "target").filter(|_| item.name().starts_with("override_"));
                if (item.name() == by_type && item.label(0) == address.type_name)
                    || target.is_some_and(|target| tested.step_naming(target, self, address).is_some())
                {
                    stubs.push(item);
                }
            }
        }
        stubs
    }
}
