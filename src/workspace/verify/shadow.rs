//! A stand-in for a root, in which `init` can run without touching the root's own `.terraform` or lock file.
//!
//! It is a temporary copy of the folders from `/` down to the root. Everything else in them is a link to the real thing,
//! so `../modules/app` leads where it did.

use std::ffi::OsStr;
use std::path::{Component, Path, PathBuf};
use std::{fs, io};

use tempfile::TempDir;

use crate::workspace::platform;

const LOCK_FILE: &str = ".terraform.lock.hcl";
pub(super) const DATA_FOLDER: &str = ".terraform";
/// What `init` has recorded of the backend's settings, and of the chosen workspace.
const KEPT_DATA: [&str; 2] = ["terraform.tfstate", "environment"];

pub(super) struct Shadow {
    top: TempDir,
    real: PathBuf,
}

impl Shadow {
    /// `data` is the root's own data folder, which need not exist.
    pub fn new(real: &Path, data: &Path) -> io::Result<Self> {
        let shadow = Self { top: tempfile::tempdir()?, real: real.to_owned() };
        let own_data = shadow.root().join(DATA_FOLDER);
        fs::create_dir_all(&own_data)?;
        let kept = KEPT_DATA.iter().map(|name| (data.join(name), own_data.join(name)));
        for (from, to) in kept.chain([(real.join(LOCK_FILE), shadow.root().join(LOCK_FILE))]) {
            if from.is_file() {
                fs::write(to, fs::read(from)?)?;
            }
        }
        Ok(shadow)
    }

    pub fn root(&self) -> PathBuf {
        self.copy_of(&self.real)
    }

    fn copy_of(&self, folder: &Path) -> PathBuf {
        let below_top: PathBuf =
            folder.components().filter(|part| !matches!(part, Component::Prefix(_) | Component::RootDir)).collect();
        self.top.path().join(below_top)
    }

    /// Links what is not linked yet, such as a file that the change has created, and unlinks what has gone.
    pub fn update(&self) -> io::Result<()> {
        for folder in self.real.ancestors() {
            for entry in fs::read_dir(self.copy_of(folder))? {
                let entry = entry?;
                if entry.file_type()?.is_symlink() && folder.join(entry.file_name()).symlink_metadata().is_err() {
                    // Windows removes a link to a folder as a folder.
                    fs::remove_file(entry.path()).or_else(|_| fs::remove_dir(entry.path()))?;
                }
            }
            // A folder above the repository may be closed to this user.
            for entry in fs::read_dir(folder).into_iter().flatten().flatten() {
                let link = self.copy_of(&entry.path());
                if link.symlink_metadata().is_err() && entry.file_name() != OsStr::new(LOCK_FILE) {
                    platform::link(&entry.path(), &link)?;
                }
            }
        }
        Ok(())
    }
}
