//! The fix loop: each rule in turn, over all its modules, until it changes nothing.

use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::sync::Arc;

use rayon::prelude::*;

use super::batch::{self, Batch};
use super::job::{self, Job};
use super::ledger::{Ledger, failure};
use super::options::{Observer, Options};
use super::reach::{Modules, Reach};
use super::said::{self, Said};
use super::survey::{Draft, Spot, Task};
use crate::codemod::Program;
use crate::codemod::rule::Action;
use crate::finding::{Failure, Finding, Fix, Outcome, Verdict};
use crate::pattern::Holes;
use crate::terraform::{Access, FolderId, Listed, Problem, Repository, View};
use crate::text::Lines;
use crate::verbs::{Bounds, Verb};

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
    let folders = options.folders.iter().copied().collect();
    let jobs = Job::all(program, repository, &folders, options.earlier.is_some())?;
    let (reach, unreadable) = Reach::new(repository, &jobs, &options.files, folders)?;
    let (budget, problems) = (job::budget(&jobs), unreadable.into_iter().collect());
    let mut run = Run { repository, options, observer, reach, budget, problems, state: State::default() };
    for (done, job) in jobs.iter().enumerate() {
        run.job(job, (done, jobs.len()))?;
    }
    Ok(run.finish(&program.named))
}

struct Run<'r> {
    repository: &'r mut Repository,
    options: &'r Options<'r>,
    observer: &'r mut dyn Observer,
    reach: Reach,
    /// How many bytes of source may stay parsed.
    budget: usize,
    problems: BTreeSet<Problem>,
    state: State,
}

#[derive(Default)]
struct State {
    ledger: Ledger,
    said: Vec<Said>,
    held: BTreeMap<FolderId, String>,
    /// The constraints that were reported as staying, by their original place.
    stuck: HashSet<(Arc<str>, usize)>,
    /// The codemods and recipes that have had a site.
    matched: BTreeSet<Arc<str>>,
    /// The sites of the present rule whose fix is not to be proposed again, by their original place.
    declined: HashSet<(Arc<str>, usize, String)>,
    broken: HashSet<(Arc<str>, usize, String)>,
}

impl Run<'_> {
    pub fn job(&mut self, job: &Job<'_>, progress: (usize, usize)) -> Result<(), Failure> {
        let mut left: BTreeMap<FolderId, Vec<Said>> = BTreeMap::new();
        let (mut open, mut fewest, mut stalled) = (self.reach.modules(self.repository, job), usize::MAX, 0);
        let mut progress = Some(progress);
        while !open.is_empty() {
            open.keys().for_each(|folder| drop(left.remove(folder)));
            let mut drafts = self.survey(job, &open, progress.take());
            batch::check_links(self.repository, &mut drafts);
            let (taken, mut reopened, proposed) = self.sort_out(job, drafts, &mut left);
            (fewest, stalled) = if proposed < fewest { (proposed, 0) } else { (fewest, stalled + 1) };
            if stalled >= MAX_STALLED_PASSES {
                return Err(self.endless(job, &taken));
            }
            reopened.extend(self.commit(job, taken, stalled > 0)?);
            open = if reopened.is_empty() { Modules::new() } else { self.reach.modules(self.repository, job) };
            open.retain(|folder, _| reopened.contains(folder));
        }
        for draft in self.out_of_reach(job) {
            left.entry(draft.module).or_default().push(self.say(job, draft));
        }
        let is_bump = matches!(&job.rule().action, Action::Verb(verb) if matches!(**verb, Verb::BumpProvider { .. }));
        for (folder, mut said) in left {
            // A recipe raises a constraint once for each step that it includes, and its own version comes first.
            said.retain(|said| {
                let spot = self.state.ledger.moved(said.place.clone(), false);
                !is_bump || self.state.stuck.insert((spot.path, spot.span.start))
            });
            if let Some(first) = said.iter().find(|said| job.rule().holds && said.verdict != Verdict::Note) {
                self.hold(folder, first.place.shown());
            }
            self.state.said.extend(said);
        }
        self.state.declined.clear();
        self.state.broken.clear();
        Ok(())
    }

    /// The sites that would change their meaning unseen, were the version raised in the modules that are in reach.
    fn out_of_reach(&mut self, job: &Job<'_>) -> Vec<Draft> {
        let mut drafts = self.survey(job, &self.reach.modules_beside(self.repository, job), None);
        drafts.retain(|draft| draft.verdict != Verdict::Note);
        for draft in drafts.iter_mut().filter(|draft| fix_of(draft).is_some()) {
            draft.verdict = Verdict::Unfixed(Some("it is outside the paths of this run; include it".to_owned()));
        }
        drafts
    }

    fn survey(&mut self, job: &Job<'_>, modules: &Modules, progress: Option<(usize, usize)>) -> Vec<Draft> {
        let (call, modules) = (&*job.step.call, modules.iter().collect::<Vec<_>>());
        let mut drafts = Vec::new();
        for (number, chunk) in modules.chunks(CHUNK).enumerate() {
            if let Some((done, total)) = progress {
                self.observer.progress(done * 100 + number * CHUNK * 100 / modules.len(), total * 100);
            }
            let bounds = Bounds {
                codemods: &call.names,
                reached: &self.reach.folders,
                held: &self.state.held,
                anchor: job.focus.as_ref().map(|focus| focus.anchor),
            };
            let task = Task {
                repository: self.repository,
                earlier: self.options.earlier,
                call,
                rule: job.rule(),
                holes: Holes::new(&job.given),
                bounds,
            };
            // Large modules lie side by side, so each is a task of its own.
            let surveys = chunk.par_iter().with_max_len(1).map(|(folder, files)| task.survey(**folder, files));
            for survey in surveys.collect::<Vec<_>>() {
                self.state.matched.extend(call.names.iter().filter(|_| survey.has_site).cloned());
                self.problems.extend(survey.problems);
                drafts.extend(survey.drafts);
            }
            self.repository.shed(self.budget);
        }
        drafts
    }

    fn original(&self, draft: &Draft) -> Spot {
        self.state.ledger.moved(self.state.ledger.date(draft.spot.clone()), false)
    }

    fn key(&self, draft: &Draft) -> (Arc<str>, usize, String) {
        let original = self.original(draft);
        (original.path, original.span.start, draft.message.clone())
    }

    fn say(&self, job: &Job<'_>, draft: Draft) -> Said {
        Said::new(job.codemod(), draft, &self.state.ledger)
    }

    /// Returns the fixes to make now, the modules with fixes that must wait, and how many there are of both.
    fn sort_out(
        &mut self,
        job: &Job<'_>,
        drafts: Vec<Draft>,
        left: &mut BTreeMap<FolderId, Vec<Said>>,
    ) -> (Vec<Draft>, BTreeSet<FolderId>, usize) {
        let (mut batch, mut taken, mut waiting, mut proposed) = (Batch::default(), Vec::new(), BTreeSet::new(), 0);
        let mut answers = BTreeMap::new();
        for mut draft in drafts {
            if let Verdict::Fixed(fix) = &draft.verdict {
                let key = self.key(&draft);
                if self.state.broken.contains(&key) {
                    continue;
                } else if !fix.doubts.is_empty() && !self.options.allows_unsafe {
                    draft.verdict = Verdict::Held(fix.clone());
                } else if self.state.declined.contains(&key) {
                    draft.verdict = Verdict::Declined(fix.clone());
                } else if !batch.admits(&draft, fix) {
                    proposed += 1;
                    waiting.insert(draft.module);
                    continue;
                // A site in a linked file comes once for each module, and is one question.
                } else if *answers
                    .entry(key.clone())
                    .or_insert_with(|| self.observer.approves(&|| proposal(job, &draft)))
                {
                    proposed += 1;
                    batch.take(&draft, fix);
                    taken.push(draft);
                    continue;
                } else {
                    self.state.declined.insert(key);
                    draft.verdict = Verdict::Declined(fix.clone());
                }
            }
            left.entry(draft.module).or_default().push(self.say(job, draft));
        }
        (taken, waiting, proposed)
    }

    fn endless(&self, job: &Job<'_>, taken: &[Draft]) -> Failure {
        let message = format!("`{}` never settles: its result matches again, so nothing was changed", job.codemod());
        let Some(draft) = taken.first() else { return Failure::General(message) };
        let spot = self.original(draft);
        Failure::At(spot.location(&Lines::new(&spot.text)), message)
    }

    /// Makes the fixes, but for any whose result is not HCL. Returns the modules to look at again.
    fn commit(
        &mut self,
        job: &Job<'_>,
        mut taken: Vec<Draft>,
        is_stalled: bool,
    ) -> Result<BTreeSet<FolderId>, Failure> {
        let codemod = job.codemod();
        let mut reopened: BTreeSet<_> = taken.iter().map(|draft| draft.module).collect();
        let files = loop {
            let files = batch::splice(taken.iter().filter_map(fix_of));
            let failed: Vec<_> =
                files.iter().filter(|(_, result)| result.is_err()).map(|(path, _)| path.clone()).collect();
            match &failed[..] {
                [] => break files,
                _ if is_stalled => return Err(self.endless(job, &taken)),
                _ => failed.iter().for_each(|path| self.back_out(codemod, path, &mut taken)),
            }
        };
        let said: Vec<_> = taken.into_iter().map(|draft| self.say(job, draft)).collect();
        self.state.said.extend(said);
        let (mut changed, mut created) = (Vec::new(), Vec::new());
        for (path, spliced) in files.into_iter().filter_map(|(path, result)| Some((path, result.ok()?))) {
            let known = self.repository.file_at(&path);
            let Some(id) = known.or_else(|| {
                self.repository.add(&Listed { path: path.to_string(), target: None, access: Access::Writable })
            }) else {
                continue;
            };
            self.state.ledger.record(codemod, &path, &spliced)?;
            self.repository.replace(id, spliced.document);
            created.extend(known.is_none().then_some(id));
            reopened.extend(&self.repository.file(id).folders);
            changed.push(id);
        }
        self.reach.update(self.repository, &changed, &created);
        Ok(reopened)
    }

    /// Drops the fixes that break a file by themselves. If none does, all but the first wait for the next pass.
    fn back_out(&mut self, codemod: &str, path: &Arc<str>, taken: &mut Vec<Draft>) {
        let (own, others): (Vec<_>, _) = std::mem::take(taken)
            .into_iter()
            .partition(|draft| fix_of(draft).is_some_and(|fix| fix.edits.iter().any(|edit| edit.path == *path)));
        *taken = others;
        let mut sound = Vec::new();
        let count = own.len();
        for draft in own {
            let parts: Vec<_> =
                fix_of(&draft).into_iter().flat_map(|fix| &fix.edits).filter(|edit| edit.path == *path).collect();
            let Err(cause) = batch::splice_file(&parts) else {
                sound.push(draft);
                continue;
            };
            let spot = self.original(&draft);
            let message = format!("the fix of `{codemod}` would not be valid HCL ({cause}), and was left out");
            self.problems.insert(Problem { path: spot.path, at: Some((spot.text, spot.span.start)), message });
            self.state.broken.insert(self.key(&draft));
        }
        if sound.len() == count {
            sound.truncate(1);
        }
        taken.extend(sound);
    }

    /// Keeps back every module that is run together with this one.
    fn hold(&mut self, folder: FolderId, site: String) {
        let view = View::new(self.repository);
        for module in view.module(folder).ancestry().into_iter().flat_map(|above| above.progeny()) {
            self.state.held.entry(module.id).or_insert_with(|| site.clone());
        }
    }

    fn finish(self, named: &[Arc<str>]) -> Outcome {
        let State { ledger, said, matched, .. } = self.state;
        Outcome {
            findings: said::findings(said, &ledger, self.options.locates_after),
            failures: self.problems.into_iter().map(failure).collect(),
            stages: ledger.stages.clone(),
            changes: ledger.into_changes(),
            idle: named.iter().filter(|name| !matched.contains(*name)).cloned().collect(),
        }
    }
}

fn fix_of(draft: &Draft) -> Option<&Fix> {
    if let Verdict::Fixed(fix) = &draft.verdict { Some(fix) } else { None }
}

fn proposal(job: &Job<'_>, draft: &Draft) -> Finding {
    Finding {
        codemod: job.codemod().clone(),
        location: draft.spot.location(&Lines::new(&draft.spot.text)),
        message: draft.message.clone(),
        verdict: draft.verdict.clone(),
        notes: draft.effects.notes.clone(),
    }
}
