//! `--split`: writes the patches to a folder.

use std::fs;
use std::io::{self, ErrorKind};
use std::path::Path;

use super::args::Split;
use crate::finding::Failure;
use crate::report::{Run, split};
use crate::workspace::{Owners, cause};

/// Patches of an earlier run would pass for this one's.
pub(super) fn check_empty(folder: &Path) -> Result<(), Failure> {
    match fs::read_dir(folder).map(|mut entries| entries.next()) {
        Ok(Some(_)) => Err(failure(folder, &io::Error::other("it is not empty"))),
        Err(error) if error.kind() != ErrorKind::NotFound => Err(failure(folder, &error)),
        _ => Ok(()),
    }
}

/// Says how many patches it wrote.
pub(super) fn write(runs: &[Run], by: Split, folder: &Path) -> Result<usize, Failure> {
    let changed: Vec<_> = runs.iter().filter(|run| !run.outcome.changes.is_empty()).collect();
    let owners: Vec<_>;
    let parts: Vec<_> = match by {
        Split::Root => changed.into_iter().flat_map(split::by_root).collect(),
        Split::Codemod => changed.into_iter().flat_map(split::by_codemod).collect(),
        Split::Owner => {
            owners = changed.iter().map(|run| Owners::load(&run.repo_root)).collect::<Result<_, _>>()?;
            changed.into_iter().zip(&owners).flat_map(|(run, owners)| split::by_owner(run, owners)).collect()
        }
    };
    fs::create_dir_all(folder).map_err(|error| failure(folder, &error))?;
    let mut written = Vec::new();
    for (name, bytes) in split::files(&parts) {
        written.push(folder.join(&name));
        if let Err(error) = fs::write(folder.join(name), bytes) {
            // Some of the patches would pass for all of them.
            for file in written {
                let _ = fs::remove_file(file);
            }
            return Err(failure(folder, &error));
        }
    }
    Ok(parts.len())
}

fn failure(folder: &Path, error: &io::Error) -> Failure {
    Failure::In(folder.to_string_lossy().into(), format!("cannot put patches in this folder: {}", cause(error)))
}
