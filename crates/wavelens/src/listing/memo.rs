//! Remembers the text of recent instructions: most words of real code have come before.

use crate::isa::{Instruction, Printed, Text};

/// So that a slot is two cache lines.
const TEXT_BYTES: usize = 96;

/// The table starts small, so that a short listing touches little memory, and ends well within a core's cache.
const FEWEST_SLOTS: usize = 64;
const MOST_SLOTS: usize = 4096;

#[derive(Clone, Copy)]
#[repr(C, align(64))]
struct Slot<T> {
    known: Option<(Instruction, T)>,
    len: u8,
    text: [u8; TEXT_BYTES],
}

impl<T> Slot<T> {
    const EMPTY: Slot<T> = Slot { known: None, len: 0, text: [0; TEXT_BYTES] };
}

/// A direct-mapped cache in front of [`Instruction::print`], or of another printer, which gives a `T`.
pub struct Memo<T = Printed> {
    /// A power of two of them.
    slots: Vec<Slot<T>>,
    misses: usize,
}

impl<T: Copy> Default for Memo<T> {
    fn default() -> Memo<T> {
        Memo { slots: vec![Slot::EMPTY; FEWEST_SLOTS], misses: 0 }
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
    #[inline(always)]
    fn recall(&mut self, instruction: &Instruction, out: &mut Text, print: impl FnOnce(&mut Text) -> T) -> T {
        let index = slot_of(instruction, self.slots.len());
        match &self.slots[index] {
            Slot { known: Some((known, printed)), len, text } if known == instruction => {
                out.padded(text, usize::from(*len));
                *printed
            }
            _ => self.learn(index, instruction, out, print),
        }
    }

    fn learn(
        &mut self,
        index: usize,
        instruction: &Instruction,
        out: &mut Text,
        print: impl FnOnce(&mut Text) -> T,
    ) -> T {
        let start = out.len();
        let printed = print(out);
        let (text, slot) = (&out.as_bytes()[start..], &mut self.slots[index]);
        if let Some(room) = slot.text.get_mut(..text.len()) {
            room.copy_from_slice(text);
            (slot.known, slot.len) = (Some((*instruction, printed)), text.len() as u8);
        }
        self.misses += 1;
        if self.misses > 4 * self.slots.len() && self.slots.len() < MOST_SLOTS {
            self.slots = vec![Slot::EMPTY; MOST_SLOTS.min(16 * self.slots.len())];
        }
        printed
    }
}

/// Where an instruction goes in a table whose size is a power of two, up to 4096.
#[inline(always)]
pub(crate) fn slot_of(instruction: &Instruction, slots: usize) -> usize {
    let [first, second, third, ..] = instruction.padded_words();
    let hash = (u64::from(second ^ third.rotate_left(11)) << 32 | u64::from(first)).wrapping_mul(0x9e37_79b9_7f4a_7c15);
    (hash >> (64 - MOST_SLOTS.ilog2())) as usize & (slots - 1)
}
