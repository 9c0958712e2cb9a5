//! Terragrunt units as callers of a module.

use std::collections::HashMap;

use super::graph::Target;
use super::{FileKind, FolderId, Module, Overlay, Repository, block, paths, source};
use crate::syntax::{Document, Kind, Node};

const UNIT_FILE: &str = "terragrunt.hcl";

/// A folder's `terragrunt.hcl`.
#[derive(Clone, Copy)]
pub(crate) struct Unit<'a> {
    pub folder: Module<'a>,
    pub document: &'a Document,
}

impl<'a> Unit<'a> {
    pub fn in_folder(folder: Module<'a>) -> Option<Self> {
        let (_, id) = folder
            .files(FileKind::Terragrunt)
            .find(|(name, _)| name.strip_suffix(".json").unwrap_or(name) == UNIT_FILE)?;
        Some(Self { folder, document: folder.overlay.document(id)? })
    }

    pub fn all(any: Module<'a>) -> impl Iterator<Item = Self> {
        any.overlay.repository().units.iter().filter_map(move |id| Self::in_folder(any.overlay.module(*id)))
    }

    /// Its own file, then those that it includes.
    pub fn documents(self) -> Vec<&'a Document> {
        let included =
            block::named(self.document.root(), "include").filter_map(|include| included(self.folder, include));
        std::iter::once(self.document).chain(included).collect()
    }

    pub fn source(self) -> Option<Node<'a>> {
        self.documents()
            .into_iter()
            .find_map(|document| block::find(document.root(), &["terraform", "source"]).first()?.value())
    }

    /// The module that it runs, if that is in the repository.
    pub fn module(self) -> Option<Module<'a>> {
        match self.source() {
            None => Some(self.folder).filter(|own| own.is_module()),
            Some(source) if source.string().is_some_and(|text| text != "." && !source::is_local(&text)) => None,
            Some(source) => match self.folder.leads_to(source) {
                Target::Local(module) => Some(module),
                Target::Elsewhere | Target::Unknown => {
                    folder_named(self.folder, source).filter(|found| found.is_module())
                }
            },
        }
    }

    /// Whether its source cannot be worked out, and may be a module in the repository.
    pub fn may_run_any(self) -> bool {
        let is_unknown = |source| matches!(self.folder.leads_to(source), Target::Unknown);
        self.source().is_some_and(is_unknown) && self.module().is_none()
    }

    /// The `dependency` blocks in other units that read this one's outputs.
    pub fn dependents(self) -> Vec<(Self, Node<'a>)> {
        let blocks = Self::all(self.folder).flat_map(|unit| {
            unit.documents()
                .into_iter()
                .flat_map(|document| block::named(document.root(), "dependency"))
                .map(move |block| (unit, block))
        });
        blocks
            .filter(|(unit, block)| {
                block::attribute(*block, "config_path").and_then(|path| folder_named(unit.folder, path))
                    == Some(self.folder)
            })
            .collect()
    }
}

impl<'a> Module<'a> {
    /// The Terragrunt units that run this module.
    pub fn units(self) -> Vec<Unit<'a>> {
        let repository = self.overlay.repository();
        let index = repository.units_by_module.get_or_init(|| units_by_module(repository));
        // A unit that cannot be read may run any module. Asking again puts that on record.
        let folders = [Some(self.id), None].into_iter().filter_map(|key| index.get(&key)).flatten();
        let units = folders.filter_map(|id| Unit::in_folder(self.overlay.module(*id)));
        units.filter(|unit| unit.module() == Some(self)).collect()
    }
}

fn units_by_module(repository: &Repository) -> HashMap<Option<FolderId>, Vec<FolderId>> {
    let (overlay, mut index) = (Overlay::new(repository), HashMap::<_, Vec<_>>::new());
    for &folder in &repository.units {
        let module = Unit::in_folder(overlay.module(folder)).and_then(Unit::module);
        if !overlay.take_problems().is_empty() {
            index.entry(None).or_default().push(folder);
        } else if let Some(module) = module {
            index.entry(Some(module.id)).or_default().push(folder);
        }
    }
    index
}

/// The paths that an expression may mean. Terragrunt's path functions all lead to the unit's
/// folder or to one above it, so a computed prefix is tried as each of those, nearest first.
fn candidates(folder: Module<'_>, path: Node<'_>) -> Vec<String> {
    let path = path.peeled();
    let (skipped, tail) = match (path.kind(), path.function()) {
        (Kind::String, _) => {
            return path.string().and_then(|text| paths::join(folder.path(), &text)).into_iter().collect();
        }
        (_, Some("find_in_parent_folders")) => {
            (1, path.arguments().next().map_or(Some(UNIT_FILE.into()), Node::string))
        }
        (Kind::Template, _) if path.text().starts_with("\"${get_repo_root()}") => {
            (usize::MAX, path.children().last().and_then(Node::string))
        }
        (Kind::Template, _) if path.text().starts_with("\"${") => (0, path.children().last().and_then(Node::string)),
        _ => (0, None),
    };
    let bases = paths::ancestors(folder.path()).skip(skipped).chain([""]);
    tail.map_or_else(Vec::new, |tail| bases.filter_map(|base| paths::join(base, &tail)).collect())
}

fn folder_named<'a>(folder: Module<'a>, path: Node<'a>) -> Option<Module<'a>> {
    candidates(folder, path)
        .iter()
        .find_map(|path| folder.overlay.repository().folder_at(path))
        .map(|id| folder.overlay.module(id))
}

fn included<'a>(folder: Module<'a>, include: Node<'a>) -> Option<&'a Document> {
    folder.overlay.document(
        candidates(folder, block::attribute(include, "path")?)
            .iter()
            .find_map(|path| folder.overlay.repository().file_at(path))?,
    )
}

/// The expression that `local.NAME` or `include.FILE.locals.NAME` stands for in a Terragrunt file.
pub(crate) fn local<'a>(folder: Module<'a>, reference: Node<'a>) -> Option<Node<'a>> {
    let names: Vec<_> = reference.text().split('.').collect();
    let (document, name) = match names[..] {
        ["local", name] => (reference.document(), name),
        ["include", label, "locals", name] => (
            included(
                folder,
                block::named(reference.document().root(), "include").find(|include| include.label(0) == label)?,
            )?,
            name,
        ),
        _ => return None,
    };
    block::find(document.root(), &["locals", name]).first()?.value()
}
