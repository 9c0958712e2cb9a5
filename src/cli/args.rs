//! The commands and their flags. The comments here are the text of `--help`.

use std::path::PathBuf;

use clap::{Args, ColorChoice, Parser, Subcommand, ValueEnum};

use crate::workspace::Target;

const STATUSES: &str = "Exit status: 0 when nothing is left to do, 1 when something is, 2 after an error.";

/// Refactor Terraform and OpenTofu code with format-preserving codemods
#[derive(Parser)]
#[command(name = "tfmod", bin_name = "tfmod", version, max_term_width = 120, after_help = STATUSES)]
pub(super) struct Arguments {
    #[command(subcommand)]
    pub command: Command,
    /// When to use colour
    #[arg(long, global = true, value_name = "WHEN", default_value = "auto", display_order = 100)]
    pub color: ColorChoice,
    /// How many threads to use [default: one for each core]
    #[arg(long, short, global = true, value_name = "N", display_order = 100)]
    #[arg(value_parser = clap::value_parser!(u16).range(1..=256))]
    pub jobs: Option<u16>,
}

#[derive(Subcommand)]
pub(super) enum Command {
    /// Run codemods, and rewrite files in place
    Apply {
        #[command(flatten)]
        paths: Paths,
        #[command(flatten)]
        choice: Choice,
        #[command(flatten)]
        writing: Writing,
        #[command(flatten)]
        common: Common,
    },
    /// Report what codemods find, and write nothing
    Check {
        #[command(flatten)]
        paths: Paths,
        #[command(flatten)]
        choice: Choice,
        #[command(flatten)]
        common: Common,
    },
    /// Show the versions in use, and what the built-in codemods would do
    Status(StatusArguments),
    /// Rename a resource, module call, variable, local or output, with all that refers to it
    Rename(Rename),
    /// Move blocks to another file, module or root, or a folder to another place
    Move(Move),
    /// Move blocks into a new module
    Extract(Extract),
    /// Put what a called module declares in place of the call
    Inline(Inline),
    /// Raise the version of a module, a provider or Terraform
    #[command(subcommand)]
    Bump(Bump),
    /// Print a codemod for an upgrade, worked out from the two versions
    #[command(subcommand)]
    Derive(Derive),
    /// Replace each match of a pattern with a template
    Rewrite(Rewrite),
    /// Serve an editor, over standard input and output
    Server,
    /// List the built-in codemods
    List,
    /// Say what a codemod does, with its parameters and an example
    Explain {
        /// A built-in's name, or a .toml file
        codemod: String,
    },
    /// Start a codemod of your own, with a test
    New {
        /// Its name in the codemods folder, or a path that ends in .toml
        name: String,
    },
    /// Run the tests in codemods
    Test {
        /// A .toml file, a folder of them, or a built-in's name
        #[arg(value_name = "PATH", default_value = super::new::FOLDER)]
        paths: Vec<String>,
    },
    /// Print the completion script for a shell
    Completions {
        /// The shell
        shell: clap_complete::Shell,
    },
}

#[derive(Args)]
pub(super) struct StatusArguments {
    /// The folders to look at, in one repository or several
    #[arg(value_name = "PATH", default_value = ".")]
    pub paths: Vec<PathBuf>,
    /// What to print on standard output
    #[arg(long, default_value = "text")]
    pub format: StatusFormat,
}

#[derive(Clone, Copy, ValueEnum)]
pub(super) enum StatusFormat {
    Text,
    Json,
    Markdown,
}

#[derive(Args)]
pub(super) struct Rename {
    /// The address now, such as TYPE.NAME, module.NAME, var.NAME or 'TYPE.NAME["KEY"]'
    pub from: String,
    /// The new address
    pub to: String,
    /// The module that declares it
    #[arg(default_value = ".")]
    pub module_dir: PathBuf,
    #[command(flatten)]
    pub writing: Writing,
    #[command(flatten)]
    pub common: Common,
}

#[derive(Args)]
pub(super) struct Move {
    /// An address, which may hold *, or the name of a .tf file; or else one folder
    #[arg(value_name = "ADDRESS", required = true)]
    pub what: Vec<String>,
    /// A .tf file, module.NAME, . for this module, or a folder
    #[arg(long, value_name = "TARGET")]
    pub to: String,
    /// This root's state, or the output of terraform show -json, for a move to another root
    #[arg(long, value_name = "FILE")]
    pub state: Option<String>,
    #[command(flatten)]
    pub flags: InModule,
}

#[derive(Args)]
pub(super) struct Extract {
    /// The name of the new module call
    pub name: String,
    /// An address, which may hold *, or the name of a .tf file
    #[arg(value_name = "ADDRESS", required = true)]
    pub blocks: Vec<String>,
    /// Where to write the module [default: ./modules/NAME]
    #[arg(long, value_name = "FOLDER")]
    pub source: Option<String>,
    #[command(flatten)]
    pub flags: InModule,
}

#[derive(Args)]
pub(super) struct Inline {
    /// The call, as module.NAME
    pub call: String,
    #[command(flatten)]
    pub flags: InModule,
}

#[derive(Args)]
pub(super) struct InModule {
    /// Act as if started in this folder
    #[arg(long = "in", value_name = "DIR")]
    pub folder: Option<PathBuf>,
    #[command(flatten)]
    pub writing: Writing,
    #[command(flatten)]
    pub common: Common,
}

#[derive(Subcommand)]
pub(super) enum Bump {
    /// Move the calls of a module to a newer release
    Module(BumpModule),
    /// Raise the constraints on a provider
    Provider {
        /// The provider's source, as NAMESPACE/TYPE
        source: String,
        #[command(flatten)]
        raise: Raise,
    },
    /// Raise required_version
    Terraform(Raise),
}

#[derive(Args)]
pub(super) struct BumpModule {
    /// The module's registry address or repository, without a version
    pub source: String,
    #[command(flatten)]
    pub raise: Raise,
    /// The module's git repository, as a folder or a URL; each call is carried over what has changed
    #[arg(long, display_order = 0)]
    pub repo: Option<String>,
    /// Only the calls whose version satisfies this
    #[arg(long, value_name = "CONSTRAINT", display_order = 0)]
    pub from: Option<String>,
    /// The commit of that release, to pin in place of a tag or an older commit
    #[arg(long, value_name = "SHA", display_order = 0)]
    pub commit: Option<String>,
    /// An input that the release renames
    #[arg(long, value_name = "OLD=NEW", value_parser = pair, display_order = 0)]
    pub input: Vec<(String, String)>,
    /// An output that the release renames
    #[arg(long, value_name = "OLD=NEW", value_parser = pair, display_order = 0)]
    pub output: Vec<(String, String)>,
    /// An input to remove from each call
    #[arg(long, value_name = "NAME", display_order = 0)]
    pub drop_input: Vec<String>,
}

#[derive(Subcommand)]
pub(super) enum Derive {
    /// From two releases of a module
    Module {
        /// The module's registry address or repository, without a version
        source: String,
        /// The version to come from
        old: String,
        /// The version to move to
        new: String,
        /// The module's git repository, as a folder or a URL
        #[arg(long)]
        repo: String,
    },
    /// From two saved outputs of terraform providers schema -json
    Provider {
        /// The provider's source, as NAMESPACE/TYPE
        source: String,
        #[arg(value_name = "OLD.json")]
        old: PathBuf,
        #[arg(value_name = "NEW.json")]
        new: PathBuf,
    },
}

#[derive(Args)]
pub(super) struct Raise {
    /// The version to move to
    pub version: String,
    #[command(flatten)]
    pub paths: Paths,
    #[command(flatten)]
    pub writing: Writing,
    #[command(flatten)]
    pub common: Common,
}

#[derive(Args)]
pub(super) struct Rewrite {
    /// An expression or attribute with holes, in single quotes: 'lookup($m, $k)'
    pub pattern: String,
    /// What to put in its place: '$m[$k]'
    pub template: String,
    /// Rewrite each match once, and do not match the result again
    #[arg(long, display_order = 0)]
    pub once: bool,
    /// Rewrite only where this condition holds, written as in a codemod
    #[arg(long = "where", value_name = "CONDITION", display_order = 0)]
    pub guards: Vec<String>,
    #[command(flatten)]
    pub paths: Paths,
    #[command(flatten)]
    pub writing: Writing,
    #[command(flatten)]
    pub common: Common,
}

#[derive(Args)]
pub(super) struct Paths {
    /// The folders and files in which to look for sites
    #[arg(value_name = "PATH", default_value = ".")]
    pub paths: Vec<PathBuf>,
}

#[derive(Args)]
pub(super) struct Choice {
    /// A built-in's name, a .toml file or a folder of them [default: those of tfmod.toml, or else recommended]
    #[arg(long, short)]
    pub codemod: Vec<String>,
    /// Give a parameter a value; repeat a key to fill a list
    #[arg(long, value_name = "KEY=VALUE", value_parser = pair)]
    pub set: Vec<(String, String)>,
}

// The flags of the commands that write.
#[derive(Args)]
pub(super) struct Writing {
    /// Print the diff, and write nothing
    #[arg(long)]
    pub dry_run: bool,
    /// Show each fix, and ask whether to make it
    #[arg(long, short)]
    pub interactive: bool,
    /// Write the diff as several patches, into the folder given by --out
    #[arg(long, value_name = "BY", requires_all = ["dry_run", "out"])]
    pub split: Option<Split>,
    /// A new or empty folder for the patches of --split
    #[arg(long, value_name = "DIR", requires = "split")]
    pub out: Option<PathBuf>,
    /// Run terraform or tofu in each root before and after, and put the files back if anything is added
    #[arg(long, value_name = "WITH", conflicts_with = "dry_run")]
    pub verify: Option<Verify>,
    /// Let --verify run init, without touching a root's own .terraform or lock file
    #[arg(long, requires = "verify")]
    pub init: bool,
    /// Put the files back if a root cannot be verified
    #[arg(long, requires = "verify")]
    pub verify_all: bool,
}

#[derive(Clone, Copy, ValueEnum)]
pub(super) enum Split {
    Root,
    Owner,
    Codemod,
}

#[derive(Clone, Copy, ValueEnum)]
pub(super) enum Verify {
    Validate,
    Plan,
}

#[derive(Clone, Copy, ValueEnum)]
pub(super) enum Format {
    Text,
    Json,
    Sarif,
    Github,
    Markdown,
}

// The flags of every command that runs a codemod.
#[derive(Args)]
pub(super) struct Common {
    /// Include the fixes that rest on something unproved
    #[arg(long = "unsafe")]
    pub allows_unsafe: bool,
    /// Raise a written < or <= on a version, without consenting to anything else
    #[arg(long = "lift-limits")]
    pub lifts_limits: bool,
    /// The version in use of a provider or of terraform, where constraints do not say
    #[arg(long, value_name = "NAME=VERSION", value_parser = target)]
    pub target: Vec<Target>,
    /// Look only in folders that changed since this commit, and compare with it
    #[arg(long, value_name = "REV")]
    pub since: Option<String>,
    /// Leave these files alone; written as in a .gitignore
    #[arg(long, value_name = "GLOB")]
    pub exclude: Vec<String>,
    /// Include the files that git ignores
    #[arg(long)]
    pub no_ignore: bool,
    /// What to print on standard output
    #[arg(long, default_value = "text")]
    pub format: Format,
    /// Print no notes, summary or progress
    #[arg(long, short)]
    pub quiet: bool,
    /// Exit with 0 although something is left to do; errors still give 2
    #[arg(long)]
    pub exit_zero: bool,
    /// Write nothing, and show which rules select this line and what their guards give
    #[arg(long, value_name = "FILE:LINE", value_parser = file_and_line, conflicts_with = "format")]
    pub why: Option<FileLine>,
}

#[derive(Clone)]
pub(super) struct FileLine {
    pub file: PathBuf,
    pub line: usize,
}

/// A column after the line is passed over, so that a place can be copied from a report.
fn file_and_line(text: &str) -> Result<FileLine, String> {
    let split = |text: &str| {
        let (file, number) = text.rsplit_once(':')?;
        Some(FileLine { file: file.into(), line: number.parse().ok()? })
    };
    let last = split(text).ok_or("expected a file, `:` and a line, such as main.tf:12")?;
    Ok(split(&last.file.to_string_lossy()).unwrap_or(last))
}

fn pair(text: &str) -> Result<(String, String), String> {
    let (key, value) =
        text.split_once('=').filter(|(key, _)| !key.is_empty()).ok_or("expected a name, `=` and a value")?;
    Ok((key.to_owned(), value.to_owned()))
}

fn target(text: &str) -> Result<Target, String> {
    pair(text).and_then(|(name, version)| Target::new(&name, &version))
}
