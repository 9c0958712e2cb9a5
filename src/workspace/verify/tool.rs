//! Running `terraform` or `tofu`: only ever `validate`, `plan`, `show` and, in a stand-in for the root, `init`.

use std::ffi::{OsStr, OsString};
use std::fs::{self, File};
use std::io::{self, Read, Seek};
use std::path::PathBuf;
use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};
use std::{env, fmt, thread};

use serde::Deserialize;
use serde::de::DeserializeOwned;

use super::plan::Plan;
use super::shadow::{DATA_FOLDER, Shadow};
use super::{Answer, Method};
use crate::terraform::FileKind;
use crate::workspace::{cause, listing, platform};

const POLL: Duration = Duration::from_millis(20);
/// How long an interrupted program has to stop its providers.
const GRACE: Duration = Duration::from_secs(5);

/// The program that a root was initialised with.
pub(super) struct Tool {
    name: &'static str,
    program: PathBuf,
    root: PathBuf,
    /// Where it runs, if it may run `init`.
    shadow: Option<Shadow>,
    /// Whether it is started in the root, which then is `path.cwd`.
    starts_in_root: bool,
}

#[derive(Deserialize)]
pub(super) struct Diagnostic {
    severity: String,
    summary: String,
    /// Never shown, since it may quote a variable's value.
    #[serde(default)]
    detail: String,
    range: Option<Range>,
}

#[derive(Deserialize)]
struct Range {
    filename: String,
    start: Start,
}

#[derive(Deserialize)]
struct Start {
    line: usize,
}

/// What `validate` prints, or one line of what `plan` prints.
#[derive(Deserialize)]
struct Message {
    valid: Option<bool>,
    diagnostic: Option<Diagnostic>,
    #[serde(default)]
    diagnostics: Vec<Diagnostic>,
}

/// How one run of the program ended.
struct Output {
    /// `None` if it was stopped.
    status: Option<i32>,
    stdout: Vec<u8>,
}

impl Tool {
    pub fn find(root: PathBuf, may_init: bool) -> Result<Self, String> {
        let names: Vec<_> =
            fs::read_dir(&root).into_iter().flatten().flatten().map(|entry| entry.file_name()).collect();
        // Terraform would find an empty folder, or one without its inputs, and call that valid.
        if names.iter().any(|name| name.to_string_lossy().starts_with("terragrunt.")) && may_init {
            return Err("it is run by Terragrunt; plan it with Terragrunt yourself".to_owned());
        }
        if !names.iter().any(|name| FileKind::of(&name.to_string_lossy()) == Some(FileKind::Configuration)) {
            return Err("it has no Terraform files of its own".to_owned());
        }
        let data = root.join(env::var_os("TF_DATA_DIR").unwrap_or_else(|| ".terraform".into()));
        // With no provider, module or backend, `init` leaves nothing behind.
        if !may_init && !data.is_dir() && !root.join("terraform.tfstate").is_file() {
            return Err("it is not initialised; --init lets tfmod do that".to_owned());
        }
        let lock = listing::read(&root.join(".terraform.lock.hcl")).unwrap_or_default();
        let is_tofu = |name: OsString| name.to_string_lossy().trim_end_matches(".json").ends_with(".tofu");
        let wants_tofu = String::from_utf8_lossy(&lock).contains("opentofu") || names.into_iter().any(is_tofu);
        let choices: &[_] = if wants_tofu { &["tofu"] } else { &["terraform", "tofu"] };
        let found = choices.iter().find_map(|name| Some((*name, platform::find_program(name)?)));
        let (name, program) = found.ok_or_else(|| format!("there is no {} on the PATH", choices.join(" or ")))?;
        let shadow = may_init.then(|| Shadow::new(&root, &data)).transpose().map_err(no_shadow)?;
        Ok(Self { name, program, root, shadow, starts_in_root: false })
    }

    /// For a root that moves, since `path.cwd` moves with it for a person who plans there.
    pub fn started_in_root(self) -> Self {
        Self { starts_in_root: true, ..self }
    }

    /// Does nothing unless it may.
    pub fn init(&self, method: Method, should_continue: &dyn Fn() -> bool) -> Result<(), String> {
        let Some(shadow) = &self.shadow else { return Ok(()) };
        shadow.update().map_err(no_shadow)?;
        let mut arguments: Vec<&OsStr> = vec!["-input=false".as_ref()];
        arguments.extend((method == Method::Validate).then_some(OsStr::new("-backend=false")));
        // The locked versions are kept, unless the constraints no longer admit them.
        for _ in 0..2 {
            if self.run("init", &arguments, should_continue)?.status == Some(0) {
                return Ok(());
            }
            arguments.push("-upgrade".as_ref());
        }
        Err(format!("`{} init` fails; run it there to see why", self.name))
    }

    pub fn validate(&self, should_continue: &dyn Fn() -> bool) -> Result<Answer, String> {
        let output = self.run("validate", &["-json".as_ref()], should_continue)?;
        let is_valid =
            output.status == Some(0) && output.values::<Message>().any(|message| message.valid == Some(true));
        Ok(Answer { errors: self.errors("validate", &output, is_valid)?, plan: None })
    }

    pub fn plan(&self, should_continue: &dyn Fn() -> bool) -> Result<Answer, String> {
        let folder = tempfile::tempdir().map_err(|error| format!("there is no place for a plan: {}", cause(&error)))?;
        let file = folder.path().join("plan");
        // The plan is never applied, so it need not keep a colleague from the state.
        let arguments =
            ["-json".as_ref(), "-input=false".as_ref(), "-lock=false".as_ref(), "-out".as_ref(), file.as_os_str()];
        let output = self.run("plan", &arguments, should_continue)?;
        // With `-detailed-exitcode` in `TF_CLI_ARGS_plan`, 2 is a plan that has changes.
        let errors = self.errors("plan", &output, matches!(output.status, Some(0 | 2)))?;
        if !errors.is_empty() {
            return Ok(Answer { errors, plan: None });
        }
        let output = self.run("show", &["-json".as_ref(), file.as_os_str()], should_continue)?;
        match output.values::<Plan>().next() {
            Some(plan) if output.status == Some(0) && !plan.errored => Ok(Answer { errors, plan: Some(plan) }),
            _ => Err(format!("`{} show` gives no plan; run it there to see why", self.name)),
        }
    }

    /// An answer that is no success and names no error cannot be compared with another.
    fn errors(&self, verb: &str, output: &Output, succeeded: bool) -> Result<Vec<Diagnostic>, String> {
        let diagnostics =
            output.values::<Message>().flat_map(|message| message.diagnostics.into_iter().chain(message.diagnostic));
        let errors: Vec<_> = diagnostics.filter(|diagnostic| diagnostic.severity == "error").collect();
        if !succeeded && errors.is_empty() {
            return Err(format!("`{} {verb}` gives no clear answer; run it there to see why", self.name));
        }
        Ok(errors)
    }

    /// `should_continue` is asked again and again while the program runs. Once it says no, the program is stopped.
    fn run(&self, verb: &str, arguments: &[&OsStr], should_continue: &dyn Fn() -> bool) -> Result<Output, String> {
        self.capture(verb, arguments, should_continue)
            .map_err(|error| format!("cannot run {}: {}", self.name, cause(&error)))
    }

    fn capture(&self, verb: &str, arguments: &[&OsStr], should_continue: &dyn Fn() -> bool) -> io::Result<Output> {
        // A file without a name cannot fill up as a pipe would, nor be left behind.
        let mut file = tempfile::tempfile()?;
        let status = if should_continue() {
            finish(self.start(verb, arguments, file.try_clone()?)?, should_continue)?
        } else {
            None
        };
        let mut stdout = Vec::new();
        file.rewind()?;
        file.read_to_end(&mut stdout)?;
        Ok(Output { status, stdout })
    }

    fn start(&self, verb: &str, arguments: &[&OsStr], output: File) -> io::Result<Child> {
        let mut folder = OsString::from("-chdir=");
        let mut command = Command::new(&self.program);
        if self.starts_in_root {
            command.current_dir(&self.root);
        }
        match &self.shadow {
            Some(shadow) => {
                folder.push(shadow.root());
                command.env("TF_DATA_DIR", DATA_FOLDER);
            }
            None => folder.push(&self.root),
        }
        command.arg(folder).arg(verb).args(arguments).env("CHECKPOINT_DISABLE", "1");
        command.stdin(Stdio::null()).stdout(output).stderr(Stdio::null()).spawn()
    }
}

impl Output {
    /// The JSON objects that start a line. A wrapper such as tfenv prints a banner of its own around them.
    fn values<T: DeserializeOwned>(&self) -> impl Iterator<Item = T> {
        let line_starts = std::iter::once(0).chain(memchr::memchr_iter(b'\n', &self.stdout).map(|end| end + 1));
        let objects = line_starts.map(|start| &self.stdout[start..]).filter(|rest| rest.starts_with(b"{"));
        objects.filter_map(|rest| serde_json::Deserializer::from_slice(rest).into_iter().next()?.ok())
    }
}

fn no_shadow(error: io::Error) -> String {
    format!("there is no place to run `init`: {}", cause(&error))
}

/// Waits for a program, or stops it, and gives its exit status.
fn finish(mut child: Child, should_continue: &dyn Fn() -> bool) -> io::Result<Option<i32>> {
    let mut deadline = None;
    loop {
        match (child.try_wait()?, deadline) {
            (Some(status), _) => return Ok(status.code()),
            (None, None) if !should_continue() => {
                platform::stop(&mut child)?;
                deadline = Some(Instant::now() + GRACE);
            }
            (None, Some(deadline)) if Instant::now() > deadline => child.kill()?,
            (None, _) => {}
        }
        thread::sleep(POLL);
    }
}

impl Diagnostic {
    pub fn wants_init(&self) -> bool {
        let says = |words| self.summary.contains(words) || self.detail.contains(words);
        says("terraform init") || says("tofu init")
    }

    /// Lines move and details name things that a change renames, so neither is compared. An error that says
    /// all the same may have moved to another file.
    pub fn is_like(&self, other: &Self) -> bool {
        let file = |diagnostic: &Self| diagnostic.range.as_ref().map(|range| range.filename.clone());
        self.summary == other.summary
            && (file(self) == file(other) || (self.detail == other.detail && !self.detail.is_empty()))
    }
}

impl fmt::Display for Diagnostic {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(self.summary.lines().next().unwrap_or_default())?;
        if let Some(range) = &self.range {
            write!(formatter, " ({}:{})", range.filename, range.start.line)?;
        }
        Ok(())
    }
}
