//! What gfx1250 asks of the memory instructions that a wave has issued so far. Only LLVM after release 22 knows of it.

use super::class::*;
use super::clauses;
use super::context::Context;
use super::counters::{Counter, waits_of_step};
use super::fault::Fault;
use super::remedy::Remedy;
use super::rules::{FIRST_CLAUSE, TENSOR_DEPTH};
use crate::flow::State;

/// How many tensor operations may be pending when another is issued.
const TENSOR_ROOM: u8 = 10;

/// The most that any path has of something.
#[derive(Clone, PartialEq)]
struct Most(u8);

impl State for Most {
    const IS_MONOTONE: bool = true;

    fn join(&mut self, other: &Most) {
        self.0 = self.0.max(other.0);
    }
}

pub(super) fn check(context: &Context) -> Vec<Fault> {
    [first_clauses(context), deep_tensors(context)].concat()
}

/// The instructions at which `step`, which takes a count through one, gives true on some path.
fn follow(context: &Context, at_entry: u8, step: impl Fn(usize, &mut u8) -> bool) -> impl Iterator<Item = usize> {
    let mut found = std::collections::BTreeSet::new();
    let start = |block: usize| Most(if context.graph.blocks()[block].is_entry { at_entry } else { 0 });
    context.paths.solve(start, |node, Most(count)| {
        found.extend(context.block(node).instructions().filter(|&index| step(index, count)));
    });
    found.into_iter()
}

fn first_clauses(context: &Context) -> Vec<Fault> {
    let applies = context.graph.target().processor.has_first_clause_hazard() && context.descriptor.is_some();
    if !applies || context.present & CLAUSE == 0 {
        return Vec::new();
    }
    let is_first = |index: usize, is_new: &mut u8| context.steps[index].is(VMEM) && std::mem::take(is_new) > 0;
    let fault = |index| {
        let wording = "{second} may be the wave's first vector memory instruction, which must not be in a clause";
        let fault = Fault::new(&FIRST_CLAUSE, context.unless_compiled(), index, wording);
        context.judge(fault.with_remedy(Remedy::events(WRITE_BACK)))
    };
    follow(context, 1, is_first).filter(|&index| clauses::around(context, index).is_some()).filter_map(fault).collect()
}

pub(super) fn deep_tensors(context: &Context) -> Vec<Fault> {
    let Context { graph, steps, .. } = context;
    if context.present & TENSOR == 0 || !graph.target().processor.has_tensor_depth_hazard() {
        return Vec::new();
    }
    let is_too_deep = |index: usize, pending: &mut u8| {
        let waited = waits_of_step(graph, index, &steps[index]).and_then(|waits| waits.get(Counter::Tensor));
        *pending = waited.map_or(*pending, |count| count.min(*pending));
        let is_too_deep = steps[index].is(TENSOR) && *pending > TENSOR_ROOM;
        *pending = (*pending + u8::from(steps[index].is(TENSOR))).min(TENSOR_ROOM + 1);
        is_too_deep
    };
    let fault = |index| {
        let (wording, mut remedy) = ("{second} is issued while 11 tensor operations may be pending", Remedy::default());
        remedy.waits.lower(Counter::Tensor, TENSOR_ROOM);
        context.judge(Fault::new(&TENSOR_DEPTH, context.unless_compiled(), index, wording).with_remedy(remedy))
    };
    follow(context, 0, is_too_deep).filter_map(fault).collect()
}
