//! Gives instances other keys, and makes single blocks into instances.

mod collection;
mod fit;
mod join;
mod key;
mod merge;
mod single;
mod table;
mod unify;

pub(super) use collection::takes_no_key;
pub(super) use merge::merge;
pub(super) use single::{Company, Destination, check_single, leads_inside, record, repeat};

use super::free_name::check_free;
use super::moves::{check_unrecorded, is_recorded};
use super::{FixBuilder, Site};
use crate::reason::{Refusal, reason};
use crate::syntax::{self, Node};
use crate::terraform::{Address, Instance, Key, Module, flow};

/// Renames the site's block, or one of its instances, where either address has a key.
pub(super) fn rename<'a>(fix: &mut FixBuilder<'a>, site: &Site<'a>, from: &str, to: &str) -> Result<(), Refusal> {
    let module = site.module;
    let (block, old) = site.declaration()?;
    let parse = |text| Instance::parse(text).ok_or_else(|| reason!("`{text}` is not ", Instance::FORM));
    let (from, to) = (parse(from)?, parse(to)?);
    let new = destination(fix, module, &old, to.block)?;
    match (from.key, to.key) {
        (None, Some(key)) => into_instance(fix, module, block, &old, &Destination { address: new, key }),
        (Some(Key::Text(from)), Some(Key::Text(to))) if new == old => key::rename(fix, module, &old, &from, &to),
        (Some(Key::Index(_)), _) if module.attribute(block, "count").is_none() => {
            Err(reason!("`{old}` has no `count`"))
        }
        (Some(Key::Index(_)), _) => {
            Err(reason!("the instances of `{old}` are numbered; `terraform/count-to-for-each` gives them all keys"))
        }
        (Some(_), Some(Key::Index(_))) => Err("the key of a `for_each` is a string, and needs quotes".into()),
        (Some(_), _) => Err(reason!("an instance cannot leave `{old}`; rename the whole block, or only the key")),
        (None, None) => Err("neither address has a key".into()),
    }
}

/// `to` is a new name, or a whole address in the terms of the module that the user is in.
fn destination<'a>(fix: &FixBuilder<'a>, module: Module<'a>, old: &Address, to: &str) -> Result<Address, Refusal> {
    if syntax::is_identifier(to) {
        return Ok(Address { name: to.to_owned(), ..old.clone() });
    }
    let anchor = fix.run.anchor.map_or(module, |id| fix.overlay.module(id));
    match anchor.resolve(to) {
        Some((target, _)) if target != module => {
            Err(reason!("`{to}` is in another module; move the block first, and then give it its key"))
        }
        Some((_, new)) if new.kind != old.kind || new.type_name != old.type_name => Err(reason!(
            "`{old}` and `{new}` are not the same kind of thing; \
             both must be resources of one type, or both module calls, and so on"
        )),
        Some((_, new)) => Ok(new),
        None => Err(reason!("`{to}` is not an address in this module or in one that it calls from this repository")),
    }
}

fn into_instance<'a>(
    fix: &mut FixBuilder<'a>,
    module: Module<'a>,
    block: Node<'a>,
    old: &Address,
    to: &Destination,
) -> Result<(), Refusal> {
    if to.address == *old && is_done(module, block, to) {
        return Ok(());
    }
    check_single(fix, module, old)?;
    if to.address != *old {
        if module.declaration(&to.address).is_some() {
            return join::join(fix, module, old, to);
        }
        take_name(fix, module, &to.address)?;
    }
    let setting = match &to.key {
        Key::Text(key) => format!("for_each = toset([{}])", syntax::quote(key)),
        Key::Index(0) => "count = 1".to_owned(),
        Key::Index(_) => return Err("a block that gains `count` has one instance, whose index is 0".into()),
    };
    to.redirect(fix, module, old, Company::Alone)?;
    repeat(fix, block, &to.address.name, &setting)?;
    record(fix, module, &to.address, &[to.move_from(old)])
}

/// Whether a block has been given this key already. A data source has no `moved` block to show for it.
fn is_done<'a>(module: Module<'a>, block: Node<'a>, to: &Destination) -> bool {
    if single::has_state(&to.address) {
        return module.is_repeated(block) && is_recorded(module, &to.move_from(&to.address));
    }
    match &to.key {
        Key::Text(key) => module
            .attribute(block, "for_each")
            .is_some_and(|for_each| flow::instance_keys(module, for_each).has_somewhere(key)),
        Key::Index(_) => module.attribute(block, "count").is_some_and(|count| count.text() == "1"),
    }
}

fn take_name<'a>(fix: &mut FixBuilder<'a>, module: Module<'a>, new: &Address) -> Result<(), Refusal> {
    check_free(fix, module, new)?;
    fix.claim(module, new);
    check_unrecorded(fix, module, &new.reference())
}
