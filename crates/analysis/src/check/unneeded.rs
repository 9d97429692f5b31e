//! Waits and `s_nop`s that no rule needs, and waits that could be weaker. All the advice can be taken together.

use std::collections::BTreeMap;

use wavelens_isa::Severity;

use super::class::*;
use super::context::Context;
use super::counters::{Counter, Wait, Waits, needed_waits, waits_among};
use super::fault::Fault;
use super::rules::*;
use super::step::Step;
use super::subject::Start;
use super::{clauses, expert, hazards, issue, neighbours};

/// How often the hazards are checked again, with the instructions put back that they turned out to need.
const ROUNDS: usize = 8;

const FENCE: &str = "it may still order memory, as a fence does, which machine code does not show";

/// By instruction, the waits that would do in its place.
type Spare = BTreeMap<usize, Waits>;

pub(super) fn check(context: &Context) -> Vec<Fault> {
    let mut spare = spare_waits(context);
    spare.extend(context.running(NOP).map(|index| (index, Waits::NONE)));
    if !(0..ROUNDS).any(|_| !keep_needed(context, &mut spare)) {
        spare.clear();
    }
    let fault = |(index, waits): (usize, Waits)| {
        let (rule, wording) = if context.steps[index].is(NOP) {
            (&UNNEEDED_NOP, "no known hazard needs this s_nop".into())
        } else if waits == Waits::NONE {
            (&UNNEEDED_WAIT, format!("no register needs this wait; {FENCE}"))
        } else {
            let weaker = waits.spell(context.graph.target().processor).join("` and `");
            (&EXCESSIVE_WAIT, format!("`{weaker}` would do here, and lets more operations stay pending; {FENCE}"))
        };
        context.judge(Fault::new(rule, Severity::Note, index, wording))
    };
    spare.into_iter().filter_map(fault).collect()
}

/// The waits that ask for more than the rules of the counters do.
fn spare_waits(context: &Context) -> Spare {
    let needed = needed_waits(context);
    // A function cannot know what its caller has left pending.
    let prologue = if context.start == Start::Dispatch {
        0
    } else {
        context.steps.iter().take_while(|step| step.is(CONTROL)).count()
    };
    let spare = |wait: Wait| {
        if Counter::ALL.into_iter().any(|counter| wait.counts.get(counter).and(needed.unknown.get(counter)).is_some()) {
            return None;
        }
        let counts = needed.waits.get(&wait.instruction).copied().unwrap_or_default();
        let could_stay = wait.retired.iter().any(|it| counts.get(it.counter).is_none_or(|count| it.distance < count));
        (counts == Waits::NONE || could_stay).then_some((wait.instruction, counts))
    };
    let waits = waits_among(context.graph, context.steps.iter().enumerate()).into_iter();
    waits
        .filter(|wait| wait.instruction >= prologue && context.steps[wait.instruction].is(WAIT))
        .filter_map(spare)
        .collect()
}

/// Checks the code without the spare instructions, and takes those out of the set that another rule needs. Gives
/// whether there were any.
fn keep_needed(context: &Context, spare: &mut Spare) -> bool {
    let (graph, before) = (context.graph, spare.len());
    let mut steps = context.steps.to_vec();
    spare.keys().for_each(|&index| steps[index] = Step::default());
    let without = context.trial(&steps);
    for fault in [hazards::check(&without), expert::check(&without)].into_iter().flatten() {
        let Some((first, route)) = fault.first.zip(fault.route) else {
            spare.clear();
            break;
        };
        for (place, &block) in route.iter().enumerate() {
            let all = graph.blocks()[block].instructions();
            let start = if place == 0 { first } else { all.start };
            let end = if place + 1 == route.len() { fault.at } else { all.end };
            spare.extract_if(start..end, |_, _| true).for_each(drop);
        }
    }
    if !issue::deep_tensors(&without).is_empty() {
        spare.retain(|&index, _| Waits::of(&graph.instructions()[index]).get(Counter::Tensor).is_none());
    }
    let indices = Vec::from_iter(spare.keys().copied());
    for run in indices.chunk_by(|a, b| a + 1 == *b) {
        let (first, last) = (run[0], run[run.len() - 1]);
        if neighbours::need_between(context, first.checked_sub(1), last + 1)
            || clauses::around(context, first).is_some()
        {
            run.iter().for_each(|index| _ = spare.remove(index));
        }
    }
    spare.len() < before
}
