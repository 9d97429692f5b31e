//! Runs the analyses over one function.

use wavelens_base::{Error, Result};
use wavelens_isa::{Diagnostic, Instruction, Severity, Target};

use super::context::{Context, Purpose};
use super::edits::{self, Edit};
use super::fault::Fault;
use super::finding::Finding;
use super::rules::{self, Level, Rule};
use super::step::Step;
use super::subject::{Start, Subject};
use super::{
    arguments, counters, descriptor, expert, feasible, hazards, issue, merge, neighbours, structure, unneeded,
    unwritten,
};
use crate::flow::{Graph, Paths};

/// What to look for.
#[derive(Clone, Debug, Default)]
pub struct Checker {
    /// Rules that have a level everywhere. Of two levels for one rule, the later holds.
    pub levels: Vec<(&'static Rule, Level)>,
    /// Whether to note waits and `s_nop`s that no rule needs, and waits that could be weaker.
    pub unneeded: bool,
    /// Whether to give every note, rather than the first of each kind in a function.
    pub all_notes: bool,
    /// How a routine of bare instructions is entered, if not as a kernel. A code object says that itself.
    pub bare_start: Option<Start>,
}

/// In the order in which they are repaired: what each inserts also counts towards the wait states of those after it.
const ANALYSES: [fn(&Context) -> Vec<Fault>; 7] = [
    counters::check,
    issue::check,
    expert::check,
    neighbours::check,
    hazards::check,
    neighbours::check_replay,
    neighbours::check_branch_offsets,
];

/// The rules of [`Checker::unneeded`].
const ON_REQUEST: [&Rule; 3] = [&rules::UNNEEDED_WAIT, &rules::EXCESSIVE_WAIT, &rules::UNNEEDED_NOP];

impl Rule {
    /// Whether it is one of [`Checker::unneeded`].
    #[doc(hidden)]
    pub fn is_advice(&self) -> bool {
        ON_REQUEST.contains(&self)
    }
}

impl Checker {
    /// One that drops the findings of some rules, and makes errors of those of others. No rule may be in both.
    pub fn with_levels(allow: &[&'static Rule], deny: &[&'static Rule]) -> Result<Checker> {
        if let Some(rule) = allow.iter().find(|rule| deny.contains(rule)) {
            return Err(Error::usage(format_args!("`{}` is both allowed and denied", rule.name)));
        }
        let levels = allow.iter().map(|&rule| (rule, Level::Allow)).chain(deny.iter().map(|&rule| (rule, Level::Deny)));
        Ok(Checker { levels: levels.collect(), ..Checker::default() })
    }

    /// The same checker, but it makes warnings of the findings of these rules. None may be allowed or denied.
    pub fn with_warnings(mut self, rules: &[&'static Rule]) -> Result<Checker> {
        if let Some((rule, level)) =
            self.levels.iter().find(|(rule, level)| *level != Level::Warn && rules.contains(rule))
        {
            let other = if *level == Level::Allow { "allowed" } else { "denied" };
            return Err(Error::usage(format_args!("`{}` is both {other} and made a warning", rule.name)));
        }
        self.levels.extend(rules.iter().map(|&rule| (rule, Level::Warn)));
        Ok(self)
    }

    /// Checks one function. The findings come by address.
    pub fn check(&self, subject: &Subject) -> Vec<Finding> {
        let (steps, paths) = (steps(subject), Paths::through_subroutines(subject.graph));
        let context = Context::new(&self.levels, subject, &steps, &paths, Purpose::Report);
        if structure::is_data(&context) {
            let wording =
                "no symbol names the bytes from here on, and they do not read as code, so they are not checked";
            let note = context.judge(Fault::new(&rules::UNCHECKED, Severity::Note, 0, wording));
            return note.iter().map(|note| Finding::new(&context, note, 0)).collect();
        }
        let mut faults = faults(&context);
        let is_raised = |rule| matches!(context.general_level(rule), Some(Level::Warn | Level::Deny));
        if self.unneeded || ON_REQUEST.into_iter().any(is_raised) {
            faults.extend(unneeded::check(&context).into_iter().filter(|fault| self.unneeded || is_raised(fault.rule)));
        }
        faults.sort_by_key(|fault| (fault.at, std::cmp::Reverse(fault.severity)));
        let faults = merge::merged(&context, faults);
        self.fold_notes(&faults).into_iter().map(|(fault, repeats)| Finding::new(&context, fault, repeats)).collect()
    }

    /// Every error and warning of one function on its own, by address: also those that [`Checker::check`] leaves out
    /// because the repair of an earlier one would mend them.
    pub fn inventory(&self, subject: &Subject) -> Vec<Finding> {
        let (steps, paths) = (steps(subject), Paths::through_subroutines(subject.graph));
        let context = Context::new(&self.levels, subject, &steps, &paths, Purpose::Inventory);
        let mut faults = if structure::is_data(&context) { Vec::new() } else { faults(&context) };
        faults.retain(|fault| fault.severity > Severity::Note);
        faults.sort_by_key(|fault| (fault.at, std::cmp::Reverse(fault.severity)));
        faults.iter().map(|fault| Finding::new(&context, fault, 0)).collect()
    }

    /// Checks instructions that follow each other from address 0.
    pub fn check_instructions(
        &self,
        target: Target,
        instructions: impl IntoIterator<Item = Instruction>,
        start: Start,
    ) -> Vec<Diagnostic> {
        let graph = Graph::of_instructions(target, instructions);
        self.check(&Subject::new(&graph, start)).iter().map(|finding| finding.diagnostic(&graph)).collect()
    }

    /// Edits towards code with no error or warning: for each analysis that finds something to repair, its edits by
    /// address. Since one repair can make another smaller, make the first of these that you can, and ask again.
    pub fn repairs(&self, subject: &Subject) -> Vec<Vec<Edit>> {
        let (steps, paths) = (steps(subject), Paths::through_subroutines(subject.graph));
        let context = Context::new(&self.levels, subject, &steps, &paths, Purpose::Repair);
        if structure::is_data(&context) {
            return Vec::new();
        }
        let edits = |faults: Vec<Fault>| {
            edits::repairing(&context, faults.iter().filter(|fault| fault.severity > Severity::Note))
        };
        ANALYSES
            .into_iter()
            .map(|analysis| edits(feasible::faults(&context, analysis)))
            .filter(|edits| !edits.is_empty())
            .collect()
    }

    /// Each fault to report, with the number of later notes that it stands for.
    fn fold_notes<'a>(&self, faults: &'a [Fault]) -> Vec<(&'a Fault, usize)> {
        let (mut kept, mut notes): (Vec<(&Fault, usize)>, Vec<usize>) = (Vec::new(), Vec::new());
        for fault in faults {
            let is_asked_for = fault.rule.is_advice();
            if fault.severity == Severity::Note && !self.all_notes && !is_asked_for {
                if let Some(&like) = notes
                    .iter()
                    .find(|&&note| (kept[note].0.rule, &kept[note].0.wording) == (fault.rule, &fault.wording))
                {
                    kept[like].1 += 1;
                    continue;
                }
                notes.push(kept.len());
            }
            kept.push((fault, 0));
        }
        kept
    }
}

/// What the rules find that are always on.
fn faults(context: &Context) -> Vec<Fault> {
    let mut faults = structure::check(context);
    faults.extend(descriptor::check(context));
    if let Some(descriptor) = &context.descriptor {
        let found = [unwritten::check(context, descriptor), arguments::check(context, descriptor)];
        faults.extend(found.into_iter().flatten().filter_map(|fault| context.judge(fault)));
    }
    ANALYSES.into_iter().for_each(|analysis| faults.extend(feasible::faults(context, analysis)));
    faults
}

fn steps(subject: &Subject) -> Vec<Step> {
    let mut steps = Step::all_of(subject.graph);
    if subject.graph.target().processor.has_sgpr_read_hazard() {
        hazards::mark(subject.graph, subject.start, &mut steps);
    }
    steps
}
