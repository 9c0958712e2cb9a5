//! Keeps the objects that a module has renamed, and tells of those that it would destroy.

use super::arguments::Arguments;
use super::{Carrier, MAX_NAMED};
use crate::pattern;
use crate::reason::{Reason, Refusal, reason};
use crate::syntax;
use crate::terraform::changes::ResourceChange;
use crate::terraform::{Instance, block, flow};
use crate::verbs::moves::{Move, moved_block};
use crate::verbs::placement::place;
use crate::verbs::rename::{User, UserKind};

impl<'a> Carrier<'_, 'a> {
    /// Returns the moves to write. It must see the arguments under their old names.
    pub(super) fn check_resources(&mut self) -> Vec<Move> {
        let mut moves = Vec::new();
        let mut destroyed = Vec::new();
        for (address, change) in &self.changes.resources {
            if !self.may_have_had(change) {
                continue;
            }
            let Some(new) =
                change.rename.as_ref().filter(|new| Instance::parse(new).zip(Instance::parse(address)).is_some())
            else {
                destroyed.push(address);
                continue;
            };
            self.check_imports(address, new);
            let calls = self.instances().filter(|_| self.fix.needs_terraform(self.user.module, "1.3", "").is_ok());
            let Some(calls) = calls else {
                let message = format!(
                    "the module has renamed {address} to {new} without a `moved` block; move it in the state of each instance"
                );
                self.fix.leave(self.user.block, message);
                continue;
            };
            if change.guessed {
                self.fix.assume(format!("the module's {new} is the object that was {address}"));
            }
            moves.extend(
                calls.iter().map(|call| Move { from: format!("{call}.{address}"), to: format!("{call}.{new}") }),
            );
        }
        if !destroyed.is_empty() {
            let listed = Reason::list_up_to(MAX_NAMED, destroyed);
            self.fix.leave(
                self.user.block,
                reason!(
                    "the next plan destroys what this may have made as ",
                    listed,
                    "; move or forget what must live on"
                ),
            );
        }
        moves
    }

    /// An `import` block must name an address that the new release has.
    fn check_imports(&mut self, old: &str, new: &str) {
        let call = format!("module.{}", self.user.block.label(0));
        for target in self.user.module.blocks("import").filter_map(|import| block::attribute(import, "to")) {
            let start = target.traversal_start();
            let names = start.following_steps().filter(|step| step.kind() == syntax::Kind::GetAttr);
            if names.fold(start.text().to_owned(), |path, step| format!("{path}.{}", step.name()))
                == format!("{call}.{old}")
            {
                self.fix.leave(
                    target,
                    format!("the module has renamed {old} to {new}; change this address, or delete the block"),
                );
            }
        }
    }

    fn may_have_had(&self, change: &ResourceChange) -> bool {
        let mut conditions = change.when.iter().filter_map(|condition| self.fix.overlay.fragment(condition));
        conditions.all(|condition| pattern::evaluate(condition, &Arguments(&self.user)).truth() != Some(false))
    }

    /// The address of each instance of the call. `None` if they are not known, or if it is no `module` block.
    fn instances(&self) -> Option<Vec<String>> {
        let User { module, block, kind: UserKind::Call } = self.user else { return None };
        let call = format!("module.{}", block.label(0));
        if let Some(for_each) = module.attribute(block, "for_each") {
            let found = flow::instance_keys(module, for_each);
            let keys: std::collections::BTreeSet<_> = found.seen.iter().flatten().collect();
            return (found.is_complete && !found.is_presumed)
                .then(|| keys.iter().map(|key| format!("{call}[{}]", syntax::quote(key))).collect());
        }
        let Some(count) = module.attribute(block, "count") else { return Some(vec![call]) };
        let choices = count.peeled().as_conditional().map_or(vec![count], |choice| choice.arms().into());
        let numbers = choices.into_iter().map(|choice| module.constant(choice).interpolated()?.parse::<u8>().ok());
        let most = numbers.collect::<Option<Vec<_>>>()?.into_iter().max()?;
        Some((0..most).map(|index| format!("{call}[{index}]")).collect())
    }

    pub(super) fn record(&mut self, moves: &[Move]) -> Result<(), Refusal> {
        let blocks: Vec<_> = moves.iter().map(|Move { from, to }| moved_block(from, to)).collect();
        if blocks.is_empty() {
            return Ok(());
        }
        place(self.fix, self.user.module, "moved", &blocks.join("\n\n"), Some(self.user.block))
    }
}
