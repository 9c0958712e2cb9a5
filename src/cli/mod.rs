//! The command line.

mod affected_roots;
mod args;
mod carrying;
mod catalogue;
mod console;
mod derive;
mod invocation;
mod merge;
mod new;
mod output;
mod patches;
mod plan;
mod review;
mod run;
#[cfg(test)]
mod schemas;
mod status;
mod test;
mod write;

use std::process::ExitCode;

use clap::{CommandFactory, Parser};

use self::args::{Arguments, Command};
use self::console::{Console, Stream};
use self::invocation::Invocation;
use crate::finding::Failure;
use crate::report::Status;

/// Syntax trees are walked by recursion, up to the limit on their depth.
const STACK: usize = 64 << 20;

/// Runs the command that this process was given, and returns its exit status.
pub fn run() -> ExitCode {
    let arguments = Arguments::parse();
    let console = Console::new(arguments.color);
    let status = in_pool(arguments.jobs, || dispatch(arguments.command, &console)).unwrap_or_else(|failure| {
        console.fail(&failure);
        Status::Error
    });
    ExitCode::from(status.max(console.status()) as u8)
}

fn in_pool(jobs: Option<u16>, work: impl FnOnce() -> Result<Status, Failure> + Send) -> Result<Status, Failure> {
    let pool = rayon::ThreadPoolBuilder::new().num_threads(jobs.map_or(0, usize::from)).stack_size(STACK).build();
    pool.map_err(|error| Failure::General(format!("cannot start threads: {error}; try --jobs 1")))?.install(work)
}

fn dispatch(command: Command, console: &Console) -> Result<Status, Failure> {
    let invocation = match command {
        Command::Apply { choice, paths, common, writing } => Invocation::chosen(choice, paths, common, Some(writing)),
        Command::Check { choice, paths, common } => Invocation::chosen(choice, paths, common, None),
        Command::Rename(rename) => Invocation::rename(rename),
        Command::Move(moving) => Invocation::moving(moving),
        Command::Extract(extract) => Invocation::extract(extract),
        Command::Inline(inline) => Invocation::inline(inline),
        Command::Bump(bump) => Invocation::bump(bump),
        Command::Rewrite(rewrite) => Invocation::rewrite(rewrite),
        Command::Status(arguments) => return status::status(&arguments, console),
        Command::Derive(subject) => return derive::derive(subject, console),
        Command::Server => return Ok(crate::server::serve()),
        Command::List => return catalogue::list(console),
        Command::Explain { codemod } => return catalogue::explain(&codemod, console),
        Command::New { name } => return new::new(&name, console),
        Command::Test { paths } => return test::test(&paths, console),
        Command::Completions { shell } => {
            let mut script = Vec::new();
            clap_complete::generate(shell, &mut Arguments::command(), "tfmod", &mut script);
            console.write(Stream::Out, &script);
            return Ok(Status::Done);
        }
    };
    run::run(&invocation?, console)
}
