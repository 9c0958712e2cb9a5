//! The files and folders of a repository, and what is kept about each until it changes.

mod reading;

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::sync::atomic::{AtomicU8, AtomicUsize};
use std::sync::{Arc, Mutex, OnceLock};

use rayon::prelude::*;
use rustc_hash::FxHashMap;

use super::caller_index::{self, CallerIndex, PossibleCaller, SourceHints};
use super::parsed::Parsed;
use super::surroundings::Surroundings;
use super::word_index::WordIndex;
use super::wording::{self, GAP};
use super::{Address, FileKind, ProviderFacts, Range, paths};
use crate::syntax::{Document, SyntaxError};
use crate::text;

/// Reads the file at a path in the repository, or says why it cannot.
pub(crate) type Loader = Box<dyn Fn(&str) -> Result<Vec<u8>, String> + Send + Sync>;

/// Answers for the paths that a repository's listing leaves out.
pub(crate) trait Unlisted: Send + Sync {
    /// Whether a module is at this path, or would be in another checkout.
    fn may_be_module(&self, path: &str) -> bool;

    fn file_names(&self, folder: &str) -> Vec<String>;
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Access {
    Writable,
    /// Tracked, in a hidden folder. It follows a change to a module that it calls, and has no sites of its own.
    Hidden,
    /// Tracked, and outside a sparse checkout.
    Absent,
    Ignored,
    Excluded,
    /// Reached through a link, or given by a parameter.
    Outside,
}

/// A file as a folder lists it.
#[derive(Clone)]
pub(crate) struct Listed {
    pub path: String,
    /// The file that it is a symbolic link to.
    pub target: Option<String>,
    pub access: Access,
}

/// Where the user is, for the commands that findings suggest.
#[derive(Clone)]
pub(crate) enum UserPlace {
    /// In this folder of the repository.
    Inside(String),
    /// With this way to the repository's top.
    Outside(String),
}

/// Why a file cannot be used.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Problem {
    pub path: Arc<str>,
    /// The text and the offset in it, for a syntax error.
    pub at: Option<(Arc<str>, usize)>,
    pub message: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct FileId(usize);

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct FolderId(usize);

/// One real file, however many links lead to it.
pub(crate) struct File {
    pub path: Arc<str>,
    pub kind: FileKind,
    pub access: Access,
    /// The folders that hold it or a link to it.
    pub folders: Vec<FolderId>,
    edited: Option<Arc<str>>,
    text: OnceLock<Box<Result<Arc<str>, Problem>>>,
    /// How often the text has been searched instead of parsed.
    searches: AtomicU8,
    parsed: OnceLock<Box<Result<Arc<Parsed>, Problem>>>,
    pub(super) hints: OnceLock<SourceHints>,
}

pub(crate) struct Folder {
    pub path: String,
    /// Its files by name, in order.
    pub members: Vec<(Box<str>, FileId)>,
    /// Its configuration, but for the override files.
    pub(super) configuration: Vec<FileId>,
    pub(super) overrides: Vec<FileId>,
    pub is_module: bool,
    /// Of its configuration, if that is many files.
    words: OnceLock<Box<WordIndex>>,
    /// Built only for a module of which every name will be looked up.
    pub(super) declarations: OnceLock<Box<Declarations>>,
    /// What its own constraints admit, by provider.
    pub(super) ranges: Mutex<BTreeMap<String, Range>>,
}

/// The files and nodes that declare each address, in the order of merging.
pub(super) type Declarations = FxHashMap<Address, Vec<(FileId, usize)>>;

pub(crate) struct Repository {
    files: Vec<File>,
    folders: Vec<Folder>,
    file_ids: HashMap<Arc<str>, FileId>,
    folder_ids: BTreeMap<String, FolderId>,
    /// Symbolic links to folders, and where they lead.
    folder_links: BTreeMap<String, String>,
    load: Arc<Loader>,
    /// The files that it started with.
    listing: Vec<Listed>,
    caller_index: OnceLock<CallerIndex>,
    unedited: OnceLock<Box<Self>>,
    /// The bytes of text that have been taken in since trees were last dropped.
    weight: AtomicUsize,
    pub(super) has_tests: bool,
    /// The folders that hold a Terragrunt unit or a Terragrunt stack.
    pub(super) terragrunt_folders: BTreeSet<FolderId>,
    pub(super) stack_folders: BTreeSet<FolderId>,
    pub(super) surroundings: Surroundings,
    /// In the repository of an earlier commit: what modules have been found to have moved since.
    pub(super) pairings: super::pairing::Cache,
    /// The versions that the user says are in use, by provider.
    pub targets: Vec<(String, Range)>,
    pub user_place: UserPlace,
    /// `None` where the listing is all that there is.
    pub unlisted: Option<Arc<dyn Unlisted>>,
    /// By a provider's source.
    pub provider_facts: fn(&str) -> Option<&'static ProviderFacts>,
}

impl File {
    /// Whether it has been read, and has a module call whose source may be spelled in another file.
    pub fn may_compute_source(&self) -> bool {
        self.hints.get().is_some_and(|hints| hints.may_compute_source)
    }

    /// Whether its content may spell a name with escapes, where a search would miss it.
    pub fn may_hide_words(&self, content: &[u8]) -> bool {
        self.path.ends_with(".json") && memchr::memmem::find(content, b"\\u").is_some()
    }
}

/// Parses a text as the file at `path` is parsed.
pub(crate) fn parse_as(path: &Arc<str>, text: Arc<str>) -> Result<Document, SyntaxError> {
    Document::parse(path.clone(), text, FileKind::of(paths::name(path)).unwrap_or(FileKind::Configuration).form(path))
}

impl Problem {
    pub(super) fn syntax(path: &Arc<str>, text: Arc<str>, error: SyntaxError) -> Self {
        let mut markers = text.match_indices("<<<<<<< ").map(|(start, _)| start);
        if let Some(start) = markers.find(|start| text::line_start(&text, *start) == *start) {
            return Self {
                path: path.clone(),
                at: Some((text, start)),
                message: "this file has a merge conflict; resolve it first".to_owned(),
            };
        }
        Self { path: path.clone(), at: Some((text, error.offset)), message: error.message }
    }
}

impl Repository {
    pub fn new(mut listing: Vec<Listed>, folder_links: BTreeMap<String, String>, load: Loader) -> Self {
        listing.par_sort_unstable_by(|one, other| one.path.cmp(&other.path));
        Self::with_loader(listing, folder_links, Arc::new(load))
    }

    /// With more files, and with `text_of` asked before the loader.
    pub fn with_texts(
        self,
        more: Vec<Listed>,
        text_of: impl Fn(&str) -> Option<Arc<str>> + Send + Sync + 'static,
    ) -> Self {
        let Self { mut listing, folder_links, load, .. } = self;
        listing.extend(more);
        let load = move |path: &str| text_of(path).map_or_else(|| load(path), |text| Ok(text.as_bytes().to_vec()));
        Self::new(listing, folder_links, Box::new(load))
    }

    /// Goes back to the files as they were loaded, under the same ids.
    pub fn discard_edits(&mut self) {
        let listing = std::mem::take(&mut self.listing);
        let fresh = Self::with_loader(listing, std::mem::take(&mut self.folder_links), self.load.clone());
        *self = Self {
            targets: std::mem::take(&mut self.targets),
            user_place: self.user_place.clone(),
            unlisted: self.unlisted.take(),
            ..fresh
        };
    }

    /// The files as they were loaded.
    pub fn unedited(&self) -> &Self {
        self.unedited.get_or_init(|| {
            let fresh = Self::with_loader(self.listing.clone(), self.folder_links.clone(), self.load.clone());
            Box::new(Self { targets: self.targets.clone(), ..fresh })
        })
    }

    /// `listing` is in order of path.
    fn with_loader(listing: Vec<Listed>, folder_links: BTreeMap<String, String>, load: Arc<Loader>) -> Self {
        let mut repository = Self {
            files: Vec::with_capacity(listing.len()),
            folders: Vec::new(),
            file_ids: HashMap::with_capacity(listing.len()),
            folder_ids: BTreeMap::new(),
            folder_links,
            load,
            listing: Vec::new(),
            caller_index: OnceLock::new(),
            unedited: OnceLock::new(),
            weight: AtomicUsize::new(0),
            pairings: super::pairing::Cache::default(),
            has_tests: false,
            terragrunt_folders: BTreeSet::new(),
            stack_folders: BTreeSet::new(),
            surroundings: Surroundings::default(),
            targets: Vec::new(),
            user_place: UserPlace::Inside(String::new()),
            unlisted: None,
            provider_facts: |_| None,
        };
        for listed in &listing {
            repository.add(listed);
        }
        repository.listing = listing;
        repository
    }

    /// A repository of one folder's code, which this one's listing leaves out.
    pub(super) fn of_unlisted_folder(&self, folder: &str) -> Self {
        let mut listing = Vec::new();
        for name in self.unlisted.iter().flat_map(|unlisted| unlisted.file_names(folder)) {
            if FileKind::of(&name) == Some(FileKind::Configuration) {
                listing.push(Listed { path: paths::child(folder, &name), target: None, access: Access::Outside });
            }
        }
        listing.sort_by(|one, other| one.path.cmp(&other.path));
        Self::with_loader(listing, BTreeMap::new(), self.load.clone())
    }

    pub(super) fn may_have_unlisted_module(&self, path: &str) -> bool {
        self.unlisted.as_ref().is_some_and(|unlisted| unlisted.may_be_module(path))
    }

    /// Whether a folder is on the disk with anything in it.
    pub(super) fn has_files_in(&self, path: &str) -> bool {
        self.unlisted.as_ref().is_some_and(|unlisted| !unlisted.file_names(path).is_empty())
    }

    /// Whether a file of any kind, or a folder, is at a path.
    pub fn has(&self, path: &str) -> bool {
        self.has_folder(path) || self.has_files_in(path) || (self.load)(path).is_ok()
    }

    /// Makes a folder known, so that a fix can put a module there.
    pub fn add_folder(&mut self, path: &str) -> FolderId {
        if let Some(known) = self.folder_ids.get(path) {
            return *known;
        }
        let id = FolderId(self.folders.len());
        self.folders.push(Folder {
            path: path.to_owned(),
            members: Vec::new(),
            configuration: Vec::new(),
            overrides: Vec::new(),
            is_module: false,
            words: OnceLock::new(),
            declarations: OnceLock::new(),
            ranges: Mutex::default(),
        });
        self.folder_ids.insert(path.to_owned(), id);
        id
    }

    /// Where a path leads from where the user is. For a user outside the repository, it starts at the top.
    pub fn path_from_user(&self, path: &str) -> Option<String> {
        match &self.user_place {
            UserPlace::Inside(folder) => paths::join(folder, path),
            UserPlace::Outside(_) => paths::join("", path),
        }
    }

    /// Whether a path goes through a symbolic link to a folder.
    pub fn is_behind_link(&self, path: &str) -> bool {
        paths::ancestors(path).any(|folder| self.folder_links.contains_key(folder))
    }

    pub fn add(&mut self, listed: &Listed) -> Option<FileId> {
        let (folder_path, name) = (paths::parent(&listed.path), paths::name(&listed.path));
        let kind = FileKind::of(name)?;
        let recent =
            self.folders.last().filter(|last| last.path == folder_path).map(|_| FolderId(self.folders.len() - 1));
        let folder = recent.unwrap_or_else(|| self.add_folder(folder_path));
        let path: Arc<str> = listed.target.as_deref().unwrap_or(&listed.path).into();
        let id = *self.file_ids.entry(path.clone()).or_insert_with(|| {
            let (parsed, hints) = (OnceLock::new(), OnceLock::new());
            self.files.push(File {
                path,
                kind,
                access: listed.access,
                folders: Vec::new(),
                edited: None,
                text: OnceLock::new(),
                searches: AtomicU8::new(0),
                parsed,
                hints,
            });
            FileId(self.files.len() - 1)
        });
        self.files[id.0].folders.push(folder);
        self.has_tests |= kind == FileKind::Test;
        self.terragrunt_folders
            .extend((kind == FileKind::Terragrunt && name.starts_with("terragrunt.")).then_some(folder));
        self.stack_folders.extend((kind == FileKind::Stack).then_some(folder));
        let folder = &mut self.folders[folder.0];
        folder.members.insert(folder.members.partition_point(|(other, _)| **other < *name), (name.into(), id));
        if kind == FileKind::Configuration {
            folder.is_module = true;
            folder.words.take();
            folder.declarations.take();
            folder.ranges = Mutex::default();
            if super::file_kind::is_override(name) { &mut folder.overrides } else { &mut folder.configuration }
                .push(id);
        }
        Some(id)
    }

    /// Gives a file a content other than the one on disk.
    pub fn replace(&mut self, id: FileId, document: Document) {
        let text = document.shared_text().clone();
        self.forget(id, &text);
        let file = &mut self.files[id.0];
        // A file that has its role from the name of a link was parsed by its own name.
        let is_parsed_right = FileKind::of(paths::name(&file.path)) == Some(file.kind);
        if is_parsed_right {
            file.parsed = Box::new(Ok(Arc::new(Parsed::new(document)))).into();
        }
        file.edited = Some(text);
    }

    /// Takes a file from the loader again, whether that has another text now or the file was edited.
    pub fn reload(&mut self, id: FileId) {
        let bytes = (self.load)(&self.file(id).path).unwrap_or_default();
        self.forget(id, &text::decode(&bytes));
        self.files[id.0].edited = None;
        if let Some(unedited) = self.unedited.get_mut()
            && let Some(own) = unedited.file_at(&self.files[id.0].path)
        {
            unedited.reload(own);
        }
    }

    /// As `discard_edits` where no file was added, but keeps what is known of the other files.
    pub fn reload_edited(&mut self) {
        for id in self.file_ids() {
            if self.file(id).edited.is_some() {
                self.reload(id);
            }
        }
    }

    /// Drops all that rests on a file, which is about to have this text.
    fn forget(&mut self, id: FileId, text: &str) {
        let hints = SourceHints::of(text.as_bytes());
        // A computed source may use a local of this file.
        let mut siblings = self.file(id).folders.iter().flat_map(|folder| &self.folder(*folder).members);
        let may_be_used = text.contains("locals") && siblings.any(|(_, file)| self.file(*file).may_compute_source());
        // What Terragrunt generates may call modules too.
        let may_supply = self.file(id).kind == FileKind::Terragrunt && text.contains("generate");
        if self.file(id).hints.get() != Some(&hints) || hints.may_compute_source || may_be_used || may_supply {
            self.caller_index.take();
        }
        let file = &mut self.files[id.0];
        for folder in &file.folders {
            self.folders[folder.0].words.take();
            self.folders[folder.0].declarations.take();
            self.folders[folder.0].ranges = Mutex::default();
        }
        self.surroundings.forget(file.kind, &file.folders, text);
        *self.weight.get_mut() += text.len();
        file.parsed = OnceLock::new();
        file.text = OnceLock::new();
        file.hints = hints.into();
    }

    /// Drops every tree if their texts weigh more than `budget` bytes. They are parsed again on demand.
    pub fn evict(&mut self, budget: usize) {
        if let Some(unedited) = self.unedited.get_mut() {
            unedited.evict(budget);
        }
        if *self.weight.get_mut() > budget {
            *self.weight.get_mut() = 0;
            self.files.par_iter_mut().for_each(|file| drop((file.text.take(), file.parsed.take())));
            self.folders.par_iter_mut().for_each(|folder| drop(folder.declarations.take()));
        }
    }

    pub fn file_ids(&self) -> impl Iterator<Item = FileId> + use<> {
        (0..self.files.len()).map(FileId)
    }

    pub fn file(&self, id: FileId) -> &File {
        &self.files[id.0]
    }

    pub fn file_at(&self, path: &str) -> Option<FileId> {
        self.file_ids.get(path).copied()
    }

    pub fn folder(&self, id: FolderId) -> &Folder {
        &self.folders[id.0]
    }

    /// The folder at `path`, through any links on the way.
    pub fn folder_at(&self, path: &str) -> Option<FolderId> {
        let through_link = |link: &str| paths::join(self.folder_links.get(link)?, &path[link.len()..]);
        self.folder_ids
            .get(path)
            .or_else(|| self.folder_ids.get(&paths::ancestors(path).find_map(through_link)?))
            .copied()
    }

    /// The folders below `path`, in order.
    pub fn folders_below<'a>(&'a self, path: &str) -> impl Iterator<Item = FolderId> + use<'a> {
        let prefix = paths::child(path, "");
        let below = self.folder_ids.range(prefix.clone()..).take_while(move |(path, _)| path.starts_with(&prefix));
        below.filter(|(path, _)| !path.is_empty()).map(|(_, id)| *id)
    }

    /// False for a folder that is excluded or ignored as a whole.
    pub fn has_writable_file(&self, folder: FolderId) -> bool {
        self.folder(folder).members.iter().any(|(_, id)| self.file(*id).access == Access::Writable)
    }

    /// Whether there is a folder at `path` that has a file, at any depth.
    pub(super) fn has_folder(&self, path: &str) -> bool {
        self.folder_at(path).is_some() || self.folders_below(path).next().is_some()
    }

    pub(super) fn module_folders(&self) -> impl Iterator<Item = FolderId> {
        (0..self.folders.len()).map(FolderId).filter(|id| self.folder(*id).is_module)
    }

    /// The file that a path names, through any links.
    pub(super) fn listed_at(&self, path: &str) -> Option<FileId> {
        let members = &self.folder(self.folder_at(paths::parent(path))?).members;
        let position = members.binary_search_by(|(name, _)| (**name).cmp(paths::name(path))).ok()?;
        Some(members[position].1)
    }

    /// The files of one kind that a path with gaps may name. One that tells nothing at all names none.
    pub(super) fn files_fitting(&self, pattern: &str, kind: FileKind) -> Vec<FileId> {
        let Some((known, _)) = pattern.split_once(GAP) else {
            return self.listed_at(pattern).filter(|id| self.file(*id).kind == kind).into_iter().collect();
        };
        let start = paths::parent(known);
        // A gap in a file's name, as in `vars/${env}.tfvars`, is taken to have no slash.
        let is_deep = known.is_empty() || paths::parent(pattern).contains(GAP);
        let below = is_deep.then(|| self.folders_below(start)).into_iter().flatten();
        let mut files = Vec::new();
        for folder in
            self.folder_at(start).into_iter().chain(below).filter(|_| pattern.len() > 1).map(|id| self.folder(id))
        {
            let of_kind = folder.members.iter().filter(|(_, id)| self.file(*id).kind == kind);
            files.extend(
                of_kind
                    .filter(|(name, _)| wording::fits(pattern, &paths::child(&folder.path, name)))
                    .map(|(_, id)| *id),
            );
        }
        files
    }

    /// The folders that may call the module in `folder`. For `None`, those with a call that may be of any module.
    pub(super) fn possible_callers(&self, folder: Option<FolderId>) -> &[PossibleCaller] {
        self.caller_index.get_or_init(|| caller_index::collect(self)).get(&folder).map_or(&[], Vec::as_slice)
    }
}
