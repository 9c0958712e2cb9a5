//! A bar on standard error, which a short run never shows.

use std::time::{Duration, Instant};

use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};

const PATIENCE: Duration = Duration::from_millis(500);

/// Draws only on a terminal, and leaves nothing there.
pub(crate) struct Progress {
    label: &'static str,
    /// When to show the bar. `None` for never.
    due: Option<Instant>,
    bar: Option<ProgressBar>,
}

impl Progress {
    pub fn new(label: &'static str, is_wanted: bool) -> Self {
        Self { label, due: is_wanted.then(|| Instant::now() + PATIENCE), bar: None }
    }

    pub fn set(&mut self, done: usize, total: usize) {
        if self.due.is_none_or(|due| Instant::now() < due) {
            return;
        }
        let bar = self.bar.get_or_insert_with(|| {
            let style = ProgressStyle::with_template("{prefix} [{bar:30}] {percent}% {elapsed}");
            let style = style.unwrap_or_else(|_| ProgressStyle::default_bar()).progress_chars("=> ");
            ProgressBar::no_length().with_style(style).with_prefix(self.label).with_finish(ProgressFinish::AndClear)
        });
        bar.update(|state| {
            state.set_len(total as u64);
            state.set_pos(done as u64);
        });
    }
}
