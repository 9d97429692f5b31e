//! The paths that single lanes take through a function, on or off.
//!
//! A wave runs both sides of a divergent branch, but each lane is on in only one. Following a lane's bit through exec
//! and the saved masks tells where a lane that went off comes back, and so which writes it misses.

use std::ops::Range;

use wavelens_base::limits;
use wavelens_isa::Opcode;

use super::masks::{Bits, MaskWrite};
use crate::flow::{Edges, Graph, Worklist};

/// How many groups of lanes are told apart in one stretch. Further ones are merged, which can only lengthen lives.
const GROUPS: usize = 32;
/// In a function with very many stretches, each has fewer, so that there are about this many in all.
const ALL_GROUPS: usize = 1 << 19;
/// In place of the stretch at whose end a group went off: for lanes that are simply on, and for merged groups.
const RUNNING: u32 = u32::MAX;
const MERGED: u32 = u32::MAX - 1;

/// Instructions of one block, of which only the last may write exec.
pub(super) struct Stretch {
    pub instructions: Range<usize>,
    pub block: usize,
    /// The groups that pass through it.
    pub groups: Vec<usize>,
    steps: Range<usize>,
}

/// Lanes that pass through one stretch alike.
pub(super) struct Group {
    pub stretch: usize,
    /// The groups that they may be in next, and those that they may come from.
    pub next: Vec<usize>,
    previous: Vec<usize>,
    went_off: u32,
    bits: Bits,
    /// Whether its bits have changed since the walk last took it through its stretch.
    is_due: bool,
    /// Its place among all groups, when they are sorted by stretch.
    place: u32,
}

impl Group {
    #[inline]
    pub fn is_on(&self) -> bool {
        self.bits.is_on()
    }
}

/// The graph of groups.
pub(super) struct Lanes {
    pub stretches: Vec<Stretch>,
    pub groups: Vec<Group>,
    /// The groups by stretch.
    order: Vec<u32>,
}

impl Edges for Lanes {
    fn nodes(&self) -> usize {
        self.groups.len()
    }

    fn predecessors(&self, group: usize) -> impl Iterator<Item = usize> {
        self.groups[group].previous.iter().copied()
    }

    fn successors(&self, group: usize) -> impl Iterator<Item = usize> {
        self.groups[group].next.iter().copied()
    }

    fn place_of(&self, group: usize) -> usize {
        self.groups[group].place as usize
    }

    fn node_at(&self, place: usize) -> usize {
        self.order[place] as usize
    }
}

impl Lanes {
    /// Past [`limits::LANE_CHANGES`], no lanes are followed.
    pub fn follow(graph: &Graph) -> Lanes {
        let (mut stretches, mut steps, mut first_stretches) = (Vec::new(), Vec::new(), Vec::new());
        for (block, instructions) in graph.blocks().iter().map(|block| block.instructions()).enumerate() {
            first_stretches.push(stretches.len());
            let (mut start, mut first_step) = (instructions.start, steps.len());
            for index in instructions.clone() {
                if MaskWrite::append(graph, index, &mut steps) || index + 1 == instructions.end {
                    let (instructions, own_steps) = (start..index + 1, first_step..steps.len());
                    stretches.push(Stretch { instructions, block, groups: Vec::new(), steps: own_steps });
                    (start, first_step) = (index + 1, steps.len());
                }
            }
        }
        let (count, lanes) = (stretches.len(), Lanes { stretches, groups: Vec::new(), order: Vec::new() });
        if limits::LANE_CHANGES.check(count as u64).is_err() {
            return lanes;
        }
        let mut walk = Walk { room: (ALL_GROUPS / count.max(1)).min(GROUPS), lanes, due: Worklist::new(count) };
        for block in graph.order() {
            // A branch on exec may hide a block from every lane, if nothing in the function turns lanes off.
            if graph.blocks()[block].is_start || walk.lanes.stretches[first_stretches[block]].groups.is_empty() {
                walk.admit(first_stretches[block], RUNNING, Bits::ON);
                walk.due.resume_at(first_stretches[block]);
                walk.run(graph, &steps, &first_stretches);
            }
        }
        let mut lanes = walk.lanes;
        for group in 0..lanes.groups.len() {
            for place in 0..lanes.groups[group].next.len() {
                let next = lanes.groups[group].next[place];
                lanes.groups[next].previous.push(group);
            }
        }
        lanes.order = lanes.stretches.iter().flat_map(|stretch| &stretch.groups).map(|&group| group as u32).collect();
        lanes.order.iter().zip(0..).for_each(|(&group, place)| lanes.groups[group as usize].place = place);
        lanes
    }

    /// The stretch that holds an instruction.
    pub fn stretch_of(&self, instruction: usize) -> usize {
        self.stretches.partition_point(|stretch| stretch.instructions.end <= instruction)
    }
}

/// Finds the groups and the edges between them, which makes the graph that the solver then runs on.
struct Walk {
    lanes: Lanes,
    /// How many groups a stretch tells apart.
    room: usize,
    /// The stretches that have a group that is due.
    due: Worklist,
}

impl Walk {
    /// A group that is due, after its stretch.
    fn next_due(&mut self) -> Option<(usize, usize)> {
        let Lanes { stretches, groups, .. } = &mut self.lanes;
        let place = self.due.pop()?;
        let mut due = stretches[place].groups.iter().copied().filter(|&group| groups[group].is_due);
        let group = due.next()?;
        if due.next().is_some() {
            self.due.insert(place);
            self.due.resume_at(place);
        }
        groups[group].is_due = false;
        Some((place, group))
    }

    fn run(&mut self, graph: &Graph, steps: &[MaskWrite], first_stretches: &[usize]) {
        while let Some((place, group)) = self.next_due() {
            let (Group { went_off, bits, .. }, stretch) = (&self.lanes.groups[group], &self.lanes.stretches[place]);
            let (went_off, was_on, block) = (*went_off, bits.is_on(), &graph.blocks()[stretch.block]);
            let ends_block = stretch.instructions.end == block.instructions().end;
            for bits in bits.after(&steps[stretch.steps.clone()]) {
                // Lanes that have just come back stay apart until exec changes again: an `else` turns the others off.
                let went_off = match (was_on, bits.is_on()) {
                    (true, false) => place as u32,
                    (_, true) if was_on || ends_block => RUNNING,
                    _ => went_off,
                };
                let last = graph.instructions()[block.last()].opcode();
                let blocks = match last.filter(|_| bits.is_on()) {
                    Some(Opcode::S_CBRANCH_EXECZ) => [block.next(), None],
                    Some(Opcode::S_CBRANCH_EXECNZ) => [block.taken(), None],
                    _ => [block.next(), block.taken().or(block.called())],
                };
                let onward = blocks.map(|block| block.map(|block| first_stretches[block]));
                for stretch in if ends_block { onward } else { [Some(place + 1), None] }.into_iter().flatten() {
                    let next = self.admit(stretch, went_off, bits);
                    if !self.lanes.groups[group].next.contains(&next) {
                        self.lanes.groups[group].next.push(next);
                    }
                }
            }
        }
    }

    /// Adds lanes to their group in a stretch.
    fn admit(&mut self, stretch: usize, went_off: u32, bits: Bits) -> usize {
        let Lanes { stretches, groups, .. } = &mut self.lanes;
        let present = &mut stretches[stretch].groups;
        let find = |went_off| {
            let is_theirs = |group: &Group| group.went_off == went_off && group.is_on() == bits.is_on();
            present.iter().copied().find(|&group| is_theirs(&groups[group]))
        };
        let is_full = present.len() >= self.room && went_off != RUNNING && find(went_off).is_none();
        let went_off = if is_full { MERGED } else { went_off };
        if let Some(group) = find(went_off) {
            let common = groups[group].bits.common(bits);
            if std::mem::replace(&mut groups[group].bits, common) != common {
                groups[group].is_due = true;
                self.due.insert(stretch);
            }
            return group;
        }
        let group = groups.len();
        groups.push(Group { stretch, next: Vec::new(), previous: Vec::new(), went_off, bits, is_due: true, place: 0 });
        present.push(group);
        self.due.insert(stretch);
        group
    }
}
