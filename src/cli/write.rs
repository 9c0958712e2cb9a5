//! The last step of a real run: writes the changes and, with `--verify`, keeps them only if Terraform agrees.

use std::sync::{Mutex, PoisonError};

use super::console::Console;
use super::job::Job;
use crate::finding::{Failure, Verdict};
use crate::report::{Progress, Run};
use crate::workspace::WriteLock;
use crate::workspace::signals::SignalGuard;
use crate::workspace::transaction::Transaction;
use crate::workspace::verify::Verifier;

pub(super) fn write(run: &mut Run, lock: &WriteLock, job: &Job, console: &Console) -> Result<(), Vec<Failure>> {
    let guard = SignalGuard::raise();
    let result = write_shielded(run, lock, job, &guard);
    if guard.is_hit() {
        // The process ends with the shield, before any report.
        result
            .iter()
            .for_each(|()| console.fail(&Failure::General("interrupted, after every file was written".into())));
        result.as_ref().err().into_iter().flatten().for_each(|failure| console.fail(failure));
    }
    result
}

fn write_shielded(run: &mut Run, lock: &WriteLock, job: &Job, guard: &SignalGuard) -> Result<(), Vec<Failure>> {
    let Some(method) = job.verification() else {
        return Ok(Transaction::begin(lock, &run.outcome.changes, guard)?.commit()?);
    };
    let bar = Mutex::new(Progress::new("Verifying", !job.common.quiet));
    let progress = |done, total| bar.lock().unwrap_or_else(PoisonError::into_inner).set(done, total);
    let verifier = Verifier { top: &run.top, method, guard, progress: &progress };

    let baseline = verifier.baseline(&run.roots());
    let transaction = Transaction::begin(lock, &run.outcome.changes, guard)?;
    let made = run.outcome.findings.iter().filter(|finding| matches!(finding.verdict, Verdict::Fixed(_)));
    let announced = made.filter_map(|finding| finding.fix()).flat_map(|fix| &fix.announced).collect();
    let proofs = verifier.compare(baseline, &announced);
    if let Some(interruption) = guard.interruption() {
        return Err(transaction.roll_back().err().unwrap_or(interruption).into());
    }
    run.proofs = proofs;
    if !run.is_rejected() {
        return Ok(transaction.commit()?);
    }
    transaction.roll_back()?;
    let failures = std::mem::take(&mut run.outcome.failures);
    run.abandon(failures);
    Ok(())
}
