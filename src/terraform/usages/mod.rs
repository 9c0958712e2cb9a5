//! Every use of something that a module declares, wherever it is written.
//!
//! A verb matches on [`UsageKind`] with no wildcard arm, so a new kind of use does not compile until every verb has dealt
//! with it. The uses that may exist out of sight come in the same [`Partial`], which does not let them be passed over.

mod callers;
mod commands;
mod components;
mod dependencies;
mod generated;
mod states;
mod tests;
mod unit_keys;
mod units;
mod values;

pub(crate) use callers::{call_input, call_output};
pub(crate) use components::{component_input, component_output};
pub(crate) use dependencies::unit_output;
pub(crate) use units::unit_input;

use super::flow::{self, Reader, ReaderKind, Start};
use super::reference::Reference;
use super::{Address, AddressKind, AddressRole, Module, Partial, Position, block, position};
use crate::reason::Reason;
use crate::syntax::Node;

#[derive(Clone)]
pub(crate) struct Usage<'a> {
    /// The module or folder that it is written in.
    pub module: Module<'a>,
    /// The code that ends with the name, or the attribute that has the name as its key.
    pub node: Node<'a>,
    pub kind: UsageKind<'a>,
}

#[derive(Clone)]
pub(crate) enum UsageKind<'a> {
    /// A reference in an expression of the module.
    Value,
    DependsOn,
    /// `replace_triggered_by`
    Trigger,
    /// The `actions` of an `action_trigger`.
    ActionTrigger,
    /// The `to` of an `import` block, here or in a module above.
    ImportTarget,
    /// The `from` of a `moved` block, here or in a module above.
    MovedFrom,
    MovedTo,
    Removed,
    /// The part `module.NAME` of a `removed` block for something inside that module.
    RemovedFromInside,
    /// `provider = NAME.ALIAS`, a value of `providers`, or an entry of `configuration_aliases`.
    ProviderChoice,
    /// A key of `providers`, in a call or in a test's run.
    PassedProvider,
    /// The `alias` of a provider block in a test.
    TestProvider,
    /// A reference in an expression of a test.
    TestValue,
    /// What a test overrides, targets or replaces.
    TestTarget,
    ExpectedFailure,
    /// An argument of a module call, or an input of a stack's component.
    Argument,
    /// A key of a tfvars file.
    ValueFile,
    TestVariable,
    /// The `variable` block of a test file, which stands for the module's of that name.
    TestDeclaration,
    /// A key that a Terragrunt unit passes on, from its `inputs` or from a file.
    UnitInput,
    /// Terragrunt code that reads such a key, or one of `mock_outputs`.
    KeyRead(Reader<'a>),
    OutputRead(Reader<'a>),
    /// A key of a test's `override_module`, of Terragrunt's `mock_outputs`, or of a remote state's `defaults`.
    StubbedOutput,
    /// A key that serves this and something else, for this reason.
    Shared(Reason),
}

type Usages<'a> = Partial<Usage<'a>>;

/// The address need not be declared, so this also tells whether a new name is free.
pub(crate) fn usages<'a>(module: Module<'a>, address: &Address) -> Usages<'a> {
    let mut found = Usages::default();
    for node in module.references(address).into_iter().chain(module.query_references(address)) {
        found.push(Usage { module, node, kind: kind_at(node, UsageKind::Value) });
    }
    tests::references(module, address, &mut found);
    generated::any(module, address, &mut found);
    let name = &address.name;
    match address.kind {
        AddressKind::Local | AddressKind::Action => {}
        AddressKind::Variable => {
            callers::variable(module, name, &mut found);
            values::variable(module, name, &mut found);
            tests::variable(module, name, &mut found);
            units::variable(module, name, &mut found);
            components::variable(module, name, &mut found);
        }
        AddressKind::Output => {
            // One search for all, so that code which reads the output from two calls has no rival.
            let mut starts = callers::output(module, name, &mut found);
            starts.extend(tests::results(module));
            starts.extend(dependencies::output(module, name, &mut found));
            starts.extend(components::output(module));
            starts.extend(states::output(module, name, &mut found));
            add_reads(&starts, name, &mut found);
            commands::address(module, address, &mut found);
        }
        AddressKind::Provider => {
            callers::provider(module, address, &mut found);
            tests::provider(module, address, &mut found);
            components::provider(module, address, &mut found);
        }
        AddressKind::Resource | AddressKind::Data | AddressKind::Ephemeral | AddressKind::Module => {
            by_path(module, address, &mut found);
            commands::address(module, address, &mut found);
        }
    }
    found
}

/// `value` is the kind for a reference that is evaluated.
fn kind_at<'a>(node: Node<'a>, value: UsageKind<'a>) -> UsageKind<'a> {
    match position(node) {
        Position::Value(_) | Position::Type | Position::Keyword | Position::OwnArgument => value,
        Position::Provider => UsageKind::ProviderChoice,
        Position::Address(AddressRole::DependsOn) => UsageKind::DependsOn,
        Position::Address(AddressRole::Trigger) => UsageKind::Trigger,
        Position::Address(AddressRole::Action) => UsageKind::ActionTrigger,
        Position::Address(AddressRole::ImportTarget) => UsageKind::ImportTarget,
        Position::Address(AddressRole::MovedFrom) => UsageKind::MovedFrom,
        Position::Address(AddressRole::MovedTo) => UsageKind::MovedTo,
        Position::Address(AddressRole::Removed) if node.next_step().is_some() => UsageKind::RemovedFromInside,
        Position::Address(AddressRole::Removed) => UsageKind::Removed,
        Position::Address(AddressRole::TestTarget) => UsageKind::TestTarget,
        Position::Address(AddressRole::ExpectedFailure) => UsageKind::ExpectedFailure,
    }
}

/// The addresses that are no references: those of the past, and those that reach down from a module above.
///
/// ```hcl
/// import { to = module.app.module.store.aws_s3_bucket.logs }
/// ```
fn by_path<'a>(module: Module<'a>, address: &Address, found: &mut Usages<'a>) {
    for writer in module.transitive_callers() {
        let mut paths = Vec::new();
        for record in writer.blocks("moved").chain(writer.blocks("removed")) {
            paths.extend(["from", "to"].into_iter().filter_map(|end| block::attribute(record, end)));
        }
        if writer != module {
            paths.extend(writer.blocks("import").filter_map(|import| block::attribute(import, "to")));
            paths.extend(tests::targets(writer));
        }
        for node in paths.into_iter().filter_map(|path| writer.step_naming(path, module, address)) {
            found.push(Usage { module: writer, node, kind: kind_at(node, UsageKind::TestTarget) });
        }
    }
}

fn add_reads<'a>(starts: &[Start<'a>], output: &str, found: &mut Usages<'a>) {
    found.absorb(flow::readers_from(starts, &[output]), |reader| Usage {
        module: reader.module,
        node: reader.node,
        kind: UsageKind::OutputRead(reader),
    });
}

/// Adds the entries of `scope` that have this key.
fn add_keys<'a>(module: Module<'a>, scope: Node<'a>, key: &str, kind: &UsageKind<'a>, found: &mut Usages<'a>) {
    for node in block::named(scope, key) {
        found.push(Usage { module, node, kind: kind.clone() });
    }
}

impl Usage<'_> {
    /// Whether it reads an output of another root, and so gets a new name only once that root is applied.
    pub fn is_read_from_state(&self) -> bool {
        matches!(self.kind, UsageKind::OutputRead(_))
            && self.node.chain().any(|step| matches!(step.name(), "outputs" | "values" | "nonsensitive_values"))
    }

    /// Whether it reads an output straight from a call, as `module.a.id` does.
    pub fn is_plain_output_read(&self) -> bool {
        let is_of_call =
            self.node.base().and_then(Reference::exactly).is_some_and(|used| used.address.kind == AddressKind::Module);
        is_of_call && matches!(self.kind, UsageKind::OutputRead(Reader { kind: ReaderKind::Direct, .. }))
    }
}
