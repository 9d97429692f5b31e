//! `wavelens asm`

use std::path::PathBuf;

use wavelens::assembler::{self, Assembly, Format, Options};
use wavelens::check::{Checker, Source};
use wavelens::isa::Severity;
use wavelens::{Input, Output, Result};

use crate::arguments::{SourceArguments, TargetArguments};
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
    /// Add DWARF with each instruction's line in the source
    #[arg(short = 'g')]
    debug_info: bool,
    /// Do not warn of missing waits and hazards
    #[arg(long)]
    no_check: bool,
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
        let input = Input::open(&self.file)?;
        let options = Options {
            record_instructions: !self.no_check,
            debug_info: self.debug_info,
            ..self.source.read_options(self.target.options()).for_assembler()
        };
        let mut assembly = assembler::assemble(&input, &options);
        let bytes = assembly.write(match self.format {
            OutputFormat::Hsaco => Format::Loadable,
            OutputFormat::Object => Format::Relocatable,
            OutputFormat::Raw => Format::Raw,
        });
        terminal::diagnostics(&assembly.sources, &assembly.diagnostics, terminal::diagnostic_style());
        let Some(bytes) = bytes else { return Ok(Exit::Refused) };
        if !self.no_check {
            assembly.diagnostics.clear();
            warn_of_errors(Source::new(input.name(), assembly));
        }
        Output::save(&self.output, &bytes).map(|()| Exit::Done)
    }
}

/// Prints the first of the checker's errors as warnings.
fn warn_of_errors(source: Result<Source, Box<Assembly>>) {
    const SHOWN: usize = 20;
    let (map, mut found) = match &source {
        Ok(source) => (source.map(), source.check(&Checker::default())),
        Err(assembly) => (&assembly.sources, assembly.diagnostics.clone()),
    };
    // The assembler has spoken of illegal instructions and metadata already. Source with no kernel may be data or a snippet.
    let has_kernels = source.as_ref().is_ok_and(|source| source.object().kernels().next().is_some());
    let is_about_shape = |rule| ["unknown-instruction", "branch-target", "runs-off-end"].contains(&rule);
    found.retain(|found| {
        found.severity == Severity::Error
            && !["illegal-instruction", "metadata-mismatch"].contains(&found.rule)
            && (has_kernels || !is_about_shape(found.rule))
    });
    found.iter_mut().for_each(|found| found.severity = Severity::Warning);
    terminal::diagnostics(map, &found[..found.len().min(SHOWN)], terminal::diagnostic_style());
    if found.len() > SHOWN {
        terminal::warning(format_args!("there are {} more, which `wavelens check` lists", found.len() - SHOWN));
    }
}
