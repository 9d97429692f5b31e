//! The instructions that write hardware registers, the mode among them.

use wavelens_isa::{Field, Instruction, Opcode};

/// Where the mode of gfx1250 holds the top bits of VGPR numbers: those of the destination, then of the sources.
const MSB_IN_MODE: u32 = 12;

/// A part of a hardware register, as the constant of `s_getreg` and `s_setreg` names it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct HardwareRegister(pub u32);

impl HardwareRegister {
    /// The [`id`](Self::id) of MODE.
    pub const MODE: u32 = 1;
    /// That of STATUS.
    pub const STATUS: u32 = 2;
    /// That of STATE_PRIV.
    pub const STATE_PRIV: u32 = 4;

    const fn in_mode(offset: u32, size: u32) -> HardwareRegister {
        HardwareRegister(HardwareRegister::MODE | offset << 6 | (size - 1) << 11)
    }

    /// The number of the register, below 64.
    pub fn id(self) -> u32 {
        self.0 & 0x3f
    }

    /// The lowest bit that it names.
    pub fn offset(self) -> u32 {
        self.0 >> 6 & 0x1f
    }

    /// The bits that it names.
    pub fn mask(self) -> u32 {
        (u32::MAX >> (31 - (self.0 >> 11 & 0x1f))) << self.offset()
    }

    /// The whole register, once this part has a new value.
    pub fn with(self, whole: u32, value: u32) -> u32 {
        whole & !self.mask() | value << self.offset() & self.mask()
    }

    /// The part that an instruction writes, and the value unless an SGPR has it.
    pub fn written_by(instruction: &Instruction) -> Option<(HardwareRegister, Option<u32>)> {
        let constant = instruction.field(Field::Simm16)?;
        Some(match instruction.opcode()? {
            Opcode::S_SETREG_B32 => (HardwareRegister(constant), None),
            Opcode::S_SETREG_IMM32_B32 => (HardwareRegister(constant), instruction.field(Field::Constant)),
            Opcode::S_ROUND_MODE => (HardwareRegister::in_mode(0, 4), Some(constant)),
            Opcode::S_DENORM_MODE => (HardwareRegister::in_mode(4, 4), Some(constant)),
            Opcode::S_SET_VGPR_MSB => {
                (HardwareRegister::in_mode(MSB_IN_MODE, 8), Some(mode_of_vgpr_msb(constant as u8) >> MSB_IN_MODE))
            }
            _ => return None,
        })
    }
}

/// The top bits of VGPR numbers in a mode of gfx1250: two for each of the three sources, then for the destination.
pub fn vgpr_msb_of_mode(mode: u32) -> u8 {
    ((mode >> MSB_IN_MODE) as u8).rotate_right(2)
}

/// The mode that has those bits and no others.
pub fn mode_of_vgpr_msb(msb: u8) -> u32 {
    u32::from(msb.rotate_left(2)) << MSB_IN_MODE
}
