//! A `variable` block, with its overrides applied.

use super::flow::Type;
use super::{Address, AddressKind, Module};
use crate::pattern::literal;
use crate::syntax::Node;

#[derive(Clone, Copy)]
pub(crate) struct Variable<'a> {
    pub module: Module<'a>,
    pub block: Node<'a>,
}

impl<'a> Module<'a> {
    pub fn variable(self, name: &str) -> Option<Variable<'a>> {
        let block = self.declaration(&Address::named(AddressKind::Variable, name))?;
        Some(Variable { module: self, block })
    }

    pub fn output(self, name: &str) -> Option<Node<'a>> {
        self.declaration(&Address::named(AddressKind::Output, name))
    }

    /// The value of a setting such as `sensitive = true`, if the block has it.
    pub fn flag(self, block: Node<'a>, name: &str) -> Option<bool> {
        literal(self.attribute(block, name)?).truth()
    }
}

impl<'a> Variable<'a> {
    pub fn written_type(self) -> Option<Node<'a>> {
        self.module.attribute(self.block, "type")
    }

    pub fn declared_type(self) -> Type<'a> {
        self.written_type().map_or(Type::Any, Type::parse)
    }

    pub fn default(self) -> Option<Node<'a>> {
        self.module.attribute(self.block, "default")
    }

    /// Whether nothing in the repository is seen to give it a value.
    pub(super) fn keeps_default(self) -> bool {
        let name = self.block.label(0);
        self.module.callers().iter().all(|call| call.argument(name).is_none())
            && self.module.components().is_empty()
            && self.module.environments().iter().all(|environment| environment.value(name).is_none())
    }

    pub fn is_nullable(self) -> bool {
        self.module.flag(self.block, "nullable") != Some(false)
    }

    pub fn is_ephemeral(self) -> bool {
        self.module.flag(self.block, "ephemeral") == Some(true)
    }
}
