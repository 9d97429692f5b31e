//! Colours assembly text on its way to a terminal, so that no writer of it needs to know.

use std::io::{self, Write};

use anstyle::{AnsiColor, Style};
use wavelens::isa::{Mnemonic, Traits, Unit};

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
pub enum Colour {
    /// On a terminal, unless NO_COLOR is set
    Auto,
    Always,
    Never,
}

impl Colour {
    pub fn is_on(self, on_terminal: bool) -> bool {
        let is_welcome = || anstream::AutoStream::choice(&io::stdout()) != anstream::ColorChoice::Never;
        self == Colour::Always || self == Colour::Auto && on_terminal && is_welcome()
    }
}

const PLAIN: Style = Style::new();
const COMMENT: Style = Style::new().dimmed();
const LABEL: Style = AnsiColor::Yellow.on_default().bold();

/// The colour of a word that is a mnemonic, by what the instruction does.
fn style_of(word: &str) -> Option<Style> {
    let opcode = Mnemonic::find_suffixed(word.trim_end())?.opcodes().next()?;
    let colour = match opcode.unit() {
        _ if opcode.is(Traits::PACES) => AnsiColor::Blue,
        Unit::Valu | Unit::Interp => AnsiColor::Green,
        _ if opcode.is(Traits::CHANGES_FLOW) => AnsiColor::Yellow,
        Unit::Salu | Unit::Control => AnsiColor::Cyan,
        _ => AnsiColor::Magenta,
    };
    Some(colour.on_default())
}

/// Each write must be of whole lines.
pub(super) struct Painter<W>(pub W);

impl<W: Write> Write for Painter<W> {
    fn write(&mut self, text: &[u8]) -> io::Result<usize> {
        let mut painted = Vec::with_capacity(2 * text.len());
        for line in String::from_utf8_lossy(text).split_inclusive('\n') {
            let content = line.trim_end_matches('\n');
            paint_line(content, &mut painted)?;
            painted.extend(line[content.len()..].bytes());
        }
        self.0.write_all(&painted).map(|()| text.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        self.0.flush()
    }
}

fn paint_line(line: &str, out: &mut Vec<u8>) -> io::Result<()> {
    let mut paint =
        |style: Style, text: &str| if text.is_empty() { Ok(()) } else { write!(out, "{style}{text}{style:#}") };
    // The lines of a diff.
    match line.get(..2) {
        Some("- ") => return paint(AnsiColor::Red.on_default(), line),
        Some("+ ") => return paint(AnsiColor::Green.on_default(), line),
        _ => {}
    }
    let (code, comments) = line.split_at(line.find(';').unwrap_or(line.len()));
    if let Some(tab) = code.find('\t') {
        paint(PLAIN, &code[..=tab])?;
        for word in code[tab + 1..].split_inclusive(' ') {
            paint(style_of(word).unwrap_or(PLAIN), word)?;
        }
    } else {
        paint(if code.ends_with(':') { LABEL } else { PLAIN }, code)?;
    }
    let loud = [("; error: ", AnsiColor::Red), ("; warning: ", AnsiColor::Yellow)];
    let (at, colour) = loud.iter().find_map(|&(start, colour)| Some((comments.find(start)?, colour))).unzip();
    let (quiet, note) = comments.split_at(at.unwrap_or(comments.len()));
    // Headings are comments too, but they are what a reader looks for.
    paint(if code.is_empty() { PLAIN } else { COMMENT }, quiet)?;
    paint(colour.map_or(PLAIN, |colour| colour.on_default().bold()), note)
}
