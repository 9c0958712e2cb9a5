//! Makes a new module, and moves a cargo into it.

use std::collections::BTreeSet;

use super::cargo::Cargo;
use super::crossing::cross;
use super::providers::{self, default_named, may_inherit, written_source};
use super::to_file::file_named;
use crate::reason::{Refusal, reason};
use crate::syntax::{self, Node, edit};
use crate::terraform::{Address, AddressKind, Module, TERRAFORM, block, paths};
use crate::text::Edit;
use crate::verbs::FixBuilder;
use crate::verbs::declare::{declare_text, require_provider};
use crate::verbs::free_name::check_free;
use crate::verbs::moves::check_unrecorded;

/// One that is left empty is not written.
const FILES: [&str; 4] = ["main.tf", "variables.tf", "outputs.tf", "versions.tf"];

pub(super) fn extract<'a>(
    fix: &mut FixBuilder<'a>,
    mut cargo: Cargo<'a>,
    name: &str,
    folder: &str,
) -> Result<(), Refusal> {
    let parent = cargo.module;
    let call = Address::named(AddressKind::Module, name);
    check_free(fix, parent, &call)?;
    check_unrecorded(fix, parent, &call.reference())?;
    let child = new_folder(parent, folder)?;
    if child.is_module() {
        return Err(reason!(child.shown(), " has Terraform files already; give another --source"));
    }
    for unit in parent.transitive_callers().into_iter().flat_map(Module::units) {
        if unit.copied_folder().is_some_and(|copied| !paths::is_within(child.path(), &copied)) {
            fix.assume(reason!(
                "you let the source of the unit ",
                unit.folder.shown(),
                " take in ",
                child.shown(),
                ", with `//`"
            ));
        }
    }
    for name in FILES {
        file_named(fix, child, name)?;
    }
    cargo.take_helpers(fix, child, &[AddressKind::Local, AddressKind::Data, AddressKind::Ephemeral], None)?;
    write_versions(fix, &cargo, child)?;

    let source = syntax::quote(&paths::as_source(&paths::relative(parent.path(), child.path())));
    let text = format!("module \"{name}\" {{\nsource = {source}\n{}}}", providers_map(&cargo));
    let last = cargo.members.iter().rfind(|member| member.has_state()).or(cargo.members.last());
    let last = last.ok_or("there is nothing to move")?.item.top();
    let repository = fix.overlay.repository();
    if repository.file_at(last.document().path()).is_some_and(|id| repository.file(id).folders.len() > 1) {
        return Err(reason!(
            last.document().path(),
            " is linked into several folders, which would all get the call; give this module its own copy first"
        ));
    }
    fix.edit(last, [edit::add_after(last, &text)])?;
    cross(fix, cargo.refreshed()?, child)?;

    // A blank line sets the arguments apart.
    let settings = parent.declaration(&call).into_iter().flat_map(block::items);
    match settings.filter(|item| matches!(item.name(), "source" | "providers")).last() {
        Some(last) if last.next_sibling().is_some() => fix.edit(last, [Edit::insert(last.span().end, "\n")]),
        _ => Ok(()),
    }
}

/// The folder that a path from `module` leads to.
pub(super) fn new_folder<'a>(module: Module<'a>, path: &str) -> Result<Module<'a>, Refusal> {
    let folder = module.at(path).filter(|folder| !folder.path().split('/').any(|name| name == ".git"));
    let folder = folder.ok_or_else(|| reason!("{path} is not a folder of this repository"))?;
    if module.overlay.repository().is_behind_link(folder.path()) {
        return Err(reason!(folder.shown(), " is behind a symbolic link; give its real path"));
    }
    Ok(folder)
}

/// Where the blocks use one configuration of a provider, that is the module's default, whatever the caller names it.
fn providers_map(cargo: &Cargo<'_>) -> String {
    let module = cargo.module;
    let mut used: BTreeSet<_> = cargo.items().into_iter().flat_map(|item| providers::used_by(module, item)).collect();
    for name in used.iter().map(|provider| default_named(&provider.type_name)).collect::<Vec<_>>() {
        if cargo.items().into_iter().any(|item| may_inherit(module, item, &name)) {
            used.insert(name);
        }
    }
    if used.iter().all(|provider| provider.name.is_empty()) {
        return String::new();
    }
    let mut entries = String::new();
    for provider in &used {
        let is_alone = used.iter().filter(|other| other.type_name == provider.type_name).count() == 1;
        let has_instances = module.declaration(provider).is_some_and(|block| module.is_repeated(block));
        if (is_alone || provider.name.is_empty()) && module.locate(provider).is_some() && !has_instances {
            entries += &format!("{} = {}\n", provider.type_name, provider.reference());
        }
    }
    if entries.is_empty() { entries } else { format!("\nproviders = {{\n{entries}}}\n") }
}

/// A module states the oldest versions that it works with, and leaves the choice to its root.
fn write_versions<'a>(fix: &mut FixBuilder<'a>, cargo: &Cargo<'a>, child: Module<'a>) -> Result<(), Refusal> {
    let parent = cargo.module;
    if let Some(floor) = floor(parent, TERRAFORM) {
        declare_text(fix, child, &format!("terraform {{\nrequired_version = \"{floor}\"\n}}"), None)?;
    }
    let mut names = BTreeSet::new();
    for item in cargo.items() {
        names.extend(providers::used_by(parent, item).into_iter().map(|provider| provider.type_name));
        names.extend(providers::of_functions(item).map(str::to_owned));
    }
    for name in names {
        let version = floor(parent, &parent.provider_source(&name)).map(|floor| format!("version = \"{floor}\""));
        require_provider(fix, child, &name, &written_source(parent, &name), &version.unwrap_or_default())?;
    }
    Ok(())
}

/// `>= 5.1` for `~> 5.1`, `5.1` or `>= 5.1, < 6`.
fn floor(module: Module<'_>, provider: &str) -> Option<String> {
    let constraint = module.constraints(provider).into_iter().find_map(Node::string)?;
    let mut versions = constraint.split(',').map(|part| part.trim_start_matches([' ', '~', '>', '=', 'v']).trim());
    let is_release =
        |version: &&str| !version.is_empty() && version.bytes().all(|byte| byte.is_ascii_digit() || byte == b'.');
    versions.find(is_release).map(|version| format!(">= {version}"))
}
