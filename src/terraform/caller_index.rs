//! Finds the files that may call a module, with next to no parsing.

use std::collections::HashMap;
use std::sync::LazyLock;

use memchr::memmem;
use regex::bytes::Regex;

use super::graph::Target;
use super::{FileId, FolderId, Overlay, Repository, paths, source};
use crate::syntax::unescape;

/// A folder, and those of its own files that may call some module.
pub(super) type PossibleCaller = (FolderId, Vec<FileId>);

/// By the folder that is called. Under `None` are the files with a call that may be of any.
pub(super) type CallerIndex = HashMap<Option<FolderId>, Vec<PossibleCaller>>;

/// What a file's text shows of the modules that it calls.
#[derive(PartialEq)]
pub(super) struct SourceHints {
    /// The relative paths that it has in strings.
    paths: Box<[String]>,
    pub may_compute_source: bool,
}

/// A `source` that is no plain string, unless it starts as that of a remote module.
static COMPUTED_SOURCE: LazyLock<Option<Regex>> =
    LazyLock::new(|| Regex::new(r#"(?-u)\bsource"?\s*[=:]\s*([^"\s]|"(\.[^"\n]*)?[$%]\{)"#).ok());

impl SourceHints {
    pub fn may_have_path(&self) -> bool {
        self.may_compute_source || !self.paths.is_empty()
    }

    pub fn of(bytes: &[u8]) -> Self {
        let path = |quote: usize| {
            let rest = &bytes[quote + 1..];
            let text = std::str::from_utf8(&rest[..memchr::memchr2(b'"', b'\n', rest)?]).ok()?;
            source::is_local(text).then(|| unescape(text).into_owned())
        };
        // Resources have a `source` too, and often one below `path.module`.
        let mut searched = 0;
        let mut may_be_in_call = |start: usize| {
            let before = &bytes[std::mem::replace(&mut searched, start)..start];
            let block = &before[memmem::rfind(before, b"\n}").unwrap_or(0)..];
            memmem::find_iter(block, b"module").any(|at| !block[..at].ends_with(b"."))
        };
        let mut computed = COMPUTED_SOURCE.iter().flat_map(|pattern| pattern.find_iter(bytes));
        Self {
            paths: memmem::find_iter(bytes, b"\".").filter_map(path).collect(),
            may_compute_source: computed.any(|found| may_be_in_call(found.start())),
        }
    }
}

pub(super) fn collect(repository: &Repository) -> CallerIndex {
    let folders = repository.folder_at("").into_iter().chain(repository.folders_below(""));
    let configuration = |id: FolderId| {
        let folder = repository.folder(id);
        folder.configuration.iter().chain(&folder.overrides).map(move |file| (id, *file))
    };
    let files: Vec<_> = folders.flat_map(configuration).collect();
    read_remaining(repository, files.iter().map(|(_, file)| *file));

    let mut caller_index = CallerIndex::new();
    for (caller, file) in files {
        let Some(hints) = repository.hints(file) else { continue };
        let named = |path: &String| repository.folder_at(&paths::join(&repository.folder(caller).path, path)?);
        let computed = if hints.may_compute_source { callees(repository, caller, file) } else { Vec::new() };
        for callee in hints.paths.iter().filter_map(named).map(Some).chain(computed) {
            let callers = caller_index.entry(callee).or_default();
            match callers.last_mut().filter(|(last, _)| *last == caller) {
                Some((_, files)) if files.last() == Some(&file) => {}
                Some((_, files)) => files.push(file),
                None => callers.push((caller, vec![file])),
            }
        }
    }
    add_supplied_calls(repository, &mut caller_index);
    caller_index
}

/// The calls in code that Terragrunt generates or copies. Their paths start at the module that gets the code.
fn add_supplied_calls(repository: &Repository, caller_index: &mut CallerIndex) {
    let overlay = Overlay::new(repository);
    for caller in repository.supplied_modules().into_iter().map(|id| overlay.module(id)) {
        for block in caller.supplied().flat_map(|parsed| parsed.blocks("module")) {
            let callee = match caller.target(block) {
                Target::Local(callee) => Some(callee.id),
                Target::Unknown => None,
                Target::Elsewhere => continue,
            };
            let callers = caller_index.entry(callee).or_default();
            if callers.iter().all(|(known, _)| *known != caller.id) {
                callers.push((caller.id, Vec::new()));
            }
        }
    }
}

/// The folders that a file calls, with `None` for what cannot be worked out.
fn callees(repository: &Repository, caller: FolderId, file: FileId) -> Vec<Option<FolderId>> {
    let overlay = Overlay::new(repository);
    let Some(document) = overlay.document(file) else { return vec![None] };
    let callee = |block| match overlay.module(caller).target(block) {
        Target::Local(callee) => Some(Some(callee.id)),
        Target::Unknown => Some(None),
        Target::Elsewhere => None,
    };
    document.root().children().filter_map(callee).collect()
}

/// Reads what a run on part of the repository has not searched. Other tasks wait for the result meanwhile, so this has
/// threads of its own: one of rayon's could take up such a task, and wait for itself.
fn read_remaining(repository: &Repository, files: impl Iterator<Item = FileId>) {
    let unread: Vec<_> = files.filter(|id| repository.file(*id).hints.get().is_none()).collect();
    let share = unread.len().div_ceil(rayon::current_num_threads()).max(1);
    std::thread::scope(|scope| {
        for files in unread.chunks(share) {
            let read = || files.iter().for_each(|id| _ = repository.hints(*id));
            // What a thread that cannot start leaves unread is read on demand.
            drop(std::thread::Builder::new().spawn_scoped(scope, read));
        }
    });
}
