//! Follows a name in a Terragrunt file to what it stands for, through locals, includes and other files.

use std::collections::HashSet;

use super::config::{Config, fuel};
use crate::syntax::{FunctionCall, Kind, Node};
use crate::terraform::fuel::Fuel;
use crate::terraform::{Address, AddressKind, FileId, FileKind, Module, block, reference, wording};

/// What an expression comes to. One with a conditional in it has several.
#[derive(Clone)]
pub(in crate::terraform) enum Term<'a> {
    /// An expression that is not followed further. It may be a string, or anything at all.
    Code(Node<'a>, Config<'a>),
    /// An object, a `locals` block or a tfvars file, whose keys are written out.
    Keys(Node<'a>, Config<'a>),
    /// The parts of a `merge`, each with its own alternatives. A later part wins.
    Merged(Vec<Vec<Self>>),
    /// A whole file, as `read_terragrunt_config` or an exposed include gives it.
    File(Config<'a>),
    /// The name `include`, where the blocks have labels.
    Includes(Config<'a>),
    /// The name `dependency`.
    Dependencies(Config<'a>),
    Dependency(Dependency<'a>),
}

/// The `dependency` blocks of one label. An included file and the main one may each have a part of it.
#[derive(Clone)]
pub(in crate::terraform) struct Dependency<'a> {
    pub parts: Vec<Entry<'a>>,
}

/// An item, with the file that it is in.
#[derive(Clone)]
pub(in crate::terraform) struct Entry<'a> {
    pub key: Node<'a>,
    pub config: Config<'a>,
}

/// What taking a name from a term gives.
#[derive(Default)]
struct Taken<'a> {
    entries: Vec<Entry<'a>>,
    others: Vec<Term<'a>>,
}

impl<'a> Dependency<'a> {
    /// The folders that `config_path` may lead to, perhaps with gaps.
    pub fn folders(&self) -> Vec<String> {
        let paths = |part: &Entry<'a>| Some(part.config.paths(block::attribute(part.key, "config_path")?, &fuel()));
        let found = self.parts.iter().rev().find_map(paths).unwrap_or_default();
        let folder = |path: String| {
            let path = if path.ends_with(".hcl") { crate::terraform::paths::parent(&path).to_owned() } else { path };
            // The way there may go through a link.
            let repository = self.parts.first().map(|part| part.config.overlay.repository());
            let real = repository.and_then(|repository| Some(&repository.folder(repository.folder_at(&path)?).path));
            real.cloned().unwrap_or(path)
        };
        found.into_iter().map(folder).collect()
    }

    /// False only if its modules are all in sight, and neither they nor the mocks have the name.
    pub fn may_have_output(&self, name: &str) -> bool {
        let Some(overlay) = self.parts.first().map(|part| part.config.overlay) else { return true };
        let is_mocked = |part: &Entry<'a>| {
            block::attribute(part.key, "mock_outputs").is_some_and(|mocks| part.config.may_spell(mocks, name))
        };
        let output = Address::named(AddressKind::Output, name);
        let has_output =
            |module: Module<'a>| module.declaration(&output).is_some() || !module.unread_code_using(&output).is_empty();
        let lacks_output = |folder: &String| {
            let units = overlay.repository().units().all(overlay);
            let Some(unit) = units.into_iter().find(|unit| unit.path() == folder) else { return false };
            let targets = unit.targets();
            let is_in_sight = !targets.has_remote && targets.uncertain.is_empty() && !targets.modules.is_empty();
            is_in_sight && !targets.modules.iter().any(|id| has_output(overlay.module(*id)))
        };
        let folders = self.folders();
        self.parts.iter().any(is_mocked) || folders.is_empty() || !folders.iter().all(lacks_output)
    }
}

impl<'a> Term<'a> {
    /// The terms that this is merged from, at any depth.
    pub fn flattened(terms: Vec<Self>) -> Vec<Self> {
        let mut flat = Vec::new();
        for term in terms {
            match term {
                Self::Merged(parts) => flat.extend(parts.into_iter().flat_map(Self::flattened)),
                other => flat.push(other),
            }
        }
        flat
    }

    fn take(&self, name: &str, taken: &mut Taken<'a>, fuel: &Fuel) {
        match self {
            Self::Code(code, _) if matches!(code.kind(), Kind::Null | Kind::String) => {}
            Self::Code(..) | Self::Dependency(_) => taken.others.push(self.clone()),
            // A file's `generate` has each block under its label.
            Self::Keys(scope, config) if scope.kind() == Kind::Block && scope.name() == "generate" => {
                let body = block::outer_body(*scope).filter(|_| scope.label(0) == name);
                taken.others.extend(body.map(|body| Self::Keys(body, config.clone())));
            }
            Self::Keys(scope, config) => {
                taken.entries.extend(block::named(*scope, name).map(|key| Entry { key, config: config.clone() }));
            }
            Self::Merged(parts) => {
                for part in parts.iter().rev() {
                    let before = taken.entries.len();
                    for term in part {
                        term.take(name, taken, fuel);
                    }
                    if part.len() == 1 && taken.entries.len() > before {
                        break;
                    }
                }
            }
            Self::File(config) => taken.others.extend(config.section(name, fuel)),
            Self::Includes(config) => {
                for include in config.include_blocks().filter(|include| include.label(0) == name) {
                    taken.others.extend(config.included(include, fuel).into_iter().map(Self::File));
                }
            }
            Self::Dependencies(config) => taken.others.push(Self::Dependency(config.dependency(name, fuel))),
        }
    }
}

impl<'a> Config<'a> {
    pub(in crate::terraform) fn resolve(&self, expression: Node<'a>) -> Vec<Term<'a>> {
        self.resolve_within(expression, &fuel())
    }

    /// The keys that `a.name`, `a["name"]` or `lookup(a, "name")` may read.
    pub(in crate::terraform) fn entries_read(&self, reader: Node<'a>) -> Vec<Entry<'a>> {
        self.take(reader, &fuel()).map(|taken| taken.entries).unwrap_or_default()
    }

    pub(super) fn resolve_within(&self, expression: Node<'a>, fuel: &Fuel) -> Vec<Term<'a>> {
        let node = expression.peeled();
        let followed = fuel.spend().and_then(|()| self.follow(node, fuel));
        followed.unwrap_or_else(|| vec![Term::Code(node, self.clone())])
    }

    fn follow(&self, node: Node<'a>, fuel: &Fuel) -> Option<Vec<Term<'a>>> {
        if let Some(choice) = node.as_conditional() {
            return Some(choice.arms().into_iter().flat_map(|arm| self.resolve_within(arm, fuel)).collect());
        }
        if let Some(Taken { entries, others }) = self.take(node, fuel) {
            // A part of something unknown is unknown, and must not pass for that thing.
            let part = |term| match term {
                Term::Code(..) => Term::Code(node, self.clone()),
                Term::Dependency(_) if !self.is_label_step(node, fuel) => Term::Code(node, self.clone()),
                other => other,
            };
            let mut terms: Vec<_> = others.into_iter().map(part).collect();
            for Entry { key, config } in entries {
                terms.extend(config.resolve_within(key.value()?, fuel));
            }
            if let Some(default) = node.as_call().and_then(|lookup| lookup.argument(2)) {
                terms.extend(self.resolve_within(default, fuel));
            }
            return Some(terms);
        }
        match node.kind() {
            Kind::Object => Some(vec![Term::Keys(node, self.clone())]),
            Kind::Variable if reference::binder(node).is_none() => self.name(node.text(), fuel),
            _ => self.call(node.as_call().filter(|call| !call.expands)?, fuel),
        }
    }

    /// Whether this is the `.vpc` of `dependency.vpc`, and no step into that dependency.
    fn is_label_step(&self, step: Node<'a>, fuel: &Fuel) -> bool {
        let bases = step.base().map(|base| self.resolve_within(base, fuel)).unwrap_or_default();
        bases.iter().any(|base| matches!(base, Term::Dependencies(_)))
    }

    /// `None` if `reader` takes no constant key from anything.
    fn take(&self, reader: Node<'a>, fuel: &Fuel) -> Option<Taken<'a>> {
        let (base, key) = reference::keyed_read(reader)?;
        let mut taken = Taken::default();
        for term in self.resolve_within(base, fuel) {
            term.take(&key, &mut taken, fuel);
        }
        Some(taken)
    }

    fn name(&self, name: &str, fuel: &Fuel) -> Option<Vec<Term<'a>>> {
        match name {
            "local" => Some(self.section("locals", fuel)),
            "dependency" => Some(vec![Term::Dependencies(self.clone())]),
            "include" => match self.include_blocks().find(|include| include.label(0).is_empty()) {
                Some(bare) => Some(self.included(bare, fuel).into_iter().map(Term::File).collect()),
                None => Some(vec![Term::Includes(self.clone())]),
            },
            "values" => {
                let (stack, block) = self.made_by()?;
                Some(
                    block::attribute(block, "values")
                        .map(|values| stack.resolve_within(values, fuel))
                        .unwrap_or_default(),
                )
            }
            _ => None,
        }
    }

    fn call(&self, call: FunctionCall<'a>, fuel: &Fuel) -> Option<Vec<Term<'a>>> {
        let arguments = || call.node.arguments().map(|argument| self.resolve_within(argument, fuel));
        match call.name {
            "merge" => Some(vec![Term::Merged(arguments().collect())]),
            "try" | "coalesce" | "tomap" => Some(arguments().flatten().collect()),
            "read_terragrunt_config" => {
                let files: Vec<_> = self.read(call.argument(0)?, fuel).into_iter().map(Term::File).collect();
                if files.is_empty() { Some(self.resolve_within(call.argument(1)?, fuel)) } else { Some(files) }
            }
            "jsondecode" => {
                let files = self.value_files_read(call.argument(0)?.peeled().as_call()?, fuel)?;
                let documents = files.into_iter().filter_map(|id| self.overlay.document(id));
                Some(documents.map(|document| Term::Keys(document.root(), self.clone())).collect())
            }
            _ => None,
        }
    }

    /// The tfvars files whose values a call gives as JSON. `None` for any other call.
    pub(super) fn value_files_read(&self, call: FunctionCall<'a>, fuel: &Fuel) -> Option<Vec<FileId>> {
        let repository = self.overlay.repository();
        let path = call.argument(0)?;
        match call.name {
            "read_tfvars_file" => Some(self.files_named(path, FileKind::Variables, fuel)),
            "file" if path.text().contains(".tfvars.json") => {
                let folder = crate::terraform::paths::parent(self.document.path());
                let listed = |text: &str| repository.listed_at(&wording::path_from(folder, text)?);
                self.wordings_within(path, fuel).iter().map(|wording| listed(&wording.text())).collect()
            }
            _ => None,
        }
    }

    /// Whether the value of an expression has the keys of `owner` in it, at any depth.
    pub(in crate::terraform) fn holds(&self, expression: Node<'a>, owner: Node<'a>) -> bool {
        let mut open = self.resolve(expression);
        let mut seen = HashSet::new();
        while let Some(term) = open.pop() {
            match term {
                Term::Keys(scope, _) if block::container(scope) == block::container(owner) => return true,
                Term::Keys(scope, config) if seen.insert(scope) => {
                    open.extend(block::items(scope).filter_map(Node::value).flat_map(|value| config.resolve(value)));
                }
                Term::Merged(parts) => open.extend(parts.into_iter().flatten()),
                Term::File(config) => {
                    open.extend(["locals", "inputs"].into_iter().flat_map(|name| config.section(name, &fuel())));
                }
                _ => {}
            }
        }
        false
    }

    /// One part of a whole file, such as its `locals`.
    pub(super) fn section(&self, name: &str, fuel: &Fuel) -> Vec<Term<'a>> {
        let is_shared = name == "inputs" && !self.is_included();
        let mut parts = Vec::new();
        for config in if is_shared { self.merged(fuel) } else { vec![self.clone()] } {
            for item in block::named(config.document.root(), name) {
                parts.push(match item.value() {
                    Some(value) => config.resolve_within(value, fuel),
                    None => vec![Term::Keys(item, config.clone())],
                });
            }
        }
        if name == "dependency" { vec![Term::Dependencies(self.clone())] } else { vec![Term::Merged(parts)] }
    }

    pub(super) fn dependency(&self, label: &str, fuel: &Fuel) -> Dependency<'a> {
        let mut configs = self.merged(fuel);
        if configs.iter().all(|config| config.document.path() != self.document.path()) {
            configs.push(self.clone());
        }
        let mut parts = Vec::new();
        for config in configs {
            let blocks = block::named(config.document.root(), "dependency").filter(|block| block.label(0) == label);
            parts.extend(blocks.map(|key| Entry { key, config: config.clone() }));
        }
        Dependency { parts }
    }

    /// Every dependency that this file has a block for.
    pub(in crate::terraform) fn dependencies(&self) -> Vec<Dependency<'a>> {
        block::named(self.document.root(), "dependency").map(|block| self.dependency(block.label(0), &fuel())).collect()
    }
}
