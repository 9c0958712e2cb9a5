//! When a companion resource exists, and how it is repeated.

use super::{fresh_name, substituted};
use crate::reason::{Refusal, reason};
use crate::syntax::{Code, Kind, Node, Operator, Precedence, Slot};
use crate::terraform::reference::{self, Reference};
use crate::terraform::{AddressKind, Module, block, flow};
use crate::verbs::FixBuilder;

/// How many locals and variables one question may go through.
const FUEL: usize = 100;

/// The condition under which at least one of the items reaches the provider, unless one always does.
pub(super) fn any_present<'a>(module: Module<'a>, items: &[Node<'a>]) -> Option<Code> {
    let tests: Option<Vec<_>> = items.iter().map(|item| presence(module, *item)).collect();
    tests?.into_iter().reduce(|one, other| joined(one, "||", other, Precedence::Or))
}

fn presence<'a>(module: Module<'a>, item: Node<'a>) -> Option<Code> {
    if let Some(value) = item.value() {
        return is_set(module, value, FUEL);
    }
    let collection = collection(item)?;
    if matches!(collection.kind(), Kind::List | Kind::Object) && collection.child(0).is_some() {
        return None;
    }
    let length = || Code {
        text: format!("length({}) > 0", Code::of(collection).fit(Slot::ARGUMENT)),
        precedence: Precedence::Comparison,
    };
    Some(optional(collection).map_or_else(length, |(condition, _)| condition))
}

/// The test avoids the value where it can, because the value is often unknown until the apply.
fn is_set<'a>(module: Module<'a>, value: Node<'a>, fuel: usize) -> Option<Code> {
    let value = value.peeled();
    let inner = |code| is_set(module, code, fuel / 2);
    let is_nothing = |arm: Node<'a>| matches!(arm.text(), "null" | "\"\"");
    match (value.kind(), &value.children().collect::<Vec<_>>()[..], value.chain().last().and_then(Reference::at)) {
        _ if fuel == 0 => {}
        (Kind::Conditional, &[condition, yes, no], _) => match (is_nothing(yes), is_nothing(no)) {
            (_, true) => return both(Some(Code::of(condition.peeled())), inner(yes)),
            (true, _) => return both(Some(negated(condition)), inner(no)),
            _ if inner(yes).is_none() && inner(no).is_none() => return None,
            _ => {}
        },
        // Were a provider to report null, the plan would stop at the companion's required argument.
        (_, _, Some(source)) if source.address.kind.is_typed() => return None,
        (_, _, Some(source)) if source.address.kind == AddressKind::Local && source.node == value => {
            if let Some(own) = module.local(&source.address.name) {
                let test = inner(own);
                if test.is_none() || own.peeled().kind() == Kind::Conditional {
                    return test;
                }
            }
        }
        _ => {}
    }
    (!module.is_never_null(value)).then(|| Code {
        text: format!("{} != null", operand(Code::of(value), Precedence::Comparison)),
        precedence: Precedence::Equality,
    })
}

/// What a dynamic block goes through.
pub(super) fn collection(item: Node<'_>) -> Option<Node<'_>> {
    block::dynamic_setting(item, "for_each").filter(|_| block::is_dynamic(item)).map(Node::peeled)
}

/// The element of a collection that is written to have at most one.
pub(super) fn only_element(collection: Node<'_>) -> Option<Node<'_>> {
    let alone = collection.child(0).filter(|first| collection.kind() == Kind::List && first.next_sibling().is_none());
    optional(collection).map(|(_, element)| element).or(alone)
}

/// The condition and the element of `CONDITION ? [ELEMENT] : []`, either way round.
fn optional(collection: Node<'_>) -> Option<(Code, Node<'_>)> {
    let [condition, yes, no] = collection.children().collect::<Vec<_>>()[..] else { return None };
    let size = |arm: Node<'_>| {
        (arm.kind() == Kind::List && collection.kind() == Kind::Conditional).then(|| arm.children().count())
    };
    match (size(yes)?, size(no)?) {
        (1, 0) => Some((Code::of(condition.peeled()), yes.child(0)?)),
        (0, 1) => Some((negated(condition), no.child(0)?)),
        _ => None,
    }
}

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
        let (count, each) = (block::attribute(resource, "count"), block::attribute(resource, "for_each"));
        let key = count.map(|_| "count.index").or(each.map(|_| "each.key"));
        let Some(gate) = gate else {
            let own = ["count", "for_each"].into_iter().flat_map(|name| block::named(resource, name)).next();
            return Ok(Self { argument: own.map(|own| own.text().to_owned()), key });
        };
        let parsed = fix.overlay.fragment(&gate.clone().fit(Slot::VALUE)).ok_or("the condition is not valid HCL")?;
        let values = each.filter(|_| !reference::uses_of(parsed, "each", "value").is_empty());
        if values.into_iter().chain([parsed]).any(|code| !flow::is_known_before_apply(module, code)) {
            fix.assume(format!("whether `{item}` is set is known before the apply, as `count` and `for_each` require"));
        }
        let argument = match each {
            _ if !reference::uses_of(parsed, "count", "index").is_empty() => {
                return Err(reason!(
                    "whether `{item}` is set depends on `count.index`, which a `count` cannot express"
                ));
            }
            Some(each) => filtered(each, parsed),
            None => format!("count = {}", counted(count, gate)),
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
    let [on, one, zero] = count.peeled().children().collect::<Vec<_>>()[..] else { return None };
    let is_switch = count.peeled().kind() == Kind::Conditional && one.text() == "1" && zero.text() == "0";
    is_switch.then(|| operand(Code::of(on), Precedence::Or))
}

/// The resource's own switch goes first: while it is off, `gate` may have no value.
fn counted(count: Option<Node<'_>>, gate: Code) -> String {
    let (gate, term) = (operand(gate, Precedence::Or), |code| operand(Code::of(code), Precedence::Or));
    let Some(count) = count.map(Node::peeled) else { return format!("{gate} ? 1 : 0") };
    match (count.kind(), &count.children().collect::<Vec<_>>()[..]) {
        (Kind::Conditional, &[on, number, zero]) if zero.text() == "0" => {
            format!("{} ? ({gate} ? {} : 0) : 0", term(on), term(number))
        }
        _ => format!("{gate} ? {} : 0", term(count)),
    }
}

fn filtered<'a>(each: Node<'a>, gate: Node<'a>) -> String {
    let (key, value) = (fresh_name("key", &[gate]), fresh_name("value", &[gate]));
    let renamed = [("key", &key), ("value", &value)].into_iter().flat_map(|(member, name)| {
        reference::uses_of(gate, "each", member).into_iter().map(move |used| (used, Code::term(name)))
    });
    let (condition, each) = (substituted(gate, gate.span(), renamed.collect()), Code::of(each).fit(Slot::ARGUMENT));
    format!("for_each = {{ for {key}, {value} in {each} : {key} => {value} if {condition} }}")
}
