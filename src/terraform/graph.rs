//! Which module calls which.

use std::collections::BTreeSet;

use super::{Address, Category, Module, block, source};
use crate::syntax::Node;

/// A `module` block whose source is in the repository.
#[derive(Clone, Copy)]
pub(crate) struct Call<'a> {
    pub caller: Module<'a>,
    pub block: Node<'a>,
    pub callee: Module<'a>,
}

impl<'a> Call<'a> {
    pub fn name(self) -> &'a str {
        self.block.label(0)
    }

    pub fn address(self) -> Address {
        Address::named(Category::Module, self.name())
    }

    pub fn argument(self, name: &str) -> Option<Node<'a>> {
        self.caller.attribute(self.block, name)
    }

    /// The entries of `providers`, each with the name that the callee knows it by.
    pub fn providers(self) -> Vec<(Address, Node<'a>)> {
        let entries = self.argument("providers").into_iter().flat_map(block::items);
        entries.filter_map(|entry| Some((Address::of_provider_reference(entry.child(0)?)?, entry))).collect()
    }

    /// The caller's configuration that it passes under the callee's name for it.
    pub fn passed(self, provider: &Address) -> Option<Address> {
        let (_, entry) = self.providers().into_iter().find(|(inner, _)| inner == provider)?;
        Address::of_provider_reference(entry.value()?)
    }

    /// Where it is, for a message.
    pub fn shown(self) -> String {
        format!("module.{} in {}", self.name(), self.caller.shown())
    }
}

impl<'a> Module<'a> {
    /// The call that a `module` block makes, if its source is in the repository.
    pub fn call(self, block: Node<'a>) -> Option<Call<'a>> {
        let source = self
            .attribute(block, "source")?
            .peeled()
            .string()
            .filter(|source| block.name() == "module" && source::is_local(source))?;
        Some(Call { caller: self, block, callee: self.at(&source).filter(|callee| callee.is_module())? })
    }

    pub fn call_named(self, name: &str) -> Option<Call<'a>> {
        self.call(self.declaration(&Address::named(Category::Module, name))?)
    }

    pub fn calls(self) -> Vec<Call<'a>> {
        self.blocks("module")
            .filter(|block| !self.is_override(block.document()))
            .filter_map(|block| self.call(block))
            .collect()
    }

    fn possible_callers(self) -> impl Iterator<Item = Self> {
        self.view.repository().possible_callers(self.id).iter().map(move |id| self.view.module(*id))
    }

    pub fn callers(self) -> Vec<Call<'a>> {
        self.possible_callers().flat_map(Self::calls).filter(|call| call.callee == self).collect()
    }

    /// Whether no `module` block in the repository calls it.
    pub fn is_root(self) -> bool {
        !self.possible_callers().flat_map(Self::calls).any(|call| call.callee == self)
    }

    /// Whether it is applied by itself: it has no caller, or it keeps state of its own.
    pub fn is_applied(self) -> bool {
        self.is_root()
            || self.blocks("terraform").flat_map(block::items).any(|item| matches!(item.name(), "backend" | "cloud"))
    }

    /// This module and all that call it, at any depth.
    pub fn ancestry(self) -> Vec<Self> {
        self.closure(|module| module.callers().into_iter().map(|call| call.caller).collect())
    }

    /// This module and all that it calls, at any depth.
    pub fn progeny(self) -> Vec<Self> {
        self.closure(|module| module.calls().into_iter().map(|call| call.callee).collect())
    }

    /// The modules that must be planned when this one changes.
    pub fn roots(self) -> Vec<Self> {
        self.ancestry().into_iter().filter(|module| module.is_module() && module.is_applied()).collect()
    }

    fn closure(self, neighbours: impl Fn(Self) -> Vec<Self>) -> Vec<Self> {
        let (mut found, mut seen, mut next) = (vec![self], BTreeSet::from([self.id]), 0);
        while let Some(&module) = found.get(next) {
            found.extend(neighbours(module).into_iter().filter(|neighbour| seen.insert(neighbour.id)));
            next += 1;
        }
        found
    }
}
