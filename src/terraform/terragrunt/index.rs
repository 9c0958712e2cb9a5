//! Finds every unit once, and notes what each runs, reads and depends on.
//!
//! Building this asks nothing of a module's code, because that code includes what units generate.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::sync::Arc;

use super::config::{Config, Place, StackBlock, fuel};
use super::unit::{Targets, Unit};
use super::{STACK_FILE, UNIT_FILE};
use crate::syntax::Document;
use crate::terraform::wording::{self, GAP};
use crate::terraform::{FileId, FileKind, FolderId, Module, Overlay, Repository, block, paths};

/// Stacks nest less deeply than this, unless they form a cycle.
const MAX_STACK_DEPTH: usize = 6;
const MAX_COPIES: usize = 100_000;

/// Units are known by their position in `units`.
#[derive(Default)]
pub(in crate::terraform) struct UnitIndex {
    units: Vec<Record>,
    by_folder: HashMap<FolderId, Vec<usize>>,
    by_module: HashMap<FolderId, Vec<usize>>,
    /// By each Terragrunt file and tfvars file that they read.
    by_file: HashMap<FileId, Vec<usize>>,
    /// By the path of the unit that they depend on.
    by_dependency: HashMap<String, Vec<usize>>,
    with_uncertain_dependency: Vec<usize>,
    with_uncertain_source: Vec<usize>,
    /// The files that were needed and cannot be used.
    broken: Vec<FileId>,
}

struct Record {
    folder: FolderId,
    place: Arc<Place>,
    targets: Targets,
}

impl UnitIndex {
    pub fn build(repository: &Repository) -> Self {
        let overlay = Overlay::new(repository);
        let mut index = Self::default();
        for (number, record) in find_units(&overlay).into_iter().enumerate() {
            index.units.push(record);
            if let Some(unit) = index.unit(&overlay, number) {
                index.units[number].targets = unit.find_targets();
                index.note(&unit);
            }
        }
        index.broken = overlay.take_problems().iter().filter_map(|problem| repository.file_at(&problem.path)).collect();
        index
    }

    fn note(&mut self, unit: &Unit<'_>) {
        let repository = unit.folder.overlay.repository();
        let number = unit.number;
        let targets = &self.units[number].targets;
        self.by_folder.entry(unit.folder.id).or_default().push(number);
        for module in &targets.modules {
            self.by_module.entry(*module).or_default().push(number);
        }
        if !targets.uncertain.is_empty() {
            self.with_uncertain_source.push(number);
        }

        let configs = unit.all_configs();
        let mut files: BTreeSet<_> =
            configs.iter().filter_map(|config| repository.file_at(config.document.path())).collect();
        files.extend(Unit::decoded_files(&configs));
        files.extend(unit.value_files(&targets.modules));
        for file in files {
            self.by_file.entry(file).or_default().push(number);
        }
        let needed: BTreeSet<_> =
            configs.iter().flat_map(Config::dependencies).flat_map(|dependency| dependency.folders()).collect();
        for path in needed {
            if path.contains(GAP) {
                self.with_uncertain_dependency.push(number);
            } else {
                self.by_dependency.entry(path).or_default().push(number);
            }
        }
    }

    fn unit<'a>(&self, overlay: &'a Overlay<'a>, number: usize) -> Option<Unit<'a>> {
        let Record { folder, place, .. } = self.units.get(number)?;
        Some(Unit { folder: overlay.module(*folder), config: Config::at(overlay, place.clone())?, number })
    }

    fn several<'a, 'n>(&self, overlay: &'a Overlay<'a>, numbers: impl IntoIterator<Item = &'n usize>) -> Vec<Unit<'a>> {
        numbers.into_iter().filter_map(|number| self.unit(overlay, *number)).collect()
    }

    /// The units whose file is in a folder.
    pub fn in_folder<'a>(&self, folder: Module<'a>) -> Vec<Unit<'a>> {
        self.several(folder.overlay, self.by_folder.get(&folder.id).into_iter().flatten())
    }

    pub fn all<'a>(&self, overlay: &'a Overlay<'a>) -> Vec<Unit<'a>> {
        (0..self.units.len()).filter_map(|number| self.unit(overlay, number)).collect()
    }
}

/// The units that run where they are, and the copies that stack files make.
fn find_units<'a>(overlay: &'a Overlay<'a>) -> Vec<Record> {
    let repository = overlay.repository();
    let mut copies = Copies::default();
    let mut own = Vec::new();
    for folder in repository.terragrunt_folders.iter().map(|id| overlay.module(*id)) {
        let place = |main| {
            Arc::new(Place {
                main,
                folder: folder.path().to_owned(),
                original: folder.path().to_owned(),
                made_by: None,
            })
        };
        own.extend(file_named(folder, UNIT_FILE).map(|main| Record {
            folder: folder.id,
            place: place(main),
            targets: Targets::default(),
        }));
        if let Some(stack) = file_named(folder, STACK_FILE).and_then(|main| Config::at(overlay, place(main))) {
            copies.add(&stack, folder.path(), 0);
        }
    }
    // A file that others include or copy is no unit by itself.
    let mut lent: HashSet<_> = copies.units.iter().map(|copy| copy.place.main).collect();
    for config in own.iter().filter_map(|record| Config::at(overlay, record.place.clone())) {
        let included = config.include_blocks().flat_map(|include| config.included(include, &fuel()));
        // A source that the includer replaces is there for the file's own sake.
        let included = included.filter(|included| !(has_source(included) && has_source(&config)));
        let files = included.filter_map(|included| repository.file_at(included.document.path()));
        lent.extend(
            files
                .filter(|id| !repository.file(*id).folders.iter().any(|folder| has_resources(overlay.module(*folder)))),
        );
    }
    own.retain(|record| !lent.contains(&record.place.main));
    own.extend(copies.units);
    own
}

fn has_source(config: &Config<'_>) -> bool {
    !block::find(config.document.root(), &["terraform", "source"]).is_empty()
}

/// A folder of shared settings may also hold shared variables, and is still not meant to be run.
fn has_resources(folder: Module<'_>) -> bool {
    let files = folder
        .files(FileKind::Configuration)
        .filter_map(|(_, id)| folder.overlay.repository().parsed(id).as_ref().ok());
    files.flat_map(|file| file.document.root().children()).any(|item| matches!(item.name(), "resource" | "module"))
}

fn file_named(folder: Module<'_>, wanted: &str) -> Option<FileId> {
    let mut files = folder.files(FileKind::Terragrunt);
    files.find(|(name, _)| name.strip_suffix(".json").unwrap_or(name) == wanted).map(|(_, id)| id)
}

#[derive(Default)]
struct Copies {
    units: Vec<Record>,
    /// Of units and of stacks.
    count: usize,
}

impl Copies {
    /// `home` is the folder that the stack file is written in, from which its sources start.
    fn add(&mut self, stack: &Config<'_>, home: &str, depth: usize) {
        let overlay = stack.overlay;
        for (position, item) in stack.document.root().children().enumerate() {
            let text = |name| block::attribute(item, name).map(|value| stack.wordings(value)).unwrap_or_default();
            let Some(path) = text("path").first().map(wording::Wording::text) else { continue };
            let is_bare = block::attribute(item, "no_dot_terragrunt_stack").is_some_and(|flag| flag.text() == "true");
            let below = if is_bare {
                stack.place.folder.clone()
            } else {
                paths::child(&stack.place.folder, ".terragrunt-stack")
            };
            let Some(copy) = paths::join(&below, &path) else { continue };
            for source in text("source") {
                let Some(folder) =
                    wording::path_from(home, &source.text()).and_then(|path| overlay.repository().folder_at(&path))
                else {
                    continue;
                };
                let name = if item.name() == "stack" { STACK_FILE } else { UNIT_FILE };
                let Some(main) = file_named(overlay.module(folder), name).filter(|_| self.count < MAX_COPIES) else {
                    continue;
                };
                self.count += 1;
                let made_by = Some(StackBlock { place: stack.place.clone(), position });
                let place = Arc::new(Place { main, folder: copy.clone(), original: copy.clone(), made_by });
                if name == UNIT_FILE {
                    self.units.push(Record { folder, place, targets: Targets::default() });
                } else if let Some(inner) = Config::at(overlay, place).filter(|_| depth < MAX_STACK_DEPTH) {
                    self.add(&inner, overlay.module(folder).path(), depth + 1);
                }
            }
        }
    }
}

impl<'a> Unit<'a> {
    pub(in crate::terraform) fn targets(&self) -> &'a Targets {
        &self.folder.overlay.repository().units().units[self.number].targets
    }

    /// The units that depend on this one, or may.
    pub(in crate::terraform) fn dependents(&self) -> Vec<Self> {
        let index = self.folder.overlay.repository().units();
        let sure = index.by_dependency.get(self.path()).into_iter().flatten();
        index.several(self.folder.overlay, sure.chain(&index.with_uncertain_dependency))
    }
}

impl<'a> Module<'a> {
    /// The Terragrunt units that run this module.
    pub fn units(self) -> Vec<Unit<'a>> {
        // A unit that cannot be read may run any module. Asking for its file puts that on record.
        for file in &self.overlay.repository().units().broken {
            self.overlay.document(*file);
        }
        self.readable_units()
    }

    /// The same, for questions that one more unit would not make wrong.
    pub(in crate::terraform) fn readable_units(self) -> Vec<Unit<'a>> {
        let index = self.overlay.repository().units();
        index.several(self.overlay, index.by_module.get(&self.id).into_iter().flatten())
    }

    /// The units whose source cannot be worked out, and may be this module.
    pub(in crate::terraform) fn uncertain_units(self) -> Vec<Unit<'a>> {
        let index = self.overlay.repository().units();
        let mut units = index.several(self.overlay, &index.with_uncertain_source);
        units.retain(|unit| unit.targets().uncertain.iter().any(|pattern| wording::fits(pattern, self.path())));
        units
    }

    /// The units that read a Terragrunt file or a tfvars file, of any folder.
    pub fn units_reading(self, document: &Document) -> Vec<Unit<'a>> {
        self.overlay.repository().file_at(document.path()).map(|id| self.units_reading_file(id)).unwrap_or_default()
    }

    pub fn units_reading_file(self, file: FileId) -> Vec<Unit<'a>> {
        let index = self.overlay.repository().units();
        index.several(self.overlay, index.by_file.get(&file).into_iter().flatten())
    }

    /// The modules of this repository that the units which read a file run.
    pub fn modules_given(self, file: FileId) -> Vec<Self> {
        let units = self.units_reading_file(file);
        let modules: BTreeSet<_> = units.iter().flat_map(|unit| &unit.targets().modules).collect();
        modules.into_iter().map(|id| self.overlay.module(*id)).collect()
    }
}
