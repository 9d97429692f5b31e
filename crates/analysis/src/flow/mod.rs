//! The control flow of a function: its blocks and loops, and what each instruction reads and writes.
//!
//! Instructions and blocks go by their index, in the order of their addresses.

mod blocks;
mod description;
mod distance;
mod facts;
mod feasible;
mod list;
mod loops;
mod modes;
mod operand;
mod paths;
mod recent;
mod solve;
mod subroutines;
mod worklist;

use std::ops::Range;
use std::sync::OnceLock;

pub use blocks::{Block, Destination, Reach};
pub(crate) use description::{Description, topic};
pub use description::{Kind, skips_lanes};
pub(crate) use list::List;
pub use loops::{Loop, Loops};
pub use operand::Operand;
pub(crate) use operand::RegisterSpan;
pub use operand::bank;
pub(crate) use paths::{Paths, Route};
pub(crate) use recent::{Derived, Remembered};
pub(crate) use solve::{Edges, RECENT, Reversed, Solution, State};
pub(crate) use wavelens_meaning::HardwareRegister;
pub(crate) use worklist::Worklist;

use wavelens_base::recent::LEAD;
use wavelens_isa::{File, Instruction, Target};
use wavelens_object::{Function, Stream};

/// The control flow graph of one function.
#[derive(Clone, Debug)]
pub struct Graph {
    target: Target,
    address: u64,
    instructions: Vec<Instruction>,
    /// Of each instruction, then of the end.
    offsets: Vec<u32>,
    blocks: Vec<Block>,
    /// The predecessors of each block in turn.
    predecessors: Vec<u32>,
    order: Vec<u32>,
    operands: Vec<Operand>,
    /// Where each instruction's operands start, then where they end.
    operand_starts: Vec<u32>,
    descriptions: Vec<Description>,
    has_indexed_operands: bool,
    loops: OnceLock<Loops>,
}

impl Graph {
    /// The graph of a function of a code object.
    pub fn of(function: &Function) -> Graph {
        let (stream, instructions) = Stream::with_instructions(function);
        Graph::connect(&stream, instructions).with_operands()
    }

    /// The graph of instructions that follow each other from address 0.
    pub fn of_instructions(target: Target, instructions: impl IntoIterator<Item = Instruction>) -> Graph {
        let instructions = Vec::from_iter(instructions);
        let code = Vec::from_iter(instructions.iter().flat_map(Instruction::words).flat_map(|word| word.to_le_bytes()));
        Graph::connect(&Stream::swept(&Function::bare(target, 0, code.into())), instructions).with_operands()
    }

    /// What the code is for.
    #[inline]
    pub fn target(&self) -> Target {
        self.target
    }

    /// Every instruction, reachable or not.
    #[inline]
    pub fn instructions(&self) -> &[Instruction] {
        &self.instructions
    }

    /// The address of an instruction. One past the last instruction gives the address of the end.
    #[inline]
    pub fn address(&self, instruction: usize) -> u64 {
        self.address.wrapping_add(self.offsets[instruction].into())
    }

    /// The instruction that starts at an address.
    pub fn index_at(&self, address: u64) -> Option<usize> {
        match self.locate(address) {
            Destination::Instruction(index) => Some(index),
            _ => None,
        }
    }

    /// What an instruction reads and writes, with the top bits that `s_set_vgpr_msb` gives to its VGPRs.
    #[inline]
    pub fn operands(&self, instruction: usize) -> &[Operand] {
        &self.operands[self.operand_starts[instruction] as usize..self.operand_starts[instruction + 1] as usize]
    }

    /// For each [`File`], the first of some instructions to name its highest numbered register, with that operand. Only
    /// operands that `counts` accepts are looked at.
    #[doc(hidden)]
    pub fn highest_uses(
        &self,
        stretches: impl Iterator<Item = Range<usize>>,
        counts: impl Fn(&Operand) -> bool,
    ) -> [Option<(usize, Operand)>; 3] {
        let numbered = self.target.processor.sgpr_count() as usize;
        let (mut highest, mut ends) = ([None; 3], [0; 3]);
        // By `banks`, how far operands have reached so far. Nearly all stop at this one comparison.
        let is_special = |banks: u8| banks != 0 && banks & (bank::SGPR | bank::VECTOR) == 0;
        let mut reached: [u16; 256] = std::array::from_fn(|banks| if is_special(banks as u8) { u16::MAX } else { 0 });
        for stretch in stretches {
            let all = self.operand_starts[stretch.start] as usize..self.operand_starts[stretch.end] as usize;
            for (at, operand) in all.clone().zip(&self.operands[all]) {
                let reached = &mut reached[usize::from(operand.banks)];
                if operand.span.halves().end <= usize::from(*reached) {
                    continue;
                }
                let (end, file) = (operand.span.numbers().end, operand.span.file());
                if (file != File::Scalar || end <= numbered) && counts(operand) {
                    *reached = if operand.is_indexed() { 0 } else { operand.span.halves().end as u16 };
                    if end > ends[file as usize] {
                        (highest[file as usize], ends[file as usize]) = (Some(at), end);
                    }
                }
            }
        }
        let owner = |at: usize| self.operand_starts.partition_point(|&start| start as usize <= at) - 1;
        highest.map(|at| at.map(|at| (owner(at), self.operands[at])))
    }

    /// The first of some instructions to have an operand that `is_wanted`. One loop over all their operands is much
    /// quicker than a short one for each.
    #[inline]
    pub(crate) fn first_with(&self, stretch: Range<usize>, is_wanted: impl Fn(&Operand) -> bool) -> Option<usize> {
        let starts = &self.operand_starts[stretch.start..=stretch.end];
        let found = self.operands[starts[0] as usize..starts[stretch.len()] as usize].iter().position(is_wanted)?;
        Some(stretch.start + starts.iter().position(|&start| start - starts[0] > found as u32)? - 1)
    }

    /// Whether any operand [is indexed](Operand::is_indexed).
    #[inline]
    pub fn has_indexed_operands(&self) -> bool {
        self.has_indexed_operands
    }

    /// That of each instruction.
    #[inline]
    pub(crate) fn descriptions(&self) -> &[Description] {
        &self.descriptions
    }

    /// Those of some instructions that have any of these [`topic`]s.
    #[inline]
    pub(crate) fn about(&self, topics: u8, among: Range<usize>) -> impl Iterator<Item = usize> {
        let all = self.descriptions[among.clone()].iter().zip(among);
        all.filter(move |(description, _)| description.is_about(topics)).map(|(_, index)| index)
    }

    /// Every block, reachable or not. A call ends a block.
    #[inline]
    pub fn blocks(&self) -> &[Block] {
        &self.blocks
    }

    /// The block that holds an instruction.
    pub fn block_of(&self, instruction: usize) -> usize {
        self.blocks.partition_point(|block| block.instructions().end <= instruction)
    }

    /// The blocks that lead to a block.
    pub fn predecessors(&self, block: usize) -> impl ExactSizeIterator<Item = usize> + Clone {
        self.sources(block).iter().map(|&block| block as usize)
    }

    #[inline]
    fn sources(&self, block: usize) -> &[u32] {
        let range = &self.blocks[block].predecessors;
        &self.predecessors[range.start as usize..range.end as usize]
    }

    /// The blocks that may run, in reverse postorder: loops aside, each comes after all that lead to it.
    pub fn order(&self) -> impl DoubleEndedIterator<Item = usize> + Clone {
        self.order.iter().map(|&block| block as usize)
    }

    /// The loops and their nesting, found on the first call.
    #[inline]
    pub fn loops(&self) -> &Loops {
        self.loops.get_or_init(|| Loops::find(self))
    }

    fn with_operands(mut self) -> Graph {
        self.operands.reserve(5 * self.instructions.len() + 16);
        self.operand_starts.reserve(self.instructions.len() + 1);
        self.descriptions.reserve(self.instructions.len());
        let mut topics = 0;
        recent::Descriptions::lend(|recent| {
            for (index, instruction) in self.instructions.iter().enumerate() {
                self.instructions.get(index + LEAD).into_iter().for_each(|coming| recent.prefetch(coming));
                self.operand_starts.push(self.operands.len() as u32);
                let description = recent.describe(instruction, &mut self.operands);
                self.descriptions.push(description);
                topics |= description.topics;
            }
        });
        self.operand_starts.push(self.operands.len() as u32);
        if topics & topic::MODES != 0 {
            modes::apply(&mut self);
        }
        self
    }
}
