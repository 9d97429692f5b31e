//! The commands, one module each.

mod asm;
mod check;
mod clrxdisasm;
mod diff;
mod dis;
mod explain;
mod extract;
mod ls;
mod manual;
mod mc;
mod objdump;
mod patch;
mod profile;
mod report;
mod run;

use std::ffi::OsString;

use clap::{CommandFactory, FromArgMatches, Parser};
use wavelens::Result;

use crate::Exit;

/// Read, rebuild, check and run AMD GPU machine code.
#[derive(Parser)]
#[command(name = "wavelens", version)]
pub enum Command {
    Ls(ls::Ls),
    Dis(dis::Dis),
    Extract(extract::Extract),
    Asm(asm::Asm),
    Check(check::Check),
    Run(run::Run),
    Patch(patch::Patch),
    Profile(profile::Profile),
    Explain(explain::Explain),
    Diff(diff::Diff),
    Report(report::Report),
    Completions(manual::Completions),
    Man(manual::Manual),
}

impl Command {
    pub fn run(self) -> Result<Exit> {
        match self {
            Command::Completions(command) => command.run(),
            Command::Man(command) => command.run(),
            Command::Ls(command) => command.run(),
            Command::Asm(command) => command.run(),
            Command::Check(command) => command.run(),
            Command::Run(command) => command.run(),
            Command::Diff(command) => command.run(),
            Command::Patch(command) => command.run(),
            Command::Report(command) => command.run(),
            Command::Dis(command) => command.run(),
            Command::Explain(command) => command.run(),
            Command::Extract(command) => command.run(),
            Command::Profile(command) => command.run(),
        }
    }

    /// The parser, with the drop-ins listed for its help.
    pub fn parser() -> clap::Command {
        let listed = DROP_INS.iter().map(|drop_in| clap::Command::new(drop_in.name).about(drop_in.about));
        Command::command().subcommands(listed)
    }

    /// The parser, with the drop-ins' flags as well.
    fn whole_parser() -> clap::Command {
        let whole = DROP_INS.iter().map(|drop_in| (drop_in.parser)().name(drop_in.name).about(drop_in.about));
        Command::command().subcommands(whole)
    }

    /// Ends the program on bad usage, and after printing help.
    pub fn from_arguments(arguments: Vec<OsString>) -> Command {
        Command::from_arg_matches(&Command::parser().get_matches_from(arguments)).unwrap_or_else(|error| error.exit())
    }
}

/// A command that takes the flags of another program, and stands in for it when called under its name.
pub struct DropIn {
    pub name: &'static str,
    pub about: &'static str,
    pub parser: fn() -> clap::Command,
    /// Takes the flags after the name. An error gives exit status 1, as in the model.
    pub run: fn(&[OsString]) -> Result<Exit>,
}

/// Runs a drop-in with its flags, the first of which is its name. Bad usage gives exit status 1, as in the model.
fn parse_flags<F: Parser>(arguments: impl IntoIterator<Item = OsString>, run: fn(F) -> Result<Exit>) -> Result<Exit> {
    match F::try_parse_from(arguments) {
        Ok(flags) => run(flags).map(|exit| exit.min(Exit::Found)),
        Err(refusal) => Ok(refusal.print().map(|()| if refusal.use_stderr() { Exit::Found } else { Exit::Done })?),
    }
}

pub const DROP_INS: &[DropIn] = &[
    DropIn {
        name: "mc",
        about: "Assemble and disassemble with the flags and the output of llvm-mc",
        parser: mc::Flags::command,
        run: mc::run,
    },
    DropIn {
        name: "objdump",
        about: "Disassemble with the flags and the output of llvm-objdump",
        parser: objdump::Flags::command,
        run: objdump::run,
    },
    DropIn {
        name: "clrxdisasm",
        about: "Disassemble bare code as Mesa expects of clrxdisasm",
        parser: clrxdisasm::Flags::command,
        run: clrxdisasm::run,
    },
];
