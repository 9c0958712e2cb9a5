//! The code that a unit adds to the module that it runs.

use super::config::Config;
use super::terms::{Entry, Term};
use super::unit::{Unit, listed_texts};
use crate::syntax::{Kind, Node};
use crate::terraform::supply::{Delivery, Part, Supply};
use crate::terraform::wording::{self, GAP};
use crate::terraform::{FileKind, block, paths};

/// What writes one file: a `generate` block, or an entry of `generate = { ... }`.
struct Generator<'a> {
    label: &'a str,
    /// Its settings, or the code that gives them.
    settings: Term<'a>,
}

pub(in crate::terraform) fn deliveries(unit: &Unit<'_>) -> Vec<Delivery> {
    let repository = unit.folder.overlay.repository();
    let mut supplies = Vec::new();
    // Terragrunt copies the unit's own folder over the module.
    if unit.targets().modules.iter().any(|module| *module != unit.folder.id) {
        for (name, file) in unit.folder.files(FileKind::Configuration) {
            supplies.push(Supply::whole(file));
            supplies.push(Supply::name_of_copy(file, name));
        }
    }
    for hook in unit.commands().iter().filter(|command| command.key.name() == "execute") {
        supplies.extend(copied(unit, hook));
    }
    if let Some(Entry { key, .. }) = unit.setting(&["terraform_version_constraint"]) {
        supplies.extend(Supply::of(repository, key, Part::Constraints));
    }
    if let Some(Entry { key, config }) = unit.setting(&["remote_state", "generate", "path"]) {
        supplies.extend(key.value().and_then(|path| file_name(&config, path)));
    }
    let mut deliveries = vec![Delivery { subfolder: String::new(), supplies }];
    // A block takes the place of an included one with the same label.
    let mut replaced = Vec::new();
    for config in unit.merged().into_iter().rev() {
        let mut own = Vec::new();
        for item in block::named(config.document.root(), "generate") {
            own.extend(generators(&config, item));
        }
        own.retain(|generator| generator.label.is_empty() || !replaced.contains(&generator.label));
        for Generator { label, settings } in own {
            replaced.push(label);
            match settings {
                Term::Keys(scope, config) => {
                    let path = block::attribute(scope, "path").and_then(Node::string).unwrap_or_default();
                    let subfolder = paths::parent(&path).to_owned();
                    deliveries.push(Delivery { subfolder, supplies: generated(&config, scope) });
                }
                Term::Code(code, config) => {
                    let supplies = unread(&config, code).into_iter().collect();
                    deliveries.push(Delivery { subfolder: String::new(), supplies });
                }
                _ => {}
            }
        }
    }
    deliveries
}

/// The code that a hook copies from elsewhere. Where it lands is not worked out, so it is only searched for names.
fn copied<'a>(unit: &Unit<'a>, hook: &Entry<'a>) -> Option<Supply> {
    let repository = unit.folder.overlay.repository();
    let command = listed_texts(&hook.config, hook.key.value()?).join(" ").replace('*', &GAP.to_string());
    let words: Vec<_> = command.split_whitespace().map(|word| word.trim_matches(['"', '\''])).collect();
    if !words.iter().any(|word| matches!(paths::name(word), "cp" | "ln" | "rsync")) {
        return None;
    }
    let modules = &unit.targets().modules;
    let mut texts = Vec::new();
    for path in words.iter().filter(|word| word.contains('/')).filter_map(|word| wording::path_from(unit.path(), word))
    {
        for file in repository.files_fitting(&path, FileKind::Configuration).into_iter().map(|id| repository.file(id)) {
            if !file.folders.iter().any(|folder| *folder == unit.folder.id || modules.contains(folder)) {
                texts.extend(repository.text_at(&file.path));
            }
        }
    }
    if texts.is_empty() {
        return None;
    }
    Supply::of(repository, hook.key, Part::Unread { text: Some(texts.join("\n")) })
}

/// Those of one item named `generate`, whose value may be taken from another file:
///
/// ```hcl
/// generate = local.common.generate
/// ```
fn generators<'a>(config: &Config<'a>, item: Node<'a>) -> Vec<Generator<'a>> {
    let terms = match item.value() {
        Some(value) => Term::flattened(config.resolve(value)),
        None => vec![Term::Keys(item, config.clone())],
    };
    let mut found = Vec::new();
    for term in terms {
        match term {
            Term::Keys(scope, _) if scope.kind() == Kind::Block => {
                found.push(Generator { label: scope.label(0), settings: term })
            }
            Term::Keys(object, config) => {
                for entry in block::items(object) {
                    let values = entry.value().map(|value| config.resolve(value)).unwrap_or_default();
                    let label = entry.name();
                    found.extend(Term::flattened(values).into_iter().map(|settings| Generator { label, settings }));
                }
            }
            settings => found.push(Generator { label: "", settings }),
        }
    }
    found
}

fn generated<'a>(config: &Config<'a>, generate: Node<'a>) -> Vec<Supply> {
    let repository = config.overlay.repository();
    let setting = |name| block::attribute(generate, name);
    let Some(contents) = setting("contents") else { return Vec::new() };
    // The end of a computed path still tells what kind of file it is.
    let wordings = setting("path").map(|path| config.wordings(path)).unwrap_or_default();
    let names: Vec<_> = wordings.iter().map(|wording| wording.text()).collect();
    let kind_of = |name: &str| FileKind::of(paths::name(name));
    let name =
        names.first().filter(|first| names.iter().all(|name| !name.ends_with(GAP) && kind_of(name) == kind_of(first)));
    let kind = name.map_or(Some(FileKind::Configuration), |name| kind_of(name));
    if setting("disable").is_some_and(|flag| flag.text() == "true")
        || !matches!(kind, Some(FileKind::Configuration | FileKind::Variables))
    {
        return Vec::new();
    }
    if kind == Some(FileKind::Variables) {
        let text = config.material(contents).code_and_data();
        return Supply::of(repository, contents, Part::Values { text }).into_iter().collect();
    }
    let is_json = name.is_some_and(|name| name.ends_with(".json"));
    let mut supplies = Vec::new();
    supplies.extend(setting("path").and_then(|path| file_name(config, path)));
    for term in config.resolve(contents) {
        let Term::Code(code, config) = term else { continue };
        match readable(&config, code).filter(|_| !is_json) {
            Some(supply) => {
                supplies.push(supply);
                supplies.extend(filling(&config, code));
            }
            None => supplies.extend(unread(&config, code)),
        }
    }
    supplies
}

fn file_name<'a>(config: &Config<'a>, path: Node<'a>) -> Option<Supply> {
    let name = paths::name(&path.string()?).to_owned();
    Supply::of(config.overlay.repository(), path, Part::FileName { name })
}

/// A heredoc that parses, or `file("NAME.tf")`.
fn readable<'a>(config: &Config<'a>, code: Node<'a>) -> Option<Supply> {
    let repository = config.overlay.repository();
    if code.kind() == Kind::Heredoc {
        let position = code.document().heredocs().position(|heredoc| heredoc == code)?;
        config.overlay.parsed(repository.file_at(code.document().path())?)?.embedded(position)?;
        let expressions = own_expressions(code).map(Node::span).collect();
        return Supply::of(repository, code, Part::Heredoc { position, expressions });
    }
    let path = code.as_call().filter(|call| call.name == "file")?.argument(0)?;
    let [Some(path)] = &config.paths_read(path)[..] else { return None };
    repository.listed_at(path).filter(|id| repository.file(*id).kind == FileKind::Configuration).map(Supply::whole)
}

fn unread<'a>(config: &Config<'a>, code: Node<'a>) -> Option<Supply> {
    Supply::of(config.overlay.repository(), code, Part::Unread { text: config.material(code).code() })
}

/// What Terragrunt fills into a heredoc, if that may have a reference in it.
fn filling<'a>(config: &Config<'a>, heredoc: Node<'a>) -> Option<Supply> {
    let texts = own_expressions(heredoc).filter_map(|expression| config.material(expression).code());
    let text = texts.filter(|text| text.contains('.')).collect::<Vec<_>>().join("\n");
    if heredoc.kind() != Kind::Heredoc || text.is_empty() {
        return None;
    }
    Supply::of(config.overlay.repository(), heredoc, Part::Filling { text })
}

/// The expressions in the `${...}` and `%{...}` of a heredoc, which are Terragrunt's own.
fn own_expressions(heredoc: Node<'_>) -> impl Iterator<Item = Node<'_>> {
    let is_marker =
        |node: Node<'_>| matches!(node.kind(), Kind::Interpolation | Kind::IfDirective | Kind::ForDirective);
    let is_branch = |node: Node<'_>| node.kind() == Kind::Template && !node.text().starts_with('"');
    heredoc
        .descendants()
        .filter(move |node| node.kind().is_expression() && !is_branch(*node) && node.parent().is_some_and(is_marker))
}

impl<'a> Config<'a> {
    /// Whether the code of a `generate` block cannot be parsed, and is known to have all these words.
    pub fn generates_unread(&self, generate: Node<'a>, words: &[&str]) -> bool {
        generated(self, generate).iter().any(|supply| supply.is_unread_with(words))
    }
}
