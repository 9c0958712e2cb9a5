//! Runs a codemod's own test, in memory.

use std::collections::BTreeMap;
use std::sync::Arc;

use super::options::Options;
use super::run::run;
use super::target;
use crate::codemod::{Chosen, Codemod, Program, Request, Test};
use crate::finding::{Failure, Finding, Outcome, Verdict};
use crate::terraform::{Access, Listed, Range, Repository};

pub(crate) enum Mismatch {
    File { path: String, expected: String, found: String },
    Other(String),
}

type Tree = BTreeMap<String, String>;

impl From<Failure> for Mismatch {
    fn from(failure: Failure) -> Self {
        Self::Other(in_words(failure))
    }
}

fn in_words(failure: Failure) -> String {
    match failure {
        Failure::At(location, message) => format!("{}:{}: {message}", location.path, location.position.line),
        Failure::In(path, message) => format!("{path}: {message}"),
        Failure::General(message) => message,
    }
}

pub(crate) fn run_test(codemod: &Arc<Codemod>, test: &Test) -> Result<(), Mismatch> {
    let settings = BTreeMap::from([(codemod.name.to_string(), test.with.clone())]);
    let program = Program::new(&Request {
        codemods: vec![Chosen { codemod: codemod.clone(), is_named: true }],
        settings,
        ..Request::default()
    })?;
    let outcome = run_on(&test.before, &program, test)?;
    if let Some(failure) = outcome.failures.first() {
        return Err(failure.clone().into());
    }
    if let Some(unmet) = outcome.unmet_versions.first()
        && outcome.findings.is_empty()
        && !(test.after.is_empty() && test.findings.is_empty())
    {
        return Err(Mismatch::Other(format!(
            "nothing matched, as the codemod needs {}; give the test such a constraint, or a `target`",
            unmet.needed
        )));
    }
    let found = overlaid(
        &test.before,
        outcome.changes.iter().map(|change| (change.path.to_string(), change.after.to_string())),
    );
    let left: Vec<_> = outcome.findings.iter().filter(|finding| finding.is_left()).map(described).collect();
    if left.len() != test.findings.len() || left.iter().zip(&test.findings).any(|(said, part)| !said.contains(part)) {
        return Err(Mismatch::Other(format!(
            "expected the findings {:?}, and got {left:#?}\nList them in `findings`, or make held fixes with `unsafe = true`",
            test.findings
        )));
    }
    compare(&overlaid(&test.before, test.after.clone()), &found)?;
    let notes = outcome
        .findings
        .iter()
        .flat_map(|finding| finding.notes.iter().chain((finding.verdict == Verdict::Note).then_some(&finding.message)));
    let notes: Vec<_> = notes.collect();
    if let Some(missing) = test.notes.iter().find(|part| !notes.iter().any(|note| note.contains(*part))) {
        return Err(Mismatch::Other(format!("expected a note with {missing:?}, and got {notes:#?}")));
    }
    let moved = |path: String| outcome.folder_move().map_or(path.clone(), |moved| moved.after(&path));
    check_second_run(&found.into_iter().map(|(path, text)| (moved(path), text)).collect(), &program, test)
}

fn check_second_run(files: &Tree, program: &Program, test: &Test) -> Result<(), Mismatch> {
    let failure = match run_on(files, program, test) {
        // The address that the first run renamed or deleted is rightly gone.
        Err(Failure::General(message)) if message.contains(target::NOT_DECLARED) => return Ok(()),
        Err(failure) => failure,
        Ok(Outcome { mut failures, .. }) if !failures.is_empty() => failures.swap_remove(0),
        Ok(outcome) => {
            let Some(change) = outcome.changes.first() else { return Ok(()) };
            return Err(Mismatch::Other(format!("a second run changes {} again, to:\n{}", change.path, change.after)));
        }
    };
    Err(Mismatch::Other(format!("a second run fails: {}", in_words(failure))))
}

fn overlaid(tree: &Tree, files: impl IntoIterator<Item = (String, String)>) -> Tree {
    tree.clone().into_iter().chain(files).collect()
}

fn compare(expected: &Tree, found: &Tree) -> Result<(), Mismatch> {
    let text = |tree: &Tree, path: &str| tree.get(path).cloned().unwrap_or_default();
    match expected.keys().chain(found.keys()).find(|path| expected.get(*path) != found.get(*path)) {
        Some(path) => {
            Err(Mismatch::File { path: path.clone(), expected: text(expected, path), found: text(found, path) })
        }
        None => Ok(()),
    }
}

fn described(finding: &Finding) -> String {
    let reason = match &finding.verdict {
        Verdict::Unfixed(Some(reason)) => format!(": {reason}"),
        Verdict::Held(fix) => format!(": unsafe unless {}", fix.assumptions.join(" and ")),
        _ => String::new(),
    };
    format!("{}:{}: {}{reason}", finding.location.path, finding.location.position.line, finding.message)
}

fn in_memory(tree: Tree) -> Repository {
    let listing =
        tree.keys().map(|path| Listed { path: path.clone(), target: None, access: Access::Writable }).collect();
    Repository::new(
        listing,
        BTreeMap::new(),
        Box::new(move |path| {
            tree.get(path).map(|text| text.clone().into_bytes()).ok_or_else(|| "no such file".to_owned())
        }),
    )
}

pub(super) fn run_on(tree: &Tree, program: &Program, test: &Test) -> Result<Outcome, Failure> {
    let mut repository = in_memory(tree.clone());
    let earlier = test.earlier.clone().map(|files| in_memory(overlaid(&test.before, files)));
    for (name, version) in &test.targets {
        let series = Range::series(version)
            .ok_or_else(|| Failure::General(format!("the target `{version}` is not a version")))?;
        repository.targets.push((name.clone(), series));
    }
    let folders = repository.folder_at("").into_iter().chain(repository.folders_below("")).collect();
    let options = Options {
        files: repository.file_ids().collect(),
        folders,
        earlier: earlier.as_ref(),
        allows_unsafe: test.allows_unsafe,
        lifts_limits: false,
        locates_after: false,
        question: None,
    };
    run(&mut repository, program, &options, &mut ())
}
