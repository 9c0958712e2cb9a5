//! An expression whose value holds what is being followed, and where in that value it lies.

use super::types::Type;
use crate::syntax::Node;
use crate::terraform::{FolderId, Module};

/// One step from a value towards what is being followed.
#[derive(Clone, PartialEq, Eq, Hash)]
pub(super) enum Step<'a> {
    /// Into any element of a list or a map.
    Element,
    /// The same, if the value is a list. A nested block is read as a list or as an object, as its provider decides.
    MaybeElement,
    /// Into the attribute that is being followed, or into a nested block on the way to it.
    Attribute(String),
    /// Into an object that was built around the value on its way.
    Entry { name: String, object: Option<Written<'a>> },
}

/// A node with its module, in a form that can be a key.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) struct Written<'a> {
    pub module: FolderId,
    pub node: Node<'a>,
}

/// In `{ net = [module.vpc] }`, the output `id` lies at `Entry("net")`, `Element`, `Attribute("id")`.
#[derive(Clone)]
pub(super) struct Holder<'a> {
    pub module: Module<'a>,
    pub node: Node<'a>,
    /// The steps that are left, last first. With none, the value is the thing itself or is computed from it.
    pub steps: Vec<Step<'a>>,
    /// The reference by which it came into this expression.
    pub reference: Node<'a>,
}

/// Tells holders apart.
#[derive(Clone, PartialEq, Eq, Hash)]
pub(super) struct HolderKey<'a> {
    pub place: Written<'a>,
    steps: Vec<Step<'a>>,
}

impl<'a> HolderKey<'a> {
    /// Two objects with the same entry hold the value in the same place, wherever they were written.
    pub fn new(place: Written<'a>, steps: &[Step<'a>]) -> Self {
        let plain = |step: &Step<'a>| match step {
            Step::Entry { name, .. } => Step::entry(name),
            other => other.clone(),
        };
        Self { place: Written { node: place.node.with_wrappers(), ..place }, steps: steps.iter().map(plain).collect() }
    }
}

impl Step<'_> {
    /// An entry of an object that Terraform builds, such as that of a module's outputs.
    pub fn entry(name: &str) -> Self {
        Self::Entry { name: name.to_owned(), object: None }
    }

    pub fn name(&self) -> Option<&str> {
        match self {
            Self::Attribute(name) | Self::Entry { name, .. } => Some(name),
            Self::Element | Self::MaybeElement => None,
        }
    }
}

impl<'a> Holder<'a> {
    pub fn key(&self) -> HolderKey<'a> {
        HolderKey::new(self.written(self.node), &self.steps)
    }

    pub fn written(&self, node: Node<'a>) -> Written<'a> {
        Written { module: self.module.id, node }
    }

    /// The same value, at an expression around this one.
    pub fn at(&self, node: Node<'a>) -> Self {
        Self { node, ..self.clone() }
    }

    /// The same value, where a reference brings it.
    pub fn at_reference(&self, module: Module<'a>, node: Node<'a>) -> Self {
        Self { module, node, steps: self.steps.clone(), reference: node }
    }

    pub fn within(mut self, step: Step<'a>) -> Self {
        self.steps.push(step);
        self
    }

    pub fn is_collection(&self) -> bool {
        matches!(self.steps.last(), Some(Step::Element | Step::MaybeElement))
    }

    /// Whether the value is seen to be a set, in which each element is its own key.
    pub fn is_set(&self) -> bool {
        self.is_collection() && matches!(self.module.type_of(self.node), Type::Set(_))
    }

    /// Whether the value is the very object that has the attribute, so that its keys are the names in question.
    pub fn is_owner(&self) -> bool {
        matches!(self.steps.last(), Some(Step::Attribute(_)))
    }
}
