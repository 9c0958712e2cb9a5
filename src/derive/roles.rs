//! What part a value plays in the argument that it stands in. Two reads are in the same place only if that is the same too.
//!
//! ```hcl
//! count       = var.enable ? 1 : 0     # neither `var.disable ? 0 : 1` nor `!var.disable ? 1 : 0` succeeds this
//! timeout     = var.seconds            # nor does `var.minutes * 60`
//! name_prefix = var.prefix             # nor does `"${var.name}-"`
//! ```

use std::collections::BTreeMap;

use super::spelling;
use crate::syntax::{Kind, Node, Operator};

/// Functions that hand a value on, or pick from it, and so may come and go as a module is tidied.
const NEUTRAL: &[&str] = &[
    "can",
    "coalesce",
    "coalescelist",
    "compact",
    "concat",
    "distinct",
    "flatten",
    "length",
    "lookup",
    "merge",
    "tolist",
    "tomap",
    "toset",
    "try",
    "values",
];

/// Words to put before the argument's name. They are empty for a value that is passed on as it is.
pub(super) fn of_read(read: Node<'_>) -> String {
    let mut role = String::new();
    let mut is_negated = false;
    let mut inner = read;
    for outer in read.ancestors().filter(|outer| *outer != read) {
        match outer.kind() {
            Kind::Not => is_negated = !is_negated,
            Kind::Call { .. } if !NEUTRAL.contains(&outer.name()) => role += &format!("`{}` in ", outer.name()),
            Kind::Negate
            | Kind::Binary(
                Operator::Add | Operator::Subtract | Operator::Multiply | Operator::Divide | Operator::Remainder,
            ) => {
                role += &format!("`{}` in ", outer.on_one_line().replace(&inner.on_one_line(), "_"));
            }
            _ if outer.children().any(|part| part.kind() == Kind::Text) => role += "a part of ",
            _ if outer.as_for().is_some_and(|each| each.condition == Some(inner)) => role += "the filter in ",
            _ => {}
        }
        if let Some(choice) = outer.as_conditional().filter(|choice| choice.condition == inner) {
            role += &format!("the choice of {} in ", arms(choice.if_true, choice.if_false));
        }
        inner = outer;
    }
    if is_negated { format!("the negation of {role}") } else { role }
}

pub(super) fn is_choice(place: &str) -> bool {
    place.contains("the choice of ")
}

/// Tells the two arms apart, with no more detail than that takes.
fn arms(if_true: Node<'_>, if_false: Node<'_>) -> String {
    let is_nothing = |arm: Node<'_>| spelling::is_blank(arm.text()) || matches!(arm.text(), "0" | "toset([])");
    let spelled =
        |arm: Node<'_>| if spelling::is_constant(arm) { spelling::constant(arm) } else { "a value".to_owned() };
    match (is_nothing(if_true), is_nothing(if_false)) {
        (false, true) => "something or nothing".to_owned(),
        (true, false) => "nothing or something".to_owned(),
        _ => format!("{} or {}", spelled(if_true), spelled(if_false)),
    }
}

/// What an output reads, and whether it gives one of it or many. Empty if it reads nothing.
pub(super) fn of_output(value: Node<'_>, renames: &BTreeMap<String, String>) -> String {
    let read = spelling::what_is_read(value, renames);
    let mut core = value.peeled();
    while let Some(first) =
        core.arguments().next().filter(|_| matches!(core.function(), Some("try" | "tolist" | "toset" | "compact")))
    {
        core = first.peeled();
    }
    let is_splat = |step: Node<'_>| matches!(step.kind(), Kind::Splat | Kind::LegacySplat);
    match core.kind() {
        _ if read.is_empty() => read,
        Kind::Object | Kind::For { keyed: true, .. } => format!("a map of {read}"),
        Kind::List | Kind::For { .. } => format!("a list of {read}"),
        _ if std::iter::successors(Some(core), |step| step.base()).any(is_splat) => format!("a list of {read}"),
        _ => read,
    }
}
