//! Values that may be partly out of sight, and can be compared all the same.
//!
//! What cannot be worked out is known by how it is computed. So these two are equal, whatever `var.env` is:
//!
//! ```hcl
//! name = "${var.env}-jobs"
//! name = "${local.prefix}jobs"    # with prefix = "${var.env}-"
//! ```

use std::collections::BTreeMap;
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher, Hash};
use std::rc::Rc;

/// Larger or deeper values keep only their fingerprint, so that doubling locals fill neither memory nor the stack.
const MAX_SIZE: usize = 1 << 18;
const MAX_HEIGHT: usize = 64;

pub(super) type Fingerprint = u64;

pub(super) fn fingerprint(value: impl Hash) -> Fingerprint {
    BuildHasherDefault::<DefaultHasher>::default().hash_one(value)
}

#[derive(Clone)]
pub(super) struct Term {
    /// Equal for values that a provider would take for the same, such as `1` and `"1"`.
    pub print: Fingerprint,
    /// Whether no part of it is out of sight.
    pub is_known: bool,
    size: usize,
    height: usize,
    form: Rc<Form>,
}

pub(super) enum Form {
    Null,
    Bool(bool),
    Number(i64),
    Text(String),
    /// A string of which some parts are out of sight.
    Template(Vec<Term>),
    List(Vec<Term>),
    Set(Vec<Term>),
    Map(BTreeMap<String, Term>),
    /// A collection that may lack some or all of these elements, or a count that may be lower.
    AtMost(Term),
    /// A collection with an entry for each element of one that is out of sight.
    Mapped(Mapping),
    /// An object of a provider, or an attribute of one. Reading it does not fail.
    Object,
    /// An instance of a call of a local module, by the number of its frame.
    Call(usize),
    /// Terraform would fail, unless `try` catches it.
    Error,
    Opaque,
}

#[derive(Clone)]
pub(super) struct Mapping {
    pub over: Fingerprint,
    pub entry: Entry,
}

#[derive(Clone)]
pub(super) struct Entry {
    pub key: Term,
    pub value: Term,
}

/// What a loop goes through.
pub(super) enum Entries {
    Exactly(Vec<Entry>),
    AtMost(Vec<Entry>),
    Unknown(Mapping),
}

impl Hash for Term {
    fn hash<H: std::hash::Hasher>(&self, state: &mut H) {
        self.print.hash(state);
    }
}

impl Term {
    /// A value that is not made of others in sight.
    pub fn unknown(form: Form, how: impl Hash) -> Self {
        let inner = match &form {
            Form::AtMost(inner) => inner.height,
            Form::Mapped(Mapping { entry, .. }) => entry.key.height.max(entry.value.height),
            _ => 0,
        };
        let size = if let Form::AtMost(inner) = &form { inner.size } else { 1 };
        let (form, height) = if inner < MAX_HEIGHT { (form, inner + 1) } else { (Form::Opaque, 1) };
        Self { print: fingerprint(how), is_known: false, size, height, form: Rc::new(form) }
    }

    pub fn opaque(how: impl Hash) -> Self {
        Self::unknown(Form::Opaque, how)
    }

    pub fn error() -> Self {
        Self::unknown(Form::Error, "error")
    }

    fn plain(form: Form, print: Fingerprint) -> Self {
        Self { print, is_known: true, size: 1, height: 1, form: Rc::new(form) }
    }

    pub fn null() -> Self {
        Self::plain(Form::Null, 0)
    }

    pub fn bool(truth: bool) -> Self {
        Self::plain(Form::Bool(truth), fingerprint(truth.to_string()))
    }

    pub fn number(number: i64) -> Self {
        Self::plain(Form::Number(number), fingerprint(number.to_string()))
    }

    pub fn count(count: usize) -> Self {
        Self::number(i64::try_from(count).unwrap_or(i64::MAX))
    }

    pub fn text(text: impl Into<String>) -> Self {
        let text = text.into();
        let print = fingerprint(&text);
        if text.len() > MAX_SIZE { Self::opaque(print) } else { Self::plain(Form::Text(text), print) }
    }

    fn made_of(form: Form, print: Fingerprint) -> Self {
        let parts: Vec<_> = match &form {
            Form::Template(parts) | Form::List(parts) | Form::Set(parts) => parts.iter().collect(),
            Form::Map(entries) => entries.values().collect(),
            _ => Vec::new(),
        };
        if parts.iter().any(|part| part.is_error()) {
            return Self::error();
        }
        let size = parts.iter().map(|part| part.size).sum::<usize>() + 1;
        let height = parts.iter().map(|part| part.height).max().unwrap_or(0) + 1;
        if size > MAX_SIZE || height > MAX_HEIGHT {
            return Self::opaque(print);
        }
        Self { print, is_known: parts.iter().all(|part| part.is_known), size, height, form: Rc::new(form) }
    }

    pub fn list(elements: Vec<Self>) -> Self {
        let print = fingerprint(("list", &elements));
        Self::made_of(Form::List(elements), print)
    }

    /// Strings are in Terraform's order. That of other elements is not known, and [`Self::elements`] withholds them.
    pub fn set(mut elements: Vec<Self>) -> Self {
        elements.sort_by_cached_key(|element| (element.string(), element.print));
        elements.dedup_by_key(|element| element.print);
        let print = fingerprint(("list", &elements));
        Self::made_of(Form::Set(elements), print)
    }

    pub fn map(entries: BTreeMap<String, Self>) -> Self {
        let print = fingerprint(("map", &entries));
        Self::made_of(Form::Map(entries), print)
    }

    /// The parts, joined into one string.
    pub fn template(parts: impl IntoIterator<Item = Self>) -> Self {
        let mut joined = Vec::new();
        let mut text = String::new();
        for part in parts {
            let inner = if let Form::Template(inner) = part.form() { inner } else { std::slice::from_ref(&part) };
            for piece in inner {
                match piece.string() {
                    Some(more) if text.len() <= MAX_SIZE => text.push_str(&more),
                    _ if piece.is_null() => return Self::error(),
                    _ => {
                        if !text.is_empty() {
                            joined.push(Self::text(std::mem::take(&mut text)));
                        }
                        joined.push(piece.clone());
                    }
                }
            }
        }
        if joined.is_empty() || !text.is_empty() {
            joined.push(Self::text(text));
        }
        if let [only] = &joined[..] {
            return only.clone();
        }
        let print = fingerprint(("template", &joined));
        Self::made_of(Form::Template(joined), print)
    }

    /// This collection or count, as the most that a value computed in that way may have.
    pub fn at_most(&self, how: impl Hash) -> Self {
        Self::unknown(Form::AtMost(self.fullest().clone()), how)
    }

    pub fn fullest(&self) -> &Self {
        if let Form::AtMost(inner) = self.form() { inner } else { self }
    }

    pub fn form(&self) -> &Form {
        &self.form
    }

    pub fn is_null(&self) -> bool {
        matches!(self.form(), Form::Null)
    }

    pub fn is_error(&self) -> bool {
        matches!(self.form(), Form::Error)
    }

    /// Whether nothing at all is known of it, not even that it is not null.
    pub fn is_hidden(&self) -> bool {
        matches!(self.form(), Form::Opaque | Form::Object | Form::Error)
    }

    pub fn is_empty(&self) -> bool {
        match self.form() {
            Form::List(elements) | Form::Set(elements) => elements.is_empty(),
            Form::Map(entries) => entries.is_empty(),
            _ => false,
        }
    }

    /// Converted as a template converts it.
    pub fn string(&self) -> Option<String> {
        match self.form() {
            Form::Bool(truth) => Some(truth.to_string()),
            Form::Number(number) => Some(number.to_string()),
            Form::Text(text) => Some(text.clone()),
            _ => None,
        }
    }

    pub fn truth(&self) -> Option<bool> {
        self.string()?.parse().ok()
    }

    pub fn integer(&self) -> Option<i64> {
        self.string()?.parse().ok()
    }

    pub fn position(&self) -> Option<usize> {
        self.string()?.parse().ok()
    }

    /// The elements of a list or a set, if their number and their order are known.
    pub fn elements(&self) -> Option<&[Self]> {
        match self.form() {
            Form::List(elements) => Some(elements),
            Form::Set(elements) if elements.iter().all(|element| matches!(element.form(), Form::Text(_))) => {
                Some(elements)
            }
            _ => None,
        }
    }

    pub fn fields(&self) -> Option<&BTreeMap<String, Self>> {
        if let Form::Map(entries) = self.form() { Some(entries) } else { None }
    }

    /// `None` if it cannot be known.
    pub fn equals(&self, other: &Self) -> Option<bool> {
        if self.is_known && other.is_known {
            let is_same_type = std::mem::discriminant(self.form()) == std::mem::discriminant(other.form());
            return Some(is_same_type && self.print == other.print);
        }
        let differs = |one: &Self, other: &Self| match (one.form(), other.form()) {
            (Form::Null, _) => !other.is_hidden(),
            (Form::Text(text), Form::Template(parts)) => {
                parts.iter().filter_map(Self::string).any(|part| !text.contains(&part))
            }
            _ => false,
        };
        (differs(self, other) || differs(other, self)).then_some(false)
    }

    /// `self[key]` or `self.key`.
    pub fn member(&self, key: &Self) -> Self {
        let how = ("member", self, key);
        let found = match (self.form(), key.string()) {
            (Form::Object, _) => return Self::unknown(Form::Object, how),
            (Form::Mapped(Mapping { entry, .. }), _) if entry.key.print == key.print => Some(&entry.value),
            // The positions in a list that may lack elements are not known, unless it has only one.
            (Form::AtMost(inner), _) if inner.elements().is_none_or(|elements| elements.len() == 1) => {
                return inner.member(key);
            }
            (Form::Map(entries), Some(name)) => entries.get(&name),
            (Form::List(elements), Some(_)) => key.position().and_then(|position| elements.get(position)),
            (Form::Null | Form::Bool(_) | Form::Number(_) | Form::Text(_) | Form::Template(_) | Form::Error, _) => None,
            _ => return Self::opaque(how),
        };
        found.cloned().unwrap_or_else(Self::error)
    }

    pub fn entries(&self) -> Entries {
        let entry = |key, value: &Self| Entry { key, value: value.clone() };
        match self.form() {
            Form::List(elements) => Entries::Exactly(
                elements.iter().enumerate().map(|(position, value)| entry(Self::count(position), value)).collect(),
            ),
            Form::Map(entries) => {
                Entries::Exactly(entries.iter().map(|(key, value)| entry(Self::text(key), value)).collect())
            }
            Form::Set(elements) => {
                let entries = elements.iter().map(|value| entry(value.clone(), value)).collect();
                if self.elements().is_some() { Entries::Exactly(entries) } else { Entries::AtMost(entries) }
            }
            Form::AtMost(inner) => match inner.entries() {
                Entries::Exactly(mut entries) | Entries::AtMost(mut entries) => {
                    if matches!(inner.form(), Form::List(elements) if elements.len() > 1) {
                        for entry in &mut entries {
                            entry.key = Self::opaque(("position", self, &entry.key));
                        }
                    }
                    Entries::AtMost(entries)
                }
                unknown @ Entries::Unknown(_) => unknown,
            },
            Form::Mapped(mapping) => Entries::Unknown(mapping.clone()),
            _ => {
                let key = Self::opaque(("key", self));
                let value = Self::opaque(("member", self, &key));
                Entries::Unknown(Mapping { over: self.print, entry: Entry { key, value } })
            }
        }
    }
}
