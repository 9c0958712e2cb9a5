//! Which files of a large module have which words, so that a question about one name need not visit them all.

use rustc_hash::FxHashMap;

use super::{FileId, Repository};

/// Below this, asking each file is as fast.
pub(super) const MANY_FILES: usize = 64;

#[derive(Default)]
pub(super) struct WordIndex {
    files: FxHashMap<Box<[u8]>, Vec<FileId>>,
    /// Those that cannot be read, or may spell a word with escapes.
    opaque: Vec<FileId>,
}

fn words(text: &[u8]) -> impl Iterator<Item = &[u8]> {
    text.split(|byte| !byte.is_ascii_alphanumeric() && *byte != b'_').filter(|word| !word.is_empty())
}

impl WordIndex {
    pub fn build(repository: &Repository, files: &[FileId]) -> Self {
        let mut index = Self::default();
        for &id in files {
            match repository.read(id) {
                Ok(bytes) if !repository.file(id).may_hide_words(&bytes) => {
                    for word in words(&bytes) {
                        let files = index.files.entry(word.into()).or_default();
                        if files.last() != Some(&id) {
                            files.push(id);
                        }
                    }
                }
                _ => index.opaque.push(id),
            }
        }
        index
    }

    /// The files that may have all of `names`. `None` if the names rule out nothing.
    pub fn candidates(&self, names: &[&str]) -> Option<Vec<FileId>> {
        let lists = names
            .iter()
            .flat_map(|name| words(name.as_bytes()))
            .map(|word| self.files.get(word).map_or(&[][..], Vec::as_slice));
        Some([lists.min_by_key(|files| files.len())?, &self.opaque].concat())
    }
}
