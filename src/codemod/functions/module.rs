//! Functions of the module that the site is in.

use std::collections::BTreeSet;

use super::Takes::{Code, Constraint, Text};
use super::{Arguments, Function, answer, function};
use crate::codemod::rule::Needs;
use crate::pattern::{Filler, Value};
use crate::syntax::{Kind, Slot};
use crate::terraform::{Address, AddressKind, Module, Overlay, block, paths};
use crate::text;

pub(super) const ALL: &[Function] = &[
    function("root", &[], |call| answer(call.module().is_root())).needing(Needs::Module),
    function("applied", &[], applied),
    function("folder", &[], |call| Some(Value::Text(paths::shown(call.module().path()).to_owned()))),
    function("folder_argument", &[], |call| Some(Value::Text(call.module().as_argument()))),
    function("version", &[Text, Constraint], |call| {
        answer(call.module().admitted(&call.text(0)?).satisfies(&call.range(1)?)?)
    })
    .asking_for_version()
    .explaining_unknown(ask_for_target),
    function("started", &[Text, Constraint], started).explaining_unknown(ask_for_target),
    function("generated", &[], |call| answer(call.module().is_supplied(call.site.scope?.document()))),
    function("locked", &[Text, Constraint], locked),
    function("version_files_outside", &[Constraint], version_files_outside),
    function("declared", &[Code], |call| {
        answer(address(call).is_some_and(|address| is_declared(call.module(), &address)))
    }),
    function("resembles", &[Code], |call| answer(address(call).is_some_and(|address| is_misspelt(call, &address)))),
];

fn applied<'a>(call: &Arguments<'_, 'a>) -> Option<Value<'a>> {
    let module = call.module();
    if module.is_surely_root() || !module.is_root() {
        return answer(module.is_surely_root());
    }
    if module.has_interface() { None } else { answer(true) }
}

fn ask_for_target(source: &str, condition: &str) -> String {
    let name = source.rsplit('/').next().unwrap_or(source);
    format!("the constraints do not settle `{condition}`; say what is in use with `--target {name}=VERSION`")
}

fn started<'a>(call: &Arguments<'_, 'a>) -> Option<Value<'a>> {
    let repository = call.module().overlay.repository().unedited();
    let folder = repository.folder_at(call.module().path())?;
    answer(Overlay::new(repository).module(folder).admitted(&call.text(0)?).satisfies(&call.range(1)?)?)
}

fn locked<'a>(call: &Arguments<'_, 'a>) -> Option<Value<'a>> {
    let provider = call.text(0)?;
    let wanted = call.range(1)?;
    let roots = call.module().roots();
    let fits = |root: &Module<'a>| {
        root.locked(&provider).and_then(|locked| locked.and(&root.admitted(&provider)).satisfies(&wanted))
    };
    answer(!roots.is_empty() && roots.iter().all(|root| fits(root) == Some(true)))
}

fn version_files_outside<'a>(call: &Arguments<'_, 'a>) -> Option<Value<'a>> {
    let (module, wanted) = (call.module(), call.range(0)?);
    let mut folders = module.roots();
    if let Some(scope) = call.site.scope {
        folders.extend(module.units_reading(scope.document()).iter().map(|unit| unit.folder));
    }
    let mut paths = BTreeSet::new();
    for file in folders.into_iter().flat_map(Module::version_files) {
        if file.versions.satisfies(&wanted) == Some(false) {
            paths.insert(file.path);
        }
    }
    Some(Value::List(paths.into_iter().map(Value::Text).collect()))
}

fn address(call: &Arguments<'_, '_>) -> Option<Address> {
    let code = call.written(0)?;
    Address::parse(
        &Filler { holes: &call.holes_in(code), is_never_null: &|_| false }.expression(code, Slot::VALUE).ok()?,
    )
}

fn is_declared(module: Module<'_>, address: &Address) -> bool {
    let is_for_test = || {
        let mut tests = module.test_blocks().into_iter();
        tests.any(|test| test.name() == "variable" && test.label(0) == address.name)
            || !module.test_references(address).is_empty()
    };
    module.declaration(address).is_some()
        || !module.unread_code_using(address).is_empty()
        || (address.kind == AddressKind::Variable && is_for_test())
}

/// Whether something that the same file does not also set has nearly this name.
fn is_misspelt(call: &Arguments<'_, '_>, address: &Address) -> bool {
    let file = call.site.scope.filter(|scope| scope.kind() == Kind::File);
    let is_set_too = |name: &str| file.is_some_and(|file| block::named(file, name).next().is_some());
    let plain = |name: &str| name.to_lowercase().replace('-', "_");
    let others =
        call.module().declared().map(|(other, _)| other).filter(|other| other.kind == address.kind && other != address);
    text::nearest(
        &plain(&address.name),
        others.filter(|other| !is_set_too(&other.name)).map(|other| plain(&other.name)),
    )
    .is_some()
}
