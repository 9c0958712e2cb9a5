//! The engine's read-only entry: one rule's findings and fixes in one module. The repository does not change.

use std::collections::BTreeSet;

use super::constraints::{self, Conflicts};
use super::context::{Match, RuleContext, plan_change};
use super::pending::{Decision, PendingFinding, Review, Status};
use super::rule_instance::RuleInstance;
use super::{second_opinion, select};
use crate::codemod::Catalogue;
use crate::codemod::rule::Action;
use crate::finding::{FileEdit, holds_values};
use crate::pattern::Holes;
use crate::reason::{FileRange, Refusal, listed, reason};
use crate::syntax::{Document, Node};
use crate::terraform::{FileId, FileKind, FolderId, Module, Overlay, Problem, Repository};
use crate::text::{self, Span};
use crate::verbs::{Effects, FixBuilder, RunScope, Site, ignored_at, is_ignored};

/// Runs one rule in any module that it is asked about.
pub(super) struct Collector<'c> {
    pub repository: &'c Repository,
    pub earlier: Option<&'c Repository>,
    pub instance: &'c RuleInstance<'c>,
    pub run: RunScope<'c>,
    pub conflicts: &'c Conflicts,
}

#[derive(Default)]
pub(super) struct Collected {
    pub findings: Vec<PendingFinding>,
    /// The files that were needed and could not be used. If there are any, no finding has a fix.
    pub problems: BTreeSet<Problem>,
    pub has_site: bool,
    pub unmet_version: Option<PassedOver>,
}

/// A place that would be a site with another version.
pub(super) struct PassedOver {
    pub needed: String,
    pub place: FileRange,
}

impl Collector<'_> {
    /// Looks for sites in `files`, which `folder` lists.
    pub fn collect_fixes(&self, folder: FolderId, files: &[FileId]) -> Collected {
        let rule = self.instance.rule;
        let overlay = Overlay::new(self.repository);
        let earlier = self.earlier.map(Overlay::new);
        let folder = overlay.module(folder);
        let mut collected = Collected::default();
        let module = if rule.files == FileKind::Variables { folder.nearest_module() } else { Some(folder) };
        let Some(module) = module else { return collected };

        let context = RuleContext { codemod: &self.instance.call.codemod, earlier: earlier.as_ref(), trace: None };
        let holes = Holes::new(&self.instance.given);
        let whole = Site::of_module(module);
        if context.rules_out(rule, &whole, &holes) {
            return collected;
        }
        if matches!(rule.action, Action::Validate) {
            return self.validate(context, &whole, &holes);
        }
        let version_guards = self.instance.version_guards();
        for candidate in select::candidates(rule, &whole, &holes, &self.documents(folder, module, files)) {
            let matches = context.matches(rule, &candidate);
            if matches.is_empty()
                && !version_guards.is_empty()
                && collected.unmet_version.is_none()
                && let Some(guard) = context.unmet_version(rule, &version_guards, &candidate)
                && let Some(place) = rule.place(&candidate.site, &candidate.holes)
            {
                let needed = format!("{} {}", guard.provider, guard.constraint);
                collected.unmet_version = Some(PassedOver { needed, place: headline(place) });
            }
            for found in matches {
                let site = &candidate.site;
                let Some(place) = rule.place(site, &found.holes) else { continue };
                if is_ignored(place.document(), first_byte(place), self.run.codemods) {
                    continue;
                }
                collected.has_site |= site.scope.is_some();
                let Some(mut finding) = self.attempt(context, site, place, found) else { continue };
                finding.module = folder.id;
                if rule.only_reports() && !finding.is_note() {
                    // Each use of an item needs its own edit by hand.
                    for other in site.places().into_iter().filter(|other| *other != place) {
                        collected.findings.push(PendingFinding { place: headline(other), ..finding.clone() });
                    }
                }
                collected.findings.push(finding);
            }
        }
        if !collected.findings.is_empty() {
            collected.has_site = true;
            // A file that does not parse may hold anything, so nothing is said of a module that has one.
            module.parse_all();
        }
        collected.problems = overlay.take_problems();
        self.withdraw_if_unreadable(&mut collected, [folder.id, module.id]);
        for finding in &mut collected.findings {
            constraints::check(&overlay, finding, self.conflicts);
        }
        second_opinion::review(&overlay, &mut collected.findings, second_opinion::Sharers::Covered);
        collected
    }

    pub fn documents<'a>(&self, folder: Module<'a>, module: Module<'a>, files: &[FileId]) -> Vec<&'a Document> {
        let rule = self.instance.rule;
        if rule.is_for_whole_module() {
            return Vec::new();
        }
        let mut documents = Vec::new();
        for id in files {
            let file = self.repository.file(*id);
            if file.kind == rule.files || file.kind == FileKind::Test {
                documents.extend(folder.overlay.document(*id));
            } else {
                documents.extend(module.supplied_documents().filter(|generated| *generated.path() == file.path));
            }
        }
        if rule.files == FileKind::Variables {
            documents.retain(|document| module.owns_tfvars(folder, folder.name_of(document), document));
        }
        documents
    }

    /// What was concluded without a file is void. A problem in the module's own files speaks for itself.
    fn withdraw_if_unreadable(&self, collected: &mut Collected, own_folders: [FolderId; 2]) {
        let Some(first) = collected.problems.first() else { return };
        let is_own = |problem: &Problem| match self.repository.file_at(&problem.path) {
            Some(id) => self.repository.file(id).folders.iter().any(|folder| own_folders.contains(folder)),
            None => true,
        };
        if collected.problems.iter().any(is_own) {
            collected.findings.clear();
        }
        collected.findings.retain(|finding| !finding.is_note());
        for finding in &mut collected.findings {
            finding.refuse(reason!("this depends on ", first.path, ", which cannot be used; mend that file first"));
            finding.effects = Effects::default();
        }
    }

    /// `None` if there is nothing to say of the site.
    pub fn attempt<'a>(
        &'a self,
        context: RuleContext<'a>,
        site: &Site<'a>,
        place: Node<'a>,
        found: Match<'a>,
    ) -> Option<PendingFinding> {
        let RuleInstance { rule, call, .. } = self.instance;
        let overlay = site.module.overlay;
        let problem = || match &rule.action {
            Action::Verb(verb) => verb.problem(site, &found.holes),
            _ => None,
        };
        let mut finding = PendingFinding {
            codemod: call.codemod.name.clone(),
            module: site.module.id,
            place: headline(place),
            message: found.message.clone().or_else(problem).unwrap_or_else(|| call.codemod.summary.clone()).into(),
            status: Status::Note,
            effects: Effects::default(),
            review: Review::Due,
            constrained: Vec::new(),
        };
        let is_advice = rule.only_reports() && found.message.is_none() && found.note.is_some();
        if is_advice {
            if found.refusal.is_some() {
                return None;
            }
            finding.message = found.note?.into();
        } else if !overlay.is_shared(place.document()) {
            finding.effects.notes.push("the file is ignored by git, so it is left alone".into());
        } else if rule.only_reports() {
            finding.effects.notes.extend(found.note.map(Into::into));
            finding.status = Status::Unfixed(found.refusal);
        } else {
            let scratch = overlay.scratch();
            let site = &Site { module: scratch.module(site.module.id), ..site.clone() };
            match self.build_fix(context, site, place, found) {
                Ok(mut effects) => match (edits(&scratch), effects.unsettled.take()) {
                    (edits, Some(reason)) if edits.is_empty() => finding.refuse(reason),
                    (edits, _) => {
                        finding.effects = effects;
                        finding.status = Status::HasFix { edits, decision: Decision::Make };
                    }
                },
                Err(refusal) => finding.refuse(refusal),
            }
            for related in finding.related_places() {
                *related = scratch.before_edits(related);
            }
            overlay.absorb_problems(&scratch);
            if matches!(finding.status, Status::HasFix { .. }) && !finding.has_fix() {
                return None;
            }
        }
        Some(finding)
    }

    /// Leaves the fix's edits in the overlay.
    fn build_fix<'a>(
        &'a self,
        context: RuleContext<'a>,
        site: &Site<'a>,
        place: Node<'a>,
        found: Match<'a>,
    ) -> Result<Effects, Refusal> {
        let RuleInstance { rule, call, .. } = self.instance;
        self.check_single_route(site.module)?;
        let mut fix = FixBuilder { overlay: site.module.overlay, run: self.run, effects: Effects::default() };
        fix.cover(site.module);
        if let Some(name) = self.misspelt_ignore(place) {
            fix.assume(format!("`tfmod:ignore {name}` is not meant for this codemod"));
        }
        context.apply(&mut fix, rule, site, found)?;
        if call.is_doubted {
            fix.assume(plan_change(&call.codemod));
        }
        Ok(fix.effects)
    }

    /// An address through one call must not change what other calls of the module get.
    fn check_single_route(&self, module: Module<'_>) -> Result<(), Refusal> {
        let Some(anchor) = self.run.anchor else { return Ok(()) };
        let mut seen = BTreeSet::new();
        let mut inner = module;
        while inner.id != anchor && seen.insert(inner.id) {
            match &inner.callers()[..] {
                [] => break,
                [only] => inner = only.caller,
                several => {
                    return Err(reason!(
                        "this would change these calls alike: ",
                        listed(several.iter().map(|call| call.shown())),
                        "; to do that, run it in ",
                        module.shown()
                    ));
                }
            }
        }
        Ok(())
    }

    /// A name in an ignore comment that is no built-in's, and nearly that of this codemod.
    fn misspelt_ignore<'a>(&self, place: Node<'a>) -> Option<&'a str> {
        let mut names = ignored_at(place.document(), first_byte(place)).flatten();
        names.find(|name| {
            text::nearest(name, self.run.codemods).is_some() && !Catalogue::built_in_names().contains(name)
        })
    }
}

pub(super) fn first_byte(node: Node<'_>) -> Span {
    Span::new(node.span().start, node.span().start + 1)
}

/// The part of a node that a report underlines: a block's header, or only the key in a file of values.
pub(super) fn headline(place: Node<'_>) -> FileRange {
    let mut range = FileRange::headline(place);
    if holds_values(&range.path) {
        range.span = place.top().name_node().map_or(Span::at(0), Node::span);
    }
    range
}

/// What the overlay changes, leaving out files whose edits put back the same text.
fn edits(overlay: &Overlay<'_>) -> Vec<FileEdit> {
    let mut edits = Vec::new();
    for (path, patch) in overlay.patches() {
        let base = overlay.original(&path).map(|document| document.shared_text().clone());
        let file = FileEdit { path, base, patch };
        if file.patch.edits().iter().any(|edit| edit.span.of(file.base_text()) != edit.text) {
            edits.push(file);
        }
    }
    edits
}
