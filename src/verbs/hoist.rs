//! `hoist`: moves a child's provider block to its roots, and passes it back down.

use super::declare::require_provider;
use super::placement::place;
use super::{FixBuilder, Site, wire};
use crate::reason::{Refusal, reason};
use crate::syntax::{self, Node, Slot, edit};
use crate::terraform::{Address, AddressKind, Call, Module, Route, block, is_empty_provider, same_settings};
use crate::text::{Edit, Patch, Span};

pub(super) fn hoist<'a>(fix: &mut FixBuilder<'a>, site: &Site<'a>) -> Result<(), Refusal> {
    let (module, (block, provider)) = (site.module, site.declaration()?);
    check(module, block, &provider)?;
    fix.assume_no_other_caller(module);
    let routes = module.routes().ok_or("the module is reached in too many ways")?;
    let bodies = routes.iter().map(|route| restated(route, block)).collect::<Result<Vec<_>, Refusal>>()?;
    fix.edit(block, edit::cut(&[block]))?;
    let mut aliases: Vec<(Call<'a>, Address)> = Vec::new();
    for (route, body) in routes.iter().zip(bodies) {
        let Some(&last) = route.calls.last() else { continue };
        let outer = configure(fix, route, &provider, &body, last.name())?;
        match aliases.iter().find(|(call, _)| call.block == last.block && call.caller == last.caller) {
            Some((_, other)) if *other != outer => {
                return Err(reason!(last.shown(), " needs different settings on the ways that lead to it"));
            }
            Some(_) => {}
            None => aliases.push((last, outer)),
        }
    }
    if !provider.name.is_empty() {
        wire::receive(fix, module, &provider)?;
    } else if !module.requirements().iter().any(|entry| entry.name() == provider.type_name) {
        require_provider(fix, module, &provider.type_name, &module.provider_source(&provider.type_name), "")?;
    }
    for (call, outer) in &aliases {
        wire::pass(fix, Call { block: fix.fresh(call.block)?, ..*call }, &provider, outer)?;
        wire::wire(fix, call.caller, outer)?;
    }
    fix.note("apply this before you remove a call of the module: state names the old provider block until then");
    Ok(())
}

fn check<'a>(module: Module<'a>, block: Node<'a>, provider: &Address) -> Result<(), Refusal> {
    let passed = module.callers().into_iter().find(|call| call.passed(provider).is_some());
    Err(match (module.units().first(), passed) {
        _ if provider.kind != AddressKind::Provider => "only a provider block can be hoisted".into(),
        _ if module.is_applied() => {
            reason!(module.shown(), " is also applied by itself, and needs the block for that")
        }
        (Some(unit), _) => reason!("the Terragrunt unit ", unit.folder.shown(), " runs this module as a root"),
        (_, Some(call)) => reason!(call.shown(), " passes a configuration of this name as well; keep one of the two"),
        _ if module.declarations(provider).len() > 1 => {
            "the block is declared in several files; merge them first".into()
        }
        _ if block::attribute(block, "version").is_some() => "the block has a `version`; run `modernize` first".into(),
        _ if block::attribute(block, "for_each").is_some() => "the block has several instances".into(),
        _ => return Ok(()),
    })
}

/// The block with its comments, in the terms of the route's root.
fn restated<'a>(route: &Route<'a>, block: Node<'a>) -> Result<String, Refusal> {
    let whole = edit::extent(block);
    let values = block
        .descendants()
        .filter(|node| block::enclosing_argument(*node).is_some_and(|(argument, _)| argument.value() == Some(*node)));
    let edit = |value: Node<'a>| {
        let code = route.restate(value).map_err(|name| {
            reason!("the value at ", value, " uses {name}, which ", route.root().described(), " cannot express")
        })?;
        Ok(Edit::replace(
            Span::new(value.span().start - whole.start, value.span().end - whole.start),
            code.fit(Slot::VALUE),
        ))
    };
    Ok(Patch::new(values.map(edit).collect::<Result<_, Refusal>>()?)
        .unwrap_or_default()
        .apply(whole.of(block.document().text())))
}

/// Finds or writes the root's block with these settings, and returns its address there.
fn configure<'a>(
    fix: &mut FixBuilder<'a>,
    route: &Route<'a>,
    provider: &Address,
    text: &str,
    call_name: &str,
) -> Result<Address, Refusal> {
    let root = route.root();
    let new = fix.overlay.items(text).and_then(|file| file.child(0)).ok_or("the restated block is not valid")?;
    if root.provider_source(&provider.type_name) != route.module.provider_source(&provider.type_name) {
        if root.requirements().iter().any(|entry| entry.name() == provider.type_name) {
            return Err(reason!("`", provider.type_name, "` is another provider in ", root.described()));
        }
        require_provider(fix, root, &provider.type_name, &route.module.provider_source(&provider.type_name), "")?;
    }
    let between = || route.calls.iter().skip(1).map(|call| call.caller);
    let is_alike = |address: &Address| matches!(root.declarations(address)[..], [found] if same_settings(found, new, &[]) && !is_empty_provider(found));
    // An alias must mean the same, or nothing yet, in the modules that it goes through.
    let is_clear = |address: &Address| {
        between().all(|module| {
            module.declaration(address).is_none()
                && module.callers().iter().all(|call| call.passed(address).is_none_or(|outer| outer == *address))
        })
    };
    let own = Some(provider.clone()).filter(|provider| !provider.name.is_empty() || route.calls.len() == 1);
    let existing = own.into_iter().chain(root.declared().map(|(address, _)| address).filter(|address| {
        address.kind == AddressKind::Provider && address.type_name == provider.type_name && !address.name.is_empty()
    }));
    if let Some(found) = existing.into_iter().find(|address| is_alike(address) && is_clear(address)) {
        return Ok(found);
    }
    let names = [provider.name.clone(), [call_name, &provider.name].join("_").trim_end_matches('_').to_owned()];
    let mut candidates = names
        .into_iter()
        .chain((2..100).map(|number| format!("{call_name}_{number}")))
        .map(|name| Address { name, ..provider.clone() });
    let outer = candidates
        .find(|address| !address.name.is_empty() && root.locate(address).is_none() && is_clear(address))
        .ok_or("no alias is free")?;
    fix.claim(root, &outer);
    fix.cover(root);
    let near = root.blocks("provider").last();
    place(fix, root, "provider", &with_settings(new, &[("alias", syntax::quote(&outer.name))], text), near)?;
    Ok(outer)
}

/// The text of a file that holds just `block`, with some of the block's attributes set.
pub(super) fn with_settings(block: Node<'_>, settings: &[(&str, String)], text: &str) -> String {
    let (mut edits, mut additions) = (Vec::new(), edit::Additions::default());
    for (name, value) in settings {
        match block::attribute(block, name) {
            Some(old) => edits.push(Edit::replace(old.span(), value)),
            None if *name == "alias" => additions.leading.push(format!("{name} = {value}")),
            None => additions.attributes.push(format!("{name} = {value}")),
        }
    }
    edits.extend(block::outer_body(block).map(|body| edit::add(body, additions)).unwrap_or_default());
    Patch::new(edits).unwrap_or_default().apply(text)
}
