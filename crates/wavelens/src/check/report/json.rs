//! Findings as JSON Lines.

use super::{Located, Location};
use crate::isa::Text;
use crate::json;

impl Located {
    /// Appends one JSON object and a line break.
    pub fn write_json(&self, out: &mut Text) {
        let diagnostic = &self.diagnostic;
        out.push("{\"rule\":");
        json::string(out, diagnostic.rule);
        json::text(out, "severity", diagnostic.severity.name());
        json::text(out, "message", &diagnostic.message);
        location(out, &self.location);
        let target = self.target.map(|target| target.to_string());
        let known = [
            ("object", &self.object),
            ("target", &target),
            ("function", &self.function),
            ("registers", &self.registers),
            ("help", &diagnostic.help),
        ];
        for (key, value) in known {
            value.iter().for_each(|value| json::text(out, key, value));
        }
        if let Some(Location { file, position: Some((line, _)), .. }) = &self.compiled_from {
            json::text(out, "source_file", file);
            json::number(out, "source_line", *line as u64);
        }
        objects(out, "related", diagnostic.labels.iter().zip(&self.labels), |out, (label, place)| {
            out.push("\"message\":");
            json::string(out, &label.message);
            location(out, place);
        });
        objects(out, "repair", &self.repair, |out, (action, place, instructions)| {
            out.push("\"action\":");
            json::string(out, action);
            json::member(out, "instructions", instructions);
            location(out, place);
        });
        out.push("}\n");
    }
}

fn location(out: &mut Text, location: &Location) {
    json::text(out, "file", &location.file);
    if let Some((line, column)) = location.position {
        json::number(out, "line", line as u64);
        json::number(out, "column", column as u64);
    }
    location.address.iter().for_each(|&address| json::number(out, "address", address));
    json::text(out, "text", &location.text);
}

fn objects<T>(out: &mut Text, key: &str, items: impl IntoIterator<Item = T>, mut members: impl FnMut(&mut Text, T)) {
    json::list(out, key, items, |out, item| {
        out.byte(b'{');
        members(out, item);
        out.byte(b'}');
    });
}
