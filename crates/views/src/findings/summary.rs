//! Counts of findings by rule and pattern, with an example of each.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::fmt::Write;

use rustc_hash::{FxHashMap, FxHashSet};
use serde::Serialize;
use wavelens_base::json;
use wavelens_base::names::printable;
use wavelens_base::wording::counted;
use wavelens_isa::{Severity, Text};

use super::text::Styles;
use super::{FindingFormat, Located, Pattern};

/// Text shows this many patterns of a rule.
const SHOWN_PATTERNS: usize = 10;

/// Findings counted by rule and pattern.
#[derive(Clone, Debug, Default)]
pub struct Summary {
    groups: BTreeMap<(Severity, &'static str, Pattern), Group>,
    /// The number of each file with findings.
    files: FxHashMap<String, usize>,
}

/// The findings that have one severity, rule and pattern.
#[derive(Clone, Debug)]
pub struct Group {
    /// How many there are.
    pub count: usize,
    /// The first of them.
    pub example: Located,
    /// The example as text for a person.
    pub text: String,
    files: FxHashSet<usize>,
    /// That of the example.
    order: Order,
}

/// Where a finding comes among the others.
pub type Order = (usize, usize);

impl Group {
    /// How many files have one. Each member of a wheel counts as a file.
    pub fn files(&self) -> usize {
        self.files.len()
    }

    fn heading(&self) -> (Severity, &'static str) {
        (self.example.diagnostic.severity, self.example.diagnostic.rule)
    }
}

/// From what [`Located`] findings come with: their text for a person.
impl FromIterator<(Located, String)> for Summary {
    fn from_iter<I: IntoIterator<Item = (Located, String)>>(findings: I) -> Summary {
        let mut summary = Summary::default();
        findings.into_iter().for_each(|(finding, text)| summary.add((0, 0), &finding, &text));
        summary
    }
}

impl Summary {
    /// Counts a finding. The lowest `order` gives the example, so that threads may add in any order.
    #[doc(hidden)]
    pub fn add(&mut self, order: Order, finding: &Located, text: &str) {
        let next = self.files.len();
        let file = *self.files.entry(finding.unit.clone()).or_insert(next);
        let group = self
            .groups
            .entry((finding.diagnostic.severity, finding.diagnostic.rule, finding.pattern.clone()))
            .or_insert_with(|| Group {
                count: 0,
                example: finding.clone(),
                text: text.into(),
                files: FxHashSet::default(),
                order,
            });
        if order < group.order {
            (group.example, group.text, group.order) = (finding.clone(), text.into(), order);
        }
        group.count += 1;
        group.files.insert(file);
    }

    /// How many files have findings.
    pub fn files(&self) -> usize {
        self.files.len()
    }

    /// The gravest first; then the commonest rule, and its commonest pattern.
    pub fn groups(&self) -> Vec<&Group> {
        let mut totals = FxHashMap::<_, usize>::default();
        self.groups.values().for_each(|group| *totals.entry(group.heading()).or_default() += group.count);
        let mut groups = Vec::from_iter(self.groups.values());
        groups.sort_by_key(|group| {
            let (severity, rule) = group.heading();
            (Reverse((severity, totals[&group.heading()])), rule, Reverse(group.count))
        });
        groups
    }

    /// Appends it as JSON Lines if that is the format, and otherwise as text.
    pub fn write(&self, format: FindingFormat, out: &mut Text) {
        let groups = self.groups();
        if format == FindingFormat::Json {
            return groups.iter().for_each(|group| write_record(group, out));
        }
        for of_rule in groups.chunk_by(|a, b| a.heading() == b.heading()) {
            _ = write_rule(of_rule, format == FindingFormat::ColouredText, out);
        }
    }
}

fn write_record(group: &Group, out: &mut Text) {
    #[derive(Serialize)]
    struct Record<'a, E> {
        rule: &'a str,
        severity: &'a str,
        #[serde(flatten)]
        pattern: &'a Pattern,
        count: usize,
        files: usize,
        example: E,
    }
    let ((severity, rule), Group { count, example, .. }) = (group.heading(), group);
    let (severity, pattern, files) = (severity.name(), &example.pattern, group.files());
    json::record(out, &Record { rule, severity, pattern, count: *count, files, example: example.record() });
}

/// A heading, a row for each pattern, and the first pattern's example in full.
fn write_rule(groups: &[&Group], is_coloured: bool, out: &mut Text) -> std::fmt::Result {
    let (severity, rule) = groups[0].heading();
    let Styles { loud, frame, bold } = Styles::new(severity, is_coloured);
    let total = |groups: &[&Group]| counted(groups.iter().map(|group| group.count).sum::<usize>(), "finding");
    let files = counted(FxHashSet::from_iter(groups.iter().flat_map(|group| &group.files)).len(), "file");
    writeln!(out, "{loud}{}[{rule}]{loud:#}{bold}: {} in {files}{bold:#}", severity.name(), total(groups))?;

    let (shown, others) = groups.split_at(groups.len().min(SHOWN_PATTERNS));
    let patterns = Vec::from_iter(shown.iter().map(|group| group.example.pattern.to_string()));
    let width = patterns.iter().map(String::len).fold("pattern".len(), usize::max);
    writeln!(out, "{frame}{:>8} {:>6}  {:width$}  example{frame:#}", "findings", "files", "pattern")?;
    for (group, pattern) in shown.iter().zip(patterns) {
        let place = place_of(&group.example);
        writeln!(out, "{:8} {:6}  {pattern:width$}  {}", group.count, group.files(), printable(place.as_bytes()))?;
    }
    if !others.is_empty() {
        writeln!(out, "{:17}and {} of {}", "", total(others), counted(others.len(), "other pattern"))?;
    }
    writeln!(out)?;
    groups[0].text.trim_end().lines().try_for_each(|line| writeln!(out, "    {line}"))?;
    writeln!(out)
}

fn place_of(Located { location, object, .. }: &Located) -> String {
    match (location.position, location.address) {
        (Some((line, _)), _) => format!("{}:{line}", location.file),
        (None, address) => format!("{} at {:#x}", object.as_ref().unwrap_or(&location.file), address.unwrap_or(0)),
    }
}
