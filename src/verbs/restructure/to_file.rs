//! Moves blocks to another file of their module.

use super::cargo::{cut, text_of};
use super::rewrites::Rewrites;
use crate::reason::{Refusal, reason};
use crate::syntax::edit::{self, Additions};
use crate::syntax::{Document, Node};
use crate::terraform::selection::Selected;
use crate::terraform::{Module, paths};
use crate::text::Patch;
use crate::verbs::FixBuilder;

pub(super) fn move_to_file<'a>(fix: &mut FixBuilder<'a>, selected: &Selected<'a>, name: &str) -> Result<(), Refusal> {
    let module = selected.module;
    let is_elsewhere = |item: &Node<'a>| module.name_of(item.document()) != name;
    let items: Vec<_> = selected.items.iter().copied().filter(is_elsewhere).collect();
    if items.is_empty() {
        return Ok(());
    }
    let file = file_named(fix, module, name)?;
    let extension = |name: &'_ str| name.rsplit('.').next().map(str::to_owned);
    for item in &items {
        let document = item.document();
        let is_plain = !document.is_json() && !module.is_override(document) && !module.has_twin(document);
        if !is_plain || extension(module.name_of(document)) != extension(name) {
            return Err(reason!(
                "the code at ",
                *item,
                " would not be read in the same way in {name}; choose a file of the same kind"
            ));
        }
    }
    let text = text_of(&items, &Rewrites::default())?;
    cut(fix, &items)?;
    fix.edit(file.root(), edit::add(file.root(), Additions { blocks: vec![text], ..Additions::default() }))
}

/// It is made if the module has none of that name.
pub(super) fn file_named<'a>(fix: &FixBuilder<'a>, module: Module<'a>, name: &str) -> Result<&'a Document, Refusal> {
    let unfit = || reason!("{name} cannot take blocks: it must be a plain file of ", module.described(), " alone");
    let is_override = name.rsplit_once('.').is_some_and(|(stem, _)| stem == "override" || stem.ends_with("_override"));
    if is_override || name.ends_with(".json") || name.contains(['/', '\\']) {
        return Err(unfit());
    }
    let find = || module.documents().find(|document| module.name_of(document) == name);
    if !module.lists(name) && find().is_none() {
        fix.overlay.stage(paths::child(module.path(), name).into(), Patch::default());
    }
    let is_own =
        |document: &&'a Document| module.is_home(document) || (name.ends_with(".tofu") && !module.has_twin(document));
    find().filter(is_own).ok_or_else(unfit)
}
