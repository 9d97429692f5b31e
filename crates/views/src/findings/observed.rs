//! Findings that a run has made. Their places are addresses, with no graph around them.

use wavelens_base::names::{Demangler, printable};
use wavelens_edit::repair::Source;
use wavelens_isa::{Diagnostic, Text};
use wavelens_object::CodeObject;

use super::{FindingFormat, Located};

impl Located {
    /// A finding about the instruction at an address of a section.
    pub fn at(
        object: &CodeObject,
        source: Option<&Source>,
        section: usize,
        address: u64,
        diagnostic: Diagnostic,
    ) -> Located {
        let function = object.function_at(section, address);
        let target = function.map_or(object.target(), |function| function.target);
        let code = object.sections().get(section).map(|section| section.data_at(address, u64::MAX)).unwrap_or_default();
        let text = || target.decode(&code).map(|instruction| instruction.to_string()).unwrap_or_default();
        Located::new(object, source, function, (section, address), diagnostic, text)
    }

    /// The finding by itself. In SARIF, it is one result for a [`SarifLog`](super::SarifLog).
    pub fn render(&self, format: FindingFormat) -> String {
        let mut out = Text::new();
        match format {
            FindingFormat::Json => self.write_json(&mut out),
            FindingFormat::Sarif => self.write_sarif(&mut out),
            FindingFormat::Text | FindingFormat::ColouredText => {
                let file = printable(self.object.as_ref().unwrap_or(&self.location.file).as_bytes()).into_owned();
                let function = self.function.as_ref().map(|name| Demangler::default().show(name.as_bytes()).to_owned());
                let place: Vec<_> =
                    [Some(file), self.target.map(|it| it.to_string()), function].into_iter().flatten().collect();
                _ = self.write_excerpt(&place.join(", "), format == FindingFormat::ColouredText, &mut out);
            }
        }
        out.to_string()
    }
}
