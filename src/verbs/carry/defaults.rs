//! Writes down the old defaults that a call relied on.

use std::collections::BTreeMap;

use super::fit::Fit;
use super::{Carrier, MAX_NAMED, guess};
use crate::reason::{Reason, Refusal, reason};
use crate::syntax::edit::{self, Additions};
use crate::syntax::{self, Kind, Node};
use crate::terraform::usages::unit_input;
use crate::terraform::{Partial, Usage, block};
use crate::verbs::builder::Edits;
use crate::verbs::rename::UserKind;

/// An argument to add.
pub(super) struct OldDefault<'a> {
    /// The call's block, or the file of a unit.
    home: Node<'a>,
    text: String,
}

impl<'a> Carrier<'_, 'a> {
    /// The call's block, or the files of those units, that do not set an input.
    fn lacking(&mut self, name: &str) -> Vec<Node<'a>> {
        let mut all: Vec<(Node<'a>, Partial<Usage<'a>>)> = Vec::new();
        match &self.user.kind {
            UserKind::Units(units) => {
                for unit in units {
                    all.push((unit.config.document.root(), unit_input(std::slice::from_ref(unit), name)));
                }
            }
            UserKind::Call | UserKind::Component => all.push((self.user.block, self.user.input(name))),
        }
        let mut homes = Vec::new();
        for (home, usages) in all {
            if self.seen(usages).is_empty() {
                homes.push(home);
            }
        }
        homes
    }

    pub(super) fn is_ever_unset(&mut self, name: &str) -> bool {
        !self.lacking(name).is_empty()
    }

    pub(super) fn relied_on(&mut self) -> Vec<OldDefault<'a>> {
        let mut defaults = Vec::new();
        for (name, change) in self.changes.inputs.iter().filter(|(_, change)| !change.removed) {
            let Some(was) = &change.was else { continue };
            let new = change.rename.as_ref().unwrap_or(name);
            let value = self.fix.overlay.fragment(was).filter(|_| !change.by_hand && syntax::is_identifier(new));
            // An input that is required now gets a finding of its own.
            if value.is_none() && self.changes.required.contains(new) {
                continue;
            }
            for home in self.lacking(name) {
                if !value.is_some_and(|value| Fit::new(self.fix, self.user.module, name, change).takes_as_it_is(value))
                {
                    let message = format!("the default of `{new}` is no longer {was}; give the value that you want");
                    self.fix.leave(self.user.block, message);
                    continue;
                }
                if change.guessed {
                    self.fix.assume(guess(name, new));
                }
                defaults.push(OldDefault { home, text: format!("{new} = {was}") });
            }
        }
        defaults
    }

    /// These may well be what the provider did anyway, so they do not hold the pin.
    pub(super) fn note_new_settings(&mut self) {
        let mut settings = Vec::new();
        for path in &self.changes.new_settings {
            let is_in_effect = match path.split_once('.') {
                Some((input, _)) => !self.setters(input).is_empty(),
                None => self.is_ever_unset(path),
            };
            if is_in_effect {
                settings.push(format!("`{path}`"));
            }
        }
        if !settings.is_empty() {
            let listed = Reason::list_up_to(MAX_NAMED, settings);
            self.fix.note(reason!("the new release adds settings whose defaults may show in the plan: ", listed));
        }
    }

    pub(super) fn write_defaults(&mut self, defaults: Vec<OldDefault<'a>>) -> Result<(), Refusal> {
        let mut by_home: BTreeMap<_, Vec<_>> = BTreeMap::new();
        for default in defaults {
            by_home.entry((default.home.document().path(), default.home.index())).or_default().push(default);
        }
        for group in by_home.into_values() {
            let home = self.fix.fresh(group[0].home)?;
            let mut attributes: Vec<_> = group.into_iter().map(|default| default.text).collect();
            attributes.sort();
            attributes.dedup();
            let container = match (&self.user.kind, block::attribute(home, "inputs")) {
                (UserKind::Call, _) => block::container(home),
                (_, None) => {
                    attributes = vec![format!("inputs = {{\n{}\n}}", attributes.join("\n"))];
                    block::container(home)
                }
                (_, Some(inputs)) => Some(inputs).filter(|inputs| inputs.kind() == Kind::Object),
            };
            let Some(container) = container else {
                let message = format!(
                    "some defaults have changed; add these to the inputs to keep them: {}",
                    attributes.join(", ")
                );
                self.fix.leave(block::named(home, "inputs").next().unwrap_or(self.user.block), message);
                continue;
            };
            let additions = match container.kind() {
                Kind::File => Additions { blocks: attributes, ..Additions::default() },
                _ => Additions { attributes, ..Additions::default() },
            };
            let mut edits = Edits::default();
            edits.add(container, edit::add(container, additions));
            self.apply(edits)?;
        }
        Ok(())
    }
}
