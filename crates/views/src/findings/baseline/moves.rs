//! Finds the functions that have moved to another file since a baseline was saved.

use std::collections::{BTreeMap, BTreeSet, VecDeque};
use std::path::Path;

use wavelens_analysis::check::{Routine, SourceHints};
use wavelens_object::select::Selection;

use super::Baseline;
use crate::findings::key::Home;
use crate::findings::{file_of, unit_of};

/// Where one check has met the functions of a baseline.
///
/// A function in a new file takes over the findings of a file that has lost it. Only the end of the check shows which
/// files have, and a copy of a function with faults must not pass for the original.
pub struct Moves<'a> {
    baseline: &'a Baseline,
    files: BTreeSet<String>,
    places: BTreeMap<Home, BTreeSet<String>>,
    /// Whether it has met only binaries in files that the baseline does not know: a new build, beside the old one.
    is_new_build: bool,
}

impl<'a> Moves<'a> {
    /// Before the check has met any.
    pub fn new(baseline: &'a Baseline) -> Moves<'a> {
        Moves { baseline, files: BTreeSet::new(), places: BTreeMap::new(), is_new_build: true }
    }

    /// Notes some functions. Gives whether any may have moved, so that they must wait for [`Moves::baseline`].
    pub fn meet(&mut self, selection: &Selection, source: Option<&dyn SourceHints>) -> bool {
        let (unit, mut has_newcomer) = (unit_of(selection.object.origin()), false);
        self.files.insert(file_of(selection.object.origin()));
        for function in selection.functions() {
            let home = Home::new(function, Routine::target_of(function, source));
            if let Some(files) = self.baseline.functions.get(&home) {
                has_newcomer |= !files.contains_key(&unit);
                self.is_new_build &= source.is_none() && !files.contains_key(&unit);
                self.places.entry(home).or_default().insert(unit.clone());
            }
        }
        has_newcomer
    }

    /// The baseline, with each function that has moved under its new file.
    pub fn baseline(&self) -> Baseline {
        let mut moved = self.baseline.clone();
        for (home, files) in &mut moved.functions {
            let Some(places) = self.places.get(home) else { continue };
            let new = Vec::from_iter(places.iter().filter(|unit| !files.contains_key(*unit)).cloned());
            let left =
                files.keys().filter(|unit| !new.is_empty() && !places.contains(*unit) && self.has_no_use_for(unit));
            // Code with no name is known by its file's name alone.
            for (old, new) in pair(left.cloned().collect(), new, usize::from(home.function.is_empty())) {
                let counts = files.remove(&old).unwrap_or_default();
                files.insert(new, counts);
            }
        }
        moved
    }

    /// Whether a file, or a member of a zip file, needs no findings of a function that the check has not met there.
    fn has_no_use_for(&self, unit: &str) -> bool {
        let paths = || Path::new(unit).ancestors();
        self.is_new_build
            || paths().any(|path| self.files.contains(&*path.to_string_lossy()))
            || !paths().any(Path::is_file)
    }
}

/// Pairs old paths with new ones that have at least `least` last steps in common, those with the most first.
fn pair(mut old: Vec<String>, mut new: Vec<String>, least: usize) -> Vec<(String, String)> {
    let depth = |paths: &[String]| paths.iter().map(|path| path.split('/').count()).max().unwrap_or(0);
    let mut pairs = Vec::new();
    for steps in (least..=depth(&old).min(depth(&new))).rev() {
        let ending = |path: &str| Vec::from_iter(path.rsplit('/').take(steps).map(String::from));
        let mut by_ending = BTreeMap::<_, VecDeque<_>>::new();
        old.into_iter().for_each(|path| by_ending.entry(ending(&path)).or_default().push_back(path));
        new.retain(|path| {
            let partner = by_ending.get_mut(&ending(path)).and_then(VecDeque::pop_front);
            partner.map(|partner| pairs.push((partner, path.clone()))).is_none()
        });
        old = by_ending.into_values().flatten().collect();
        old.sort();
    }
    pairs
}
