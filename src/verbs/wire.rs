//! `wire`: passes an aliased provider from where it is configured down to a module that uses it.
//!
//! For a module that uses `aws.west`:
//!
//! ```hcl
//! aws = { configuration_aliases = [aws.west] }      # in its `required_providers`
//! providers = { aws.west = aws.west }               # in each call, up to a module that has the provider block
//! ```
//!
//! A *proxy* is an empty provider block, which is how a module received a configuration before Terraform 0.15.

use std::collections::BTreeSet;

use super::FixBuilder;
use super::builder::Edits;
use super::declare::require_provider;
use crate::reason::{Refusal, listed, reason};
use crate::syntax::edit::{self, Additions};
use crate::syntax::{Kind, Node};
use crate::terraform::{Address, Call, FolderId, Module, block, is_empty_provider};

pub(super) fn wire<'a>(fix: &mut FixBuilder<'a>, module: Module<'a>, provider: &Address) -> Result<(), Refusal> {
    if !provider.name.is_empty() {
        return supply(fix, module, provider, &mut BTreeSet::new());
    }
    // A default configuration needs no declaring. An empty block for it goes where every caller passes one.
    let proxies = module.declarations(provider);
    let is_bare = !proxies.is_empty() && proxies.iter().all(|proxy| block::items(*proxy).next().is_none());
    let is_passed = !module.is_applied() && module.callers().iter().all(|call| call.passed(provider).is_some());
    if !is_bare || !is_passed || needs_proxies(fix, module) {
        return Ok(());
    }
    let mut edits = Edits::default();
    edits.remove(&proxies, edit::delete);
    fix.apply(edits)?;
    require_provider(fix, module, &provider.type_name, &module.provider_source(&provider.type_name), "")
}

/// What keeps an alias from reaching the module as it should, in words for a finding.
pub(super) fn problem(module: Module<'_>, provider: &Address) -> Option<String> {
    first_gap(module, provider, "this module", &mut BTreeSet::new())
}

/// Goes up the calls as [`supply`] does. `here` is what the sentence calls the module.
fn first_gap(
    module: Module<'_>,
    provider: &Address,
    here: &str,
    seen: &mut BTreeSet<(FolderId, Address)>,
) -> Option<String> {
    if provider.name.is_empty() || !seen.insert((module.id, provider.clone())) {
        return None;
    }
    let own = module.declaration(provider);
    if own.is_some_and(|block| !is_empty_provider(block)) {
        return None;
    }
    let alias = provider.reference();
    let callers = module.callers();
    let lacking: Vec<_> = callers.iter().filter(|call| call.passed(provider).is_none()).collect();
    if own.is_some() {
        let is_proxy = !module.is_applied() && lacking.len() < callers.len();
        return is_proxy
            .then(|| format!("{here} takes {alias} through an empty provider block, not `configuration_aliases`"));
    }
    let calls = listed(lacking.iter().map(|call| call.shown()));
    if module.locate(provider).is_none() {
        if check_configured_as_root(module, provider).is_err() {
            return Some(format!("{here} has no provider block for {alias}"));
        }
        let unlisted = format!("{here} does not declare {alias} in `configuration_aliases`");
        return Some(if callers.is_empty() {
            unlisted
        } else if lacking.is_empty() {
            format!("{unlisted}, though it is passed")
        } else {
            format!("{unlisted}, and it is not passed by {calls}")
        });
    }
    if !lacking.is_empty() {
        return Some(format!("{alias} is declared in {here} and not passed to it by {calls}"));
    }
    callers.iter().find_map(|call| first_gap(call.caller, &call.passed(provider)?, &call.caller.described(), seen))
}

/// Whether the module admits no version of Terraform that has `configuration_aliases`.
fn needs_proxies<'a>(fix: &FixBuilder<'a>, module: Module<'a>) -> bool {
    fix.needs_terraform(module, "0.15", "").is_err()
}

/// Sees to it that the module has this alias, and so each caller that must pass it.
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
        if needs_proxies(fix, module) {
            return Ok(());
        }
        delete_proxy(fix, module, provider, proxy)?;
    } else if module.locate(provider).is_none() {
        // A module that lists the alias and has no caller here is called from elsewhere, and needs no such check.
        check_configured_as_root(module, provider)?;
    }
    receive(fix, module, provider)?;
    for call in callers {
        let call = Call { block: fix.fresh(call.block)?, callee: module, ..call };
        let outer = match call.passed(provider) {
            Some(outer) => outer,
            None => {
                pass(fix, call, provider, provider)?;
                provider.clone()
            }
        };
        supply(fix, call.caller, &outer, seen)?;
    }
    Ok(())
}

fn delete_proxy<'a>(
    fix: &mut FixBuilder<'a>,
    module: Module<'a>,
    provider: &Address,
    proxy: Node<'a>,
) -> Result<(), Refusal> {
    if let Some(call) = module.callers().iter().find(|call| call.passed(provider).is_none()) {
        return Err(reason!(
            call.shown(),
            " does not pass `",
            provider.reference(),
            "`, and so configures it from the environment through the block at ",
            proxy,
            "; pass it in that call's `providers` too"
        ));
    }
    if block::attribute(proxy, "version").is_some() {
        return Err(reason!("the provider block at ", proxy, " has a `version`; run `tfmod apply -c modernize` first"));
    }
    let mut edits = Edits::default();
    edits.remove(&module.declarations(provider), edit::delete);
    fix.apply(edits)
}

/// Where a module is run as a root, no caller can pass it an alias that it lacks. Only Terragrunt can supply one.
fn check_configured_as_root(module: Module<'_>, provider: &Address) -> Result<(), Refusal> {
    let units = module.units();
    let is_run_by_units = module.is_root() && !units.is_empty();
    if module.is_applied() && !is_run_by_units {
        return Err(reason!(
            shown_root(module),
            " does not configure `",
            provider.reference(),
            "`; add a provider block with that alias there"
        ));
    }
    // A unit can only generate the block, as text.
    let quoted_alias = format!("\"{}\"", provider.name);
    for unit in units {
        if !unit.mentions(&quoted_alias) {
            return Err(reason!(
                "the Terragrunt unit ",
                unit.folder.shown(),
                " is not seen to configure `",
                provider.reference(),
                "`; generate a provider block with that alias there"
            ));
        }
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
    let name = &provider.type_name;
    // A module that does not say which provider it means by the name gets the one that a caller means.
    let mut candidates = vec![module];
    candidates.extend(module.callers().iter().map(|call| call.caller));
    let requiring = candidates.into_iter().find(|other| other.requirements().iter().any(|entry| entry.name() == name));
    let source = requiring.unwrap_or(module).provider_source(name);
    if source != module.provider_source(name) {
        fix.assume(format!("`{name}` in {} is meant to be {source}", module.shown()));
    }
    require_provider(fix, module, name, &source, &format!("configuration_aliases = [{}]", provider.reference()))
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
        for default in handed_on(call.callee) {
            if !default.name.is_empty() || call.callee.declaration(&default).is_some() {
                continue;
            }
            let call = Call { block: fix.fresh(call.block)?, ..call };
            if call.argument("providers").is_some() && call.passed(&default).is_none() {
                add_entry(fix, call, &default, &default)?;
                open.extend(call.caller.callers());
            }
        }
    }
    Ok(())
}

/// The configurations that a module passes in the `providers` of its own calls.
fn handed_on(module: Module<'_>) -> BTreeSet<Address> {
    let maps = module.blocks("module").filter_map(|call| block::attribute(call, "providers"));
    maps.flat_map(block::items).filter_map(Node::value).filter_map(Address::of_provider_reference).collect()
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
        Some(other) => Err(reason!("`providers` at ", other, " is not a map; write it as `{{ ... }}` first")),
        None => {
            let body = block::outer_body(call.block).ok_or("the call has no body")?;
            let gap = if block::items(call.block).count() > 0 { "\n" } else { "" };
            let attributes = vec![format!("{gap}providers = {{\n{entry}\n}}")];
            fix.edit(body, edit::add(body, Additions { attributes, ..Additions::default() }))
        }
    }
}
