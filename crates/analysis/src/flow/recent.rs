//! Remembers what recent instructions read and write.

use std::cell::RefCell;

use wavelens_base::recent::{self, Recent};
use wavelens_isa::{Instruction, Opcode, RawInstruction, Status, Traits};

use super::Operand;

/// Few instructions have more, and those are not remembered.
const OPERANDS: usize = 8;

/// What is known of an instruction beside its operands.
#[derive(Clone, Copy)]
pub(super) struct Description {
    pub status: Status,
    /// Whether it changes which registers operands mean, or indexes its own.
    pub concerns_modes: bool,
}

impl Description {
    const UNKNOWN: Description = Description { status: Status::Unknown, concerns_modes: false };

    #[inline]
    fn of(instruction: &Instruction) -> Description {
        let concerns_modes = instruction.opcode().is_some_and(|opcode| {
            [Opcode::S_SET_VGPR_MSB, Opcode::S_SET_GPR_IDX_ON, Opcode::S_SET_GPR_IDX_MODE, Opcode::S_SET_GPR_IDX_OFF]
                .contains(&opcode)
                || opcode.is(Traits::SETS_HWREG | Traits::RELATIVE_SOURCE | Traits::RELATIVE_DESTINATION)
        });
        Description { status: instruction.status(), concerns_modes }
    }
}

#[derive(Clone, Copy)]
#[repr(C, align(32))]
struct Slot {
    key: u128,
    description: Description,
    count: u8,
    operands: [Operand; OPERANDS],
}

impl recent::Slot for Slot {
    const EMPTY: Slot =
        Slot { key: 0, description: Description::UNKNOWN, count: 0, operands: [Operand::NONE; OPERANDS] };
    const MOST: usize = 1 << 14;

    #[inline(always)]
    fn prefetch(&self) {
        recent::prefetch(self);
        recent::prefetch(&self.operands[OPERANDS - 1]);
    }
}

#[derive(Default)]
pub(super) struct Descriptions(Recent<Slot>);

impl Descriptions {
    /// Lends those of this thread.
    pub fn lend(job: impl FnOnce(&mut Descriptions)) {
        thread_local!(static OWN: RefCell<Descriptions> = RefCell::default());
        OWN.with_borrow_mut(job);
    }

    /// Makes ready for an instruction that will be described soon.
    #[inline]
    pub fn prefetch(&self, instruction: &Instruction) {
        self.0.prefetch(instruction.raw().hash());
    }

    /// Appends an instruction's operands, and gives what else is known of it.
    #[inline]
    pub fn describe(&mut self, instruction: &Instruction, operands: &mut Vec<Operand>) -> Description {
        let (start, raw) = (operands.len(), instruction.raw());
        if let Some(slot) = self.0.get(raw.hash()).filter(|slot| slot.key == raw.key()) {
            // A copy of constant size is quicker than one of the right size.
            operands.extend_from_slice(&slot.operands);
            operands.truncate(start + usize::from(slot.count));
            return slot.description;
        }
        instruction.accesses(|access| operands.push(Operand::new(access)));
        let (own, description) = (&operands[start..], Description::of(instruction));
        if own.len() <= OPERANDS && raw.size() <= RawInstruction::HELD_BYTES {
            let count = own.len();
            operands.extend_from_slice(&[Operand::NONE; OPERANDS]);
            let slot = self.0.claim(raw.hash());
            (slot.key, slot.description, slot.count) = (raw.key(), description, count as u8);
            slot.operands.copy_from_slice(&operands[start..start + OPERANDS]);
            operands.truncate(start + count);
        }
        description
    }
}
