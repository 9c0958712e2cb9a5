//! Holds off Ctrl-C, SIGTERM, SIGHUP and SIGQUIT while there is something to clean up.

use std::io;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::SeqCst};
use std::sync::{Arc, LazyLock};

use signal_hook::{flag, low_level};

use super::platform;
use crate::finding::Failure;

struct Flags {
    /// Whether a signal ends the process at once, as it does without a guard.
    is_deadly: Arc<AtomicBool>,
    /// The signal that came, or zero.
    received: Arc<AtomicUsize>,
}

static FLAGS: LazyLock<Flags> =
    LazyLock::new(|| Flags { is_deadly: Arc::new(AtomicBool::new(true)), received: Arc::default() });

static HANDLERS: LazyLock<io::Result<()>> = LazyLock::new(|| {
    for signal in platform::stop_signals() {
        flag::register_conditional_default(signal, FLAGS.is_deadly.clone())?;
        flag::register_usize(signal, FLAGS.received.clone(), signal.unsigned_abs() as usize)?;
    }
    platform::survive_size_limit()
});

/// While it lives, a signal only makes [`SignalGuard::is_interrupted`] true. Once it is dropped, that signal ends the
/// process.
pub(crate) struct SignalGuard(());

impl SignalGuard {
    pub fn install() -> Self {
        // Without handlers a signal acts as SIGKILL does, which the journal covers.
        LazyLock::force(&HANDLERS);
        FLAGS.is_deadly.store(false, SeqCst);
        Self(())
    }

    pub fn is_interrupted(&self) -> bool {
        FLAGS.received.load(SeqCst) != 0
    }

    /// Fails if a signal has come, with what to say once the files are as they were.
    pub fn check(&self) -> Result<(), Failure> {
        if self.is_interrupted() {
            return Err(Failure::General("interrupted; the change was not made".to_owned()));
        }
        Ok(())
    }
}

impl Drop for SignalGuard {
    fn drop(&mut self) {
        FLAGS.is_deadly.store(true, SeqCst);
        if let Ok(signal @ 1..) = i32::try_from(FLAGS.received.load(SeqCst)) {
            // Dying of the signal, and not merely exiting, is what stops a shell's loop.
            let _ = low_level::emulate_default_handler(signal);
        }
    }
}
