//! Sites, guards and the fix loop. Knows nothing of the disk or the terminal.

mod batch;
mod change_set;
mod collect;
mod constraints;
mod context;
mod emptied;
mod floors;
mod holds;
mod links;
mod mistakes;
mod once;
mod options;
mod overrides;
mod pending;
#[cfg(test)]
mod properties;
mod rule_instance;
mod run;
mod run_test;
mod search_scope;
mod second_opinion;
mod select;
mod splice;
mod target;
mod trace;
mod why;
mod words;

pub(crate) use emptied::delete_emptied;
pub(crate) use options::{Observer, Options, Question};
pub(crate) use run::run;
pub(crate) use run_test::{Mismatch, run_test};
