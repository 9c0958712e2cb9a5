//! `rename`: gives an item or a declaration a new name, and everything that refers to it.

mod address;
mod interface;
mod item;
mod labels;
mod readers;
mod state;

pub(super) use interface::{NewName, User, UserKind, interface};
pub(super) use labels::rename_seen;
pub(crate) use state::State;

use super::{FixBuilder, Side, Site, Subject};
use crate::pattern::{Filler, Path, Pattern};
use crate::reason::Refusal;
use crate::syntax::Kind;
use crate::terraform::{Address, block};

pub(crate) struct Renaming {
    pub to: Option<Path>,
    pub state: Option<State>,
    /// The new value of an attribute, in which `$value` is the old one.
    pub value: Option<Pattern>,
    /// What a reader becomes, in which `$value` reads the new attribute.
    pub read: Option<Pattern>,
}

impl Renaming {
    /// The hole of `value` and `read`.
    pub const HOLE: &str = "value";

    pub(super) fn apply<'a>(
        &'a self,
        fix: &mut FixBuilder<'a>,
        site: &Site<'a>,
        filler: &Filler<'_, 'a>,
    ) -> Result<Option<Site<'a>>, Refusal> {
        let to = self.to.as_ref().map(|to| to.fill(filler.holes)).transpose()?;
        if let Some(to) = &to
            && self.state.is_some()
        {
            return address::rename(fix, site.module, &site.declaration()?.1, to, self.state);
        }
        let item = match &site.subject {
            Subject::Item(from, side) => {
                let change =
                    item::Change { from, to: to.as_deref().unwrap_or(from), side: *side, renaming: self, filler };
                return change.apply(fix, site.module, site.block()?).map(|()| None);
            }
            Subject::Match(node) if node.kind().is_item() => *node,
            Subject::Match(_) => return Err("an expression has no name to change".into()),
            Subject::Scope => {
                let scope = site.block()?;
                let is_alias = scope
                    .parent()
                    .and_then(|list| list.parent())
                    .is_some_and(|entry| entry.name() == "configuration_aliases");
                if is_alias {
                    scope
                } else {
                    scope.ancestors().find(|node| node.kind().is_item()).ok_or("a file cannot be renamed")?
                }
            }
        };
        let declared = if item.kind().is_item() { Address::of(item) } else { Address::of_provider_reference(item) };
        if let Some(address) = declared
            && let Some(to) = &to
            && (item.kind() == Kind::Block || site.module.locate(&address).is_some())
        {
            return address::rename(fix, site.module, &address, to, self.state);
        }
        let from = [block::item_name(item).to_owned()];
        let change =
            item::Change { from: &from, to: to.as_deref().unwrap_or(&from), side: Side::Both, renaming: self, filler };
        change.apply(fix, site.module, block::holder(item).ok_or("this is in no block")?).map(|()| None)
    }
}
