//! `switch`: gives a single block a `count` of one or none, and keeps its readers valid with either.

mod absence;
mod gate;

use absence::Absence;
use gate::Gate;

use super::builder::Edits;
use super::instances::{Company, Destination, check_single, record, repeat};
use super::{FixBuilder, Site, replace};
use crate::pattern;
use crate::reason::{Refusal, reason};
use crate::syntax::{Code, Kind, Node, Slot};
use crate::terraform::flow::{self, Type};
use crate::terraform::reference::{self, Reference};
use crate::terraform::{Address, AddressKind, Key, Located, Module, UsageKind, block, usages};

pub(super) fn switch<'a>(fix: &mut FixBuilder<'a>, site: &Site<'a>, when: &str) -> Result<(), Refusal> {
    let module = site.module;
    let (block, address) = site.declaration()?;
    let when = fix.overlay.fragment(when).ok_or_else(|| reason!("`{when}` is not a valid expression"))?.peeled();
    let gate = Gate { module, when };
    let count = module.attribute(block, "count").and_then(|count| count.peeled().as_conditional());
    if count.is_some_and(|count| pattern::same(when, count.condition) && count.arms().map(Node::text) == ["1", "0"]) {
        return Ok(());
    }
    check_single(fix, module, &address)?;
    check_condition(fix, module, &address, when)?;

    let instance = Destination { address: address.clone(), key: Key::Index(0) };
    drop_guards(fix, block, gate)?;
    index_usages(fix, gate, &instance)?;
    repeat(fix, block, &address.name, &format!("count = {}", gate::choice(Code::of(when), "1", "0").fit(Slot::VALUE)))?;
    Absence::guard_readers(fix, gate, &address)?;
    record(fix, module, &address, &[instance.move_from(&address)])
}

fn check_condition<'a>(
    fix: &mut FixBuilder<'a>,
    module: Module<'a>,
    address: &Address,
    when: Node<'a>,
) -> Result<(), Refusal> {
    let text = when.text();
    for name in when.descendants().filter(|node| node.kind() == Kind::Variable) {
        let is_known = match Reference::at(name) {
            Some(used) => module.declaration(&used.address).is_some(),
            None => matches!(name.text(), "terraform" | "path") || reference::binder(name).is_some(),
        };
        if !is_known {
            let used = Reference::at(name).map_or(name, |used| used.node);
            return Err(reason!("`", used.text(), "` is not declared in ", module.described(), "; declare it first"));
        }
    }
    if !matches!(module.type_of(when), Type::Bool | Type::String | Type::Any) {
        return Err(reason!("`{text}` is not true or false; give a condition, such as `var.enabled`"));
    }
    if flow::needs(module, when, address) {
        return Err(reason!("`{text}` depends on `{address}` itself; give a condition that does not"));
    }
    if !flow::resources_behind(vec![Located { module, node: when }]).is_empty() {
        fix.assume(reason!("`{text}`, which depends on a resource, is always known before the apply"));
    }

    let routes = module.routes().unwrap_or_default();
    let mut is_surely_on = !routes.is_empty();
    for route in routes {
        for environment in route.root().environments().iter() {
            match route.presumed(when, environment) {
                value if value.truth() == Some(true) => {}
                value if value.truth() == Some(false) => {
                    let root = route.root().described();
                    fix.assume(reason!("`{address}` is meant to go from {root}, where `{text}` is false"));
                }
                pattern::Value::Unknown => is_surely_on = false,
                _ => return Err(reason!("`{text}` is neither true nor false for ", route.root().described())),
            }
        }
    }
    if !is_surely_on {
        fix.assume(reason!("`{text}`, whose value tfmod cannot see, is true wherever `{address}` should stay"));
    }
    Ok(())
}

/// Inside the block the switch is on, so `WHEN ? a.b[0].id : null` needs no test there.
fn drop_guards<'a>(fix: &mut FixBuilder<'a>, block: Node<'a>, gate: Gate<'a>) -> Result<(), Refusal> {
    let mut edits = Edits::default();
    for value in block.descendants().filter(|item| item.parent_block().is_some()).filter_map(Node::value) {
        if let Some(choice) = value.as_conditional()
            && choice.if_false.kind() == Kind::Null
            && pattern::same(gate.when, choice.condition)
            && value.document().comments_in(value.span()).is_empty()
            && !gate.is_sensitive()
        {
            edits.replace(value, Code::of(choice.if_true).fit(Slot::of(value)));
        }
    }
    fix.apply(edits)
}

fn index_usages<'a>(fix: &mut FixBuilder<'a>, gate: Gate<'a>, instance: &Destination) -> Result<(), Refusal> {
    let address = &instance.address;
    let mut edits = Edits::default();
    for usage in fix.assume_complete(usages(gate.module, address)) {
        let used = usage.node;
        let is_value = matches!(usage.kind, UsageKind::Value | UsageKind::TestValue);
        // A splat made a list of one out of the block, and now finds one.
        if is_value && used.next_step().is_some_and(|step| step.kind().is_splat()) {
            continue;
        }
        if matches!(usage.kind, UsageKind::Value)
            && !gate.covers(used)
            && let Some((list, code)) = list_without(used, address)
        {
            replace::expression(fix, &mut edits, list, code);
            continue;
        }
        if matches!(usage.kind, UsageKind::Trigger) && !gate.covers(used) {
            fix.assume(reason!("you give the block at ", used, " the same switch, since a trigger must exist"));
        }
        if matches!(usage.kind, UsageKind::ImportTarget) {
            fix.note(reason!("remove the `import` block at ", used, " before the switch is first turned off"));
        }
        instance.redirect_usage(fix, &mut edits, usage, Company::Alone)?;
    }
    fix.apply(edits)
}

/// A list that is the argument of a resource loses the element, since providers take no null there.
///
/// ```hcl
/// security_groups = [var.shared, a.b.id]      # concat([var.shared], a.b[*].id)
/// ```
fn list_without<'a>(used: Node<'a>, address: &Address) -> Option<(Node<'a>, String)> {
    let read = used.following_steps().last()?;
    let element = read.with_wrappers();
    let list = element.parent().filter(|list| list.kind() == Kind::List)?;
    let is_argument = block::enclosing_argument(list).is_some_and(|(argument, _)| argument.value() == Some(list));
    // A splat of a call waits for all of its module, which may make a cycle.
    let is_plain = address.kind != AddressKind::Module
        && matches!(list.top().name(), "resource" | "data" | "module")
        && used.following_steps().all(|step| step.kind() == Kind::GetAttr)
        && Reference::within(list).filter(|other| other.address == *address).count() == 1
        && list.document().comments_in(list.span()).is_empty();
    if !is_argument || !is_plain {
        return None;
    }
    let splat = format!("{}[*]{}", used.text(), &read.text()[used.text().len()..]);
    let written = |elements: Vec<Node<'a>>| {
        let texts: Vec<_> = elements.into_iter().map(|own| Code::of(own).fit(Slot::ARGUMENT)).collect();
        (!texts.is_empty()).then(|| format!("[{}]", texts.join(", ")))
    };
    let before = written(list.children().take_while(|other| *other != element).collect());
    let after = written(list.children().skip_while(|other| *other != element).skip(1).collect());
    let parts: Vec<_> = [before, Some(splat), after].into_iter().flatten().collect();
    Some((list, if parts.len() == 1 { parts.concat() } else { format!("concat({})", parts.join(", ")) }))
}
