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
a  make this fix, and all later ones of this codemod
q  leave this fix and all later ones; those already accepted are made
Nothing is written until the last answer. Ctrl-C drops them all.";

/// The answers that hold for later fixes.
pub(super) struct Review {
    trusted: BTreeSet<Arc<str>>,
    has_quit: bool,
}

impl Review {
    pub fn start() -> Result<Self, Failure> {
        if !io::stdin().is_terminal() || !io::stderr().is_terminal() {
            return Err(Failure::General(
                "--interactive needs a terminal; --dry-run shows the fixes without one".into(),
            ));
        }
        Ok(Self { trusted: BTreeSet::new(), has_quit: false })
    }

    pub fn approves(&mut self, proposal: &Finding, run: &Run, console: &Console) -> bool {
        if self.has_quit {
            return false;
        }
        if self.trusted.contains(&proposal.codemod) {
            return true;
        }
        console.show(Stream::Err, |page| {
            findings::one(page.blank(), run, proposal);
            for edit in proposal.fix().into_iter().flat_map(|fix| &fix.edits) {
                let after = edit.laid_out().as_ref().unwrap_or(&edit.patch).apply(edit.base_text());
                diff::show(page, Sides { path: &edit.path, before: edit.base.as_deref(), after: &after });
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
                    self.trusted.insert(proposal.codemod.clone());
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
