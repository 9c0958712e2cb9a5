//! Turns what the model finds wrong with a module into findings.

use super::collect::{Collected, Collector};
use super::context::RuleContext;
use super::pending::{PendingFinding, Review, Status};
use crate::pattern::Holes;
use crate::terraform::diagnose::{Diagnostic, validate};
use crate::terraform::{Access, FileKind, Problem, paths};
use crate::text::Span;
use crate::verbs::{Effects, Site, is_ignored};

impl Collector<'_> {
    pub fn validate<'a>(&'a self, context: RuleContext<'a>, whole: &Site<'a>, holes: &Holes<'a>) -> Collected {
        let module = whole.module;
        let mut collected = Collected::default();
        if !module.is_module() || context.check_guards(self.instance.rule, whole, holes).is_none() {
            return collected;
        }
        collected.has_site = true;
        let diagnostics = validate(module);
        collected.problems = module.overlay.take_problems();
        // Code that does not parse may declare anything.
        let is_code = |problem: &Problem| FileKind::of(paths::name(&problem.path)) == Some(FileKind::Configuration);
        if collected.problems.iter().any(is_code) {
            return collected;
        }
        for Diagnostic { place, message, notes, .. } in diagnostics {
            let Some(id) = self.repository.file_at(&place.path) else { continue };
            let Some(document) = module.overlay.document(id) else { continue };
            let first_byte = Span::new(place.span.start, place.span.start + 1);
            if self.repository.file(id).access != Access::Writable || is_ignored(document, first_byte, self.run.codemods) {
                continue;
            }
            collected.findings.push(PendingFinding {
                codemod: self.instance.codemod().clone(),
                module: module.id,
                place,
                message,
                status: Status::Unfixed(None),
                effects: Effects { notes, ..Effects::default() },
                review: Review::Done,
                constrained: Vec::new(),
            });
        }
        collected
    }
}
