//! Code that is part of a module and is not in its folder.
//!
//! Terragrunt generates files into a module and copies others over it, and a stack sets constraints for its components.
//! One such piece often serves many modules, so it is edited only if all of them want the same edit. Where a unit runs a
//! module from elsewhere, the unit's own folder stands in for that module.

use std::collections::{BTreeSet, HashMap};

use super::parsed::Parsed;
use super::{Address, AddressKind, FileId, FileKind, FolderId, Module, Overlay, Repository, paths, stacks, terragrunt};
use crate::reason::FileRange;
use crate::syntax::{Document, Node};
use crate::text::{self, Patch, Span};

#[derive(Clone, PartialEq)]
pub(super) struct Supply {
    file: FileId,
    span: Span,
    part: Part,
}

#[derive(Clone, PartialEq)]
pub(super) enum Part {
    WholeFile,
    /// Counted among the file's heredocs.
    Heredoc {
        position: usize,
        /// Terragrunt's own code in it.
        expressions: Vec<Span>,
    },
    /// A `terraform_version_constraint`, or a stack's `required_providers`.
    Constraints,
    /// Generated code that tfmod cannot parse, with as much of its text as is known.
    Unread {
        text: Option<String>,
    },
    /// The same for a generated tfvars file.
    Values {
        text: Option<String>,
    },
    /// The texts that Terragrunt may fill into a heredoc, where they become code.
    Filling {
        text: String,
    },
    /// The name that a generated or copied file has in the module.
    FileName {
        name: String,
    },
}

/// What a unit puts into one folder.
pub(super) struct Delivery {
    /// From the module that the unit runs. Empty for that module itself.
    pub subfolder: String,
    pub supplies: Vec<Supply>,
}

#[derive(Default)]
pub(super) struct SupplyIndex {
    by_module: HashMap<FolderId, Vec<Supply>>,
    by_file: HashMap<FileId, Vec<Served>>,
    unread: Vec<Supply>,
}

struct Served {
    span: Span,
    /// The parts of `span` that Terragrunt evaluates, and that mean the same whichever module gets the result.
    evaluated: Vec<Span>,
    module: FolderId,
}

impl Supply {
    pub fn whole(file: FileId) -> Self {
        Self { file, span: Span::new(0, usize::MAX), part: Part::WholeFile }
    }

    pub fn name_of_copy(file: FileId, name: &str) -> Self {
        Self { part: Part::FileName { name: name.to_owned() }, ..Self::whole(file) }
    }

    pub fn of(repository: &Repository, node: Node<'_>, part: Part) -> Option<Self> {
        Some(Self { file: repository.file_at(node.document().path())?, span: node.span(), part })
    }

    /// Whether it is code that cannot be parsed, and is known to have all these words.
    pub fn is_unread_with(&self, words: &[&str]) -> bool {
        matches!(&self.part, Part::Unread { text: Some(text) } if has_words(text, words))
    }

    fn evaluated(&self) -> Vec<Span> {
        match &self.part {
            Part::WholeFile | Part::Constraints => Vec::new(),
            Part::Heredoc { expressions, .. } => expressions.clone(),
            Part::Unread { .. } | Part::Values { .. } | Part::Filling { .. } | Part::FileName { .. } => vec![self.span],
        }
    }

    fn place(&self, repository: &Repository) -> Option<FileRange> {
        let file = &repository.parsed(self.file).as_ref().ok()?.document;
        Some(FileRange { path: file.path().clone(), text: file.shared_text().clone(), span: self.span })
    }
}

fn has_words(text: &str, words: &[&str]) -> bool {
    words.iter().all(|word| text::has_word(text, word))
}

impl Served {
    fn is_changed_by(&self, edit: Span) -> bool {
        self.span.covers(edit) && !self.evaluated.iter().any(|span| span.covers(edit))
    }
}

impl SupplyIndex {
    pub fn build(repository: &Repository) -> Self {
        let overlay = Overlay::new(repository);
        let mut index = Self::default();
        for unit in repository.units().all(&overlay) {
            let targets = unit.targets();
            for Delivery { subfolder, supplies } in terragrunt::deliveries(&unit) {
                let receiver = |module: &FolderId| {
                    let path = paths::join(&repository.folder(*module).path, &subfolder);
                    let below = path.and_then(|path| repository.folder_at(&path));
                    below.filter(|id| repository.folder(*id).is_module).unwrap_or(*module)
                };
                let modules: Vec<_> = targets.modules.iter().map(receiver).collect();
                index.add(repository, &supplies, &modules, unit.folder.id);
            }
        }
        for stack in stacks::all(&overlay) {
            let modules: Vec<_> =
                stack.components().iter().filter_map(|component| Some(component.module()?.id)).collect();
            let blocks = stack.items().filter(|item| item.name() == "required_providers");
            let supplies: Vec<_> =
                blocks.filter_map(|block| Supply::of(repository, block, Part::Constraints)).collect();
            index.add(repository, &supplies, &modules, stack.folder.id);
        }
        index
    }

    fn add(&mut self, repository: &Repository, supplies: &[Supply], modules: &[FolderId], stand_in: FolderId) {
        for &module in if modules.is_empty() { std::slice::from_ref(&stand_in) } else { modules } {
            for supply in supplies {
                let is_own_file =
                    supply.part == Part::WholeFile && repository.file(supply.file).folders.contains(&module);
                let own = self.by_module.entry(module).or_default();
                if !is_own_file && !own.contains(supply) {
                    own.push(supply.clone());
                    let served = Served { span: supply.span, evaluated: supply.evaluated(), module };
                    self.by_file.entry(supply.file).or_default().push(served);
                    if matches!(supply.part, Part::Unread { .. }) && !self.unread.contains(supply) {
                        self.unread.push(supply.clone());
                    }
                }
            }
        }
    }
}

impl Repository {
    /// The modules that get code from a file of another folder.
    pub fn supplied_by(&self, file: FileId) -> impl Iterator<Item = FolderId> {
        self.supplies().by_file.get(&file).into_iter().flatten().map(|served| served.module)
    }

    /// The modules that get something from another folder, in order.
    pub(super) fn supplied_modules(&self) -> BTreeSet<FolderId> {
        self.supplies().by_module.keys().copied().collect()
    }

    /// Where code is generated for any module that cannot be parsed, and is known to have all these words.
    pub(super) fn unread_code_with(&self, words: &[&str]) -> Vec<FileRange> {
        let unread = self.supplies().unread.iter().filter(|supply| supply.is_unread_with(words));
        unread.filter_map(|supply| supply.place(self)).collect()
    }

    /// Whether a folder's code is run only as part of other modules, and means nothing by itself.
    pub fn only_supplies(&self, id: FolderId) -> bool {
        let supplies = self.supplies();
        let code = &self.folder(id).configuration;
        !supplies.by_file.is_empty() && !code.is_empty() && code.iter().all(|file| supplies.by_file.contains_key(file))
    }

    /// The modules that must all want an edit, because the code that it changes is part of each. Empty for most files.
    pub fn sharers(&self, path: &str, patch: &Patch) -> BTreeSet<FolderId> {
        let Some(id) = self.file_at(path) else { return BTreeSet::new() };
        let is_edited = |served: &&Served| patch.edits().iter().any(|edit| served.is_changed_by(edit.span));
        let served = self.supplies().by_file.get(&id).into_iter().flatten().filter(is_edited);
        let mut sharers: BTreeSet<_> = served.map(|served| served.module).collect();
        let file = self.file(id);
        if file.folders.len() > 1 || (file.kind == FileKind::Configuration && !sharers.is_empty()) {
            sharers.extend(file.folders.iter().filter(|folder| !self.only_supplies(**folder)));
        }
        sharers
    }
}

impl<'a> Module<'a> {
    fn supplies(self) -> &'a [Supply] {
        self.overlay.repository().supplies().by_module.get(&self.id).map_or(&[], Vec::as_slice)
    }

    /// The files of other folders that supply it with something.
    pub fn supplying_files(self) -> impl Iterator<Item = FileId> {
        self.supplies().iter().map(|supply| supply.file)
    }

    pub(super) fn supplied(self) -> impl Iterator<Item = &'a Parsed> {
        self.supplies().iter().filter_map(move |supply| match supply.part {
            Part::WholeFile => self.overlay.parsed(supply.file),
            Part::Heredoc { position, .. } => self.overlay.parsed(supply.file)?.embedded(position),
            _ => None,
        })
    }

    /// Whether Terragrunt writes a file of this name into it, and so overwrites or rejects one of its own.
    pub fn gets_generated(self, wanted: &str) -> bool {
        self.supplies().iter().any(|supply| matches!(&supply.part, Part::FileName { name } if name == wanted))
    }

    pub fn supplied_documents(self) -> impl Iterator<Item = &'a Document> {
        self.supplied().map(|parsed| &parsed.document)
    }

    /// Whether a document is the module's only when it is run in some way.
    pub fn is_supplied(self, document: &Document) -> bool {
        let repository = self.overlay.repository();
        self.supplies().iter().any(|supply| repository.file(supply.file).path == *document.path())
    }

    /// The top-level items of this name in the files that set constraints for it.
    pub(super) fn supplied_constraints(self, name: &'a str) -> impl Iterator<Item = Node<'a>> {
        let files = self.supplies().iter().filter(|supply| supply.part == Part::Constraints);
        files
            .filter_map(move |supply| self.overlay.document(supply.file))
            .flat_map(move |file| super::block::named(file.root(), name))
    }

    /// Where code is generated for it that cannot be parsed, and may have all these words.
    pub fn unread_code_with(self, words: &[&str]) -> Vec<FileRange> {
        self.places_where(|part| match part {
            Part::Unread { text } => text.as_ref().is_none_or(|text| has_words(text, words)),
            _ => false,
        })
    }

    /// Where something is generated for it that is not parsed, and may declare, use or set an address.
    pub fn unread_code_using(self, address: &Address) -> Vec<FileRange> {
        let names = [address.type_name.as_str(), &address.name];
        let keywords = [address.kind.prefix(), address.kind.block_name()];
        let is_in_code = |text: &String| {
            has_words(text, &names)
                && (!address.type_name.is_empty() || keywords.iter().any(|word| text::has_word(text, word)))
        };
        self.places_where(|part| match part {
            Part::Unread { text } => text.as_ref().is_none_or(is_in_code),
            Part::Values { text } => {
                address.kind == AddressKind::Variable && text.as_ref().is_none_or(|text| has_words(text, &names))
            }
            Part::Filling { text } => text.contains(&address.reference()) && has_words(text, &names),
            Part::WholeFile | Part::Heredoc { .. } | Part::Constraints | Part::FileName { .. } => false,
        })
    }

    fn places_where(self, test: impl Fn(&Part) -> bool) -> Vec<FileRange> {
        let supplies = self.supplies().iter().filter(|supply| test(&supply.part));
        supplies.filter_map(|supply| supply.place(self.overlay.repository())).collect()
    }
}
