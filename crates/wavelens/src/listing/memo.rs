//! Remembers the text of recent instructions: most words of real code have come before.

use crate::isa::{Instruction, Printed, Text};

/// How many instructions ahead of the printer to [`Memo::expect`] one.
pub(crate) const LEAD: usize = 6;

/// A slot is one cache line. The few texts that do not fit it go on in a tail.
const HEAD_BYTES: usize = 44;
const TAIL_BYTES: usize = 64;

/// The table starts small, so that a short listing touches little memory.
const FEWEST_SLOTS: usize = 128;
const MOST_SLOTS: usize = 32768;

#[derive(Clone, Copy)]
#[repr(C, align(64))]
struct Slot<T> {
    fingerprint: u128,
    len: u8,
    outcome: Option<T>,
    head: [u8; HEAD_BYTES],
}

/// A direct-mapped cache in front of [`Instruction::print`], or of another printer, which gives a `T`.
pub struct Memo<T = Printed> {
    /// A power of two of them.
    slots: Vec<Slot<T>>,
    tails: Vec<[u8; TAIL_BYTES]>,
    misses: usize,
}

impl<T: Copy> Default for Memo<T> {
    fn default() -> Memo<T> {
        Memo::with_slots(FEWEST_SLOTS)
    }
}

impl Memo {
    /// Does what [`Instruction::print`] does.
    #[inline(always)]
    pub fn print(&mut self, instruction: &Instruction, out: &mut Text, symbol: Option<&[u8]>) -> Printed {
        if symbol.is_some() {
            return instruction.print(out, symbol);
        }
        self.recall(instruction, out, |out| instruction.print(out, None))
    }
}

impl Memo<bool> {
    /// Does what [`Instruction::print_source`] does with no symbol.
    #[inline(always)]
    pub fn print_source(&mut self, instruction: &Instruction, out: &mut Text) -> bool {
        self.recall(instruction, out, |out| instruction.print_source(out, None))
    }
}

impl<T: Copy> Memo<T> {
    fn with_slots(count: usize) -> Memo<T> {
        let empty = Slot { fingerprint: 0, len: 0, outcome: None, head: [0; HEAD_BYTES] };
        Memo { slots: vec![empty; count], tails: vec![[0; TAIL_BYTES]; count], misses: 0 }
    }

    /// Starts to bring the slot of a coming instruction into the processor's cache.
    #[inline(always)]
    pub(crate) fn expect(&self, instruction: &Instruction) {
        prefetch(&self.slots[slot_of(instruction, self.slots.len())]);
    }

    #[inline(always)]
    fn recall(&mut self, instruction: &Instruction, out: &mut Text, print: impl FnOnce(&mut Text) -> T) -> T {
        let Some(fingerprint) = instruction.fingerprint() else { return print(out) };
        let index = slot_of(instruction, self.slots.len());
        match &self.slots[index] {
            Slot { fingerprint: known, outcome: Some(outcome), len, head } if *known == fingerprint => {
                let (mut pen, len) = (out.pen(), usize::from(*len));
                pen.padded(head, len.min(HEAD_BYTES));
                // Whether there is a tail is hard to predict, so nothing is taken from the first one if there is none.
                let tail = &self.tails[std::hint::select_unpredictable(len > HEAD_BYTES, index, 0)];
                pen.padded(tail, len.saturating_sub(HEAD_BYTES));
                *outcome
            }
            _ => self.learn(index, fingerprint, out, print),
        }
    }

    #[inline(never)]
    fn learn(&mut self, index: usize, fingerprint: u128, out: &mut Text, print: impl FnOnce(&mut Text) -> T) -> T {
        let start = out.len();
        let outcome = print(out);
        let (len, slot) = (out.len() - start, &mut self.slots[index]);
        if let Some(text) = out.padded_from::<{ HEAD_BYTES + TAIL_BYTES }>(start) {
            (slot.fingerprint, slot.outcome, slot.len) = (fingerprint, Some(outcome), len as u8);
            slot.head.copy_from_slice(&text[..HEAD_BYTES]);
            if len > HEAD_BYTES {
                self.tails[index].copy_from_slice(&text[HEAD_BYTES..]);
            }
        }
        self.misses += 1;
        if self.misses > 2 * self.slots.len() && self.slots.len() < MOST_SLOTS {
            *self = Memo::with_slots(16 * self.slots.len());
        }
        outcome
    }
}

/// Where an instruction goes in a table whose size is a power of two, up to 32,768.
#[inline(always)]
pub(crate) fn slot_of(instruction: &Instruction, slots: usize) -> usize {
    let [first, second, third, ..] = instruction.padded_words();
    let hash = (u64::from(second ^ third.rotate_left(11)) << 32 | u64::from(first)).wrapping_mul(0x9e37_79b9_7f4a_7c15);
    (hash >> (64 - MOST_SLOTS.ilog2())) as usize & (slots - 1)
}

#[inline(always)]
#[allow(unsafe_code, reason = "waiting for a plain load of the slot takes up to a tenth of a listing's time")]
fn prefetch<T>(_slot: &T) {
    #[cfg(target_arch = "x86_64")]
    // SAFETY: every x86-64 processor has the instruction, and it changes nothing.
    unsafe {
        use std::arch::x86_64::{_MM_HINT_T0, _mm_prefetch};
        _mm_prefetch::<_MM_HINT_T0>(std::ptr::from_ref(_slot).cast());
    }
}
