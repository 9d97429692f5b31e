//! What analyses ask of every instruction. Most of them pass over all but a few, which they find by topic.

use wavelens_base::listed;
use wavelens_isa::{Field, Flow, Instruction, Opcode, Status, Traits, Unit, Variant};

use super::{Operand, bank};

listed! {
    /// What an instruction is, broadly. Each instruction is of one kind.
    #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
    pub enum Kind {
        /// The vector ALU and interpolation, without matrix instructions. A dual instruction counts once.
        Valu,
        /// MFMA and WMMA, sparse or not.
        Matrix,
        /// The scalar ALU.
        Salu,
        /// Buffers, images, tensors, and flat and global memory.
        Vmem,
        /// The `scratch_` instructions. [`Costs`](crate::Costs) also counts buffer instructions on scratch as this.
        Scratch,
        /// Scalar memory.
        Smem,
        /// LDS and GDS.
        Lds,
        /// Exports.
        Export,
        /// Branches, jumps, calls and returns.
        Branch,
        /// Waits on the memory counters.
        Wait,
        /// Barriers, messages, hints, `s_nop`, `s_endpgm` and unknown words.
        Other,
    }
}

impl Kind {
    /// The kind of an instruction.
    #[inline]
    pub fn of(instruction: &Instruction) -> Kind {
        match instruction.unit() {
            Unit::Valu if instruction.is(Traits::MFMA | Traits::WMMA) => Kind::Matrix,
            Unit::Valu | Unit::Interp => Kind::Valu,
            Unit::Buffer | Unit::Image | Unit::Flat | Unit::Global | Unit::Tensor => Kind::Vmem,
            Unit::Scratch => Kind::Scratch,
            Unit::Smem => Kind::Smem,
            Unit::Lds | Unit::LdsDirect => Kind::Lds,
            Unit::Export => Kind::Export,
            _ if instruction.opcode().and_then(Opcode::wait).is_some() => Kind::Wait,
            _ if !matches!(instruction.flow(), Flow::Next | Flow::GetPc | Flow::End) => Kind::Branch,
            Unit::Salu => Kind::Salu,
            Unit::Control | Unit::Unknown => Kind::Other,
        }
    }

    /// Its name in text and its key in JSON.
    pub fn name(self) -> &'static str {
        ["valu", "matrix", "salu", "vmem", "scratch", "smem", "lds", "export", "branch", "wait", "other"][self as usize]
    }
}

/// What an instruction has to do with, as bits of a set.
pub(crate) mod topic {
    /// It changes which registers operands mean, or indexes its own.
    pub const MODES: u8 = 1;
    /// It writes a register of [`bank::SCALAR`](crate::flow::bank::SCALAR).
    pub const WRITES_SCALAR: u8 = 2;
    /// It may raise a memory counter, or wait on one.
    pub const COUNTERS: u8 = 4;
    /// It reads or writes one lane of a VGPR.
    pub const ONE_LANE: u8 = 8;
    /// It is a matrix or a transcendental instruction, which takes longer than others.
    pub const SLOW: u8 = 16;
    /// It leaves alone the lanes that exec turns off.
    pub const MASKED: u8 = 32;
    /// It may [leave others alone too](super::skips_lanes).
    pub const SKIPS_LANES: u8 = 64;
    /// It reaches memory from a base or a descriptor in SGPRs, or else scratch.
    pub const BASED: u8 = 128;
}

/// What is known of an instruction beside its operands.
#[derive(Clone, Copy, Debug)]
#[repr(align(4))]
pub(crate) struct Description {
    pub status: Status,
    pub kind: Kind,
    pub topics: u8,
}

impl Description {
    pub(super) const UNKNOWN: Description = Description { status: Status::Unknown, kind: Kind::Other, topics: 0 };

    #[inline]
    pub(super) fn of(instruction: &Instruction, operands: &[Operand]) -> Description {
        let (kind, unit) = (Kind::of(instruction), instruction.unit());
        let banks =
            |manner: u8| operands.iter().fold(0, |all, it| all | (it.banks * u8::from(it.manner & manner != 0)));
        let sets_modes =
            [Opcode::S_SET_VGPR_MSB, Opcode::S_SET_GPR_IDX_ON, Opcode::S_SET_GPR_IDX_MODE, Opcode::S_SET_GPR_IDX_OFF];
        let concerns_modes = instruction.opcode().is_some_and(|opcode| sets_modes.contains(&opcode))
            || instruction.is(Traits::SETS_HWREG | Traits::RELATIVE_SOURCE | Traits::RELATIVE_DESTINATION);
        let is_counted = !matches!(unit, Unit::Valu | Unit::Salu | Unit::Control)
            || kind == Kind::Wait
            || instruction.is(Traits::MESSAGE | Traits::BARRIER_QUERY);
        let topics = [
            (topic::MODES, concerns_modes),
            (topic::WRITES_SCALAR, banks(Operand::WRITES) & bank::SCALAR != 0),
            (topic::COUNTERS, is_counted),
            (topic::ONE_LANE, instruction.is(Traits::SELECTS_LANE)),
            (topic::SLOW, instruction.is(Traits::MFMA | Traits::WMMA | Traits::TRANSCENDENTAL)),
            (topic::MASKED, banks(Operand::IMPLICIT) & bank::EXEC != 0),
            (topic::SKIPS_LANES, skips_lanes(instruction)),
            (topic::BASED, matches!(unit, Unit::Smem | Unit::Global | Unit::Buffer | Unit::Scratch)),
        ];
        let topics = topics.into_iter().fold(0, |all, (topic, applies)| all | (topic * u8::from(applies)));
        Description { status: instruction.status(), kind, topics }
    }

    #[inline]
    pub fn is_about(self, topics: u8) -> bool {
        self.topics & topics != 0
    }
}

/// Whether DPP may leave lanes that are on unwritten: by its masks, or where a lane has no source.
#[inline]
pub fn skips_lanes(instruction: &Instruction) -> bool {
    let writes_all = [(Field::RowMask, 0xf), (Field::BankMask, 0xf), (Field::BoundCtrl, 1)];
    instruction.variant() == Variant::Dpp
        && writes_all.iter().any(|&(field, value)| instruction.field(field).is_some_and(|found| found != value))
}
