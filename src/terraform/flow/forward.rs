//! Follows a value forwards: through expressions, locals, `for_each`, arguments and outputs.
//!
//! The walk builds a graph of the expressions that hold the value. Where a value may come from one of several
//! expressions, the others are its *rivals*:
//!
//! ```hcl
//! net = var.new ? module.a : module.b     # `local.net.id` reads from module.a, or from its rival module.b
//! ```
//!
//! Whether a rival holds the same thing is known only once the walk is over, so `readers.rs` settles that.

use std::collections::HashMap;

use super::holder::{Holder, HolderKey, Step, Written};
use super::types::Type;
use crate::syntax::{FunctionCall, Kind, Node, Operator};
use crate::terraform::reference::{self, Binder};
use crate::terraform::{Address, AddressKind, Call, FileKind, Module, Position, block, position};

/// A value that is wrapped deeper than this is out of sight, which also ends cycles.
const MAX_STEPS: usize = 16;

#[derive(Clone, Copy)]
pub(super) enum Goal<'g, 'a> {
    /// Find what reads the attribute at the end of the steps.
    Readers,
    /// Find the resources that take anything from the value, going on through those whose reference is accepted.
    Consumers { passes_on: &'g dyn Fn(Node<'a>) -> bool },
}

/// Where the walk ends.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum End {
    /// `.name`, `["name"]` or `lookup(_, "name")`.
    Read,
    /// The entry of an object type that lists the attribute.
    TypeField,
    /// A reference in a resource.
    Consumed,
    /// An output of a root.
    Exported,
    /// The object is counted or made a map, so every attribute that it has matters, though not its name.
    Whole,
    /// The object is given one type with whatever else is there.
    Unified,
    /// The object is put in a set, whose order follows from the names and values of its attributes.
    InSet,
    OutOfSight,
}

pub(super) struct Arrival<'a> {
    pub end: End,
    pub module: Module<'a>,
    pub node: Node<'a>,
    /// The holder that it was reached from.
    pub from: usize,
}

pub(super) struct Visit<'a> {
    pub holder: Holder<'a>,
    /// The holders that take their value from this one.
    pub next: Vec<usize>,
    /// What else they may take it from. `None` is something out of sight.
    pub rivals: Vec<Option<HolderKey<'a>>>,
}

pub(super) struct Walk<'g, 'a> {
    goal: Goal<'g, 'a>,
    pub visits: Vec<Visit<'a>>,
    pub numbers: HashMap<HolderKey<'a>, usize>,
    pub arrivals: Vec<Arrival<'a>>,
    /// The visit that is being followed.
    current: usize,
}

impl<'g, 'a> Walk<'g, 'a> {
    pub fn run(goal: Goal<'g, 'a>, starts: Vec<Holder<'a>>) -> Self {
        let mut walk = Self { goal, visits: Vec::new(), numbers: HashMap::new(), arrivals: Vec::new(), current: 0 };
        for start in starts {
            walk.number(start);
        }
        while let Some(visit) = walk.visits.get(walk.current) {
            let holder = visit.holder.clone();
            if holder.steps.len() > MAX_STEPS {
                walk.arrive(End::OutOfSight, &holder, holder.node);
            } else {
                walk.follow(&holder.at(holder.node.with_wrappers()));
            }
            walk.current += 1;
        }
        walk
    }

    fn number(&mut self, holder: Holder<'a>) -> usize {
        *self.numbers.entry(holder.key()).or_insert_with(|| {
            self.visits.push(Visit { holder, next: Vec::new(), rivals: Vec::new() });
            self.visits.len() - 1
        })
    }

    fn go(&mut self, holder: Holder<'a>) {
        let next = self.number(holder);
        self.visits[self.current].next.push(next);
    }

    fn go_to_all(&mut self, holder: &Holder<'a>, module: Module<'a>, references: impl IntoIterator<Item = Node<'a>>) {
        for node in references {
            self.go(holder.at_reference(module, node));
        }
    }

    fn arrive(&mut self, end: End, holder: &Holder<'a>, node: Node<'a>) {
        self.arrivals.push(Arrival { end, module: holder.module, node, from: self.current });
    }

    /// Notes the expressions that the value may come from instead of from `holder`.
    fn add_rivals(&mut self, holder: &Holder<'a>, rivals: impl IntoIterator<Item = Written<'a>>) {
        if matches!(self.goal, Goal::Readers) {
            let keys = rivals.into_iter().map(|rival| Some(HolderKey::new(rival, &holder.steps)));
            self.visits[self.current].rivals.extend(keys);
        }
    }

    fn add_siblings(&mut self, holder: &Holder<'a>, nodes: impl IntoIterator<Item = Node<'a>>) {
        self.add_rivals(holder, nodes.into_iter().filter(|node| *node != holder.node).map(|node| holder.written(node)));
    }

    /// `outer` does something with the value that the walk does not know.
    fn lose_track(&mut self, holder: &Holder<'a>, outer: Node<'a>) {
        match self.goal {
            Goal::Readers => self.arrive(End::OutOfSight, holder, holder.node),
            Goal::Consumers { .. } => self.derive(holder, outer),
        }
    }

    /// `outer` is computed from the value, and has none of its attributes.
    fn derive(&mut self, holder: &Holder<'a>, outer: Node<'a>) {
        if matches!(self.goal, Goal::Consumers { .. }) {
            self.go(Holder { node: outer, steps: Vec::new(), ..holder.clone() });
        }
    }

    /// Takes one element out, with no telling which. `None` if it may be the attribute itself.
    fn any_element(&mut self, holder: &Holder<'a>) -> Option<Holder<'a>> {
        let mut element = holder.clone();
        match element.steps.pop() {
            None | Some(Step::Element | Step::MaybeElement) => {}
            Some(Step::Attribute(_)) => return None,
            Some(Step::Entry { object: Some(object), .. }) => {
                let values = object.node.children().filter_map(Node::value);
                self.add_rivals(&element, values.map(|node| Written { node, ..object }));
            }
            Some(Step::Entry { object: None, .. }) => self.visits[self.current].rivals.push(None),
        }
        Some(element)
    }

    /// Follows the value into the expression or the argument around it.
    fn follow(&mut self, holder: &Holder<'a>) {
        let node = holder.node;
        let Some(parent) = node.parent() else { return };
        if node.next_step().is_some() {
            return self.traverse(holder.clone());
        }
        if let Some(call) = parent.as_call() {
            return self.call(holder, call);
        }
        if reference::collection(parent) == Some(node) {
            return self.iterate(holder, parent);
        }
        if let Some(choice) = parent.as_conditional().filter(|choice| choice.condition != node) {
            self.add_siblings(holder, choice.arms());
            return self.go(holder.at(parent));
        }
        if let Some(each) = parent.as_for().filter(|each| each.value == node) {
            let collection = holder.at(parent).within(Step::Element);
            return self.go(if each.is_grouped { collection.within(Step::Element) } else { collection });
        }
        match parent.as_attribute() {
            Some(entry) if entry.is_in_object() && entry.key == node => self.derive(holder, entry.container),
            Some(entry) if entry.is_in_object() && parent.name().is_empty() => {
                self.add_siblings(holder, entry.container.children().filter_map(Node::value));
                self.go(holder.at(entry.container).within(Step::Element));
            }
            Some(entry) if entry.is_in_object() => {
                let step =
                    Step::Entry { name: parent.name().to_owned(), object: Some(holder.written(entry.container)) };
                self.go(holder.at(entry.container).within(step));
            }
            Some(_) => self.argument(holder, parent),
            None if parent.kind() == Kind::List => {
                self.add_siblings(holder, parent.children());
                self.go(holder.at(parent).within(Step::Element));
            }
            None if is_comparison_of_contents(parent) => self.lose_track(holder, parent),
            None => self.derive(holder, parent),
        }
    }

    /// Follows the steps of `holder.a[0][*].b`, as far as they lead towards the attribute.
    fn traverse(&mut self, mut holder: Holder<'a>) {
        let mut splats = 0;
        while let Some(step) = holder.node.next_step() {
            if splats > 0 && !holder.node.splats_over(step.kind()) {
                break;
            }
            if step.kind().is_splat() {
                // A splat makes a list of one out of anything else.
                splats += 1;
                holder.steps.pop_if(|step| matches!(step, Step::Element | Step::MaybeElement));
            } else {
                let key = step.as_index().map_or(step.name_node(), |index| Some(index.key.peeled()));
                match self.pick(&holder, step, key) {
                    Some(picked) => holder = picked,
                    None => return,
                }
            }
            holder.node = step;
        }
        for _ in 0..splats {
            holder.steps.push(Step::Element);
        }
        self.go(holder);
    }

    /// Takes `key` out of the value, at the expression `reader`. `None` where the walk ends.
    fn pick(&mut self, holder: &Holder<'a>, reader: Node<'a>, key: Option<Node<'a>>) -> Option<Holder<'a>> {
        let Some(name) = key.and_then(Node::string) else {
            let element = self.any_element(holder);
            if element.is_none() {
                self.lose_track(holder, reader);
            }
            return element;
        };
        let mut picked = holder.clone();
        picked.steps.pop_if(|step| *step == Step::MaybeElement);
        match picked.steps.pop() {
            Some(step) if step.name().is_some_and(|wanted| wanted != name) => None,
            Some(Step::Attribute(_)) if picked.steps.is_empty() => {
                self.arrive(End::Read, holder, reader);
                None
            }
            _ => Some(picked),
        }
    }

    /// Follows the collection of a `for` to the uses of its element.
    fn iterate(&mut self, holder: &Holder<'a>, each: Node<'a>) {
        let Some(element) = self.any_element(holder) else { return self.lose_track(holder, each) };
        let is_set = holder.is_set();
        let is_element = |name: &Node<'a>| match reference::binder(*name) {
            Some(Binder::Element(own)) => own == holder.node,
            Some(Binder::Key) => is_set && reference::binding_scope(*name, name.text()) == Some(each),
            Some(Binder::Iterator(_)) | None => false,
        };
        for name in each.descendants().filter(is_element) {
            self.go(element.at(name));
        }
    }

    fn call(&mut self, holder: &Holder<'a>, call: FunctionCall<'a>) {
        let is_first = call.argument(0) == Some(holder.node);
        if holder.steps.is_empty() || (call.expands && holder.node.next_sibling().is_none()) {
            return self.expanded(holder, call);
        }
        match call.name {
            "length" | "tomap" if holder.is_owner() => self.arrive(End::Whole, holder, call.node),
            "toset" => self.arrive(End::InSet, holder, call.node),
            "tolist" | "tomap" | "concat" | "coalesce" | "distinct" => self.arrive(End::Unified, holder, call.node),
            _ => {}
        }
        match call.name {
            "length" | "can" => self.derive(holder, call.node),
            "keys" if !holder.is_owner() => self.derive(holder, call.node),
            "try" | "coalesce" | "coalescelist" | "concat" | "merge" | "tolist" | "tomap" | "distinct" | "reverse"
            | "sensitive" | "nonsensitive" | "toset" => {
                self.add_siblings(holder, call.node.arguments());
                self.go(holder.at(call.node));
            }
            "slice" if is_first => self.go(holder.at(call.node)),
            "values" | "one" | "element" if is_first => match self.any_element(holder) {
                Some(element) if call.name == "values" => self.go(element.at(call.node).within(Step::Element)),
                Some(element) => self.go(element.at(call.node)),
                None => self.lose_track(holder, call.node),
            },
            "flatten" => {
                let mut flat = holder.at(call.node);
                while flat.is_collection() {
                    flat.steps.pop();
                }
                self.go(flat.within(Step::Element));
            }
            "lookup" if is_first => {
                if let Some(picked) = self.pick(holder, call.node, call.argument(1).map(Node::peeled)) {
                    self.add_siblings(&picked, call.argument(2));
                    self.go(picked.at(call.node));
                }
            }
            _ => self.lose_track(holder, call.node),
        }
    }

    /// In `merge(list...)`, each element of the list is an argument.
    fn expanded(&mut self, holder: &Holder<'a>, call: FunctionCall<'a>) {
        if !matches!(call.name, "merge" | "concat") || !holder.is_collection() {
            return self.lose_track(holder, call.node);
        }
        let mut element = holder.clone();
        element.steps.pop();
        self.add_siblings(&element, call.node.arguments());
        self.go(element.at(call.node));
    }

    /// Follows the value of a block's argument to wherever Terraform makes it available.
    fn argument(&mut self, holder: &Holder<'a>, argument: Node<'a>) {
        let module = holder.module;
        let Some(owner) = argument.parent_block() else { return self.arrive(End::OutOfSight, holder, holder.node) };
        if !matches!(position(holder.node), Position::Value(_)) {
            return;
        }
        if matches!(self.goal, Goal::Consumers { .. }) && module.is_in_overridden(argument) {
            return;
        }
        let top = owner.top();
        if matches!(FileKind::of_document(argument.document()), FileKind::Terragrunt | FileKind::Stack) {
            // Names mean something else in these files.
            return self.arrive(End::OutOfSight, holder, holder.node);
        }
        if let Goal::Consumers { passes_on } = self.goal
            && top.name() == "resource"
        {
            if !passes_on(holder.reference) {
                return self.arrive(End::Consumed, holder, holder.reference);
            }
            let derived = Holder { steps: Vec::new(), ..holder.clone() };
            return self.go_to_all(
                &derived,
                module,
                Address::of(top).into_iter().flat_map(|own| module.references(&own)),
            );
        }
        match (owner.name(), argument.name()) {
            (_, "for_each") if owner == top || block::is_dynamic(owner) => self.for_each(holder, owner),
            ("locals", name) if owner == top => {
                self.go_to_references(holder, &Address::named(AddressKind::Local, name))
            }
            ("output", "value") if owner == top => self.output(holder, owner),
            ("module", "count") if owner == top => {}
            ("module" | "_", name) if top.name() == "module" => match module.call(top) {
                Some(call) => self.variable(holder, call, name),
                None => self.arrive(End::OutOfSight, holder, holder.node),
            },
            _ if matches!(self.goal, Goal::Readers) => self.arrive(End::OutOfSight, holder, holder.node),
            _ => {}
        }
    }

    fn go_to_references(&mut self, holder: &Holder<'a>, address: &Address) {
        let module = holder.module;
        self.go_to_all(holder, module, module.references(address).into_iter().chain(module.test_references(address)));
    }

    fn for_each(&mut self, holder: &Holder<'a>, owner: Node<'a>) {
        let Some(element) = self.any_element(holder) else { return self.arrive(End::OutOfSight, holder, holder.node) };
        let is_iterator = |name: &Node<'a>| match reference::binder(*name) {
            Some(Binder::Iterator(dynamic)) => dynamic == owner,
            _ => !block::is_dynamic(owner) && reference::is_free(*name, "each"),
        };
        let names: Vec<_> =
            holder.module.parts(owner).into_iter().flat_map(Node::descendants).filter(is_iterator).collect();
        if block::is_dynamic(owner) && holder.is_set() {
            self.go_to_all(&element.clone().within(Step::entry("key")), holder.module, names.clone());
        }
        self.go_to_all(&element.within(Step::entry("value")), holder.module, names);
    }

    fn output(&mut self, holder: &Holder<'a>, output: Node<'a>) {
        let module = holder.module;
        if module.is_run_directly() {
            self.arrive(End::Exported, holder, output);
        }
        self.go_to_references(holder, &Address::named(AddressKind::Output, output.label(0)));
        for call in module.callers() {
            let mut outer = Holder { module: call.caller, ..holder.clone() }.within(Step::entry(output.label(0)));
            if call.caller.is_repeated(call.block) {
                outer.steps.push(Step::Element);
            }
            self.go_to_references(&outer, &call.address());
        }
    }

    fn variable(&mut self, holder: &Holder<'a>, call: Call<'a>, name: &str) {
        let Some(variable) = call.callee.variable(name) else { return };
        let inner = Holder { module: call.callee, ..holder.clone() };
        if matches!(self.goal, Goal::Readers) {
            // The variable may get its value from any caller, from its default, or from whoever applies the module.
            let others = call.callee.callers().into_iter().filter(|other| other.block != call.block);
            let arguments =
                others.filter_map(|other| Some(Written { module: other.caller.id, node: other.argument(name)? }));
            self.add_rivals(holder, arguments.chain(variable.default().map(|node| inner.written(node))));
            if call.callee.is_run_directly() || !call.callee.test_blocks().is_empty() {
                self.visits[self.current].rivals.push(None);
            }
            match fit(&variable.declared_type(), &holder.steps) {
                Fit::Dropped => return,
                Fit::Listed(entry) => self.arrive(End::TypeField, &inner, entry),
                Fit::Passes => {}
            }
            for end in conversions(&variable.declared_type(), &holder.steps) {
                self.arrive(end, holder, holder.node);
            }
        }
        self.go_to_references(&inner, &Address::named(AddressKind::Variable, name));
    }
}

/// What a variable's type does to the attribute.
enum Fit<'a> {
    Passes,
    /// An object type has no field on the way to it.
    Dropped,
    /// This entry of an object type names it.
    Listed(Node<'a>),
}

fn fit<'a>(declared: &Type<'a>, steps: &[Step<'a>]) -> Fit<'a> {
    let Some((step, rest)) = steps.split_last() else { return Fit::Passes };
    match (declared, step.name()) {
        (Type::Object(_), Some(name)) => match declared.field(name) {
            None => Fit::Dropped,
            Some(field) if rest.is_empty() => Fit::Listed(field.entry),
            Some(field) => fit(&field.value_type, rest),
        },
        (Type::Object(_), None) if *step == Step::MaybeElement => fit(declared, rest),
        _ => {
            let mut fits = declared.parts().into_iter().map(|part| fit(part, rest));
            fits.find(|found| matches!(found, Fit::Listed(_))).unwrap_or(Fit::Passes)
        }
    }
}

/// What a variable's type makes of the object that has the attribute, and of the collections around it.
fn conversions<'a>(declared: &Type<'a>, steps: &[Step<'a>]) -> Vec<End> {
    let Some((step, rest)) = steps.split_last() else { return Vec::new() };
    let mut ends = match declared {
        Type::Map(_) if rest.is_empty() => vec![End::Whole],
        Type::Set(_) => vec![End::InSet],
        Type::List(element) | Type::Map(element) if **element == Type::Any => vec![End::Unified],
        _ => Vec::new(),
    };
    match step.name().and_then(|name| declared.field(name)) {
        Some(field) => ends.extend(conversions(&field.value_type, rest)),
        None => ends.extend(declared.parts().into_iter().flat_map(|part| conversions(part, rest))),
    }
    ends
}

/// `a == b` depends on the name of every attribute, unless one side is null.
fn is_comparison_of_contents(node: Node<'_>) -> bool {
    matches!(node.kind(), Kind::Binary(Operator::Equal | Operator::NotEqual))
        && node.children().all(|side| side.peeled().kind() != Kind::Null)
}
