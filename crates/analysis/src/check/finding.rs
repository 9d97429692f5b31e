//! A fault put into words.

use wavelens_base::wording::counted;
use wavelens_isa::{Diagnostic, Label, Place, Registers, Severity};

use super::context::Context;
use super::edits::{self, Edit};
use super::fault::{Fault, Gap};
use super::rules::Rule;
use super::way::Way;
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
    /// How many instructions after the first the second comes on that way, unless the message counts what is between.
    pub distance: Option<usize>,
    /// How many wait states or instructions are missing between the two, if the rule counts them; else 0.
    pub shortfall: u8,
    /// What repairs it; empty if no edit can.
    pub repair: Vec<Edit>,
    /// The further faults that the repair mends.
    pub merged: Vec<Breach>,
    /// The branches of both kinds, in the order of the way.
    way: Vec<usize>,
}

/// One of the faults that a [`Finding`] stands for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Breach {
    /// The rule that is broken.
    pub rule: &'static Rule,
    /// The instruction that it is about; of a pair, the second.
    pub instruction: usize,
    /// The first instruction of a pair.
    pub first: Option<usize>,
    /// The registers at stake.
    pub registers: Option<Registers>,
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
        let way = first.zip(fault.route.as_deref()).map(|(first, route)| Way::new(graph, route, first, instruction));
        let way = way.unwrap_or_default();
        Finding {
            rule,
            severity,
            message: message + &merged_in_words(fault),
            instruction,
            first,
            registers,
            branches: way.taken_branches(),
            distance: way.distance.filter(|_| fault.gap.is_none()),
            shortfall: fault.gap.map_or(0, |gap| gap.needed.saturating_sub(gap.found)),
            repair: edits::repairing(context, [&Fault { at: fault.repair_at.unwrap_or(instruction), ..fault.clone() }]),
            merged: fault.merged.clone(),
            way: way.branches.iter().map(|&(branch, _)| branch).collect(),
        }
    }

    /// Its own fault.
    pub fn breach(&self) -> Breach {
        Breach { rule: self.rule, instruction: self.instruction, first: self.first, registers: self.registers }
    }

    /// Its own fault, and those that were merged into it.
    pub fn breaches(&self) -> impl Iterator<Item = Breach> {
        std::iter::once(self.breach()).chain(self.merged.iter().copied())
    }

    /// The other instructions that it mentions: the first of its pair, and then the branches on the way.
    pub fn related(&self) -> impl Iterator<Item = usize> {
        self.first.into_iter().chain(self.way.iter().copied())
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
            let when = self.distance.map(|distance| format!(", {} earlier", counted(distance, "instruction")));
            (first, does.unwrap_or_else(|| "this is the other instruction".into()) + &when.unwrap_or_default())
        });
        let not = |branch| if self.branches.contains(&branch) { "" } else { "not " };
        first
            .into_iter()
            .chain(self.way.iter().map(move |&branch| (branch, format!("this branch is {}taken", not(branch)))))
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

fn merged_in_words(fault: &Fault) -> String {
    let here = fault.merged.iter().filter(|other| other.instruction == fault.at && other.rule != fault.rule);
    let rules = Vec::from_iter(here.map(|other| other.rule.name));
    let mut words = String::new();
    if !rules.is_empty() {
        words += &format!(" (it also breaks {})", rules.join(" and "));
    }
    if let more @ 1.. = fault.merged.len() - rules.len() {
        words += &format!(" (and {more} more that the same repair mends)");
    }
    words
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
