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
    /// Each with the word that starts its address, and the name of its block.
    const ALL: [(Self, &str, &str); 9] = [
        (Self::Resource, "resource", "resource"),
        (Self::Data, "data", "data"),
        (Self::Ephemeral, "ephemeral", "ephemeral"),
        (Self::Module, "module", "module"),
        (Self::Variable, "var", "variable"),
        (Self::Local, "local", "locals"),
        (Self::Output, "output", "output"),
        (Self::Provider, "provider", "provider"),
        (Self::Action, "action", "action"),
    ];

    pub fn of_prefix(word: &str) -> Option<Self> {
        Self::ALL.iter().find(|(_, prefix, _)| *prefix == word).map(|entry| entry.0)
    }

    fn of_block(word: &str) -> Option<Self> {
        Self::ALL.iter().find(|(_, _, block)| *block == word).map(|entry| entry.0)
    }

    pub fn prefix(self) -> &'static str {
        Self::ALL[self as usize].1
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
        let (first, rest) = names.split_first().filter(|_| names.iter().all(|name| syntax::is_identifier(name)))?;
        match (AddressKind::of_prefix(first).or_else(|| AddressKind::of_block(first)), rest) {
            (None, [name]) => Some(Self::new(AddressKind::Resource, first, name)),
            (Some(AddressKind::Provider), [kind]) => Some(Self::new(AddressKind::Provider, kind, "")),
            (Some(category), [kind, name]) if category.is_typed() || category == AddressKind::Provider => {
                Some(Self::new(category, kind, name))
            }
            (Some(category), [name]) if !category.is_typed() => Some(Self::named(category, name)),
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
        let value = value.peeled().chain().find(|node| node.kind() != Kind::Index)?;
        let text = value.string().unwrap_or(value.text().into());
        let (kind, alias) = text.split_once('.').unwrap_or((&text, ""));
        syntax::is_identifier(kind.trim()).then(|| Self::new(AddressKind::Provider, kind.trim(), alias.trim()))
    }

    /// The provider configuration that a resource of this type has by default.
    pub fn default_provider(&self) -> Self {
        Self::new(AddressKind::Provider, self.type_name.split('_').next().unwrap_or_default(), "")
    }

    /// Words that every declaration of it has. Some may be empty.
    pub(super) fn declaring_words(&self) -> [&str; 4] {
        let is_aliased = self.kind == AddressKind::Provider && !self.name.is_empty();
        [&self.name, &self.type_name, AddressKind::ALL[self.kind as usize].2, if is_aliased { "alias" } else { "" }]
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
