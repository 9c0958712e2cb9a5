//! Sets that Terraform cannot make a list of strings of while it validates, which it does before every plan.
//!
//! ```hcl
//! name = join(",", toset([module.a.id, module.b.id]))
//! ```
//!
//! It knows neither type then, nor whether the set has one element or two. The same set passes once it has gone through
//! a variable or an output, so moving code across a module's border can bring this error.

use super::{Checker, Mistake};
use crate::reason::reason;
use crate::syntax::{Kind, Node};
use crate::terraform::flow::Type;
use crate::terraform::reference::Reference;
use crate::terraform::{AddressKind, Module};

/// How many locals are followed, which also ends cycles.
const MAX_LOCALS: usize = 16;

impl<'a> Checker<'a> {
    pub(super) fn check_sets(&mut self, top: Node<'a>) {
        for node in top.descendants() {
            let Some(call) = node.as_call() else { continue };
            let list = match call.name {
                "join" => call.argument(1),
                "compact" | "sort" => call.argument(0),
                _ => None,
            };
            if list.is_some_and(|list| is_untyped_set(self.module, list)) {
                let name = call.name;
                self.report(
                    Mistake::UntypedSet,
                    node,
                    reason!("`{name}` cannot take a set whose elements have no type yet; put `tolist` around the set"),
                );
            }
        }
    }
}

fn is_untyped_set<'a>(module: Module<'a>, value: Node<'a>) -> bool {
    let set = behind_locals(module, value).as_call().filter(|call| call.name == "toset");
    let Some(list) = set.and_then(|set| set.argument(0)).map(|list| behind_locals(module, list)) else { return false };
    list.kind() == Kind::List
        && list.children().count() > 1
        && list.children().all(|element| is_untyped(module, behind_locals(module, element)))
}

fn is_untyped<'a>(module: Module<'a>, value: Node<'a>) -> bool {
    let Some(Reference { address, .. }) = Reference::at(value.traversal_start()) else { return false };
    match address.kind {
        AddressKind::Variable => module.variable(&address.name).is_some_and(|found| found.declared_type() == Type::Any),
        AddressKind::Module => true,
        AddressKind::Resource | AddressKind::Data => {
            module.declaration(&address).is_some_and(|block| module.is_repeated(block))
        }
        _ => false,
    }
}

fn behind_locals<'a>(module: Module<'a>, value: Node<'a>) -> Node<'a> {
    let mut value = value.peeled();
    for _ in 0..MAX_LOCALS {
        let local = Reference::exactly(value).filter(|used| used.address.kind == AddressKind::Local);
        let Some(next) = local.and_then(|used| module.declaration(&used.address)?.value()) else { break };
        value = next.peeled();
    }
    value
}
