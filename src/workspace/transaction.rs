//! Writes a run's changes whole or not at all.
//!
//! The journal is saved first, with the old and new text of each file. Then every new text is staged beside its file,
//! the originals are checked to be as they were read, and the staged files are renamed over them. A folder is moved last,
//! in one step. Removing the journal makes the change count. Until then, any failure undoes it, in this run or, if this
//! one is killed, in the next.

use std::collections::BTreeSet;
use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use rayon::prelude::*;

use super::journal::{Entry, Journal, JournalPlace, Leftover, remove_if_present};
use super::signals::SignalGuard;
use super::{Workspace, WriteLock, cause, platform};
use crate::finding::{Failure, Outcome};
use crate::reason::listed;
use crate::terraform::paths::{self, FolderMove};
use crate::text;

/// Changes that are on disk, and can still be undone.
#[must_use = "the next run undoes a change that is not committed"]
pub(crate) struct Transaction<'a> {
    repo_root: &'a Path,
    journal: Journal,
    place: JournalPlace,
    /// Whether every file is known to have been given its new text.
    is_written: bool,
}

/// One file of the journal, with its places on disk.
struct JournalFile<'a> {
    entry: &'a Entry,
    place: PathBuf,
    /// Where a text for it is staged. Terraform does not read hidden files.
    staged: PathBuf,
}

/// What a run that only reads should say of an earlier one.
pub(crate) fn pending_warning(workspace: &Workspace) -> Option<String> {
    match JournalPlace::find(workspace).ok()? {
        Leftover::Nothing => None,
        Leftover::Journal(_) => {
            Some("an interrupted change is pending; the next run that writes undoes it first".into())
        }
        Leftover::Tracked(name) => Some(tracked_warning(name)),
    }
}

fn tracked_warning(name: &str) -> String {
    format!("{name} is tracked by git, so tfmod does not follow it; it may hold secrets, and can be deleted")
}

/// Undoes the change of a run that was killed, if there is one. Returns what to tell the user.
pub(crate) fn recover(lock: &WriteLock) -> Result<Option<String>, Failure> {
    let workspace = lock.workspace();
    let unknown = |problem| Failure::General(format!("cannot tell whether git tracks a journal: {problem}"));
    let place = match JournalPlace::find(workspace).map_err(unknown)? {
        Leftover::Journal(place) => place,
        other => {
            // One that was killed while it saved its journal has left a draft.
            let usual = JournalPlace::of(workspace);
            usual.remove().map_err(unwritable(&usual.shown))?;
            return Ok(if let Leftover::Tracked(name) = other { Some(tracked_warning(name)) } else { None });
        }
    };
    let journal = place.load(workspace).map_err(|reason| stuck(&place, &reason))?;
    let restored = Transaction { repo_root: &workspace.repo_root, journal, place, is_written: false }.roll_back()?;
    let files = if restored.len() == 1 { "1 file".to_owned() } else { format!("{} files", restored.len()) };
    let names: String = restored.iter().map(|path| format!("\n{}", text::escape_controls(path))).collect();
    Ok(Some(format!(
        "an earlier run was interrupted; put back {files}{}{names}",
        if restored.is_empty() { "" } else { ":" }
    )))
}

fn stuck(place: &JournalPlace, reason: &str) -> Failure {
    let advice = "Check the files against version control, then delete this journal";
    Failure::In(place.shown.as_str().into(), format!("cannot undo the change: {reason}. {advice}"))
}

impl<'a> Transaction<'a> {
    /// Writes the changes. After an error the files are as they were.
    pub fn begin(lock: &'a WriteLock, outcome: &Outcome, guard: &SignalGuard) -> Result<Self, Vec<Failure>> {
        let repo_root = &lock.workspace().repo_root;
        let transaction = Self {
            repo_root,
            journal: Journal::new(repo_root, outcome),
            place: JournalPlace::of(lock.workspace()),
            is_written: false,
        };
        match transaction.write(guard) {
            Ok(()) => Ok(Self { is_written: true, ..transaction }),
            Err(failure) => Err([failure].into_iter().chain(transaction.roll_back().err()).collect()),
        }
    }

    pub fn commit(self) -> Result<(), Failure> {
        let mut written: Vec<_> = self.journal.files.iter().map(|entry| entry.path.to_string()).collect();
        written.extend(self.journal.new_folders.iter().cloned());
        if let Some(moved) = self.moved_folder() {
            written =
                written.iter().map(|path| moved.after(path)).chain([moved.from.clone(), moved.to.clone()]).collect();
        }
        let folders: BTreeSet<_> = written.iter().map(|path| paths::parent(path)).collect();
        // The renames must reach the disk before the journal leaves it. Not every file system can be asked.
        let sync = |folder: &str| {
            let _ = platform::sync_folder(&self.repo_root.join(folder));
        };
        folders.into_par_iter().for_each(sync);
        self.place.remove().map_err(unwritable(&self.place.shown))?;
        let _ = self.place.sync_folder();
        if let Some(moved) = self.moved_folder() {
            // As git does. Only an empty folder can be removed.
            for above in paths::ancestors(paths::parent(&moved.from)).filter(|above| !above.is_empty()) {
                let _ = fs::remove_dir(self.repo_root.join(above));
            }
        }
        Ok(())
    }

    /// The journal's move of a folder, if that has been made.
    fn moved_folder(&self) -> Option<&FolderMove> {
        let is_there = |path: &str| self.repo_root.join(path).is_dir();
        self.journal.folder_move.as_ref().filter(|moved| is_there(&moved.to) && !is_there(&moved.from))
    }

    fn move_folder(&self, moved: &FolderMove) -> Result<(), Failure> {
        fs::rename(self.repo_root.join(&moved.from), self.repo_root.join(&moved.to)).map_err(|error| {
            Failure::In(moved.from.as_str().into(), format!("cannot move this folder: {}", cause(&error)))
        })
    }

    /// Puts back the files that have their new text, and names them.
    ///
    /// If someone has edited one of the files meanwhile, none is put back. That would leave half a fix.
    pub fn roll_back(self) -> Result<Vec<Arc<str>>, Failure> {
        self.unstage()?;
        let written: Vec<_> = self.files().filter(JournalFile::is_new).collect();
        let edited: Vec<_> =
            self.files().filter(|file| !file.is_old() && !file.is_new()).map(|file| &*file.entry.path).collect();
        if !edited.is_empty() && (self.is_written || !written.is_empty()) {
            let names = listed(edited.iter().map(|path| text::escape_controls(path)));
            let verb = if edited.len() == 1 { "has" } else { "have" };
            return Err(stuck(
                &self.place,
                &format!("{names} {verb} been edited since, so every file is left as it is"),
            ));
        }
        // Every file is tried, even after one has failed.
        if let Some(failure) = written.par_iter().filter_map(|file| file.restore().err()).min() {
            self.unstage()?;
            return Err(failure);
        }
        let mut restored: Vec<_> = written.iter().map(|file| file.entry.path.clone()).collect();
        if let Some(moved) = self.moved_folder() {
            self.move_folder(&moved.reversed())?;
            restored.push(format!("{}/", moved.from).into());
        }
        for folder in self.journal.new_folders.iter().rev() {
            // One that someone has put a file in stays.
            let _ = fs::remove_dir(self.repo_root.join(folder));
        }
        self.commit()?;
        Ok(restored)
    }

    fn write(&self, guard: &SignalGuard) -> Result<(), Failure> {
        self.place.save(&self.journal).map_err(unwritable(&self.place.shown))?;
        for folder in &self.journal.new_folders {
            fs::create_dir_all(self.repo_root.join(folder)).map_err(unwritable(folder))?;
        }
        self.try_each(|file| {
            guard.check()?;
            file.stage_new()
        })?;
        self.try_each(JournalFile::check_unchanged)?;
        guard.check()?;
        self.try_each(JournalFile::put_in_place)?;
        self.journal.folder_move.iter().try_for_each(|moved| self.move_folder(moved))
    }

    /// Each where it is now, which may be in the folder that has been moved.
    fn files(&self) -> impl IndexedParallelIterator<Item = JournalFile<'_>> {
        let moved = self.moved_folder();
        self.journal.files.par_iter().enumerate().map(move |(index, entry)| {
            let path = moved.map_or_else(|| entry.path.to_string(), |moved| moved.after(&entry.path));
            let staged = self.repo_root.join(paths::parent(&path)).join(format!(".tfmod-{index}.new"));
            JournalFile { entry, place: self.repo_root.join(path), staged }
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
        if !self.entry.is_link {
            check_writable(&self.place).map_err(unwritable(&self.entry.path))?;
        }
        let Some(after) = &self.entry.after else { return Ok(()) };
        self.stage(after).map_err(unwritable(&self.entry.path))
    }

    fn stage(&self, text: &str) -> io::Result<()> {
        if self.entry.is_link {
            platform::stage_link(text, &self.staged, &self.place)
        } else {
            stage(&self.staged, &self.place, text)
        }
    }

    fn check_unchanged(&self) -> Result<(), Failure> {
        if self.is_old() {
            return Ok(());
        }
        Err(Failure::In(
            self.entry.path.clone(),
            "something else changed this file during the run; run tfmod again".to_owned(),
        ))
    }

    fn put_in_place(&self) -> Result<(), Failure> {
        let done = if self.entry.after.is_some() {
            fs::rename(&self.staged, &self.place)
        } else {
            fs::remove_file(&self.place)
        };
        done.map_err(unwritable(&self.entry.path))
    }

    fn restore(&self) -> Result<(), Failure> {
        let restored = match &self.entry.before {
            Some(before) => self.write_back(before),
            None => fs::remove_file(&self.place),
        };
        restored.map_err(|error| {
            let problem = format!("cannot put this file back, which the next run will do: {}", cause(&error));
            Failure::In(self.entry.path.clone(), problem)
        })
    }

    fn write_back(&self, text: &str) -> io::Result<()> {
        fs::create_dir_all(self.place.parent().unwrap_or(&self.place))?;
        self.stage(text)?;
        if let Some(mode) = self.entry.mode.filter(|_| self.entry.after.is_none() && !self.entry.is_link) {
            platform::set_mode(&self.staged, mode)?;
        }
        fs::rename(&self.staged, &self.place)
    }

    fn is_old(&self) -> bool {
        self.has_text(self.entry.before.as_deref())
    }

    fn is_new(&self) -> bool {
        self.has_text(self.entry.after.as_deref())
    }

    /// `None` stands for no file at all.
    fn has_text(&self, text: Option<&str>) -> bool {
        let Some(text) = text else { return self.place.symlink_metadata().is_err() };
        if self.entry.is_link {
            return fs::read_link(&self.place).is_ok_and(|target| platform::with_slashes(&target) == text);
        }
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
    let mut copy = if original.is_some() { platform::create_private(staged)? } else { File::create_new(staged)? };
    copy.write_all(&text::encode(text))?;
    if let Some(original) = original {
        platform::copy_owner_and_permissions(&original, &copy)?;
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
