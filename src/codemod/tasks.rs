//! The built-in codemods, grouped by what a user wants to get done.

use std::collections::BTreeSet;

use serde::Deserialize;

use super::Catalogue;
use super::source::Source;
use crate::finding::Failure;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct TasksFile {
    status: Vec<String>,
    task: Vec<Task>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Task {
    pub title: String,
    /// Names of built-ins.
    pub codemods: Vec<String>,
}

/// In the order in which they are shown.
pub(crate) fn tasks() -> Result<Vec<Task>, Failure> {
    Ok(read()?.task)
}

/// The built-ins that `tfmod status` tries, for a repository that uses providers of these types.
pub(crate) fn worth_trying(providers: &BTreeSet<&str>) -> Result<Vec<String>, Failure> {
    let mut names = read()?.status;
    for provider in providers {
        let major = |name: &&str| name.strip_prefix(provider)?.strip_prefix("/v")?.parse::<u32>().ok();
        let upgrades = Catalogue::built_in_names().into_iter().filter(|name| major(name).is_some());
        names.extend(upgrades.max_by_key(major).map(str::to_owned));
    }
    Ok(names)
}

fn read() -> Result<TasksFile, Failure> {
    Source::new("tasks.data.toml", include_str!("../../codemods/tasks.data.toml")).read()
}
