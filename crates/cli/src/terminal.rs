//! What a person sees beside the results: messages, colour and progress.

use std::fmt::Display;
use std::io::Write;

use anstyle::{AnsiColor, Style};

/// Prints `error: …` to standard error.
pub fn error(message: impl Display) {
    say(AnsiColor::Red.on_default().bold(), "error", message);
}

fn say(style: Style, label: &str, message: impl Display) {
    // There is nowhere to report that standard error is closed.
    let _ = anstream::stderr().write_all(format!("{style}{label}:{style:#} {message}\n").as_bytes());
}
