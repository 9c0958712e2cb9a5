//! The functions and conversions that names and keys are commonly built with.

use std::collections::BTreeMap;

use super::term::{Entries, Entry, Form, Mapping, Term};
use crate::syntax::Operator;

/// As in Terraform.
const MAX_RANGE: i64 = 1024;
/// Bounds the work of functions whose result is the product of their arguments' sizes.
const MAX_PRODUCT: usize = 1 << 20;

pub(super) fn call(name: &str, arguments: &[Term]) -> Term {
    let how = ("call", name, arguments);
    match (name, arguments) {
        ("try", _) => return first_that_works(arguments),
        ("can", [only]) if only.is_error() || !only.is_hidden() => return Term::bool(!only.is_error()),
        _ if arguments.iter().any(Term::is_error) => return Term::error(),
        _ => {}
    }
    if let Some(result) = exactly(name, arguments) {
        return result;
    }
    // These give no more where their arguments have less.
    if matches!(name, "merge" | "concat" | "flatten" | "keys" | "values" | "toset" | "tolist" | "distinct" | "compact")
    {
        let fullest: Vec<_> = arguments.iter().map(|argument| argument.fullest().clone()).collect();
        let is_overwritten = name == "merge" && has_shared_key(&fullest);
        if let Some(result) = exactly(name, &fullest).filter(|_| !is_overwritten) {
            return result.at_most(how);
        }
    }
    match (name, arguments) {
        ("toset", [only]) => to_set(only),
        ("tolist" | "tomap" | "tostring" | "tonumber" | "tobool", [only]) => only.clone(),
        _ => Term::opaque(how),
    }
}

fn has_shared_key(maps: &[Term]) -> bool {
    let mut seen = std::collections::HashSet::new();
    maps.iter().filter_map(Term::fields).flat_map(BTreeMap::keys).any(|key| !seen.insert(key))
}

fn first_that_works(arguments: &[Term]) -> Term {
    let left: Vec<_> = arguments.iter().filter(|argument| !argument.is_error()).collect();
    match left[..] {
        [] => Term::error(),
        [first, _, ..] if matches!(first.form(), Form::Opaque) => Term::opaque(("try", &left)),
        [first, ..] => first.clone(),
    }
}

pub(super) fn to_set(collection: &Term) -> Term {
    match collection.entries() {
        Entries::Exactly(entries) => Term::set(entries.into_iter().map(|entry| entry.value).collect()),
        Entries::AtMost(entries) => {
            Term::set(entries.into_iter().map(|entry| entry.value).collect()).at_most(collection)
        }
        Entries::Unknown(Mapping { over, entry }) => {
            let entry = Entry { key: entry.value.clone(), value: entry.value };
            Term::unknown(Form::Mapped(Mapping { over, entry: entry.clone() }), ("set", over, entry.key))
        }
    }
}

fn exactly(name: &str, arguments: &[Term]) -> Option<Term> {
    on_collections(name, arguments).or_else(|| on_strings(name, arguments))
}

fn on_collections(name: &str, arguments: &[Term]) -> Option<Term> {
    Some(match (name, arguments) {
        ("length", [only]) => Term::count(only.fields().map(BTreeMap::len).or(only.elements().map(<[_]>::len))?),
        ("tolist", [only]) => Term::list(only.elements()?.to_vec()),
        ("toset", [only]) => Term::set(only.elements()?.to_vec()),
        ("keys", [only]) => Term::list(only.fields()?.keys().map(Term::text).collect()),
        ("values", [only]) => Term::list(only.fields()?.values().cloned().collect()),
        ("merge", _) => {
            let mut merged = BTreeMap::new();
            for map in arguments.iter().filter(|map| !map.is_null()) {
                merged.extend(map.fields()?.clone());
            }
            Term::map(merged)
        }
        ("concat", _) => Term::list(arguments.iter().map(Term::elements).collect::<Option<Vec<_>>>()?.concat()),
        ("flatten", [only]) => Term::list(flattened(only.elements()?)?),
        ("compact", [only]) => {
            let mut kept = Vec::new();
            for element in only.elements()?.iter().filter(|element| !element.is_null()) {
                if !element.equals(&Term::text(""))? {
                    kept.push(element.clone());
                }
            }
            Term::list(kept)
        }
        ("distinct", [only]) if only.is_known => {
            let mut seen = std::collections::HashSet::new();
            Term::list(only.elements()?.iter().filter(|element| seen.insert(element.print)).cloned().collect())
        }
        ("sort", [only]) => {
            let mut texts = only.elements()?.iter().map(Term::string).collect::<Option<Vec<_>>>()?;
            texts.sort();
            Term::list(texts.into_iter().map(Term::text).collect())
        }
        ("element", [list, position]) => {
            let elements = list.elements()?;
            elements.get(position.position()?.checked_rem(elements.len())?)?.clone()
        }
        ("index", [list, wanted]) if list.is_known => {
            Term::count(list.elements()?.iter().position(|element| element.equals(wanted) == Some(true))?)
        }
        ("contains", [list, wanted]) if list.is_known && wanted.is_known => {
            Term::bool(list.elements()?.iter().any(|element| element.equals(wanted) == Some(true)))
        }
        ("slice", [list, start, end]) => Term::list(list.elements()?.get(start.position()?..end.position()?)?.to_vec()),
        ("lookup", [map, key]) => map.member(key),
        ("lookup", [map, key, default]) => map.fields()?.get(&key.string()?).unwrap_or(default).clone(),
        ("one", [only]) => match only.fullest().elements()? {
            [] => Term::null(),
            [element] if only.elements().is_some() || matches!(element.form(), Form::Object) => element.clone(),
            _ => return None,
        },
        ("coalesce", _) => {
            let mut given = arguments.iter().filter(|value| !value.is_null() && value.string().as_deref() != Some(""));
            let first = given.next()?;
            (!first.is_hidden() || given.next().is_none()).then(|| first.clone())?
        }
        ("zipmap", [keys, values]) => {
            let keys = keys.elements()?.iter().map(Term::string).collect::<Option<Vec<_>>>()?;
            Term::map(keys.into_iter().zip(values.elements()?.iter().cloned()).collect())
        }
        ("range", [end]) if end.integer().is_some_and(|end| (0..=MAX_RANGE).contains(&end)) => {
            Term::list((0..end.integer()?).map(Term::number).collect())
        }
        ("max", _) => Term::number(arguments.iter().map(Term::integer).collect::<Option<Vec<_>>>()?.into_iter().max()?),
        ("min", _) => Term::number(arguments.iter().map(Term::integer).collect::<Option<Vec<_>>>()?.into_iter().min()?),
        _ => return None,
    })
}

fn flattened(elements: &[Term]) -> Option<Vec<Term>> {
    let mut flat = Vec::new();
    for element in elements {
        match element.form() {
            Form::List(_) | Form::Set(_) => flat.extend(flattened(element.elements()?)?),
            Form::AtMost(_) | Form::Mapped(_) | Form::Opaque | Form::Object => return None,
            _ => flat.push(element.clone()),
        }
    }
    Some(flat)
}

fn on_strings(name: &str, arguments: &[Term]) -> Option<Term> {
    match (name, arguments) {
        ("format", [layout, values @ ..]) => return format(&layout.string()?, values),
        ("join", [separator, list]) => {
            let parts = list.elements()?.iter().flat_map(|element| [separator.clone(), element.clone()]);
            return Some(Term::template(parts.skip(1)));
        }
        _ => {}
    }
    let texts = arguments.iter().map(Term::string).collect::<Option<Vec<_>>>()?;
    Some(match (name, &texts[..]) {
        ("tostring", [text]) => Term::text(text),
        ("tonumber", [text]) => Term::number(text.parse().ok()?),
        ("lower", [text]) if text.is_ascii() => Term::text(text.to_lowercase()),
        ("upper", [text]) if text.is_ascii() => Term::text(text.to_uppercase()),
        ("trimspace", [text]) => Term::text(text.trim()),
        ("trimprefix", [text, prefix]) => Term::text(text.strip_prefix(prefix).unwrap_or(text)),
        ("trimsuffix", [text, suffix]) => Term::text(text.strip_suffix(suffix).unwrap_or(text)),
        ("split", [separator, text]) if !separator.is_empty() => {
            Term::list(text.split(separator).map(Term::text).collect())
        }
        // Between slashes stands a regular expression.
        ("replace", [text, old, new])
            if !(old.len() > 1 && old.starts_with('/')) && text.len().saturating_mul(new.len()) < MAX_PRODUCT =>
        {
            Term::text(text.replace(old, new))
        }
        _ => return None,
    })
}

/// Only the verbs that a template could stand for.
fn format(layout: &str, values: &[Term]) -> Option<Term> {
    let mut pieces = layout.split('%');
    let mut parts = vec![Term::text(pieces.next()?)];
    let mut values = values.iter();
    for piece in pieces {
        parts.extend([values.next()?.clone(), Term::text(piece.strip_prefix(['s', 'd'])?)]);
    }
    Some(Term::template(parts))
}

pub(super) fn binary(operator: Operator, left: &Term, right: &Term) -> Term {
    let numbers = left.integer().zip(right.integer());
    let compare = |holds: fn(&i64, &i64) -> bool| numbers.map(|(left, right)| Term::bool(holds(&left, &right)));
    let compute = |result: fn(i64, i64) -> Option<i64>| numbers.and_then(|(left, right)| result(left, right));
    let result = match operator {
        Operator::And | Operator::Or => {
            let decisive = operator == Operator::Or;
            match (left.truth(), right.truth()) {
                (Some(truth), _) | (_, Some(truth)) if truth == decisive => Some(Term::bool(decisive)),
                (Some(_), _) => Some(right.clone()),
                (_, Some(_)) => Some(left.clone()),
                (None, None) => None,
            }
        }
        _ if left.is_error() || right.is_error() => Some(Term::error()),
        Operator::Equal => compare_with_types(left, right).map(Term::bool),
        Operator::NotEqual => compare_with_types(left, right).map(|is_equal| Term::bool(!is_equal)),
        Operator::Less => compare(i64::lt),
        Operator::AtMost => compare(i64::le),
        Operator::Greater => compare(i64::gt),
        Operator::AtLeast => compare(i64::ge),
        Operator::Add => compute(i64::checked_add).map(Term::number),
        Operator::Subtract => compute(i64::checked_sub).map(Term::number),
        Operator::Multiply => compute(i64::checked_mul).map(Term::number),
        Operator::Remainder => compute(i64::checked_rem).map(Term::number),
        Operator::Divide => None,
    };
    result.unwrap_or_else(|| Term::opaque((operator as u8, left, right)))
}

/// `==`, which also compares types. A term does not tell a list from a tuple, so `var.zones == []` is not known.
fn compare_with_types(left: &Term, right: &Term) -> Option<bool> {
    let is_equal = left.equals(right)?;
    let is_primitive = left.is_null() || left.string().is_some();
    (left.print != right.print || (is_primitive && is_equal)).then_some(is_equal)
}

/// `condition ? one : other`, where the condition is out of sight.
pub(super) fn either(condition: &Term, one: &Term, other: &Term) -> Term {
    let how = ("either", condition, one, other);
    let count = |arm: &Term| if let Form::Number(count) = arm.fullest().form() { Some(*count) } else { None };
    match count(one).zip(count(other)) {
        _ if one.print == other.print => one.clone(),
        Some((one, other)) => Term::number(one.max(other)).at_most(how),
        None if other.is_empty() || count(other) == Some(0) => one.at_most(how),
        None if one.is_empty() || count(one) == Some(0) => other.at_most(how),
        None => Term::opaque(how),
    }
}
