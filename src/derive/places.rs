//! Where a module uses each of its inputs, and each key inside them.
//!
//! Every read in the module, and in the modules that it calls, is traced back to the input that it takes its value from:
//!
//! ```hcl
//! resource "aws_lb_listener" "this" {
//!   for_each = var.listeners
//!   port     = try(each.value.port, 80)     # `listeners.*.port` is used at `port of aws_lb_listener.this`, with 80 as default
//! }
//! ```

use std::collections::{BTreeMap, BTreeSet, HashSet};

use super::lineage::Names;
use super::{roles, spelling};
use crate::syntax::{Kind, Node, Operator};
use crate::terraform::changes::ANY_ELEMENT;
use crate::terraform::flow::Type;
use crate::terraform::reference::{self, Binder, Reference};
use crate::terraform::{Address, AddressKind, Module, Route, block};

/// A value that is taken apart further than this is not followed, which also ends cycles.
const MAX_STEPS: usize = 12;
const MAX_CALL_DEPTH: usize = 4;
const MAX_ROUTES: usize = 200;

/// An input's name, and then keys and [`ANY_ELEMENT`].
pub(super) type Path = Vec<String>;

#[derive(Default)]
pub(super) struct Use {
    pub places: BTreeSet<String>,
    /// The constants that stand in for it where it is missing.
    pub defaults: BTreeSet<String>,
    /// Those of them that stand in for a null too, which the fallback of `try` or `lookup` does not.
    pub null_defaults: BTreeSet<String>,
    /// Whether a resource or a remote module takes it as it is, so that any key in it may matter.
    pub is_taken_whole: bool,
}

#[derive(Default)]
pub(super) struct Uses(BTreeMap<Path, Use>);

impl Uses {
    pub fn of(module: Module<'_>, names: &Names) -> Self {
        let mut uses = Self::default();
        for route in routes_below(module) {
            for top in route.module.documents().flat_map(|document| document.root().children()) {
                if matches!(top.name(), "resource" | "data" | "ephemeral" | "locals" | "module" | "provider" | "output")
                {
                    for read in top.descendants().filter(|node| is_whole_read(*node)) {
                        uses.add(&route, read, names);
                    }
                }
            }
        }
        uses
    }

    fn add<'a>(&mut self, route: &Route<'a>, read: Node<'a>, names: &Names) {
        let top = read.top();
        let path = block::enclosing_argument(read)
            .and(read.ancestors().find(|item| item.kind().is_item()))
            .map(block::path_of);
        let path = path.unwrap_or_default();
        let places = if is_in_repeated_block(read) { Vec::new() } else { places_of(route, read, &path, names) };
        let is_iterated = path.last().is_some_and(|name| name == "for_each" || name == "count");
        let is_final =
            matches!(top.name(), "resource" | "data") || (top.name() == "module" && route.module.call(top).is_none());
        for Found { path, default, covers_null } in trace(route, read) {
            let own = self.0.entry(path).or_default();
            own.places.extend(places.iter().cloned());
            if covers_null {
                own.null_defaults.extend(default.clone());
            }
            own.defaults.extend(default);
            own.is_taken_whole |= is_final && !is_iterated && !is_in_condition(read);
        }
    }

    pub fn at(&self, path: &[String]) -> Option<&Use> {
        self.0.get(path)
    }

    fn within<'s>(&'s self, path: &'s [String]) -> impl Iterator<Item = (&'s Path, &'s Use)> {
        self.0.range(path.to_vec()..).take_while(move |(inner, _)| inner.starts_with(path))
    }

    /// The places of a value and of all its parts.
    pub fn places(&self, path: &[String]) -> BTreeSet<String> {
        self.within(path).flat_map(|(_, own)| own.places.iter().cloned()).collect()
    }

    /// The next steps that are taken into a value.
    pub fn steps(&self, path: &[String]) -> BTreeSet<String> {
        self.within(path).filter_map(|(inner, _)| inner.get(path.len()).cloned()).collect()
    }
}

/// The module itself, and each way down to a module that it calls.
pub(super) fn routes_below(module: Module<'_>) -> Vec<Route<'_>> {
    let mut routes = vec![Route::to_root(module)];
    let mut next = 0;
    while let Some(route) = routes.get(next).cloned().filter(|_| routes.len() < MAX_ROUTES) {
        if route.calls.len() < MAX_CALL_DEPTH {
            routes.extend(route.module.calls().into_iter().map(|call| route.down(call)));
        }
        next += 1;
    }
    routes
}

/// The `module.a.module.b.` before an address on a route.
pub(super) fn prefix(route: &Route<'_>) -> String {
    route.calls.iter().map(|call| format!("module.{}.", call.name())).collect()
}

fn is_whole_read(node: Node<'_>) -> bool {
    let is_read = node.kind().is_step() || node.kind() == Kind::Variable || node.function() == Some("lookup");
    let is_looked_into = node
        .parent()
        .and_then(Node::as_call)
        .is_some_and(|call| call.name == "lookup" && call.argument(0) == Some(node));
    is_read && node.next_step().is_none() && !is_looked_into
}

/// Two reads in the `statement` blocks of a policy have the same path, and may have nothing to do with each other.
fn is_in_repeated_block(read: Node<'_>) -> bool {
    let mut nested = read.ancestors().filter(|outer| outer.kind() == Kind::Block);
    nested.any(|inner| {
        let siblings = inner.parent_block().into_iter().flat_map(block::items);
        siblings.filter(|other| block::item_name(*other) == block::item_name(inner)).count() > 1
    })
}

fn is_in_condition(read: Node<'_>) -> bool {
    read.ancestors().any(|inner| {
        let parent = inner.parent();
        parent.and_then(Node::as_conditional).is_some_and(|choice| choice.condition == inner)
            || parent.and_then(Node::as_for).is_some_and(|each| each.condition == Some(inner))
    })
}

fn places_of(route: &Route<'_>, read: Node<'_>, path: &[String], names: &Names) -> Vec<String> {
    let role = roles::of_read(read);
    let prefix = prefix(route);
    let path = path.join(".");
    let Some(own) = Address::of(read.top()).map(|own| format!("{prefix}{own}")) else {
        return vec![format!("{role}{prefix}local.{path}")];
    };
    let names = names.get(&own).map_or(std::slice::from_ref(&own), Vec::as_slice);
    names.iter().map(|name| format!("{role}`{path}` of {name}")).collect()
}

struct Found {
    path: Path,
    default: Option<String>,
    covers_null: bool,
}

/// An expression on the way back, and what is yet to be taken from its value, last step first.
#[derive(Clone)]
struct Lead<'a> {
    /// How many calls of the route lie above it.
    depth: usize,
    node: Node<'a>,
    steps: Vec<&'a str>,
    default: Option<Node<'a>>,
    /// Whether `default` stands in for a null too.
    covers_null: bool,
}

impl<'a> Lead<'a> {
    fn at(&self, node: Node<'a>) -> Self {
        Self { node, ..self.clone() }
    }

    fn inside(&self, node: Node<'a>, step: &'a str) -> Self {
        let mut inner = self.at(node);
        inner.steps.push(step);
        inner
    }

    /// With the constant that takes its place where it is missing. That says nothing of the keys inside it.
    fn or(self, fallback: Option<Node<'a>>) -> Self {
        let fallback = fallback.filter(|value| spelling::is_constant(*value));
        let is_null = |value: &Node<'a>| value.kind() == Kind::Null;
        let is_for_missing =
            |value: Node<'a>| matches!(value.parent().and_then(Node::function), Some("try" | "lookup"));
        // The one that is met first on the way back applies last, and only to a null.
        match fallback.filter(|value| !is_null(value) || self.default.is_none()) {
            Some(value) => Self { default: Some(value), covers_null: !is_for_missing(value), ..self },
            None => self,
        }
    }
}

fn trace<'a>(route: &Route<'a>, read: Node<'a>) -> Vec<Found> {
    let outer =
        read.with_wrappers().parent().and_then(Node::as_call).filter(|call| matches!(call.name, "try" | "coalesce"));
    let start = Lead { depth: route.calls.len(), node: read, steps: Vec::new(), default: None, covers_null: false };
    let mut open = vec![start.or(outer.and_then(|call| call.node.arguments().last()))];
    let mut seen = HashSet::new();
    let mut found = Vec::new();
    while let Some(mut lead) = open.pop() {
        lead.node = lead.node.peeled();
        if lead.steps.len() > MAX_STEPS || !seen.insert((lead.depth, lead.node, lead.steps.clone())) {
            continue;
        }
        let call = lead.depth.checked_sub(1).map(|above| route.calls[above]);
        let module = call.map_or(route.root(), |call| call.callee);
        let Some(Reference { address, .. }) = Reference::exactly(lead.node) else {
            open.extend(sources(module, lead));
            continue;
        };
        match (address.kind, call) {
            (AddressKind::Local, _) => open.extend(module.local(&address.name).map(|value| lead.at(value))),
            (AddressKind::Variable, Some(call)) => {
                let Some((argument, variable)) = call.argument(&address.name).zip(module.variable(&address.name))
                else {
                    continue;
                };
                let fallback = match &lead.steps[..] {
                    [] => variable.default().filter(|_| !variable.is_nullable()),
                    steps => field_default(&variable.declared_type(), steps),
                };
                open.push(Lead { depth: lead.depth - 1, ..lead.at(argument) }.or(fallback));
            }
            (AddressKind::Variable, None) => {
                let path = std::iter::once(address.name).chain(lead.steps.iter().rev().map(|step| (*step).to_owned()));
                found.push(Found {
                    path: path.collect(),
                    default: lead.default.map(spelling::constant),
                    covers_null: lead.covers_null,
                });
            }
            _ => {}
        }
    }
    found
}

fn field_default<'a>(declared: &Type<'a>, steps: &[&str]) -> Option<Node<'a>> {
    match steps {
        [] => None,
        [name] => declared.field(name)?.default,
        [rest @ .., first] => field_default(&declared.member(Some(first)), rest),
    }
}

/// The expressions from which one takes its value as it is. A value that is computed has none.
fn sources<'a>(module: Module<'a>, mut lead: Lead<'a>) -> Vec<Lead<'a>> {
    let node = lead.node;
    let step_of = |key: Node<'a>| if key.kind() == Kind::String { key.as_name() } else { ANY_ELEMENT };
    let takes_element = lead.steps.last() == Some(&ANY_ELEMENT);
    let mut found = Vec::new();
    match node.kind() {
        Kind::GetAttr => found.extend(node.base().map(|base| lead.inside(base, node.name()))),
        Kind::Index | Kind::LegacyIndex => {
            found.extend(node.as_index().map(|index| lead.inside(index.base, step_of(index.key))))
        }
        Kind::Conditional => {
            found.extend(node.as_conditional().into_iter().flat_map(|choice| choice.arms()).map(|arm| lead.at(arm)))
        }
        // In `local.create = var.create && var.ready`, each is a switch for all that the local switches.
        Kind::Binary(Operator::And) if lead.steps.is_empty() => {
            found.extend(node.children().map(|side| Lead { default: None, ..lead.at(side) }));
        }
        Kind::List if takes_element => {
            lead.steps.pop();
            found.extend(node.children().map(|element| lead.at(element)));
        }
        Kind::Object => {
            let Some(step) = lead.steps.pop() else { return found };
            let entries = node.children().filter(|entry| step == ANY_ELEMENT || entry.name() == step);
            found.extend(entries.filter_map(Node::value).map(|value| lead.at(value)));
        }
        Kind::For { .. } => found.extend(through_for(node, lead)),
        Kind::Variable => {
            found.extend(collection_of(module, &mut lead).map(|collection| lead.inside(collection, ANY_ELEMENT)))
        }
        Kind::Call { .. } => match node.name() {
            "try" | "coalesce" => {
                let fallback = node.arguments().last().filter(|_| lead.steps.is_empty());
                found.extend(node.arguments().map(|argument| lead.at(argument).or(fallback)));
            }
            "merge" | "concat" | "coalescelist" | "compact" | "distinct" | "tolist" | "tomap" | "toset" | "values" => {
                found.extend(node.arguments().map(|argument| lead.at(argument)));
            }
            "flatten" if takes_element => {
                found.extend(node.arguments().flat_map(|lists| [lead.at(lists), lead.inside(lists, ANY_ELEMENT)]));
            }
            "lookup" => {
                let mut arguments = node.arguments();
                if let Some((map, key)) = arguments.next().zip(arguments.next()) {
                    let fallback = arguments.next().filter(|_| lead.steps.is_empty());
                    found.push(lead.inside(map, step_of(key)).or(fallback));
                }
            }
            _ => {}
        },
        _ => {}
    }
    found
}

fn through_for<'a>(node: Node<'a>, mut lead: Lead<'a>) -> Option<Lead<'a>> {
    let each = node.as_for()?;
    // `{ for k, v in all : k => v if v != null }` only leaves some out.
    if each.value.text() == each.value_name.text()
        && (each.key.is_none() || each.key.map(Node::text) == each.key_name.map(Node::text))
    {
        return Some(lead.at(each.collection));
    }
    lead.steps.pop()?;
    Some(lead.at(each.value))
}

/// The collection of which a name stands for an element.
fn collection_of<'a>(module: Module<'a>, lead: &mut Lead<'a>) -> Option<Node<'a>> {
    match reference::binder(lead.node) {
        Some(Binder::Element(collection)) => Some(collection),
        Some(Binder::Iterator(dynamic)) if lead.steps.pop() == Some("value") => {
            block::dynamic_setting(dynamic, "for_each")
        }
        None if lead.node.text() == "each" && lead.steps.pop() == Some("value") => {
            module.attribute(lead.node.top(), "for_each")
        }
        _ => None,
    }
}
