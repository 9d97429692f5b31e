//! Looks up the places of a routine's findings, and writes them.

use std::cell::OnceCell;

use wavelens_analysis::check::{Edit, Finding, Routine};
use wavelens_base::names::{Demangler, printable};
use wavelens_base::source_map::Style;
use wavelens_edit::repair::Source;
use wavelens_isa::Text;

use super::{FindingFormat, Located, Location, Pattern};
use crate::spelling::Spelling;

/// Writes the findings of one routine.
pub struct Writer<'a> {
    routine: &'a Routine<'a>,
    source: Option<&'a Source>,
    /// The file, target and function, once a finding has needed them.
    place: OnceCell<String>,
    /// Likewise, for the labels of branches.
    spelling: OnceCell<Spelling<'a>>,
}

impl<'a> Writer<'a> {
    /// `source` is what the routine was assembled from, if it was.
    pub fn new(routine: &'a Routine<'a>, source: Option<&'a Source>) -> Writer<'a> {
        Writer { routine, source, place: OnceCell::new(), spelling: OnceCell::new() }
    }

    /// Looks up the places of a finding.
    pub fn locate(&self, finding: &Finding, fingerprint: String) -> Located {
        let Routine { object, function, graph, .. } = self.routine;
        let edit = |edit: &Edit| {
            let action = match edit {
                Edit::InsertBefore(..) => "insert-before",
                Edit::InsertAfter(..) => "insert-after",
                Edit::Replace(..) => "replace",
            };
            (action, self.location(edit.instruction()), edit.lines().to_vec())
        };
        let (place, text) = ((function.section, graph.address(finding.instruction)), || self.text(finding.instruction));
        Located {
            labels: finding.related().map(|index| self.location(index)).collect(),
            target: Some(graph.target()),
            registers: finding.registers.map(|registers| registers.name(graph.target())),
            repair: finding.repair.iter().map(edit).collect(),
            distance: finding.distance,
            merged: finding.merged.iter().map(|other| (other.rule.name, self.location(other.instruction))).collect(),
            pattern: Pattern::of(self.routine, &finding.breach()),
            fingerprint: Some(fingerprint),
            ..Located::new(object, self.source, Some(function), place, finding.diagnostic(graph), text)
        }
    }

    /// Appends one finding, which [`Writer::locate`] has looked up.
    pub fn write(
        &self,
        format: FindingFormat,
        (finding, located): (&Finding, &Located),
        demangler: &mut Demangler,
        out: &mut Text,
    ) {
        let is_coloured = format == FindingFormat::ColouredText;
        match (format, self.source) {
            (FindingFormat::Json, _) => located.write_json(out),
            (FindingFormat::Sarif, _) => located.write_sarif(out),
            (_, Some(source)) => {
                let style = if is_coloured { Style::Coloured } else { Style::Plain };
                out.push(source.map().render(&source.diagnostic(self.routine, finding), style));
            }
            (_, None) => {
                let place = self.place.get_or_init(|| place_of(self.routine, demangler));
                _ = located.write_excerpt(place, is_coloured, out);
            }
        }
    }

    fn location(&self, instruction: usize) -> Location {
        let Routine { object, function, graph, .. } = self.routine;
        Location::at(object, self.source, function.section, graph.address(instruction), || self.text(instruction))
    }

    /// A branch has the label that a listing gives it.
    fn text(&self, index: usize) -> String {
        let (graph, instruction) = (&self.routine.graph, &self.routine.graph.instructions()[index]);
        match instruction.branch_target(graph.address(index)) {
            Some(_) => self.spelling.get_or_init(|| Spelling::of(self.routine)).text(index),
            None => instruction.to_string(),
        }
    }
}

fn place_of(routine: &Routine, demangler: &mut Demangler) -> String {
    let origin = format!("{}, {}", printable(routine.object.origin().to_string().as_bytes()), routine.graph.target());
    if routine.function.name.is_empty() {
        origin
    } else {
        format!("{origin}, {}", demangler.show(&routine.function.name))
    }
}
