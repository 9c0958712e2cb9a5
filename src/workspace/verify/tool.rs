//! Running `terraform` or `tofu`: only ever `validate`, `plan` and `show`.

use std::ffi::{OsStr, OsString};
use std::fs::{self, File};
use std::io::{self, Read, Seek};
use std::path::PathBuf;
use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};
use std::{env, fmt, thread};

use rustix::process::{Pid, Signal, kill_process};
use serde::Deserialize;

use super::Answer;
use crate::workspace::{cause, listing};

const POLL: Duration = Duration::from_millis(20);
/// How long an interrupted program has to stop its providers.
const GRACE: Duration = Duration::from_secs(5);

/// The program that a root was initialised with.
pub(super) struct Tool {
    name: &'static str,
    root: PathBuf,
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
    diagnostic: Option<Diagnostic>,
    #[serde(default)]
    diagnostics: Vec<Diagnostic>,
}

/// How one run of the program ended.
struct Output {
    succeeded: bool,
    stdout: Vec<u8>,
}

impl Tool {
    pub fn find(root: PathBuf) -> Result<Self, String> {
        let data = root.join(env::var_os("TF_DATA_DIR").unwrap_or_else(|| ".terraform".into()));
        // With no provider, module or backend, `init` leaves nothing behind.
        if !data.is_dir() && !root.join("terraform.tfstate").is_file() {
            return Err("it is not initialised".to_owned());
        }
        let lock = listing::read(&root.join(".terraform.lock.hcl")).unwrap_or_default();
        let names = fs::read_dir(&root).into_iter().flatten().flatten().map(|entry| entry.file_name());
        let is_tofu = |name: OsString| name.to_string_lossy().trim_end_matches(".json").ends_with(".tofu");
        let wants_tofu = String::from_utf8_lossy(&lock).contains("opentofu") || names.into_iter().any(is_tofu);
        let choices: &[_] = if wants_tofu { &["tofu"] } else { &["terraform", "tofu"] };
        let path = env::var_os("PATH").unwrap_or_default();
        let name = choices.iter().find(|name| env::split_paths(&path).any(|folder| folder.join(name).is_file()));
        Ok(Self { name: name.ok_or_else(|| format!("there is no {} on the PATH", choices.join(" or ")))?, root })
    }

    pub fn validate(&self, should_continue: &dyn Fn() -> bool) -> Result<Answer, String> {
        Ok(Answer { errors: self.errors("validate", &[], should_continue)?, plan: None })
    }

    pub fn plan(&self, should_continue: &dyn Fn() -> bool) -> Result<Answer, String> {
        let folder = tempfile::tempdir().map_err(|error| format!("there is no place for a plan: {}", cause(&error)))?;
        let file = folder.path().join("plan");
        // The plan is never applied, so it need not keep a colleague from the state.
        let arguments = ["-input=false".as_ref(), "-lock=false".as_ref(), "-out".as_ref(), file.as_os_str()];
        let errors = self.errors("plan", &arguments, should_continue)?;
        if !errors.is_empty() {
            return Ok(Answer { errors, plan: None });
        }
        let output = self.run("show", &[file.as_os_str()], should_continue)?;
        match serde_json::from_slice(&output.stdout) {
            Ok(plan) if output.succeeded => Ok(Answer { errors, plan: Some(plan) }),
            _ => Err(format!("`{} show` gives no plan", self.name)),
        }
    }

    fn errors(
        &self,
        verb: &str,
        arguments: &[&OsStr],
        should_continue: &dyn Fn() -> bool,
    ) -> Result<Vec<Diagnostic>, String> {
        let Output { succeeded, stdout } = self.run(verb, arguments, should_continue)?;
        let messages = serde_json::Deserializer::from_slice(&stdout).into_iter::<Message>().map_while(Result::ok);
        let diagnostics = messages.flat_map(|message| message.diagnostics.into_iter().chain(message.diagnostic));
        let errors: Vec<_> = diagnostics.filter(|diagnostic| diagnostic.severity == "error").collect();
        if !succeeded && errors.is_empty() {
            return Err(format!("`{} {verb}` fails; run it there to see why", self.name));
        }
        Ok(errors)
    }

    /// `goes_on` is asked again and again while the program runs. Once it says no, the program is stopped.
    fn run(&self, verb: &str, arguments: &[&OsStr], should_continue: &dyn Fn() -> bool) -> Result<Output, String> {
        self.capture(verb, arguments, should_continue)
            .map_err(|error| format!("cannot run {}: {}", self.name, cause(&error)))
    }

    fn capture(&self, verb: &str, arguments: &[&OsStr], should_continue: &dyn Fn() -> bool) -> io::Result<Output> {
        // A file without a name cannot fill up as a pipe would, nor be left behind.
        let mut file = tempfile::tempfile()?;
        let succeeded = should_continue() && finish(self.start(verb, arguments, file.try_clone()?)?, should_continue)?;
        let mut stdout = Vec::new();
        file.rewind()?;
        file.read_to_end(&mut stdout)?;
        Ok(Output { succeeded, stdout })
    }

    fn start(&self, verb: &str, arguments: &[&OsStr], output: File) -> io::Result<Child> {
        let mut folder = OsString::from("-chdir=");
        folder.push(&self.root);
        let mut command = Command::new(self.name);
        command.arg(folder).args([verb, "-json"]).args(arguments).env("CHECKPOINT_DISABLE", "1");
        command.stdin(Stdio::null()).stdout(output).stderr(Stdio::null()).spawn()
    }
}

/// Waits for a program, or stops it, and says whether it succeeded.
fn finish(mut child: Child, should_continue: &dyn Fn() -> bool) -> io::Result<bool> {
    let mut deadline = None;
    loop {
        match (child.try_wait()?, deadline) {
            (Some(status), _) => return Ok(status.success()),
            (None, None) if !should_continue() => {
                kill_process(Pid::from_child(&child), Signal::TERM)?;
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

    /// Lines move and details name things that a change renames, so neither is compared.
    pub fn is_like(&self, other: &Self) -> bool {
        let file = |diagnostic: &Self| diagnostic.range.as_ref().map(|range| range.filename.clone());
        self.summary == other.summary && file(self) == file(other)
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
