//! `declare`: adds top-level blocks to a module, or merges them into those that it has.

use super::FixBuilder;
use super::ensure::ensure;
use super::moves::{Move, record_moves};
use super::placement::place;
use crate::pattern::{self, Filler, Holes};
use crate::reason::{Refusal, reason};
use crate::syntax::{self, Node};
use crate::terraform::{Address, AddressKind, Module, RESERVED_VARIABLES, block};
use crate::text::Edit;

pub(super) fn declare<'a>(
    fix: &mut FixBuilder<'a>,
    module: Module<'a>,
    template: Node<'a>,
    filler: &Filler<'_, 'a>,
    near: Option<Node<'a>>,
) -> Result<(), Refusal> {
    template.children().try_for_each(|block| declare_text(fix, module, &filler.items(block)?, near))
}

/// Adds one block, or merges it into the one that the module has. `near` is the code that it is about.
pub(super) fn declare_text<'a>(
    fix: &mut FixBuilder<'a>,
    module: Module<'a>,
    text: &str,
    near: Option<Node<'a>>,
) -> Result<(), Refusal> {
    let new = fix
        .overlay
        .items(text)
        .and_then(|file| file.child(0))
        .ok_or_else(|| reason!("`{text}` is not a valid block"))?;
    let address = Address::of(new);
    let variable =
        address.as_ref().filter(|address| address.kind == AddressKind::Variable).map(|variable| variable.name.as_str());
    if let Some(name) = variable.filter(|name| RESERVED_VARIABLES.contains(name) || !syntax::is_identifier(name)) {
        return Err(reason!("a variable cannot be named ", syntax::quote(name), "; remove or rename the key"));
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
        (Some(address), _) => fix.claim(module, address),
        (None, kind @ ("terraform" | "locals")) => fix.claim(module, kind),
        _ => {}
    }
    fix.cover(module);
    if let ("moved", Some(from), Some(to)) = (new.name(), block::attribute(new, "from"), block::attribute(new, "to")) {
        return record_moves(fix, module, &[Move { from: from.text().to_owned(), to: to.text().to_owned() }], near);
    }
    if existing.is_empty() {
        return place(fix, module, new.name(), text, near);
    }
    let filler = Filler { holes: &Holes::default(), is_never_null: &|_| false };
    existing.into_iter().try_for_each(|found| ensure(fix, module, fix.fresh(found)?, new, &filler))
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
    fix: &mut FixBuilder<'a>,
    module: Module<'a>,
    name: &str,
    source: &str,
    setting: &str,
) -> Result<(), Refusal> {
    let entry = module.requirements().into_iter().rfind(|entry| entry.name() == name).and_then(Node::value);
    let source = format!("source = {}", syntax::quote(source));
    if let Some(version) = entry.filter(|entry| entry.string().is_some()) {
        fix.edit(version, [Edit::replace(version.span(), format!("{{\n{source}\nversion = {}\n}}", version.text()))])?;
    }
    let lines = if entry.is_some() { setting.to_owned() } else { format!("{source}\n{setting}") };
    declare_text(
        fix,
        module,
        &format!("terraform {{\nrequired_providers {{\n{name} = {{\n{}\n}}\n}}\n}}", lines.trim_end()),
        None,
    )
}
