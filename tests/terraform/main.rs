//! Plan tests: real Terraform judges tfmod's edits, against a mock of AWS.
//!
//! Each test applies a fixture, shows what is wrong with it or with the obvious edit, runs tfmod,
//! and reads the next plan. They are ignored by default, and `scripts/plan-tests` runs them.

#![allow(clippy::expect_used, clippy::panic, clippy::unwrap_used)]

mod lab;
mod report;
mod stack;

mod by_hand;
mod pitfalls;
mod refactors;
mod regions;
mod restructuring;
mod schemas;
mod settling;
mod terragrunt;
mod test_files;
mod upgrades;
mod verify;
