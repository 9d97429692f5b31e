//! The `wavelens` program: chooses a command, and turns its outcome into an exit status.

mod arguments;
mod commands;
#[cfg(all(target_os = "linux", target_env = "gnu"))]
mod huge_pages;
mod terminal;

use std::ffi::{OsStr, OsString};
use std::io::ErrorKind::{AlreadyExists, BrokenPipe};
use std::path::Path;
use std::process::ExitCode;

use commands::{Command, DROP_INS, DropIn};
use wavelens::{ErrorKind, Input, Output, Result};

/// How a command ended. Each is its exit status.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Exit {
    Done = 0,
    /// `check` or `run` found an error, `diff` found a difference, or a drop-in failed as its model would.
    Found = 1,
    /// Bad usage or input. The message has been printed.
    Refused = 2,
}

fn main() -> ExitCode {
    #[cfg(all(target_os = "linux", target_env = "gnu"))]
    huge_pages::ask();
    Output::protect_inputs();
    Input::exit_if_a_file_shrinks();
    let arguments: Vec<OsString> = std::env::args_os().collect();
    // A drop-in reads its own flags, and starts without the cost of building the other commands' parser.
    let exit = match drop_in(&arguments) {
        Some((drop_in, flags)) => settle((drop_in.run)(flags), Exit::Found),
        None => settle(Command::from_arguments(arguments).run(), Exit::Refused),
    };
    ExitCode::from(exit as u8)
}

/// The drop-in that the program's name (`llvm-objdump-22`) or first argument (`objdump`) asks for, and its flags.
fn drop_in(arguments: &[OsString]) -> Option<(&'static DropIn, &[OsString])> {
    let named = |name: &OsStr| DROP_INS.iter().find(|drop_in| name == drop_in.name);
    let (program, rest) = arguments.split_first()?;
    let called = Path::new(program).file_name()?.to_string_lossy();
    match called.split(['-', '.']).find_map(|word| named(word.as_ref())) {
        Some(drop_in) => Some((drop_in, rest)),
        None => Some((named(rest.first()?)?, &rest[1..])),
    }
}

fn settle(outcome: Result<Exit>, on_error: Exit) -> Exit {
    terminal::progress::finish();
    match outcome {
        Ok(exit) => exit,
        Err(error) if error.kind() == ErrorKind::Io(BrokenPipe) => Exit::Done,
        Err(error) => {
            // The drop-ins' models do not refuse to replace an input, so they have no status for that.
            let exit = if error.kind() == ErrorKind::Io(AlreadyExists) { Exit::Refused } else { on_error };
            terminal::failure(&error);
            exit
        }
    }
}
