//! Chooses the file, and the place in it, for a new top-level block.

use std::collections::HashMap;

use super::FixBuilder;
use crate::reason::{Refusal, reason};
use crate::syntax::edit::{self, Additions};
use crate::syntax::{Document, Node};
use crate::terraform::{Access, FileKind, Module, paths};
use crate::text::{Edit, Patch};

/// The file in which a kind of block is usually kept.
fn usual_name(kind: &str) -> Option<&'static str> {
    match kind {
        "variable" => Some("variables.tf"),
        "output" => Some("outputs.tf"),
        "terraform" => Some("versions.tf"),
        "provider" => Some("providers.tf"),
        "locals" => Some("locals.tf"),
        "moved" => Some("moved.tf"),
        "removed" => Some("removed.tf"),
        "import" => Some("imports.tf"),
        _ => None,
    }
}

/// Writes a new block of the given kind where a reader would look for it. `near` is the code that it is about.
pub(super) fn place<'a>(
    fix: &mut FixBuilder<'a>,
    module: Module<'a>,
    kind: &str,
    text: &str,
    near: Option<Node<'a>>,
) -> Result<(), Refusal> {
    let homes: Vec<_> = module
        .documents()
        .filter(|document| module.is_home(document) && !module.gets_generated(module.name_of(document)))
        .collect();
    let named = |name: &str| homes.iter().copied().find(|document| module.name_of(document) == name);
    let usual_name = usual_name(kind);
    let usual_file = usual_name.and_then(named);
    let file_with_most = || file_with_most(module, kind, &homes);
    let near = near
        .and_then(|near| fix.overlay.refresh(near.top()))
        .filter(|near| homes.iter().any(|home| home.path() == near.document().path()));

    if let Some(near) = near {
        // A record of one block reads best beside it, unless the module keeps a file for such records.
        let is_record = matches!(kind, "moved" | "removed" | "import");
        let has_only_records = |file: &Document| file.root().children().all(|item| item.name() == kind);
        if kind == "provider" || (is_record && usual_file.is_none() && !file_with_most().is_some_and(has_only_records))
        {
            return fix.edit(near, [edit::add_after(near, text)]);
        }
    }
    if let Some(file) = usual_file.or_else(file_with_most).or(near.map(Node::document)).or_else(|| named("main.tf")) {
        return add_to_file(fix, file, kind, text);
    }
    // A module of one file stays so. One of several gets the usual file, if it can.
    let gets_new_file =
        homes.len() != 1 && usual_name.is_some_and(|name| !module.lists(name) && !module.gets_generated(name));
    match homes.first() {
        Some(file) if !gets_new_file => add_to_file(fix, file, kind, text),
        _ => create_file(fix, module, usual_name.unwrap_or("main.tf"), text),
    }
}

/// Writes blocks at the end of the first of these files that the module has, or else where most of its resources are.
pub(super) fn place_in<'a>(
    fix: &mut FixBuilder<'a>,
    module: Module<'a>,
    names: &[&str],
    text: &str,
) -> Result<(), Refusal> {
    let is_home =
        |document: &&'a Document| module.is_home(document) && !module.gets_generated(module.name_of(document));
    let named = |name: &&str| module.documents().filter(is_home).find(|document| module.name_of(document) == *name);
    match names.iter().find_map(named) {
        Some(file) => add_to_file(fix, file, "resource", text),
        None => place(fix, module, "resource", text, None),
    }
}

/// The first of the files that have the most blocks of a kind.
fn file_with_most<'a>(module: Module<'a>, kind: &str, homes: &[&'a Document]) -> Option<&'a Document> {
    let mut counts: HashMap<&str, usize> = HashMap::new();
    for block in module.blocks(kind) {
        *counts.entry(block.document().path()).or_default() += 1;
    }
    let count = |document: &&Document| counts.get(&**document.path()).copied();
    // Of equals, `max_by_key` takes the last.
    homes.iter().copied().filter(|document| count(document).is_some()).rev().max_by_key(count)
}

fn add_to_file<'a>(fix: &mut FixBuilder<'a>, file: &'a Document, kind: &str, text: &str) -> Result<(), Refusal> {
    let root = file.root();
    if kind != "resource"
        && let Some(last) = root.children().filter(|item| item.name() == kind).last()
        && last.next_sibling().is_some()
    {
        return fix.edit(root, [edit::add_after(last, text)]);
    }
    if matches!(kind, "terraform" | "provider")
        && let Some(first) = root.children().next()
    {
        if first.name() == "terraform" {
            return fix.edit(root, [edit::add_after(first, text)]);
        }
        // Settings go above the first block and its comments, but below a file's header.
        return fix.edit(root, [Edit::insert(edit::extent(first).start, format!("{text}\n\n"))]);
    }
    fix.edit(root, edit::add(root, Additions { blocks: vec![text.to_owned()], ..Additions::default() }))
}

fn create_file<'a>(fix: &mut FixBuilder<'a>, module: Module<'a>, wanted: &str, text: &str) -> Result<(), Refusal> {
    // OpenTofu does not read `a.tf` where there is an `a.tofu`.
    let is_free = |name: &&str| {
        !module.lists(name) && !module.gets_generated(name) && !module.lists(&name.replace(".tf", ".tofu"))
    };
    let Some(name) = [wanted, "tfmod.tf"].into_iter().find(is_free) else {
        return Err(reason!(module.shown(), " has no file that can take a new block; add the block by hand"));
    };
    let repository = fix.overlay.repository();
    if module.files(FileKind::Configuration).all(|(_, id)| repository.file(id).access != Access::Writable) {
        return Err(reason!(
            "this needs a change in ",
            module.shown(),
            ", which is ignored or excluded; make the change by hand"
        ));
    }
    fix.claim(module, name);
    let content = Patch::new(vec![Edit::insert(0, format!("{text}\n"))]).unwrap_or_default();
    fix.overlay.stage(paths::child(module.path(), name).into(), content);
    Ok(())
}
