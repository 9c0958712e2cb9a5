//! `tfmod new`.

use std::fs::{self, File};
use std::io::{self, Write};
use std::path::Path;

use super::console::{Console, Stream};
use crate::finding::Failure;
use crate::report::Status;
use crate::report::style::{BOLD, PLAIN};
use crate::workspace::cause;

/// Where a repository keeps its own codemods.
pub(super) const FOLDER: &str = "codemods";

pub(super) fn new(name: &str, console: &Console) -> Result<Status, Failure> {
    let is_word = |part: &str| !part.is_empty() && part.chars().all(|one| one.is_alphanumeric() || "-_".contains(one));
    let path = match name {
        _ if name.ends_with(".toml") => name.to_owned(),
        _ if name.split('/').all(is_word) => format!("{FOLDER}/{name}.toml"),
        _ => return Err(Failure::General(format!("`{name}` is not a name such as pin-image or acme/pin-image"))),
    };
    create(Path::new(&path))
        .map_err(|error| Failure::In(path.as_str().into(), format!("cannot create this file: {}", cause(&error))))?;
    console.show(Stream::Out, |page| {
        page.line(BOLD, &format!("Created {path}. Edit its rule and its tests, then:"));
        page.line(PLAIN, &format!("  tfmod test {path}"));
        page.line(PLAIN, &format!("  tfmod apply -c {path} --dry-run"));
    });
    Ok(Status::Done)
}

fn create(path: &Path) -> io::Result<()> {
    if let Some(folder) = path.parent() {
        fs::create_dir_all(folder)?;
    }
    File::create_new(path)?.write_all(include_bytes!("new.toml"))
}
