//! The steps of one wave.

use std::io::Write;

use rustc_hash::FxHashMap;
use serde::Serialize;
use serde_json::{Map, Value};
use wavelens_base::names::printable;
use wavelens_base::{Result, json};
use wavelens_emulator::observe::{Change, Place, Step};
use wavelens_emulator::wave::each_lane;

use super::{Build, Spot};
use crate::listing::ListingFormat;

/// How many values of a vector register the text shows, where they follow no rule.
const SHOWN: usize = 8;

/// Changes line up after instructions up to this long.
const TEXT_WIDTH: usize = 48;

/// Writes each step as its instruction, with the registers that it changed.
pub struct StepWriter<W> {
    build: Build,
    format: ListingFormat,
    lane: Option<usize>,
    out: W,
    spots: FxHashMap<Place, Spot>,
    /// The source line that was shown last.
    source: Option<String>,
}

impl<W: Write> StepWriter<W> {
    /// With a `lane`, text shows only its part of each vector register. JSON always has every lane.
    pub fn new(build: Build, format: ListingFormat, lane: Option<usize>, out: W) -> StepWriter<W> {
        StepWriter { build, format, lane, out, spots: FxHashMap::default(), source: None }
    }

    /// Writes the next step.
    pub fn write(&mut self, step: &Step) -> Result<()> {
        let spot = step.place.map(|place| &*self.spots.entry(place).or_insert_with(|| self.build.spot(place)));
        if self.format == ListingFormat::Json {
            return Ok(writeln!(self.out, "{}", json::line(&Record::of(step, spot)))?);
        }
        if let Some(source) = spot.and_then(Spot::source).filter(|source| self.source.as_ref() != Some(source)) {
            writeln!(self.out, "; {}", self.source.insert(source))?;
        }
        let mut left = match spot {
            Some(spot) => format!("{:>9}  {}", spot.place(), printable(spot.text.as_bytes())),
            None => format!("{:>9}", "start"),
        };
        for change in &step.changes {
            if let Some(value) = shown(change, step.exec, self.lane) {
                let (left, width) = (std::mem::take(&mut left), TEXT_WIDTH + 11);
                writeln!(self.out, "{left:width$}  {} = {value}", change.register)?;
            }
        }
        if !left.is_empty() {
            writeln!(self.out, "{left}")?;
        }
        Ok(())
    }
}

#[derive(Serialize)]
struct Record<'a> {
    kind: &'static str,
    #[serde(flatten)]
    spot: Option<&'a Spot>,
    /// As text, since many readers of JSON do not hold 64 bits.
    exec: String,
    changes: Map<String, Value>,
}

impl<'a> Record<'a> {
    fn of(step: &Step, spot: Option<&'a Spot>) -> Record<'a> {
        let member = |change: &Change| match change.values[..] {
            [value] => (change.register.clone(), value.into()),
            _ => (change.register.clone(), change.values.clone().into()),
        };
        let kind = if spot.is_some() { "step" } else { "start" };
        Record { kind, spot, exec: format!("{:#x}", step.exec), changes: step.changes.iter().map(member).collect() }
    }
}

/// A register's new value in the lanes that were on or have changed, or in the chosen lane if it has changed there.
fn shown(Change { values, changed, .. }: &Change, exec: u64, lane: Option<usize>) -> Option<String> {
    match (&values[..], lane) {
        (&[value], _) => return Some(word(value)),
        (_, Some(lane)) => return values.get(lane).filter(|_| changed >> lane & 1 == 1).map(|&value| word(value)),
        _ => {}
    }
    let mask = exec | changed;
    let lanes = Vec::from_iter(each_lane(mask));
    let rule = lanes.get(1).and_then(|&second| {
        let step = values[second].wrapping_sub(values[lanes[0]]) as i32 / (second - lanes[0]) as i32;
        let at = |start: u32, lane: usize| start.wrapping_add_signed(step.wrapping_mul(lane as i32));
        let start = values[second].wrapping_sub(at(0, second));
        let holds = lanes.iter().all(|&lane| values[lane] == at(start, lane));
        // Any two values lie on a line, and the bits of floats often do.
        let is_telling = step == 0 || lanes.len() > 2 && step.unsigned_abs() <= 1 << 16;
        (holds && is_telling).then_some((start, step))
    });
    let text = match rule {
        Some((start, 0)) => word(start),
        Some((start, step)) => format!("{start:#x} {} {} * lane", if step < 0 { '-' } else { '+' }, step.abs()),
        None => {
            let first = lanes.iter().take(SHOWN).map(|&lane| values[lane]);
            let first = first.map(|bits| as_float(bits).map_or_else(|| format!("{bits:#x}"), |it| format!("{it:?}")));
            Vec::from_iter(first.chain((lanes.len() > SHOWN).then(|| "…".into()))).join(", ")
        }
    };
    Some(if lanes.len() == values.len() { text } else { format!("{text} in lanes {mask:#x}") })
}

/// In hexadecimal, and as a float too if it looks like one.
fn word(bits: u32) -> String {
    as_float(bits).map_or_else(|| format!("{bits:#x}"), |float| format!("{bits:#x} ({float:?})"))
}

/// Registers have no types, but integers and addresses seldom look like a float of a common size.
fn as_float(bits: u32) -> Option<f32> {
    Some(f32::from_bits(bits)).filter(|float| (1e-9..1e9).contains(&float.abs()))
}
