//! Which files each rule looks in.

use std::collections::{BTreeMap, BTreeSet};

use super::rule_instance::RuleInstance;
use super::words::Index;
use crate::codemod::rule::Rule;
use crate::finding::Failure;
use crate::terraform::{Access, FileId, FileKind, FolderId, Module, Overlay, Problem, Repository};

/// Files by module.
pub(super) type Modules = BTreeMap<FolderId, Vec<FileId>>;
type Files = BTreeSet<FileId>;

pub(super) struct SearchScope {
    /// The folders under the run's paths.
    pub folders: BTreeSet<FolderId>,
    files: Files,
    /// Where rules that compare with a commit look as well, since a caller's change reaches down.
    called: Files,
    /// Where a move from one changed module to another is recorded.
    calling: Files,
    /// Outside the paths, but planned with a module that is inside. A site here still holds a version back.
    outside: Files,
    index: Index,
    /// The files that could not be searched.
    pub unreadable: Vec<Problem>,
}

impl SearchScope {
    /// Searches the files once for the words that the rules need.
    pub fn new(
        repository: &Repository,
        instances: &[RuleInstance<'_>],
        files: &[FileId],
        folders: BTreeSet<FolderId>,
    ) -> Result<Self, Failure> {
        let searching = instances.iter().filter(|instance| instance.only_module().is_none());
        let mut kinds: Vec<_> = searching.map(|instance| instance.rule.files).collect();
        if instances.iter().any(|instance| instance.rule.upgrades_provider_blocks()) {
            kinds.push(FileKind::Test);
        }
        let mut files = with_sites(repository, files, &folders);
        files.retain(|id| kinds.contains(&repository.file(*id).kind));

        let overlay = Overlay::new(repository);
        let modules = || folders.iter().map(|folder| overlay.module(*folder));
        if kinds.contains(&FileKind::Configuration) {
            let supplying = modules().flat_map(Module::supplying_files);
            files.extend(supplying.filter(|id| repository.file(*id).access == Access::Writable));
        }
        let is_left_out = |id: FileId| repository.file(id).kind == FileKind::Configuration && !files.contains(&id);
        let is_partial = || repository.file_ids().any(is_left_out);
        let mut called = Files::new();
        if instances.iter().any(|instance| instance.rule.compares_with_commit()) && is_partial() {
            called = &configuration_below(modules().chain(modules().flat_map(Module::modules_served))) - &files;
        }
        let mut calling = Files::new();
        if instances.iter().any(|instance| instance.looks_at_callers) && is_partial() {
            let callers = modules().flat_map(Module::transitive_callers);
            calling.extend(callers.flat_map(|caller| caller.files(FileKind::Configuration)).map(|(_, id)| id));
            calling.retain(|id| repository.file(*id).access == Access::Writable);
            calling = &(&calling - &files) - &called;
        }
        let mut outside = Files::new();
        if instances.iter().any(|instance| instance.rule.holds) && is_partial() {
            outside = &configuration_below(modules().flat_map(Module::transitive_callers)) - &files;
        }

        let words = instances.iter().flat_map(|instance| instance.clauses.iter().flatten());
        let mut index = Index::new(words, files.len())?;
        let all: Vec<_> =
            files.iter().chain(called.union(&outside)).chain(calling.difference(&outside)).copied().collect();
        let unreadable = index.add(repository, &all);
        Ok(Self { folders, files, called, calling, outside, index, unreadable })
    }

    /// Takes in files that a pass has changed or created.
    pub fn update(&mut self, repository: &Repository, changed: &[FileId], created: &[FileId]) {
        self.files.extend(created);
        self.index.add(repository, changed);
    }

    /// The files that may have sites.
    pub fn modules(&self, repository: &Repository, instance: &RuleInstance<'_>) -> Modules {
        if let Some(id) = instance.only_module() {
            let overlay = Overlay::new(repository);
            let own = overlay.module(id).files(FileKind::Configuration).map(|(_, file)| file);
            let supplying: Files = overlay.module(id).supplying_files().collect();
            return Modules::from([(id, own.chain(supplying).collect())]);
        }
        if instance.looks_at_callers {
            self.among(repository, instance, &[&self.files, &self.called, &self.calling])
        } else if instance.rule.compares_with_commit() {
            self.among(repository, instance, &[&self.files, &self.called])
        } else {
            self.among(repository, instance, &[&self.files])
        }
    }

    /// The files outside the paths in which a site would hold a version back.
    pub fn modules_outside(&self, repository: &Repository, instance: &RuleInstance<'_>) -> Modules {
        self.among(repository, instance, &[&self.outside])
    }

    fn among(&self, repository: &Repository, instance: &RuleInstance<'_>, sets: &[&Files]) -> Modules {
        let files: Vec<_> = match self.index.candidates(&instance.clauses) {
            Some(candidates) => candidates.into_iter().filter(|id| sets.iter().any(|set| set.contains(id))).collect(),
            None => sets.iter().copied().flatten().copied().collect(),
        };
        let mut modules = Modules::new();
        for id in files {
            for folder in self.readers(repository, instance.rule, id) {
                let members = modules.entry(folder).or_default();
                if members.last() != Some(&id) {
                    members.push(id);
                }
            }
        }
        modules
    }

    /// The modules for which a rule reads a file. Every module that links to it has a say in it.
    fn readers(&self, repository: &Repository, rule: &Rule, id: FileId) -> Vec<FolderId> {
        let file = repository.file(id);
        let mut folders = if file.kind == rule.files { file.folders.clone() } else { Vec::new() };
        if rule.files == FileKind::Configuration {
            folders.retain(|folder| !repository.only_supplies(*folder));
            folders.extend(repository.supplied_by(id).filter(|folder| self.folders.contains(folder)));
        }
        if file.kind == FileKind::Test && rule.upgrades_provider_blocks() {
            folders.extend(repository.test_owners(id));
        }
        folders
    }
}

fn with_sites(repository: &Repository, files: &[FileId], folders: &BTreeSet<FolderId>) -> Files {
    let is_inside = |id: &FileId| {
        let file = repository.file(*id);
        matches!(file.access, Access::Writable | Access::Outside)
            && file.folders.iter().any(|folder| folders.contains(folder))
    };
    // A module's private tfvars count too, for the sake of notes.
    let is_private_values = |id: &FileId| {
        let file = repository.file(*id);
        file.access == Access::Ignored && file.kind == FileKind::Variables
    };
    let listed = folders.iter().flat_map(|folder| &repository.folder(*folder).members).map(|(_, id)| *id);
    files.iter().copied().filter(is_inside).chain(listed.filter(is_private_values)).collect()
}

/// The configuration of `modules`, and of all that they call at any depth.
fn configuration_below<'a>(modules: impl Iterator<Item = Module<'a>>) -> Files {
    let mut open: Vec<_> = modules.collect();
    let mut seen = BTreeSet::new();
    let mut files = Files::new();
    while let Some(module) = open.pop() {
        if seen.insert(module.id) {
            let is_site =
                |id: &FileId| !matches!(module.overlay.repository().file(*id).access, Access::Hidden | Access::Absent);
            files.extend(module.files(FileKind::Configuration).map(|(_, id)| id).filter(is_site));
            open.extend(module.calls().into_iter().map(|call| call.callee));
        }
    }
    files
}
