//! Sensitive and ephemeral values where none may go.

use super::{Checker, Mistake};
use crate::syntax::Node;
use crate::terraform::flow::{Mark, Marked};
use crate::terraform::{Module, block};

impl<'a> Checker<'a> {
    pub(super) fn check_marks(&mut self, top: Node<'a>) {
        let module = self.module;
        for item in block::items(top) {
            let Some(value) = item.value() else { continue };
            let is_plain_output = |mark: Mark| {
                top.name() == "output" && item.name() == "value" && module.flag(top, mark.setting()) != Some(true)
            };
            let repeats = matches!(top.name(), "resource" | "data" | "ephemeral" | "module" | "import" | "action");

            if repeats && item.name() == "for_each" && self.has(Mark::Sensitive, value) {
                self.report(
                    Mistake::Sensitive,
                    value,
                    "a sensitive value cannot be the keys of `for_each`; \
                     use `nonsensitive()` if the keys are no secret",
                );
            }
            if is_plain_output(Mark::Sensitive)
                && *self.is_applied.get_or_insert_with(|| module.is_applied())
                && self.has(Mark::Sensitive, value)
            {
                self.report(
                    Mistake::OnlyInRoot,
                    value,
                    "a root's output of a sensitive value must say `sensitive = true`",
                );
            }
            let keeps_value = (repeats && top.name() != "ephemeral" && matches!(item.name(), "count" | "for_each"))
                || is_plain_output(Mark::Ephemeral);
            if (keeps_value || top.name() == "module")
                && self.may_have_ephemeral_values()
                && self.has(Mark::Ephemeral, value)
                && (keeps_value || takes_lasting_value(module, item))
            {
                self.report(
                    Mistake::Ephemeral,
                    value,
                    format!("`{}` is kept in the plan, so it cannot be ephemeral", item.name()),
                );
            }
        }
    }

    fn may_have_ephemeral_values(&mut self) -> bool {
        let module = self.module;
        let has_word = |module: Module<'a>| module.mentions(["ephemeral"]);
        *self
            .mentions_ephemeral
            .get_or_insert_with(|| has_word(module) || module.calls().iter().any(|call| has_word(call.callee)))
    }

    fn has(&mut self, mark: Mark, value: Node<'a>) -> bool {
        let tracker = match mark {
            Mark::Sensitive => &mut self.sensitive,
            Mark::Ephemeral => &mut self.ephemeral,
        };
        tracker.expression(self.module, value) >= Marked::ForSomeCaller
    }
}

/// Whether an argument of a call goes to a variable that is not ephemeral.
fn takes_lasting_value<'a>(module: Module<'a>, argument: Node<'a>) -> bool {
    let variable = module.call(argument.top()).and_then(|call| call.callee.variable(argument.name()));
    variable.is_some_and(|variable| !variable.is_ephemeral())
}
