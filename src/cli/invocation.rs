//! What a command asks for. All but `apply` and `check` are short ways to name a codemod.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::args::{
    Bump, BumpModule, Choice, Common, Extract, InModule, Inline, Move, Paths, Rename, Rewrite, Split, Verify, Writing,
};
use super::carrying::{Carrying, Given};
use crate::codemod::{Catalogue, Codemod, Program};
use crate::finding::Failure;
use crate::report::{Mode, Purpose};
use crate::terraform::{FileKind, Range};
use crate::workspace::verify::Method;
use crate::workspace::{Config, Depth, cause};

/// One command that runs codemods, with its flags.
pub(super) struct Invocation {
    pub purpose: Purpose,
    pub catalogue: Catalogue,
    /// The codemods on the command line.
    named: Vec<Arc<Codemod>>,
    set: Vec<(String, String)>,
    /// For `bump module --repo`, whose codemod depends on the calls that there are.
    pub carrying: Option<Carrying>,
    pub paths: Vec<PathBuf>,
    pub depth: Depth,
    pub common: Common,
    /// `None` for `check`, and with `--why`.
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
        let writing = if common.why.is_some() { None } else { writing };
        let purpose = Purpose::Codemods { names: choice.codemod, settings };
        Ok(Self {
            purpose,
            catalogue,
            named,
            set: choice.set,
            carrying: None,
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

    pub fn moving(Move { what, to, state, flags }: Move) -> Result<Self, Failure> {
        enter(&flags)?;
        let purpose = Purpose::Move { what: what.clone(), to: to.clone() };
        let is_folder = |path: &str| {
            !path.contains(['.', '*']) || path.contains(std::path::is_separator) || Path::new(path).is_dir()
        };
        let is_file = !to.contains('/') && FileKind::of(&to) == Some(FileKind::Configuration);
        let stays_in_state = is_file || to == "." || to.starts_with("module.");
        let mut set = vec![("to", to)];
        let codemod = match (&what[..], state) {
            ([folder], None) if !stays_in_state && is_folder(folder) => {
                set.push(("from", folder.clone()));
                let invocation = Self::in_module(purpose, choice("terraform/move-folder", set), flags)?;
                return Ok(Self { depth: Depth::Recursive, ..invocation });
            }
            (_, None) if stays_in_state => "terraform/move",
            (_, Some(state)) if !stays_in_state => {
                set.push(("state", state));
                "terraform/split"
            }
            (_, Some(_)) => return Err(Failure::General("--state is only for a move to another root".into())),
            (_, None) => {
                let problem = "a move to another root needs --state FILE, with this root's state; \
                               for a module that this one calls, give `--to module.NAME`";
                return Err(Failure::General(problem.into()));
            }
        };
        set.extend(what.into_iter().map(|pattern| ("blocks", pattern)));
        Self::in_module(purpose, choice(codemod, set), flags)
    }

    pub fn extract(Extract { name, blocks, source, flags }: Extract) -> Result<Self, Failure> {
        enter(&flags)?;
        let name = name.strip_prefix("module.").unwrap_or(&name).to_owned();
        let purpose = Purpose::Extract { name: name.clone(), blocks: blocks.clone() };
        let mut set = vec![("source", source.unwrap_or_else(|| format!("./modules/{name}"))), ("name", name)];
        set.extend(blocks.into_iter().map(|pattern| ("blocks", pattern)));
        Self::in_module(purpose, choice("terraform/extract", set), flags)
    }

    pub fn inline(Inline { call, flags }: Inline) -> Result<Self, Failure> {
        enter(&flags)?;
        Self::in_module(Purpose::Inline { call: call.clone() }, choice("terraform/inline", [("call", call)]), flags)
    }

    fn in_module(purpose: Purpose, choice: Choice, flags: InModule) -> Result<Self, Failure> {
        let invocation = Self::chosen(choice, Paths { paths: vec![".".into()] }, flags.common, Some(flags.writing))?;
        Ok(Self { purpose, depth: Depth::OneFolder, ..invocation })
    }

    pub fn bump(bump: Bump) -> Result<Self, Failure> {
        let mut carrying = None;
        let (codemod, mut set, raise) = match bump {
            Bump::Module(BumpModule { source, raise, repo, from, commit, input, output, drop_input }) => {
                let mut set = vec![("source", source.clone())];
                if let Some(repo) = repo {
                    let given = Given { source, to: raise.version.clone(), from, commit, input, output, drop_input };
                    carrying = Some(Carrying::new(&repo, given)?);
                } else {
                    set.extend(commit.map(|commit| ("commit", commit)));
                    set.extend(from.map(|from| ("from", from)));
                    set.extend(drop_input.into_iter().map(|name| ("drop_inputs", name)));
                    for (key, renames) in [("inputs", input), ("outputs", output)] {
                        set.extend(renames.iter().map(|(old, new)| (key, format!("{old}={new}"))));
                    }
                }
                ("module/upgrade", set, raise)
            }
            Bump::Provider { source, raise } => ("provider/upgrade", vec![("source", source)], raise),
            Bump::Terraform(raise) => ("terraform/upgrade", Vec::new(), raise),
        };
        let purpose =
            Purpose::Bump { source: set.first().map(|(_, source)| source.clone()), version: raise.version.clone() };
        set.push(("to", raise.version));
        Ok(Self {
            purpose,
            carrying,
            ..Self::chosen(choice(codemod, set), raise.paths, raise.common, Some(raise.writing))?
        })
    }

    pub fn rewrite(
        Rewrite { pattern, template, once, guards, paths, writing, common }: Rewrite,
    ) -> Result<Self, Failure> {
        let invocation = Self::chosen(Choice { codemod: Vec::new(), set: Vec::new() }, paths, common, Some(writing))?;
        let named = vec![Codemod::rewrite(&pattern, &template, &guards, once)?];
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
        let mut request = config.request_of(&self.catalogue, &self.named)?;
        request.flags = self.set.clone();
        Program::new(&request)
    }
}

fn enter(flags: &InModule) -> Result<(), Failure> {
    let Some(folder) = &flags.folder else { return Ok(()) };
    std::env::set_current_dir(folder).map_err(|error| Failure::In(folder.to_string_lossy().into(), cause(&error)))
}

fn choice(codemod: &str, set: impl IntoIterator<Item = (&'static str, String)>) -> Choice {
    let set = set.into_iter().map(|(key, value)| (key.to_owned(), value)).collect();
    Choice { codemod: vec![codemod.to_owned()], set }
}
