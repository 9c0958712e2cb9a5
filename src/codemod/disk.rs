//! The files that codemods and their parameters name. A codemod is data, and cannot have the rest of the disk read.

use std::path::{Path, PathBuf};

const MAX_BYTES: u64 = 16 << 20;

pub(super) fn read(path: &Path) -> Result<String, String> {
    check_size(path, MAX_BYTES)?;
    std::fs::read_to_string(path).map_err(|error| error.to_string())
}

/// For what Terraform writes, which may be far larger than what people do.
pub(super) fn read_large(path: &Path) -> Result<Vec<u8>, String> {
    check_size(path, 32 * MAX_BYTES)?;
    std::fs::read(path).map_err(|error| error.to_string())
}

fn check_size(path: &Path, most: u64) -> Result<(), String> {
    let metadata = path.metadata().map_err(|error| error.to_string())?;
    if !metadata.is_file() || metadata.len() > most {
        return Err(format!("this is not a plain file of at most {} MiB", most >> 20));
    }
    Ok(())
}

/// What a file in `folder` may name: its git work tree, or else its `codemods` folder, or else `folder` itself.
fn allowed_folder(folder: &Path) -> Option<PathBuf> {
    let folder = dunce::canonicalize(folder.join(".")).ok()?;
    let work_tree = folder.ancestors().find(|above| above.join(".git").exists());
    let codemods = folder.ancestors().find(|above| above.ends_with("codemods"));
    Some(work_tree.or(codemods).unwrap_or(&folder).to_owned())
}

/// The path that a file in `folder` names, unless it leads out of what that file may name.
pub(super) fn confined(folder: &Path, name: &str) -> Result<PathBuf, String> {
    let path = folder.join(name);
    if let Ok(real) = dunce::canonicalize(&path)
        && !allowed_folder(folder).is_some_and(|allowed| real.starts_with(allowed))
    {
        return Err(format!("{name} leads out of the repository"));
    }
    Ok(path)
}
