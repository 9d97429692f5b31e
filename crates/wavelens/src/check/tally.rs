//! What a check has come to.

use std::fmt;
use std::sync::OnceLock;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicUsize};

use wavelens_base::wording::counted;
use wavelens_isa::Severity;
use wavelens_views::findings::Sifted;

/// How much was checked, and what was found.
#[derive(Debug, Default)]
pub struct Tally {
    functions: AtomicUsize,
    by_severity: [AtomicUsize; 3],
    known: AtomicUsize,
    gone: AtomicUsize,
    is_summary: AtomicBool,
    warning: OnceLock<String>,
}

impl Tally {
    /// How many findings that were reported have this severity.
    pub fn count(&self, severity: Severity) -> usize {
        self.by_severity[severity as usize].load(Relaxed)
    }

    /// How many findings were left out because the baseline knows them.
    pub fn known(&self) -> usize {
        self.known.load(Relaxed)
    }

    /// How many faults the baseline has that are no longer found, in the functions that were checked.
    pub fn gone(&self) -> usize {
        self.gone.load(Relaxed)
    }

    /// Whether a summary was written in place of the findings.
    pub fn is_summary(&self) -> bool {
        self.is_summary.load(Relaxed)
    }

    /// What is the matter with the output: that GitHub would not show all of a SARIF log.
    pub fn warning(&self) -> Option<&str> {
        self.warning.get().map(String::as_str)
    }

    pub(super) fn add_function(&self, Sifted { findings, known, gone }: &Sifted) {
        self.functions.fetch_add(1, Relaxed);
        self.known.fetch_add(*known, Relaxed);
        self.gone.fetch_add(*gone, Relaxed);
        for (finding, _) in findings {
            self.by_severity[finding.severity as usize].fetch_add(1, Relaxed);
        }
    }

    pub(super) fn mark_as_summary(&self) {
        self.is_summary.store(true, Relaxed);
    }

    pub(super) fn warn(&self, warning: String) {
        _ = self.warning.set(warning);
    }
}

/// Such as `1 error, 0 warnings and 2 notes in 3 functions`.
impl fmt::Display for Tally {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let [errors, warnings, notes] =
            [Severity::Error, Severity::Warning, Severity::Note].map(|it| counted(self.count(it), it.name()));
        write!(f, "{errors}, {warnings} and {notes} in {}", counted(self.functions.load(Relaxed), "function"))?;
        match self.known() {
            0 => Ok(()),
            known => write!(f, ", besides {known} that the baseline knows"),
        }
    }
}
