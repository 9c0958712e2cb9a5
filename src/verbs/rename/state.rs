//! What a new address means for the objects in state.

use schemars::JsonSchema;
use serde::Deserialize;

use crate::reason::{Refusal, reason};
use crate::terraform::{Address, Module, block};
use crate::verbs::FixBuilder;
use crate::verbs::bump::guarantee_terraform;
use crate::verbs::moves::{check_unrecorded, record_move};
use crate::verbs::placement::place;

#[derive(Clone, Copy, PartialEq, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub(crate) enum State {
    /// Writes `moved`.
    Move,
    /// Writes `removed`, which keeps the object. An import must follow.
    Forget,
    /// Lets the old object be destroyed.
    Replace,
}

impl State {
    /// Checks, before the rename, that the old object can be dealt with in this way.
    pub(super) fn check<'a>(self, fix: &mut FixBuilder<'a>, module: Module<'a>, old: &Address) -> Result<(), Refusal> {
        let protection = module
            .declarations(old)
            .into_iter()
            .flat_map(|part| block::find(part, &["lifecycle", "prevent_destroy"]))
            .next_back();
        let import = module.references(old).into_iter().find(|used| {
            used.top().name() == "import"
                && block::enclosing_argument(*used).is_some_and(|(argument, _)| argument.name() == "to")
        });
        match (self, protection.filter(|setting| setting.value().is_some_and(|value| value.text() != "false")), import)
        {
            (Self::Move, ..) => fix.needs_terraform(module, "1.1", "a `moved` block"),
            (Self::Forget, ..) => guarantee_terraform(fix, module, "1.7", "a `removed` block"),
            (Self::Replace, Some(setting), _) => {
                Err(reason!("`{old}` has `prevent_destroy` at ", setting, ", which a new address would bypass"))
            }
            (Self::Replace, _, Some(import)) => {
                Err(reason!("the `import` block at ", import, " would adopt the old object again; remove it first"))
            }
            (Self::Replace, ..) => Ok(()),
        }
    }

    /// Writes what Terraform needs to know, once `old` has become `new`.
    pub(super) fn record<'a>(
        self,
        fix: &mut FixBuilder<'a>,
        module: Module<'a>,
        old: &Address,
        new: &Address,
    ) -> Result<(), Refusal> {
        let near = module.declaration(new);
        if self == Self::Move {
            return record_move(fix, module, &[(old.reference(), new.reference())], near);
        }
        check_unrecorded(module, &new.reference(), &[])?;
        fix.announce(module, old);
        fix.announce(module, new);
        if self == Self::Forget {
            place(
                fix,
                module,
                "removed",
                &format!("removed {{\nfrom = {old}\n\nlifecycle {{\ndestroy = false\n}}\n}}"),
                near,
            )?;
        }
        Ok(())
    }
}
