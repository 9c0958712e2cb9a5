//! Traces a value back to where it comes from, through locals, variables, outputs and collections.

use std::collections::HashSet;

use super::types::Type;
use crate::reason::reason;
use crate::syntax::{FunctionCall, Kind, Node};
use crate::terraform::reference::{self, Binder, Reference};
use crate::terraform::terragrunt::Term;
use crate::terraform::{Address, AddressKind, Cause, FileKind, Located, Module, Partial, block, is_secret};

/// A value that is taken apart further than this is out of sight, which also ends cycles.
const MAX_STEPS: usize = 16;

/// Functions whose result is made of their arguments' elements.
const PASS_THROUGH: [&str; 17] = [
    "coalesce",
    "coalescelist",
    "compact",
    "concat",
    "distinct",
    "flatten",
    "list",
    "merge",
    "nonsensitive",
    "reverse",
    "sensitive",
    "setunion",
    "sort",
    "tolist",
    "tomap",
    "toset",
    "try",
];

pub(crate) enum Origin {
    Text(String),
    /// A text from a tfvars file, which is never shown.
    Secret(String),
    /// The names of a reference at which tracing stopped, without instance keys.
    Reference(Vec<String>),
}

/// What is yet to be taken from a value, last step first.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Step<'a> {
    Field(&'a str),
    Key(&'a str),
    AnyElement,
}

/// An expression, and what is yet to be taken from its value.
struct Source<'a> {
    module: Module<'a>,
    node: Node<'a>,
    steps: Vec<Step<'a>>,
}

struct Tracer<'t, 'a> {
    stops_at: &'t dyn Fn(&[String]) -> bool,
    open: Vec<Source<'a>>,
    origins: Partial<Origin>,
}

/// Where the value of `expression` may come from. A reference that `stops_at` accepts is not looked into.
pub(crate) fn origins<'a>(
    module: Module<'a>,
    expression: Node<'a>,
    stops_at: &dyn Fn(&[String]) -> bool,
) -> Partial<Origin> {
    let start = Source { module, node: expression, steps: Vec::new() };
    let mut tracer = Tracer { stops_at, open: vec![start], origins: Partial::default() };
    let mut seen = HashSet::new();
    while let Some(Source { module, node, steps }) = tracer.open.pop() {
        if !seen.insert((module.id, node, steps.clone())) {
            continue;
        }
        if steps.len() > MAX_STEPS || tracer.step(module, node.peeled(), steps).is_none() {
            tracer.origins.lose_sight(
                Cause::Opaque,
                reason!(
                    "the value at ",
                    node,
                    ", which tfmod cannot follow, is like the other values that arrive here"
                ),
            );
        }
    }
    tracer.origins
}

impl<'a> Step<'a> {
    fn of_key(key: Node<'a>) -> Self {
        if key.kind() == Kind::String { Self::Key(key.as_name()) } else { Self::AnyElement }
    }
}

fn with<'a>(mut steps: Vec<Step<'a>>, step: Step<'a>) -> Vec<Step<'a>> {
    steps.push(step);
    steps
}

impl<'a> Tracer<'_, 'a> {
    fn follow(&mut self, module: Module<'a>, nodes: impl IntoIterator<Item = Node<'a>>, steps: &[Step<'a>]) {
        self.open.extend(nodes.into_iter().map(|node| Source { module, node, steps: steps.to_vec() }));
    }

    /// `None` if some of the value is out of sight.
    fn step(&mut self, module: Module<'a>, node: Node<'a>, mut steps: Vec<Step<'a>>) -> Option<()> {
        if let Some(Reference { address, .. }) = Reference::exactly(node).filter(|_| node.kind() == Kind::GetAttr) {
            return self.reference(module, &address, steps);
        }
        match node.kind() {
            Kind::Null => {}
            Kind::String if node.text() == "\"\"" => {}
            Kind::String if is_secret(node) => self.origins.push(Origin::Secret(node.string()?.into_owned())),
            Kind::String => self.origins.push(Origin::Text(node.string()?.into_owned())),
            Kind::Conditional => self.follow(module, node.as_conditional()?.arms(), &steps),
            Kind::List => {
                steps.pop_if(|step| !matches!(step, Step::Field(_)));
                self.follow(module, node.children(), &steps);
            }
            Kind::Object => {
                let step = steps.pop()?;
                let is_taken = |entry: &Node<'a>| {
                    matches!(step, Step::AnyElement)
                        || [Step::Field(entry.name()), Step::Key(entry.name())].contains(&step)
                        || entry.name().is_empty()
                };
                self.follow(module, node.children().filter(is_taken).filter_map(Node::value), &steps);
            }
            Kind::For { keyed, .. } => {
                steps.pop_if(|step| keyed || !matches!(step, Step::Field(_)));
                self.follow(module, [node.as_for()?.value], &steps);
            }
            Kind::GetAttr => self.follow(module, node.base(), &with(steps, Step::Field(node.name()))),
            Kind::Index | Kind::LegacyIndex => {
                self.follow(module, node.base(), &with(steps, Step::of_key(node.as_index()?.key)))
            }
            Kind::Splat | Kind::LegacySplat => self.follow(module, node.base(), &steps),
            Kind::Call { .. } => return self.call(module, node.as_call()?, steps),
            Kind::Variable => {
                let collection = match reference::binder(node) {
                    Some(Binder::Element(collection)) => collection,
                    Some(Binder::Iterator(dynamic)) if steps.pop() == Some(Step::Field("value")) => {
                        block::dynamic_setting(dynamic, "for_each")?
                    }
                    None if node.text() == "each" && steps.pop() == Some(Step::Field("value")) => {
                        module.attribute(node.top(), "for_each")?
                    }
                    _ => return None,
                };
                self.follow(module, [collection], &with(steps, Step::AnyElement));
            }
            _ => return None,
        }
        Some(())
    }

    fn call(&mut self, module: Module<'a>, call: FunctionCall<'a>, steps: Vec<Step<'a>>) -> Option<()> {
        let collection = call.argument(0);
        match call.name {
            name if PASS_THROUGH.contains(&name) => self.follow(module, call.node.arguments(), &steps),
            "slice" | "values" if steps.last() == Some(&Step::AnyElement) => self.follow(module, collection, &steps),
            "element" | "one" | "slice" | "values" => self.follow(module, collection, &with(steps, Step::AnyElement)),
            "lookup" => {
                self.follow(module, call.argument(2), &steps);
                self.follow(module, collection, &with(steps, Step::of_key(call.argument(1)?)));
            }
            _ => return None,
        }
        Some(())
    }

    /// Follows the defaults of a type's `optional` fields, but for those that `given` is seen to set.
    fn field_defaults(
        &mut self,
        module: Module<'a>,
        declared: &Type<'a>,
        given: Option<Located<'a>>,
        steps: &[Step<'a>],
    ) {
        let Some((step, rest)) = steps.split_last() else { return };
        let Type::Object(fields) = declared else {
            // After a splat, the field is that of each element.
            let is_splat = matches!(step, Step::Field(_)) && !declared.is_mapping();
            for part in declared.parts() {
                self.field_defaults(module, part, None, if is_splat { steps } else { rest });
            }
            return;
        };
        for field in fields {
            let name = field.entry.name();
            if ![Step::AnyElement, Step::Field(name), Step::Key(name)].contains(step) {
                continue;
            }
            let set =
                given.and_then(|given| Some(Located { node: block::attribute(given.node.peeled(), name)?, ..given }));
            if !set.is_some_and(|set| set.module.is_never_null(set.node)) {
                self.follow(module, field.default, rest);
            }
            self.field_defaults(module, &field.value_type, set, rest);
        }
    }

    fn reference(&mut self, module: Module<'a>, address: &Address, mut steps: Vec<Step<'a>>) -> Option<()> {
        let fields =
            steps.iter().rev().filter_map(|step| if let Step::Field(name) = step { Some(*name) } else { None });
        let names: Vec<_> =
            address.reference().split('.').map(str::to_owned).chain(fields.map(str::to_owned)).collect();
        // An output's name is only a hint, and a local module can be looked into.
        let is_local_call = address.kind == AddressKind::Module && module.call_named(&address.name).is_some();
        if !is_local_call && (self.stops_at)(&names) {
            self.origins.push(Origin::Reference(names));
            return Some(());
        }
        match address.kind {
            AddressKind::Local => self.follow(module, [module.local(&address.name)?], &steps),
            AddressKind::Module => {
                let call = module.call_named(&address.name)?;
                steps.pop_if(|step| module.is_repeated(call.block) && !matches!(step, Step::Field(_)));
                let (Step::Field(name) | Step::Key(name)) = steps.pop()? else { return None };
                let output = call.callee.output(name)?;
                self.follow(call.callee, [call.callee.attribute(output, "value")?], &steps);
            }
            AddressKind::Variable => {
                let default = module.attribute(module.declaration(address)?, "default");
                let declared = module.variable(&address.name)?.declared_type();
                for call in module.callers() {
                    let given = call.argument(&address.name).map(|node| Located { module: call.caller, node });
                    self.field_defaults(module, &declared, given, &steps);
                    self.follow(call.caller, call.argument(&address.name), &steps);
                    if call.received(&address.name).is_none_or(|received| Some(received.value) == default) {
                        // A value that is missing gives way to the default, and so may one that is null.
                        self.follow(module, default, &steps);
                    }
                }
                let units = module.units();
                let mut inputs = Vec::new();
                for term in units.iter().flat_map(|unit| unit.inputs()) {
                    if let Term::Keys(scope, _) = term
                        && FileKind::of_document(scope.document()) == FileKind::Terragrunt
                    {
                        inputs.extend(block::attribute(scope, &address.name));
                    }
                }
                // Names in a unit's file are Terragrunt's, and mean nothing in the module.
                let constants = inputs.into_iter().filter(|value| Reference::within(*value).next().is_none());
                self.follow(module, constants, &steps);
                if module.is_applied() || !units.is_empty() {
                    self.field_defaults(module, &declared, None, &steps);
                    // A private file must not decide what is written to shared ones.
                    let shared = module
                        .assignments(&address.name)
                        .into_iter()
                        .filter(|assignment| module.overlay.is_shared(assignment.document()));
                    self.follow(module, shared.filter_map(Node::value).chain(default), &steps);
                    return None;
                }
            }
            _ => return None,
        }
        Some(())
    }
}
