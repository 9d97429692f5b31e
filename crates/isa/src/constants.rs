//! Inline constants and literals: which numbers have a code of their own, and how the others are stored.

use crate::tables::Constants;
use crate::{Number, Processor, Text, Type};

/// The code of a source that is a literal of 32 bits, and of one that has 64.
pub const LITERAL: u16 = 255;
pub const LITERAL64: u16 = 254;
const ZERO: u16 = 128;
const MINUS_ONE: u16 = 193;
pub const FIRST_FLOAT: u16 = 240;
pub const INV_2PI: u16 = 248;

/// The inline floats in the order of their codes.
const FLOATS: [f64; 9] = [0.5, -0.5, 1.0, -1.0, 2.0, -2.0, 4.0, -4.0, f64::from_bits(0x3fc4_5f30_6dc9_c882)];

/// A number as it was written.
#[derive(Clone, Copy)]
pub enum Numeral {
    Integer(i64),
    Float(f64),
}

/// A binary floating-point format: the bits of its exponent and of its fraction.
#[derive(Clone, Copy, PartialEq, Eq)]
struct Format(u32, u32);

const HALF: Format = Format(5, 10);
const BRAIN: Format = Format(8, 7);
const SINGLE: Format = Format(8, 23);
const DOUBLE: Format = Format(11, 52);

impl Format {
    /// The nearest value, ties to even; `None` if it overflows, or underflows inexactly.
    const fn round(self, value: f64) -> Option<u64> {
        let (Format(exponent_bits, fraction_bits), bits) = (self, value.to_bits());
        let sign = bits >> 63 << (exponent_bits + fraction_bits);
        if fraction_bits == 52 || value == 0.0 {
            return Some(if fraction_bits == 52 { bits } else { sign });
        }
        let exponent = (bits >> 52 & 0x7ff) as i64 - 1023 + (1 << (exponent_bits - 1)) - 1;
        let dropped = 52 - fraction_bits as i64 + if exponent < 1 { 1 - exponent } else { 0 };
        if dropped > 53 {
            return None;
        }
        let significand = bits & ((1 << 52) - 1) | 1 << 52;
        let (kept, rest, half) = (significand >> dropped, significand & ((1 << dropped) - 1), 1 << (dropped - 1));
        let above_subnormal = if exponent < 1 { 0 } else { exponent as u64 - 1 };
        let rounded = (above_subnormal << fraction_bits) + kept + (rest > half || rest == half && kept & 1 == 1) as u64;
        let underflows = rounded >> fraction_bits == 0 && rest != 0;
        if underflows || rounded >> fraction_bits >= (1 << exponent_bits) - 1 { None } else { Some(sign | rounded) }
    }

    /// The inline floats in this format, in the order of their codes.
    #[inline]
    fn floats(self) -> &'static [u64; 9] {
        static BY_FORMAT: [[u64; 9]; 4] =
            [HALF.inline_floats(), BRAIN.inline_floats(), SINGLE.inline_floats(), DOUBLE.inline_floats()];
        &BY_FORMAT[[HALF, BRAIN, SINGLE].iter().position(|&format| format == self).unwrap_or(3)]
    }

    const fn inline_floats(self) -> [u64; 9] {
        let (mut all, mut index) = ([0; 9], 0);
        while index < all.len() {
            all[index] = self.round(FLOATS[index]).unwrap();
            index += 1;
        }
        // The hardware's bfloat16 1/(2π) is cut off, not rounded.
        all[8] -= (self.1 == BRAIN.1) as u64;
        all
    }
}

impl Constants {
    /// The format in which a float is stored. 16-bit integers take their floats as 32 bits.
    fn format(self) -> Format {
        use Constants::*;
        match self {
            F16 | F16x2 | Splat16 | Bits16x2 | Mix => HALF,
            Bf16 | Bf16x2 | MixBf16 => BRAIN,
            I16 | I16x2 | I32 | F32 => SINGLE,
            I64 | F64 => DOUBLE,
        }
    }

    pub fn is_wide(self) -> bool {
        matches!(self, Constants::I64 | Constants::F64)
    }

    pub fn is_narrow(self) -> bool {
        matches!(self, Constants::I16 | Constants::F16 | Constants::Bf16)
    }

    /// The sign bit that `neg` and `abs` work on, if it is a float. Of two halves, the low one's.
    pub fn sign(self) -> Option<u64> {
        use Constants::*;
        match self {
            F16 | Bf16 | F16x2 | Bf16x2 | Splat16 => Some(1 << 15),
            F32 => Some(1 << 31),
            F64 => Some(1 << 63),
            _ => None,
        }
    }

    /// The code of the inline constant that gives the operand these bits.
    #[inline]
    pub fn inline_code(self, value: u64, processor: Processor) -> Option<u16> {
        use Constants::*;
        let integer = match self {
            Bits16x2 => return None,
            Mix | MixBf16 if value > 0xffff => return None,
            F16 | Bf16 | Mix | MixBf16 => (value as i16).into(),
            I64 | F64 => value as i64,
            _ => (value as i32).into(),
        };
        match integer {
            0..=64 => return Some(ZERO + integer as u16),
            -16..0 => return Some(MINUS_ONE + !integer as u16),
            _ => {}
        }
        let floats = self.format().floats();
        let spread = if self == Splat16 { 0x10001 } else { 1 };
        let code = FIRST_FLOAT + floats.iter().position(|&float| float * spread == value)? as u16;
        (code != INV_2PI || processor.has_inv_2pi()).then_some(code)
    }

    /// The bits that a written number gives the operand, if it fits.
    #[inline]
    pub fn bits(self, number: Numeral) -> Option<u64> {
        use Constants::*;
        let fits = |value: i64, bits: u32| (-1 << (bits - 1)..1 << bits).contains(&value);
        match (number, self) {
            (Numeral::Integer(value), I64 | F64) => Some(value as u64),
            (Numeral::Integer(value), I16) => fits(value, 16).then_some(u64::from(value as u32)),
            (Numeral::Integer(value), F16 | Bf16) => fits(value, 16).then_some(u64::from(value as u16)),
            (Numeral::Integer(value), Mix | MixBf16) if fits(value, 16) => Some(u64::from(value as u16)),
            (Numeral::Integer(value), _) => fits(value, 32).then_some(u64::from(value as u32)),
            (Numeral::Float(0.159_154_94), Bf16 | Bf16x2 | MixBf16) => Some(BRAIN.inline_floats()[8]),
            (Numeral::Float(value), I16) => HALF.round(value).and(SINGLE.round(value)),
            (Numeral::Float(value), _) => self.format().round(value),
        }
    }

    /// Writes a source's literal so that it assembles back as one.
    pub fn write_literal(self, literal: u64, is_64: bool, processor: Processor, out: &mut Text) {
        let stored = if is_64 { literal } else { literal & 0xffff_ffff };
        let shown = if self.is_narrow() { stored & 0xffff } else { stored };
        let is_inline = |value| self.inline_code(value, processor).is_some();
        let wrapper = match self {
            _ if is_64 => (stored >> 32 == 0
                || is_inline(stored)
                || self == Constants::F64 && (stored as u32 == 0 || fits_a_word(stored)))
            .then_some("lit64("),
            Constants::F64 => (is_inline(shown) || is_inline(shown << 32)).then_some("lit("),
            Constants::Bits16x2 if (-16..=64).contains(&(shown as i32)) => {
                out.decimal((shown as i32).into());
                return;
            }
            _ => is_inline(shown).then_some("lit("),
        };
        match wrapper {
            Some(wrapper) => {
                out.push(wrapper);
                out.hex(shown);
                out.byte(b')');
            }
            None => out.hex(shown),
        }
    }
}

/// The integer that a code stands for.
pub fn inline_integer(code: u16) -> Option<i64> {
    match code {
        ZERO..MINUS_ONE => Some((code - ZERO).into()),
        MINUS_ONE..=208 => Some(!i64::from(code - MINUS_ONE)),
        _ => None,
    }
}

/// The bits that an inline constant gives an operand of this type, of which the operand takes the lowest.
pub fn inline_bits(code: u16, ty: Type, constants: Constants) -> u64 {
    let format = match (ty.number, ty.bits) {
        (Number::Float, 16) => HALF,
        (Number::BrainFloat, 16) => BRAIN,
        _ if ty.total_bits() == 64 => DOUBLE,
        _ => SINGLE,
    };
    match inline_integer(code) {
        Some(integer) => integer as u64,
        None if constants == Constants::Splat16 => splat(code),
        None => format.floats()[usize::from(code - FIRST_FLOAT)],
    }
}

/// Writes 32 bits as a small integer if they are an inline one, else in hexadecimal.
pub fn write_word(value: u64, processor: Processor, out: &mut Text) {
    match Constants::I32.inline_code(value, processor).and_then(inline_integer) {
        Some(integer) => out.decimal(integer),
        None => out.hex(value),
    }
}

/// Whether an integer is one of 32 bits, with a sign or without. For a double, text with such a one gives the high half.
pub fn fits_a_word(value: u64) -> bool {
    (i32::MIN.into()..=u32::MAX.into()).contains(&(value as i64))
}

/// Writes a double that always takes 64 bits, where 32 bits of text stand for the high half.
pub fn write_wide_constant(value: u64, out: &mut Text) {
    let (high, low) = (value >> 32, value as u32);
    out.padded(b"lit64(", 6 * usize::from(fits_a_word(value)));
    out.hex(if high != 0 && low == 0 { high } else { value });
    out.padded(b")", fits_a_word(value).into());
}

/// The bits of an inline float that fills both halves. Written as a float, it would fill only the low one.
pub fn splat(code: u16) -> u64 {
    const HALVES: [u64; 9] = HALF.inline_floats();
    HALVES[usize::from(code - FIRST_FLOAT)] * 0x10001
}
