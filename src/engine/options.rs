//! What a caller tells a run, and is asked by it.

use crate::finding::Finding;
use crate::terraform::{FileId, FolderId, Repository};

pub(crate) struct Options<'a> {
    /// Where to look for sites.
    pub files: Vec<FileId>,
    /// The folders that list those files.
    pub folders: Vec<FolderId>,
    /// The repository at the commit that rules compare with.
    pub earlier: Option<&'a Repository>,
    pub allows_unsafe: bool,
    pub lifts_limits: bool,
    /// Whether positions are to be those of the changed files.
    pub locates_after: bool,
    /// The line at which each rule is to be explained.
    pub question: Option<Question>,
}

#[derive(Clone, Copy)]
pub(crate) struct Question {
    pub file: FileId,
    /// From 1.
    pub line: usize,
}

pub(crate) trait Observer {
    fn progress(&mut self, _done: usize, _total: usize) {}

    /// Whether unsafe fixes are put to it too, where they would otherwise be held back.
    fn offers_unsafe(&self) -> bool {
        false
    }

    /// Asked for each fix that is about to be made. Few observers need the proposal, so it is made on demand.
    fn approves(&mut self, _proposal: &dyn Fn() -> Finding) -> bool {
        true
    }
}

impl Observer for () {}
