//! `rekey`: turns `count` into `for_each`, and moves each instance to its key.

mod keys;

use keys::{Keys, element_of};

use super::builder::Edits;
use super::instances::{leads_inside, takes_no_key};
use super::moves::{Move, record_moves};
use super::{FixBuilder, Site, replace};
use crate::pattern;
use crate::reason::{Refusal, reason};
use crate::syntax::{self, Code, Node, Slot};
use crate::terraform::{Address, AddressKind, Limit, Located, Position, Usage, UsageKind, position, reference, usages};
use crate::text::{Edit, Span};

pub(super) fn rekey<'a>(fix: &mut FixBuilder<'a>, site: &Site<'a>, given: Vec<String>) -> Result<(), Refusal> {
    let module = site.module;
    let (block, address) = site.declaration()?;
    let parts = module.parts(block);
    let count = match module.find(block, &["count"])[..] {
        [] if module.is_repeated(block) => return Ok(()),
        [] => return Err(reason!("`{address}` has no `count`")),
        [count] if parts.len() == module.declarations(&address).len() => {
            count.as_attribute().ok_or("`count` is not an attribute")?
        }
        _ => return Err(reason!("`{address}` is declared in several files; merge them first")),
    };
    let indexes: Vec<_> = parts.iter().flat_map(|part| reference::uses_of(*part, "count", "index")).collect();
    let keys = Keys::choose(fix, module, count.value, &indexes, given)?;

    let mut edits = Edits::default();
    edits.replace(count.key, "for_each".to_owned());
    replace::expression(fix, &mut edits, count.value, keys.for_each.clone());
    for index in indexes {
        rewrite_index(&mut edits, &keys, index)?;
    }
    for usage in fix.assume_complete(usages(module, &address)) {
        rewrite_usage(fix, &mut edits, &keys, usage, &address)?;
    }
    fix.apply(edits)?;

    if matches!(address.kind, AddressKind::Resource | AddressKind::Module) {
        fix.needs_terraform(module, "1.1", "a `moved` block")?;
        let to_key = |(index, key): (usize, &String)| Move {
            from: format!("{address}[{index}]"),
            to: format!("{address}[{}]", syntax::quote(key)),
        };
        let moves: Vec<_> = keys.keys.iter().enumerate().map(to_key).collect();
        record_moves(fix, module, &moves, Some(block))?;
    }
    Ok(())
}

/// Keeps what a `count.index` in the block gives.
fn rewrite_index<'a>(edits: &mut Edits<'a>, keys: &Keys<'a>, index: Node<'a>) -> Result<(), Refusal> {
    if reference::binder_at(index, "each").is_some() {
        return Err(reason!("`each` means something else at ", index, "; rename that iterator first"));
    }
    match keys.set_of.and_then(|list| element_of(list, index)) {
        Some(element) => edits.replace(element, "each.key".to_owned()),
        None if position(index) == Position::Value(Limit::Anything) => edits.replace(index, "each.value".to_owned()),
        // A destroy provisioner knows the key alone.
        None if position(index) == Position::Value(Limit::OwnInstance) => {
            edits.replace(index, format!("{}[each.key]", keys.literal_indexes()));
        }
        None => {
            return Err(reason!(
                "the code at ",
                index,
                " needs the index, and may use only `each.key`; make this change by hand"
            ));
        }
    }
    Ok(())
}

/// Keeps what a use of the old list of instances gives.
fn rewrite_usage<'a>(
    fix: &mut FixBuilder<'a>,
    edits: &mut Edits<'a>,
    keys: &Keys<'a>,
    usage: Usage<'a>,
    address: &Address,
) -> Result<(), Refusal> {
    let used = usage.node;
    let usage_in = Located { module: usage.module, node: used };
    // The list of keys for an index that is computed, and whether the use wants the whole list as a value.
    let (order, is_value) = match usage.kind {
        UsageKind::MovedFrom | UsageKind::MovedTo if leads_inside(&usage) => (None, false),
        // These say what was, and the new `moved` blocks carry on from them.
        UsageKind::MovedFrom | UsageKind::MovedTo | UsageKind::Removed | UsageKind::RemovedFromInside => return Ok(()),
        UsageKind::Value => (Some(keys.order.clone()), true),
        UsageKind::TestValue => (None, true),
        UsageKind::ImportTarget => (Some(Code::term(keys.literal_list())), false),
        UsageKind::Trigger
        | UsageKind::ActionTrigger
        | UsageKind::DependsOn
        | UsageKind::TestTarget
        | UsageKind::ExpectedFailure => (None, false),
        UsageKind::Shared(reason) => return Err(reason),
        UsageKind::ProviderChoice
        | UsageKind::PassedProvider
        | UsageKind::TestProvider
        | UsageKind::Argument
        | UsageKind::ValueFile
        | UsageKind::TestVariable
        | UsageKind::TestDeclaration
        | UsageKind::KeyRead(_)
        | UsageKind::UnitInput
        | UsageKind::OutputRead(_)
        | UsageKind::StubbedOutput => return Err(takes_no_key(used)),
    };
    fix.cover(usage.module);
    let needs_constant = || reason!("the reference at ", used, " needs a constant key; make this change by hand");
    let Some((step, index)) = used.next_step().and_then(|step| Some((step, step.as_index()?))) else {
        let is_counted = used.parent().is_some_and(|call| call.function() == Some("length"));
        if !is_value || is_counted {
            return Ok(());
        }
        if converter(used).and_then(Node::function) == Some("toset") {
            return replace::transplant(fix, edits, used, Code::term(format!("values({address})")));
        }
        check_listed_column(fix, &usage_in, address);
        let order = order.ok_or_else(needs_constant)?.fit(Slot::ARGUMENT);
        return replace::transplant(fix, edits, used, Code::term(format!("[for key in {order} : {address}[key]]")));
    };
    let mut number = pattern::literal(index.key).interpolated().and_then(|number| number.parse::<usize>().ok());
    if let Some(setting) = keys.set_by_test {
        // The first instance has another key there.
        match usage.kind {
            UsageKind::Value => number = None,
            UsageKind::TestValue | UsageKind::TestTarget | UsageKind::Trigger | UsageKind::ExpectedFailure => {
                fix.assume(reason!("the key at ", used, " suits the list that the test sets at ", setting));
            }
            _ => {}
        }
    }
    match number {
        Some(number) => {
            let key = keys.keys.get(number).ok_or_else(|| {
                reason!(
                    "the reference at ",
                    used,
                    " is to an instance that has no key; correct its index, or give more keys with `--set keys=a,b`"
                )
            })?;
            edits.add(
                used,
                [Edit::replace(Span::new(used.span().end, step.span().end), format!("[{}]", syntax::quote(key)))],
            );
        }
        None => {
            let order = order.ok_or_else(needs_constant)?;
            replace::check_names(fix, &order, used)?;
            let Span { start, end } = index.key.span();
            edits.add(used, [Edit::insert(start, format!("{}[", order.fit(Slot::BASE))), Edit::insert(end, "]")]);
        }
    }
    Ok(())
}

/// The `toset` or `tolist` that takes `BLOCK[*].name`.
fn converter(block: Node<'_>) -> Option<Node<'_>> {
    let read = block.next_step().filter(|step| step.kind().is_splat())?.following_steps().last()?;
    read.with_wrappers().parent().filter(|call| matches!(call.function(), Some("tolist" | "toset")))
}

/// `terraform validate` knows nothing of `module.a[*].name`. But of the `for` that takes its place it may know the
/// length, and not the type. `join` and its like reject a collection that is made of that.
fn check_listed_column<'a>(fix: &mut FixBuilder<'a>, used: &Located<'a>, address: &Address) {
    let Located { module, node } = *used;
    let Some(list) = converter(node) else { return };
    let is_typed = |block| node.following_steps().last().is_some_and(|read| module.is_plain_string(block, read.name()));
    let is_handed_on = list.with_wrappers().parent().is_some_and(|outer| outer.as_call().is_some());
    if is_handed_on && !module.declaration(address).is_some_and(is_typed) {
        fix.assume(reason!("`terraform validate` still accepts what is done with the list at ", node));
    }
}
