//! Keeps each block that crosses a call on the very provider configuration that it has.

use std::collections::BTreeSet;

use super::cargo::has_comment;
use super::rewrites::Rewrites;
use crate::reason::{Refusal, reason};
use crate::syntax::edit::{self, Additions};
use crate::syntax::{Kind, Node};
use crate::terraform::{Address, AddressKind, Call, Module, block, is_empty_provider, paths, reference, source};
use crate::verbs::declare::require_provider;
use crate::verbs::{FixBuilder, wire};

/// The provider configurations that a block names, or has by default. That of Terraform itself is left out.
pub(super) fn used_by<'a>(module: Module<'a>, item: Node<'a>) -> Vec<Address> {
    let mut used: Vec<_> = module.provider_of(item).filter(|_| item.name() != "module").into_iter().collect();
    used.extend(passed_by(item).filter_map(Address::of_provider_reference));
    used.retain(|provider| provider.type_name != "terraform");
    used
}

fn passed_by(item: Node<'_>) -> impl Iterator<Item = Node<'_>> {
    let map = block::attribute(item, "providers").filter(|_| item.name() == "module");
    map.into_iter().flat_map(block::items).filter_map(Node::value)
}

/// The local names of the providers whose functions some code calls.
pub(super) fn of_functions(code: Node<'_>) -> impl Iterator<Item = &str> {
    code.descendants().filter_map(reference::provider_of_function)
}

/// Whether a call may hand a default configuration on without naming it.
pub(super) fn may_inherit<'a>(module: Module<'a>, item: Node<'a>, provider: &Address) -> bool {
    if item.name() != "module" || item.kind() != Kind::Block {
        return false;
    }
    let keys = block::attribute(item, "providers").into_iter().flat_map(block::items);
    if keys.filter_map(|entry| Address::of_provider_reference(entry.child(0)?)).any(|key| key == *provider) {
        return false;
    }
    let Some(call) = module.call(item) else { return true };
    let wanted = module.provider_source(&provider.type_name);
    call.callee.transitive_callees().into_iter().any(|inner| {
        !inner.local_names(&wanted).is_empty() || inner.blocks("module").any(|block| inner.call(block).is_none())
    })
}

/// A block of a module that has this configuration, or may hand it on.
pub(super) fn first_user<'a>(module: Module<'a>, provider: &Address) -> Option<Node<'a>> {
    module.declared().map(|(_, item)| item).find(|item| {
        used_by(module, *item).contains(provider) || (provider.name.is_empty() && may_inherit(module, *item, provider))
    })
}

/// Gives a block that goes from one side of a call to the other the names that its providers have there.
pub(super) fn carry<'a>(
    fix: &mut FixBuilder<'a>,
    rewrites: &mut Rewrites,
    call: Call<'a>,
    from: Module<'a>,
    item: Node<'a>,
) -> Result<(), Refusal> {
    let to = if from == call.caller { call.callee } else { call.caller };
    for name in of_functions(item) {
        require_like(fix, from, to, name, true)?;
    }
    let beyond = |fix: &mut FixBuilder<'a>, provider: &Address| {
        let call = Call { block: fix.fresh(call.block)?, ..call };
        let other = if from == call.caller { inside(fix, call, provider)? } else { outside(call, provider)? };
        if other.type_name == provider.type_name {
            require_like(fix, from, to, &provider.type_name, false)?;
        }
        Ok::<_, Refusal>(other)
    };
    if item.name() != "module" {
        for provider in used_by(from, item) {
            let other = beyond(fix, &provider)?;
            if other != provider {
                choose(rewrites, item, &other)?;
            }
        }
        return Ok(());
    }
    for value in passed_by(item) {
        let Some(provider) = Address::of_provider_reference(value) else { continue };
        let other = beyond(fix, &provider)?;
        if other != provider {
            rename(rewrites, value, &other)?;
        }
    }
    let own = call.callee.blocks("provider").filter_map(Address::of);
    let defaults = own.chain(call.providers().into_iter().map(|(inner, _)| inner)).filter(|it| it.name.is_empty());
    let mut entries = Vec::new();
    for default in defaults.collect::<BTreeSet<_>>() {
        if outside(call, &default).ok().as_ref() == Some(&default) || !may_inherit(from, item, &default) {
            continue;
        }
        // A module that configures a provider itself cannot be passed one, and a remote module may do so.
        let Some(name) = from.call(item).and_then(|inner| name_to_pass(inner, &default)) else {
            return Err(reason!(
                "the call at ",
                item,
                " would inherit another `",
                default.reference(),
                "` after the move; name that provider in its `providers` first"
            ));
        };
        entries.push(format!("{name} = {}", beyond(fix, &default)?.reference()));
    }
    pass(rewrites, item, entries)
}

/// The callee's name for a default configuration that it inherits.
fn name_to_pass(call: Call<'_>, default: &Address) -> Option<String> {
    let source = call.caller.provider_source(&default.type_name);
    let name = call.callee.local_names(&source).pop().unwrap_or_else(|| paths::name(&source).to_owned());
    let own = default_named(&name);
    let is_free = !is_configured_inside(call, &own) && call.passed(&own).is_none();
    (is_free && call.callee.provider_source(&name) == source).then_some(name)
}

/// Adds entries to the `providers` of a call.
fn pass(rewrites: &mut Rewrites, call: Node<'_>, entries: Vec<String>) -> Result<(), Refusal> {
    if entries.is_empty() {
        return Ok(());
    }
    let (container, attributes) = match block::attribute(call, "providers") {
        Some(map) => (block::container(map), entries),
        None => (block::container(call), vec![format!("providers = {{\n{}\n}}", entries.join("\n"))]),
    };
    let container = container.ok_or_else(|| reason!("the `providers` of the call at ", call, " is not a map"))?;
    rewrites.add(call, edit::add(container, Additions { attributes, ..Additions::default() }));
    Ok(())
}

fn is_configured_inside(call: Call<'_>, provider: &Address) -> bool {
    call.callee.declaration(provider).is_some_and(|own| !is_empty_provider(own))
}

fn differs(call: Call<'_>, provider: &Address) -> Refusal {
    reason!(
        "`",
        provider.reference(),
        "` is another configuration on the other side of ",
        call.address(),
        "; make its `providers` pass the same one first"
    )
}

/// The callee's name for a configuration of the caller. It is passed if it is not yet.
fn inside<'a>(fix: &mut FixBuilder<'a>, call: Call<'a>, outer: &Address) -> Result<Address, Refusal> {
    let mut names = [outer.clone()].into_iter().chain(call.providers().into_iter().map(|(inner, _)| inner));
    if let Some(inner) = names.find(|inner| outside(call, inner).ok().as_ref() == Some(outer)) {
        return Ok(inner);
    }
    if outer.name.is_empty() || is_configured_inside(call, outer) || call.passed(outer).is_some() {
        return Err(differs(call, outer));
    }
    require_like(fix, call.caller, call.callee, &outer.type_name, false)?;
    wire::wire(fix, call.callee, outer)?;
    Ok(outer.clone())
}

/// The caller's name for a configuration of the callee.
fn outside(call: Call<'_>, inner: &Address) -> Result<Address, Refusal> {
    let inherited = inner.name.is_empty().then(|| inner.clone());
    call.passed(inner).or(inherited).filter(|_| !is_configured_inside(call, inner)).ok_or_else(|| differs(call, inner))
}

/// Sets a resource's `provider`, or takes it away where the default is meant.
fn choose(rewrites: &mut Rewrites, item: Node<'_>, provider: &Address) -> Result<(), Refusal> {
    let is_default = Address::of(item).is_some_and(|address| address.default_provider() == *provider);
    match (block::named(item, "provider").next(), block::outer_body(item)) {
        (Some(setting), _) if is_default && !has_comment(setting) => rewrites.add(item, edit::delete(&[setting])),
        (Some(setting), _) => rename(rewrites, setting.value().unwrap_or(setting), provider)?,
        (None, Some(body)) => {
            let leading = vec![format!("provider = {}", provider.reference())];
            rewrites.add(item, edit::add(body, Additions { leading, ..Additions::default() }));
        }
        (None, None) => {}
    }
    Ok(())
}

fn rename(rewrites: &mut Rewrites, value: Node<'_>, provider: &Address) -> Result<(), Refusal> {
    if value.kind() == Kind::Index {
        return Err(reason!(
            "the provider at ",
            value,
            " has several instances, and another name on the other side; move the block by hand"
        ));
    }
    rewrites.repoint(value, provider);
    Ok(())
}

/// Sees to it that a local name means the same provider in `to` as in `from`. A function needs it to be written down.
pub(super) fn require_like<'a>(
    fix: &mut FixBuilder<'a>,
    from: Module<'a>,
    to: Module<'a>,
    name: &str,
    must_be_written: bool,
) -> Result<(), Refusal> {
    let wanted = from.provider_source(name);
    let is_written = to.requirements().iter().any(|entry| entry.name() == name);
    if to.provider_source(name) == wanted {
        if is_written || !must_be_written {
            return Ok(());
        }
    } else if is_written || (name != "terraform" && !to.local_names(&source::provider(name)).is_empty()) {
        return Err(reason!(
            "`{name}` is another provider in ",
            to.shown(),
            "; give it the same source in both `required_providers`"
        ));
    }
    let version = from.constraints(&wanted).into_iter().find(|version| version.string().is_some());
    let setting = version.map(|version| format!("version = {}", version.text())).unwrap_or_default();
    require_provider(fix, to, name, &written_source(from, name), &setting)
}

/// A provider's source in the module's own spelling.
pub(super) fn written_source(module: Module<'_>, name: &str) -> String {
    let entry = module.requirements().into_iter().rfind(|entry| entry.name() == name);
    let written = entry.and_then(|entry| block::attribute(entry.value()?, "source")?.string());
    written.map_or_else(|| module.provider_source(name), Into::into)
}

pub(super) fn default_named(name: &str) -> Address {
    Address::new(AddressKind::Provider, name, "")
}
