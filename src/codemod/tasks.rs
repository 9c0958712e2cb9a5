//! The built-in codemods, grouped by what a user wants to get done.

use serde::Deserialize;

use super::source::Source;
use crate::finding::Failure;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct TasksFile {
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
    let file: TasksFile = Source::new("tasks.data.toml", include_str!("../../codemods/tasks.data.toml")).read()?;
    Ok(file.task)
}
