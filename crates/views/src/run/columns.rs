//! A run's counts in a listing.

use std::fmt::Write;

use wavelens_base::json;
use wavelens_emulator::observe::{Count, Counts};
use wavelens_isa::{Instruction, Text};
use wavelens_object::{CodeObject, Function};

use super::Counted;
use super::counts::{cells, members, totals};
use crate::listing::{Annotations, Annotator};

const HEADINGS: [&str; 4] = ["hits", "lanes", "conflicts", "lines/needed"];

impl Annotator for &Counted {
    fn function<'a>(&'a self, object: &'a CodeObject, function: &'a Function) -> Option<Box<dyn Annotations + 'a>> {
        let all = || self.within(object, function).map(|(_, count)| count);
        let total = Some(all().sum::<Count>()).filter(|total| total.hits > 0)?;
        let widths = all().map(cells).fold(HEADINGS.map(str::len), |widths, cells| {
            std::array::from_fn(|column| widths[column].max(cells[column].len()))
        });
        Some(Box::new(Columns { counts: &self.counts, section: function.section, total, widths }))
    }
}

struct Columns<'a> {
    counts: &'a Counts,
    section: usize,
    total: Count,
    widths: [usize; 4],
}

impl Columns<'_> {
    fn row(&self, before: &str, cells: [impl std::fmt::Display; 4], after: &str, out: &mut Text) {
        out.push(before);
        cells.iter().zip(self.widths).for_each(|(cell, width)| _ = write!(out, " {cell:>width$}"));
        out.push(after);
    }
}

impl Annotations for Columns<'_> {
    fn heading(&mut self, out: &mut Text) {
        let _ = writeln!(out, "; counted: {}", totals(self.total));
        self.row("; ", HEADINGS, "\n", out);
    }

    /// A comment, so that the line still assembles.
    fn margin(&mut self, address: u64, _: &Instruction, out: &mut Text) {
        match self.counts.at((self.section, address)) {
            Count { hits: 0, .. } => self.row("  ", [""; 4], "   ", out),
            count => self.row("/*", cells(count), " */", out),
        }
    }

    fn json(&mut self, address: u64, _: &Instruction, out: &mut Text) {
        members(self.counts.at((self.section, address))).iter().for_each(|(key, value)| json::member(out, key, value));
    }
}
