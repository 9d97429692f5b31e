//! The page's table of functions.

use std::hash::Hash;
use std::num::NonZero;

use rustc_hash::FxHashMap;
use serde_json::{Value, json};
use wavelens_base::names::{Demangler, file_name, printable};
use wavelens_base::parallel;
use wavelens_isa::Severity;

use super::entry::Entry;
use crate::inventory::COLUMNS;

/// Names and code objects repeat, so rows refer to them by number.
pub(super) fn of(entries: &[Entry], threads: Option<NonZero<usize>>) -> Value {
    let (mut names, mut objects) = (Numbering::default(), Numbering::default());
    let row = |entry: &Entry| {
        let kind = entry.function.kind.name();
        let object = objects.number((entry.object.origin().clone(), entry.object.target()));
        let figures = Vec::from_iter(COLUMNS.iter().map(|column| (column.value)(entry.function, &entry.resources)));
        let (occupancy, is_ceiling) = (entry.occupancy, entry.occupancy.is_some_and(|it| it.is_ceiling));
        let unsized_lds = is_ceiling.then_some("LDS at launch?");
        let limits = Vec::from_iter(occupancy.iter().flat_map(|it| it.limits()).map(|it| it.name()).chain(unsized_lds));
        // The counts of errors and warnings, or why there are none.
        let findings = match entry.findings {
            Ok(_) => json!([entry.count(Severity::Error), entry.count(Severity::Warning)]),
            Err(reason) => reason.into(),
        };
        let name = names.number(entry.function.name.clone());
        json!([name, object, kind, entry.is_listed, entry.heat(), figures, limits, findings, is_ceiling])
    };
    let rows: Vec<_> = entries.iter().map(row).collect();
    let names = parallel::map(&names.all, threads, |demangler: &mut Demangler, name| {
        json!([demangler.show(name), printable(name)])
    });
    let objects = objects.all.iter().map(|(origin, target)| {
        let show = |text: &str| printable(text.as_bytes()).into_owned();
        // A page is passed around, and the folders of its maker are nobody's business.
        let file = file_name(&origin.file);
        let parts: Vec<_> = origin.steps.iter().map(|step| show(&step.part.to_string())).collect();
        json!({"target": target.to_string(), "file": show(file), "parts": parts, "isPipeline": origin.pipeline().is_some()})
    });
    let keys: Vec<_> = COLUMNS.iter().map(|column| column.key).collect();
    let heat = if entries.iter().any(|entry| !entry.counts.is_empty()) { "Cost" } else { "Latency" };
    let members = [
        ("heat", heat.into()),
        ("keys", keys.into()),
        ("names", names.into()),
        ("objects", objects.collect()),
        ("rows", rows.into()),
    ];
    Value::from_iter::<[(_, Value); 5]>(members)
}

/// Gives equal things one number.
pub(super) struct Numbering<T> {
    pub all: Vec<T>,
    numbers: FxHashMap<T, usize>,
}

impl<T> Default for Numbering<T> {
    fn default() -> Self {
        Numbering { all: Vec::new(), numbers: FxHashMap::default() }
    }
}

impl<T: Clone + Hash + Eq> Numbering<T> {
    pub fn number(&mut self, thing: T) -> usize {
        *self.numbers.entry(thing).or_insert_with_key(|thing| {
            self.all.push(thing.clone());
            self.all.len() - 1
        })
    }
}
