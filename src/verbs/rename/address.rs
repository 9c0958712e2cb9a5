//! Renames something that a module declares.

use super::labels::{relabel, respell};
use super::{State, crossing, interface};
use crate::syntax::Node;
use crate::terraform::{Address, Category, Module, RESERVED_VARIABLES, block, is_empty_provider};
use crate::verbs::work::{Edits, at};
use crate::verbs::{Done, Site, Work};

pub(super) fn rename<'a>(
    work: &mut Work<'a>,
    module: Module<'a>,
    old: &Address,
    to: &[String],
    state: Option<State>,
) -> Done<Option<Site<'a>>> {
    let (target, new) = match to {
        [name] => (module, Address { name: name.clone(), ..old.clone() }),
        [kind, name] if old.category == Category::Provider && *kind == old.kind => {
            (module, Address { name: name.clone(), ..old.clone() })
        }
        _ => {
            let anchor = work.bounds.anchor.map_or(module, |id| work.view.module(id));
            anchor.resolve(&to.join(".")).ok_or_else(|| {
                format!(
                    "`{}` is not an address in this module or in one that it calls from this repository",
                    to.join(".")
                )
            })?
        }
    };
    if (target, &new) == (module, old) {
        return Ok(None);
    }
    check(target, old, &new, state)?;
    work.claim(target, &new);
    work.effects.retired.push(old.reference());
    if target != module {
        crossing::cross(work, module, old, target, &new)?;
    } else {
        let state = matches!(old.category, Category::Resource | Category::Module).then(|| state.unwrap_or(State::Move));
        state.map_or(Ok(()), |state| state.check(work, module, old))?;
        within_module(work, module, old, &new)?;
        state.map_or(Ok(()), |state| state.record(work, module, old, &new))?;
    }
    Ok(target.locate(&new).map(|block| Site::of_scope(target, block)))
}

fn check(target: Module<'_>, old: &Address, new: &Address, state: Option<State>) -> Done {
    let is_provider = old.category == Category::Provider;
    Err(match target.locate(new) {
        _ if old.category != new.category => format!("`{old}` and `{new}` are not the same kind of thing"),
        Some(taken) => format!("`{new}` is declared already, at {}", at(taken)),
        None if is_provider && (old.kind != new.kind || old.name.is_empty() || new.name.is_empty()) => {
            "only a provider's alias can be renamed".to_owned()
        }
        None if old.kind != new.kind && old.category == Category::Resource && state.is_none() => {
            "few providers can move state between types, so this takes a codemod that says what `state` is to do"
                .to_owned()
        }
        None if new.category == Category::Variable && RESERVED_VARIABLES.contains(&new.name.as_str()) => {
            format!("a variable cannot be named `{}`", new.name)
        }
        // A reference to nothing would come to mean this.
        None => {
            return target
                .references(new)
                .first()
                .map_or(Ok(()), |used| Err(format!("`{new}` is used already, at {}", at(*used))));
        }
    })
}

fn within_module<'a>(work: &mut Work<'a>, module: Module<'a>, old: &Address, new: &Address) -> Done {
    let mut edits = Edits::default();
    module.declarations(old).into_iter().for_each(|declaration| relabel(&mut edits, declaration, new));
    for used in module.references(old).into_iter().chain(module.test_references(old)) {
        respell(&mut edits, used, new);
    }
    match old.category {
        Category::Variable => interface::variable(work, &mut edits, module, &old.name, &new.name)?,
        Category::Output => interface::output(work, &mut edits, module, &old.name, &new.name)?,
        Category::Provider => alias(work, &mut edits, module, old, new),
        Category::Local => {}
        _ => from_above(work, &mut edits, module, old, new),
    }
    work.apply(edits)
}

/// Callers name an alias in `providers`, and tests configure it.
fn alias<'a>(work: &mut Work<'a>, edits: &mut Edits<'a>, module: Module<'a>, old: &Address, new: &Address) {
    let tests = module.test_blocks();
    let mut keys: Vec<_> =
        tests.iter().filter_map(|run| block::attribute(*run, "providers")).flat_map(block::items).collect();
    if module.declaration(old).is_none_or(is_empty_provider) {
        for call in module.callers() {
            work.cover(call.caller);
            keys.extend(
                call.caller.find(call.block, &["providers"]).into_iter().filter_map(Node::value).flat_map(block::items),
            );
        }
        work.doubt_calls(module, |caller, call| caller.attribute(call, "providers").is_some());
        work.note("callers in other repositories must pass the new alias");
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
        .filter(|block| matches!(block.name(), "provider" | "mock_provider") && block.label(0) == old.kind);
    let aliases = configured
        .filter_map(|block| block::attribute(block, "alias"))
        .filter(|alias| alias.string().is_some_and(|alias| alias == old.name));
    aliases.for_each(|alias| edits.rename(alias, &new.name));
    work.note("state names the old alias until the next apply, so apply this before removing any of its resources");
}

/// `import` blocks and test overrides reach into modules: `module.a.module.b.TYPE.NAME`.
fn from_above<'a>(work: &mut Work<'a>, edits: &mut Edits<'a>, module: Module<'a>, old: &Address, new: &Address) {
    for above in module.ancestry().into_iter().skip(1) {
        for target in above.deep_targets() {
            let Some(step) = above.step_into(target, module, old) else { continue };
            work.cover(above);
            respell(edits, step, new);
        }
    }
}
