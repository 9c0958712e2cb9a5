//! Explains what a rule makes of one line, as the repository stands when the rule's turn comes.

use super::change_set::{ChangeSet, Locator, Version};
use super::collect::{Collector, first_byte, headline};
use super::context::RuleContext;
use super::options::Question;
use super::pending::PendingFinding;
use super::trace::Trace;
use super::{second_opinion, select};
use crate::codemod::rule::Action;
use crate::finding::{Explanation, Reach};
use crate::pattern::Holes;
use crate::reason::FileRange;
use crate::syntax::{Document, Kind, Node};
use crate::terraform::{FileId, FileKind, FolderId, Overlay, Repository};
use crate::text::{self, Span};
use crate::verbs::{Site, Subject, is_ignored};

/// The code on the line that is asked about, in the text that the run started with.
#[derive(Clone)]
pub(super) struct AskedLine {
    pub file: FileId,
    range: FileRange,
}

impl AskedLine {
    pub fn find(repository: &Repository, Question { file, line }: Question) -> Option<Self> {
        let overlay = Overlay::new(repository);
        let document = overlay.document(file)?;
        let source = document.text();
        let start: usize = source.split_inclusive('\n').take(line.checked_sub(1)?).map(str::len).sum();
        let whole = Span::new(start, text::line_end(source, start)).of(source);
        let indentation = whole.len() - whole.trim_start().len();
        let span = Span::new(start + indentation, start + indentation + whole.trim().len());
        let range = FileRange { path: document.path().clone(), text: document.shared_text().clone(), span };
        (start < source.len()).then_some(Self { file, range })
    }
}

impl Collector<'_> {
    pub fn explain(&self, asked: &AskedLine, changes: &ChangeSet) -> Vec<Explanation> {
        let mut reaches = Vec::new();
        for folder in &self.repository.file(asked.file).folders {
            reaches.extend(self.reaches(*folder, asked, changes).unwrap_or_default());
        }
        if reaches.is_empty() {
            reaches.push(Reach::Elsewhere);
        }
        let codemod = &self.instance.call.codemod;
        let rule = codemod.place_of(self.instance.rule);
        reaches
            .into_iter()
            .map(|reach| Explanation { codemod: codemod.name.clone(), rule: rule.clone(), reach })
            .collect()
    }

    fn reaches(&self, folder: FolderId, asked: &AskedLine, changes: &ChangeSet) -> Option<Vec<Reach>> {
        let rule = self.instance.rule;
        let trace = Trace::default();
        let overlay = Overlay::new(self.repository);
        let earlier = self.earlier.map(Overlay::new);
        let folder = overlay.module(folder);
        let module = if rule.files == FileKind::Variables { folder.nearest_module()? } else { folder };
        if self.instance.only_module().is_some_and(|only| only != module.id) {
            return None;
        }
        let line =
            Line { document: overlay.document(asked.file)?, span: changes.follow(&asked.range, Version::Latest).span };
        // A site is reported at its readers too, and those may be in any file of the module.
        let mut files: Vec<_> = folder.files(rule.files).map(|(_, id)| id).collect();
        if !files.contains(&asked.file) {
            files.push(asked.file);
        }
        let context =
            RuleContext { codemod: &self.instance.call.codemod, earlier: earlier.as_ref(), trace: Some(&trace) };
        let holes = Holes::new(&self.instance.given);
        let mut locator = Locator::new(changes, Version::Original);
        if matches!(rule.action, Action::Validate) {
            let mut findings = self.collect_fixes(folder.id, &files).findings;
            let is_on_line =
                |place: &FileRange| line.span.holds(place.span.start) && place.path == *line.document.path();
            findings.retain(|finding| is_on_line(&finding.place));
            let selected = |finding: PendingFinding| {
                let finding = Box::new(finding.finish(&mut locator));
                Reach::Selected { place: finding.location.clone(), trace: Vec::new(), finding: Some(finding) }
            };
            return Some(findings.into_iter().map(selected).collect());
        }

        let mut reaches = Vec::new();
        let documents = self.documents(folder, module, &files);
        for candidate in select::candidates(rule, &Site::of_module(module), &holes, &documents) {
            let site = &candidate.site;
            if !line.is_part_of(site) {
                continue;
            }
            for holes in context.tries(rule, &candidate) {
                let Some(place) = rule.place(site, &holes).or_else(|| site.reported_at()) else { continue };
                let mut finding = None;
                if let Some(found) = context.check_guards(rule, site, &holes) {
                    if is_ignored(place.document(), first_byte(place), self.run.codemods) {
                        trace.say("a `tfmod:ignore` comment keeps the rule from this place".to_owned());
                    } else if rule.place(site, &found.holes).is_some() {
                        finding = self.attempt(context, site, place, found);
                    }
                }
                second_opinion::review(&overlay, finding.as_mut_slice(), second_opinion::Sharers::All);
                let finding = finding.map(|finding| Box::new(finding.finish(&mut locator)));
                reaches.push(Reach::Selected {
                    place: locator.location(&headline(place)),
                    trace: trace.take(),
                    finding,
                });
            }
        }
        let is_for_file = documents.iter().any(|document| document.path() == line.document.path());
        let blocks = select::blocks_in(rule, module, line.document, &holes);
        if reaches.is_empty()
            && is_for_file
            && blocks.into_iter().any(|block| block.kind() != Kind::File && line.touches(block))
        {
            reaches.push(Reach::InBlock);
        }
        Some(reaches)
    }
}

#[derive(Clone, Copy)]
struct Line<'a> {
    document: &'a Document,
    span: Span,
}

impl<'a> Line<'a> {
    fn touches(self, node: Node<'a>) -> bool {
        node.document().path() == self.document.path()
            && node.span().start <= self.span.end
            && self.span.start < node.span().end
    }

    /// A block's first line stands for all that is in the block, and any line for its module.
    fn is_part_of(self, site: &Site<'a>) -> bool {
        let Some(scope) = site.scope else { return true };
        let opens = |block: Node<'a>| {
            block.kind() == Kind::Block && self.touches(block) && self.span.start <= block.span().start
        };
        let mut places = site.places();
        if matches!(site.subject, Subject::Item(..)) && opens(scope) {
            places.push(scope);
        }
        places.into_iter().any(|place| self.touches(place) || place.ancestors().any(opens))
    }
}
