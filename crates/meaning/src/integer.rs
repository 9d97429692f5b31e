//! The functions of integers that lines use, beyond Rust's own.

use std::array::from_fn;

pub trait Integer: Copy {
    /// The lowest `count` bits, or all if there are fewer.
    fn ones(count: u32) -> Self;

    /// So many bits from an offset, which wraps around; extended by their sign if the type has one.
    fn field(self, offset: u32, width: u32) -> Self;

    /// How many bits from the top equal the sign, or -1 if all do.
    fn leading_signs(self) -> i32;
}

macro_rules! integers {
    ($($ty:ty),*) => {$(
        impl Integer for $ty {
            #[inline(always)]
            fn ones(count: u32) -> $ty {
                !(!0 as $ty).unbounded_shl(count)
            }

            #[inline(always)]
            fn field(self, offset: u32, width: u32) -> $ty {
                let unused = <$ty>::BITS.saturating_sub(width);
                if width == 0 { 0 } else { self.wrapping_shr(offset).wrapping_shl(unused).wrapping_shr(unused) }
            }

            #[inline(always)]
            fn leading_signs(self) -> i32 {
                let others = self ^ self >> (<$ty>::BITS - 1);
                if others == 0 { -1 } else { others.leading_zeros() as i32 }
            }
        }
    )*};
}

integers!(u32, i32, u64, i64, u128);

/// An integer that has a type of twice its size.
pub trait Narrow: Copy {
    type Wide: From<Self>;
    const RANGE: (i128, i128);

    fn cut(value: i128) -> Self;

    fn high_half_of(value: Self::Wide) -> Self;
}

macro_rules! narrow_integers {
    ($($ty:ty: $wide:ty),*) => {$(
        impl Narrow for $ty {
            type Wide = $wide;
            const RANGE: (i128, i128) = (<$ty>::MIN as i128, <$ty>::MAX as i128);

            #[inline(always)]
            fn cut(value: i128) -> $ty {
                value as $ty
            }

            #[inline(always)]
            fn high_half_of(value: $wide) -> $ty {
                (value >> <$ty>::BITS) as $ty
            }
        }
    )*};
}

narrow_integers!(u8: u16, i8: i16, u16: u32, i16: i32, u32: u64, i32: i64);

#[inline(always)]
pub fn wide<T: Narrow>(value: T) -> T::Wide {
    value.into()
}

#[inline(always)]
pub fn high_half<T: Narrow>(value: T::Wide) -> T {
    T::high_half_of(value)
}

/// The nearest value that the type has.
#[inline(always)]
pub fn saturate<T: Narrow>(value: impl Into<i128>) -> T {
    T::cut(value.into().clamp(T::RANGE.0, T::RANGE.1))
}

/// A sum and its carry, with `limit` in the place of a sum that overflowed.
#[inline(always)]
pub fn saturated<T>((sum, carry): (T, bool), limit: T) -> (T, bool) {
    (if carry { limit } else { sum }, carry)
}

/// The low word, and whether there is more.
#[inline(always)]
pub fn with_carry(value: u64) -> (u32, bool) {
    (value as u32, value >> 32 != 0)
}

/// The lowest `width` bits, with or without a sign.
#[inline(always)]
pub fn extend(bits: u32, width: u32, is_signed: bool) -> i32 {
    if is_signed { (bits as i32).field(0, width) } else { bits.field(0, width) as i32 }
}

/// The low word of two that are shifted as one, by an amount that wraps around at 32.
#[inline(always)]
pub fn funnel_right(high: u32, low: u32, amount: u32) -> u32 {
    high << 1 << (!amount & 31) | low >> (amount & 31)
}

/// Each bit of the result is the bit of the table that the bits of a, b and c number, a being the highest.
#[inline(always)]
pub fn truth_table(table: u32, a: u32, b: u32, c: u32) -> u32 {
    let entry = |index| (table as i32).field(index, 1) as u32;
    let select = |by: u32, ones: u32, zeros: u32| by & ones | !by & zeros;
    let by_c = |first| select(c, entry(first + 1), entry(first));
    select(a, select(b, by_c(6), by_c(4)), select(b, by_c(2), by_c(0)))
}

/// Each byte of `selectors` gives one of the result. 0 to 7 copy a byte; 8 to 11 spread the sign of a 16-bit part;
/// 12 gives zeros, and the others ones.
#[inline(always)]
pub fn pick_bytes(bytes: u64, selectors: u32) -> u32 {
    let from_bit = |bit: u32| (if bit < 32 { bytes as u32 } else { (bytes >> 32) as u32 }).wrapping_shr(bit);
    let mut picked = 0;
    for at in [0, 8, 16, 24] {
        let selector = selectors >> at & 0xff;
        let sign = from_bit(16 * (selector & 3) + 15) & 1;
        let filler = if selector < 12 { sign } else { u32::from(selector > 12) } * 0xff;
        picked |= if selector < 8 { from_bit(8 * selector) & 0xff } else { filler } << at;
    }
    picked
}

#[inline(always)]
pub fn with_byte(word: u32, index: u32, byte: u8) -> u32 {
    let at = 8 * (index & 3);
    word & !(0xff << at) | u32::from(byte) << at
}

#[inline(always)]
pub fn integer_dot<T: Into<i64> + Copy, const N: usize>(a: [T; N], b: [T; N]) -> i64 {
    (0..N).map(|index| a[index].into() * b[index].into()).sum()
}

/// The sum of the absolute differences.
#[inline(always)]
pub fn distance<T: Into<u32> + Copy, const N: usize>(a: [T; N], b: [T; N]) -> u32 {
    (0..N).map(|index| a[index].into().abs_diff(b[index].into())).sum()
}

#[inline(always)]
pub fn masked_distance(a: [u8; 4], b: [u8; 4]) -> u32 {
    distance(from_fn(|index| if b[index] == 0 { 0 } else { a[index] }), b)
}

/// Four bytes from `start` on.
#[inline(always)]
pub fn window(bytes: [u8; 8], start: u32) -> [u8; 4] {
    (u64::from_le_bytes(bytes).wrapping_shr(8 * start) as u32).to_le_bytes()
}

/// One step of a shift register whose polynomial is x³² + x⁷ + x⁶ + x² + 1.
#[inline(always)]
pub fn next_random(state: u32) -> u32 {
    (state << 1) ^ ((state >> 31) * 0b1100_0101)
}

#[inline]
pub fn nth_random(seed: u32, steps: u32) -> u32 {
    (0..steps).fold(seed, |state, _| next_random(state))
}

pub fn each_bit_twice(bits: u32) -> u64 {
    (0..32).map(|bit| (u64::from(bits >> bit & 1) * 3) << (2 * bit)).sum()
}

/// Sets all four bits of each quad that has one set.
pub fn whole_quads(mask: u64) -> u64 {
    ((mask | mask >> 1 | mask >> 2 | mask >> 3) & 0x1111_1111_1111_1111) * 15
}

/// Gives one bit for each quad, which says whether it has one set.
pub fn bit_for_each_quad(mask: u64) -> u64 {
    (0..16).map(|quad| u64::from(mask >> (4 * quad) & 15 != 0) << quad).sum()
}
