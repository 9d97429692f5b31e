//! The operands of the instructions that the ALU does not execute, as register numbers.

use wavelens_isa::{Content, Field, File, Instruction, Registers, Role, TypedOperand};

use crate::wave::{Wave, vector_number};

/// A value that is the same in every lane.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Scalar {
    Register(u16),
    Constant(i64),
}

impl Scalar {
    #[inline(always)]
    pub fn get(self, wave: &Wave) -> u32 {
        match self {
            Scalar::Register(code) => wave.scalar(code),
            Scalar::Constant(value) => value as u32,
        }
    }

    #[inline]
    pub fn get64(self, wave: &Wave) -> u64 {
        match self {
            Scalar::Register(code) => wave.scalar64(code),
            Scalar::Constant(value) => value as u64,
        }
    }
}

/// Which pair of the bits of [`Wave::vgpr_msb`] extends an operand.
#[derive(Clone, Copy)]
pub(crate) enum Slot {
    First,
    Second,
    Third,
    Result,
}

pub(crate) struct Operands<'a> {
    pub instruction: &'a Instruction,
    /// Those that the text shows.
    shown: Vec<TypedOperand>,
    vgpr_msb: u8,
}

impl<'a> Operands<'a> {
    pub fn of(instruction: &'a Instruction, vgpr_msb: u8) -> Operands<'a> {
        let mut shown = Vec::new();
        instruction.typed_operands(|operand| shown.extend((!operand.implicit).then_some(operand)));
        Operands { instruction, shown, vgpr_msb }
    }

    pub fn all(&self, role: Role) -> impl Iterator<Item = &TypedOperand> {
        self.shown.iter().filter(move |operand| operand.role == role)
    }

    pub fn registers(&self, role: Role) -> Option<Registers> {
        self.all(role).next()?.registers()
    }

    pub fn has_result(&self) -> bool {
        self.shown.iter().any(|operand| operand.writes)
    }

    /// The number of a vector register, as [`Wave::vector`] takes it.
    pub fn number(&self, registers: Registers, slot: Slot) -> u16 {
        vector_number(registers) + 256 * u16::from(self.vgpr_msb >> (2 * slot as u8) & 3)
    }

    pub fn vector(&self, role: Role, slot: Slot) -> Option<u16> {
        self.registers(role).filter(|registers| registers.file != File::Scalar).map(|it| self.number(it, slot))
    }

    /// The code of a scalar register; `None` for `null` and `off`.
    pub fn code(&self, role: Role) -> Option<u16> {
        self.registers(role).map(|registers| registers.first)
    }

    /// An operand that is not there reads as 0.
    pub fn scalar(&self, role: Role) -> Scalar {
        match self.all(role).next().map(|operand| operand.content) {
            Some(Content::Registers(registers)) => Scalar::Register(registers.first),
            Some(Content::Constant(constant)) => Scalar::Constant(constant.signed()),
            _ => Scalar::Constant(0),
        }
    }

    /// A field that is not there is 0.
    pub fn field(&self, field: Field) -> u32 {
        self.instruction.field(field).unwrap_or(0)
    }

    pub fn flag(&self, field: Field) -> bool {
        self.field(field) != 0
    }
}
