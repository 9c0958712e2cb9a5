//! What a new address means for the objects in state.

use schemars::JsonSchema;
use serde::Deserialize;

use crate::reason::{Refusal, reason};
use crate::terraform::{Address, Module, UsageKind, block, usages};
use crate::verbs::FixBuilder;
use crate::verbs::bump::guarantee_terraform;
use crate::verbs::moves::{Move, check_unrecorded, record_moves, removed_block};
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
        match self {
            Self::Move => fix.needs_terraform(module, "1.1", "a `moved` block"),
            Self::Forget => guarantee_terraform(fix, module, "1.7", "a `removed` block"),
            Self::Replace => check_replaceable(fix, module, old),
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
            return record_moves(fix, module, &[Move { from: old.reference(), to: new.reference() }], near);
        }
        check_unrecorded(fix, module, &new.reference())?;
        fix.announce(module, old);
        fix.announce(module, new);
        if self == Self::Forget {
            place(fix, module, "removed", &removed_block(old), near)?;
        }
        Ok(())
    }
}

fn check_replaceable<'a>(fix: &mut FixBuilder<'a>, module: Module<'a>, old: &Address) -> Result<(), Refusal> {
    let mut settings =
        module.declarations(old).into_iter().flat_map(|part| block::find(part, &["lifecycle", "prevent_destroy"]));
    // The last one counts, since override files come last.
    if let Some(setting) = settings.next_back()
        && setting.value().is_some_and(|value| value.text() != "false")
    {
        return Err(reason!(
            "`{old}` has `prevent_destroy` at ",
            setting,
            ", which a new address would bypass; remove it first if the object may be replaced"
        ));
    }
    let uses = fix.assume_complete(usages(module, old));
    if let Some(import) = uses.iter().find(|usage| matches!(usage.kind, UsageKind::ImportTarget)) {
        return Err(reason!(
            "the `import` block at ",
            import.node,
            " would adopt the old object again; remove it first"
        ));
    }
    Ok(())
}
