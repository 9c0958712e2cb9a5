//! Spells values, types and references in one way, whatever their layout and comments.

use std::collections::{BTreeMap, BTreeSet};

use crate::pattern::{Value, literal};
use crate::syntax::{self, Kind, Node};
use crate::terraform::flow::Type;
use crate::terraform::reference::Reference;

/// A constant as HCL on one line. A heredoc keeps its lines.
pub(super) fn constant(value: Node<'_>) -> String {
    let value = value.peeled();
    let entry = |entry: Node<'_>| {
        let key = entry.name_node().map(|key| key.string().map_or(key.on_one_line(), |text| syntax::object_key(&text)));
        format!("{} = {}", key.unwrap_or_default(), entry.value().map(constant).unwrap_or_default())
    };
    match value.kind() {
        Kind::List => format!("[{}]", value.children().map(constant).collect::<Vec<_>>().join(", ")),
        Kind::Object if value.child(0).is_none() => "{}".to_owned(),
        Kind::Object => format!("{{ {} }}", value.children().map(entry).collect::<Vec<_>>().join(", ")),
        Kind::Heredoc if value.parent().and_then(Node::parent_block).is_none() => format!("{}\n", value.text()),
        _ => value.text().to_owned(),
    }
}

/// Terraform converts between `5` and `"5"`, so those count as the same.
pub(super) fn is_same_constant(one: &str, other: &str) -> bool {
    one == other || (one != "null" && other != "null" && one.trim_matches('"') == other.trim_matches('"'))
}

/// Whether a default only stands for "not given".
pub(super) fn is_blank(constant: &str) -> bool {
    matches!(constant, "null" | "\"\"" | "[]" | "{}")
}

pub(super) fn sets_something(constant: &str) -> bool {
    !is_blank(constant) && constant != "false"
}

pub(super) fn is_constant(value: Node<'_>) -> bool {
    !matches!(literal(value), Value::Unknown) && value.descendants().all(|node| node.kind() != Kind::Variable)
}

/// Without the defaults of its fields, which are compared apart.
pub(super) fn of_type(declared: &Type<'_>) -> String {
    let listed = |parts: Vec<String>| parts.join(", ");
    match declared {
        Type::List(element) => format!("list({})", of_type(element)),
        Type::Set(element) => format!("set({})", of_type(element)),
        Type::Map(element) => format!("map({})", of_type(element)),
        Type::Tuple(elements) => format!("tuple([{}])", listed(elements.iter().map(of_type).collect())),
        Type::Object(fields) => {
            let mut entries = Vec::new();
            for field in fields {
                let inner = of_type(&field.value_type);
                let whole = if field.is_optional { format!("optional({inner})") } else { inner };
                entries.push(format!("{} = {whole}", syntax::object_key(field.entry.name())));
            }
            format!("object({{ {} }})", listed(entries))
        }
        Type::Any | Type::String | Type::Number | Type::Bool => declared.spelled().unwrap_or_default(),
    }
}

/// The references in an expression with their attributes, each under its new address.
///
/// ```hcl
/// try(aws_iam_role.this[0].arn, "")       # aws_iam_role.this.arn
/// ```
pub(super) fn what_is_read(code: Node<'_>, renames: &BTreeMap<String, String>) -> String {
    let mut all = BTreeSet::new();
    for Reference { address, node } in Reference::within(code) {
        let start = renames.get(&address.reference()).cloned().unwrap_or_else(|| address.reference());
        let names = node.following_steps().filter(|step| step.kind() == Kind::GetAttr).map(Node::name);
        all.insert(names.fold(start, |path, name| format!("{path}.{name}")));
    }
    Vec::from_iter(all).join(" and ")
}
