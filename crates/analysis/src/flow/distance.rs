//! How far apart two instructions are.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use rustc_hash::FxHashSet;

use super::Graph;

/// How many edges a search follows before it gives up, so that many searches do not take quadratic time.
const SEARCHED_EDGES: usize = 256;

impl Graph {
    /// For each of some instructions, how many steps the shortest path from it to `to` has: 1 if it is just before.
    /// `None` where that path is too long to find.
    pub fn distances(&self, from: &[usize], to: usize) -> Vec<Option<usize>> {
        let last = self.block_of(to);
        let start = self.blocks()[last].instructions().start;
        let mut found = Vec::from_iter(from.iter().map(|&index| (start..to).contains(&index).then(|| to - index)));
        let mut missing =
            Vec::from_iter((0..from.len()).filter(|&at| found[at].is_none()).map(|at| (self.block_of(from[at]), at)));
        if missing.is_empty() {
            return found;
        }
        missing.sort_unstable();
        // Each block goes with the steps from its end.
        let mut due = BinaryHeap::from_iter(
            self.predecessors(last).take(SEARCHED_EDGES).map(|block| Reverse((to - start, block))),
        );
        let (mut seen, mut budget, mut left) = (FxHashSet::default(), 0..SEARCHED_EDGES, missing.len());
        while let Some(Reverse((steps, block))) = due.pop().filter(|_| left > 0) {
            if !seen.insert(block) {
                continue;
            }
            let instructions = self.blocks()[block].instructions();
            let here = missing[missing.partition_point(|&(other, _)| other < block)..].iter();
            for &(_, at) in here.take_while(|&&(other, _)| other == block) {
                (found[at], left) = (Some(steps + instructions.end - from[at]), left - 1);
            }
            for source in self.predecessors(block) {
                if budget.next().is_none() {
                    return found;
                }
                due.push(Reverse((steps + instructions.len(), source)));
            }
        }
        found
    }
}
