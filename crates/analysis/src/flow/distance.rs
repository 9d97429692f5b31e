//! How far apart two instructions are.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use smallvec::SmallVec;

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
        let mut missing = SmallVec::<[_; 8]>::from_iter(
            (0..from.len()).filter(|&at| found[at].is_none()).map(|at| (self.block_of(from[at]), at)),
        );
        if missing.is_empty() {
            return found;
        }
        missing.sort_unstable();
        // Each block goes with the steps from its end, in one number that is quick to compare.
        let place = |steps: usize, block: usize| (steps as u64) << 32 | block as u64;
        let mut due = BinaryHeap::with_capacity(32);
        due.extend(self.predecessors(last).take(SEARCHED_EDGES).map(|block| Reverse(place(to - start, block))));
        let (mut seen, mut budget, mut left) = (SmallVec::<[u32; 64]>::new(), 0..SEARCHED_EDGES, missing.len());
        while let Some(Reverse(next)) = due.pop().filter(|_| left > 0) {
            let (steps, block) = ((next >> 32) as usize, next as u32 as usize);
            if seen.contains(&(block as u32)) {
                continue;
            }
            seen.push(block as u32);
            let instructions = self.blocks()[block].instructions();
            let here = missing[missing.partition_point(|&(other, _)| other < block)..].iter();
            for &(_, at) in here.take_while(|&&(other, _)| other == block) {
                (found[at], left) = (Some(steps + instructions.end - from[at]), left - 1);
            }
            for source in self.predecessors(block) {
                if budget.next().is_none() {
                    return found;
                }
                due.push(Reverse(place(steps + instructions.len(), source)));
            }
        }
        found
    }
}
