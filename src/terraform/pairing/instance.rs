//! Addresses as state has them: through calls, and with keys.

use std::fmt;

use crate::pattern::{Value, literal};
use crate::syntax::{self, Document, Form, Kind, Node};
use crate::terraform::{Address, AddressKind};

#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub(crate) enum Key {
    None,
    Index(usize),
    Name(String),
    /// Stands for all the instances of a `count` that is out of sight.
    AnyIndex,
    /// The same for a `for_each`.
    AnyName,
}

impl Key {
    pub(super) fn is_known(&self) -> bool {
        !matches!(self, Self::AnyIndex | Self::AnyName)
    }

    /// What is left of it when only `count`, `for_each` and neither are told apart.
    pub(super) fn sort(&self) -> Self {
        match self {
            Self::None => Self::None,
            Self::Index(_) | Self::AnyIndex => Self::AnyIndex,
            Self::Name(_) | Self::AnyName => Self::AnyName,
        }
    }

    pub(super) fn may_be(&self, other: &Self) -> bool {
        self == other || self.sort() == *other || *self == other.sort()
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub(crate) struct Step {
    pub block: Address,
    pub key: Key,
}

/// `module.a["x"].aws_vpc.main[0]`. Every step but the last is a call.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub(crate) struct Instance(pub(super) Vec<Step>);

impl Instance {
    /// `None` for any text but the address of a resource or a call.
    pub fn parse(text: &str) -> Option<Self> {
        Self::written(Document::fragment(text, Form::Expression).ok()?.expression())
    }

    /// An end of a `moved` or `removed` block.
    pub fn written(address: Node<'_>) -> Option<Self> {
        let start = address.peeled().traversal_start();
        if start.kind() != Kind::Variable {
            return None;
        }
        let mut names = vec![start.text()];
        let mut steps: Vec<Step> = Vec::new();
        for step in start.following_steps() {
            if let Some(index) = step.as_index() {
                let last = steps.last_mut().filter(|last| names.is_empty() && last.key == Key::None)?;
                last.key = match literal(index.key) {
                    Value::Text(name) => Key::Name(name),
                    number => Key::Index(number.interpolated()?.parse().ok()?),
                };
                continue;
            }
            names.push(step.name());
            if let Some(block) = Address::from_names(&names) {
                steps.push(Step { block, key: Key::None });
                names.clear();
            }
        }
        let (last, calls) = steps.split_last()?;
        let is_valid = names.is_empty()
            && calls.iter().all(|step| step.block.kind == AddressKind::Module)
            && matches!(last.block.kind, AddressKind::Module | AddressKind::Resource);
        is_valid.then_some(Self(steps))
    }

    /// The block that it starts at.
    pub fn first(&self) -> Option<&Address> {
        self.0.first().map(|step| &step.block)
    }

    /// The block, if this is no more than its address.
    pub fn as_block(&self) -> Option<&Address> {
        self.first().filter(|_| self.0.len() == 1 && *self.key() == Key::None)
    }

    pub(super) fn last(&self) -> Option<&Address> {
        self.0.last().map(|step| &step.block)
    }

    pub(super) fn key(&self) -> &Key {
        self.0.last().map_or(&Key::None, |step| &step.key)
    }

    pub(super) fn calls(&self) -> &[Step] {
        self.0.split_last().map_or(&[], |(_, calls)| calls)
    }

    pub(super) fn is_call(&self) -> bool {
        self.last().is_some_and(|block| block.kind == AddressKind::Module)
    }

    pub(super) fn is_known(&self) -> bool {
        self.0.iter().all(|step| step.key.is_known())
    }

    pub(super) fn then(&self, step: Step) -> Self {
        Self([&self.0[..], &[step]].concat())
    }

    pub(super) fn prefix(&self, length: usize) -> Self {
        Self(self.0.iter().take(length).cloned().collect())
    }

    pub(super) fn after(&self, length: usize) -> Self {
        Self(self.0.iter().skip(length).cloned().collect())
    }

    /// From the outermost call to the address itself.
    pub(super) fn prefixes(&self) -> impl Iterator<Item = Self> {
        (1..=self.0.len()).map(|length| self.prefix(length))
    }

    pub(super) fn with_key(&self, key: Key) -> Self {
        let mut changed = self.clone();
        if let Some(last) = changed.0.last_mut() {
            last.key = key;
        }
        changed
    }

    /// Without its last key.
    pub(super) fn whole(&self) -> Self {
        self.with_key(Key::None)
    }

    /// Without any key.
    pub(super) fn in_code(&self) -> Self {
        self.with_keys(|_| Key::None)
    }

    pub(super) fn with_keys(&self, change: impl Fn(&Key) -> Key) -> Self {
        Self(self.0.iter().map(|step| Step { block: step.block.clone(), key: change(&step.key) }).collect())
    }
}

impl fmt::Display for Instance {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        for (position, Step { block, key }) in self.0.iter().enumerate() {
            // A type that is spelled like `data` or `module` needs the prefix that others leave out.
            let is_reserved = AddressKind::of_prefix(&block.type_name).is_some();
            write!(
                formatter,
                "{}{}{block}",
                if position > 0 { "." } else { "" },
                if is_reserved { "resource." } else { "" }
            )?;
            match key {
                Key::None => {}
                Key::Index(index) => write!(formatter, "[{index}]")?,
                Key::Name(name) => write!(formatter, "[{}]", syntax::quote(name))?,
                Key::AnyIndex | Key::AnyName => write!(formatter, "[*]")?,
            }
        }
        Ok(())
    }
}
