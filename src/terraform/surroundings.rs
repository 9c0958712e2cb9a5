//! What lies around the modules of a repository. Each part is worked out when it is first asked for.

use std::collections::BTreeSet;
use std::sync::OnceLock;

use super::remote_state::READING_TYPES;
use super::supply::SupplyIndex;
use super::terragrunt::UnitIndex;
use super::test_files::TestIndex;
use super::{FileKind, FolderId, Repository};

#[derive(Default)]
pub(super) struct Surroundings {
    units: OnceLock<UnitIndex>,
    supplies: OnceLock<SupplyIndex>,
    tests: OnceLock<TestIndex>,
    state_readers: OnceLock<BTreeSet<FolderId>>,
}

impl Surroundings {
    /// Drops what rests on a kind of file, of which one has changed.
    pub fn forget(&mut self, changed: FileKind) {
        match changed {
            FileKind::Terragrunt | FileKind::Stack => {
                self.units.take();
                self.supplies.take();
                self.state_readers.take();
            }
            FileKind::Test => drop(self.tests.take()),
            FileKind::Configuration => drop(self.state_readers.take()),
            FileKind::Variables | FileKind::Query | FileKind::Lock => {}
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
