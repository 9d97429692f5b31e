//! Remembers what recent instructions read and write: most words of real code have come before.

use std::cell::RefCell;

use super::Operand;
use crate::isa::{Instruction, Status};
use crate::listing::memo::slot_of;

/// Few instructions have more, and those are not remembered.
const OPERANDS: usize = 8;
const MOST_SLOTS: usize = 4096;

#[derive(Clone, Copy)]
struct Slot {
    instruction: Instruction,
    status: Status,
    count: u8,
    operands: [Operand; OPERANDS],
}

/// A direct-mapped cache, which grows with the code that a thread has seen.
#[derive(Default)]
pub(super) struct Recent {
    /// A power of two of them.
    slots: Vec<Option<Slot>>,
    seen: usize,
}

impl Recent {
    /// Lends this thread's cache for a job of so many instructions.
    pub fn lend(instructions: usize, job: impl FnOnce(&mut Recent)) {
        thread_local!(static RECENT: RefCell<Recent> = RefCell::default());
        RECENT.with_borrow_mut(|recent| {
            recent.seen = MOST_SLOTS.min(recent.seen + instructions);
            recent.slots.resize(recent.seen.next_power_of_two(), None);
            job(recent);
        });
    }

    /// Appends an instruction's operands, and gives its status.
    #[inline]
    pub fn describe(&mut self, instruction: &Instruction, operands: &mut Vec<Operand>) -> Status {
        let (start, index) = (operands.len(), slot_of(instruction, self.slots.len()));
        match &self.slots[index] {
            Some(slot) if slot.instruction == *instruction => {
                // A copy of constant size is quicker than one of the right size.
                operands.extend_from_slice(&slot.operands);
                operands.truncate(start + usize::from(slot.count));
                slot.status
            }
            _ => {
                instruction.accesses(|access| operands.push(Operand::new(access)));
                let (own, status) = (&operands[start..], instruction.status());
                if own.len() <= OPERANDS {
                    let operands = std::array::from_fn(|at| own.get(at).copied().unwrap_or(Operand::NONE));
                    self.slots[index] =
                        Some(Slot { instruction: *instruction, status, count: own.len() as u8, operands });
                }
                status
            }
        }
    }
}
