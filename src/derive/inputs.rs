//! What became of a module's variables: their names, defaults and types.

use std::collections::{BTreeMap, BTreeSet};

use super::keys::{self, Side};
use super::lineage::Lineage;
use super::matching::{self, Candidate, Fate, Shape};
use super::places::Uses;
use super::{Releases, defaults, roles, spelling};
use crate::syntax::Node;
use crate::terraform::changes::InputChange;
use crate::terraform::flow::Type;
use crate::terraform::reference::Reference;
use crate::terraform::{Module, Variable, block};

pub(super) struct Inputs {
    pub changes: BTreeMap<String, InputChange>,
    pub required: Vec<String>,
    pub added: Vec<String>,
    pub new_settings: Vec<String>,
}

/// `told` has the new names that the user gave, which outrank the evidence.
pub(super) fn compare(
    Releases { old, new }: Releases<'_>,
    lineage: &Lineage,
    told: &BTreeMap<String, String>,
) -> Inputs {
    let old_uses = Uses::of(old, &lineage.old);
    let new_uses = Uses::of(new, &lineage.new);
    let mut open_old = candidates(old, &old_uses);
    let mut open_new = candidates(new, &new_uses);
    open_old.retain(|one| !told.contains_key(&one.name));
    open_new.retain(|one| !told.values().any(|name| *name == one.name));
    let mut fates = fates(open_old, open_new, new_fields(old, new, &new_uses));
    for (name, to) in told {
        fates.insert(name.clone(), Fate::Renamed { to: to.clone(), is_sure: true, evidence: String::new() });
    }

    let mut changes = BTreeMap::new();
    let mut new_settings = Vec::new();
    let mut had_value = BTreeSet::new();
    for (name, fate) in fates {
        let Some(before) = old.variable(&name) else { continue };
        let mut change = match fate {
            Fate::Kept => InputChange::default(),
            Fate::Removed => removal(before),
            Fate::Renamed { to, is_sure, evidence } => {
                InputChange { rename: Some(to), guessed: !is_sure, evidence, ..InputChange::default() }
            }
        };
        let path: Vec<_> = change.rename.as_ref().unwrap_or(&name).split('.').map(str::to_owned).collect();
        match new.variable(&path[0]) {
            _ if change.removed => {}
            None => {
                change = InputChange {
                    report: Some(format!("the new release has no input `{}`", path[0])),
                    ..InputChange::default()
                }
            }
            Some(after) => {
                if path.len() == 1 && before.default().is_none() {
                    had_value.insert(path[0].clone());
                }
                let declared = path[1..].iter().fold(after.declared_type(), |outer, field| outer.member(Some(field)));
                let old_side = Side { uses: &old_uses, path: vec![name.clone()], declared: before.declared_type() };
                new_settings.extend(compare_values(
                    &old_side,
                    &Side { uses: &new_uses, path: path.clone(), declared },
                    &mut change,
                ));
                match path.get(1) {
                    Some(key) => defaults::compare_with_field(before, after, key, &mut change),
                    None => compare_variables(before, after, &mut change),
                }
            }
        }
        if change != InputChange::default() {
            changes.insert(name, change);
        }
    }
    check_reach(&candidates(old, &old_uses), &candidates(new, &new_uses), &mut changes);

    let mut inputs = Inputs { changes, required: Vec::new(), added: Vec::new(), new_settings };
    for variable in variables(new) {
        let name = variable.block.label(0);
        if variable.default().is_none() && !had_value.contains(name) {
            inputs.required.push(name.to_owned());
        } else if old.variable(name).is_none() {
            inputs.added.push(name.to_owned());
            let is_successor = inputs.changes.values().any(|change| change.rename.as_deref() == Some(name));
            let sets_something =
                variable.default().is_some_and(|default| spelling::sets_something(&spelling::constant(default)));
            if sets_something && !is_successor && !defaults::readings(variable).is_empty() {
                inputs.new_settings.push(name.to_owned());
            }
        }
    }
    inputs
}

/// Returns the paths of the new keys whose defaults set something.
fn compare_values(old: &Side<'_, '_>, new: &Side<'_, '_>, change: &mut InputChange) -> Vec<String> {
    let new_settings = keys::compare(old, new, change);
    let [old_type, new_type] = [old, new].map(|side| spelling::of_type(&side.declared));
    if old_type != new_type {
        change.old_type = Some(old_type).filter(|spelled| spelled != "any");
        change.new_type = Some(new_type).filter(|spelled| spelled != "any");
    }
    new_settings
}

fn compare_variables(before: Variable<'_>, after: Variable<'_>, change: &mut InputChange) {
    defaults::compare(before, after, change);
    change.validations = new_validations(before, after);
    if defaults::readings(before).is_empty() && !defaults::readings(after).is_empty() {
        change.report = Some("the old release never read it, and the new one does; check its value".to_owned());
    }
}

/// An object is used wherever its fields are, so the fields get their turn once the whole variables are paired.
fn fates(mut old: Vec<Candidate>, mut new: Vec<Candidate>, mut fields: Vec<Candidate>) -> BTreeMap<String, Fate> {
    let mut fates = matching::pair(&old, &new);
    let mut renamed_to = BTreeSet::new();
    for fate in fates.values() {
        if let Fate::Renamed { to, .. } = fate {
            renamed_to.insert(to.clone());
        }
    }
    let object_of = |field: &Candidate| field.name.split('.').next().unwrap_or_default().to_owned();
    fields.retain(|field| !renamed_to.contains(&object_of(field)));
    let objects: BTreeSet<_> = fields.iter().map(object_of).collect();
    old.retain(|one| matches!(fates.get(&one.name), Some(Fate::Removed)));
    new.retain(|one| {
        !renamed_to.contains(&one.name)
            && !objects.contains(&one.name)
            && !matches!(fates.get(&one.name), Some(Fate::Kept))
    });
    new.append(&mut fields);
    fates.extend(matching::pair(&old, &new));
    fates
}

fn variables(module: Module<'_>) -> impl Iterator<Item = Variable<'_>> {
    let names: BTreeSet<_> = module.blocks("variable").map(|block| block.label(0)).collect();
    names.into_iter().filter_map(move |name| module.variable(name))
}

fn candidates(module: Module<'_>, uses: &Uses) -> Vec<Candidate> {
    let candidate = |variable: Variable<'_>| Candidate {
        shape: Shape::of(&variable.declared_type()),
        ..Candidate::of_block(variable.module, variable.block, uses.places(&[variable.block.label(0).to_owned()]))
    };
    let mut all: Vec<_> = variables(module).map(candidate).collect();
    all.retain(|one| crate::syntax::is_identifier(&one.name));
    all
}

/// The fields of object variables that the old release lacks. Any of them may have been a variable.
fn new_fields(old: Module<'_>, new: Module<'_>, uses: &Uses) -> Vec<Candidate> {
    let mut all = Vec::new();
    for variable in variables(new) {
        let name = variable.block.label(0);
        let Type::Object(fields) = variable.declared_type() else { continue };
        let before = old.variable(name).map(Variable::declared_type);
        for field in fields {
            let key = field.entry.name();
            if before
                .as_ref()
                .is_none_or(|declared| matches!(declared, Type::Object(_)) && declared.field(key).is_none())
            {
                let places = uses.places(&[name.to_owned(), key.to_owned()]);
                all.push(Candidate {
                    shape: Shape::of(&field.value_type),
                    ..Candidate::new(&format!("{name}.{key}"), "", places)
                });
            }
        }
    }
    all
}

fn removal(variable: Variable<'_>) -> InputChange {
    let was_unread = defaults::readings(variable).is_empty();
    InputChange {
        removed: true,
        drop: was_unread,
        was: variable.default().map(spelling::constant).filter(|_| !was_unread),
        evidence: if was_unread { "The old release never read it.".to_owned() } else { String::new() },
        ..InputChange::default()
    }
}

/// The conditions that the new variable has and the old one lacks, with the old name in them.
fn new_validations(before: Variable<'_>, after: Variable<'_>) -> Vec<String> {
    let conditions = |variable: Variable<'_>| {
        let all = block::find(variable.block, &["validation", "condition"]).into_iter().filter_map(Node::value);
        let own = format!("var.{}", variable.block.label(0));
        let reads_only_itself = |condition: &Node<'_>| {
            Reference::within(*condition).into_iter().all(|used| used.address.reference() == own)
        };
        let spelled =
            |condition: Node<'_>| condition.on_one_line().replace(&own, &format!("var.{}", before.block.label(0)));
        all.filter(reads_only_itself).map(spelled).collect::<BTreeSet<_>>()
    };
    conditions(after).difference(&conditions(before)).cloned().collect()
}

/// Reports a variable whose value reaches other places now, because it was split in two or merged with another.
fn check_reach(old: &[Candidate], new: &[Candidate], changes: &mut BTreeMap<String, InputChange>) {
    let is_removed = |one: &&Candidate| changes.get(&one.name).is_some_and(|change| change.removed);
    let successor =
        |one: &Candidate| changes.get(&one.name).and_then(|change| change.rename.clone()).unwrap_or(one.name.clone());
    let (removed, kept): (Vec<_>, Vec<_>) = old.iter().partition(is_removed);
    let successors: BTreeSet<_> = kept.iter().map(|one| successor(one)).collect();
    let added: Vec<_> = new.iter().filter(|one| !successors.contains(&one.name)).collect();
    let mut reports = BTreeMap::new();
    for before in kept {
        let Some(after) = new.iter().find(|one| one.name == successor(before)) else { continue };
        let at = |place: &String, others: &[&Candidate]| {
            others
                .iter()
                .find(|other| matching::is_telling(place) && other.places.contains(place))
                .map(|other| other.name.clone())
        };
        for place in before.places.difference(&after.places) {
            if let Some(other) = at(place, &added) {
                reports.insert(before.name.clone(), format!("it no longer gives {place}, which `{other}` does now"));
            }
        }
        // A general switch comes to guard whatever a module adds or rewords.
        for place in after.places.difference(&before.places).filter(|place| !roles::is_choice(place)) {
            if let Some(other) = at(place, &removed) {
                reports.insert(before.name.clone(), format!("it now gives {place} too, which `{other}` did"));
            }
        }
    }
    for (name, report) in reports {
        changes.entry(name).or_default().report = Some(report);
    }
}
