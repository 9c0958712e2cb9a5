//! What a variable comes to where a call leaves it out, or passes null.

use std::collections::{BTreeMap, BTreeSet};

use super::spelling;
use crate::syntax::{self, Kind, Node};
use crate::terraform::changes::{ANY_ELEMENT, InputChange};
use crate::terraform::{Address, AddressKind, Variable, block};

/// `change` has the changed defaults of the keys already.
pub(super) fn compare(before: Variable<'_>, after: Variable<'_>, change: &mut InputChange) {
    let new = after.default().map(spelling::constant);
    let old = before.default().map(|default| filled(default, "", &change.key_defaults));
    let for_null = |variable: Variable<'_>, default: &Option<String>| {
        if variable.is_nullable() { Some("null".to_owned()) } else { default.clone() }
    };
    change.null_differs = for_null(before, &old) != for_null(after, &new);
    let Some(old) = old else { return };
    let is_read_alike = readings(before) == readings(after) && (old == "null" || change.old_type == change.new_type);
    // From `{}` to null, both say "not given" to the code that reads them. The old one might well switch something on now.
    let is_equal = |new: &String| {
        spelling::is_same_constant(&old, new) || (spelling::is_blank(&old) && spelling::is_blank(new) && !is_read_alike)
    };
    if new.as_ref().is_some_and(is_equal) {
        return;
    }
    // The old release may have filled in the very value that is now the default: `coalesce(var.size, 20)`.
    change.by_hand = spelling::is_blank(&old) && (!is_read_alike || (old == "null" && !after.is_nullable()));
    change.was = Some(old);
    let sentence = new.map_or("It has no default now.".to_owned(), |new| format!("The default is now {new}."));
    change.evidence = format!("{} {sentence}", change.evidence).trim().to_owned();
}

/// For a variable that has become a field. To write its old default would take a whole object, which may switch something on.
pub(super) fn compare_with_field(before: Variable<'_>, object: Variable<'_>, key: &str, change: &mut InputChange) {
    let Some(old) = before.default().map(spelling::constant) else { return };
    let of_type = object.declared_type().field(key).and_then(|field| field.default);
    let of_default = object.default().and_then(|default| block::attribute(default, key));
    let differs = |new: Option<Node<'_>>| {
        let new = new.map_or("null".to_owned(), spelling::constant);
        !(spelling::is_same_constant(&old, &new) || (spelling::is_blank(&old) && spelling::is_blank(&new)))
    };
    if differs(of_type) || differs(of_default.or(of_type)) {
        change.was = Some(old);
        change.by_hand = true;
    }
}

/// A default, with the old defaults of the keys that it leaves out written into it.
///
/// ```hcl
/// type    = object({ size = optional(number, 1) })
/// default = {}                                         # { size = 1 }, if that 1 has changed
/// ```
pub(super) fn filled(default: Node<'_>, path: &str, key_defaults: &BTreeMap<String, String>) -> String {
    let start = if path.is_empty() { String::new() } else { format!("{path}.") };
    let inside: BTreeMap<_, _> =
        key_defaults.iter().filter_map(|(key, was)| Some((key.strip_prefix(&start)?, was))).collect();
    let is_collection = inside.keys().any(|key| key.split('.').next() == Some(ANY_ELEMENT));
    let inner = |value: Node<'_>, step: &str| {
        filled(value, &format!("{start}{}", if is_collection { ANY_ELEMENT } else { step }), key_defaults)
    };
    match default.kind() {
        Kind::List if is_collection => {
            format!("[{}]", default.children().map(|element| inner(element, "")).collect::<Vec<_>>().join(", "))
        }
        Kind::Object if !inside.is_empty() => {
            let mut entries = Vec::new();
            for entry in default.children() {
                if let Some(value) = entry.value() {
                    entries.push(format!("{} = {}", syntax::object_key(entry.name()), inner(value, entry.name())));
                }
            }
            for (key, was) in inside.iter().filter(|(key, _)| !key.contains('.')) {
                if block::attribute(default, key).is_none() {
                    entries.push(format!("{} = {was}", syntax::object_key(key)));
                }
            }
            if entries.is_empty() { "{}".to_owned() } else { format!("{{ {} }}", entries.join(", ")) }
        }
        _ => spelling::constant(default),
    }
}

/// The code that reads a variable, without its name.
pub(super) fn readings(variable: Variable<'_>) -> BTreeSet<String> {
    let address = Address::named(AddressKind::Variable, variable.block.label(0));
    let outside = variable.module.references(&address).into_iter().filter(|used| !variable.block.contains(*used));
    let values = outside.map(|used| block::enclosing_argument(used).and_then(|(item, _)| item.value()).unwrap_or(used));
    values.map(|value| value.on_one_line().replace(&address.reference(), "")).collect()
}
