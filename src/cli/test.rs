//! `tfmod test`.

use std::path::Path;

use rayon::prelude::*;

use super::console::{Console, Stream};
use super::new::FOLDER;
use crate::codemod::Catalogue;
use crate::engine::{self, Mismatch};
use crate::finding::Failure;
use crate::report::diff::{self, Sides};
use crate::report::style::{BOLD, GREEN, PLAIN, Page, RED, YELLOW};
use crate::report::{Status, count};

pub(super) fn test(references: &[String], console: &Console) -> Result<Status, Failure> {
    if references == [FOLDER] && !Path::new(FOLDER).exists() {
        return Err(Failure::General(format!(
            "there is no {FOLDER} folder here; give a path, or start with `tfmod new`"
        )));
    }
    let catalogue = Catalogue::default();
    let codemods = references.iter().map(|reference| catalogue.load(reference, Path::new("")));
    let codemods = codemods.collect::<Result<Vec<_>, _>>()?.concat();
    let results: Vec<Vec<_>> = codemods
        .par_iter()
        .map(|codemod| codemod.tests.par_iter().map(|test| engine::run_test(codemod, test)).collect())
        .collect();
    let total = results.iter().flatten().count();
    let failed = results.iter().flatten().filter(|result| result.is_err()).count();

    console.show(Stream::Out, |page| {
        for (codemod, results) in codemods.iter().zip(&results) {
            if results.is_empty() {
                page.put(YELLOW, "none  ").line(PLAIN, &format!("{} has no tests", codemod.name));
            } else if results.iter().all(Result::is_ok) {
                page.put(GREEN, "ok    ").line(PLAIN, &format!("{} ({})", codemod.name, count(results.len(), "test")));
            }
            for (test, result) in codemod.tests.iter().zip(results) {
                if let Err(mismatch) = result {
                    page.put(RED.bold(), "FAIL  ").line(BOLD, &format!("{}: {}", codemod.name, test.name));
                    describe(page, mismatch);
                }
            }
        }
        page.line(BOLD, &format!("{} passed, {failed} failed.", total - failed));
    });
    Ok(if failed == 0 { Status::Done } else { Status::Left })
}

fn describe(page: &mut Page, mismatch: &Mismatch) {
    match mismatch {
        Mismatch::File { path, expected, found } => {
            page.line(PLAIN, "The test expects the - lines, and the codemod gives the + lines:");
            diff::show(page, Sides::new(path, Some(expected), found));
        }
        Mismatch::Other(message) => {
            page.paragraph(PLAIN, message, 0);
        }
    }
    page.blank();
}
