//! Numbers as source spells them.

use super::Outcome;
use super::cursor::{Cursor, is_in_name, word_length};

/// An integer of up to 128 bits.
pub fn wide_integer(cursor: &mut Cursor) -> Outcome<u128> {
    let (value, length) = integer(cursor.peek()).ok_or_else(|| cursor.expected("a number"))?;
    cursor.take(length);
    Ok(value)
}

/// The value and the length of the word that `text` starts with, if that is an integer in any radix, with any suffix
/// of C.
#[inline(always)]
pub fn integer(text: &[u8]) -> Option<(u128, usize)> {
    let (value, mut rest) = match text {
        [b'0', b'x' | b'X', rest @ ..] => digits::<16>(rest),
        [b'0', b'b' | b'B', rest @ ..] => digits::<2>(rest),
        [b'0', ..] => digits::<8>(text),
        _ => digits::<10>(text),
    }?;
    while let Some(&next) = rest.first().filter(|&&next| is_in_name(next)) {
        rest = matches!(next, b'u' | b'U' | b'l' | b'L').then_some(&rest[1..])?;
    }
    Some((value, text.len() - rest.len()))
}

/// The value of the digits that `text` starts with, and what follows them.
#[inline(always)]
fn digits<const RADIX: u8>(text: &[u8]) -> Option<(u128, &[u8])> {
    let digit = |at: usize| digit(*text.get(at)?, RADIX);
    let (mut head, mut at) = (u64::from(digit(0)?), 1);
    // So many digits cannot overflow 64 bits.
    while at < 16 {
        let Some(digit) = digit(at) else { return Some((head.into(), &text[at..])) };
        (head, at) = (head * u64::from(RADIX) + u64::from(digit), at + 1);
    }
    let mut value = u128::from(head);
    while let Some(digit) = digit(at) {
        (value, at) = (value.checked_mul(RADIX.into())?.checked_add(digit.into())?, at + 1);
    }
    Some((value, &text[at..]))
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
