//! `--format sarif`: SARIF 2.1.0, with one run for each repository.

use std::collections::{BTreeSet, HashMap};

use serde_json::{Value, json};

use super::hunks::{Comparison, Swap};
use super::{FailureParts, Mode, Run, findings, holds_values, json, summary};
use crate::finding::{Failure, FileEdit, Finding, Verdict};
use crate::text::{self, BOM, Position};
use crate::workspace::with_slashes;

const BASE: &str = "%SRCROOT%";
/// Each fix is laid out against its whole file, so without a limit the time would grow with the square of the sites.
const FIXES_IN_A_FILE: usize = 100;

pub(crate) fn render(runs: &[Run]) -> String {
    // Code scanning rejects several runs of one tool unless each has a category, which is an id up to its last slash.
    let identified = |run: &Run| {
        let mut value = one(run);
        if runs.len() > 1 {
            value["automationDetails"] = json!({ "id": format!("tfmod/{}/", run.shown("")) });
        }
        value
    };
    json::to_text(&json!({
        "$schema": "https://docs.oasis-open.org/sarif/sarif/v2.1.0/errata01/os/schemas/sarif-schema-2.1.0.json",
        "version": "2.1.0",
        "runs": runs.iter().map(identified).collect::<Vec<_>>(),
    }))
}

fn one(run: &Run) -> Value {
    let open = run.outcome.findings.iter().filter(|finding| !run.is_written(finding));
    let codemods: BTreeSet<_> = open.clone().map(|finding| &*finding.codemod).collect();
    let rules: Vec<_> = codemods.into_iter().map(|codemod| json!({ "id": codemod })).collect();
    let warnings =
        summary::warnings(run).into_iter().map(|text| json!({ "level": "warning", "message": message(&text) }));
    let notifications: Vec<_> = run.outcome.failures.iter().map(notification).chain(warnings).collect();
    let top = format!("{}/", with_slashes(&run.repo_root).trim_end_matches('/'));
    // A path that starts with a drive has no slash of its own before it.
    let repo_root = format!("file:///{}", uri(top.strip_prefix('/').unwrap_or(&top)));
    let mut fixes = HashMap::new();
    json!({
        "tool": { "driver": { "name": "tfmod", "version": env!("CARGO_PKG_VERSION"), "rules": rules } },
        "invocations": [{
            "executionSuccessful": run.outcome.failures.is_empty(),
            "toolExecutionNotifications": notifications,
        }],
        "originalUriBaseIds": { BASE: { "uri": repo_root } },
        "columnKind": "unicodeCodePoints",
        "results": open.map(|finding| result(run, finding, &mut fixes)).collect::<Vec<_>>(),
    })
}

/// `fixes` counts those seen so far, by file.
fn result<'a>(run: &Run, finding: &'a Finding, fixes: &mut HashMap<&'a str, usize>) -> Value {
    let location = &finding.location;
    let at = location.position;
    let region = json!({ "startLine": at.line, "startColumn": at.column, "endColumn": at.column + location.width });
    let mut result = json!({
        "ruleId": finding.codemod,
        "level": if finding.verdict == Verdict::Note { "note" } else { "warning" },
        "message": message(&findings::in_words(finding)),
        "locations": [{ "physicalLocation": { "artifactLocation": artifact(&location.path), "region": region } }],
    });
    if !finding.related.is_empty() {
        let related = finding.related.iter().enumerate().map(|(id, place)| {
            let region = json!({ "startLine": place.position.line, "startColumn": place.position.column });
            json!({ "id": id, "physicalLocation": { "artifactLocation": artifact(&place.path), "region": region } })
        });
        result["relatedLocations"] = related.collect();
    }
    // SARIF has no way to move a file.
    if let Some(fix) = finding.fix().filter(|fix| fix.folder_move.is_none()) {
        let changes = changes(run, &fix.edits, fixes);
        let description = if fix.assumptions.is_empty() { "Safe fix" } else { "Unsafe fix" };
        if let Some(changes) = changes.filter(|changes| !changes.is_empty()) {
            result["fixes"] = json!([{ "description": message(description), "artifactChanges": changes }]);
        }
    }
    result
}

/// All of a fix's changes or none, since a part of a fix would break the code.
fn changes<'a>(run: &Run, edits: &'a [FileEdit], fixes: &mut HashMap<&'a str, usize>) -> Option<Vec<Value>> {
    let mut changes = Vec::new();
    for edit in edits {
        let seen = fixes.entry(&edit.path).or_default();
        *seen += 1;
        if *seen > FIXES_IN_A_FILE {
            return None;
        }
        changes.push(change(run, edit)?);
    }
    Some(changes)
}

/// `None` unless the edit is to the file as it is on disk, since a viewer applies each fix by itself.
fn change(run: &Run, edit: &FileEdit) -> Option<Value> {
    if holds_values(&edit.path) {
        return None;
    }
    let base = edit.base.as_ref()?;
    let on_disk = match run.change(&edit.path) {
        Some(change) if run.mode == Mode::Write => &change.after,
        Some(change) => change.before.as_ref()?,
        None => base,
    };
    if base != on_disk {
        return None;
    }
    let after = edit.laid_out().ok()?.apply(base);
    let Comparison { old, new, swaps } = Comparison::new(base.trim_start_matches(BOM), after.trim_start_matches(BOM));
    let mut replacements = Vec::new();
    for Swap { old: removed, new: inserted } in swaps {
        let text = new[inserted].concat();
        if text.contains(text::is_stray_byte) {
            return None;
        }
        let start = end_of(&old[..removed.start]);
        let end = end_of(&old[..removed.end]);
        let region = json!({
            "startLine": start.line,
            "startColumn": start.column,
            "endLine": end.line,
            "endColumn": end.column,
        });
        replacements.push(json!({ "deletedRegion": region, "insertedContent": { "text": text } }));
    }
    if replacements.is_empty() {
        return None;
    }
    Some(json!({ "artifactLocation": artifact(&edit.path), "replacements": replacements }))
}

/// The position just after the first lines of a file.
fn end_of(lines: &[&str]) -> Position {
    match lines.last() {
        Some(last) if !last.ends_with('\n') => Position { line: lines.len(), column: last.chars().count() + 1 },
        _ => Position { line: lines.len() + 1, column: 1 },
    }
}

fn notification(failure: &Failure) -> Value {
    let FailureParts { message: text, path, position } = FailureParts::of(failure);
    let mut notification = json!({ "level": "error", "message": message(text) });
    if let Some(path) = path {
        let mut place = json!({ "artifactLocation": artifact(path) });
        if let Some(at) = position {
            place["region"] = json!({ "startLine": at.line, "startColumn": at.column });
        }
        notification["locations"] = json!([{ "physicalLocation": place }]);
    }
    notification
}

fn message(text: &str) -> Value {
    // Even a plain message may hold a link, written `[text](target)`, or a placeholder, written `{0}`.
    json!({ "text": text.replace("](", "] (").replace('{', "{{").replace('}', "}}") })
}

fn artifact(path: &str) -> Value {
    json!({ "uri": uri(path), "uriBaseId": BASE })
}

fn uri(path: &str) -> String {
    let is_plain = |byte: u8| byte.is_ascii_alphanumeric() || b"/-._~".contains(&byte);
    path.bytes()
        .map(|byte| if is_plain(byte) { char::from(byte).to_string() } else { format!("%{byte:02X}") })
        .collect()
}
