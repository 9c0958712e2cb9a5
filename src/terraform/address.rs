//! The names of things within one module.

use std::fmt;

use crate::syntax::{self, Kind, Node};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub(crate) enum AddressKind {
    Resource,
    Data,
    Ephemeral,
    Module,
    Variable,
    Local,
    Output,
    Provider,
    Action,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub(crate) struct Address {
    pub kind: AddressKind,
    /// A resource's type or a provider's local name. Empty for the others.
    pub type_name: String,
    /// Empty for a provider's default configuration.
    pub name: String,
}

impl AddressKind {
    const ALL: [Self; 9] = [
        Self::Resource,
        Self::Data,
        Self::Ephemeral,
        Self::Module,
        Self::Variable,
        Self::Local,
        Self::Output,
        Self::Provider,
        Self::Action,
    ];

    pub fn of_prefix(word: &str) -> Option<Self> {
        Self::ALL.into_iter().find(|kind| kind.prefix() == word)
    }

    fn of_block(word: &str) -> Option<Self> {
        Self::ALL.into_iter().find(|kind| kind.block_name() == word)
    }

    /// The word that starts an address.
    pub fn prefix(self) -> &'static str {
        match self {
            Self::Variable => "var",
            Self::Local => "local",
            _ => self.block_name(),
        }
    }

    /// The word that starts a declaration.
    pub(super) fn block_name(self) -> &'static str {
        match self {
            Self::Resource => "resource",
            Self::Data => "data",
            Self::Ephemeral => "ephemeral",
            Self::Module => "module",
            Self::Variable => "variable",
            Self::Local => "locals",
            Self::Output => "output",
            Self::Provider => "provider",
            Self::Action => "action",
        }
    }

    /// Whether its blocks have a type and belong to a provider.
    pub fn is_typed(self) -> bool {
        matches!(self, Self::Resource | Self::Data | Self::Ephemeral | Self::Action)
    }
}

impl Address {
    pub fn new(kind: AddressKind, type_name: &str, name: &str) -> Self {
        Self { kind, type_name: type_name.to_owned(), name: name.to_owned() }
    }

    pub fn named(kind: AddressKind, name: &str) -> Self {
        Self::new(kind, "", name)
    }

    pub fn parse(text: &str) -> Option<Self> {
        Self::from_names(&text.split('.').collect::<Vec<_>>())
    }

    /// Reads `TYPE.NAME`, `var.NAME`, `provider.NAME.ALIAS` and the like. A block's name does for its prefix.
    pub fn from_names(names: &[impl AsRef<str>]) -> Option<Self> {
        let names: Vec<&str> = names.iter().map(AsRef::as_ref).collect();
        if !names.iter().all(|name| syntax::is_identifier(name)) {
            return None;
        }
        let (first, rest) = names.split_first()?;
        let Some(kind) = AddressKind::of_prefix(first).or_else(|| AddressKind::of_block(first)) else {
            // Any other word is the type of a resource.
            let [name] = rest else { return None };
            return Some(Self::new(AddressKind::Resource, first, name));
        };
        let is_provider = kind == AddressKind::Provider;
        match rest {
            [type_name] if is_provider => Some(Self::new(kind, type_name, "")),
            [type_name, name] if is_provider || kind.is_typed() => Some(Self::new(kind, type_name, name)),
            [name] if !kind.is_typed() => Some(Self::named(kind, name)),
            _ => None,
        }
    }

    /// What a block or a local declares.
    pub fn of(item: Node<'_>) -> Option<Self> {
        let holder = item.parent_block();
        if item.kind() == Kind::Attribute {
            let is_local = holder.is_some_and(|holder| holder.name() == "locals" && holder == holder.top());
            return is_local.then(|| Self::named(AddressKind::Local, item.name()));
        }
        // A `check` is the only block that can hold a declaring block: its own data source.
        if item.kind() != Kind::Block || holder.is_some_and(|holder| holder.name() != "check") {
            return None;
        }
        match AddressKind::of_block(item.name())? {
            AddressKind::Local => None,
            AddressKind::Provider => {
                let alias = super::block::attribute(item, "alias").and_then(|alias| alias.peeled().string());
                Some(Self::new(AddressKind::Provider, item.label(0), &alias.unwrap_or_default()))
            }
            typed if typed.is_typed() => Some(Self::new(typed, item.label(0), item.label(1))),
            other => Some(Self::named(other, item.label(0))),
        }
    }

    /// The provider configuration in `provider = NAME.ALIAS`, quoted or not.
    pub fn of_provider_reference(value: Node<'_>) -> Option<Self> {
        // OpenTofu may pick an instance of it: `aws.regional[each.key]`.
        let value = value.peeled().chain().find(|node| node.kind() != Kind::Index)?;
        let text = value.string().unwrap_or(value.text().into());
        let (type_name, alias) = text.split_once('.').unwrap_or((&text, ""));
        syntax::is_identifier(type_name.trim())
            .then(|| Self::new(AddressKind::Provider, type_name.trim(), alias.trim()))
    }

    /// The provider configuration that a resource of this type has by default.
    pub fn default_provider(&self) -> Self {
        Self::new(AddressKind::Provider, self.type_name.split('_').next().unwrap_or_default(), "")
    }

    /// Words that every declaration of it has. Some may be empty.
    pub(super) fn declaring_words(&self) -> [&str; 4] {
        let is_aliased = self.kind == AddressKind::Provider && !self.name.is_empty();
        [&self.name, &self.type_name, self.kind.block_name(), if is_aliased { "alias" } else { "" }]
    }

    /// How code refers to it. The same as its display, but for a provider's prefix.
    pub fn reference(&self) -> String {
        let prefix =
            if matches!(self.kind, AddressKind::Resource | AddressKind::Provider) { "" } else { self.kind.prefix() };
        [prefix, &self.type_name, &self.name].into_iter().filter(|part| !part.is_empty()).collect::<Vec<_>>().join(".")
    }
}

impl fmt::Display for Address {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let prefix = if self.kind == AddressKind::Provider { "provider." } else { "" };
        write!(formatter, "{prefix}{}", self.reference())
    }
}
