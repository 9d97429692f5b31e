//! Makes one fault of those that one repair would mend.

use rustc_hash::FxHashMap;
use wavelens_isa::Severity;

use super::class::{UNKNOWN, WAIT};
use super::context::Context;
use super::counters::{Counting, Queue, Waits};
use super::fault::Fault;
use super::remedy::Remedy;
use super::rules::{MISSING_WAIT, UNCHECKED, UNWRITTEN_REGISTER};

/// How many instructions before a use its wait may come, which keeps many faults from taking quadratic time.
const LOOK_BACK: usize = 1024;

/// Takes faults by address, the gravest first at each, and gives them in the same order.
pub(super) fn merged(context: &Context, faults: Vec<Fault>) -> Vec<Fault> {
    by_wait(context, by_instruction(faults))
}

/// Merges the faults of one instruction that are about the same earlier one, or that only lack wait states.
fn by_instruction(faults: Vec<Fault>) -> Vec<Fault> {
    let lacks_states =
        |Fault { remedy, .. }: &Fault| remedy.states > 0 && Remedy { states: 0, ..*remedy } == Remedy::default();
    let is_one = |a: &Fault, b: &Fault| {
        // Each unwritten register needs a write of its own.
        let is_same_pair = a.first.is_some() && a.first == b.first && ![a.rule, b.rule].contains(&&UNWRITTEN_REGISTER);
        (is_same_pair || lacks_states(a) && lacks_states(b))
            && (a.severity == Severity::Note) == (b.severity == Severity::Note)
            && ![a.rule, b.rule].contains(&&UNCHECKED)
    };
    let mut kept: Vec<Fault> = Vec::with_capacity(faults.len());
    for mut fault in faults {
        let mut here = kept.iter_mut().rev().take_while(|known| known.at == fault.at);
        let Some(known) = here.find(|known| is_one(known, &fault)) else {
            kept.push(fault);
            continue;
        };
        if fault.severity == known.severity && fault.remedy.weight() > known.remedy.weight() {
            std::mem::swap(known, &mut fault);
        }
        known.remedy = known.remedy.and(&fault.remedy);
        known.merged.extend(fault.breaches());
    }
    kept
}

/// An instruction, and the waits before it that mend some faults.
type Stop = (usize, Waits);

/// Merges the missing waits that a single wait would mend: at the first use, or at a branch that leads to all of them.
fn by_wait(context: &Context, faults: Vec<Fault>) -> Vec<Fault> {
    // Each fault with the places where its wait may go, the latest first.
    let mut kept: Vec<(Fault, Vec<Stop>)> = Vec::with_capacity(faults.len());
    let mut owners: FxHashMap<usize, Vec<usize>> = FxHashMap::default();
    for fault in faults {
        let mut stops = earlier_waits(context, &fault);
        let mut candidates = stops.iter().filter_map(|(at, _)| owners.get(at)).flatten();
        let joined = candidates.find_map(|&number| {
            let (known, known_stops) = &kept[number];
            let shares_counter = known.remedy.waits.counts().any(|(it, _)| fault.remedy.waits.get(it).is_some());
            (known.severity == fault.severity && shares_counter)
                .then(|| (number, common(known_stops, &stops)))
                .filter(|(_, stops)| !stops.is_empty())
        });
        if let Some((number, stops)) = joined {
            let (known, known_stops) = &mut kept[number];
            (known.repair_at, known.remedy.waits) = (Some(stops[0].0), stops[0].1);
            known.merged.extend(fault.breaches());
            *known_stops = stops;
        } else {
            stops.retain(|&(at, _)| at == fault.at || is_fork(context, at));
            stops.iter().for_each(|(at, _)| owners.entry(*at).or_default().push(kept.len()));
            kept.push((fault, stops));
        }
    }
    kept.into_iter().map(|(fault, _)| fault).collect()
}

/// The places of `known` that `others` has too, with the waits of both.
fn common(known: &[Stop], others: &[Stop]) -> Vec<Stop> {
    let with_other = |&(at, waits): &Stop| Some((at, waits.and(others.iter().find(|other| other.0 == at)?.1)));
    known.iter().filter_map(with_other).collect()
}

fn is_fork(context: &Context, at: usize) -> bool {
    let block = &context.graph.blocks()[context.graph.block_of(at)];
    block.last() == at && block.successors().count() > 1
}

/// Every place where a wait would mend a missing one, from the use backwards. They end where paths join, at the
/// operation that is waited for, and at a wait of the author's, which is then the one to change.
fn earlier_waits(context: &Context, fault: &Fault) -> Vec<Stop> {
    let Remedy { waits, .. } = fault.remedy;
    let only_waits = fault.remedy == Remedy { waits, ..Remedy::default() };
    if *fault.rule != MISSING_WAIT || fault.severity == Severity::Note || !only_waits {
        return Vec::new();
    }
    let (graph, processor) = (context.graph, context.graph.target().processor);
    let counting = Counting::new(processor);
    let step_back = |&(at, mut waits): &Stop| {
        let at = only_predecessor(context, at)?;
        let step = &context.steps[at];
        let waits_too = || Waits::of(&graph.instructions()[at]).counts().any(|(it, _)| waits.get(it).is_some());
        if step.is(UNKNOWN) || step.is(WAIT) && waits_too() {
            return None;
        }
        for counter in Queue::entered_by(processor, step).iter().map(|queue| counting.counter(queue)) {
            if let Some(count) = waits.get(counter) {
                waits.lower(counter, count.checked_sub(1)?);
            }
        }
        Some((at, waits))
    };
    std::iter::successors(Some((fault.at, waits)), step_back).take(LOOK_BACK).collect()
}

/// The instruction that always runs just before another, unless it is a call.
fn only_predecessor(context: &Context, at: usize) -> Option<usize> {
    let (graph, number) = (context.graph, context.graph.block_of(at));
    let (block, mut sources) = (&graph.blocks()[number], graph.predecessors(number));
    if at > block.instructions().start {
        return Some(at - 1);
    }
    let source = &graph.blocks()[sources.next().filter(|_| sources.len() == 0 && !block.is_start)?];
    (!source.calls()).then(|| source.last())
}
