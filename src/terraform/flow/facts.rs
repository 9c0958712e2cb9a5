//! What can be told of a value that is not a constant: its type, and whether it may be null or empty.

use super::types::{Field, Type};
use crate::pattern;
use crate::syntax::{FunctionCall, Kind, Node, Operator};
use crate::terraform::fuel::Fuel;
use crate::terraform::reference::{self, Binder, Reference};
use crate::terraform::{AddressKind, Module};

/// Functions that fail rather than return null.
const NEVER_NULL: &[&str] = &[
    "anytrue",
    "alltrue",
    "can",
    "coalesce",
    "coalescelist",
    "compact",
    "concat",
    "contains",
    "file",
    "flatten",
    "format",
    "join",
    "jsonencode",
    "keys",
    "length",
    "lower",
    "merge",
    "replace",
    "split",
    "templatefile",
    "upper",
    "values",
];

const GIVE_STRING: &[&str] = &[
    "base64encode",
    "cidrhost",
    "cidrsubnet",
    "file",
    "filebase64sha256",
    "filemd5",
    "filesha1",
    "filesha256",
    "format",
    "join",
    "jsonencode",
    "lower",
    "md5",
    "replace",
    "sha1",
    "sha256",
    "templatefile",
    "timestamp",
    "tostring",
    "trimspace",
    "upper",
    "uuid",
    "yamlencode",
];

/// Functions that give a list or a tuple.
const GIVE_SEQUENCE: &[&str] =
    &["coalescelist", "concat", "distinct", "flatten", "keys", "range", "reverse", "slice", "tolist", "values"];

impl<'a> Module<'a> {
    /// The type of an expression, whoever calls the module.
    pub fn type_of(self, expression: Node<'a>) -> Type<'a> {
        self.infer(expression, &Fuel::new()).unwrap_or(Type::Any)
    }

    fn infer(self, node: Node<'a>, fuel: &Fuel) -> Option<Type<'a>> {
        let node = node.peeled();
        let of = |inner| self.infer(inner, fuel).unwrap_or(Type::Any);
        if let Some(call) = node.as_call() {
            return self.infer_call(call, fuel);
        }
        if let Some(choice) = node.as_conditional() {
            return match (of(choice.if_true), of(choice.if_false)) {
                (one, other) if one == other || choice.if_false.kind() == Kind::Null => Some(one),
                (_, other) if choice.if_true.kind() == Kind::Null => Some(other),
                (one, other) if one.is_sequence() && other.is_sequence() => Some(Type::List(Box::new(Type::Any))),
                _ => None,
            };
        }
        Some(match node.kind() {
            Kind::String | Kind::Template | Kind::Heredoc => Type::String,
            Kind::Number | Kind::Negate => Type::Number,
            Kind::Binary(
                Operator::Add | Operator::Subtract | Operator::Multiply | Operator::Divide | Operator::Remainder,
            ) => Type::Number,
            Kind::Bool | Kind::Not | Kind::Binary(_) => Type::Bool,
            Kind::List => Type::Tuple(node.children().map(of).collect()),
            Kind::Object if node.children().all(|entry| !entry.name().is_empty()) => {
                let field = |entry: Node<'a>| {
                    Some(Field { entry, value_type: of(entry.value()?), is_optional: false, default: None })
                };
                Type::object(node.children().filter_map(field).collect())
            }
            Kind::Object | Kind::For { keyed: true, .. } => Type::Map(Box::new(Type::Any)),
            Kind::For { .. } => Type::List(Box::new(Type::Any)),
            step if step.is_step() => self.infer_traversal(node, fuel)?,
            _ => return None,
        })
    }

    fn infer_call(self, call: FunctionCall<'a>, fuel: &Fuel) -> Option<Type<'a>> {
        let element = || {
            let collection = call.argument(0).and_then(|argument| self.infer(argument, fuel));
            Box::new(collection.map_or(Type::Any, |collection| collection.member(None)))
        };
        Some(match call.name {
            "sensitive" | "nonsensitive" => self.infer(call.argument(0)?, fuel)?,
            "length" | "tonumber" | "min" | "max" => Type::Number,
            "can" | "contains" | "tobool" | "alltrue" | "anytrue" => Type::Bool,
            "compact" | "sort" | "split" => Type::List(Box::new(Type::String)),
            "tolist" => Type::List(element()),
            "toset" => Type::Set(element()),
            "tomap" => Type::Map(element()),
            "merge" | "zipmap" => Type::Map(Box::new(Type::Any)),
            name if GIVE_SEQUENCE.contains(&name) => Type::List(Box::new(Type::Any)),
            name if GIVE_STRING.contains(&name) => Type::String,
            _ => return None,
        })
    }

    fn infer_traversal(self, node: Node<'a>, fuel: &Fuel) -> Option<Type<'a>> {
        if let Some(Reference { address, .. }) = Reference::exactly(node) {
            fuel.spend()?;
            return match address.kind {
                AddressKind::Local => self.infer(self.local(&address.name)?, fuel),
                AddressKind::Variable => Some(self.variable(&address.name)?.declared_type()),
                _ if self.attribute(self.declaration(&address)?, "count").is_some() => {
                    Some(Type::List(Box::new(Type::Any)))
                }
                _ => None,
            };
        }
        if node.splats_over(node.kind()) || node.kind().is_splat() {
            return Some(Type::List(Box::new(Type::Any)));
        }
        let base = node.base()?;
        if base.kind() == Kind::Variable && reference::binder(base).is_none() {
            return match (base.text(), node.name()) {
                ("path", _) | ("each", "key") | ("terraform", "workspace") => Some(Type::String),
                ("count", "index") => Some(Type::Number),
                _ => None,
            };
        }
        if self.instance_of(base).is_some_and(|block| self.is_plain_string(block, node.name())) {
            return Some(Type::String);
        }
        let key = match node.as_index() {
            Some(index) => index.key.string(),
            None => Some(node.name().into()),
        };
        Some(self.infer(base, fuel)?.member(key.as_deref()))
    }

    /// The resource or data source of which an expression is one instance.
    pub(super) fn instance_of(self, node: Node<'a>) -> Option<Node<'a>> {
        let (whole, is_picked) = match (reference::binder(node), node.as_index()) {
            (Some(Binder::Element(collection)), _) => (collection, true),
            (_, Some(index)) => (index.base, true),
            _ if node.kind().is_splat() => (node.base()?, true),
            _ => (node, false),
        };
        let used = Reference::exactly(whole).filter(|used| used.address.kind.is_typed())?;
        self.declaration(&used.address).filter(|block| self.is_repeated(*block) == is_picked)
    }

    pub fn is_never_null(self, expression: Node<'a>) -> bool {
        self.rules_out_null(expression, &Fuel::new())
    }

    fn rules_out_null(self, expression: Node<'a>, fuel: &Fuel) -> bool {
        pattern::is_never_null(expression, &|node| {
            let Some(Reference { address, .. }) = Reference::exactly(node) else {
                return node.function().is_some_and(|name| NEVER_NULL.contains(&name));
            };
            match address.kind {
                AddressKind::Local if fuel.spend().is_some() => {
                    self.local(&address.name).is_some_and(|value| self.rules_out_null(value, fuel))
                }
                AddressKind::Variable => self.variable(&address.name).is_some_and(|variable| !variable.is_nullable()),
                _ => false,
            }
        })
    }

    /// Whether people may be using `""` to mean "none" here. What a provider computes is taken to have content, and an
    /// arm that is written as `""` does not count, since its condition tells when it applies.
    pub fn may_be_empty_text(self, expression: Node<'a>) -> bool {
        self.admits_empty_text(expression, &Fuel::new())
    }

    fn admits_empty_text(self, node: Node<'a>, fuel: &Fuel) -> bool {
        let node = node.peeled();
        let admits = |inner| self.admits_empty_text(inner, fuel);
        if let Some(choice) = node.as_conditional() {
            return choice.arms().into_iter().any(|arm| arm.text() != "\"\"" && admits(arm));
        }
        if let Some(call) = node.as_call() {
            let has_content =
                matches!(call.name, "coalesce" | "file" | "format" | "jsonencode" | "templatefile" | "replace");
            return !has_content && node.arguments().any(admits);
        }
        match node.kind() {
            Kind::String => node.text() == "\"\"",
            Kind::Template => node.children().all(|part| part.kind() != Kind::Text),
            Kind::Variable => true,
            step if step.is_step() => match Reference::at(node.traversal_start()) {
                Some(used) if used.address.kind == AddressKind::Local && used.node == node => {
                    fuel.spend().and_then(|()| self.local(&used.address.name)).is_none_or(admits)
                }
                Some(used) => !used.address.kind.is_typed(),
                None => true,
            },
            _ => false,
        }
    }

    /// Whether the code shows a way for an expression to be null, such as a default of null or `try(x, null)`.
    pub fn is_sometimes_null(self, expression: Node<'a>) -> bool {
        let fuel = Fuel::new();
        let mut open = vec![expression];
        while let Some(node) = open.pop().map(Node::peeled)
            && fuel.spend().is_some()
        {
            let field = node.base().filter(|_| node.kind() == Kind::GetAttr).map(|base| self.type_of(base));
            let field = field.as_ref().and_then(|owner| owner.field(node.name()));
            if node.kind() == Kind::Null || field.is_some_and(|field| field.is_optional && field.default.is_none()) {
                return true;
            }
            open.extend(node.as_conditional().into_iter().flat_map(|choice| choice.arms()));
            match node.function() {
                Some("try") => open.extend(node.arguments()),
                Some("lookup") => open.extend(node.arguments().nth(2)),
                _ => {}
            }
            match Reference::exactly(node).map(|used| used.address) {
                Some(local) if local.kind == AddressKind::Local => open.extend(self.local(&local.name)),
                Some(variable) if variable.kind == AddressKind::Variable => {
                    open.extend(self.variable(&variable.name).and_then(|variable| variable.default()));
                }
                _ => {}
            }
        }
        false
    }
}
