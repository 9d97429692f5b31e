//! A diagnostic with its places looked up, which is what JSON Lines and SARIF hold.

use wavelens_edit::repair::Source;
use wavelens_isa::{Diagnostic, Place, Target};
use wavelens_object::{CodeObject, Function};

use super::Pattern;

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
    /// The calls through which that line was inlined, from the innermost, after a run. Each has its function as its text.
    pub inlined_at: Vec<Location>,
    /// The line of each of its labels, after a run.
    pub labels_compiled_from: Vec<Option<Location>>,
    /// Each edit of the repair: `insert-before`, `insert-after` or `replace`, its place, and its instructions.
    pub repair: Vec<(&'static str, Location, Vec<String>)>,
    /// How many instructions after the first of its pair it comes, if a wait is missing between them.
    pub distance: Option<usize>,
    /// The rule and the place of each further fault that its repair mends.
    pub merged: Vec<(&'static str, Location)>,
    /// Its instructions, by which a summary counts it.
    pub pattern: Pattern,
    /// What tells it from the other findings of its file, and stays the same when code moves.
    pub fingerprint: Option<String>,
    /// The file that was checked, with its member if it is a wheel.
    pub(super) unit: String,
}

impl Located {
    /// A finding of a function, with only its own place so far. `text` gives the instruction, where there is no source.
    pub(super) fn new(
        object: &CodeObject,
        source: Option<&Source>,
        function: Option<&Function>,
        (section, address): (usize, u64),
        diagnostic: Diagnostic,
        text: impl FnOnce() -> String,
    ) -> Located {
        let origin = object.origin();
        Located {
            diagnostic: diagnostic.at(Place::Address(address)),
            location: Location::at(object, source, section, address, text),
            labels: Vec::new(),
            object: (!origin.steps.is_empty()).then(|| origin.to_string()),
            function: function.filter(|it| !it.name.is_empty()).map(|it| String::from_utf8_lossy(&it.name).into()),
            target: Some(function.map_or(object.target(), |function| function.target)),
            registers: None,
            compiled_from: source.is_none().then(|| Location::compiled_from(object, section, address)).flatten(),
            inlined_at: Vec::new(),
            labels_compiled_from: Vec::new(),
            repair: Vec::new(),
            distance: None,
            merged: Vec::new(),
            pattern: Pattern::default(),
            fingerprint: None,
            unit: super::unit_of(origin),
        }
    }
}

impl Location {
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
