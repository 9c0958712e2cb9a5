//! Follows what becomes of the readers of a block while its switch is off, and guards those that would fail.
//!
//! A guard goes around the least code that may be null, and the null is followed from there:
//!
//! ```hcl
//! locals { host = var.on ? a.b[0].host : null }
//! output "url" { value = var.on ? "https://${local.host}" : null }
//! ```

use std::collections::HashSet;

use super::gate::{self, Gate, is_tested_for_null};
use crate::pattern;
use crate::reason::{Reason, Refusal, reason};
use crate::syntax::{Code, FunctionCall, Kind, Node, Operator, Slot};
use crate::terraform::flow::Type;
use crate::terraform::{Address, AddressKind, FileKind, FolderId, Module, UsageKind, block, position, usages};
use crate::verbs::builder::Edits;
use crate::verbs::{FixBuilder, replace};

/// A null that is wrapped deeper than this is not followed, which also ends cycles.
const MAX_DEPTH: usize = 16;

/// What an expression comes to while the switch is off.
#[derive(Clone, PartialEq, Eq, Hash)]
enum Off {
    Fails,
    /// It has a null under these keys, of which the outermost is last. `None` is any key.
    Null(Vec<Option<String>>),
}

/// An expression that the switch affects.
struct Affected<'a> {
    module: Module<'a>,
    node: Node<'a>,
    off: Off,
}

struct Guard<'a> {
    node: Node<'a>,
    fallback: &'static str,
}

pub(super) struct Absence<'f, 'a> {
    fix: &'f mut FixBuilder<'a>,
    gate: Gate<'a>,
    open: Vec<Affected<'a>>,
    seen: HashSet<(FolderId, Node<'a>, Off)>,
    guards: Vec<Guard<'a>>,
    /// Arguments that get a null, of which only a provider or a module out of sight knows whether it may.
    arguments: Vec<Node<'a>>,
}

impl Off {
    const NULL: Self = Self::Null(Vec::new());

    fn within(self, key: Option<String>) -> Self {
        let Self::Null(mut keys) = self else { return self };
        keys.push(key);
        Self::Null(keys)
    }
}

impl<'f, 'a> Absence<'f, 'a> {
    /// The readers of `address` have their `[0]` already.
    pub fn guard_readers(fix: &'f mut FixBuilder<'a>, gate: Gate<'a>, address: &Address) -> Result<(), Refusal> {
        let mut absence =
            Self { fix, gate, open: Vec::new(), seen: HashSet::new(), guards: Vec::new(), arguments: Vec::new() };
        for used in gate.module.references(address).into_iter().filter(|used| position(*used).is_value()) {
            // The list that a splat gives is empty now, and has no element to take.
            let node = match used.next_step().filter(|step| step.kind().is_splat()) {
                Some(_) => element_of_splat(used),
                None => Some(used),
            };
            absence.open.extend(node.map(|node| Affected { module: gate.module, node, off: Off::Fails }));
        }
        while let Some(affected) = absence.open.pop() {
            absence.visit(affected);
        }
        absence.write()
    }

    fn visit(&mut self, Affected { module, node, off }: Affected<'a>) {
        let is_too_deep = matches!(&off, Off::Null(keys) if keys.len() > MAX_DEPTH);
        if is_too_deep
            || !self.seen.insert((module.id, node, off.clone()))
            || (module == self.gate.module && self.gate.covers(node))
            || (off == Off::Fails && is_caught(node))
        {
            return;
        }
        let node = node.with_wrappers();
        let Some(parent) = node.parent() else { return };
        if let Some(step) = node.next_step() {
            self.open.extend(after_step(off, step).map(|off| Affected { module, node: step, off }));
            return;
        }
        let entry = parent.as_attribute().filter(|entry| entry.value == node);
        if entry.is_some_and(|entry| !entry.is_in_object()) {
            return self.argument(Affected { module, node, off }, parent);
        }
        let is_arm = parent.as_conditional().is_some_and(|choice| choice.condition != node);
        let is_held = entry.is_some() || parent.kind() == Kind::List;
        if off == Off::Fails && (is_arm || is_held) {
            if self.guard(module, node, "null") {
                self.open.push(Affected { module, node, off: Off::NULL });
            }
            return;
        }
        let outer = node.ancestors().skip(1).find(|outer| outer.kind().is_expression()).unwrap_or(parent);
        let off = match parent.as_call() {
            _ if off == Off::Fails => Some(Off::Fails),
            _ if is_arm => Some(off),
            _ if entry.is_some() => Some(off.within(Some(parent.name().to_owned()).filter(|name| !name.is_empty()))),
            _ if is_held => Some(off.within(parent.children().position(|own| own == node).map(|at| at.to_string()))),
            _ if parent.as_for().is_some_and(|each| each.value == node) => Some(off.within(None)),
            _ if matches!(parent.kind(), Kind::Binary(Operator::Equal | Operator::NotEqual)) => None,
            Some(call) if matches!(call.name, "jsonencode" | "yamlencode") => {
                self.arguments.extend(block::enclosing_argument(node).map(|(argument, _)| argument));
                None
            }
            Some(call) => after_call(off, call, node),
            None => Some(Off::Fails),
        };
        self.open.extend(off.map(|off| Affected { module, node: outer, off }));
    }

    /// Returns whether it could. Another module knows nothing of the switch.
    fn guard(&mut self, module: Module<'a>, node: Node<'a>, fallback: &'static str) -> bool {
        if module != self.gate.module {
            self.fix.assume(reason!("the code at ", node, " can take the null that it gets while the switch is off"));
            return false;
        }
        if !self.guards.iter().any(|guard| guard.node.contains(node)) {
            self.guards.retain(|guard| !node.contains(guard.node));
            self.guards.push(Guard { node, fallback });
        }
        true
    }

    /// The value is the whole of an argument of a block.
    fn argument(&mut self, Affected { module, node, off }: Affected<'a>, argument: Node<'a>) {
        let Some(owner) = argument.parent_block() else { return };
        if let Some(fallback) = fallback(module, argument, owner) {
            if off != Off::Fails && off != Off::NULL {
                self.arguments.push(argument);
            } else if self.guard(module, node, fallback) && argument.name() == "for_each" {
                let known = module.type_of(node);
                let is_typed = matches!(known, Type::List(_) | Type::Map(_)) && known.is_concrete();
                if !is_typed && !matches!(known, Type::Set(_)) {
                    self.fix.assume(reason!("the collection at ", node, " has a type in common with `{fallback}`"));
                }
            }
            return;
        }
        if off == Off::Fails && !self.guard(module, node, "null") {
            return;
        }
        let off = if off == Off::Fails { Off::NULL } else { off };
        let name = argument.name();
        match (owner.name(), module.call(owner)) {
            ("locals", _) if owner == owner.top() => {
                self.follow(module, &Address::named(AddressKind::Local, name), &off)
            }
            ("output", _) if owner == owner.top() => {
                self.follow(module, &Address::named(AddressKind::Output, owner.label(0)), &off);
            }
            (_, Some(call)) => match call.callee.variable(name) {
                Some(variable) if off == Off::NULL && !variable.is_nullable() => {
                    if variable.default().is_none() {
                        self.fix.assume(reason!(
                            "you give the call at ",
                            owner,
                            " the same switch, as `{name}` takes no null"
                        ));
                    }
                }
                _ => self.follow(call.callee, &Address::named(AddressKind::Variable, name), &off),
            },
            _ => self.arguments.push(argument),
        }
    }

    /// Goes on at the readers in sight. Those out of sight get the null that was asked for.
    fn follow(&mut self, module: Module<'a>, address: &Address, off: &Off) {
        for usage in usages(module, address).seen(drop) {
            let is_read = matches!(usage.kind, UsageKind::Value | UsageKind::OutputRead(_))
                && FileKind::of_document(usage.node.document()) == FileKind::Configuration
                && position(usage.node).is_value();
            if is_read && !is_tested_for_null(usage.module, usage.node) {
                self.open.push(Affected { module: usage.module, node: usage.node, off: off.clone() });
            }
        }
    }

    fn write(mut self) -> Result<(), Refusal> {
        self.arguments.sort_by_key(|argument| (argument.document().path(), argument.span()));
        self.arguments.dedup();
        if !self.arguments.is_empty() {
            self.fix.note(reason!(
                "while the switch is off, null goes to ",
                Reason::list(self.arguments),
                "; give the same switch to any block that needs the value"
            ));
        }
        let mut edits = Edits::default();
        for Guard { node, fallback } in self.guards {
            replace::check_names(self.fix, &self.gate.test(), node)?;
            let value =
                Code::of(node).fit(if node.kind() == Kind::Conditional { Slot::OPERAND } else { Slot::ARGUMENT });
            let is_arm = node.parent().is_some_and(|parent| parent.kind() == Kind::Conditional);
            let slot = if is_arm { Slot::OPERAND } else { Slot::of(node) };
            edits.replace(node, gate::choice(self.gate.test(), &value, fallback).fit(slot));
        }
        self.fix.apply(edits)
    }
}

/// What an argument that takes no null is while the switch is off.
fn fallback<'a>(module: Module<'a>, argument: Node<'a>, owner: Node<'a>) -> Option<&'static str> {
    let repeats = owner == owner.top() && owner.name() != "locals";
    let is_check = matches!(owner.name(), "precondition" | "postcondition" | "assert" | "validation");
    match argument.name() {
        "count" if repeats => Some("0"),
        "for_each" if repeats || block::is_dynamic(owner) => Some(match module.type_of(argument.value()?) {
            Type::Map(_) | Type::Object(_) => "{}",
            Type::Any if repeats => "{}",
            _ => "[]",
        }),
        "condition" if is_check => Some("true"),
        "error_message" if is_check => Some("\"\""),
        _ => None,
    }
}

/// Whether `try` has something else to give, or `can` only asks.
fn is_caught(node: Node<'_>) -> bool {
    node.ancestors().any(|inner| match inner.parent().and_then(Node::function) {
        Some("try") => inner.next_sibling().is_some(),
        name => name == Some("can"),
    })
}

/// The code that takes an element from `a.b[*].id`, if any does at once.
fn element_of_splat(used: Node<'_>) -> Option<Node<'_>> {
    let mut list = used.next_step()?;
    while let Some(step) = list.next_step().filter(|step| list.splats_over(step.kind())) {
        list = step;
    }
    let list = list.with_wrappers();
    list.next_step().or(list.parent().filter(|call| call.function() == Some("element")))
}

/// `None` if the step leads away from the null.
fn after_step(off: Off, step: Node<'_>) -> Option<Off> {
    let Off::Null(mut keys) = off else { return Some(off) };
    if step.kind().is_splat() || step.splats_over(step.kind()) {
        return Some(Off::Fails);
    }
    let Some(held) = keys.pop() else { return Some(Off::Fails) };
    let taken = match step.as_index() {
        Some(index) => pattern::literal(index.key).interpolated(),
        None => Some(step.name().to_owned()),
    };
    (held.is_none() || taken.is_none() || held == taken).then_some(Off::Null(keys))
}

/// `None` if the function takes the null and gives none.
fn after_call<'a>(off: Off, call: FunctionCall<'a>, argument: Node<'a>) -> Option<Off> {
    let Off::Null(mut keys) = off else { return Some(off) };
    match call.name {
        "can" => None,
        "try" | "sensitive" | "nonsensitive" | "tostring" | "tonumber" | "tobool" | "tolist" | "tomap" => {
            Some(Off::Null(keys))
        }
        "coalesce" if keys.is_empty() && argument.next_sibling().is_some() => None,
        "merge" if keys.is_empty() => None,
        "merge" | "coalesce" => Some(Off::Null(keys)),
        "compact" | "length" | "keys" if !keys.is_empty() => None,
        "concat" | "values" | "distinct" | "reverse" if keys.pop().is_some() => Some(Off::Null(keys).within(None)),
        _ => Some(Off::Fails),
    }
}
