//! Matrix products against the host's, and their layouts against AMD's documents.

use wavelens_emulator::alu;
use wavelens_emulator::wave::{Wave, vector_number};
use wavelens_isa::{Instruction, Number, Target, TypedOperand};
use wavelens_meaning::{Direction, Format, Location, Matrix, Meaning, Product, Storage, Words, mfma_passes};

use super::run;

fn put(wave: &mut Wave, operand: TypedOperand, at: Location, width: u32, code: u64) {
    for bit in 0..width {
        let register = vector_number(operand.registers().unwrap()) + ((at.bit + bit) / 32) as u16;
        let (word, shift) = (&mut wave.vector_mut(register)[at.lane as usize], (at.bit + bit) % 32);
        *word = *word & !(1 << shift) | ((code >> bit & 1) as u32) << shift;
    }
}

fn code(storage: &Storage, value: f64) -> u64 {
    match storage.format {
        None => value as i64 as u64,
        Some(Format::F64) => value.to_bits(),
        Some(Format::F32) => (value as f32).to_bits().into(),
        Some(format) => format.narrow(value as f32, Direction::Nearest, false).into(),
    }
}

/// Fills the operands with small integers, whose products and sums are exact in any order.
fn check(instruction: &Instruction, random: &mut fastrand::Rng) {
    let product = Product::of(instruction).unwrap();
    let mut wave = Wave::new(instruction.target(), 512);
    let (rows, columns) = product.size(Matrix::D);
    let mut sums = Vec::new();
    for block in 0..product.shape.blocks.into() {
        let [a, b, c] = [Matrix::A, Matrix::B, Matrix::C].map(|matrix| {
            let (storage, (rows, columns)) = (product.storage(matrix), product.size(matrix));
            let least = if storage.operand.ty.number == Number::EitherSign { 0 } else { -3 };
            let mut element = |row, column| {
                let value = f64::from(random.i32(least..=4));
                put(
                    &mut wave,
                    storage.operand,
                    product.locate(matrix, block, row, column),
                    storage.bits,
                    code(storage, value),
                );
                value
            };
            (0..rows).map(|row| (0..columns).map(|column| element(row, column)).collect()).collect::<Vec<Vec<_>>>()
        });
        let mut scales = [[[1.0; 8]; 32]; 2];
        for (matrix, outer_size) in
            [(Matrix::A, rows), (Matrix::B, columns)].into_iter().filter(|_| product.scales.is_some())
        {
            for (outer, k) in (0..outer_size).flat_map(|outer| (0..product.shape.depth.into()).map(move |k| (outer, k)))
            {
                let power = random.i32(-2..=2);
                scales[matrix as usize][outer as usize][(k / product.scale_span()) as usize] = 2f64.powi(power);
                let operand = product.scales.unwrap()[matrix as usize];
                put(&mut wave, operand, product.locate_scale(matrix, outer, k), 8, (127 + power) as u64);
            }
        }
        for (row, a) in a.iter().enumerate() {
            let mut met = Vec::from_iter(0..a.len());
            for (k, met) in met.iter_mut().enumerate().filter(|_| product.indices.is_some()) {
                let index = k % 2 * 2 + random.usize(..2);
                put(&mut wave, product.indices.unwrap(), product.locate_index(row as u32, k as u32), 2, index as u64);
                *met = k / 2 * 4 + index;
            }
            for column in 0..columns as usize {
                let span = |k| k / product.scale_span() as usize;
                let term =
                    |(a, &k): (&f64, &usize)| a * b[k][column] * scales[0][row][span(k)] * scales[1][column][span(k)];
                let sum = c[row][column] + a.iter().zip(&met).map(term).sum::<f64>();
                sums.push((product.locate(Matrix::D, block, row as u32, column as u32), sum));
            }
        }
    }
    let (mut expected, d) = (wave.clone(), product.storage(Matrix::D));
    sums.into_iter().for_each(|(at, sum)| put(&mut expected, d.operand, at, d.bits, code(d, sum)));
    alu::decode(instruction).unwrap().run(&mut wave);
    assert!((0..512).all(|number| wave.vector(number) == expected.vector(number)), "{instruction:?}");
}

#[test]
fn every_product_gives_the_sums_of_the_host() {
    let (mut random, mut count) = (fastrand::Rng::with_seed(1), 0);
    for instruction in super::forms::all() {
        if instruction.opcode().is_some_and(|it| it.matrix_shape().is_some() && !Meaning::of(it).is(Words::REFUSED)) {
            check(&instruction, &mut random);
            count += 1;
        }
    }
    assert!(count > 250, "only {count} products ran");
}

#[test]
fn modifiers_choose_formats_scales_halves_and_indices() {
    let mut random = fastrand::Rng::with_seed(2);
    for (processor, text) in [
        ("gfx950", "v_mfma_f32_16x16x128_f8f6f4 a[0:3], v[0:5], v[8:11], a[0:3] cbsz:2 blgp:4"),
        (
            "gfx950",
            "v_mfma_scale_f32_32x32x64_f8f6f4 a[0:15], v[0:7], v[8:13], a[0:15], v20, v21 op_sel:[1,0,0] op_sel_hi:[1,1,0] cbsz:1 blgp:3",
        ),
        ("gfx942", "v_smfmac_f32_16x16x32_f16 a[0:3], v[0:1], v[2:5], v6 abid:3"),
        ("gfx1100", "v_wmma_f16_16x16x16_f16 v[0:7], v[8:15], v[16:23], v[0:7] op_sel:[0,0,1]"),
        ("gfx1200", "v_swmmac_f32_16x16x32_f16 v[0:7], v[8:11], v[12:19], v20 index_key:1"),
        (
            "gfx1250",
            "v_wmma_scale16_f32_16x16x128_f8f6f4 v[0:7], v[8:19], v[24:31], v[0:7], v[40:41], v[42:43] matrix_a_fmt:MATRIX_FMT_BF6 matrix_b_fmt:MATRIX_FMT_FP4 matrix_b_scale:MATRIX_SCALE_ROW1",
        ),
    ] {
        check(&processor.parse::<Target>().unwrap().assemble(text).unwrap(), &mut random);
    }
}

#[test]
fn signs_constants_and_clamps_apply() {
    // Every word of A is v0's, and every word of B is v16's.
    for (processor, text, a, b, d) in [
        ("gfx942", "v_mfma_f32_16x16x4_f32 v[32:35], v0, v16, 1.0", 2f32.to_bits(), 3f32.to_bits(), 25f32.to_bits()),
        (
            "gfx942",
            "v_mfma_f32_16x16x8_xf32 v[32:35], v[0:1], v[16:17], 0",
            0x3f80_1fff,
            1f32.to_bits(),
            8f32.to_bits(),
        ),
        ("gfx942", "v_mfma_f64_4x4x4_4b_f64 v[32:33], v[0:1], v[16:17], 1.0 neg:[0,0,1]", 0, 0, 0xbff0_0000),
        ("gfx90a", "v_mfma_f32_16x16x16f16 v[32:35], v[0:1], v[16:17], 0", 0x0001_0001, 0x3c00_3c00, 0),
        ("gfx942", "v_mfma_f32_16x16x16_f16 v[32:35], v[0:1], v[16:17], 0", 0x0001_0001, 0x3c00_3c00, 0x3580_0000),
        (
            "gfx950",
            "v_mfma_scale_f32_16x16x128_f8f6f4 v[32:35], v[0:7], v[16:23], 0, 4.0, 0.5",
            0x3838_3838,
            0x3838_3838,
            256f32.to_bits(),
        ),
        (
            "gfx1100",
            "v_wmma_f32_16x16x16_f16 v[32:39], v[0:7], v[16:23], -1.0 neg_hi:[1,0,1]",
            0x4000_3c00,
            0x3c00_3c00,
            (-7f32).to_bits(),
        ),
        ("gfx1200", "v_wmma_i32_16x16x16_iu8 v[32:39], v[0:1], v[16:17], 0 neg_lo:[1,0,0]", !0, !0, -4080i32 as u32),
        ("gfx1200", "v_wmma_i32_16x16x16_iu8 v[32:39], v[0:1], v[16:17], v[0:7] clamp", 0x7fff_ffff, !0, 0x7fff_ffff),
    ] {
        let mut wave = super::wave(processor);
        (0..32).for_each(|register| wave.vector_mut(register).fill(if register < 16 { a } else { b }));
        run(&mut wave, text);
        assert!(wave.vector(33)[..wave.lanes()].iter().all(|&word| word == d), "{text}: {:x}", wave.vector(33)[0]);
    }
}

#[test]
fn elements_lie_where_the_documents_say() {
    for line in include_str!("layouts.txt").lines().filter(|line| !line.is_empty() && !line.starts_with('#')) {
        let [target, text, facts] = line.split(" | ").collect::<Vec<_>>()[..] else { panic!("{line}") };
        let (processor, lanes) = target.split_once(' ').unwrap();
        let wave = if lanes == "32" { wavelens_isa::Wave::W32 } else { wavelens_isa::Wave::W64 };
        let instruction = Target { wave, ..processor.parse().unwrap() }.assemble(text).unwrap();
        let product = Product::of(&instruction).unwrap();
        for (element, place) in facts.split(' ').map(|fact| fact.split_once('=').unwrap()) {
            if element == "passes" {
                assert_eq!(mfma_passes(&instruction), place.parse().ok(), "{text}");
                continue;
            }
            let numbers: Vec<u32> = element[1..].split(',').map(|number| number.parse().unwrap()).collect();
            let [block, row, column] = numbers[..] else { panic!("{element}") };
            let found = match &element[..1] {
                "A" => product.locate(Matrix::A, block, row, column),
                "B" => product.locate(Matrix::B, block, row, column),
                "D" => product.locate(Matrix::D, block, row, column),
                "K" => product.locate_index(row, column),
                _ => product.locate_scale(Matrix::A, row, column),
            };
            assert_eq!(format!("{}:{}", found.lane, found.bit), place, "{element} of {text}");
        }
    }
}
