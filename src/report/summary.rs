//! A run in a few lines.

use std::collections::{BTreeMap, BTreeSet};

use super::style::{BOLD, PLAIN, Page};
use super::{Mode, Run, count};
use crate::finding::Verdict;
use crate::workspace::verify::Proof;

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
    let fixed = outcome.findings.iter().filter(|finding| matches!(finding.verdict, Verdict::Fixed(_))).count();
    let left = outcome.findings.iter().filter(|finding| finding.is_left()).count();
    let (fixes, files) = (count(fixed, "fix"), count(outcome.changes.len(), "file"));
    let mut sentences = vec![match run.mode {
        _ if run.is_rejected() && outcome.failures.is_empty() => {
            "The change did not verify, and the files were put back.".to_owned()
        }
        _ if outcome.changes.is_empty() && left == 0 && outcome.failures.is_empty() => "Nothing to do.".to_owned(),
        Mode::Write if outcome.changes.is_empty() => "No file was changed.".to_owned(),
        _ if outcome.changes.is_empty() => "No file would change.".to_owned(),
        Mode::Check => format!("{fixes} pending in {files}."),
        Mode::DryRun => format!("Would make {fixes} in {files}."),
        Mode::Write => format!("Made {fixes} in {files}."),
    }];
    let verified = run.proofs.iter().filter(|(_, proof)| *proof == Proof::Verified).count();
    let has_proofs = !run.proofs.is_empty() && !run.is_rejected();
    sentences.extend(has_proofs.then(|| format!("Verified {verified} of {}.", count(run.proofs.len(), "root"))));
    sentences.extend((left > 0).then(|| format!("{} left to look at.", count(left, "site"))));
    sentences.extend((!outcome.failures.is_empty()).then(|| format!("{}.", count(outcome.failures.len(), "error"))));
    sentences.join(" ")
}

/// The run's own warnings, and one for each root that was not verified.
pub(crate) fn warnings(run: &Run) -> Vec<String> {
    let of_root = |(root, proof): &(String, Proof)| match proof {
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
