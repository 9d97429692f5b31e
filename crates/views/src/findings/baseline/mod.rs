//! The findings that are known already, so that only new ones are reported.

mod file;
mod moves;

use std::cmp::Reverse;
use std::collections::BTreeMap;

pub use moves::Moves;
use rustc_hash::{FxHashMap, FxHashSet};
use wavelens_analysis::check::{Breach, Finding, Routine};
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
struct Counts(BTreeMap<(Key, Gravity), usize>);

/// A known fault covers one that is no worse in either way.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
struct Gravity {
    severity: Severity,
    /// 0 if it is not known, which covers any.
    shortfall: u8,
}

/// The faults of one routine by address, each once.
pub(super) struct Faults(Vec<(Breach, Gravity)>);

impl Faults {
    /// Those of its inventory, and those of its findings that are not among them, such as notes.
    pub fn new(inventory: &[Finding], findings: &[Finding]) -> Faults {
        let of = |finding @ &Finding { severity, shortfall, .. }: &Finding| {
            Vec::from_iter(finding.breaches().map(|breach| (breach, Gravity { severity, shortfall })))
        };
        let mut all = Vec::from_iter(inventory.iter().flat_map(of));
        let listed = FxHashSet::from_iter(all.iter().map(|&(breach, _)| breach));
        all.extend(findings.iter().flat_map(of).filter(|(breach, _)| !listed.contains(breach)));
        all.sort_by_key(|(breach, _)| breach.instruction);
        Faults(all)
    }
}

/// How the faults of one routine compare with a baseline.
pub(super) struct Comparison {
    /// The new ones, each with the number of known ones that it cannot be told from.
    pub new: FxHashMap<Breach, usize>,
    /// How many that the baseline has are not found.
    pub gone: usize,
}

impl Baseline {
    /// How many faults it knows. One finding may stand for many.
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

    /// One that knows the faults of a routine.
    pub(super) fn of(routine: &Routine, Faults(faults): Faults) -> Baseline {
        let mut counts = Counts::default();
        for (breach, gravity) in faults {
            *counts.0.entry((Key::of(routine, &breach), gravity)).or_default() += 1;
        }
        Baseline { functions: [(Home::of(routine), [(unit_of(routine.object.origin()), counts)].into())].into() }
    }

    pub(super) fn compare(&self, routine: &Routine, Faults(mut faults): Faults) -> Comparison {
        let (files, none) = (self.functions.get(&Home::of(routine)), Counts::default());
        let known = files.and_then(|files| files.get(&unit_of(routine.object.origin()))).unwrap_or(&none);
        let (mut left, mut new) = (known.clone(), FxHashMap::default());
        faults.sort_by_key(|&(_, gravity)| Reverse(gravity));
        for (breach, gravity) in faults {
            let key = Key::of(routine, &breach);
            if !left.take(&key, gravity) {
                new.insert(breach, known.0.get(&(key, gravity)).copied().unwrap_or(0));
            }
        }
        Comparison { new, gone: left.total() }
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
    fn take(&mut self, key: &Key, gravity: Gravity) -> bool {
        let least = Gravity { shortfall: 0, ..gravity };
        let worst = Gravity { severity: Severity::Error, shortfall: u8::MAX };
        let covers = |known: &Gravity| known.shortfall == 0 || known.shortfall >= gravity.shortfall;
        let mut graver = self.0.range_mut((key.clone(), least)..=(key.clone(), worst));
        graver.find(|((_, known), count)| **count > 0 && covers(known)).map(|(_, count)| *count -= 1).is_some()
    }
}
