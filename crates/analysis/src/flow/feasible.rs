//! Which paths may run, as far as constants in SGPRs and the outcomes of earlier tests tell.
//!
//! The function is walked from its starts with the facts that are known, and a block gets a node for each set of facts
//! that it is entered with. Only facts that bear on some chosen branches are kept, so there are few. A subroutine
//! within the function gets nodes of its own for each call.

use std::collections::BTreeSet;

use rustc_hash::{FxHashMap, FxHashSet};
use wavelens_isa::{Opcode, Traits, Unit};

use super::facts::{Facts, ScalarSet, ScalarWrite};
use super::paths::{Node, Paths};
use super::solve::{Edges, Reversed, Solution, State};
use super::subroutines::{Calls, Stack};
use super::{Block, Graph, Reach};

/// A register that comes to a block with more values than this is a counter, whose value is then forgotten.
const MOST_VALUES: usize = 3;
/// Further paths into a block share one node, which knows nothing.
const MOST_NODES: usize = 16;

impl<'a> Paths<'a> {
    /// Every path that the graph has, through its own subroutines too.
    pub fn through_subroutines(graph: &'a Graph) -> Paths<'a> {
        match (0..graph.blocks().len()).any(|block| graph.subroutine_of(block).is_some()) {
            true => Paths::of_nodes(graph, Walk::through(graph, &BTreeSet::new()).nodes),
            false => Paths::all(graph),
        }
    }

    /// Those that remain when the conditions of some blocks' branches are followed. `None` if all do.
    pub fn feasible(graph: &'a Graph, branching: &BTreeSet<usize>) -> Option<Paths<'a>> {
        let walk = Walk::through(graph, branching);
        walk.has_pruned.then(|| Paths::of_nodes(graph, walk.nodes))
    }
}

impl Graph {
    /// If a block ends in a branch on scc, the value of scc with which it is taken.
    pub(crate) fn scc_if_taken(&self, block: &Block) -> Option<bool> {
        match self.instructions()[block.last()].opcode()? {
            Opcode::S_CBRANCH_SCC0 => Some(false),
            Opcode::S_CBRANCH_SCC1 => Some(true),
            _ => None,
        }
    }
}

/// The part of a function that the chosen branches depend on.
struct Slice {
    /// For each block, its writes of scalar registers, and whether each bears on those branches.
    writes: Vec<Vec<(ScalarWrite, bool)>>,
    /// For each block, the registers that bear on them when it is entered.
    needed: Solution<ScalarSet>,
}

impl State for ScalarSet {
    const IS_MONOTONE: bool = true;

    fn join(&mut self, other: &ScalarSet) {
        self.0 |= other.0;
    }

    fn is_empty(&self) -> bool {
        self.0 == 0
    }
}

/// The edges between blocks that may run, by address.
struct Blocks<'a>(&'a Graph);

impl Edges for Blocks<'_> {
    fn nodes(&self) -> usize {
        self.0.blocks().len()
    }

    fn predecessors(&self, block: usize) -> impl Iterator<Item = usize> {
        self.0.predecessors(block).filter(|&source| self.0.blocks()[source].reach != Reach::Never)
    }

    fn successors(&self, block: usize) -> impl Iterator<Item = usize> {
        self.0.blocks()[block].successors()
    }
}

impl Slice {
    fn of(graph: &Graph, branching: &BTreeSet<usize>) -> Slice {
        let of_block = |block: &Block| block.instructions().filter_map(|index| scalar_write(graph, index)).collect();
        let mut writes: Vec<Vec<(ScalarWrite, bool)>> = graph.blocks().iter().map(of_block).collect();
        let mut needed = Solution::new(&Blocks(graph));
        let run = |block: usize, needed: &mut ScalarSet| {
            if graph.blocks()[block].calls() {
                needed.0 = 0;
            }
            if branching.contains(&block) {
                needed.0 |= ScalarSet::SCC.0;
            }
            for (write, matters) in writes[block].iter_mut().rev() {
                let is_needed = write.written.meets(*needed);
                // A test of a needed register tells of its value, whichever branch it is for.
                *matters = is_needed || write.is_test() && write.read.meets(*needed);
                if is_needed {
                    needed.0 = needed.0 & !write.written.0 | write.read.0;
                }
            }
        };
        needed.solve(&Reversed(&Blocks(graph)), branching.iter().copied(), |_| ScalarSet(0), run);
        Slice { writes, needed }
    }
}

/// What an instruction does to scalar registers, if anything.
#[inline]
fn scalar_write(graph: &Graph, index: usize) -> Option<(ScalarWrite, bool)> {
    let (instruction, operands) = (&graph.instructions()[index], graph.operands(index));
    let unit = instruction.unit();
    let is_scalar = matches!(unit, Unit::Salu | Unit::Unknown);
    if !is_scalar && !operands.iter().any(|operand| operand.writes() & operand.span.is_scalar()) {
        return None;
    }
    let mut write = ScalarWrite { index, read: ScalarSet(0), written: ScalarSet(0), is_computed: unit == Unit::Salu };
    for operand in operands.iter().filter(|operand| operand.span.is_scalar()) {
        let registers = ScalarSet::of(operand.span);
        write.read.0 |= if operand.reads() && write.is_computed { registers.0 } else { 0 };
        write.written.0 |= if operand.writes() { registers.0 } else { 0 };
    }
    // scc is also a bit of a hardware register.
    if unit == Unit::Unknown || instruction.is(Traits::RELATIVE_DESTINATION | Traits::SETS_HWREG) {
        let written = if instruction.is(Traits::SETS_HWREG) { ScalarSet::SCC } else { ScalarSet(!0) };
        write = ScalarWrite { index, read: ScalarSet(0), written, is_computed: false };
    }
    Some((write, false))
}

struct Walk<'a> {
    graph: &'a Graph,
    slice: Slice,
    nodes: Vec<Node>,
    /// For each node, what is known when it is entered.
    facts: Vec<(Facts, Stack)>,
    by_block: FxHashMap<(usize, Stack), Vec<usize>>,
    calls: Calls<'a>,
    has_pruned: bool,
}

impl<'a> Walk<'a> {
    fn through(graph: &'a Graph, branching: &BTreeSet<usize>) -> Walk<'a> {
        let (slice, calls, (nodes, facts, by_block)) =
            (Slice::of(graph, branching), Calls::new(graph), Default::default());
        let mut walk = Walk { graph, slice, nodes, facts, by_block, calls, has_pruned: false };
        let (blocks, mut node) = (graph.blocks(), 0);
        let called = FxHashSet::from_iter(graph.order().filter_map(|block| blocks[block].called()));
        for block in graph.order().filter(|it| blocks[*it].is_entry || blocks[*it].is_start && !called.contains(it)) {
            walk.start(block);
        }
        while node < walk.nodes.len() {
            walk.leave(node);
            node += 1;
        }
        walk
    }

    fn start(&mut self, block: usize) {
        let node = self.enter(block, Stack::EMPTY, Facts::default());
        self.nodes[node].is_start = true;
    }

    /// The node of a block for these facts.
    fn enter(&mut self, block: usize, stack: Stack, mut facts: Facts) -> usize {
        let own = self.by_block.entry((block, stack)).or_default();
        let known = own.iter().map(|&node| &self.facts[node].0);
        facts.keep(self.slice.needed.after(block).copied().unwrap_or(ScalarSet(0)));
        facts.forget_counters(known, MOST_VALUES);
        let find = |facts: &Facts| own.iter().copied().find(|&node| self.facts[node].0 == *facts);
        if own.len() >= MOST_NODES && find(&facts).is_none() {
            facts = Facts::default();
        }
        if let Some(known) = find(&facts) {
            return known;
        }
        let node = self.nodes.len();
        self.nodes.push(Node {
            block,
            is_start: false,
            is_followed: false,
            predecessors: Vec::new(),
            successors: [None; 2],
        });
        self.facts.push((facts, stack));
        own.push(node);
        node
    }

    /// Takes a node's facts through its block, and along each edge that they allow.
    fn leave(&mut self, node: usize) {
        let (graph, number) = (self.graph, self.nodes[node].block);
        let (block, (mut facts, stack)) = (&graph.blocks()[number], self.facts[node].clone());
        for (write, matters) in &self.slice.writes[number] {
            if *matters { facts.apply(graph, write) } else { facts.forget(write.written) }
        }
        if block.calls() {
            facts = Facts::default();
        }
        if let Some((successor, stack)) = self.calls.follow(number, stack) {
            self.nodes[node].is_followed = true;
            let next = self.enter(successor, stack, Facts::default());
            return self.link(node, 0, next);
        }
        block.called().into_iter().for_each(|first| self.start(first));
        let scc_if_taken = graph.scc_if_taken(block).filter(|_| block.next() != block.taken());
        let taken = block.taken().filter(|&taken| Some(taken) != block.next());
        for (side, successor) in [block.next(), taken].into_iter().enumerate() {
            let Some(successor) = successor else { continue };
            let mut facts = facts.clone();
            if scc_if_taken.is_some_and(|scc| !facts.assume_scc(if side == 1 { scc } else { !scc })) {
                self.has_pruned = true;
                continue;
            }
            let next = self.enter(successor, stack, facts);
            self.link(node, side, next);
        }
    }

    fn link(&mut self, node: usize, side: usize, next: usize) {
        self.nodes[node].successors[side] = Some(next);
        self.nodes[next].predecessors.push(node as u32);
    }
}
