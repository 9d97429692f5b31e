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

use std::collections::VecDeque;
use std::num::NonZero;
use std::sync::{Arc, Mutex, PoisonError};

use wavelens_analysis::check::SourceHints;
use wavelens_base::names::Demangler;
use wavelens_base::parallel::{self, Destination};
use wavelens_base::{Error, Result};
use wavelens_isa::{Severity, Text};
use wavelens_object::select::{JOB_BYTES, Selection};
pub use wavelens_views::findings::{
    Baseline, FindingFormat, Group, Located, Location, Pattern as FindingPattern, Summary as FindingSummary,
    severity_named,
};
use wavelens_views::findings::{Moves, Order, SarifLog, Sieve, Writer};

pub use super::tally::Tally;
use super::{Checker, Routine, Source};

/// Text is a summary if more files than this have findings, or if it would be longer than this.
const SCREENFUL_OF_FILES: usize = 24;
const LONGEST_TEXT: usize = 16 << 20;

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
        Routine::all_of(&self.selection, self.hints())
    }

    fn hints(&self) -> Option<&dyn SourceHints> {
        self.source.as_deref().map(|source| source as _)
    }

    /// Parts that threads can share. Source stays whole.
    fn split(self) -> Vec<Job> {
        match self.source {
            None => self.selection.split(JOB_BYTES).into_iter().map(Job::from).collect(),
            Some(_) => vec![self],
        }
    }
}

/// A job, and the baseline that holds for it if that is not the report's: see [`Moves`].
struct Task(Job, Option<Arc<Baseline>>);

impl Task {
    fn split(self) -> impl Iterator<Item = Task> {
        self.0.split().into_iter().map(move |job| Task(job, self.1.clone()))
    }
}

/// Whether findings come one by one, or as a [`FindingSummary`].
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Detail {
    /// A summary for text about more than a screenful of files, or of more than 16 MiB. Text then comes only at the end.
    #[default]
    Auto,
    /// Each finding, as soon as it is found.
    Each,
    /// A summary, in text or JSON Lines.
    Summary,
}

/// How to check and report.
#[derive(Clone, Debug, Default)]
pub struct Report {
    /// What to look for.
    pub checker: Checker,
    /// The form.
    pub format: FindingFormat,
    /// How much [`Report::write`] writes.
    pub detail: Detail,
    /// Findings that matter less are left out.
    pub min_severity: Option<Severity>,
    /// The findings that it knows are left out.
    pub baseline: Option<Baseline>,
}

impl Report {
    /// Checks the jobs on all the destination's threads, and writes the findings in order. It fails if writing does, and
    /// `tally` then counts what was found until then. It also refuses to make a summary in SARIF.
    pub fn write(
        &self,
        jobs: impl Iterator<Item = Result<Job>> + Send,
        destination: Destination,
        tally: &Tally,
    ) -> Result<()> {
        match (self.format, self.detail) {
            (FindingFormat::Sarif, Detail::Summary) => Err(Error::usage("a summary is text or JSON, not SARIF")),
            (FindingFormat::Sarif, _) => self.write_log(jobs, destination, tally),
            (FindingFormat::Json, Detail::Auto) | (_, Detail::Each) => {
                self.write_each(jobs, destination, tally, |_, _, _| true)
            }
            _ => self.write_summary(jobs, destination, tally),
        }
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
        let tasks: Vec<_> = self.tasks(jobs).collect::<Result<Vec<_>>>()?.into_iter().flat_map(Task::split).collect();
        let found = parallel::map(&tasks, threads, |demangler, task| {
            let mut found = Vec::new();
            self.check(task, demangler, &Tally::default(), |located, text| {
                found.push((located, text.to_string()));
                Ok(())
            })?;
            Ok(found)
        });
        Ok(found.into_iter().collect::<Result<Vec<_>>>()?.into_iter().flatten().collect())
    }

    /// A baseline that knows every finding of the jobs. The first error among them fails it.
    pub(crate) fn baseline_of(
        &self,
        threads: Option<NonZero<usize>>,
        jobs: impl Iterator<Item = Result<Job>> + Send,
    ) -> Result<Baseline> {
        let baseline = Mutex::new(Baseline::default());
        parallel::to_string(|destination| {
            parallel::ordered_parts(jobs, Job::split, Destination { threads, ..destination }, |_: &mut (), job, _| {
                for routine in job.routines() {
                    let found = self.sieve(None).baseline_of(&routine?, job.source.as_deref());
                    baseline.lock().unwrap_or_else(PoisonError::into_inner).join(found);
                }
                Ok(())
            })
        })?;
        Ok(baseline.into_inner().unwrap_or_else(PoisonError::into_inner))
    }

    /// The jobs in order, but that those come last whose functions may have moved since the baseline was saved.
    fn tasks(&self, jobs: impl Iterator<Item = Result<Job>>) -> impl Iterator<Item = Result<Task>> {
        let (mut jobs, mut moves) = (jobs.fuse(), self.baseline.as_ref().map(Moves::new));
        let (mut waiting, mut moved) = (VecDeque::new(), None);
        std::iter::from_fn(move || {
            for job in jobs.by_ref() {
                match (job, &mut moves) {
                    (Ok(job), Some(moves)) => match moves.meet(&job.selection, job.hints()) {
                        true => waiting.push_back(job),
                        false => return Some(Ok(Task(job, None))),
                    },
                    (job, _) => return Some(job.map(|job| Task(job, None))),
                }
            }
            let (job, moves) = (waiting.pop_front()?, moves.as_ref()?);
            Some(Ok(Task(job, Some(moved.get_or_insert_with(|| Arc::new(moves.baseline())).clone()))))
        })
    }

    fn sieve<'a>(&'a self, moved: Option<&'a Baseline>) -> Sieve<'a> {
        let min_severity = self.min_severity.unwrap_or(Severity::Note);
        Sieve { checker: &self.checker, min_severity, baseline: moved.or(self.baseline.as_ref()) }
    }

    /// Gives `take` each finding of a job, with what is written of it.
    fn check(
        &self,
        Task(job, moved): &Task,
        demangler: &mut Demangler,
        tally: &Tally,
        mut take: impl FnMut(Located, &Text) -> Result<()>,
    ) -> Result<()> {
        let (source, mut text) = (job.source.as_deref(), Text::new());
        for routine in job.routines() {
            let routine = routine?;
            let (sifted, writer) = (self.sieve(moved.as_deref()).sift(&routine, source), Writer::new(&routine, source));
            tally.add_function(&sifted);
            for (finding, fingerprint) in sifted.findings {
                let located = writer.locate(&finding, fingerprint);
                text.clear();
                writer.write(self.format, (&finding, &located), demangler, &mut text);
                take(located, &text)?;
            }
        }
        Ok(())
    }

    /// Writes the findings that `is_wanted` lets pass. It sees them in any order.
    fn write_each(
        &self,
        jobs: impl Iterator<Item = Result<Job>> + Send,
        destination: Destination,
        tally: &Tally,
        is_wanted: impl Fn(Order, &Located, &Text) -> bool + Sync,
    ) -> Result<()> {
        let tasks = self.tasks(jobs).enumerate().map(|(number, task)| Ok((number, task?)));
        let split = |(number, task): (usize, Task)| (0..).map(|part| (number, part)).zip(task.split()).collect();
        parallel::ordered_parts(tasks, split, destination, |demangler, (order, task): (Order, Task), page| {
            self.check(&task, demangler, tally, |located, text| {
                if is_wanted(order, &located, text) {
                    page.text.push(text.as_bytes());
                }
                page.release()
            })
        })
    }

    /// With [`Detail::Auto`], the text is held back until it is clear that it stays short.
    fn write_summary(
        &self,
        jobs: impl Iterator<Item = Result<Job>> + Send,
        Destination { out, on_error, threads }: Destination,
        tally: &Tally,
    ) -> Result<()> {
        let is_short = |(summary, length): &(FindingSummary, usize)| {
            self.detail == Detail::Auto && summary.files() <= SCREENFUL_OF_FILES && *length <= LONGEST_TEXT
        };
        let (so_far, mut held) = (Mutex::new((FindingSummary::default(), 0)), Vec::new());
        self.write_each(jobs, Destination { out: &mut held, on_error, threads }, tally, |order, located, text| {
            let mut so_far = so_far.lock().unwrap_or_else(PoisonError::into_inner);
            so_far.0.add(order, located, &text.to_string());
            so_far.1 += text.len();
            is_short(&so_far)
        })?;
        let all = so_far.into_inner().unwrap_or_else(PoisonError::into_inner);
        if is_short(&all) {
            return Ok(out.write_all(&held)?);
        }
        let mut text = Text::new();
        all.0.write(self.format, &mut text);
        tally.mark_as_summary();
        Ok(out.write_all(text.as_bytes())?)
    }

    fn write_log(
        &self,
        jobs: impl Iterator<Item = Result<Job>> + Send,
        destination: Destination,
        tally: &Tally,
    ) -> Result<()> {
        let (mut log, mut failures) = (SarifLog::start(destination.out)?, Vec::new());
        let on_error = &mut |error: Error| {
            failures.push(error.to_string());
            (destination.on_error)(error);
        };
        let destination = Destination { out: &mut log, on_error, threads: destination.threads };
        self.write_each(jobs, destination, tally, |_, _, _| true)?;
        log.finish(&failures)?.into_iter().for_each(|warning| tally.warn(warning));
        Ok(())
    }
}
