//! `wire`: passes an aliased provider from where it is configured down to a module that uses it.

use std::collections::BTreeSet;

use super::declare::require_provider;
use super::work::{Edits, at};
use super::{Done, Work};
use crate::syntax::edit::{self, Additions};
use crate::syntax::{Kind, Node};
use crate::terraform::terragrunt::Unit;
use crate::terraform::{Address, Call, FolderId, Module, block, is_empty_provider};

pub(super) fn wire<'a>(work: &mut Work<'a>, module: Module<'a>, provider: &Address) -> Done {
    if !provider.name.is_empty() {
        return supply(work, module, provider, &mut BTreeSet::new());
    }
    // A default configuration needs no declaring. An empty block for it goes where every caller passes one.
    let proxies = module.declarations(provider);
    let is_bare = !proxies.is_empty() && proxies.iter().all(|proxy| block::items(*proxy).next().is_none());
    let is_passed = !module.is_applied() && module.callers().iter().all(|call| call.passed(provider).is_some());
    if !is_bare || !is_passed || work.needs_terraform(module, "0.15", "").is_err() {
        return Ok(());
    }
    let mut edits = Edits::default();
    edits.remove(&proxies, edit::delete);
    work.apply(edits)?;
    require_provider(work, module, &provider.kind, &module.provider_source(&provider.kind), "")
}

fn supply<'a>(
    work: &mut Work<'a>,
    module: Module<'a>,
    provider: &Address,
    seen: &mut BTreeSet<(FolderId, Address)>,
) -> Done {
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
        if work.needs_terraform(module, "0.15", "").is_err() {
            return Ok(());
        }
        if let Some(call) = callers.iter().find(|call| call.passed(provider).is_none()) {
            return Err(format!(
                "{} does not pass `{}`, and so configures it from the environment through the block at {}",
                call.shown(),
                provider.reference(),
                at(proxy)
            ));
        }
        if block::attribute(proxy, "version").is_some() {
            return Err(format!("the provider block at {} has a `version`; run `modernize` first", at(proxy)));
        }
        let mut edits = Edits::default();
        edits.remove(&module.declarations(provider), edit::delete);
        work.apply(edits)?;
    } else if module.is_applied() {
        // A module that declares the alias and has no caller here is called from elsewhere.
        let is_supplied = module.locate(provider).is_some() || (module.is_root() && !module.units().is_empty());
        if !is_supplied {
            return Err(format!(
                "{} does not configure `{}`; add a provider block with that alias there",
                shown_root(module),
                provider.reference()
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
        return Err(format!(
            "the Terragrunt unit {} is not seen to configure `{}`",
            unit.folder.shown(),
            provider.reference()
        ));
    }
    receive(work, module, provider)?;
    for Call { caller, block, .. } in callers {
        let call = Call { caller, block: work.fresh(block)?, callee: module };
        let outer = call
            .passed(provider)
            .map_or_else(|| pass(work, call, provider, provider).map(|()| provider.clone()), Ok)?;
        supply(work, caller, &outer, seen)?;
    }
    Ok(())
}

fn shown_root(module: Module<'_>) -> String {
    if module.path().is_empty() { "the root module".to_owned() } else { format!("the root module {}", module.path()) }
}

/// Lists an alias in the module's `configuration_aliases`.
pub(super) fn receive<'a>(work: &mut Work<'a>, module: Module<'a>, provider: &Address) -> Done {
    if module.locate(provider).is_some() {
        return Ok(());
    }
    work.needs_terraform(module, "0.15", "`configuration_aliases`")?;
    let callers = module.callers();
    let mut sources = std::iter::once(module)
        .chain(callers.iter().map(|call| call.caller))
        .filter(|module| module.requirements().iter().any(|entry| entry.name() == provider.kind));
    let source = sources.next().unwrap_or(module).provider_source(&provider.kind);
    if source != module.provider_source(&provider.kind) {
        work.doubt(format!("`{}` in {} is meant to be {source}", provider.kind, module.shown()));
    }
    require_provider(
        work,
        module,
        &provider.kind,
        &source,
        &format!("configuration_aliases = [{}]", provider.reference()),
    )
}

/// Adds `inner = outer` to a call's `providers`.
pub(super) fn pass<'a>(work: &mut Work<'a>, call: Call<'a>, inner: &Address, outer: &Address) -> Done {
    let mut open = vec![call];
    add_entry(work, call, inner, outer)?;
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
            let call = Call { block: work.fresh(call.block)?, ..call };
            if call.argument("providers").is_some() && call.passed(default).is_none() {
                add_entry(work, call, default, default)?;
                open.extend(call.caller.callers());
            }
        }
    }
    Ok(())
}

fn add_entry<'a>(work: &mut Work<'a>, call: Call<'a>, inner: &Address, outer: &Address) -> Done {
    if call.passed(inner).as_ref() == Some(outer) {
        return Ok(());
    }
    let entry = format!("{} = {}", inner.reference(), outer.reference());
    work.cover(call.caller);
    work.claim(call.caller, call.address());
    match call.argument("providers").map(Node::peeled) {
        Some(map) if map.kind() == Kind::Object => work.edit(map, edit::add_elements(map, &[entry])),
        Some(other) => Err(format!("`providers` at {} is not a map", at(other))),
        None => {
            let body = block::outer_body(call.block).ok_or("the call has no body")?;
            let gap = if block::items(call.block).count() > 0 { "\n" } else { "" };
            work.edit(
                body,
                edit::add(
                    body,
                    Additions { attributes: vec![format!("{gap}providers = {{\n{entry}\n}}")], ..Additions::default() },
                ),
            )
        }
    }
}
