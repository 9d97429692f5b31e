//! Finds the functions in pasted text or a driver's log.

use std::collections::BTreeSet;

use wavelens_base::{Error, Result, limits};
use wavelens_isa::{Target, Wave};

use super::excerpt::{Doubt, Excerpt};
use super::line::{self, Line, Words};
use super::shape::{Row, Writer, mnemonic};

/// No instruction has more bytes.
const LONGEST_INSTRUCTION: u64 = wavelens_isa::Instruction::MOST_BYTES as u64;

/// One function as it was pasted.
#[derive(Default)]
pub(super) struct Listing<'a> {
    pub name: &'a str,
    /// What its headings say.
    pub target: Option<Target>,
    pub wave: Option<Wave>,
    pub statements: Vec<Statement<'a>>,
    /// The words of all statements, as bytes.
    pub listed: Vec<u8>,
    /// Each with the index of the statement after it.
    pub labels: Vec<(usize, &'a str)>,
    pub excerpt: Excerpt,
    is_past_code: bool,
}

pub(super) struct Statement<'a> {
    pub line: usize,
    pub row: Row<'a>,
    /// Its part of [`Listing::listed`].
    pub bytes: std::ops::Range<usize>,
    pub repeats: usize,
}

#[derive(Default)]
struct Divider<'a> {
    done: Vec<Listing<'a>>,
    open: Option<Listing<'a>>,
    /// What has come since the open listing was interrupted, and may start the next one.
    next: Listing<'a>,
    /// The first line that interrupted the open listing.
    interruption: Option<usize>,
    target: Option<Target>,
    /// Whether a heading says that a function starts.
    has_title: bool,
    /// The last line that was no part of a listing.
    previous: &'a str,
    last_address: Option<u64>,
    /// The lines that may have been meant as code, and are in no listing.
    skipped: BTreeSet<usize>,
    repeated: u64,
}

pub(super) fn listings(text: &str) -> Result<Vec<Listing<'_>>> {
    let mut divider = Divider::default();
    line::lines(text).try_for_each(|(number, line)| divider.add(number, line))?;
    divider.close();
    divider.discard(Listing::default());
    // ACO's logs hold other forms of the same code.
    if let Some(first) = divider.done.iter_mut().find(|listing| !listing.excerpt.is_from_aco) {
        divider.skipped.iter().for_each(|&line| first.excerpt.doubt(Doubt::Skipped, line));
    }
    Ok(divider.done)
}

impl<'a> Divider<'a> {
    fn add(&mut self, number: usize, line: Line<'a>) -> Result<()> {
        let refusal = |why: &str| Err(Error::damaged(format_args!("line {number}: {why}")));
        let is_running = self.interruption.is_none();
        match (line, self.open.as_mut().filter(|_| is_running)) {
            (Line::Instruction(row), _) if row.writer.is_some() => self.add_listed(number, row),
            // AMD's compiler may leave out the words.
            (Line::Instruction(row), None) if self.has_title && !self.next.name.is_empty() => {
                self.add_listed(number, row)
            }
            (Line::Instruction(row), open) => open.unwrap_or(&mut self.next).push(number, row),
            (Line::Label(name), Some(open)) if !open.is_past_code && !name.eq_ignore_ascii_case("BB0") => {
                open.label(name)
            }
            (Line::Label(name), _) => {
                if line::is_block(name) {
                    self.close();
                }
                self.next.label(name);
            }
            (Line::Title(name, wave), _) => self.title(name, wave),
            (Line::TableHeading, _) => self.title("", None),
            (Line::Symbol(name), _) => self.title(name, None),
            (Line::ListingHeading, _) => {
                let (name, wave) = line::mesa_title(std::mem::take(&mut self.previous));
                self.title(name, wave);
            }
            (Line::WaveSize(wave), _) => self.next.wave = Some(wave),
            (Line::Target(target), _) => self.target = Some(target),
            (Line::Other(text), _) => self.interrupt(number, text),
            (Line::Directive, _) => self.interrupt(number, ""),
            (_, None) | (Line::Filler, _) => {}
            (Line::ConstantsHeading, Some(open)) => open.is_past_code = true,
            (Line::Constants(words) | Line::Wrapped(words), Some(open)) if open.is_past_code => {
                open.excerpt.constants.extend(words.values());
            }
            (Line::Wrapped(words), Some(open)) => open.extend(words),
            (Line::Repeat(count), Some(open)) => {
                let Some(last) = open.statements.last_mut() else {
                    return refusal("the instruction to repeat is missing");
                };
                self.repeated = self.repeated.saturating_add(count.saturating_mul(last.bytes.len().max(4) as u64));
                limits::REPEATED_BYTES.check(self.repeated)?;
                last.repeats += count as usize;
            }
            (Line::Broken | Line::Constants(_), Some(_)) => {
                return refusal("expected `; ` and words of eight digits; mend them, or delete them and keep the text");
            }
        }
        Ok(())
    }

    fn title(&mut self, name: &'a str, wave: Option<Wave>) {
        self.close();
        self.discard(Listing { name, wave, ..Listing::default() });
        self.has_title = true;
    }

    /// Drops what has come since the last listing.
    fn discard(&mut self, next: Listing<'a>) {
        self.skipped.extend(std::mem::replace(&mut self.next, next).statements.iter().map(|statement| statement.line));
    }

    fn interrupt(&mut self, number: usize, text: &'a str) {
        let (name, wave) = line::mesa_title(text);
        if text.contains(" Shader") && text.ends_with([':', 'm']) || wave.is_some() {
            self.title(name, wave);
            self.has_title = false;
        } else if !self.has_title {
            self.discard(Listing::default());
        }
        let is_row = text.starts_with(|it: char| it.is_ascii_digit()) && text.matches('\t').count() > 4;
        if is_row || text.split([' ', '\t', '"', ',', ';']).any(|word| word.contains('_') && mnemonic(word).is_some()) {
            self.skipped.insert(number);
        }
        self.interruption.get_or_insert(number);
        self.previous = text;
    }

    /// A listing goes on after other lines only if its addresses do.
    fn add_listed(&mut self, number: usize, row: Row<'a>) {
        let last = std::mem::replace(&mut self.last_address, row.address);
        let step = row.address.zip(last).and_then(|(address, last)| address.checked_sub(last));
        let is_first = row.remark.contains(" off=0,") || row.address == Some(0) && last > Some(0);
        let is_cut = self.interruption.is_some() && !step.is_some_and(|step| (1..=LONGEST_INSTRUCTION).contains(&step));
        if is_first || is_cut || self.open.as_ref().is_some_and(|open| open.is_past_code) {
            self.close();
        }
        let next = std::mem::take(&mut self.next);
        let open = match &mut self.open {
            Some(open) => {
                self.skipped.extend(self.interruption);
                open.append(next)
            }
            None => self.open.insert(next.opened(self.target, number, row)),
        };
        (self.interruption, self.has_title) = (None, false);
        match row.writer {
            // umr gives each word a line.
            Some(Writer::Tool) if row.text.is_empty() && !open.statements.is_empty() => open.extend(row.words),
            _ => open.push(number, row),
        }
    }

    fn close(&mut self) {
        self.done.extend(self.open.take());
    }
}

impl<'a> Listing<'a> {
    fn opened(mut self, target: Option<Target>, line: usize, first: Row) -> Listing<'a> {
        self.target = target;
        self.excerpt.is_from_aco = first.writer == Some(Writer::Aco);
        let blocks = self.labels.iter().filter(|(_, name)| line::is_block(name)).count();
        self.excerpt.first_line = self.statements.first().map_or(line, |first| first.line) - blocks;
        if self.excerpt.is_from_aco {
            self.labels.retain(|(_, name)| line::is_block(name));
        } else if let Some(&(0, name)) = self.labels.first().filter(|_| self.name.is_empty() && self.wave.is_some()) {
            // In a listing of ours, the name follows the heading.
            self.name = name;
        }
        self
    }

    fn label(&mut self, name: &'a str) {
        self.labels.push((self.statements.len(), name));
    }

    fn push(&mut self, line: usize, row: Row<'a>) {
        let start = self.listed.len();
        self.statements.push(Statement { line, row, bytes: start..start, repeats: 0 });
        self.extend(row.words);
    }

    /// Adds words to the last statement.
    fn extend(&mut self, words: Words) {
        self.listed.extend(words.values().flat_map(u32::to_le_bytes));
        self.statements.last_mut().into_iter().for_each(|last| last.bytes.end = self.listed.len());
    }

    /// Adds the labels and the statements, which have no words, of another.
    fn append(&mut self, other: Listing<'a>) -> &mut Listing<'a> {
        self.labels.extend(other.labels.iter().map(|&(index, name)| (self.statements.len() + index, name)));
        other.statements.into_iter().for_each(|statement| self.push(statement.line, statement.row));
        self
    }
}
