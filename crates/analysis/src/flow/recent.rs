//! Remembers what recent instructions read and write.

use std::cell::RefCell;

use wavelens_base::recent::{self, Recent};
use wavelens_isa::{Instruction, RawInstruction, Status};

use super::Operand;

/// Few instructions have more, and those are not remembered.
const OPERANDS: usize = 8;

#[derive(Clone, Copy)]
struct Slot {
    key: u128,
    status: Status,
    count: u8,
    operands: [Operand; OPERANDS],
}

impl recent::Slot for Slot {
    const EMPTY: Slot = Slot { key: 0, status: Status::Unknown, count: 0, operands: [Operand::NONE; OPERANDS] };
    const MOST: usize = 1 << 14;
}

#[derive(Default)]
pub(super) struct Descriptions(Recent<Slot>);

impl Descriptions {
    /// Lends those of this thread.
    pub fn lend(job: impl FnOnce(&mut Descriptions)) {
        thread_local!(static OWN: RefCell<Descriptions> = RefCell::default());
        OWN.with_borrow_mut(job);
    }

    /// Appends an instruction's operands, and gives its status.
    #[inline]
    pub fn describe(&mut self, instruction: &Instruction, operands: &mut Vec<Operand>) -> Status {
        let (start, raw) = (operands.len(), instruction.raw());
        if let Some(slot) = self.0.get(raw.hash()).filter(|slot| slot.key == raw.key()) {
            // A copy of constant size is quicker than one of the right size.
            operands.extend_from_slice(&slot.operands);
            operands.truncate(start + usize::from(slot.count));
            return slot.status;
        }
        instruction.accesses(|access| operands.push(Operand::new(access)));
        let (own, status) = (&operands[start..], instruction.status());
        if own.len() <= OPERANDS && raw.size() <= RawInstruction::HELD_BYTES {
            let operands = std::array::from_fn(|at| own.get(at).copied().unwrap_or(Operand::NONE));
            *self.0.claim(raw.hash()) = Slot { key: raw.key(), status, count: own.len() as u8, operands };
        }
        status
    }
}
