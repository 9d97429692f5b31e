//! `wavelens clrxdisasm`, the stand-in for CLRX's disassembler under Mesa.

use std::ffi::OsString;
use std::io::Write;
use std::path::PathBuf;

use clap::Parser;
use wavelens::isa::Wave;
use wavelens::{Input, Output, Result};
use wavelens_views::mesa::clrx;

use crate::Exit;

/// Disassemble bare AMD GPU code, with the flags and the layout that Mesa expects of clrxdisasm
#[derive(Parser)]
#[command(name = "wavelens clrxdisasm", version, args_override_self = true, disable_help_flag = true)]
pub struct Flags {
    #[arg(value_name = "FILE", required = true)]
    files: Vec<PathBuf>,
    /// The chip, such as bonaire or gfx1010
    #[arg(short, long = "gpuType", value_name = "DEVICE", default_value = "capeverde")]
    gpu: String,
    /// The files are bare code; `wavelens dis` reads all others
    #[arg(short, long, required = true)]
    raw: bool,
    /// Waves have 32 lanes [default: as the code uses exec, else 64]
    #[arg(long)]
    wave32: bool,
    /// Print help
    #[arg(short = '?', long, action = clap::ArgAction::Help)]
    help: Option<bool>,
}

pub fn run(arguments: &[OsString]) -> Result<Exit> {
    super::parse_flags(std::iter::once("wavelens clrxdisasm".into()).chain(arguments.iter().cloned()), Flags::run)
}

impl Flags {
    fn run(self) -> Result<Exit> {
        let mut out = Output::stdout();
        for file in &self.files {
            out.write_all(clrx::listing(&Input::open(file)?, &self.gpu, self.wave32.then_some(Wave::W32))?.as_bytes())?;
        }
        out.finish().map(|()| Exit::Done)
    }
}
