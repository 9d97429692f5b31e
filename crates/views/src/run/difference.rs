//! A buffer that two builds left differently.

use std::fmt::Write;

use serde_json::json;
use wavelens_base::json;
use wavelens_base::names::printable;
use wavelens_base::wording::counted;
use wavelens_emulator::observe::Store;
use wavelens_emulator::{Element, Number};
use wavelens_isa::Severity;

use super::Spot;
use crate::findings::{FindingFormat, Styles};

const RULE: &str = "different-result";

/// A buffer that two builds left differently. Each pair has the build that was run first, then the other.
#[derive(Clone, Debug, PartialEq)]
pub struct Difference {
    /// The name of the buffer: its argument's position.
    pub buffer: String,
    /// The names of the builds.
    pub builds: [String; 2],
    /// How many elements it has.
    pub elements: u64,
    /// How many of them differ.
    pub differing: u64,
    /// The greatest distance between two of those. It is NaN if one of them is.
    pub largest: f64,
    /// The first of them.
    pub first: Vec<Mismatch>,
}

/// An element that differs.
#[derive(Clone, Debug, PartialEq)]
pub struct Mismatch {
    /// Its index in each dimension of the buffer.
    pub index: Vec<u64>,
    /// What each build left there.
    pub values: [Value; 2],
}

/// What one build left in an element.
#[derive(Clone, Debug, PartialEq)]
pub struct Value {
    /// The number.
    pub number: Number,
    /// Its type.
    pub element: Element,
    /// Its bits.
    pub bits: u64,
    /// The last store to it, with its instruction.
    pub store: Option<(Store, Spot)>,
}

impl Difference {
    /// As a finding. SARIF has no place for it, and gives the JSON.
    pub fn render(&self, format: FindingFormat) -> String {
        match format {
            FindingFormat::Text | FindingFormat::ColouredText => self.text(format == FindingFormat::ColouredText),
            FindingFormat::Json | FindingFormat::Sarif => self.json(),
        }
    }

    fn message(&self) -> String {
        let (buffer, differing, elements) = (&self.buffer, self.differing, counted(self.elements, "element"));
        let rounded = format!("{:.3e}", self.largest).parse().unwrap_or(self.largest);
        let by = if rounded > 0. { format!(", by up to {rounded:?}") } else { String::new() };
        format!("argument {buffer} differs in {differing} of {elements}{by}")
    }

    fn text(&self, is_coloured: bool) -> String {
        let Styles { loud, frame, bold } = Styles::new(Severity::Error, is_coloured);
        let mut out = format!("{loud}error[{RULE}]{loud:#}{bold}: {}{bold:#}\n", self.message());
        let number = |value: &Value| format!("{} ({:#x})", value.element.show(value.bits), value.bits);
        let width = self.first.iter().flat_map(|it| &it.values).map(|it| number(it).len()).max().unwrap_or(0);
        for Mismatch { index, values } in &self.first {
            let _ = writeln!(out, "  {frame}element {index:?}{frame:#}");
            for (value, build) in values.iter().zip(&self.builds) {
                let _ = write!(out, "    {bold}{:width$}{bold:#}  {}", number(value), printable(build.as_bytes()));
                let _ = match &value.store {
                    Some((Store { wave, lane, .. }, spot)) => {
                        writeln!(out, " ({wave}, lane {lane})\n    {:width$}  {} | {spot}", "", spot.place())
                    }
                    None => writeln!(out, " stores nothing here"),
                };
            }
        }
        out + "\n"
    }

    fn json(&self) -> String {
        let store = |(Store { wave, lane, .. }, spot): &(Store, Spot)| json!({"instruction": spot, "workgroup": wave.workgroup, "wave": wave.wave, "lane": lane});
        let value = |Value { element, bits, store: last, .. }: &Value| json!({"value": element.show(*bits), "bits": format!("{bits:#x}"), "store": last.as_ref().map(store)});
        let element = |Mismatch { index, values: [own, other] }: &Mismatch| json!({"index": index, "own": value(own), "other": value(other)});
        let spot = self.first.iter().find_map(|it| it.values[0].store.as_ref()).map(|(_, spot)| spot);
        json::line(&json!({
            "rule": RULE,
            "severity": Severity::Error.name(),
            "message": self.message(),
            "address": spot.map(|spot| spot.address),
            "source_line": spot.and_then(|spot| spot.source_line),
            "buffer": self.buffer,
            "builds": self.builds,
            "elements": self.elements,
            "differing": self.differing,
            "first": Vec::from_iter(self.first.iter().map(element)),
        })) + "\n"
    }
}
