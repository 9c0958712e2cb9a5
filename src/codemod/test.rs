//! A codemod's own test.

use std::collections::BTreeMap;

use super::format::TestFile;
use super::written::TextOr;

/// Texts by path.
type Tree = BTreeMap<String, String>;

#[derive(Default)]
pub(crate) struct Test {
    pub name: String,
    pub before: Tree,
    /// Only the files that change.
    pub after: Tree,
    /// The files that differ at the commit of `--since`, if the test has one.
    pub earlier: Option<Tree>,
    pub with: toml::Table,
    pub targets: BTreeMap<String, String>,
    pub allows_unsafe: bool,
    pub findings: Vec<String>,
    pub notes: Vec<String>,
}

fn tree(written: TextOr<Tree>) -> Tree {
    match written {
        TextOr::Text(text) => Tree::from([("main.tf".to_owned(), text)]),
        TextOr::Table(tree) => tree,
    }
}

impl From<TestFile> for Test {
    fn from(file: TestFile) -> Self {
        Self {
            name: file.name,
            before: tree(file.before),
            after: file.after.map(tree).unwrap_or_default(),
            earlier: file.earlier.map(tree),
            with: file.with,
            targets: file.target,
            allows_unsafe: file.r#unsafe,
            findings: file.findings,
            notes: file.notes,
        }
    }
}
