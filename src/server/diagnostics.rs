//! Shows the findings of a project's codemods in the open documents.

use std::path::{Path, PathBuf};

use lsp_types::notification::PublishDiagnostics;
use lsp_types::{
    Diagnostic, DiagnosticRelatedInformation, DiagnosticSeverity, NumberOrString, PublishDiagnosticsParams,
};

use super::positions::Positions;
use super::project::{Project, Reach};
use super::session::{Session, described};
use super::transport;
use crate::engine::Observer;
use crate::finding::{Finding, Location, Verdict};
use crate::terraform::{Module, Overlay};
use crate::text::{Span, line_end};

/// Declines every fix, so that each finding is about the text as it is.
struct Onlooker;

impl Observer for Onlooker {
    fn approves(&mut self, _: &dyn Fn() -> Finding) -> bool {
        false
    }
}

impl Session {
    /// Checks the most urgent document. False if none is due.
    pub fn publish_next(&mut self) -> bool {
        let Some(place) = self.due.front().cloned() else { return false };
        self.refresh(&place);
        true
    }

    /// Brings a document's findings up to date, and shows them.
    pub fn refresh(&mut self, place: &Path) {
        if !self.due.iter().any(|other| other == place) {
            return;
        }
        self.due.retain(|other| other != place);
        let findings = self.findings_in(place).unwrap_or_else(|problem| {
            self.warn(problem);
            Vec::new()
        });
        let Some(document) = self.documents.get_mut(place) else { return };
        document.findings = findings;
        let document = &self.documents[place];
        let positions = Positions::new(&document.text, self.client.encoding);
        let mut all: Vec<_> =
            document.findings.iter().map(|finding| self.diagnostic(place, &positions, finding)).collect();
        if let Some(half) = &document.half_typed {
            let start = document.text.floor_char_boundary(half.error.offset);
            all.push(Diagnostic {
                range: positions.range(Span::new(start, line_end(&document.text, start).max(start))),
                severity: Some(DiagnosticSeverity::ERROR),
                source: Some("tfmod".to_owned()),
                message: half.error.message.clone(),
                ..Diagnostic::default()
            });
        }
        transport::notify::<PublishDiagnostics>(PublishDiagnosticsParams::new(
            document.uri.clone(),
            all,
            Some(document.version),
        ));
    }

    fn findings_in(&mut self, place: &Path) -> Result<Vec<Finding>, String> {
        let Some(found) = self.find(place)? else { return Ok(Vec::new()) };
        let project = &mut self.projects[found.project];
        let checks = project.checks.clone();
        let outcome =
            project.try_out(&checks, &Reach::File(found.file), &mut Onlooker).map_err(|failure| described(&failure))?;
        let path = project.repository.file(found.file).path.clone();
        let overlay = Overlay::new(&project.repository);
        let module_of = |file| project.repository.file(file).folders.first().map(|id| overlay.module(*id));
        let mut findings = outcome.findings;
        findings.retain(|finding| finding.location.path == path);
        for (other, document) in &self.documents {
            let Some((half, other)) = document.half_typed.as_ref().zip(project.file_at(other).and_then(module_of))
            else {
                continue;
            };
            let is_planned_together = |own: Module<'_>| own.planned_with().iter().any(|module| module.id == other.id);
            if !other.is_module()
                || module_of(found.file).is_none_or(|own| !own.is_module() || is_planned_together(own))
            {
                findings.retain(|finding| !half.may_explain(&finding.message));
            }
        }
        Ok(findings)
    }

    pub fn diagnostic(&self, place: &Path, positions: &Positions<'_>, finding: &Finding) -> Diagnostic {
        let mut lines = vec![finding.message.clone()];
        if let Verdict::Unfixed(Some(reason)) = &finding.verdict {
            lines.push(format!("not fixed: {reason}"));
        }
        lines.extend(
            finding
                .fix()
                .into_iter()
                .flat_map(|fix| &fix.assumptions)
                .map(|assumption| format!("the fix assumes: {assumption}")),
        );
        lines.extend(finding.notes.iter().map(|note| format!("note: {note}")));
        let project = self.projects.iter().find(|project| project.place(&finding.location.path) == place);
        let related: Vec<_> = finding.related.iter().filter_map(|location| self.related(project?, location)).collect();
        Diagnostic {
            range: positions.range(positions.span_of(&finding.location)),
            severity: Some(if finding.verdict == Verdict::Note {
                DiagnosticSeverity::INFORMATION
            } else {
                DiagnosticSeverity::WARNING
            }),
            code: Some(NumberOrString::String(finding.codemod.to_string())),
            source: Some("tfmod".to_owned()),
            message: lines.join("\n"),
            related_information: (!related.is_empty()).then_some(related),
            ..Diagnostic::default()
        }
    }

    fn related(&self, project: &Project, location: &Location) -> Option<DiagnosticRelatedInformation> {
        let text = project.text(&location.path)?;
        let positions = Positions::new(&text, self.client.encoding);
        let place: PathBuf = project.place(&location.path);
        Some(DiagnosticRelatedInformation {
            location: lsp_types::Location::new(self.uri_of(&place)?, positions.range(positions.span_of(location))),
            message: location.excerpt.trim().to_owned(),
        })
    }
}
