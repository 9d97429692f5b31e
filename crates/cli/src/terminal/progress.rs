//! A bar on standard error, once work has taken long enough to want one.

use std::io::IsTerminal;
use std::path::PathBuf;
use std::sync::OnceLock;
use std::time::{Duration, Instant};

use indicatif::{ProgressBar, ProgressStyle};

const PATIENCE: Duration = Duration::from_millis(400);

/// `None` once it is certain that there will be no bar.
static BAR: OnceLock<Option<ProgressBar>> = OnceLock::new();

/// How far the reading of some files has come.
#[derive(Debug)]
pub struct Progress {
    files: Vec<PathBuf>,
    started: Instant,
}

impl Progress {
    pub fn new(files: &[PathBuf]) -> Progress {
        Progress { files: files.to_vec(), started: Instant::now() }
    }

    /// This many bytes of all the files are done.
    pub fn reach(&self, bytes: u64) {
        if self.started.elapsed() > PATIENCE
            && let Some(bar) = BAR.get_or_init(|| self.bar())
        {
            bar.set_position(bytes);
        }
    }

    fn bar(&self) -> Option<ProgressBar> {
        // What a folder holds is not known ahead.
        (std::io::stderr().is_terminal() && !self.files.iter().any(|file| file.is_dir())).then_some(())?;
        let total = self.files.iter().filter_map(|file| file.metadata().ok()).map(|facts| facts.len()).sum();
        let style = ProgressStyle::with_template("{wide_bar} {bytes} of {total_bytes}, {eta} left").ok()?;
        Some(ProgressBar::new(total).with_style(style))
    }
}

/// So many workgroups of a run have ended.
pub fn of_workgroups(started: Instant, ended: u64, all: u64) {
    let bar = || {
        let style = ProgressStyle::with_template("{wide_bar} {pos} of {len} workgroups, {eta} left").ok()?;
        std::io::stderr().is_terminal().then(|| ProgressBar::new(all).with_style(style))
    };
    if started.elapsed() > PATIENCE
        && let Some(bar) = BAR.get_or_init(bar)
    {
        bar.set_position(ended);
    }
}

/// Takes the bar away for good.
pub fn finish() {
    if let Some(bar) = BAR.get_or_init(|| None) {
        bar.finish_and_clear();
    }
}

/// Takes the bar away while `print` runs.
pub fn suspend(print: impl FnOnce()) {
    match BAR.get() {
        Some(Some(bar)) => bar.suspend(print),
        _ => print(),
    }
}
