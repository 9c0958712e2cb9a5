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
        let places = Reason::list(constraining.iter().flat_map(|module| module.constraints(&provider)));
        conflicts.push(VersionConflict {
            message: reason!("no version of {provider} suits the constraints at ", places),
            modules: constraining.iter().map(|module| module.id).collect(),
            provider,
        });
    }
    conflicts
}
