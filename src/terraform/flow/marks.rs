//! Whether a value is sensitive or ephemeral. Terraform calls these marks, and carries them through every expression.

use rustc_hash::FxHashMap;

use crate::syntax::{FunctionCall, Kind, Node};
use crate::terraform::reference::{self, Binder, Reference};
use crate::terraform::{Address, AddressKind, FolderId, Module, block};

/// Chains of locals and calls are followed this far.
const MAX_DEPTH: usize = 100;

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Mark {
    Sensitive,
    Ephemeral,
}

/// How surely a value has a mark, from least to most.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Marked {
    No,
    /// It comes from a provider or a remote module, which may mark it.
    Unknown,
    /// Something marked goes into it, and may mark all of it, a part or nothing.
    Possibly,
    /// The whole value has the mark in at least one call of the module.
    ForSomeCaller,
    Always,
}

/// Functions whose result has the mark of any argument that is marked as a whole.
const CARRY_MARKS: &[&str] = &[
    "compact",
    "concat",
    "distinct",
    "format",
    "join",
    "jsondecode",
    "jsonencode",
    "keys",
    "length",
    "lower",
    "merge",
    "range",
    "slice",
    "sort",
    "split",
    "tobool",
    "tolist",
    "tomap",
    "tonumber",
    "toset",
    "tostring",
    "upper",
    "values",
];

impl Mark {
    /// The setting that gives a variable or an output this mark.
    pub fn setting(self) -> &'static str {
        match self {
            Self::Sensitive => "sensitive",
            Self::Ephemeral => "ephemeral",
        }
    }
}

impl Marked {
    /// For a value that only holds this one, or may be taken from it.
    fn in_part(self) -> Self {
        self.min(Self::Possibly)
    }
}

impl<'a> Module<'a> {
    pub fn marked(self, expression: Node<'a>, mark: Mark) -> Marked {
        Tracker::new(mark).expression(self, expression)
    }
}

/// Answers any number of questions about one mark, and looks at each declaration once.
pub(in crate::terraform) struct Tracker {
    mark: Mark,
    known: FxHashMap<(FolderId, Address), Marked>,
    depth: usize,
    /// Whether every answer below [`Marked::ForSomeCaller`] is as good as another, which spares most of the work.
    seeks_whole_only: bool,
}

impl Tracker {
    pub fn new(mark: Mark) -> Self {
        Self { mark, known: FxHashMap::default(), depth: 0, seeks_whole_only: false }
    }

    pub fn of_whole_values(mark: Mark) -> Self {
        Self { seeks_whole_only: true, ..Self::new(mark) }
    }

    /// For a value that only holds what `inner` looks at, or may be taken from it.
    fn part(&mut self, inner: impl FnOnce(&mut Self) -> Marked) -> Marked {
        if self.seeks_whole_only { Marked::Unknown } else { inner(self).in_part() }
    }

    pub fn expression<'a>(&mut self, module: Module<'a>, node: Node<'a>) -> Marked {
        let node = node.peeled();
        if let Some(call) = node.as_call() {
            return self.call(module, call);
        }
        if let Some(choice) = node.as_conditional() {
            let [one, other] = choice.arms().map(|arm| self.expression(module, arm));
            return self.expression(module, choice.condition).max(one.min(other)).max(one.max(other).in_part());
        }
        match node.kind() {
            Kind::Variable => self.bound_name(module, node),
            step if step.is_step() => self.traversal(module, node),
            Kind::For { .. } => {
                let whole =
                    reference::collection(node).map_or(Marked::No, |collection| self.expression(module, collection));
                let parts = node.children().filter(|part| Some(*part) != reference::collection(node));
                whole.max(self.part(|own| own.most(module, parts)))
            }
            Kind::List | Kind::Object | Kind::IfDirective | Kind::ForDirective => {
                self.part(|own| own.most(module, node.children()))
            }
            _ => self.most(module, node.children()),
        }
    }

    fn most<'a>(&mut self, module: Module<'a>, nodes: impl Iterator<Item = Node<'a>>) -> Marked {
        nodes.map(|node| self.expression(module, node)).max().unwrap_or(Marked::No)
    }

    fn call<'a>(&mut self, module: Module<'a>, call: FunctionCall<'a>) -> Marked {
        let arguments = if CARRY_MARKS.contains(&call.name) || !self.seeks_whole_only {
            self.most(module, call.node.arguments())
        } else {
            Marked::Unknown
        };
        match (self.mark, call.name) {
            (Mark::Sensitive, "sensitive") => Marked::Always,
            (Mark::Sensitive, "issensitive") | (Mark::Ephemeral, "ephemeralasnull") => Marked::No,
            // It takes the mark from the whole, and leaves those of the parts.
            (Mark::Sensitive, "nonsensitive") if arguments != Marked::Possibly => Marked::No,
            (_, name) if CARRY_MARKS.contains(&name) => arguments,
            _ => arguments.in_part(),
        }
    }

    /// The variable of a `for` has at most the marks of its collection, which are counted there.
    fn bound_name<'a>(&mut self, module: Module<'a>, name: Node<'a>) -> Marked {
        match reference::binder(name) {
            Some(Binder::Iterator(dynamic)) => self.elements(module, block::dynamic_setting(dynamic, "for_each")),
            Some(Binder::Element(collection)) => self.elements(module, Some(collection)),
            None if name.text() == "each" => self.elements(module, module.attribute(name.top(), "for_each")),
            None if name.text() == "self" && self.mark == Mark::Sensitive => Marked::Unknown,
            Some(Binder::Key) | None => Marked::No,
        }
    }

    fn elements<'a>(&mut self, module: Module<'a>, collection: Option<Node<'a>>) -> Marked {
        // Only the names in it are looked at, or nested `for` expressions would take exponential time.
        let references = collection.into_iter().flat_map(Reference::within);
        self.part(|own| references.map(|used| own.reference(module, &used)).max().unwrap_or(Marked::No))
    }

    fn traversal<'a>(&mut self, module: Module<'a>, node: Node<'a>) -> Marked {
        let start = node.traversal_start();
        let base = match Reference::at(start) {
            Some(used) => self.reference(module, &used),
            None if start.kind() == Kind::Variable && start.text() == "each" && node.name() == "key" => Marked::No,
            None => self.expression(module, start),
        };
        let keys = node.chain().filter_map(Node::as_index).map(|index| index.key);
        base.max(self.part(|own| own.most(module, keys)))
    }

    fn reference<'a>(&mut self, module: Module<'a>, used: &Reference<'a>) -> Marked {
        if used.address.kind != AddressKind::Module {
            return self.declared(module, &used.address);
        }
        let Some(call) = module.call_named(&used.address.name) else { return self.out_of_sight(module, &used.address) };
        let Some(name) = used.output_read(module.is_repeated(call.block)) else {
            let outputs = call.callee.blocks("output").filter_map(Address::of);
            return self
                .part(|own| outputs.map(|output| own.declared(call.callee, &output)).max().unwrap_or(Marked::No));
        };
        match self.declared(call.callee, &Address::named(AddressKind::Output, name)) {
            // That caller may be another one, and a splat gives a list that only holds the output.
            Marked::ForSomeCaller => Marked::Possibly,
            marked if module.is_repeated(call.block) => marked.in_part(),
            marked => marked,
        }
    }

    fn declared(&mut self, module: Module<'_>, address: &Address) -> Marked {
        let key = (module.id, address.clone());
        if let Some(known) = self.known.get(&key) {
            return *known;
        }
        if self.depth >= MAX_DEPTH {
            return Marked::Unknown;
        }
        // A cycle adds nothing of its own.
        self.known.insert(key.clone(), Marked::No);
        self.depth += 1;
        let marked = self.work_out(module, address).unwrap_or(Marked::Unknown);
        self.depth -= 1;
        self.known.insert(key, marked);
        marked
    }

    fn work_out(&mut self, module: Module<'_>, address: &Address) -> Option<Marked> {
        if address.kind == AddressKind::Local {
            return Some(self.expression(module, module.local(&address.name)?));
        }
        let declaration = module.declaration(address)?;
        let says_so = module.flag(declaration, self.mark.setting()) == Some(true);
        Some(match address.kind {
            AddressKind::Variable | AddressKind::Output if says_so => Marked::Always,
            // Without the setting, Terraform rejects an ephemeral value at the border.
            AddressKind::Variable | AddressKind::Output if self.mark == Mark::Ephemeral => Marked::No,
            AddressKind::Variable => self.arguments(module, &address.name),
            AddressKind::Output => self.expression(module, module.attribute(declaration, "value")?),
            AddressKind::Ephemeral if self.mark == Mark::Ephemeral => Marked::Always,
            _ => self.out_of_sight(module, address),
        })
    }

    fn arguments(&mut self, module: Module<'_>, variable: &str) -> Marked {
        let mut most = Marked::No;
        for call in module.callers() {
            if let Some(argument) = call.argument(variable) {
                most = most.max(self.expression(call.caller, argument));
            }
        }
        // Callers in other repositories may pass something else.
        most.min(Marked::ForSomeCaller)
    }

    /// A resource or a remote module may hand back the sensitive values that it is given, and may have its own.
    fn out_of_sight(&mut self, module: Module<'_>, address: &Address) -> Marked {
        if self.mark == Mark::Ephemeral || self.seeks_whole_only {
            return Marked::No;
        }
        let mut most = Marked::Unknown;
        for used in module.declarations(address).into_iter().flat_map(Reference::within) {
            if matches!(used.address.kind, AddressKind::Variable | AddressKind::Local) {
                most = most.max(self.declared(module, &used.address).in_part());
            }
        }
        most
    }
}
