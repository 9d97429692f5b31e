//! Data flow to a fixed point, forwards or backwards, over any graph.

use rustc_hash::FxHashMap;

use super::worklist::Worklist;

/// How many kept states a new one may share with. The arms of a branch and their join differ, but each is like the last
/// of its kind.
pub(crate) const RECENT: usize = 4;

/// What is known at one point of the code.
pub(crate) trait State: Clone + PartialEq {
    /// Whether a node that takes in more never gives out less. If it may, the solver sees to it that the state at the
    /// head of a loop only grows.
    const IS_MONOTONE: bool = false;

    /// Takes in what holds on another path.
    fn join(&mut self, other: &Self);

    /// Whether it adds nothing to any state that it joins, so that it need not be handed on.
    fn is_empty(&self) -> bool {
        false
    }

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

/// A graph that states flow through. Its nodes are numbered from 0.
pub(crate) trait Edges {
    /// How many nodes it has.
    fn nodes(&self) -> usize;

    fn predecessors(&self, node: usize) -> impl Iterator<Item = usize>;

    fn successors(&self, node: usize) -> impl Iterator<Item = usize>;

    /// Whether control also comes to a node other than along an edge.
    fn is_start(&self, _node: usize) -> bool {
        false
    }

    /// A node's place in an order in which few edges lead back.
    fn place_of(&self, node: usize) -> usize {
        node
    }

    /// The inverse of [`Edges::place_of`].
    fn node_at(&self, place: usize) -> usize {
        place
    }
}

/// A graph with its edges turned round, for an analysis that runs backwards.
pub(crate) struct Reversed<'a, E>(pub &'a E);

impl<E: Edges> Edges for Reversed<'_, E> {
    fn nodes(&self) -> usize {
        self.0.nodes()
    }

    fn predecessors(&self, node: usize) -> impl Iterator<Item = usize> {
        self.0.successors(node)
    }

    fn successors(&self, node: usize) -> impl Iterator<Item = usize> {
        self.0.predecessors(node)
    }

    fn place_of(&self, node: usize) -> usize {
        self.nodes() - 1 - self.0.place_of(node)
    }

    fn node_at(&self, place: usize) -> usize {
        self.0.node_at(self.nodes() - 1 - place)
    }
}

/// The state that each node gives out.
pub(crate) struct Solution<S> {
    exits: Vec<Option<S>>,
    /// The nodes that have one.
    reached: Vec<u32>,
    due: Worklist,
}

impl<S: State> Solution<S> {
    /// One in which no node has a state yet.
    pub fn new(edges: &impl Edges) -> Solution<S> {
        Solution { exits: vec![None; edges.nodes()], reached: Vec::new(), due: Worklist::new(edges.nodes()) }
    }

    /// Calls `run` to take a state through a node: first for each of the `seeds`, then for the nodes after one whose
    /// state has changed, until none changes. The last call for a node has its final state.
    ///
    /// `start` gives the state of a node that [is a start](Edges::is_start), or that no state has come to.
    pub fn solve(
        &mut self,
        edges: &impl Edges,
        seeds: impl Iterator<Item = usize>,
        start: impl Fn(usize) -> S,
        mut run: impl FnMut(usize, &mut S),
    ) {
        let Solution { exits, reached, due } = self;
        let places = seeds.map(|node| edges.place_of(node));
        let lowest = places.inspect(|&place| due.insert(place)).min();
        due.resume_at(lowest.unwrap_or(0));
        let mut heads: FxHashMap<usize, S> = FxHashMap::default();
        let mut recent = [0; RECENT];
        while let Some(place) = due.pop() {
            let node = edges.node_at(place);
            let mut sources = edges.predecessors(node).filter_map(|source| exits[source].as_ref());
            let first = if edges.is_start(node) { None } else { sources.next().cloned() };
            let mut state = first.unwrap_or_else(|| start(node));
            if sources.map(|source| state.join(source)).count() > 0 {
                state.settle();
            }
            if !S::IS_MONOTONE && edges.predecessors(node).any(|source| edges.place_of(source) >= place) {
                if let Some(before) = heads.get(&node) {
                    state.join(before);
                    state.settle();
                    if state == *before {
                        continue;
                    }
                }
                let mut head = state.clone();
                head.share(recent.map(|node| exits[node].as_ref()));
                heads.insert(node, head);
            }
            run(node, &mut state);
            state.settle();
            if exits[node].as_ref().map_or(state.is_empty(), |known| *known == state) {
                continue;
            }
            state.share(recent.map(|node| exits[node].as_ref()));
            if exits[node].replace(state).is_none() {
                reached.push(node as u32);
            }
            recent[place % RECENT] = node;
            edges.successors(node).for_each(|successor| due.insert(edges.place_of(successor)));
        }
    }

    /// Forgets every state, in time that goes with the nodes that had one.
    pub fn clear(&mut self) {
        self.reached.drain(..).for_each(|node| self.exits[node as usize] = None);
    }
}

impl<S> Solution<S> {
    /// The state that a node gives out; `None` if it never ran, or if that state is empty.
    pub fn after(&self, node: usize) -> Option<&S> {
        self.exits[node].as_ref()
    }
}
