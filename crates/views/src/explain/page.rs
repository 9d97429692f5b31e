//! Text in styled cells, laid out to a fixed width.

use std::fmt::Write;

use anstyle::{AnsiColor, Style};
use wavelens_isa::{Piece, Purpose};

pub(super) const PLAIN: Style = Style::new();
pub(super) const STRONG: Style = Style::new().bold();
pub(super) const FAINT: Style = Style::new().dimmed();
pub(super) const STRAY: Style = AnsiColor::Yellow.on_default().bold();
pub(super) const ILLEGAL: Style = AnsiColor::Red.on_default().bold();

const WIDTH: usize = 100;
const GAP: usize = 2;

/// A field's colour, which the diagram and the table share.
pub(super) fn style_of(piece: &Piece) -> Style {
    match piece.purpose {
        Purpose::Fixed => AnsiColor::Blue.on_default(),
        Purpose::Opcode => AnsiColor::Magenta.on_default(),
        Purpose::Operand => AnsiColor::Green.on_default(),
        Purpose::Modifier if !piece.meaning.is_empty() => AnsiColor::Cyan.on_default(),
        Purpose::Modifier | Purpose::Ignored => FAINT,
    }
}

pub(super) type Cell = (Style, String);

pub(super) struct Page {
    pub text: String,
    pub coloured: bool,
}

impl Page {
    /// Appends cells with nothing between them, and ends the line.
    pub fn line(&mut self, cells: impl IntoIterator<Item = Cell>) {
        for (style, text) in cells {
            let (content, style) = (text.trim_end(), if self.coloured { style } else { PLAIN });
            if !content.is_empty() {
                let _ = write!(self.text, "{style}{content}{style:#}");
            }
            self.text.push_str(&text[content.len()..]);
        }
        self.text.truncate(self.text.trim_end_matches(' ').len());
        self.text.push('\n');
    }

    pub fn gap(&mut self) {
        self.text.push('\n');
    }

    /// Appends rows in a box, with a line under the first and between the columns. All have as many cells.
    pub fn grid(&mut self, rows: &[Vec<String>]) {
        let width = |column: usize| rows.iter().map(|row| row[column].chars().count()).max().unwrap_or(0);
        let widths = Vec::from_iter((0..rows[0].len()).map(width));
        let bars = Vec::from_iter(widths.iter().map(|width| "─".repeat(width + 2)));
        let rule = |[left, middle, right]: [&str; 3]| [(FAINT, format!("{left}{}{right}", bars.join(middle)))];
        self.line(rule(["┌", "┬", "┐"]));
        for (number, row) in rows.iter().enumerate() {
            let cells = row
                .iter()
                .zip(&widths)
                .map(|(text, &width)| [(FAINT, "│ ".into()), (PLAIN, format!("{text:width$} "))]);
            self.line(cells.flatten().chain([(FAINT, "│".into())]));
            if number == 0 {
                self.line(rule(["├", "┼", "┤"]));
            }
        }
        self.line(rule(["└", "┴", "┘"]));
    }

    /// Appends rows in columns. The last column is wrapped, and a row with fewer cells lets its last one run on.
    pub fn table(&mut self, rows: &[Vec<Cell>]) {
        let width = |column: usize| {
            let cells = rows.iter().filter(|row| column + 1 < row.len()).map(|row| row[column].1.chars().count());
            cells.max().unwrap_or(0) + GAP
        };
        for ((style, last), others) in rows.iter().filter_map(|row| row.split_last()) {
            let pad = |(column, (style, text)): (usize, &Cell)| (*style, format!("{text:0$}", width(column)));
            let indent: usize = (0..others.len()).map(width).sum();
            let mut start: Vec<Cell> = others.iter().enumerate().map(pad).collect();
            for line in wrap(last, WIDTH.saturating_sub(indent).max(WIDTH / 4)) {
                let start = std::mem::replace(&mut start, vec![(PLAIN, " ".repeat(indent))]);
                self.line(start.into_iter().chain([(*style, line)]));
            }
        }
    }
}

/// Breaks after spaces, and after the bars between choices.
fn wrap(text: &str, width: usize) -> Vec<String> {
    let mut lines = vec![String::new()];
    for word in text.split_inclusive([' ', '|']) {
        match lines.last_mut() {
            Some(line) if line.is_empty() || line.chars().count() + word.trim_end().chars().count() <= width => {
                line.push_str(word);
            }
            _ => lines.push(word.into()),
        }
    }
    lines
}
