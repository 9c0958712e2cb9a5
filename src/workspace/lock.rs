//! Keeps runs in one repository from interleaving. The system lifts the lock however the process ends.

use std::fs::{File, TryLockError};
use std::io;

use super::{Workspace, cause, platform};
use crate::finding::Failure;

/// While it is held, no run writes.
pub(crate) struct ReadLock {
    _file: File,
}

/// While it is held, no other run reads or writes.
pub(crate) struct WriteLock {
    _file: File,
    workspace: Workspace,
}

impl ReadLock {
    /// `None` on a file system without locks, where no run can write either.
    pub fn acquire(workspace: &Workspace, on_wait: impl FnOnce()) -> Option<Self> {
        let file = acquire(workspace, File::try_lock_shared, File::lock_shared, on_wait).ok()?;
        Some(Self { _file: file })
    }
}

impl WriteLock {
    pub fn acquire(workspace: &Workspace, on_wait: impl FnOnce()) -> Result<Self, Failure> {
        let file = acquire(workspace, File::try_lock, File::lock, on_wait)
            .map_err(|error| Failure::In(".".into(), format!("cannot lock this folder: {}", cause(&error))))?;
        Ok(Self { _file: file, workspace: workspace.clone() })
    }

    pub(super) fn workspace(&self) -> &Workspace {
        &self.workspace
    }
}

fn acquire(
    workspace: &Workspace,
    attempt: fn(&File) -> Result<(), TryLockError>,
    wait: fn(&File) -> io::Result<()>,
    on_wait: impl FnOnce(),
) -> io::Result<File> {
    let file = platform::open_to_lock(workspace)?;
    match attempt(&file) {
        Ok(()) => Ok(file),
        Err(TryLockError::Error(error)) => Err(error),
        Err(TryLockError::WouldBlock) => {
            on_wait();
            wait(&file)?;
            Ok(file)
        }
    }
}
