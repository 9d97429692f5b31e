//! An instruction's address and words in hexadecimal, four numbers at a time.

use bytemuck::cast;
use wide::{i8x16, u8x16, u16x8};

use crate::isa::{Instruction, Pen};

type Digits = [u8; 8];

/// Appends an instruction's words, each after a space.
#[inline(always)]
pub fn append_words<const UPPER: bool>(instruction: &Instruction, pen: &mut Pen) {
    let [_, words @ ..] = address_and_words::<UPPER>(0, instruction);
    append_rest::<UPPER>(instruction, words, pen);
}

/// Appends an address as `width` digits or as many as it needs, a colon, and the words.
#[inline(always)]
pub(crate) fn append_address_and_words<const UPPER: bool>(
    address: u64,
    width: u32,
    instruction: &Instruction,
    pen: &mut Pen,
) {
    let [low, words @ ..] = address_and_words::<UPPER>(address as u32, instruction);
    let count = width.min(8);
    if address >> (4 * count) == 0 {
        pen.padded(&[b'0'; 8], (width - count) as usize);
        pen.padded(&(u64::from_le_bytes(low) >> (64 - 8 * count)).to_le_bytes(), count as usize);
    } else {
        pen.hex_digits::<UPPER>(address, width);
    }
    pen.put(b":");
    append_rest::<UPPER>(instruction, words, pen);
}

/// How many words there are is hard to predict, so the first three take no branch.
#[inline(always)]
fn append_rest<const UPPER: bool>(instruction: &Instruction, words: [Digits; 3], pen: &mut Pen) {
    let mut line = [b' '; 27];
    line.as_chunks_mut::<9>().0.iter_mut().zip(words).for_each(|(piece, word)| piece[1..].copy_from_slice(&word));
    pen.padded(&line, 9 * (instruction.size() / 4).min(3));
    for &word in instruction.words().iter().skip(3) {
        pen.put(b" ");
        pen.hex_digits::<UPPER>(word.into(), 8);
    }
}

#[inline(always)]
fn address_and_words<const UPPER: bool>(address: u32, instruction: &Instruction) -> [Digits; 4] {
    let [first, second, third, ..] = instruction.padded_words();
    let bytes: u8x16 = cast([address, first, second, third].map(u32::to_be_bytes));
    let [high, low] = [cast(cast::<_, u16x8>(bytes) >> 4), bytes].map(|nibbles: u8x16| nibbles & u8x16::splat(15));
    let gap = i8x16::splat((if UPPER { b'A' } else { b'a' } - b'9' - 1) as i8);
    cast([u8x16::interleave_low(high, low), u8x16::interleave_high(high, low)].map(|nibbles| {
        let nibbles: i8x16 = cast(nibbles);
        nibbles + i8x16::splat(b'0' as i8) + (nibbles.simd_gt(i8x16::splat(9)) & gap)
    }))
}
