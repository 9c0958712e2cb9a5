//! Cycles in the graph that Terraform builds of a module.
//!
//! A call is not one vertex there. Each of its arguments and outputs is one, so this is no cycle unless the output `id`
//! depends on the variable `peer`:
//!
//! ```hcl
//! module "a" { peer = module.b.id }
//! module "b" { peer = module.a.id }
//! ```

use std::collections::BTreeSet;
use std::fmt;
use std::rc::Rc;

use rustc_hash::{FxHashMap, FxHashSet};

use super::{Checker, Mistake};
use crate::reason::{Reason, reason};
use crate::syntax::{Kind, Node};
use crate::terraform::reference::{Reference, is_constant_index};
use crate::terraform::{
    Address, AddressKind, AddressRole, Call, FolderId, Module, Position, block, is_empty_provider, position,
};

/// How many names of a cycle a message gives.
const MAX_SHOWN: usize = 8;

#[derive(Clone, PartialEq, Eq, Hash)]
enum Vertex {
    /// For a module call, this is the point at which all of it is done.
    Declared(Address),
    /// The point at which a call's `count`, `for_each` and `depends_on` let it begin.
    CallStart(String),
    Argument {
        call: String,
        name: String,
    },
    Output {
        call: String,
        name: String,
    },
}

/// The edges of any number of modules, worked out as they are needed.
#[derive(Default)]
struct Graph {
    edges: FxHashMap<(FolderId, Vertex), Rc<[Vertex]>>,
    /// The variables and inherited providers that an output waits for. Without a name, those that any block does.
    inputs: FxHashMap<(FolderId, Option<String>), BTreeSet<Address>>,
}

/// A vertex on the path of the search, with the edges that are yet to be followed from it.
struct Frame {
    vertex: Vertex,
    edges: Rc<[Vertex]>,
    next: usize,
}

impl Checker<'_> {
    pub(super) fn check_cycles(&mut self) {
        let module = self.module;
        if !self.rough_graph.may_have_cycle(module) {
            return;
        }
        let mut starts: Vec<_> = module.declared().collect();
        // Nothing in a module reads its outputs, and its variables wait for nothing there.
        starts.retain(|(address, _)| !matches!(address.kind, AddressKind::Variable | AddressKind::Output));
        let mut graph = Graph::default();
        let mut visited = FxHashSet::default();
        for (address, item) in starts {
            if let Some(cycle) = graph.cycle_from(module, Vertex::Declared(address), &mut visited) {
                let mut names: Vec<_> = cycle.iter().map(|vertex| format!("`{vertex}`")).collect();
                names.dedup();
                let place = cycle.first().and_then(|first| module.declaration(&first.address())).unwrap_or(item);
                self.report(
                    Mistake::Cycle,
                    place,
                    reason!("there is a cycle through ", Reason::list_up_to(MAX_SHOWN, names)),
                );
            }
        }
    }
}

impl Graph {
    /// Searches depth first, without recursion, since a chain of locals may be long.
    fn cycle_from(
        &mut self,
        module: Module<'_>,
        start: Vertex,
        visited: &mut FxHashSet<Vertex>,
    ) -> Option<Vec<Vertex>> {
        let mut path: Vec<Frame> = Vec::new();
        let mut on_path = FxHashSet::default();
        let mut entering = Some(start);
        loop {
            if let Some(vertex) = entering.take() {
                if on_path.contains(&vertex) {
                    return Some(
                        path.into_iter().map(|frame| frame.vertex).skip_while(|other| *other != vertex).collect(),
                    );
                }
                if visited.insert(vertex.clone()) {
                    on_path.insert(vertex.clone());
                    path.push(Frame { edges: self.edges(module, &vertex), vertex, next: 0 });
                }
            }
            let frame = path.last_mut()?;
            entering = frame.edges.get(frame.next).cloned();
            frame.next += 1;
            if entering.is_none() {
                on_path.remove(&path.pop()?.vertex);
            }
        }
    }

    fn edges(&mut self, module: Module<'_>, vertex: &Vertex) -> Rc<[Vertex]> {
        let key = (module.id, vertex.clone());
        if let Some(known) = self.edges.get(&key) {
            return known.clone();
        }
        let edges: Rc<[Vertex]> = self.find_edges(module, vertex).unwrap_or_default().into();
        self.edges.insert(key, edges.clone());
        edges
    }

    fn find_edges(&mut self, module: Module<'_>, vertex: &Vertex) -> Option<Vec<Vertex>> {
        let address = vertex.address();
        let declaration = module.declaration(&address)?;
        let call = &address.name;
        let mut edges = Vec::new();
        match vertex {
            Vertex::Declared(_) if address.kind != AddressKind::Module => {
                return Some(block_edges(module, declaration, &address));
            }
            Vertex::CallStart(_) => {
                let settings = ["count", "for_each", "depends_on"]
                    .into_iter()
                    .filter_map(|name| module.attribute(declaration, name));
                return Some(settings.flat_map(Reference::within).map(vertex_of).collect());
            }
            Vertex::Argument { name, .. } => {
                edges
                    .extend(module.attribute(declaration, name).into_iter().flat_map(Reference::within).map(vertex_of));
            }
            Vertex::Output { name, .. } => {
                if let Some(local) = module.call(declaration) {
                    edges = self.edges_into_call(local, Some(name));
                }
            }
            Vertex::Declared(_) => {
                let arguments = module
                    .parts(declaration)
                    .into_iter()
                    .flat_map(block::items)
                    .filter(|item| item.name() != "providers");
                edges.extend(
                    arguments.map(|item| Vertex::Argument { call: call.clone(), name: item.name().to_owned() }),
                );
                if let Some(local) = module.call(declaration) {
                    edges.extend(self.edges_into_call(local, None));
                }
            }
        }
        edges.push(Vertex::CallStart(call.clone()));
        Some(edges)
    }

    /// What an output, or all of the called module, waits for in the caller.
    fn edges_into_call(&mut self, call: Call<'_>, output: Option<&String>) -> Vec<Vertex> {
        let outer = |input: Address| match input.kind {
            AddressKind::Provider => Vertex::Declared(call.passed(&input).unwrap_or(input)),
            _ => Vertex::Argument { call: call.name().to_owned(), name: input.name },
        };
        self.inputs(call.callee, output).into_iter().map(outer).collect()
    }

    fn inputs(&mut self, module: Module<'_>, output: Option<&String>) -> BTreeSet<Address> {
        let key = (module.id, output.cloned());
        if let Some(known) = self.inputs.get(&key) {
            return known.clone();
        }
        // Modules that call each other would otherwise be followed for ever.
        self.inputs.insert(key.clone(), BTreeSet::new());
        let mut open: Vec<_> = match output {
            Some(name) => vec![Vertex::Declared(Address::named(AddressKind::Output, name))],
            None => module.declared().map(|(address, _)| Vertex::Declared(address)).collect(),
        };
        let mut seen = FxHashSet::default();
        let mut inputs = BTreeSet::new();
        while let Some(vertex) = open.pop() {
            if !seen.insert(vertex.clone()) {
                continue;
            }
            let address = vertex.address();
            let is_inherited =
                address.kind == AddressKind::Provider && module.declaration(&address).is_none_or(is_empty_provider);
            if is_inherited || address.kind == AddressKind::Variable {
                inputs.insert(address);
            }
            open.extend(self.edges(module, &vertex).iter().cloned());
        }
        self.inputs.insert(key, inputs.clone());
        inputs
    }
}

fn block_edges<'a>(module: Module<'a>, declaration: Node<'a>, address: &Address) -> Vec<Vertex> {
    // A variable's validation is checked apart from its value.
    if address.kind == AddressKind::Variable {
        return Vec::new();
    }
    let parts = module.parts(declaration);
    let mut edges: Vec<_> = module.provider_of(declaration).map(Vertex::Declared).into_iter().collect();
    for part in &parts {
        for used in Reference::within(*part) {
            // These run once their resource exists, and so may name it.
            let is_later = |outer: Node<'_>| {
                outer.kind() == Kind::Block && matches!(outer.name(), "provisioner" | "connection" | "lifecycle")
            };
            let is_own_result = used.address == *address && used.node.ancestors().any(is_later);
            let item = || used.node.ancestors().find(|item| *item == *part || item.parent_block() == Some(*part));
            let is_replaced = parts.len() > 1
                && item().is_some_and(|item| {
                    if item == *part { parts.last() != Some(part) } else { module.is_overridden(item) }
                });
            let is_triggered = used.address.kind == AddressKind::Action
                && position(used.node) == Position::Address(AddressRole::Action);
            if !is_own_result && !is_replaced && !is_triggered {
                edges.push(vertex_of(used));
            }
        }
    }
    edges
}

/// Only constant steps lead to one output. `module.a[*].id` and `depends_on = [module.a]` wait for the whole module.
fn vertex_of(used: Reference<'_>) -> Vertex {
    match used.node.following_steps().find(|step| !is_constant_index(*step)) {
        Some(step) if used.address.kind == AddressKind::Module && step.kind() == Kind::GetAttr => {
            Vertex::Output { call: used.address.name, name: step.name().to_owned() }
        }
        _ => Vertex::Declared(used.address),
    }
}

impl Vertex {
    /// The declaration that it is part of.
    fn address(&self) -> Address {
        match self {
            Self::Declared(address) => address.clone(),
            Self::CallStart(call) | Self::Argument { call, .. } | Self::Output { call, .. } => {
                Address::named(AddressKind::Module, call)
            }
        }
    }
}

impl fmt::Display for Vertex {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.address().fmt(formatter)
    }
}
