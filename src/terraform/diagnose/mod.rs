//! What Terraform would reject, as far as that can be told without a provider's schema.
//!
//! This is the second opinion on every fix, so it shares no logic with the verbs. It reports only what is certain: what
//! is out of sight is never an error. [`validate`] is the same for a person to read.

mod calls;
mod cycles;
mod declarations;
mod functions;
mod grammar;
mod hints;
mod installed;
mod marks;
mod names;
mod outline;
mod pins;
mod records;
mod rough_graph;
mod sets;
mod settings;
mod types;
mod validate;
mod versions;

pub(crate) use outline::{Reach, outline};
pub(crate) use pins::changes_only_a_pin;
pub(crate) use validate::{Validation, validate};
pub(crate) use versions::{VersionConflict, version_conflicts};

use self::rough_graph::RoughGraph;
use super::flow::{Mark, MarkTracker};
use super::reference::provider_of_function;
use super::{Address, Module, block};
use crate::reason::{FileRange, Reason};
use crate::syntax::{Kind, Node};

pub(crate) struct Diagnostic {
    pub mistake: Mistake,
    pub place: FileRange,
    pub message: Reason,
    pub notes: Vec<Reason>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Mistake {
    Undeclared(Address),
    /// A reference or an expression where Terraform takes none of its sort.
    Misplaced,
    InvalidReference,
    UnknownOutput,
    UnknownArgument,
    MissingArgument,
    DanglingSource,
    Provider,
    Duplicate,
    MissingBase,
    Cycle,
    Sensitive,
    Ephemeral,
    /// A set whose elements have no type yet, where a list of strings is needed.
    UntypedSet,
    /// `moved`, `removed` and `import` blocks that conflict with each other, or with what is declared.
    Record,
    Versions,
    /// What a module may have only if another calls it.
    OnlyInRoot,
    /// What is wrong with a block whatever else the module has.
    Grammar,
    QuotedType,
    /// A function that Terraform lacks, had only before version 0.15, or cannot call with these arguments.
    Function {
        is_obsolete: bool,
    },
}

/// All the mistakes in a module's own files.
pub(crate) fn diagnose(module: Module<'_>) -> Vec<Diagnostic> {
    let mut checker = check_all_but_cycles(module);
    checker.check_cycles();
    checker.found
}

/// The same without cycles, which take a look at every module that it calls.
pub(crate) fn diagnose_but_cycles(module: Module<'_>) -> Vec<Diagnostic> {
    check_all_but_cycles(module).found
}

fn check_all_but_cycles(module: Module<'_>) -> Checker<'_> {
    let mut checker = Checker::new(module);
    for document in module.documents() {
        for block in document.root().children() {
            checker.check_block(block);
        }
    }
    checker.check_declarations();
    checker.check_records();
    checker
}

/// The mistakes that lie within these top-level blocks. That is all that can change while their [`outline`] stays.
pub(crate) fn diagnose_blocks<'a>(module: Module<'a>, blocks: &[Node<'a>]) -> Vec<Diagnostic> {
    let mut checker = Checker::new(module);
    for block in blocks {
        checker.check_block(*block);
    }
    checker.found
}

/// The mistakes that a change to the providers which a module declares may bring, there and in its calls.
pub(crate) fn diagnose_providers(module: Module<'_>) -> Vec<Diagnostic> {
    let mut checker = Checker::new(module);
    let names_provider = |block: &Node<'_>| block::items(*block).any(|item| item.is_named("provider"));
    for top in module.documents().flat_map(|document| document.root().children()) {
        if top.is_named("module") {
            checker.check_names(top);
            checker.check_own_call(top);
        } else if top.is_named("check")
            || names_provider(&top)
            || top.descendants().any(|node| provider_of_function(node).is_some())
        {
            checker.check_names(top);
        }
    }
    checker.check_declarations();
    checker.found.extend(diagnose_calls_of(module));
    checker.found
}

/// The mistakes that the loss of a variable, a local or a data source may bring, in its module and in the calls of that.
pub(crate) fn diagnose_with_calls(module: Module<'_>) -> Vec<Diagnostic> {
    let mut found = diagnose_but_cycles(module);
    found.extend(diagnose_calls_of(module));
    found
}

fn diagnose_calls_of(module: Module<'_>) -> Vec<Diagnostic> {
    let mut found = Vec::new();
    for call in module.callers() {
        let mut caller = Checker::new(call.caller);
        caller.check_own_call(call.block);
        found.extend(caller.found);
    }
    found
}

struct Checker<'a> {
    module: Module<'a>,
    sensitive: MarkTracker,
    ephemeral: MarkTracker,
    mentions_ephemeral: Option<bool>,
    is_applied: Option<bool>,
    rough_graph: RoughGraph<'a>,
    found: Vec<Diagnostic>,
}

impl<'a> Checker<'a> {
    fn new(module: Module<'a>) -> Self {
        Self {
            module,
            sensitive: MarkTracker::of_whole_values(Mark::Sensitive),
            ephemeral: MarkTracker::of_whole_values(Mark::Ephemeral),
            mentions_ephemeral: None,
            is_applied: None,
            rough_graph: RoughGraph::default(),
            found: Vec::new(),
        }
    }

    fn check_block(&mut self, block: Node<'a>) {
        if block.kind() != Kind::Block {
            return;
        }
        self.check_names(block);
        self.check_marks(block);
        self.check_sets(block);
        self.check_own_call(block);
    }

    fn check_own_call(&mut self, block: Node<'a>) {
        if block.name() == "module" && !self.module.is_override(block.document()) {
            self.check_call(block);
        }
    }

    fn report(&mut self, mistake: Mistake, node: Node<'_>, message: impl Into<Reason>) {
        self.report_with(mistake, node, message, None);
    }

    fn report_with(&mut self, mistake: Mistake, node: Node<'_>, message: impl Into<Reason>, hint: Option<Reason>) {
        let notes = hint.into_iter().collect();
        self.found.push(Diagnostic { mistake, place: FileRange::headline(node), message: message.into(), notes });
    }
}
