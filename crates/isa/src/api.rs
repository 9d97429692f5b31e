//! The interface of the instruction set, ahead of its tables. The tables replace this file.
#![allow(unused_variables, dead_code)]

use alloc::boxed::Box;
use alloc::string::String;
use alloc::vec::Vec;
use core::fmt;

use crate::{Diagnostic, Target, Text};

/// One decoded instruction with its target: `Copy`, 28 bytes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Instruction {
    words: [u32; 5],
    len: u8,
    target: Target,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Status {
    Legal,
    Stray,
    Illegal,
    Unknown,
}

impl Status {
    pub const fn name(self) -> &'static str {
        todo!()
    }
}

/// A mnemonic as this target spells it, without `_e32`, `_e64`, `_dpp` or `_sdwa`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Mnemonic(u16);

impl Mnemonic {
    /// For tables indexed by [`Mnemonic::index`].
    pub const COUNT: usize = 2500;
    pub fn all() -> impl Iterator<Item = Mnemonic> {
        (0..0).map(Mnemonic)
    }
    pub fn find(name: &str) -> Option<Mnemonic> {
        todo!()
    }
    pub fn name(self) -> &'static str {
        todo!()
    }
    pub fn index(self) -> usize {
        todo!()
    }
}

/// What executes an instruction. `Control` is SOPP (waits, branches, messages); `Interp` is VINTRP and
/// VINTERP; `LdsDirect` is parameter and direct loads; `Buffer` is MUBUF and MTBUF; `Tensor` is `tensor_*`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Unit {
    Unknown,
    Control,
    Salu,
    Smem,
    Valu,
    Interp,
    LdsDirect,
    Lds,
    Buffer,
    Image,
    Flat,
    Global,
    Scratch,
    Tensor,
    Export,
}

/// Where execution goes next. Offsets are bytes from the start of this instruction.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Flow {
    Next,
    /// `s_branch`, `s_add_pc_i64` with a constant
    Jump(i64),
    /// `s_cbranch_*`, `s_subvector_loop_*`, `s_cbranch_i_fork`
    Branch(i64),
    /// `s_call_*`
    Call(i64),
    /// `s_setpc_b64`, `s_rfe*`, `s_cbranch_join`, `s_cbranch_g_fork`
    IndirectJump,
    /// `s_swappc_b64`
    IndirectCall,
    /// `s_getpc_b64`: goes on, and leaves the next instruction's address in its destination
    GetPc,
    /// `s_endpgm*`, `s_code_end`
    End,
}

/// The fields of the encodings, named as in the manuals. The description adds more.
/// `Glc`, `Slc` also stand for `sc0`, `nt` on gfx942; `Th` and `Scope` are gfx12's.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Field {
    Simm16,
    Sdst,
    Vdst,
    Src0,
    Src1,
    Src2,
    Offset,
    Soffset,
    Dmask,
    Tfe,
    Lwe,
    D16,
    Glc,
    Slc,
    Th,
    Scope,
    Lds,
    Gds,
    Target,
    OpSel,
    OpSelHi,
    ByteSel,
    DstSel,
    DstUnused,
    Cbsz,
    Blgp,
    WaitExp,
    WaitVdst,
    WaitVmVsrc,
    MatrixAFmt,
    MatrixBFmt,
}

/// A counter that `s_waitcnt` or `s_waitcnt_depctr` (`s_wait_alu`) holds as a part of its constant.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Counter {
    Vm,
    Exp,
    Lgkm,
    HoldCnt,
    SaSdst,
    VaVdst,
    VaSdst,
    VaSsrc,
    VaVcc,
    VmVsrc,
}

impl Counter {
    /// The value that waits for nothing.
    pub fn max(self, processor: crate::Processor) -> u32 {
        todo!()
    }
    /// Its value in the instruction's `Field::Simm16`.
    pub fn get(self, processor: crate::Processor, constant: u32) -> u32 {
        todo!()
    }
    /// The constant with this counter changed.
    pub fn set(self, processor: crate::Processor, constant: u32, value: u32) -> u32 {
        todo!()
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum File {
    Scalar,
    Vector,
    Accumulator,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Part {
    Whole,
    Low,
    High,
}

/// A run of registers. Scalar registers go by operand code, with the constants below on every processor.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Registers {
    pub file: File,
    pub first: u16,
    pub count: u16,
    pub part: Part,
}

impl Registers {
    pub const VCC_LO: u16 = 106;
    pub const M0: u16 = 124;
    pub const EXEC_LO: u16 = 126;
    pub const FLAT_SCRATCH_BASE_LO: u16 = 230;
    pub const VCCZ: u16 = 251;
    pub const EXECZ: u16 = 252;
    pub const SCC: u16 = 253;
    pub const LDS_DIRECT: u16 = 254;
    pub fn overlaps(self, other: Registers) -> bool {
        todo!()
    }
    /// As in a listing: `v[4:7]`, `vcc`, `v1.h`.
    pub fn name(self, target: Target) -> String {
        todo!()
    }
}

/// What an operand is for. `SecondDst` is a carry out or the like, `Mask` a carry in or `v_cndmask`'s mask,
/// `Data` what a store, atomic or export sends, `Base` a scalar address. Implicit vcc has the role that an
/// explicit operand would have. In a dual instruction both halves give `Dst`, `Src0` and so on.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Role {
    Dst,
    SecondDst,
    Src0,
    Src1,
    Src2,
    Mask,
    Address,
    Data,
    Base,
    Offset,
    Resource,
    Sampler,
    Other,
}

/// Registers that one operand reads, writes, or both. `null` and constants give none. Implicit ones
/// (exec, vcc, scc, m0, flat_scratch) are included, at the wave's width.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Access {
    pub registers: Registers,
    pub role: Role,
    pub reads: bool,
    pub writes: bool,
    pub implicit: bool,
}

/// How a vector ALU instruction is encoded, beyond its plain form.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Variant {
    Plain,
    Dpp,
    Sdwa,
    Dual,
}

impl Target {
    /// The instruction at the start of `code`; `None` if there are fewer than four bytes. Any word is an
    /// instruction, perhaps an unknown one. One that `code` cuts short is unknown, and takes the words left.
    pub fn decode(self, code: &[u8]) -> Option<Instruction> {
        todo!()
    }
    /// Every instruction of `code`, with its byte offset. Up to three last bytes are left over.
    pub fn instructions(self, code: &[u8]) -> impl Iterator<Item = (usize, Instruction)> + Clone {
        core::iter::empty()
    }
    /// Assembles one instruction, without label or comment. Places in diagnostics count from the start of `text`.
    pub fn assemble(self, text: &str) -> Result<Instruction, Box<Diagnostic>> {
        todo!()
    }
    /// The same, with symbols and expressions. Plain numbers do not reach `expressions`.
    pub fn assemble_with(self, text: &[u8], expressions: &mut dyn Expressions) -> Result<Assembled, Box<Diagnostic>> {
        todo!()
    }
}

impl Instruction {
    pub fn target(&self) -> Target {
        todo!()
    }
    pub fn words(&self) -> &[u32] {
        todo!()
    }
    /// In bytes.
    pub fn size(&self) -> usize {
        todo!()
    }
    /// `None` if unknown. Of a dual instruction, the first half's.
    pub fn mnemonic(&self) -> Option<Mnemonic> {
        todo!()
    }
    /// The second half of a dual instruction.
    pub fn second_mnemonic(&self) -> Option<Mnemonic> {
        todo!()
    }
    pub fn unit(&self) -> Unit {
        todo!()
    }
    pub fn variant(&self) -> Variant {
        todo!()
    }
    pub fn flow(&self) -> Flow {
        todo!()
    }
    pub fn is_load(&self) -> bool {
        todo!()
    }
    pub fn is_store(&self) -> bool {
        todo!()
    }
    pub fn is_atomic(&self) -> bool {
        todo!()
    }
    pub fn status(&self) -> Status {
        todo!()
    }
    /// Why it is not legal, and what its text hides. Stray bits are `Severity::Note`; a listing shows only the others.
    pub fn notes(&self) -> Vec<Diagnostic> {
        todo!()
    }
    /// Appends its text (`.long 0x…, 0x…` if unknown). `symbol` stands in for the branch offset or the literal.
    pub fn print(&self, out: &mut Text, symbol: Option<&[u8]>) -> Printed {
        todo!()
    }
    /// Appends one line that assembles back to these words: with `stray:…` where needed, or `.long … ; text`.
    /// Gives whether it was written as an instruction, and so whether `symbol` was used.
    pub fn print_source(&self, out: &mut Text, symbol: Option<&[u8]>) -> bool {
        todo!()
    }
    /// The text of each operand and modifier.
    pub fn operands(&self) -> Vec<String> {
        todo!()
    }
    /// The raw bits of a field, if its form has that field.
    pub fn field(&self, field: Field) -> Option<u32> {
        todo!()
    }
    /// A copy with a field changed; `None` if there is no such field or the value does not fit.
    pub fn with_field(&self, field: Field, value: u32) -> Option<Instruction> {
        todo!()
    }
    /// Its literal's byte offset in the instruction, its size (4 or 8) and its raw value.
    pub fn literal(&self) -> Option<Literal> {
        todo!()
    }
    /// The value of a source that is an integer inline constant or a literal (a 32-bit one sign-extended).
    pub fn constant(&self, role: Role) -> Option<i64> {
        todo!()
    }
    /// Calls `visit` for everything that it reads or writes. No allocation.
    pub fn accesses(&self, visit: impl FnMut(Access)) {
        todo!()
    }
}

/// Its text.
impl fmt::Display for Instruction {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        todo!()
    }
}

/// What printing found out on the way.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Printed {
    pub status: Status,
    /// Whether `notes()` has something that a listing shows.
    pub noted: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Literal {
    pub offset: usize,
    pub size: usize,
    pub value: u64,
}

/// The expression language of a whole assembler.
pub trait Expressions {
    /// Reads the longest expression at the start of `text` (only one primary with its unary operators if
    /// `primary_only`, as between `|` bars), and gives its value and length. Places count from the start of `text`.
    fn evaluate(&mut self, text: &[u8], primary_only: bool) -> Result<(Value, usize), Box<Diagnostic>>;
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Value {
    Known(i64),
    /// Not known yet: the caller's own number for the expression, which comes back in a [`Fixup`].
    Later(u32),
}

#[derive(Clone, Debug)]
pub struct Assembled {
    /// With zeros where a fixup goes.
    pub instruction: Instruction,
    pub fixup: Option<Fixup>,
    /// Where LLVM assembles it but the manual forbids it.
    pub warning: Option<Box<Diagnostic>>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Fixup {
    pub kind: FixupKind,
    /** Bytes from the start of the instruction. */
    pub offset: usize,
    pub expression: u32,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum FixupKind {
    /// 16 bits: words from the end of the (4-byte) instruction to the expression.
    Branch,
    Literal32,
    Literal64,
}
