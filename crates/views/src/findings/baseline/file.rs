//! A baseline as JSON Lines. Each line stands alone and they are sorted, so that version control merges them.

use std::fmt;
use std::path::Path;

use serde::{Deserialize, Serialize};
use wavelens_base::{Error, ErrorKind, Output, Result, json};
use wavelens_object::Input;
use wavelens_object::input::lines;

use super::{Baseline, Counts, Gravity};
use crate::findings::key::{Home, Key, Pattern};
use crate::findings::severity_named;

const VERSION: u32 = 1;

/// The first line.
#[derive(Serialize, Deserialize)]
struct Header {
    wavelens_baseline: u32,
}

impl Header {
    fn starts(text: &str) -> bool {
        lines(text.trim_start()).next().is_some_and(|line| serde_json::from_str::<Header>(line).is_ok())
    }
}

/// Every other line. With no rule, it says that a function has no findings.
#[derive(Default, Serialize, Deserialize, PartialEq, Eq, PartialOrd, Ord)]
#[serde(deny_unknown_fields)]
struct Line {
    file: String,
    target: String,
    #[serde(default, skip_serializing_if = "String::is_empty")]
    function: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    rule: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    first: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    at: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    registers: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    severity: Option<String>,
    /// Left out if it is 0.
    #[serde(skip_serializing_if = "Option::is_none")]
    short: Option<u8>,
    /// Left out if it is 1.
    #[serde(skip_serializing_if = "Option::is_none")]
    count: Option<usize>,
}

impl Baseline {
    /// Reads a file that [`Baseline::save`] wrote, in this release or an earlier one.
    pub fn open(path: impl AsRef<Path>) -> Result<Baseline> {
        let input = Input::open(path)?;
        input.text().parse().map_err(|error: Error| error.in_file(input.name()))
    }

    /// Writes it. A file that is there already is replaced only if it is a baseline, or empty.
    pub fn save(&self, path: impl AsRef<Path>) -> Result<()> {
        let path = path.as_ref();
        let old = path.is_file().then(|| std::fs::read(path).ok()).flatten().unwrap_or_default();
        let old = Input::from_bytes("", old);
        if !old.text().trim().is_empty() && !Header::starts(&old.text()) {
            let cause = "this file is no baseline, so it is not replaced by one; name another file";
            return Err(Error::new(ErrorKind::Io(std::io::ErrorKind::AlreadyExists), cause).in_file(path.display()));
        }
        Output::save(path, self.to_string().as_bytes())
    }

    fn read_line(&mut self, text: &str) -> Result<(), String> {
        if ["<<<<<<<", "=======", ">>>>>>>"].iter().any(|marker| text.starts_with(marker)) {
            return Err("a merge has left a conflict here; keep the lines of both sides, and delete the markers".into());
        }
        match serde_json::from_str(text) {
            Ok(Header { wavelens_baseline: VERSION }) => return Ok(()),
            Ok(Header { wavelens_baseline: other }) => {
                return Err(format!("this baseline has version {other}, and this wavelens reads version {VERSION}"));
            }
            Err(_) => {}
        }
        let Line { file, target, function, rule, first, at, registers, severity, short, count } =
            serde_json::from_str(text).map_err(|error| error.to_string().replace(" at line 1 ", " at "))?;
        let counts = self.functions.entry(Home { function, processor: target }).or_default().entry(file).or_default();
        if let Some(rule) = rule {
            let severity = severity.as_deref().and_then(severity_named);
            let severity = severity.ok_or("`severity` must be `error`, `warning` or `note`")?;
            let key = Key { rule, pattern: Pattern { first, at }, registers };
            let gravity = Gravity { severity, shortfall: short.unwrap_or(0) };
            counts.join(&Counts([((key, gravity), count.unwrap_or(1))].into()));
        }
        Ok(())
    }

    fn lines(&self) -> Vec<Line> {
        let mut lines = Vec::new();
        let with_findings = self.functions.iter().filter(|(_, files)| files.values().any(|it| !it.0.is_empty()));
        for (Home { function, processor }, files) in with_findings {
            for (file, Counts(counts)) in files {
                let place = || Line {
                    file: file.clone(),
                    target: processor.clone(),
                    function: function.clone(),
                    ..Line::default()
                };
                lines.extend(counts.is_empty().then(place));
                lines.extend(counts.iter().map(|((key, Gravity { severity, shortfall }), &count)| {
                    let Key { rule, pattern: Pattern { first, at }, registers } = key.clone();
                    let (severity, count) = (Some(severity.name().into()), (count != 1).then_some(count));
                    Line {
                        rule: Some(rule),
                        first,
                        at,
                        registers,
                        severity,
                        short: Some(*shortfall).filter(|&it| it > 0),
                        count,
                        ..place()
                    }
                }));
            }
        }
        lines.sort();
        lines
    }
}

impl std::str::FromStr for Baseline {
    type Err = Error;

    fn from_str(text: &str) -> Result<Baseline> {
        if !Header::starts(text) {
            let header = json::line(&Header { wavelens_baseline: VERSION });
            return Err(Error::usage(format_args!(
                "this is no baseline, since it does not start with {header}; `check --save-baseline` writes one"
            )));
        }
        let mut baseline = Baseline::default();
        for (line, number) in lines(text).map(str::trim).zip(1..).filter(|(line, _)| !line.is_empty()) {
            baseline.read_line(line).map_err(|cause| Error::usage(format_args!("line {number}: {cause}")))?;
        }
        Ok(baseline)
    }
}

/// The text of its file.
impl fmt::Display for Baseline {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(f, "{}", json::line(&Header { wavelens_baseline: VERSION }))?;
        self.lines().iter().try_for_each(|line| writeln!(f, "{}", json::line(line)))
    }
}
