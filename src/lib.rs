//! Refactors Terraform and OpenTofu code with format-preserving codemods.

mod cli;
mod codemod;
mod derive;
mod engine;
mod finding;
#[cfg(any(fuzzing, test))]
pub mod fuzzing;
mod pattern;
mod reason;
mod report;
mod server;
mod syntax;
mod terraform;
mod text;
mod verbs;
mod workspace;

pub use cli::run;
