//! `tfmod list` and `tfmod explain`.

use std::path::Path;

use super::console::{Console, Stream};
use crate::codemod::Catalogue;
use crate::finding::Failure;
use crate::report::{Status, manual};

pub(super) fn list(console: &Console) -> Result<Status, Failure> {
    let catalogue = Catalogue::default();
    let codemods = Catalogue::built_in_names().into_iter().map(|name| catalogue.load(name, Path::new("")));
    let codemods = codemods.collect::<Result<Vec<_>, _>>()?.concat();
    console.show(Stream::Out, |page| manual::list(page, &codemods));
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
