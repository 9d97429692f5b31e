//! Waits and `s_nop`s that no register needs. All that are named can go together.

use std::collections::BTreeSet;

use wavelens_isa::Severity;

use super::class::*;
use super::context::Context;
use super::counters::{Counter, Wait, waits_among};
use super::fault::Fault;
use super::rules::*;
use super::step::Step;
use super::{hazards, neighbours};
use crate::flow::{Destination, Graph, Operand, RegisterSpan};

/// How often the hazards are checked again, with the instructions put back that they turned out to need.
const ROUNDS: usize = 8;

pub(super) fn check(context: &Context) -> Vec<Fault> {
    let later = LaterUses::of(context.graph);
    let waits = waits_among(context.graph, context.steps).into_iter();
    let idle_waits = waits.filter(|wait| context.steps[wait.instruction].is(WAIT) && !later.needs(context, wait));
    let mut spare: BTreeSet<usize> = context.running(NOP).chain(idle_waits.map(|wait| wait.instruction)).collect();
    if !(0..ROUNDS).any(|_| !keep_needed(context, &mut spare)) {
        spare.clear();
    }
    let fault = |index: usize| {
        let (rule, wording) = match context.steps[index].is(NOP) {
            true => (&UNNEEDED_NOP, "no known hazard needs this s_nop"),
            false => (
                &UNNEEDED_WAIT,
                "no register needs this wait; it may still order memory, as a fence does, which machine code does not show",
            ),
        };
        context.judge(Fault::new(rule, Severity::Note, index, wording))
    };
    spare.into_iter().filter_map(fault).collect()
}

/// Checks the code without the spare instructions, and takes those out of the set that lie in the way of a hazard.
fn keep_needed(context: &Context, spare: &mut BTreeSet<usize>) -> bool {
    let (graph, before) = (context.graph, spare.len());
    let mut steps = context.steps.to_vec();
    spare.iter().for_each(|&index| steps[index] = Step::default());
    let without = context.with_steps(&steps);
    for fault in hazards::check(&without) {
        let (Some(first), Some(path)) = (fault.first, &fault.path) else {
            spare.clear();
            break;
        };
        let starts = path.iter().filter_map(|&branch| graph.blocks()[graph.block_of(branch)].taken());
        let starts = std::iter::once(first).chain(starts.map(|block| graph.blocks()[block].instructions().start));
        for (start, &end) in starts.zip(path.iter().chain([&fault.at])) {
            spare.extract_if(start..=end, |_| true).for_each(drop);
        }
    }
    let indices: Vec<_> = spare.iter().copied().collect();
    for run in indices.chunk_by(|a, b| a + 1 == *b) {
        if run[0]
            .checked_sub(1)
            .is_some_and(|previous| neighbours::need_apart(context, previous, run[run.len() - 1] + 1))
        {
            run.iter().for_each(|index| _ = spare.remove(index));
        }
    }
    spare.len() < before
}

/// Which registers may still be used after an instruction.
struct LaterUses {
    /// For each register, one past the last instruction that uses it, and one past the last that writes it.
    last: Vec<[usize; 2]>,
    /// For each block, the lowest instruction that can run after it.
    horizon: Vec<usize>,
    /// Whether code that is not seen may use any register.
    is_open: bool,
}

impl LaterUses {
    fn of(graph: &Graph) -> LaterUses {
        let blocks = graph.blocks();
        let mut last = vec![[0; 2]; RegisterSpan::REGISTERS];
        for index in 0..graph.instructions().len() {
            for operand in graph.operands(index) {
                for register in &mut last[operand.span.numbers()] {
                    *register = [index + 1, if operand.writes() { index + 1 } else { register[1] }];
                }
            }
        }
        let mut horizon = vec![usize::MAX; blocks.len()];
        for (number, block) in blocks.iter().enumerate() {
            let mut sources: Vec<_> = graph.predecessors(number).collect();
            while let Some(source) = sources.pop() {
                if horizon[source] == usize::MAX {
                    horizon[source] = block.instructions().start;
                    sources.extend(graph.predecessors(source));
                }
            }
        }
        let leaves = |block: &crate::flow::Block| {
            block.calls() || !matches!(block.destination, None | Some(Destination::Instruction(_)))
        };
        LaterUses { last, horizon, is_open: graph.has_indexed_operands() || blocks.iter().any(leaves) }
    }

    fn needs(&self, context: &Context, wait: &Wait) -> bool {
        let graph = context.graph;
        let from = wait.instruction.min(self.horizon[graph.block_of(wait.instruction)]);
        let is_later = |operand: &Operand, manner: usize| {
            self.is_open || self.last[operand.span.numbers()].iter().any(|last| last[manner] > from)
        };
        // A function cannot know what its caller has left pending.
        let guards_entry = context.start != super::Start::Dispatch
            && context.steps[..wait.instruction].iter().all(|step| step.is(CONTROL));
        guards_entry
            || wait.retired.iter().any(|retired| {
                let holds_sources = matches!(retired.counter, Counter::Export | Counter::Address)
                    || graph.target().processor.has_address_counter();
                let mut operands = graph.operands(retired.instruction).iter();
                operands.any(|operand| {
                    if operand.writes() { is_later(operand, 0) } else { holds_sources && is_later(operand, 1) }
                })
            })
    }
}
