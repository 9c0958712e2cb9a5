//! The files that codemods and their parameters name. A codemod is data, and cannot have the rest of the disk read.

use std::path::{Path, PathBuf};

const MAX_BYTES: u64 = 16 << 20;

pub(super) fn read(path: &Path) -> Result<String, String> {
    let metadata = path.metadata().map_err(|error| error.to_string())?;
    if !metadata.is_file() || metadata.len() > MAX_BYTES {
        return Err(format!("this is not a plain file of at most {} MiB", MAX_BYTES >> 20));
    }
    std::fs::read_to_string(path).map_err(|error| error.to_string())
}

/// What a file in `folder` may name: its git work tree, or else its `codemods` folder, or else `folder` itself.
fn reach(folder: &Path) -> Option<PathBuf> {
    let folder = folder.join(".").canonicalize().ok()?;
    let work_tree = folder.ancestors().find(|above| above.join(".git").exists());
    Some(
        work_tree
            .or_else(|| folder.ancestors().find(|above| above.ends_with("codemods")))
            .unwrap_or(&folder)
            .to_owned(),
    )
}

/// The path that a file in `folder` names, unless it leads out of that file's reach.
pub(super) fn confined(folder: &Path, name: &str) -> Result<PathBuf, String> {
    let path = folder.join(name);
    match path.canonicalize() {
        Ok(real) if reach(folder).is_none_or(|reach| !real.starts_with(reach)) => {
            Err(format!("{name} leads out of the repository"))
        }
        _ => Ok(path),
    }
}
