//! `wavelens patch`

use std::path::PathBuf;

use wavelens::{Code, Input, Options, Output, Result, patch};

use crate::arguments::SourceArguments;
use crate::{Exit, terminal};

/// Put edited source back into a code object, or into the bundle or library that holds it
#[derive(clap::Args)]
pub struct Patch {
    /// The file that the source was made from
    original: PathBuf,
    /// What `dis --format source` wrote, with your edits; - is standard input
    #[arg(required = true, value_name = "SOURCE")]
    sources: Vec<PathBuf>,
    /// Where to write the patched file, which may be the original; after an error, a file that is there stays as it is
    #[arg(short, long)]
    output: PathBuf,
    #[command(flatten)]
    source: SourceArguments,
}

impl Patch {
    pub fn run(mut self) -> Result<Exit> {
        let sources: Vec<_> = self.sources.iter().map(Input::open).collect::<Result<_>>()?;
        if self.output.extension().is_some_and(|ending| ending == "kpack") && self.original != *"-" {
            self.original = patch::archive_for(&Input::search(&self.original)?, &sources)?.unwrap_or(self.original);
        }
        let patched = Code::open([&self.original], self.source.read_options(Options::default())).patch(&sources)?;
        terminal::messages(&patched);
        let Some(bytes) = patched.bytes else { return Ok(Exit::Refused) };
        let mut output = Output::create_like(&self.output, &self.original)?;
        bytes.write_to(&mut output)?;
        output.finish().map(|()| Exit::Done)
    }
}
