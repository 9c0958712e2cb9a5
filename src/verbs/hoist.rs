//! `hoist`: moves a child's provider block to its roots, and passes it back down.

use super::declare::require_provider;
use super::placement::place;
use super::work::at;
use super::{Done, Site, Work, wire};
use crate::syntax::{self, Node, Slot, edit};
use crate::terraform::{Address, Call, Category, Module, Route, block, is_empty_provider, same_settings};
use crate::text::{Edit, Patch, Span};

pub(super) fn hoist<'a>(work: &mut Work<'a>, site: &Site<'a>) -> Done {
    let (module, (block, provider)) = (site.module, site.declaration()?);
    check(module, block, &provider)?;
    work.doubt_calls(module, |_, _| true);
    let routes = module.routes().ok_or("the module is reached in too many ways")?;
    let bodies = routes.iter().map(|route| restated(route, block)).collect::<Done<Vec<_>>>()?;
    work.edit(block, edit::cut(&[block]))?;
    let mut aliases: Vec<(Call<'a>, Address)> = Vec::new();
    for (route, body) in routes.iter().zip(bodies) {
        let Some(&last) = route.calls.last() else { continue };
        let outer = configure(work, route, &provider, &body, last.name())?;
        match aliases.iter().find(|(call, _)| call.block == last.block && call.caller == last.caller) {
            Some((_, other)) if *other != outer => {
                return Err(format!("{} needs different settings on the ways that lead to it", last.shown()));
            }
            Some(_) => {}
            None => aliases.push((last, outer)),
        }
    }
    if !provider.name.is_empty() {
        wire::receive(work, module, &provider)?;
    } else if !module.requirements().iter().any(|entry| entry.name() == provider.kind) {
        require_provider(work, module, &provider.kind, &module.provider_source(&provider.kind), "")?;
    }
    for (call, outer) in &aliases {
        wire::pass(work, Call { block: work.fresh(call.block)?, ..*call }, &provider, outer)?;
        wire::wire(work, call.caller, outer)?;
    }
    work.note("apply this before you remove a call of the module: state names the old provider block until then");
    Ok(())
}

fn check<'a>(module: Module<'a>, block: Node<'a>, provider: &Address) -> Done {
    let passed = module.callers().into_iter().find(|call| call.passed(provider).is_some());
    Err(match (module.units().first(), passed) {
        _ if provider.category != Category::Provider => "only a provider block can be hoisted".to_owned(),
        _ if module.is_applied() => {
            format!("{} is also applied by itself, and needs the block for that", module.shown())
        }
        (Some(unit), _) => format!("the Terragrunt unit {} runs this module as a root", unit.folder.shown()),
        (_, Some(call)) => format!("{} passes a configuration of this name as well; keep one of the two", call.shown()),
        _ if module.declarations(provider).len() > 1 => {
            "the block is declared in several files; merge them first".to_owned()
        }
        _ if block::attribute(block, "version").is_some() => {
            "the block has a `version`; run `modernize` first".to_owned()
        }
        _ if block::attribute(block, "for_each").is_some() => "the block has several instances".to_owned(),
        _ => return Ok(()),
    })
}

/// The block with its comments, in the terms of the route's root.
fn restated<'a>(route: &Route<'a>, block: Node<'a>) -> Done<String> {
    let whole = edit::extent(block);
    let values = block
        .descendants()
        .filter(|node| block::enclosing_argument(*node).is_some_and(|(argument, _)| argument.value() == Some(*node)));
    let edit = |value: Node<'a>| {
        let code = route.restate(value).map_err(|name| {
            format!("the value at {} uses {name}, which {} cannot express", at(value), route.root().described())
        })?;
        Ok(Edit::replace(
            Span::new(value.span().start - whole.start, value.span().end - whole.start),
            code.fit(Slot::VALUE),
        ))
    };
    Ok(Patch::new(values.map(edit).collect::<Done<_>>()?).unwrap_or_default().apply(whole.of(block.document().text())))
}

/// Finds or writes the root's block with these settings, and returns its address there.
fn configure<'a>(
    work: &mut Work<'a>,
    route: &Route<'a>,
    provider: &Address,
    text: &str,
    call_name: &str,
) -> Done<Address> {
    let root = route.root();
    let new = work.view.items(text).and_then(|file| file.child(0)).ok_or("the restated block is not valid")?;
    if root.provider_source(&provider.kind) != route.module.provider_source(&provider.kind) {
        if root.requirements().iter().any(|entry| entry.name() == provider.kind) {
            return Err(format!("`{}` is another provider in {}", provider.kind, root.described()));
        }
        require_provider(work, root, &provider.kind, &route.module.provider_source(&provider.kind), "")?;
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
        address.category == Category::Provider && address.kind == provider.kind && !address.name.is_empty()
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
    work.claim(root, &outer);
    work.cover(root);
    let near = root.blocks("provider").last();
    place(work, root, "provider", &with_settings(new, &[("alias", syntax::quote(&outer.name))], text), near)?;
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
