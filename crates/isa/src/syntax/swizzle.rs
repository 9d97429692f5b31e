//! `offset:swizzle(SWAP,16)`: the lane patterns of `ds_swizzle_b32`.

use super::{items, print_numbers};
use crate::assemble::{Cursor, Problem, Refusal};
use crate::{Processor, Status, Text};

const QUAD_PERM: u64 = 0x8000;
const ROTATE: u64 = 0xc000;
const FFT: u64 = 0xe000;
const LANE: u64 = 31;

#[derive(Clone, Copy)]
enum Swizzle {
    /// A lane reads from `(lane & and | or) ^ xor`.
    Masks {
        and: u64,
        or: u64,
        xor: u64,
    },
    QuadPerm(u64),
    Rotate {
        direction: u64,
        lanes: u64,
    },
    Fft(u64),
    Other(u64),
}

impl Swizzle {
    fn of(value: u64, processor: Processor) -> Swizzle {
        match value {
            ..QUAD_PERM => Swizzle::Masks { and: value & LANE, or: value >> 5 & LANE, xor: value >> 10 },
            QUAD_PERM..0x8100 => Swizzle::QuadPerm(value & 0xff),
            FFT.. if processor.has_swizzle_rotate() => Swizzle::Fft(value & LANE),
            ROTATE.. if processor.has_swizzle_rotate() => {
                Swizzle::Rotate { direction: value >> 10 & 1, lanes: value >> 5 & LANE }
            }
            _ => Swizzle::Other(value),
        }
    }

    /// The value that its text assembles to.
    fn value(self) -> u64 {
        match self {
            Swizzle::Masks { and, or, xor } => {
                let passed = and & !or;
                passed | ((or ^ xor) & !passed) << 5 | (xor & passed) << 10
            }
            Swizzle::QuadPerm(lanes) => QUAD_PERM | lanes,
            Swizzle::Rotate { direction, lanes } => ROTATE | direction << 10 | lanes << 5,
            Swizzle::Fft(pattern) => FFT | pattern,
            Swizzle::Other(value) => value,
        }
    }
}

pub fn print(value: u64, processor: Processor, out: &mut Text) {
    let mut call = |name: &str, numbers: &mut dyn Iterator<Item = u64>| {
        out.push("swizzle(");
        out.push(name);
        out.byte(b',');
        print_numbers(numbers, ",", out);
    };
    match Swizzle::of(value, processor) {
        Swizzle::Other(value) => return out.decimal(value as i64),
        Swizzle::QuadPerm(lanes) => call("QUAD_PERM", &mut items(lanes, 4, 2)),
        Swizzle::Rotate { direction, lanes } => call("ROTATE", &mut [direction, lanes].into_iter()),
        Swizzle::Fft(pattern) => call("FFT", &mut [pattern].into_iter()),
        Swizzle::Masks { and: LANE, or: 0, xor } if xor.is_power_of_two() => call("SWAP", &mut [xor].into_iter()),
        Swizzle::Masks { and: LANE, or: 0, xor: xor @ 1.. } if (xor + 1).is_power_of_two() => {
            call("REVERSE", &mut [xor + 1].into_iter())
        }
        Swizzle::Masks { and: and @ ..LANE, or, xor: 0 } if (32 - and).is_power_of_two() && or < 32 - and => {
            call("BROADCAST", &mut [32 - and, or].into_iter());
        }
        Swizzle::Masks { and, or, xor } => {
            call("BITMASK_PERM", &mut core::iter::empty());
            out.byte(b'"');
            let (of_zero, of_one) = (or ^ xor, (and | or) ^ xor);
            (0..5).rev().for_each(|bit| out.byte(b"0ip1"[((of_one >> bit & 1) << 1 | of_zero >> bit & 1) as usize]));
            out.byte(b'"');
        }
    }
    out.byte(b')');
}

pub fn judge(value: u64, processor: Processor) -> Status {
    if Swizzle::of(value, processor).value() == value { Status::Legal } else { Status::Stray }
}

pub fn parse(cursor: &mut Cursor) -> Result<u64, Refusal> {
    if !cursor.eat_call("swizzle") {
        return cursor.integer_in(0, 0xffff);
    }
    let (start, mode) = (cursor.start(), cursor.word().to_ascii_uppercase());
    let rotates = cursor.target.processor.has_swizzle_rotate();
    let swizzle = match &mode[..] {
        b"QUAD_PERM" => Swizzle::QuadPerm(
            (0..4).try_fold(0, |lanes, index| argument(cursor, 0, 3).map(|lane| lanes | lane << (2 * index)))?,
        ),
        b"SWAP" => Swizzle::Masks { and: LANE, or: 0, xor: group_size(cursor, 1, 16)? },
        b"REVERSE" => Swizzle::Masks { and: LANE, or: 0, xor: group_size(cursor, 2, 32)? - 1 },
        b"BROADCAST" => {
            let size = group_size(cursor, 2, 32)?;
            Swizzle::Masks { and: 32 - size, or: argument(cursor, 0, size as i64 - 1)?, xor: 0 }
        }
        b"BITMASK_PERM" => parse_masks(cursor)?,
        b"ROTATE" if rotates => Swizzle::Rotate { direction: argument(cursor, 0, 1)?, lanes: argument(cursor, 0, 31)? },
        b"FFT" if rotates => Swizzle::Fft(argument(cursor, 0, 31)?),
        _ => return Err(cursor.refuse_from(start, Problem::Expected("a swizzle mode of this processor"))),
    };
    cursor.expect(b')').map(|()| swizzle.value())
}

fn argument(cursor: &mut Cursor, least: i64, most: i64) -> Result<u64, Refusal> {
    cursor.expect(b',')?;
    cursor.integer_in(least, most)
}

fn group_size(cursor: &mut Cursor, least: i64, most: i64) -> Result<u64, Refusal> {
    let (start, size) = (cursor.start(), argument(cursor, least, most)?);
    if size.is_power_of_two() {
        Ok(size)
    } else {
        Err(cursor.refuse_from(start + 1, Problem::Expected("a power of two")))
    }
}

/// Reads `,"01pip"`: each bit of the lane is cleared, set, preserved or inverted.
fn parse_masks(cursor: &mut Cursor) -> Result<Swizzle, Refusal> {
    cursor.expect(b',')?;
    cursor.expect(b'"')?;
    let (start, letters) = (cursor.start(), cursor.word());
    if letters.len() != 5 || !letters.iter().all(|letter| b"01pi".contains(letter)) {
        return Err(cursor.refuse_from(start, Problem::Expected("five of the letters 0, 1, p and i")));
    }
    let bits = |wanted: &[u8]| letters.iter().fold(0, |bits, letter| bits << 1 | u64::from(wanted.contains(letter)));
    cursor.expect(b'"').map(|()| Swizzle::Masks { and: bits(b"pi"), or: bits(b"1"), xor: bits(b"i") })
}
