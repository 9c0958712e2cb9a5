//! Typed views of the nodes whose children have roles, so that other code need not count children.

use super::node::{Kind, Node};

/// `key = value`, in a block or in an object.
#[derive(Clone, Copy)]
pub(crate) struct Attribute<'a> {
    pub key: Node<'a>,
    pub value: Node<'a>,
    /// The file, body or object that it stands in.
    pub container: Node<'a>,
}

/// `name(arguments)`
#[derive(Clone, Copy)]
pub(crate) struct FunctionCall<'a> {
    pub node: Node<'a>,
    pub name: &'a str,
    /// Whether the last argument is followed by `...`, and so stands for any number.
    pub expands: bool,
}

/// `condition ? if_true : if_false`
#[derive(Clone, Copy)]
pub(crate) struct Conditional<'a> {
    pub condition: Node<'a>,
    pub if_true: Node<'a>,
    pub if_false: Node<'a>,
}

/// `base[key]`, or the older `base.0`.
#[derive(Clone, Copy)]
pub(crate) struct Index<'a> {
    pub base: Node<'a>,
    pub key: Node<'a>,
}

/// `[for x in collection : value if condition]` or `{ for x in collection : key => value }`
#[derive(Clone, Copy)]
pub(crate) struct ForExpression<'a> {
    /// The `k` of `for k, v in`.
    pub key_name: Option<Node<'a>>,
    pub value_name: Node<'a>,
    pub collection: Node<'a>,
    /// The key of each result, where those make an object.
    pub key: Option<Node<'a>>,
    pub value: Node<'a>,
    pub condition: Option<Node<'a>>,
    /// Whether the value is followed by `...`, so that each key has a list.
    pub is_grouped: bool,
}

impl Attribute<'_> {
    pub fn is_in_object(self) -> bool {
        self.container.kind() == Kind::Object
    }
}

impl<'a> FunctionCall<'a> {
    /// Counted from 0.
    pub fn argument(self, position: usize) -> Option<Node<'a>> {
        self.node.arguments().nth(position)
    }
}

impl<'a> Conditional<'a> {
    pub fn arms(self) -> [Node<'a>; 2] {
        [self.if_true, self.if_false]
    }
}

impl<'a> Node<'a> {
    pub fn as_attribute(self) -> Option<Attribute<'a>> {
        if self.kind() != Kind::Attribute {
            return None;
        }
        Some(Attribute { key: self.child(0)?, value: self.child(1)?, container: self.parent()? })
    }

    pub fn as_call(self) -> Option<FunctionCall<'a>> {
        match self.kind() {
            Kind::Call { expands } => Some(FunctionCall { node: self, name: self.name(), expands }),
            _ => None,
        }
    }

    pub fn as_conditional(self) -> Option<Conditional<'a>> {
        if self.kind() != Kind::Conditional {
            return None;
        }
        Some(Conditional { condition: self.child(0)?, if_true: self.child(1)?, if_false: self.child(2)? })
    }

    pub fn as_index(self) -> Option<Index<'a>> {
        if !matches!(self.kind(), Kind::Index | Kind::LegacyIndex) {
            return None;
        }
        Some(Index { base: self.child(0)?, key: self.child(1)? })
    }

    pub fn as_for(self) -> Option<ForExpression<'a>> {
        let Kind::For { keyed, grouped } = self.kind() else { return None };
        let mut names = self.children().take_while(|part| part.kind() == Kind::Name);
        let first_name = names.next()?;
        let (key_name, value_name) = match names.next() {
            Some(second_name) => (Some(first_name), second_name),
            None => (None, first_name),
        };
        let mut parts = self.children().skip_while(|part| part.kind() == Kind::Name);
        let collection = parts.next()?;
        let key = if keyed { parts.next() } else { None };
        let value = parts.next()?;
        Some(ForExpression {
            key_name,
            value_name,
            collection,
            key,
            value,
            condition: parts.next(),
            is_grouped: grouped,
        })
    }

    /// The block whose body holds this item directly.
    pub fn parent_block(self) -> Option<Self> {
        self.parent().filter(|body| body.kind() == Kind::Body)?.parent()
    }

    /// Whether this is the key of an attribute, or of an object's entry.
    pub fn is_key(self) -> bool {
        self.is_first_child() && self.parent().is_some_and(|parent| parent.kind() == Kind::Attribute)
    }

    /// The expression that a traversal starts from: `a` in `a.b[0].c`.
    pub fn traversal_start(self) -> Self {
        self.chain().last().unwrap_or(self)
    }

    /// The steps that follow this expression: `.b`, `[0]` and `.c` after the `a` of `a.b[0].c`.
    pub fn following_steps(self) -> impl Iterator<Item = Self> {
        std::iter::successors(self.next_step(), |step| step.next_step())
    }
}
