//! The keys of tfvars files.

use super::{Usage, UsageKind, Usages, add_keys};
use crate::reason::reason;
use crate::syntax::Node;
use crate::terraform::tfvars::Ownership;
use crate::terraform::{Cause, Module, block};

pub(super) fn variable<'a>(module: Module<'a>, name: &str, found: &mut Usages<'a>) {
    let tested = keys_for_tests(module, name);
    let mut keys = module.assignments(name);
    for TestedKey { key, taker } in &tested {
        if *taker == module && !keys.contains(key) {
            keys.push(*key);
        }
    }
    for &node in &keys {
        let has_rival = tested
            .iter()
            .any(|other| other.key == node && other.taker != module && other.taker.variable(name).is_some());
        let kind = if has_rival {
            UsageKind::Shared(reason!(
                "the value at ",
                node,
                " is for this module and, in a test, for another; give each module its own first"
            ))
        } else {
            UsageKind::ValueFile
        };
        found.push(Usage { module, node, kind });
    }
    for document in module.unclaimed_tfvars(name) {
        let Some(key) = block::named(document.root(), name).next().filter(|key| !keys.contains(key)) else { continue };
        match module.ownership(document, name) {
            Ownership::Own => add_keys(module, document.root(), name, &UsageKind::ValueFile, found),
            Ownership::Uncertain => {
                found.lose_sight(
                    Cause::UncertainOwner,
                    reason!("the file that sets `{name}` at ", key, " is not for this module"),
                );
            }
            Ownership::Others => {}
        }
    }
}

/// A key of a file that `terraform test` loads, and one module that gets it.
struct TestedKey<'a> {
    key: Node<'a>,
    taker: Module<'a>,
}

fn keys_for_tests<'a>(module: Module<'a>, name: &str) -> Vec<TestedKey<'a>> {
    let mut found = Vec::new();
    for file in module.test_files() {
        for key in file.value_files().into_iter().flat_map(|document| block::named(document.root(), name)) {
            let takers = file.modules_without(name).into_iter().chain([file.owner]);
            found.extend(takers.map(|taker| TestedKey { key, taker }));
        }
    }
    found
}
