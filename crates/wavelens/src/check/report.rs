//! Checks many functions on all cores, and writes the findings as text, JSON Lines or SARIF: all that `wavelens check`
//! prints.
//!
//! ```
//! use wavelens::check::report::{FindingFormat, Report, Tally};
//! use wavelens::isa::Severity;
//! use wavelens::{Code, Input, ReadOptions, parallel};
//!
//! let source = Input::from_bytes("k.s", "ds_read_b32 v1, v0\nv_not_b32 v2, v1\ns_endpgm\n");
//! let code = Code::of_input(source, ReadOptions { target: Some("gfx942".parse()?), ..ReadOptions::default() });
//! let (report, tally) = (Report { format: FindingFormat::Sarif, ..Report::default() }, Tally::default());
//! let log = parallel::to_string(|destination| code.write_findings(&report, destination, &tally))?;
//! assert!(log.contains(r#""ruleId":"missing-wait""#));
//! assert_eq!(tally.count(Severity::Error), 1);
//! # Ok::<(), wavelens::Error>(())
//! ```

use std::fmt;
use std::num::NonZero;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use wavelens_base::parallel::{self, Destination};
use wavelens_base::wording::counted;
use wavelens_base::{Error, Result};
use wavelens_isa::{Severity, Text};
use wavelens_object::select::{JOB_BYTES, Selection};
pub use wavelens_views::findings::{FindingFormat, Located, Location};
use wavelens_views::findings::{SarifLog, Writer};

use super::{Checker, Routine, Source};

/// Functions to check.
#[derive(Clone, Debug)]
pub struct Job {
    /// The functions.
    pub selection: Selection,
    /// What their code object was assembled from, if it was.
    pub source: Option<Arc<Source>>,
}

impl From<Selection> for Job {
    fn from(selection: Selection) -> Job {
        Job { selection, source: None }
    }
}

impl AsMut<Selection> for Job {
    fn as_mut(&mut self) -> &mut Selection {
        &mut self.selection
    }
}

impl Job {
    fn routines(&self) -> impl Iterator<Item = Result<Routine<'_>>> {
        Routine::all_of(&self.selection, self.source.as_deref().map(|source| source as _))
    }

    /// Parts that threads can share. Source stays whole.
    fn split(self) -> Vec<Job> {
        match self.source {
            None => self.selection.split(JOB_BYTES).into_iter().map(Job::from).collect(),
            Some(_) => vec![self],
        }
    }
}

/// How much was checked, and what was found.
#[derive(Debug, Default)]
pub struct Tally {
    functions: AtomicUsize,
    by_severity: [AtomicUsize; 3],
}

impl Tally {
    /// How many findings have this severity.
    pub fn count(&self, severity: Severity) -> usize {
        self.by_severity[severity as usize].load(Ordering::Relaxed)
    }

    fn add_function(&self, findings: impl Iterator<Item = Severity>) {
        self.functions.fetch_add(1, Ordering::Relaxed);
        for severity in findings {
            self.by_severity[severity as usize].fetch_add(1, Ordering::Relaxed);
        }
    }
}

/// Such as `1 error, 0 warnings and 2 notes in 3 functions`.
impl fmt::Display for Tally {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let [errors, warnings, notes] =
            [Severity::Error, Severity::Warning, Severity::Note].map(|it| counted(self.count(it), it.name()));
        write!(f, "{errors}, {warnings} and {notes} in {}", counted(self.functions.load(Ordering::Relaxed), "function"))
    }
}

/// How to check and report.
#[derive(Clone, Debug, Default)]
pub struct Report {
    /// What to look for.
    pub checker: Checker,
    /// The form.
    pub format: FindingFormat,
}

impl Report {
    /// Checks the jobs on all the destination's threads, and writes the findings in order. It fails only if writing
    /// does, and `tally` then counts what was found until then.
    pub fn write(
        &self,
        jobs: impl Iterator<Item = Result<Job>> + Send,
        destination: Destination,
        tally: &Tally,
    ) -> Result<()> {
        if self.format != FindingFormat::Sarif {
            return self.write_findings(jobs, destination, tally);
        }
        let (mut log, mut failures) = (SarifLog::start(destination.out)?, Vec::new());
        let on_error = &mut |error: Error| {
            failures.push(error.to_string());
            (destination.on_error)(error);
        };
        self.write_findings(jobs, Destination { out: &mut log, on_error, threads: destination.threads }, tally)?;
        Ok(log.finish(&failures)?)
    }

    /// Checks the jobs on all cores, and gives each finding with what [`Report::write`] writes of it. The first error
    /// among the jobs fails it.
    pub fn collect(&self, jobs: impl Iterator<Item = Result<Job>>) -> Result<Vec<(Located, String)>> {
        self.collect_on(None, jobs)
    }

    pub(crate) fn collect_on(
        &self,
        threads: Option<NonZero<usize>>,
        jobs: impl Iterator<Item = Result<Job>>,
    ) -> Result<Vec<(Located, String)>> {
        let jobs: Vec<_> = jobs.collect::<Result<Vec<_>>>()?.into_iter().flat_map(Job::split).collect();
        let found = parallel::map(&jobs, threads, |demangler, job| {
            let (mut found, source) = (Vec::new(), job.source.as_deref());
            for routine in job.routines() {
                let routine = routine?;
                let mut writer = Writer::new(self.format, &routine, source);
                for finding in routine.check(&self.checker) {
                    let mut text = Text::new();
                    writer.write(&finding, demangler, &mut text);
                    found.push((Located::new(&routine, source, &finding), text.to_string()));
                }
            }
            Ok(found)
        });
        Ok(found.into_iter().collect::<Result<Vec<_>>>()?.into_iter().flatten().collect())
    }

    fn write_findings(
        &self,
        jobs: impl Iterator<Item = Result<Job>> + Send,
        destination: Destination,
        tally: &Tally,
    ) -> Result<()> {
        parallel::ordered_parts(jobs, Job::split, destination, |demangler, job, page| {
            for routine in job.routines() {
                let routine = routine?;
                let findings = routine.check(&self.checker);
                tally.add_function(findings.iter().map(|finding| finding.severity));
                let mut writer = Writer::new(self.format, &routine, job.source.as_deref());
                for finding in &findings {
                    writer.write(finding, demangler, &mut page.text);
                    page.release()?;
                }
            }
            Ok(())
        })
    }
}
