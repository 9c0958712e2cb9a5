//! One repository may be run under several configuration files. It is still reported, and written, once.

use crate::finding::Outcome;

/// `later` was worked out on top of the changes of `earlier`.
pub(super) fn merged(earlier: Option<Outcome>, later: Outcome) -> Outcome {
    let Some(mut all) = earlier else { return later };
    for mut change in later.changes {
        for (stage, _) in &mut change.steps {
            *stage += all.stages.len();
        }
        match all.changes.binary_search_by(|other| other.path.cmp(&change.path)) {
            Ok(index) => {
                all.changes[index].after = change.after;
                all.changes[index].steps.extend(change.steps);
            }
            Err(index) => all.changes.insert(index, change),
        }
    }
    all.changes.retain(|change| change.before.as_ref() != Some(&change.after));
    all.stages.extend(later.stages);
    all.idle.retain(|codemod| later.idle.contains(codemod));
    for unmet in later.unmet_versions {
        if !all.unmet_versions.iter().any(|known| known.codemod == unmet.codemod && known.needed == unmet.needed) {
            all.unmet_versions.push(unmet);
        }
    }
    all.explanations.extend(later.explanations);
    all.findings.extend(later.findings);
    all.findings.sort_by(|one, other| (&one.location, &one.codemod).cmp(&(&other.location, &other.codemod)));
    all.findings.dedup();
    all.failures.extend(later.failures);
    all.failures.sort();
    all.failures.dedup();
    all
}
