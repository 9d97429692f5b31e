//! The paths that single lanes take through a function, on or off.
//!
//! A wave runs both sides of a divergent branch, but each lane is on in only one. Following a lane's bit through exec
//! and the saved masks tells where a lane that went off comes back, and so which writes it misses.

use std::ops::Range;

use smallvec::SmallVec;
use wavelens_base::bits::ones;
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
    instructions: Range<u32>,
    /// The groups that pass through it.
    pub groups: SmallVec<[u32; 4]>,
    /// Where its groups start, when all are sorted by stretch.
    first_place: u32,
}

impl Stretch {
    #[inline]
    pub fn instructions(&self) -> Range<usize> {
        self.instructions.start as usize..self.instructions.end as usize
    }
}

/// Lanes that pass through one stretch alike.
pub(super) struct Group {
    /// The groups that they may be in next, and those that they may come from.
    pub next: SmallVec<[u32; 4]>,
    previous: Range<u32>,
    stretch: u32,
    /// Its place among the groups of that stretch.
    rank: u8,
    is_on: bool,
}

impl Group {
    #[inline]
    pub fn stretch(&self) -> usize {
        self.stretch as usize
    }

    #[inline]
    pub fn is_on(&self) -> bool {
        self.is_on
    }
}

/// The graph of groups.
#[derive(Default)]
pub(super) struct Lanes {
    pub stretches: Vec<Stretch>,
    pub groups: Vec<Group>,
    /// The first stretch of each block, then their number.
    first_stretches: Vec<u32>,
    /// What each group may come from, in turn.
    previous: Vec<u32>,
    /// The groups by stretch.
    order: Vec<u32>,
}

impl Edges for Lanes {
    fn nodes(&self) -> usize {
        self.groups.len()
    }

    #[inline]
    fn predecessors(&self, group: usize) -> impl Iterator<Item = usize> {
        let Range { start, end } = self.groups[group].previous;
        self.previous[start as usize..end as usize].iter().map(|&group| group as usize)
    }

    #[inline]
    fn successors(&self, group: usize) -> impl Iterator<Item = usize> {
        self.groups[group].next.iter().map(|&group| group as usize)
    }

    #[inline]
    fn place_of(&self, group: usize) -> usize {
        let group = &self.groups[group];
        self.stretches[group.stretch()].first_place as usize + usize::from(group.rank)
    }

    #[inline]
    fn node_at(&self, place: usize) -> usize {
        self.order[place] as usize
    }
}

impl Lanes {
    /// Past [`limits::LANE_CHANGES`], no lanes are followed.
    pub fn follow(graph: &Graph) -> Lanes {
        let mut walk = Walk::new(graph);
        if limits::LANE_CHANGES.check(walk.lanes.stretches.len() as u64).is_err() {
            return walk.lanes;
        }
        for block in graph.order() {
            let first = walk.lanes.stretches_of(block).start;
            // A branch on exec may hide a block from every lane, if nothing in the function turns lanes off.
            if graph.blocks()[block].is_start || walk.lanes.stretches[first].groups.is_empty() {
                walk.admit(first, RUNNING, Bits::ON);
                walk.due.resume_at(first);
                walk.run();
            }
        }
        let mut lanes = walk.lanes;
        lanes.link_backwards();
        lanes.order.reserve(lanes.groups.len());
        for stretch in &mut lanes.stretches {
            stretch.first_place = lanes.order.len() as u32;
            lanes.order.extend_from_slice(&stretch.groups);
        }
        lanes
    }

    fn link_backwards(&mut self) {
        let mut ends = vec![0; self.groups.len()];
        self.groups.iter().flat_map(|group| &group.next).for_each(|&next| ends[next as usize] += 1);
        let mut total = 0;
        for (group, end) in self.groups.iter_mut().zip(&mut ends) {
            group.previous = total..total + *end;
            (*end, total) = (total, group.previous.end);
        }
        self.previous = vec![0; total as usize];
        for (group, number) in self.groups.iter().zip(0..) {
            for &next in &group.next {
                self.previous[ends[next as usize] as usize] = number;
                ends[next as usize] += 1;
            }
        }
    }

    /// The stretch that holds an instruction.
    pub fn stretch_of(&self, instruction: usize) -> usize {
        self.stretches.partition_point(|stretch| stretch.instructions().end <= instruction)
    }

    /// The stretches of a block.
    #[inline]
    pub fn stretches_of(&self, block: usize) -> Range<usize> {
        self.first_stretches[block] as usize..self.first_stretches[block + 1] as usize
    }

    /// The groups that pass through a stretch.
    pub fn groups_in(&self, stretch: usize) -> impl Iterator<Item = usize> {
        self.stretches[stretch].groups.iter().map(|&group| group as usize)
    }
}

/// What the walk knows of a stretch.
struct Passage {
    /// Its writes to masks.
    steps: Range<u32>,
    /// The stretches that lanes go to next, if they are off and if they are on.
    onward: [[Option<u32>; 2]; 2],
    ends_block: bool,
    /// A bit for each of its groups whose bits have changed since the walk last took it through.
    due: u64,
}

/// What the walk knows of a group.
#[derive(Clone, Copy)]
struct Members {
    bits: Bits,
    /// The stretch at whose end they went off.
    went_off: u32,
}

/// Finds the groups and the edges between them, which makes the graph that the solver then runs on.
struct Walk {
    lanes: Lanes,
    passages: Vec<Passage>,
    members: Vec<Members>,
    steps: Vec<MaskWrite>,
    /// How many groups a stretch tells apart.
    room: usize,
    /// The stretches that have a group that is due.
    due: Worklist,
}

impl Walk {
    /// Divides the blocks into stretches, which have no groups yet.
    fn new(graph: &Graph) -> Walk {
        let (mut lanes, blocks) = (Lanes::default(), graph.blocks().len());
        let (mut passages, mut steps) = (Vec::with_capacity(2 * blocks), Vec::with_capacity(4 * blocks));
        lanes.stretches.reserve(2 * blocks);
        lanes.first_stretches.reserve(blocks + 1);
        for block in graph.blocks() {
            lanes.first_stretches.push(passages.len() as u32);
            let (mut start, mut first_step) = (block.instructions().start, steps.len());
            for index in block.instructions() {
                if !MaskWrite::append(graph, index, &mut steps, first_step) && index != block.last() {
                    continue;
                }
                let instructions = start as u32..index as u32 + 1;
                lanes.stretches.push(Stretch { instructions, groups: SmallVec::new(), first_place: 0 });
                passages.push(Passage {
                    steps: first_step as u32..steps.len() as u32,
                    onward: [[Some(lanes.stretches.len() as u32), None]; 2],
                    ends_block: index == block.last(),
                    due: 0,
                });
                (start, first_step) = (index + 1, steps.len());
            }
        }
        lanes.first_stretches.push(passages.len() as u32);
        for (number, block) in graph.blocks().iter().enumerate() {
            let any = [block.next(), block.taken().or(block.called())];
            let when_on = match graph.instructions()[block.last()].opcode() {
                Some(Opcode::S_CBRANCH_EXECZ) => [block.next(), None],
                Some(Opcode::S_CBRANCH_EXECNZ) => [block.taken(), None],
                _ => any,
            };
            passages[lanes.stretches_of(number).end - 1].onward =
                [any, when_on].map(|blocks| blocks.map(|block| Some(lanes.first_stretches[block?])));
        }
        let (room, due) = ((ALL_GROUPS / passages.len().max(1)).min(GROUPS), Worklist::new(passages.len()));
        lanes.groups.reserve(4 * passages.len());
        Walk { members: Vec::with_capacity(4 * passages.len()), lanes, passages, steps, room, due }
    }

    fn run(&mut self) {
        while let Some(stretch) = self.due.pop() {
            while let Some(rank) = ones(self.passages[stretch].due).next() {
                self.passages[stretch].due &= !(1 << rank);
                self.take_through(stretch, self.lanes.stretches[stretch].groups[rank] as usize);
            }
        }
    }

    #[inline]
    fn take_through(&mut self, stretch: usize, group: usize) {
        let (before, Range { start, end }) = (self.members[group], self.passages[stretch].steps.clone());
        let (bits, other) = before.bits.after(&self.steps[start as usize..end as usize]);
        self.pass_on(stretch, group, before, bits);
        if let Some(bits) = other {
            self.pass_on(stretch, group, before, bits);
        }
    }

    /// Hands some lanes of a group, with the bits that a stretch leaves them, to the stretches after it.
    #[inline(always)]
    fn pass_on(&mut self, stretch: usize, group: usize, before: Members, bits: Bits) {
        // Lanes that have just come back stay apart until exec changes again: an `else` turns the others off.
        let went_off = match (before.bits.is_on(), bits.is_on()) {
            (true, false) => stretch as u32,
            (was_on, true) if was_on || self.passages[stretch].ends_block => RUNNING,
            _ => before.went_off,
        };
        for way in 0..2 {
            let Some(onward) = self.passages[stretch].onward[usize::from(bits.is_on())][way] else { continue };
            let next = self.admit(onward as usize, went_off, bits);
            if !self.lanes.groups[group].next.contains(&next) {
                self.lanes.groups[group].next.push(next);
            }
        }
    }

    /// Adds lanes to their group in a stretch, and gives that group.
    #[inline]
    fn admit(&mut self, stretch: usize, went_off: u32, bits: Bits) -> u32 {
        let (present, members) = (&mut self.lanes.stretches[stretch].groups, &mut self.members);
        let find = |went_off| {
            let is_theirs = |it: &Members| it.went_off == went_off && it.bits.is_on() == bits.is_on();
            present.iter().position(|&group| is_theirs(&members[group as usize]))
        };
        let (went_off, found) = match find(went_off) {
            None if present.len() >= self.room && went_off != RUNNING => (MERGED, find(MERGED)),
            found => (went_off, found),
        };
        let rank = found.unwrap_or(present.len());
        if found.is_none() {
            present.push(members.len() as u32);
            members.push(Members { bits, went_off });
            let (next, stretch, rank) = (SmallVec::new(), stretch as u32, rank as u8);
            self.lanes.groups.push(Group { next, previous: 0..0, stretch, rank, is_on: bits.is_on() });
        }
        let known = &mut members[present[rank] as usize].bits;
        if std::mem::replace(known, known.common(bits)) != *known || found.is_none() {
            self.passages[stretch].due |= 1 << rank;
            self.due.insert(stretch);
        }
        present[rank]
    }
}
