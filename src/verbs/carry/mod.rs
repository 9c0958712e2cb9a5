//! `carry`: takes a call over the changes between two releases of its module.
//!
//! What it cannot do is no refusal. It is left over, which keeps the pin in a safe run, and is a finding with `--unsafe`.

mod arguments;
mod defaults;
mod fields;
mod fit;
mod inputs;
mod resources;

use std::collections::BTreeMap;

use super::builder::Edits;
use super::rename::{User, rename_seen};
use super::{FixBuilder, Site, bump};
use crate::pattern::Value;
use crate::reason::{Reason, Refusal, reason};
use crate::syntax::{self, Node};
use crate::terraform::changes::{ModuleChanges, NameChange};
use crate::terraform::{Address, AddressKind, Constraint, Partial, TERRAFORM, Usage, UsageKind, paths};

/// One place out of sight may hide any of hundreds of names, so only the first few are told.
const MAX_UNSEEN: usize = 3;
/// A person must check each resource or setting, so more are named than in other lists.
const MAX_NAMED: usize = 20;

pub(super) fn carry<'a>(fix: &mut FixBuilder<'a>, site: &Site<'a>, all: &Value<'a>) -> Result<(), Refusal> {
    let block = site.block()?;
    let folder = bump::pin_of(site.module, block).ok_or("this block has no remote source")?.folder;
    let Some(own) = all.field(paths::shown(&folder)) else {
        fix.leave(
            block,
            reason!("nothing is known of the changes to `", paths::shown(&folder), "`; check this call by hand"),
        );
        return Ok(());
    };
    let changes: ModuleChanges =
        serde_json::from_value(own.to_json()).map_err(|error| reason!("the changes are not valid: {error}"))?;
    if changes.folder.removed {
        return Err(reason!(
            "the new release has no module in `{folder}`, and none that is like it; see its upgrade guide"
        ));
    }
    let Ok(user) = User::at(site) else {
        let changes_interface =
            !(changes.inputs.is_empty() && changes.outputs.is_empty() && changes.required.is_empty());
        if changes_interface || !changes.resources.is_empty() || changes.folder.rename.is_some() {
            fix.leave(
                block,
                "the module has changed, and tfmod cannot carry this kind of block over; change it by hand",
            );
        }
        return Ok(());
    };
    let mut carrier = Carrier { fix, user, changes: &changes, unseen: 0 };
    for report in &changes.report {
        carrier.fix.leave(block, report.clone());
    }
    carrier.check_needs();
    let moves = carrier.check_resources();
    carrier.carry_inputs()?;
    carrier.carry_outputs()?;
    carrier.record(&moves)?;
    if let Some(new) = &changes.folder.rename {
        if changes.folder.guessed {
            fix.assume(format!("the module in `{folder}` is now the one in `{new}`"));
        }
        bump::move_to_folder(fix, &site.refreshed().ok_or("the call is gone")?, &folder, new)?;
    }
    Ok(())
}

struct Carrier<'c, 'a> {
    fix: &'c mut FixBuilder<'a>,
    user: User<'a>,
    changes: &'c ModuleChanges,
    /// How many places out of sight have been met.
    unseen: usize,
}

impl<'a> Carrier<'_, 'a> {
    fn seen(&mut self, usages: Partial<Usage<'a>>) -> Vec<Usage<'a>> {
        usages.seen(|unseen| {
            self.unseen += 1;
            if self.unseen <= MAX_UNSEEN {
                self.fix.assume(unseen.assumption);
            }
        })
    }

    /// The attributes that set an input.
    fn setters(&mut self, name: &str) -> Vec<Node<'a>> {
        let usages = self.seen(self.user.input(name));
        usages.into_iter().map(|usage| usage.node).filter(|node| node.value().is_some()).collect()
    }

    /// Whether what sets an input serves something else too.
    fn is_shared(&mut self, name: &str) -> bool {
        self.seen(self.user.input(name))
            .iter()
            .any(|usage| matches!(usage.kind, UsageKind::Shared(_) | UsageKind::KeyRead(_)))
    }

    /// Makes edits, after which the user's block is another node.
    fn apply(&mut self, edits: Edits<'a>) -> Result<(), Refusal> {
        self.fix.apply(edits)?;
        self.user = User::at(&Site::of_scope(self.user.module, self.fix.fresh(self.user.block)?))?;
        Ok(())
    }

    fn check_needs(&mut self) {
        let module = self.user.module;
        for (provider, text) in &self.changes.requires {
            let Some(constraint) = Constraint::parse(text) else { continue };
            let wanted = if provider == TERRAFORM { constraint.range_of_terraform() } else { constraint.range() };
            let planned = if module.is_module() { module.planned_with() } else { vec![module] };
            let mut obstacles = Vec::new();
            for written in planned.iter().flat_map(|other| other.constraints(provider)) {
                let own = written.string().and_then(|own| Some(Constraint::parse(&own)?.range()));
                if own.is_some_and(|own| own.and(&wanted).is_empty()) {
                    obstacles.push(written);
                }
            }
            if !obstacles.is_empty() {
                let message = reason!(
                    "the new release needs {provider} {text}, which is ruled out at ",
                    Reason::list(obstacles),
                    "; upgrade that first"
                );
                self.fix.leave(self.user.block, message);
            } else if planned
                .iter()
                .any(|root| root.locked(provider).is_some_and(|locked| locked.and(&wanted).is_empty()))
            {
                self.fix.leave(self.user.block, format!("the new release needs {provider} {text}, and the lock file has an older one; upgrade that first"));
            }
        }
    }

    fn carry_outputs(&mut self) -> Result<(), Refusal> {
        let mut edits = Edits::default();
        for (name, NameChange { rename, guessed, removed, report, .. }) in &self.changes.outputs {
            let usages = self.seen(self.user.output(name));
            let gone = removed.then(|| format!("the new release has no output `{name}`"));
            if let Some(message) =
                gone.or(report.as_ref().map(|report| format!("the output `{name}` has changed: {report}")))
            {
                for usage in usages.iter().filter(|usage| matches!(usage.kind, UsageKind::OutputRead(_))) {
                    self.fix.leave(usage.node, message.clone());
                }
            }
            if let Some(new) = rename.as_ref().filter(|_| !removed) {
                edits.append(self.renamed(usages, name, Address::named(AddressKind::Output, new), *guessed)?);
            }
        }
        self.apply(edits)
    }

    /// The edits that give these uses a new name. Where one cannot take it, all are left over.
    fn renamed(
        &mut self,
        usages: Vec<Usage<'a>>,
        old: &str,
        new: Address,
        is_guessed: bool,
    ) -> Result<Edits<'a>, Refusal> {
        if !syntax::is_identifier(&new.name) {
            return Err(reason!("the new name for `{old}` is not a valid name"));
        }
        let mut edits = Edits::default();
        let Some(first) = usages.first().map(|usage| usage.node) else { return Ok(edits) };
        if let Err(obstacle) = rename_seen(self.fix, &mut edits, usages, &new) {
            self.fix.leave(first, reason!("`{old}` is now `", new.name, "`, but ", obstacle));
            return Ok(Edits::default());
        }
        if is_guessed {
            self.fix.assume(guess(old, &new.name));
        }
        Ok(edits)
    }
}

fn guess(old: &str, new: &str) -> String {
    format!("the new `{new}` is what `{old}` was")
}

/// The entries of a map whose keys are paths inside `path`, each without that start.
fn below<'m, T>(map: &'m BTreeMap<String, T>, path: &'m str) -> impl Iterator<Item = (&'m str, &'m T)> {
    map.iter().filter_map(move |(inner, value)| Some((within(inner, path)?, value)))
}

fn within<'p>(inner: &'p str, path: &str) -> Option<&'p str> {
    if path.is_empty() { Some(inner) } else { inner.strip_prefix(path)?.strip_prefix('.') }
}
