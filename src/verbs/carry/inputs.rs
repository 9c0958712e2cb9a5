//! Renames and drops the arguments of a call. All are renamed at once, since a name may stay and change its meaning.

use std::collections::BTreeSet;

use super::Carrier;
use super::arguments::Arguments;
use super::fields::Field;
use super::fit::{Fit, may_be_null};
use crate::pattern::{self, Nothing, literal};
use crate::reason::{Refusal, reason};
use crate::syntax::{Node, edit};
use crate::terraform::changes::InputChange;
use crate::terraform::{Address, AddressKind};
use crate::verbs::builder::Edits;
use crate::verbs::rename::UserKind;

impl<'a> Carrier<'_, 'a> {
    pub(super) fn carry_inputs(&mut self) -> Result<(), Refusal> {
        let defaults = self.relied_on();
        self.check_units();
        let mut edits = Edits::default();
        let mut dropped = Vec::new();
        let mut fields = Vec::new();
        let mut values = BTreeSet::new();
        for (name, change) in &self.changes.inputs {
            let setters = self.setters(name);
            for setter in &setters {
                if change.removed {
                    dropped.extend(self.droppable(name, change, *setter));
                } else if let Some(value) = setter.value()
                    && values.insert((value.document().path(), value.index()))
                {
                    self.check_meaning(name, change, *setter);
                    // Terragrunt may merge the objects that several files give.
                    let is_partial = setters.len() > 1 && matches!(self.user.kind, UserKind::Units(_));
                    Fit::new(self.fix, self.user.module, name, change).check(value, is_partial, &mut edits);
                }
            }
            let Some(new) = change.rename.as_ref().filter(|_| !setters.is_empty()) else { continue };
            if let Some((object, key)) = new.split_once('.') {
                fields.extend(setters.into_iter().map(|setter| Field { setter, old: name, object, key }));
            } else if let Some(taken) = self.setters(new).first()
                && !self.is_vacated(new)
            {
                self.fix.leave(
                    setters[0],
                    reason!("`{name}` is now `{new}`, which is set at ", *taken, " already; keep one of the two"),
                );
            } else {
                let usages = self.seen(self.user.input(name));
                edits.append(self.renamed(usages, name, Address::named(AddressKind::Variable, new), change.guessed)?);
            }
        }
        edits.remove(&dropped, edit::delete);
        self.apply(edits)?;
        self.gather(fields)?;
        self.write_defaults(defaults)?;
        self.note_new_settings();
        for name in &self.changes.required {
            if self.is_ever_unset(name) {
                self.fix.leave(self.user.block, format!("the new release needs a value for `{name}`"));
            }
        }
        Ok(())
    }

    fn check_meaning(&mut self, name: &str, change: &InputChange, setter: Node<'a>) {
        if let Some(report) = &change.report {
            self.fix.leave(setter, format!("`{name}` has changed: {report}"));
        }
        if change.null_differs && setter.value().is_some_and(|value| may_be_null(self.user.module, value)) {
            self.fix.leave(
                setter,
                format!(
                    "this may be null, for which `{name}` comes to another value now; give the value that you want"
                ),
            );
        }
        for text in &change.validations {
            let condition = self.fix.overlay.fragment(text);
            if condition
                .is_some_and(|condition| pattern::evaluate(condition, &Arguments(&self.user)).truth() == Some(false))
            {
                self.fix.leave(setter, format!("this fails a new validation: {text}"));
            }
        }
        // Terragrunt passes inputs in the environment, where Terraform takes the text as it is only for a primitive type.
        if matches!(self.user.kind, UserKind::Units(_))
            && change.old_type.as_deref() == Some("string")
            && change.new_type.is_none()
        {
            self.fix.leave(
                setter,
                format!(
                    "`{name}` is no longer a string, so Terraform may read its text as HCL; check that it still fits"
                ),
            );
        }
    }

    /// A unit may pass inputs that the module lacks, and add code that reads the module's variables.
    fn check_units(&mut self) {
        let UserKind::Units(units) = &self.user.kind else { return };
        for (name, _) in self.changes.inputs.iter().filter(|(_, change)| change.removed || change.rename.is_some()) {
            if units.iter().any(|unit| unit.may_add_reader(name)) {
                self.fix.leave(
                    self.user.block,
                    format!("the new release has no `var.{name}`, which code that this unit adds to it reads"),
                );
            }
        }
        for name in &self.changes.added {
            if let Some(setter) = self.setters(name).first() {
                self.fix.assume(reason!(
                    "`{name}` at ",
                    *setter,
                    ", which the old release ignored, is meant for the new one"
                ));
            }
        }
    }

    fn is_vacated(&mut self, name: &str) -> bool {
        let Some(change) = self.changes.inputs.get(name) else { return false };
        change.rename.is_some()
            || (change.removed && self.setters(name).iter().all(|setter| self.had_no_effect(change, *setter)))
    }

    fn had_no_effect(&self, change: &InputChange, setter: Node<'a>) -> bool {
        let default = change.was.as_ref().and_then(|was| self.fix.overlay.fragment(was));
        let is_default = |(given, default): (Node<'a>, Node<'a>)| {
            pattern::same(given, default)
                || pattern::equal(&self.user.module.constant(given), &literal(default), &Nothing) == Some(true)
        };
        change.drop || setter.value().zip(default).is_some_and(is_default)
    }

    fn droppable(&mut self, name: &str, change: &InputChange, setter: Node<'a>) -> Option<Node<'a>> {
        if !self.had_no_effect(change, setter) {
            self.fix.leave(setter, format!("the new release has no input `{name}`"));
            return None;
        }
        // Terragrunt passes over an input that the module lacks, so one that serves something else too can stay.
        (!self.is_shared(name)).then_some(setter)
    }
}
