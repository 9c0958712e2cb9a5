//! Lists the objects that only one of the two commits has.

use std::collections::{HashMap, HashSet};

use super::instance::{Instance, Key};
use super::portrait::Portrait;
use super::term::{Fingerprint, Form, fingerprint};
use super::world::{Frame, Object, View, When, World};
use crate::syntax::Document;
use crate::terraform::history::History;
use crate::terraform::reference::Reference;
use crate::terraform::{Address, AddressKind};

/// Calls that fan out at every level have exponentially many instances.
const MAX_OBJECTS: usize = 200_000;

/// An object that the other commit lacks.
pub(super) struct Stranger {
    /// Where the records that there are leave it.
    pub address: Instance,
    pub portrait: Portrait,
    /// Whether it is a call of a module that is out of sight.
    pub is_sealed: bool,
    /// The calls that its block reads.
    pub reads: Vec<Address>,
}

pub(super) struct Census {
    pub gone: Vec<Stranger>,
    pub added: Vec<Stranger>,
    pub then: Addresses,
    pub now: Addresses,
    /// Calls of modules out of sight whose source or version has changed.
    pub upgraded: Vec<Stranger>,
    /// Blocks that make other keys from the same collection, which is out of sight.
    pub rekeyed: Vec<Instance>,
}

/// All the instances at one commit.
#[derive(Default)]
pub(super) struct Addresses {
    all: HashSet<Instance>,
    /// By what is left of them when only the sorts of their keys count.
    by_sort: HashMap<Instance, Alike>,
    /// How many instances each block has.
    sizes: HashMap<Instance, usize>,
}

#[derive(Default)]
struct Alike {
    known: Vec<Instance>,
    unknown: Vec<Instance>,
}

impl Addresses {
    fn insert(&mut self, address: &Instance) {
        self.all.insert(address.clone());
        let alike = self.by_sort.entry(address.with_keys(Key::sort)).or_default();
        if address.is_known() {
            alike.known.push(address.clone());
        } else {
            alike.unknown.push(address.clone());
        }
        *self.sizes.entry(address.whole()).or_default() += 1;
    }

    fn may_have(&self, address: &Instance) -> bool {
        let fits = |other: &Instance| address.0.iter().zip(&other.0).all(|(one, other)| one.key.may_be(&other.key));
        self.all.contains(address)
            || self.by_sort.get(&address.with_keys(Key::sort)).is_some_and(|alike| {
                alike.unknown.iter().any(fits) || (!address.is_known() && alike.known.iter().any(fits))
            })
    }

    /// The number of instances of the block that an address is in.
    pub fn size(&self, address: &Instance) -> usize {
        self.sizes.get(&address.whole()).copied().unwrap_or(0)
    }
}

impl History<'_> {
    /// Whether the code of the module, and of all that it calls, is what it was.
    pub(super) fn is_unchanged(self) -> bool {
        *self.now.overlay.remembered(self.now.id, format!("unchanged since {}", self.then.path()), || {
            let (then, now) = (self.then.transitive_callees(), self.now.transitive_callees());
            then.len() == now.len()
                && then.into_iter().zip(now).all(|(then, now)| History { now, then }.has_same_code())
        })
    }

    pub(super) fn has_same_code(self) -> bool {
        self.then.documents().map(Document::text).eq(self.now.documents().map(Document::text))
    }
}

fn objects<'a>(world: &World<'a>, frame: &Frame<'a>) -> Vec<Object<'a>> {
    let mut seen = HashSet::new();
    let mut objects = Vec::new();
    for (address, _) in frame.route.module.declared() {
        if matches!(address.kind, AddressKind::Resource | AddressKind::Module) && seen.insert(address.clone()) {
            objects.extend(world.expand(frame, &address).iter().flat_map(|expansion| expansion.objects.clone()));
        }
    }
    objects
}

/// Every object but those inside the `quiet` calls, each call before its contents. `None` if there are too many.
fn all_objects<'a>(world: &World<'a>, quiet: &HashSet<Instance>) -> Option<Vec<Object<'a>>> {
    let mut all = objects(world, &world.top);
    let mut next = 0;
    while let Some(object) = all.get(next) {
        if let Some(inner) = object.inner.filter(|_| !quiet.contains(&object.address)) {
            all.extend(objects(world, &world.frame(inner)));
        }
        if all.len() > MAX_OBJECTS {
            return None;
        }
        next += 1;
    }
    Some(all)
}

/// The calls that give the same arguments to the same code, so that nothing in them can have moved.
fn quiet_calls<'a>(then: &World<'a>, now: &World<'a>) -> HashSet<Instance> {
    let mut quiet = HashSet::new();
    for new in objects(now, &now.top) {
        if let Some(inner) = new.inner
            && let Some(old) = then.find(&new.address)
            && let Some(earlier) = old.inner
            && (History { now: now.frame(inner).route.module, then: then.frame(earlier).route.module }).is_unchanged()
            && then.view.records.forward(&old.address) == new.address
            && then.portrait(&old).content == now.portrait(&new).content
        {
            quiet.insert(new.address);
        }
    }
    quiet
}

fn is_sealed(object: &Object<'_>) -> bool {
    object.address.is_call() && object.inner.is_none()
}

fn stranger<'a>(world: &World<'a>, written: &Instance, address: Instance) -> Option<Stranger> {
    let object = world.find(written)?;
    let reads = Reference::within(object.block).map(|used| used.address);
    let reads = reads.filter(|address| address.kind == AddressKind::Module).collect();
    Some(Stranger { address, portrait: world.portrait(&object), is_sealed: is_sealed(&object), reads })
}

fn pin<'a>(world: &World<'a>, call: &Object<'a>) -> Fingerprint {
    let module = world.frame(call.frame).route.module;
    fingerprint(["source", "version"].map(|name| module.attribute(call.block, name).map(|value| value.text())))
}

/// Whether a block whose keys were out of sight is seen to make them in another way now.
///
/// ```hcl
/// for_each = { for user in var.users : user.name => user }    # now user.id => user
/// for_each = toset(local.arns)                                # now { read = "arn:...", write = "arn:..." }
/// ```
fn is_rekeyed<'a>(then: &World<'a>, old: &Object<'a>, now: &World<'a>, address: &Instance) -> Option<bool> {
    let was = then.expand(&then.frame(old.frame), old.address.last()?)?.mapping.clone()?;
    let calls = Instance(address.calls().to_vec());
    let frame = if calls.0.is_empty() { 0 } else { now.find(&calls)?.inner? };
    let expansion = now.expand(&now.frame(frame), address.last()?)?;
    if let Some(is) = &expansion.mapping {
        return Some(was.over == is.over && was.entry.key.print != is.entry.key.print);
    }
    let is = expansion.objects.first()?.entry()?;
    let has_labels = is.key.print != is.value.print && matches!(is.value.form(), Form::Text(_) | Form::Template(_));
    Some(was.entry.key.print == was.entry.value.print && has_labels)
}

impl Census {
    /// `None` if there are too many objects.
    pub fn take(view: View<'_>) -> Option<Self> {
        let then = World::new(view, When::Then, HashSet::new());
        let now = World::new(view, When::Now, HashSet::new());
        let quiet = quiet_calls(&then, &now);
        let (olds, news) = (all_objects(&then, &quiet)?, all_objects(&now, &quiet)?);
        let mut census = Self {
            gone: Vec::new(),
            added: Vec::new(),
            then: Addresses::default(),
            now: Addresses::default(),
            upgraded: Vec::new(),
            rekeyed: Vec::new(),
        };
        let mut sealed = HashSet::new();
        for new in &news {
            census.now.insert(&new.address);
            if is_sealed(new) {
                sealed.insert(new.address.in_code());
            }
        }

        let mut gone = Vec::new();
        let mut upgraded = Vec::new();
        for old in &olds {
            let address = view.records.forward(&old.address);
            census.then.insert(&address);
            if census.now.may_have(&address) {
                if *address.key() == Key::AnyName && is_rekeyed(&then, old, &now, &address) == Some(true) {
                    census.rekeyed.push(address.clone());
                }
                if is_sealed(old)
                    && now.find(&address).is_some_and(|new| is_sealed(&new) && pin(&then, old) != pin(&now, &new))
                {
                    upgraded.push(address);
                }
                continue;
            }
            let is_out_of_sight = (1..address.0.len()).any(|length| sealed.contains(&address.prefix(length).in_code()));
            if !is_out_of_sight && !view.records.is_removed(&address) {
                gone.push((old.address.clone(), address));
            }
        }
        if gone.is_empty() {
            return Some(census);
        }
        let added: Vec<_> = news.into_iter().map(|new| new.address).filter(|new| !census.then.may_have(new)).collect();

        // Values are worked out again, now that it is known which references cannot be compared by address.
        let then = World::new(view, When::Then, gone.iter().map(|(written, _)| written.clone()).collect());
        let now = World::new(view, When::Now, added.iter().cloned().collect());
        let today = |address: Instance| stranger(&now, &address.clone(), address);
        census.gone = gone.into_iter().filter_map(|(written, address)| stranger(&then, &written, address)).collect();
        census.added = added.into_iter().filter_map(today).collect();
        census.upgraded = upgraded.into_iter().filter_map(today).collect();
        Some(census)
    }
}
