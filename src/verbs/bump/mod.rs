//! `bump`: raises a module's pin, or the constraint on a provider or on Terraform.

mod constraint;
mod pin;

pub(super) use constraint::{constraint_of, guarantee_terraform, problem, provider};
pub(super) use pin::move_to_folder;
pub(super) use pin::{GitNames, module};
pub(crate) use pin::{Pin, comes_from, is_behind, pin_of};

use super::builder::Edits;
use crate::reason::{Reason, Refusal, reason};
use crate::syntax::{Kind, Node};
use crate::terraform::{Constraint, Version};

/// The edits that raise a version, and what goes with them.
#[derive(Default)]
struct Raise<'a> {
    edits: Edits<'a>,
    assumption: Option<Reason>,
    /// Whether the user has consented to raising a written upper limit.
    lifts_limits: bool,
    note: Option<String>,
}

impl<'a> Raise<'a> {
    /// Raises a constraint so that it rules out all below `to`. One that has too few numbers for that gains some.
    ///
    /// ```hcl
    /// required_version = ">= 1"     # ">= 1.10", where `constraint` would keep the precision and change nothing
    /// ```
    fn floor(&mut self, value: Node<'a>, to: &str) -> Result<(), Refusal> {
        let shortest = to.trim_end_matches(".0");
        let text = value.string().unwrap_or_default();
        let is_too_short = |bound: &&str| {
            bound.matches('.').count() < shortest.matches('.').count()
                && Version::parse(bound).is_some_and(|bound| Some(bound) < Version::parse(to))
        };
        match text.trim().strip_prefix(">=").map(str::trim).filter(is_too_short) {
            Some(bound) => self.edits.rename(value, &text.replace(bound, shortest)),
            None => self.constraint(value, to)?,
        }
        Ok(())
    }

    fn constraint(&mut self, value: Node<'a>, to: &str) -> Result<(), Refusal> {
        let value = value.peeled();
        let old = value.inside_quotes().of(value.document().text());
        let constraint = Constraint::parse(old)
            .filter(|_| value.kind() == Kind::String)
            .ok_or_else(|| reason!("the constraint at ", value, " is computed or not valid; raise it by hand"))?;
        let raised = constraint.raised(to).ok_or_else(|| {
            reason!("the constraint at ", value, " rules out {to} by name; remove that `!=`, or choose another version")
        })?;
        if Version::parse(to).is_some_and(|to| !to.is_release()) && !constraint.is_exact() && raised.text != old {
            self.assumption =
                Some(reason!("you accept an exact pin at ", value, ", since no other constraint admits a pre-release"));
            self.edits.rename(value, to.trim_start_matches(['v', 'V']));
            return Ok(());
        }
        if raised.lifts_cap && !self.lifts_limits {
            self.assumption =
                Some(reason!("the upper limit in \"{old}\" at ", value, " is no longer needed; --lift-limits says so"));
        }
        self.edits.rename(value, &raised.text);
        Ok(())
    }
}
