//! The users of a module's variables and outputs: callers, tfvars, tests and Terragrunt units.

use super::rename_readers;
use crate::reason::{Refusal, reason};
use crate::syntax::{Document, Kind, Node};
use crate::terraform::readers::{readers, readers_of_values};
use crate::terraform::terragrunt::{self, Unit};
use crate::terraform::{Address, AddressKind, FileKind, Module, block, paths};
use crate::verbs::builder::Edits;
use crate::verbs::{FixBuilder, Site};

/// Renames arguments of one module call or Terragrunt unit, and the outputs that are read from it.
pub(in crate::verbs) fn interface<'a>(
    fix: &mut FixBuilder<'a>,
    site: &Site<'a>,
    inputs: &[(String, String)],
    outputs: &[(String, String)],
) -> Result<(), Refusal> {
    let (module, call) = (site.module, site.block()?.top());
    let mut edits = Edits::default();
    // Names that swap or shift look the same before and after, so only a new version can tell the two apart.
    let shifts = |pairs: &[(String, String)]| pairs.iter().any(|(_, new)| pairs.iter().any(|(old, _)| old == new));
    if (shifts(inputs) || shifts(outputs)) && fix.overlay.patches().is_empty() {
        return Ok(());
    }
    if call.name() == "module" {
        rename_keys(&mut edits, &module.parts(call), inputs)?;
        outputs.iter().try_for_each(|(old, new)| call_output(fix, &mut edits, module, call, old, new))?;
    } else if !(inputs.is_empty() && outputs.is_empty()) {
        let is_run_by =
            |unit: &Unit<'a>| unit.source().is_some_and(|source| source.document().path() == call.document().path());
        let units: Vec<_> = Unit::all(module).filter(is_run_by).collect();
        inputs.iter().try_for_each(|pair| unit_inputs(fix, &mut edits, &units, pair))?;
        outputs.iter().try_for_each(|(old, new)| unit_outputs(fix, &mut edits, &units, old, new))?;
    }
    fix.apply(edits)
}

/// Renames keys in scopes that together are one set of values.
fn rename_keys<'a>(edits: &mut Edits<'a>, scopes: &[Node<'a>], pairs: &[(String, String)]) -> Result<(), Refusal> {
    let named = |name: &str| scopes.iter().flat_map(|scope| block::named(*scope, name)).collect::<Vec<_>>();
    for (old, new) in pairs {
        let is_vacated = pairs.iter().any(|(other, _)| other == new);
        match (&named(old)[..], named(new).first()) {
            ([_, ..], Some(taken)) if !is_vacated => return Err(reason!("`{new}` is set already, at ", *taken)),
            (keys, _) => keys.iter().filter_map(|key| key.name_node()).for_each(|key| edits.rename(key, new)),
        }
    }
    Ok(())
}

pub(super) fn variable<'a>(
    fix: &mut FixBuilder<'a>,
    edits: &mut Edits<'a>,
    module: Module<'a>,
    old: &str,
    new: &str,
) -> Result<(), Refusal> {
    let pair = [(old.to_owned(), new.to_owned())];
    for call in module.callers() {
        fix.cover(call.caller);
        rename_keys(edits, &call.caller.parts(call.block), &pair)?;
    }
    fix.assume_not_called(module, |caller, call| caller.attribute(call, old).is_some());
    for (folder, name, id) in module.nearby_tfvars() {
        let Some(document) = fix.overlay.document(id) else { continue };
        if module.owns_tfvars(folder, name, document) {
            if let Some(stray) = block::named(document.root(), new).next() {
                return Err(reason!("`{new}` is set already, at ", stray));
            }
            fix.cover(folder);
            rename_keys(edits, &[document.root()], &pair)?;
        } else if block::named(document.root(), old).next().is_some() {
            fix.assume(format!("{}, which sets `{old}`, is not for this module", document.path()));
        }
    }
    let lent = module
        .lent_runs()
        .into_iter()
        .filter(|(_, other)| other.declaration(&Address::named(AddressKind::Variable, old)).is_some());
    let shared = module
        .borrowed_runs()
        .into_iter()
        .chain(lent.map(|(run, _)| run))
        .filter(|run| block::find(*run, &["variables", old]).is_empty());
    if let Some(key) = shared.flat_map(|run| block::find(run.document().root(), &["variables", old])).next() {
        return Err(reason!("the test variable at ", key, " is for this module and for another"));
    }
    for test in module.test_blocks() {
        let values = if test.name() == "variables" { vec![test] } else { block::named(test, "variables").collect() };
        rename_keys(edits, &values, &pair)?;
    }
    unit_inputs(fix, edits, &module.units(), &pair[0])?;
    doubt_units(fix, module, |unit| {
        input_objects(unit, &mut false).into_iter().any(|object| block::attribute(object, old).is_some())
    });
    fix.note(format!(
        "tfmod cannot see callers in other repositories, `TF_VAR_{old}`, `-var` flags or workspace variables"
    ));
    Ok(())
}

pub(super) fn output<'a>(
    fix: &mut FixBuilder<'a>,
    edits: &mut Edits<'a>,
    module: Module<'a>,
    old: &str,
    new: &str,
) -> Result<(), Refusal> {
    for call in module.callers() {
        fix.cover(call.caller);
        call_output(fix, edits, call.caller, call.block, old, new)?;
    }
    fix.assume_not_called(module, |caller, call| {
        let found = readers(caller, call, &[old]);
        !(found.direct.is_empty() && found.mixed.is_empty() && found.escapes.is_empty())
    });
    for run in module.test_blocks().into_iter().filter(|block| block.name() == "run") {
        let results = members(run.document(), "run", run.label(0));
        rename_readers(fix, edits, &readers_of_values(module, results, &[old]), old, new)?;
    }
    unit_outputs(fix, edits, &module.units(), old, new)?;
    doubt_units(fix, module, |unit| {
        let reads = |(dependent, dependency): (Unit<'a>, Node<'a>)| {
            !readers_of_values(dependent.folder, results_of(dependent, dependency), &["outputs", old]).direct.is_empty()
        };
        unit.dependents().into_iter().any(reads)
    });
    fix.note(format!(
        "tfmod cannot see callers in other repositories, or what reads `{old}` from remote state or `terraform output`"
    ));
    Ok(())
}

fn call_output<'a>(
    fix: &mut FixBuilder<'a>,
    edits: &mut Edits<'a>,
    caller: Module<'a>,
    call: Node<'a>,
    old: &str,
    new: &str,
) -> Result<(), Refusal> {
    rename_readers(fix, edits, &readers(caller, call, &[old]), old, new)?;
    let target = format!("module.{}", call.label(0));
    let overrides =
        caller.test_blocks().into_iter().flat_map(Node::descendants).filter(|node| node.name() == "override_module");
    let own = overrides.filter(|stub| {
        block::attribute(*stub, "target").is_some_and(|value| value.text().split('[').next() == Some(&target))
    });
    own.filter_map(|stub| block::attribute(stub, "outputs"))
        .try_for_each(|outputs| rename_keys(edits, &[outputs], &[(old.to_owned(), new.to_owned())]))
}

/// Each `ROOT.NAME` in a document.
fn members<'a>(document: &'a Document, root: &str, name: &str) -> Vec<Node<'a>> {
    crate::terraform::reference::uses_of(document.root(), root, name)
}

fn input_objects<'a>(unit: Unit<'a>, is_computed: &mut bool) -> Vec<Node<'a>> {
    let values = unit.documents().into_iter().filter_map(|document| block::attribute(document.root(), "inputs"));
    values.flat_map(|value| literals(unit, value, is_computed, 0)).collect()
}

/// The object literals that make up a value. Sets `is_computed` if there is more to it.
fn literals<'a>(unit: Unit<'a>, value: Node<'a>, is_computed: &mut bool, depth: usize) -> Vec<Node<'a>> {
    let value = value.peeled();
    let parts: Vec<_> = match (value.kind(), value.function()) {
        (Kind::Object, _) => return vec![value],
        (_, Some("merge")) => value.arguments().collect(),
        _ => terragrunt::local(unit.folder, value)
            .filter(|_| depth < 8 && members(value.document(), "local", value.name()).len() == 1)
            .into_iter()
            .collect(),
    };
    *is_computed |= parts.is_empty();
    parts.into_iter().flat_map(|part| literals(unit, part, is_computed, depth + 1)).collect()
}

/// Refuses to edit a file that a unit outside `units` includes too.
fn check_unshared<'a>(units: &[Unit<'a>], key: Node<'a>) -> Result<(), Refusal> {
    let Some(first) = units.first().filter(|_| units.iter().all(|unit| unit.document.path() != key.document().path()))
    else {
        return Ok(());
    };
    let includes = |unit: &Unit<'a>| unit.documents().iter().any(|document| document.path() == key.document().path());
    match Unit::all(first.folder).filter(includes).find(|other| units.iter().all(|unit| unit.folder != other.folder)) {
        Some(other) => {
            Err(reason!("the input at ", key, " also goes to ", other.folder.shown(), ", which runs another module"))
        }
        None => Ok(()),
    }
}

fn unit_inputs<'a>(
    fix: &mut FixBuilder<'a>,
    edits: &mut Edits<'a>,
    units: &[Unit<'a>],
    pair: &(String, String),
) -> Result<(), Refusal> {
    let old = &pair.0;
    for &unit in units {
        let mut is_computed = false;
        let objects = input_objects(unit, &mut is_computed);
        objects.iter().flat_map(|object| block::named(*object, old)).try_for_each(|key| check_unshared(units, key))?;
        rename_keys(edits, &objects, std::slice::from_ref(pair))?;
        // Terragrunt copies the unit's own folder over the module.
        for values in unit.folder.files(FileKind::Variables).filter_map(|(_, id)| fix.overlay.document(id)) {
            rename_keys(edits, &[values.root()], std::slice::from_ref(pair))?;
        }
        fix.cover(unit.folder);
        if !is_computed {
            continue;
        }
        let above = paths::ancestors(unit.folder.path())
            .filter_map(|path| fix.overlay.repository().folder_at(path))
            .map(|id| fix.overlay.module(id));
        let files = above
            .flat_map(|folder| folder.files(FileKind::Terragrunt).chain(folder.files(FileKind::Variables)))
            .filter_map(|(_, id)| fix.overlay.document(id));
        let is_unseen_key = |node: &Node<'a>| {
            node.kind() == Kind::Attribute
                && node.name() == old
                && !node.parent().is_some_and(|object| objects.contains(&object))
        };
        let is_plain_local = |node: &Node<'a>| {
            node.top().name() == "locals"
                && unit.documents().iter().any(|own| own.path() == node.document().path())
                && block::holder(*node) == Some(node.top())
        };
        match files
            .flat_map(|document| document.root().descendants())
            .find(|node| is_unseen_key(node) && !is_plain_local(node))
        {
            Some(key) => {
                return Err(reason!(
                    "the inputs of ",
                    unit.folder.shown(),
                    " are computed, and may take `{old}` from ",
                    key
                ));
            }
            None if unit.documents().iter().any(|document| document.text().contains("decode(")) => {
                fix.assume(format!("the files that {} decodes give no input named `{old}`", unit.folder.shown()));
            }
            None => fix.note(format!(
                "the inputs of {} are computed, so check that none is named `{old}`",
                unit.folder.shown()
            )),
        }
    }
    Ok(())
}

/// Makes the fix unsafe for each unit that it would affect, if that unit's computed source led to `module`.
fn doubt_units<'a>(fix: &mut FixBuilder<'a>, module: Module<'a>, is_affected: impl Fn(Unit<'a>) -> bool) {
    for unit in Unit::all(module).filter(|unit| unit.may_run_any() && is_affected(*unit)) {
        fix.assume(format!("the computed source of {} does not lead to {}", unit.document.path(), module.described()));
    }
}

/// The uses of a `dependency` block in its unit.
fn results_of<'a>(unit: Unit<'a>, dependency: Node<'a>) -> Vec<Node<'a>> {
    unit.documents().into_iter().flat_map(|document| members(document, "dependency", dependency.label(0))).collect()
}

fn unit_outputs<'a>(
    fix: &mut FixBuilder<'a>,
    edits: &mut Edits<'a>,
    units: &[Unit<'a>],
    old: &str,
    new: &str,
) -> Result<(), Refusal> {
    for (dependent, dependency) in units.iter().flat_map(|unit| unit.dependents()) {
        let values = results_of(dependent, dependency);
        fix.cover(dependent.folder);
        rename_readers(fix, edits, &readers_of_values(dependent.folder, values, &["outputs", old]), old, new)?;
        rename_keys(
            edits,
            block::attribute(dependency, "mock_outputs").as_slice(),
            &[(old.to_owned(), new.to_owned())],
        )?;
    }
    Ok(())
}
