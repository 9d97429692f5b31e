//! The registers through which a doubt can reach an instruction, and leave it.

use wavelens_isa::{Access, Atomic, Field, File, Instruction, Part, Registers, Role, Traits, Unit, Variant};

use super::doubts::{Codes, Doubts};
use crate::control::Control;
use crate::memory::Outline;
use crate::program::Operation;
use crate::wave::{GPR_INDEXING, Wave, vector_number};

/// The registers of an instruction, or of several in a row.
#[derive(Default)]
pub struct Flow {
    pub scalars_read: Codes,
    pub scalars_written: Codes,
    /// The vector registers whose old values matter. Of a memory instruction, only those of the address.
    pub read: Vec<u16>,
    /// Of a memory instruction, none.
    pub written: Vec<u16>,
}

impl Flow {
    /// If nothing that it reads is in doubt in these lanes, then neither is what it writes. Returns whether that is so.
    #[inline(always)]
    pub fn pass(&self, lanes: u64, doubts: &mut Doubts) -> bool {
        let doubtful = self.read.iter().fold(0, |all, &register| all | doubts.lanes(register));
        let is_sure = doubtful & lanes == 0 && doubts.scalars.and(self.scalars_read).is_empty();
        if is_sure {
            self.written.iter().for_each(|&register| doubts.settle(register, lanes));
            doubts.scalars.remove(self.scalars_written);
        }
        is_sure
    }

    /// Adds an instruction that runs next, in the same lanes.
    pub fn append(&mut self, next: &Flow) {
        let mut scalars_read = next.scalars_read;
        scalars_read.remove(self.scalars_written);
        self.scalars_read.add(scalars_read);
        self.scalars_written.add(next.scalars_written);
        for register in &next.read {
            if !self.read.contains(register) && !self.written.contains(register) {
                self.read.push(*register);
            }
        }
        for register in &next.written {
            if !self.written.contains(register) {
                self.written.push(*register);
            }
        }
    }

    pub fn writes_exec(&self) -> bool {
        !self.scalars_written.and(Codes::of([Registers::EXEC_LO, Registers::EXEC_LO + 1])).is_empty()
    }
}

pub struct Plan {
    pub flow: Flow,
    /// The lanes that it reaches beside those that are on.
    pub reach: u64,
    /// Whether m0 moves its registers.
    pub is_relative: bool,
    pub operation: Operation,
    pub outline: Outline,
    pub stores: bool,
    pub atomic: Option<Atomic>,
}

impl Plan {
    pub fn new(instruction: &Instruction, operation: Operation) -> Plan {
        let (mut read, mut written, mut scalars) = (Vec::new(), Vec::new(), [Vec::new(), Vec::new()]);
        let mask = |first: u16| first..first + instruction.target().wave.lanes() as u16 / 32;
        let is_transfer = matches!(operation, Operation::Transfer(_) | Operation::ScalarTransfer(_));
        let is_routine = matches!(operation, Operation::CrossLane(_)) || instruction.variant() == Variant::Dpp;
        let is_routine = is_routine || instruction.field(Field::ScaleSel).is_some();
        let is_narrow = instruction.operand(Role::Dst).is_some_and(|it| it.ty.total_bits() < 32);
        let may_keep = is_routine || is_narrow || instruction.variant() == Variant::Sdwa;
        let may_keep = may_keep || instruction.is(Traits::PARTIAL_RESULT | Traits::BYTE_RESULT);
        instruction.accesses(|Access { registers, role, reads, writes, .. }| {
            let reads = reads && !(is_transfer && matches!(role, Role::Data | Role::Dst));
            if registers.file != File::Scalar {
                let numbers = vector_number(registers)..vector_number(registers) + registers.count;
                let keeps = writes && !is_transfer && (may_keep || registers.part != Part::Whole);
                read.extend(numbers.clone().filter(|_| reads || keeps));
                return written.extend(numbers.filter(|_| writes && !is_transfer));
            }
            let codes = match registers.first {
                Registers::VCCZ => mask(Registers::VCC_LO),
                Registers::EXECZ => mask(Registers::EXEC_LO),
                // A scalar load takes only the address from a descriptor for sure.
                first if role == Role::Resource && instruction.unit() == Unit::Smem => first..first + 1,
                first => first..first + registers.count,
            };
            let matters = instruction.unit() != Unit::Smem || role != Role::Other;
            scalars[0].extend(codes.clone().filter(|_| reads && matters));
            scalars[1].extend(codes.filter(|_| writes));
        });
        let is_relative = instruction.is(Traits::RELATIVE_SOURCE | Traits::RELATIVE_DESTINATION);
        if is_relative && instruction.unit() == Unit::Salu {
            scalars.iter_mut().for_each(|codes| codes.extend(0..Registers::M0));
        }
        match operation {
            Operation::Transfer(_) => scalars[0].extend(mask(Registers::EXEC_LO)),
            Operation::Control(Control::Jump { .. }) => {}
            Operation::Control(_) | Operation::Nothing | Operation::Fault(_) => (read, scalars[0]) = Default::default(),
            _ => {}
        }
        let is_matrix = instruction.opcode().is_some_and(|opcode| opcode.matrix_shape().is_some());
        let atomic = instruction.opcode().and_then(|opcode| opcode.atomic());
        let [scalars_read, scalars_written] = scalars.map(Codes::of);
        Plan {
            flow: Flow { scalars_read, scalars_written, read, written },
            reach: if is_routine || is_matrix { !0 } else { 0 },
            is_relative,
            outline: if let Operation::Transfer(transfer) = &operation {
                transfer.outline()
            } else {
                Outline::default()
            },
            operation,
            stores: instruction.is_store() || instruction.is_atomic(),
            atomic,
        }
    }

    /// The bits of memory whose old values still count after it has sent a word.
    #[inline]
    pub fn kept_bits(&self, sent: u32) -> u32 {
        match self.atomic {
            None | Some(Atomic::Swap) => 0,
            Some(Atomic::And) => sent,
            Some(Atomic::Or | Atomic::MaskOr) => !sent,
            Some(_) => !0,
        }
    }

    pub fn has_result(&self) -> bool {
        self.outline.written.is_some() || !self.flow.scalars_written.is_empty()
    }

    /// Whether it only computes, in the lanes that are on and with the registers that it names.
    pub fn is_plain(&self) -> bool {
        matches!(self.operation, Operation::Alu(_) | Operation::Nothing) && self.reach == 0 && !self.is_relative
    }

    /// Every register that one of these may stand for, in the wave's present mode. One too many does no harm.
    pub fn moved(&self, registers: &[u16], wave: &Wave, all: &mut Vec<u16>) {
        all.extend(registers);
        let m0 = wave.m0();
        let by_m0 = [m0 & 0xff, m0 & 0x3ff, m0 >> 16 & 0x3ff].map(|offset| offset as u16);
        let by_m0 = by_m0.into_iter().filter(|_| self.is_relative || wave.mode & GPR_INDEXING != 0);
        let is_high = |bits: &u8| (0..4).any(|slot| wave.vgpr_msb >> (2 * slot) & 3 == *bits);
        let by_msb = (1..4).filter(is_high).map(|bits| 256 * u16::from(bits));
        for offset in by_msb.clone().chain(by_m0.flat_map(|by_m0| by_msb.clone().chain([0]).map(move |it| it + by_m0)))
        {
            all.extend(registers.iter().map(|register| register + offset));
        }
    }
}
