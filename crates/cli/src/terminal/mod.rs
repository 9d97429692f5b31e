//! What a person sees beside the results: messages, colour and progress.

mod colour;
pub mod progress;

use std::fmt::Display;
use std::io::{BufWriter, IsTerminal, Write};
use std::num::NonZero;
use std::path::PathBuf;

use anstyle::{AnsiColor, Style};
pub use colour::Colour;
use progress::Progress;
use wavelens::isa::Diagnostic;
use wavelens::parallel::Destination;
use wavelens::patch::Patched;
use wavelens::source_map::{self, SourceMap};
use wavelens::{Error, Observer, Output, Result};

use crate::Exit;

/// Shows a job's warnings, and how far it has come.
#[derive(Debug, Default)]
pub struct Terminal(Option<Progress>);

impl Terminal {
    pub fn with_progress(files: &[PathBuf]) -> Terminal {
        Terminal(Some(Progress::new(files)))
    }
}

impl Observer for Terminal {
    fn warning(&self, message: &str) {
        warning(message);
    }

    fn progress(&self, bytes: u64) {
        self.0.iter().for_each(|progress| progress.reach(bytes));
    }
}

/// Prints an error to standard error, after all that the assembler has said of it.
pub fn failure(failure: &Error) {
    if let Some((sources, all)) = failure.diagnostics() {
        progress::suspend(|| diagnostics(sources, all, diagnostic_style()));
    }
    error(failure);
}

/// Prints the errors and warnings that came with a changed file to standard error.
pub fn messages(file: &Patched) {
    file.reports.iter().for_each(|report| diagnostics(&report.sources, &report.diagnostics, diagnostic_style()));
}

/// Prints `error: …` to standard error.
pub fn error(message: impl Display) {
    say(AnsiColor::Red.on_default().bold(), "error", message);
}

/// Prints `warning: …` to standard error.
pub fn warning(message: impl Display) {
    say(AnsiColor::Yellow.on_default().bold(), "warning", message);
}

/// Prints how a job went to standard error, as in `checked: …`.
pub fn status(label: &str, message: impl Display) {
    say(Style::new().bold(), label, message);
}

/// The style of diagnostics on standard error.
pub fn diagnostic_style() -> source_map::Style {
    let is_plain = anstream::AutoStream::choice(&std::io::stderr()) == anstream::ColorChoice::Never;
    if is_plain { source_map::Style::Plain } else { source_map::Style::Coloured }
}

/// Prints diagnostics, with the lines that they point at, to standard error.
pub fn diagnostics(sources: &SourceMap, diagnostics: &[Diagnostic], style: source_map::Style) {
    let mut out = BufWriter::with_capacity(1 << 16, std::io::stderr().lock());
    _ = diagnostics.iter().try_for_each(|diagnostic| out.write_all(sources.render(diagnostic, style).as_bytes()));
}

fn say(style: Style, label: &str, message: impl Display) {
    // There is nowhere to report that standard error is closed.
    progress::suspend(|| _ = anstream::stderr().write_all(format!("{style}{label}:{style:#} {message}\n").as_bytes()));
}

/// Gives `write` a destination that prints errors as they come. After one, what is sound has been shown on standard
/// output, but an output file is left as it was.
pub fn deliver(
    mut output: Output,
    colour: Colour,
    threads: Option<NonZero<usize>>,
    write: impl FnOnce(Destination) -> Result<()>,
) -> Result<Exit> {
    let exit = write_to(&mut output, colour, threads, write)?;
    if exit == Exit::Done || !output.replaces_a_file() {
        output.finish()?;
    }
    Ok(exit)
}

/// The same for a log, which says itself what has failed, and so is written in any case.
pub fn deliver_log(
    mut output: Output,
    threads: Option<NonZero<usize>>,
    write: impl FnOnce(Destination) -> Result<()>,
) -> Result<Exit> {
    let exit = write_to(&mut output, Colour::Never, threads, write)?;
    output.finish().map(|()| exit)
}

fn write_to(
    output: &mut Output,
    colour: Colour,
    threads: Option<NonZero<usize>>,
    write: impl FnOnce(Destination) -> Result<()>,
) -> Result<Exit> {
    let on_terminal = output.is_stdout() && std::io::stdout().is_terminal();
    if on_terminal {
        progress::finish();
    }
    let mut exit = Exit::Done;
    let on_error = &mut |fault| {
        failure(&fault);
        exit = Exit::Refused;
    };
    if colour.is_on(on_terminal) {
        write(Destination { out: &mut colour::Painter(output), on_error, threads })?;
    } else {
        write(Destination { out: output, on_error, threads })?;
    }
    Ok(exit)
}
