//! Collects what a data flow analysis runs into, which may visit a block many times.

use rustc_hash::FxHashMap;
use wavelens_isa::Severity;

use super::context::Context;
use super::fault::Fault;
use super::remedy::Remedy;
use crate::flow::Solution;

/// The faults of a data flow analysis, by block.
#[derive(Default)]
pub(super) struct Faults(FxHashMap<usize, Vec<Fault>>);

impl Faults {
    /// Forgets what an earlier visit to a block found.
    pub fn restart(&mut self, block: usize) {
        if !self.0.is_empty() {
            self.0.remove(&block);
        }
    }

    /// Takes the hits on one instruction, as one fault for each rule that is not allowed there. Gives the remedy that the
    /// analysis may take as made, and the remedy of all that is reported.
    pub fn record(&mut self, context: &Context, block: usize, hits: &mut Vec<Fault>) -> (Remedy, Remedy) {
        let faults = self.0.entry(block).or_default();
        let known = faults.len();
        for hit in hits.drain(..).filter_map(|hit| context.judge(hit)) {
            match faults[known..].iter_mut().find(|fault| fault.rule == hit.rule) {
                Some(fault) => fault.absorb(hit),
                None => faults.push(hit),
            }
        }
        let remedy_from = |least| {
            let faults = faults[known..].iter().filter(|fault| fault.severity >= least);
            faults.fold(Remedy::default(), |all, fault| all.and(&fault.remedy))
        };
        (
            remedy_from(if context.is_repairing { Severity::Warning } else { Severity::Error }),
            remedy_from(Severity::Note),
        )
    }

    /// The faults by address. `carries` tells whether a state still holds what an instruction left.
    pub fn with_paths<S>(
        self,
        context: &Context,
        solution: &Solution<S>,
        carries: impl Fn(&S, u32) -> bool,
    ) -> Vec<Fault> {
        let mut faults: Vec<_> = self.0.into_values().flatten().collect();
        faults.sort_by_key(|fault| fault.at);
        for fault in faults.iter_mut().filter(|fault| fault.severity > Severity::Note) {
            let between =
                |first| solution.branches_between(context.graph, first, fault.at, |state| carries(state, first as u32));
            fault.path = fault.first.and_then(between);
        }
        faults
    }
}
