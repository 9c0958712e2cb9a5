//! Writes upgrades as a codemod, with the evidence in comments.

use std::collections::BTreeMap;

use serde::Serialize;

use crate::terraform::changes::{Changes, ModuleChanges, NameChange};
use crate::text::escape_controls;

/// One use of `module/upgrade`.
pub(crate) struct Upgrade {
    /// Its arguments but for `changes`.
    pub arguments: toml::Table,
    pub changes: Option<Changes>,
}

pub(crate) fn print(summary: &str, docs: &str, upgrades: &[Upgrade]) -> String {
    let mut text = format!("summary = {}\nsafety = \"safe\"\ndocs = {}\n", inline(&summary), inline(&docs));
    for Upgrade { arguments, changes } in upgrades {
        text += "\n[[rule]]\nuse = \"module/upgrade\"\n\n[rule.with]\n";
        for (name, value) in arguments {
            text += &format!("{name} = {value}\n");
        }
        if changes.as_ref().is_some_and(BTreeMap::is_empty) {
            text += "changes = {}\n";
        }
        for (folder, own) in changes.iter().flatten() {
            text += &of_module(&format!("rule.with.changes.{}", key(folder)), own);
        }
    }
    text
}

fn of_module(table: &str, changes: &ModuleChanges) -> String {
    let ModuleChanges { folder, requires, required, added, new_settings, report, inputs, outputs, resources } = changes;
    let mut text = format!("\n[{table}]\n");
    if *folder != NameChange::default() {
        text += &row("folder", &folder.evidence, folder);
    }
    if !requires.is_empty() {
        text += &row("requires", "", requires);
    }
    for (name, list) in [("required", required), ("added", added), ("new_settings", new_settings), ("report", report)] {
        if !list.is_empty() {
            text += &row(name, "", list);
        }
    }
    for (title, rows) in [
        ("inputs", inputs.iter().map(|(name, change)| row(name, &change.evidence, change)).collect::<String>()),
        ("outputs", outputs.iter().map(|(name, change)| row(name, &change.evidence, change)).collect()),
        ("resources", resources.iter().map(|(name, change)| row(name, &change.evidence, change)).collect()),
    ] {
        if !rows.is_empty() {
            text += &format!("\n[{table}.{title}]\n{rows}");
        }
    }
    text
}

pub(super) fn row(name: &str, evidence: &str, value: &impl Serialize) -> String {
    let comment = if evidence.is_empty() { String::new() } else { format!("# {}\n", escape_controls(evidence)) };
    format!("{comment}{} = {}\n", key(name), inline(value))
}

fn key(name: &str) -> String {
    let is_bare =
        !name.is_empty() && name.chars().all(|letter| letter.is_ascii_alphanumeric() || "_-".contains(letter));
    if is_bare { name.to_owned() } else { serde_json::Value::from(name).to_string() }
}

pub(super) fn inline(value: &impl Serialize) -> String {
    toml::Value::try_from(value).map(|value| value.to_string()).unwrap_or_default()
}
