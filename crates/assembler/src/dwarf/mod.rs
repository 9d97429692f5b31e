//! The debug sections that the assembler makes itself: line tables, call frames, and a unit for `-g`.

mod frames;
mod lines;
mod spills;
mod unit;

pub use frames::Frames;
pub use lines::LineTable;

use super::pass::Pass;
use super::symbols::Point;
use super::{Outcome, Span};

pub fn uleb128(out: &mut Vec<u8>, mut value: u64) {
    while value >= 0x80 {
        out.push(value as u8 | 0x80);
        value >>= 7;
    }
    out.push(value as u8);
}

pub fn sleb128(out: &mut Vec<u8>, mut value: i64) {
    while !(-0x40..0x40).contains(&value) {
        out.push(value as u8 | 0x80);
        value >>= 7;
    }
    out.push(value as u8 & 0x7f);
}

/// Addresses advance in units of one instruction word.
const WORD: u64 = 4;

/// Bytes for a debug section, with the places in them that refer to other sections.
#[derive(Default)]
struct Draft {
    bytes: Vec<u8>,
    references: Vec<Reference>,
}

struct Reference {
    at: usize,
    size: usize,
    to: Point,
    is_relative: bool,
}

impl Draft {
    fn refer(&mut self, to: Point, size: usize, is_relative: bool) {
        self.references.push(Reference { at: self.bytes.len(), size, to, is_relative });
        self.bytes.resize(self.bytes.len() + size, 0);
    }

    /// Leaves room for a length, and gives where what it measures starts.
    fn open_length(&mut self) -> usize {
        self.bytes.extend([0; 4]);
        self.bytes.len()
    }

    fn close_length(&mut self, start: usize) {
        let length = (self.bytes.len() - start) as u32;
        self.bytes[start - 4..start].copy_from_slice(&length.to_le_bytes());
    }
}

impl Pass<'_> {
    /// Appends a draft to the current section.
    fn write_draft(&mut self, draft: Draft, span: &Span) -> Outcome {
        let mut written = 0;
        for Reference { at, size, to, is_relative } in draft.references {
            self.sections.push(&draft.bytes[written..at], span)?;
            let [to, here] = [to, self.sections.point()].map(|point| {
                let label = self.symbols.label_at(point);
                self.symbols.reference(label, None)
            });
            let value =
                if is_relative { self.symbols.binary(super::expression::Operator::Subtract, to, here) } else { to };
            self.integer(value, size, span)?;
            written = at + size;
        }
        self.sections.push(&draft.bytes[written..], span)
    }
}
