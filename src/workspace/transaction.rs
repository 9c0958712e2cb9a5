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
    top: &'a Path,
    journal: Journal,
}

/// Whether a run was killed while it wrote.
pub(crate) fn is_pending(workspace: &Workspace) -> bool {
    Journal::exists(&workspace.top)
}

/// Undoes the change of a run that was killed, if there is one, and says how many files were put back.
pub(crate) fn settle(lock: &WriteLock) -> Result<Option<usize>, Failure> {
    let top = lock.top();
    if !Journal::exists(top) {
        return Journal::remove(top).map(|()| None).map_err(unwritable(journal::NAME));
    }
    let stuck = |reason: String| {
        let advice = "Check the files against version control, then delete this journal";
        Failure::In(journal::NAME.into(), format!("cannot undo an interrupted change: {reason}. {advice}"))
    };
    let transaction = Transaction { top, journal: Journal::load(top).map_err(stuck)? };
    transaction.unstage()?;
    // Undoing the rest around a later edit could split a fix in two.
    let entries = &transaction.journal.files;
    let edited = entries.iter().find(|entry| !transaction.is_old(entry) && !transaction.is_new(entry));
    match edited.filter(|_| entries.iter().any(|entry| transaction.is_new(entry))) {
        Some(entry) => Err(stuck(format!("{} has been edited since", entry.path))),
        None => transaction.roll_back().map(Some),
    }
}

impl<'a> Transaction<'a> {
    /// Writes the changes. After an error the files are as they were.
    pub fn begin(lock: &'a WriteLock, changes: &[Change], guard: &SignalGuard) -> Result<Self, Vec<Failure>> {
        let transaction = Self { top: lock.top(), journal: Journal::new(changes) };
        match transaction.write(guard) {
            Ok(()) => Ok(transaction),
            Err(failure) => Err([failure].into_iter().chain(transaction.roll_back().err()).collect()),
        }
    }

    pub fn commit(self) -> Result<(), Failure> {
        let folders: BTreeSet<_> = self.journal.files.iter().map(|entry| paths::parent(&entry.path)).collect();
        // The renames must reach the disk before the journal leaves it. Not every file system can be asked.
        let sync = |folder: &str| drop(File::open(self.top.join(folder)).and_then(|folder| folder.sync_all()));
        folders.into_par_iter().for_each(sync);
        Journal::remove(self.top).map(|()| sync("")).map_err(unwritable(journal::NAME))
    }

    /// Puts back the files that have their new text, and says how many they were.
    pub fn roll_back(self) -> Result<usize, Failure> {
        self.unstage()?;
        let written: Vec<_> = self.entries().filter(|(_, entry)| self.is_new(entry)).collect();
        let restore = |(staged, entry): &(PathBuf, &Entry)| {
            let file = self.top.join(&*entry.path);
            let restored = match &entry.before {
                Some(before) => stage(staged, &file, before).and_then(|()| fs::rename(staged, &file)),
                None => fs::remove_file(&file),
            };
            let problem = format!("cannot put this file back, which the next run will do: {}", cause(&restored.err()?));
            Some(Failure::In(entry.path.clone(), problem))
        };
        if let Some(failure) = written.par_iter().filter_map(restore).min() {
            return self.unstage().and(Err(failure));
        }
        let count = written.len();
        self.commit().map(|()| count)
    }

    fn write(&self, guard: &SignalGuard) -> Result<(), Failure> {
        self.journal.save(self.top).map_err(unwritable(journal::NAME))?;
        let interruption = || guard.interruption();
        let prepare = |(staged, entry): (PathBuf, &Entry)| {
            let file = self.top.join(&*entry.path);
            let prepared = || check_writable(&file).and_then(|()| stage(&staged, &file, &entry.after));
            interruption().or_else(|| prepared().map_err(unwritable(&entry.path)).err())
        };
        let changed = |(_, entry): (PathBuf, &Entry)| {
            let problem = || "something else changed this file during the run".to_owned();
            (!self.is_old(entry)).then(|| Failure::In(entry.path.clone(), problem()))
        };
        let rename = |(staged, entry): (PathBuf, &Entry)| {
            fs::rename(staged, self.top.join(&*entry.path)).map_err(unwritable(&entry.path)).err()
        };
        let failure = (self.entries().find_map_first(prepare))
            .or_else(|| self.entries().find_map_first(changed))
            .or_else(interruption)
            .or_else(|| self.entries().find_map_first(rename));
        failure.map_or(Ok(()), Err)
    }

    /// Each entry, with the place where a text for it is staged. Terraform does not read hidden files.
    fn entries(&self) -> impl IndexedParallelIterator<Item = (PathBuf, &Entry)> {
        let entries = self.journal.files.par_iter().enumerate();
        entries.map(|(index, entry)| {
            (self.top.join(paths::parent(&entry.path)).join(format!(".tfmod-{index}.new")), entry)
        })
    }

    fn unstage(&self) -> Result<(), Failure> {
        let remove = |(staged, entry): (PathBuf, &Entry)| remove_if_present(&staged).map_err(unwritable(&entry.path));
        self.entries().try_for_each(remove)
    }

    fn is_old(&self, entry: &Entry) -> bool {
        match &entry.before {
            Some(before) => self.has_text(entry, before),
            None => self.top.join(&*entry.path).symlink_metadata().is_err(),
        }
    }

    fn is_new(&self, entry: &Entry) -> bool {
        self.has_text(entry, &entry.after)
    }

    fn has_text(&self, entry: &Entry, text: &str) -> bool {
        let (file, text) = (self.top.join(&*entry.path), text::encode(text));
        file.metadata().is_ok_and(|metadata| metadata.is_file() && metadata.len() == text.len() as u64)
            && fs::read(file).is_ok_and(|bytes| bytes == *text)
    }
}

/// A rename would replace a read-only file as readily as any other.
fn check_writable(file: &Path) -> io::Result<()> {
    match file.symlink_metadata() {
        Ok(metadata) if !metadata.is_file() => Err(io::Error::other("it is not a regular file")),
        Ok(metadata) if metadata.permissions().readonly() => Err(io::Error::other("it is read-only")),
        Ok(_) => File::options().write(true).open(file).map(drop),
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
