//! Constraints that no version satisfies.

use std::collections::BTreeSet;

use crate::reason::{Reason, reason};
use crate::terraform::{FolderId, Module, Range, TERRAFORM};

/// A provider, or Terraform itself, of which `init` can find no version.
pub(crate) struct VersionConflict {
    pub provider: String,
    /// The modules that constrain it.
    pub modules: Vec<FolderId>,
    pub message: Reason,
}

/// One version of each provider must suit a root and every module that it calls.
pub(crate) fn version_conflicts(root: Module<'_>) -> Vec<VersionConflict> {
    let modules = root.transitive_callees();
    let mut providers = BTreeSet::from([TERRAFORM.to_owned()]);
    for module in &modules {
        let names = module.requirements().into_iter().map(|entry| entry.name());
        providers.extend(
            names
                .chain(module.blocks_with("provider", "version").map(|block| block.label(0)))
                .map(|name| module.provider_source(name)),
        );
    }
    let mut conflicts = Vec::new();
    for provider in providers {
        if !modules.iter().fold(Range::any(), |all, module| all.and(&module.own_range(&provider))).is_empty() {
            continue;
        }
        let constraining: Vec<_> = modules.iter().filter(|module| !module.constraints(&provider).is_empty()).collect();
        let at_odds =
            at_odds(&modules, &provider).unwrap_or_else(|| constraining.iter().map(|module| **module).collect());
        let places = Reason::list(at_odds.iter().flat_map(|module| module.constraints(&provider)));
        conflicts.push(VersionConflict {
            message: reason!("no version of {provider} suits the constraints at ", places),
            modules: constraining.iter().map(|module| module.id).collect(),
            provider,
        });
    }
    conflicts
}

/// One module or two that leave no version by themselves, so that a message need not name all the others.
fn at_odds<'a>(modules: &[Module<'a>], provider: &str) -> Option<Vec<Module<'a>>> {
    let ranges: Vec<_> = modules.iter().map(|module| module.own_range(provider)).collect();
    for (index, (module, range)) in modules.iter().zip(&ranges).enumerate() {
        if range.is_empty() {
            return Some(vec![*module]);
        }
        if let Some(earlier) = ranges[..index].iter().position(|earlier| earlier.and(range).is_empty()) {
            return Some(vec![modules[earlier], *module]);
        }
    }
    None
}
