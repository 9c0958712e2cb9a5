//! `rekey`: turns `count` into `for_each`, and moves each instance to its key.

use std::collections::BTreeSet;

use super::builder::Edits;
use super::moves::record_move;
use super::{FixBuilder, Site};
use crate::pattern::{self, Value};
use crate::reason::{Refusal, reason};
use crate::syntax::{self, Code, Kind, Node, Slot};
use crate::terraform::reference::{self, Reference};
use crate::terraform::{Address, AddressKind, Module, Route, block};
use crate::text::Edit;

/// How the instances are keyed.
struct Plan<'a> {
    keys: Vec<String>,
    for_each: String,
    /// The keys in the old order, as code.
    order: Code,
    /// The list whose elements are the keys, if `for_each` is a set of them. Otherwise `each.value` is the old index.
    set_of: Option<Node<'a>>,
}

pub(super) fn rekey<'a>(fix: &mut FixBuilder<'a>, site: &Site<'a>, keys: Vec<String>) -> Result<(), Refusal> {
    let (module, (block, address)) = (site.module, site.declaration()?);
    let count = match (&module.declarations(&address)[..], block::named(block, "count").next()) {
        (_, None) if block::attribute(block, "for_each").is_some() => return Ok(()),
        ([_], Some(count)) => count,
        (_, None) => return Err(reason!("`{address}` has no `count`")),
        _ => return Err(reason!("`{address}` is declared in several files; merge them first")),
    };
    let (name, value) = count.name_node().zip(count.value()).ok_or("`count` is not an attribute")?;
    let indexes = reference::uses_of(block, "count", "index");
    let plan = plan(fix, module, value, &indexes, keys)?;
    if plan.keys.iter().collect::<BTreeSet<_>>().len() < plan.keys.len() {
        return Err("two instances would have the same key".into());
    }
    let mut edits = Edits::default();
    edits.replace(name, "for_each".to_owned());
    super::replace::expression(fix, &mut edits, value, plan.for_each.clone());
    for index in indexes {
        if reference::binder_at(index, "each").is_some() {
            return Err(reason!("`each` means something else at ", index));
        }
        match plan.set_of.and_then(|list| element_of(list, index)) {
            Some(element) => edits.replace(element, "each.key".to_owned()),
            None if takes_key_only(index) => {
                return Err(reason!("the code at ", index, " needs the index, and may use only `each.key`"));
            }
            None => edits.replace(index, "each.value".to_owned()),
        }
    }
    let above = module.transitive_callers().into_iter().skip(1).flat_map(|above| {
        above
            .deep_targets()
            .into_iter()
            .filter_map(|target| above.step_into(target, module, &address))
            .collect::<Vec<_>>()
    });
    for used in module.references(&address).into_iter().chain(module.test_references(&address)).chain(above) {
        plan.reader(fix, &mut edits, used, &address)?;
    }
    fix.apply(edits)?;
    if matches!(address.kind, AddressKind::Resource | AddressKind::Module) {
        fix.needs_terraform(module, "1.1", "a `moved` block")?;
        let moves: Vec<_> = plan
            .keys
            .iter()
            .enumerate()
            .map(|(index, key)| (format!("{address}[{index}]"), format!("{address}[{}]", syntax::quote(key))))
            .collect();
        record_move(fix, module, &moves, Some(block))?;
    }
    Ok(())
}

fn takes_key_only(index: Node<'_>) -> bool {
    let runs_on_destroy =
        |block: Node<'_>| block::attribute(block, "when").is_some_and(|when| when.text().contains("destroy"));
    let mut provisioners = block::named(index.top(), "provisioner").filter(|block| runs_on_destroy(*block));
    let in_connection = index.ancestors().any(|outer| outer.name() == "connection");
    index.ancestors().any(|outer| outer.name() == "replace_triggered_by")
        || provisioners.any(|block| in_connection || block.contains(index))
}

/// The `LIST[count.index]` or `element(LIST, count.index)` that `index` is part of.
fn element_of<'a>(list: Node<'a>, index: Node<'a>) -> Option<Node<'a>> {
    let parent = index.with_wrappers().parent()?;
    let indexed = if parent.function() == Some("element") { parent.child(1) } else { parent.base() };
    indexed.filter(|indexed| pattern::same(*indexed, list)).map(|_| parent)
}

fn strings(value: &Value<'_>) -> Option<Vec<String>> {
    let Value::List(elements) = value else { return None };
    elements.iter().map(|element| element.text().map(str::to_owned)).collect()
}

/// The value that an expression has on every route, and whether that rests on the roots' own tfvars and defaults.
fn settled<'a>(module: Module<'a>, expression: Node<'a>) -> Option<(Value<'a>, bool)> {
    let routes = module.routes()?;
    let agreed = |value: &dyn Fn(&Route<'a>) -> Value<'a>| {
        let values: Vec<_> = routes.iter().map(value).collect();
        let spelled: BTreeSet<_> = values.iter().map(|value| value.code().map(|code| code.text)).collect();
        values.into_iter().next().filter(|_| spelled.len() == 1 && !spelled.contains(&None))
    };
    agreed(&|route| route.constant(expression))
        .map(|value| (value, false))
        .or_else(|| Some((agreed(&|route| route.presumed(expression))?, true)))
}

fn plan<'a>(
    fix: &mut FixBuilder<'a>,
    module: Module<'a>,
    count: Node<'a>,
    indexes: &[Node<'a>],
    given: Vec<String>,
) -> Result<Plan<'a>, Refusal> {
    let count = count.peeled();
    let list = count.child(1).filter(|_| count.function() == Some("length"));
    let (value, is_presumed) = settled(module, list.unwrap_or(count)).unwrap_or((Value::Unknown, false));
    let is_only_indexed = |list| {
        indexes.iter().all(|index| element_of(list, *index).is_some_and(|element| element.next_step().is_none()))
    };
    let keys = match (list, strings(&value)) {
        (Some(_), Some(elements)) if given.is_empty() || given == elements => {
            if is_presumed && given.is_empty() {
                fix.assume("every environment has the list that this module's own files give; confirm it with `--set keys=...`");
            }
            Some(elements)
        }
        _ => None,
    };
    if let Some((list, keys)) = list.zip(keys) {
        let (text, is_set) = (Code::of(list).fit(Slot::ARGUMENT), is_only_indexed(list));
        let for_each =
            if is_set { format!("toset({text})") } else { format!("{{ for index, key in {text} : key => index }}") };
        return Ok(Plan { keys, for_each, order: Code::of(list), set_of: Some(list).filter(|_| is_set) });
    }
    if given.is_empty() {
        return Err("the keys cannot be worked out from `count`; give them in order with `--set keys=a,b`".into());
    }
    let order = Value::List(given.iter().cloned().map(Value::Text).collect()).code().ok_or("a key is not known")?;
    let known = if let Value::List(elements) = &value {
        Some(elements.len())
    } else {
        value.interpolated().and_then(|number| number.parse().ok())
    };
    let for_each = match known.filter(|_| !is_presumed) {
        Some(known) if known != given.len() => {
            return Err(reason!("`count` is {known}, and ", given.len(), " keys are given"));
        }
        Some(_) if indexes.is_empty() => format!("toset({})", order.text),
        Some(_) => format!(
            "{{ {} }}",
            given
                .iter()
                .enumerate()
                .map(|(index, key)| format!("{} = {index}", syntax::object_key(key)))
                .collect::<Vec<_>>()
                .join(", ")
        ),
        // Indexing fails loudly if the count ever outgrows the keys.
        None => format!(
            "{{ for index in range({}) : {}[index] => index }}",
            Code::of(count).fit(Slot::ARGUMENT),
            order.text
        ),
    };
    let order = if known.is_some() && !is_presumed {
        order
    } else {
        Code::term(format!("slice({}, 0, {})", order.text, Code::of(count).fit(Slot::ARGUMENT)))
    };
    Ok(Plan { keys: given, for_each, order, set_of: None })
}

impl<'a> Plan<'a> {
    /// Keeps what a reference to the old list of instances gives.
    fn reader(
        &self,
        fix: &FixBuilder<'a>,
        edits: &mut Edits<'a>,
        used: Node<'a>,
        address: &Address,
    ) -> Result<(), Refusal> {
        let step = used.next_step().filter(|step| matches!(step.kind(), Kind::Index | Kind::LegacyIndex));
        let is_address = block::enclosing_argument(used).is_some_and(|(argument, holder)| {
            let is_at_top = holder == holder.top() && holder.name() != "locals";
            match (holder.name(), argument.name()) {
                (_, "depends_on") | ("import", "to") | ("removed", "from") | ("run", "expect_failures") => is_at_top,
                ("lifecycle", "replace_triggered_by") => true,
                ("override_resource" | "override_data" | "override_module" | "plan_options", "target") => true,
                _ => false,
            }
        });
        let is_counted = used.parent().is_some_and(|call| call.function() == Some("length"));
        let position = step.and_then(|step| pattern::literal(step.child(1)?).interpolated()?.parse::<usize>().ok());
        if let Some((step, position)) = step.zip(position) {
            let key = self
                .keys
                .get(position)
                .ok_or_else(|| reason!("the reference at ", used, " is to an instance that has no key"))?;
            edits.add(
                used,
                [Edit::replace(
                    crate::text::Span::new(used.span().end, step.span().end),
                    format!("[{}]", syntax::quote(key)),
                )],
            );
        } else if step.is_none() && (is_address || is_counted) {
        } else if is_address || used.top().name() == "run" || Reference::within(used).count() == 0 {
            return Err(reason!("the reference at ", used, " needs a constant key"));
        } else if let Some(index) = step.and_then(|step| step.child(1)) {
            super::replace::check_names(fix, &self.order, used)?;
            let order = self.order.clone().fit(Slot::BASE);
            edits.add(
                used,
                [Edit::insert(index.span().start, format!("{order}[")), Edit::insert(index.span().end, "]")],
            );
        } else {
            let ordered = format!("[for key in {} : {address}[key]]", self.order.clone().fit(Slot::ARGUMENT));
            super::replace::transplant(fix, edits, used, Code::term(ordered))?;
        }
        Ok(())
    }
}
