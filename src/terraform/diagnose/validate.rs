//! The mistakes of a module, for a person to read.
//!
//! The second opinion compares a module before and after a fix, so it can bear a mistake that is only apparent. A report
//! cannot. This leaves out all that Terraform would accept if the module were run in another way than by itself.

use super::{Diagnostic, Mistake, check_all_but_cycles, hints, installed, version_conflicts};
use crate::terraform::{Constraint, FileKind, Module, TERRAFORM, paths};

pub(crate) fn validate(module: Module<'_>) -> Vec<Diagnostic> {
    let mut checker = check_all_but_cycles(module);
    checker.check_cycles();
    for top in module.documents().flat_map(|document| document.root().children()) {
        checker.check_grammar(top);
    }
    let mut found = checker.found;
    found.extend(installed::check_remote_calls(module));
    found.extend(unsatisfiable_constraints(module));
    found.retain_mut(|diagnostic| is_certain(module, diagnostic));
    for Diagnostic { mistake, notes, .. } in &mut found {
        if let Mistake::Undeclared(address) = mistake {
            notes.extend(hints::other_address(module, address));
        }
    }
    found
}

fn unsatisfiable_constraints(module: Module<'_>) -> Vec<Diagnostic> {
    if !module.is_applied() {
        return Vec::new();
    }
    let mut found = Vec::new();
    for mut conflict in version_conflicts(module) {
        let Some(place) = conflict.message.places_mut().next().cloned() else { continue };
        found.push(Diagnostic { mistake: Mistake::Versions, place, message: conflict.message, notes: Vec::new() });
    }
    found
}

fn is_certain(module: Module<'_>, diagnostic: &mut Diagnostic) -> bool {
    // Terragrunt may write its code over a file of the module, or only for some units.
    let is_generated = |path: &str| FileKind::of(paths::name(path)) != Some(FileKind::Configuration);
    let involves_generated =
        is_generated(&diagnostic.place.path) || diagnostic.message.places_mut().any(|place| is_generated(&place.path));
    if involves_generated {
        return false;
    }
    match &diagnostic.mistake {
        Mistake::Grammar => admits(module, ">= 0.12"),
        Mistake::Obsolete => admits(module, ">= 0.15"),
        _ if !module.is_whole() => false,
        Mistake::Undeclared(address) => !module.may_declare_unseen(address),
        Mistake::MissingBase => module.unread_code_with(&[]).is_empty(),
        Mistake::UnknownOutput
        | Mistake::UnknownArgument
        | Mistake::MissingArgument
        | Mistake::DanglingSource
        | Mistake::Duplicate
        | Mistake::Versions => true,
        // Older releases let these pass.
        Mistake::Misplaced
        | Mistake::InvalidReference
        | Mistake::Provider
        | Mistake::Cycle
        | Mistake::Sensitive
        | Mistake::Ephemeral
        | Mistake::Record => admits(module, ">= 1.0"),
        // A caller in another repository would set these right.
        Mistake::OnlyInRoot => module.is_surely_root() && admits(module, ">= 1.0"),
        Mistake::UntypedSet => false,
    }
}

fn admits(module: Module<'_>, versions: &str) -> bool {
    Constraint::parse(versions).is_some_and(|wanted| module.admitted(TERRAFORM).satisfies(&wanted.range()) != Some(false))
}
