//! `--interactive`: asks about each fix.

use std::collections::BTreeSet;
use std::io::{self, IsTerminal};
use std::sync::Arc;

use super::console::{Console, Stream};
use crate::finding::{Failure, Finding};
use crate::report::diff::{self, Sides};
use crate::report::style::{BLUE, PLAIN};
use crate::report::{Run, findings};

const HELP: &str = "y  make this fix
n  leave it
a  make this fix, and all later ones of this codemod that assume nothing else
q  leave this fix and all later ones; those already accepted are made
Nothing is written until the last answer. Ctrl-C drops them all.";

/// The answers that hold for later fixes.
pub(super) struct Review {
    trusted: BTreeSet<Trust>,
    /// Whether `--unsafe` has accepted every assumption already.
    allows_unsafe: bool,
    has_quit: bool,
}

/// What "all" was said to. It covers no assumption that was not shown.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Trust {
    codemod: Arc<str>,
    assumptions: Vec<String>,
}

impl Review {
    pub fn start(allows_unsafe: bool) -> Result<Self, Failure> {
        if !io::stdin().is_terminal() || !io::stderr().is_terminal() {
            return Err(Failure::General(
                "--interactive needs a terminal; --dry-run shows the fixes without one".into(),
            ));
        }
        Ok(Self { trusted: BTreeSet::new(), allows_unsafe, has_quit: false })
    }

    pub fn approves(&mut self, proposal: &Finding, run: &Run, console: &Console) -> bool {
        if self.has_quit {
            return false;
        }
        let assumptions = proposal.fix().filter(|_| !self.allows_unsafe).map(|fix| fix.assumptions.clone());
        let trust = Trust { codemod: proposal.codemod.clone(), assumptions: assumptions.unwrap_or_default() };
        if self.trusted.contains(&trust) {
            return true;
        }
        console.show(Stream::Err, |page| {
            findings::one(page.blank(), run, proposal);
            for edit in proposal.fix().into_iter().flat_map(|fix| &fix.edits) {
                let after = edit.laid_out().as_ref().unwrap_or(&edit.patch).apply(edit.base_text());
                diff::show(page, Sides::new(&edit.path, edit.base.as_deref(), &after));
            }
        });
        loop {
            console.show(Stream::Err, |page| {
                page.put(BLUE.bold(), "Make this fix? [y]es, [n]o, [a]ll for this codemod, [q]uit: ");
            });
            // The end of the input is as good as quitting.
            let answer = io::stdin().lines().next().and_then(Result::ok).unwrap_or_else(|| "q".to_owned());
            match answer.trim().to_lowercase().as_str() {
                "y" | "yes" => return true,
                "n" | "no" => return false,
                "a" | "all" => {
                    self.trusted.insert(Trust { codemod: proposal.codemod.clone(), assumptions: Vec::new() });
                    self.trusted.insert(trust);
                    return true;
                }
                "q" | "quit" => {
                    self.has_quit = true;
                    return false;
                }
                _ => console.show(Stream::Err, |page| {
                    page.paragraph(PLAIN, HELP, 0);
                }),
            }
        }
    }
}
