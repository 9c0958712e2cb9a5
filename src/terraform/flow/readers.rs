//! The answers that a forward walk gives: who reads an attribute, and which resources take a value.

use std::collections::HashSet;

use super::arms::is_chosen;
use super::forward::{End, Goal, Visit, Walk};
use super::holder::{Holder, HolderKey, Step};
use crate::reason::reason;
use crate::syntax::{Kind, Node};
use crate::terraform::reference::{self, Reference};
use crate::terraform::{Address, Cause, Located, Module, Partial, block};

#[derive(Clone, Copy)]
pub(crate) struct Reader<'a> {
    pub module: Module<'a>,
    pub node: Node<'a>,
    pub kind: ReaderKind,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum ReaderKind {
    /// `.name`, `["name"]` or `lookup(_, "name")`, of nothing but what was asked about.
    Direct,
    /// The entry of an object type that nothing else has to fit, or of the values that a test makes up.
    TypeField,
    /// Either of those, for a value that may come from something else as well.
    Mixed,
}

/// A reference by which a resource takes a value.
pub(crate) type Consumer<'a> = Located<'a>;

/// Where a search for readers starts.
pub(in crate::terraform) enum Start<'a> {
    /// Every reference to a resource, a data source or a module call.
    Block(Located<'a>),
    /// The same, where each instance has the object under this key.
    BlockEntry(Located<'a>, &'static str),
    /// An expression whose value is the object.
    Value(Located<'a>),
    /// An expression whose value is a collection of such objects.
    Values(Located<'a>),
}

impl<'a> Reader<'a> {
    /// The name or the string that spells the attribute.
    pub fn key(self) -> Option<Node<'a>> {
        let key = match (self.node.as_call(), self.node.as_index()) {
            (Some(lookup), _) => lookup.argument(1),
            (_, Some(index)) => Some(index.key),
            _ => self.node.name_node(),
        };
        key.map(Node::peeled)
    }
}

/// The readers of the attribute at `path` of a resource, a data source or a module call.
pub(crate) fn readers<'a>(module: Module<'a>, block: Node<'a>, path: &[impl AsRef<str>]) -> Partial<Reader<'a>> {
    let mut found = readers_from(&[Start::Block(Located { module, node: block })], path);
    // A test's made-up value must follow the readers that it is for.
    let is_read = found.any(|_| true) == Some(true);
    if let Some(address) = Address::of(block).filter(|address| is_read && address.kind.is_typed()) {
        for stub in module.stubs(&address) {
            let values = ["defaults", "values"].into_iter().filter_map(|name| block::attribute(stub, name));
            for node in values.flat_map(|values| block::find(values, path)) {
                found.push(Reader { module, node, kind: ReaderKind::TypeField });
            }
        }
    }
    found
}

/// The readers of one attribute of several objects, which count as one thing.
pub(in crate::terraform) fn readers_from<'a>(starts: &[Start<'a>], path: &[impl AsRef<str>]) -> Partial<Reader<'a>> {
    let mut steps = Vec::new();
    for name in path.iter().rev() {
        steps.extend([Step::Attribute(name.as_ref().to_owned()), Step::MaybeElement]);
    }
    steps.pop();
    let walk = Walk::run(Goal::Readers, starts.iter().flat_map(|start| start.holders(&steps)).collect());

    let own_type = match starts {
        [Start::Block(block)] => Address::of(block.node).filter(|address| address.kind.is_typed()),
        _ => None,
    };
    let contested = contested(&walk, own_type.as_ref());
    let mixed = reachable(&walk, &contested);

    let name = path.iter().map(AsRef::as_ref).collect::<Vec<_>>().join(".");
    let mut found = Partial::default();
    let mut arrivals: Vec<_> = walk.arrivals.iter().collect();
    arrivals.sort_by_key(|arrival| (arrival.node.document().path(), arrival.node.span(), !mixed[arrival.from]));
    let mut seen = HashSet::new();
    for arrival in arrivals {
        // The walk goes on from these, and may end at the same node for another reason.
        let is_passed = matches!(arrival.end, End::Whole | End::Unified | End::InSet);
        if !is_passed && !seen.insert(arrival.node) {
            continue;
        }
        let reader = |kind| Reader { module: arrival.module, node: arrival.node, kind };
        match arrival.end {
            End::Read | End::TypeField if mixed[arrival.from] => found.push(reader(ReaderKind::Mixed)),
            End::Read => found.push(reader(ReaderKind::Direct)),
            End::TypeField => found.push(reader(ReaderKind::TypeField)),
            End::Exported => found.lose_sight(
                Cause::Exported,
                reason!(
                    "nothing reads `{name}` from output `",
                    arrival.node.label(0),
                    "` at ",
                    arrival.node,
                    ", which hands out the whole object"
                ),
            ),
            End::Whole | End::Unified => {}
            End::InSet => found.lose_sight(
                Cause::SharedType,
                reason!(
                    "the order of the set at ",
                    arrival.node,
                    " does not matter, since it follows from the attributes of its elements"
                ),
            ),
            End::OutOfSight | End::Consumed => found.lose_sight(
                Cause::Opaque,
                reason!("nothing reads `{name}` from the whole object that is handed on at ", arrival.node),
            ),
        }
    }
    for number in contested {
        let node = walk.visits[number].holder.node.with_wrappers();
        if let Some(choice) = node.parent().filter(|parent| parent.kind() == Kind::Conditional) {
            found.lose_sight(
                Cause::SharedType,
                reason!("the two results of the conditional at ", choice, " still have a type in common"),
            );
        }
    }
    found
}

/// The code in a module's callers that gives another result once the output `name` comes or goes, without reading it.
///
/// ```hcl
/// length(module.net)      # counts the outputs
/// tomap(module.net)       # converts them all to one type
/// ```
pub(crate) fn whole_uses<'a>(module: Module<'a>, name: &str) -> Vec<Node<'a>> {
    let steps = [Step::Attribute(name.to_owned())];
    let mut holders = Vec::new();
    for call in module.callers() {
        holders.extend(Start::Block(Located { module: call.caller, node: call.block }).holders(&steps));
    }
    let walk = Walk::run(Goal::Readers, holders);
    let mixed = reachable(&walk, &contested(&walk, None));
    let mut uses = Vec::new();
    for arrival in &walk.arrivals {
        if arrival.end == End::Whole || (arrival.end == End::Unified && mixed[arrival.from]) {
            uses.push(arrival.node);
        }
    }
    uses
}

/// The references by which resources take a value from `address`: directly, through locals, arguments and outputs, or
/// through the resources whose reference `passes_on` accepts.
pub(crate) fn consumers<'a>(
    module: Module<'a>,
    address: &Address,
    passes_on: &dyn Fn(Node<'a>) -> bool,
) -> Partial<Consumer<'a>> {
    let start = |node| Holder { module, node, steps: Vec::new(), reference: node };
    let walk = Walk::run(Goal::Consumers { passes_on }, module.references(address).into_iter().map(start).collect());
    let mut found = Partial::default();
    for arrival in walk.arrivals {
        match arrival.end {
            End::Consumed => found.push(Located { module: arrival.module, node: arrival.node }),
            End::OutOfSight => {
                found.lose_sight(Cause::Opaque, reason!("what gets `{address}` at ", arrival.node, " does not use it"))
            }
            // Another root is applied at another time, and so is no user in this plan.
            End::Exported | End::Read | End::TypeField | End::Whole | End::Unified | End::InSet => {}
        }
    }
    found
}

/// The references by which resources surely take the value of one expression, or the expression itself if it is in one.
/// The value is followed only into the expressions that `passes` accepts.
pub(crate) fn consumers_of_value<'a>(
    module: Module<'a>,
    node: Node<'a>,
    passes: impl Fn(Node<'a>) -> bool,
) -> Vec<Consumer<'a>> {
    let start = Holder { module, node, steps: Vec::new(), reference: node };
    let walk = Walk::run(Goal::Consumers { passes_on: &|_| false }, vec![start]);
    let mut reached = HashSet::new();
    let mut open = vec![0];
    while let Some(number) = open.pop() {
        let Visit { holder, next, .. } = &walk.visits[number];
        let goes_on = || (number == 0 || passes(holder.node)) && is_chosen(holder.module, holder.node.with_wrappers());
        if !reached.contains(&number) && goes_on() {
            reached.insert(number);
            open.extend(next);
        }
    }
    let consumed =
        walk.arrivals.iter().filter(|arrival| arrival.end == End::Consumed && reached.contains(&arrival.from));
    consumed.map(|arrival| Located { module: arrival.module, node: arrival.node }).collect()
}

impl<'a> Start<'a> {
    fn holders(&self, steps: &[Step<'a>]) -> Vec<Holder<'a>> {
        let (Self::Block(Located { module, node })
        | Self::Value(Located { module, node })
        | Self::Values(Located { module, node })
        | Self::BlockEntry(Located { module, node }, _)) = *self;
        let mut start = Holder { module, node, steps: steps.to_vec(), reference: node };
        if let Self::BlockEntry(_, key) = self {
            start.steps.push(Step::entry(key));
        }
        match self {
            Self::Value(_) => vec![start],
            Self::Values(_) => vec![start.within(Step::Element)],
            Self::Block(_) | Self::BlockEntry(..) => {
                let own = module.parts(node).into_iter().flat_map(Node::descendants);
                let own = own.filter(|name| reference::is_free(*name, "self"));
                let mut holders: Vec<_> = own.map(|name| start.at_reference(module, name)).collect();
                if module.is_repeated(node) {
                    start.steps.push(Step::Element);
                }
                if let Some(address) = Address::of(node) {
                    let references = module.references(&address).into_iter().chain(module.test_references(&address));
                    holders.extend(references.map(|used| start.at_reference(module, used)));
                }
                holders
            }
        }
    }
}

/// The visits whose value may come from something else than what is followed.
fn contested<'a>(walk: &Walk<'_, 'a>, own_type: Option<&Address>) -> Vec<usize> {
    let is_foreign = |rival: &Option<HolderKey<'a>>| match rival {
        Some(key) => !walk.numbers.contains_key(key) && !is_void(key.place.node) && !has_type(key.place.node, own_type),
        None => true,
    };
    (0..walk.visits.len()).filter(|number| walk.visits[*number].rivals.iter().any(is_foreign)).collect()
}

/// For each visit, whether it is one of `starts` or takes its value from one.
fn reachable(walk: &Walk<'_, '_>, starts: &[usize]) -> Vec<bool> {
    let mut reached = vec![false; walk.visits.len()];
    let mut open = starts.to_vec();
    while let Some(number) = open.pop() {
        if !std::mem::replace(&mut reached[number], true) {
            open.extend(&walk.visits[number].next);
        }
    }
    reached
}

/// Whether a value has nothing in it that could have attributes.
fn is_void(node: Node<'_>) -> bool {
    let node = node.peeled();
    match node.kind() {
        Kind::Null | Kind::String => true,
        Kind::List | Kind::Object => node.children().all(is_void),
        _ => false,
    }
}

/// An attribute's name belongs to the type, so another block of the same type is no rival.
fn has_type(rival: Node<'_>, own: Option<&Address>) -> bool {
    let Some(own) = own else { return false };
    // A key or a condition only picks the value.
    let picks = |inner: Node<'_>| {
        let outer = inner.parent().filter(|outer| rival.contains(*outer));
        outer.and_then(Node::as_index).is_some_and(|index| index.key == inner)
            || outer.and_then(Node::as_conditional).is_some_and(|choice| choice.condition == inner)
    };
    let sources: Vec<_> = Reference::within(rival).filter(|used| !used.node.ancestors().any(picks)).collect();
    !sources.is_empty()
        && sources.iter().all(|used| used.address.kind == own.kind && used.address.type_name == own.type_name)
}
