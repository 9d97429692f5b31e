//! `wavelens dis`

use std::num::NonZero;
use std::path::PathBuf;

use wavelens::analysis::Insights;
use wavelens::listing::{CodeSite, Listing, ListingFormat, OneLoop, SourceLines};
use wavelens::source::{Dialect, Source};
use wavelens::{Address, Error, Output, Result};

use crate::Exit;
use crate::arguments::{BareArguments, CodeArguments, LaunchArguments, TraceArguments};
use crate::terminal::{self, Colour};

/// Disassemble a library, a code object, assembly, raw bytes or hex
#[derive(clap::Args)]
pub struct Dis {
    #[command(flatten)]
    code: CodeArguments,
    #[command(flatten)]
    bare: BareArguments,
    #[command(flatten)]
    traces: TraceArguments,
    #[command(flatten)]
    launch: LaunchArguments,
    #[arg(long, value_enum, default_value_t = Format::Listing, help = "The form of the output")]
    format: Format,
    /// Show only the code around this address, with its source line and the calls that were inlined
    #[arg(long, value_name = "ADDRESS", conflicts_with_all = ["only_loop", "traces"])]
    at: Option<Address>,
    /// With `--at`: where the code object was loaded
    #[arg(long, value_name = "LOAD_ADDRESS", requires = "at")]
    base: Option<Address>,
    /// With `--at`: how many instructions to show on either side
    #[arg(short = 'C', long, value_name = "N", default_value_t = 8, requires = "at")]
    context: usize,
    /// Show only the loop with this number in `ls --loops`
    #[arg(long = "loop", value_name = "N")]
    only_loop: Option<NonZero<usize>>,
    /// Show source lines and the calls that were inlined, where the code has DWARF
    #[arg(short, long)]
    lines: bool,
    /// Show arguments, live registers, loops with their costs, and what each wait is for
    #[arg(short, long)]
    annotate: bool,
    /// With `--format source`, write the nearest source that llvm-mc accepts
    #[arg(long)]
    llvm: bool,
    /// When to colour the output
    #[arg(long, alias = "colour", value_enum, value_name = "WHEN", default_value_t = Colour::Auto)]
    color: Colour,
    /// Write to this file
    #[arg(short, long, value_name = "OUT", default_value = "-", hide_default_value = true)]
    output: PathBuf,
}

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
enum Format {
    /// Text to read, with labels, addresses and words
    Listing,
    /// Source to edit, which `asm` and `patch` turn back into the same bits
    Source,
    /// JSON Lines, one for each instruction
    Json,
    /// The layout of Mesa's shader compiler
    Aco,
}

impl Dis {
    pub fn run(mut self) -> Result<Exit> {
        self.traces.give_back_code(&mut self.code);
        let flags = [(self.annotate, "annotate"), (self.at.is_some(), "at"), (self.only_loop.is_some(), "loop")];
        let is_listing = matches!(self.format, Format::Listing | Format::Json);
        if let Some((_, flag)) = flags.iter().find(|&&(is_given, _)| is_given && !is_listing) {
            return Err(Error::usage(format_args!("`--{flag}` goes with `--format listing` or `--format json`")));
        }
        if self.llvm && self.format != Format::Source {
            return Err(Error::usage("`--llvm` goes with `--format source`"));
        }
        if self.format == Format::Aco && (self.lines || self.traces.are_given()) {
            return Err(Error::usage("`--format aco` has no place for source lines or traces"));
        }
        let code = self.bare.open(&self.code, self.launch.add_to(self.traces.options(&self.code)))?;
        let sites = self.at.map(|address| code.locate(address, self.base.map(Address::value))).transpose()?;
        let colour = if self.format == Format::Json { Colour::Never } else { self.color };
        let dialect = if self.llvm { Dialect::Llvm } else { Dialect::Exact };
        terminal::deliver(Output::create(&self.output)?, colour, self.code.jobs, |destination| match self.format {
            Format::Listing | Format::Json => match (&sites, self.only_loop) {
                (Some(sites), _) => CodeSite::write(sites, self.listing(), self.context, destination),
                (_, Some(number)) => code.list_loop(OneLoop(number), self.listing(), destination),
                _ => code.list(self.listing(), destination),
            },
            Format::Source => code.write_source(Source { dialect }, destination),
            Format::Aco => code.list_as_aco(destination),
        })
    }

    fn listing(&self) -> Listing<'static> {
        let format = if self.format == Format::Json { ListingFormat::Json } else { ListingFormat::Text };
        let mut listing = Listing { format, annotators: Vec::new() };
        if self.annotate {
            listing.annotators.push(Box::new(Insights));
        }
        if self.lines || self.at.is_some() && self.format == Format::Json {
            listing.annotators.push(Box::new(SourceLines));
        }
        listing
    }
}
