//! Raises the constraints on a provider, or on Terraform.

use super::Raise;
use crate::reason::{FileRange, Refusal, reason};
use crate::syntax::{Node, edit};
use crate::terraform::{Constraint, FileKind, Module, Range, TERRAFORM, Version, block};
use crate::verbs::declare::require_provider;
use crate::verbs::{FixBuilder, Site};

/// The place to report a provider's bump at.
pub(in crate::verbs) fn constraint_of<'a>(module: Module<'a>, provider: &str) -> Option<Node<'a>> {
    if let Some(written) = module.constraints(provider).first() {
        return Some(*written);
    }
    let names = module.local_names(provider);
    let is_named = |name: &str| names.iter().any(|own| own == name);
    let users = module
        .declared()
        .filter(|(address, item)| is_named(&module.provider_of(*item).as_ref().unwrap_or(address).type_name));
    module.requirements().into_iter().filter(|entry| is_named(entry.name())).chain(users.map(|(_, item)| item)).next()
}

/// Why the module needs the bump, in words that are true at [`constraint_of`].
pub(in crate::verbs) fn problem(module: Module<'_>, provider: &str, to: &str) -> String {
    let subject =
        if provider == TERRAFORM { "`required_version`".to_owned() } else { format!("the constraint on {provider}") };
    let constraints = module.constraints(provider);
    let is_read = |value: &Node<'_>| value.peeled().string().is_some_and(|text| Constraint::parse(&text).is_some());
    if !unread_constraints(module, provider).is_empty() || !constraints.iter().all(is_read) {
        format!("{subject} may be below {to}")
    } else if constraints.is_empty() {
        format!("this module uses {provider} with no version constraint, so nothing requires {to}")
    } else {
        format!("{subject} is below {to}")
    }
}

/// Generated code that tfmod cannot read, and that may constrain the provider.
fn unread_constraints(module: Module<'_>, provider: &str) -> Vec<FileRange> {
    module.unread_code_with(&[if provider == TERRAFORM { "required_version" } else { "required_providers" }])
}

pub(in crate::verbs) fn provider<'a>(
    fix: &mut FixBuilder<'a>,
    site: &Site<'a>,
    provider: &str,
    to: &str,
    adds_floor: bool,
) -> Result<(), Refusal> {
    let module = site.module;
    let target = Version::parse(to).ok_or_else(|| reason!("`{to}` is not a version such as 6.2.0"))?;
    let floor = format!(">= {}", target.to_string().strip_suffix(".0").unwrap_or(&target.to_string()));
    let wanted = Constraint::parse(&floor).map_or_else(Range::any, |floor| floor.range());
    let mut raise = Raise { lifts_limits: fix.run.lifts_limits, ..Raise::default() };
    let constraints = module.constraints(provider);
    for value in constraints.iter().filter(|value| is_to_be_raised(**value, &wanted)) {
        if adds_floor {
            raise.floor(*value, to)?;
        } else {
            raise.constraint(*value, to)?;
        }
    }
    let unread = unread_constraints(module, provider);
    if let Some(place) = unread.first() {
        let assumption = reason!("the code that is generated at ", *place, " admits {to}");
        fix.effects.unsettled = Some(reason!("check that ", assumption));
        fix.assume(assumption);
    }
    let needs_floor = adds_floor
        && constraints.is_empty()
        && unread.is_empty()
        && module.is_module()
        && module.guaranteed(provider).satisfies(&wanted) != Some(true);
    let mut unconstrained = Vec::new();
    if needs_floor && provider != TERRAFORM {
        unconstrained = module.local_names(provider);
    } else if needs_floor && let Some(body) = module.blocks("terraform").next().and_then(block::outer_body) {
        let attributes = vec![format!("required_version = \"{floor}\"")];
        raise.edits.add(body, edit::add(body, edit::Additions { attributes, ..edit::Additions::default() }));
    }
    if raise.edits.is_empty() && unconstrained.is_empty() {
        return Ok(());
    }
    if let Some(site) = fix.run.held.get(&module.id) {
        return Err(reason!(
            "the version stays as it is until the finding at ",
            *site,
            " is resolved; resolve it, and run this again"
        ));
    }
    if let Some(relative) = left_behind(fix, site, provider, to, &wanted) {
        fix.assume(format!("the constraint of {}, which rules out {to}, is raised as well", relative.described()));
    }
    if let Some(assumption) = raise.assumption {
        fix.assume(assumption);
    }
    if site.scope.is_none() && fix.overlay.patches().is_empty() {
        // A bump that asks for a floor by itself is there to write it.
        fix.effects.only_adds_floor = !unconstrained.is_empty() && fix.run.codemods.len() > 1;
        fix.effects.raised_provider = Some(provider.to_owned());
    }
    fix.apply(raise.edits)?;
    for name in unconstrained {
        require_provider(fix, module, &name, &module.provider_source(&name), &format!("version = \"{floor}\""))?;
    }
    let is_locked_lower =
        |root: &Module<'a>| root.locked(provider).is_some_and(|locked| locked.satisfies(&wanted) != Some(true));
    if module.transitive_callers().iter().any(is_locked_lower) {
        fix.note("the lock file has an older version; run `terraform init -upgrade`");
    }
    Ok(())
}

/// Terragrunt's own constraint on Terraform serves many modules, and is left alone unless it is in the way.
fn is_to_be_raised(constraint: Node<'_>, wanted: &Range) -> bool {
    let admits_wanted = || Some(Constraint::parse(&constraint.string()?)?.range().satisfies(wanted) != Some(false));
    FileKind::of_document(constraint.document()) != FileKind::Terragrunt || admits_wanted() != Some(true)
}

/// A caller or callee that rules the version out, and that this run will not safely raise.
fn left_behind<'a>(
    fix: &FixBuilder<'a>,
    site: &Site<'a>,
    provider: &str,
    to: &str,
    wanted: &Range,
) -> Option<Module<'a>> {
    // A bump for the sake of one block raises no other module.
    let is_alone = site.scope.is_some();
    let module = site.module;
    let stays = |relative: &Module<'a>| {
        let is_out_of_reach =
            is_alone || !fix.run.folders.contains(&relative.id) || fix.run.held.contains_key(&relative.id);
        relative.constraints(provider).into_iter().filter_map(Node::string).any(|text| {
            let Some(constraint) = Constraint::parse(&text) else { return false };
            constraint.range().satisfies(wanted) == Some(false)
                && (is_out_of_reach
                    || constraint.raised(to).is_none_or(|raised| raised.lifts_cap && !fix.run.lifts_limits))
        })
    };
    let mut relatives = module.transitive_callers();
    relatives.extend(module.transitive_callees());
    if is_alone {
        for above in module.transitive_callers() {
            relatives.extend(above.transitive_callees());
        }
    }
    relatives.into_iter().filter(|relative| *relative != module).find(stays)
}

/// Sees to it that a module which states a version of Terraform states one that has a feature.
pub(in crate::verbs) fn guarantee_terraform<'a>(
    fix: &mut FixBuilder<'a>,
    module: Module<'a>,
    version: &str,
    feature: &str,
) -> Result<(), Refusal> {
    fix.needs_terraform(module, version, feature)?;
    let wanted = Constraint::parse(&format!(">= {version}")).map_or_else(Range::any, |floor| floor.range());
    let mut raise = Raise::default();
    if module.admitted(TERRAFORM).satisfies(&wanted).is_none() {
        for value in module.constraints(TERRAFORM).into_iter().filter(|value| !module.is_supplied(value.document())) {
            raise.floor(value, version)?;
        }
    }
    if !raise.edits.is_empty() {
        fix.note(format!("`required_version` is raised to {version}, which {feature} needs"));
    }
    fix.apply(raise.edits)
}
