//! The registers that an instruction reads and writes.

use alloc::string::{String, ToString};

use crate::image::Address;
use crate::tables::{Class, Dialect, Direction, Field, Operand, Properties, Suffix, Syntax};
use crate::view::{AGPRS, DecodedOperand, VGPRS, View};
use crate::{Instruction, Target, Text, Unit};

/// A register file.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum File {
    /// SGPRs, and every special register.
    Scalar,
    /// VGPRs.
    Vector,
    /// AGPRs.
    Accumulator,
}

/// A part of a 32-bit register.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Part {
    /// All of it.
    Whole,
    /// Bits 15 to 0.
    Low,
    /// Bits 31 to 16.
    High,
}

/// A run of registers.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Registers {
    /// Their file.
    pub file: File,
    /// The number of the first. Scalar registers go by operand code, with the constants below on every processor.
    pub first: u16,
    /// How many.
    pub count: u16,
    /// Which part of each.
    pub part: Part,
}

impl Registers {
    /// `vcc_lo`, which `vcc_hi` follows.
    pub const VCC_LO: u16 = 106;
    /// `m0`
    pub const M0: u16 = 124;
    /// `exec_lo`, which `exec_hi` follows.
    pub const EXEC_LO: u16 = 126;
    /// `src_flat_scratch_base_lo`, which the high half follows.
    pub const FLAT_SCRATCH_BASE_LO: u16 = 230;
    /// `src_vccz`
    pub const VCCZ: u16 = 251;
    /// `src_execz`
    pub const EXECZ: u16 = 252;
    /// `scc`
    pub const SCC: u16 = 253;
    /// `src_lds_direct`
    pub const LDS_DIRECT: u16 = 254;

    /// Whether the two have a bit in common.
    #[inline]
    pub fn overlaps(self, other: Registers) -> bool {
        let same_part = self.part == other.part || self.part == Part::Whole || other.part == Part::Whole;
        self.file == other.file
            && self.first < other.first + other.count
            && other.first < self.first + self.count
            && same_part
    }

    /// As in a listing: `v[4:7]`, `vcc`, `v1.h`.
    pub fn name(self, target: Target) -> String {
        let mut text = Text::new();
        self.append_name(target, &mut text);
        text.to_string()
    }

    /// Appends its [name](Registers::name).
    #[doc(hidden)]
    pub fn append_name(self, target: Target, out: &mut Text) {
        let (first, last) = (self.first, self.first + self.count.max(1) - 1);
        out.byte(match (self.file, first) {
            (File::Scalar, Self::M0) => return out.push("m0"),
            (File::Scalar, Self::SCC) => return out.push("scc"),
            (File::Scalar, _) => {
                return out.push(Dialect::of(target.processor).spelling(first, self.count as u8).as_str());
            }
            (File::Vector, _) => b'v',
            (File::Accumulator, _) => b'a',
        });
        if self.part == Part::Whole && first != last {
            out.byte(b'[');
            out.decimal(first.into());
            out.byte(b':');
            out.decimal(last.into());
            return out.byte(b']');
        }
        out.decimal(first.into());
        match self.part {
            Part::Whole => {}
            Part::Low => out.push(".l"),
            Part::High => out.push(".h"),
        }
    }
}

/// What an operand is for. In a dual instruction both halves have a `Dst`, a `Src0` and so on.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Role {
    /// The result.
    Dst,
    /// A second result, such as a carry.
    SecondDst,
    /// The first source.
    Src0,
    /// The second source.
    Src1,
    /// The third source.
    Src2,
    /// A carry in, or the mask of a select; also where it is vcc and not shown.
    Mask,
    /// A vector address.
    Address,
    /// What a store, an atomic or an export sends.
    Data,
    /// A scalar address.
    Base,
    /// A scalar offset.
    Offset,
    /// A buffer, image or tensor descriptor.
    Resource,
    /// A sampler descriptor.
    Sampler,
    /// A number in a field of its own, such as the constant of `s_movk_i32` or the offset of a scalar load.
    Immediate,
    /// Anything else, such as exec, scc and m0.
    Other,
}

/// Registers that one operand reads, writes, or both.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Access {
    /// Which.
    pub registers: Registers,
    /// What for.
    pub role: Role,
    /// Whether their old value matters. Lanes and halves that are merely left alone do not count.
    pub reads: bool,
    /// Whether they get a new value.
    pub writes: bool,
    /// Whether the text leaves them out.
    pub implicit: bool,
}

impl Instruction {
    /// Calls `visit` for everything that it reads or writes, at the wave's width. `null` and constants give nothing.
    ///
    /// ```
    /// use wavelens_isa::Target;
    ///
    /// let target: Target = "gfx900".parse()?;
    /// let mut written = Vec::new();
    /// target.assemble("v_cmpx_eq_u32 vcc, v0, v1")?.accesses(|access| {
    ///     written.extend(access.writes.then(|| access.registers.name(target)));
    /// });
    /// assert_eq!(written, ["vcc", "exec"]);
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    #[inline]
    pub fn accesses(&self, mut visit: impl FnMut(Access)) {
        self.each_half(|_, view| {
            for (operands, implicit) in [(view.shape.operands(), false), (view.shape.implicit(), true)] {
                for operand in operands {
                    match operand.syntax {
                        Syntax::Register => {
                            view.access(operand, view.read(operand), implicit).into_iter().for_each(&mut visit)
                        }
                        Syntax::ImageAddress => view.address_accesses(operand, &mut visit),
                        _ => {}
                    }
                }
            }
            if view.shape.unit == Unit::Lds && view.field(Field::Gds) != 0 && view.shape.implicit().len() == 1 {
                let registers = Registers { file: File::Scalar, first: Registers::M0, count: 1, part: Part::Whole };
                visit(Access { registers, role: Role::Other, reads: true, writes: false, implicit: true });
            }
        });
    }
}

impl View {
    #[inline(always)]
    pub(crate) fn access(&self, operand: &Operand, decoded: DecodedOperand, implicit: bool) -> Option<Access> {
        let (file, first, count) = match (decoded.class(), decoded.code) {
            _ if decoded.width == 0 => return None,
            (_, code @ AGPRS..) => (File::Accumulator, code - AGPRS, u16::from(decoded.width).min(AGPRS + 256 - code)),
            (_, code @ VGPRS..) => (
                File::Vector,
                code - VGPRS,
                u16::from(decoded.width).min(if self.target.processor.has_high_vgprs() {
                    u16::MAX
                } else {
                    AGPRS - code
                }),
            ),
            _ if operand.field == Field::M0 => (File::Scalar, Registers::M0, 1),
            (Class::M0, _) => (File::Scalar, Registers::M0, 1),
            (Class::Null | Class::Literal | Class::Integer | Class::Float | Class::Reserved, _) => return None,
            (_, code @ 128..) => (File::Scalar, code, 1),
            (_, code) => (File::Scalar, code, u16::from(decoded.width).min(128 - code)),
        };
        let part = match (operand.names_half && file == File::Vector, decoded.high) {
            (true, true) => Part::High,
            (true, false) => Part::Low,
            (false, _) => operand.part,
        };
        let (reads, writes) = self.reads_and_writes(operand);
        // With tfe, the status word follows a whole register.
        let part = if count > 1 { Part::Whole } else { part };
        Some(Access {
            registers: Registers { file, first, count, part },
            role: self.role(operand),
            reads,
            writes,
            implicit,
        })
    }

    /// Whether an operand's old value matters, and whether it gets a new one.
    #[inline(always)]
    pub(crate) fn reads_and_writes(&self, operand: &Operand) -> (bool, bool) {
        match operand.access {
            Direction::Read => (true, false),
            Direction::Write => (self.shape.suffix == Suffix::Sdwa && self.preserves_destination(), true),
            Direction::Both => (true, true),
            Direction::Returns => (true, self.field(Field::Returns) | self.field(Field::Tfe) != 0),
        }
    }

    /// Whether an item of an image address is written back, as the origin and the direction of an instanced ray are.
    pub(crate) fn writes_address(&self, slot: usize) -> bool {
        self.shape.is(Properties::INSTANCED) && matches!(slot, 2 | 3)
    }

    fn address_accesses(&self, operand: &Operand, visit: &mut impl FnMut(Access)) {
        let address = Address::of(self);
        for slot in 0..address.count {
            let writes = self.writes_address(slot);
            self.access(operand, address.read(self, operand, slot), false)
                .into_iter()
                .for_each(|access| visit(Access { writes, ..access }));
        }
    }

    /// Whether an SDWA instruction merges its result into the old value.
    fn preserves_destination(&self) -> bool {
        const UNUSED_PRESERVE: u64 = 2;
        const DWORD: u64 = 6;
        self.field(Field::DstUnused) == UNUSED_PRESERVE && self.field(Field::DstSel) != DWORD
    }

    #[inline]
    pub(crate) fn role(&self, operand: &Operand) -> Role {
        use Field::*;
        let first = || self.shape.operands().first().map(|first| first.field);
        match operand.field {
            Src0 => Role::Src0,
            Src1 => Role::Src1,
            Src2 => Role::Src2,
            Sdst | Vdst if operand.access == Direction::Read => {
                if operand.field == Vdst {
                    Role::Address
                } else {
                    Role::Src0
                }
            }
            Sdst if first() == Some(Vdst) => Role::SecondDst,
            Sdst | Vdst => Role::Dst,
            Sdata | Vdata if operand.access == Direction::Write => Role::Dst,
            Sdata | Vdata | Data0 | Data1 | Vsrc0 | Vsrc1 | Vsrc2 | Vsrc3 => Role::Data,
            Mask => Role::Mask,
            Vcc if self.shape.unit == Unit::Valu => Role::Mask,
            Vaddr | Addr => Role::Address,
            Sbase if self.shape.is(Properties::BUFFER) => Role::Resource,
            Sbase | Saddr => Role::Base,
            Soffset => Role::Offset,
            Srsrc | Group0 | Group1 | Group2 | Group3 => Role::Resource,
            Ssamp => Role::Sampler,
            _ => Role::Other,
        }
    }
}
