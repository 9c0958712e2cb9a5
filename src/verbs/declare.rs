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
    for block in template.children() {
        declare_text(fix, module, &filler.items(block)?, near)?;
    }
    Ok(())
}

/// Adds one block, or merges it into the one that the module has. `near` is the code that it is about.
pub(super) fn declare_text<'a>(
    fix: &mut FixBuilder<'a>,
    module: Module<'a>,
    text: &str,
    near: Option<Node<'a>>,
) -> Result<(), Refusal> {
    let Some(new) = fix.overlay.items(text).and_then(|file| file.children().next()) else {
        return Err(reason!("`{text}` is not a valid block"));
    };
    let kind = new.name();
    let mut existing = Vec::new();
    if let Some(address) = Address::of(new) {
        check_variable_name(&address)?;
        existing = module.declarations(&address);
        fix.claim(module, address);
    } else if kind == "terraform" {
        existing = terraform_blocks_for(module, new);
        fix.claim(module, kind);
    } else if kind == "locals" {
        let declared = block::items(new).find_map(|local| module.declaration(&Address::of(local)?));
        existing.extend(declared.map(Node::top));
        fix.claim(module, kind);
    } else if module.blocks(kind).any(|found| pattern::same(found, new)) {
        return Ok(());
    }
    fix.cover(module);
    if kind == "moved"
        && let Some(from) = block::attribute(new, "from")
        && let Some(to) = block::attribute(new, "to")
    {
        return record_moves(fix, module, &[Move { from: from.text().to_owned(), to: to.text().to_owned() }], near);
    }
    if existing.is_empty() {
        return place(fix, module, kind, text, near);
    }
    let filler = Filler { holes: &Holes::default(), is_never_null: &|_| false };
    for found in existing {
        ensure(fix, module, fix.fresh(found)?, new, &filler)?;
    }
    Ok(())
}

fn check_variable_name(address: &Address) -> Result<(), Refusal> {
    let name = address.name.as_str();
    if address.kind == AddressKind::Variable && (RESERVED_VARIABLES.contains(&name) || !syntax::is_identifier(name)) {
        return Err(reason!("a variable cannot be named ", syntax::quote(name), "; remove or rename the key"));
    }
    Ok(())
}

/// The `terraform` blocks that must take `new`. A module may have only one of each setting.
fn terraform_blocks_for<'a>(module: Module<'a>, new: Node<'a>) -> Vec<Node<'a>> {
    let has_setting =
        |found: &Node<'a>| block::items(new).any(|setting| block::named(*found, setting.name()).next().is_some());
    let has_entry = |found: &Node<'a>| {
        block::items(new).any(|setting| {
            block::items(setting).any(|entry| !block::find(*found, &[setting.name(), entry.name()]).is_empty())
        })
    };
    let (mut overrides, bases): (Vec<_>, Vec<_>) =
        module.blocks("terraform").filter(has_setting).partition(|found| module.is_override(found.document()));
    // An override that has the same entry would hide a change to the block that it overrides.
    overrides.retain(has_entry);
    if !overrides.is_empty() {
        return overrides;
    }
    if !bases.is_empty() {
        return bases;
    }
    module.blocks("terraform").find(|found| module.is_home(found.document())).into_iter().collect()
}

/// Adds to a provider's entry in `required_providers`, which is written first if there is none.
///
/// An entry that is only a version has no room for more, so it becomes an object:
///
/// ```hcl
/// aws = "~> 5.0"     # aws = { source = "hashicorp/aws", version = "~> 5.0" }
/// ```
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
    let text = format!("terraform {{\nrequired_providers {{\n{name} = {{\n{}\n}}\n}}\n}}", lines.trim_end());
    declare_text(fix, module, &text, None)
}
