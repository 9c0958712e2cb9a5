//! Which test files run a module.
//!
//! `terraform test -test-directory=tests/unit` reads any folder below the module, so a test file belongs to the nearest
//! module above it. A run may take another module in its place, from anywhere in the repository.

use std::collections::{BTreeSet, HashMap};

use super::parsed::Parsed;
use super::{Address, AddressKind, FileId, FileKind, FolderId, Module, Overlay, Repository, block, paths, tfvars};
use crate::syntax::{Document, Node};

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
        if let Some(other) = owner.taken_by(item).filter(|other| *other != owner) {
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
                    if !matches!(paths::name(above), "tests" | "test") {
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

/// A test file, as one module sees it.
///
/// What stands outside the runs serves all of them, whichever module each takes:
///
/// ```hcl
/// variables { size = 1 }
/// override_module { target = module.queue }
/// run "example" {
///   module { source = "./examples/basic" }
/// }
/// ```
#[derive(Clone, Copy)]
pub(super) struct TestFile<'a> {
    parsed: &'a Parsed,
    /// The module in whose folder `terraform test` is run with it.
    pub owner: Module<'a>,
    module: Module<'a>,
}

impl<'a> TestFile<'a> {
    pub fn root(self) -> Node<'a> {
        self.parsed.document.root()
    }

    fn runs(self) -> impl Iterator<Item = Node<'a>> {
        self.parsed.blocks("run")
    }

    fn is_own(self, run: Node<'a>) -> bool {
        self.owner.taken_by(run) == Some(self.module)
    }

    /// Whether what stands outside the runs applies to the module. A mock file has no runs.
    fn serves_module(self) -> bool {
        self.runs().any(|run| self.is_own(run)) || self.runs().next().is_none()
    }

    /// Whether another module that it runs has this address too.
    pub fn has_rival_for(self, address: &Address) -> bool {
        let mut others = self.runs().filter(|run| !self.is_own(*run)).filter_map(|run| self.owner.taken_by(run));
        others.any(|other| other.locate(address).is_some())
    }

    /// Whom the file's own variable of this name is for.
    pub fn variable_users(self, name: &str) -> VariableUsers {
        let is_defined = !block::find(self.root(), &["variables", name]).is_empty()
            || self.parsed.blocks("variable").any(|variable| variable.label(0) == name);
        let (mut is_taken, mut is_taken_by_other) = (false, false);
        for run in self.runs().filter(|run| is_defined && block::find(*run, &["variables", name]).is_empty()) {
            if self.is_own(run) {
                is_taken = true;
            } else if self.owner.taken_by(run).is_none_or(|other| other.variable(name).is_some()) {
                is_taken_by_other = true;
            }
        }
        match (is_taken, is_taken_by_other) {
            (true, true) => VariableUsers::Both,
            (true, false) => VariableUsers::Module,
            (false, false) if self.owner == self.module => VariableUsers::Module,
            (false, _) => VariableUsers::Others,
        }
    }

    /// The tfvars files that `terraform test` loads unasked, for the runs of every module.
    pub fn value_files(self) -> Vec<&'a Document> {
        let overlay = self.owner.overlay;
        let own = overlay.repository().folder_at(paths::parent(self.parsed.document.path()));
        let folders = std::iter::once(self.owner).chain(own.map(|id| overlay.module(id)));
        let files = folders.flat_map(|folder| folder.files(FileKind::Variables));
        files.filter(|(name, _)| tfvars::is_automatic(name)).filter_map(|(_, id)| overlay.document(id)).collect()
    }

    /// The modules that get a variable from those files, because the test does not set it for them.
    pub fn modules_without(self, name: &str) -> Vec<Module<'a>> {
        let sets_it = |scope| !block::find(scope, &["variables", name]).is_empty();
        let runs = self.runs().filter(|run| !sets_it(self.root()) && !sets_it(*run));
        runs.filter_map(|run| self.owner.taken_by(run)).collect()
    }

    /// The module's own runs, and the blocks outside the runs that are about it.
    pub fn blocks(self) -> Vec<Node<'a>> {
        let serves_module = self.serves_module();
        let is_about_module = |item: &Node<'a>| match item.name() {
            "run" => self.is_own(*item),
            "variable" | "variables" => true,
            _ => serves_module,
        };
        self.root().children().filter(is_about_module).collect()
    }

    pub fn references(self, address: &Address) -> Vec<Node<'a>> {
        let mut found: Vec<_> = self.parsed.references(address).collect();
        if found.is_empty() {
            return found;
        }
        let has_file_scope = match address.kind {
            AddressKind::Variable => self.variable_users(&address.name) != VariableUsers::Others,
            _ => self.serves_module(),
        };
        found.retain(
            |node| if self.is_in_file_scope(*node, address) { has_file_scope } else { self.is_own(node.top()) },
        );
        found
    }

    /// Whether a reference is in the terms of the file, and not in those of the module that its run takes.
    pub fn is_in_file_scope(self, node: Node<'a>, address: &Address) -> bool {
        let run = node.top();
        match address.kind {
            _ if run.name() != "run" => true,
            AddressKind::Provider => true,
            AddressKind::Variable => {
                let is_assigned =
                    node.ancestors().any(|item| item.name() == "variables" && item.parent_block() == Some(run));
                let is_declared = self.owner.taken_by(run).is_some_and(|taken| taken.variable(&address.name).is_some());
                let is_set = !block::find(run, &["variables", &address.name]).is_empty();
                is_assigned || !(is_declared || is_set)
            }
            _ => false,
        }
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum VariableUsers {
    Module,
    Others,
    Both,
}

impl<'a> Module<'a> {
    /// Its own test files, and those of other modules with a run that takes it.
    pub(super) fn test_files(self) -> Vec<TestFile<'a>> {
        let index = self.overlay.repository().tests();
        let borrowers = index.borrowers.get(&self.id).into_iter().flatten().map(|id| self.overlay.module(*id));
        let mut found = Vec::new();
        for owner in std::iter::once(self).chain(borrowers) {
            for parsed in index.files.get(&owner.id).into_iter().flatten().filter_map(|id| self.overlay.parsed(*id)) {
                let file = TestFile { parsed, owner, module: self };
                if owner == self || file.runs().any(|run| file.is_own(run)) {
                    found.push(file);
                }
            }
        }
        found
    }

    /// The top-level blocks of tests that are about this module.
    pub fn test_blocks(self) -> Vec<Node<'a>> {
        self.test_files().into_iter().flat_map(TestFile::blocks).collect()
    }

    /// The runs of tests that apply this module, and do not only plan it.
    pub fn applying_runs(self) -> Vec<Node<'a>> {
        let plans = |run| block::attribute(run, "command").is_some_and(|command| command.as_name() == "plan");
        self.test_blocks().into_iter().filter(|run| run.name() == "run" && !plans(*run)).collect()
    }

    /// The uses of an address in the module's tests.
    pub fn test_references(self, address: &Address) -> Vec<Node<'a>> {
        self.test_files().into_iter().flat_map(|file| file.references(address)).collect()
    }

    /// The module that a run in this one's tests takes. `None` if that is not in the repository.
    fn taken_by(self, run: Node<'a>) -> Option<Self> {
        let Some(source) = substitute(run) else { return Some(self) };
        // The source starts where `terraform test` is run, and that folder need not be a module.
        let starts = paths::ancestors(self.path()).take(if self.is_module() { 1 } else { usize::MAX });
        let folders = starts.filter_map(|start| self.overlay.repository().folder_at(&paths::join(start, &source)?));
        folders.map(|id| self.overlay.module(id)).find(|folder| folder.is_module())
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
