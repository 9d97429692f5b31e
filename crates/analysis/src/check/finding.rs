//! A fault put into words.

use wavelens_base::wording::counted;
use wavelens_isa::{Diagnostic, Label, Place, Registers, Severity};

use super::context::Context;
use super::edits::{self, Edit};
use super::fault::{Fault, Gap};
use super::rules::Rule;
use crate::flow::{Graph, RegisterSpan};

/// One thing that the checker has found. Instructions go by their index in the [`Graph`].
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Finding {
    /// The rule that is broken.
    pub rule: &'static Rule,
    /// How much it matters.
    pub severity: Severity,
    /// What is the matter, as a sentence that stands alone.
    pub message: String,
    /// The instruction that it is about; of a pair, the second.
    pub instruction: usize,
    /// The first instruction of a pair.
    pub first: Option<usize>,
    /// The registers at stake.
    pub registers: Option<Registers>,
    /// The branches that are taken on the way from the first instruction to the second. Empty if there are none, or
    /// too many to follow.
    pub branches: Vec<usize>,
    /// What repairs it; empty if no edit can.
    pub repair: Vec<Edit>,
}

impl Finding {
    /// `repeats` counts further faults that this one stands for.
    pub(super) fn new(context: &Context, fault: &Fault, repeats: usize) -> Finding {
        let graph = context.graph;
        let registers = (fault.span != RegisterSpan::default()).then(|| fault.span.registers());
        let mut pieces = fault.wording.split('{');
        let mut message = pieces.next().unwrap_or_default().to_owned();
        for piece in pieces {
            let (name, rest) = piece.split_once('}').unwrap_or(("", piece));
            match (name, fault.first, registers) {
                ("second", ..) => message += mnemonic(graph, fault.at),
                ("does", ..) => message += verb(graph, fault.at, fault.span, "reads"),
                ("first", Some(first), _) => message += mnemonic(graph, first),
                ("did", Some(first), _) => message += verb(graph, first, fault.span, "writes"),
                ("registers", _, Some(registers)) => message += &registers.name(graph.target()),
                _ => message += &format!("{{{}", &piece[..piece.len() - rest.len()]),
            }
            message += rest;
        }
        if let Some(Gap { found, needed, unit }) = fault.gap {
            message += &format!(": it needs {} between them, and has {found}", counted(needed, unit));
        }
        if repeats > 0 {
            message += &format!(" (and {repeats} more like it in this function)");
        }
        let Fault { rule, severity, at: instruction, first, .. } = *fault;
        let branches = graph.branches_taken(fault.route.as_deref().unwrap_or_default()).collect();
        let repair = edits::repairing(context, [fault]);
        Finding { rule, severity, message, instruction, first, registers, branches, repair }
    }

    /// The repair in words.
    pub fn help(&self, graph: &Graph) -> Option<String> {
        let edits = self.repair.iter().map(|edit| {
            let lines = edit.lines().chunk_by(|a, b| a == b).map(|same| match same {
                [line] => format!("`{line}`"),
                _ => format!("{} × `{}`", same.len(), same[0]),
            });
            let lines = lines.collect::<Vec<_>>().join(" and ");
            let there = match edit.instruction() {
                index if index == self.instruction => "it".into(),
                index => format!("the `{}` before it", graph.instructions()[index]),
            };
            match edit {
                Edit::InsertBefore(..) => format!("insert {lines} before {there}"),
                Edit::InsertAfter(..) => format!("insert {lines} after {there}"),
                Edit::Replace(..) => format!("change {there} to {lines}"),
            }
        });
        edits.reduce(|all, next| format!("{all}, and {next}"))
    }

    /// The other instructions that it mentions, each with what happens there.
    pub fn labels(&self, graph: &Graph) -> impl Iterator<Item = (usize, String)> {
        let first = self.first.map(|first| {
            let span = self
                .registers
                .map(RegisterSpan::of)
                .filter(|&span| graph.operands(first).iter().any(|operand| operand.span.overlaps(span)));
            let does = span.map(|span| {
                format!("this {} {}", verb(graph, first, span, "writes"), span.registers().name(graph.target()))
            });
            (first, does.unwrap_or_else(|| "this is the other instruction".into()))
        });
        first.into_iter().chain(self.branches.iter().map(|&branch| (branch, "this branch is taken".into())))
    }

    /// As a diagnostic whose places are the addresses of instructions.
    pub fn diagnostic(&self, graph: &Graph) -> Diagnostic {
        let place = |index| Place::Address(graph.address(index));
        let labels = self.labels(graph).map(|(index, message)| Label { place: place(index), message }).collect();
        Diagnostic {
            labels,
            help: self.help(graph),
            ..Diagnostic::new(self.severity, self.rule.name, &*self.message).at(place(self.instruction))
        }
    }
}

fn mnemonic(graph: &Graph, index: usize) -> &'static str {
    let instruction = &graph.instructions()[index];
    match (instruction.mnemonic(), instruction.second_mnemonic()) {
        (Some(_), Some(_)) => "a dual instruction",
        (Some(mnemonic), None) => mnemonic.name(),
        (None, _) => "an unknown instruction",
    }
}

/// What an instruction does to registers; if it both reads and writes them, `preferred`.
fn verb(graph: &Graph, index: usize, span: RegisterSpan, preferred: &'static str) -> &'static str {
    let operands = graph.operands(index).iter().filter(|operand| operand.span.overlaps(span));
    match (operands.clone().any(|operand| operand.reads()), operands.clone().any(|operand| operand.writes())) {
        (true, false) => "reads",
        (false, true) => "writes",
        _ => preferred,
    }
}
