//! `prune`: deletes a declaration that nothing reads, with the arguments and keys that set it.

use super::delete::delete;
use super::{FixBuilder, Site, Subject};
use crate::reason::{Reason, Refusal, reason};
use crate::syntax::{Kind, Node};
use crate::terraform::{Address, AddressKind, Module, Usage, UsageKind, block, is_secret, usages};

pub(super) fn prune<'a>(fix: &mut FixBuilder<'a>, site: &Site<'a>) -> Result<(), Refusal> {
    let module = site.module;
    let (item, address) = site.declaration()?;
    if address.kind == AddressKind::Variable {
        delete_setters(fix, module, &address)?;
    }
    let item = fix.fresh(item)?;
    let holder = item.parent_block();
    delete_item(fix, module, item)?;
    match holder {
        Some(locals) if address.kind == AddressKind::Local => delete_if_empty(fix, module, locals),
        _ => Ok(()),
    }
}

fn delete_item<'a>(fix: &mut FixBuilder<'a>, module: Module<'a>, item: Node<'a>) -> Result<(), Refusal> {
    delete(fix, &Site { module, scope: block::holder(item), subject: Subject::Match(item) })
}

fn delete_if_empty<'a>(fix: &mut FixBuilder<'a>, module: Module<'a>, block: Node<'a>) -> Result<(), Refusal> {
    let block = fix.fresh(block)?;
    if block::items(block).next().is_some() || !block.document().comments_in(block.span()).is_empty() {
        return Ok(());
    }
    delete_item(fix, module, block)
}

fn delete_setters<'a>(fix: &mut FixBuilder<'a>, module: Module<'a>, variable: &Address) -> Result<(), Refusal> {
    let name = &variable.name;
    let mut setters = fix.assume_complete(usages(module, variable));
    setters.retain(|usage| usage.kind.only_sets());
    if !setters.is_empty() {
        let places = Reason::list(setters.iter().map(|usage| usage.node));
        fix.assume(reason!("the value for `{name}` at ", places, " is not meant to have any effect"));
    } else if module.is_run_directly() || module.is_published() {
        fix.assume(format!("nothing outside this repository sets `{name}`, such as a caller or a `-var` flag"));
    } else if let Some(path) = module.fetched_by() {
        fix.assume(reason!("the remote source in {path} is not this module, or `{name}` is not set there"));
    }
    // Terragrunt code that reads a key needs it, whatever becomes of the variable.
    let is_key_read = setters.iter().any(|usage| matches!(usage.kind, UsageKind::KeyRead(_)));
    for Usage { module: writer, node, kind } in setters {
        let stays = matches!(kind, UsageKind::Shared(_) | UsageKind::KeyRead(_))
            || (is_key_read && (matches!(kind, UsageKind::UnitInput) || node.value().is_some_and(is_secret)))
            || !fix.overlay.is_shared(node.document());
        // A linked file is met once for each module that has it.
        let Some(node) = fix.overlay.refresh(node).filter(|node| !stays && is_setting(*node, name)) else { continue };
        fix.cover(writer);
        delete_item(fix, writer, node)?;
    }
    Ok(())
}

fn is_setting(item: Node<'_>, name: &str) -> bool {
    if item.kind() == Kind::Block { item.label(0) == name } else { item.name() == name }
}
