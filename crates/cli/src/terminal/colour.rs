//! Colours assembly text on its way to a terminal, so that no writer of it needs to know.

use std::io::{self, Write};

use anstyle::{AnsiColor, Style};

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

/// Mnemonics by what they do, the first match deciding.
const MNEMONICS: &[(&str, Style)] = &[
    ("s_branch s_cbranch s_call s_setpc s_set_pc s_swap s_endpgm", AnsiColor::Yellow.on_default()),
    ("s_wait s_nop s_delay s_clause s_barrier s_code_end", AnsiColor::Blue.on_default()),
    ("s_load s_buffer s_store global_ flat_ scratch_ buffer_ tbuffer_ image_ ds_ exp", AnsiColor::Magenta.on_default()),
    ("s_", AnsiColor::Cyan.on_default()),
    ("v_", AnsiColor::Green.on_default()),
];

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
            let class = MNEMONICS
                .iter()
                .find(|(starts, _)| word != " " && starts.split(' ').any(|start| word.starts_with(start)));
            paint(class.filter(|_| !word.contains('(')).map_or(PLAIN, |&(_, style)| style), word)?;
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
