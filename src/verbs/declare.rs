//! `declare`: adds top-level blocks to a module, in the file where such blocks live.

use super::ensure::ensure;
use super::{Done, Work};
use crate::pattern::{self, Filler, Holes};
use crate::syntax::edit::{self, Additions};
use crate::syntax::{self, Document, Node};
use crate::terraform::{Access, Address, Category, Module, RESERVED_VARIABLES, Role, block, paths};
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

pub(super) fn declare<'a>(
    work: &mut Work<'a>,
    module: Module<'a>,
    template: Node<'a>,
    filler: &Filler<'_, 'a>,
    near: Option<Node<'a>>,
) -> Done {
    template.children().try_for_each(|block| declare_text(work, module, &filler.items(block)?, near))
}

/// Adds one block, or merges it into the one that the module has. `near` is the code that it is about.
pub(super) fn declare_text<'a>(work: &mut Work<'a>, module: Module<'a>, text: &str, near: Option<Node<'a>>) -> Done {
    let new =
        work.view.items(text).and_then(|file| file.child(0)).ok_or_else(|| format!("`{text}` is not a valid block"))?;
    let address = Address::of(new);
    if let Some(Address { name, .. }) = address.as_ref().filter(|address| address.category == Category::Variable) {
        if RESERVED_VARIABLES.contains(&name.as_str()) || !syntax::is_identifier(name) {
            return Err(format!("a variable cannot be named {}; remove or rename the key", syntax::quote(name)));
        }
    }
    let existing = match (&address, new.name()) {
        (Some(address), _) => module.declarations(address),
        (None, "terraform") => settings(module, new),
        (None, "locals") => block::items(new)
            .find_map(|local| module.declaration(&Address::of(local)?))
            .map(Node::top)
            .into_iter()
            .collect(),
        (None, kind) if module.blocks(kind).any(|found| pattern::same(found, new)) => return Ok(()),
        _ => Vec::new(),
    };
    match (address, new.name()) {
        (Some(address), _) => work.claim(module, address),
        (None, kind @ ("terraform" | "locals")) => work.claim(module, kind),
        _ => {}
    }
    work.cover(module);
    if existing.is_empty() {
        return place(work, module, new.name(), text, near);
    }
    let filler = Filler { holes: &Holes::default(), is_never_null: &|_| false };
    existing.into_iter().try_for_each(|found| ensure(work, module, work.fresh(found)?, new, &filler))
}

/// The `terraform` blocks that must take `new`. A module may have only one of each setting.
fn settings<'a>(module: Module<'a>, new: Node<'a>) -> Vec<Node<'a>> {
    let has_setting =
        |found: &Node<'a>| block::items(new).any(|setting| block::named(*found, setting.name()).next().is_some());
    let (overrides, bases): (Vec<_>, Vec<_>) =
        module.blocks("terraform").filter(has_setting).partition(|found| module.is_override(found.document()));
    let names_entry = |found: &Node<'a>| {
        block::items(new).any(|setting| {
            block::items(setting).any(|entry| !block::find(*found, &[setting.name(), entry.name()]).is_empty())
        })
    };
    let mut found: Vec<_> = overrides.into_iter().filter(names_entry).collect();
    if found.is_empty() {
        found = bases;
    }
    if found.is_empty() {
        found.extend(module.blocks("terraform").find(|settings| module.is_home(settings.document())));
    }
    found
}

/// Writes a new block of the given kind where a reader would look for it.
pub(super) fn place<'a>(
    work: &mut Work<'a>,
    module: Module<'a>,
    kind: &str,
    text: &str,
    near: Option<Node<'a>>,
) -> Done {
    let homes: Vec<_> = module.documents().filter(|document| module.is_home(document)).collect();
    let named = |name: &str| homes.iter().copied().find(|document| module.name_of(document) == name);
    let usual = USUAL_FILES.iter().find(|(block, _)| *block == kind).map(|(_, file)| *file);
    let count = |document: &Document| document.root().children().filter(|item| item.name() == kind).count();
    let busiest =
        homes.iter().copied().filter(|document| count(document) > 0).rev().max_by_key(|document| count(document));
    let near = near
        .and_then(|near| work.view.refresh(near.top()))
        .filter(|near| homes.iter().any(|home| home.path() == near.document().path()));
    // A record of one block reads best beside it, unless the module keeps a file for such records.
    let is_record = matches!(kind, "moved" | "removed" | "import" | "provider");
    let kept_apart =
        usual.and_then(named).or(busiest.filter(|file| !is_record || count(file) == file.root().children().count()));
    match (kept_apart.filter(|_| kind != "provider" || near.is_none()), near) {
        (None, Some(near)) if is_record => work.edit(near, [edit::add_after(near, text)]),
        (file, _) => {
            let any =
                homes.first().copied().filter(|_| homes.len() == 1 || usual.is_none_or(|usual| module.lists(usual)));
            match file.or(busiest).or(near.map(Node::document)).or_else(|| named("main.tf")).or(any) {
                Some(file) => add_to_file(work, file, kind, text),
                None => create(work, module, usual.unwrap_or("main.tf"), text),
            }
        }
    }
}

fn add_to_file<'a>(work: &mut Work<'a>, file: &'a Document, kind: &str, text: &str) -> Done {
    let root = file.root();
    let last = root
        .children()
        .filter(|item| item.name() == kind)
        .last()
        .filter(|last| last.next_sibling().is_some() && kind != "resource");
    match (last, root.child(0).filter(|_| matches!(kind, "terraform" | "provider"))) {
        (Some(last), _) => work.edit(root, [edit::add_after(last, text)]),
        (None, Some(first)) if first.name() == "terraform" => work.edit(root, [edit::add_after(first, text)]),
        // Settings go above the first block and its comments, but below a file's header.
        (None, Some(first)) => work.edit(root, [Edit::insert(edit::extent(first).start, format!("{text}\n\n"))]),
        (None, None) => {
            work.edit(root, edit::add(root, Additions { blocks: vec![text.to_owned()], ..Additions::default() }))
        }
    }
}

fn create<'a>(work: &mut Work<'a>, module: Module<'a>, usual_name: &str, text: &str) -> Done {
    let is_free = |name: &&str| !module.lists(name) && !module.lists(&name.replace(".tf", ".tofu"));
    let name = [usual_name, "tfmod.tf"]
        .into_iter()
        .find(is_free)
        .ok_or_else(|| format!("{} has no file that can take a new block", module.shown()))?;
    if module.files(Role::Configuration).all(|(_, id)| work.view.repository().file(id).access != Access::Writable) {
        return Err(format!("this needs a change in {}, which is ignored or excluded", module.shown()));
    }
    work.claim(module, name);
    work.view.stage(
        paths::child(module.path(), name).into(),
        Patch::new(vec![Edit::insert(0, format!("{text}\n"))]).unwrap_or_default(),
    );
    Ok(())
}

/// Adds to a provider's entry in `required_providers`, which is written first if there is none.
pub(super) fn require_provider<'a>(
    work: &mut Work<'a>,
    module: Module<'a>,
    name: &str,
    source: &str,
    setting: &str,
) -> Done {
    let entry = module.requirements().into_iter().rfind(|entry| entry.name() == name).and_then(Node::value);
    let source = format!("source = {}", syntax::quote(source));
    if let Some(version) = entry.filter(|entry| entry.string().is_some()) {
        work.edit(version, [Edit::replace(version.span(), format!("{{\n{source}\nversion = {}\n}}", version.text()))])?;
    }
    let lines = if entry.is_some() { setting.to_owned() } else { format!("{source}\n{setting}") };
    declare_text(
        work,
        module,
        &format!("terraform {{\nrequired_providers {{\n{name} = {{\n{}\n}}\n}}\n}}", lines.trim_end()),
        None,
    )
}
