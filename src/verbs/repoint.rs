//! `repoint`: gives a resource a provider configuration that differs from its own in some settings only.
//!
//! With the setting `region = "us-east-1"` and the alias `east`:
//!
//! ```hcl
//! provider "aws" {                           # provider "aws" {
//!   profile = "prod"                         #   alias   = "east"
//!   region  = "eu-west-1"                    #   profile = "prod"
//! }                                          #   region  = "us-east-1"
//!                                            # }
//! resource "aws_acm_certificate" "a" {}      # gets `provider = aws.east`
//! ```

use super::ensure::ensure_text;
use super::hoist::with_settings;
use super::placement::place;
use super::{FixBuilder, Site, wire};
use crate::pattern::{self, Filler, Pattern, Value};
use crate::reason::{Refusal, reason};
use crate::syntax::{self, Node, Slot, edit};
use crate::terraform::{Address, AddressKind, Module, Route, block, same_settings};
use crate::text::Edit;

/// An argument that the new configuration must have.
struct Setting<'a> {
    name: &'a str,
    value: Node<'a>,
}

pub(super) fn repoint<'a>(
    fix: &mut FixBuilder<'a>,
    site: &Site<'a>,
    template: &'a Pattern,
    alias: &str,
    filler: &Filler<'_, 'a>,
) -> Result<(), Refusal> {
    let module = site.module;
    let (resource, _) = site.declaration()?;
    let mut settings = Vec::new();
    for item in template.root().children() {
        let text = item.value().and_then(|value| filler.expression(value, Slot::VALUE).ok());
        let Some(value) = text.and_then(|text| fix.overlay.fragment(&text)) else {
            return Err("the settings are not all attributes with known values".into());
        };
        settings.push(Setting { name: item.name(), value });
    }
    let current = module.provider_of(resource).ok_or("this block has no provider")?;
    let routes = module.routes().ok_or("the module is reached in too many ways; make this change by hand")?;
    let fits_everywhere = |candidate: &Address| {
        routes.iter().all(|route| {
            route.configuration(candidate).is_some_and(|(owner, block)| fits(route, &current, &owner, block, &settings))
        })
    };
    let chosen = match configurations(module, &current).into_iter().find(fits_everywhere) {
        Some(found) => found,
        None => {
            let chosen = provide(fix, &routes, &current, alias, &settings)?;
            wire::wire(fix, module, &chosen)?;
            chosen
        }
    };
    let resource = fix.fresh(resource)?;
    let Some(&argument) = module.find(resource, &["provider"]).last() else {
        if chosen == current {
            return Ok(());
        }
        return ensure_text(fix, module, resource, &format!("provider = {}", chosen.reference()));
    };
    // The default needs no argument. But without the one in an override, that of the block beneath would count again.
    let default = Address::of(resource).map_or(current, |own| own.default_provider());
    if chosen == default && module.parts(resource).len() == 1 {
        return fix.edit(argument, edit::delete(&[argument]));
    }
    fix.edit(argument, argument.value().map(|value| Edit::replace(value.span(), chosen.reference())))
}

/// The configurations of one provider that a module can name, its default first.
fn configurations(module: Module<'_>, like: &Address) -> Vec<Address> {
    let mut found = vec![Address { name: String::new(), ..like.clone() }];
    found.extend(module.declared().map(|(address, _)| address));
    found.extend(module.received_aliases().into_iter().filter_map(Address::of_provider_reference));
    found.retain(|address| address.kind == AddressKind::Provider && address.type_name == like.type_name);
    found
}

/// Whether the provider block `candidate`, to which `owner` leads, is the route's `current` one but for `settings`.
fn fits<'a>(
    route: &Route<'a>,
    current: &Address,
    owner: &Route<'a>,
    candidate: Node<'a>,
    settings: &[Setting<'a>],
) -> bool {
    if owner.module.parts(candidate).len() != 1 {
        return false;
    }
    let names: Vec<_> = settings.iter().map(|setting| setting.name).collect();
    let is_otherwise_alike = match route.configuration(current) {
        // The same code may mean something else in another module.
        Some((current_owner, block)) => current_owner.module == owner.module && same_settings(block, candidate, &names),
        None => block::items(candidate).all(|item| item.name() == "alias" || names.contains(&item.name())),
    };
    let has_setting = |setting: &Setting<'a>| {
        let Some(value) = block::attribute(candidate, setting.name) else { return false };
        pattern::equal(&owner.constant(value), &pattern::literal(setting.value), &pattern::Nothing) == Some(true)
    };
    is_otherwise_alike && settings.iter().all(has_setting)
}

/// The part of `route` that leads to the module with the block for `provider`, or else to the root.
fn owner_of<'a>(route: &Route<'a>, provider: &Address) -> Route<'a> {
    match route.configuration(provider) {
        Some((owner, _)) => owner,
        None => Route { calls: Vec::new(), module: route.root() },
    }
}

/// Sees to it that every route has a fitting configuration under one alias, beside the current one.
fn provide<'a>(
    fix: &mut FixBuilder<'a>,
    routes: &[Route<'a>],
    current: &Address,
    alias: &str,
    settings: &[Setting<'a>],
) -> Result<Address, Refusal> {
    let owner_has = |route: &Route<'a>, address: &Address| {
        let owner = owner_of(route, current);
        owner.module.declaration(address).is_some_and(|block| fits(route, current, &owner, block, settings))
    };
    let known =
        routes.first().map(|route| configurations(owner_of(route, current).module, current)).unwrap_or_default();
    let reused = known.into_iter().find(|address| {
        !address.name.is_empty()
            && routes.iter().all(|route| route.module.locate(address).is_none() && owner_has(route, address))
    });
    let chosen = reused.unwrap_or_else(|| Address { name: alias.to_owned(), ..current.clone() });
    for route in routes {
        // Routes may share an owner, which then has the block from an earlier turn.
        if !owner_has(route, &chosen) {
            copy_configuration(fix, route, current, &chosen, settings)?;
        }
    }
    Ok(chosen)
}

/// Writes the block for `chosen`: a copy of the one for `current`, with the new settings.
fn copy_configuration<'a>(
    fix: &mut FixBuilder<'a>,
    route: &Route<'a>,
    current: &Address,
    chosen: &Address,
    settings: &[Setting<'a>],
) -> Result<(), Refusal> {
    let owner = owner_of(route, current).module;
    if let Some(taken) = owner.locate(chosen).or_else(|| route.module.locate(chosen)) {
        return Err(reason!("`", chosen.reference(), "` at ", taken, " has other settings; choose another alias"));
    }
    let original = route.configuration(current).map(|(_, block)| block);
    let can_copy = match original {
        Some(block) => !block.document().is_json() && owner.parts(block).len() <= 1,
        // A default without a block has no settings, unless Terragrunt generates some.
        None => current.name.is_empty() && owner.units().is_empty(),
    };
    if !can_copy {
        return Err(reason!(
            "the settings of `",
            current.reference(),
            "` in ",
            owner.described(),
            " are not in one block of HCL, so they cannot be copied; write the new provider block by hand"
        ));
    }
    let text = match original {
        Some(block) => block.text().to_owned(),
        None => format!("provider \"{}\" {{}}", current.type_name),
    };
    let copy = fix
        .overlay
        .items(&text)
        .and_then(|file| file.children().next())
        .ok_or("the provider block cannot be copied")?;
    let mut values = vec![("alias", syntax::quote(&chosen.name))];
    values.extend(settings.iter().map(|setting| (setting.name, setting.value.text().to_owned())));
    fix.claim(owner, chosen);
    fix.cover(owner);
    place(fix, owner, "provider", &with_settings(copy, &values, &text), original)
}

/// The value of `name` in a resource's aliased configuration, if that is all that tells it from
/// the default one on every route and the module can express it. `None` otherwise.
pub(crate) fn sole_difference<'a>(module: Module<'a>, resource: Node<'a>, name: &str) -> Option<Value<'a>> {
    let current = module.provider_of(resource).filter(|current| !current.name.is_empty())?;
    let mut values = Vec::new();
    for route in module.routes()? {
        values.push(difference_on(&route, &current, name)?);
    }
    let first = values.first()?;
    values.iter().all(|other| pattern::equal(first, other, &pattern::Nothing) == Some(true)).then(|| first.clone())
}

fn difference_on<'a>(route: &Route<'a>, aliased: &Address, name: &str) -> Option<Value<'a>> {
    let (owner, block) = route.configuration(aliased)?;
    let (default_owner, default_block) = route.configuration(&Address { name: String::new(), ..aliased.clone() })?;
    let value = block::attribute(block, name)?;
    let is_plain = |block| owner.module.parts(block).len() == 1 && block::attribute(block, "for_each").is_none();
    let is_sole_difference = owner.module == default_owner.module
        && is_plain(block)
        && is_plain(default_block)
        && same_settings(block, default_block, &[name]);
    if !is_sole_difference {
        return None;
    }
    if owner.module == route.module {
        return Some(Value::Code(value));
    }
    // The names of another module mean nothing here, so only a constant can be brought over.
    owner.constant(value).interpolated().map(Value::Text)
}
