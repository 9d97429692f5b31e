//! Findings that a run has made. Their places are addresses, with no graph around them.

use wavelens_base::names::{Demangler, printable};
use wavelens_edit::repair::Source;
use wavelens_isa::{Diagnostic, Label, Place, Text};
use wavelens_object::CodeObject;

use super::{FindingFormat, Located, Location};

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
        let frames = object.frames(section, address).ok().filter(|_| source.is_none()).unwrap_or_default();
        let callers = frames.iter().skip(1).map(|frame| Location {
            file: frame.path().into(),
            position: Some((frame.line as usize, frame.column.max(1) as usize)),
            address: None,
            text: Demangler::default().show(frame.function.as_bytes()).into(),
        });
        let located = Located::new(object, source, function, (section, address), diagnostic, text);
        Located { inlined_at: callers.collect(), ..located }
    }

    /// Adds another instruction that has a part in it.
    pub fn with_label(mut self, other: Located) -> Located {
        let place = other.diagnostic.place.unwrap_or(Place::Address(0));
        self.diagnostic.labels.push(Label { place, message: other.diagnostic.message });
        self.labels.push(other.location);
        self.labels_compiled_from.push(other.compiled_from);
        self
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
