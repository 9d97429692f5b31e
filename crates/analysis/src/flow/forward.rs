//! Data flow over the blocks of a function, and the paths that its solution shows.

use std::collections::VecDeque;

use rustc_hash::FxHashMap;

use super::Graph;
use super::solve::{Edges, Solution, State};

/// How many blocks a search for a path visits before it gives up, which keeps many findings from taking quadratic time.
const SEARCHED_BLOCKS: usize = 256;

/// The blocks of a graph, with the place of each in [`Graph::order`].
struct Blocks<'a> {
    graph: &'a Graph,
    places: Vec<u32>,
}

impl Edges for Blocks<'_> {
    fn nodes(&self) -> usize {
        self.places.len()
    }

    fn predecessors(&self, block: usize) -> impl Iterator<Item = usize> {
        self.graph.predecessors(block)
    }

    fn successors(&self, block: usize) -> impl Iterator<Item = usize> {
        self.graph.blocks()[block].successors()
    }

    fn is_start(&self, block: usize) -> bool {
        self.graph.blocks()[block].is_start
    }

    fn place_of(&self, block: usize) -> usize {
        self.places[block] as usize
    }

    fn node_at(&self, place: usize) -> usize {
        self.graph.order[place] as usize
    }
}

impl Graph {
    /// [Solves](Solution::solve) forwards, over every block that may run.
    pub(crate) fn solve<S: State>(&self, start: impl Fn(usize) -> S, run: impl FnMut(usize, &mut S)) -> Solution<S> {
        let mut blocks = Blocks { graph: self, places: vec![0; self.blocks().len()] };
        self.order().zip(0..).for_each(|(block, place)| blocks.places[block] = place);
        let mut solution = Solution::new(&blocks);
        solution.solve(&blocks, self.order(), start, run);
        solution
    }
}

impl<S> Solution<S> {
    /// The branches that are taken on a shortest way from one instruction to another, through blocks whose final state
    /// `carries` what the first instruction left. `None` if the way is too long to find.
    pub fn branches_between(
        &self,
        graph: &Graph,
        from: usize,
        to: usize,
        carries: impl Fn(&S) -> bool,
    ) -> Option<Vec<usize>> {
        let (first, last) = (graph.block_of(from), graph.block_of(to));
        if first == last && from < to {
            return Some(Vec::new());
        }
        let (mut leads_to, mut queue) = (FxHashMap::default(), VecDeque::from([last]));
        let mut budget = 0..SEARCHED_BLOCKS;
        while !leads_to.contains_key(&first) {
            let block = queue.pop_front()?;
            for source in graph.predecessors(block) {
                budget.next()?;
                if !leads_to.contains_key(&source) && self.after(source).is_some_and(&carries) {
                    leads_to.insert(source, block);
                    queue.push_back(source);
                }
            }
        }
        let (mut branches, mut block) = (Vec::new(), first);
        loop {
            let next = leads_to[&block];
            if graph.blocks()[block].next() != Some(next) {
                branches.push(graph.blocks()[block].last());
            }
            if next == last {
                return Some(branches);
            }
            block = next;
        }
    }
}
