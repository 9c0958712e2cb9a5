//! Paths within a repository: relative to its top, with `/`, and empty for the top itself.

use serde::{Deserialize, Serialize};

pub(crate) fn parent(path: &str) -> &str {
    path.rsplit_once('/').map_or("", |(parent, _)| parent)
}

pub(crate) fn name(path: &str) -> &str {
    path.rsplit_once('/').map_or(path, |(_, name)| name)
}

/// `folder`, its parent, and so on up to the top.
pub(crate) fn ancestors(folder: &str) -> impl Iterator<Item = &str> {
    std::iter::successors(Some(folder), |folder| (!folder.is_empty()).then(|| parent(folder)))
}

/// Where `relative` leads from `folder`, unless that is outside the repository.
pub(crate) fn join(folder: &str, relative: &str) -> Option<String> {
    let mut parts = Vec::new();
    for part in folder.split('/').chain(relative.split(['/', '\\'])) {
        match part {
            "" | "." => {}
            ".." => drop(parts.pop()?),
            name => parts.push(name),
        }
    }
    Some(parts.join("/"))
}

pub(crate) fn child(folder: &str, name: &str) -> String {
    if folder.is_empty() { name.to_owned() } else { format!("{folder}/{name}") }
}

pub(crate) fn is_within(path: &str, folder: &str) -> bool {
    folder.is_empty() || path.strip_prefix(folder).is_some_and(|rest| rest.is_empty() || rest.starts_with('/'))
}

/// A folder as messages name it.
pub(crate) fn shown(folder: &str) -> &str {
    if folder.is_empty() { "." } else { folder }
}

/// The way from one folder to another, which is `.` for the same.
pub(crate) fn relative(from: &str, to: &str) -> String {
    let names = |path| str::split(path, '/').filter(|name| !name.is_empty());
    let shared = names(from).zip(names(to)).take_while(|(one, other)| one == other).count();
    let steps: Vec<_> = names(from).skip(shared).map(|_| "..").chain(names(to).skip(shared)).collect();
    shown(&steps.join("/")).to_owned()
}

/// A relative path without the steps that cancel out. Empty if all do.
pub(crate) fn cleaned(path: &str) -> String {
    let mut parts = Vec::new();
    for part in path.split('/').filter(|part| !matches!(*part, "" | ".")) {
        if part == ".." && parts.last().is_some_and(|last| *last != "..") {
            parts.pop();
        } else {
            parts.push(part);
        }
    }
    parts.join("/")
}

/// A relative path as a module's source must spell it.
pub(crate) fn as_source(path: &str) -> String {
    match path {
        "" | "." => "./".to_owned(),
        ".." => "../".to_owned(),
        _ if path.starts_with("../") => path.to_owned(),
        _ => format!("./{path}"),
    }
}

/// A folder that goes elsewhere with all that is in it.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct FolderMove {
    pub from: String,
    pub to: String,
}

impl FolderMove {
    pub fn takes(&self, path: &str) -> bool {
        is_within(path, &self.from)
    }

    /// Where a file or a folder is afterwards.
    pub fn after(&self, path: &str) -> String {
        if self.takes(path) { format!("{}{}", self.to, &path[self.from.len()..]) } else { path.to_owned() }
    }

    /// The new spelling of a path that starts in the folder `base`. `None` if the old one still leads to the same thing.
    pub fn respelled(&self, base: &str, path: &str) -> Option<String> {
        // A path may leave the repository, so the repository is put deep enough inside something else.
        let outside = vec!["\0"; path.matches("..").count() + 1].join("/");
        let lifted = Self { from: child(&outside, &self.from), to: child(&outside, &self.to) };
        let base = join(&outside, base)?;
        let target = lifted.after(&join(&base, path)?);
        let base = lifted.after(&base);
        (join(&base, path)? != target).then(|| relative(&base, &target))
    }

    pub fn reversed(&self) -> Self {
        Self { from: self.to.clone(), to: self.from.clone() }
    }
}
