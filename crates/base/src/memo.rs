//! Remembers the text of recent instructions by their words, so that one that comes again is not even decoded.

use wavelens_isa::{Instruction, Printed, RawInstruction, Status, Text};

use crate::recent::{self, Recent};

/// What a cache line has room for. A longer text goes on in the next slots.
const PIECE_BYTES: usize = 46;
const MOST_PIECES: usize = 3;

/// What the key of a further piece adds to that of the one before it.
const NEXT_PIECE: u128 = 1 << 124;

#[derive(Clone, Copy)]
#[repr(C, align(64))]
struct Slot<T> {
    key: u128,
    piece: [u8; PIECE_BYTES],
    len: u8,
    /// `None` if the text goes on.
    outcome: Option<T>,
}

impl<T: Copy> recent::Slot for Slot<T> {
    const EMPTY: Slot<T> = Slot { key: 0, piece: [0; PIECE_BYTES], len: 0, outcome: None };
    const MOST: usize = 1 << 15;
}

/// A cache in front of [`Instruction::print`], or of another printer, which gives a `T`.
pub struct Memo<T = Status>(Recent<Slot<T>>);

impl<T: Copy> Default for Memo<T> {
    fn default() -> Memo<T> {
        Memo(Recent::default())
    }
}

impl Memo {
    /// Does what [`Instruction::print`] does. It remembers no instruction that has a note to show.
    #[inline(always)]
    pub fn print(&mut self, instruction: &Instruction, out: &mut Text, symbol: Option<&[u8]>) -> Printed {
        if symbol.is_some() {
            return instruction.print(out, symbol);
        }
        let known = self.append(instruction.raw(), out).map(|status| Printed { status, noted: false });
        known.unwrap_or_else(|| self.learn(instruction, out))
    }

    /// The same, for one that was looked for in vain.
    #[inline(always)]
    pub fn learn(&mut self, instruction: &Instruction, out: &mut Text) -> Printed {
        let start = out.len();
        let printed = instruction.print(out, None);
        if !printed.noted {
            self.keep(instruction.raw(), out, start, printed.status);
        }
        printed
    }
}

impl<T: Copy> Memo<T> {
    /// The most bytes that [`Memo::recall`] hands over.
    pub const LONGEST: usize = MOST_PIECES * PIECE_BYTES;

    /// Hands over an instruction's text in padded pieces, each with its length. With `None` the text is not known, and
    /// any pieces so far are void.
    #[inline(always)]
    pub fn recall(&self, raw: RawInstruction, mut take: impl FnMut(&[u8; PIECE_BYTES], usize)) -> Option<T> {
        let (mut key, mut hash) = (raw.key(), raw.hash());
        loop {
            let slot = self.0.get(hash).filter(|slot| slot.key == key)?;
            take(&slot.piece, slot.len.into());
            if slot.outcome.is_some() {
                return slot.outcome;
            }
            (key, hash) = (key + NEXT_PIECE, hash.wrapping_add(1));
        }
    }

    /// Makes ready for an instruction that will be looked for soon.
    #[inline(always)]
    pub fn prefetch(&self, raw: RawInstruction) {
        self.0.prefetch(raw.hash());
    }

    /// Appends an instruction's text, if that is known.
    #[inline(always)]
    pub fn append(&self, raw: RawInstruction, out: &mut Text) -> Option<T> {
        let mut appender = out.appender();
        let outcome = self.recall(raw, |piece, len| appender.padded(piece, len));
        if outcome.is_none() {
            appender.discard();
        }
        outcome
    }

    /// Keeps the text from `start` on as that of an instruction, unless either is too long.
    #[inline(always)]
    pub fn keep(&mut self, raw: RawInstruction, text: &mut Text, start: usize, outcome: T) {
        let (mut key, mut hash, mut left) = (raw.key(), raw.hash(), text.len() - start);
        let Some(padded) = text.padded_from::<{ MOST_PIECES * PIECE_BYTES }>(start) else { return };
        if raw.size() > RawInstruction::HELD_BYTES {
            return;
        }
        for piece in padded.as_chunks::<PIECE_BYTES>().0 {
            let slot = self.0.claim(hash);
            (slot.key, slot.len, slot.outcome) =
                (key, left.min(PIECE_BYTES) as u8, (left <= PIECE_BYTES).then_some(outcome));
            slot.piece.copy_from_slice(piece);
            if left <= PIECE_BYTES {
                return;
            }
            (key, hash, left) = (key + NEXT_PIECE, hash.wrapping_add(1), left - PIECE_BYTES);
        }
    }
}
