//! `declare`: adds top-level blocks to a module, or merges them into those that it has.

use super::ensure::ensure;
use super::moves::record_move;
use super::placement::place;
use super::{Done, Work};
use crate::pattern::{self, Filler, Holes};
use crate::syntax::{self, Node};
use crate::terraform::{Address, Category, Module, RESERVED_VARIABLES, block};
use crate::text::Edit;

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
    let variable = address
        .as_ref()
        .filter(|address| address.category == Category::Variable)
        .map(|variable| variable.name.as_str());
    if let Some(name) = variable.filter(|name| RESERVED_VARIABLES.contains(name) || !syntax::is_identifier(name)) {
        return Err(format!("a variable cannot be named {}; remove or rename the key", syntax::quote(name)));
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
    if let ("moved", Some(from), Some(to)) = (new.name(), block::attribute(new, "from"), block::attribute(new, "to")) {
        return record_move(work, module, &[(from.text().to_owned(), to.text().to_owned())], near);
    }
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
