//! Writes the pieces of an outline.

use std::fmt::Write;
use std::ops::Range;

use wavelens_base::names::Demangler;
use wavelens_base::parallel::Page;
use wavelens_base::{Memo, Result};
use wavelens_isa::Text;
use wavelens_object::code_object::Section;

use super::code::Insertions;
use super::outline::{Kind, Mark, Outline, Piece};
use super::{Dialect, Spot};

/// Where text goes.
pub trait Sheet {
    fn text(&mut self) -> &mut Text;
    /// Is called between lines.
    fn release(&mut self) -> Result<()>;
}

impl Sheet for Page<'_, '_> {
    #[inline]
    fn text(&mut self) -> &mut Text {
        &mut self.text
    }

    #[inline]
    fn release(&mut self) -> Result<()> {
        Page::release(self)
    }
}

impl Sheet for Text {
    fn text(&mut self) -> &mut Text {
        self
    }

    fn release(&mut self) -> Result<()> {
        Ok(())
    }
}

/// What a thread keeps from job to job.
#[derive(Default)]
pub struct Caches {
    pub(super) demangler: Demangler,
    /// For source that does not fill unused sources, and for source that does.
    pub(super) memos: [Memo<()>; 2],
}

pub struct Writer<'a> {
    pub(super) outline: &'a Outline,
    pub(super) caches: &'a mut Caches,
    /// The marks of the current piece that are still to be written.
    pub(super) marks: &'a [(Spot, Mark)],
    /// Lines to put among the instructions.
    pub insertions: Option<&'a Insertions>,
}

impl<'a> Writer<'a> {
    pub fn new(outline: &'a Outline, caches: &'a mut Caches) -> Writer<'a> {
        Writer { outline, caches, marks: &[], insertions: None }
    }

    /// Writes the pieces with these indices.
    pub fn pieces(&mut self, indices: Range<usize>, sheet: &mut impl Sheet) -> Result<()> {
        self.outline.pieces[indices].iter().try_for_each(|piece| self.piece(piece, sheet))
    }

    fn piece(&mut self, piece: &Piece, sheet: &mut impl Sheet) -> Result<()> {
        self.marks = &self.outline.marks[piece.marks.clone()];
        let out = sheet.text();
        if self.outline.chosen.is_some() && piece.kind != Kind::Heading {
            self.lone_piece(piece, out);
        }
        match piece.kind {
            Kind::Heading => self.heading(out),
            Kind::LooseSymbols => self.loose_symbols(out),
            Kind::SectionStart => self.section_start(piece.section, out),
            Kind::Padding(alignment) => self.padding(piece, alignment, out),
            Kind::Code(function) => self.function(&self.outline.object.functions()[function], sheet)?,
            Kind::Descriptor(symbol) => self.descriptor(piece, symbol, out),
            Kind::Header => self.header(piece, out),
            Kind::Data => self.data(piece.section, piece.range.clone(), sheet)?,
            Kind::LineTable => self.line_table(out),
            Kind::Note => self.note(piece, out),
        }
        self.marks_before(piece.range.end, None, sheet.text());
        sheet.release()
    }

    /// Writes a piece as a reference to the original's bytes, with its symbols. That is for `patch` alone.
    pub fn copy(&mut self, index: usize, out: &mut Text) {
        let outline = self.outline;
        let Piece { section, range, marks, .. } = &outline.pieces[index];
        let is_needed = |(spot, mark): &&(Spot, Mark)| *mark != Mark::Label || spot.1 == range.start;
        let (first, later): (Vec<_>, Vec<_>) =
            outline.marks[marks.clone()].iter().filter(is_needed).partition(|(spot, _)| spot.1 == range.start);
        first.into_iter().for_each(|(spot, mark)| self.mark(*spot, mark, 0, out));
        _ = writeln!(out, ".wavelens_copy {section}, {:#x}, {:#x}", range.start, range.end);
        later.into_iter().for_each(|(spot, mark)| self.mark(*spot, mark, spot.1.wrapping_sub(range.end) as i64, out));
    }

    /// Says what a piece of partial source stands for, and sets the scene for it.
    fn lone_piece(&mut self, piece: &Piece, out: &mut Text) {
        out.byte(b'\n');
        if self.is_exact() {
            _ = writeln!(out, ".wavelens_replace {}, {:#x}, {:#x}", piece.section, piece.range.start, piece.range.end);
        }
        if let Kind::Code(_) = piece.kind {
            self.filling(out);
        }
        self.enter_section(piece.section, out);
        _ = writeln!(out, ".p2align {}", self.outline.own_alignment(piece).ilog2());
    }

    pub(super) fn is_exact(&self) -> bool {
        self.outline.options.dialect == Dialect::Exact
    }

    pub(super) fn section(&self, index: usize) -> &'a Section {
        &self.outline.object.sections()[index]
    }

    /// The address of the next mark.
    #[inline]
    pub(super) fn next_mark(&self) -> u64 {
        self.marks.first().map_or(u64::MAX, |mark| mark.0.1)
    }

    /// Writes the marks that lie before `end`, or else all that are left. The text stands at the address `here`.
    pub(super) fn marks_before(&mut self, here: u64, end: Option<u64>, out: &mut Text) {
        while let [(spot, mark), rest @ ..] = self.marks
            && end.is_none_or(|end| spot.1 < end)
        {
            self.mark(*spot, mark, spot.1.wrapping_sub(here) as i64, out);
            self.marks = rest;
        }
    }
}
