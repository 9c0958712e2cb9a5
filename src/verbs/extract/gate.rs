//! When a companion resource exists, and how it is repeated.
//!
//! A *gate* is the condition under which it exists. `None` stands for one that always holds.

use super::{fresh_name, substituted};
use crate::reason::{Refusal, reason};
use crate::syntax::{Code, Kind, Node, Operator, Precedence, Slot};
use crate::terraform::flow::{Mark, Marked};
use crate::terraform::reference::{self, Reference};
use crate::terraform::{AddressKind, Module, block, flow};
use crate::verbs::FixBuilder;

/// How many locals and variables one question may go through.
const FUEL: usize = 100;

/// The condition under which at least one of the items reaches the provider, unless one always does.
pub(super) fn any_present<'a>(module: Module<'a>, items: &[Node<'a>]) -> Option<Code> {
    let tests = items.iter().map(|item| presence(module, *item)).collect::<Option<Vec<_>>>()?;
    tests.into_iter().reduce(|one, other| joined(one, "||", other, Precedence::Or))
}

fn presence<'a>(module: Module<'a>, item: Node<'a>) -> Option<Code> {
    if let Some(value) = item.value() {
        return is_set(module, value, FUEL);
    }
    let collection = collection(item)?;
    if matches!(collection.kind(), Kind::List | Kind::Object) && collection.children().next().is_some() {
        return None;
    }
    if let Some(optional) = optional(collection) {
        return Some(optional.condition);
    }
    let text = format!("length({}) > 0", Code::of(collection).fit(Slot::ARGUMENT));
    Some(Code { text, precedence: Precedence::Comparison })
}

/// The test avoids the value where it can, because the value is often unknown until the apply.
///
/// ```hcl
/// policy = var.policy                               # var.policy != null
/// policy = var.on ? data.a.policy.json : null       # var.on
/// ```
fn is_set<'a>(module: Module<'a>, value: Node<'a>, fuel: usize) -> Option<Code> {
    let value = value.peeled();
    if fuel == 0 {
        return is_not_null(module, value);
    }
    let inner = |code| is_set(module, code, fuel / 2);
    let is_nothing = |arm: Node<'a>| matches!(arm.text(), "null" | "\"\"");
    if let Some(choice) = value.as_conditional() {
        if is_nothing(choice.if_false) {
            return both(Some(Code::of(choice.condition.peeled())), inner(choice.if_true));
        }
        if is_nothing(choice.if_true) {
            return both(Some(negated(choice.condition)), inner(choice.if_false));
        }
        if inner(choice.if_true).is_none() && inner(choice.if_false).is_none() {
            return None;
        }
    } else if let Some(source) = Reference::at(value.traversal_start()) {
        // Were a provider to report null, the plan would stop at the companion's required argument.
        if source.address.kind.is_typed() {
            return None;
        }
        if source.address.kind == AddressKind::Local
            && source.node == value
            && let Some(definition) = module.local(&source.address.name)
        {
            let test = inner(definition);
            if test.is_none() || definition.peeled().kind() == Kind::Conditional {
                return test;
            }
        }
    }
    is_not_null(module, value)
}

fn is_not_null<'a>(module: Module<'a>, value: Node<'a>) -> Option<Code> {
    if module.is_never_null(value) {
        return None;
    }
    let text = format!("{} != null", operand(Code::of(value), Precedence::Comparison));
    Some(Code { text, precedence: Precedence::Equality })
}

/// What a dynamic block goes through.
pub(super) fn collection(item: Node<'_>) -> Option<Node<'_>> {
    if !block::is_dynamic(item) {
        return None;
    }
    block::dynamic_setting(item, "for_each").map(Node::peeled)
}

/// The element of a collection that is written to have at most one.
pub(super) fn only_element(collection: Node<'_>) -> Option<Node<'_>> {
    match optional(collection) {
        Some(optional) => Some(optional.element),
        None => list_of_one(collection),
    }
}

/// The `ELEMENT` of `[ELEMENT]`.
fn list_of_one(list: Node<'_>) -> Option<Node<'_>> {
    list.children().next().filter(|first| list.kind() == Kind::List && first.next_sibling().is_none())
}

/// A list that has one element while a condition holds, and otherwise none.
struct Optional<'a> {
    condition: Code,
    element: Node<'a>,
}

/// Reads `CONDITION ? [ELEMENT] : []`, either way round.
fn optional(collection: Node<'_>) -> Option<Optional<'_>> {
    let choice = collection.as_conditional()?;
    let is_empty = |arm: Node<'_>| arm.kind() == Kind::List && arm.children().next().is_none();
    if is_empty(choice.if_false) {
        Some(Optional { element: list_of_one(choice.if_true)?, condition: Code::of(choice.condition.peeled()) })
    } else if is_empty(choice.if_true) {
        Some(Optional { element: list_of_one(choice.if_false)?, condition: negated(choice.condition) })
    } else {
        None
    }
}

/// The opposite as a person would write it: `a != b` for `a == b`, and `a` for `!a`.
fn negated(condition: Node<'_>) -> Code {
    let condition = condition.peeled();
    let compared = |left, sign, right| Code {
        text: format!(
            "{} {sign} {}",
            operand(Code::of(left), Precedence::Equality),
            operand(Code::of(right), Precedence::Comparison)
        ),
        precedence: Precedence::Equality,
    };
    match (condition.kind(), &condition.children().collect::<Vec<_>>()[..]) {
        (Kind::Not, &[inner]) => Code::of(inner),
        (Kind::Binary(Operator::Equal), &[left, right]) => compared(left, "!=", right),
        (Kind::Binary(Operator::NotEqual), &[left, right]) => compared(left, "==", right),
        _ => Code { text: format!("!{}", Code::of(condition).fit(Slot::OPERAND)), precedence: Precedence::Unary },
    }
}

pub(super) fn both(one: Option<Code>, other: Option<Code>) -> Option<Code> {
    one.into_iter().chain(other).reduce(|one, other| joined(one, "&&", other, Precedence::And))
}

fn joined(one: Code, sign: &str, other: Code, precedence: Precedence) -> Code {
    Code { text: format!("{} {sign} {}", operand(one, precedence), operand(other, precedence)), precedence }
}

/// The text of `code`, in parentheses if it binds less tightly than `least`.
fn operand(code: Code, least: Precedence) -> String {
    let is_loose = code.precedence < least;
    Code { precedence: if is_loose { code.precedence } else { Precedence::Term }, ..code }.fit(Slot::OPERAND)
}

/// How a companion is repeated.
pub(super) struct Repetition {
    /// Its `count` or `for_each`.
    pub argument: Option<String>,
    /// The key of its own instance of the resource, if that has several.
    pub key: Option<&'static str>,
}

impl Repetition {
    /// That of `resource`, less the instances for which `gate` is false.
    pub fn of<'a>(
        fix: &mut FixBuilder<'a>,
        module: Module<'a>,
        resource: Node<'a>,
        item: &str,
        gate: Option<Code>,
    ) -> Result<Self, Refusal> {
        let count = block::attribute(resource, "count");
        let for_each = block::attribute(resource, "for_each");
        let key = count.map(|_| "count.index").or(for_each.map(|_| "each.key"));
        let Some(gate) = gate else {
            let own = ["count", "for_each"].into_iter().flat_map(|name| block::named(resource, name)).next();
            return Ok(Self { argument: own.map(|own| own.text().to_owned()), key });
        };
        let parsed = fix.overlay.fragment(&gate.clone().fit(Slot::VALUE)).ok_or("the condition is not valid HCL")?;
        let mut deciding = Vec::new();
        if !reference::uses_of(parsed, "each", "value").is_empty() {
            deciding.extend(for_each);
        }
        deciding.push(parsed);
        let marked = deciding.iter().map(|code| module.marked(*code, Mark::Sensitive)).max().unwrap_or(Marked::No);
        if deciding.into_iter().any(|code| !flow::is_known_before_apply(module, code)) {
            fix.assume(format!("whether `{item}` is set is known before the apply, as `count` and `for_each` require"));
        }
        if !reference::uses_of(parsed, "count", "index").is_empty() {
            return Err(reason!("whether `{item}` is set depends on `count.index`, which a `count` cannot express"));
        }
        let argument = match for_each {
            Some(collection) => format!("for_each = {}", gated_for_each(collection, parsed, marked)),
            None => format!("count = {}", gated_count(count, gate)),
        };
        Ok(Self { argument: Some(argument), key })
    }

    /// What follows an address to name the same instance.
    pub fn index(&self) -> String {
        self.key.map(|key| format!("[{key}]")).unwrap_or_default()
    }
}

/// The condition of a `count` that is `CONDITION ? 1 : 0`.
pub(super) fn switch(count: Node<'_>) -> Option<String> {
    let choice = count.peeled().as_conditional()?;
    let is_switch = choice.if_true.text() == "1" && choice.if_false.text() == "0";
    is_switch.then(|| operand(Code::of(choice.condition), Precedence::Or))
}

/// The resource's own switch goes first: while it is off, `gate` may have no value.
///
/// ```hcl
/// count = var.size              # GATE ? var.size : 0
/// count = var.create ? 1 : 0    # var.create ? (GATE ? 1 : 0) : 0
/// ```
fn gated_count(count: Option<Node<'_>>, gate: Code) -> String {
    let gate = operand(gate, Precedence::Or);
    let term = |code| operand(Code::of(code), Precedence::Or);
    let Some(count) = count.map(Node::peeled) else { return format!("{gate} ? 1 : 0") };
    if let Some(choice) = count.as_conditional()
        && choice.if_false.text() == "0"
    {
        return format!("{} ? ({gate} ? {} : 0) : 0", term(choice.condition), term(choice.if_true));
    }
    format!("{gate} ? {} : 0", term(count))
}

/// The elements for which `gate` holds. With the gate `each.value.acl != null`:
///
/// ```hcl
/// for_each = var.all     # { for key, value in var.all : key => value if value.acl != null }
/// ```
fn gated_for_each<'a>(collection: Node<'a>, gate: Node<'a>, marked: Marked) -> String {
    let key = fresh_name("key", &[gate]);
    let value = fresh_name("value", &[gate]);
    let mut swaps = Vec::new();
    for used in reference::uses_of(gate, "each", "key") {
        swaps.push((used, Code::term(&key)));
    }
    for used in reference::uses_of(gate, "each", "value") {
        swaps.push((used, Code::term(&value)));
    }
    let condition = substituted(gate, gate.span(), swaps);
    // Terraform takes a sensitive `count`, but no such `for_each`. Before 1.7 it also rejects a needless `nonsensitive`.
    let condition = match marked {
        Marked::Always => format!("nonsensitive({condition})"),
        Marked::ForSomeCaller | Marked::Possibly => format!("nonsensitive(sensitive({condition}))"),
        Marked::Unknown | Marked::No => condition,
    };
    let collection = Code::of(collection).fit(Slot::ARGUMENT);
    format!("{{ for {key}, {value} in {collection} : {key} => {value} if {condition} }}")
}
