//! The fields of the dataclasses in `_records.py`.

use pyo3::prelude::*;
use pyo3::types::PyDict;
use wavelens::check::report::{self, Located};
use wavelens::isa::{Diagnostic, Place};
use wavelens::source_map::{SourceMap, Style};

/// The name of a dataclass, and its fields.
pub struct Record<T>(pub &'static str, pub T);

impl<'py, T: IntoPyObject<'py, Output = Bound<'py, PyDict>, Error = PyErr>> IntoPyObject<'py> for Record<T> {
    type Target = PyAny;
    type Output = Bound<'py, PyAny>;
    type Error = PyErr;

    fn into_pyobject(self, py: Python<'py>) -> PyResult<Self::Output> {
        py.import("wavelens")?.call_method(self.0, (), Some(&self.1.into_pyobject(py)?))
    }
}

/// A `Diagnostic`.
#[derive(IntoPyObject)]
pub struct Message {
    pub severity: &'static str,
    rule: &'static str,
    message: String,
    help: Option<String>,
    file: Option<String>,
    line: Option<usize>,
    column: Option<usize>,
    rendered: String,
}

impl Message {
    pub fn all(sources: &SourceMap, diagnostics: &[Diagnostic]) -> Vec<Message> {
        let message = |diagnostic: &Diagnostic| {
            let place = if let Some(Place::Text(span)) = &diagnostic.place { sources.locate(span.start) } else { None };
            Message {
                severity: diagnostic.severity.name(),
                rule: diagnostic.rule,
                message: diagnostic.message.clone(),
                help: diagnostic.help.clone(),
                file: place.as_ref().map(|place| place.file.into()),
                line: place.as_ref().map(|place| place.line),
                column: place.as_ref().map(|place| place.character()),
                rendered: sources.render(diagnostic, Style::Plain),
            }
        };
        diagnostics.iter().map(message).collect()
    }
}

#[derive(IntoPyObject)]
pub struct Finding {
    severity: &'static str,
    rule: &'static str,
    message: String,
    help: Option<String>,
    file: String,
    line: Option<usize>,
    column: Option<usize>,
    rendered: String,
    address: Option<u64>,
    text: String,
    function: Option<String>,
    target: Option<String>,
    origin: String,
    registers: Option<String>,
    related: Vec<Record<Related>>,
    repair: Vec<Record<Edit>>,
    distance: Option<usize>,
    merged: Vec<Record<Related>>,
    fingerprint: Option<String>,
}

#[derive(IntoPyObject)]
pub struct Group {
    severity: &'static str,
    rule: &'static str,
    pattern: String,
    count: usize,
    files: usize,
    example: Record<Finding>,
}

impl Group {
    pub fn new(group: &report::Group) -> Record<Group> {
        let Located { diagnostic, pattern, .. } = &group.example;
        let group = Group {
            severity: diagnostic.severity.name(),
            rule: diagnostic.rule,
            pattern: pattern.to_string(),
            count: group.count,
            files: group.files(),
            example: Finding::new((group.example.clone(), group.text.clone())),
        };
        Record("Group", group)
    }
}

#[derive(IntoPyObject)]
struct Related {
    message: String,
    line: Option<usize>,
    address: Option<u64>,
    text: String,
}

#[derive(IntoPyObject)]
struct Edit {
    action: &'static str,
    instructions: Vec<String>,
    line: Option<usize>,
    address: Option<u64>,
}

impl Finding {
    pub fn new((found, rendered): (Located, String)) -> Record<Finding> {
        let Located { diagnostic, location, .. } = found;
        let line = |place: &report::Location| place.position.map(|(line, _)| line);
        let other = |message: String, at: report::Location| {
            Record("Related", Related { message, line: line(&at), address: at.address, text: at.text })
        };
        let related = diagnostic.labels.into_iter().zip(found.labels).map(|(label, at)| other(label.message, at));
        let repair = found.repair.into_iter().map(|(action, at, instructions)| {
            Record("Edit", Edit { action, instructions, line: line(&at), address: at.address })
        });
        let finding = Finding {
            severity: diagnostic.severity.name(),
            rule: diagnostic.rule,
            message: diagnostic.message,
            help: diagnostic.help,
            line: line(&location),
            column: location.position.map(|(_, column)| column),
            origin: found.object.unwrap_or_else(|| location.file.clone()),
            file: location.file,
            rendered,
            address: location.address,
            text: location.text,
            function: found.function,
            target: found.target.map(|target| target.to_string()),
            registers: found.registers,
            related: related.collect(),
            repair: repair.collect(),
            distance: found.distance,
            merged: found.merged.into_iter().map(|(rule, at)| other(rule.into(), at)).collect(),
            fingerprint: found.fingerprint,
        };
        Record("Finding", finding)
    }
}
