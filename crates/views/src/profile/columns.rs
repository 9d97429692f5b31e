//! A profile's figures in a listing.

use std::fmt::Write;

use wavelens_base::json;
use wavelens_isa::{Instruction, Text};
use wavelens_object::{CodeObject, Function};
use wavelens_trace::{Figures, Profile, Site, percent};

use crate::listing::{Annotations, Annotator};

const HEADINGS: [&str; 3] = ["hits", "stall", "latency"];

/// Adds hits, stall and latency: in JSON to every instruction, in text to the functions that ran.
impl Annotator for Profile {
    fn function<'a>(&'a self, object: &'a CodeObject, function: &'a Function) -> Option<Box<dyn Annotations + 'a>> {
        self.program().index_of(object).filter(|_| !self.traces().is_empty())?;
        let ahead = self.within(object, function);
        let mut total = Figures::default();
        ahead.iter().for_each(|&(_, figures)| total += figures);
        let width = |column: usize| {
            let most = ahead.iter().map(|&(_, figures)| cells(figures)[column]).max().unwrap_or(0);
            HEADINGS[column].len().max(most.to_string().len()) + 1
        };
        Some(Box::new(Columns { ahead, total, widths: [0, 1, 2].map(width) }))
    }
}

struct Columns<'a> {
    /// The executed instructions that the listing has not reached.
    ahead: &'a [(Site, Figures)],
    total: Figures,
    widths: [usize; 3],
}

fn cells(Figures { hits, stall, latency }: Figures) -> [u64; 3] {
    [hits, stall, latency]
}

impl Columns<'_> {
    fn at(&mut self, address: u64) -> Figures {
        while self.ahead.first().is_some_and(|(site, _)| site.address < address) {
            self.ahead = &self.ahead[1..];
        }
        self.ahead
            .first()
            .filter(|(site, _)| site.address == address)
            .map_or_else(Figures::default, |&(_, found)| found)
    }
}

impl Annotations for Columns<'_> {
    fn heading(&mut self, out: &mut Text) {
        let Figures { hits, stall, latency } = self.total;
        if hits > 0 {
            let _ = write!(out, "; traced: {hits} hits, {latency} cycles of latency, {stall} of them stalled\n; ");
            HEADINGS.iter().zip(self.widths).for_each(|(heading, width)| _ = write!(out, "{heading:>width$}"));
            out.push("  share\n");
        }
    }

    /// A comment, so that the line still assembles.
    fn margin(&mut self, address: u64, _: &Instruction, out: &mut Text) {
        let figures = self.at(address);
        if figures.hits > 0 {
            out.push("/*");
            cells(figures).iter().zip(self.widths).for_each(|(cell, width)| _ = write!(out, "{cell:width$}"));
            let _ = write!(out, "{:6.1}% */", percent(figures.latency, self.total.latency));
        } else if self.total.hits > 0 {
            let _ = write!(out, "{:1$}", "", self.widths.iter().sum::<usize>() + "/* 100.0% */".len());
        }
    }

    fn json(&mut self, address: u64, _: &Instruction, out: &mut Text) {
        HEADINGS.iter().zip(cells(self.at(address))).for_each(|(key, value)| json::member(out, key, &value));
    }
}
