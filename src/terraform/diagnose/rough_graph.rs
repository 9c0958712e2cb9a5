//! Rules cycles out cheaply, from the references that were looked up anyway.
//!
//! Each declaration is one vertex here, so every output of a call waits for all that the call is given. Such a graph
//! needs no look into the called modules, and seldom has a cycle.

use rustc_hash::FxHashMap;

use crate::syntax::Node;
use crate::terraform::Module;

#[derive(Default)]
pub(super) struct RoughGraph<'a> {
    /// For each declaration, those that it waits for.
    edges: FxHashMap<Node<'a>, Vec<Node<'a>>>,
}

impl<'a> RoughGraph<'a> {
    pub fn add(&mut self, reference: Node<'a>, declaration: Node<'a>) {
        let top = reference.top();
        // Nothing in a module reads its outputs, and its variables wait for nothing there.
        if declaration.top().is_named("variable") || top.is_named("variable") || top.is_named("output") {
            return;
        }
        let mut user = top;
        // The declarations of these two are their items.
        if top.is_named("locals") || top.is_named("check") {
            user = reference.ancestors().find(|item| item.parent_block() == Some(top)).unwrap_or(top);
        }
        self.edges.entry(user).or_default().push(declaration);
    }

    pub fn may_have_cycle(&mut self, module: Module<'a>) -> bool {
        // A reference in an override belongs to another block than the one that it stands in.
        if !module.folder().overrides.is_empty() {
            return true;
        }
        self.add_providers(module);
        let mut reader_counts: FxHashMap<Node<'a>, usize> = FxHashMap::default();
        for declaration in self.edges.values().flatten() {
            *reader_counts.entry(*declaration).or_default() += 1;
        }
        // What nothing waits for is on no cycle, and neither is what only such declarations wait for.
        let mut free: Vec<_> = self.edges.keys().copied().filter(|user| !reader_counts.contains_key(user)).collect();
        while let Some(user) = free.pop() {
            for declaration in self.edges.remove(&user).unwrap_or_default() {
                let count = reader_counts.entry(declaration).or_default();
                *count -= 1;
                if *count == 0 {
                    free.push(declaration);
                }
            }
        }
        !self.edges.is_empty()
    }

    /// Blocks wait for providers that they do not name. That matters only for a provider that waits for something.
    fn add_providers(&mut self, module: Module<'a>) {
        let is_provider = |item: &Node<'a>| item.is_named("provider") && *item == item.top();
        let providers: Vec<_> = self.edges.keys().copied().filter(is_provider).collect();
        if providers.is_empty() {
            return;
        }
        for (_, item) in module.declared() {
            if let Some(own) = module.provider_of(item) {
                self.edges.entry(item).or_default().extend(module.declaration(&own));
            }
            if item.is_named("module") {
                self.edges.entry(item).or_default().extend(&providers);
            }
        }
    }
}
