//! `wire`: passes an aliased provider from where it is configured down to a module that uses it.

use std::collections::BTreeSet;

use super::FixBuilder;
use super::builder::Edits;
use super::declare::require_provider;
use crate::reason::{Refusal, reason};
use crate::syntax::edit::{self, Additions};
use crate::syntax::{Kind, Node};
use crate::terraform::terragrunt::Unit;
use crate::terraform::{Address, Call, FolderId, Module, block, is_empty_provider};

pub(super) fn wire<'a>(fix: &mut FixBuilder<'a>, module: Module<'a>, provider: &Address) -> Result<(), Refusal> {
    if !provider.name.is_empty() {
        return supply(fix, module, provider, &mut BTreeSet::new());
    }
    // A default configuration needs no declaring. An empty block for it goes where every caller passes one.
    let proxies = module.declarations(provider);
    let is_bare = !proxies.is_empty() && proxies.iter().all(|proxy| block::items(*proxy).next().is_none());
    let is_passed = !module.is_applied() && module.callers().iter().all(|call| call.passed(provider).is_some());
    if !is_bare || !is_passed || fix.needs_terraform(module, "0.15", "").is_err() {
        return Ok(());
    }
    let mut edits = Edits::default();
    edits.remove(&proxies, edit::delete);
    fix.apply(edits)?;
    require_provider(fix, module, &provider.type_name, &module.provider_source(&provider.type_name), "")
}

fn supply<'a>(
    fix: &mut FixBuilder<'a>,
    module: Module<'a>,
    provider: &Address,
    seen: &mut BTreeSet<(FolderId, Address)>,
) -> Result<(), Refusal> {
    if provider.name.is_empty() || !seen.insert((module.id, provider.clone())) {
        return Ok(());
    }
    let own = module.declaration(provider);
    if own.is_some_and(|block| !is_empty_provider(block)) {
        return Ok(());
    }
    let callers = module.callers();
    if let Some(proxy) = own {
        // An empty block that no caller fills is a configuration, which takes its settings from the environment.
        if module.is_applied() || callers.iter().all(|call| call.passed(provider).is_none()) {
            return Ok(());
        }
        // Before `configuration_aliases`, such a block was the way to receive an alias.
        if fix.needs_terraform(module, "0.15", "").is_err() {
            return Ok(());
        }
        if let Some(call) = callers.iter().find(|call| call.passed(provider).is_none()) {
            return Err(reason!(
                call.shown(),
                " does not pass `",
                provider.reference(),
                "`, and so configures it from the environment through the block at ",
                proxy
            ));
        }
        if block::attribute(proxy, "version").is_some() {
            return Err(reason!("the provider block at ", proxy, " has a `version`; run `modernize` first"));
        }
        let mut edits = Edits::default();
        edits.remove(&module.declarations(provider), edit::delete);
        fix.apply(edits)?;
    } else if module.is_applied() {
        // A module that declares the alias and has no caller here is called from elsewhere.
        let is_supplied = module.locate(provider).is_some() || (module.is_root() && !module.units().is_empty());
        if !is_supplied {
            return Err(reason!(
                shown_root(module),
                " does not configure `",
                provider.reference(),
                "`; add a provider block with that alias there"
            ));
        }
    }
    // A unit can only generate the block, as text.
    let may_generate = |unit: &Unit<'a>| {
        unit.documents().iter().any(|document| document.text().contains(&format!("\"{}\"", provider.name)))
    };
    if let Some(unit) = module
        .units()
        .into_iter()
        .find(|unit| own.is_none() && module.locate(provider).is_none() && !may_generate(unit))
    {
        return Err(reason!(
            "the Terragrunt unit ",
            unit.folder.shown(),
            " is not seen to configure `",
            provider.reference(),
            "`"
        ));
    }
    receive(fix, module, provider)?;
    for Call { caller, block, .. } in callers {
        let call = Call { caller, block: fix.fresh(block)?, callee: module };
        let outer =
            call.passed(provider).map_or_else(|| pass(fix, call, provider, provider).map(|()| provider.clone()), Ok)?;
        supply(fix, caller, &outer, seen)?;
    }
    Ok(())
}

fn shown_root(module: Module<'_>) -> String {
    if module.path().is_empty() { "the root module".to_owned() } else { format!("the root module {}", module.path()) }
}

/// Lists an alias in the module's `configuration_aliases`.
pub(super) fn receive<'a>(fix: &mut FixBuilder<'a>, module: Module<'a>, provider: &Address) -> Result<(), Refusal> {
    if module.locate(provider).is_some() {
        return Ok(());
    }
    fix.needs_terraform(module, "0.15", "`configuration_aliases`")?;
    let callers = module.callers();
    let mut sources = std::iter::once(module)
        .chain(callers.iter().map(|call| call.caller))
        .filter(|module| module.requirements().iter().any(|entry| entry.name() == provider.type_name));
    let source = sources.next().unwrap_or(module).provider_source(&provider.type_name);
    if source != module.provider_source(&provider.type_name) {
        fix.assume(format!("`{}` in {} is meant to be {source}", provider.type_name, module.shown()));
    }
    require_provider(
        fix,
        module,
        &provider.type_name,
        &source,
        &format!("configuration_aliases = [{}]", provider.reference()),
    )
}

/// Adds `inner = outer` to a call's `providers`.
pub(super) fn pass<'a>(
    fix: &mut FixBuilder<'a>,
    call: Call<'a>,
    inner: &Address,
    outer: &Address,
) -> Result<(), Refusal> {
    let mut open = vec![call];
    add_entry(fix, call, inner, outer)?;
    // A call with a map must list each default that the callee itself hands on in one.
    while let Some(call) = open.pop() {
        let entries = call
            .callee
            .blocks("module")
            .filter_map(|block| block::attribute(block, "providers"))
            .flat_map(block::items);
        let handed_on: BTreeSet<_> =
            entries.filter_map(|entry| Address::of_provider_reference(entry.value()?)).collect();
        for default in
            handed_on.iter().filter(|provider| provider.name.is_empty() && call.callee.declaration(provider).is_none())
        {
            let call = Call { block: fix.fresh(call.block)?, ..call };
            if call.argument("providers").is_some() && call.passed(default).is_none() {
                add_entry(fix, call, default, default)?;
                open.extend(call.caller.callers());
            }
        }
    }
    Ok(())
}

fn add_entry<'a>(fix: &mut FixBuilder<'a>, call: Call<'a>, inner: &Address, outer: &Address) -> Result<(), Refusal> {
    if call.passed(inner).as_ref() == Some(outer) {
        return Ok(());
    }
    let entry = format!("{} = {}", inner.reference(), outer.reference());
    fix.cover(call.caller);
    fix.claim(call.caller, call.address());
    match call.argument("providers").map(Node::peeled) {
        Some(map) if map.kind() == Kind::Object => fix.edit(map, edit::add_elements(map, &[entry])),
        Some(other) => Err(reason!("`providers` at ", other, " is not a map")),
        None => {
            let body = block::outer_body(call.block).ok_or("the call has no body")?;
            let gap = if block::items(call.block).count() > 0 { "\n" } else { "" };
            fix.edit(
                body,
                edit::add(
                    body,
                    Additions { attributes: vec![format!("{gap}providers = {{\n{entry}\n}}")], ..Additions::default() },
                ),
            )
        }
    }
}
