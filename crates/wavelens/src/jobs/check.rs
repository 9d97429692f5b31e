//! The job that finds faults.

use wavelens_base::Result;
use wavelens_base::parallel::Destination;

use super::Code;
use super::read::Wanted;
use crate::check::Checker;
use crate::check::report::{Baseline, Located, Report, Tally};

impl Code {
    /// Finds missing waits, hazards and illegal instructions, and gives each finding with its text for a person. An
    /// input that cannot be read fails it.
    pub fn check(&self, checker: &Checker) -> Result<Vec<(Located, String)>> {
        self.findings(&Report { checker: checker.clone(), ..Report::default() })
    }

    /// The same, without those that the report's baseline and least severity leave out. Collect them into a
    /// [`FindingSummary`](crate::check::report::FindingSummary) to count them.
    pub fn findings(&self, report: &Report) -> Result<Vec<(Located, String)>> {
        report.collect_on(self.options.threads, self.chosen(self.read(Wanted::Statements, |_| {})))
    }

    /// A baseline that knows all that the report finds, whatever its own baseline knows. An input that cannot be read
    /// fails it.
    ///
    /// ```
    /// use wavelens::check::report::{Report, FindingSummary};
    /// use wavelens::{Code, Input, ReadOptions};
    ///
    /// let options = ReadOptions { target: Some("gfx942".parse()?), ..ReadOptions::default() };
    /// let code = |text: String| Code::of_input(Input::from_bytes("k.s", text), options.clone());
    /// let old = "ds_read_b32 v1, v0\nv_not_b32 v2, v1\ns_endpgm\n";
    /// let report = Report { baseline: Some(code(old.into()).baseline(&Report::default())?), ..Report::default() };
    /// assert!(code(format!("s_nop 0\n{old}")).findings(&report)?.is_empty());
    ///
    /// let new = code(format!("ds_read_b32 v3, v0\nv_mov_b32 v4, v3\n{old}")).findings(&report)?;
    /// let summary = FindingSummary::from_iter(new);
    /// assert_eq!(summary.groups()[0].example.pattern.to_string(), "ds_read_b32, then v_mov_b32");
    /// # Ok::<(), wavelens::Error>(())
    /// ```
    pub fn baseline(&self, report: &Report) -> Result<Baseline> {
        report.baseline_of(self.options.threads, self.chosen(self.read(Wanted::Statements, |_| {})))
    }

    /// Writes the findings as they come, and counts them in `tally`. An input that cannot be read goes to the
    /// destination as an error, and into a SARIF log. It fails only if writing does.
    pub fn write_findings(&self, report: &Report, destination: Destination, tally: &Tally) -> Result<()> {
        report.write(self.chosen(self.read(Wanted::Statements, |_| {})), destination, tally)
    }
}
