//! The binary, as a user meets it. Snapshots are in `snapshots/`.

#![allow(clippy::expect_used, clippy::panic, clippy::unwrap_used)]

/// Compares a text with `snapshots/cli-NAME.snap`.
macro_rules! snapshot {
    ($name:literal, $text:expr) => {
        insta::with_settings!(
            { snapshot_path => "../../snapshots", prepend_module_to_snapshot => false, omit_expression => true },
            { insta::assert_snapshot!(concat!("cli-", $name), $text) }
        )
    };
}

mod editor;
mod repo;

mod callers;
mod codemods;
mod commands;
mod config;
mod diffs;
mod docs;
mod files;
mod formats;
mod limits;
mod mistakes;
mod reference;
mod server;
mod split;
mod terminal;
mod verify;
mod writes;
