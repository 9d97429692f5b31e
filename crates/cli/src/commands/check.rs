//! `wavelens check`

use std::io::{IsTerminal, Write};
use std::path::{Path, PathBuf};

use wavelens::check::report::{Baseline, Detail, FindingFormat, Report, Tally};
use wavelens::check::{Checker, Rule};
use wavelens::isa::Severity;
use wavelens::parallel::Destination;
use wavelens::{Code, Error, Output, Result};
use wavelens_base::wording::counted;

use crate::Exit;
use crate::arguments::{BareArguments, CodeArguments};
use crate::terminal::{self, Colour};

/// Find missing waits, hazards and illegal instructions, in binaries or source
#[derive(clap::Args)]
pub struct Check {
    #[command(flatten)]
    code: CodeArguments,
    #[command(flatten)]
    bare: BareArguments,
    #[arg(long, value_enum, default_value_t = Format::Text, ignore_case = true, help = "The form of the findings")]
    format: Format,
    /// Drop the findings of these rules
    #[arg(short = 'A', long, value_name = "RULE", value_delimiter = ',', value_parser = Rule::find)]
    allow: Vec<&'static Rule>,
    /// Make errors of the findings of these rules
    #[arg(long, value_name = "RULE", value_delimiter = ',', value_parser = Rule::find)]
    deny: Vec<&'static Rule>,
    /// Make warnings of the findings of these rules
    #[arg(short = 'W', long, value_name = "RULE", value_delimiter = ',', value_parser = Rule::find)]
    warn: Vec<&'static Rule>,
    /// Leave out findings that matter less than this
    #[arg(long, value_enum, value_name = "SEVERITY", ignore_case = true)]
    min_severity: Option<Least>,
    /// Count findings by rule and pattern; text does so by itself past 24 files with findings
    #[arg(long, overrides_with = "no_summary")]
    summary: bool,
    /// Show each finding, however many there are
    #[arg(long, overrides_with = "summary")]
    no_summary: bool,
    /// Leave out the findings that this file knows, so that only new ones are shown and fail
    #[arg(long, value_name = "FILE")]
    baseline: Option<PathBuf>,
    /// Write the findings to this file as known ones, in place of showing them
    #[arg(long, value_name = "FILE", conflicts_with_all = ["baseline", "fix", "output", "summary"])]
    save_baseline: Option<PathBuf>,
    /// Note each wait and s_nop that no register needs
    #[arg(long)]
    unneeded: bool,
    /// Show every note, not only the first of its kind in each function
    #[arg(long)]
    all_notes: bool,
    /// List the rules
    #[arg(long, exclusive = true)]
    rules: bool,
    /// Repair errors and warnings, write the result to OUT, and report what is left
    #[arg(long, requires = "output", conflicts_with_all = ["hex", "from"])]
    fix: bool,
    /// When to colour the output
    #[arg(long, alias = "colour", value_enum, value_name = "WHEN", default_value_t = Colour::Auto)]
    color: Colour,
    /// With --fix, where to write the repaired file; otherwise, where to write the findings
    #[arg(short, long, value_name = "OUT")]
    output: Option<PathBuf>,
}

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
enum Format {
    /// Text to read
    Text,
    /// JSON Lines, one for each finding
    Json,
    /// SARIF 2.1.0, for code scanning
    Sarif,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Least {
    Note,
    Warning,
    Error,
}

impl Check {
    pub fn run(self) -> Result<Exit> {
        if self.rules {
            let mut out = Output::stdout();
            Rule::all().iter().try_for_each(|rule| writeln!(out, "{:22}{}", rule.name, rule.summary))?;
            return out.finish().map(|()| Exit::Done);
        }
        let (report, output) = (self.report()?, self.output.as_deref().unwrap_or(Path::new("-")));
        if self.fix {
            return self.repair(report, output);
        }
        let code = self.bare.open(&self.code, self.code.options())?;
        let Some(path) = &self.save_baseline else { return self.show(&code, report, Output::create(output)?) };
        let baseline = code.baseline(&report)?;
        baseline.save(path)?;
        terminal::status("saved", format_args!("a baseline of {}", counted(baseline.count(), "fault")));
        Ok(Exit::Done)
    }

    fn report(&self) -> Result<Report> {
        let mut checker = Checker::with_levels(&self.allow, &self.deny)?.with_warnings(&self.warn)?;
        (checker.unneeded, checker.all_notes) = (self.unneeded, self.all_notes);
        let detail = match (self.summary, self.no_summary) {
            (true, _) => Detail::Summary,
            (_, true) => Detail::Each,
            _ => Detail::Auto,
        };
        let min_severity = self.min_severity.map(|least| match least {
            Least::Note => Severity::Note,
            Least::Warning => Severity::Warning,
            Least::Error => Severity::Error,
        });
        let baseline = self.baseline.as_ref().map(Baseline::open).transpose()?;
        Ok(Report { checker, detail, min_severity, baseline, ..Report::default() })
    }

    fn repair(&self, report: Report, output: &Path) -> Result<Exit> {
        let [file] = &self.code.files[..] else {
            return Err(Error::usage("--fix takes one file, and -o names its repaired copy"));
        };
        let repaired = Code::open([file], self.code.options()).fix(&report.checker)?;
        terminal::messages(&repaired.file);
        if repaired.file.bytes.is_none() {
            return Ok(Exit::Refused);
        }
        let summary = repaired.to_string();
        let code = repaired.save(output)?;
        terminal::status("repaired", summary);
        self.show(&code, report, if output == "-" { Output::stderr() } else { Output::stdout() })
    }

    fn show(&self, code: &Code, report: Report, output: Output) -> Result<Exit> {
        let format = match self.format {
            Format::Text if self.color.is_on(output.is_stdout() && std::io::stdout().is_terminal()) => {
                FindingFormat::ColouredText
            }
            Format::Text => FindingFormat::Text,
            Format::Json => FindingFormat::Json,
            Format::Sarif => FindingFormat::Sarif,
        };
        let (report, tally, output) = (Report { format, ..report }, Tally::default(), output.outliving_its_reader());
        let write = |destination: Destination| code.write_findings(&report, destination, &tally);
        let delivered = match self.format {
            Format::Sarif => terminal::deliver_log(output, self.code.jobs, write),
            Format::Text | Format::Json => terminal::deliver(output, Colour::Never, self.code.jobs, write),
        };
        let found = if tally.count(Severity::Error) > 0 { Exit::Found } else { Exit::Done };
        tally.warning().into_iter().for_each(terminal::warning);
        if self.format == Format::Text && delivered.as_ref().is_ok_and(|&exit| exit == Exit::Done) {
            self.conclude(&tally);
        }
        Ok(delivered?.max(found))
    }

    fn conclude(&self, tally: &Tally) {
        terminal::status("checked", tally);
        if tally.is_summary() && !self.summary {
            terminal::status("note", "this is a summary; --no-summary shows each finding");
        }
        if tally.gone() > 0 {
            let gone = counted(tally.gone(), "fault");
            terminal::status(
                "note",
                format_args!("the baseline has {gone} that this check did not find; save it again"),
            );
        }
    }
}
