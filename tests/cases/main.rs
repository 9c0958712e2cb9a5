//! Runs each `TOPIC/NAME.txt` in this folder as a test of its own. `docs/testing.md` describes the format.

#![allow(clippy::expect_used, clippy::panic, clippy::unwrap_used)]

mod case;
#[allow(dead_code, reason = "the command-line tests use the rest")]
#[path = "../cli/repo.rs"]
mod repo;
mod run;

use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::{env, fs};

use libtest_mimic::{Arguments, Failed, Trial};
use similar::TextDiff;

use crate::case::Case;

fn main() -> ExitCode {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/cases");
    let mut trials = Vec::new();
    for topic in entries(&folder) {
        if topic.extension().is_some_and(|extension| extension == "rs") {
            continue;
        }
        assert!(topic.is_dir(), "{} belongs in the folder of a topic", topic.display());
        for path in entries(&topic) {
            let name = path.strip_prefix(&folder).unwrap().with_extension("").display().to_string();
            trials.push(Trial::test(name, move || test(&path)));
        }
    }
    assert!(!trials.is_empty(), "{} has no cases", folder.display());
    libtest_mimic::run(&Arguments::from_args(), trials).exit_code()
}

/// What a folder holds, in order, without the hidden files that editors leave.
fn entries(folder: &Path) -> Vec<PathBuf> {
    let mut paths = Vec::new();
    for entry in fs::read_dir(folder).unwrap() {
        let entry = entry.unwrap();
        if !entry.file_name().to_string_lossy().starts_with('.') {
            paths.push(entry.path());
        }
    }
    paths.sort();
    paths
}

fn test(path: &Path) -> Result<(), Failed> {
    let text = fs::read_to_string(path)?;
    let case = Case::parse(&text)?;
    let mut transcripts = Vec::new();
    let mut faults = Vec::new();
    for command in &case.commands {
        let outcome = run::run(&case, command);
        transcripts.push(outcome.transcript);
        for fault in outcome.faults {
            faults.push(format!("{command}: {fault}"));
        }
    }

    let found = case.with_expectations(&transcripts);
    if found != text {
        if env::var_os("TFMOD_UPDATE").is_some() {
            fs::write(path, &found)?;
        } else {
            let diff = TextDiff::from_lines(&text, &found).unified_diff().header("expected", "found").to_string();
            faults.push(format!("the output differs; if it is right, run again with TFMOD_UPDATE=1\n{diff}"));
        }
    }
    if faults.is_empty() {
        return Ok(());
    }
    Err(format!("{}\n{}", path.display(), faults.join("\n")).into())
}
