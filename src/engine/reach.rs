//! Which files each rule looks in.

use std::collections::{BTreeMap, BTreeSet};

use super::job::Job;
use super::words::Index;
use crate::finding::Failure;
use crate::terraform::{Access, FileId, FolderId, Module, Problem, Repository, Role, View};

/// Files by module.
pub(super) type Modules = BTreeMap<FolderId, Vec<FileId>>;
type Files = BTreeSet<FileId>;

pub(super) struct Reach {
    pub folders: BTreeSet<FolderId>,
    files: Files,
    /// Where rules that compare with a commit look as well, since a caller's change reaches down.
    called: Files,
    /// Out of reach, but run with a module that is in reach. A site here still holds a version back.
    beside: Files,
    index: Index,
}

impl Reach {
    /// Searches the files for the jobs' words. Also returns those that cannot be read.
    pub fn new(
        repository: &Repository,
        jobs: &[Job<'_>],
        files: &[FileId],
        folders: BTreeSet<FolderId>,
    ) -> Result<(Self, Vec<Problem>), Failure> {
        let roles: Vec<_> = jobs.iter().filter(|job| job.only_module().is_none()).map(|job| job.rule().files).collect();
        let mut files = with_sites(repository, files, &folders);
        files.retain(|id| roles.contains(&repository.file(*id).role));
        let view = View::new(repository);
        let modules = || folders.iter().map(|folder| view.module(*folder));
        let is_whole =
            || repository.file_ids().all(|id| repository.file(id).role != Role::Configuration || files.contains(&id));
        let beyond = |is_wanted: bool, related: &dyn Fn() -> Files| {
            if is_wanted && !is_whole() { &related() - &files } else { Files::new() }
        };
        let called = beyond(jobs.iter().any(compares), &|| below(modules()));
        let beside = beyond(jobs.iter().any(|job| job.rule().holds), &|| below(modules().flat_map(Module::ancestry)));
        let mut index = Index::new(jobs.iter().flat_map(|job| job.clauses.iter().flatten()), files.len())?;
        let problems = index.add(repository, &files.iter().chain(called.union(&beside)).copied().collect::<Vec<_>>());
        Ok((Self { folders, files, called, beside, index }, problems))
    }

    /// Takes in files that a pass has changed or created.
    pub fn update(&mut self, repository: &Repository, changed: &[FileId], created: &[FileId]) {
        self.files.extend(created);
        self.index.add(repository, changed);
    }

    /// The files that may have sites.
    pub fn modules(&self, repository: &Repository, job: &Job<'_>) -> Modules {
        if let Some(id) = job.only_module() {
            return Modules::from([(
                id,
                View::new(repository).module(id).files(Role::Configuration).map(|(_, file)| file).collect(),
            )]);
        }
        let sets: Vec<_> = std::iter::once(&self.files).chain(compares(job).then_some(&self.called)).collect();
        self.among(repository, job, &sets)
    }

    /// The files out of reach in which a site would hold a version back.
    pub fn modules_beside(&self, repository: &Repository, job: &Job<'_>) -> Modules {
        if job.rule().holds { self.among(repository, job, &[&self.beside]) } else { Modules::new() }
    }

    fn among(&self, repository: &Repository, job: &Job<'_>, sets: &[&Files]) -> Modules {
        let is_among = |id: &FileId| sets.iter().any(|set| set.contains(id));
        let files: Vec<_> = match self.index.candidates(&job.clauses) {
            Some(candidates) => candidates.into_iter().filter(is_among).collect(),
            None => sets.iter().copied().flatten().copied().collect(),
        };
        let files = files.into_iter().filter(|id| repository.file(*id).role == job.rule().files);
        // Every module that links to a file has a say in it.
        let mut members: Vec<_> =
            files.flat_map(|id| repository.file(id).folders.iter().map(move |folder| (*folder, id))).collect();
        members.sort_by_key(|(folder, _)| *folder);
        members.dedup();
        let modules = members.chunk_by(|one, other| one.0 == other.0);
        modules.map(|module| (module[0].0, module.iter().map(|(_, id)| *id).collect())).collect()
    }
}

fn compares(job: &Job<'_>) -> bool {
    job.rule().wheres.iter().any(|guard| guard.condition.node().function() == Some("since"))
}

/// A module's private tfvars count too, for the sake of notes.
fn with_sites(repository: &Repository, files: &[FileId], folders: &BTreeSet<FolderId>) -> Files {
    let is_private_values =
        |id: &FileId| (repository.file(*id).access, repository.file(*id).role) == (Access::Ignored, Role::Variables);
    let listed = folders.iter().flat_map(|folder| &repository.folder(*folder).members).map(|(_, id)| *id);
    let is_in_reach = |id: &FileId| {
        let file = repository.file(*id);
        matches!(file.access, Access::Writable | Access::Outside)
            && file.folders.iter().any(|folder| folders.contains(folder))
    };
    files.iter().copied().filter(is_in_reach).chain(listed.filter(is_private_values)).collect()
}

/// The configuration of `modules`, and of all that they call at any depth.
fn below<'a>(modules: impl Iterator<Item = Module<'a>>) -> Files {
    let distinct: BTreeMap<_, _> = modules.map(|module| (module.id, module)).collect();
    distinct
        .into_values()
        .flat_map(Module::progeny)
        .flat_map(|module| module.files(Role::Configuration))
        .map(|(_, id)| id)
        .collect()
}
