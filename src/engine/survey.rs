//! Tries one rule in one module, against a repository that does not change meanwhile.

use std::collections::BTreeSet;
use std::sync::Arc;

use super::select;
use super::site::{Admitted, Runner, doubt_about};
use crate::codemod::rule::{Action, Rule};
use crate::codemod::{Call, Catalogue};
use crate::finding::{FileEdit, Fix, Verdict};
use crate::pattern::{Filler, Holes, Scope, evaluate};
use crate::syntax::{Document, Kind, Node};
use crate::terraform::{FileId, FolderId, Module, Problem, Repository, Role, View, paths};
use crate::text::{self, Span};
use crate::verbs::{Bounds, Effects, Site, Verb, Work, bump, ignored_at, is_ignored};

/// A place in a file as it stood when a rule looked at it.
#[derive(Clone)]
pub(super) struct Spot {
    pub path: Arc<str>,
    pub text: Arc<str>,
    pub span: Span,
}

/// What a rule made of one site. A verdict of `Fixed` is so far only a proposal.
#[derive(Clone)]
pub(super) struct Draft {
    pub module: FolderId,
    pub spot: Spot,
    pub message: String,
    pub verdict: Verdict,
    pub effects: Effects,
}

#[derive(Default)]
pub(super) struct Survey {
    pub drafts: Vec<Draft>,
    /// If there are any, no draft has a fix.
    pub problems: BTreeSet<Problem>,
    pub has_site: bool,
}

pub(super) struct Task<'t> {
    pub repository: &'t Repository,
    pub earlier: Option<&'t Repository>,
    pub call: &'t Call,
    pub rule: &'t Rule,
    pub holes: Holes<'t>,
    pub bounds: Bounds<'t>,
}

impl Task<'_> {
    pub fn survey(&self, folder: FolderId, files: &[FileId]) -> Survey {
        let (view, earlier) = (View::new(self.repository), self.earlier.map(View::new));
        let mut survey = Survey::default();
        let folder = view.module(folder);
        let Some(module) = (if self.rule.files == Role::Variables { folder.nearest_module() } else { Some(folder) })
        else {
            return survey;
        };
        let (runner, whole) =
            (Runner { codemod: &self.call.codemod, earlier: earlier.as_ref() }, Site::of_module(module));
        if runner.rules_out(self.rule, &whole, &self.holes) {
            return survey;
        }
        let files = files.iter().filter(|_| !self.rule.is_for_whole_module());
        let is_owned = |document: &&Document| {
            self.rule.files != Role::Variables || module.owns_tfvars(folder, folder.name_of(document), document)
        };
        let documents: Vec<_> = files.filter_map(|id| view.document(*id)).filter(is_owned).collect();
        for candidate in select::candidates(self.rule, &whole, &self.holes, &documents) {
            for admitted in runner.admit(self.rule, &candidate) {
                let Some(place) = self.place(&candidate.0, &admitted.holes) else { continue };
                let start = place.span().start;
                if !is_ignored(place.document(), Span::new(start, start + 1), self.bounds.codemods) {
                    survey.has_site |= candidate.0.scope.is_some();
                    let Some(draft) = self.attempt(runner, &candidate.0, place, admitted) else { continue };
                    // Each use of an item needs its own edit by hand.
                    let others = if matches!(draft.verdict, Verdict::Unfixed(_)) && self.rule.only_reports() {
                        candidate.0.places()
                    } else {
                        Vec::new()
                    };
                    let draft = Draft { module: folder.id, ..draft };
                    survey.drafts.extend(
                        others
                            .into_iter()
                            .filter(|other| *other != place)
                            .map(|other| Draft { spot: spot(other), ..draft.clone() }),
                    );
                    survey.drafts.push(draft);
                }
            }
        }
        survey.has_site |= !survey.drafts.is_empty();
        // A file that does not parse may hold anything, so nothing is said of its module.
        if !survey.drafts.is_empty() {
            module.documents().for_each(drop);
        }
        survey.problems = view.take_problems();
        if let Some(problem) = survey.problems.first() {
            let is_own = |problem: &Problem| {
                self.repository.file_at(&problem.path).is_none_or(|id| {
                    self.repository.file(id).folders.iter().any(|own| [folder.id, module.id].contains(own))
                })
            };
            let is_stopped = survey.problems.iter().any(is_own);
            survey.drafts.retain(|draft| !is_stopped && draft.verdict != Verdict::Note);
            for draft in &mut survey.drafts {
                draft.verdict =
                    Verdict::Unfixed(Some(format!("this depends on {}, which cannot be used", problem.path)));
                draft.effects = Effects::default();
            }
        }
        survey
    }

    /// Where a site is reported. A module is reported at what the verb is about, or else at its first block.
    fn place<'a>(&'a self, site: &Site<'a>, holes: &Holes<'a>) -> Option<Node<'a>> {
        let filler = Filler { holes, is_never_null: &|_| false };
        match &self.rule.action {
            Action::Verb(verb) => match &**verb {
                Verb::BumpProvider { provider, .. } => {
                    return bump::constraint_of(site.module, filler.plain(evaluate(provider.node(), &filler)).text()?);
                }
                Verb::BumpModule { .. } => {
                    return ["version", "source"]
                        .iter()
                        .find_map(|name| site.module.attribute(site.scope?, name))
                        .or(site.scope);
                }
                _ => {}
            },
            Action::Nothing | Action::Use(..) => {}
        }
        site.place().or_else(|| first_block(site.module))
    }

    /// An address through one call must not change what other calls of the module get.
    fn other_caller(&self, module: Module<'_>) -> Option<String> {
        let anchor = self.bounds.anchor?;
        let between = std::iter::successors(Some(module), |inner| inner.callers().first().map(|call| call.caller));
        let calls = between
            .take_while(|inner| inner.id != anchor)
            .take(module.ancestry().len())
            .map(Module::callers)
            .find(|calls| calls.len() > 1)?;
        let shown: Vec<_> = calls.iter().map(|call| call.shown()).collect();
        Some(format!("this would change {} alike; to do that, run it in {}", shown.join(" and "), module.shown()))
    }

    /// A name in an ignore comment that is no built-in's, and nearly that of this codemod.
    fn misspelt_ignore<'a>(&self, place: Node<'a>) -> Option<&'a str> {
        let mut names = ignored_at(place.document(), Span::new(place.span().start, place.span().start + 1)).flatten();
        names.find(|name| {
            text::nearest(name, self.bounds.codemods).is_some() && !Catalogue::built_in_names().contains(name)
        })
    }

    fn attempt<'a>(
        &'a self,
        runner: Runner<'a>,
        site: &Site<'a>,
        place: Node<'a>,
        admitted: Admitted<'a>,
    ) -> Option<Draft> {
        let view = site.module.view;
        let mut work = Work { view, bounds: self.bounds, effects: Effects::default() };
        let is_advice = self.rule.only_reports() && admitted.message.is_none() && admitted.note.is_some();
        let mut message = admitted.message.clone().unwrap_or_else(|| self.call.codemod.summary.clone());
        let verdict = if is_advice {
            message = admitted.note.filter(|_| admitted.objection.is_none())?;
            Verdict::Note
        } else if !view.is_shared(place.document()) {
            work.note("the file is ignored by git, so it is left alone");
            Verdict::Note
        } else if self.rule.only_reports() {
            work.effects.notes.extend(admitted.note);
            Verdict::Unfixed(admitted.objection)
        } else {
            let mut admitted = admitted;
            admitted.objection = self.other_caller(site.module).or(admitted.objection);
            let start = view.mark();
            work.cover(site.module);
            if let Some(name) = self.misspelt_ignore(place) {
                work.doubt(format!("`tfmod:ignore {name}` is not meant for this codemod"));
            }
            let done = runner.act(&mut work, self.rule, site, admitted).map(|()| edits(view));
            view.roll_back(start);
            match done {
                Ok(edits) if edits.is_empty() => return None,
                Ok(edits) => {
                    let own = self.call.is_doubted.then(|| doubt_about(&self.call.codemod));
                    let doubts = std::mem::take(&mut work.effects.doubts).into_iter().chain(own).collect();
                    Verdict::Fixed(Fix { edits, doubts, announced: std::mem::take(&mut work.effects.announced) })
                }
                Err(reason) => {
                    work.effects = Effects::default();
                    Verdict::Unfixed(Some(reason))
                }
            }
        };
        Some(Draft { module: site.module.id, spot: spot(place), message, verdict, effects: work.effects })
    }
}

fn first_block(module: Module<'_>) -> Option<Node<'_>> {
    let main = module.documents().find(|document| module.name_of(document) == "main.tf");
    main.or_else(|| module.documents().next()).map(|document| document.root().child(0).unwrap_or(document.root()))
}

fn spot(place: Node<'_>) -> Spot {
    let document = place.document();
    let is_value = Role::of(paths::name(document.path())) == Some(Role::Variables);
    let header = place.labels().last().or(place.name_node()).filter(|_| place.kind() == Kind::Block);
    let span = match place.top().name_node().filter(|_| is_value) {
        Some(key) => key.span(),
        None if is_value => Span::at(0),
        None => Span::new(place.span().start, header.unwrap_or(place).span().end),
    };
    Spot { path: document.path().clone(), text: document.shared_text().clone(), span }
}

fn edits(view: &View<'_>) -> Vec<FileEdit> {
    let edit = |(path, patch): (Arc<str>, _)| FileEdit {
        base: view.original(&path).map(|document| document.shared_text().clone()),
        path,
        patch,
    };
    let changes =
        |edit: &FileEdit| edit.patch.edits().iter().any(|change| change.span.of(edit.base_text()) != change.text);
    view.patches().into_iter().map(edit).filter(changes).collect()
}
