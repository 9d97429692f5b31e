//! The findings that are known already, so that only new ones are reported.

mod file;

use std::cmp::Reverse;
use std::collections::BTreeMap;

use wavelens_analysis::check::{Finding, Routine};
use wavelens_isa::Severity;

use super::key::{Home, Key};
use super::unit_of;

/// The findings that are known already: for each function, how many there are with each rule, pair of mnemonics and
/// registers. Where they lie does not count.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Baseline {
    /// Then by file. A function with no findings is here too, since another file's may have its name.
    functions: BTreeMap<Home, BTreeMap<String, Counts>>,
}

/// The findings of one function.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
struct Counts(BTreeMap<(Key, Severity), usize>);

/// How the findings of one routine compare with a baseline.
pub(super) struct Comparison {
    /// For each finding.
    pub verdicts: Vec<Verdict>,
    /// How many that the baseline has are not found.
    pub gone: usize,
}

#[derive(Clone, Copy)]
pub(super) enum Verdict {
    Known,
    /// With the number of known ones that it cannot be told from.
    New(usize),
}

impl Baseline {
    /// How many faults it knows. Those that were merged into one finding count one by one.
    pub fn count(&self) -> usize {
        self.functions.values().flat_map(BTreeMap::values).map(Counts::total).fold(0, usize::saturating_add)
    }

    /// Adds what another baseline knows.
    pub fn join(&mut self, other: Baseline) {
        for (home, files) in other.functions {
            let known = self.functions.entry(home).or_default();
            files.into_iter().for_each(|(file, counts)| known.entry(file).or_default().join(&counts));
        }
    }

    /// One that knows the findings of a routine.
    #[doc(hidden)]
    pub fn of(routine: &Routine, findings: &[Finding]) -> Baseline {
        let mut counts = Counts::default();
        for finding in findings {
            for breach in finding.breaches() {
                *counts.0.entry((Key::of(routine, &breach), finding.severity)).or_default() += 1;
            }
        }
        Baseline { functions: [(Home::of(routine), [(unit_of(routine.object.origin()), counts)].into())].into() }
    }

    pub(super) fn compare(&self, routine: &Routine, findings: &[Finding]) -> Comparison {
        let (home, file) = (Home::of(routine), unit_of(routine.object.origin()));
        let known = match self.functions.get(&home) {
            Some(files) if files.contains_key(&file) => files[&file].clone(),
            Some(files) if !findings.is_empty() => of_nearest_files(files, &file, !home.function.is_empty()),
            _ => Counts::default(),
        };
        let (mut left, mut verdicts) = (known.clone(), vec![Verdict::Known; findings.len()]);
        let mut gravest_first = Vec::from_iter(findings.iter().zip(&mut verdicts));
        gravest_first.sort_by_key(|(finding, _)| Reverse(finding.severity));
        for (finding, verdict) in gravest_first {
            for key in finding.breaches().map(|breach| Key::of(routine, &breach)) {
                if !left.take(&key, finding.severity) {
                    *verdict = Verdict::New(known.0.get(&(key, finding.severity)).copied().unwrap_or(0));
                }
            }
        }
        Comparison { verdicts, gone: left.total() }
    }
}

impl Counts {
    fn total(&self) -> usize {
        self.0.values().copied().fold(0, usize::saturating_add)
    }

    /// The larger of two counts holds: a library may have a function twice, and a merge may keep both forms of a line.
    fn join(&mut self, other: &Counts) {
        for (key, &count) in &other.0 {
            let known = self.0.entry(key.clone()).or_default();
            *known = count.max(*known);
        }
    }

    /// Uses up one that is at least as grave, if one is left.
    fn take(&mut self, key: &Key, severity: Severity) -> bool {
        let mut grave_enough = self.0.range_mut((key.clone(), severity)..=(key.clone(), Severity::Error));
        grave_enough.find(|(_, count)| **count > 0).map(|(_, count)| *count -= 1).is_some()
    }
}

/// What is known of a function that has moved to another file: its findings in those whose paths end most alike.
/// Code with no name is known by its file's name alone.
fn of_nearest_files(files: &BTreeMap<String, Counts>, file: &str, has_name: bool) -> Counts {
    let likeness = |other: &str| other.rsplit('/').zip(file.rsplit('/')).take_while(|(a, b)| a == b).count();
    let best = files.keys().map(|other| likeness(other)).max().filter(|&best| has_name || best > 0);
    let mut known = Counts::default();
    files.iter().filter(|(other, _)| Some(likeness(other)) == best).for_each(|(_, counts)| known.join(counts));
    known
}
