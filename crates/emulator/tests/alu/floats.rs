//! Floats against the host's CPU and the `half` crate.

use fastrand::Rng;
use half::{bf16, f16};
use wavelens_emulator::wave::Wave;
use wavelens_meaning::{Direction, Format};

use super::{USUAL_MODE, operation, wave};

const DIRECTIONS: [Direction; 4] = [Direction::Nearest, Direction::Up, Direction::Down, Direction::Zero];

/// Bits of a float whose exponent and fraction are often at an end of their range.
fn awkward(random: &mut Rng, exponent_bits: u32, fraction_bits: u32) -> u64 {
    let mut field = |bits: u32| {
        let (highest, near) = ((1 << bits) - 1, random.u64(..8));
        [near, highest - near, highest / 2 + near - 4, random.u64(..=highest), random.u64(..=highest)]
            [random.usize(..5)]
    };
    let magnitude = field(exponent_bits) << fraction_bits | field(fraction_bits);
    magnitude | u64::from(random.bool()) << (exponent_bits + fraction_bits)
}

/// Runs a program on three values in each lane, at v[2:3], v[4:5] and v[6:7]. Gives each with what v[0:1] then holds.
fn trials(program: &str, mode: u32, rounds: usize, mut draw: impl FnMut() -> [u64; 3]) -> Vec<([u64; 3], u64)> {
    let mut wave: Wave = wave("gfx900");
    wave.mode = mode;
    let operations: Vec<_> = program.lines().map(|line| operation(&wave, line.trim())).collect();
    let mut all = Vec::new();
    for _ in 0..rounds {
        let inputs: [[u64; 3]; 64] = std::array::from_fn(|_| draw());
        for word in 0..6 {
            wave.vector_mut(2 + word as u16).0 = inputs.map(|input| (input[word / 2] >> (word % 2 * 32)) as u32);
        }
        operations.iter().for_each(|operation| operation.run(&mut wave));
        let result = |lane: usize| u64::from(wave.vector(0)[lane]) | u64::from(wave.vector(1)[lane]) << 32;
        all.extend((0..64).map(|lane| (inputs[lane], result(lane))));
    }
    all
}

fn is_same(a: f64, b: f64) -> bool {
    a.to_bits() == b.to_bits() || a.is_nan() && b.is_nan()
}

fn single(bits: u64) -> f32 {
    f32::from_bits(bits as u32)
}

#[test]
fn formats_of_16_bits_agree_with_half() {
    for code in 0..=u16::MAX {
        assert!(is_same(Format::F16.widen(code.into()).into(), f16::from_bits(code).to_f64()), "{code:x}");
        assert!(is_same(Format::BF16.widen(code.into()).into(), bf16::from_bits(code).to_f64()), "{code:x}");
        // The upper half of an f32, with lower halves around the ties of both formats.
        for low in [0, 1, 0xfff, 0x1000, 0x1001, 0x3000, 0x7fff, 0x8000, 0x8001, 0xf000] {
            let value = f32::from_bits(u32::from(code) << 16 | low);
            let narrow = |format: Format| format.narrow(value, Direction::Nearest, false) as u16;
            assert!(is_same(f16::from_bits(narrow(Format::F16)).to_f64(), f16::from_f32(value).to_f64()), "{value}");
            assert!(is_same(bf16::from_bits(narrow(Format::BF16)).to_f64(), bf16::from_f32(value).to_f64()), "{value}");
        }
    }
}

#[test]
fn small_formats_have_the_ranges_of_their_specifications() {
    for (format, least, largest, finite_codes) in [
        (Format::FP8, 2f32.powi(-9), 448.0, 254),
        (Format::BF8, 2f32.powi(-16), 57344.0, 248),
        (Format::FP8_FNUZ, 2f32.powi(-10), 240.0, 255),
        (Format::BF8_FNUZ, 2f32.powi(-17), 57344.0, 255),
        (Format::FP6, 0.125, 7.5, 64),
        (Format::BF6, 0.0625, 28.0, 64),
        (Format::FP4, 0.5, 6.0, 16),
    ] {
        let codes = Vec::from_iter((0..1 << format.bits()).filter(|&code| format.widen(code).is_finite()));
        let positive = Vec::from_iter(codes.iter().map(|&code| format.widen(code)).filter(|it| it.is_sign_positive()));
        assert_eq!((positive[1], positive[positive.len() - 1], codes.len()), (least, largest, finite_codes));
        assert!(codes.iter().all(|&code| format.narrow(format.widen(code), Direction::Nearest, false) == code));
        for (below, pair) in (0..).zip(positive.windows(2)) {
            let tie = pair[0].midpoint(pair[1]);
            let rounded = [tie.next_down(), tie, tie.next_up()].map(|it| format.narrow(it, Direction::Nearest, false));
            assert_eq!(rounded, [below, below + below % 2, below + 1], "{format:?}");
        }
        assert_eq!(format.widen(format.narrow(-1e9, Direction::Nearest, true)), -largest);
    }
}

/// What LLVM makes of `v2 / v4`.
const DIVIDE_F32: &str = "v_div_scale_f32 v8, s[0:1], v4, v4, v2
    v_div_scale_f32 v9, vcc, v2, v4, v2
    v_rcp_f32 v10, v8
    v_fma_f32 v11, -v8, v10, 1.0
    v_fma_f32 v10, v11, v10, v10
    v_mul_f32 v11, v9, v10
    v_fma_f32 v12, -v8, v11, v9
    v_fma_f32 v11, v12, v10, v11
    v_fma_f32 v8, -v8, v11, v9
    v_div_fmas_f32 v8, v8, v10, v11
    v_div_fixup_f32 v0, v8, v4, v2";

const DIVIDE_F64: &str = "v_div_scale_f64 v[8:9], s[0:1], v[4:5], v[4:5], v[2:3]
    v_rcp_f64 v[10:11], v[8:9]
    v_fma_f64 v[12:13], -v[8:9], v[10:11], 1.0
    v_fma_f64 v[10:11], v[10:11], v[12:13], v[10:11]
    v_div_scale_f64 v[14:15], vcc, v[2:3], v[4:5], v[2:3]
    v_fma_f64 v[12:13], -v[8:9], v[10:11], 1.0
    v_fma_f64 v[10:11], v[10:11], v[12:13], v[10:11]
    v_mul_f64 v[12:13], v[14:15], v[10:11]
    v_fma_f64 v[8:9], -v[8:9], v[12:13], v[14:15]
    v_div_fmas_f64 v[8:9], v[8:9], v[10:11], v[12:13]
    v_div_fixup_f64 v[0:1], v[8:9], v[4:5], v[2:3]";

#[test]
fn the_steps_of_a_division_give_the_quotient_of_the_host() {
    let mut random = Rng::with_seed(1);
    for ([a, b, _], found) in trials(DIVIDE_F32, USUAL_MODE, 4000, || [(); 3].map(|()| awkward(&mut random, 8, 23))) {
        assert!(is_same(single(found).into(), (single(a) / single(b)).into()), "{a:x} / {b:x} gave {found:x}");
    }
    for ([a, b, _], found) in trials(DIVIDE_F64, USUAL_MODE, 4000, || [(); 3].map(|()| awkward(&mut random, 11, 52))) {
        assert!(is_same(f64::from_bits(found), f64::from_bits(a) / f64::from_bits(b)), "{a:x} / {b:x} gave {found:x}");
    }
}

/// Rounds an integer to so many significant bits.
fn round(exact: i128, bits: u32, direction: Direction) -> i128 {
    let step = 1 << (128 - exact.unsigned_abs().leading_zeros()).saturating_sub(bits);
    let below = exact.div_euclid(step) * step;
    let goes_up = match direction {
        Direction::Nearest => 2 * (exact - below) + ((below / step) & 1) > step,
        Direction::Up => exact != below,
        Direction::Down => false,
        Direction::Zero => exact != below && exact < 0,
    };
    if goes_up { below + step } else { below }
}

#[test]
fn a_fused_multiply_add_rounds_once_in_each_mode() {
    let mut random = Rng::with_seed(2);
    for (mode, direction) in (0..).zip(DIRECTIONS) {
        // The operands are integers times 2 to the `power`, and c to twice that. Each has all of its digits.
        for (text, digits, power, spread) in [
            ("v_fma_f16 v0, v2, v4, v6", 11, -7, 4),
            ("v_fma_f32 v0, v2, v4, v6", 24, -20, 40),
            ("v_fma_f64 v[0:1], v[2:3], v[4:5], v[6:7]", 53, -50, 60),
            ("v_fma_f64 v[0:1], v[2:3], v[4:5], v[6:7]", 53, -510, 60),
        ] {
            let to_bits = |value: f64| match digits {
                11 => f16::from_f64(value).to_bits().into(),
                24 => (value as f32).to_bits().into(),
                _ => value.to_bits(),
            };
            let (unit, mut exact) = (2f64.powi(power), Vec::new());
            let found = trials(text, USUAL_MODE | (mode * 5), 100, || {
                let [a, b, c] = [(); 3].map(|()| random.i128(-(1 << digits)..1 << digits) >> random.u32(..4) | 1);
                let c = c << random.u32(..spread);
                exact.push(a * b + c);
                [a as f64 * unit, b as f64 * unit, c as f64 * unit * unit].map(to_bits)
            });
            for ((inputs, found), exact) in found.into_iter().zip(exact).filter(|&(_, exact)| exact != 0) {
                let expected = to_bits(round(exact, digits, direction) as f64 * unit * unit);
                assert_eq!(found, expected, "{text} of {inputs:x?}, {direction:?}");
            }
        }
    }
}

#[test]
fn parts_of_a_float_give_it_back() {
    let mut random = Rng::with_seed(3);
    let apart_and_back =
        "v_frexp_mant_f64 v[8:9], v[2:3]\nv_frexp_exp_i32_f64 v10, v[2:3]\nv_ldexp_f64 v[0:1], v[8:9], v10";
    for ([a, ..], found) in trials(apart_and_back, USUAL_MODE, 100, || [awkward(&mut random, 11, 52); 3]) {
        assert!(is_same(f64::from_bits(found), f64::from_bits(a)), "{a:x} gave {found:x}");
    }
    let draw = || [awkward(&mut random, 8, 23), random.i32(-300..300) as u64, 0];
    for ([a, power, _], found) in trials("v_ldexp_f32 v0, v2, v4", USUAL_MODE, 100, draw) {
        let expected = (f64::from(single(a)) * 2f64.powi(power as i32)) as f32;
        assert!(is_same(single(found).into(), expected.into()), "{a:x}, {power} gave {found:x}");
    }
}

#[test]
fn approximate_functions_keep_to_their_stated_error() {
    use std::f64::consts::TAU;
    let mut random = Rng::with_seed(4);
    let mut check = |name: &str, allowed: u32, function: fn(f64) -> f64| {
        let draw = || [((random.f32() - 0.25) * 2f32.powi(random.i32(-8..7))).to_bits().into(); 3];
        for ([a, ..], found) in trials(&format!("{name} v0, v2"), USUAL_MODE, 50, draw) {
            let expected = function(single(a).into()) as f32;
            // At a zero of the sine, the reference has the error of 2π.
            let is_near =
                expected.to_bits().abs_diff(found as u32) <= allowed || (expected - single(found)).abs() < 1e-13;
            assert!(is_near || expected.is_nan() && single(found).is_nan(), "{name} of {a:x} gave {found:x}");
        }
    };
    check("v_rcp_f32", 0, f64::recip);
    check("v_sqrt_f32", 0, f64::sqrt);
    check("v_rsq_f32", 1, |a| a.powf(-0.5));
    check("v_exp_f32", 1, |a| 2f64.powf(a));
    check("v_log_f32", 1, |a| a.ln() / 2f64.ln());
    check("v_sin_f32", 1, |turns| (turns * TAU).sin());
    check("v_cos_f32", 1, |turns| (turns * TAU).cos());
}
