//! The sets of values that a root is seen to be applied with.

use super::terragrunt::Unit;
use super::tfvars::is_automatic;
use super::{Module, block, paths};
use crate::pattern::{Value, literal};
use crate::syntax::Document;

/// The files that Terraform loads by itself, and perhaps one that is named with `-var-file`, or a Terragrunt unit.
pub(crate) struct Environment<'a> {
    /// The path of that one file, or of the unit. Empty if there is neither.
    pub name: String,
    /// Its `inputs` count where no file has a value.
    pub(super) unit: Option<Unit<'a>>,
    /// A later file wins.
    files: Vec<&'a Document>,
}

impl<'a> Environment<'a> {
    /// `None` if the variable is left to its default.
    pub(super) fn value(&self, variable: &str) -> Option<Value<'a>> {
        let in_file = self.files.iter().rev().find_map(|file| block::attribute(file.root(), variable));
        in_file.map(literal).or_else(|| self.unit.as_ref()?.input_value(variable))
    }

    /// The same, with only the values that may be shown.
    pub(super) fn without_tfvars(&self) -> Self {
        let is_plain = |unit: &Unit<'a>| {
            let reads_values = |text: &str| text.contains("read_tfvars_file") || text.contains(".tfvars.json");
            unit.all_configs().iter().all(|config| !reads_values(config.document.text()))
        };
        Self { unit: self.unit.clone().filter(is_plain), ..Self::of_defaults() }
    }

    /// The one in which every variable has its default.
    pub fn of_defaults() -> Self {
        Self { name: String::new(), unit: None, files: Vec::new() }
    }
}

impl<'a> Module<'a> {
    /// There is always at least one.
    pub fn environments(self) -> Vec<Environment<'a>> {
        let (mut automatic, mut named): (Vec<_>, Vec<_>) =
            self.tfvars().into_iter().partition(|file| self.loads_by_itself(file));
        automatic.sort_by_key(|file| !self.name_of(file).starts_with("terraform.tfvars"));
        named.extend(self.tfvars_beside());
        let mut environments = Vec::new();
        for file in named {
            environments.push(Environment {
                name: file.path().to_string(),
                unit: None,
                files: [&automatic[..], &[file]].concat(),
            });
        }
        for unit in self.readable_units() {
            let own = unit.value_files(&[self.id]).into_iter().filter_map(|id| self.overlay.document(id));
            let files = automatic.iter().copied().chain(own).collect();
            environments.push(Environment {
                name: paths::child(unit.path(), "terragrunt.hcl"),
                unit: Some(unit),
                files,
            });
        }
        if environments.is_empty() {
            environments.push(Environment { files: automatic, ..Environment::of_defaults() });
        }
        environments
    }

    fn loads_by_itself(self, file: &'a Document) -> bool {
        let name = self.name_of(file);
        self.lists_document(file) && is_automatic(name)
    }
}
