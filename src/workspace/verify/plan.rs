//! What one plan does that another does not.

use std::collections::{BTreeMap, BTreeSet};

use serde::Deserialize;
use serde_json::Value;

use crate::finding::Announcement;
use crate::terraform::{paths, source};

#[derive(Deserialize)]
pub(super) struct Plan {
    #[serde(default)]
    pub errored: bool,
    #[serde(default)]
    resource_changes: Vec<Resource>,
    configuration: Configuration,
}

#[derive(Deserialize)]
struct Configuration {
    root_module: Module,
}

#[derive(Default, Deserialize)]
struct Module {
    #[serde(default)]
    module_calls: BTreeMap<String, Call>,
}

#[derive(Deserialize)]
struct Call {
    #[serde(default)]
    source: String,
    #[serde(default)]
    module: Module,
}

#[derive(Deserialize)]
struct Resource {
    address: String,
    previous_address: Option<String>,
    deposed: Option<String>,
    #[serde(default)]
    module_address: String,
    #[serde(rename = "type")]
    kind: String,
    name: String,
    change: Change,
}

#[derive(Deserialize)]
struct Change {
    actions: Vec<String>,
    #[serde(default)]
    before: Value,
    #[serde(default)]
    after: Value,
    #[serde(default)]
    after_unknown: Value,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Action {
    Create,
    Update,
    Replace,
    Destroy,
}

/// A resource's place in the state, which is the same in both plans.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Identity<'a> {
    address: &'a str,
    deposed: Option<&'a str>,
}

impl Plan {
    /// What this plan of `root` does, that `earlier` did not and no fix announced. Values are never named.
    pub fn additions(&self, earlier: &Self, root: &str, announced: &BTreeSet<&Announcement>) -> Vec<String> {
        let old: BTreeMap<_, _> = earlier.resource_changes.iter().map(|old| (old.identity(), old)).collect();
        let kept: BTreeSet<_> = self.resource_changes.iter().map(Resource::identity).collect();
        // A resource that is renamed before it exists has no earlier address, and is known only by its values.
        let mut renamed: Vec<_> = old
            .values()
            .copied()
            .filter(|old| old.action() == Some(Action::Create) && !kept.contains(&old.identity()))
            .collect();

        let mut additions = Vec::new();
        for new in &self.resource_changes {
            let Some(action) = new.action() else { continue };
            if self.announcement(new, root).is_some_and(|announcement| announced.contains(&announcement)) {
                continue;
            }
            let old = old.get(&new.identity()).copied();
            let verb = match action {
                Action::Update => match new.added_update(old) {
                    Some(verb) => verb,
                    None => continue,
                },
                _ if old.and_then(Resource::action) == Some(action) => match old.map(|old| new.other_values(old)) {
                    Some(names) if !names.is_empty() => format!("other values for {} of", names.join(", ")),
                    _ => continue,
                },
                Action::Create => {
                    if let Some(index) = renamed.iter().position(|old| old.has_same_values(new)) {
                        renamed.swap_remove(index);
                        continue;
                    }
                    "create".to_owned()
                }
                Action::Replace => "replace".to_owned(),
                Action::Destroy => "destroy".to_owned(),
            };
            additions.push(format!("{verb} {}", new.address));
        }
        additions
    }

    /// How a fix would name a resource, if its module is in the repository.
    fn announcement(&self, resource: &Resource, root: &str) -> Option<Announcement> {
        let mut folder = root.to_owned();
        let mut module = &self.configuration.root_module;
        for name in without_keys(&resource.module_address).split('.').skip(1).step_by(2) {
            let call = module.module_calls.get(name).filter(|call| source::is_local(&call.source))?;
            folder = paths::join(&folder, &call.source)?;
            module = &call.module;
        }
        Some(Announcement { module: folder, address: format!("{}.{}", resource.kind, resource.name) })
    }
}

impl Resource {
    fn identity(&self) -> Identity<'_> {
        Identity { address: self.previous_address.as_ref().unwrap_or(&self.address), deposed: self.deposed.as_deref() }
    }

    fn has_same_values(&self, other: &Self) -> bool {
        self.kind == other.kind && self.change.after == other.change.after
    }

    /// The attributes that an object would be created with otherwise than in an earlier plan.
    fn other_values(&self, old: &Self) -> Vec<String> {
        let (now, then) = (&self.change, &old.change);
        let maps = [&now.after, &now.after_unknown, &then.after].into_iter().filter_map(Value::as_object);
        let differs = |name: &&String| {
            now.after[name] != then.after[name] || (now.after_unknown[name] == true && then.after_unknown[name] != true)
        };
        maps.flat_map(|map| map.keys()).filter(differs).cloned().collect::<BTreeSet<_>>().into_iter().collect()
    }

    /// The words for what this update does beyond the earlier plan's `old`, if it does anything more.
    fn added_update(&self, old: Option<&Self>) -> Option<String> {
        let old = old.filter(|old| old.action().is_some());
        let planned = old.map(Self::updates).unwrap_or_default();
        let added = self.updates().into_iter().filter(|(name, value)| planned.get(name) != Some(value));
        let names: Vec<_> = added.map(|(name, _)| name).collect();
        if !names.is_empty() {
            Some(format!("update {} of", names.join(", ")))
        } else if old.is_none() {
            Some("update".to_owned())
        } else {
            None
        }
    }

    /// `None` when the real object is left alone: read, moved, imported or forgotten.
    fn action(&self) -> Option<Action> {
        let has = |wanted: &str| self.change.actions.iter().any(|action| action == wanted);
        match (has("create"), has("delete")) {
            (true, true) => Some(Action::Replace),
            (true, false) => Some(Action::Create),
            (false, true) => Some(Action::Destroy),
            (false, false) => has("update").then_some(Action::Update),
        }
    }

    /// The attributes that it changes, with their new values. One that is not known yet is null.
    fn updates(&self) -> BTreeMap<&str, &Value> {
        let Change { before, after, after_unknown, .. } = &self.change;
        let names = [before, after, after_unknown].into_iter().filter_map(Value::as_object).flat_map(|map| map.keys());
        let changed = names.filter(|name| before[name] != after[name] || after_unknown[name] == true);
        changed.map(|name| (name.as_str(), &after[name])).collect()
    }
}

/// `module.a.module.b`, for `module.a["x.y"].module.b[0]`.
fn without_keys(address: &str) -> String {
    let mut plain = String::new();
    let mut characters = address.chars();
    let mut is_quoted = false;
    let mut is_key = false;
    while let Some(character) = characters.next() {
        match character {
            '\\' => {
                characters.next();
            }
            '"' => is_quoted = !is_quoted,
            '[' | ']' if !is_quoted => is_key = character == '[',
            _ if is_key => {}
            _ => plain.push(character),
        }
    }
    plain
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn change(address: &str, actions: &[&str], after: Value) -> Value {
        let (kind, name) = address.split_once('.').unwrap_or_default();
        let change = json!({ "actions": actions, "before": { "size": 1, "tag": "a" }, "after": after });
        json!({ "address": address, "type": kind, "name": name, "change": change })
    }

    fn additions(before: &[Value], after: &[Value]) -> Result<Vec<String>, serde_json::Error> {
        let calls = json!({ "app": { "source": "../modules/app" } });
        let plan = |changes| {
            let plan =
                json!({ "resource_changes": changes, "configuration": { "root_module": { "module_calls": calls } } });
            serde_json::from_value::<Plan>(plan)
        };
        let announced = Announcement { module: "modules/app".into(), address: "x.told".into() };
        Ok(plan(after)?.additions(&plan(before)?, "live", &BTreeSet::from([&announced])))
    }

    #[test]
    fn what_was_already_planned_is_no_addition() -> Result<(), serde_json::Error> {
        let grown = json!({ "size": 2, "tag": "a" });
        let before = [
            change("x.old", &["update"], grown.clone()),
            change("x.unborn", &["create"], grown.clone()),
            change("x.cured", &["delete", "create"], grown.clone()),
            change("x.reordered", &["delete", "create"], grown.clone()),
        ];
        let mut moved = change("x.new", &["update"], grown.clone());
        moved["previous_address"] = json!("x.old");
        let after = [
            moved,
            change("x.renamed", &["create"], grown.clone()),
            change("x.cured", &["update"], grown.clone()),
            change("x.reordered", &["create", "delete"], grown.clone()),
            change("x.forgotten", &["forget"], Value::Null),
        ];
        assert_eq!(additions(&before, &after)?, [""; 0]);
        Ok(())
    }

    #[test]
    fn each_new_action_is_named() -> Result<(), serde_json::Error> {
        let grown = json!({ "size": 2, "tag": "a" });
        let retagged = json!({ "size": 2, "tag": "secret" });
        let before = [change("x.a", &["update"], grown.clone()), change("x.b", &["update"], grown.clone())];
        let after = [
            change("x.a", &["update"], retagged),
            change("x.b", &["delete", "create"], grown.clone()),
            change("x.c", &["create"], grown),
            change("x.d", &["delete"], Value::Null),
        ];
        assert_eq!(additions(&before, &after)?, ["update tag of x.a", "replace x.b", "create x.c", "destroy x.d"]);
        Ok(())
    }

    #[test]
    fn a_planned_create_must_keep_its_values() -> Result<(), serde_json::Error> {
        let before = [change("x.a", &["create"], json!({ "size": 2, "tag": "a" }))];
        let after = [change("x.a", &["create"], json!({ "size": 3, "tag": "a" }))];
        assert_eq!(additions(&before, &after)?, ["other values for size of x.a"]);
        Ok(())
    }

    #[test]
    fn an_announcement_covers_its_own_module_only() -> Result<(), serde_json::Error> {
        let mut inner = change("x.told", &["create"], json!({}));
        inner["module_address"] = json!(r#"module.app["a.\"]b"]"#);
        inner["address"] = json!(r#"module.app["a.\"]b"].x.told"#);
        assert_eq!(additions(&[], &[inner, change("x.told", &["create"], json!({}))])?, ["create x.told"]);
        Ok(())
    }
}
