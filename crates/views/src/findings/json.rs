//! Findings as JSON Lines.

use serde::Serialize;
use wavelens_base::json;
use wavelens_isa::Text;

use super::located::{Located, Location};

#[derive(Serialize)]
struct Record<'a> {
    rule: &'a str,
    severity: &'a str,
    message: &'a str,
    #[serde(flatten)]
    place: Place<'a>,
    #[serde(skip_serializing_if = "Option::is_none")]
    object: Option<&'a str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    target: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    function: Option<&'a str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    registers: Option<&'a str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    help: Option<&'a str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    distance: Option<usize>,
    #[serde(skip_serializing_if = "Option::is_none")]
    fingerprint: Option<&'a str>,
    #[serde(flatten)]
    compiled_from: Option<SourceLine<'a>>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    inlined_at: Vec<Place<'a>>,
    related: Vec<Related<'a>>,
    repair: Vec<Edit<'a>>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    merged: Vec<Merged<'a>>,
}

#[derive(Serialize)]
struct Place<'a> {
    file: &'a str,
    #[serde(flatten)]
    position: Option<Position>,
    #[serde(skip_serializing_if = "Option::is_none")]
    address: Option<u64>,
    text: &'a str,
}

#[derive(Serialize)]
struct Position {
    line: usize,
    column: usize,
}

#[derive(Serialize)]
struct SourceLine<'a> {
    source_file: &'a str,
    source_line: usize,
}

#[derive(Serialize)]
struct Related<'a> {
    message: &'a str,
    #[serde(flatten)]
    place: Place<'a>,
    #[serde(flatten)]
    compiled_from: Option<SourceLine<'a>>,
}

#[derive(Serialize)]
struct Merged<'a> {
    rule: &'a str,
    #[serde(flatten)]
    place: Place<'a>,
}

#[derive(Serialize)]
struct Edit<'a> {
    action: &'a str,
    instructions: &'a [String],
    #[serde(flatten)]
    place: Place<'a>,
}

impl Located {
    /// Appends one JSON object and a line break.
    pub fn write_json(&self, out: &mut Text) {
        json::record(out, &self.record());
    }

    pub(super) fn record(&self) -> impl Serialize {
        let diagnostic = &self.diagnostic;
        let related = diagnostic.labels.iter().zip(&self.labels).enumerate().map(|(index, (label, at))| {
            let compiled_from = self.labels_compiled_from.get(index).and_then(|line| source_line(line.as_ref()?));
            Related { message: &label.message, place: place(at), compiled_from }
        });
        Record {
            rule: diagnostic.rule,
            severity: diagnostic.severity.name(),
            message: &diagnostic.message,
            place: place(&self.location),
            object: self.object.as_deref(),
            target: self.target.map(|target| target.to_string()),
            function: self.function.as_deref(),
            registers: self.registers.as_deref(),
            help: diagnostic.help.as_deref(),
            distance: self.distance,
            fingerprint: self.fingerprint.as_deref(),
            compiled_from: self.compiled_from.as_ref().and_then(source_line),
            inlined_at: self.inlined_at.iter().map(place).collect(),
            related: related.collect(),
            repair: self
                .repair
                .iter()
                .map(|(action, at, instructions)| Edit { action, instructions, place: place(at) })
                .collect(),
            merged: self.merged.iter().map(|(rule, at)| Merged { rule, place: place(at) }).collect(),
        }
    }
}

fn place(Location { file, position, address, text }: &Location) -> Place<'_> {
    Place { file, position: position.map(|(line, column)| Position { line, column }), address: *address, text }
}

fn source_line(location: &Location) -> Option<SourceLine<'_>> {
    Some(SourceLine { source_file: &location.file, source_line: location.position?.0 })
}
