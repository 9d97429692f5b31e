//! Which findings of a routine are reported.

use std::collections::hash_map::Entry;

use rustc_hash::FxHashMap;
use wavelens_analysis::check::{Checker, Finding, Routine};
use wavelens_base::wording::counted;
use wavelens_edit::repair::Source;
use wavelens_isa::Severity;

use super::baseline::{Baseline, Verdict};
use super::key::fingerprints;

/// What is looked for, and what is left out.
#[derive(Clone, Copy)]
pub struct Sieve<'a> {
    /// What to look for.
    pub checker: &'a Checker,
    /// Findings that matter less are left out.
    pub min_severity: Severity,
    /// So are those that it knows.
    pub baseline: Option<&'a Baseline>,
}

/// What a [`Sieve`] leaves of the findings of a routine.
#[derive(Default)]
pub struct Sifted {
    /// By address, each with its fingerprint.
    pub findings: Vec<(Finding, String)>,
    /// How many more the baseline knows.
    pub known: usize,
    /// How many faults of the baseline are not found.
    pub gone: usize,
}

impl Sieve<'_> {
    /// Checks a routine. `source` is what it was assembled from, if it was.
    pub fn sift(&self, routine: &Routine, source: Option<&Source>) -> Sifted {
        let findings = self.known_or_not(routine, source);
        let comparison = self.baseline.map(|baseline| baseline.compare(routine, &findings));
        let mut sifted = Sifted { gone: comparison.as_ref().map_or(0, |it| it.gone), ..Sifted::default() };
        if findings.is_empty() {
            return sifted;
        }
        let fingerprints = fingerprints(routine, &findings);
        for (number, (mut finding, fingerprint)) in findings.into_iter().zip(fingerprints).enumerate() {
            match comparison.as_ref().map(|it| it.verdicts[number]) {
                Some(Verdict::Known) => {
                    sifted.known += 1;
                    continue;
                }
                Some(Verdict::New(alike @ 1..)) => {
                    finding.message +=
                        &format!(" (the baseline has {alike} like it in this function, so the new one may be another)");
                }
                Some(Verdict::New(0)) | None => {}
            }
            sifted.findings.push((finding, fingerprint));
        }
        sifted
    }

    /// The same with no regard to the baseline.
    pub fn known_or_not(&self, routine: &Routine, source: Option<&Source>) -> Vec<Finding> {
        let mut findings = routine.check(self.checker);
        findings.retain(|finding| finding.severity >= self.min_severity);
        match source {
            Some(source) => merge_expansions(routine, source, findings),
            None => findings,
        }
    }
}

/// Makes one finding of those that a macro or a repetition makes from the same statements, and one edit there mends.
fn merge_expansions(routine: &Routine, source: &Source, findings: Vec<Finding>) -> Vec<Finding> {
    let statement = |instruction: usize| {
        let span = source.span_at(routine.function.section, routine.graph.address(instruction));
        source.map().locate(span.start).map(|place| (place.file, place.line, place.column))
    };
    let (mut kept, mut numbers) = (Vec::<(Finding, usize)>::new(), FxHashMap::default());
    for finding in findings {
        let edits = finding.repair.iter().map(|edit| (statement(edit.instruction()), edit.lines().to_vec()));
        let places = (statement(finding.instruction), finding.first.map(statement), Vec::from_iter(edits));
        // Two findings on one instruction come from no expansion.
        let is_apart = |number: usize| kept[number].0.instruction != finding.instruction;
        match numbers.entry((finding.rule, finding.severity, places)) {
            Entry::Occupied(first) if is_apart(*first.get()) && !finding.repair.is_empty() => {
                let (first, repeats) = &mut kept[*first.get()];
                first.merged.extend(finding.breaches());
                *repeats += 1;
            }
            entry => {
                entry.or_insert(kept.len());
                kept.push((finding, 0));
            }
        }
    }
    let worded = |(mut finding, repeats): (Finding, usize)| {
        if repeats > 0 {
            finding.message += &format!(" (and in {})", counted(repeats, "more expansion"));
        }
        finding
    };
    kept.into_iter().map(worded).collect()
}
