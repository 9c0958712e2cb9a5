//! The pieces that a map is put together from.

use crate::syntax::{Kind, Node};
use crate::terraform::fuel::Fuel;
use crate::terraform::reference::Reference;
use crate::terraform::{AddressKind, FileKind, Module, terragrunt};

/// For `merge(local.common, { a = 1 }, var.extra)`: the objects written in `local.common` and here, and `var.extra`.
#[derive(Default)]
pub(crate) struct MapParts<'a> {
    /// In the order of merging, so a later one wins.
    pub objects: Vec<Node<'a>>,
    /// The expressions whose entries are out of sight.
    pub computed: Vec<Node<'a>>,
}

pub(crate) fn map_parts<'a>(module: Module<'a>, map: Node<'a>) -> MapParts<'a> {
    let mut parts = MapParts::default();
    parts.add(module, map, &Fuel::new());
    parts
}

impl<'a> MapParts<'a> {
    fn add(&mut self, module: Module<'a>, value: Node<'a>, fuel: &Fuel) {
        let value = value.peeled();
        if value.kind() == Kind::Object {
            self.objects.push(value);
        } else if let Some(call) = value.as_call().filter(|call| matches!(call.name, "merge" | "tomap")) {
            for argument in value.arguments() {
                if call.expands && argument.next_sibling().is_none() {
                    self.computed.push(argument);
                } else {
                    self.add(module, argument, fuel);
                }
            }
        } else if let Some(definition) = fuel.spend().and_then(|()| local(module, value)) {
            self.add(module, definition, fuel);
        } else {
            self.computed.push(value);
        }
    }
}

fn local<'a>(module: Module<'a>, value: Node<'a>) -> Option<Node<'a>> {
    if FileKind::of_document(value.document()) == FileKind::Terragrunt {
        return terragrunt::definition(module, value);
    }
    let used = Reference::exactly(value).filter(|used| used.address.kind == AddressKind::Local)?;
    module.local(&used.address.name)
}
