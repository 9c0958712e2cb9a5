//! The names that Terragrunt units put on Terraform's command line, and into the commands of their hooks.
//!
//! ```hcl
//! extra_arguments "one" { arguments = ["-target=aws_sqs_queue.jobs", "-var", "size=1"] }
//! after_hook "show"     { execute   = ["terraform", "output", "-raw", "url"] }
//! ```
//!
//! These are not rewritten, so each holds a fix back.

use super::Usages;
use crate::reason::reason;
use crate::syntax::Node;
use crate::terraform::terragrunt::{Entry, Unit};
use crate::terraform::{Address, AddressKind, Cause, Module};
use crate::text;

const VARIABLE_PREFIX: &str = "TF_VAR_";

pub(super) fn variable<'a>(unit: &Unit<'a>, name: &str, found: &mut Usages<'a>) {
    let in_environment = format!("{VARIABLE_PREFIX}{name}");
    let assignment = format!("{name}=");
    for Entry { key, config } in unit.extra_arguments() {
        let Some(material) = key.value().map(|value| config.material(value)) else { continue };
        let mut is_set = false;
        for text in material.literals.iter().filter_map(|literal| literal.string()) {
            let argument = text.trim_start_matches("-var").trim_start_matches(['=', ' ']);
            // As in `"TF_VAR_${name}"` and `"-var=${name}=${value}"`.
            let has_computed_name = text == VARIABLE_PREFIX || argument.is_empty() || argument == "%s=%s";
            is_set |= text == in_environment || argument.starts_with(&assignment);
            is_set |= has_computed_name && !text.is_empty() && material.may_have(name, &[]);
        }
        if is_set {
            found.lose_sight(Cause::Opaque, reason!("the extra arguments at ", key, " do not set `{name}`"));
        }
    }
    for path in unit.unread_value_files_with(name) {
        found.lose_sight(
            Cause::Opaque,
            reason!("the var file ", text::escape_controls(&path), " does not set `{name}`"),
        );
    }
}

/// For a resource, a module call or an output.
pub(super) fn address<'a>(module: Module<'a>, address: &Address, found: &mut Usages<'a>) {
    let is_output = address.kind == AddressKind::Output;
    let reference = address.reference();
    let roots = if is_output { vec![module] } else { module.transitive_callers() };
    for Entry { key, config } in roots.into_iter().flat_map(Module::readable_units).flat_map(|unit| unit.commands()) {
        let Some(material) = key.value().map(|value| config.material(value)) else { continue };
        let has = |name: &str| material.literals.iter().any(|literal| has_name(*literal, name));
        let is_named = if is_output { has("output") && has(&address.name) } else { has(&reference) };
        if is_named {
            found.lose_sight(Cause::Opaque, reason!("the command at ", key, " does not name `{address}`"));
        }
    }
}

fn has_name(literal: Node<'_>, name: &str) -> bool {
    let text = literal.text();
    let continues = |character: char| character.is_alphanumeric() || matches!(character, '_' | '-');
    text.match_indices(name)
        .any(|(start, _)| !text[..start].ends_with(continues) && !text[start + name.len()..].starts_with(continues))
}
