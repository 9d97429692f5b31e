//! The steps around the Newton iteration with which a program divides.
//!
//! The iteration only works while the reciprocal, the quotient and the remainder are normal numbers. So the operands
//! are first scaled into that range, the last step scales the quotient back, and the special cases are put in at the end.

use crate::float::{invalid, quiet, unordered};
use crate::rounding::{Rounded, lost_in_mul_add};
use crate::{Float, Format, Rounding};

/// The power of two by which operands are scaled.
#[inline(always)]
fn step<T: Float>() -> i32 {
    if T::FORMAT == Format::F32 { 64 } else { 128 }
}

/// Scales `value`, which is the denominator or the numerator, and says whether the quotient changes by that.
#[inline(always)]
pub fn scale_for_division<T: Float>(value: T, denominator: T, numerator: T) -> (T, bool) {
    let bias = T::FORMAT.bias as i32;
    let quotient_is_huge = numerator.exponent() - denominator.exponent() >= (bias + 1) / 4 * 3;
    let quotient_is_tiny = ((numerator / denominator).abs() <= T::LEAST_NORMAL) & denominator.is_finite();
    let reciprocal_is_tiny = (denominator.abs() > T::power_of_two(bias - 1)) & denominator.is_finite();
    let remainder_is_tiny = numerator.exponent() <= if T::FORMAT == Format::F32 { 23 } else { 53 };

    // The steps by which the denominator and the numerator go up.
    let (below, above) = match (quotient_is_huge, quotient_is_tiny, reciprocal_is_tiny) {
        (true, _, _) => (1, 0),
        (_, true, true) => (-1, 0),
        (_, true, false) => (0, 1),
        (_, false, true) => (-1, -1),
        _ if remainder_is_tiny | (denominator.exponent() == 0) => (1, 1),
        _ => (0, 0),
    };
    let steps = if value == denominator {
        below
    } else if (value == numerator) | (below == above) {
        above
    } else {
        0
    };
    let has_zero = (numerator == T::ZERO) | (denominator == T::ZERO);
    if has_zero { (invalid(), true) } else { (value * T::power_of_two(steps * step::<T>()), below != above) }
}

impl<T: Float> Rounded<T> {
    /// The last step of the iteration, whose scaled quotient is `c`. The result is rounded once, also as a denormal.
    #[inline(always)]
    pub fn mul_add_and_unscale(self, b: Self, c: Self) -> Self {
        let is_huge = c.value.exponent() > T::FORMAT.bias as i32;
        let factor = T::power_of_two(if is_huge { step::<T>() } else { -step::<T>() });
        let sum = self.mul_add(b, c);
        let unscaled = sum * self.with(factor);
        // Rounding twice in one direction does no harm. To the nearest it does, if the first made a tie.
        let cut = sum.value - unscaled.value / factor;
        let half_a_step = T::power_of_two(step::<T>() - (T::FORMAT.bias + T::FORMAT.fraction_bits) as i32);
        let lost = lost_in_mul_add(self.value, b.value, c.value, sum.value);
        let is_false_tie = (cut.abs() == half_a_step) & if cut.is_negative() { lost < 0.0 } else { lost > 0.0 };
        let other_neighbour = self.with((sum.value + cut) * factor);
        if is_false_tie & (self.rounding() == Rounding::NEAREST) { other_neighbour } else { unscaled }
    }
}

/// The result of a division, given what the iteration made of it.
#[inline(always)]
pub fn finish_division<T: Float>(quotient: T, denominator: T, numerator: T) -> T {
    let is_ordinary = |operand: T| operand.is_finite() & (operand != T::ZERO);
    let underflows =
        numerator.exponent() - denominator.exponent() < -((T::FORMAT.bias + T::FORMAT.fraction_bits) as i32);
    let size = if !(is_ordinary(numerator) & is_ordinary(denominator)) {
        numerator / denominator
    } else if underflows {
        T::ZERO
    } else if quotient.is_nan() {
        // Ordinary operands only give a NaN by overflowing on the way.
        T::INFINITY
    } else {
        quotient
    };
    if unordered(numerator, denominator) {
        quiet(if numerator.is_nan() { numerator } else { denominator })
    } else if size.is_nan() {
        invalid()
    } else {
        size.copysign(T::ONE.copysign(numerator) * denominator)
    }
}
