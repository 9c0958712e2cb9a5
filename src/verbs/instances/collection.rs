//! The collection of a `for_each`, and the uses of a block that has one.

use crate::pattern;
use crate::reason::{Refusal, reason};
use crate::syntax::{Kind, Node};
use crate::terraform::reference::{self, Reference};
use crate::terraform::{AddressKind, Module, Usage, UsageKind, usages};

/// Chains of locals are followed this far, which also ends cycles.
const MAX_STEPS: usize = 16;

/// A collection that is written out with constant keys, and that serves one `for_each` and nothing else.
#[derive(Clone, Copy)]
pub(super) enum Written<'a> {
    Map(Node<'a>),
    /// The list in `toset([...])`.
    Set(Node<'a>),
}

impl<'a> Written<'a> {
    pub fn of(module: Module<'a>, for_each: Node<'a>) -> Option<Self> {
        let mut node = for_each.peeled();
        let mut is_set = false;
        for _ in 0..MAX_STEPS {
            let found = match node.kind() {
                Kind::Object if !is_set => Self::Map(node),
                Kind::List if is_set => Self::Set(node),
                _ if node.function() == Some("toset") => {
                    is_set = true;
                    node = node.arguments().next()?.peeled();
                    continue;
                }
                _ => {
                    node = private_local(module, node)?.peeled();
                    continue;
                }
            };
            let is_plain = !node.document().is_json() && found.keys().iter().all(|key| key.string().is_some());
            return is_plain.then_some(found);
        }
        None
    }

    pub fn keys(self) -> Vec<Node<'a>> {
        match self {
            Self::Map(object) => object.children().filter_map(Node::as_attribute).map(|entry| entry.key).collect(),
            Self::Set(list) => list.children().collect(),
        }
    }
}

/// The value of a local that has no other use than this.
fn private_local<'a>(module: Module<'a>, node: Node<'a>) -> Option<Node<'a>> {
    let used = Reference::exactly(node).filter(|used| used.address.kind == AddressKind::Local)?;
    let [local] = module.declarations(&used.address)[..] else { return None };
    if usages(module, &used.address).any(|usage| usage.node != node) == Some(false) { local.value() } else { None }
}

/// How a use of a block with `for_each` picks its instances.
pub(super) enum Pick<'a> {
    /// `a.b["x"]`, `a.b.x` or `lookup(a.b, "x")`. `read` is all of that.
    Constant { key: String, read: Node<'a> },
    /// `a.b[KEY]`, where a key that is missing is an error.
    Computed(Node<'a>),
    /// All of them, or one that need not be there.
    All,
}

impl<'a> Pick<'a> {
    pub fn of(used: Node<'a>) -> Self {
        let Some(read) = used.parent() else { return Self::All };
        if let Some((_, key)) = reference::keyed_read(read).filter(|(base, _)| *base == used) {
            return Self::Constant { key: key.into_owned(), read };
        }
        let Some(index) = used.next_step().and_then(Node::as_index) else { return Self::All };
        match pattern::literal(index.key).interpolated() {
            Some(key) => Self::Constant { key, read },
            None if reference::is_tried(used) => Self::All,
            None => Self::Computed(index.key),
        }
    }
}

/// What a use of a block with `for_each` does with it.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Role {
    /// It says what was, and the new `moved` block carries on from there.
    History,
    Value,
    /// An address whose key may be any expression.
    Import,
    /// An address that acts on the instances that it names.
    Target,
    /// An address that only orders or expects.
    Mention,
}

impl Role {
    pub fn of(usage: &Usage<'_>) -> Result<Self, Refusal> {
        Ok(match &usage.kind {
            UsageKind::MovedFrom | UsageKind::MovedTo | UsageKind::Removed => Self::History,
            UsageKind::Value | UsageKind::TestValue => Self::Value,
            UsageKind::ImportTarget => Self::Import,
            UsageKind::Trigger | UsageKind::TestTarget => Self::Target,
            UsageKind::DependsOn | UsageKind::ExpectedFailure => Self::Mention,
            // It has no key, and applies to whatever instances there are.
            UsageKind::RemovedFromInside => Self::History,
            UsageKind::Shared(reason) => return Err(reason.clone()),
            UsageKind::ActionTrigger
            | UsageKind::ProviderChoice
            | UsageKind::PassedProvider
            | UsageKind::TestProvider
            | UsageKind::Argument
            | UsageKind::ValueFile
            | UsageKind::TestVariable
            | UsageKind::TestDeclaration
            | UsageKind::KeyRead(_)
            | UsageKind::UnitInput
            | UsageKind::OutputRead(_)
            | UsageKind::StubbedOutput => return Err(takes_no_key(usage.node)),
        })
    }
}

pub(in crate::verbs) fn takes_no_key(used: Node<'_>) -> Refusal {
    reason!("the code at ", used, " cannot take a key; remove it for now, and write it again afterwards")
}
