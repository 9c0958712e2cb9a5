//! Whether the parts of an expression that depend on a choice are seen to be chosen.

use crate::pattern::Value;
use crate::syntax::{Kind, Node};
use crate::terraform::Module;

/// False if `part` is an arm or a fallback of the expression around it, and no values in the repository choose it.
///
/// ```hcl
/// var.name != "" ? var.name : uuid()
/// coalesce(var.name, uuid())
/// ```
pub(crate) fn is_chosen<'a>(module: Module<'a>, part: Node<'a>) -> bool {
    let Some(outer) = part.parent().filter(|_| !part.is_first_child()) else { return true };
    if let Some(choice) = outer.as_conditional() {
        return is_ever(module, choice.condition, |value| value.truth() == Some(part == choice.if_true));
    }
    let mut earlier = outer.arguments().take_while(|argument| *argument != part);
    let is_nothing = |value: &Value<'a>| matches!(value, Value::Null) || value.text() == Some("");
    match outer.function() {
        Some("coalesce") => earlier.all(|argument| is_ever(module, argument, is_nothing)),
        Some("try" | "coalescelist") => earlier.next().is_none(),
        Some("lookup") => earlier.count() < 2,
        _ => outer.kind() != Kind::IfDirective,
    }
}

/// Whether an expression passes a test with the values that some root is seen to be applied with.
pub(crate) fn is_ever<'a>(module: Module<'a>, expression: Node<'a>, test: impl Fn(&Value<'a>) -> bool) -> bool {
    for route in module.routes().unwrap_or_default() {
        if route.root().environments().iter().any(|environment| test(&route.presumed(expression, environment))) {
            return true;
        }
    }
    false
}
