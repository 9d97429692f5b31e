//! `wavelens ls`

use std::path::PathBuf;

use wavelens::{Error, Result};

use crate::Exit;
use crate::arguments::TargetArguments;

/// List every kernel with its target, size and resources
#[derive(clap::Args)]
pub struct Ls {
    /// Libraries, programs, archives, bundles or code objects; `-` is standard input
    #[arg(required = true, value_name = "FILE")]
    files: Vec<PathBuf>,
    #[command(flatten)]
    target: TargetArguments,
}

impl Ls {
    pub fn run(self) -> Result<Exit> {
        Err(Error::unsupported(format_args!("cannot list {:?} for {:?}", self.files, self.target.options())))
    }
}
