//! Chooses the file, and the place in it, for a new top-level block.

use super::FixBuilder;
use crate::reason::{Refusal, reason};
use crate::syntax::edit::{self, Additions};
use crate::syntax::{Document, Node};
use crate::terraform::{Access, FileKind, Module, paths};
use crate::text::{Edit, Patch};

/// The file in which each kind of block is usually kept.
const USUAL_FILES: [(&str, &str); 8] = [
    ("variable", "variables.tf"),
    ("output", "outputs.tf"),
    ("terraform", "versions.tf"),
    ("provider", "providers.tf"),
    ("locals", "locals.tf"),
    ("moved", "moved.tf"),
    ("removed", "removed.tf"),
    ("import", "imports.tf"),
];

/// Writes a new block of the given kind where a reader would look for it.
pub(super) fn place<'a>(
    fix: &mut FixBuilder<'a>,
    module: Module<'a>,
    kind: &str,
    text: &str,
    near: Option<Node<'a>>,
) -> Result<(), Refusal> {
    let homes: Vec<_> = module.documents().filter(|document| module.is_home(document)).collect();
    let named = |name: &str| homes.iter().copied().find(|document| module.name_of(document) == name);
    let usual = USUAL_FILES.iter().find(|(block, _)| *block == kind).map(|(_, file)| *file);
    let count = |document: &Document| document.root().children().filter(|item| item.name() == kind).count();
    let busiest =
        homes.iter().copied().filter(|document| count(document) > 0).rev().max_by_key(|document| count(document));
    let near = near
        .and_then(|near| fix.overlay.refresh(near.top()))
        .filter(|near| homes.iter().any(|home| home.path() == near.document().path()));
    // A record of one block reads best beside it, unless the module keeps a file for such records.
    let is_record = matches!(kind, "moved" | "removed" | "import" | "provider");
    let kept_apart =
        usual.and_then(named).or(busiest.filter(|file| !is_record || count(file) == file.root().children().count()));
    match (kept_apart.filter(|_| kind != "provider" || near.is_none()), near) {
        (None, Some(near)) if is_record => fix.edit(near, [edit::add_after(near, text)]),
        (file, _) => {
            let any =
                homes.first().copied().filter(|_| homes.len() == 1 || usual.is_none_or(|usual| module.lists(usual)));
            match file.or(busiest).or(near.map(Node::document)).or_else(|| named("main.tf")).or(any) {
                Some(file) => add_to_file(fix, file, kind, text),
                None => create(fix, module, usual.unwrap_or("main.tf"), text),
            }
        }
    }
}

fn add_to_file<'a>(fix: &mut FixBuilder<'a>, file: &'a Document, kind: &str, text: &str) -> Result<(), Refusal> {
    let root = file.root();
    let last = root
        .children()
        .filter(|item| item.name() == kind)
        .last()
        .filter(|last| last.next_sibling().is_some() && kind != "resource");
    match (last, root.child(0).filter(|_| matches!(kind, "terraform" | "provider"))) {
        (Some(last), _) => fix.edit(root, [edit::add_after(last, text)]),
        (None, Some(first)) if first.name() == "terraform" => fix.edit(root, [edit::add_after(first, text)]),
        // Settings go above the first block and its comments, but below a file's header.
        (None, Some(first)) => fix.edit(root, [Edit::insert(edit::extent(first).start, format!("{text}\n\n"))]),
        (None, None) => {
            fix.edit(root, edit::add(root, Additions { blocks: vec![text.to_owned()], ..Additions::default() }))
        }
    }
}

fn create<'a>(fix: &mut FixBuilder<'a>, module: Module<'a>, usual_name: &str, text: &str) -> Result<(), Refusal> {
    let is_free = |name: &&str| !module.lists(name) && !module.lists(&name.replace(".tf", ".tofu"));
    let name = [usual_name, "tfmod.tf"]
        .into_iter()
        .find(is_free)
        .ok_or_else(|| reason!(module.shown(), " has no file that can take a new block"))?;
    if module.files(FileKind::Configuration).all(|(_, id)| fix.overlay.repository().file(id).access != Access::Writable)
    {
        return Err(reason!("this needs a change in ", module.shown(), ", which is ignored or excluded"));
    }
    fix.claim(module, name);
    fix.overlay.stage(
        paths::child(module.path(), name).into(),
        Patch::new(vec![Edit::insert(0, format!("{text}\n"))]).unwrap_or_default(),
    );
    Ok(())
}
