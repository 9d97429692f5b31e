//! The comment with an instruction's address and words, whose digits are made four numbers at a time.

use bytemuck::cast;
use wavelens_isa::{Appender, Instruction, RawInstruction, Text};
use wide::{i8x16, u8x16, u16x8};

type Digits = [u8; 8];

/// How a listing writes that comment.
pub(crate) struct Comment<const UPPER: bool> {
    /// Where it starts, counted from the tab, unless the text is longer. Up to 64.
    column: u8,
    marker: &'static str,
    /// The fewest digits of an address.
    digits: u32,
    /// The high half of the latest address.
    high: u64,
    /// The marker and the digits of that half, with their length.
    opening: ([u8; 16], u8),
}

impl<const UPPER: bool> Comment<UPPER> {
    /// The marker has up to eight bytes. With fewer than eight `digits`, every address must fit them.
    pub fn new(column: u8, marker: &'static str, digits: u32) -> Self {
        let mut opening = [b'0'; 16];
        opening[..marker.len()].copy_from_slice(marker.as_bytes());
        Comment {
            column,
            marker,
            digits,
            high: 0,
            opening: (opening, marker.len() as u8 + digits.saturating_sub(8) as u8),
        }
    }

    /// Appends it with an appender that has written a margin, a tab and text, for an address within [`Comment::reach`].
    #[inline(always)]
    pub fn continue_line(&self, margin: u8, address: u64, raw: RawInstruction, appender: &mut Appender) {
        self.begin(appender.written() - margin, address as u32, raw, appender);
    }

    /// How many bytes from `address` on have addresses that `continue_line` can write.
    #[inline(always)]
    pub fn reach(&self, address: u64) -> u64 {
        if address >> 32 == self.high { u64::from(u32::MAX - address as u32) } else { 0 }
    }

    /// Appends it to the line whose tab is at `start`.
    #[inline(always)]
    pub fn append(&mut self, start: usize, address: u64, instruction: &Instruction, out: &mut Text) {
        if address >> 32 != self.high {
            self.reopen(address >> 32);
        }
        let (width, mut appender) = (u8::try_from(out.len() - start).unwrap_or(u8::MAX), out.appender());
        self.begin(width, address as u32, instruction.raw(), &mut appender);
        append_unseen::<UPPER>(instruction, &mut appender);
    }

    #[cold]
    fn reopen(&mut self, high: u64) {
        *self = Comment { high, ..Comment::new(self.column, self.marker, self.digits) };
        if high != 0 {
            let mut text = Text::new();
            text.push(self.marker);
            text.hex_digits::<UPPER>(high, self.digits.saturating_sub(8));
            self.opening.0[..text.len()].copy_from_slice(text.as_bytes());
            self.opening.1 = text.len() as u8;
        }
    }

    /// All of it but a fourth and a fifth word, after a line's first `width` bytes.
    #[inline(always)]
    fn begin(&self, width: u8, address: u32, raw: RawInstruction, appender: &mut Appender) {
        let ([words @ .., low], count) = (digits::<UPPER>(raw, address), self.digits.min(8));
        appender.padded(&[b' '; 64], self.column.saturating_sub(width).into());
        appender.padded(&self.opening.0, self.opening.1.into());
        appender.padded(&u64::from_le_bytes(low).wrapping_shr(64 - 8 * count).to_le_bytes(), count as usize);
        append_seen::<true>(raw, words, appender);
    }
}

/// Appends an instruction's words, each after a space.
#[inline(always)]
pub fn append_words<const UPPER: bool>(instruction: &Instruction, appender: &mut Appender) {
    let [words @ .., _] = digits::<UPPER>(instruction.raw(), 0);
    append_seen::<false>(instruction.raw(), words, appender);
    append_unseen::<UPPER>(instruction, appender);
}

/// How many words there are is hard to predict, so the first three take no branch.
#[inline(always)]
fn append_seen<const COLON: bool>(raw: RawInstruction, words: [Digits; 3], appender: &mut Appender) {
    let start = usize::from(COLON);
    appender.fill(start + 9 * (raw.size().min(RawInstruction::HELD_BYTES) / 4), |room: &mut [u8; 32]| {
        room[0] = b':';
        for ([space, digits @ ..], word) in room[start..].as_chunks_mut::<9>().0.iter_mut().zip(words) {
            (*space, *digits) = (b' ', word);
        }
    });
}

#[inline(always)]
fn append_unseen<const UPPER: bool>(instruction: &Instruction, appender: &mut Appender) {
    for &word in instruction.words().iter().skip(3) {
        appender.put(b" ");
        appender.hex_digits::<UPPER>(word.into(), 8);
    }
}

/// The three words, then the address.
#[inline(always)]
fn digits<const UPPER: bool>(raw: RawInstruction, address: u32) -> [Digits; 4] {
    let [first, second, third] = raw.words();
    let pair = |high: u32, low: u32| (u64::from(high) << 32 | u64::from(low)).to_be_bytes();
    let bytes: u8x16 = cast([pair(second, first), pair(address, third)]);
    let [high, low] = [cast(cast::<_, u16x8>(bytes) >> 4), bytes].map(|nibbles: u8x16| nibbles & u8x16::splat(15));
    let gap = i8x16::splat((if UPPER { b'A' } else { b'a' } - b'9' - 1) as i8);
    let [second, first, address, third] =
        cast([u8x16::interleave_low(high, low), u8x16::interleave_high(high, low)].map(|nibbles| {
            let nibbles: i8x16 = cast(nibbles);
            nibbles + i8x16::splat(b'0' as i8) + (nibbles.simd_gt(i8x16::splat(9)) & gap)
        }));
    [first, second, third, address]
}
