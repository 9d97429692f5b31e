//! Remembers what was worked out for recent instructions.

use std::cell::RefCell;

use wavelens_base::recent::{self, Recent};
use wavelens_isa::{Instruction, RawInstruction};

use super::{Description, Graph, Operand};

/// Few instructions have more, and those are not remembered.
const OPERANDS: usize = 8;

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
        let own = &operands[start..];
        let description = Description::of(instruction, own);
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

#[derive(Clone, Copy)]
#[repr(align(64))]
struct Keyed<T> {
    key: u128,
    value: T,
}

/// A value that follows from an instruction and its operands alone.
pub(crate) trait Derived: Copy {
    /// Fills a slot that is never read.
    const NONE: Self;
}

impl<T: Derived> recent::Slot for Keyed<T> {
    const EMPTY: Self = Keyed { key: 0, value: T::NONE };
    const MOST: usize = 1 << 14;
}

/// Such values, for recent instructions.
pub(crate) struct Remembered<T>(Recent<Keyed<T>>);

impl<T: Derived> Default for Remembered<T> {
    fn default() -> Self {
        Remembered(Recent::default())
    }
}

impl<T: Derived> Remembered<T> {
    /// Makes ready for an instruction that will be asked for soon.
    #[inline]
    pub fn prefetch(&self, instruction: &Instruction) {
        self.0.prefetch(instruction.raw().hash());
    }

    /// The value of an instruction of a graph, which `derive` gives if it is not remembered.
    #[inline]
    pub fn get(&mut self, graph: &Graph, index: usize, derive: impl FnOnce() -> T) -> T {
        let raw = graph.instructions()[index].raw();
        // Indexing hides operands, and that differs from place to place.
        let is_usual = || !graph.has_indexed_operands() || !graph.operands(index).iter().any(Operand::is_indexed);
        if let Some(known) = self.0.get(raw.hash()).filter(|known| known.key == raw.key() && is_usual()) {
            return known.value;
        }
        let value = derive();
        if raw.size() <= RawInstruction::HELD_BYTES && is_usual() {
            *self.0.claim(raw.hash()) = Keyed { key: raw.key(), value };
        }
        value
    }
}
