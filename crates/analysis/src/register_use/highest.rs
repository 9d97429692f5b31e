//! The highest registers that some code names.

use wavelens_isa::File;
use wavelens_object::descriptor::RegisterCounts;

use crate::flow::{Block, Graph, Operand, Reach, bank};

/// An instruction that names a register.
#[derive(Clone, Copy, Debug)]
pub struct RegisterMention {
    /// The registers.
    pub operand: Operand,
    /// The index of the instruction's section.
    pub section: usize,
    /// Its address.
    pub address: u64,
}

/// Where code names the highest register of each file.
#[derive(Clone, Copy, Debug, Default)]
pub struct Highest {
    mentions: [Option<RegisterMention>; 3],
    /// Whether it uses vcc.
    pub uses_vcc: bool,
}

impl Highest {
    /// `None` if the code names no register of the file.
    pub fn of(&self, file: File) -> Option<RegisterMention> {
        self.mentions[file as usize]
    }

    /// How many registers that makes.
    pub fn counts(&self) -> RegisterCounts {
        let [sgprs, vgprs, agprs] = self.mentions.map(|mention| mention.map_or(0, |it| it.operand.end()));
        RegisterCounts { vgprs, agprs, sgprs, uses_vcc: self.uses_vcc }
    }

    fn in_blocks(section: usize, graph: &Graph, counts: impl Fn(Reach) -> bool) -> Highest {
        let stretches = || graph.blocks().iter().filter(|block| counts(block.reach)).map(Block::instructions);
        let placed = |(index, operand)| RegisterMention { operand, section, address: graph.address(index) };
        let mentions = graph.highest_uses(stretches(), |_| true).map(|found| found.map(placed));
        Highest { mentions, uses_vcc: uses_vcc(graph, stretches().flatten()) }
    }

    fn raise(&mut self, other: &Highest) {
        let end = |mention: &Option<RegisterMention>| mention.map(|it| it.operand.end());
        for (own, other) in self.mentions.iter_mut().zip(&other.mentions).filter(|(own, other)| end(own) < end(other)) {
            *own = *other;
        }
        self.uses_vcc |= other.uses_vcc;
    }
}

pub(crate) fn uses_vcc(graph: &Graph, mut instructions: impl Iterator<Item = usize>) -> bool {
    instructions.any(|index| graph.operands(index).iter().any(|operand| operand.is_in(bank::VCC)))
}

/// The registers of a kernel and of the functions that it may call.
#[derive(Clone, Copy, Debug, Default)]
pub struct RegisterUse {
    /// On paths that are known to be there.
    pub sure: Highest,
    /// Also on those that cannot be ruled out.
    pub possible: Highest,
}

impl RegisterUse {
    /// Of one function alone.
    pub(super) fn own(section: usize, graph: &Graph) -> RegisterUse {
        RegisterUse {
            sure: Highest::in_blocks(section, graph, |reach| reach == Reach::Reached),
            possible: Highest::in_blocks(section, graph, |reach| reach != Reach::Never),
        }
    }

    pub(super) fn raise(&mut self, other: &RegisterUse) {
        self.sure.raise(&other.sure);
        self.possible.raise(&other.possible);
    }
}
