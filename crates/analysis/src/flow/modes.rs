//! The modes that change which registers an operand means: `s_set_vgpr_msb`, and indexing by m0.

use smallvec::SmallVec;
use wavelens_isa::{Field, Instruction, Opcode, Role, Traits, Unit, Variant};
use wavelens_meaning::{HardwareRegister, vgpr_msb_of_mode};

use super::{Graph, Operand, State, bank};

/// Each set goes by slot: the three sources, then the destination.
#[derive(Clone, Copy, Default, PartialEq)]
struct Modes {
    /// Two bits for each slot; 0 where they are unknown.
    msb: u8,
    unknown_msb: u8,
    /// One bit for each slot.
    indexed: u8,
    /// Whether indexing may be on, if for no slot yet.
    is_indexing: bool,
}

impl State for Modes {
    fn join(&mut self, other: &Modes) {
        self.unknown_msb |= other.unknown_msb | (self.msb ^ other.msb);
        self.msb &= !self.unknown_msb;
        self.indexed |= other.indexed;
        self.is_indexing |= other.is_indexing;
    }
}

impl Modes {
    fn step(&mut self, instruction: &Instruction) {
        let constant = || instruction.field(Field::Simm16).unwrap_or(0);
        match instruction.opcode() {
            _ if instruction.target().processor.has_vgpr_msb() => {
                let Some((register, value)) = HardwareRegister::written_by(instruction) else { return };
                let set = if register.id() == HardwareRegister::MODE { vgpr_msb_of_mode(register.mask()) } else { 0 };
                let value = value.map(|value| vgpr_msb_of_mode(register.with(0, value)));
                self.msb = self.msb & !set | value.unwrap_or(0) & set;
                self.unknown_msb = self.unknown_msb & !set | if value.is_some() { 0 } else { set };
            }
            Some(Opcode::S_SET_GPR_IDX_ON) => {
                (self.indexed, self.is_indexing) = ((instruction.words()[0] >> 8) as u8 & 0xf, true)
            }
            Some(Opcode::S_SET_GPR_IDX_MODE) if self.is_indexing => self.indexed = constant() as u8 & 0xf,
            Some(Opcode::S_SET_GPR_IDX_OFF) => (self.indexed, self.is_indexing) = (0, false),
            _ => {}
        }
    }

    fn adjust(self, instruction: &Instruction, operands: &mut [Operand]) {
        let [source, destination] =
            [Traits::RELATIVE_SOURCE, Traits::RELATIVE_DESTINATION].map(|it| instruction.is(it));
        if self == Modes::default() && !source && !destination {
            return;
        }
        let is_alu = instruction.unit() == Unit::Valu;
        let mut slots = Slots::new(instruction);
        for operand in operands {
            if source && operand.role() == Role::Src0 || destination && operand.role() == Role::Dst {
                operand.banks = 0;
            } else if operand.is_in(bank::VGPR)
                && let Some(slot) = slots.of(operand)
            {
                if self.unknown_msb >> (2 * slot) & 3 != 0 || is_alu && self.indexed >> slot & 1 != 0 {
                    operand.banks = 0;
                } else {
                    operand.shift(256 * u16::from(self.msb >> (2 * slot) & 3));
                }
            }
        }
    }
}

impl Graph {
    /// An instruction's operands, when m0 is known to add so much to the registers of each slot.
    pub(crate) fn operands_moved_by(&self, index: usize, offsets: [u16; 4]) -> SmallVec<[Operand; 8]> {
        let mut slots = Slots::new(&self.instructions()[index]);
        let moved = |operand: &Operand| {
            let slot = (operand.is_indexed() || operand.is_in(bank::VGPR)).then(|| slots.of(operand)).flatten();
            operand.moved_by(slot.map_or(0, |slot| offsets[usize::from(slot)]))
        };
        self.operands(index).iter().filter_map(moved).collect()
    }
}

/// Gives each VGPR operand of an instruction its slot (CDNA5 manual, "Addressing 1024 VGPRs").
struct Slots {
    unit: Unit,
    /// Whether each half has a constant where its second source would be, so that this source takes the third's slot.
    middle_constant: [bool; 2],
    is_dual: bool,
    /// Whether its next address is one in LDS, which lies in the field of a destination.
    has_lds_destination: bool,
    destinations: usize,
    addresses: u8,
    data: u8,
}

impl Slots {
    fn new(instruction: &Instruction) -> Slots {
        let halves = [instruction.opcode(), instruction.second_opcode()];
        Slots {
            unit: instruction.unit(),
            middle_constant: halves.map(|half| half.is_some_and(|half| half.is(Traits::MIDDLE_CONSTANT))),
            is_dual: instruction.variant() == Variant::Dual,
            has_lds_destination: instruction.is(Traits::ASYNC) && instruction.is(Traits::TO_LDS),
            destinations: 0,
            addresses: 0,
            data: 0,
        }
    }

    fn of(&mut self, operand: &Operand) -> Option<u8> {
        match operand.role() {
            _ if std::mem::take(&mut self.has_lds_destination) => Some(3),
            Role::Dst => {
                self.destinations += 1;
                Some(3)
            }
            Role::Src0 | Role::SecondDst => Some(0),
            Role::Src1 => Some(1 + u8::from(self.middle_constant[usize::from(self.is_dual && self.destinations > 1)])),
            Role::Src2 => Some(2),
            Role::Address => {
                self.addresses += 1;
                Some(self.addresses - 1).filter(|&slot| slot < 3)
            }
            Role::Data if matches!(self.unit, Unit::Buffer | Unit::Image) => Some(3),
            Role::Data => {
                self.data += 1;
                Some(self.data.min(2))
            }
            _ => None,
        }
    }
}

/// Gives the graph's operands their top bits, and marks those that are indexed.
pub(super) fn apply(graph: &mut Graph) {
    let mut entries = vec![Modes::default(); graph.blocks.len()];
    graph.solve(
        |_| Modes::default(),
        |block, modes| {
            entries[block] = *modes;
            graph.instructions[graph.blocks[block].instructions()]
                .iter()
                .for_each(|instruction| modes.step(instruction));
        },
    );
    for (block, mut modes) in graph.blocks.iter().zip(entries) {
        for index in block.instructions() {
            let operands = graph.operand_starts[index] as usize..graph.operand_starts[index + 1] as usize;
            modes.adjust(&graph.instructions[index], &mut graph.operands[operands]);
            modes.step(&graph.instructions[index]);
        }
    }
    graph.has_indexed_operands = graph.operands.iter().any(Operand::is_indexed);
}
