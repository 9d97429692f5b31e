//! The findings of the checker as text, JSON Lines or SARIF.

mod json;
mod located;
mod observed;
mod sarif;
mod text;

use wavelens_analysis::check::{Finding, Routine};
use wavelens_base::names::{Demangler, printable};
use wavelens_base::source_map::Style;
use wavelens_edit::repair::Source;
use wavelens_isa::Text;

pub use located::{Located, Location};
pub use sarif::SarifLog;

/// The form in which findings are written.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum FindingFormat {
    /// For a person.
    #[default]
    Text,
    /// The same, with terminal colours.
    ColouredText,
    /// One JSON object on a line for each finding.
    Json,
    /// A SARIF 2.1.0 log.
    Sarif,
}

/// Writes the findings of one routine.
pub struct Writer<'a> {
    format: FindingFormat,
    routine: &'a Routine<'a>,
    source: Option<&'a Source>,
    /// The file, target and function, once a finding has needed them.
    place: Option<String>,
}

impl<'a> Writer<'a> {
    /// `source` is what the routine was assembled from, if it was.
    pub fn new(format: FindingFormat, routine: &'a Routine<'a>, source: Option<&'a Source>) -> Writer<'a> {
        Writer { format, routine, source, place: None }
    }

    /// Appends one finding.
    pub fn write(&mut self, finding: &Finding, demangler: &mut Demangler, out: &mut Text) {
        let (routine, is_coloured) = (self.routine, self.format == FindingFormat::ColouredText);
        let located = || Located::new(routine, self.source, finding);
        match (self.format, self.source) {
            (FindingFormat::Json, _) => located().write_json(out),
            (FindingFormat::Sarif, _) => located().write_sarif(out),
            (_, Some(source)) => {
                let style = if is_coloured { Style::Coloured } else { Style::Plain };
                out.push(source.map().render(&source.diagnostic(routine, finding), style));
            }
            (_, None) => {
                let place = self.place.get_or_insert_with(|| place_of(routine, demangler));
                _ = located().write_excerpt(place, is_coloured, out);
            }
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
