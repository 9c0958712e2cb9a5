//! What may stand at a place in the code.
//!
//! The whole path from the top-level block decides, never an argument's name alone: `target` is an address in a test's
//! `override_resource`, and a value in a module call. The tables follow `internal/configs` of Terraform and of OpenTofu.
//! Where the two differ they allow what either does.

use super::{FileKind, block};
use crate::syntax::{Kind, Node};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Position {
    /// An expression that is evaluated.
    Value(Limit),
    /// The bare address of something, which is not evaluated.
    Address(AddressRole),
    /// The name of a provider configuration.
    Provider,
    Type,
    Keyword,
    /// The name of one of the block's own arguments, as in `ignore_changes`.
    OwnArgument,
}

/// What a value may refer to.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Limit {
    Anything,
    /// Nothing, and it may call no function.
    Constant,
    /// Variables and locals, as it is needed before there is any state. Older versions take only a constant.
    Static,
    /// `self`, `count.index`, `each.key`, `path` and `terraform`, as it is evaluated while its resource is destroyed.
    OwnInstance,
    /// The whole of it is a constant, `count.index` or `each.key`. Nothing is worked out there.
    InstanceKey,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum AddressRole {
    DependsOn,
    /// `replace_triggered_by`
    Trigger,
    /// The `actions` of an `action_trigger`.
    Action,
    ImportTarget,
    MovedFrom,
    MovedTo,
    Removed,
    /// What a test overrides, targets or replaces. It may lie in a called module.
    TestTarget,
    ExpectedFailure,
}

const VALUE: Position = Position::Value(Limit::Anything);
const CONSTANT: Position = Position::Value(Limit::Constant);
const STATIC: Position = Position::Value(Limit::Static);

/// No row of the tables is longer than this.
const LONGEST_PATH: usize = 4;

pub(crate) fn position(node: Node<'_>) -> Position {
    let file = FileKind::of_document(node.document());
    if file == FileKind::Variables {
        return CONSTANT;
    }
    if node.ancestors().any(is_type_argument) {
        return Position::Type;
    }
    let Some((argument, owner)) = block::enclosing_argument(node) else { return VALUE };
    match of_argument(file, argument, owner) {
        Position::Value(Limit::Anything) if runs_on_destroy(owner) => Position::Value(Limit::OwnInstance),
        Position::Address(role) if is_in_key(node) => role.of_key(),
        Position::OwnArgument if is_in_key(node) => CONSTANT,
        // OpenTofu picks one instance of a provider with any expression.
        Position::Provider if is_in_key(node) => VALUE,
        Position::Provider if owner.name() == "required_providers" && !is_in_aliases(node) => CONSTANT,
        whole => whole,
    }
}

/// What the argument at the end of a path of block names takes.
pub(super) fn of_path(file: FileKind, path: &[&str]) -> Position {
    match file {
        _ if path.ends_with(&["dynamic", "iterator"]) => Position::Keyword,
        FileKind::Configuration | FileKind::Query => in_configuration(path),
        FileKind::Test => in_test(path),
        FileKind::Variables | FileKind::Lock => CONSTANT,
        FileKind::Terragrunt | FileKind::Stack => VALUE,
    }
}

fn in_configuration(path: &[&str]) -> Position {
    use AddressRole::{Action, DependsOn, ImportTarget, MovedFrom, MovedTo, Removed, Trigger};
    use Position::{Address, Keyword, OwnArgument, Provider, Type};
    match path {
        ["check", inner @ ..] if inner.first() == Some(&"data") => in_configuration(inner),
        ["resource" | "data" | "ephemeral" | "action" | "list" | "import", "provider"] => Provider,
        ["resource" | "data" | "ephemeral" | "list" | "module" | "output", "depends_on"] => Address(DependsOn),

        ["resource", "lifecycle", "ignore_changes"] => OwnArgument,
        ["resource", "lifecycle", "replace_triggered_by"] => Address(Trigger),
        ["resource", "lifecycle", "create_before_destroy"] => CONSTANT,
        ["resource", "lifecycle", "prevent_destroy" | "destroy"] => STATIC,
        ["resource", "lifecycle", "action_trigger", "actions"] => Address(Action),
        ["resource", "lifecycle", "action_trigger", "events" | "on_failure"] => Keyword,
        ["resource" | "removed", "provisioner", "when" | "on_failure"] => Keyword,

        ["module", "source" | "version"] => STATIC,
        ["module", "providers"] => Provider,
        ["provider", "alias" | "version"] => CONSTANT,
        ["provider", "for_each"] => STATIC,

        ["variable" | "output", "type"] => Type,
        ["variable", _] | ["output", "description" | "sensitive" | "ephemeral" | "deprecated"] => CONSTANT,

        ["import", "to"] => Address(ImportTarget),
        ["moved", "from"] => Address(MovedFrom),
        ["moved", "to"] => Address(MovedTo),
        ["removed", "from"] => Address(Removed),
        ["removed", "lifecycle", "destroy"] => CONSTANT,

        ["terraform", "required_providers", _] => Provider,
        ["terraform", "experiments" | "language"] | ["language", "edition" | "experiments"] => Keyword,
        ["terraform", "backend" | "cloud" | "encryption" | "state_store", ..] => STATIC,
        ["terraform" | "language", ..] => CONSTANT,
        _ => VALUE,
    }
}

fn in_test(path: &[&str]) -> Position {
    use Position::{Address, Keyword, Provider, Type};
    match path {
        [.., "override_resource" | "override_data" | "override_module", "target"]
        | ["run", "plan_options", "target" | "replace"] => Address(AddressRole::TestTarget),
        ["run", "expect_failures"] => Address(AddressRole::ExpectedFailure),
        ["run", "providers"] => Provider,
        ["run", "command"] | ["run", "plan_options", "mode"] | [.., "override_during"] => Keyword,
        ["variable", "type"] => Type,
        ["run", "module", _] | ["run", "state_key" | "parallel"] | ["provider" | "mock_provider", "alias"] => CONSTANT,
        _ => VALUE,
    }
}

impl AddressRole {
    /// What the `KEY` of `TYPE.NAME[KEY]` may be.
    fn of_key(self) -> Position {
        match self {
            // OpenTofu evaluates it like any other expression.
            Self::ImportTarget => VALUE,
            Self::Trigger | Self::Action => Position::Value(Limit::InstanceKey),
            Self::DependsOn
            | Self::MovedFrom
            | Self::MovedTo
            | Self::Removed
            | Self::TestTarget
            | Self::ExpectedFailure => CONSTANT,
        }
    }

    /// Whether the address is one that something had or was given in the past, and need not exist now.
    pub fn is_history(self) -> bool {
        matches!(self, Self::MovedFrom | Self::MovedTo | Self::Removed)
    }
}

impl Position {
    pub fn is_value(self) -> bool {
        matches!(self, Self::Value(_))
    }

    /// Whether a name here means something that the module has now, and not a type, a keyword or an old address.
    pub fn names_present_things(self) -> bool {
        match self {
            Self::Value(_) | Self::Provider => true,
            Self::Address(role) => !role.is_history(),
            Self::Type | Self::Keyword | Self::OwnArgument => false,
        }
    }
}

/// This runs for every name in every expression, so the path is kept on the stack.
fn of_argument(file: FileKind, argument: Node<'_>, owner: Node<'_>) -> Position {
    let mut path = [argument.name(); LONGEST_PATH];
    let mut start = LONGEST_PATH - 1;
    for block in std::iter::successors(Some(owner), |inner| inner.parent_block()) {
        if start == 0 {
            // The middle of a longer path does not matter.
            path.copy_within(0..1, 1);
        } else {
            start -= 1;
        }
        path[start] = block.name();
    }
    of_path(file, &path[start..])
}

/// The `string` of `convert(x, string)`.
fn is_type_argument(node: Node<'_>) -> bool {
    let is_conversion = |outer: &Node<'_>| matches!(outer.kind(), Kind::Call { .. }) && outer.is_named("convert");
    node.parent().filter(is_conversion).is_some_and(|call| call.arguments().nth(1) == Some(node))
}

fn is_in_key(node: Node<'_>) -> bool {
    node.ancestors().any(|inner| inner.parent().and_then(Node::as_index).is_some_and(|index| index.key == inner))
}

fn is_in_aliases(node: Node<'_>) -> bool {
    node.ancestors().any(|entry| entry.kind() == Kind::Attribute && entry.name() == "configuration_aliases")
}

/// A destroy provisioner runs then, and so do its own `connection` and that of its resource.
fn runs_on_destroy(owner: Node<'_>) -> bool {
    let is_destroy_provisioner = |block: Node<'_>| {
        block.name() == "provisioner"
            && block.parent_block() == Some(block.top())
            && block::attribute(block, "when").is_some_and(|when| when.as_name() == "destroy")
    };
    match (owner.name(), owner.parent_block()) {
        ("connection", Some(outer)) => is_destroy_provisioner(outer) || block::items(outer).any(is_destroy_provisioner),
        _ => is_destroy_provisioner(owner),
    }
}
