//! `hoist`: moves a child's provider block to its roots, and passes it back down.
//!
//! ```hcl
//! # Before, in the child           # After, in the root
//! provider "aws" {                 provider "aws" {
//!   region = var.region              alias  = "app"
//! }                                  region = "eu-west-1"
//!                                  }
//!                                  module "app" { providers = { aws = aws.app } }
//! ```

use super::declare::require_provider;
use super::placement::place;
use super::{FixBuilder, Site, wire};
use crate::reason::{Refusal, reason};
use crate::syntax::{self, Node, Slot, edit};
use crate::terraform::{Address, AddressKind, Call, Module, Route, block, is_empty_provider, same_settings};
use crate::text::{Edit, Patch, Span};

/// A call of the module, and the configuration that it is to pass.
struct Passing<'a> {
    call: Call<'a>,
    outer: Address,
}

pub(super) fn hoist<'a>(fix: &mut FixBuilder<'a>, site: &Site<'a>) -> Result<(), Refusal> {
    let module = site.module;
    let (block, provider) = site.declaration()?;
    check(module, block, &provider)?;
    fix.assume_no_other_caller(module);
    let routes = module.routes().ok_or("the module is reached in too many ways; move the block by hand")?;
    let texts = routes.iter().map(|route| restated(route, block)).collect::<Result<Vec<_>, Refusal>>()?;
    fix.edit(block, edit::cut(&[block]))?;
    let mut passings: Vec<Passing<'a>> = Vec::new();
    for (route, text) in routes.iter().zip(texts) {
        let Some(&call) = route.calls.last() else { continue };
        let outer = configure_root(fix, route, &provider, &text, call.name())?;
        match passings.iter().find(|known| known.call.block == call.block && known.call.caller == call.caller) {
            Some(known) if known.outer != outer => {
                return Err(reason!(
                    call.shown(),
                    " needs different settings on the ways that lead to it from the roots; move the block by hand"
                ));
            }
            Some(_) => {}
            None => passings.push(Passing { call, outer }),
        }
    }
    if !provider.name.is_empty() {
        wire::receive(fix, module, &provider)?;
    } else if !module.requirements().iter().any(|entry| entry.name() == provider.type_name) {
        require_provider(fix, module, &provider.type_name, &module.provider_source(&provider.type_name), "")?;
    }
    for Passing { call, outer } in &passings {
        wire::pass(fix, Call { block: fix.fresh(call.block)?, ..*call }, &provider, outer)?;
        wire::wire(fix, call.caller, outer)?;
    }
    fix.note("apply this before you remove a call of the module: state names the old provider block until then");
    Ok(())
}

fn check<'a>(module: Module<'a>, block: Node<'a>, provider: &Address) -> Result<(), Refusal> {
    let passing = module.callers().into_iter().find(|call| call.passed(provider).is_some());
    let units = module.units();
    if provider.kind != AddressKind::Provider {
        return Err("only a provider block can be hoisted".into());
    }
    if module.is_applied() {
        return Err(reason!(
            module.shown(),
            " is also applied by itself, and needs the block for that; \
             to hoist it, give that state a root of its own first"
        ));
    }
    if let Some(unit) = units.first() {
        return Err(reason!(
            "the Terragrunt unit ",
            unit.folder.shown(),
            " runs this module as a root, and needs the block for that"
        ));
    }
    if let Some(call) = passing {
        return Err(reason!(call.shown(), " passes a configuration of this name as well; keep one of the two"));
    }
    if module.declarations(provider).len() > 1 {
        return Err("the block is declared in several files; merge them first".into());
    }
    if block::attribute(block, "version").is_some() {
        return Err("the block has a `version`; run `tfmod apply -c modernize` first".into());
    }
    if block::attribute(block, "for_each").is_some() {
        return Err("the block has several instances (`for_each`); move it by hand".into());
    }
    Ok(())
}

/// The block with its comments, in the terms of the route's root.
fn restated<'a>(route: &Route<'a>, block: Node<'a>) -> Result<String, Refusal> {
    let whole = edit::extent(block);
    let is_argument_value =
        |node: &Node<'a>| block::enclosing_argument(*node).is_some_and(|(argument, _)| argument.value() == Some(*node));
    let mut edits = Vec::new();
    for value in block.descendants().filter(is_argument_value) {
        let code = route.restate(value).map_err(|name| {
            reason!(
                "the value at ",
                value,
                " uses {name}, which ",
                route.root().described(),
                " cannot express; move the block by hand"
            )
        })?;
        let within_block = Span::new(value.span().start - whole.start, value.span().end - whole.start);
        edits.push(Edit::replace(within_block, code.fit(Slot::VALUE)));
    }
    Ok(Patch::new(edits).unwrap_or_default().apply(whole.of(block.document().text())))
}

/// Finds or writes the root's block with these settings, and returns its address there.
fn configure_root<'a>(
    fix: &mut FixBuilder<'a>,
    route: &Route<'a>,
    provider: &Address,
    text: &str,
    call_name: &str,
) -> Result<Address, Refusal> {
    let root = route.root();
    let new =
        fix.overlay.items(text).and_then(|file| file.children().next()).ok_or("the restated block is not valid")?;
    let source = route.module.provider_source(&provider.type_name);
    if root.provider_source(&provider.type_name) != source {
        if root.requirements().iter().any(|entry| entry.name() == provider.type_name) {
            return Err(reason!(
                "`",
                provider.type_name,
                "` is another provider in ",
                root.described(),
                "; give it the same source in both `required_providers`"
            ));
        }
        require_provider(fix, root, &provider.type_name, &source, "")?;
    }
    if let Some(found) = reusable(route, provider, new) {
        return Ok(found);
    }
    let outer = free_alias(route, provider, call_name).ok_or("no alias is free in the root; move the block by hand")?;
    fix.claim(root, &outer);
    fix.cover(root);
    let near = root.blocks("provider").last();
    place(fix, root, "provider", &with_settings(new, &[("alias", syntax::quote(&outer.name))], text), near)?;
    Ok(outer)
}

/// A configuration of the root that has the settings of `new` already.
fn reusable<'a>(route: &Route<'a>, provider: &Address, new: Node<'a>) -> Option<Address> {
    let root = route.root();
    let mut candidates = Vec::new();
    // The root's default is offered only to a module that the root calls itself.
    if !provider.name.is_empty() || route.calls.len() == 1 {
        candidates.push(provider.clone());
    }
    for (address, _) in root.declared() {
        if address.kind == AddressKind::Provider && address.type_name == provider.type_name && !address.name.is_empty()
        {
            candidates.push(address);
        }
    }
    candidates.into_iter().find(|address| {
        let [found] = root.declarations(address)[..] else { return false };
        same_settings(found, new, &[]) && !is_empty_provider(found) && can_pass_down(route, address)
    })
}

/// The block's own alias if that is free, and otherwise one that is named for the call.
fn free_alias(route: &Route<'_>, provider: &Address, call_name: &str) -> Option<Address> {
    let with_call = format!("{call_name}_{}", provider.name).trim_end_matches('_').to_owned();
    let numbered = (2..100).map(|number| format!("{call_name}_{number}"));
    for name in [provider.name.clone(), with_call].into_iter().chain(numbered) {
        let address = Address { name, ..provider.clone() };
        if !address.name.is_empty() && route.root().locate(&address).is_none() && can_pass_down(route, &address) {
            return Some(address);
        }
    }
    None
}

/// An alias must mean the same, or nothing yet, in the modules that it goes through.
fn can_pass_down(route: &Route<'_>, alias: &Address) -> bool {
    let mut between = route.calls.iter().skip(1).map(|call| call.caller);
    between.all(|module| {
        module.declaration(alias).is_none()
            && module.callers().iter().all(|call| call.passed(alias).is_none_or(|outer| outer == *alias))
    })
}

/// The text of a file that holds just `block`, with some of the block's attributes set.
pub(super) fn with_settings(block: Node<'_>, settings: &[(&str, String)], text: &str) -> String {
    let mut edits = Vec::new();
    let mut additions = edit::Additions::default();
    for (name, value) in settings {
        match block::attribute(block, name) {
            Some(old) => edits.push(Edit::replace(old.span(), value)),
            None if *name == "alias" => additions.leading.push(format!("{name} = {value}")),
            None => additions.attributes.push(format!("{name} = {value}")),
        }
    }
    if let Some(body) = block::outer_body(block) {
        edits.extend(edit::add(body, additions));
    }
    Patch::new(edits).unwrap_or_default().apply(text)
}
