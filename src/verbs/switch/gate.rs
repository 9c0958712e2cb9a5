//! Tells the code that is evaluated only while a switch is on.

use crate::pattern;
use crate::syntax::{Code, Kind, Node, Operator, Precedence, Slot};
use crate::terraform::flow::{Mark, Marked};
use crate::terraform::reference::Reference;
use crate::terraform::{AddressKind, Module, block};

/// Conditions are followed through this many operators and locals, which also ends cycles.
const MAX_DEPTH: usize = 8;

#[derive(Clone, Copy)]
pub(super) struct Gate<'a> {
    pub module: Module<'a>,
    pub when: Node<'a>,
}

/// `condition ? if_true : if_false`
pub(super) fn choice(condition: Code, if_true: &str, if_false: &str) -> Code {
    let needs_parentheses = condition.precedence == Precedence::Conditional;
    let condition = condition.fit(if needs_parentheses { Slot::OPERAND } else { Slot::ENTRY });
    Code { text: format!("{condition} ? {if_true} : {if_false}"), precedence: Precedence::Conditional }
}

impl<'a> Gate<'a> {
    pub fn is_sensitive(self) -> bool {
        self.module.marked(self.when, Mark::Sensitive) >= Marked::Possibly
    }

    /// The condition for a reader. One that is sensitive would make the result so.
    pub fn test(self) -> Code {
        if self.is_sensitive() {
            Code::term(format!("nonsensitive(sensitive({}))", Code::of(self.when).fit(Slot::ARGUMENT)))
        } else {
            Code::of(self.when)
        }
    }

    /// Whether code of the switch's module is evaluated only while it is on.
    pub fn covers(self, node: Node<'a>) -> bool {
        is_under(self.module, node, &|condition| pattern::same(self.when, condition))
    }
}

/// Whether a reference is evaluated only where a test has shown that it is not null.
pub(super) fn is_tested_for_null<'a>(module: Module<'a>, used: Node<'a>) -> bool {
    let tests = |condition: Node<'a>, operator| {
        condition.kind() == Kind::Binary(operator)
            && condition.children().any(|side| side.kind() == Kind::Null)
            && condition
                .children()
                .any(|side| used.chain().chain(used.following_steps()).any(|read| pattern::same(side, read)))
    };
    let is_other_arm = |inner: Node<'a>| {
        let choice = inner.parent().and_then(Node::as_conditional);
        choice.is_some_and(|choice| choice.if_false == inner && tests(choice.condition.peeled(), Operator::Equal))
    };
    used.ancestors().any(is_other_arm) || is_under(module, used, &|condition| tests(condition, Operator::NotEqual))
}

/// Whether `node` is in an arm, a block or a `dynamic` block that takes a condition which `is_wanted` accepts.
fn is_under<'a>(module: Module<'a>, node: Node<'a>, is_wanted: &dyn Fn(Node<'a>) -> bool) -> bool {
    let holds = |condition| implies(module, condition, is_wanted, 0);
    let is_none = |arm: Node<'a>| matches!(arm.peeled().text(), "0" | "[]" | "{}" | "toset([])");
    let empties = |setting: Node<'a>| {
        let choice = setting.peeled().as_conditional();
        !setting.contains(node) && choice.is_some_and(|choice| is_none(choice.if_false) && holds(choice.condition))
    };
    node.ancestors().any(|outer| {
        if let Some(choice) = outer.as_conditional() {
            return choice.if_true.contains(node) && holds(choice.condition);
        }
        if block::is_dynamic(outer) {
            return block::dynamic_setting(outer, "for_each").is_some_and(empties);
        }
        let repeats = outer == node.top() && outer.name() != "locals";
        repeats && ["count", "for_each"].into_iter().filter_map(|name| module.attribute(outer, name)).any(empties)
    })
}

fn implies<'a>(module: Module<'a>, condition: Node<'a>, is_wanted: &dyn Fn(Node<'a>) -> bool, depth: usize) -> bool {
    let condition = condition.peeled();
    if is_wanted(condition) {
        return true;
    }
    let deeper = |inner| depth < MAX_DEPTH && implies(module, inner, is_wanted, depth + 1);
    if condition.kind() == Kind::Binary(Operator::And) {
        return condition.children().any(deeper);
    }
    let local = Reference::exactly(condition).filter(|used| used.address.kind == AddressKind::Local);
    local.and_then(|used| module.local(&used.address.name)).is_some_and(deeper)
}
