//! `tfmod list` and `tfmod explain`.

use std::path::Path;

use super::console::{Console, Stream};
use crate::codemod::{Catalogue, tasks};
use crate::finding::Failure;
use crate::report::Status;
use crate::report::manual::{self, Group, Layout};

pub(super) fn list(console: &Console) -> Result<Status, Failure> {
    let catalogue = Catalogue::default();
    let mut groups = Vec::new();
    for task in tasks()? {
        let mut codemods = Vec::new();
        for name in &task.codemods {
            codemods.extend(catalogue.load(name, Path::new(""))?);
        }
        groups.push(Group { title: task.title, codemods });
    }
    // A program takes every line for a codemod, so only a person gets the headings.
    let layout = if console.is_watched() { Layout::Headings } else { Layout::RowsOnly };
    console.show(Stream::Out, |page| manual::list(page, &groups, layout));
    Ok(Status::Done)
}

pub(super) fn explain(reference: &str, console: &Console) -> Result<Status, Failure> {
    let codemods = Catalogue::default().load(reference, Path::new(""))?;
    console.show(Stream::Out, |page| {
        for (index, codemod) in codemods.iter().enumerate() {
            if index > 0 {
                page.blank();
            }
            manual::explain(page, codemod);
        }
    });
    Ok(Status::Done)
}
