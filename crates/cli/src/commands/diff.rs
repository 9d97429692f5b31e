//! `wavelens diff`

use std::num::NonZero;
use std::path::{Path, PathBuf};

use wavelens::diff::{Comparison, DiffStyle};
use wavelens::isa::Target;
use wavelens::listing::ListingFormat;
use wavelens::select::Pattern;
use wavelens::{Code, Error, Options, Output, Result};

use crate::Exit;
use crate::arguments::{SourceArguments, TargetArguments};
use crate::terminal::{self, Colour};

/// With more changed functions than this, text has only the table unless more is asked for.
const FEW: usize = 4;

/// Show what changed in the kernels and their data between two builds
#[derive(clap::Args)]
pub struct Diff {
    /// The old build: a code object, bundle, library, program, archive, wheel, capture, folder or assembly file
    old: PathBuf,
    /// The new build
    new: PathBuf,
    #[command(flatten)]
    target: TargetArguments,
    /// The target of the new build, to compare it with another target of the old one [default: that of `-t`]
    #[arg(long, value_name = "TARGET")]
    new_target: Option<Target>,
    /// Only the functions with this name, mangled or not, with their instructions. It takes `*` and `?`, and may be repeated
    #[arg(short, long)]
    kernel: Vec<String>,
    /// Count code that keeps the same values in other registers as the same
    #[arg(short = 'r', long)]
    ignore_registers: bool,
    /// Also count bits that the hardware ignores
    #[arg(long)]
    stray_bits: bool,
    /// Show the instructions of every function that changed [default: if there are four at most]
    #[arg(short, long)]
    all: bool,
    /// Show no instructions
    #[arg(short = 'q', long, conflicts_with = "all")]
    brief: bool,
    /// How many unchanged lines to show around a change
    #[arg(short = 'U', long, value_name = "N", default_value_t = 3)]
    context: usize,
    #[arg(long, value_enum, default_value_t = Format::Text, help = "The form of the output")]
    format: Format,
    /// When to colour the output
    #[arg(long, alias = "colour", value_enum, value_name = "WHEN", default_value_t = Colour::Auto)]
    color: Colour,
    /// Write to this file
    #[arg(short, long, value_name = "OUT", default_value = "-", hide_default_value = true)]
    output: PathBuf,
    /// How many threads to use [default: one for each core]
    #[arg(short, long, value_name = "N")]
    jobs: Option<NonZero<usize>>,
    #[command(flatten)]
    source: SourceArguments,
}

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
enum Format {
    /// A table, then the instructions
    Text,
    /// JSON Lines, one for each function or piece of data that was added, removed or changed
    Json,
}

impl Diff {
    pub fn run(self) -> Result<Exit> {
        if self.old == Path::new("-") && self.new == self.old {
            return Err(Error::usage("only one of the builds can come from standard input"));
        }
        let options = self.target.options();
        let for_new = Options { target: self.new_target.or(options.target), ..options };
        let [old, new] = [(&self.old, options), (&self.new, for_new)]
            .map(|(path, it)| Code::open([path], self.source.read_options(it)));
        let kernel = Pattern::any_of(&self.kernel);
        let comparison = Comparison {
            kernel,
            ignore_registers: self.ignore_registers,
            stray_bits: self.stray_bits,
            threads: self.jobs,
        };
        let diff = old.compare(&new, comparison)?;

        let (format, colour) = match self.format {
            Format::Text => (ListingFormat::Text, self.color),
            Format::Json => (ListingFormat::Json, Colour::Never),
        };
        let are_few = diff.changes.iter().filter_map(|change| change.versions()).count() <= FEW;
        let are_wanted = self.all || !self.kernel.is_empty() || self.format == Format::Json || are_few;
        let style = DiffStyle { format, instructions: are_wanted && !self.brief, context: self.context };
        let output = Output::create(&self.output)?.outliving_its_reader();
        let exit = terminal::deliver(output, colour, self.jobs, |destination| diff.write(style, destination))?;
        Ok(exit.max(if diff.is_empty() { Exit::Done } else { Exit::Found }))
    }
}
