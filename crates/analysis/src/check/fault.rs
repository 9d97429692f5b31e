//! What the analyses find, before it is put into words.

use std::borrow::Cow;

use rustc_hash::FxHashMap;
use wavelens_isa::Severity;

use super::remedy::Remedy;
use super::{Context, Rule};
use crate::flow::{RegisterSpan, Solution};

/// How far apart two instructions are, and how far they must be.
#[derive(Clone, Copy, Debug)]
pub(super) struct Gap {
    pub found: u8,
    pub needed: u8,
    /// What is counted, in the singular.
    pub unit: &'static str,
}

/// One breach of a rule.
#[derive(Clone, Debug)]
pub(super) struct Fault {
    pub rule: &'static Rule,
    pub severity: Severity,
    /// The instruction that it is reported on.
    pub at: usize,
    /// The earlier instruction that it is about.
    pub first: Option<usize>,
    /// The registers that it is about; empty if none.
    pub span: RegisterSpan,
    pub gap: Option<Gap>,
    /// The message. It may hold `{first}` and `{second}` for the mnemonics, `{did}` and `{does}` for what they do to
    /// the registers, and `{registers}`.
    pub wording: Cow<'static, str>,
    pub remedy: Remedy,
    /// The branches taken from the first instruction to the second.
    pub path: Option<Vec<usize>>,
}

impl Fault {
    pub fn new(rule: &'static Rule, severity: Severity, at: usize, wording: impl Into<Cow<'static, str>>) -> Fault {
        let (span, remedy, wording) = (RegisterSpan::default(), Remedy::default(), wording.into());
        Fault { rule, severity, at, first: None, span, gap: None, wording, remedy, path: None }
    }

    pub fn after(self, first: u32, span: RegisterSpan) -> Fault {
        Fault { first: Some(first as usize), span, ..self }
    }

    pub fn with_remedy(self, remedy: Remedy) -> Fault {
        Fault { remedy, ..self }
    }

    /// Of two faults of one rule on one instruction, keeps the one that asks for more, with a remedy for both.
    fn absorb(&mut self, mut other: Fault) {
        let weight = |fault: &Fault| (fault.severity, fault.remedy.weight());
        if weight(&other) > weight(self) {
            std::mem::swap(self, &mut other);
        }
        if other.severity > Severity::Note || self.severity == Severity::Note {
            self.remedy = self.remedy.and(&other.remedy);
        }
    }
}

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
