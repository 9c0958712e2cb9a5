//! What Terragrunt units use of the modules that they run.

use super::{Usage, UsageKind, Usages, add_keys, add_reads};
use crate::reason::{Reason, reason};
use crate::syntax::{Kind, Node};
use crate::terraform::flow::{self, Start};
use crate::terraform::terragrunt::Unit;
use crate::terraform::{Cause, FileKind, Located, Module, block, paths, reference};

/// The uses of an input by units that run the same module, which need not be in sight.
pub(crate) fn unit_input<'a>(units: &[Unit<'a>], name: &str) -> Usages<'a> {
    let mut found = Usages::default();
    add_inputs(units, name, &mut found);
    found
}

/// The uses of an output of units that run the same module, which need not be in sight.
pub(crate) fn unit_output<'a>(units: &[Unit<'a>], name: &str) -> Usages<'a> {
    let mut found = Usages::default();
    let starts = add_dependents(units, name, &mut found);
    add_reads(&starts, name, &mut found);
    found
}

pub(super) fn variable<'a>(module: Module<'a>, name: &str, found: &mut Usages<'a>) {
    add_inputs(&module.units(), name, found);
    add_uncertain_units(module, found, |unit| unit_input(&[unit], name).any(|_| true) == Some(true));
}

/// Returns where to look for readers.
pub(super) fn output<'a>(module: Module<'a>, name: &str, found: &mut Usages<'a>) -> Vec<Start<'a>> {
    add_uncertain_units(module, found, |unit| unit_output(&[unit], name).any(|_| true) == Some(true));
    add_dependents(&module.units(), name, found)
}

fn add_uncertain_units<'a>(module: Module<'a>, found: &mut Usages<'a>, would_use: impl Fn(Unit<'a>) -> bool) {
    for unit in Unit::all(module).filter(|unit| unit.may_run_any() && would_use(*unit)) {
        let assumption =
            reason!("the computed source of ", unit.document.path(), " does not lead to ", module.described());
        found.lose_sight(Cause::UncertainOwner, assumption);
    }
}

fn add_inputs<'a>(units: &[Unit<'a>], name: &str, found: &mut Usages<'a>) {
    for &unit in units {
        let mut objects = Vec::new();
        let mut is_computed = false;
        for inputs in unit.documents().into_iter().filter_map(|document| block::attribute(document.root(), "inputs")) {
            let parts = flow::map_parts(unit.folder, inputs);
            let has_other_use =
                |used: &Node<'a>| reference::uses_of(used.document().root(), "local", used.name()).len() > 1;
            is_computed |= !parts.computed.is_empty();
            let is_shared = parts.through.iter().any(has_other_use);
            for node in parts.objects.iter().flat_map(|object| block::named(*object, name)) {
                let kind = match other_unit(units, node) {
                    Some(reason) => UsageKind::Shared(reason),
                    None if is_shared && !inputs.contains(node) => {
                        UsageKind::Shared(reason!("the input at ", node, " is in a local that has other uses"))
                    }
                    None => UsageKind::UnitInput,
                };
                found.push(Usage { module: unit.folder, node, kind });
            }
            objects.extend(parts.objects);
        }
        // Terragrunt copies the unit's own folder over the module.
        for values in unit.folder.files(FileKind::Variables).filter_map(|(_, id)| unit.folder.overlay.document(id)) {
            add_keys(unit.folder, values.root(), name, &UsageKind::ValueFile, found);
        }
        if is_computed {
            add_computed_inputs(unit, name, &objects, found);
        }
    }
}

/// Why a key in an included file is not for `units` alone.
fn other_unit<'a>(units: &[Unit<'a>], key: Node<'a>) -> Option<Reason> {
    let file = key.document().path();
    if units.iter().any(|unit| unit.document.path() == file) {
        return None;
    }
    let mut includers =
        Unit::all(units.first()?.folder).filter(|unit| unit.documents().iter().any(|document| document.path() == file));
    let other = includers.find(|other| units.iter().all(|unit| unit.folder != other.folder))?;
    Some(reason!("the input at ", key, " also goes to ", other.folder.shown(), ", which runs another module"))
}

fn add_computed_inputs<'a>(unit: Unit<'a>, name: &str, objects: &[Node<'a>], found: &mut Usages<'a>) {
    let overlay = unit.folder.overlay;
    let above = paths::ancestors(unit.folder.path()).filter_map(|path| overlay.repository().folder_at(path));
    let files = above
        .map(|id| overlay.module(id))
        .flat_map(|folder| folder.files(FileKind::Terragrunt).chain(folder.files(FileKind::Variables)));
    let is_other_key = |node: &Node<'a>| {
        let is_own_local = node.top().name() == "locals"
            && block::holder(*node) == Some(node.top())
            && unit.documents().iter().any(|own| own.path() == node.document().path());
        node.kind() == Kind::Attribute
            && node.name() == name
            && !is_own_local
            && !node.parent().is_some_and(|object| objects.contains(&object))
    };
    let mut keys = files.filter_map(|(_, id)| overlay.document(id)).flat_map(|document| document.root().descendants());
    if let Some(node) = keys.find(is_other_key) {
        let reason = reason!("the inputs of ", unit.folder.shown(), " are computed, and may take `{name}` from ", node);
        found.push(Usage { module: unit.folder, node, kind: UsageKind::Shared(reason) });
    } else if unit.documents().iter().any(|document| document.text().contains("decode(")) {
        found.lose_sight(
            Cause::Opaque,
            reason!("the files that ", unit.folder.shown(), " decodes give no input named `{name}`"),
        );
    }
}

fn add_dependents<'a>(units: &[Unit<'a>], name: &str, found: &mut Usages<'a>) -> Vec<Start<'a>> {
    let mut starts = Vec::new();
    for (dependent, dependency) in units.iter().flat_map(|unit| unit.dependents()) {
        for document in dependent.documents() {
            let results = reference::uses_of(document.root(), "dependency", dependency.label(0));
            starts.extend(
                results.into_iter().map(|node| Start::Entry(Located { module: dependent.folder, node }, "outputs")),
            );
        }
        if let Some(mocks) = block::attribute(dependency, "mock_outputs") {
            add_keys(dependent.folder, mocks, name, &UsageKind::StubbedOutput, found);
        }
    }
    starts
}
