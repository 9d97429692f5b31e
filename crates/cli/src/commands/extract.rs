//! `wavelens extract`

use std::io::Write;
use std::path::PathBuf;

use wavelens::Result;
use wavelens::names::printable;

use crate::arguments::CodeArguments;
use crate::{Exit, terminal};

/// Write out the code objects that a file holds
#[derive(clap::Args)]
pub struct Extract {
    #[command(flatten)]
    code: CodeArguments,
    /// The folder to write to; it is made if need be
    #[arg(short, long, value_name = "DIR")]
    output: PathBuf,
}

impl Extract {
    pub fn run(self) -> Result<Exit> {
        let mut exit = Exit::Done;
        self.code.open(self.code.options())?.extract(self.output, |saved| match saved {
            // The files are the result, so a closed pipe does not stop them.
            Ok(path) => _ = writeln!(std::io::stdout(), "{}", printable(path.as_os_str().as_encoded_bytes())),
            Err(error) => {
                terminal::failure(&error);
                exit = Exit::Refused;
            }
        })?;
        Ok(exit)
    }
}
