//! A diagnostic with its places looked up, which is what JSON Lines and SARIF hold.

use wavelens_analysis::check::{Edit, Finding, Routine};
use wavelens_edit::repair::Source;
use wavelens_isa::{Diagnostic, Target};
use wavelens_object::CodeObject;

/// A place in a file of source or of code.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Location {
    /// The file's name.
    pub file: String,
    /// The line and the column in source or in a pasted listing, counted from 1. Columns count characters.
    pub position: Option<(usize, usize)>,
    /// The address in a binary.
    pub address: Option<u64>,
    /// The instruction or statement there.
    pub text: String,
}

/// A diagnostic, and all that is known of where it is.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Located {
    /// What is the matter.
    pub diagnostic: Diagnostic,
    /// Its own place.
    pub location: Location,
    /// The place of each of its labels.
    pub labels: Vec<Location>,
    /// The code object within the file, if the file holds others.
    pub object: Option<String>,
    /// The function, as in the symbol table.
    pub function: Option<String>,
    /// What the code is for.
    pub target: Option<Target>,
    /// The registers at stake.
    pub registers: Option<String>,
    /// The line that a compiler made the code from, as DWARF gives it.
    pub compiled_from: Option<Location>,
    /// Each edit of the repair: `insert-before`, `insert-after` or `replace`, its place, and its instructions.
    pub repair: Vec<(&'static str, Location, Vec<String>)>,
}

impl Located {
    /// Looks up the places of a finding.
    pub fn new(routine: &Routine, source: Option<&Source>, finding: &Finding) -> Located {
        let Routine { object, function, graph, .. } = routine;
        let origin = object.origin();
        let edit = |edit: &Edit| {
            let action = match edit {
                Edit::InsertBefore(..) => "insert-before",
                Edit::InsertAfter(..) => "insert-after",
                Edit::Replace(..) => "replace",
            };
            (action, Location::of(routine, source, edit.instruction()), edit.lines().to_vec())
        };
        Located {
            diagnostic: finding.diagnostic(graph),
            location: Location::of(routine, source, finding.instruction),
            labels: finding
                .first
                .iter()
                .chain(&finding.branches)
                .map(|&index| Location::of(routine, source, index))
                .collect(),
            object: (!origin.steps.is_empty()).then(|| origin.to_string()),
            function: (!function.name.is_empty()).then(|| String::from_utf8_lossy(&function.name).into()),
            target: Some(graph.target()),
            registers: finding.registers.map(|registers| registers.name(graph.target())),
            compiled_from: Location::compiled_from(object, function.section, graph.address(finding.instruction))
                .filter(|_| source.is_none()),
            repair: finding.repair.iter().map(edit).collect(),
        }
    }
}

impl Location {
    fn of(routine: &Routine, source: Option<&Source>, instruction: usize) -> Location {
        let text = || routine.graph.instructions()[instruction].to_string();
        Location::at(routine.object, source, routine.function.section, routine.graph.address(instruction), text)
    }

    /// The line that DWARF gives for an address.
    pub(super) fn compiled_from(object: &CodeObject, section: usize, address: u64) -> Option<Location> {
        let line = object.lines().ok()?.at(section, address).filter(|line| line.number > 0)?;
        Some(Location { file: line.path().into(), position: Some((line.number as usize, 1)), ..Location::default() })
    }

    /// `text` gives the instruction, where there is no source.
    pub(super) fn at(
        object: &CodeObject,
        source: Option<&Source>,
        section: usize,
        address: u64,
        text: impl FnOnce() -> String,
    ) -> Location {
        let in_source = source.and_then(|source| {
            let span = source.span_at(section, address);
            let line = source.map().locate(span.start)?;
            let text = String::from_utf8_lossy(source.map().text(span)).into();
            Some(Location {
                file: line.file.into(),
                position: Some((line.line, line.character())),
                address: None,
                text,
            })
        });
        in_source.unwrap_or_else(|| Location {
            file: object.origin().file.to_string(),
            position: object.origin().excerpt().map(|excerpt| (excerpt.line_at(address), 1)),
            address: Some(address),
            text: text(),
        })
    }
}
