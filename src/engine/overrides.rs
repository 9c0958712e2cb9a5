//! Keeps a rule from taking an item out of only some of the files that set it.
//!
//! ```hcl
//! acl = "public-read"    # main.tf
//! acl = null             # override.tf: deleting only this one would make the bucket public
//! ```

use super::context::{Match, RuleContext};
use super::select::Candidate;
use crate::codemod::rule::{Action, Rule};
use crate::pattern::Holes;
use crate::reason::{Refusal, reason};
use crate::syntax::{Document, Node};
use crate::terraform::{Module, block};
use crate::verbs::{FixBuilder, Site, Subject, Verb};

/// The nested blocks whose settings an override merges. Any other it replaces as a whole.
const MERGED: [&str; 2] = ["lifecycle", "required_providers"];

impl<'a> RuleContext<'a> {
    /// Refuses to delete or rename an item unless the rule does so wherever else that item is set too.
    /// `candidates` gives the rule's candidates in some documents.
    pub(super) fn check_overrides(
        self,
        fix: &mut FixBuilder<'a>,
        rule: &'a Rule,
        site: &Site<'a>,
        found: &Match<'a>,
        candidates: &dyn Fn(&[&'a Document]) -> Vec<Candidate<'a>>,
    ) -> Result<(), Refusal> {
        let Action::Verb(verb) = &rule.action else { return Ok(()) };
        let deletes = match &**verb {
            Verb::Delete => true,
            Verb::Replace(template) => template.is_empty(),
            _ => return Ok(()),
        };
        let Some(item) = selected_item(site).filter(|_| found.refusal.is_none()) else { return Ok(()) };
        // What is overridden has no effect, so it may go by itself if nothing is made of its value.
        let only_deletes = deletes && rule.then.is_empty() && rule.first.is_empty() && rule.steps.rules.is_empty();
        let others = counterparts(site.module, item, only_deletes);
        if others.is_empty() || !takes_away(fix, verb, site, &found.holes, item)? {
            return Ok(());
        }
        for other in others {
            let mut is_changed_too = false;
            for Candidate { site, holes } in candidates(&[other.document()]) {
                let Some(site) = site.refreshed().filter(|site| selected_item(site) == Some(other)) else { continue };
                let candidate = Candidate { site, holes };
                for found in self.matches(rule, &candidate).into_iter().filter(|found| found.refusal.is_none()) {
                    // The two fixes must be made or held together.
                    takes_away(fix, verb, &candidate.site, &found.holes, other)?;
                    for assumption in found.assumptions {
                        fix.assume(assumption);
                    }
                    is_changed_too = true;
                }
            }
            if !is_changed_too {
                return Err(reason!(
                    "`",
                    block::item_name(item),
                    "` is also set at ",
                    other,
                    ", and one overrides the other; merge the two first"
                ));
            }
        }
        Ok(())
    }
}

fn selected_item<'a>(site: &Site<'a>) -> Option<Node<'a>> {
    match site.subject {
        Subject::Match(node) => Some(node).filter(|node| node.kind().is_item()),
        Subject::Scope => site.scope?.ancestors().find(|node| node.kind().is_item()),
        // The verbs go through all the parts of the block themselves.
        Subject::Item(..) => None,
    }
}

/// The items that `item` overrides and, unless `only_earlier`, those that override it.
fn counterparts<'a>(module: Module<'a>, item: Node<'a>, only_earlier: bool) -> Vec<Node<'a>> {
    let top = item.top();
    let path = block::path_of(item);
    let is_merged = path.first().is_some_and(|name| MERGED.contains(&name.as_str()));
    if path.is_empty() || path.len() > 1 + usize::from(is_merged) {
        return Vec::new();
    }
    let parts = if top.name() == "terraform" { module.blocks("terraform").collect() } else { module.parts(top) };
    let mut found = Vec::new();
    for part in parts {
        if part == top && only_earlier {
            break;
        }
        if part != top && (module.is_override(part.document()) || module.is_override(top.document())) {
            found.extend(block::find(part, &path));
        }
    }
    if is_merged && path.len() == 1 {
        found.retain(|other| block::items(*other).any(|setting| block::named(item, setting.name()).next().is_some()));
    }
    found
}

/// Tries the verb, and tells whether the block of `item` is then left with fewer items of that name.
fn takes_away<'a>(
    fix: &mut FixBuilder<'a>,
    verb: &'a Verb,
    site: &Site<'a>,
    holes: &Holes<'a>,
    item: Node<'a>,
) -> Result<bool, Refusal> {
    let path = block::path_of(item);
    let before = block::find(item.top(), &path).len();
    let savepoint = fix.overlay.savepoint();
    let outcome = verb.apply(fix, site, holes);
    let after = fix.overlay.refresh(item.top()).map_or(0, |top| block::find(top, &path).len());
    fix.overlay.roll_back(savepoint);
    outcome.map(|_| after < before)
}
