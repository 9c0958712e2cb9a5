//! `--format github`: the workflow commands with which GitHub Actions annotates a pull request.

use super::{FailureParts, Run, findings, style, summary};
use crate::finding::Verdict;
use crate::text::{self, Position};

pub(crate) fn render(runs: &[Run]) -> String {
    let mut lines = Vec::new();
    for run in runs {
        // One repository is the checkout. Several lie in folders of the workspace.
        let place = |path: &str, position: Option<Position>| {
            let file = if runs.len() == 1 { path.to_owned() } else { run.shown(path) };
            let position = position.map(|at| format!(",line={},col={}", at.line, at.column));
            format!("file={}{}", property(&file), position.unwrap_or_default())
        };
        for finding in run.outcome.findings.iter().filter(|finding| !run.is_written(finding)) {
            let level = if finding.verdict == Verdict::Note { "notice" } else { "warning" };
            let place = place(&finding.location.path, Some(finding.location.position));
            let title = property(&finding.codemod);
            // GitHub shows only ten annotations of a level for each step. In the log, the rest have just their text.
            let shown = text::escape_controls(&finding.location.path);
            let text = data(&format!("{shown}:{}: {}", finding.location.position.line, findings::in_words(finding)));
            lines.push(format!("::{level} {place},title={title}::{text}\n"));
        }
        for FailureParts { message, path, position } in run.outcome.failures.iter().map(FailureParts::of) {
            let place = path.map(|path| format!("{},", place(path, position))).unwrap_or_default();
            let line = position.map(|at| format!(":{}", at.line)).unwrap_or_default();
            let shown = path.map(|path| format!("{}{line}: ", text::escape_controls(path))).unwrap_or_default();
            lines.push(format!("::error {place}title=tfmod::{}\n", data(&(shown + message))));
        }
        lines.extend(summary::warnings(run).iter().map(|text| format!("::warning title=tfmod::{}\n", data(text))));
        lines.push(format!("{}\n", summary::headline(run)));
    }
    lines.concat()
}

/// Escapes what follows a command's `::`.
fn data(text: &str) -> String {
    text.split('\n').map(|line| style::printable(line).replace('%', "%25")).collect::<Vec<_>>().join("%0A")
}

/// Escapes the value of a command's `key=value`.
fn property(text: &str) -> String {
    data(text).replace(':', "%3A").replace(',', "%2C")
}
