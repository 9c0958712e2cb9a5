//! What lies around the modules of a repository. Each part is worked out when it is first asked for.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::OnceLock;

use super::remote_state::READING_TYPES;
use super::supply::SupplyIndex;
use super::terragrunt::UnitIndex;
use super::test_files::TestIndex;
use super::variable_index::{DeclarerIndex, KeyIndex};
use super::{FileId, FileKind, FolderId, Repository, source};
use crate::text;

#[derive(Default)]
pub(super) struct Surroundings {
    units: OnceLock<UnitIndex>,
    supplies: OnceLock<SupplyIndex>,
    tests: OnceLock<TestIndex>,
    state_readers: OnceLock<BTreeSet<FolderId>>,
    remote_subdirectories: OnceLock<BTreeMap<String, FileId>>,
    keys: OnceLock<KeyIndex>,
    declarers: OnceLock<DeclarerIndex>,
}

impl Surroundings {
    /// Drops what rests on a kind of file, of which one in these folders has this text now.
    pub fn forget(&mut self, changed: FileKind, folders: &[FolderId], text: &str) {
        match changed {
            FileKind::Terragrunt | FileKind::Stack => {
                self.units.take();
                self.supplies.take();
                self.declarers.take();
                self.state_readers.take();
            }
            FileKind::Test => drop(self.tests.take()),
            FileKind::Configuration => {
                // A folder too many does no harm there, and finding them all takes a read of every file.
                let is_new = |readers: &BTreeSet<FolderId>| folders.iter().any(|folder| !readers.contains(folder));
                if READING_TYPES.iter().any(|name| text.contains(name)) && self.state_readers.get().is_some_and(is_new)
                {
                    self.state_readers.take();
                }
                if let Some(declarers) = self.declarers.get_mut() {
                    declarers.others.extend(folders);
                }
            }
            FileKind::Variables => drop(self.keys.take()),
            FileKind::Query | FileKind::Lock => {}
        }
    }
}

impl Repository {
    pub(super) fn units(&self) -> &UnitIndex {
        self.surroundings.units.get_or_init(|| UnitIndex::build(self))
    }

    pub(super) fn supplies(&self) -> &SupplyIndex {
        self.surroundings.supplies.get_or_init(|| SupplyIndex::build(self))
    }

    pub(super) fn tests(&self) -> &TestIndex {
        self.surroundings.tests.get_or_init(|| TestIndex::build(self))
    }

    pub(super) fn tfvars_keys(&self) -> &KeyIndex {
        self.surroundings.keys.get_or_init(|| KeyIndex::build(self))
    }

    pub(super) fn declarers(&self) -> &DeclarerIndex {
        self.surroundings.declarers.get_or_init(|| DeclarerIndex::build(self))
    }

    /// The subdirectories that remote sources name, each with the first file that does so.
    pub(super) fn remote_subdirectories(&self) -> &BTreeMap<String, FileId> {
        self.surroundings.remote_subdirectories.get_or_init(|| {
            let mut found = BTreeMap::new();
            for id in self.file_ids() {
                if !matches!(self.file(id).kind, FileKind::Configuration | FileKind::Terragrunt | FileKind::Stack) {
                    continue;
                }
                let bytes = self.read(id).unwrap_or_default();
                for line in text::decode(&bytes).lines().filter(|line| line.contains("source")) {
                    for string in line.split('"').filter(|string| string.contains('/') && !source::is_local(string)) {
                        found.entry(source::Location::of(string).subdirectory).or_insert(id);
                    }
                }
            }
            found.remove("");
            found
        })
    }

    /// The modules that may read another root's outputs.
    pub(super) fn state_reading_folders(&self) -> &BTreeSet<FolderId> {
        self.surroundings.state_readers.get_or_init(|| {
            let has_word = |bytes: Vec<u8>| {
                READING_TYPES.iter().any(|name| memchr::memmem::find(&bytes, name.as_bytes()).is_some())
            };
            let mut folders = BTreeSet::new();
            for id in self.file_ids() {
                let file = self.file(id);
                let may_be_code = matches!(file.kind, FileKind::Configuration | FileKind::Terragrunt);
                if may_be_code && self.read(id).is_ok_and(has_word) {
                    folders.extend(file.folders.iter().filter(|folder| !self.only_supplies(**folder)));
                    folders.extend(self.supplied_by(id));
                }
            }
            folders
        })
    }
}
