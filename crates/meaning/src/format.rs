//! The formats of floats, and the way between those of 16 bits or fewer and f32.

use std::hint::select_unpredictable as select;

use wavelens_isa::{Number, Processor, Type};

use crate::Direction;

/// Which codes of a format are no finite numbers.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Specials {
    /// The highest exponent holds infinities and NaNs.
    Ieee,
    /// Only the code with all bits set, of either sign, is a NaN.
    HighestIsNan,
    /// The code that would be -0 is the one NaN.
    MinusZeroIsNan,
    None,
}

/// A binary floating-point format.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Format {
    exponent_bits: u32,
    pub(crate) fraction_bits: u32,
    pub(crate) bias: u32,
    specials: Specials,
}

const SIGN: u32 = 1 << 31;
const INFINITY: u32 = 0x7f80_0000;

impl Format {
    /// IEEE 754's binary64.
    pub const F64: Format = Format::new(11, 52, Specials::Ieee);
    /// IEEE 754's binary32.
    pub const F32: Format = Format::new(8, 23, Specials::Ieee);
    /// IEEE 754's binary16.
    pub const F16: Format = Format::new(5, 10, Specials::Ieee);
    /// bfloat16
    pub const BF16: Format = Format::new(8, 7, Specials::Ieee);
    /// E4M3 of the Open Compute Project.
    pub const FP8: Format = Format::new(4, 3, Specials::HighestIsNan);
    /// E5M2 of the Open Compute Project.
    pub const BF8: Format = Format::new(5, 2, Specials::Ieee);
    /// E4M3 as gfx942 has it.
    pub const FP8_FNUZ: Format = Format { bias: 8, ..Format::new(4, 3, Specials::MinusZeroIsNan) };
    /// E5M2 as gfx942 has it.
    pub const BF8_FNUZ: Format = Format { bias: 16, ..Format::new(5, 2, Specials::MinusZeroIsNan) };
    /// A format of scales. Its sign would be the ninth bit.
    pub const E5M3: Format = Format::new(5, 3, Specials::HighestIsNan);
    /// E2M3
    pub const FP6: Format = Format::new(2, 3, Specials::None);
    /// E3M2
    pub const BF6: Format = Format::new(3, 2, Specials::None);
    /// E2M1
    pub const FP4: Format = Format::new(2, 1, Specials::None);

    const fn new(exponent_bits: u32, fraction_bits: u32, specials: Specials) -> Format {
        Format { exponent_bits, fraction_bits, bias: (1 << (exponent_bits - 1)) - 1, specials }
    }

    /// The format of a type's elements, if they are floats of a fixed format.
    pub fn of(ty: Type, processor: Processor) -> Option<Format> {
        Some(match (ty.number, ty.bits) {
            (Number::Float, 64) => Format::F64,
            (Number::Float | Number::TensorFloat, 32) => Format::F32,
            (Number::Float, 16) => Format::F16,
            (Number::BrainFloat, 16) => Format::BF16,
            (Number::Float, 8) if processor.has_fnuz_floats() => Format::FP8_FNUZ,
            (Number::BrainFloat, 8) if processor.has_fnuz_floats() => Format::BF8_FNUZ,
            (Number::Float, 8) => Format::FP8,
            (Number::BrainFloat, 8) => Format::BF8,
            (Number::Float, 6) => Format::FP6,
            (Number::BrainFloat, 6) => Format::BF6,
            (Number::Float, 4) => Format::FP4,
            _ => return None,
        })
    }

    /// Its size.
    #[inline(always)]
    pub const fn bits(self) -> u32 {
        1 + self.exponent_bits + self.fraction_bits
    }

    /// The bits of a code, but for its sign.
    #[inline(always)]
    fn magnitudes(self) -> u32 {
        (1 << (self.bits() - 1)) - 1
    }

    /// The code of the largest finite number.
    #[inline(always)]
    fn largest(self) -> u32 {
        match self.specials {
            Specials::Ieee => self.magnitudes() - (1 << self.fraction_bits),
            Specials::HighestIsNan => self.magnitudes() - 1,
            Specials::MinusZeroIsNan | Specials::None => self.magnitudes(),
        }
    }

    /// A code of up to 16 bits, with 0 in the place of a denormal.
    #[inline(always)]
    pub fn flush(self, code: u32) -> u32 {
        if (code & self.magnitudes()) >> self.fraction_bits == 0 { code & !self.magnitudes() } else { code }
    }

    /// The value of a code of up to 16 bits. Higher bits are ignored, and a NaN keeps its payload.
    #[inline(always)]
    pub fn widen(self, code: u32) -> f32 {
        let (sign, magnitude) = (code << (32 - self.bits()) & SIGN, code & self.magnitudes());
        let (aligned, rebias) = (magnitude << (23 - self.fraction_bits), (127 - self.bias) << 23);
        // A denormal is the normal number with the same fraction, less the leading 1 that it lacks.
        let least_normal = rebias + (1 << 23);
        let denormal = f32::from_bits(least_normal | aligned & 0x7f_ffff) - f32::from_bits(least_normal);
        let finite = select(magnitude >> self.fraction_bits == 0, denormal.to_bits(), aligned + rebias);
        let is_special =
            (magnitude > self.largest()) | (self.specials == Specials::MinusZeroIsNan) & (sign | magnitude == SIGN);
        let bits = select(is_special, INFINITY | aligned | u32::from(self.specials != Specials::Ieee) << 22, finite);
        f32::from_bits(sign | bits)
    }

    /// The code, of up to 16 bits, that a value rounds to. With `saturates`, what is too large becomes the largest
    /// finite number; in a format of 16 bits, an infinity still stays one.
    #[inline(always)]
    pub fn narrow(self, value: f32, direction: Direction, saturates: bool) -> u32 {
        let (is_negative, bits) = (value.is_sign_negative(), value.to_bits() & !SIGN);
        let (exponent, least_exponent) = ((bits >> 23).max(1), 128 - self.bias);
        let significand = bits - ((exponent - 1) << 23);
        let dropped = (23 - self.fraction_bits + least_exponent.saturating_sub(exponent)).min(26);
        let (is_nearest, is_outward) = (direction == Direction::Nearest, direction.is_outward(is_negative));
        let below_one = (1 << dropped) - 1;
        let to_nearest = below_one / 2 + (significand >> dropped & 1);
        let added = if is_nearest {
            to_nearest
        } else if is_outward {
            below_one
        } else {
            0
        };
        let rounded =
            ((significand + added) >> dropped) + (exponent.saturating_sub(least_exponent) << self.fraction_bits);

        let stays_finite = match self.specials {
            Specials::None => true,
            _ if bits == INFINITY => saturates && self.bits() < 16,
            _ => saturates || !(is_nearest || is_outward),
        };
        let payload = (bits & 0x7f_ffff) >> (23 - self.fraction_bits);
        let nan = match self.specials {
            Specials::Ieee if payload == 0 => self.largest() + 1 + (1 << (self.fraction_bits - 1)),
            Specials::Ieee => self.largest() + 1 + payload,
            Specials::HighestIsNan | Specials::MinusZeroIsNan => self.largest() + 1,
            Specials::None => self.largest(),
        };
        let magnitude = if bits > INFINITY { nan } else { rounded.min(self.largest() + u32::from(!stays_finite)) };
        let has_sign = is_negative && (magnitude != 0 || self.specials != Specials::MinusZeroIsNan);
        magnitude | u32::from(has_sign) << (self.bits() - 1)
    }
}
