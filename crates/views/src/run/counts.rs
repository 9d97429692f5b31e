//! The counts of a run: in all, and for the worst instructions.

use std::cmp::Reverse;
use std::io::Write;

use serde::Serialize;
use wavelens_base::parallel::Destination;
use wavelens_base::wording::counted;
use wavelens_base::{Result, json};
use wavelens_emulator::observe::{Count, Counts};
use wavelens_object::select::Selection;
use wavelens_object::{CodeObject, Function};
use wavelens_trace::percent;

use super::{Build, Spot};
use crate::listing::ListingFormat;
use crate::profile::table;
use crate::report::Report;

/// How many instructions each table shows.
const WORST: usize = 5;

/// How much of one kind of waste an instruction has.
type Waste = fn(&Count) -> u64;

const TABLES: [(&str, Waste); 3] = [
    ("Most bank conflicts", |count| count.conflicts),
    ("Most lines beyond those needed", Count::excess_lines),
    ("Most idle lanes", |count| count.lanes - count.active_lanes),
];

/// What each instruction did in a run. As an [`Annotator`](crate::listing::Annotator), it adds that to a listing.
#[derive(Clone, Debug)]
pub struct Counted {
    /// The code.
    pub build: Build,
    /// The figures.
    pub counts: Counts,
}

impl Counted {
    /// The functions that ran.
    pub fn selection(&self) -> Selection {
        let functions = self.build.object.functions();
        let chosen = (0..functions.len()).filter(|&index| self.counts.within(&functions[index]).next().is_some());
        Selection { object: self.build.object.clone(), chosen: Some(chosen.collect()) }
    }

    /// The instructions of a function that ran, by address.
    pub(crate) fn within(&self, object: &CodeObject, function: &Function) -> impl Iterator<Item = (u64, Count)> {
        let is_its_own = object.origin() == self.build.object.origin();
        self.counts.within(function).take_while(move |_| is_its_own)
    }

    /// Writes the page of `report` for the functions that ran, with each instruction's cost as heat.
    pub fn write_page(&self, destination: Destination) -> Result<()> {
        Report { counted: Some(self), ..Report::new(&[self.selection()]) }.write_page(destination)
    }

    /// Writes the totals and tables of the worst instructions; or as JSON, a line for each instruction that ran.
    pub fn write(&self, format: ListingFormat, mut out: impl Write) -> Result<()> {
        #[derive(Serialize)]
        struct Record {
            kind: &'static str,
            #[serde(flatten)]
            spot: Spot,
            #[serde(flatten)]
            figures: serde_json::Map<String, serde_json::Value>,
        }
        if format == ListingFormat::Json {
            for (place, count) in self.counts.iter() {
                let figures = members(count).into_iter().map(|(key, value)| (key.into(), value.into())).collect();
                writeln!(out, "{}", json::line(&Record { kind: "count", spot: self.build.spot(place), figures }))?;
            }
            return Ok(());
        }
        for (title, waste) in TABLES {
            let mut worst = Vec::from_iter(self.counts.iter().filter(|(_, count)| waste(count) > 0));
            if worst.is_empty() {
                continue;
            }
            worst.sort_by_key(|(_, count)| Reverse(waste(count)));
            let rows = worst.into_iter().take(WORST).map(|(place, count)| {
                let ([hits, lanes, conflicts, lines], spot) = (cells(count), self.build.spot(place));
                [hits, lanes, conflicts, lines, spot.place(), spot.to_string()]
            });
            writeln!(out, "{title}")?;
            table(["HITS", "LANES", "CONFLICTS", "LINES/NEEDED", "AT", "INSTRUCTION"], rows, &mut out)?;
        }
        Ok(writeln!(out, "In all: {}", totals(self.counts.iter().map(|(_, count)| count).sum()))?)
    }
}

/// The figures by their keys in JSON.
pub(crate) fn members(count: Count) -> [(&'static str, u64); 6] {
    [
        ("hits", count.hits),
        ("lanes", count.lanes),
        ("active_lanes", count.active_lanes),
        ("conflicts", count.conflicts),
        ("lines", count.lines),
        ("needed_lines", count.needed_lines),
    ]
}

/// The hits, the share of active lanes, the conflicts and the lines. What an instruction has none of is empty.
pub(super) fn cells(count: Count) -> [String; 4] {
    let unless_zero = |figure: u64, text: String| if figure > 0 { text } else { String::new() };
    [
        count.hits.to_string(),
        unless_zero(count.lanes, active_share(count)),
        unless_zero(count.conflicts, count.conflicts.to_string()),
        unless_zero(count.lines, format!("{}/{}", count.lines, count.needed_lines)),
    ]
}

pub(super) fn totals(count: Count) -> String {
    let (hits, conflicts) = (counted(count.hits, "hit"), counted(count.conflicts, "bank conflict"));
    let (share, lines) = (active_share(count), counted(count.lines, "line"));
    format!("{hits}, {share} of lanes active, {conflicts}, {lines} touched and {} needed", count.needed_lines)
}

/// Rounded down, so that 100% means all.
fn active_share(count: Count) -> String {
    format!("{}%", percent(count.active_lanes, count.lanes).floor())
}
