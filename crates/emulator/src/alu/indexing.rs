//! Registers whose numbers depend on the wave: on m0, or on the high bits of gfx1250.

use std::sync::OnceLock;

use wavelens_isa::{Instruction, Opcode, Traits, Unit};

use super::{Step, compile, run};
use crate::wave::{GPR_INDEXING, Wave};

/// What is added to the register numbers of the three sources, in the order of the text, and of the destination.
#[derive(Clone, Copy, Default, PartialEq)]
pub struct Offsets(pub [u16; 4]);

/// The place of the destination among [`Offsets`].
pub const DESTINATION: usize = 3;

/// An instruction, and its steps for some of the offsets that it has met.
pub struct Indexed {
    instruction: Instruction,
    remembered: OnceLock<Box<[Remembered; 32]>>,
}

type Remembered = OnceLock<(Offsets, Option<Vec<Step>>)>;

impl Indexed {
    pub fn new(instruction: Instruction) -> Indexed {
        Indexed { instruction, remembered: OnceLock::new() }
    }

    pub fn run(&self, wave: &mut Wave) {
        let offsets = Offsets::of(&self.instruction, wave, wave.vgpr_msb);
        let remembered = self.remembered.get_or_init(Box::default);
        let place = usize::from(offsets.0.into_iter().max().unwrap_or(0)) % remembered.len();
        let mut run = |steps: &Option<Vec<Step>>| run(steps.as_deref().unwrap_or_default(), wave);
        match remembered[place].get_or_init(|| (offsets, compile(&self.instruction, offsets))) {
            (known, steps) if *known == offsets => run(steps),
            _ => run(&compile(&self.instruction, offsets)),
        }
    }
}

impl Offsets {
    pub fn of(instruction: &Instruction, wave: &Wave, vgpr_msb: u8) -> Offsets {
        let (mut offsets, m0) = ([0; 4], wave.m0());
        if instruction.unit() == Unit::Valu {
            for (slot, offset) in offsets.iter_mut().enumerate() {
                let is_indexed = wave.mode & GPR_INDEXING != 0 && m0 >> (12 + slot) & 1 != 0;
                *offset = if is_indexed { m0 & 0xff } else { 256 * u32::from(vgpr_msb >> (2 * slot) & 3) };
            }
        }
        let (source, destination) = match instruction.opcode() {
            Some(Opcode::S_MOVRELSD_2_B32 | Opcode::V_MOVRELSD_2_B32 | Opcode::V_SWAPREL_B32) => {
                (m0 & 0x3ff, m0 >> 16 & 0x3ff)
            }
            _ => (m0, m0),
        };
        for (slot, index, moves) in
            [(0, source, Traits::RELATIVE_SOURCE), (DESTINATION, destination, Traits::RELATIVE_DESTINATION)]
        {
            if instruction.is(moves) {
                offsets[slot] = offsets[slot].saturating_add(index);
            }
        }
        // Past every register, and far from overflowing.
        Offsets(offsets.map(|offset| offset.min(0x1000) as u16))
    }
}
