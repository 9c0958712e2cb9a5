//! Reads, searches and parses a file only when something asks for it.

use std::sync::Arc;
use std::sync::atomic::Ordering;

use super::{FileId, FolderId, Problem, Repository};
use crate::syntax::Document;
use crate::terraform::caller_index::SourceHints;
use crate::terraform::parsed::Parsed;
use crate::terraform::word_index::{MANY_FILES, WordIndex};
use crate::text;

/// After this many searches of a file, its index is the cheaper way.
const MAX_SEARCHES: u8 = 100;

impl Repository {
    /// The text of any file of the repository, such as a template or a YAML file.
    pub(in crate::terraform) fn text_at(&self, path: &str) -> Option<String> {
        Some(text::decode(&(self.load)(path).ok()?).into_owned())
    }

    /// A file's bytes, which are not kept.
    pub fn read(&self, id: FileId) -> Result<Vec<u8>, Problem> {
        let file = self.file(id);
        let problem = |message: String| Problem { path: file.path.clone(), at: None, message };
        let bytes = file
            .edited
            .as_ref()
            .map_or_else(|| (self.load)(&file.path).map_err(problem), |text| Ok(text::encode(text).into_owned()))?;
        if bytes.iter().take(8).any(|byte| *byte == 0) {
            return Err(problem(
                "this file is UTF-16 or binary, and Terraform reads only UTF-8; save it as UTF-8".to_owned(),
            ));
        }
        file.hints.get_or_init(|| SourceHints::of(&bytes));
        Ok(bytes)
    }

    fn text(&self, id: FileId) -> &Result<Arc<str>, Problem> {
        let file = self.file(id);
        let read = || {
            let bytes = self.read(id)?;
            self.weight.fetch_add(bytes.len(), Ordering::Relaxed);
            Ok(text::decode(&bytes).into())
        };
        file.text.get_or_init(|| Box::new(file.edited.clone().map_or_else(read, Ok)))
    }

    /// Those of a folder's configuration files that may have all the words. `None` if any may.
    pub(in crate::terraform) fn files_with(&self, id: FolderId, words: &[&str]) -> Option<Vec<FileId>> {
        let folder =
            Some(self.folder(id)).filter(|folder| folder.configuration.len() >= MANY_FILES && !words.is_empty())?;
        folder.words.get_or_init(|| Box::new(WordIndex::build(self, &folder.configuration))).candidates(words)
    }

    /// False if a file surely lacks one of the words, so that it need not be parsed for them.
    pub(in crate::terraform) fn may_hold(&self, id: FileId, words: &[&str]) -> bool {
        let file = self.file(id);
        let is_asked_often = || {
            file.searches
                .fetch_update(Ordering::Relaxed, Ordering::Relaxed, |count| (count < MAX_SEARCHES).then_some(count + 1))
                .is_err()
        };
        let has_words = |text: &Arc<str>| {
            words.iter().all(|word| text::has_word(text, word)) || file.may_hide_words(text.as_bytes())
        };
        // A file that does not parse is always searched, so the answer to a question never depends on who asked before.
        ((file.parsed.get().is_some() || is_asked_often()) && self.parsed(id).is_ok())
            || self.text(id).as_ref().map_or(true, has_words)
    }

    pub(in crate::terraform) fn parsed(&self, id: FileId) -> &Result<Arc<Parsed>, Problem> {
        let file = self.file(id);
        let parse = || {
            let text = self.text(id).clone()?;
            let document = Document::parse(file.path.clone(), text.clone(), file.kind.form(&file.path));
            document.map(Parsed::new).map(Arc::new).map_err(|error| Problem::syntax(&file.path, text, error))
        };
        file.parsed.get_or_init(|| Box::new(parse()))
    }

    /// `None` if the file cannot be read.
    pub(in crate::terraform) fn hints(&self, id: FileId) -> Option<&SourceHints> {
        let hints = &self.file(id).hints;
        hints.get().or_else(|| self.read(id).ok().and(hints.get()))
    }
}
