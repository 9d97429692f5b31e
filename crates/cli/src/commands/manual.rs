//! `wavelens completions` and `wavelens man`, which are both made from the parser.

use std::io::Write;
use std::path::{Path, PathBuf};

use clap_complete::Shell;
use clap_mangen::Man;
use wavelens::{Error, Output, Result};

use super::Command;
use crate::Exit;

/// Print the script that completes commands and flags in a shell
#[derive(clap::Args)]
pub struct Completions {
    #[arg(value_enum, ignore_case = true, help = "The shell")]
    shell: Shell,
}

impl Completions {
    pub fn run(self) -> Result<Exit> {
        let mut script = Vec::new();
        clap_complete::generate(self.shell, &mut Command::whole_parser(), "wavelens", &mut script);
        Output::save("-", &script).map(|()| Exit::Done)
    }
}

/// Print the man page, or write it and one for each command to a folder
#[derive(clap::Args)]
pub struct Manual {
    /// The folder, such as ~/.local/share/man/man1; it is made if need be
    #[arg(short, long, value_name = "DIR")]
    output: Option<PathBuf>,
}

impl Manual {
    pub fn run(self) -> Result<Exit> {
        let mut program = Command::whole_parser().disable_help_subcommand(true);
        program.build();
        let Some(folder) = self.output else { return save(&Man::new(program), Path::new("-")).map(|()| Exit::Done) };
        std::fs::create_dir_all(&folder).map_err(|error| Error::from(error).in_file(folder.display()))?;
        for command in program.get_subcommands().chain([&program]) {
            let page = Man::new(command.clone()).source(concat!("wavelens ", env!("CARGO_PKG_VERSION")));
            save(&page, &folder.join(page.get_filename()))?;
        }
        Ok(Exit::Done)
    }
}

fn save(page: &Man, path: &Path) -> Result<()> {
    let mut output = Output::create(path)?;
    page.render(&mut output as &mut dyn Write)?;
    output.finish()
}
