//! Tells whether two expressions surely name the same object, though they stand in different modules.

use crate::pattern::Value;
use crate::syntax::{Kind, Node};
use crate::terraform::fuel::Fuel;
use crate::terraform::reference::{self, Reference};
use crate::terraform::{Address, AddressKind, Located, Route};

/// What an expression reads in the end. For `module.app.bucket`, that may be `id` of `aws_s3_bucket.data[0]` in the module.
#[derive(Clone)]
pub(super) struct Identity {
    /// The block with the route to it, or a constant.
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

    pub fn of<'a>(route: &Route<'a>, value: Node<'a>) -> Option<Self> {
        if let Value::Text(text) = route.constant(value) {
            let object = format!("{text:?}");
            let constant = Self { object, keys: Vec::new(), attribute: Vec::new(), is_of_provider: false };
            return (!text.is_empty()).then_some(constant);
        }
        Search::on(route).run(value)
    }
}

/// The provider configuration and the region of a resource, in the same words for all that surely share them. One name
/// may stand for a different object in each such place.
pub(super) fn place<'a>(route: &Route<'a>, resource: Node<'a>) -> Option<String> {
    let mut provider = route.module.provider_of(resource)?;
    let configuration = match route.configuration(&provider) {
        Some((above, block)) => Identity::name_of_block(&above, &Address::of(block)?),
        None => {
            for call in route.calls.iter().rev() {
                provider = call.passed(&provider).unwrap_or(provider);
            }
            provider.to_string()
        }
    };
    let region = route.module.attribute(resource, "region");
    let Some(region) = region.filter(|region| !matches!(route.constant(*region), Value::Null)) else {
        return Some(configuration);
    };
    Some(match Identity::of(route, region) {
        Some(Identity { object, keys, attribute, .. }) => format!("{configuration} {object} {keys:?} {attribute:?}"),
        None => format!("{configuration} {}", repetition(route, region)),
    })
}

/// Whether all that follows the last slash of `path` is an attribute of `block`. `None` if that cannot be told.
///
/// ```hcl
/// "service/main/${a.web.name}"            # true for `name` of a.web
/// "service/main/${a.web.name}-worker"     # false
/// ```
pub(crate) fn is_last_segment<'a>(block: Located<'a>, attribute: &str, path: Located<'a>) -> Option<bool> {
    let address = Address::of(block.node)?;
    let own: Vec<_> = block.module.routes()?.iter().map(|route| Identity::name_of_block(route, &address)).collect();
    let mut answer = Some(false);
    for route in path.module.routes()? {
        let mut search = Search { wants_last_segment: true, ..Search::on(&route) };
        match search.run(path.node) {
            Some(found) if own.contains(&found.object) && found.attribute == [attribute] => return Some(true),
            Some(found) if found.is_of_provider && !own.contains(&found.object) => {}
            None if search.has_met_text => {}
            _ => answer = None,
        }
    }
    answer
}

struct Search<'a> {
    route: Route<'a>,
    /// What is yet to be taken from the value, last step first.
    steps: Vec<String>,
    keys: Vec<String>,
    /// Whether the value is a path, of which only what follows the last slash is sought.
    wants_last_segment: bool,
    /// Whether that has turned out to have text of its own.
    has_met_text: bool,
}

enum Next<'a> {
    Follow(Node<'a>),
    Arrived(Identity),
}

impl<'a> Search<'a> {
    fn on(route: &Route<'a>) -> Self {
        Self {
            route: route.clone(),
            steps: Vec::new(),
            keys: Vec::new(),
            wants_last_segment: false,
            has_met_text: false,
        }
    }

    fn run(&mut self, mut node: Node<'a>) -> Option<Identity> {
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
        if self.wants_last_segment && (node.kind() == Kind::Template || node.function() == Some("format")) {
            self.wants_last_segment = false;
            return self.last_segment(node);
        }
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

    /// For a template or a call of `format`.
    fn last_segment(&mut self, path: Node<'a>) -> Option<Node<'a>> {
        if let Some(format) = path.as_call() {
            let ends_in_argument = format.argument(0).is_some_and(|text| text.text().ends_with("/%s\""));
            return if ends_in_argument { path.arguments().last() } else { None };
        }
        let parts: Vec<_> = path.children().collect();
        let [.., before, last] = parts[..] else { return None };
        self.has_met_text = last.kind() == Kind::Text || (before.kind() == Kind::Text && !before.text().ends_with('/'));
        if self.has_met_text || before.kind() != Kind::Text || last.kind() != Kind::Interpolation {
            return None;
        }
        last.child(0)
    }

    /// For `a[*].id`, of a block that has one instance at most.
    fn only_element(&mut self, list: Node<'a>) -> Option<Node<'a>> {
        let splat = list.base().filter(|splat| splat.kind().is_splat() && list.kind() == Kind::GetAttr)?;
        let block = splat.base()?;
        let declaration = self.route.module.declaration(&Reference::exactly(block)?.address)?;
        self.steps.push(list.name().to_owned());
        if self.route.module.is_repeated(declaration) {
            self.steps.push("0".to_owned());
        }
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
    while let Some(used) = Reference::exactly(collection.peeled())
        && fuel.spend().is_some()
    {
        let Some(declaration) = route.module.declaration(&used.address) else { break };
        let Some(next) = declaration.value().or_else(|| route.module.attribute(declaration, "for_each")) else { break };
        collection = next;
    }
    format!("{} {}", route.key(), collection.peeled().on_one_line())
}
