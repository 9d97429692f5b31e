//! Forward data flow, to a fixed point.

use std::collections::VecDeque;

use rustc_hash::FxHashMap;

use super::Graph;

/// How many blocks a search for a path visits before it gives up, which keeps many findings from taking quadratic time.
const SEARCHED_BLOCKS: usize = 256;

/// How many kept states a new one may share with. The arms of a branch and their join differ, but each is like the last
/// of its kind.
pub(crate) const RECENT: usize = 4;

/// What is known at one point of the code.
pub(crate) trait State: Clone + PartialEq {
    /// Takes in what holds on another path.
    fn join(&mut self, other: &Self);

    /// Brings it to the one form in which equal states compare equal.
    fn settle(&mut self) {}

    /// Makes a settled state cheap to keep, given those that were kept last.
    fn share(&mut self, _recent: [Option<&Self>; RECENT]) {}
}

impl State for u64 {
    fn join(&mut self, other: &u64) {
        *self |= other;
    }
}

/// The state at the end of each block that may run.
pub(crate) struct Solution<S> {
    exits: Vec<Option<S>>,
}

impl Graph {
    /// Calls `run` to take a state through a block, until no state changes. The last call for a block has its final
    /// state. `start` gives the state of a block that [is a start](super::Block::is_start).
    ///
    /// `run` need not be monotone, since the state at the head of a loop only grows.
    pub(crate) fn solve<S: State>(
        &self,
        start: impl Fn(usize) -> S,
        mut run: impl FnMut(usize, &mut S),
    ) -> Solution<S> {
        let mut rank = vec![0; self.blocks.len()];
        self.order().enumerate().for_each(|(place, block)| rank[block] = place);
        let mut exits: Vec<Option<S>> = vec![None; self.blocks.len()];
        let mut heads: FxHashMap<usize, S> = FxHashMap::default();
        let (mut due, mut recent) = (Due::all(self.order.len()), [0; RECENT]);
        while let Some(place) = due.next() {
            let block = self.order[place] as usize;
            let mut sources = self.predecessors(block).filter_map(|source| exits[source].as_ref());
            let first = if self.blocks[block].is_start { None } else { sources.next().cloned() };
            let mut state = first.unwrap_or_else(|| start(block));
            if sources.map(|source| state.join(source)).count() > 0 {
                state.settle();
            }
            if self.predecessors(block).any(|source| rank[source] >= place) {
                if let Some(before) = heads.get(&block) {
                    state.join(before);
                    state.settle();
                    if state == *before {
                        continue;
                    }
                }
                let mut head = state.clone();
                head.share(recent.map(|block| exits[block].as_ref()));
                heads.insert(block, head);
            }
            run(block, &mut state);
            state.settle();
            if exits[block].as_ref() != Some(&state) {
                state.share(recent.map(|block| exits[block].as_ref()));
                (exits[block], recent[place % RECENT]) = (Some(state), block);
                self.blocks[block].successors().for_each(|successor| due.insert(rank[successor]));
            }
        }
        Solution { exits }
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
                if !leads_to.contains_key(&source) && self.exits[source].as_ref().is_some_and(&carries) {
                    leads_to.insert(source, block);
                    queue.push_back(source);
                }
            }
        }
        let (mut branches, mut block) = (Vec::new(), first);
        loop {
            let next = leads_to[&block];
            if graph.blocks[block].next() != Some(next) {
                branches.push(graph.blocks[block].last());
            }
            if next == last {
                return Some(branches);
            }
            block = next;
        }
    }
}

/// The places in the order whose blocks must run, given out in sweeps.
struct Due {
    words: Vec<u64>,
    count: usize,
    cursor: usize,
}

impl Due {
    fn all(places: usize) -> Due {
        let mut due = Due { words: vec![0; places / 64 + 1], count: 0, cursor: 0 };
        (0..places).for_each(|place| due.insert(place));
        due
    }

    fn insert(&mut self, place: usize) {
        self.count += usize::from(self.words[place / 64] >> (place % 64) & 1 == 0);
        self.words[place / 64] |= 1 << (place % 64);
    }

    fn next(&mut self) -> Option<usize> {
        self.count = self.count.checked_sub(1)?;
        loop {
            let ahead = self.words[self.cursor / 64] >> (self.cursor % 64);
            if ahead != 0 {
                let place = self.cursor + ahead.trailing_zeros() as usize;
                self.words[place / 64] &= !(1 << (place % 64));
                self.cursor = place + 1;
                return Some(place);
            }
            self.cursor = (self.cursor / 64 + 1) % self.words.len() * 64;
        }
    }
}
