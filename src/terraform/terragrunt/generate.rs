//! The code that a unit adds to the module that it runs.

use super::config::Config;
use super::terms::{Entry, Term};
use super::unit::Unit;
use crate::syntax::{Kind, Node};
use crate::terraform::supply::{Part, Supply};
use crate::terraform::{FileKind, block, paths};

pub(in crate::terraform) fn supplies(unit: &Unit<'_>) -> Vec<Supply> {
    let repository = unit.folder.overlay.repository();
    let mut supplies = Vec::new();
    // Terragrunt copies the unit's own folder over the module.
    if unit.targets().modules.iter().any(|module| *module != unit.folder.id) {
        supplies.extend(unit.folder.files(FileKind::Configuration).map(|(_, file)| Supply::whole(file)));
    }
    if let Some(Entry { key, .. }) = unit.setting(&["terraform_version_constraint"]) {
        supplies.extend(Supply::of(repository, key, Part::Constraints));
    }
    // A block takes the place of an included one with the same label.
    let mut labels = Vec::new();
    for config in unit.merged().into_iter().rev() {
        for item in block::named(config.document.root(), "generate") {
            let is_block = item.kind() == Kind::Block;
            for named in if is_block { vec![item] } else { block::items(item).collect() } {
                let label = if is_block { named.label(0) } else { named.name() };
                if !labels.contains(&label) {
                    labels.push(label);
                    supplies.extend(generated(&config, named));
                }
            }
        }
    }
    supplies
}

fn generated<'a>(config: &Config<'a>, generate: Node<'a>) -> Vec<Supply> {
    let repository = config.overlay.repository();
    let setting = |name| block::attribute(generate, name);
    let Some(contents) = setting("contents") else { return Vec::new() };
    let name = setting("path").and_then(Node::string);
    let kind = name.as_deref().map_or(Some(FileKind::Configuration), |name| FileKind::of(paths::name(name)));
    if setting("disable").is_some_and(|flag| flag.text() == "true")
        || !matches!(kind, Some(FileKind::Configuration | FileKind::Variables))
    {
        return Vec::new();
    }
    let is_hcl_code = kind == Some(FileKind::Configuration) && name.is_none_or(|name| !name.ends_with(".json"));
    let mut supplies = Vec::new();
    for term in config.resolve(contents) {
        let Term::Code(code, config) = term else { continue };
        let readable = if is_hcl_code { readable(&config, code) } else { None };
        supplies.extend(
            readable.or_else(|| Supply::of(repository, code, Part::Unread { text: known_text(&config, code) })),
        );
    }
    supplies
}

/// A heredoc that parses, or `file("NAME.tf")`.
fn readable<'a>(config: &Config<'a>, code: Node<'a>) -> Option<Supply> {
    let repository = config.overlay.repository();
    if code.kind() == Kind::Heredoc {
        let position = code.document().heredocs().position(|heredoc| heredoc == code)?;
        config.overlay.parsed(repository.file_at(code.document().path())?)?.embedded(position)?;
        return Supply::of(repository, code, Part::Heredoc { position });
    }
    let path = code.as_call().filter(|call| call.name == "file")?.argument(0)?;
    let [Some(path)] = &config.paths_read(path)[..] else { return None };
    repository.listed_at(path).filter(|id| repository.file(*id).kind == FileKind::Configuration).map(Supply::whole)
}

/// The code itself, and the files that it reads. `None` if one of those is out of sight.
fn known_text<'a>(config: &Config<'a>, code: Node<'a>) -> Option<String> {
    let mut text = code.text().replace("\\\"", "\"").replace("\\n", "\n");
    for call in code.descendants().filter_map(Node::as_call).filter(|call| matches!(call.name, "file" | "templatefile"))
    {
        for read in config.texts_read(call.argument(0)?) {
            text = format!("{text}\n{}", read?);
        }
    }
    Some(text)
}
