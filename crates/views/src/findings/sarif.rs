//! Findings as a SARIF 2.1.0 log, written as they come.

use std::io::{self, Write};

use flate2::Compression;
use flate2::write::GzEncoder;
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use serde_json::{Value, json};
use wavelens_analysis::check::Rule;
use wavelens_base::json;
use wavelens_isa::Text;

use super::{Located, Location};

const SCHEMA: &str = "https://docs.oasis-open.org/sarif/sarif/v2.1.0/errata01/os/schemas/sarif-schema-2.1.0.json";
const ESCAPED_IN_URI: &AsciiSet = &NON_ALPHANUMERIC.remove(b'/').remove(b'.').remove(b'-').remove(b'_').remove(b'~');

/// GitHub's code scanning refuses a log with more results, or more bytes after gzip.
const GITHUB_RESULTS: usize = 25_000;
const GITHUB_BYTES: usize = 10_000_000;
/// Of the results that it takes, it keeps only this many.
const GITHUB_SHOWN: usize = 5_000;

/// Puts the log around what [`Located::write_sarif`] gives.
pub struct SarifLog<W: Write> {
    out: W,
    results: usize,
    has_started: bool,
    /// The results so far, for as long as their size may be what GitHub objects to.
    packed: GzEncoder<Vec<u8>>,
}

impl<W: Write> SarifLog<W> {
    /// Writes all that comes before the results.
    pub fn start(out: W) -> io::Result<SarifLog<W>> {
        SarifLog::start_with(Rule::all(), out)
    }

    /// The same, for the findings of other rules than the checker's.
    pub fn start_with(rules: &[&Rule], mut out: W) -> io::Result<SarifLog<W>> {
        let rule = |rule: &&Rule| {
            let text = json!({"text": rule.summary});
            json!({"id": rule.name, "shortDescription": text, "fullDescription": text, "help": text})
        };
        let rules = Vec::from_iter(rules.iter().map(rule));
        let tool = json!({"driver": {"name": "wavelens", "version": env!("CARGO_PKG_VERSION"), "rules": rules}});
        write!(
            out,
            r#"{{"$schema":"{SCHEMA}","version":"2.1.0","runs":[{{"tool":{tool},"columnKind":"unicodeCodePoints","results":["#
        )?;
        Ok(SarifLog { out, results: 0, has_started: false, packed: GzEncoder::new(Vec::new(), Compression::default()) })
    }

    /// Ends the log. `failures` say which inputs could not be checked. Gives a warning, which the log has too, if
    /// GitHub would not show all of it.
    pub fn finish(mut self, failures: &[String]) -> io::Result<Option<String>> {
        let warning = beyond_github(self.results, self.packed.finish()?.len());
        let all = failures.iter().map(|text| ("error", text)).chain(warning.iter().map(|text| ("warning", text)));
        let notifications = Vec::from_iter(all.map(|(level, text)| json!({"level": level, "message": message(text)})));
        let invocation =
            json!({"executionSuccessful": failures.is_empty(), "toolExecutionNotifications": notifications});
        writeln!(self.out, "\n],\"invocations\":[{}]}}]}}", json::line(&invocation)).map(|()| warning)
    }
}

fn beyond_github(results: usize, packed_bytes: usize) -> Option<String> {
    let excess = match () {
        _ if results > GITHUB_RESULTS => {
            format!("has {results} results, and GitHub refuses more than {GITHUB_RESULTS}")
        }
        _ if packed_bytes > GITHUB_BYTES => {
            format!("takes about {packed_bytes} bytes after gzip, and GitHub refuses more than {GITHUB_BYTES}")
        }
        _ if results > GITHUB_SHOWN => format!("has {results} results, and GitHub shows only {GITHUB_SHOWN}"),
        _ => return None,
    };
    Some(format!("the SARIF log {excess}; use a baseline or a least severity, or check fewer files at a time"))
}

impl<W: Write> Write for SarifLog<W> {
    /// Each result starts with a comma, which the first must do without, and the only line break that it has.
    fn write(&mut self, results: &[u8]) -> io::Result<usize> {
        if !self.has_started && !results.is_empty() {
            self.has_started = true;
            return Ok(1);
        }
        let written = &results[..self.out.write(results)?];
        self.results += memchr::memchr_iter(b'\n', written).count();
        if self.results <= GITHUB_RESULTS {
            self.packed.write_all(written)?;
        }
        Ok(written.len())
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
        if let Some(fingerprint) = &self.fingerprint {
            // The one name that GitHub reads.
            result["partialFingerprints"] = json!({"primaryLocationLineHash": fingerprint});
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

#[cfg(test)]
mod tests {
    use super::*;

    fn warning_of(results: impl Iterator<Item = String>) -> Option<String> {
        let mut text = Vec::new();
        let mut log = SarifLog::start(&mut text).unwrap();
        results.for_each(|result| write!(log, ",\n{}", json!({"message": {"text": result}})).unwrap());
        let warning = log.finish(&[]).unwrap();
        let log: Value = serde_json::from_slice(&text).unwrap();
        let noted = &log["runs"][0]["invocations"][0]["toolExecutionNotifications"][0]["message"]["text"];
        assert_eq!(noted.as_str(), warning.as_deref());
        warning
    }

    #[test]
    fn a_log_says_when_github_would_not_show_all_of_it() {
        let of = |count| warning_of(std::iter::repeat_n(String::new(), count));
        assert_eq!(of(5_000), None);
        assert!(of(5_001).unwrap().contains("has 5001 results, and GitHub shows only 5000"));
        assert!(of(25_001).unwrap().contains("has 25001 results, and GitHub refuses"));
        assert!(beyond_github(10, 10_000_001).unwrap().contains("after gzip, and GitHub refuses"));
    }
}
