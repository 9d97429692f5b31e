//! `wavelens profile`

use std::io::BufWriter;
use std::path::PathBuf;

use wavelens::container::is_capture;
use wavelens::listing::ListingFormat;
use wavelens::select::Selection;
use wavelens::trace::{self, Summary};
use wavelens::{Code, Error, Input, Output, Result};

use crate::arguments::{CodeArguments, TraceArguments};
use crate::{Exit, terminal};

/// Show where the time went, from a Radeon GPU Profiler capture or from code and its traces
#[derive(clap::Args)]
#[command(mut_arg("files", |files| files.required_unless_present("traces").help("An .rgp capture, or with --trace the code")))]
pub struct Profile {
    #[command(flatten)]
    code: CodeArguments,
    #[command(flatten)]
    traces: TraceArguments,
    #[arg(long, value_enum, default_value_t = Format::Text, help = "The form of the report")]
    format: Format,
    /// How many shaders and instructions to show
    #[arg(long, value_name = "N", default_value_t = 15)]
    top: usize,
    /// Also write the waves' timeline to this file, for ui.perfetto.dev
    #[arg(long, visible_alias = "perfetto", value_name = "OUT.json")]
    timeline: Option<PathBuf>,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Format {
    /// Tables
    Text,
    /// JSON Lines, one for each shader, instruction and problem, and one for the coverage
    Json,
}

impl Profile {
    pub fn run(mut self) -> Result<Exit> {
        self.traces.give_back_code(&mut self.code);
        let mut exit = Exit::Done;
        let (capture, options) = (self.capture()?, self.code.target.options());
        let code = match &capture {
            Some(capture) => Code::of_input(capture.clone(), self.code.options()),
            None => self.code.open(self.traces.options(&self.code))?,
        };
        let mut report = |error| {
            terminal::failure(&error);
            exit = Exit::Refused;
        };
        let selections: Vec<Selection> = code.selections().flat_map(|it| it.map_err(&mut report)).collect();
        let profile = match &capture {
            _ if selections.is_empty() => return Ok(Exit::Refused),
            Some(capture) => trace::Profile::of_capture(capture, options, self.code.jobs)?,
            None => code.profile(&selections)?,
        };
        let chosen = (capture.is_some() && !self.code.kernel.is_empty()).then_some(selections);
        if profile.coverage().traced_waves == 0 {
            profile.caveats().iter().for_each(terminal::warning);
        }
        if let Some(path) = &self.timeline {
            let mut output = Output::create(path)?;
            profile.write_timeline(&mut output)?;
            let takes_the_reports_place = output.is_stdout();
            output.finish()?;
            if takes_the_reports_place {
                return Ok(exit);
            }
        }
        let format = match self.format {
            Format::Text => ListingFormat::Text,
            Format::Json => ListingFormat::Json,
        };
        Summary { format, top: self.top, chosen }.write(&profile, BufWriter::new(Output::stdout()))?;
        Ok(exit)
    }

    /// `None` if the traces are files of their own.
    fn capture(&self) -> Result<Option<Input>> {
        if self.traces.are_given() {
            return Ok(None);
        }
        let [path] = &self.code.files[..] else { return Err(Error::usage("name one capture, or code with `--trace`")) };
        let input = Input::open(path)?;
        if !is_capture(input.bytes()) {
            let cause =
                "not an .rgp capture; for a bare trace, name its code too: `wavelens profile CODE --trace FILE…`";
            return Err(Error::usage(cause).in_file(input.name()));
        }
        Ok(Some(input))
    }
}
