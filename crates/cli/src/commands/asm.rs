//! `wavelens asm`

use std::path::PathBuf;

use wavelens::assembler::{self, Format, Options};
use wavelens::{Input, Output, Result};

use crate::arguments::TargetArguments;
use crate::{Exit, terminal};

/// Assemble source text; by default to a loadable code object, with no linker
#[derive(clap::Args)]
pub struct Asm {
    /// The source, or - for standard input
    file: PathBuf,
    #[command(flatten)]
    target: TargetArguments,
    /// What to write
    #[arg(long, value_enum, default_value = "hsaco", ignore_case = true)]
    format: OutputFormat,
    /// Where to write it; after an error, a file that is there stays as it is
    #[arg(short, long)]
    output: PathBuf,
    #[command(flatten)]
    source: SourceArguments,
}

/// The flags that say how source text is read.
#[derive(clap::Args)]
pub struct SourceArguments {
    /// A folder in which .include and .incbin look
    #[arg(short = 'I', long = "include", value_name = "FOLDER")]
    include_folders: Vec<PathBuf>,
    /// Set a symbol before the first line
    #[arg(long = "defsym", short = 'D', value_name = "NAME=NUMBER", value_parser = assembler::parse_definition)]
    definitions: Vec<(String, i64)>,
}

impl SourceArguments {
    pub fn options(self) -> Options {
        let SourceArguments { include_folders, definitions } = self;
        Options { include_folders, definitions, ..Options::default() }
    }
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum OutputFormat {
    /// A code object that a runtime loads
    Hsaco,
    /// A relocatable object, for a linker
    Object,
    /// The bytes of the code alone
    Raw,
}

impl Asm {
    pub fn run(self) -> Result<Exit> {
        let options = Options { target: self.target.target, wave: self.target.wave, ..self.source.options() };
        let mut assembly = assembler::assemble(&Input::open(&self.file)?, &options);
        let bytes = assembly.write(match self.format {
            OutputFormat::Hsaco => Format::Loadable,
            OutputFormat::Object => Format::Relocatable,
            OutputFormat::Raw => Format::Raw,
        });
        terminal::diagnostics(&assembly.sources, &assembly.diagnostics, terminal::diagnostic_style());
        bytes.map_or(Ok(Exit::Refused), |bytes| Output::save(&self.output, &bytes).map(|()| Exit::Done))
    }
}
