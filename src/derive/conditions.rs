//! Says in terms of a module's inputs when it has a resource.
//!
//! Each condition is necessary, and what cannot be said is left out. So a call that fails one surely never had the resource.

use std::collections::BTreeMap;

use super::spelling;
use crate::pattern::{self, Nothing};
use crate::syntax::{Kind, Node, Operator};
use crate::terraform::reference::Reference;
use crate::terraform::{AddressKind, Route, Variable};

/// How many locals and arguments one condition goes through, which also ends cycles.
const MAX_DEPTH: usize = 8;
/// A longer condition is left out, since nobody would read it.
const MAX_LENGTH: usize = 400;

/// The code that some inputs are spelled as, by name. `None` if one cannot be spelled.
pub(super) type StandIns = BTreeMap<String, Option<String>>;

/// An input as a condition names it.
pub(super) fn input(variable: Variable<'_>) -> String {
    let reference = format!("var.{}", variable.block.label(0));
    variable.default().map_or(reference.clone(), |value| format!("try({reference}, {})", spelling::constant(value)))
}

pub(super) fn of_block<'a>(route: &Route<'a>, block: Node<'a>) -> Vec<String> {
    in_terms_of(route, block, &StandIns::new())
}

/// Whether a block has no instance as long as nobody sets these inputs.
pub(super) fn is_off_without<'a>(route: &Route<'a>, block: Node<'a>, unset: &StandIns) -> bool {
    in_terms_of(route, block, unset).iter().any(|condition| truth(route, condition) == Some(false))
}

/// What a condition gives for every call, if that is the same.
pub(super) fn truth(route: &Route<'_>, condition: &str) -> Option<bool> {
    if matches!(condition, "length({}) > 0" | "length([]) > 0") {
        return Some(false);
    }
    pattern::evaluate(route.module.overlay.fragment(condition)?, &Nothing).truth()
}

pub(super) fn in_terms_of<'a>(route: &Route<'a>, block: Node<'a>, stand_ins: &StandIns) -> Vec<String> {
    let mut found = match route.up() {
        Some((call, above)) => in_terms_of(&above, call.block, stand_ins),
        None => Vec::new(),
    };
    for instances in ["count", "for_each"].into_iter().filter_map(|name| route.module.attribute(block, name)) {
        for condition in (Code { route: route.clone(), node: instances, depth: 0, stand_ins }).has_some() {
            if condition.len() <= MAX_LENGTH && !found.contains(&condition) {
                found.push(condition);
            }
        }
    }
    found
}

#[derive(Clone)]
struct Code<'u, 'a> {
    route: Route<'a>,
    node: Node<'a>,
    depth: usize,
    stand_ins: &'u StandIns,
}

impl<'a> Code<'_, 'a> {
    fn at(&self, node: Node<'a>) -> Self {
        Self { node: node.peeled(), ..self.clone() }
    }

    /// What a local stands for, or a variable of a module that the top one calls.
    fn definition(&self) -> Option<Self> {
        let address = Reference::exactly(self.node).filter(|_| self.depth < MAX_DEPTH)?.address;
        let (route, value) = match (address.kind, self.route.up()) {
            (AddressKind::Local, _) => (self.route.clone(), self.route.module.local(&address.name)?),
            (AddressKind::Variable, Some((call, above))) => {
                let variable = call.callee.variable(&address.name).filter(|variable| variable.is_nullable())?;
                (above, call.argument(&address.name).or(variable.default())?)
            }
            _ => return None,
        };
        Some(Self { route, node: value.peeled(), depth: self.depth + 1, ..*self })
    }

    /// What holds if this `count` or `for_each` gives an instance.
    fn has_some(&self) -> Vec<String> {
        let own = self.at(self.node);
        if let Some(definition) = own.definition() {
            return definition.has_some();
        }
        let gives_none = |arm: Node<'_>| matches!(arm.on_one_line().as_str(), "0" | "[]" | "{}" | "toset([])");
        if let Some(choice) = own.node.as_conditional() {
            if gives_none(choice.if_false) {
                return [own.at(choice.condition).conjuncts(), own.at(choice.if_true).has_some()].concat();
            }
            let negated = own.at(choice.condition).spelled().filter(|_| gives_none(choice.if_true));
            return negated.map(|condition| format!("!({condition})")).into_iter().collect();
        }
        if let Some(each) = own.node.as_for() {
            let kept = each.condition.map(|condition| own.at(condition).conjuncts()).unwrap_or_default();
            return [own.at(each.collection).has_some(), kept].concat();
        }
        if let Some("length" | "toset" | "keys") = own.node.function() {
            return own.node.arguments().flat_map(|collection| own.at(collection).has_some()).collect();
        }
        let is_variable = Reference::exactly(own.node).is_some();
        own.spelled()
            .filter(|_| is_variable)
            .map(|collection| format!("length({collection}) > 0"))
            .into_iter()
            .collect()
    }

    fn conjuncts(&self) -> Vec<String> {
        match self.definition() {
            Some(definition) => definition.conjuncts(),
            None if self.node.kind() == Kind::Binary(Operator::And) => {
                self.node.children().flat_map(|side| self.at(side).conjuncts()).collect()
            }
            None => self.spelled().filter(|condition| condition != "true").into_iter().collect(),
        }
    }

    /// `None` unless it is made of constants, operators, `length` and the top module's variables.
    fn spelled(&self) -> Option<String> {
        let node = self.node;
        if let Some(definition) = self.definition() {
            let inner = definition.spelled().filter(|inner| inner.len() <= MAX_LENGTH)?;
            return Some(if definition.node.child(0).is_some() && !inner.starts_with("try(") {
                format!("({inner})")
            } else {
                inner
            });
        }
        if let Some(Reference { address, .. }) = Reference::exactly(node) {
            if address.kind != AddressKind::Variable || !self.route.calls.is_empty() {
                return None;
            }
            let variable = self.route.module.variable(&address.name)?;
            return self.stand_ins.get(&address.name).cloned().unwrap_or_else(|| Some(input(variable)));
        }
        if spelling::is_constant(node) {
            return Some(spelling::constant(node));
        }
        if !matches!(node.kind(), Kind::Not | Kind::Binary(_) | Kind::Parens) && node.function() != Some("length") {
            return None;
        }
        let source = node.document().text();
        let mut text = String::new();
        let mut done = node.span().start;
        for operand in node.children().filter(|child| child.kind() != Kind::Name) {
            text += &source[done..operand.span().start];
            text += &Self { node: operand, ..self.clone() }.spelled()?;
            done = operand.span().end;
        }
        text += &source[done..node.span().end];
        node.document().comments_in(node.span()).is_empty().then(|| text.replace(['\r', '\n'], " "))
    }
}
