//! Which findings of a routine are reported.

use std::collections::hash_map::Entry;

use rustc_hash::FxHashMap;
use wavelens_analysis::check::{Breach, Checker, Finding, Routine};
use wavelens_base::wording::counted;
use wavelens_edit::repair::Source;
use wavelens_isa::Severity;

use super::baseline::{Baseline, Comparison, Faults};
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
        let mut findings = self.findings(routine, source);
        let Some(baseline) = self.baseline else {
            let fingerprints = if findings.is_empty() { Vec::new() } else { fingerprints(routine, &findings) };
            return Sifted { findings: findings.into_iter().zip(fingerprints).collect(), ..Sifted::default() };
        };
        let inventory = self.inventory(routine, &findings);
        let Comparison { new, gone } = baseline.compare(routine, Faults::new(&inventory, &findings));
        let alike = |finding: &Finding| finding.breaches().filter_map(|breach| new.get(&breach).copied()).max();
        let known = findings.iter().filter(|finding| alike(finding).is_none()).count();
        // If all findings are shown, their repairs mend every fault.
        if known > 0 {
            let shown = findings.iter().filter(|finding| alike(finding).is_some());
            let hidden = beyond(shown, inventory.into_iter().filter(|fault| alike(fault).is_some()));
            findings.extend(merge_expansions(routine, source, hidden));
        }
        let mut sifted = Sifted { known, gone, findings: Vec::new() };
        for (fingerprint, mut finding) in fingerprints(routine, &findings).into_iter().zip(findings) {
            let Some(alike) = alike(&finding) else { continue };
            if alike > 0 {
                finding.message +=
                    &format!(" (the baseline has {alike} like it in this function, so the new one may be another)");
            }
            sifted.findings.push((finding, fingerprint));
        }
        sifted.findings.sort_by_key(|(finding, _)| finding.instruction);
        sifted
    }

    /// A baseline that knows every fault of a routine, whatever its own baseline knows.
    pub fn baseline_of(&self, routine: &Routine, source: Option<&Source>) -> Baseline {
        let findings = self.findings(routine, source);
        Baseline::of(routine, Faults::new(&self.inventory(routine, &findings), &findings))
    }

    fn findings(&self, routine: &Routine, source: Option<&Source>) -> Vec<Finding> {
        merge_expansions(routine, source, self.grave_enough(routine.check(self.checker)))
    }

    /// Code with no findings has no faults, and is not checked again.
    fn inventory(&self, routine: &Routine, findings: &[Finding]) -> Vec<Finding> {
        if findings.is_empty() { Vec::new() } else { self.grave_enough(routine.inventory(self.checker)) }
    }

    fn grave_enough(&self, mut findings: Vec<Finding>) -> Vec<Finding> {
        findings.retain(|finding| finding.severity >= self.min_severity);
        findings
    }
}

/// The faults that tell more than some findings do: one for each rule and cause, which is the first instruction of a
/// pair, or else the registers.
fn beyond<'a>(shown: impl Iterator<Item = &'a Finding>, faults: impl Iterator<Item = Finding>) -> Vec<Finding> {
    let mut told = FxHashMap::default();
    let mut tells_more = |Breach { rule, instruction, first, registers }, severity: Severity| {
        let cause = first.ok_or(registers.ok_or(instruction));
        let before = told.entry((rule, cause)).or_insert(None);
        std::mem::replace(before, Some(severity).max(*before)) < Some(severity)
    };
    shown.for_each(|finding| finding.breaches().for_each(|breach| _ = tells_more(breach, finding.severity)));
    faults.filter(|fault| tells_more(fault.breach(), fault.severity)).collect()
}

/// Makes one finding of those that a macro or a repetition makes from the same statements, and one edit there mends.
fn merge_expansions(routine: &Routine, source: Option<&Source>, findings: Vec<Finding>) -> Vec<Finding> {
    let Some(source) = source else { return findings };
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
