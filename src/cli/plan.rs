//! Works out a command's changes to one repository, and writes nothing.

use std::path::Path;
use std::sync::Arc;

use super::affected_roots::affected_roots;
use super::args::FileLine;
use super::invocation::Invocation;
use super::merge::merged;
use crate::engine::{self, Observer, Options, Question};
use crate::finding::{Failure, Outcome};
use crate::report::{AffectedRoots, Mode};
use crate::terraform::paths::FolderMove;
use crate::terraform::{Repository, UserPlace};
use crate::workspace::{
    Config, Exclusion, IgnoreFiles, Listing, Scope, Since, Workspace, check_new_names, relative, relocate, with_slashes,
};

pub(super) struct Planned {
    pub outcome: Outcome,
    pub affected_roots: AffectedRoots,
    /// The paths that hold no file that may be changed.
    pub empty_paths: Vec<String>,
}

/// Each scope sees the changes of the scopes before it.
pub(super) fn plan(
    invocation: &Invocation,
    workspace: &Workspace,
    scopes: &[Scope],
    current: &Path,
    observer: &mut dyn Observer,
) -> Result<Planned, Failure> {
    let base = if current.starts_with(&workspace.repo_root) { current } else { &workspace.repo_root };
    let excluded: Result<Vec<_>, _> = invocation.common.exclude.iter().map(|glob| Exclusion::new(glob, base)).collect();
    let excluded = excluded.map_err(|problem| Failure::General(format!("--exclude: {problem}")))?;
    let mut since = invocation.common.since.as_ref().map(|revision| Since::new(workspace, revision)).transpose()?;
    let ignore_files = if invocation.common.no_ignore { IgnoreFiles::Disregard } else { IgnoreFiles::Respect };
    let listing = Listing::new(workspace, ignore_files)?;

    // The repository as the latest scope left it, and what all scopes so far came to.
    let mut latest = None;
    let mut all: Option<Outcome> = None;
    let mut empty_paths = Vec::new();
    for scope in scopes {
        let config = match &scope.config {
            Some(file) => Config::load(file, workspace, &invocation.catalogue)?,
            None => Config::default(),
        };
        let mut program = invocation.program(&config)?;
        let exclusions: Vec<_> = excluded.iter().chain(&config.exclusions).collect();
        let repository = latest.insert(listing.repository(&exclusions, all.as_ref().map_or(&[], |all| &all.changes)));
        repository.targets = invocation.targets(&config);
        repository.unlisted = Some(Arc::new(workspace.clone()));
        repository.user_place = match current.strip_prefix(&workspace.repo_root) {
            Ok(inner) => UserPlace::Inside(with_slashes(inner)),
            Err(_) => UserPlace::Outside(relative(&workspace.repo_root, current)),
        };
        if let Some(since) = &mut since {
            since.earlier.targets = invocation.targets(&config);
        }

        let changed = since.as_ref().map(|since| since.folders(repository));
        let is_wanted = |folder| changed.as_ref().is_none_or(|changed| changed.contains(&folder));
        let selection = scope.select(repository, invocation.depth, is_wanted);
        empty_paths.extend(selection.empty_paths);
        if let Some(carrying) = &invocation.carrying
            && let Some(derived) = carrying.program(repository, &selection.folders, &invocation.catalogue)?
        {
            program = derived;
        }
        let mut question = None;
        if let Some(asked) = &invocation.common.why {
            question =
                find_question(asked, workspace, repository).filter(|found| selection.files.contains(&found.file));
        }
        let options = Options {
            question,
            files: selection.files.into_iter().collect(),
            folders: selection.folders.into_iter().collect(),
            earlier: since.as_ref().map(|since| &since.earlier),
            allows_unsafe: invocation.common.allows_unsafe,
            lifts_limits: invocation.common.lifts_limits,
            locates_after: invocation.mode() == Mode::Write,
        };
        let mut outcome = engine::run(repository, &program, &options, observer)?;
        outcome.failures.extend(listing.failures(scope, &exclusions));
        all = Some(merged(all, outcome));
    }
    let mut outcome = all.unwrap_or_default();
    let mut roots = AffectedRoots::new();
    if let Some(repository) = &mut latest {
        roots = match outcome.folder_move().cloned() {
            Some(moved) => move_folder(workspace, &listing, repository, &moved, &mut outcome)?,
            None => {
                engine::delete_emptied(repository, &mut outcome.changes);
                affected_roots(repository, &outcome.changes)
            }
        };
    }
    check_new_names(workspace, &outcome)?;
    // Freeing the trees takes a while, and nothing waits for it.
    rayon::spawn(move || drop(latest));
    Ok(Planned { outcome, affected_roots: roots, empty_paths })
}

/// Adds the files that move to the changes. Returns the roots that they affect, by their new paths.
fn move_folder(
    workspace: &Workspace,
    listing: &Listing,
    repository: &mut Repository,
    moved: &FolderMove,
    outcome: &mut Outcome,
) -> Result<AffectedRoots, Failure> {
    relocate(workspace, listing, moved, &mut outcome.changes)?;
    if outcome.stages.is_empty() {
        outcome.stages.extend(outcome.findings.first().map(|finding| finding.codemod.clone()));
    }
    // The new sources lead nowhere until the folder is moved.
    repository.discard_edits();
    let mut affected = affected_roots(repository, &outcome.changes);
    for roots in affected.values_mut() {
        *roots = roots.iter().map(|root| moved.after(root)).collect();
    }
    Ok(affected)
}

fn find_question(
    FileLine { file, line }: &FileLine,
    workspace: &Workspace,
    repository: &Repository,
) -> Option<Question> {
    let path = dunce::canonicalize(file).ok()?;
    let file = repository.file_at(&workspace.path_of(&path)?)?;
    Some(Question { file, line: *line })
}
