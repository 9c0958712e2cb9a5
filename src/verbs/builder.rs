//! One fix in the making: its edits, and what comes with them.

use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::sync::Arc;

use super::heredoc::in_heredoc;
use super::ignore::is_ignored;
use crate::finding::Announcement;
use crate::reason::{FileRange, Reason, Refusal, reason};
use crate::syntax::{Document, Node};
use crate::terraform::flow::{self, Reader};
use crate::terraform::paths::FolderMove;
use crate::terraform::{
    Access, Address, Cause, Constraint, FolderId, Module, Overlay, Partial, TERRAFORM, Unseen, is_encrypted,
    is_generated,
};
use crate::text::{Edit, Patch, Span};

/// What a verb knows of the run.
#[derive(Clone, Copy)]
pub(crate) struct RunScope<'a> {
    /// The codemod and the recipes that it runs in. An ignore comment may name any of them.
    pub codemods: &'a [Arc<str>],
    /// The modules in which the run looks for sites.
    pub folders: &'a BTreeSet<FolderId>,
    /// The modules whose versions must stay as they are, each with the site that keeps it so.
    pub held: &'a BTreeMap<FolderId, FileRange>,
    /// The module in whose terms the user wrote addresses.
    pub anchor: Option<FolderId>,
    /// Whether the user has consented to raising a written `<` or `<=`.
    pub lifts_limits: bool,
}

#[derive(Clone, Default)]
pub(crate) struct Effects {
    pub assumptions: Vec<Reason>,
    pub notes: Vec<Reason>,
    /// What the fix leaves undone. That makes it unsafe, and once it is made each is a finding of its own.
    pub leftovers: Vec<Leftover>,
    /// Whether it only gives a module its first constraint, which is needless if the run finds nothing else there.
    pub only_adds_floor: bool,
    /// The provider whose constraint it raises, if it does no more.
    pub raised_provider: Option<String>,
    pub announced: Vec<Announcement>,
    /// Names that the fix takes in a module. Two fixes that take the same one are made in turn.
    pub claims: Vec<Claim>,
    /// References that mean nothing after the fix, so no other fix of the same pass may write them.
    pub retired: Vec<String>,
    /// The modules for which the edits are known to be right. A linked file needs all of its own here.
    pub covered: Vec<FolderId>,
    /// Whether it writes a codemod's template, whose names it does not have to declare.
    pub uses_template: bool,
    /// Why the site is not known to be in order, should the fix come to no edit at all.
    pub unsettled: Option<Reason>,
    pub folder_move: Option<FolderMove>,
}

#[derive(Clone, PartialEq)]
pub(crate) struct Leftover {
    pub place: FileRange,
    pub message: Reason,
}

#[derive(Clone, PartialEq, Eq, Hash)]
pub(crate) struct Claim {
    module: FolderId,
    name: String,
}

pub(crate) struct FixBuilder<'a> {
    pub overlay: &'a Overlay<'a>,
    pub run: RunScope<'a>,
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
            if self.restructured_json.is_none() && node.document().is_json() {
                self.restructured_json = Some(node.document());
            }
            self.edits.push((node.document(), edit));
        }
    }

    pub fn replace(&mut self, node: Node<'a>, text: String) {
        if node.text() != text {
            self.add(node, [Edit::replace(node.span(), text)]);
        }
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

    pub fn append(&mut self, mut more: Self) {
        self.edits.append(&mut more.edits);
        self.restructured_json = self.restructured_json.or(more.restructured_json);
    }

    pub fn is_empty(&self) -> bool {
        self.edits.is_empty()
    }
}

fn push_new<T: PartialEq>(list: &mut Vec<T>, entry: T) {
    if !list.contains(&entry) {
        list.push(entry);
    }
}

impl<'a> FixBuilder<'a> {
    pub fn assume(&mut self, assumption: impl Into<Reason>) {
        push_new(&mut self.effects.assumptions, assumption.into());
    }

    /// What is in sight. The fix is unsafe if there may be more.
    pub(super) fn assume_complete<T>(&mut self, found: Partial<T>) -> Vec<T> {
        found.seen(|unseen| self.assume(unseen.assumption))
    }

    /// The same for the readers of a provider's attribute. There it is the provider, and not the fix, that decides what
    /// the whole object is, so an object that is only exported or compared is no reason to hold the fix.
    pub(super) fn attribute_readers(&mut self, readers: Partial<Reader<'a>>) -> Vec<Reader<'a>> {
        readers.seen(|Unseen { cause, assumption }| match cause {
            Cause::Opaque | Cause::UncertainOwner => self.assume(assumption),
            Cause::Exported => self.note(reason!("check that ", assumption)),
            Cause::SharedType => {}
        })
    }

    /// Makes the fix unsafe for each call with a computed source that may be of `module`.
    pub(super) fn assume_no_other_caller(&mut self, module: Module<'a>) {
        for call in module.uncertain_calls() {
            self.assume(module.not_called_by(call.node));
        }
    }

    /// For an output that comes or goes: makes the fix unsafe where the callers count or convert all outputs together.
    pub(super) fn assume_outputs_may_change(&mut self, module: Module<'a>, name: &str) {
        for node in flow::whole_uses(module, name) {
            self.assume(reason!(
                "the code at ",
                node,
                ", which takes all outputs together, works with and without `{name}`"
            ));
        }
    }

    pub(super) fn leave(&mut self, place: Node<'a>, message: impl Into<Reason>) {
        // Of an argument only the name is shown, since its value may be a secret.
        let place = if place.value().is_some() { place.name_node().unwrap_or(place) } else { place };
        push_new(&mut self.effects.leftovers, Leftover { place: FileRange::headline(place), message: message.into() });
    }

    pub fn note(&mut self, advice: impl Into<Reason>) {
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
        self.effects.claims.push(Claim { module: module.id, name: name.to_string() });
    }

    /// `node` after the edits so far.
    pub(super) fn fresh(&self, node: Node<'a>) -> Result<Node<'a>, Refusal> {
        self.overlay.refresh(node).ok_or_else(|| {
            reason!("an earlier step of this fix removed the code at ", node, "; make this change by hand")
        })
    }

    /// Refuses where no version of Terraform that the module admits has a feature.
    pub(super) fn needs_terraform(&self, module: Module<'a>, version: &str, feature: &str) -> Result<(), Refusal> {
        let wanted = Constraint::parse(&format!(">= {version}")).map(|constraint| constraint.range());
        match wanted.and_then(|wanted| module.admitted(TERRAFORM).satisfies(&wanted)) {
            Some(false) => Err(reason!(
                "{feature} needs Terraform {version}, which `required_version` rules out; \
                 run `tfmod bump terraform {version}` first"
            )),
            _ => Ok(()),
        }
    }

    pub(super) fn apply(&mut self, edits: Edits<'a>) -> Result<(), Refusal> {
        if let Some(json) = edits.restructured_json {
            return Err(reason!(json.path(), " is JSON, where only names are rewritten; make this change by hand"));
        }
        let mut by_document = BTreeMap::new();
        for (document, edit) in edits.edits {
            self.check_writable(document, edit.span)?;
            by_document.entry((document.path(), document.heredoc())).or_insert((document, Vec::new())).1.push(edit);
        }
        let mut by_file: BTreeMap<_, Vec<_>> = BTreeMap::new();
        for (document, edits) in by_document.into_values() {
            if is_generated(document) {
                self.assume(reason!(
                    document.path(),
                    " is generated, as its header says, and you make the same change in its source"
                ));
            }
            let edits = if document.heredoc().is_some() { in_heredoc(document, edits)? } else { edits };
            by_file.entry(document.path()).or_default().extend(edits);
        }
        for (path, mut edits) in by_file {
            // Several units may lead to one key.
            let mut seen = HashSet::new();
            edits.retain(|edit| edit.span.is_empty() || seen.insert(edit.clone()));
            let patch = Patch::new(edits)
                .ok_or_else(|| reason!("this takes two edits to the same code in {path}; make this change by hand"))?;
            self.overlay.stage(path.clone(), patch);
        }
        Ok(())
    }

    pub(super) fn edit(&mut self, node: Node<'a>, changes: impl IntoIterator<Item = Edit>) -> Result<(), Refusal> {
        let mut edits = Edits::default();
        edits.add(node, changes);
        self.apply(edits)
    }

    fn check_writable(&self, document: &'a Document, span: Span) -> Result<(), Refusal> {
        let repository = self.overlay.repository();
        let obstacle = match repository.file_at(document.path()).map(|id| repository.file(id).access) {
            Some(Access::Ignored) => "is ignored by git; make the change by hand",
            Some(Access::Excluded) => "is excluded; stop excluding it, or make the change by hand",
            Some(Access::Outside) => "is outside the repository; make the change by hand",
            Some(Access::Absent) => "is outside the sparse checkout; add it with `git sparse-checkout add`",
            _ if is_encrypted(document) => "is encrypted with SOPS; make the change by hand",
            _ if is_ignored(document, span, self.run.codemods) => {
                "has a tfmod:ignore comment there; remove the comment to allow the change"
            }
            _ if !self.overlay.is_current(document) => {
                "was changed by an earlier step of this fix; make the change by hand"
            }
            _ => return Ok(()),
        };
        Err(reason!("this needs a change in ", document.path(), ", which {obstacle}"))
    }
}
