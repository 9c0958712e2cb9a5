//! Code actions. Each is a run of the engine, just as on the command line.

use std::path::{Path, PathBuf};

use lsp_types::{CodeAction, CodeActionDisabled, CodeActionKind, CodeActionParams, MessageType, WorkspaceEdit};
use serde::{Deserialize, Serialize};

use super::edits::assumed;
use super::positions::Positions;
use super::project::Reach;
use super::session::{Found, Session, described};
use super::transport;
use crate::engine::Observer;
use crate::finding::{Change, Finding, Outcome, Verdict};
use crate::syntax::{Document, Kind, Node};
use crate::terraform::{Address, AddressKind, FileKind, Module, Overlay, paths};
use crate::text::{Span, line_start, next_line};

pub(super) const FIX_ALL: CodeActionKind = CodeActionKind::new("source.fixAll.tfmod");

/// What an action carries until the user chooses it.
#[derive(Deserialize, Serialize)]
struct Offer {
    place: PathBuf,
    version: i32,
    task: Task,
}

#[derive(Deserialize, Serialize)]
enum Task {
    Fix(Site),
    FixAll,
    /// Puts this line in at an offset.
    Ignore {
        offset: usize,
        line: String,
    },
    Extract {
        name: String,
        blocks: Vec<String>,
    },
    Inline {
        call: String,
    },
}

/// Tells a finding again in another run, and approves its fix alone.
#[derive(Deserialize, PartialEq, Serialize)]
struct Site {
    codemod: String,
    line: usize,
    column: usize,
    message: String,
    /// The user has been shown these.
    assumptions: Vec<String>,
}

impl Site {
    fn of(finding: &Finding) -> Self {
        Self {
            codemod: finding.codemod.to_string(),
            line: finding.location.position.line,
            column: finding.location.position.column,
            message: finding.message.clone(),
            assumptions: finding.fix().map(|fix| fix.assumptions.clone()).unwrap_or_default(),
        }
    }
}

/// Which fixes a run may make, unsafe ones included.
enum Consent {
    Any,
    /// Empty once it is used.
    One(Option<Site>),
}

impl Observer for Consent {
    fn offers_unsafe(&self) -> bool {
        true
    }

    fn approves(&mut self, proposal: &dyn Fn() -> Finding) -> bool {
        match self {
            Self::Any => true,
            Self::One(wanted) => wanted.take_if(|site| *site == Site::of(&proposal())).is_some(),
        }
    }
}

impl Session {
    pub fn code_actions(&mut self, asked: &CodeActionParams) -> Result<Vec<CodeAction>, String> {
        let Some(place) = self.place_of(&asked.text_document.uri) else { return Ok(Vec::new()) };
        self.refresh(&place);
        let mut offered = match self.find(&place) {
            Ok(Some(found)) => self.offers(&place, found, asked),
            Ok(None) | Err(_) => Vec::new(),
        };
        if let Some(only) = &asked.context.only {
            let is_below = |kind: &CodeActionKind| {
                only.iter().any(|wanted| format!("{}.", kind.as_str()).starts_with(&format!("{}.", wanted.as_str())))
            };
            offered.retain(|action| action.kind.as_ref().is_some_and(is_below));
        }
        if self.client.resolves_edits {
            return Ok(offered);
        }
        let mut actions = Vec::new();
        for action in offered {
            match self.resolve(action.clone()) {
                Ok(resolved) => actions.push(resolved),
                Err(reason) if self.client.shows_disabled_actions => {
                    actions.push(CodeAction { disabled: Some(CodeActionDisabled { reason }), ..action });
                }
                Err(_) => {}
            }
        }
        Ok(actions)
    }

    fn offers(&self, place: &Path, found: Found, asked: &CodeActionParams) -> Vec<CodeAction> {
        let repository = &self.projects[found.project].repository;
        let overlay = Overlay::new(repository);
        let open = self.documents.get(place).filter(|open| open.half_typed.is_none());
        let Some((open, document)) = open.zip(overlay.document(found.file)) else { return Vec::new() };
        let positions = Positions::new(&open.text, self.client.encoding);
        let action = |title: String, kind: CodeActionKind, task: Task| {
            let data = serde_json::to_value(Offer { place: place.to_owned(), version: open.version, task }).ok();
            CodeAction { title, kind: Some(kind), data, ..CodeAction::default() }
        };
        let mut actions = Vec::new();
        let lines = asked.range.start.line..=asked.range.end.line;
        let line_of = |finding: &Finding| positions.range(positions.span_of(&finding.location)).start.line;
        for finding in open.findings.iter().filter(|finding| lines.contains(&line_of(finding))) {
            let diagnostics = Some(vec![self.diagnostic(place, &positions, finding)]);
            if let Some(fix) = finding.fix() {
                let is_safe = fix.assumptions.is_empty();
                let warning = if is_safe { String::new() } else { format!(" ({})", assumed(&fix.assumptions)) };
                let fixing = action(
                    format!("Fix {}{warning}", finding.codemod),
                    CodeActionKind::QUICKFIX,
                    Task::Fix(Site::of(finding)),
                );
                actions.push(CodeAction { diagnostics: diagnostics.clone(), is_preferred: Some(is_safe), ..fixing });
            }
            if let Some(task) = ignoring(document, positions.span_of(&finding.location).start, &finding.codemod) {
                actions.push(CodeAction {
                    diagnostics,
                    ..action(format!("Ignore {} here", finding.codemod), CodeActionKind::QUICKFIX, task)
                });
            }
        }
        if open.findings.iter().any(|finding| matches!(finding.verdict, Verdict::Declined(_))) {
            actions.push(action("Make all safe fixes of tfmod in this file".to_owned(), FIX_ALL, Task::FixAll));
        }
        let file = repository.file(found.file);
        let ([folder], FileKind::Configuration) = (&file.folders[..], file.kind) else { return actions };
        let module = overlay.module(*folder);
        let selection = positions.span(asked.range);
        let mut blocks = document.items_touching(&[selection]);
        if let [block] = blocks[..]
            && let Some(call) = module.call(block)
        {
            actions.push(action(
                format!("Inline {}", call.address()),
                CodeActionKind::REFACTOR_INLINE,
                Task::Inline { call: call.address().to_string() },
            ));
        }
        // A selection inside one block is not of that block.
        blocks.retain(|block| selection.start < block.span().end && block.span().start < selection.end);
        if blocks.iter().any(|block| selection.start <= block.span().start)
            && let Some(Extraction { name, blocks }) = extraction(module, &blocks)
        {
            actions.push(action(
                format!("Extract to module.{name}"),
                CodeActionKind::REFACTOR_EXTRACT,
                Task::Extract { name, blocks },
            ));
        }
        actions
    }

    pub fn resolve(&mut self, mut action: CodeAction) -> Result<CodeAction, String> {
        let Some(data) = action.data.take() else { return Ok(action) };
        let Offer { place, version, task } =
            serde_json::from_value(data).map_err(|_| "this action is not one of tfmod's")?;
        let open = self.documents.get(&place).filter(|open| open.version == version);
        let text = open.ok_or("the file has changed since this was offered")?.text.clone();
        let found = self.find_to_edit(&place)?;
        let project = &self.projects[found.project];
        let path = project.repository.file(found.file).path.clone();
        let folder = paths::parent(&path);
        action.edit = Some(match task {
            Task::Fix(site) => self.fix(found, &mut Consent::One(Some(site)))?,
            Task::FixAll => self.fix(found, &mut ())?,
            Task::Ignore { offset, line } => {
                let (above, below) = text.split_at_checked(offset).ok_or("this action is not one of tfmod's")?;
                let change =
                    Change::new(path.clone(), Some(text.as_str().into()), format!("{above}{line}{below}").into());
                self.workspace_edit(project, &[change], &[])?
            }
            Task::Extract { name, blocks } => {
                let mut arguments = vec![("source", format!("./modules/{name}")), ("name", name)];
                arguments.extend(blocks.into_iter().map(|address| ("blocks", address)));
                self.refactor(found, folder, "terraform/extract", arguments)?
            }
            Task::Inline { call } => self.refactor(found, folder, "terraform/inline", vec![("call", call)])?,
        });
        Ok(action)
    }

    fn fix(&mut self, found: Found, consent: &mut dyn Observer) -> Result<WorkspaceEdit, String> {
        let project = &mut self.projects[found.project];
        let checks = project.checks.clone();
        let outcome =
            project.try_out(&checks, &Reach::File(found.file), consent).map_err(|failure| described(&failure))?;
        if outcome.changes.is_empty() {
            return Err(outcome
                .failures
                .first()
                .map_or("this fix cannot be made by itself any more".to_owned(), described));
        }
        self.workspace_edit(&self.projects[found.project], &outcome.changes, &[])
    }

    /// Runs a built-in codemod in one module.
    pub fn refactor(
        &mut self,
        found: Found,
        folder: &str,
        codemod: &str,
        arguments: Vec<(&str, String)>,
    ) -> Result<WorkspaceEdit, String> {
        let project = &mut self.projects[found.project];
        let reach = Reach::Folder(project.repository.folder_at(folder).ok_or("the module is gone")?);
        let run = project
            .built_in(codemod, arguments)
            .and_then(|program| project.try_out(&program, &reach, &mut Consent::Any));
        let outcome = run.map_err(|failure| described(&failure))?;
        if outcome.changes.is_empty() || !outcome.failures.is_empty() {
            return Err(refusal(&outcome));
        }
        let assumptions: Vec<_> =
            outcome.findings.iter().filter_map(Finding::fix).flat_map(|fix| fix.assumptions.clone()).collect();
        if !assumptions.is_empty() && !self.client.confirms_edits {
            return Err(format!("this is {}; the command line makes it with --unsafe", assumed(&assumptions)));
        }
        // Such as who else may have to be told of a new name.
        for note in outcome.findings.iter().flat_map(|finding| &finding.notes) {
            transport::show(MessageType::INFO, note);
        }
        self.workspace_edit(&self.projects[found.project], &outcome.changes, &assumptions)
    }
}

fn refusal(outcome: &Outcome) -> String {
    let reason = |finding: &Finding| match &finding.verdict {
        Verdict::Unfixed(reason) => Some(reason.clone().unwrap_or_else(|| finding.message.clone())),
        _ => None,
    };
    let mut reasons = outcome.failures.iter().map(described).chain(outcome.findings.iter().filter_map(reason));
    reasons.next().unwrap_or_else(|| "there is nothing to change".to_owned())
}

/// The comment goes above the line of the nearest argument or block.
fn ignoring(document: &Document, offset: usize, codemod: &str) -> Option<Task> {
    let text = document.text();
    let indent = |item: &Node<'_>| Span::new(line_start(text, item.span().start), item.span().start);
    let around = document.items_touching(&[Span::at(offset)]).into_iter().flat_map(Node::descendants);
    let items = around.filter(|node| {
        node.span().holds(offset) && matches!(node.parent().map(Node::kind), Some(Kind::Body | Kind::File))
    });
    let items: Vec<_> = items.collect();
    let line = indent(items.last().filter(|_| !document.is_json())?).start;
    let item = *items.iter().find(|item| indent(item).start == line && indent(item).of(text).trim().is_empty())?;
    let ending = if text[..next_line(text, 0)].ends_with("\r\n") { "\r\n" } else { "\n" };
    Some(Task::Ignore {
        offset: indent(&item).start,
        line: format!("{}# tfmod:ignore {codemod}{ending}", indent(&item).of(text)),
    })
}

struct Extraction {
    name: String,
    blocks: Vec<String>,
}

/// An action cannot ask for a name, so the module is named after its first block. A rename changes that.
fn extraction<'a>(module: Module<'a>, selected: &[Node<'a>]) -> Option<Extraction> {
    let mut addresses = Vec::new();
    for (address, item) in module.declared() {
        let can_move = matches!(
            address.kind,
            AddressKind::Resource | AddressKind::Data | AddressKind::Module | AddressKind::Local
        );
        if can_move && selected.contains(&item.top()) {
            addresses.push(address);
        }
    }
    let first = addresses.iter().find(|address| address.kind != AddressKind::Local)?;
    let is_free = |name: &String| {
        module.declaration(&Address::named(AddressKind::Module, name)).is_none()
            && module.at(&format!("./modules/{name}")).is_none_or(|there| !there.is_module())
    };
    let name = std::iter::once(first.name.clone())
        .chain((2..).map(|number| format!("{}_{number}", first.name)))
        .find(is_free)?;
    Some(Extraction { name, blocks: addresses.iter().map(Address::to_string).collect() })
}
