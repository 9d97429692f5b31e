//! The functions of floats that lines use, beyond Rust's own.

use std::ops::{Add, Div, Mul, Neg, Sub};

use crate::{Format, Mode, Precision};

/// f32 or f64, so that one function serves both.
pub trait Float:
    Copy
    + PartialOrd
    + Into<f64>
    + Add<Output = Self>
    + Sub<Output = Self>
    + Mul<Output = Self>
    + Div<Output = Self>
    + Neg<Output = Self>
    + Send
    + Sync
    + 'static
{
    /// Its format.
    const FORMAT: Format;
    /// The part of the mode that it follows.
    const PRECISION: Precision;
    /// 0
    const ZERO: Self;
    /// 1
    const ONE: Self;
    /// The largest finite number.
    const MAX: Self;
    /// The least positive number that is no denormal.
    const LEAST_NORMAL: Self;
    /// ∞
    const INFINITY: Self;

    /// The nearest to an f64.
    fn nearest(value: f64) -> Self;
    /// The float with these bits.
    fn with_bits(bits: u64) -> Self;
    /// Its bits.
    fn bits(self) -> u64;
    /// Its exponent as it is stored: 0 for a denormal.
    fn exponent(self) -> i32;
    /// 2 to a power for which that is a normal number.
    fn power_of_two(power: i32) -> Self;
    /// Without its sign.
    fn abs(self) -> Self;
    /// With the sign of another.
    fn copysign(self, sign: Self) -> Self;
    /// Whether its sign bit is set.
    fn is_negative(self) -> bool;
    /// Whether it is no number.
    fn is_nan(self) -> bool;
    /// The next whole number downward.
    fn floor(self) -> Self;
    /// `self * b + c`, rounded once.
    fn mul_add(self, b: Self, c: Self) -> Self;

    /// Whether it is neither infinite nor a NaN.
    #[inline(always)]
    fn is_finite(self) -> bool {
        self.abs() <= Self::MAX
    }

    /// 0 with the same sign if it is a denormal, unless those are kept.
    #[inline(always)]
    fn flush_unless(self, keeps_denormals: bool) -> Self {
        let least = if keeps_denormals { Self::ZERO } else { Self::LEAST_NORMAL };
        if self.abs() < least { Self::ZERO.copysign(self) } else { self }
    }

    /// The value of a source in a mode.
    #[inline(always)]
    fn read(bits: u64, mode: Mode) -> Self {
        Self::with_bits(bits).flush_unless(mode.reads_denormals(Self::PRECISION))
    }

    /// The bits of a result in a mode.
    #[inline(always)]
    fn write(self, mode: Mode) -> u64 {
        self.flush_unless(mode.writes_denormals(Self::PRECISION)).bits()
    }
}

macro_rules! float {
    ($ty:ident, $bits:ty, $format:expr, $precision:expr) => {
        impl Float for $ty {
            const FORMAT: Format = $format;
            const PRECISION: Precision = $precision;
            const ZERO: $ty = 0.0;
            const ONE: $ty = 1.0;
            const MAX: $ty = $ty::MAX;
            const LEAST_NORMAL: $ty = $ty::MIN_POSITIVE;
            const INFINITY: $ty = $ty::INFINITY;

            inlined! {
                fn nearest(value: f64) -> $ty { value as $ty }
                fn with_bits(bits: u64) -> $ty { $ty::from_bits(bits as $bits) }
                fn bits(self) -> u64 { self.to_bits().into() }
                fn exponent(self) -> i32 { (self.abs().to_bits() >> $format.fraction_bits) as i32 }
                fn power_of_two(power: i32) -> $ty {
                    $ty::from_bits(((power + $format.bias as i32) as $bits) << $format.fraction_bits)
                }
                fn abs(self) -> $ty { self.abs() }
                fn copysign(self, sign: $ty) -> $ty { self.copysign(sign) }
                fn is_negative(self) -> bool { self.is_sign_negative() }
                fn is_nan(self) -> bool { self.is_nan() }
                fn floor(self) -> $ty { self.floor() }
                fn mul_add(self, b: $ty, c: $ty) -> $ty { self.mul_add(b, c) }
            }
        }
    };
}

/// Only what is inlined into a loop over lanes is compiled for the host's vector unit.
macro_rules! inlined {
    ($($function:item)*) => { $(#[inline(always)] $function)* };
}

float!(f32, u32, Format::F32, Precision::Single);
float!(f64, u64, Format::F64, Precision::Other);

#[inline(always)]
fn quiet_bit<T: Float>() -> u64 {
    1 << (T::FORMAT.fraction_bits - 1)
}

#[inline(always)]
fn is_signaling<T: Float>(a: T) -> bool {
    a.is_nan() & (a.bits() & quiet_bit::<T>() == 0)
}

#[inline(always)]
pub fn quiet<T: Float>(a: T) -> T {
    if a.is_nan() { T::with_bits(a.bits() | quiet_bit::<T>()) } else { a }
}

/// The NaN that an invalid operation gives.
#[inline(always)]
pub fn invalid<T: Float>() -> T {
    -T::with_bits(T::INFINITY.bits() | quiet_bit::<T>())
}

#[inline(always)]
pub fn unordered<T: Float>(a: T, b: T) -> bool {
    a.is_nan() | b.is_nan()
}

/// Whether they are two different numbers.
#[inline(always)]
pub fn differ<T: Float>(a: T, b: T) -> bool {
    !unordered(a, b) & (a != b)
}

/// As `<`, but -0 is less than 0.
#[inline(always)]
fn is_below<T: Float>(a: T, b: T) -> bool {
    (a < b) | (a == b) & a.is_negative()
}

/// The `chosen` of two floats, or the one that is a number. In IEEE mode a signaling NaN wins.
#[inline(always)]
fn number_among<T: Float>(a: T, b: T, chosen: T, ieee: bool) -> T {
    let a_wins = b.is_nan() & !(ieee & is_signaling(b)) | ieee & is_signaling(a);
    quiet(if !unordered(a, b) {
        chosen
    } else if a_wins {
        a
    } else {
        b
    })
}

#[inline(always)]
pub fn min_num<T: Float>(a: T, b: T, ieee: bool) -> T {
    number_among(a, b, if is_below(a, b) { a } else { b }, ieee)
}

#[inline(always)]
pub fn max_num<T: Float>(a: T, b: T, ieee: bool) -> T {
    number_among(a, b, if is_below(a, b) { b } else { a }, ieee)
}

#[inline(always)]
pub fn minimum<T: Float>(a: T, b: T) -> T {
    quiet(if a.is_nan() | is_below(a, b) { a } else { b })
}

#[inline(always)]
pub fn maximum<T: Float>(a: T, b: T) -> T {
    quiet(if a.is_nan() | is_below(b, a) { a } else { b })
}

/// With a NaN among the three, the least.
#[inline(always)]
pub fn median<T: Float>(a: T, b: T, c: T, ieee: bool) -> T {
    let middle = maximum(minimum(a, b), minimum(maximum(a, b), c));
    if middle.is_nan() { min_num(min_num(a, b, ieee), c, ieee) } else { middle }
}

/// One of ten bits: a signaling NaN, a quiet NaN, then the classes of numbers from -∞ to ∞.
#[inline(always)]
pub fn class<T: Float>(a: T, format: Format) -> u32 {
    let size = a.abs();
    let least_normal = T::power_of_two(1 - format.bias as i32);
    let from_zero = u32::from(size > T::ZERO) + u32::from(size >= least_normal) + u32::from(size > T::MAX);
    let of_number = if a.is_negative() { 5 - from_zero } else { 6 + from_zero };
    1 << if a.is_nan() { u32::from(!is_signaling(a)) } else { of_number }
}

/// A fraction from 0.5 to 1, and the power of two that gives the number back. Zero, ∞ and NaN stay, with the power 0.
#[inline(always)]
pub fn frexp<T: Float>(a: T) -> (T, i32) {
    let lift = if a.exponent() == 0 { 64 } else { 0 };
    let normal = a * T::power_of_two(lift);
    let fraction = T::with_bits(normal.bits() & !T::INFINITY.bits() | T::power_of_two(-1).bits());
    let power = normal.exponent() + 1 - T::FORMAT.bias as i32 - lift;
    if a.is_finite() & (a != T::ZERO) { (fraction, power) } else { (normal, 0) }
}

#[inline(always)]
pub fn legacy_product(a: f32, b: f32) -> f32 {
    if (a == 0.0) | (b == 0.0) { 0.0 } else { a * b }
}

#[inline(always)]
pub fn float_dot<const N: usize>(a: [f32; N], b: [f32; N], c: f32) -> f32 {
    let products: f64 = (0..N).map(|index| f64::from(a[index]) * f64::from(b[index])).sum();
    (products + f64::from(c)) as f32
}

#[inline(always)]
pub fn reciprocal_root<T: Float>(a: T) -> T {
    T::nearest(a.into().sqrt().recip())
}

/// The largest finite number in the place of an infinity.
#[inline(always)]
pub fn finite<T: Float>(a: T) -> T {
    if a.abs() == T::INFINITY { T::MAX.copysign(a) } else { a }
}

#[inline(always)]
pub fn zero_if_infinite(a: f32) -> f32 {
    if a.is_infinite() { 0f32.copysign(a) } else { a }
}

/// A number from -1 to 1, in steps of `1 / one`.
#[inline(always)]
pub fn normalized(a: f32, one: impl Into<f64>) -> f64 {
    (f64::from(a).clamp(-1.0, 1.0) * one.into()).round_ties_even()
}

/// The power of two that the exponent of an f32 gives as a scale of 8 bits. It is never 0 or ∞.
#[inline(always)]
pub fn scale(a: f32) -> f32 {
    let power = a.to_bits() & f32::INFINITY.to_bits();
    let is_extreme = (power == 0) | (power == f32::INFINITY.to_bits());
    f32::from_bits(power | u32::from(is_extreme) << 22)
}

/// Moves a number away from 0, by `noise / 2³²` of the step that the format has there.
#[inline(always)]
pub fn dither(a: f32, noise: u32, format: Format) -> f32 {
    let step = (a.exponent() - 127).max(1 - format.bias as i32) - format.fraction_bits as i32;
    // No more bits of noise than the sum can hold, so that it never rounds up to the next step.
    let noise = noise >> (9 + format.fraction_bits);
    let added = f64::from(noise) * f64::power_of_two(step - 23 + format.fraction_bits as i32);
    a + (added as f32).copysign(a)
}
