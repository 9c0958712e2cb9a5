//! The declarations of one module that move together.

use indexmap::IndexSet;

use super::rewrites::Rewrites;
use crate::reason::{Refusal, reason};
use crate::syntax::{Kind, Node, edit};
use crate::terraform::reference::Reference;
use crate::terraform::selection::Selected;
use crate::terraform::{Address, AddressKind, Module, UsageKind, block, flow, usages};
use crate::verbs::FixBuilder;
use crate::verbs::builder::Edits;
use crate::verbs::free_name::first_free;

pub(super) struct Cargo<'a> {
    pub module: Module<'a>,
    pub members: Vec<Member<'a>>,
}

pub(super) struct Member<'a> {
    pub old: Address,
    pub new: Address,
    /// A block or a local, as it was written before the move.
    pub item: Node<'a>,
}

impl Member<'_> {
    pub fn has_state(&self) -> bool {
        matches!(self.old.kind, AddressKind::Resource | AddressKind::Module)
    }
}

impl<'a> Cargo<'a> {
    pub fn new(module: Module<'a>) -> Self {
        Self { module, members: Vec::new() }
    }

    pub fn of(selected: &Selected<'a>) -> Result<Self, Refusal> {
        let mut cargo = Self::new(selected.module);
        for item in &selected.items {
            let address = Address::of(*item).ok_or_else(|| {
                reason!("the block at ", *item, " has no address, so it can move only to another file of its module")
            })?;
            cargo.add(&address, &address)?;
        }
        Ok(cargo)
    }

    /// The same members, as they are written now.
    pub fn refreshed(&self) -> Result<Self, Refusal> {
        let mut cargo = Self::new(self.module);
        for member in &self.members {
            cargo.add(&member.old, &member.new)?;
        }
        Ok(cargo)
    }

    pub fn add(&mut self, old: &Address, new: &Address) -> Result<(), Refusal> {
        if matches!(old.kind, AddressKind::Variable | AddressKind::Output | AddressKind::Provider) {
            return Err(reason!(
                "`{old}` belongs to its module; only resources, data sources, calls and locals leave one"
            ));
        }
        let item = self.movable(old)?;
        if self.member(old).is_none() {
            self.members.push(Member { old: old.clone(), new: new.clone(), item });
        }
        Ok(())
    }

    fn movable(&self, address: &Address) -> Result<Node<'a>, Refusal> {
        let item = match self.module.declarations(address)[..] {
            [only] => only,
            [] => return Err(reason!("`{address}` is not declared in ", self.module.described())),
            _ => return Err(reason!("`{address}` is declared in several files; merge them first")),
        };
        let is_nested = item.kind() == Kind::Block && item != item.top();
        if is_nested || item.document().is_json() || self.module.has_twin(item.document()) {
            return Err(reason!("the code at ", item, " cannot be moved as it is written; move it by hand"));
        }
        Ok(item)
    }

    pub fn member(&self, address: &Address) -> Option<&Member<'a>> {
        self.members.iter().find(|member| member.old == *address)
    }

    pub fn holds(&self, node: Node<'a>) -> bool {
        self.members.iter().any(|member| member.item.contains(node))
    }

    /// The file that has its first resource or call. `main.tf` if there is none, or if that file is for other things.
    pub fn file_name(&self) -> &'a str {
        let first = self.members.iter().find(|member| member.has_state());
        let name = first.map(|member| self.module.name_of(member.item.document()));
        let is_for_others = |name: &&str| ["variables.tf", "outputs.tf", "versions.tf", "providers.tf"].contains(name);
        name.filter(|name| !is_for_others(name)).unwrap_or("main.tf")
    }

    pub fn items(&self) -> Vec<Node<'a>> {
        self.members.iter().map(|member| member.item).collect()
    }

    /// Takes along the helpers that would otherwise be wired for no good reason.
    ///
    /// One of a kind in `private` comes if nothing else uses it. A local also comes if it stands between two members, or
    /// between a member and `reader`, since it would go out of the module and straight back in.
    pub fn take_helpers(
        &mut self,
        fix: &mut FixBuilder<'a>,
        target: Module<'a>,
        private: &[AddressKind],
        reader: Option<Node<'a>>,
    ) -> Result<(), Refusal> {
        while let Some(helper) = self.next_helper(private, reader) {
            let is_open = |_: &mut FixBuilder<'a>, name: &Address| self.members.iter().all(|other| other.new != *name);
            let new = first_free(fix, target, &helper, std::slice::from_ref(&helper.name), is_open)?;
            self.add(&helper, &new)?;
        }
        Ok(())
    }

    fn next_helper(&self, private: &[AddressKind], reader: Option<Node<'a>>) -> Option<Address> {
        let is_private = |address: &Address| {
            let is_outside = |node, kind: &UsageKind<'a>| !self.holds(node) || matches!(kind, UsageKind::TestValue);
            usages(self.module, address).any(|usage| is_outside(usage.node, &usage.kind)) == Some(false)
        };
        let is_between = |address: &Address| {
            let value = self.module.local(&address.name).filter(|_| address.kind == AddressKind::Local);
            value
                .is_some_and(|value| self.members.iter().any(|member| flow::refers_to(self.module, value, &member.old)))
        };
        let mut wanted: Vec<_> =
            self.items().into_iter().chain(reader).flat_map(Reference::within).map(|used| used.address).collect();
        wanted.sort();
        wanted.dedup();
        wanted.retain(|address| self.member(address).is_none());
        wanted.into_iter().find(|address| {
            (is_between(address) || (private.contains(&address.kind) && is_private(address)))
                && self.movable(address).is_ok_and(|item| self.module.is_home(item.document()))
        })
    }

    /// The members with their comments, in the order in which they are written.
    pub fn text(&self, rewrites: &Rewrites) -> Result<String, Refusal> {
        text_of(&in_file_order(self.items()), rewrites)
    }

    /// Takes the members out of their files.
    pub fn cut(&self, fix: &mut FixBuilder<'a>) -> Result<(), Refusal> {
        let items: Result<Vec<_>, _> = self.members.iter().map(|member| fix.fresh(member.item)).collect();
        cut(fix, &items?)
    }
}

pub(super) fn in_file_order(mut items: Vec<Node<'_>>) -> Vec<Node<'_>> {
    items.sort_by_key(|item| (item.document().path(), item.index()));
    items
}

/// With a `locals` block in place of its locals, if all are among them.
fn whole_items<'a>(items: &[Node<'a>]) -> Vec<Node<'a>> {
    let is_whole = |item: Node<'a>| block::items(item.top()).all(|local| items.contains(&local));
    let whole: IndexSet<_> = items.iter().map(|item| if is_whole(*item) { item.top() } else { *item }).collect();
    whole.into_iter().collect()
}

/// Top-level blocks and locals, with their comments.
pub(super) fn text_of(items: &[Node<'_>], rewrites: &Rewrites) -> Result<String, Refusal> {
    let items = whole_items(items);
    let mut blocks = Vec::new();
    for together in items.chunk_by(|one, other| one.top() == other.top()) {
        let mut lines = Vec::new();
        for item in together {
            lines.push(rewrites.text(*item, edit::extent_with_heading(*item, &items))?.trim_end().to_owned());
        }
        let lines = lines.join("\n");
        blocks.push(if together[0].kind() == Kind::Block { lines } else { format!("locals {{\n{lines}\n}}") });
    }
    Ok(blocks.join("\n\n"))
}

pub(super) fn cut<'a>(fix: &mut FixBuilder<'a>, items: &[Node<'a>]) -> Result<(), Refusal> {
    let mut edits = Edits::default();
    edits.remove(&in_file_order(whole_items(items)), edit::cut_with_headings);
    fix.apply(edits)
}

pub(super) fn has_comment(item: Node<'_>) -> bool {
    !item.document().comments_in(edit::extent(item)).is_empty()
}
