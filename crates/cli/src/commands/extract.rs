//! `wavelens extract`

use std::io::Write;
use std::path::PathBuf;

use wavelens::extract::Folder;
use wavelens::names::printable;
use wavelens::{Input, Result};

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
        self.code.files.iter().try_for_each(Input::announce)?;
        let (mut folder, mut exit) = (Folder::new(self.output), Exit::Done);
        for selection in self.code.selections(self.code.objects()?) {
            match selection {
                Ok(selection) => {
                    let path = folder.save(&selection.object)?;
                    // The files are the result, so a closed pipe does not stop them.
                    let _ = writeln!(std::io::stdout(), "{}", printable(path.as_os_str().as_encoded_bytes()));
                }
                Err(error) => {
                    terminal::error(error);
                    exit = Exit::Refused;
                }
            }
        }
        Ok(exit)
    }
}
