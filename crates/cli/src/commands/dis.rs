//! `wavelens dis`

use std::path::PathBuf;

use wavelens::analysis::Insights;
use wavelens::listing::{Listing, ListingFormat, SourceLines};
use wavelens::source::{Dialect, Source};
use wavelens::{Error, Output, Result};

use crate::Exit;
use crate::arguments::{BareArguments, CodeArguments, TraceArguments};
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
    #[arg(long, value_enum, default_value_t = Format::Listing, help = "The form of the output")]
    format: Format,
    /// Show source lines, where the code has DWARF
    #[arg(short, long)]
    lines: bool,
    /// Show live registers, loops with their mix of instructions, and what each wait is for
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
        if self.annotate && !matches!(self.format, Format::Listing | Format::Json) {
            return Err(Error::usage("`--annotate` goes with `--format listing` or `--format json`"));
        }
        if self.llvm && self.format != Format::Source {
            return Err(Error::usage("`--llvm` goes with `--format source`"));
        }
        if self.format == Format::Aco && (self.lines || self.traces.are_given()) {
            return Err(Error::usage("`--format aco` has no place for source lines or traces"));
        }
        let code = self.bare.open(&self.code, self.traces.options(&self.code))?;
        let colour = if self.format == Format::Json { Colour::Never } else { self.color };
        let dialect = if self.llvm { Dialect::Llvm } else { Dialect::Exact };
        terminal::deliver(Output::create(&self.output)?, colour, self.code.jobs, |destination| match self.format {
            Format::Listing => code.list(self.listing(ListingFormat::Text), destination),
            Format::Json => code.list(self.listing(ListingFormat::Json), destination),
            Format::Source => code.write_source(Source { dialect }, destination),
            Format::Aco => code.list_as_aco(destination),
        })
    }

    fn listing(&self, format: ListingFormat) -> Listing<'static> {
        let mut listing = Listing { format, annotators: Vec::new() };
        if self.annotate {
            listing.annotators.push(Box::new(Insights));
        }
        if self.lines {
            listing.annotators.push(Box::new(SourceLines));
        }
        listing
    }
}
