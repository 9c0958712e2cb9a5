//! The names of things within one module.

use std::fmt;

use crate::syntax::{self, Kind, Node};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub(crate) enum Category {
    Resource,
    Data,
    Ephemeral,
    Module,
    Variable,
    Local,
    Output,
    Provider,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub(crate) struct Address {
    pub category: Category,
    /// A resource's type or a provider's local name. Empty for the others.
    pub kind: String,
    /// Empty for a provider's default configuration.
    pub name: String,
}

impl Category {
    /// Each with the word that starts its address, and the name of its block.
    const ALL: [(Self, &str, &str); 8] = [
        (Self::Resource, "resource", "resource"),
        (Self::Data, "data", "data"),
        (Self::Ephemeral, "ephemeral", "ephemeral"),
        (Self::Module, "module", "module"),
        (Self::Variable, "var", "variable"),
        (Self::Local, "local", "locals"),
        (Self::Output, "output", "output"),
        (Self::Provider, "provider", "provider"),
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
        matches!(self, Self::Resource | Self::Data | Self::Ephemeral)
    }
}

impl Address {
    pub fn new(category: Category, kind: &str, name: &str) -> Self {
        Self { category, kind: kind.to_owned(), name: name.to_owned() }
    }

    pub fn named(category: Category, name: &str) -> Self {
        Self::new(category, "", name)
    }

    pub fn parse(text: &str) -> Option<Self> {
        Self::from_names(&text.split('.').collect::<Vec<_>>())
    }

    /// Reads `TYPE.NAME`, `var.NAME`, `provider.NAME.ALIAS` and the like. A block's name does for its prefix.
    pub fn from_names(names: &[impl AsRef<str>]) -> Option<Self> {
        let names: Vec<&str> = names.iter().map(AsRef::as_ref).collect();
        let (first, rest) = names.split_first().filter(|_| names.iter().all(|name| syntax::is_identifier(name)))?;
        match (Category::of_prefix(first).or_else(|| Category::of_block(first)), rest) {
            (None, [name]) => Some(Self::new(Category::Resource, first, name)),
            (Some(Category::Provider), [kind]) => Some(Self::new(Category::Provider, kind, "")),
            (Some(category), [kind, name]) if category.is_typed() || category == Category::Provider => {
                Some(Self::new(category, kind, name))
            }
            (Some(category), [name]) if !category.is_typed() => Some(Self::named(category, name)),
            _ => None,
        }
    }

    /// What a block or a local declares.
    pub fn of(item: Node<'_>) -> Option<Self> {
        let holder = item.ancestors().nth(2).map(Node::name);
        if item.kind() == Kind::Attribute {
            return (holder == Some("locals") && item.ancestors().nth(3)?.kind() == Kind::File)
                .then(|| Self::named(Category::Local, item.name()));
        }
        match Category::of_block(item.name())
            .filter(|_| item.kind() == Kind::Block && matches!(holder, None | Some("check")))?
        {
            Category::Local => None,
            Category::Provider => {
                let alias = super::block::attribute(item, "alias").and_then(|alias| alias.peeled().string());
                Some(Self::new(Category::Provider, item.label(0), &alias.unwrap_or_default()))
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
        syntax::is_identifier(kind.trim()).then(|| Self::new(Category::Provider, kind.trim(), alias.trim()))
    }

    /// The provider configuration that a resource of this type has by default.
    pub fn default_provider(&self) -> Self {
        Self::new(Category::Provider, self.kind.split('_').next().unwrap_or_default(), "")
    }

    /// Words that every declaration of it has. Some may be empty.
    pub(super) fn declaring_words(&self) -> [&str; 4] {
        let is_aliased = self.category == Category::Provider && !self.name.is_empty();
        [&self.name, &self.kind, Category::ALL[self.category as usize].2, if is_aliased { "alias" } else { "" }]
    }

    /// How code refers to it. The same as its display, but for a provider's prefix.
    pub fn reference(&self) -> String {
        let prefix =
            if matches!(self.category, Category::Resource | Category::Provider) { "" } else { self.category.prefix() };
        [prefix, &self.kind, &self.name].into_iter().filter(|part| !part.is_empty()).collect::<Vec<_>>().join(".")
    }
}

impl fmt::Display for Address {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let prefix = if self.category == Category::Provider { "provider." } else { "" };
        write!(formatter, "{prefix}{}", self.reference())
    }
}
