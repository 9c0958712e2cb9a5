//! Linux and macOS.

use std::fs::{self, File, Metadata};
use std::os::unix::fs::{MetadataExt, OpenOptionsExt, PermissionsExt, fchown, symlink};
use std::path::{Path, PathBuf};
use std::process::Child;
use std::sync::Arc;
use std::{env, io};

use rustix::fs::OFlags;
use rustix::process::{Pid, Signal, kill_process};
use signal_hook::consts::{SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGXFSZ};

use crate::workspace::Workspace;

/// A path as text, with `/` between its names.
pub(crate) fn with_slashes(path: &Path) -> String {
    path.to_string_lossy().into_owned()
}

/// Whether the system takes a name without `/` for that of one file or folder, and for nothing else.
pub(crate) fn is_ordinary_name(_name: &str) -> bool {
    true
}

/// Does not wait, as opening a pipe otherwise would for ever.
pub(crate) fn open_to_read(place: &Path) -> io::Result<File> {
    File::options().read(true).custom_flags(OFlags::NONBLOCK.bits().cast_signed()).open(place)
}

/// A new file that only its owner can read.
pub(crate) fn create_private(place: &Path) -> io::Result<File> {
    File::options().write(true).create_new(true).mode(0o600).open(place)
}

/// A file's permissions, as the journal keeps them.
pub(crate) fn mode(file: &Path) -> Option<u32> {
    file.metadata().ok().map(|metadata| metadata.permissions().mode() & 0o777)
}

pub(crate) fn set_mode(file: &Path, mode: u32) -> io::Result<()> {
    fs::set_permissions(file, fs::Permissions::from_mode(mode & 0o777))
}

pub(crate) fn copy_owner_and_permissions(original: &Metadata, copy: &File) -> io::Result<()> {
    // Only root may give a file away, but anyone may keep a group that they are in.
    let _ =
        fchown(copy, Some(original.uid()), Some(original.gid())).or_else(|_| fchown(copy, None, Some(original.gid())));
    copy.set_permissions(original.permissions())
}

/// Makes a symbolic link at `place` to something that exists.
pub(crate) fn link(target: &Path, place: &Path) -> io::Result<()> {
    symlink(target, place)
}

/// Makes a symbolic link at `staged`, which is to be renamed over another. Its target need not exist yet.
pub(crate) fn stage_link(target: &str, staged: &Path, _replaced: &Path) -> io::Result<()> {
    symlink(target, staged)
}

/// Waits until the renames in a folder have reached the disk.
pub(crate) fn sync_folder(folder: &Path) -> io::Result<()> {
    File::open(folder)?.sync_all()
}

/// What the runs in one repository lock. It is the top folder itself, so there is no file to leave behind.
pub(crate) fn open_to_lock(workspace: &Workspace) -> io::Result<File> {
    File::open(&workspace.repo_root)
}

/// What to run for a program, if it is on the PATH.
pub(crate) fn find_program(name: &str) -> Option<PathBuf> {
    let path = env::var_os("PATH").unwrap_or_default();
    env::split_paths(&path).any(|folder| folder.join(name).is_file()).then(|| name.into())
}

/// As gently as the system can.
pub(crate) fn stop(child: &mut Child) -> io::Result<()> {
    Ok(kill_process(Pid::from_child(child), Signal::TERM)?)
}

/// The signals by which a user ends a run.
pub(crate) fn stop_signals() -> Vec<i32> {
    [SIGINT, SIGTERM, SIGHUP, SIGQUIT].into_iter().filter(|signal| *signal != SIGHUP || !is_ignored(*signal)).collect()
}

/// Under `nohup`, a handler would make SIGHUP deadly again. Only Linux tells this without unsafe code.
fn is_ignored(signal: i32) -> bool {
    let status = fs::read_to_string("/proc/self/status").unwrap_or_default();
    let mask = status.lines().find_map(|line| u64::from_str_radix(line.strip_prefix("SigIgn:")?.trim(), 16).ok());
    mask.is_some_and(|mask| mask >> (signal - 1) & 1 == 1)
}

/// With any handler, a write past `ulimit -f` is an ordinary error.
pub(crate) fn survive_size_limit() -> io::Result<()> {
    signal_hook::flag::register(SIGXFSZ, Arc::default())?;
    Ok(())
}
