//! What a reader needs to know of the route between the two instructions of a finding.

use rustc_hash::FxHashSet;

use crate::flow::Graph;

/// How many blocks are searched for where the other side of a branch leads.
const SEARCHED_BLOCKS: usize = 64;

/// The way from one instruction to another. By default, one that is not known.
#[derive(Default)]
pub(super) struct Way {
    /// How many instructions come after the first, up to and with the second.
    pub distance: Option<usize>,
    /// The branches that matter, in order, each with whether it is taken. One that is not taken matters if its other
    /// side joins the way further on, and not if that leaves for good or goes round a loop.
    pub branches: Vec<(usize, bool)>,
}

impl Way {
    /// `route` has the blocks from that of `first` to that of `second`.
    pub fn new(graph: &Graph, route: &[usize], first: usize, second: usize) -> Way {
        let range = |block: usize| graph.blocks()[block].instructions();
        let all: usize = route.iter().map(|&block| range(block).len()).sum();
        let outside = (first - range(graph.block_of(first)).start) + (range(graph.block_of(second)).end - second);
        let branch_before = |place: usize| {
            let (block, (behind, ahead)) = (&graph.blocks()[route[place - 1]], route.split_at(place));
            let is_taken = block.next() != Some(ahead[0]);
            let has_other_way = |other: usize| other != ahead[0] && joins(graph, other, behind, ahead);
            (is_taken || block.taken().is_some_and(has_other_way)).then_some((block.last(), is_taken))
        };
        Way { distance: all.checked_sub(outside), branches: (1..route.len()).filter_map(branch_before).collect() }
    }

    pub fn taken_branches(&self) -> Vec<usize> {
        self.branches.iter().filter(|branch| branch.1).map(|branch| branch.0).collect()
    }
}

/// Whether a block may lead to one of those `ahead` without passing one of those `behind`.
fn joins(graph: &Graph, start: usize, behind: &[usize], ahead: &[usize]) -> bool {
    let (mut seen, mut waiting) = (FxHashSet::default(), vec![start]);
    while let Some(block) = waiting.pop() {
        if ahead.contains(&block) || seen.len() == SEARCHED_BLOCKS {
            return true;
        }
        if !behind.contains(&block) && seen.insert(block) {
            waiting.extend(graph.blocks()[block].successors());
        }
    }
    false
}
