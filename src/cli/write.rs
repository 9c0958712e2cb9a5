//! The last step of a real run: writes the changes and, with `--verify`, keeps them only if Terraform agrees.

use std::sync::{Mutex, PoisonError};

use super::console::Console;
use super::invocation::Invocation;
use crate::finding::{Failure, Verdict};
use crate::report::{Progress, Run};
use crate::workspace::WriteLock;
use crate::workspace::signals::SignalGuard;
use crate::workspace::transaction::Transaction;
use crate::workspace::verify::Verifier;

pub(super) fn write(
    run: &mut Run,
    lock: &WriteLock,
    invocation: &Invocation,
    console: &Console,
) -> Result<(), Vec<Failure>> {
    let guard = SignalGuard::install();
    let result = write_and_verify(run, lock, invocation, &guard);
    // Dropping the guard then ends the process, before any report, so this is the last chance to speak.
    if guard.is_interrupted() {
        match &result {
            Ok(()) => console.fail(&Failure::General("interrupted, after every file was written".into())),
            Err(failures) => {
                for failure in failures {
                    console.fail(failure);
                }
            }
        }
    }
    result
}

fn write_and_verify(
    run: &mut Run,
    lock: &WriteLock,
    invocation: &Invocation,
    guard: &SignalGuard,
) -> Result<(), Vec<Failure>> {
    let Some(method) = invocation.verification() else {
        return Ok(Transaction::begin(lock, &run.outcome, guard)?.commit()?);
    };
    let bar = Mutex::new(Progress::new("Verifying", !invocation.common.quiet));
    let progress = |done, total| bar.lock().unwrap_or_else(PoisonError::into_inner).set(done, total);
    let verifier = Verifier {
        repo_root: &run.repo_root,
        method,
        may_init: invocation.may_init(),
        folder_move: run.outcome.folder_move(),
        guard,
        progress: &progress,
    };

    let baseline = verifier.baseline(&run.roots());
    let transaction = Transaction::begin(lock, &run.outcome, guard)?;
    let made = run.outcome.findings.iter().filter(|finding| matches!(finding.verdict, Verdict::Fixed(_)));
    let announced = made.filter_map(|finding| finding.fix()).flat_map(|fix| &fix.announced).collect();
    let proofs = verifier.compare(baseline, &announced);
    if let Err(interruption) = guard.check() {
        transaction.roll_back()?;
        return Err(interruption.into());
    }
    run.proofs = proofs;
    run.must_verify_all = invocation.must_verify_all();
    if !run.is_rejected() {
        return Ok(transaction.commit()?);
    }
    if let Err(failure) = transaction.roll_back() {
        // The report goes on to describe the change, since it is on disk.
        run.is_stuck = true;
        run.outcome.failures.push(failure);
        return Ok(());
    }
    let failures = std::mem::take(&mut run.outcome.failures);
    run.abandon(failures);
    Ok(())
}
