//! Divides instructions into blocks, joins them, and finds which can run.

use std::ops::Range;
use std::sync::OnceLock;

use wavelens_isa::{Flow, Instruction, Opcode};
use wavelens_object::Stream;
use wavelens_object::stream::pc_relative::ReturnAddresses;

use super::Graph;

/// Instructions that run in a row.
#[derive(Clone, Debug)]
pub struct Block {
    instructions: Range<u32>,
    next: Option<u32>,
    /// The block at the destination.
    taken: Option<u32>,
    pub(super) predecessors: Range<u32>,
    /// Whether it can run.
    pub reach: Reach,
    /// Whether execution comes to it other than along an edge: it is an entry of the function, the first of a
    /// subroutine within the function, or one that only an indirect jump can lead to.
    pub is_start: bool,
    /// Whether the function is entered there: at its first instruction, or where a launch that has preloaded its
    /// arguments starts.
    pub is_entry: bool,
    /// What its last instruction does.
    pub flow: Flow,
    /// Where its last instruction branches, jumps or calls to.
    pub destination: Option<Destination>,
}

/// Whether a block can run.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Reach {
    /// A path leads to it from an entry.
    Reached,
    /// No known path leads to it, but the function has an indirect jump or call.
    Perhaps,
    /// Nothing leads to it.
    Never,
}

/// Where a branch, a jump or a call goes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Destination {
    /// To the instruction with this index.
    Instruction(usize),
    /// To this address, in the middle of the instruction with this index.
    Inside(usize, u64),
    /// To this address outside the function.
    Outside(u64),
    /// Back to the caller.
    Return,
    /// To an address that is known only at run time.
    Unknown,
}

impl Block {
    /// Its instructions.
    #[inline]
    pub fn instructions(&self) -> Range<usize> {
        self.instructions.start as usize..self.instructions.end as usize
    }

    /// Its last instruction.
    pub fn last(&self) -> usize {
        self.instructions.end as usize - 1
    }

    /// The block that follows if no branch is taken, or when a call returns.
    pub fn next(&self) -> Option<usize> {
        self.next.map(|block| block as usize)
    }

    /// The block that its branch or jump leads to.
    pub fn taken(&self) -> Option<usize> {
        self.taken.filter(|_| !self.calls()).map(|block| block as usize)
    }

    /// The block within this function that it calls.
    pub fn called(&self) -> Option<usize> {
        self.taken.filter(|_| self.calls()).map(|block| block as usize)
    }

    /// [`Block::next`] and [`Block::taken`], once each.
    pub fn successors(&self) -> impl DoubleEndedIterator<Item = usize> + Clone + use<> {
        self.next().into_iter().chain(self.taken().filter(|&taken| Some(taken) != self.next()))
    }

    /// Whether it ends in a call.
    pub fn calls(&self) -> bool {
        matches!(self.flow, Flow::Call(_) | Flow::IndirectCall)
    }

    /// Whether execution can go on past its last instruction.
    pub fn falls_through(&self) -> bool {
        !matches!(self.flow, Flow::Jump(_) | Flow::IndirectJump | Flow::End)
    }
}

impl Graph {
    /// Whether a block has a call or a trap. Compilers put nothing after one that does not return.
    pub(crate) fn may_not_come_back(&self, block: &Block) -> bool {
        let is_trap = |instruction: &Instruction| instruction.opcode() == Some(Opcode::S_TRAP);
        block.calls() || self.instructions[block.instructions()].iter().any(is_trap)
    }

    /// The blocks and edges, with no operands yet.
    pub(super) fn connect(stream: &Stream, instructions: Vec<Instruction>) -> Graph {
        let (mut offsets, mut end) = (Vec::with_capacity(instructions.len() + 1), 0u32);
        let mut transfers = Vec::with_capacity(stream.transfers.len() + 1);
        for (index, instruction) in instructions.iter().enumerate() {
            offsets.push(end);
            end = end.saturating_add(instruction.size() as u32);
            match instruction.flow() {
                Flow::Next => {}
                flow => transfers.push((index, flow)),
            }
        }
        offsets.push(end);
        let mut graph = Graph {
            target: stream.function().target,
            address: stream.function().address,
            instructions,
            offsets,
            blocks: Vec::new(),
            predecessors: Vec::new(),
            order: Vec::new(),
            operands: Vec::new(),
            operand_starts: Vec::new(),
            descriptions: Vec::new(),
            has_indexed_operands: false,
            loops: OnceLock::new(),
        };
        graph.split(stream, &transfers);
        graph.link_predecessors();
        graph.explore();
        graph
    }

    pub(super) fn locate(&self, address: u64) -> Destination {
        let offset = u32::try_from(address.wrapping_sub(self.address)).ok();
        match offset.filter(|&offset| offset < self.offsets[self.instructions.len()]) {
            None => Destination::Outside(address),
            Some(offset) => match self.offsets.binary_search(&offset) {
                Ok(index) => Destination::Instruction(index),
                Err(after) => Destination::Inside(after - 1, address),
            },
        }
    }

    fn split(&mut self, stream: &Stream, transfers: &[(usize, Flow)]) {
        let return_addresses = ReturnAddresses::of(stream);
        let entries = Vec::from_iter(stream.function().entries().filter_map(|address| self.index_at(address)));
        let mut starts = [&[0, self.instructions.len()], &entries[..]].concat();
        starts.reserve(2 * transfers.len());
        let (mut exits, mut ahead) = (Vec::with_capacity(transfers.len()), stream.transfers.iter().peekable());
        for &(index, flow) in transfers.iter().filter(|(_, flow)| *flow != Flow::GetPc) {
            let transfer = ahead.next_if(|transfer| transfer.address == self.address(index));
            let destination = transfer.map(|transfer| match transfer.target {
                Some(address) => self.locate(address),
                None if return_addresses.is_return(&transfer.instruction) => Destination::Return,
                None => Destination::Unknown,
            });
            starts.push(index + 1);
            if let Some(Destination::Instruction(start)) = destination {
                starts.push(start);
            }
            exits.push((index, flow, destination));
        }
        starts.sort_unstable();
        starts.dedup();
        self.blocks.reserve(starts.len());
        self.order.reserve(starts.len());
        let mut exits = exits.into_iter().peekable();
        for (number, bounds) in starts.windows(2).enumerate() {
            let exit = exits.next_if(|&(index, ..)| index + 1 == bounds[1]);
            let (flow, destination) = exit.map_or((Flow::Next, None), |(_, flow, destination)| (flow, destination));
            let taken = match destination {
                Some(Destination::Instruction(start)) => starts.binary_search(&start).ok().map(|block| block as u32),
                _ => None,
            };
            let (instructions, reach) = (bounds[0] as u32..bounds[1] as u32, Reach::Never);
            let mut block = Block {
                instructions,
                next: None,
                taken,
                predecessors: 0..0,
                reach,
                is_start: false,
                is_entry: entries.contains(&bounds[0]),
                flow,
                destination,
            };
            block.next = (block.falls_through() && number + 2 < starts.len()).then_some(number as u32 + 1);
            self.blocks.push(block);
        }
    }

    fn link_predecessors(&mut self) {
        let mut counts = vec![0; self.blocks.len()];
        self.blocks.iter().flat_map(Block::successors).for_each(|successor| counts[successor] += 1);
        let mut total = 0;
        for (block, count) in self.blocks.iter_mut().zip(counts) {
            block.predecessors = total..total;
            total += count;
        }
        self.predecessors = vec![0; total as usize];
        for number in 0..self.blocks.len() {
            for successor in self.blocks[number].successors() {
                let filled = &mut self.blocks[successor].predecessors.end;
                self.predecessors[*filled as usize] = number as u32;
                *filled += 1;
            }
        }
    }

    fn explore(&mut self) {
        let entries = Vec::from_iter((0..self.blocks.len()).filter(|&block| self.blocks[block].is_entry));
        // The first entry last, so that it comes first in the order.
        entries.into_iter().rev().for_each(|entry| self.explore_from(entry, Reach::Reached));
        if self.order().any(|block| self.blocks[block].destination == Some(Destination::Unknown)) {
            self.explore_the_rest();
        }
        self.order.reverse();
    }

    fn explore_the_rest(&mut self) {
        for block in 0..self.blocks.len() {
            if self.blocks[block].reach == Reach::Never {
                self.explore_from(block, Reach::Perhaps);
            }
        }
    }

    /// For a part of a function, to any block of which the rest may lead.
    pub(crate) fn open_to_any_entry(&mut self) {
        self.order.reverse();
        self.explore_the_rest();
        self.order.reverse();
    }

    /// Whether nothing leads to some code that is more than padding.
    pub(crate) fn has_dead_code(&self) -> bool {
        let is_filler =
            |it: &Instruction| matches!(it.opcode(), Some(Opcode::S_NOP | Opcode::S_CODE_END | Opcode::S_ENDPGM));
        let dead = self.blocks.iter().filter(|block| block.reach == Reach::Never);
        !dead.flat_map(|block| &self.instructions[block.instructions()]).all(is_filler)
    }

    /// Takes in the blocks of these instructions, if nothing here leads to them, as ones that other code leads to.
    pub(crate) fn open_to(&mut self, entries: &[usize]) {
        self.order.reverse();
        for &entry in entries {
            let block = self.block_of(entry);
            // What lies before an entry in its block may never run.
            let reach = if self.blocks[block].instructions().start == entry { Reach::Reached } else { Reach::Perhaps };
            if self.blocks[block].reach == Reach::Never {
                self.explore_from(block, reach);
            }
        }
        self.order.reverse();
    }

    /// Adds the blocks that are new to `order`, in postorder.
    fn explore_from(&mut self, start: usize, reach: Reach) {
        let (Graph { blocks, order, .. }, mut starts) = (self, vec![start]);
        while let Some(start) = starts.pop() {
            blocks[start].is_start = true;
            let enter = |from: Option<usize>| {
                let is_new = |&block: &usize| blocks[block].reach == Reach::Never;
                // The taken edge first, so that the order follows the addresses where it can.
                let block = from.map_or(Some(start).filter(is_new), |from| blocks[from].successors().rfind(is_new))?;
                blocks[block].reach = reach;
                starts.extend(blocks[block].called());
                Some(block)
            };
            append_postorder(order, enter);
        }
    }
}

/// Walks depth first. `enter` gives a node's next successor that is new, and marks it; given `None`, the first node.
pub(super) fn append_postorder(order: &mut Vec<u32>, mut enter: impl FnMut(Option<usize>) -> Option<usize>) {
    let mut path = Vec::from_iter(enter(None));
    while let Some(&node) = path.last() {
        match enter(Some(node)) {
            Some(next) => path.push(next),
            None => order.extend(path.pop().map(|node| node as u32)),
        }
    }
}
