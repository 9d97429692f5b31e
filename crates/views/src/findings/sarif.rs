//! Findings as a SARIF 2.1.0 log, written as they come.

use std::io::{self, Write};

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use serde_json::{Value, json};
use wavelens_analysis::check::Rule;
use wavelens_base::json;
use wavelens_isa::Text;

use super::{Located, Location};

const SCHEMA: &str = "https://docs.oasis-open.org/sarif/sarif/v2.1.0/errata01/os/schemas/sarif-schema-2.1.0.json";
const ESCAPED_IN_URI: &AsciiSet = &NON_ALPHANUMERIC.remove(b'/').remove(b'.').remove(b'-').remove(b'_').remove(b'~');

/// Puts the log around what [`Located::write_sarif`] gives.
pub struct SarifLog<W: Write> {
    out: W,
    has_results: bool,
}

impl<W: Write> SarifLog<W> {
    /// Writes all that comes before the results.
    pub fn start(mut out: W) -> io::Result<SarifLog<W>> {
        let rules: Vec<_> = Rule::all()
            .iter()
            .map(|rule| json!({"id": rule.name, "shortDescription": {"text": rule.summary}}))
            .collect();
        let tool = json!({"driver": {"name": "wavelens", "version": env!("CARGO_PKG_VERSION"), "rules": rules}});
        write!(
            out,
            r#"{{"$schema":"{SCHEMA}","version":"2.1.0","runs":[{{"tool":{tool},"columnKind":"unicodeCodePoints","results":["#
        )?;
        Ok(SarifLog { out, has_results: false })
    }

    /// Ends the log. `failures` say which inputs could not be checked.
    pub fn finish(mut self, failures: &[String]) -> io::Result<()> {
        let notifications: Vec<_> =
            failures.iter().map(|failure| json!({"level": "error", "message": message(failure)})).collect();
        let invocation =
            json!({"executionSuccessful": failures.is_empty(), "toolExecutionNotifications": notifications});
        writeln!(self.out, "\n],\"invocations\":[{}]}}]}}", json::line(&invocation))
    }
}

impl<W: Write> Write for SarifLog<W> {
    /// Each result starts with a comma, which the first must do without.
    fn write(&mut self, results: &[u8]) -> io::Result<usize> {
        if self.has_results || results.is_empty() {
            return self.out.write(results);
        }
        self.has_results = true;
        Ok(1)
    }

    fn flush(&mut self) -> io::Result<()> {
        self.out.flush()
    }
}

impl Located {
    /// Appends one result for a [`SarifLog`].
    pub fn write_sarif(&self, out: &mut Text) {
        let diagnostic = &self.diagnostic;
        let mut place = json!({"physicalLocation": physical(self.compiled_from.as_ref().unwrap_or(&self.location))});
        if let Some(function) = &self.function {
            place["logicalLocations"] = json!([{"kind": "function", "decoratedName": function}]);
        }
        let instruction = self.compiled_from.as_ref().map(|_| ("this is the instruction", &self.location));
        let labels = diagnostic.labels.iter().map(|label| label.message.as_str()).zip(&self.labels);
        let related = instruction.into_iter().chain(labels).enumerate();
        let related = related.map(
            |(id, (text, place))| json!({"id": id, "message": message(text), "physicalLocation": physical(place)}),
        );
        let mut result = json!({
            "ruleId": diagnostic.rule,
            "level": diagnostic.severity.name(),
            "message": message(&diagnostic.to_string()),
            "locations": [place],
            "relatedLocations": related.collect::<Vec<_>>(),
        });
        for (key, value) in [("target", self.target.map(|target| target.to_string())), ("object", self.object.clone())]
        {
            value.into_iter().for_each(|value| result["properties"][key] = value.into());
        }
        out.push(",\n");
        json::value(out, &result);
    }
}

/// Braces would be placeholders.
fn message(text: &str) -> Value {
    json!({"text": text.replace('{', "{{").replace('}', "}}")})
}

fn physical(location: &Location) -> Value {
    let scheme = if location.file.starts_with('/') { "file://" } else { "" };
    let mut physical = json!({"artifactLocation": {"uri": format!("{scheme}{}", utf8_percent_encode(&location.file, ESCAPED_IN_URI))}});
    if let Some((line, column)) = location.position {
        physical["region"] = json!({"startLine": line, "startColumn": column});
        if !location.text.is_empty() {
            physical["region"]["endColumn"] = (column + location.text.chars().count()).into();
        }
    }
    if let Some(address) = location.address {
        physical["address"] = json!({"absoluteAddress": address, "kind": "instruction", "name": location.text});
    }
    physical
}
