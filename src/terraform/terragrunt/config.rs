//! A Terragrunt file, together with the place that it is read for.

use std::sync::Arc;

use super::UNIT_FILE;
use crate::syntax::{Document, Node};
use crate::terraform::fuel::Fuel;
use crate::terraform::wording::{self, Wording};
use crate::terraform::{FileId, FileKind, Module, Overlay, block, paths};

/// How many names one question may go through.
const MAX_STEPS: usize = 400;

/// What Terragrunt's path functions go by.
pub(super) struct Place {
    /// The file that Terragrunt was asked to read, and that includes any others.
    pub main: FileId,
    /// `get_terragrunt_dir()`. For a unit of a stack, this is where its copy will be.
    pub folder: String,
    /// `get_original_terragrunt_dir()`, which `read_terragrunt_config` leaves as it is.
    pub original: String,
    pub made_by: Option<StackBlock>,
}

/// The `unit` or `stack` block of a stack file that copies a folder, and gives it `values`.
pub(super) struct StackBlock {
    pub place: Arc<Place>,
    /// Counted among the file's items.
    pub position: usize,
}

#[derive(Clone)]
pub(crate) struct Config<'a> {
    pub(super) overlay: &'a Overlay<'a>,
    pub document: &'a Document,
    pub(super) place: Arc<Place>,
}

pub(super) fn fuel() -> Fuel {
    Fuel::of(MAX_STEPS)
}

impl<'a> Config<'a> {
    pub(super) fn at(overlay: &'a Overlay<'a>, place: Arc<Place>) -> Option<Self> {
        Some(Self { overlay, document: overlay.document(place.main)?, place })
    }

    /// A file as if Terragrunt were run on it.
    pub(super) fn alone(folder: Module<'a>, document: &'a Document) -> Option<Self> {
        let main = folder.overlay.repository().file_at(document.path())?;
        let place = Place { main, folder: folder.path().to_owned(), original: folder.path().to_owned(), made_by: None };
        Some(Self { overlay: folder.overlay, document, place: Arc::new(place) })
    }

    /// A file as each unit reads it, or by itself if none does.
    pub fn all_of(folder: Module<'a>, document: &'a Document) -> Vec<Self> {
        let mut configs: Vec<_> = folder.units_reading(document).iter().flat_map(|unit| unit.all_configs()).collect();
        configs.retain(|config| config.document.path() == document.path());
        if configs.is_empty() {
            configs.extend(Self::alone(folder, document));
        }
        configs
    }

    /// Where its relative paths start.
    pub(in crate::terraform) fn folder(&self) -> &str {
        &self.place.folder
    }

    pub(super) fn is_included(&self) -> bool {
        *self.document.path() != self.overlay.repository().file(self.place.main).path
    }

    pub(super) fn main(&self) -> Self {
        Self::at(self.overlay, self.place.clone()).unwrap_or_else(|| self.clone())
    }

    pub(super) fn include_blocks(&self) -> impl Iterator<Item = Node<'a>> + use<'a> {
        block::named(self.document.root(), "include")
    }

    /// The file that an `include` block names. There are several only if its path is not quite known.
    pub(super) fn included(&self, include: Node<'a>, fuel: &Fuel) -> Vec<Self> {
        let files = block::attribute(include, "path").map(|path| self.files_named(path, FileKind::Terragrunt, fuel));
        let documents = files.into_iter().flatten().filter_map(|id| self.overlay.document(id));
        documents.map(|document| Self { document, ..self.clone() }).collect()
    }

    /// The files whose settings count as this one's, in the order of merging. The main file is last.
    pub(super) fn merged(&self, fuel: &Fuel) -> Vec<Self> {
        let main = self.main();
        let mut merged = Vec::new();
        for include in main.include_blocks() {
            let strategy = block::attribute(include, "merge_strategy").and_then(Node::string);
            if strategy.is_none_or(|strategy| strategy != "no_merge") {
                merged.extend(main.included(include, fuel));
            }
        }
        merged.push(main);
        merged
    }

    /// What `read_terragrunt_config(path)` reads.
    pub(super) fn read(&self, path: Node<'a>, fuel: &Fuel) -> Vec<Self> {
        let repository = self.overlay.repository();
        let read = |main| {
            let folder = paths::parent(&repository.file(main).path).to_owned();
            Self::at(
                self.overlay,
                Arc::new(Place { main, folder, original: self.place.original.clone(), made_by: None }),
            )
        };
        self.files_named(path, FileKind::Terragrunt, fuel).into_iter().filter_map(read).collect()
    }

    /// The stack file that copies this one, and the block in it that does.
    pub(super) fn made_by(&self) -> Option<(Self, Node<'a>)> {
        let StackBlock { place, position } = self.place.made_by.as_ref()?;
        let stack = Self::at(self.overlay, place.clone())?;
        let block = stack.document.root().child(*position)?;
        Some((stack, block))
    }

    pub fn wordings(&self, expression: Node<'a>) -> Vec<Wording<'a>> {
        self.wordings_within(expression, &fuel())
    }

    /// Where a path leads, perhaps with gaps.
    pub(super) fn paths(&self, path: Node<'a>, fuel: &Fuel) -> Vec<String> {
        let texts = self.wordings_within(path, fuel).into_iter().map(|wording| wording.text());
        texts.filter_map(|text| wording::path_from(&self.place.folder, &text)).collect()
    }

    /// The files that a path may name. A folder stands for its unit's file.
    pub(super) fn files_named(&self, path: Node<'a>, kind: FileKind, fuel: &Fuel) -> Vec<FileId> {
        let repository = self.overlay.repository();
        let mut files = Vec::new();
        for path in self.paths(path, fuel) {
            files.extend(repository.files_fitting(&path, kind));
            if kind == FileKind::Terragrunt {
                files.extend(repository.listed_at(&paths::child(&path, UNIT_FILE)));
            }
        }
        files.dedup();
        files
    }

    /// The text of the files that `file(path)` may read, which is relative to the file that it is written in.
    /// `None` for one that is out of sight.
    pub(in crate::terraform) fn texts_read(&self, path: Node<'a>) -> Vec<Option<String>> {
        let read = |path: String| self.overlay.repository().text_at(&path);
        self.paths_read(path).into_iter().map(|path| path.and_then(read)).collect()
    }

    pub(super) fn paths_read(&self, path: Node<'a>) -> Vec<Option<String>> {
        let folder = paths::parent(self.document.path());
        self.wordings(path).iter().map(|wording| wording::path_from(folder, &wording.text())).collect()
    }
}
