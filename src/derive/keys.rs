//! What became of the keys inside a variable's value, whether its type declares them or only its uses show them.

use std::collections::BTreeSet;

use super::matching::{self, Candidate, Fate, Shape};
use super::places::{Path, Uses};
use super::{defaults, spelling};
use crate::terraform::changes::{ANY_ELEMENT, InputChange};
use crate::terraform::flow::Type;

/// One place in a variable's value, in one release.
pub(super) struct Side<'s, 'a> {
    pub uses: &'s Uses,
    pub path: Path,
    pub declared: Type<'a>,
}

impl Side<'_, '_> {
    fn inner(&self, step: &str) -> Self {
        let declared = match &self.declared {
            Type::Object(_) => self.declared.field(step).map_or(Type::Any, |field| field.value_type.clone()),
            other => other.member(None),
        };
        Self { uses: self.uses, path: [&self.path[..], &[step.to_owned()]].concat(), declared }
    }

    fn keys(&self) -> BTreeSet<String> {
        match &self.declared {
            Type::Object(fields) => fields.iter().map(|field| field.entry.name().to_owned()).collect(),
            _ => self.uses.steps(&self.path).into_iter().filter(|step| step != ANY_ELEMENT).collect(),
        }
    }

    fn has_elements(&self) -> bool {
        matches!(self.declared, Type::List(_) | Type::Set(_) | Type::Map(_))
            || self.uses.steps(&self.path).contains(ANY_ELEMENT)
    }

    /// What a key may come to when it is left out. Empty if that is null, or an error.
    fn defaults(&self, key: &str) -> BTreeSet<String> {
        if let Some(declared) = self.declared.field(key).and_then(|field| field.default) {
            return BTreeSet::from([spelling::constant(declared)]);
        }
        // An optional field that is left out is null, and not missing.
        let is_declared = self.declared.field(key).is_some();
        let own = self.uses.at(&self.inner(key).path);
        let mut found =
            own.map(|own| if is_declared { &own.null_defaults } else { &own.defaults }).cloned().unwrap_or_default();
        found.retain(|constant| !spelling::is_blank(constant));
        found
    }

    /// Whether a key that is left out surely comes to null.
    fn is_null_without(&self, key: &str) -> bool {
        let falls_to_null = self.uses.at(&self.inner(key).path).is_some_and(|own| own.defaults.iter().eq(["null"]));
        self.defaults(key).is_empty()
            && (falls_to_null
                || self.declared.field(key).is_some_and(|field| field.is_optional && field.default.is_none()))
    }

    /// From the variable, whose own name is left out.
    fn path_to(&self, key: &str) -> String {
        self.path[1..].iter().map(String::as_str).chain([key]).collect::<Vec<_>>().join(".")
    }
}

/// Returns the paths of the new keys whose defaults set something.
pub(super) fn compare(old: &Side<'_, '_>, new: &Side<'_, '_>, change: &mut InputChange) -> Vec<String> {
    let mut new_settings = Vec::new();
    if old.has_elements() && new.has_elements() {
        new_settings = compare(&old.inner(ANY_ELEMENT), &new.inner(ANY_ELEMENT), change);
    }
    let old_keys = old.keys();
    let new_keys = new.keys();
    let candidates = |side: &Side<'_, '_>, own: &BTreeSet<String>, others: &BTreeSet<String>| {
        let candidate = |key: &String| {
            let inner = side.inner(key);
            Candidate { shape: Shape::of(&inner.declared), ..Candidate::new(key, "", side.uses.places(&inner.path)) }
        };
        own.difference(others).map(candidate).collect::<Vec<_>>()
    };
    let mut fates = matching::pair(&candidates(old, &old_keys, &new_keys), &candidates(new, &new_keys, &old_keys));
    let mut added = new_keys.clone();
    for key in old_keys.iter().filter(|key| !key.contains('.')) {
        let successor = match fates.remove(key) {
            None | Some(Fate::Kept) => key.clone(),
            Some(Fate::Renamed { to, .. }) => {
                change.keys.insert(old.path_to(key), to.clone());
                to
            }
            Some(Fate::Removed) => {
                // An object type says by itself what it drops.
                if !matches!(new.declared, Type::Object(_)) && !may_pass_on_whole(new) {
                    change.unread.push(old.path_to(key));
                }
                continue;
            }
        };
        added.remove(&successor);
        let is_still_default =
            |value: &String| new.defaults(&successor).iter().any(|other| spelling::is_same_constant(value, other));
        if let [only] = &Vec::from_iter(old.defaults(key))[..]
            && !spelling::is_blank(only)
            && !is_still_default(only)
        {
            change.key_defaults.insert(old.path_to(key), only.clone());
        }
        let new_default = new.declared.field(&successor).and_then(|field| field.default).map(spelling::constant);
        if old.is_null_without(key) && new_default.is_some_and(|value| !spelling::is_blank(&value)) {
            change.key_defaults.insert(old.path_to(key), "null".to_owned());
        }
        new_settings.extend(compare(&old.inner(key), &new.inner(&successor), change));
        if let Some(default) = old.declared.field(key).and_then(|field| field.default) {
            let whole = defaults::filled(default, &old.path_to(key), &change.key_defaults);
            if whole != spelling::constant(default) {
                change.key_defaults.insert(old.path_to(key), whole);
            }
        }
    }
    added.retain(|key| new.defaults(key).iter().any(|value| spelling::sets_something(value)));
    new_settings.extend(added.iter().map(|key| format!("{}.{key}", new.path.join("."))));
    new_settings
}

/// Whether keys may have an effect though nothing names them.
fn may_pass_on_whole(side: &Side<'_, '_>) -> bool {
    let is_taken = |length| side.uses.at(&side.path[..length]).is_some_and(|own| own.is_taken_whole);
    side.keys().is_empty() || (1..=side.path.len()).any(is_taken)
}
