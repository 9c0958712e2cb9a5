//! Tells whether two expressions surely name the same object, though they stand in different modules.

use crate::pattern::Value;
use crate::syntax::{Kind, Node};
use crate::terraform::fuel::Fuel;
use crate::terraform::reference::{self, Reference};
use crate::terraform::{Address, AddressKind, Route};

/// What an expression reads in the end. For `module.app.bucket`, that may be `id` of `aws_s3_bucket.data[0]` in the module.
#[derive(Clone)]
pub(super) struct Identity {
    /// The block with the route to it, or a constant with the provider configuration that it is for.
    pub object: String,
    /// The instance keys that are taken on the way.
    pub keys: Vec<String>,
    pub attribute: Vec<String>,
    /// Whether the block is a resource or a data source, and not a variable or a remote module.
    pub is_of_provider: bool,
}

impl Identity {
    pub fn name_of_block(route: &Route<'_>, address: &Address) -> String {
        format!("{} {address}", route.key())
    }

    /// For an argument of `resource`.
    pub fn of<'a>(route: &Route<'a>, resource: Node<'a>, value: Node<'a>) -> Option<Self> {
        if let Value::Text(text) = route.constant(value) {
            let provider = route.module.provider_of(resource)?;
            let configured = route.configuration(&provider).map(|(above, block)| (above.key(), Address::of(block)));
            let region = route.module.attribute(resource, "region").map(Node::text);
            let object = format!("{configured:?} {region:?} {text}");
            return (!text.is_empty()).then_some(Self {
                object,
                keys: Vec::new(),
                attribute: Vec::new(),
                is_of_provider: false,
            });
        }
        Search { route: route.clone(), steps: Vec::new(), keys: Vec::new() }.run(value)
    }
}

struct Search<'a> {
    route: Route<'a>,
    /// What is yet to be taken from the value, last step first.
    steps: Vec<String>,
    keys: Vec<String>,
}

enum Next<'a> {
    Follow(Node<'a>),
    Arrived(Identity),
}

impl<'a> Search<'a> {
    fn run(mut self, mut node: Node<'a>) -> Option<Identity> {
        let fuel = Fuel::new();
        loop {
            fuel.spend()?;
            node = node.peeled();
            node = match Reference::exactly(node).filter(|_| node.kind() == Kind::GetAttr) {
                Some(used) => match self.reference(&used.address)? {
                    Next::Follow(next) => next,
                    Next::Arrived(identity) => return Some(identity),
                },
                None => self.expression(node)?,
            };
        }
    }

    fn expression(&mut self, node: Node<'a>) -> Option<Node<'a>> {
        if node.kind() == Kind::GetAttr {
            if node.name() == "value" && node.base().is_some_and(|base| reference::is_free(base, "each")) {
                let collection = self.route.module.attribute(node.top(), "for_each")?;
                self.steps.push(repetition(&self.route, collection));
                return Some(collection);
            }
            self.steps.push(node.name().to_owned());
            return node.base();
        }
        if let Some(index) = node.as_index() {
            let key = self.key(index.key.peeled())?;
            self.steps.push(key);
            return Some(index.base);
        }
        if let Some(choice) = node.as_conditional() {
            let is_nothing = |arm: Node<'_>| matches!(arm.peeled().text(), "null" | "\"\"");
            return match self.route.constant(choice.condition).truth() {
                Some(truth) => Some(if truth { choice.if_true } else { choice.if_false }),
                None if is_nothing(choice.if_false) => Some(choice.if_true),
                None => is_nothing(choice.if_true).then_some(choice.if_false),
            };
        }
        if node.kind() == Kind::Object {
            let name = self.steps.pop()?;
            return node.children().filter(|entry| entry.name() == name).last()?.value();
        }
        let call = node.as_call()?;
        match call.name {
            "try" if call.node.arguments().skip(1).all(|other| Reference::within(other).next().is_none()) => {
                call.argument(0)
            }
            "one" => self.only_element(call.argument(0)?),
            "join" => self.only_element(call.argument(1)?),
            _ => None,
        }
    }

    /// For `a[*].id`, of a block that has one instance at most.
    fn only_element(&mut self, list: Node<'a>) -> Option<Node<'a>> {
        let splat = list.base().filter(|splat| splat.kind().is_splat() && list.kind() == Kind::GetAttr)?;
        let block = splat.base()?;
        let declaration = self.route.module.declaration(&Reference::exactly(block)?.address)?;
        self.steps.push(list.name().to_owned());
        self.steps.extend(self.route.module.is_repeated(declaration).then(|| "0".to_owned()));
        Some(block)
    }

    fn key(&self, key: Node<'a>) -> Option<String> {
        let setting = match key.text() {
            "count.index" => "count",
            "each.key" => "for_each",
            _ => return self.route.constant(key).interpolated(),
        };
        let collection = self.route.module.attribute(key.top(), setting)?;
        let is_switch = |arm: &Node<'_>| matches!(arm.text(), "0" | "1");
        if collection.peeled().as_conditional().is_some_and(|choice| choice.arms().iter().all(is_switch)) {
            return Some("0".to_owned());
        }
        Some(repetition(&self.route, collection))
    }

    fn reference(&mut self, address: &Address) -> Option<Next<'a>> {
        let module = self.route.module;
        if address.kind == AddressKind::Local {
            return Some(Next::Follow(module.local(&address.name)?));
        }
        if address.kind == AddressKind::Variable
            && let Some((call, above)) = self.route.up()
        {
            self.route = above;
            return Some(Next::Follow(call.argument(&address.name)?));
        }
        let block = module.declaration(address)?;
        if module.is_repeated(block) {
            self.keys.push(self.steps.pop()?);
        }
        if let Some(call) = module.call(block) {
            let output = call.callee.output(&self.steps.pop()?)?;
            self.route = self.route.down(call);
            return Some(Next::Follow(call.callee.attribute(output, "value")?));
        }
        Some(Next::Arrived(Identity {
            object: Identity::name_of_block(&self.route, address),
            keys: std::mem::take(&mut self.keys),
            attribute: self.steps.drain(..).rev().collect(),
            is_of_provider: address.kind.is_typed(),
        }))
    }
}

/// Names what a `count` or `for_each` goes over, in the same words for all that surely go over the same.
///
/// ```hcl
/// resource "a" "one" { for_each = var.names }
/// resource "b" "two" { for_each = a.one }       # the same
/// ```
pub(super) fn repetition<'a>(route: &Route<'a>, mut collection: Node<'a>) -> String {
    let fuel = Fuel::new();
    while let Some(used) = Reference::exactly(collection.peeled()).filter(|_| fuel.spend().is_some()) {
        let Some(declaration) = route.module.declaration(&used.address) else { break };
        let Some(next) = declaration.value().or_else(|| route.module.attribute(declaration, "for_each")) else { break };
        collection = next;
    }
    format!("{} {}", route.key(), collection.peeled().on_one_line())
}
