//! The inputs that Terragrunt units give the modules that they run.

use super::unit_keys::{add_key, computed_keys};
use super::{Usage, UsageKind, Usages, commands};
use crate::reason::reason;
use crate::syntax::Node;
use crate::terraform::terragrunt::{Term, Unit};
use crate::terraform::{Cause, Module, block};

/// The uses of an input by units that run the same module, which need not be in sight.
pub(crate) fn unit_input<'a>(units: &[Unit<'a>], name: &str) -> Usages<'a> {
    let mut found = Usages::default();
    add_inputs(units, name, &mut found);
    found
}

pub(super) fn variable<'a>(module: Module<'a>, name: &str, found: &mut Usages<'a>) {
    let units = module.units();
    add_inputs(&units, name, found);
    let sets_it = |unit: &Unit<'a>| !unit_input(std::slice::from_ref(unit), name).is_surely_empty();
    for unit in module.uncertain_units().into_iter().filter(sets_it) {
        found.lose_sight(Cause::UncertainOwner, unit.does_not_run(module));
    }
    if let Some(source) = units.iter().find(|unit| unit.targets().has_remote && sets_it(unit)).and_then(Unit::source) {
        found.lose_sight(Cause::Opaque, Unit::remote_follows(source));
    }
}

/// The keys of `inputs` and of tfvars files by which a unit sets a variable.
fn keys_of<'a>(unit: &Unit<'a>, name: &str) -> Vec<Node<'a>> {
    let mut scopes = Vec::new();
    for term in unit.inputs() {
        if let Term::Keys(scope, _) = term {
            scopes.push(scope);
        }
    }
    let files = unit.value_files(&unit.targets().modules).into_iter().filter_map(|id| unit.folder.overlay.document(id));
    scopes.extend(files.map(|file| file.root()));
    scopes.into_iter().flat_map(|scope| block::named(scope, name)).collect()
}

fn add_inputs<'a>(units: &[Unit<'a>], name: &str, found: &mut Usages<'a>) {
    let Some(first) = units.first() else { return };
    let mut keys = Vec::new();
    for unit in units {
        let own = keys_of(unit, name);
        add_unseen_inputs(unit, name, &own, found);
        keys.extend(own);
    }
    keys.sort_by_key(|key| (key.document().path(), key.index()));
    keys.dedup();
    let numbers: std::collections::HashSet<_> = units.iter().map(|unit| unit.number).collect();
    for &key in &keys {
        let mut others =
            first.folder.units_reading(key.document()).into_iter().filter(|other| !numbers.contains(&other.number));
        match others.find(|other| keys_of(other, name).contains(&key)) {
            Some(other) => {
                let reason = reason!(
                    "the input at ",
                    key,
                    " also goes to ",
                    other.folder.shown(),
                    ", which runs another module; set it in each unit first"
                );
                found.push(Usage { module: first.folder, node: key, kind: UsageKind::Shared(reason) });
            }
            None => {
                let is_own_use = |argument: Node<'a>| argument.name() == "inputs" && argument == argument.top();
                add_key(first.folder, key, &keys, UsageKind::UnitInput, &is_own_use, found);
            }
        }
    }
}

/// `known` are the keys that have been followed.
fn add_unseen_inputs<'a>(unit: &Unit<'a>, name: &str, known: &[Node<'a>], found: &mut Usages<'a>) {
    commands::variable(unit, name, found);
    for include in unit.unread_includes_with(name) {
        found.lose_sight(Cause::Opaque, reason!("the file that is included at ", include, " does not set `{name}`"));
    }
    for code in computed_keys(unit.inputs(), name, known) {
        found.lose_sight(Cause::Opaque, reason!("the computed inputs at ", code, " have no `{name}`"));
    }
}
