//! Arithmetic in any rounding mode. The host rounds to the nearest, and the sign of what that loses corrects the result.

use std::ops::{Add, Mul, Sub};

use crate::float::frexp;
use crate::{Float, Format};

/// Which way a result that lies between two floats goes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Direction {
    /// To the nearer one, and at a tie to the even one.
    Nearest,
    /// Toward ∞.
    Up,
    /// Toward -∞.
    Down,
    /// Toward 0.
    Zero,
}

impl Direction {
    /// Whether a number of this sign always goes away from 0.
    #[inline(always)]
    pub(crate) fn is_outward(self, is_negative: bool) -> bool {
        (self == Direction::Down) & is_negative | (self == Direction::Up) & !is_negative
    }
}

/// How arithmetic rounds.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Rounding {
    /// What the mode asks for.
    pub direction: Direction,
    /// Whether the result will be rounded again, to fewer bits. It then goes to the odd neighbour, from which the second
    /// rounding gives what one would have.
    pub is_first_of_two: bool,
}

/// A float whose operators round in a chosen way.
#[derive(Clone, Copy)]
pub struct Rounded<T> {
    pub value: T,
    rounding: Rounding,
}

impl Rounding {
    /// As the host does.
    pub const NEAREST: Rounding = Rounding { direction: Direction::Nearest, is_first_of_two: false };

    #[inline(always)]
    pub(crate) fn of<T>(self, value: T) -> Rounded<T> {
        Rounded { value, rounding: self }
    }

    #[inline(always)]
    pub(crate) fn to_f32(self, exact: impl Into<f64>) -> Rounded<f32> {
        let exact = exact.into();
        self.correct(exact as f32, exact - f64::from(exact as f32))
    }

    /// Rounds a result, given the nearest float and the sign of the result less that float. NaN stands for 0.
    #[inline(always)]
    pub(crate) fn correct<T: Float>(self, nearest: T, lost: f64) -> Rounded<T> {
        let is_negative = nearest.is_negative();
        let outward = if is_negative { -lost } else { lost };
        let (may_grow, may_shrink) = match self.direction {
            _ if self.is_first_of_two => (nearest.bits() & 1 == 0, nearest.bits() & 1 == 0),
            Direction::Nearest => (false, false),
            direction => (direction.is_outward(is_negative), !direction.is_outward(is_negative)),
        };
        let grown = nearest.bits().wrapping_add(u64::from(may_grow & (outward > 0.0)));
        self.of(T::with_bits(grown.wrapping_sub(u64::from(may_shrink & (outward < 0.0)))))
    }
}

/// A sum rounded to the nearest, and what that loses.
#[inline(always)]
fn exact_sum(a: f64, b: f64) -> (f64, f64) {
    let (sum, (large, small)) = (a + b, if a.abs() < b.abs() { (b, a) } else { (a, b) });
    (sum, small - (sum - large))
}

/// A number with the sign of `a * b + c - nearest`, where `nearest` is their fused result.
#[inline(always)]
pub(crate) fn lost_in_mul_add<T: Float>(a: T, b: T, c: T, nearest: T) -> f64 {
    let [a, b, c, nearest]: [f64; 4] = [a.into(), b.into(), c.into(), nearest.into()];
    if T::FORMAT == Format::F32 {
        let (sum, rest) = exact_sum(a * b, c);
        return (sum - nearest) + rest;
    }
    if nearest.is_infinite() {
        return if a.is_finite() & b.is_finite() & c.is_finite() { -nearest } else { 0.0 };
    }
    // The two halves of the product must neither underflow nor overflow.
    let size = (a * b).abs();
    let is_tiny = size < f64::power_of_two(-900);
    if (a == 0.0) | (b == 0.0) {
        return 0.0;
    } else if is_tiny & (c.abs() > f64::power_of_two(-800)) {
        return a.signum() * b.signum();
    }
    let factor = if is_tiny {
        f64::power_of_two(550)
    } else if size > f64::MAX / 4.0 {
        0.5
    } else {
        1.0
    };
    let [a, b, c, nearest] = [a * factor, b * factor, c * factor * factor, nearest * factor * factor];
    // Boldo and Muller, "Exact and approximated error of the FMA".
    let (high, low) = (a * b, a.mul_add(b, -(a * b)));
    let (with_low, least) = exact_sum(c, low);
    let (sum, rest) = exact_sum(high, with_low);
    ((sum - nearest) + rest) + least
}

impl<T: Float> Rounded<T> {
    /// Rounds `a * b + c`, of which the host gave the nearest.
    #[inline(always)]
    fn settle(self, [a, b, c]: [T; 3], nearest: T) -> Rounded<T> {
        if self.rounding == Rounding::NEAREST {
            return self.rounding.of(nearest);
        }
        // Terms that cancel give -0 when rounding down, and 0 otherwise.
        let cancels_down = (self.rounding.direction == Direction::Down) & (nearest == T::ZERO);
        let nearest = if cancels_down { -(-a).mul_add(b, -c) } else { nearest };
        self.rounding.correct(nearest, lost_in_mul_add(a, b, c, nearest))
    }

    #[inline(always)]
    pub fn mul_add(self, b: Self, c: Self) -> Self {
        self.settle([self.value, b.value, c.value], self.value.mul_add(b.value, c.value))
    }

    #[inline(always)]
    pub fn legacy_mul(self, b: Self) -> Self {
        if (self.value == T::ZERO) | (b.value == T::ZERO) { self.rounding.of(T::ZERO) } else { self * b }
    }

    #[inline(always)]
    pub fn legacy_mul_add(self, b: Self, c: Self) -> Self {
        if (self.value == T::ZERO) | (b.value == T::ZERO) { c } else { self.mul_add(b, c) }
    }

    #[inline(always)]
    pub fn flushed(self) -> Self {
        self.with(self.value.flush_unless(false))
    }

    /// Times 2 to a power.
    #[inline(always)]
    pub fn ldexp(self, power: i32) -> Self {
        let (fraction, own) = frexp(self.value);
        let farthest = 2 * T::FORMAT.bias as i32 - 8;
        let power = own.saturating_add(power).clamp(-farthest, farthest);
        // The first factor loses nothing, so the result is rounded once.
        self.with(fraction * T::power_of_two(power / 2)) * self.with(T::power_of_two(power - power / 2))
    }

    /// What lies above the next whole number downward. It stays below 1 in the format.
    #[inline(always)]
    pub fn fraction(self, format: Format) -> Self {
        let below_one = T::ONE - T::power_of_two(-1 - format.fraction_bits as i32);
        let fraction = self - self.with(self.value.floor());
        if fraction.value > below_one { self.with(below_one) } else { fraction }
    }

    /// Another value that rounds in the same way.
    #[inline(always)]
    pub(crate) fn with(self, value: T) -> Self {
        self.rounding.of(value)
    }

    #[inline(always)]
    pub(crate) fn rounding(self) -> Rounding {
        self.rounding
    }
}

impl Rounded<f32> {
    /// Rounded to a format of 16 bits that has no denormals.
    #[inline(always)]
    pub fn in_format(self, format: Format) -> Self {
        self.with(format.widen(format.flush(format.narrow(self.value, self.rounding.direction, false))))
    }
}

impl From<Rounded<f64>> for f64 {
    #[inline(always)]
    fn from(rounded: Rounded<f64>) -> f64 {
        rounded.value
    }
}

impl<T: Float> Add for Rounded<T> {
    type Output = Self;

    #[inline(always)]
    fn add(self, other: Self) -> Self {
        self.settle([self.value, T::ONE, other.value], self.value + other.value)
    }
}

impl<T: Float> Sub for Rounded<T> {
    type Output = Self;

    #[inline(always)]
    fn sub(self, other: Self) -> Self {
        self.settle([self.value, T::ONE, -other.value], self.value - other.value)
    }
}

impl<T: Float> Mul for Rounded<T> {
    type Output = Self;

    #[inline(always)]
    fn mul(self, other: Self) -> Self {
        let product = self.value * other.value;
        self.settle([self.value, other.value, T::ZERO.copysign(product)], product)
    }
}
