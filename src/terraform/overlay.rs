//! A repository as one fix sees it: frozen, with that fix's own edits laid over it.

use std::any::Any;
use std::borrow::Cow;
use std::cell::{OnceCell, RefCell};
use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::rc::Rc;
use std::sync::Arc;

use elsa::FrozenVec;

use super::parsed::Parsed;
use super::{Access, FileId, FolderId, Module, Problem, Repository, paths};
use crate::reason::FileRange;
use crate::syntax::{Document, Form, Node};
use crate::text::{Patch, Span};

/// One step of edits to one file.
struct Layer {
    path: Arc<str>,
    patch: Patch,
    /// The draft that this one edits, unless it edits the repository's own file.
    previous: Option<usize>,
    /// Most fixes are one step, and nothing looks at the result. So it is parsed only on demand.
    result: OnceCell<Result<Arc<Parsed>, Problem>>,
}

impl Layer {
    /// Whether this very text is its result, and not only an equal one.
    fn has_made(&self, text: &Arc<str>) -> bool {
        matches!(self.result.get(), Some(Ok(parsed)) if Arc::ptr_eq(parsed.document.shared_text(), text))
    }
}

pub(crate) struct Overlay<'r> {
    repository: &'r Repository,
    layers: FrozenVec<Box<Layer>>,
    latest: RefCell<Savepoint>,
    fragments: FrozenVec<Box<Document>>,
    /// The folders in which a relative path has been written. They may have calls that the repository's index lacks.
    new_callers: RefCell<BTreeSet<FolderId>>,
    /// Files that were needed and could not be used. Whatever was concluded without them is void.
    problems: RefCell<BTreeSet<Problem>>,
    /// Answers about a module before any edit, which every site of a rule asks for again.
    answers: Rc<RefCell<Answers>>,
}

type Answers = HashMap<(FolderId, String), Rc<dyn Any>>;

/// The latest draft of each edited file: a state to roll back to.
#[derive(Clone, Default, PartialEq)]
pub(crate) struct Savepoint(BTreeMap<Arc<str>, usize>);

impl<'r> Overlay<'r> {
    pub fn new(repository: &'r Repository) -> Self {
        Self {
            repository,
            layers: FrozenVec::new(),
            latest: RefCell::default(),
            fragments: FrozenVec::new(),
            new_callers: RefCell::default(),
            problems: RefCell::default(),
            answers: Rc::default(),
        }
    }

    /// One for a single fix. A draft is as large as its file, so they must not be kept for all the fixes of a module.
    pub fn scratch(&self) -> Self {
        Self { answers: self.answers.clone(), ..Self::new(self.repository) }
    }

    /// Takes over the files that a scratch overlay could not use.
    pub fn absorb_problems(&self, scratch: &Overlay<'_>) {
        self.problems.borrow_mut().extend(scratch.take_problems());
    }

    pub fn repository(&self) -> &'r Repository {
        self.repository
    }

    pub fn module(&self, folder: FolderId) -> Module<'_> {
        Module::new(self, folder)
    }

    pub fn take_problems(&self) -> BTreeSet<Problem> {
        self.problems.take()
    }

    /// The file as it now stands. If it cannot be used, that is recorded.
    pub(super) fn parsed(&self, id: FileId) -> Option<&Parsed> {
        let layer = self.latest.borrow().0.get(&self.repository.file(id).path).copied();
        let result = layer.and_then(|layer| self.result(layer)).unwrap_or_else(|| self.repository.parsed(id));
        // People keep templates and broken samples where they do not expect a tool to look.
        if layer.is_none() && matches!(self.repository.file(id).access, Access::Hidden | Access::Absent) {
            return result.as_deref().ok();
        }
        self.usable(result)
    }

    pub(super) fn may_hold(&self, id: FileId, words: &[&str]) -> bool {
        self.latest.borrow().0.contains_key(&self.repository.file(id).path) || self.repository.may_hold(id, words)
    }

    pub(super) fn has_edits(&self) -> bool {
        !self.latest.borrow().0.is_empty()
    }

    /// Whether it has no edit, and has met no file that cannot be used. Its answers are then the repository's own.
    pub(super) fn is_untouched(&self) -> bool {
        !self.has_edits() && self.problems.borrow().is_empty()
    }

    /// Works an answer out once, so long as nothing is edited.
    pub(super) fn remembered<T: Any>(&self, module: FolderId, question: String, work_out: impl FnOnce() -> T) -> Rc<T> {
        if self.has_edits() {
            return Rc::new(work_out());
        }
        let key = (module, question);
        let known = self.answers.borrow().get(&key).and_then(|answer| answer.clone().downcast().ok());
        let answer = known.unwrap_or_else(|| Rc::new(work_out()));
        self.answers.borrow_mut().insert(key, answer.clone());
        answer
    }

    /// The files of a folder's configuration that may have all the words, in order.
    pub(super) fn files_with(&self, id: FolderId, words: &[&str]) -> Cow<'r, [FileId]> {
        let Some(mut files) = self.repository.files_with(id, words) else {
            return (&self.repository.folder(id).configuration).into();
        };
        let folder = self.repository.folder(id);
        let edited: Vec<_> = self.latest.borrow().0.keys().filter_map(|path| self.repository.file_at(path)).collect();
        files.extend(edited.into_iter().filter(|file| folder.configuration.contains(file)));
        files.sort();
        files.dedup();
        files.into()
    }

    /// Stops the run's work on a module, because an answer about it would be incomplete.
    pub(super) fn report_limit(&self, module: Module<'_>, message: String) {
        self.problems.borrow_mut().insert(Problem { path: paths::shown(module.path()).into(), at: None, message });
    }

    pub fn document(&self, id: FileId) -> Option<&Document> {
        self.parsed(id).map(|parsed| &parsed.document)
    }

    /// Whether everyone who has the repository has this file.
    pub fn is_shared(&self, document: &Document) -> bool {
        self.repository.file_at(document.path()).is_none_or(|id| self.repository.file(id).access != Access::Ignored)
    }

    /// The files that this fix has created in a folder.
    pub(super) fn created_in(&self, folder: &str) -> Vec<&Parsed> {
        let latest = self.latest.borrow();
        let created = latest
            .0
            .iter()
            .filter(|(path, _)| paths::parent(path) == folder && self.repository.file_at(path).is_none());
        created.filter_map(|(_, layer)| self.usable(self.result(*layer)?)).collect()
    }

    fn usable<'a>(&self, result: &'a Result<Arc<Parsed>, Problem>) -> Option<&'a Parsed> {
        if let Err(problem) = result {
            self.problems.borrow_mut().insert(problem.clone());
        }
        result.as_deref().ok()
    }

    fn result(&self, index: usize) -> Option<&Result<Arc<Parsed>, Problem>> {
        let layer = self.layers.get(index)?;
        let parse = || {
            let before = layer.previous.and_then(|previous| self.result(previous));
            let document = match before.or_else(|| Some(self.repository.parsed(self.repository.file_at(&layer.path)?)))
            {
                Some(before) => before.as_ref().map_err(Problem::clone)?.patched(&layer.patch),
                None => Document::parse(layer.path.clone(), layer.patch.apply("").into(), Form::Items).map(Parsed::new),
            };
            let message = |error: crate::syntax::SyntaxError| {
                format!("a fix would not parse ({}), and was left out", error.message)
            };
            document.map(Arc::new).map_err(|error| Problem {
                path: layer.path.clone(),
                at: None,
                message: message(error),
            })
        };
        Some(layer.result.get_or_init(parse))
    }

    /// Edits a file as it now stands, or creates it.
    pub fn stage(&self, path: Arc<str>, patch: Patch) {
        if patch.edits().iter().any(|edit| edit.text.contains("source") && edit.text.contains("\".")) {
            self.new_callers.borrow_mut().extend(self.repository.folder_at(paths::parent(&path)));
        }
        let previous = self.latest.borrow_mut().0.insert(path.clone(), self.layers.len());
        self.layers.push(Box::new(Layer { path, patch, previous, result: OnceCell::new() }));
    }

    pub(super) fn new_callers(&self) -> BTreeSet<FolderId> {
        if self.has_edits() { self.new_callers.borrow().clone() } else { BTreeSet::new() }
    }

    pub fn savepoint(&self) -> Savepoint {
        self.latest.borrow().clone()
    }

    pub fn roll_back(&self, savepoint: Savepoint) {
        self.latest.replace(savepoint);
    }

    /// The drafts of a file, latest first.
    fn history(&self, path: &str) -> impl Iterator<Item = &Layer> {
        let latest = self.latest.borrow().0.get(path).and_then(|index| self.layers.get(*index));
        std::iter::successors(latest, |layer| self.layers.get(layer.previous?))
    }

    /// The drafts made since `document` was current, latest first.
    fn since<'a>(&'a self, document: &'a Document) -> impl Iterator<Item = &'a Layer> {
        self.history(document.path()).take_while(move |layer| !layer.has_made(document.shared_text()))
    }

    pub fn is_current(&self, document: &Document) -> bool {
        self.since(document).next().is_none()
    }

    /// `document` with the edits made since.
    pub fn current<'a>(&'a self, document: &'a Document) -> Option<&'a Document> {
        if self.is_current(document) {
            return Some(document);
        }
        let layer = *self.latest.borrow().0.get(document.path())?;
        let file = self.usable(self.result(layer)?)?;
        match document.heredoc() {
            Some(position) => Some(&file.embedded(position)?.document),
            None => Some(&file.document),
        }
    }

    /// The file at `path` with this fix's edits, if it has any and they parse.
    pub fn edited(&self, path: &str) -> Option<&Document> {
        let layer = *self.latest.borrow().0.get(path)?;
        self.result(layer)?.as_ref().ok().map(|parsed| &parsed.document)
    }

    /// What has become of `node` after the edits made since, unless it is gone.
    pub fn refresh<'a>(&'a self, node: Node<'a>) -> Option<Node<'a>> {
        let layers: Vec<_> = self.since(node.document()).collect();
        let document = self.current(node.document())?;
        if layers.is_empty() || node.parent().is_none() {
            return Some(document.node(node.index()));
        }
        let start = layers.iter().rev().try_fold(node.span().start, |offset, layer| layer.patch.follow(offset))?;
        let end = layers.iter().rev().fold(node.span().end, |offset, layer| layer.patch.forward(offset));
        let alike = |found: &Node<'a>| {
            found.kind() == node.kind() || (found.kind().is_expression() && node.kind().is_expression())
        };
        document.nodes_at(start).filter(alike).min_by_key(|found| found.span().end.abs_diff(end))
    }

    /// Where a range that was taken midway through this fix lies in the repository's own text.
    pub fn before_edits(&self, range: &FileRange) -> FileRange {
        let mut layers = self.history(&range.path).skip_while(|layer| !layer.has_made(&range.text)).peekable();
        if layers.peek().is_none() {
            return range.clone();
        }
        let Some(original) = self.original(&range.path) else { return range.clone() };
        let mut span = range.span;
        for Layer { patch, .. } in layers {
            span = Span::new(patch.backward(span.start), patch.backward(span.end));
        }
        FileRange { path: range.path.clone(), text: original.shared_text().clone(), span }
    }

    /// The repository's own text of a file, unless this fix creates it.
    pub fn original(&self, path: &str) -> Option<&'r Document> {
        self.repository.parsed(self.repository.file_at(path)?).as_ref().ok().map(|parsed| &parsed.document)
    }

    /// All that this fix changes, as one patch for each file.
    pub fn patches(&self) -> Vec<(Arc<str>, Patch)> {
        let whole =
            |path: &Arc<str>| self.history(path).fold(Patch::default(), |later, layer| layer.patch.then(&later));
        self.savepoint().0.keys().map(|path| (path.clone(), whole(path))).collect()
    }

    /// [`Self::fragment`] for attributes and blocks. Returns the node that holds them.
    pub fn items(&self, code: &str) -> Option<Node<'_>> {
        Some(self.fragments.push_get(Box::new(Document::fragment(code, Form::Items).ok()?)).root())
    }

    /// Parses code that was put together, and keeps it for as long as this view.
    pub fn fragment(&self, code: &str) -> Option<Node<'_>> {
        Some(self.fragments.push_get(Box::new(Document::fragment(code, Form::Expression).ok()?)).expression())
    }
}
