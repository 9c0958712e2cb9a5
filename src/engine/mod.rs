//! Sites, guards and the fix loop. Knows nothing of the disk or the terminal.

mod batch;
mod focus;
mod job;
mod ledger;
mod options;
#[cfg(test)]
mod properties;
mod reach;
mod run;
mod said;
mod select;
mod site;
mod survey;
mod trial;
mod words;

pub(crate) use options::{Observer, Options};
pub(crate) use run::run;
pub(crate) use trial::{Mismatch, trial};
