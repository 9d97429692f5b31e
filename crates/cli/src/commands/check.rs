//! `wavelens check`

use std::io::{ErrorKind::BrokenPipe, IsTerminal, Write};
use std::path::{Path, PathBuf};

use wavelens::check::report::{FindingFormat, Report, Tally};
use wavelens::check::{Checker, Rule};
use wavelens::isa::Severity;
use wavelens::parallel::Destination;
use wavelens::{Code, Error, ErrorKind, Output, Result};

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

impl Check {
    pub fn run(self) -> Result<Exit> {
        if self.rules {
            let mut out = Output::stdout();
            Rule::all().iter().try_for_each(|rule| writeln!(out, "{:22}{}", rule.name, rule.summary))?;
            return out.finish().map(|()| Exit::Done);
        }
        let mut checker = Checker::with_levels(&self.allow, &self.deny)?;
        (checker.unneeded, checker.all_notes) = (self.unneeded, self.all_notes);
        let output = self.output.as_deref().unwrap_or(Path::new("-"));
        if self.fix {
            return self.repair(checker, output);
        }
        self.report(&self.bare.open(&self.code, self.code.options())?, checker, Output::create(output)?)
    }

    fn repair(&self, checker: Checker, output: &Path) -> Result<Exit> {
        let [file] = &self.code.files[..] else {
            return Err(Error::usage("--fix takes one file, and -o names its repaired copy"));
        };
        let repaired = Code::open([file], self.code.options()).fix(&checker)?;
        terminal::messages(&repaired.file);
        if repaired.file.bytes.is_none() {
            return Ok(Exit::Refused);
        }
        let summary = repaired.to_string();
        let code = repaired.save(output)?;
        terminal::status("repaired", summary);
        self.report(&code, checker, if output == "-" { Output::stderr() } else { Output::stdout() })
    }

    fn report(&self, code: &Code, checker: Checker, output: Output) -> Result<Exit> {
        let format = match self.format {
            Format::Text if self.color.is_on(output.is_stdout() && std::io::stdout().is_terminal()) => {
                FindingFormat::ColouredText
            }
            Format::Text => FindingFormat::Text,
            Format::Json => FindingFormat::Json,
            Format::Sarif => FindingFormat::Sarif,
        };
        let (report, tally) = (Report { checker, format }, Tally::default());
        let write = |destination: Destination| code.write_findings(&report, destination, &tally);
        let delivered = match self.format {
            Format::Sarif => terminal::deliver_log(output, self.code.jobs, write),
            Format::Text | Format::Json => terminal::deliver(output, Colour::Never, self.code.jobs, write),
        };
        let found = if tally.count(Severity::Error) > 0 { Exit::Found } else { Exit::Done };
        match delivered {
            Err(error) if error.kind() == ErrorKind::Io(BrokenPipe) => Ok(found),
            delivered => {
                if self.format == Format::Text && delivered.as_ref().is_ok_and(|&exit| exit == Exit::Done) {
                    terminal::status("checked", &tally);
                }
                Ok(delivered?.max(found))
            }
        }
    }
}
