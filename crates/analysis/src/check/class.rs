//! The classes of instruction that rules speak of, and those that follow from an opcode.

use std::sync::LazyLock;

use wavelens_isa::{Opcode, Traits, Unit};

/// A set of classes.
pub(super) type Class = u128;

macro_rules! classes {
    ($($(#[$doc:meta])* $name:ident,)*) => {
        #[allow(non_camel_case_types, clippy::upper_case_acronyms)]
        enum Bit { $($name,)* Count }
        $($(#[$doc])* pub(super) const $name: Class = 1 << Bit::$name as u32;)*
        pub(super) const CLASSES: usize = Bit::Count as usize;
    };
}

classes! {
    // Each instruction is in one of these.
    VALU, SALU,
    /// Scalar instructions that do not pass through the scalar ALU: branches, waits, messages.
    CONTROL,
    SMEM, LDS, LDS_DIRECT, BUFFER, IMAGE, FLAT,
    /// Global and scratch instructions.
    GLOBAL,
    TENSOR, EXPORT, UNKNOWN,

    // By opcode.
    TRANS, DOT, MFMA, WMMA,
    /// SMFMAC and SWMMAC: C is in D, and the third source is an index.
    SPARSE,
    V_NOP, CMPX, PERMLANE, PERMLANE_SWAP, READ_LANE, SELECTS_LANE, DIV_FMAS, FMA_F64, SHIFT64, ACC_READ, ACC_WRITE,
    MIX_HI, INTERP,
    /// A conversion whose `op_sel` picks a byte of the result.
    BYTE_RESULT,
    NOP, CLAUSE, SETREG, GETREG, SETVSKIP, RFE, MESSAGE, TRACE_DATA, SCALAR_MOVREL, VCC_BRANCH, DENORM_MODE, SETPRIO,
    SETHALT, SET_MSB, BARRIER,
    /// A barrier instruction whose answer comes through kmcnt.
    BARRIER_QUERY,
    /// A wait on the memory counters.
    WAIT,
    WAIT_ALU, SCALAR_BUFFER, SAMPLE, BVH, FLOAT_ATOMIC, INVALIDATE, WRITE_BACK, PREFETCH, ASYNC, ASYNC_ARRIVE,
    /// Takes an LDS address from m0 and the lane number.
    LANE_ADDRESSED,
    SCRATCH, GWS, MAD64, INST_PREFETCH, PERM_PK16, DELAY_ALU,
    /// Combines bits of its sources, and so may not need all of them.
    MERGES,

    // By fields and operands.
    BRANCH, DPP, GDS, TO_LDS, STORE,
    /// Puts its result into a part of the register.
    PLACED,
    XDL, SGEMM, DGEMM,
    /// Sends over 64 bits of data, and has no register offset that would hold it back.
    WIDE_STORE,
    /// The same with such an offset.
    HELD_STORE,
    ADDRESS_LIST, LONG_IMAGE, UNALIGNED_OFFSET, POINT_SAMPLE, SYSTEM_STORE, DUAL,
    /// The message that gives up the wave's VGPRs.
    DEALLOC,
    WRITES_ALL_VCC, WRITES_HALF_VCC, VALU_WRITES_VCC, SALU_WRITES_VCC, VALU_WRITES_SCALAR, WRITES_SGPR,
    /// A VALU read of an SGPR, of vcc or of a literal.
    VALU_READS_SCALAR,
    READS_VCCZ, READS_LDS_DIRECT, READS_SCRATCH_BASE, WRITES_SCRATCH_BASE,
    /// Waits until this counter is 0.
    LGKM_0, VS_0, SA_SDST_0, VA_SDST_0, VA_VCC_0, VA_VDST_0, VM_VSRC_0,
    /// Both sa_sdst and va_sdst.
    ALL_SDST_0,

    // By the pairs of SGPRs that the VALU has read before.
    WRITES_MARKED, SALU_READS_MARKED, SALU_READS_VCC,
}

pub(super) const VMEM: Class = BUFFER | IMAGE | FLAT | GLOBAL | TENSOR;
pub(super) const ANY: Class = VALU | SALU | CONTROL | SMEM | LDS | LDS_DIRECT | VMEM | EXPORT;

/// The classes that are traits of the description.
const TRAITS: &[(Class, Traits)] = &[
    (TRANS, Traits::TRANSCENDENTAL),
    (DOT, Traits::DOT),
    (MFMA, Traits::MFMA),
    (WMMA, Traits::WMMA),
    (SPARSE, Traits::SPARSE),
    (CMPX, Traits::CMPX),
    (PERMLANE, Traits::PERMLANE),
    (PERMLANE_SWAP, Traits::PERMLANE_SWAP),
    (READ_LANE, Traits::READS_LANE),
    (SELECTS_LANE, Traits::SELECTS_LANE),
    (DIV_FMAS, Traits::DIV_FMAS),
    (FMA_F64, Traits::FMA_F64),
    (SHIFT64, Traits::SHIFT64),
    (INTERP, Traits::INTERPOLATES),
    (BYTE_RESULT, Traits::BYTE_RESULT),
    (PLACED, Traits::PARTIAL_RESULT),
    (SETREG, Traits::SETS_HWREG),
    (RFE, Traits::LEAVES_TRAP),
    (MESSAGE, Traits::MESSAGE),
    (VCC_BRANCH, Traits::VCC_BRANCH),
    (BRANCH, Traits::BRANCH),
    (BARRIER, Traits::BARRIER),
    (BARRIER_QUERY, Traits::BARRIER_QUERY),
    (CONTROL, Traits::BYPASSES_ALU),
    (SCALAR_BUFFER, Traits::SCALAR_BUFFER_LOAD),
    (SAMPLE, Traits::SAMPLES),
    (BVH, Traits::BVH),
    (FLOAT_ATOMIC, Traits::FLOAT_ATOMIC),
    (INVALIDATE, Traits::INVALIDATES),
    (WRITE_BACK, Traits::WRITES_BACK),
    (PREFETCH, Traits::PREFETCH),
    (ASYNC, Traits::ASYNC),
    (LANE_ADDRESSED, Traits::LANE_ADDRESSED),
    (TO_LDS, Traits::TO_LDS),
    (GDS, Traits::GDS),
    (GWS, Traits::GWS),
    (MERGES, Traits::MERGES_BITS),
];

/// The classes that an opcode is in, whatever its operands.
#[inline]
pub(super) fn classes_of(opcode: Opcode) -> Class {
    static BY_OPCODE: LazyLock<Vec<Class>> = LazyLock::new(|| Opcode::all().map(classify).collect());
    BY_OPCODE[opcode.index()]
}

fn classify(opcode: Opcode) -> Class {
    let own = match opcode {
        Opcode::V_NOP => V_NOP,
        Opcode::V_ACCVGPR_READ_B32 => ACC_READ,
        Opcode::V_ACCVGPR_WRITE_B32 => ACC_WRITE,
        Opcode::V_FMA_MIXHI_F16 => MIX_HI,
        Opcode::V_MAD_U64_U32 | Opcode::V_MAD_I64_I32 => MAD64,
        Opcode::S_INST_PREFETCH => INST_PREFETCH,
        Opcode::V_PERM_PK16_B4_U4 | Opcode::V_PERM_PK16_B6_U4 | Opcode::V_PERM_PK16_B8_U4 => PERM_PK16,
        Opcode::S_DELAY_ALU => DELAY_ALU,
        Opcode::S_NOP => NOP,
        Opcode::S_CLAUSE => CLAUSE,
        Opcode::S_GETREG_B32 => GETREG,
        Opcode::S_SETVSKIP => SETVSKIP,
        Opcode::S_TTRACEDATA => TRACE_DATA,
        Opcode::S_DENORM_MODE => DENORM_MODE,
        Opcode::S_SETPRIO => SETPRIO,
        Opcode::S_SETHALT => SETHALT,
        Opcode::S_SET_VGPR_MSB => SET_MSB,
        Opcode::S_WAIT_ALU => WAIT_ALU,
        Opcode::DS_ATOMIC_ASYNC_BARRIER_ARRIVE_B64 => ASYNC_ARRIVE,
        _ if opcode.unit() == Unit::Scratch => SCRATCH,
        _ if opcode.wait().is_some() => WAIT,
        _ if opcode.unit() == Unit::Salu && opcode.is(Traits::RELATIVE_SOURCE | Traits::RELATIVE_DESTINATION) => {
            SCALAR_MOVREL
        }
        _ => 0,
    };
    TRAITS.iter().filter(|&&(_, traits)| opcode.is(traits)).fold(own, |all, (class, _)| all | class)
}
