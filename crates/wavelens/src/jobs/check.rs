//! The job that finds faults.

use wavelens_base::Result;
use wavelens_base::parallel::Destination;

use super::Code;
use super::read::Wanted;
use crate::check::Checker;
use crate::check::report::{Located, Report, Tally};

impl Code {
    /// Finds missing waits, hazards and illegal instructions, and gives each finding with its text for a person. An
    /// input that cannot be read fails it.
    pub fn check(&self, checker: &Checker) -> Result<Vec<(Located, String)>> {
        let report = Report { checker: checker.clone(), ..Report::default() };
        report.collect_on(self.options.threads, self.chosen(self.read(Wanted::Statements, |_| {})))
    }

    /// Writes the findings as they come, and counts them in `tally`. An input that cannot be read goes to the
    /// destination as an error, and into a SARIF log. It fails only if writing does.
    pub fn write_findings(&self, report: &Report, destination: Destination, tally: &Tally) -> Result<()> {
        report.write(self.chosen(self.read(Wanted::Statements, |_| {})), destination, tally)
    }
}
