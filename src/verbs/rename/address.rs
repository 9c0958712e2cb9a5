//! Renames something that a module declares.

use super::labels::{relabel, respell};
use super::{State, crossing, interface};
use crate::reason::{Refusal, reason};
use crate::syntax::Node;
use crate::terraform::{Address, AddressKind, Module, RESERVED_VARIABLES, block, is_empty_provider};
use crate::verbs::builder::Edits;
use crate::verbs::{FixBuilder, Site};

pub(super) fn rename<'a>(
    fix: &mut FixBuilder<'a>,
    module: Module<'a>,
    old: &Address,
    to: &[String],
    state: Option<State>,
) -> Result<Option<Site<'a>>, Refusal> {
    let (target, new) = match to {
        [name] => (module, Address { name: name.clone(), ..old.clone() }),
        [kind, name] if old.kind == AddressKind::Provider && *kind == old.type_name => {
            (module, Address { name: name.clone(), ..old.clone() })
        }
        _ => {
            let anchor = fix.run.anchor.map_or(module, |id| fix.overlay.module(id));
            anchor.resolve(&to.join(".")).ok_or_else(|| {
                reason!(
                    "`",
                    to.join("."),
                    "` is not an address in this module or in one that it calls from this repository"
                )
            })?
        }
    };
    if (target, &new) == (module, old) {
        return Ok(None);
    }
    check(target, old, &new, state)?;
    fix.claim(target, &new);
    fix.effects.retired.push(old.reference());
    if target != module {
        crossing::cross(fix, module, old, target, &new)?;
    } else {
        let state =
            matches!(old.kind, AddressKind::Resource | AddressKind::Module).then(|| state.unwrap_or(State::Move));
        state.map_or(Ok(()), |state| state.check(fix, module, old))?;
        within_module(fix, module, old, &new)?;
        state.map_or(Ok(()), |state| state.record(fix, module, old, &new))?;
    }
    Ok(target.locate(&new).map(|block| Site::of_scope(target, block)))
}

fn check(target: Module<'_>, old: &Address, new: &Address, state: Option<State>) -> Result<(), Refusal> {
    let is_provider = old.kind == AddressKind::Provider;
    Err(match target.locate(new) {
        _ if old.kind != new.kind => reason!("`{old}` and `{new}` are not the same kind of thing"),
        Some(taken) => reason!("`{new}` is declared already, at ", taken),
        None if is_provider && (old.type_name != new.type_name || old.name.is_empty() || new.name.is_empty()) => {
            "only a provider's alias can be renamed".into()
        }
        None if old.type_name != new.type_name && old.kind == AddressKind::Resource && state.is_none() => {
            "few providers can move state between types, so this takes a codemod that says what `state` is to do".into()
        }
        None if new.kind == AddressKind::Variable && RESERVED_VARIABLES.contains(&new.name.as_str()) => {
            reason!("a variable cannot be named `", new.name, "`")
        }
        // A reference to nothing would come to mean this.
        None => {
            return target
                .references(new)
                .first()
                .map_or(Ok(()), |used| Err(reason!("`{new}` is used already, at ", *used)));
        }
    })
}

fn within_module<'a>(
    fix: &mut FixBuilder<'a>,
    module: Module<'a>,
    old: &Address,
    new: &Address,
) -> Result<(), Refusal> {
    let mut edits = Edits::default();
    module.declarations(old).into_iter().for_each(|declaration| relabel(&mut edits, declaration, new));
    for used in module.references(old).into_iter().chain(module.test_references(old)) {
        respell(&mut edits, used, new);
    }
    match old.kind {
        AddressKind::Variable => interface::variable(fix, &mut edits, module, &old.name, &new.name)?,
        AddressKind::Output => interface::output(fix, &mut edits, module, &old.name, &new.name)?,
        AddressKind::Provider => alias(fix, &mut edits, module, old, new),
        AddressKind::Local => {}
        _ => from_above(fix, &mut edits, module, old, new),
    }
    fix.apply(edits)
}

/// Callers name an alias in `providers`, and tests configure it.
fn alias<'a>(fix: &mut FixBuilder<'a>, edits: &mut Edits<'a>, module: Module<'a>, old: &Address, new: &Address) {
    let tests = module.test_blocks();
    let mut keys: Vec<_> =
        tests.iter().filter_map(|run| block::attribute(*run, "providers")).flat_map(block::items).collect();
    if module.declaration(old).is_none_or(is_empty_provider) {
        for call in module.callers() {
            fix.cover(call.caller);
            keys.extend(
                call.caller.find(call.block, &["providers"]).into_iter().filter_map(Node::value).flat_map(block::items),
            );
        }
        fix.assume_not_called(module, |caller, call| caller.attribute(call, "providers").is_some());
        fix.note("callers in other repositories must pass the new alias");
    }
    for key in keys
        .into_iter()
        .filter_map(|entry| entry.child(0))
        .filter(|key| Address::of_provider_reference(*key).as_ref() == Some(old))
    {
        respell(edits, key, new);
    }
    let configured = tests
        .into_iter()
        .filter(|block| matches!(block.name(), "provider" | "mock_provider") && block.label(0) == old.type_name);
    let aliases = configured
        .filter_map(|block| block::attribute(block, "alias"))
        .filter(|alias| alias.string().is_some_and(|alias| alias == old.name));
    aliases.for_each(|alias| edits.rename(alias, &new.name));
    fix.note("state names the old alias until the next apply, so apply this before removing any of its resources");
}

/// `import` blocks and test overrides reach into modules: `module.a.module.b.TYPE.NAME`.
fn from_above<'a>(fix: &mut FixBuilder<'a>, edits: &mut Edits<'a>, module: Module<'a>, old: &Address, new: &Address) {
    for above in module.transitive_callers().into_iter().skip(1) {
        for target in above.deep_targets() {
            let Some(step) = above.step_into(target, module, old) else { continue };
            fix.cover(above);
            respell(edits, step, new);
        }
    }
}
