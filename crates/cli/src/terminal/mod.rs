//! What a person sees beside the results: messages, colour and progress.

mod colour;
pub mod progress;

use std::fmt::Display;
use std::io::{BufWriter, IsTerminal, Write};
use std::num::NonZero;

use anstyle::{AnsiColor, Style};
pub use colour::Colour;
use wavelens::isa::Diagnostic;
use wavelens::parallel::Destination;
use wavelens::source_map::{self, SourceMap};
use wavelens::{Output, Result};

use crate::Exit;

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
    let on_terminal = output.is_stdout() && std::io::stdout().is_terminal();
    if on_terminal {
        progress::finish();
    }
    let mut exit = Exit::Done;
    let on_error = &mut |fault| {
        error(fault);
        exit = Exit::Refused;
    };
    if colour.is_on(on_terminal) {
        write(Destination { out: &mut colour::Painter(&mut output), on_error, threads })?;
    } else {
        write(Destination { out: &mut output, on_error, threads })?;
    }
    if exit == Exit::Done || !output.replaces_a_file() {
        output.finish()?;
    }
    Ok(exit)
}
