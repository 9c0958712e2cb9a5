//! The fix loop: each rule in turn, over all its modules, until it changes nothing.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};
use std::sync::Arc;

use rayon::prelude::*;

use super::batch::Batch;
use super::change_set::{ChangeSet, Locator, Version};
use super::collect::{Collector, PassedOver};
use super::constraints::{Conflicts, added_conflicts};
use super::floors;
use super::holds::{self, Holds};
use super::links::{add_sharers, check_links};
use super::once::{self, OriginalRange};
use super::options::{Observer, Options};
use super::pending::{self, Decision, PendingFinding, Review};
use super::rule_instance::{self, RuleInstance};
use super::search_scope::{Modules, SearchScope};
use super::second_opinion::{self, Sharers};
use super::splice::{Spliced, splice, splice_file};
use super::why::AskedLine;
use crate::codemod::{Program, provider_facts};
use crate::finding::{Explanation, Failure, Outcome, UnmetVersion};
use crate::terraform::{Access, FolderId, Listed, Overlay, Problem, Repository};
use crate::verbs::RunScope;

/// A rule whose number of fixes has not fallen in this many passes is taken never to settle.
const MAX_STALLED_PASSES: usize = 10;
/// Modules are tried this many at a time. In between, trees may be dropped.
const CHUNK: usize = 512;

/// Leaves the changed texts in `repository`. After an error, nothing may be written.
pub(crate) fn run(
    repository: &mut Repository,
    program: &Program,
    options: &Options<'_>,
    observer: &mut dyn Observer,
) -> Result<Outcome, Failure> {
    let folders: BTreeSet<_> = options.folders.iter().copied().collect();
    let instances = RuleInstance::all(program, repository, &folders, options.earlier.is_some())?;
    if let Some(mover) = instances.iter().find(|instance| instance.rule.runs_alone())
        && instances.len() > 1
    {
        return Err(Failure::General(format!("`{}` cannot be run together with other rules", mover.codemod())));
    }
    let mut asked = None;
    if let Some(question) = options.question {
        let problem = format!("--why: the file has no line {}, or is not valid HCL", question.line);
        asked = Some(AskedLine::find(repository, question).ok_or(Failure::General(problem))?);
    }
    let mut conflicts = Conflicts::new();
    let mut answers = HashMap::new();
    // Constraints are judged on the result. Where they conflict, the run starts again with those fixes held.
    loop {
        repository.provider_facts = provider_facts;
        for folder in instances.iter().filter_map(|instance| instance.target.as_ref()?.destination.as_ref()) {
            repository.add_folder(folder);
        }
        let scope = SearchScope::new(repository, &instances, &options.files, folders.clone())?;
        let mut run = Run {
            repository,
            options,
            observer,
            scope,
            parse_budget: rule_instance::parse_budget(&instances),
            conflicts: &conflicts,
            answers: &mut answers,
            state: RunState::default(),
        };
        for (number, instance) in instances.iter().enumerate() {
            if let Some(asked) = &asked {
                let explanations = run.collector(instance).explain(asked, &run.state.changes);
                run.state.explanations.extend(explanations);
            }
            run.run_rule(instance, Progress { rule: number, rules: instances.len() })?;
        }
        let mut added = added_conflicts(run.repository, &run.state.changes, &run.state.constrained);
        added.retain(|module, _| !run.conflicts.contains_key(module));
        if added.is_empty() {
            return Ok(run.finish(&program.named));
        }
        conflicts.extend(added);
        repository.discard_edits();
    }
}

struct Run<'r> {
    repository: &'r mut Repository,
    options: &'r Options<'r>,
    observer: &'r mut dyn Observer,
    scope: SearchScope,
    parse_budget: usize,
    conflicts: &'r Conflicts,
    /// What the user has said to each fix. No question is asked twice.
    answers: &'r mut HashMap<Question, bool>,
    state: RunState,
}

#[derive(Default)]
struct RunState {
    changes: ChangeSet,
    findings: Vec<PendingFinding>,
    problems: BTreeSet<Problem>,
    holds: Holds,
    /// The modules whose constraints may have changed.
    constrained: BTreeSet<FolderId>,
    /// The places that rules which report once have reported.
    reported: HashSet<OriginalPlace>,
    /// The places at which the user has declined such a rule's fix.
    declined: HashSet<OriginalPlace>,
    /// The codemods and recipes that have had a site.
    matched: BTreeSet<Arc<str>>,
    unmet_versions: Vec<PendingVersion>,
    explanations: Vec<Explanation>,
}

struct PendingVersion {
    /// The codemod or the recipe that the user chose.
    codemod: Arc<str>,
    is_recipe: bool,
    first: PassedOver,
}

/// What lasts from one pass of a rule to the next.
#[derive(Default)]
struct RuleState {
    number: usize,
    reports_once: bool,
    /// The findings without a fix to make, as of the last time that each module was looked at.
    left: BTreeMap<FolderId, Vec<PendingFinding>>,
    /// The sites whose fix would not be HCL.
    broken: HashSet<SiteKey>,
}

#[derive(Clone, PartialEq, Eq, Hash)]
struct OriginalPlace {
    path: Arc<str>,
    offset: usize,
}

/// Tells a site again in a later pass.
#[derive(Clone, PartialEq, Eq, Hash)]
struct SiteKey {
    place: OriginalPlace,
    message: String,
}

#[derive(PartialEq, Eq, Hash)]
struct Question {
    rule: usize,
    site: SiteKey,
    /// All the sites within one fix's result have that fix's original place, and differ only by this.
    code: String,
}

#[derive(Default)]
struct Selection {
    taken: Vec<PendingFinding>,
    /// The fixes that must wait for the next pass.
    waiting: Vec<PendingFinding>,
}

#[derive(Clone, Copy)]
struct Progress {
    rule: usize,
    rules: usize,
}

impl Run<'_> {
    fn run_rule(&mut self, instance: &RuleInstance<'_>, progress: Progress) -> Result<(), Failure> {
        let mut state =
            RuleState { number: progress.rule, reports_once: instance.rule.reports_once(), ..RuleState::default() };
        let mut open = self.scope.modules(self.repository, instance);
        let mut progress = Some(progress);
        let mut fewest = usize::MAX;
        let mut stalled = 0;
        let mut still_due: Option<HashSet<OriginalRange>> = None;
        while !open.is_empty() {
            let mut findings = self.collect_fixes(instance, &open, progress.take());
            if instance.rule.is_once {
                findings = once::due(findings, still_due.as_ref(), &self.state.changes);
            } else {
                for folder in open.keys() {
                    state.left.remove(folder);
                }
            }
            check_links(self.repository, &mut findings);
            let Selection { mut taken, waiting } = self.select_fixes(findings, &mut state);

            if instance.rule.is_once {
                still_due =
                    Some(waiting.iter().map(|finding| OriginalRange::of(finding, &self.state.changes)).collect());
            }
            let proposed = taken.len() + waiting.len();
            // Deleting must come to an end, however long a chain of dead code is.
            let only_deletes = !taken.is_empty() && taken.iter().all(PendingFinding::only_deletes);
            stalled = if proposed < fewest || only_deletes { 0 } else { stalled + 1 };
            fewest = fewest.min(proposed);
            if stalled >= MAX_STALLED_PASSES {
                return Err(self.never_settles(instance, &taken));
            }
            let mut reopened: BTreeSet<_> = taken.iter().chain(&waiting).map(|finding| finding.module).collect();
            let files = self.splice_sound_fixes(instance, &mut taken, &mut state, stalled > 0)?;
            self.state.constrained.extend(taken.iter().flat_map(|finding| &finding.constrained));
            self.state.findings.extend(taken);
            reopened.extend(self.commit(instance, files)?);
            if reopened.is_empty() || instance.rule.runs_once() {
                break;
            }
            open = self.scope.modules(self.repository, instance);
            add_sharers(self.repository, &open, &mut reopened);
            open.retain(|folder, _| reopened.contains(folder));
        }
        self.report_left(instance, state.left.into_values().flatten().collect());
        Ok(())
    }

    fn report_left(&mut self, instance: &RuleInstance<'_>, mut left: Vec<PendingFinding>) {
        if instance.rule.holds {
            let outside = self.scope.modules_outside(self.repository, instance);
            left.extend(holds::outside_paths(self.collect_fixes(instance, &outside, None)));
            self.state.holds.add(self.repository, &left);
        }
        for finding in left {
            if !instance.rule.reports_once() || self.state.reported.insert(self.original_place(&finding)) {
                self.state.findings.push(finding);
            }
        }
    }

    fn collector<'c>(&'c self, instance: &'c RuleInstance<'c>) -> Collector<'c> {
        let run = RunScope {
            codemods: &instance.call.names,
            folders: &self.scope.folders,
            held: &self.state.holds.modules,
            anchor: instance.target.as_ref().map(|target| target.anchor),
            lifts_limits: self.options.lifts_limits,
        };
        Collector {
            repository: self.repository,
            earlier: self.options.earlier,
            instance,
            run,
            conflicts: self.conflicts,
        }
    }

    fn note_unmet_version(&mut self, instance: &RuleInstance<'_>, first: PassedOver) {
        let Some(codemod) = instance.call.names.first() else { return };
        let known = &mut self.state.unmet_versions;
        if !known.iter().any(|unmet| unmet.codemod == *codemod && unmet.first.needed == first.needed) {
            known.push(PendingVersion { codemod: codemod.clone(), is_recipe: instance.call.is_in_recipe(), first });
        }
    }

    fn collect_fixes(
        &mut self,
        instance: &RuleInstance<'_>,
        modules: &Modules,
        progress: Option<Progress>,
    ) -> Vec<PendingFinding> {
        let modules: Vec<_> = modules.iter().collect();
        let mut findings = Vec::new();
        for (number, chunk) in modules.chunks(CHUNK).enumerate() {
            if let Some(Progress { rule, rules }) = progress {
                self.observer.progress(rule * 100 + number * CHUNK * 100 / modules.len(), rules * 100);
            }
            let collector = self.collector(instance);
            // Large modules lie side by side, so each is a task of its own.
            let tasks = chunk.par_iter().with_max_len(1);
            let results: Vec<_> = tasks.map(|(folder, files)| collector.collect_fixes(**folder, files)).collect();
            for collected in results {
                if collected.has_site {
                    self.state.matched.extend(instance.call.names.iter().cloned());
                }
                if let Some(passed_over) = collected.unmet_version {
                    self.note_unmet_version(instance, passed_over);
                }
                self.state.problems.extend(collected.problems);
                findings.extend(collected.findings);
            }
            self.repository.evict(self.parse_budget);
        }
        findings
    }

    /// Takes fixes in order, as far as they fit together. All other findings go to `state.left`.
    fn select_fixes(&mut self, findings: Vec<PendingFinding>, state: &mut RuleState) -> Selection {
        let mut batch = Batch::default();
        let mut selection = Selection::default();
        for mut finding in findings {
            if finding.has_fix() {
                let key = self.key(&finding);
                if state.broken.contains(&key) {
                    continue;
                }
                let fits = batch.admits(&finding);
                if fits && finding.review == Review::Due {
                    // The links have been checked, so no other module's review can hold this fix back any more.
                    let may_be_made = finding.is_safe() || self.options.allows_unsafe || self.observer.offers_unsafe();
                    let sharers = if may_be_made { Sharers::All } else { Sharers::Covered };
                    second_opinion::review(&Overlay::new(self.repository), std::slice::from_mut(&mut finding), sharers);
                }
                let code = finding.place.span.of(&finding.place.text).to_owned();
                let question = Question { rule: state.number, site: key, code };
                let is_behind_others = finding.review == Review::MustWait && !selection.taken.is_empty();
                let needs_consent = !finding.is_safe() && !self.options.allows_unsafe;
                let refusal = if needs_consent { Decision::Hold } else { Decision::Decline };
                // A recipe raises one constraint in several steps, and a no to the first is a no to all.
                let was_declined = state.reports_once && self.state.declined.contains(&question.site.place);
                if (needs_consent && !self.observer.offers_unsafe())
                    || was_declined
                    || self.answers.get(&question) == Some(&false)
                {
                    finding.decide(refusal);
                } else if !fits || is_behind_others {
                    selection.waiting.push(finding);
                    continue;
                } else if self.ask(question, &finding) {
                    batch.take(&finding);
                    selection.taken.push(finding);
                    continue;
                } else {
                    finding.decide(refusal);
                }
                if state.reports_once && self.observer.offers_unsafe() {
                    self.state.declined.insert(self.original_place(&finding));
                }
            }
            state.left.entry(finding.module).or_default().push(finding);
        }
        selection
    }

    /// A site in a linked file comes once for each module, and is one question.
    fn ask(&mut self, question: Question, finding: &PendingFinding) -> bool {
        let proposal = || finding.clone().finish(&mut Locator::new(&self.state.changes, Version::Latest));
        *self.answers.entry(question).or_insert_with(|| self.observer.approves(&proposal))
    }

    /// Splices the fixes, after taking from them any whose result is not HCL.
    fn splice_sound_fixes(
        &mut self,
        instance: &RuleInstance<'_>,
        taken: &mut Vec<PendingFinding>,
        state: &mut RuleState,
        is_stalled: bool,
    ) -> Result<BTreeMap<Arc<str>, Spliced>, Failure> {
        loop {
            let mut files = BTreeMap::new();
            let mut failed = Vec::new();
            for (path, result) in splice(taken.iter().flat_map(PendingFinding::edits)) {
                match result {
                    Ok(spliced) => {
                        files.insert(path, spliced);
                    }
                    Err(_) => failed.push(path),
                }
            }
            if failed.is_empty() {
                return Ok(files);
            }
            // A result that keeps growing ends by passing the limit on nesting.
            if is_stalled {
                return Err(self.never_settles(instance, taken));
            }
            for path in failed {
                self.back_out(&path, taken, state);
            }
        }
    }

    /// Drops the fixes that break a file by themselves. If none does, all but the first wait for the next pass.
    fn back_out(&mut self, path: &Arc<str>, taken: &mut Vec<PendingFinding>, state: &mut RuleState) {
        let suspects: Vec<_> =
            taken.extract_if(.., |finding| finding.edits().iter().any(|edit| edit.path == *path)).collect();
        let count = suspects.len();
        let mut sound = Vec::new();
        for finding in suspects {
            let parts: Vec<_> = finding.edits().iter().filter(|edit| edit.path == *path).collect();
            let Err(cause) = splice_file(&parts) else {
                sound.push(finding);
                continue;
            };
            let place = self.state.changes.follow(&finding.place, Version::Original);
            let message =
                format!("the fix of `{}` would not be valid HCL ({cause}), and was left out", finding.codemod);
            self.state.problems.insert(Problem { path: place.path, at: Some((place.text, place.span.start)), message });
            state.broken.insert(self.key(&finding));
        }
        if sound.len() == count {
            sound.truncate(1);
        }
        taken.extend(sound);
    }

    /// Gives the repository its new texts. Returns the folders that list them.
    fn commit(
        &mut self,
        instance: &RuleInstance<'_>,
        files: BTreeMap<Arc<str>, Spliced>,
    ) -> Result<Vec<FolderId>, Failure> {
        let mut changed = Vec::new();
        let mut created = Vec::new();
        let mut folders = Vec::new();
        for (path, spliced) in files {
            if self.repository.file_at(&path).is_none() {
                created.extend(self.repository.add(&Listed {
                    path: path.to_string(),
                    target: None,
                    access: Access::Writable,
                }));
            }
            let Some(id) = self.repository.file_at(&path) else { continue };
            self.state.changes.record(instance.codemod(), &path, &spliced)?;
            self.repository.replace(id, spliced.document);
            folders.extend(&self.repository.file(id).folders);
            changed.push(id);
        }
        self.scope.update(self.repository, &changed, &created);
        Ok(folders)
    }

    fn original_place(&self, finding: &PendingFinding) -> OriginalPlace {
        let place = self.state.changes.follow(&finding.place, Version::Original);
        OriginalPlace { path: place.path, offset: place.span.start }
    }

    fn key(&self, finding: &PendingFinding) -> SiteKey {
        SiteKey { place: self.original_place(finding), message: finding.message.render(|_| String::new()) }
    }

    fn never_settles(&self, instance: &RuleInstance<'_>, taken: &[PendingFinding]) -> Failure {
        let message = format!(
            "`{}` never settles: its result matches again, so nothing was changed; \
             to change each match once, give `rewrite` --once or a rule `once = true`",
            instance.codemod()
        );
        match taken.first() {
            Some(finding) => {
                Failure::At(Locator::new(&self.state.changes, Version::Original).location(&finding.place), message)
            }
            None => Failure::General(message),
        }
    }

    fn finish(self, named: &[Arc<str>]) -> Outcome {
        let RunState { mut changes, mut findings, mut problems, matched, mut unmet_versions, explanations, .. } =
            self.state;
        floors::take_back_needless(self.repository, &mut findings, &mut changes);
        problems.extend(self.scope.unreadable);
        let version = if self.options.locates_after { Version::Latest } else { Version::Original };
        // A recipe that has work to do says by its findings what keeps it from the rest.
        unmet_versions.retain(|unmet| !(unmet.is_recipe && matched.contains(&unmet.codemod)));
        let mut locator = Locator::new(&changes, version);
        let located = |PendingVersion { codemod, first, .. }| UnmetVersion {
            codemod,
            needed: first.needed,
            location: locator.location(&first.place),
        };
        Outcome {
            unmet_versions: unmet_versions.into_iter().map(located).collect(),
            explanations,
            findings: pending::finish_all(findings, &changes, version),
            failures: problems.into_iter().map(Failure::from).collect(),
            stages: changes.stages.clone(),
            changes: changes.into_changes(),
            idle: named.iter().filter(|name| !matched.contains(*name)).cloned().collect(),
        }
    }
}
