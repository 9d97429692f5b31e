//! Checks many functions on all cores, and writes the findings as text, JSON Lines or SARIF.

mod json;
mod located;
mod sarif;
mod text;

use std::fmt;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

pub use located::{Located, Location};
pub use sarif::SarifLog;

use wavelens_analysis::check::{Checker, Finding, Routine};
use wavelens_base::names::{Demangler, printable};
use wavelens_base::parallel::{self, Destination};
use wavelens_base::source_map::Style;
use wavelens_base::wording::counted;
use wavelens_base::{Error, Result};
use wavelens_edit::repair::Source;
use wavelens_isa::{Severity, Text};
use wavelens_object::select::{JOB_BYTES, Selection};

/// The form of a [`Report`].
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Format {
    /// For a person.
    #[default]
    Text,
    /// The same, with terminal colours.
    ColouredText,
    /// One JSON object on a line for each finding.
    Json,
    /// A SARIF 2.1.0 log.
    Sarif,
}

/// Functions to check.
#[derive(Clone, Debug)]
pub struct Job {
    /// The functions.
    pub selection: Selection,
    /// What their code object was assembled from, if it was.
    pub source: Option<Arc<Source>>,
}

impl Job {
    fn routines(&self) -> impl Iterator<Item = Result<Routine<'_>>> {
        Routine::all_of(&self.selection, self.source.as_deref().map(|source| source as _))
    }

    /// Parts that threads can share. Source stays whole.
    fn split(self) -> Vec<Job> {
        match self.source {
            None => {
                self.selection.split(JOB_BYTES).into_iter().map(|selection| Job { selection, source: None }).collect()
            }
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
    pub format: Format,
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
        if self.format != Format::Sarif {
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
        let jobs: Vec<_> = jobs.collect::<Result<Vec<_>>>()?.into_iter().flat_map(Job::split).collect();
        let found = parallel::map(&jobs, None, |demangler, job| {
            let mut found = Vec::new();
            for routine in job.routines() {
                let (routine, mut place) = (routine?, None);
                for finding in routine.check(&self.checker) {
                    let mut text = Text::new();
                    self.write_one(&routine, job.source.as_deref(), &finding, &mut place, demangler, &mut text);
                    found.push((Located::new(&routine, job.source.as_deref(), &finding), text.to_string()));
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
                tally.functions.fetch_add(1, Ordering::Relaxed);
                let findings = routine.check(&self.checker);
                findings.iter().for_each(|finding| {
                    _ = tally.by_severity[finding.severity as usize].fetch_add(1, Ordering::Relaxed)
                });
                let mut place = None;
                for finding in &findings {
                    self.write_one(&routine, job.source.as_deref(), finding, &mut place, demangler, &mut page.text);
                    page.release()?;
                }
            }
            Ok(())
        })
    }

    /// `place` keeps what is said of the routine from finding to finding.
    fn write_one(
        &self,
        routine: &Routine,
        source: Option<&Source>,
        finding: &Finding,
        place: &mut Option<String>,
        demangler: &mut Demangler,
        out: &mut Text,
    ) {
        let is_coloured = self.format == Format::ColouredText;
        match (self.format, source) {
            (Format::Json, _) => Located::new(routine, source, finding).write_json(out),
            (Format::Sarif, _) => Located::new(routine, source, finding).write_sarif(out),
            (_, Some(source)) => out.push(source.map().render(
                &source.diagnostic(routine, finding),
                if is_coloured { Style::Coloured } else { Style::Plain },
            )),
            (_, None) => {
                let place = place.get_or_insert_with(|| {
                    let origin = format!(
                        "{}, {}",
                        printable(routine.object.origin().to_string().as_bytes()),
                        routine.graph.target()
                    );
                    if routine.function.name.is_empty() {
                        origin
                    } else {
                        format!("{origin}, {}", demangler.show(&routine.function.name))
                    }
                });
                _ = Located::new(routine, source, finding).write_excerpt(place, is_coloured, out);
            }
        }
    }
}
