//! Windows.

use std::fs::{File, Metadata};
use std::hash::{DefaultHasher, Hash, Hasher};
use std::os::windows::fs::{FileTypeExt, symlink_dir, symlink_file};
use std::path::{Path, PathBuf};
use std::process::Child;
use std::{env, io};

use signal_hook::consts::{SIGINT, SIGTERM};

use crate::workspace::{Workspace, git};

const ERROR_PRIVILEGE_NOT_HELD: i32 = 1314;

pub(crate) fn with_slashes(path: &Path) -> String {
    let text = path.to_string_lossy();
    // After this prefix, `/` does not separate names.
    if text.starts_with(r"\\?\") { text.into_owned() } else { text.replace('\\', "/") }
}

/// `C:` and `..\a` lead elsewhere, `a.` is the same as `a`, and `nul.tf` may be a device.
pub(crate) fn is_ordinary_name(name: &str) -> bool {
    // dunce takes the prefix off only if the path means the same without it.
    let literal = PathBuf::from(format!(r"\\?\C:\{name}"));
    !name.contains('\\') && dunce::simplified(&literal) != literal
}

pub(crate) fn open_to_read(place: &Path) -> io::Result<File> {
    File::open(place)
}

/// It gets its folder's access list, which the standard library cannot change.
pub(crate) fn create_private(place: &Path) -> io::Result<File> {
    File::create_new(place)
}

pub(crate) fn mode(_file: &Path) -> Option<u32> {
    None
}

pub(crate) fn set_mode(_file: &Path, _mode: u32) -> io::Result<()> {
    Ok(())
}

/// The standard library can copy only the read-only mark, and a file that has it is never replaced.
pub(crate) fn copy_owner_and_permissions(_original: &Metadata, _copy: &File) -> io::Result<()> {
    Ok(())
}

pub(crate) fn link(target: &Path, place: &Path) -> io::Result<()> {
    let made = if target.is_dir() { symlink_dir(target, place) } else { symlink_file(target, place) };
    made.map_err(explain_privilege)
}

pub(crate) fn stage_link(target: &str, staged: &Path, replaced: &Path) -> io::Result<()> {
    // Such a link counts as a folder, which not every file system replaces in one step.
    if replaced.symlink_metadata().is_ok_and(|metadata| metadata.file_type().is_symlink_dir()) {
        return Err(io::Error::other("it is a link to a folder, which tfmod cannot change on Windows"));
    }
    // A link that is written with `/` leads nowhere.
    symlink_file(target.replace('/', "\\"), staged).map_err(explain_privilege)
}

fn explain_privilege(error: io::Error) -> io::Error {
    if error.raw_os_error() == Some(ERROR_PRIVILEGE_NOT_HELD) {
        return io::Error::other("making a symbolic link needs Developer Mode, or an administrator");
    }
    error
}

/// A folder cannot be opened as a file is.
pub(crate) fn sync_folder(_folder: &Path) -> io::Result<()> {
    Ok(())
}

/// A folder cannot be locked, so an empty file stands for it. That stays, since another run may be waiting for it.
pub(crate) fn open_to_lock(workspace: &Workspace) -> io::Result<File> {
    let place = if workspace.is_git {
        git::own_folder(&workspace.repo_root).join("tfmod-lock")
    } else {
        let mut hasher = DefaultHasher::new();
        workspace.repo_root.hash(&mut hasher);
        env::temp_dir().join(format!("tfmod-lock-{:016x}", hasher.finish()))
    };
    File::options().read(true).write(true).create(true).truncate(false).open(place)
}

/// The whole path, since a bare name would start only an `.exe`, and a version manager may install a `.cmd`.
pub(crate) fn find_program(name: &str) -> Option<PathBuf> {
    which::which_global(name).ok()
}

/// There is no signal to send. After Ctrl-C, the console has told the program and its providers already.
pub(crate) fn stop(child: &mut Child) -> io::Result<()> {
    child.kill()
}

pub(crate) fn stop_signals() -> Vec<i32> {
    vec![SIGINT, SIGTERM]
}

/// There is no such limit.
pub(crate) fn survive_size_limit() -> io::Result<()> {
    Ok(())
}
