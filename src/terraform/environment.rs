//! The sets of values that a root is seen to be applied with.

use super::tfvars::is_automatic;
use super::{Module, block};
use crate::pattern::{Value, literal};
use crate::syntax::Document;

/// The files that Terraform loads by itself, and perhaps one that is named with `-var-file`.
pub(crate) struct Environment<'a> {
    /// The path of that one file. Empty if there is none.
    pub name: &'a str,
    /// A later file wins.
    files: Vec<&'a Document>,
}

impl<'a> Environment<'a> {
    /// `None` if the variable is left to its default.
    pub(super) fn value(&self, variable: &str) -> Option<Value<'a>> {
        self.files.iter().rev().find_map(|file| block::attribute(file.root(), variable)).map(literal)
    }

    /// The one in which every variable has its default.
    pub fn of_defaults() -> Self {
        Self { name: "", files: Vec::new() }
    }
}

impl<'a> Module<'a> {
    /// There is always at least one.
    pub fn environments(self) -> Vec<Environment<'a>> {
        let (mut automatic, named): (Vec<_>, Vec<_>) =
            self.tfvars().into_iter().partition(|file| self.loads_by_itself(file));
        automatic.sort_by_key(|file| !self.name_of(file).starts_with("terraform.tfvars"));
        if named.is_empty() {
            return vec![Environment { name: "", files: automatic }];
        }
        named
            .into_iter()
            .map(|file| Environment { name: file.path(), files: [&automatic[..], &[file]].concat() })
            .collect()
    }

    fn loads_by_itself(self, file: &'a Document) -> bool {
        let name = self.name_of(file);
        self.lists_document(file) && is_automatic(name)
    }
}
