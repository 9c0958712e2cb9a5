//! Keeps runs in one repository from interleaving. The lock is on the repository's root folder itself, so there is no
//! file to leave behind, and the system lifts it however the process ends.

use std::fs::{File, TryLockError};
use std::io;
use std::path::Path;

use super::{Workspace, cause};
use crate::finding::Failure;

/// While it is held, no run writes.
pub(crate) struct ReadLock {
    _folder: File,
}

/// While it is held, no other run reads or writes.
pub(crate) struct WriteLock {
    _folder: File,
    workspace: Workspace,
}

impl ReadLock {
    /// `None` on a file system without locks, where no run can write either.
    pub fn acquire(workspace: &Workspace, on_wait: impl FnOnce()) -> Option<Self> {
        let folder = acquire(&workspace.repo_root, File::try_lock_shared, File::lock_shared, on_wait).ok()?;
        Some(Self { _folder: folder })
    }
}

impl WriteLock {
    pub fn acquire(workspace: &Workspace, on_wait: impl FnOnce()) -> Result<Self, Failure> {
        let folder = acquire(&workspace.repo_root, File::try_lock, File::lock, on_wait)
            .map_err(|error| Failure::In(".".into(), format!("cannot lock this folder: {}", cause(&error))))?;
        Ok(Self { _folder: folder, workspace: workspace.clone() })
    }

    pub(super) fn workspace(&self) -> &Workspace {
        &self.workspace
    }
}

fn acquire(
    repo_root: &Path,
    attempt: fn(&File) -> Result<(), TryLockError>,
    wait: fn(&File) -> io::Result<()>,
    on_wait: impl FnOnce(),
) -> io::Result<File> {
    let folder = File::open(repo_root)?;
    match attempt(&folder) {
        Ok(()) => Ok(folder),
        Err(TryLockError::Error(error)) => Err(error),
        Err(TryLockError::WouldBlock) => {
            on_wait();
            wait(&folder)?;
            Ok(folder)
        }
    }
}
