//! Reads and writes, in a form that is quick to compare.

use std::ops::Range;

use wavelens_isa::{Access, File, Part, Registers, Role};

/// Kinds of register, as bits of a set.
pub mod bank {
    /// Numbered SGPRs, trap registers, `flat_scratch` and `xnack_mask`.
    pub const SGPR: u8 = 1;
    /// `vcc` and its halves.
    pub const VCC: u8 = 2;
    /// `exec` and its halves.
    pub const EXEC: u8 = 4;
    /// `m0`.
    pub const M0: u8 = 8;
    /// Vector registers.
    pub const VGPR: u8 = 16;
    /// Accumulator registers.
    pub const AGPR: u8 = 32;
    /// `src_vccz` and `src_execz`.
    pub const ZERO_FLAG: u8 = 64;
    /// `scc`, and sources such as `src_lds_direct`.
    pub const OTHER: u8 = 128;
    /// All that have a value for each lane.
    pub const VECTOR: u8 = VGPR | AGPR;
    /// All that scalar instructions write by name.
    pub const SCALAR: u8 = SGPR | VCC | EXEC | M0;
}

/// A run of 16-bit halves, in one numbering of all register files.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct RegisterSpan {
    start: u16,
    end: u16,
}

impl RegisterSpan {
    const VECTOR: u16 = 256;
    /// There is room for a tuple that starts at the last VGPR.
    const ACCUMULATOR: u16 = RegisterSpan::VECTOR + 1024 + 64;
    const STARTS: [u16; 3] = [0, RegisterSpan::VECTOR, RegisterSpan::ACCUMULATOR];
    /// How many registers the numbering holds.
    pub const REGISTERS: usize = RegisterSpan::ACCUMULATOR as usize + 256 + 64;

    pub const fn scalar(first: u16, count: u16) -> RegisterSpan {
        RegisterSpan { start: 2 * first, end: 2 * (first + count) }
    }

    #[inline]
    pub fn of(registers: Registers) -> RegisterSpan {
        let first = registers.first + RegisterSpan::STARTS[registers.file as usize];
        RegisterSpan::scalar(first, registers.count).part(registers.part)
    }

    #[inline]
    fn part(self, part: Part) -> RegisterSpan {
        RegisterSpan { start: self.start + u16::from(part == Part::High), end: self.end - u16::from(part == Part::Low) }
    }

    #[inline]
    pub fn file(self) -> File {
        let first = self.start / 2;
        [File::Scalar, File::Vector, File::Accumulator]
            [usize::from(first >= RegisterSpan::VECTOR) + usize::from(first >= RegisterSpan::ACCUMULATOR)]
    }

    pub fn registers(self) -> Registers {
        let (numbers, file) = (self.numbers(), self.file());
        let part = match (self.start % 2, self.end % 2) {
            (1, _) => Part::High,
            (_, 1) => Part::Low,
            _ => Part::Whole,
        };
        Registers {
            file,
            first: numbers.start as u16 - RegisterSpan::STARTS[file as usize],
            count: numbers.len() as u16,
            part,
        }
    }

    /// Its registers' places in the numbering. A scalar register's is its operand code.
    #[inline]
    pub fn numbers(self) -> Range<usize> {
        usize::from(self.start / 2)..usize::from(self.end.div_ceil(2))
    }

    /// Its halves' places in the numbering.
    #[inline]
    pub fn halves(self) -> Range<usize> {
        self.start.into()..self.end.into()
    }

    #[inline]
    pub fn is_scalar(self) -> bool {
        self.start < 2 * RegisterSpan::VECTOR
    }

    /// With the other half of each register.
    #[inline]
    pub fn whole(self) -> RegisterSpan {
        RegisterSpan { start: self.start & !1, end: self.end.next_multiple_of(2) }
    }

    #[inline]
    pub fn overlaps(self, other: RegisterSpan) -> bool {
        (self.start < other.end) & (other.start < self.end)
    }

    pub fn covers(self, other: RegisterSpan) -> bool {
        self.start <= other.start && other.end <= self.end
    }

    /// A bit for each of its registers, which many share. Spans whose sketches have no bit in common do not meet.
    #[inline]
    pub fn sketch(self) -> u64 {
        let numbers = self.numbers();
        // The low SGPRs fall clear of the low VGPRs.
        let first = numbers.start + if self.is_scalar() { 32 } else { 0 };
        (!u64::MAX.unbounded_shl(numbers.len() as u32)).rotate_left(first as u32)
    }

    /// Its halves up to the next place that is a multiple of `halves`, and the rest if there is any.
    #[inline(always)]
    pub fn split_at_multiple(self, halves: u16) -> (RegisterSpan, Option<RegisterSpan>) {
        let cut = (self.start / halves + 1) * halves;
        (
            RegisterSpan { end: self.end.min(cut), ..self },
            (cut < self.end).then_some(RegisterSpan { start: cut, ..self }),
        )
    }

    /// What two spans that overlap have in common.
    pub fn common(self, other: RegisterSpan) -> RegisterSpan {
        RegisterSpan { start: self.start.max(other.start), end: self.end.min(other.end) }
    }
}

/// Registers that an instruction reads, writes, or both, through one operand.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Operand {
    pub(crate) span: RegisterSpan,
    role: Role,
    /// The [`bank`]s that it reaches into; none if it is indexed, so that no rule selects it.
    pub(crate) banks: u8,
    /// [`Operand::READS`] and the like.
    pub(crate) manner: u8,
}

impl Operand {
    pub(crate) const READS: u8 = 1;
    pub(crate) const WRITES: u8 = 2;
    pub(crate) const IMPLICIT: u8 = 4;
    /// Fills a place that is never read.
    pub(super) const NONE: Operand =
        Operand { span: RegisterSpan::scalar(0, 0), role: Role::Other, banks: 0, manner: 0 };

    #[inline]
    pub(super) fn new(access: Access) -> Operand {
        let Registers { file, first, count, .. } = access.registers;
        let banks = match file {
            File::Scalar => scalar_bank(first) | scalar_bank(first + count - 1),
            File::Vector => bank::VGPR,
            File::Accumulator => bank::AGPR,
        };
        let manner = (u8::from(access.reads) * Operand::READS)
            | (u8::from(access.writes) * Operand::WRITES)
            | (u8::from(access.implicit) * Operand::IMPLICIT);
        Operand { span: RegisterSpan::of(access.registers), role: access.role, banks, manner }
    }

    /// The registers. If the operand [is indexed](Operand::is_indexed), those that the index counts from.
    pub fn registers(&self) -> Registers {
        self.span.registers()
    }

    /// One past the number of its last register.
    #[doc(hidden)]
    pub fn end(&self) -> u32 {
        let Registers { first, count, .. } = self.registers();
        (first + count).into()
    }

    /// What the operand is for.
    #[inline]
    pub fn role(&self) -> Role {
        self.role
    }

    /// Whether the instruction reads the registers.
    #[inline]
    pub fn reads(&self) -> bool {
        self.manner & Operand::READS != 0
    }

    /// Whether the instruction writes the registers.
    #[inline]
    pub fn writes(&self) -> bool {
        self.manner & Operand::WRITES != 0
    }

    /// Whether the instruction's text leaves the operand out.
    #[inline]
    pub fn is_implicit(&self) -> bool {
        self.manner & Operand::IMPLICIT != 0
    }

    /// Whether the registers are known only at run time: m0 shifts them, or paths disagree on their top bits.
    #[inline]
    pub fn is_indexed(&self) -> bool {
        self.banks == 0
    }

    /// Whether it reaches into any of these [`bank`]s.
    #[inline]
    #[doc(hidden)]
    pub fn is_in(&self, banks: u8) -> bool {
        self.banks & banks != 0
    }

    /// The same, no longer indexed, so many registers further on; `None` past the end of its file.
    pub(super) fn moved_by(mut self, registers: u16) -> Option<Operand> {
        let file = self.span.file();
        self.shift(registers);
        self.banks = if self.is_indexed() { [bank::SGPR, bank::VGPR, bank::AGPR][file as usize] } else { self.banks };
        (self.span.file() == file && self.span.numbers().end <= RegisterSpan::REGISTERS).then_some(self)
    }

    pub(super) fn shift(&mut self, registers: u16) {
        self.span = RegisterSpan { start: self.span.start + 2 * registers, end: self.span.end + 2 * registers };
    }
}

#[inline]
fn scalar_bank(code: u16) -> u8 {
    const BANKS: [u8; 256] = {
        let mut banks = [bank::OTHER; 256];
        let mut code = 0;
        while code < 128 {
            banks[code] = bank::SGPR;
            code += 1;
        }
        (banks[Registers::VCC_LO as usize], banks[Registers::VCC_LO as usize + 1]) = (bank::VCC, bank::VCC);
        (banks[Registers::EXEC_LO as usize], banks[Registers::EXEC_LO as usize + 1]) = (bank::EXEC, bank::EXEC);
        (banks[Registers::VCCZ as usize], banks[Registers::EXECZ as usize]) = (bank::ZERO_FLAG, bank::ZERO_FLAG);
        banks[Registers::M0 as usize] = bank::M0;
        banks
    };
    BANKS[usize::from(code as u8)]
}
