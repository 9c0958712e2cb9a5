//! Where in the whole repository a variable's name may be set or declared, so that no question has to read every file.

use std::collections::{BTreeSet, HashMap};

use memchr::memmem;

use super::{FileId, FileKind, FolderId, Repository};

/// The tfvars files, by key.
#[derive(Default)]
pub(super) struct KeyIndex {
    by_key: HashMap<String, Vec<FileId>>,
    /// These do not parse, and may have any key.
    broken: Vec<FileId>,
}

/// The modules, by the word after each `variable` in their text. It may name too many, and never too few.
#[derive(Default)]
pub(super) struct DeclarerIndex {
    by_name: HashMap<Vec<u8>, BTreeSet<FolderId>>,
    /// These may declare anything: they have JSON or generated code, or have been edited since.
    pub others: BTreeSet<FolderId>,
}

impl KeyIndex {
    pub fn build(repository: &Repository) -> Self {
        let mut index = Self::default();
        for id in repository.file_ids().filter(|id| repository.file(*id).kind == FileKind::Variables) {
            let Ok(parsed) = repository.parsed(id) else {
                index.broken.push(id);
                continue;
            };
            for key in parsed.document.root().children() {
                index.by_key.entry(key.name().to_owned()).or_default().push(id);
            }
        }
        index
    }

    pub fn files_with(&self, key: &str) -> BTreeSet<FileId> {
        self.by_key.get(key).into_iter().flatten().chain(&self.broken).copied().collect()
    }
}

impl DeclarerIndex {
    pub fn build(repository: &Repository) -> Self {
        let mut index = Self { others: repository.supplied_modules(), ..Self::default() };
        for id in repository.file_ids().filter(|id| repository.file(*id).kind == FileKind::Configuration) {
            let file = repository.file(id);
            let Some(bytes) = repository.read(id).ok().filter(|_| !file.path.ends_with(".json")) else {
                index.others.extend(&file.folders);
                continue;
            };
            for start in memmem::find_iter(&bytes, "variable") {
                let rest = bytes[start + "variable".len()..].trim_ascii_start();
                if rest.starts_with(b"/*") {
                    index.others.extend(&file.folders);
                }
                let name = rest.strip_prefix(b"\"").unwrap_or(rest).split(|byte| b"\" \t\r\n{".contains(byte)).next();
                index.by_name.entry(name.unwrap_or_default().to_vec()).or_default().extend(&file.folders);
            }
        }
        index
    }

    pub fn modules_with(&self, name: &str) -> BTreeSet<FolderId> {
        self.by_name.get(name.as_bytes()).into_iter().flatten().chain(&self.others).copied().collect()
    }
}
