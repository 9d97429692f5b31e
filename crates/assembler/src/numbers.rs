//! Numbers as source spells them.

use super::Outcome;
use super::cursor::{Cursor, word_length};

/// An integer of up to 128 bits.
pub fn wide_integer(cursor: &mut Cursor) -> Outcome<u128> {
    let before = *cursor;
    integer(cursor.word()).ok_or_else(|| before.expected("a number"))
}

/// The value of a word in any radix, with any suffix of C.
#[inline]
pub fn integer(mut word: &[u8]) -> Option<u128> {
    while let [digits @ .., b'u' | b'U' | b'l' | b'L'] = word {
        word = digits;
    }
    let (radix, digits) = match word {
        [b'0', b'x' | b'X', digits @ ..] => (16, digits),
        [b'0', b'b' | b'B', digits @ ..] => (2, digits),
        [b'0', ..] => (8, word),
        _ => (10, word),
    };
    let digit = |&byte: &u8| digit(byte, radix);
    // So many digits cannot overflow 64 bits.
    let (head, tail) = digits.split_at(digits.len().min(16));
    let head = head.iter().try_fold(0, |value: u64, byte| Some(value * u64::from(radix) + u64::from(digit(byte)?)))?;
    let append = |value: u128, byte| value.checked_mul(radix.into())?.checked_add(digit(byte)?.into());
    tail.iter().try_fold(head.into(), append).filter(|_| !digits.is_empty())
}

#[inline]
pub fn digit(byte: u8, radix: u8) -> Option<u8> {
    Some(DIGITS[usize::from(byte)]).filter(|&digit| digit < radix)
}

/// What each byte is worth as a digit. Unlike comparisons, a table costs the same for letters and figures.
const DIGITS: [u8; 256] = {
    let (mut table, mut byte) = ([u8::MAX; 256], 0);
    while byte < 256 {
        if let Some(digit) = (byte as u8 as char).to_digit(16) {
            table[byte] = digit as u8;
        }
        byte += 1;
    }
    table
};

/// The bits of a float of 4 or 8 bytes: a number in decimal or hex, `inf` or `nan`, with its sign.
pub fn float(cursor: &mut Cursor, size: usize) -> Outcome<u64> {
    let mut ahead = *cursor;
    let is_negative = !ahead.eat("+") && ahead.eat("-");
    let text = ahead.peek();
    let mut length = word_length(text);
    if let ([.., b'e' | b'E' | b'p' | b'P'], [b'+' | b'-', exponent @ ..]) = text.split_at(length) {
        length += 1 + word_length(exponent);
    }
    let bits = magnitude(ahead.take(length), size).ok_or_else(|| cursor.expected("a floating-point number"))?;
    *cursor = ahead;
    Ok(bits | u64::from(is_negative) << (8 * size - 1))
}

fn magnitude(word: &[u8], size: usize) -> Option<u64> {
    let single = |value: f32| value.to_bits().into();
    match word {
        // LLVM's has every bit set.
        _ if word.eq_ignore_ascii_case(b"nan") => Some(u64::MAX >> (65 - 8 * size)),
        [b'0', b'x' | b'X', digits @ ..] => {
            let (value, _) = wavelens_isa::hex_float(digits).filter(|&(_, length)| length == digits.len())?;
            Some(if size == 4 { single(value as f32) } else { value.to_bits() })
        }
        _ if size == 4 => str::from_utf8(word).ok()?.parse().ok().map(single),
        _ => str::from_utf8(word).ok()?.parse().ok().map(f64::to_bits),
    }
}
