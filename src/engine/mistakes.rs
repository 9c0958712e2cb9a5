//! Turns what the model finds wrong with a module into findings.

use super::collect::{Collected, Collector};
use super::context::RuleContext;
use super::pending::{PendingFinding, Review, Status};
use crate::pattern::Holes;
use crate::terraform::diagnose::{Diagnostic, Validation, validate};
use crate::terraform::{Access, FileKind, Module, Problem, paths};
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
        let Validation { errors, latent } = validate(module);
        collected.problems = module.overlay.take_problems();
        // Code that does not parse may declare anything.
        let is_code = |problem: &Problem| FileKind::of(paths::name(&problem.path)) == Some(FileKind::Configuration);
        if collected.problems.iter().any(is_code) {
            return collected;
        }
        collected
            .findings
            .extend(errors.into_iter().filter_map(|error| self.finding(module, error, Status::Unfixed(None))));
        collected.findings.extend(latent.into_iter().filter_map(|mistake| self.finding(module, mistake, Status::Note)));
        collected
    }

    fn finding(&self, module: Module<'_>, diagnostic: Diagnostic, status: Status) -> Option<PendingFinding> {
        let Diagnostic { place, message, notes, .. } = diagnostic;
        let id =
            self.repository.file_at(&place.path).filter(|id| self.repository.file(*id).access == Access::Writable)?;
        let first_byte = Span::new(place.span.start, place.span.start + 1);
        if is_ignored(module.overlay.document(id)?, first_byte, self.run.codemods) {
            return None;
        }
        Some(PendingFinding {
            codemod: self.instance.codemod().clone(),
            module: module.id,
            place,
            message,
            status,
            effects: Effects { notes, ..Effects::default() },
            review: Review::Done,
            constrained: Vec::new(),
        })
    }
}
