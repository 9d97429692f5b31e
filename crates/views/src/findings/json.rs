//! Findings as JSON Lines.

use wavelens_base::json;
use wavelens_isa::Text;

use super::{Located, Location};

impl Located {
    /// Appends one JSON object and a line break.
    pub fn write_json(&self, out: &mut Text) {
        let diagnostic = &self.diagnostic;
        out.push("{\"rule\":");
        json::value(out, diagnostic.rule);
        json::member(out, "severity", diagnostic.severity.name());
        json::member(out, "message", &diagnostic.message);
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
            value.iter().for_each(|value| json::member(out, key, value));
        }
        if let Some(Location { file, position: Some((line, _)), .. }) = &self.compiled_from {
            json::member(out, "source_file", file);
            json::member(out, "source_line", line);
        }
        objects(out, "related", diagnostic.labels.iter().zip(&self.labels), |out, (label, place)| {
            out.push("\"message\":");
            json::value(out, &label.message);
            location(out, place);
        });
        objects(out, "repair", &self.repair, |out, (action, place, instructions)| {
            out.push("\"action\":");
            json::value(out, action);
            json::member(out, "instructions", instructions);
            location(out, place);
        });
        out.push("}\n");
    }
}

fn location(out: &mut Text, location: &Location) {
    json::member(out, "file", &location.file);
    if let Some((line, column)) = location.position {
        json::member(out, "line", &line);
        json::member(out, "column", &column);
    }
    location.address.iter().for_each(|address| json::member(out, "address", address));
    json::member(out, "text", &location.text);
}

fn objects<T>(out: &mut Text, key: &str, items: impl IntoIterator<Item = T>, mut members: impl FnMut(&mut Text, T)) {
    json::list(out, key, items, |out, item| {
        out.byte(b'{');
        members(out, item);
        out.byte(b'}');
    });
}
