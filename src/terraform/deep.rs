//! Addresses that reach into called modules, such as `module.a.module.b.TYPE.NAME`.

use super::{Address, AddressKind, Located, Module, RESERVED_VARIABLES, block};
use crate::syntax::{Kind, Node};

/// An input of a call at some depth: `module.a.module.b.var.NAME`.
pub(crate) struct Input<'a> {
    /// The `module` blocks on the way, from the top.
    pub calls: Vec<Located<'a>>,
    pub name: String,
}

impl<'a> Module<'a> {
    /// The input that a path names. The last call may be of a module out of sight, if it sets the input.
    pub fn input(self, path: &str) -> Option<Input<'a>> {
        let (call, rest) = path.strip_prefix("module.")?.split_once('.')?;
        let block = self.declaration(&Address::named(AddressKind::Module, call))?;
        let callee = self.call(block).map(|call| call.callee);
        let mut input = match rest.strip_prefix("var.") {
            Some(name) => {
                let exists = match callee {
                    Some(callee) => callee.variable(name).is_some(),
                    None => !RESERVED_VARIABLES.contains(&name) && self.attribute(block, name).is_some(),
                };
                exists.then(|| Input { calls: Vec::new(), name: name.to_owned() })?
            }
            None => callee?.input(rest)?,
        };
        input.calls.insert(0, Located { module: self, node: block });
        Some(input)
    }

    /// The module and the address within it that a path through local calls names.
    pub fn resolve(self, path: &str) -> Option<(Self, Address)> {
        if let Some(address) = Address::parse(path) {
            return Some((self, address));
        }
        let (call, rest) = path.strip_prefix("module.")?.split_once('.')?;
        self.call_named(call)?.callee.resolve(rest)
    }

    /// The entries of every `configuration_aliases`.
    pub fn received_aliases(self) -> Vec<Node<'a>> {
        let lists = self
            .requirements()
            .into_iter()
            .filter_map(|entry| block::attribute(entry.value()?, "configuration_aliases"));
        lists.flat_map(Node::children).collect()
    }

    /// What makes an address known here: its declaration or, for a provider that callers pass, its listing.
    pub fn locate(self, address: &Address) -> Option<Node<'a>> {
        let listed = || {
            self.received_aliases()
                .into_iter()
                .find(|alias| Address::of_provider_reference(*alias).as_ref() == Some(address))
        };
        self.declaration(address).or_else(|| if address.kind == AddressKind::Provider { listed() } else { None })
    }

    /// The step of an address written here that ends the name of `address` in the module `inner`, if it names that.
    ///
    /// In `module.a[0].aws_vpc.main["x"]`, the step `.a` names a call here, and `.main` a resource of its module.
    pub(super) fn step_naming(self, written: Node<'a>, inner: Self, address: &Address) -> Option<Node<'a>> {
        let start = written.traversal_start();
        let mut path = start.text().to_owned();
        for step in start.following_steps().filter(|step| step.kind() == Kind::GetAttr) {
            path = format!("{path}.{}", step.name());
            if step.name() == address.name
                && self.resolve(&path).is_some_and(|(module, found)| module == inner && found == *address)
            {
                return Some(step);
            }
        }
        None
    }

    /// Whether it has something that only a root has. A module without callers may still be a library.
    pub fn shows_it_is_root(self) -> bool {
        self.has_backend()
            || self.blocks("provider").next().is_some()
            || self.files(super::FileKind::Lock).next().is_some()
            || !self.tfvars().is_empty()
    }
}
