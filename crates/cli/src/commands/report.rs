//! `wavelens report`

use std::io::IsTerminal;
use std::path::PathBuf;

use wavelens::{Error, Output, ReportFormat, ReportOptions, Result};

use crate::Exit;
use crate::arguments::{BareArguments, CodeArguments, LaunchArguments, TraceArguments};
use crate::terminal::{self, Colour};

/// Show kernels on one self-contained page, or write their flow graphs as DOT
#[derive(clap::Args)]
pub struct Report {
    #[command(flatten)]
    code: CodeArguments,
    #[command(flatten)]
    bare: BareArguments,
    #[command(flatten)]
    traces: TraceArguments,
    #[command(flatten)]
    launch: LaunchArguments,
    /// The form of the output [default: dot if OUT ends in .dot or .gv, else html]
    #[arg(long, value_enum)]
    format: Option<Format>,
    /// Put a listing of every function on the page, however large that makes it [default: 16 MiB of code, the worst first]
    #[arg(short, long)]
    all: bool,
    /// Give only the file and number of each source line, and not its text
    #[arg(long)]
    no_source: bool,
    /// Write to this file
    #[arg(short, long, value_name = "OUT", default_value = "-", hide_default_value = true)]
    output: PathBuf,
}

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
enum Format {
    /// A page that works offline
    Html,
    /// A graph for Graphviz, for each function
    Dot,
}

impl Report {
    pub fn run(mut self) -> Result<Exit> {
        let extension = self.output.extension().unwrap_or_default().to_ascii_lowercase();
        let format =
            self.format.unwrap_or(if extension == "dot" || extension == "gv" { Format::Dot } else { Format::Html });
        let output = Output::create(&self.output)?;
        if format == Format::Html && output.is_stdout() && std::io::stdout().is_terminal() {
            return Err(Error::usage("name a file for the page, as in `-o report.html`"));
        }
        self.traces.give_back_code(&mut self.code);
        let code = self.bare.open(&self.code, self.launch.add_to(self.traces.options(&self.code)))?;
        let format = if format == Format::Html { ReportFormat::Html } else { ReportFormat::Dot };
        let options = ReportOptions { format, list_all: self.all, omit_source: self.no_source };
        terminal::deliver(output, Colour::Never, self.code.jobs, |destination| {
            if let unlisted @ 1.. = code.report(options, destination)? {
                let instead =
                    if self.all { "each is too large" } else { "choose some with `-k` or `-t`, or pass `--all`" };
                terminal::warning(format_args!("the page's table has {unlisted} functions with no listing; {instead}"));
            }
            Ok(())
        })
    }
}
