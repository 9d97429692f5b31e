//! The paths through a function that an analysis follows: all that the graph has, or only those that may run.

use std::borrow::Cow;
use std::collections::VecDeque;

use rustc_hash::FxHashMap;

use super::Graph;
use super::blocks::append_postorder;
use super::solve::{Edges, Solution, State};

/// How many nodes a search for a route visits before it gives up, which keeps many findings from taking quadratic time.
const SEARCHED_NODES: usize = 256;

/// A graph whose nodes stand for blocks. A block may have several nodes, each for some of the paths that lead to it.
pub(crate) struct Paths<'a> {
    graph: &'a Graph,
    /// `None` if the nodes are the blocks themselves.
    nodes: Option<Vec<Node>>,
    order: Cow<'a, [u32]>,
    /// The place of each node in `order`.
    places: Vec<u32>,
}

/// A block, as some of the paths come to it.
pub(super) struct Node {
    pub block: usize,
    pub is_start: bool,
    /// Whether it leads into a subroutine, or back from one.
    pub is_followed: bool,
    pub predecessors: Vec<u32>,
    pub successors: [Option<usize>; 2],
}

/// The blocks from one instruction to another, with those of the two.
pub(crate) type Route = Vec<usize>;

impl<'a> Paths<'a> {
    /// Every path that the graph has.
    pub fn all(graph: &'a Graph) -> Paths<'a> {
        Paths::new(graph, None, Cow::Borrowed(&graph.order))
    }

    pub(super) fn of_nodes(graph: &'a Graph, nodes: Vec<Node>) -> Paths<'a> {
        let (mut order, mut is_seen) = (Vec::with_capacity(nodes.len()), vec![false; nodes.len()]);
        for start in (0..nodes.len()).rev().filter(|&node| nodes[node].is_start) {
            append_postorder(&mut order, |from| {
                let candidates = from.map_or([Some(start), None], |from| nodes[from].successors);
                let node = candidates.into_iter().flatten().rfind(|&node| !is_seen[node])?;
                is_seen[node] = true;
                Some(node)
            });
        }
        order.reverse();
        Paths::new(graph, Some(nodes), order.into())
    }

    fn new(graph: &'a Graph, nodes: Option<Vec<Node>>, order: Cow<'a, [u32]>) -> Paths<'a> {
        let mut places = vec![0; nodes.as_ref().map_or(graph.blocks().len(), Vec::len)];
        order.iter().zip(0..).for_each(|(&node, place)| places[node as usize] = place);
        Paths { graph, nodes, order, places }
    }

    /// The block that a node stands for.
    #[inline]
    pub fn block(&self, node: usize) -> usize {
        self.nodes.as_ref().map_or(node, |nodes| nodes[node].block)
    }

    /// Whether a node leads into a subroutine, or back from one.
    #[inline]
    pub fn is_followed(&self, node: usize) -> bool {
        self.nodes.as_ref().is_some_and(|nodes| nodes[node].is_followed)
    }

    /// Whether a node ends in a call, and goes on as if that had returned.
    #[inline]
    pub fn skips_callee(&self, node: usize) -> bool {
        self.graph.blocks()[self.block(node)].calls() && !self.is_followed(node)
    }

    /// A block that calls a subroutine of the function itself, which the paths do not enter.
    pub fn skipped_subroutine(&self) -> Option<usize> {
        let is_skipped = |node: &&Node| !node.is_followed && self.graph.subroutine_of(node.block).is_some();
        self.nodes.as_ref()?.iter().find(is_skipped).map(|node| node.block)
    }

    /// [Solves](Solution::solve) forwards, over every node that may run. `start` is given a block, and `run` a node.
    pub fn solve<S: State>(&self, start: impl Fn(usize) -> S, run: impl FnMut(usize, &mut S)) -> Solution<S> {
        self.solve_over(self, start, run)
    }

    /// The same, as if no loop ever went round.
    pub fn solve_first_round<S: State>(
        &self,
        start: impl Fn(usize) -> S,
        run: impl FnMut(usize, &mut S),
    ) -> Solution<S> {
        self.solve_over(&WithoutLoops(self), start, run)
    }

    fn solve_over<S: State>(
        &self,
        edges: &impl Edges,
        start: impl Fn(usize) -> S,
        run: impl FnMut(usize, &mut S),
    ) -> Solution<S> {
        let mut solution = Solution::new(edges);
        solution.solve(edges, self.order.iter().map(|&node| node as usize), |node| start(self.block(node)), run);
        solution
    }

    /// A shortest route from the instruction `from` to the instruction `to` of a node, through nodes that `carry` what
    /// the first has left. `None` if it is too long to find.
    pub fn route(&self, from: usize, (node, to): (usize, usize), carries: impl Fn(usize) -> bool) -> Option<Route> {
        let first = self.graph.block_of(from);
        if first == self.block(node) && from < to {
            return Some(vec![first]);
        }
        let (mut leads_to, mut queue) = (FxHashMap::default(), VecDeque::from([node]));
        let mut budget = 0..SEARCHED_NODES;
        let mut at = 'search: loop {
            let later = queue.pop_front()?;
            for source in self.predecessors(later) {
                budget.next()?;
                if !leads_to.contains_key(&source) && carries(source) {
                    leads_to.insert(source, later);
                    queue.push_back(source);
                    if self.block(source) == first {
                        break 'search source;
                    }
                }
            }
        };
        let mut route = vec![first];
        loop {
            at = leads_to[&at];
            route.push(self.block(at));
            if at == node {
                return Some(route);
            }
        }
    }

    /// Whether each of these routes is a part of some path.
    pub fn has_all<'r>(&self, routes: impl IntoIterator<Item = &'r [usize]>) -> bool {
        let mut by_block = vec![Vec::new(); self.graph.blocks().len()];
        (0..self.nodes()).for_each(|node| by_block[self.block(node)].push(node));
        let follow = |node, block| self.successors(node).find(|&next| self.block(next) == block);
        let is_taken_from =
            |start: usize, route: &[usize]| route[1..].iter().copied().try_fold(start, follow).is_some();
        routes.into_iter().all(|route| by_block[route[0]].iter().any(|&start| is_taken_from(start, route)))
    }
}

impl Edges for Paths<'_> {
    fn nodes(&self) -> usize {
        self.places.len()
    }

    #[inline]
    fn predecessors(&self, node: usize) -> impl Iterator<Item = usize> {
        let all = self.nodes.as_ref().map_or_else(|| self.graph.sources(node), |nodes| &nodes[node].predecessors);
        all.iter().map(|&node| node as usize)
    }

    #[inline]
    fn successors(&self, node: usize) -> impl Iterator<Item = usize> {
        let of_block = || [self.graph.blocks()[node].next(), self.graph.blocks()[node].taken()];
        self.nodes.as_ref().map_or_else(of_block, |nodes| nodes[node].successors).into_iter().flatten()
    }

    fn is_start(&self, node: usize) -> bool {
        self.nodes.as_ref().map_or_else(|| self.graph.blocks()[node].is_start, |nodes| nodes[node].is_start)
    }

    fn place_of(&self, node: usize) -> usize {
        self.places[node] as usize
    }

    fn node_at(&self, place: usize) -> usize {
        self.order[place] as usize
    }
}

/// Only the edges that lead to a later place.
struct WithoutLoops<'a>(&'a Paths<'a>);

impl Edges for WithoutLoops<'_> {
    fn nodes(&self) -> usize {
        self.0.nodes()
    }

    fn predecessors(&self, node: usize) -> impl Iterator<Item = usize> {
        self.0.predecessors(node).filter(move |&source| self.place_of(source) < self.place_of(node))
    }

    fn successors(&self, node: usize) -> impl Iterator<Item = usize> {
        self.0.successors(node).filter(move |&next| self.place_of(next) > self.place_of(node))
    }

    fn is_start(&self, node: usize) -> bool {
        self.0.is_start(node)
    }

    fn place_of(&self, node: usize) -> usize {
        self.0.place_of(node)
    }

    fn node_at(&self, place: usize) -> usize {
        self.0.node_at(place)
    }
}

impl Graph {
    /// [Solves](Solution::solve) forwards, over every block that may run.
    pub(crate) fn solve<S: State>(&self, start: impl Fn(usize) -> S, run: impl FnMut(usize, &mut S)) -> Solution<S> {
        Paths::all(self).solve(start, run)
    }
}
