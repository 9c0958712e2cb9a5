//! The inputs that Terragrunt units give the modules that they run.

use super::unit_keys::add_key;
use super::{Usage, UsageKind, Usages};
use crate::reason::reason;
use crate::syntax::{Kind, Node};
use crate::terraform::terragrunt::{Config, Entry, Term, Unit};
use crate::terraform::{Cause, Module, block};
use crate::text;

/// Functions whose result may have any key.
const OUT_OF_SIGHT: [&str; 2] = ["run_cmd", "get_env"];

/// The uses of an input by units that run the same module, which need not be in sight.
pub(crate) fn unit_input<'a>(units: &[Unit<'a>], name: &str) -> Usages<'a> {
    let mut found = Usages::default();
    add_inputs(units, name, &mut found);
    found
}

pub(super) fn variable<'a>(module: Module<'a>, name: &str, found: &mut Usages<'a>) {
    let units = module.units();
    add_inputs(&units, name, found);
    let sets_it = |unit: &Unit<'a>| !keys_of(unit, name).is_empty();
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
                    ", which runs another module"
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
    for Entry { key, .. } in unit.extra_arguments() {
        let sets_it = |node: &Node<'a>| {
            let text = node.string().unwrap_or_default();
            text == format!("TF_VAR_{name}")
                || text.trim_start_matches("-var").trim_start_matches(['=', ' ']).starts_with(&format!("{name}="))
        };
        if let Some(node) = key.descendants().find(sets_it) {
            found.lose_sight(Cause::Opaque, reason!("you change the name `{name}` in the extra arguments at ", node));
        }
    }
    for term in unit.inputs() {
        if let Term::Code(code, config) = term
            && code.kind() != Kind::Null
            && may_give(unit, &config, code, name, known)
        {
            found.lose_sight(Cause::Opaque, reason!("the computed inputs at ", code, " have no `{name}`"));
        }
    }
}

/// Whether inputs that cannot be followed may have a key. They can get it only from where its name is written.
fn may_give<'a>(unit: &Unit<'a>, config: &Config<'a>, code: Node<'a>, name: &str, known: &[Node<'a>]) -> bool {
    let is_hidden = |node: Node<'a>| {
        node.name() == "outputs"
            || node.text() == "values"
            || node.function().is_some_and(|name| OUT_OF_SIGHT.contains(&name))
    };
    // `get_env` in a path only chooses among files.
    let is_in_path = |node: Node<'a>| node.ancestors().skip(1).any(reads_file);
    if code.descendants().any(|node| is_hidden(node) && !is_in_path(node)) {
        return true;
    }
    let is_key = |node: Node<'a>| node.kind() == Kind::Attribute && node.name() == name && !known.contains(&node);
    let reads_only_files = code.descendants().all(|node| node.kind() != Kind::Variable || is_in_path(node));
    if reads_only_files {
        return code.descendants().any(|node| is_key(node) || reads_word(config, node, name));
    }
    let has_name = |config: &Config<'a>| {
        config.document.root().descendants().any(|node| is_key(node) || reads_word(config, node, name))
    };
    unit.all_configs().iter().any(has_name)
}

fn reads_file(node: Node<'_>) -> bool {
    matches!(node.function(), Some("file" | "templatefile" | "sops_decrypt_file" | "read_tfvars_file"))
}

fn reads_word<'a>(config: &Config<'a>, node: Node<'a>, word: &str) -> bool {
    let Some(path) = node.as_call().filter(|_| reads_file(node)).and_then(|call| call.argument(0)) else {
        return false;
    };
    config.texts_read(path).iter().any(|text| text.as_ref().is_none_or(|text| text::has_word(text, word)))
}
