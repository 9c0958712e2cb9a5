//! Finds resources of one plan that lay claim to the same object, and that exist together.
//!
//! Only what is sure counts. Two resources with different conditions are no rivals, since those may exclude each other:
//!
//! ```hcl
//! resource "policy" "a" { count = local.is_production ? 1 : 0 }
//! resource "policy" "b" { count = local.is_test ? 1 : 0 }
//! ```

use std::collections::{BTreeSet, HashMap};
use std::rc::Rc;

use super::identity::{Identity, place, repetition};
use crate::pattern::Value;
use crate::syntax::{Document, Kind, Node};
use crate::terraform::fuel::Fuel;
use crate::terraform::{Address, Environment, Located, Module, Route, block};

/// How many routes below one root are searched. Rivals beyond them are not found.
const MAX_ROUTES: usize = 10_000;

/// An argument of a resource type, which names the object that such a resource is for.
pub(crate) struct Link<'l> {
    pub type_name: &'l str,
    pub argument: &'l str,
}

/// A resource that names an object, in a form that outlives the search.
struct Claim {
    calls: Vec<String>,
    resource: Address,
    /// Twins may each declare the resource.
    file: String,
    place: String,
    argument: String,
    identity: Identity,
}

/// By object.
type Claims = HashMap<String, Vec<Claim>>;

/// The resources whose link names `resource`, and that exist together with its item `name`.
pub(crate) fn attached<'a>(resource: Located<'a>, name: &str, links: &[Link<'_>]) -> Vec<Located<'a>> {
    let Some(address) = Address::of(resource.node) else { return Vec::new() };
    let mut found = Vec::new();
    for route in resource.module.routes().unwrap_or_default() {
        for claim in claims(route.root(), links).get(&Identity::name_of_block(&route, &address)).into_iter().flatten() {
            // What lies deeper, such as `tags.peer`, is no name of the resource.
            if claim.identity.attribute.len() == 1 {
                let items = resource.module.find(resource.node, &[name]).into_iter();
                let mut items = items.filter(|item| !resource.module.is_overridden(*item));
                found.extend(items.find_map(|item| claim.existing_with(&route, item)));
            }
        }
    }
    without_repeats(found)
}

/// The other resources whose link names the same object as the argument `name` of `resource`, and that exist together
/// with it. A resource is its own rival if its module is called twice for one object.
pub(crate) fn rivals<'a>(resource: Located<'a>, name: &str, links: &[Link<'_>]) -> Vec<Located<'a>> {
    let Located { module, node } = resource;
    let Some(value) = module.attribute(node, name) else { return Vec::new() };
    let mut found = Vec::new();
    for route in module.routes().unwrap_or_default() {
        let Some(own) = Identity::of(&route, value) else { continue };
        for claim in claims(route.root(), links).get(&own.object).into_iter().flatten() {
            let is_itself = claim.calls.iter().eq(route.calls.iter().map(|call| call.name()))
                && Address::of(node).as_ref() == Some(&claim.resource);
            let other = &claim.identity;
            let same_instance = own.keys.ends_with(&other.keys) || other.keys.ends_with(&own.keys);
            let same_name =
                own.attribute == other.attribute || (is_name(&own, name) && is_name(other, &claim.argument));
            if !is_itself && same_instance && same_name {
                found.extend(claim.existing_with(&route, node));
            }
        }
    }
    without_repeats(found)
}

/// An object goes by several attributes, as in `queue_url = a.id` and `queue_url = a.url`.
fn is_name(identity: &Identity, argument: &str) -> bool {
    matches!(&identity.attribute[..], [only] if only == "id" || only == "name" || argument.ends_with(only.as_str()))
        && identity.is_of_provider
}

fn without_repeats(mut found: Vec<Located<'_>>) -> Vec<Located<'_>> {
    found.sort_by_key(|one| (one.module.id, one.node.document().path(), one.node.index()));
    found.dedup_by(|one, other| one.module == other.module && one.node == other.node);
    found
}

fn claims(root: Module<'_>, links: &[Link<'_>]) -> Rc<Claims> {
    let question: String = links.iter().map(|link| format!("claims {}.{} ", link.type_name, link.argument)).collect();
    root.remembered(&question, || {
        let mut claims = Claims::new();
        let mut open = vec![Route::to_root(root)];
        let fuel = Fuel::of(MAX_ROUTES);
        while let Some(route) = open.pop()
            && fuel.spend().is_some()
        {
            for claim in links.iter().flat_map(|link| claims_on(&route, link)) {
                claims.entry(claim.identity.object.clone()).or_default().push(claim);
            }
            let is_new = |callee| route.calls.iter().all(|call| call.caller != callee) && callee != route.module;
            open.extend(
                route.module.calls().into_iter().filter(|call| is_new(call.callee)).map(|call| route.down(call)),
            );
        }
        claims
    })
}

fn claims_on<'a>(route: &Route<'a>, link: &Link<'_>) -> Vec<Claim> {
    let module = route.module;
    let claim = |resource: Node<'a>| {
        Some(Claim {
            identity: Identity::of(route, module.attribute(resource, link.argument)?)?,
            file: resource.document().path().to_string(),
            place: place(route, resource)?,
            calls: route.calls.iter().map(|call| call.name().to_owned()).collect(),
            resource: Address::of(resource)?,
            argument: link.argument.to_owned(),
        })
    };
    module
        .resources(link.type_name)
        .filter(|resource| !module.is_override(resource.document()))
        .filter_map(claim)
        .collect()
}

impl Claim {
    /// Its resource, if it is in the same place as `item`, and some environment has one whenever it has the other.
    fn existing_with<'a>(&self, route: &Route<'a>, item: Node<'a>) -> Option<Located<'a>> {
        if place(route, item.top())? != self.place {
            return None;
        }
        let mut own_route = Route::to_root(route.root());
        for name in &self.calls {
            own_route = own_route.down(own_route.module.call_named(name)?);
        }
        let resource = own_route
            .module
            .declarations(&self.resource)
            .into_iter()
            .find(|own| **own.document().path() == self.file)?;
        let has_both = |environment: &Environment<'a>| {
            let both = conditions(&own_route, resource, environment).zip(conditions(route, item, environment));
            let Some((own, other)) = both else { return false };
            // A `dynamic` block over something unknown is often there just for the callers that want it.
            let collection = block::dynamic_setting(item, "for_each").filter(|_| block::is_dynamic(item));
            let may_be_empty = collection.is_some_and(|collection| {
                is_empty(route, collection, environment).is_none() && !own.contains(&repetition(route, collection))
            });
            !may_be_empty && (own.is_subset(&other) || other.is_subset(&own))
        };
        route.root().environments().iter().any(has_both).then_some(Located { module: own_route.module, node: resource })
    }
}

/// Whether a resource may exist, as far as the values in the repository show.
pub(crate) fn may_exist(Located { module, node }: Located<'_>) -> bool {
    let exists = |route: &Route<'_>| {
        route.root().environments().iter().any(|environment| conditions(route, node, environment).is_some())
    };
    module.routes().is_none_or(|routes| routes.iter().any(exists))
}

/// The unknown things on which it depends whether a resource, or an item of one, exists. `None` if it surely does not.
fn conditions<'a>(route: &Route<'a>, item: Node<'a>, environment: &Environment<'a>) -> Option<BTreeSet<String>> {
    let mut unknown = BTreeSet::new();
    let mut switches = Vec::new();
    if block::is_dynamic(item) {
        switches.push(block::dynamic_setting(item, "for_each")?);
    } else if item.kind() == Kind::Attribute && matches!(route.presumed(item.value()?, environment), Value::Null) {
        return None;
    }
    let mut block = item.top();
    let mut route = route.clone();
    loop {
        let module = route.module;
        switches.extend(["count", "for_each"].into_iter().filter_map(|name| module.attribute(block, name)));
        switches.extend(module.find(block, &["lifecycle", "enabled"]).pop().and_then(Node::value));
        for switch in switches.drain(..) {
            match is_empty(&route, switch, environment) {
                Some(true) => return None,
                Some(false) => {}
                None => drop(unknown.insert(repetition(&route, switch))),
            }
        }
        unknown.extend(only_reader(module, block.document()));
        let Some((call, above)) = route.up() else { return Some(unknown) };
        block = call.block;
        route = above;
    }
}

/// Whether a `count`, a `for_each` or an `enabled` makes nothing.
fn is_empty<'a>(route: &Route<'a>, switch: Node<'a>, environment: &Environment<'a>) -> Option<bool> {
    let inner = switch.peeled().as_call().filter(|call| call.name == "toset").and_then(|call| call.argument(0));
    match route.presumed(inner.unwrap_or(switch), environment) {
        Value::List(elements) => Some(elements.is_empty()),
        Value::Map(entries) => Some(entries.is_empty()),
        Value::Null => Some(true),
        Value::Bool(is_enabled) => Some(!is_enabled),
        other => other.number().map(|count| count == 0.0),
    }
}

/// Who must run a module for a file of it to be read, unless anyone may.
fn only_reader<'a>(module: Module<'a>, document: &'a Document) -> Option<String> {
    if module.is_supplied(document) {
        return Some(format!("a unit that reads {}", document.path()));
    }
    if module.name_of(document).trim_end_matches(".json").ends_with(".tofu") {
        return Some("OpenTofu".to_owned());
    }
    module.has_twin(document).then(|| "Terraform".to_owned())
}
