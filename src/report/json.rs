//! `--format json`. These types are a promise to scripts, and so are apart from the ones that the code works with.

use schemars::JsonSchema;
use serde::Serialize;

use super::hunks::Comparison;
use super::{FailureParts, Mode, Run, holds_values, style};
use crate::finding::{self, Failure, Fate, Verdict};
use crate::terraform::paths;
use crate::text;
use crate::workspace::verify::{Proof, RootProof};

/// What `--format json` prints. Fields may be added without a new version.
#[derive(Serialize, JsonSchema)]
#[schemars(title = "tfmod report")]
pub(crate) struct Report<'a> {
    version: u32,
    repositories: Vec<Repository<'a>>,
}

/// All paths in it but its own are from its top.
#[derive(Serialize, JsonSchema)]
struct Repository<'a> {
    /// Its top, from the current folder.
    path: String,
    /// Whether the changes are on disk. Positions are those of the files as they are on disk.
    written: bool,
    findings: Vec<Finding<'a>>,
    changes: Vec<Change<'a>>,
    /// The root modules that the changes reach.
    roots: Vec<&'a str>,
    /// What `--verify` made of each root.
    verification: Vec<Verification<'a>>,
    /// The codemods that were named and matched nothing.
    unmatched: Vec<&'a str>,
    warnings: &'a [String],
    errors: Vec<Error<'a>>,
}

#[derive(Serialize, JsonSchema)]
struct Finding<'a> {
    codemod: &'a str,
    status: Status,
    message: &'a str,
    path: &'a str,
    line: usize,
    /// In characters, from 1.
    column: usize,
    /// Why there is no fix.
    reason: Option<&'a str>,
    /// What the fix rests on that is not proved. Empty for a safe one.
    assumes: &'a [String],
    notes: &'a [String],
    /// The files that the fix changes.
    files: Vec<&'a str>,
    /// The other places that its reason, assumptions and notes point at.
    related: Vec<Place<'a>>,
}

#[derive(Serialize, JsonSchema)]
struct Place<'a> {
    path: &'a str,
    line: usize,
    column: usize,
}

#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
enum Status {
    /// Its fix was written.
    Fixed,
    /// Its fix would be written.
    Pending,
    /// Its fix needs `--unsafe`.
    Held,
    /// The user said no to its fix.
    Declined,
    /// It has no fix.
    Unfixed,
    /// It is advice only.
    Note,
}

#[derive(Serialize, JsonSchema)]
struct Change<'a> {
    path: &'a str,
    created: bool,
    deleted: bool,
    /// Its new path, where its folder is moved.
    moved_to: Option<&'a str>,
    /// In order. Null for a tfvars file, and where the new lines are not UTF-8.
    edits: Option<Vec<Edit>>,
}

#[derive(Serialize, JsonSchema)]
struct Edit {
    /// The first line to remove, or the line to insert before, in the old text.
    line: usize,
    /// How many lines to remove.
    remove: usize,
    /// The new lines, with their endings.
    insert: String,
}

#[derive(Serialize, JsonSchema)]
struct Verification<'a> {
    root: &'a str,
    #[schemars(extend("enum" = ["verified", "unverified", "rejected"]))]
    result: &'static str,
    /// Why it is unverified, or what the change added.
    details: &'a [String],
}

#[derive(Serialize, JsonSchema)]
struct Error<'a> {
    message: &'a str,
    path: Option<&'a str>,
    line: Option<usize>,
    column: Option<usize>,
}

pub(crate) fn render(runs: &[Run]) -> String {
    to_text(&Report { version: 1, repositories: runs.iter().map(repository).collect() })
}

/// JSON that is harmless on a terminal. serde_json escapes only the controls that it must.
pub(super) fn to_text(value: &impl Serialize) -> String {
    let plain = serde_json::to_string_pretty(value).unwrap_or_default();
    let mut escaped = String::with_capacity(plain.len() + 1);
    for character in plain.chars().chain(['\n']) {
        match character {
            _ if character != '\n' && style::is_control(character) => {
                escaped.push_str(&format!("\\u{:04x}", u32::from(character)));
            }
            _ if text::is_stray_byte(character) => escaped.push(char::REPLACEMENT_CHARACTER),
            _ => escaped.push(character),
        }
    }
    escaped
}

fn repository(run: &Run) -> Repository<'_> {
    let outcome = &run.outcome;
    Repository {
        path: run.shown(""),
        written: run.mode == Mode::Write && !outcome.changes.is_empty(),
        findings: outcome.findings.iter().map(|one| finding(one, run.mode)).collect(),
        changes: outcome.changes.iter().map(change).collect(),
        roots: run.roots().into_iter().map(paths::shown).collect(),
        verification: run.proofs.iter().map(verification).collect(),
        unmatched: outcome.idle.iter().map(|codemod| &**codemod).collect(),
        warnings: &run.warnings,
        errors: outcome.failures.iter().map(error).collect(),
    }
}

fn finding(finding: &finding::Finding, mode: Mode) -> Finding<'_> {
    let (status, reason) = match &finding.verdict {
        Verdict::Fixed(_) if mode == Mode::Write => (Status::Fixed, None),
        Verdict::Fixed(_) => (Status::Pending, None),
        Verdict::Held(_) => (Status::Held, None),
        Verdict::Declined(_) => (Status::Declined, None),
        Verdict::Unfixed(reason) => (Status::Unfixed, reason.as_deref()),
        Verdict::Note => (Status::Note, None),
    };
    Finding {
        codemod: &finding.codemod,
        status,
        message: &finding.message,
        path: &finding.location.path,
        line: finding.location.position.line,
        column: finding.location.position.column,
        reason,
        assumes: finding.fix().map_or(&[], |fix| &fix.assumptions),
        notes: &finding.notes,
        files: finding.fix().into_iter().flat_map(|fix| &fix.edits).map(|edit| &*edit.path).collect(),
        related: finding.related.iter().map(place).collect(),
    }
}

fn place(location: &finding::Location) -> Place<'_> {
    Place { path: &location.path, line: location.position.line, column: location.position.column }
}

fn change(change: &finding::Change) -> Change<'_> {
    let Comparison { new, swaps, .. } = Comparison::new(change.before.as_deref().unwrap_or_default(), &change.after);
    let edits = swaps.into_iter().map(|swap| {
        let edit = Edit { line: swap.old.start + 1, remove: swap.old.len(), insert: new[swap.new].concat() };
        (!holds_values(&change.path) && !edit.insert.contains(text::is_stray_byte)).then_some(edit)
    });
    Change {
        path: &change.path,
        created: change.before.is_none(),
        deleted: change.fate == Fate::Deleted,
        moved_to: if let Fate::MovedTo(path) = &change.fate { Some(path) } else { None },
        edits: edits.collect(),
    }
}

fn verification(RootProof { root, proof }: &RootProof) -> Verification<'_> {
    let (result, details) = match proof {
        Proof::Verified => ("verified", &[][..]),
        Proof::Unverified(reason) => ("unverified", std::slice::from_ref(reason)),
        Proof::Rejected(added) => ("rejected", &added[..]),
    };
    Verification { root: paths::shown(root), result, details }
}

fn error(failure: &Failure) -> Error<'_> {
    let FailureParts { message, path, position } = FailureParts::of(failure);
    Error { message, path, line: position.map(|at| at.line), column: position.map(|at| at.column) }
}
