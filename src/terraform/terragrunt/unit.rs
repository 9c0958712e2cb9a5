//! A unit: the module that it runs, and the files that it reads to do so.

use std::collections::HashSet;

use super::config::{Config, fuel};
use super::terms::{Entry, Term};
use crate::pattern::Value;
use crate::reason::{Reason, reason};
use crate::syntax::{Document, Kind, Node};
use crate::terraform::wording::{self, GAP, Wording};
use crate::terraform::{FileId, FileKind, FolderId, Module, block, paths, source, tfvars};

/// A unit reads no more files than this, however they name each other.
const MAX_FILES: usize = 200;

#[derive(Clone)]
pub(crate) struct Unit<'a> {
    /// The folder of its file. Several units of stacks may be copies of one.
    pub folder: Module<'a>,
    pub config: Config<'a>,
    /// Its place in the index.
    pub(in crate::terraform) number: usize,
}

/// Where a unit's `source` may lead.
#[derive(Default)]
pub(in crate::terraform) struct Targets {
    pub modules: Vec<FolderId>,
    /// Paths with gaps.
    pub uncertain: Vec<String>,
    pub has_remote: bool,
}

impl PartialEq for Unit<'_> {
    fn eq(&self, other: &Self) -> bool {
        self.number == other.number
    }
}

impl<'a> Unit<'a> {
    /// Where Terragrunt runs it.
    pub fn path(&self) -> &str {
        &self.config.place.folder
    }

    pub(in crate::terraform) fn merged(&self) -> Vec<Config<'a>> {
        self.config.merged(&fuel())
    }

    /// The last word that its files have on the setting at `path`.
    pub(in crate::terraform) fn setting(&self, path: &[&str]) -> Option<Entry<'a>> {
        self.merged()
            .into_iter()
            .rev()
            .find_map(|config| Some(Entry { key: *block::find(config.document.root(), path).first()?, config }))
    }

    /// Whether its file, or one that it includes, has this text.
    pub fn mentions(&self, text: &str) -> bool {
        self.merged().iter().any(|config| config.document.text().contains(text))
    }

    /// Whether what it generates, or a `.tf` file beside it, may read a variable of the module.
    pub fn may_add_reader(&self, variable: &str) -> bool {
        let wanted = format!("var.{variable}");
        let goes_on = |rest: &str| rest.starts_with(|next: char| next.is_alphanumeric() || "_-".contains(next));
        let generated = self.merged().into_iter().flat_map(|config| block::named(config.document.root(), "generate"));
        let mut texts = generated.map(Node::text).chain(self.folder.documents().map(|document| document.text()));
        texts.any(|text| text.split(&wanted).skip(1).any(|rest| !goes_on(rest)))
    }

    pub fn source(&self) -> Option<Node<'a>> {
        self.setting(&["terraform", "source"])?.key.value()
    }

    /// The assumption that its computed source is of another module.
    pub(in crate::terraform) fn does_not_run(&self, module: Module<'a>) -> Reason {
        reason!("the computed source of ", self.config.document.path(), " does not lead to ", module.described())
    }

    /// The assumption for a source that is this repository's module in one case, and a remote one in another.
    pub(in crate::terraform) fn remote_follows(source: Node<'a>) -> Reason {
        reason!("the remote module that the source at ", source, " takes in other cases gets the same change")
    }

    pub(super) fn find_targets(&self) -> Targets {
        let repository = self.folder.overlay.repository();
        let mut targets = Targets::default();
        let Some((source, config)) =
            self.setting(&["terraform", "source"]).and_then(|entry| Some((entry.key.value()?, entry.config)))
        else {
            targets.modules.extend(self.folder.is_module().then_some(self.folder.id));
            return targets;
        };
        for text in config.wordings(source).iter().map(Wording::text) {
            match wording::path_from(self.path(), &text).filter(|_| !source::is_remote(&text)) {
                Some(path) if path.contains(GAP) => targets.uncertain.push(path),
                Some(path) if path == self.path() => {
                    targets.modules.extend(self.folder.is_module().then_some(self.folder.id))
                }
                Some(path) => {
                    targets.modules.extend(repository.folder_at(&path).filter(|id| repository.folder(*id).is_module))
                }
                None => targets.has_remote = true,
            }
        }
        targets.modules.dedup();
        targets
    }

    /// Every Terragrunt file that is read for it: its own, those that it includes or reads, and its stack's.
    pub(in crate::terraform) fn all_configs(&self) -> Vec<Config<'a>> {
        let mut open = vec![self.config.clone()];
        let mut seen = HashSet::new();
        let mut found = Vec::new();
        while let Some(config) = open.pop()
            && found.len() < MAX_FILES
        {
            if !seen.insert((config.document.path().clone(), config.place.folder.clone())) {
                continue;
            }
            if !config.is_included() {
                open.extend(config.include_blocks().flat_map(|include| config.included(include, &fuel())));
                open.extend(config.made_by().map(|(stack, _)| stack));
            }
            for path in first_arguments(config.document, "read_terragrunt_config") {
                open.extend(config.read(path, &fuel()));
            }
            found.push(config);
        }
        found
    }

    /// The parts that its `inputs` are merged from. A later one wins.
    pub(in crate::terraform) fn inputs(&self) -> Vec<Term<'a>> {
        Term::flattened(self.config.section("inputs", &fuel()))
    }

    /// The tfvars files that Terraform gets: those beside the unit, which are copied, and those in `extra_arguments`.
    pub(in crate::terraform) fn value_files(&self, modules: &[FolderId]) -> Vec<FileId> {
        let mut files: Vec<_> = self.folder.files(FileKind::Variables).map(|(_, id)| id).collect();
        files.sort_by_key(|id| !tfvars::is_automatic(paths::name(&self.folder.overlay.repository().file(*id).path)));
        let repository = self.folder.overlay.repository();
        for path in self.value_paths(modules) {
            files.extend(repository.files_fitting(&path, FileKind::Variables));
        }
        files
    }

    /// Where the var files in its `extra_arguments` may be, perhaps with gaps.
    fn value_paths(&self, modules: &[FolderId]) -> Vec<String> {
        let repository = self.folder.overlay.repository();
        let mut found = Vec::new();
        for Entry { key, config } in self.extra_arguments() {
            let is_for_files = key.name().ends_with("_var_files");
            let mut follows_flag = false;
            for text in key.value().into_iter().flat_map(|list| listed_texts(&config, list)) {
                // `-var-file` and its path may be one argument or two.
                let is_path = is_for_files || follows_flag || text.contains(".tfvars");
                follows_flag = text == "-var-file";
                let Some(path) = text.strip_prefix("-var-file=").or(is_path.then_some(&text)) else { continue };
                found.extend(wording::path_from(self.path(), path));
                // A relative path starts in the copy of the module.
                if !path.contains(GAP) {
                    found.extend(modules.iter().filter_map(|id| paths::join(&repository.folder(*id).path, path)));
                }
            }
        }
        found
    }

    /// The paths of its var files that have a word, and are not named as tfvars files are.
    pub(in crate::terraform) fn unread_value_files_with(&self, word: &str) -> Vec<String> {
        let repository = self.folder.overlay.repository();
        let mut paths = self.value_paths(&self.targets().modules);
        paths
            .retain(|path| repository.files_fitting(path, FileKind::Variables).is_empty() && self.file_has(path, word));
        paths
    }

    /// The `include` blocks whose file is not read, and may have a word.
    pub(in crate::terraform) fn unread_includes_with(&self, word: &str) -> Vec<Node<'a>> {
        let may_have_word = |include: &Node<'a>| {
            let paths = block::attribute(*include, "path").map(|path| self.config.paths(path, &fuel()));
            paths.into_iter().flatten().any(|path| path.ends_with(GAP) || self.file_has(&path, word))
        };
        let unread = self.config.include_blocks().filter(|include| self.config.included(*include, &fuel()).is_empty());
        unread.filter(may_have_word).collect()
    }

    fn file_has(&self, path: &str, word: &str) -> bool {
        let repository = self.folder.overlay.repository();
        !path.contains(GAP) && repository.text_at(path).is_some_and(|text| crate::text::has_word(&text, word))
    }

    /// The settings that hold a command or its arguments: those of hooks, and of `extra_arguments`.
    pub(in crate::terraform) fn commands(&self) -> Vec<Entry<'a>> {
        let mut settings = self.extra_arguments();
        for config in self.merged() {
            for hook in ["before_hook", "after_hook", "error_hook"] {
                let keys = block::find(config.document.root(), &["terraform", hook, "execute"]);
                settings.extend(keys.into_iter().map(|key| Entry { key, config: config.clone() }));
            }
        }
        settings
    }

    /// The settings of its `extra_arguments` blocks.
    pub(in crate::terraform) fn extra_arguments(&self) -> Vec<Entry<'a>> {
        let mut settings = Vec::new();
        for config in self.merged() {
            let blocks = block::find(config.document.root(), &["terraform", "extra_arguments"]);
            let items = blocks.into_iter().flat_map(block::items).filter(|item| item.name() != "commands");
            settings.extend(items.map(|key| Entry { key, config: config.clone() }));
        }
        settings
    }

    /// The tfvars files that Terragrunt itself reads for it.
    pub(super) fn decoded_files(configs: &[Config<'a>]) -> Vec<FileId> {
        let mut files = Vec::new();
        for config in configs.iter().filter(|config| config.document.text().contains("tfvars")) {
            for call in config.document.root().descendants().filter_map(Node::as_call) {
                files.extend(config.value_files_read(call, &fuel()).unwrap_or_default());
            }
        }
        files
    }

    /// The value that its `inputs` give a variable. `None` if they give none.
    pub(in crate::terraform) fn input_value(&self, name: &str) -> Option<Value<'a>> {
        for term in self.inputs().into_iter().rev() {
            match term {
                Term::Keys(scope, config) => {
                    if let Some(value) = block::attribute(scope, name) {
                        return Some(constant(&config, value));
                    }
                }
                _ => return Some(Value::Unknown),
            }
        }
        None
    }

    /// The value of an interpolation of Terragrunt's, from the name that stands for it in generated code.
    pub(in crate::terraform) fn interpolated(&self, name: Node<'a>) -> Option<Value<'a>> {
        let config = self.all_configs().into_iter().find(|config| config.document.path() == name.document().path())?;
        let mut outer = config.document.root().descendants();
        let interpolation = outer.find(|node| node.kind() == Kind::Interpolation && node.span().covers(name.span()))?;
        Some(constant(&config, interpolation.child(0)?))
    }
}

fn constant<'a>(config: &Config<'a>, value: Node<'a>) -> Value<'a> {
    match (crate::pattern::literal(value), &config.wordings(value)[..]) {
        (literal, _) if literal.code().is_some() => literal,
        (_, [only]) if !only.text().contains([GAP, wording::TOP]) => Value::Text(only.text()),
        _ => Value::Unknown,
    }
}

/// The texts in a list, which may be put together from several.
pub(super) fn listed_texts<'a>(config: &Config<'a>, list: Node<'a>) -> Vec<String> {
    let mut texts = Vec::new();
    for term in config.resolve(list) {
        let Term::Code(code, config) = term else { continue };
        let lists = code.descendants().filter(|node| node.kind() == Kind::List);
        let elements =
            lists.flat_map(Node::children).chain(code.descendants().filter_map(|node| Some(node.as_for()?.value)));
        texts.extend(elements.flat_map(|element| config.wordings(element)).map(|wording| wording.text()));
    }
    texts
}

fn first_arguments<'a>(document: &'a Document, function: &'a str) -> impl Iterator<Item = Node<'a>> {
    let nodes = document.text().contains(function).then(|| document.root().descendants()).into_iter().flatten();
    nodes.filter_map(Node::as_call).filter(move |call| call.name == function).filter_map(|call| call.argument(0))
}
