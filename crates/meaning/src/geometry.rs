//! Angles, and the faces of a cube.

use std::f64::consts::TAU;

use crate::{Float, Rounding};

/// The sine of an angle in turns. It is exactly 0 at every half turn.
pub fn sine(turns: f32) -> f32 {
    if turns == 0.0 { turns } else { sine_of_turns(turns.into()) }
}

pub fn cosine(turns: f32) -> f32 {
    sine_of_turns(0.25 - (f64::from(turns) % 1.0).abs())
}

fn sine_of_turns(turns: f64) -> f32 {
    let within_half = turns - turns.round_ties_even();
    let within_quarter =
        if within_half.abs() > 0.25 { 0.5f64.copysign(within_half) - within_half } else { within_half };
    (within_quarter * TAU).sin() as f32
}

/// The 1,201 binary digits of 2/π that the hardware has, from the first after the point.
#[rustfmt::skip]
const TWO_OVER_PI: [u64; 19] = [
    0xa2f9836e4e441529, 0xfc2757d1f534ddc0, 0xdb6295993c439041, 0xfe5163abdebbc561, 0xb7246e3a424dd2e0,
    0x06492eea09d1921c, 0xfe1deb1cb129a73e, 0xe88235f52ebb4484, 0xe99c7026b45f7e41, 0x3991d639835339f4,
    0x9c845f8bbdf9283b, 0x1ff897ffde05980f, 0xef2f118b5a0a6d1f, 0x6d367ecf27cb09b7, 0x4f463f669e5fea2d,
    0x7527bac7ebe5f17b, 0x3d0739f78a5292ea, 0x6bfb5fb11f8d5d08, 0x56033046fc7b0000,
];

/// One run of 53 digits of 2/π, at its own weight. The runs start past the digits whose product with `angle` is whole
/// turns. For the very largest angles, whose digits would be denormals, the weight is 2¹²⁸ times as much.
pub fn digits_of_two_over_pi(angle: f64, run: u32) -> f64 {
    let first = (angle.exponent() - 1077).max(0) as usize + 53 * run as usize;
    let word = |index: usize| u128::from(TWO_OVER_PI.get(index).copied().unwrap_or(0));
    let digits = (word(first / 64) << 64 | word(first / 64 + 1)) << (first % 64) >> (128 - 53);
    let lift = if angle.exponent() >= 1968 { 128 } else { 0 };
    let toward_zero = Rounding { direction: crate::Direction::Zero, ..Rounding::NEAREST };
    toward_zero.of(digits as f64).ldexp(lift - 53 - first as i32).value
}

/// Where a direction meets a cube map.
pub struct CubePoint {
    /// 0 to 5, for +x, -x, +y, -y, +z and -z.
    pub face: f32,
    pub s: f32,
    pub t: f32,
    /// Twice the largest coordinate.
    pub major_axis: f32,
}

/// The faces and their axes are those of Vulkan's "Cube Map Face Selection". Of equal coordinates the later one leads.
#[inline(always)]
pub fn cube(x: f32, y: f32, z: f32) -> CubePoint {
    let flipped_by = |major: f32, other: f32| if major < 0.0 { -other } else { other };
    let (axis, major, s, t) = if z.abs() >= x.abs() && z.abs() >= y.abs() {
        (2.0, z, flipped_by(z, x), -y)
    } else if y.abs() >= x.abs() {
        (1.0, y, x, flipped_by(y, z))
    } else {
        (0.0, x, flipped_by(x, -z), -y)
    };
    CubePoint { face: 2.0 * axis + f32::from(major < 0.0), s, t, major_axis: 2.0 * major }
}
