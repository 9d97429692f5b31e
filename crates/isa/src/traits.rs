//! The types of what `description/traits/` says of opcodes.

use core::ops::BitOr;

use crate::MemoryCounter;

/// A set of things that an opcode may be, for [`Opcode::is`](crate::Opcode::is). Join them with `|`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Traits(pub(crate) u64);

impl BitOr for Traits {
    type Output = Traits;

    #[inline]
    fn bitor(self, other: Traits) -> Traits {
        Traits(self.0 | other.0)
    }
}

/// A count of components, and whether each takes 16 bits in registers.
pub type Components = (u8, bool);

/// What an atomic leaves in memory, given the old value, its data, and for some a second data.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Atomic {
    /// The data.
    Swap,
    /// The data, if the old value equals the second.
    CompareSwap,
    /// The second, if the old value equals the data.
    CompareFirstSwap,
    /// Each word of the data whose top bit is set, without that bit.
    SwapIfNegative,
    /// The sum.
    Add,
    /// The old value less the data.
    Subtract,
    /// The data less the old value.
    SubtractFrom,
    /// The old value less the data, or 0 where that would be negative.
    SubtractClamped,
    /// The old value less the data, unless that would be negative.
    SubtractIfNoLess,
    /// The old value less the data or, where that would be negative, plus the second.
    SubtractOrAdd,
    /// One more, and 0 after the data.
    Increment,
    /// One less, and the data after 0.
    Decrement,
    /// The smaller.
    Min,
    /// The larger.
    Max,
    /// The bits of both.
    And,
    /// The bits of either.
    Or,
    /// The bits in which they differ.
    Xor,
    /// The old value without the bits of the data, and with those of the second.
    MaskOr,
}

/// The sizes of D = A × B + C.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct MatrixShape {
    /// M: the rows of A and of D.
    pub rows: u8,
    /// N: the columns of B and of D.
    pub columns: u8,
    /// K: the columns of A and the rows of B.
    pub depth: u8,
    /// How many such products one instruction computes.
    pub blocks: u8,
}

impl MatrixShape {
    pub(crate) const fn new(rows: u8, columns: u8, depth: u8, blocks: u8) -> MatrixShape {
        MatrixShape { rows, columns, depth, blocks }
    }
}

/// How the constant of a wait holds its counts.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Wait {
    /// As the fields that [`Counter`](crate::Counter) reads.
    Packed,
    /// The constant is the count of this counter.
    Single(MemoryCounter),
    /// This counter is in the high byte, and dscnt in the low.
    WithLds(MemoryCounter),
    /// A register is added to the constant.
    WithRegister(MemoryCounter),
    /// It has no constant, and waits for everything.
    Idle,
}

/// The token that a scalar instruction leaves in a hardware trace.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum TraceClass {
    /// None.
    Silent,
    /// An immediate token.
    Wait,
    /// An immediate token or none, and on some processors always none.
    AluWait,
    /// An immediate token, or on gfx1100 that of the scalar ALU.
    RegisterWait,
    /// That of a barrier, which arrives and waits in one step.
    Barrier,
    /// That of a barrier, or none.
    BarrierWait,
    /// That of a message.
    Message,
    /// That of a control instruction, although it has an encoding of the scalar ALU.
    Control,
}
