//! What became of a module's variables: their names, defaults and types.

use std::collections::{BTreeMap, BTreeSet};

use super::keys::{self, Side};
use super::lineage::Lineage;
use super::matching::{self, Candidate, Fate, Shape};
use super::places::Uses;
use super::{Releases, spelling};
use crate::terraform::changes::InputChange;
use crate::terraform::flow::Type;
use crate::terraform::{Address, AddressKind, Module, Variable, block};

pub(super) struct Inputs {
    pub changes: BTreeMap<String, InputChange>,
    pub required: Vec<String>,
}

pub(super) fn compare(Releases { old, new }: Releases<'_>, lineage: &Lineage) -> Inputs {
    let old_uses = Uses::of(old, &lineage.old);
    let new_uses = Uses::of(new, &lineage.new);

    let mut changes = BTreeMap::new();
    let mut had_value = BTreeSet::new();
    for (name, fate) in fates(candidates(old, &old_uses), candidates(new, &new_uses), new_fields(old, new, &new_uses)) {
        let Some(before) = old.variable(&name) else { continue };
        let mut change = match fate {
            Fate::Kept => InputChange::default(),
            Fate::Removed => removal(before),
            Fate::Renamed { to, is_sure, evidence } => {
                InputChange { rename: Some(to), guessed: !is_sure, evidence, ..InputChange::default() }
            }
        };
        let path: Vec<_> = change.rename.as_ref().unwrap_or(&name).split('.').map(str::to_owned).collect();
        if let Some(after) = new.variable(&path[0]).filter(|_| !change.removed) {
            let new_type = path[1..].iter().fold(after.declared_type(), |outer, field| outer.member(Some(field)));
            if path.len() == 1 {
                compare_defaults(before, after, &mut change);
                had_value.extend(before.default().is_none().then(|| path[0].clone()));
            }
            let old_side = Side { uses: &old_uses, path: vec![name.clone()], declared: before.declared_type() };
            let new_side = Side { uses: &new_uses, path, declared: new_type };
            keys::compare(&old_side, &new_side, &mut change);
            let [old_type, new_type] = [old_side, new_side].map(|side| spelling::of_type(&side.declared));
            if old_type != new_type {
                change.old_type = Some(old_type).filter(|spelled| spelled != "any");
                change.new_type = Some(new_type).filter(|spelled| spelled != "any");
            }
        }
        if change != InputChange::default() {
            changes.insert(name, change);
        }
    }
    let is_newly_required =
        |variable: &Variable<'_>| variable.default().is_none() && !had_value.contains(variable.block.label(0));
    Inputs {
        changes,
        required: variables(new).filter(is_newly_required).map(|found| found.block.label(0).to_owned()).collect(),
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
        !renamed_to.contains(&one.name) && !objects.contains(&one.name) && !matches!(fates.get(&one.name), Some(Fate::Kept))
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
    let address = Address::named(AddressKind::Variable, variable.block.label(0));
    let was_unread = variable.module.references(&address).iter().all(|used| variable.block.contains(*used));
    InputChange {
        removed: true,
        drop: was_unread,
        was: variable.default().map(spelling::constant).filter(|_| !was_unread),
        evidence: if was_unread { "The old release never read it.".to_owned() } else { String::new() },
        ..InputChange::default()
    }
}

fn compare_defaults(before: Variable<'_>, after: Variable<'_>, change: &mut InputChange) {
    let Some(old) = before.default().map(spelling::constant) else { return };
    let new = after.default().map(spelling::constant);
    // From `{}` to null, both say "not given". Writing the old one down might well switch something on.
    if new.as_ref().is_some_and(|new| {
        spelling::is_same_constant(&old, new) || (spelling::is_blank(&old) && spelling::is_blank(new))
    }) {
        return;
    }
    // The old release may have filled in the very value that is now the default: `coalesce(var.size, 20)`.
    change.by_hand =
        spelling::is_blank(&old) && (readings(before) != readings(after) || (old == "null" && !after.is_nullable()));
    change.was = Some(old);
    let sentence = new.map_or("It has no default now.".to_owned(), |new| format!("The default is now {new}."));
    change.evidence = format!("{} {sentence}", change.evidence).trim().to_owned();
}

/// The code that reads a variable, without its name.
fn readings(variable: Variable<'_>) -> BTreeSet<String> {
    let address = Address::named(AddressKind::Variable, variable.block.label(0));
    let outside = variable.module.references(&address).into_iter().filter(|used| !variable.block.contains(*used));
    let values = outside.filter_map(|used| block::enclosing_argument(used)?.0.value());
    values.map(|value| value.on_one_line().replace(&address.reference(), "")).collect()
}
