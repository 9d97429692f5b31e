//! What the analyses find, before it is put into words.

use std::borrow::Cow;

use wavelens_isa::Severity;

use super::finding::Breach;
use super::remedy::Remedy;
use super::rules::Rule;
use crate::flow::{RegisterSpan, Route};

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
    /// The further faults that its remedy mends.
    pub merged: Vec<Breach>,
    /// The earlier instruction before which the remedy goes, for the sake of those.
    pub repair_at: Option<usize>,
    /// The way from the first instruction to the second.
    pub route: Option<Route>,
}

impl Fault {
    pub fn new(rule: &'static Rule, severity: Severity, at: usize, wording: impl Into<Cow<'static, str>>) -> Fault {
        let (span, remedy, wording) = (RegisterSpan::default(), Remedy::default(), wording.into());
        Fault {
            rule,
            severity,
            at,
            first: None,
            span,
            gap: None,
            wording,
            remedy,
            merged: Vec::new(),
            repair_at: None,
            route: None,
        }
    }

    pub fn after(self, first: u32, span: RegisterSpan) -> Fault {
        Fault { first: Some(first as usize), span, ..self }
    }

    /// Itself, and those that were merged into it.
    pub fn breaches(&self) -> impl Iterator<Item = Breach> {
        let registers = (self.span != RegisterSpan::default()).then(|| self.span.registers());
        let own = Breach { rule: self.rule, instruction: self.at, first: self.first, registers };
        std::iter::once(own).chain(self.merged.iter().copied())
    }

    pub fn with_remedy(self, remedy: Remedy) -> Fault {
        Fault { remedy, ..self }
    }

    /// Of two faults of one rule on one instruction, keeps the one that asks for more, with a remedy for both.
    /// Gives whether that is the other.
    pub fn absorb(&mut self, mut other: Fault) -> bool {
        let weight = |fault: &Fault| (fault.severity, fault.remedy.weight());
        let is_weightier = weight(&other) > weight(self);
        if is_weightier {
            std::mem::swap(self, &mut other);
        }
        if other.severity > Severity::Note || self.severity == Severity::Note {
            self.remedy = self.remedy.and(&other.remedy);
        }
        is_weightier
    }
}
