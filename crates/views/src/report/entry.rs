//! A row of the report.

use std::num::NonZero;

use wavelens_analysis::Occupancy;
use wavelens_analysis::check::{Checker, Finding, Routine};
use wavelens_base::parallel;
use wavelens_emulator::observe::Count;
use wavelens_isa::Severity;
use wavelens_object::code_object::Resources;
use wavelens_object::select::{JOB_BYTES, Selection};
use wavelens_object::{CodeObject, Function};
use wavelens_trace::{Figures, Site};

use super::Report;

/// What `check` finds, or why it passes over a function.
type Checked = Result<Vec<Finding>, &'static str>;

/// One function of a report.
pub(super) struct Entry<'a> {
    /// The number of its selection.
    pub selection: usize,
    pub object: &'a CodeObject,
    pub function: &'a Function,
    pub resources: Resources,
    pub occupancy: Option<Occupancy>,
    pub figures: &'a [(Site, Figures)],
    /// What a run counted, by address.
    pub counts: Vec<(u64, Count)>,
    pub findings: Checked,
    pub is_listed: bool,
}

impl<'a> Entry<'a> {
    /// One for each function, checked and not listed yet.
    pub fn all_of(report: &Report<'a>, threads: Option<NonZero<usize>>) -> Vec<Self> {
        let Report { selections, ref profiles, counted, .. } = *report;
        let parts = Vec::from_iter(selections.iter().flat_map(|selection| selection.clone().split(JOB_BYTES)));
        let studied = parallel::map(&parts, threads, |_: &mut (), part| study(part)).into_iter().flatten();
        let functions = selections.iter().enumerate().flat_map(|(number, selection)| {
            selection.functions().map(move |function| (number, &selection.object, function))
        });
        let entry = |((selection, object, function), (resources, occupancy, findings))| {
            let mut traced = profiles.iter().map(|profile| profile.within(object, function));
            let figures = traced.find(|figures| !figures.is_empty()).unwrap_or_default();
            let counts = counted.iter().flat_map(|counted| counted.within(object, function)).collect();
            Entry { selection, object, function, resources, occupancy, figures, counts, findings, is_listed: false }
        };
        functions.zip(studied).map(entry).collect()
    }

    /// Its latency in a trace, or its cost in a run.
    pub fn heat(&self) -> u64 {
        let costs = self.counts.iter().map(|(_, count)| count.cost());
        self.figures.iter().map(|(_, figures)| figures.latency).chain(costs).fold(0, u64::saturating_add)
    }

    pub fn count(&self, severity: Severity) -> usize {
        self.findings.iter().flatten().filter(|finding| finding.severity == severity).count()
    }
}

/// What the table needs of each function. It divides them into routines as `check` does.
fn study(part: &Selection) -> Vec<(Resources, Option<Occupancy>, Checked)> {
    let mut routines = Routine::all_of(part, None).flatten().peekable();
    let of = |function: &Function| {
        let findings = match routines.next_if(|routine| std::ptr::eq(routine.function, function)) {
            Some(routine) => Ok(routine.check(&Checker::default())),
            None if function.check_size("checked").is_err() => Err("It is too large to be checked."),
            None => Err("It is checked as a part of an earlier function, which runs on into it."),
        };
        let resources = part.object.resources(function);
        let occupancy = Occupancy::of(function, &resources);
        (resources, occupancy, findings)
    };
    part.functions().map(of).collect()
}
