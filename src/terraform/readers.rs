//! Follows a resource or module call forwards, to every place that reads one of its attributes.

use std::collections::HashSet;

use super::reference::{self, Binder, Reference};
use super::{Address, AddressKind, FolderId, Module, block};
use crate::syntax::{Kind, Node};

const MAX_STEPS: usize = 16;

/// A step from a value towards the attribute.
#[derive(Clone, PartialEq, Eq, Hash)]
enum Step {
    /// Into a list or map.
    Element,
    Field(String),
}

/// An expression whose value holds the attribute.
#[derive(Clone)]
struct Holder<'a> {
    module: Module<'a>,
    node: Node<'a>,
    /// The steps that are left, last first.
    steps: Vec<Step>,
    /// Whether the value may also come from something else, whose attribute is another.
    is_mixed: bool,
}

#[derive(Default)]
pub(crate) struct Readers<'a> {
    /// Each `.name`, `["name"]` or `lookup(_, "name")` that reads the attribute of this block alone.
    pub direct: Vec<Node<'a>>,
    /// Those that may read the same name from something else too.
    pub mixed: Vec<Node<'a>>,
    /// Where the attribute leaves sight as part of a larger value.
    pub escapes: Vec<Node<'a>>,
    /// Outputs that hand it to whoever reads the state.
    pub exports: Vec<Node<'a>>,
}

/// The name or string by which a reader names the attribute.
pub(crate) fn key_of(reader: Node<'_>) -> Option<Node<'_>> {
    reader.child(if reader.kind().is_step() { 1 } else { 2 }).map(Node::peeled)
}

struct Flow<'a> {
    open: Vec<Holder<'a>>,
    readers: Readers<'a>,
}

/// The readers of the attribute at `path` of a resource, data source or module call.
pub(crate) fn readers<'a>(module: Module<'a>, block: Node<'a>, path: &[impl AsRef<str>]) -> Readers<'a> {
    let mut flow = Flow { open: Vec::new(), readers: Readers::default() };
    let steps: Vec<_> = path.iter().rev().map(|name| Step::Field(name.as_ref().to_owned())).collect();
    let start = Holder { module, node: block, steps, is_mixed: false };
    let own = module.parts(block).into_iter().flat_map(Node::descendants).filter(|node| is_free(*node, "self"));
    flow.spread(&start, own);
    if let Some(address) = Address::of(block) {
        flow.uses(&if module.is_repeated(block) { start.within(Step::Element) } else { start }, &address);
    }
    flow.run()
}

/// The readers of the attribute at `path` of each of `values`.
pub(crate) fn readers_of_values<'a>(module: Module<'a>, values: Vec<Node<'a>>, path: &[&str]) -> Readers<'a> {
    let steps: Vec<_> = path.iter().rev().map(|name| Step::Field((*name).to_owned())).collect();
    let open = values.into_iter().map(|node| Holder { module, node, steps: steps.clone(), is_mixed: false }).collect();
    Flow { open, readers: Readers::default() }.run()
}

fn is_free(node: Node<'_>, name: &str) -> bool {
    node.kind() == Kind::Variable && node.text() == name && reference::binder(node).is_none()
}

/// Whether a value adds nothing that could have attributes.
fn is_void(node: Node<'_>) -> bool {
    let node = node.peeled();
    matches!(node.kind(), Kind::Null | Kind::String)
        || (matches!(node.kind(), Kind::List | Kind::Object) && node.children().all(is_void))
}

impl<'a> Holder<'a> {
    fn at(&self, node: Node<'a>) -> Self {
        Self { node, ..self.clone() }
    }

    fn within(mut self, step: Step) -> Self {
        self.steps.push(step);
        self
    }

    /// The holder at `outer`, whose value is this one's or that of one of `rivals`.
    fn among(&self, outer: Node<'a>, mut rivals: impl Iterator<Item = Node<'a>>) -> Self {
        let first_address = |node| // An attribute's name belongs to the type, so blocks of one type are as one.
            Reference::within(node).next().map(|Reference { address, .. }| if address.kind.is_typed() { Address { name: String::new(), ..address } } else { address });
        let is_other = |rival: Node<'a>| {
            !rival.contains(self.node)
                && !is_void(rival)
                && (first_address(rival).is_none() || first_address(rival) != first_address(self.node))
        };
        Self { is_mixed: self.is_mixed || rivals.any(is_other), ..self.at(outer) }
    }

    fn is_collection(&self) -> bool {
        self.steps.last() == Some(&Step::Element)
    }

    fn element(&self) -> Self {
        let mut element = self.clone();
        element.steps.pop_if(|step| *step == Step::Element);
        element
    }
}

impl<'a> Flow<'a> {
    fn run(mut self) -> Readers<'a> {
        let mut seen: HashSet<(FolderId, Node<'a>, Vec<Step>, bool)> = HashSet::new();
        while let Some(holder) = self.open.pop() {
            let is_new = seen.insert((holder.module.id, holder.node, holder.steps.clone(), holder.is_mixed));
            if is_new && (holder.steps.len() > MAX_STEPS || self.step(&holder).is_none()) {
                self.readers.escapes.push(holder.node);
            }
        }
        self.readers
    }

    fn spread(&mut self, holder: &Holder<'a>, nodes: impl IntoIterator<Item = Node<'a>>) {
        self.open.extend(nodes.into_iter().map(|node| holder.at(node)));
    }

    fn uses(&mut self, holder: &Holder<'a>, address: &Address) {
        self.spread(
            holder,
            holder.module.references(address).into_iter().chain(holder.module.test_references(address)),
        );
    }

    /// Follows the value into what holds it. `None` if it leaves sight.
    fn step(&mut self, holder: &Holder<'a>) -> Option<()> {
        let node = holder.node.with_wrappers();
        let parent = node.parent()?;
        match parent.kind() {
            kind if kind.is_step() && node.is_first_child() => return self.traverse(holder.at(node)),
            Kind::Conditional if !node.is_first_child() => {
                self.open.push(holder.among(parent, parent.children().skip(1)))
            }
            Kind::List => self.open.push(holder.among(parent, parent.children()).within(Step::Element)),
            Kind::Call { .. } => return self.call(&holder.at(node), parent),
            Kind::For { .. } | Kind::ForDirective if reference::collection(parent) == Some(node) => {
                let is_element = |name: &Node<'a>| matches!(reference::binder(*name), Some(Binder::Element(collection)) if collection == node);
                self.spread(
                    &holder.is_collection().then(|| holder.element())?,
                    parent.descendants().filter(is_element),
                );
            }
            Kind::For { grouped, .. } => {
                let each = holder.at(parent).within(Step::Element);
                self.open.push(if grouped { each.within(Step::Element) } else { each });
            }
            Kind::Attribute => match parent.parent().filter(|object| object.kind() == Kind::Object) {
                Some(object) if parent.name().is_empty() => {
                    self.open.push(holder.among(object, object.children()).within(Step::Element))
                }
                Some(object) => self.open.push(holder.at(object).within(Step::Field(parent.name().to_owned()))),
                None => return self.argument(holder, parent),
            },
            // Compared, tested or used as a key: no attribute is named.
            _ => {}
        }
        Some(())
    }

    fn traverse(&mut self, mut holder: Holder<'a>) -> Option<()> {
        let mut splats = 0;
        while let Some(step) = holder.node.next_step() {
            if splats > 0 && !holder.node.splats_over(step.kind()) {
                break;
            }
            let key = step.child(1).map(Node::peeled);
            match (holder.steps.last(), key.and_then(Node::string)) {
                _ if step.kind().is_splat() => (splats, holder) = (splats + 1, holder.element()),
                (Some(Step::Element), _) => holder = holder.element(),
                (Some(Step::Field(wanted)), Some(name)) if *wanted != name => return Some(()),
                (_, Some(_)) if holder.steps.len() == 1 => {
                    self.found(&holder, step);
                    return Some(());
                }
                (_, Some(_)) => drop(holder.steps.pop()),
                // A nested block is read as a list, even where there is only one.
                _ if key.is_some_and(|key| key.kind() == Kind::Number || key.text() == "count.index") => {}
                _ if holder.steps.len() == 1 => return None,
                _ => {
                    holder.steps.pop();
                    holder.is_mixed = true;
                }
            }
            holder.node = step;
        }
        self.open.push((0..splats).fold(holder, |holder, _| holder.within(Step::Element)));
        Some(())
    }

    fn found(&mut self, holder: &Holder<'a>, reader: Node<'a>) {
        let list = if holder.is_mixed { &mut self.readers.mixed } else { &mut self.readers.direct };
        if !list.contains(&reader) {
            list.push(reader);
        }
    }

    fn call(&mut self, holder: &Holder<'a>, call: Node<'a>) -> Option<()> {
        let is_first = call.child(1) == Some(holder.node);
        let mut next = holder.among(call, call.arguments());
        match call.name() {
            "length" | "can" => return Some(()),
            "keys" | "contains" if holder.is_collection() => return Some(()),
            "try" | "coalesce" | "coalescelist" | "concat" | "merge" | "tolist" | "toset" | "tomap" | "distinct"
            | "reverse" | "sensitive" | "nonsensitive" => {}
            "values" | "slice" if holder.is_collection() => next = holder.at(call),
            "one" | "element" if is_first => next = holder.at(call).element(),
            "flatten" => {
                while next.is_collection() {
                    next = next.element();
                }
                next = next.within(Step::Element);
            }
            "lookup" if is_first && holder.is_collection() => {
                next = holder.among(call, call.child(3).into_iter()).element()
            }
            "lookup" if is_first => {
                next = holder.among(call, call.child(3).into_iter());
                if next.steps.pop() != Some(Step::Field(key_of(call)?.string()?.into_owned())) {
                    return Some(());
                }
                if next.steps.is_empty() {
                    self.found(holder, call);
                    return Some(());
                }
            }
            _ => return None,
        }
        self.open.push(next);
        Some(())
    }

    /// Follows the value of a block's attribute to wherever Terraform makes it available.
    fn argument(&mut self, holder: &Holder<'a>, argument: Node<'a>) -> Option<()> {
        let (module, owner) = (holder.module, argument.ancestors().nth(2)?);
        match (owner.name(), argument.name()) {
            (_, "depends_on" | "replace_triggered_by" | "expect_failures")
            | ("import" | "removed", "to" | "from")
            | ("override_resource" | "override_data" | "override_module", "target") => {}
            (_, "for_each") => {
                let is_iterator = |name: &Node<'a>| match reference::binder(*name) {
                    Some(Binder::Iterator(dynamic)) => dynamic == owner,
                    _ => !block::is_dynamic(owner) && is_free(*name, "each"),
                };
                self.spread(
                    &holder.element().within(Step::Field("value".to_owned())),
                    owner.descendants().filter(is_iterator),
                );
            }
            ("locals", name) => self.uses(holder, &Address::named(AddressKind::Local, name)),
            ("output", "value") => {
                if module.is_applied() {
                    self.readers.exports.push(owner);
                }
                self.spread(holder, module.test_references(&Address::of(owner)?));
                for call in module.callers() {
                    let outer =
                        Holder { module: call.caller, ..holder.clone() }.within(Step::Field(owner.label(0).to_owned()));
                    self.uses(
                        &if call.caller.is_repeated(call.block) { outer.within(Step::Element) } else { outer },
                        &call.address(),
                    );
                }
            }
            ("module", name) => {
                let (callee, variable) = (module.call(owner)?.callee, Address::named(AddressKind::Variable, name));
                // An object type lists the attribute by name, and would have to change too.
                let is_typed = callee
                    .declaration(&variable)
                    .and_then(|declared| block::attribute(declared, "type"))
                    .is_some_and(|kind| kind.text().contains("object"));
                self.uses(
                    &Holder {
                        module: callee,
                        is_mixed: holder.is_mixed || is_typed || callee.callers().len() > 1,
                        ..holder.clone()
                    },
                    &variable,
                );
            }
            _ => return None,
        }
        Some(())
    }
}
