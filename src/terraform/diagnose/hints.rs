//! What the author of a wrong name or path most likely meant.

use crate::reason::{Reason, reason};
use crate::syntax::Node;
use crate::terraform::{Address, AddressKind, Module, paths};
use crate::text;

/// For the name of a variable or an output, among the blocks that declare others.
pub(super) fn among_blocks<'a>(name: &str, blocks: impl Iterator<Item = Node<'a>>) -> Option<Reason> {
    let blocks: Vec<_> = blocks.collect();
    let near = text::nearest(name, blocks.iter().map(|block| block.label(0)))?;
    let block = blocks.iter().find(|block| block.label(0) == near)?;
    Some(declared_at(near, *block))
}

/// A misspelt name, or the right name with the wrong start, such as `var.size` for `local.size`.
pub(super) fn other_address(module: Module<'_>, wanted: &Address) -> Option<Reason> {
    let can_be_named = |address: &Address| !matches!(address.kind, AddressKind::Output | AddressKind::Provider);
    let declared: Vec<_> = module.declared().filter(|(address, _)| can_be_named(address)).collect();
    let alike =
        || declared.iter().filter(|(other, _)| other.kind == wanted.kind && other.type_name == wanted.type_name);
    let namesakes = || declared.iter().filter(|(other, _)| other.name == wanted.name);

    let near_name = text::nearest(&wanted.name, alike().map(|(other, _)| &other.name));
    let near_type = text::nearest(&wanted.type_name, namesakes().map(|(other, _)| &other.type_name));
    let (address, item) = alike()
        .find(|(other, _)| Some(&other.name) == near_name)
        .or_else(|| namesakes().find(|(other, _)| Some(&other.type_name) == near_type))?;
    Some(declared_at(&address.reference(), *item))
}

fn declared_at(name: &str, item: Node<'_>) -> Reason {
    reason!("did you mean `{name}`, which is declared at ", item, "?")
}

/// The module that was at `path`: the one whose path ends most like it, or else a neighbour with nearly its name.
pub(super) fn moved_module(caller: Module<'_>, path: &str) -> Option<Reason> {
    let repository = caller.overlay.repository();
    let modules = || repository.module_folders().map(|id| repository.folder(id).path.as_str());
    let common_end = |other: &str| other.rsplit('/').zip(path.rsplit('/')).take_while(|(one, two)| one == two).count();
    let common_start =
        |other: &str| other.split('/').zip(caller.path().split('/')).take_while(|(one, two)| one == two).count();
    let rank = |other: &&str| (common_end(other), common_start(other));

    let mut namesakes: Vec<_> = modules().filter(|other| *other != caller.path() && common_end(other) > 0).collect();
    namesakes.sort_by_key(rank);
    let best = namesakes.pop().filter(|best| namesakes.last().is_none_or(|next| rank(next) < rank(best)));
    let neighbours = modules().filter(|other| paths::parent(other) == paths::parent(path)).map(paths::name);
    let found = match text::nearest(paths::name(path), neighbours) {
        Some(name) if best.is_none() => paths::child(paths::parent(path), name),
        _ => best?.to_owned(),
    };
    let source = paths::as_source(&paths::relative(caller.path(), &found));
    Some(reason!("did you mean `", text::escape_controls(&source), "`?"))
}
