//! One fix in the making: its edits, and what comes with them.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use super::ignore::is_ignored;
use crate::finding::Announcement;
use crate::syntax::{Document, Node};
use crate::terraform::{Access, Address, Constraint, FolderId, Module, TERRAFORM, View};
use crate::text::{Edit, Patch, Span};

/// The error is the reason for a refusal.
pub(crate) type Done<T = ()> = Result<T, String>;

/// What a verb knows of the run.
#[derive(Clone, Copy)]
pub(crate) struct Bounds<'a> {
    /// The codemod and the recipes that it runs in. An ignore comment may name any of them.
    pub codemods: &'a [Arc<str>],
    /// The modules in which the run looks for sites.
    pub reached: &'a BTreeSet<FolderId>,
    /// The modules whose versions must stay as they are, each with the site that keeps it so.
    pub held: &'a BTreeMap<FolderId, String>,
    /// The module in whose terms the user wrote addresses.
    pub anchor: Option<FolderId>,
}

#[derive(Clone, Default)]
pub(crate) struct Effects {
    pub doubts: Vec<String>,
    pub notes: Vec<String>,
    pub announced: Vec<Announcement>,
    /// Names that the fix takes in a module. Two fixes that take the same one are made in turn.
    pub claims: Vec<(FolderId, String)>,
    /// References that mean nothing after the fix, so no other fix of the same pass may write them.
    pub retired: Vec<String>,
    /// The modules for which the edits are known to be right. A linked file needs all of its own here.
    pub covered: Vec<FolderId>,
}

pub(crate) struct Work<'a> {
    pub view: &'a View<'a>,
    pub bounds: Bounds<'a>,
    pub effects: Effects,
}

/// Edits that are made together, to documents as they now stand.
#[derive(Default)]
pub(super) struct Edits<'a> {
    edits: Vec<(&'a Document, Edit)>,
    /// A JSON file that would get more than a new name.
    restructured_json: Option<&'a Document>,
}

impl<'a> Edits<'a> {
    /// Edits the document of `node`.
    pub fn add(&mut self, node: Node<'a>, edits: impl IntoIterator<Item = Edit>) {
        for edit in edits {
            self.restructured_json =
                self.restructured_json.or(Some(node.document()).filter(|document| document.is_json()));
            self.edits.push((node.document(), edit));
        }
    }

    pub fn replace(&mut self, node: Node<'a>, text: String) {
        self.add(node, (node.text() != text).then(|| Edit::replace(node.span(), text)));
    }

    /// Swaps plain text that needs no escaping, which is as safe in JSON as in HCL.
    pub fn retype(&mut self, document: &'a Document, span: Span, text: &str) {
        if span.of(document.text()) != text {
            self.edits.push((document, Edit::replace(span, text)));
        }
    }

    /// Changes a name, a label or a quoted key.
    pub fn rename(&mut self, name: Node<'a>, to: &str) {
        self.retype(name.document(), name.inside_quotes(), to);
    }

    /// Removes items, which may be in several documents, in one of the ways of [`crate::syntax::edit`].
    pub fn remove(&mut self, items: &[Node<'a>], how: fn(&[Node<'a>]) -> Vec<Edit>) {
        for together in items.chunk_by(|one, other| one.document().path() == other.document().path()) {
            self.add(together[0], how(together));
        }
    }

    pub fn is_empty(&self) -> bool {
        self.edits.is_empty()
    }
}

/// Where a node is, for a message.
pub(super) fn at(node: Node<'_>) -> String {
    let line = Span::new(0, node.span().start).of(node.document().text()).matches('\n').count() + 1;
    format!("{}:{line}", node.document().path())
}

fn push_new<T: PartialEq>(list: &mut Vec<T>, entry: T) {
    if !list.contains(&entry) {
        list.push(entry);
    }
}

impl<'a> Work<'a> {
    pub fn doubt(&mut self, assumption: impl Into<String>) {
        push_new(&mut self.effects.doubts, assumption.into());
    }

    /// Makes the fix unsafe for each call that it would affect, if that call's computed source led to `module`.
    pub(super) fn doubt_calls(&mut self, module: Module<'a>, is_affected: impl Fn(Module<'a>, Node<'a>) -> bool) {
        for (_, call) in module.doubtful_calls().into_iter().filter(|(caller, call)| is_affected(*caller, *call)) {
            self.doubt(format!(
                "the computed source of the call at {} does not lead to {}",
                at(call),
                module.described()
            ));
        }
    }

    pub fn note(&mut self, advice: impl Into<String>) {
        push_new(&mut self.effects.notes, advice.into());
    }

    pub fn announce(&mut self, module: Module<'a>, address: &Address) {
        push_new(
            &mut self.effects.announced,
            Announcement { module: module.path().to_owned(), address: address.reference() },
        );
    }

    pub fn cover(&mut self, module: Module<'a>) {
        push_new(&mut self.effects.covered, module.id);
    }

    pub(super) fn claim(&mut self, module: Module<'a>, name: impl ToString) {
        self.effects.claims.push((module.id, name.to_string()));
    }

    /// `node` after the edits so far.
    pub(super) fn fresh(&self, node: Node<'a>) -> Done<Node<'a>> {
        self.view.refresh(node).ok_or_else(|| format!("an earlier step of this fix removed the code at {}", at(node)))
    }

    /// Refuses where no version of Terraform that the module admits has a feature.
    pub(super) fn needs_terraform(&self, module: Module<'a>, version: &str, feature: &str) -> Done {
        let wanted = Constraint::parse(&format!(">= {version}")).map(|constraint| constraint.range());
        match wanted.and_then(|wanted| module.admitted(TERRAFORM).satisfies(&wanted)) {
            Some(false) => Err(format!("{feature} needs Terraform {version}, which `required_version` rules out")),
            _ => Ok(()),
        }
    }

    pub(super) fn apply(&mut self, edits: Edits<'a>) -> Done {
        if let Some(json) = edits.restructured_json {
            return Err(format!("{} is JSON, where only names are rewritten; make this change by hand", json.path()));
        }
        let mut by_file: BTreeMap<_, Vec<_>> = BTreeMap::new();
        for (document, edit) in edits.edits {
            self.check_writable(document, edit.span)?;
            by_file.entry(document.path()).or_default().push(edit);
        }
        for (path, edits) in by_file {
            let patch = Patch::new(edits).ok_or_else(|| format!("this takes two edits to the same code in {path}"))?;
            self.view.stage(path.clone(), patch);
        }
        Ok(())
    }

    pub(super) fn edit(&mut self, node: Node<'a>, changes: impl IntoIterator<Item = Edit>) -> Done {
        let mut edits = Edits::default();
        edits.add(node, changes);
        self.apply(edits)
    }

    fn check_writable(&self, document: &'a Document, span: Span) -> Done {
        let repository = self.view.repository();
        let obstacle = match repository.file_at(document.path()).map(|id| repository.file(id).access) {
            Some(Access::Ignored) => "is ignored by git",
            Some(Access::Excluded) => "is excluded",
            Some(Access::Outside) => "is outside the repository",
            _ if is_ignored(document, span, self.bounds.codemods) => "has a tfmod:ignore comment there",
            _ if !self.view.is_current(document) => "was changed by an earlier step of this fix",
            _ => return Ok(()),
        };
        Err(format!("this needs a change in {}, which {obstacle}", document.path()))
    }
}
