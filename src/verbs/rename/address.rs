//! Renames something that a module declares.

use super::State;
use super::labels::{relabel, rename_usages};
use crate::reason::{Refusal, reason};
use crate::terraform::{Address, AddressKind, Module, RESERVED_VARIABLES, Usage, flow, is_empty_provider, usages};
use crate::verbs::builder::Edits;
use crate::verbs::free_name::check_free;
use crate::verbs::{FixBuilder, Site, restructure};

pub(super) fn rename<'a>(
    fix: &mut FixBuilder<'a>,
    module: Module<'a>,
    old: &Address,
    to: &[String],
    state: Option<State>,
) -> Result<Option<Site<'a>>, Refusal> {
    let (target, new) = destination(fix, module, old, to)?;
    if target == module && new == *old {
        return Ok(None);
    }
    check_new_address(old, &new, state)?;
    check_free(fix, target, &new)?;
    fix.claim(target, &new);
    fix.effects.retired.push(old.reference());
    if target != module {
        restructure::move_one(fix, module, old, target, &new)?;
    } else if matches!(old.kind, AddressKind::Resource | AddressKind::Module) {
        let state = state.unwrap_or(State::Move);
        state.check(fix, module, old)?;
        if state == State::Move && old.type_name != new.type_name {
            assume_not_used_whole(fix, module, old);
        }
        if old.type_name != new.type_name {
            assume_not_mocked(fix, module, old, &new);
        }
        within_module(fix, module, old, &new)?;
        state.record(fix, module, old, &new)?;
    } else {
        within_module(fix, module, old, &new)?;
    }
    Ok(target.locate(&new).map(|block| Site::of_scope(target, block)))
}

/// `to` is a new name, or a whole address in the terms of the module that the user is in.
fn destination<'a>(
    fix: &FixBuilder<'a>,
    module: Module<'a>,
    old: &Address,
    to: &[String],
) -> Result<(Module<'a>, Address), Refusal> {
    match to {
        [name] => Ok((module, Address { name: name.clone(), ..old.clone() })),
        [provider, alias] if old.kind == AddressKind::Provider && *provider == old.type_name => {
            Ok((module, Address { name: alias.clone(), ..old.clone() }))
        }
        _ => {
            let anchor = fix.run.anchor.map_or(module, |id| fix.overlay.module(id));
            let path = to.join(".");
            anchor.resolve(&path).ok_or_else(|| {
                reason!("`{path}` is not an address in this module or in one that it calls from this repository")
            })
        }
    }
}

fn check_new_address(old: &Address, new: &Address, state: Option<State>) -> Result<(), Refusal> {
    if old.kind != new.kind {
        return Err(reason!(
            "`{old}` and `{new}` are not the same kind of thing; \
             a variable stays a variable, a resource a resource, and so on"
        ));
    }
    let changes_type = old.type_name != new.type_name;
    match old.kind {
        AddressKind::Provider if changes_type || old.name.is_empty() || new.name.is_empty() => {
            Err("only a provider's alias can be renamed".into())
        }
        AddressKind::Resource if changes_type && state.is_none() => {
            Err("few providers can move state between types, so this takes a codemod \
                 that says what `state` is to do; see `state` in the language reference"
                .into())
        }
        AddressKind::Variable if RESERVED_VARIABLES.contains(&new.name.as_str()) => {
            Err(reason!("a variable cannot be named `", new.name, "`, which Terraform reserves; choose another name"))
        }
        _ => Ok(()),
    }
}

/// Another type has other attributes, so the object as a whole is no longer the same value.
fn assume_not_used_whole<'a>(fix: &mut FixBuilder<'a>, module: Module<'a>, old: &Address) {
    let Some(block) = module.declaration(old) else { return };
    // Any attribute leaves sight wherever the whole object does.
    flow::readers(module, block, &["id"]).seen(|mut unseen| {
        if let Some(place) = unseen.assumption.places_mut().next() {
            fix.assume(reason!(
                "what takes `{old}` as a whole at ",
                *place,
                " still works with the attributes of the new type"
            ));
        }
    });
}

/// A test's mock is for one type of one provider, and does not apply to another.
fn assume_not_mocked<'a>(fix: &mut FixBuilder<'a>, module: Module<'a>, old: &Address, new: &Address) {
    let provider = old.default_provider();
    let changes_provider = provider != new.default_provider();
    let mut mocks = module.stubs(old);
    mocks.retain(|stub| changes_provider || stub.name().starts_with("mock_"));
    if changes_provider && mocks.is_empty() {
        let tests = module.transitive_callers().into_iter().flat_map(Module::test_blocks);
        mocks.extend(tests.filter(|test| test.name() == "mock_provider" && test.label(0) == provider.type_name));
    }
    if let Some(mock) = mocks.first() {
        fix.assume(reason!("you change the mock at ", *mock, " to suit `", new.type_name, "`"));
    }
}

fn within_module<'a>(
    fix: &mut FixBuilder<'a>,
    module: Module<'a>,
    old: &Address,
    new: &Address,
) -> Result<(), Refusal> {
    let mut edits = Edits::default();
    for declaration in module.declarations(old) {
        relabel(&mut edits, declaration, new);
    }
    let users = usages(module, old);
    let is_read_from_state = users.any(Usage::is_read_from_state) == Some(true);
    rename_usages(fix, &mut edits, users, new)?;
    let name = &old.name;
    match old.kind {
        AddressKind::Variable => {
            fix.note(format!(
                "tfmod cannot see callers in other repositories, `TF_VAR_{name}`, `-var` flags or workspace variables"
            ));
        }
        AddressKind::Output => {
            fix.note(format!("tfmod cannot see what reads `{name}` in other repositories, or with `terraform output`"));
            if is_read_from_state {
                fix.note(format!("apply {} before you plan what reads its outputs from its state", module.described()));
            }
        }
        AddressKind::Provider => {
            if module.declaration(old).is_none_or(is_empty_provider) {
                fix.note("callers in other repositories must pass the new alias");
            }
            fix.note(
                "state names the old alias until the next apply, so apply this before removing any of its resources",
            );
        }
        _ => {}
    }
    fix.apply(edits)
}
