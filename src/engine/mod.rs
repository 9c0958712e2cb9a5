//! Sites, guards and the fix loop. Knows nothing of the disk or the terminal.

mod batch;
mod focus;
mod ledger;
#[cfg(test)]
mod properties;
mod run;
mod select;
mod site;
mod survey;
mod trial;
mod words;

use std::collections::{BTreeSet, HashMap};
use std::sync::Arc;

pub(crate) use trial::{Mismatch, trial};

use crate::codemod::rule::Needs;
use crate::codemod::{Codemod, Program, RunContext, Step};
use crate::finding::{Failure, Finding, Outcome};
use crate::pattern::{Holes, Scope, Value, evaluate};
use crate::terraform::{Access, FileId, FolderId, Repository, Role, View};
use focus::Focus;
use run::{Job, Run};
use words::Index;

pub(crate) struct Options<'a> {
    /// Where to look for sites.
    pub files: Vec<FileId>,
    /// The folders that list those files.
    pub folders: Vec<FolderId>,
    /// The repository at the commit that rules compare with.
    pub earlier: Option<&'a Repository>,
    pub allows_unsafe: bool,
    /// Whether positions are to be those of the changed files.
    pub locates_after: bool,
}

pub(crate) trait Observer {
    fn progress(&mut self, _done: usize, _total: usize) {}

    /// Asked for each fix that is about to be made. Few observers need the proposal, so it is made on demand.
    fn approves(&mut self, _proposal: &dyn Fn() -> Finding) -> bool {
        true
    }
}

impl Observer for () {}

/// Leaves the changed texts in `repository`. After an error, nothing may be written.
pub(crate) fn run(
    repository: &mut Repository,
    program: &Program,
    options: &Options<'_>,
    observer: &mut dyn Observer,
) -> Result<Outcome, Failure> {
    let reached: BTreeSet<_> = options.folders.iter().copied().collect();
    let mut focuses = HashMap::new();
    let mut jobs = Vec::new();
    for step in &program.steps {
        let known = focuses.get(&Arc::as_ptr(&step.call)).cloned();
        let focus = known.map_or_else(|| focus::focus(repository, &step.call, &reached), Ok)?;
        focuses.insert(Arc::as_ptr(&step.call), focus.clone());
        jobs.extend(job(step, focus, options.earlier.is_some()));
    }
    let roles: Vec<_> = jobs.iter().map(|job| job.step.rule().files).collect();
    let files = sites_files(repository, options, &reached, &roles);
    let called = if options.earlier.is_some() { called_files(repository, &reached) } else { BTreeSet::new() };
    let holds = jobs.iter().any(|job| job.step.rule().holds);
    let beside = if holds { &files_run_with(repository, &reached) - &files } else { BTreeSet::new() };
    let mut index = Index::new(jobs.iter().flat_map(|job| job.clauses.iter().flatten()))?;
    let is_searched = |id: &&FileId| {
        jobs.iter().any(|job| {
            job.focus.is_none()
                || job.step.rule().files == repository.file(**id).role && job.step.rule().files != Role::Configuration
        })
    };
    let problems = index
        .add(
            repository,
            &files.union(&called).chain(beside.difference(&called)).filter(is_searched).copied().collect::<Vec<_>>(),
        )
        .into_iter()
        .collect();
    let mut run = Run {
        repository,
        options,
        observer,
        index,
        budget: budget(&jobs),
        files,
        called,
        beside,
        reached,
        problems,
        state: run::State::default(),
    };
    for (done, job) in jobs.iter().enumerate() {
        run.job(job, (done, jobs.len()))?;
    }
    Ok(run.finish(&program.named))
}

/// A step's work, unless its guards rule it out for the whole run.
fn job(step: &Step, focus: Option<Focus>, has_earlier: bool) -> Option<Job<'_>> {
    let (rule, mut given) = (step.rule(), step.call.given());
    if let Some((param, address)) = focus.as_ref().and_then(|focus| focus.address.as_ref()) {
        given.iter_mut().filter(|(name, _)| name == param).for_each(|(_, value)| *value = Value::Name(address.clone()));
    }
    let holes = Holes::new(&given);
    let context = RunContext { holes: &holes, has_earlier };
    let is_off = rule.wheres.iter().any(|guard| {
        guard.needs == Needs::Run && context.plain(evaluate(guard.condition.node(), &context)).truth() == Some(false)
    });
    let clauses = (!is_off).then(|| words::clauses(rule, &holes))?;
    Some(Job { step, given, clauses, focus })
}

/// The files that may have sites. A module's private tfvars are among them, for the sake of notes.
fn sites_files(
    repository: &Repository,
    options: &Options<'_>,
    folders: &BTreeSet<FolderId>,
    roles: &[Role],
) -> BTreeSet<FileId> {
    let is_private_values =
        |id: &FileId| repository.file(*id).access == Access::Ignored && repository.file(*id).role == Role::Variables;
    let private = folders
        .iter()
        .flat_map(|folder| &repository.folder(*folder).members)
        .map(|(_, id)| *id)
        .filter(is_private_values);
    let is_in_reach = |id: &FileId| {
        let file = repository.file(*id);
        matches!(file.access, Access::Writable | Access::Outside)
            && file.folders.iter().any(|folder| folders.contains(folder))
    };
    options
        .files
        .iter()
        .copied()
        .filter(is_in_reach)
        .chain(private)
        .filter(|id| roles.contains(&repository.file(*id).role))
        .collect()
}

/// How many bytes of source may stay parsed. Trees are worth their room when many rules will come back to them.
fn budget(jobs: &[Job<'_>]) -> usize {
    let looks_anywhere =
        |job: &Job<'_>| job.step.rule().scopes.is_empty() && job.step.rule().files == Role::Configuration;
    let weight: usize = jobs.iter().map(|job| if looks_anywhere(job) { 8 } else { 1 }).sum();
    (weight << 19).clamp(6 << 20, 64 << 20)
}

/// The configuration of every module that one of `folders` calls, at any depth.
fn called_files(repository: &Repository, folders: &BTreeSet<FolderId>) -> BTreeSet<FileId> {
    let view = View::new(repository);
    let called = folders.iter().flat_map(|folder| view.module(*folder).progeny().into_iter().skip(1));
    called.flat_map(|module| module.files(Role::Configuration)).map(|(_, id)| id).collect()
}

/// The configuration of every module that shares a root, and so a provider's version, with one of `folders`.
fn files_run_with(repository: &Repository, folders: &BTreeSet<FolderId>) -> BTreeSet<FileId> {
    let view = View::new(repository);
    let above: BTreeSet<_> =
        folders.iter().flat_map(|folder| view.module(*folder).ancestry()).map(|module| module.id).collect();
    let own = above.iter().flat_map(|folder| view.module(*folder).files(Role::Configuration)).map(|(_, id)| id);
    own.chain(called_files(repository, &above)).collect()
}

/// The doubt that comes with every fix of a codemod that is not marked safe.
fn doubt_about(codemod: &Codemod) -> String {
    format!("you accept a change to the plan; `tfmod explain {}` says which", codemod.reference)
}
