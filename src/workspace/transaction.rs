//! Writes a run's changes whole or not at all.
//!
//! The journal is saved first, with the old and new text of each file. Then every new text is staged beside its file,
//! the originals are checked to be as they were read, and the staged files are renamed over them. Removing the journal
//! makes the change count. Until then, any failure undoes it, in this run or, if this one is killed, in the next.

use std::collections::BTreeSet;
use std::fs::{self, File};
use std::io::{self, Write};
use std::os::unix::fs::{MetadataExt, OpenOptionsExt, fchown};
use std::path::{Path, PathBuf};

use rayon::prelude::*;

use super::journal::{self, Entry, Journal, remove_if_present};
use super::signals::SignalGuard;
use super::{Workspace, WriteLock, cause};
use crate::finding::{Change, Failure};
use crate::terraform::paths;
use crate::text;

/// Changes that are on disk, and can still be undone.
#[must_use = "the next run undoes a change that is not committed"]
pub(crate) struct Transaction<'a> {
    repo_root: &'a Path,
    journal: Journal,
}

/// One file of the journal, with its places on disk.
struct JournalFile<'a> {
    entry: &'a Entry,
    place: PathBuf,
    /// Where a text for it is staged. Terraform does not read hidden files.
    staged: PathBuf,
}

/// Whether a run was killed while it wrote.
pub(crate) fn is_pending(workspace: &Workspace) -> bool {
    Journal::exists(&workspace.repo_root)
}

/// Undoes the change of a run that was killed, if there is one, and says how many files were put back.
pub(crate) fn recover(lock: &WriteLock) -> Result<Option<usize>, Failure> {
    let repo_root = lock.repo_root();
    if !Journal::exists(repo_root) {
        // One that was killed while it saved its journal has left a draft.
        Journal::remove(repo_root).map_err(unwritable(journal::NAME))?;
        return Ok(None);
    }
    let stuck = |reason: String| {
        let advice = "Check the files against version control, then delete this journal";
        Failure::In(journal::NAME.into(), format!("cannot undo an interrupted change: {reason}. {advice}"))
    };
    let transaction = Transaction { repo_root, journal: Journal::load(repo_root).map_err(stuck)? };
    transaction.unstage()?;
    // Undoing the rest around a later edit could split a fix in two.
    if let Some(edited) = transaction.files().find_first(|file| !file.is_old() && !file.is_new())
        && transaction.files().any(|file| file.is_new())
    {
        return Err(stuck(format!("{} has been edited since", edited.entry.path)));
    }
    transaction.roll_back().map(Some)
}

impl<'a> Transaction<'a> {
    /// Writes the changes. After an error the files are as they were.
    pub fn begin(lock: &'a WriteLock, changes: &[Change], guard: &SignalGuard) -> Result<Self, Vec<Failure>> {
        let transaction = Self { repo_root: lock.repo_root(), journal: Journal::new(changes) };
        match transaction.write(guard) {
            Ok(()) => Ok(transaction),
            Err(failure) => Err([failure].into_iter().chain(transaction.roll_back().err()).collect()),
        }
    }

    pub fn commit(self) -> Result<(), Failure> {
        let folders: BTreeSet<_> = self.journal.files.iter().map(|entry| paths::parent(&entry.path)).collect();
        // The renames must reach the disk before the journal leaves it. Not every file system can be asked.
        let sync = |folder: &str| {
            let _ = File::open(self.repo_root.join(folder)).and_then(|folder| folder.sync_all());
        };
        folders.into_par_iter().for_each(sync);
        Journal::remove(self.repo_root).map_err(unwritable(journal::NAME))?;
        sync("");
        Ok(())
    }

    /// Puts back the files that have their new text, and says how many they were.
    pub fn roll_back(self) -> Result<usize, Failure> {
        self.unstage()?;
        let written: Vec<_> = self.files().filter(JournalFile::is_new).collect();
        // Every file is tried, even after one has failed.
        if let Some(failure) = written.par_iter().filter_map(|file| file.restore().err()).min() {
            self.unstage()?;
            return Err(failure);
        }
        let count = written.len();
        self.commit()?;
        Ok(count)
    }

    fn write(&self, guard: &SignalGuard) -> Result<(), Failure> {
        self.journal.save(self.repo_root).map_err(unwritable(journal::NAME))?;
        self.try_each(|file| {
            guard.check()?;
            file.stage_new()
        })?;
        self.try_each(JournalFile::check_unchanged)?;
        guard.check()?;
        self.try_each(JournalFile::put_in_place)
    }

    fn files(&self) -> impl IndexedParallelIterator<Item = JournalFile<'_>> {
        self.journal.files.par_iter().enumerate().map(|(index, entry)| JournalFile {
            entry,
            place: self.repo_root.join(&*entry.path),
            staged: self.repo_root.join(paths::parent(&entry.path)).join(format!(".tfmod-{index}.new")),
        })
    }

    /// Runs `step` on the files in parallel. The error is that of the first file that fails, so it is always the same.
    fn try_each<'s>(&'s self, step: impl Fn(&JournalFile<'s>) -> Result<(), Failure> + Sync) -> Result<(), Failure> {
        match self.files().find_map_first(|file| step(&file).err()) {
            Some(failure) => Err(failure),
            None => Ok(()),
        }
    }

    fn unstage(&self) -> Result<(), Failure> {
        self.files().try_for_each(|file| remove_if_present(&file.staged).map_err(unwritable(&file.entry.path)))
    }
}

impl JournalFile<'_> {
    fn stage_new(&self) -> Result<(), Failure> {
        check_writable(&self.place).map_err(unwritable(&self.entry.path))?;
        stage(&self.staged, &self.place, &self.entry.after).map_err(unwritable(&self.entry.path))
    }

    fn check_unchanged(&self) -> Result<(), Failure> {
        if self.is_old() {
            return Ok(());
        }
        Err(Failure::In(self.entry.path.clone(), "something else changed this file during the run".to_owned()))
    }

    fn put_in_place(&self) -> Result<(), Failure> {
        fs::rename(&self.staged, &self.place).map_err(unwritable(&self.entry.path))
    }

    fn restore(&self) -> Result<(), Failure> {
        let restored = match &self.entry.before {
            Some(before) => {
                stage(&self.staged, &self.place, before).and_then(|()| fs::rename(&self.staged, &self.place))
            }
            None => fs::remove_file(&self.place),
        };
        restored.map_err(|error| {
            let problem = format!("cannot put this file back, which the next run will do: {}", cause(&error));
            Failure::In(self.entry.path.clone(), problem)
        })
    }

    fn is_old(&self) -> bool {
        match &self.entry.before {
            Some(before) => self.has_text(before),
            None => self.place.symlink_metadata().is_err(),
        }
    }

    fn is_new(&self) -> bool {
        self.has_text(&self.entry.after)
    }

    fn has_text(&self, text: &str) -> bool {
        let expected = text::encode(text);
        self.place.metadata().is_ok_and(|metadata| metadata.is_file() && metadata.len() == expected.len() as u64)
            && fs::read(&self.place).is_ok_and(|bytes| bytes == *expected)
    }
}

/// A rename would replace a read-only file as readily as any other.
fn check_writable(file: &Path) -> io::Result<()> {
    match file.symlink_metadata() {
        Ok(metadata) if !metadata.is_file() => Err(io::Error::other("it is not a regular file")),
        Ok(metadata) if metadata.permissions().readonly() => Err(io::Error::other("it is read-only")),
        Ok(_) => {
            File::options().write(true).open(file)?;
            Ok(())
        }
        Err(_) => Ok(()),
    }
}

/// Writes `text` to `staged`, with the mode and owner of `file` if that exists.
fn stage(staged: &Path, file: &Path, text: &str) -> io::Result<()> {
    let original = file.metadata().ok();
    let mode = if original.is_some() { 0o600 } else { 0o666 };
    let mut copy = File::options().write(true).create_new(true).mode(mode).open(staged)?;
    copy.write_all(&text::encode(text))?;
    if let Some(original) = original {
        // Only root may give a file away, but anyone may keep a group that they are in.
        let _ = fchown(&copy, Some(original.uid()), Some(original.gid()))
            .or_else(|_| fchown(&copy, None, Some(original.gid())));
        copy.set_permissions(original.permissions())?;
    }
    copy.sync_all()
}

fn unwritable(path: &str) -> impl Fn(io::Error) -> Failure {
    move |error| Failure::In(path.into(), format!("cannot write this file: {}", cause(&error)))
}

impl From<Failure> for Vec<Failure> {
    fn from(failure: Failure) -> Self {
        vec![failure]
    }
}
