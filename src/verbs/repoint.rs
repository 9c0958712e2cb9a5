//! `repoint`: gives a resource a provider configuration that differs from its own in some settings only.

use super::ensure::ensure_text;
use super::hoist::with_settings;
use super::placement::place;
use super::{FixBuilder, Site, wire};
use crate::pattern::{self, Filler, Pattern, Value};
use crate::reason::{Refusal, reason};
use crate::syntax::{self, Node, Slot, edit};
use crate::terraform::{Address, AddressKind, Module, Route, block, same_settings};
use crate::text::Edit;

type Settings<'s, 'a> = &'s [(&'a str, Node<'a>)];

pub(super) fn repoint<'a>(
    fix: &mut FixBuilder<'a>,
    site: &Site<'a>,
    template: &'a Pattern,
    alias: &str,
    filler: &Filler<'_, 'a>,
) -> Result<(), Refusal> {
    let (module, (resource, _)) = (site.module, site.declaration()?);
    let setting = |item: Node<'a>| {
        Some((item.name(), fix.overlay.fragment(&filler.expression(item.value()?, Slot::VALUE).ok()?)?))
    };
    let settings: Vec<_> = template
        .root()
        .children()
        .map(setting)
        .collect::<Option<_>>()
        .ok_or("the settings are not all attributes with known values")?;
    let current = module.provider_of(resource).ok_or("this block has no provider")?;
    let routes = module.routes().ok_or("the module is reached in too many ways")?;
    let fits_everywhere = |candidate: &Address| {
        routes.iter().all(|route| fits(route, &current, route.configuration(candidate), &settings))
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
    match module.find(resource, &["provider"]).last().copied() {
        Some(item)
            if chosen == Address::of(resource).map_or_else(|| current.clone(), |own| own.default_provider())
                && module.parts(resource).len() == 1 =>
        {
            fix.edit(item, edit::delete(&[item]))
        }
        Some(item) => fix.edit(item, item.value().map(|value| Edit::replace(value.span(), chosen.reference()))),
        None if chosen == current => Ok(()),
        None => ensure_text(fix, module, resource, &format!("provider = {}", chosen.reference())),
    }
}

/// The configurations of one provider that a module can name, its default first.
fn configurations(module: Module<'_>, like: &Address) -> Vec<Address> {
    let declared = module
        .declared()
        .map(|(address, _)| address)
        .chain(module.received_aliases().into_iter().filter_map(Address::of_provider_reference));
    std::iter::once(Address { name: String::new(), ..like.clone() })
        .chain(declared.filter(|address| address.kind == AddressKind::Provider && address.type_name == like.type_name))
        .collect()
}

/// Whether `candidate` is the route's `current` configuration, but for `settings`.
fn fits<'a>(
    route: &Route<'a>,
    current: &Address,
    candidate: Option<(Route<'a>, Node<'a>)>,
    settings: Settings<'_, 'a>,
) -> bool {
    let Some((place, block)) = candidate.filter(|(place, block)| place.module.parts(*block).len() == 1) else {
        return false;
    };
    let names: Vec<_> = settings.iter().map(|(name, _)| *name).collect();
    let has = |(name, wanted): &(&str, Node<'a>)| {
        block::attribute(block, name).is_some_and(|value| {
            pattern::equal(&place.constant(value), &pattern::literal(*wanted), &pattern::Nothing) == Some(true)
        })
    };
    let is_otherwise_alike = match route.configuration(current) {
        Some((own_place, own)) => own_place.module == place.module && same_settings(own, block, &names),
        None => block::items(block).all(|item| item.name() == "alias" || names.contains(&item.name())),
    };
    is_otherwise_alike && settings.iter().all(has)
}

/// Sees to it that every route has a fitting configuration under one alias, beside the current one.
fn provide<'a>(
    fix: &mut FixBuilder<'a>,
    routes: &[Route<'a>],
    current: &Address,
    alias: &str,
    settings: Settings<'_, 'a>,
) -> Result<Address, Refusal> {
    let home = |route: &Route<'a>| {
        route
            .configuration(current)
            .map_or_else(|| Route { calls: Vec::new(), module: route.root() }, |(place, _)| place)
    };
    let fits_at_home = |route: &Route<'a>, address: &Address| {
        fits(route, current, home(route).module.declaration(address).map(|block| (home(route), block)), settings)
    };
    let known = routes.first().map(|route| configurations(home(route).module, current)).unwrap_or_default();
    let reused = known.into_iter().find(|address| {
        !address.name.is_empty()
            && routes.iter().all(|route| route.module.locate(address).is_none() && fits_at_home(route, address))
    });
    let chosen = reused.unwrap_or_else(|| Address { name: alias.to_owned(), ..current.clone() });
    for route in routes.iter().filter(|route| !fits_at_home(route, &chosen)) {
        let owner = home(route).module;
        if let Some(taken) = owner.locate(&chosen).or_else(|| route.module.locate(&chosen)) {
            return Err(reason!("`", chosen.reference(), "` at ", taken, " has other settings; choose another alias"));
        }
        let original = route.configuration(current).map(|(_, block)| block);
        let is_unseen = original.is_none() && (!current.name.is_empty() || !owner.units().is_empty());
        if is_unseen || original.is_some_and(|block| block.document().is_json() || owner.parts(block).len() > 1) {
            return Err(reason!(
                "the settings of `",
                current.reference(),
                "` in ",
                owner.described(),
                " are not in one block of HCL, so they cannot be copied"
            ));
        }
        let text = original
            .map_or_else(|| format!("provider \"{}\" {{}}", current.type_name), |block| block.text().to_owned());
        let copy =
            fix.overlay.items(&text).and_then(|file| file.child(0)).ok_or("the provider block cannot be copied")?;
        let values = settings.iter().map(|(name, value)| (*name, value.text().to_owned()));
        let values: Vec<_> = std::iter::once(("alias", syntax::quote(&chosen.name))).chain(values).collect();
        fix.claim(owner, &chosen);
        fix.cover(owner);
        place(fix, owner, "provider", &with_settings(copy, &values, &text), original)?;
    }
    Ok(chosen)
}

/// The value of `name` in a resource's aliased configuration, if that is all that tells it from
/// the default one on every route and the module can express it. Null otherwise.
pub(crate) fn sole_difference<'a>(module: Module<'a>, resource: Node<'a>, name: &str) -> Option<Value<'a>> {
    let current = module.provider_of(resource).filter(|current| !current.name.is_empty())?;
    let default = Address { name: String::new(), ..current.clone() };
    let value = |route: &Route<'a>| {
        let ((place, block), (default_place, default)) =
            (route.configuration(&current)?, route.configuration(&default)?);
        let is_plain = |block| place.module.parts(block).len() == 1 && block::attribute(block, "for_each").is_none();
        let value = block::attribute(block, name).filter(|_| {
            place.module == default_place.module
                && is_plain(block)
                && is_plain(default)
                && same_settings(block, default, &[name])
        })?;
        if place.module == module {
            Some(Value::Code(value))
        } else {
            place.constant(value).interpolated().map(Value::Text)
        }
    };
    let values = module.routes()?.iter().map(value).collect::<Option<Vec<_>>>()?;
    let first = values.first()?;
    values.iter().all(|other| pattern::equal(first, other, &pattern::Nothing) == Some(true)).then(|| first.clone())
}
