//! The declarations that nothing reads.

use super::{Address, AddressKind, Module, UsageKind, parsed, usages};
use crate::syntax::{Document, Node};

impl<'a> Module<'a> {
    /// The locals, variables and data sources of a file that no code in sight reads. A variable may still be set.
    pub fn unused_in(self, document: &'a Document) -> Vec<Node<'a>> {
        let repository = self.overlay.repository();
        let Some(file) = repository.file_at(document.path()).filter(|_| !self.is_supplied(document)) else {
            return Vec::new();
        };
        // A linked file is part of several modules, and what one of them reads is in use. They may be hundreds, so
        // only their code is searched, unless they have tests. Each looks further before it agrees to the edit.
        let sharers: Vec<_> = repository.file(file).folders.iter().map(|id| self.overlay.module(*id)).collect();
        let mut readers = sharers.clone();
        readers.retain(|module| *module == self || !module.test_blocks().is_empty());
        readers.extend(repository.supplied_by(file).map(|id| self.overlay.module(id)));
        self.index_declarations();
        let mut unused = Vec::new();
        for item in document.root().children().flat_map(parsed::declaring_items) {
            let Some(address) = Address::of(item) else { continue };
            let may_go = matches!(address.kind, AddressKind::Local | AddressKind::Variable | AddressKind::Data)
                && item.top().name() != "check";
            if may_go
                && sharers.iter().all(|module| !module.refers_to(&address))
                && readers.iter().all(|module| !module.reads(&address))
                && self.declaration(&address) == Some(item)
            {
                unused.push(item);
            }
        }
        if unused.is_empty() || !self.is_beside_foreign_unit() { unused } else { Vec::new() }
    }

    fn refers_to(self, address: &Address) -> bool {
        self.references(address).into_iter().any(|node| is_outside(node, address))
    }

    fn reads(self, address: &Address) -> bool {
        // What is out of sight does not keep a declaration from being reported. It makes the deletion unsafe.
        let seen = usages(self, address).seen(drop);
        seen.iter().any(|usage| !usage.kind.only_sets() && is_outside(usage.node, address))
    }
}

/// Whether a use lies outside the declaration. A variable's validation names the variable itself.
fn is_outside(node: Node<'_>, address: &Address) -> bool {
    !node.ancestors().any(|outer| Address::of(outer).as_ref() == Some(address))
}

impl UsageKind<'_> {
    /// Whether it gives a variable a value, or belongs to a key that does.
    pub fn only_sets(&self) -> bool {
        match self {
            Self::Argument
            | Self::ValueFile
            | Self::TestVariable
            | Self::TestDeclaration
            | Self::UnitInput
            | Self::KeyRead(_)
            | Self::Shared(_) => true,
            Self::Value
            | Self::DependsOn
            | Self::Trigger
            | Self::ActionTrigger
            | Self::ImportTarget
            | Self::MovedFrom
            | Self::MovedTo
            | Self::Removed
            | Self::RemovedFromInside
            | Self::ProviderChoice
            | Self::PassedProvider
            | Self::TestProvider
            | Self::TestValue
            | Self::TestTarget
            | Self::ExpectedFailure
            | Self::OutputRead(_)
            | Self::StubbedOutput => false,
        }
    }
}
