//! Things that are declared twice, and overrides of things that are not declared at all.

use std::collections::HashMap;
use std::collections::hash_map::Entry;

use super::{Checker, Mistake};
use crate::reason::reason;
use crate::syntax::{Kind, Node};
use crate::terraform::{Address, AddressKind};

impl<'a> Checker<'a> {
    pub(super) fn check_declarations(&mut self) {
        let module = self.module;
        let mut first: HashMap<Address, Node<'a>> = HashMap::new();
        // Override files come last.
        for (address, item) in module.declared() {
            let is_override = module.is_override(item.document());
            let is_default_provider = address.kind == AddressKind::Provider && address.name.is_empty();
            match first.entry(address) {
                Entry::Occupied(known) if !is_override && self.are_read_together(*known.get(), item) => {
                    self.report(
                        Mistake::Duplicate,
                        item,
                        reason!("`", known.key(), "` is declared at ", *known.get(), " as well"),
                    );
                }
                Entry::Occupied(_) => {}
                Entry::Vacant(missing) if is_override && !is_default_provider => {
                    self.report(Mistake::MissingBase, item, reason!("there is no `", missing.key(), "` to override"));
                }
                Entry::Vacant(missing) => {
                    missing.insert(item);
                    if item.kind() == Kind::Block
                        && ["count", "for_each"].iter().all(|name| module.attribute(item, name).is_some())
                    {
                        self.report(Mistake::Misplaced, item, "a block takes `count` or `for_each`, and not both");
                    }
                }
            }
        }
        for name in ["required_providers", "backend", "cloud"] {
            let mut settings = module.settings(name).filter(|setting| !module.is_override(setting.document()));
            let Some(one) = settings.next() else { continue };
            if let Some(other) = settings.find(|other| self.are_read_together(one, *other)) {
                self.report(
                    Mistake::Duplicate,
                    other,
                    reason!("a module may have only one `{name}` block, and there is one at ", one),
                );
            }
        }
    }

    /// Each tool reads only one of `main.tf` and `main.tofu`.
    fn are_read_together(&self, one: Node<'a>, other: Node<'a>) -> bool {
        one.document().path() == other.document().path()
            || !(self.module.has_twin(one.document()) && self.module.has_twin(other.document()))
    }
}
