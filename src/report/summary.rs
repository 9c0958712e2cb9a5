//! A run in a few lines.

use std::collections::{BTreeMap, BTreeSet};

use super::style::{BOLD, PLAIN, Page};
use super::{Mode, Run, count};
use crate::finding::{UnmetVersion, Verdict};
use crate::workspace::verify::{Proof, RootProof};

/// How many roots the text names. The other formats name them all.
const ROOTS: usize = 10;

/// The sites of one codemod.
#[derive(Default)]
pub(super) struct Tally<'a> {
    pub fixed: usize,
    /// The files that its fixes change.
    pub files: BTreeSet<&'a str>,
    pub held: usize,
    pub declined: usize,
    pub unfixed: usize,
}

pub(super) fn tallies(run: &Run) -> BTreeMap<&str, Tally<'_>> {
    let mut tallies: BTreeMap<_, Tally<'_>> = BTreeMap::new();
    for finding in run.outcome.findings.iter().filter(|finding| finding.verdict != Verdict::Note) {
        let tally = tallies.entry(&*finding.codemod).or_default();
        match &finding.verdict {
            Verdict::Fixed(fix) => {
                tally.fixed += 1;
                tally.files.extend(fix.edits.iter().map(|edit| &*edit.path));
                if fix.folder_move.is_some() {
                    tally.files.extend(run.outcome.changes.iter().map(|change| &*change.path));
                }
            }
            Verdict::Held(_) => tally.held += 1,
            Verdict::Declined(_) => tally.declined += 1,
            Verdict::Unfixed(_) | Verdict::Note => tally.unfixed += 1,
        }
    }
    tallies
}

/// The whole run in a sentence or two.
pub(super) fn headline(run: &Run) -> String {
    let outcome = &run.outcome;
    let left = outcome.findings.iter().filter(|finding| finding.is_left()).count();
    let mut sentences = vec![changes_sentence(run, left)];
    if !run.proofs.is_empty() && !run.is_rejected() {
        let verified = run.proofs.iter().filter(|one| one.proof == Proof::Verified).count();
        sentences.push(format!("Verified {verified} of {}.", count(run.proofs.len(), "root")));
    }
    if left > 0 {
        sentences.push(format!("{} left to look at.", count(left, "site")));
    }
    if !outcome.failures.is_empty() {
        sentences.push(format!("{}.", count(outcome.failures.len(), "error")));
    }
    sentences.join(" ")
}

/// What became of the files. `left` is the number of sites that are left.
fn changes_sentence(run: &Run, left: usize) -> String {
    let outcome = &run.outcome;
    if run.is_rejected() && outcome.failures.is_empty() {
        return "The change did not verify, and the files were put back.".to_owned();
    }
    if run.is_stuck {
        return "The change was written, and could not be put back.".to_owned();
    }
    if outcome.changes.is_empty() {
        let sentence = if left == 0 && outcome.failures.is_empty() {
            "Nothing to do."
        } else if run.mode == Mode::Write {
            "No file was changed."
        } else {
            "No file would change."
        };
        return sentence.to_owned();
    }
    let fixed = outcome.findings.iter().filter(|finding| matches!(finding.verdict, Verdict::Fixed(_))).count();
    let fixes = count(fixed, "fix");
    let files = count(outcome.changes.len(), "file");
    match run.mode {
        Mode::Check => format!("{fixes} pending in {files}."),
        Mode::DryRun => format!("Would make {fixes} in {files}."),
        Mode::Write => format!("Made {fixes} in {files}."),
    }
}

/// The run's own warnings, and one for each root that is unverified or rejected.
pub(crate) fn warnings(run: &Run) -> Vec<String> {
    let of_root = |RootProof { root, proof }: &RootProof| match proof {
        Proof::Verified => None,
        Proof::Unverified(reason) => Some(format!("root {} is unverified: {reason}", run.shown(root))),
        Proof::Rejected(added) => Some(format!("in root {}, the change adds:\n{}", run.shown(root), added.join("\n"))),
    };
    run.warnings.iter().cloned().chain(run.proofs.iter().filter_map(of_root)).collect()
}

pub(crate) fn summary(page: &mut Page, run: &Run) {
    page.line(BOLD, &headline(run));
    let tallies = tallies(run);
    let idle = run.outcome.idle.iter().map(|codemod| (&**codemod, "matched nothing".to_owned()));
    let rows: Vec<_> = tallies.iter().map(|(codemod, tally)| (*codemod, tally.described())).chain(idle).collect();
    let width = rows.iter().map(|(codemod, _)| codemod.chars().count()).max().unwrap_or(0);
    for (codemod, figures) in rows {
        page.line(PLAIN, &format!("  {codemod:width$}  {figures}"));
    }
    for UnmetVersion { codemod, needed, location } in &run.outcome.unmet_versions {
        let place = format!("{}:{}", run.shown(&location.path), location.position.line);
        page.line(PLAIN, &format!("{codemod} needs {needed}, so it passed over places such as {place}."));
    }
    let roots = run.roots();
    if !roots.is_empty() {
        page.line(BOLD, &format!("{} to plan:", count(roots.len(), "root")));
        for root in roots.iter().take(ROOTS) {
            page.line(PLAIN, &format!("  {}", run.shown(root)));
        }
        if roots.len() > ROOTS {
            page.line(PLAIN, &format!("  and {} more, which --format json lists", roots.len() - ROOTS));
        }
    }
    if run.mode == Mode::Check && !run.outcome.changes.is_empty() {
        page.line(PLAIN, "`tfmod apply` makes the pending fixes, and with --dry-run shows them.");
    }
    if tallies.values().any(|tally| tally.held > 0) {
        page.line(PLAIN, "Unsafe fixes are made only with --unsafe. Read what they assume first.");
    }
}

impl Tally<'_> {
    fn described(&self) -> String {
        let parts = [
            (self.fixed, format!("{} in {}", count(self.fixed, "fix"), count(self.files.len(), "file"))),
            (self.held, format!("{} held back", count(self.held, "unsafe fix"))),
            (self.declined, format!("{} declined", self.declined)),
            (self.unfixed, count(self.unfixed, "finding")),
        ];
        parts.into_iter().filter(|(number, _)| *number > 0).map(|(_, part)| part).collect::<Vec<_>>().join(", ")
    }
}
