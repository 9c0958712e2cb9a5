//! What a command asks for. `rename`, `bump` and `rewrite` are short ways to name a codemod.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::args::{Bump, Choice, Common, Paths, Rename, Rewrite, Split, Verify, Writing};
use crate::codemod::{Catalogue, Chosen, Codemod, Program, Request};
use crate::finding::Failure;
use crate::report::{Mode, Purpose};
use crate::terraform::Range;
use crate::workspace::verify::Method;
use crate::workspace::{Config, Depth};

const DEFAULT: &str = "recommended";

/// One command that runs codemods, with its flags.
pub(super) struct Invocation {
    pub purpose: Purpose,
    pub catalogue: Catalogue,
    /// The codemods on the command line.
    named: Vec<Arc<Codemod>>,
    set: Vec<(String, String)>,
    pub paths: Vec<PathBuf>,
    pub depth: Depth,
    pub common: Common,
    /// `None` for `check`.
    writing: Option<Writing>,
}

impl Invocation {
    pub fn chosen(choice: Choice, paths: Paths, common: Common, writing: Option<Writing>) -> Result<Self, Failure> {
        let catalogue = Catalogue::default();
        let mut named = Vec::new();
        for name in &choice.codemod {
            named.extend(catalogue.load(name, Path::new(""))?);
        }
        let settings = choice.set.iter().map(|(key, value)| format!("{key}={value}")).collect();
        let purpose = Purpose::Codemods { names: choice.codemod, settings };
        Ok(Self {
            purpose,
            catalogue,
            named,
            set: choice.set,
            paths: paths.paths,
            depth: Depth::Recursive,
            common,
            writing,
        })
    }

    pub fn rename(Rename { from, to, module_dir, writing, common }: Rename) -> Result<Self, Failure> {
        if module_dir.is_file() {
            return Err(Failure::In(
                module_dir.to_string_lossy().into(),
                "give the module's folder, not a file".into(),
            ));
        }
        let purpose = Purpose::Rename { from: from.clone(), to: to.clone() };
        let choice = choice("terraform/rename", [("from", from), ("to", to)]);
        let invocation = Self::chosen(choice, Paths { paths: vec![module_dir] }, common, Some(writing))?;
        Ok(Self { purpose, depth: Depth::OneFolder, ..invocation })
    }

    pub fn bump(bump: Bump) -> Result<Self, Failure> {
        let (codemod, mut set, raise) = match bump {
            Bump::Module { source, raise, commit, input, output } => {
                let mut set = vec![("source", source)];
                set.extend(commit.map(|commit| ("commit", commit)));
                for (key, renames) in [("inputs", input), ("outputs", output)] {
                    set.extend(renames.iter().map(|(old, new)| (key, format!("{old}={new}"))));
                }
                ("module/upgrade", set, raise)
            }
            Bump::Provider { source, raise } => ("provider/upgrade", vec![("source", source)], raise),
            Bump::Terraform(raise) => ("terraform/upgrade", Vec::new(), raise),
        };
        let purpose =
            Purpose::Bump { source: set.first().map(|(_, source)| source.clone()), version: raise.version.clone() };
        set.push(("to", raise.version));
        Ok(Self { purpose, ..Self::chosen(choice(codemod, set), raise.paths, raise.common, Some(raise.writing))? })
    }

    pub fn rewrite(Rewrite { pattern, template, paths, writing, common }: Rewrite) -> Result<Self, Failure> {
        let invocation = Self::chosen(Choice { codemod: Vec::new(), set: Vec::new() }, paths, common, Some(writing))?;
        let named = vec![Codemod::rewrite(&pattern, &template)?];
        Ok(Self { purpose: Purpose::Rewrite { pattern, template }, named, ..invocation })
    }

    pub fn mode(&self) -> Mode {
        match &self.writing {
            None => Mode::Check,
            Some(writing) if writing.dry_run => Mode::DryRun,
            Some(_) => Mode::Write,
        }
    }

    pub fn is_interactive(&self) -> bool {
        self.writing.as_ref().is_some_and(|writing| writing.interactive)
    }

    /// How to split the diff, and into which folder.
    pub fn split(&self) -> Option<(Split, &Path)> {
        self.writing.as_ref().and_then(|writing| writing.split.zip(writing.out.as_deref()))
    }

    pub fn verification(&self) -> Option<Method> {
        Some(match self.writing.as_ref()?.verify? {
            Verify::Validate => Method::Validate,
            Verify::Plan => Method::Plan,
        })
    }

    pub fn may_init(&self) -> bool {
        self.writing.as_ref().is_some_and(|writing| writing.init)
    }

    pub fn must_verify_all(&self) -> bool {
        self.writing.as_ref().is_some_and(|writing| writing.verify_all)
    }

    /// The versions in use where `config` holds. Flags win over it.
    pub fn targets(&self, config: &Config) -> Vec<(String, Range)> {
        let given = &self.common.target;
        let kept = config.targets.iter().filter(|target| given.iter().all(|other| other.name != target.name));
        given.iter().chain(kept).map(|target| (target.name.clone(), target.versions.clone())).collect()
    }

    /// What to run where `config` holds. Flags win over it.
    pub fn program(&self, config: &Config) -> Result<Program, Failure> {
        let is_named = !self.named.is_empty();
        let codemods = match &config.codemods {
            _ if is_named => self.named.clone(),
            Some(codemods) => codemods.clone(),
            None => self.catalogue.load(DEFAULT, Path::new(""))?,
        };
        let is_skipped = |name: &&String| !self.named.iter().any(|codemod| *codemod.name == ***name);
        Program::new(&Request {
            codemods: codemods.into_iter().map(|codemod| Chosen { codemod, is_named }).collect(),
            flags: self.set.clone(),
            settings: config.settings.clone(),
            settings_folder: config.folder.clone(),
            skip: config.skip.iter().filter(is_skipped).cloned().collect(),
        })
    }
}

fn choice(codemod: &str, set: impl IntoIterator<Item = (&'static str, String)>) -> Choice {
    let set = set.into_iter().map(|(key, value)| (key.to_owned(), value)).collect();
    Choice { codemod: vec![codemod.to_owned()], set }
}
