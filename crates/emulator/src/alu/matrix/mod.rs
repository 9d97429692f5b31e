//! Matrix products. The operands are unpacked into plain numbers, multiplied, and packed again.
//!
//! Unpacking keeps each number at its lane. In every layout the neighbours along a row of B, C or D are in neighbouring
//! lanes, so the product works on runs of numbers and moves none.

mod elements;
mod scales;

use wavelens_isa::Instruction;
use wavelens_meaning::{Float, Matrix, Product};

use super::Step;
use super::indexing::Offsets;
use crate::simd::vectorized;
use crate::wave::Wave;
use elements::Elements;
use scales::Scales;

/// The rows and the columns of D that are summed at once. Several rows hide the latency of each sum.
const TILE_ROWS: usize = 4;
const WIDE_TILE: usize = 16;
const NARROW_TILE: usize = 4;

/// A part of D, as places among the unpacked numbers.
struct Tile {
    /// Where each of its rows starts.
    sums: [usize; TILE_ROWS],
    /// For each stored column of A, where its rows start.
    a: Vec<usize>,
    /// For each row of B, where its columns start.
    b: Vec<usize>,
}

struct Plan {
    matrices: [Elements; 4],
    /// Which of four rows of B each element of a sparse A meets.
    indices: Option<Elements>,
    scales: Option<[Scales; 2]>,
    tiles: Vec<Tile>,
    is_narrow: bool,
}

pub fn compile(instruction: &Instruction, offsets: Offsets) -> Option<Step> {
    let product = Product::of(instruction)?;
    let elements = |matrix| Elements::of(instruction, &product, matrix, offsets);
    let matrices = [elements(Matrix::A)?, elements(Matrix::B)?, elements(Matrix::C)?, elements(Matrix::D)?];
    let indices = match product.indices {
        Some(operand) => Some(matrices[0].indices(&product, operand, offsets)?),
        None => None,
    };
    let scales = |matrix| Scales::of(instruction, &product, matrix, &matrices[matrix as usize]);
    let scales = if product.scales.is_some() { Some([scales(Matrix::A)?, scales(Matrix::B)?]) } else { None };
    let is_narrow = usize::from(product.shape.columns) == NARROW_TILE;
    let tiles = tiles(&product, &matrices, if is_narrow { NARROW_TILE } else { WIDE_TILE });
    let plan = Plan { matrices, indices, scales, tiles, is_narrow };

    // An f64 holds every integer sum exactly, and every scaled element without overflow.
    let sum = product.storage(Matrix::D);
    let needs_f64 = sum.format.is_none() || sum.bits == 64 || plan.scales.is_some();
    let run = if needs_f64 { run::<f64> } else { run::<f32> };
    Some(Step::new(move |wave, lanes| {
        run(&plan, wave);
        lanes
    }))
}

fn tiles(product: &Product, matrices: &[Elements; 4], tile_columns: usize) -> Vec<Tile> {
    let (rows, columns) = product.size(Matrix::D);
    let mut tiles = Vec::new();
    for block in 0..product.shape.blocks.into() {
        let place = |matrix, row, column| matrices[matrix as usize].place(product.locate(matrix, block, row, column));
        for row in (0..rows).step_by(TILE_ROWS) {
            tiles.extend((0..columns).step_by(tile_columns).map(|column| Tile {
                sums: std::array::from_fn(|below| place(Matrix::C, row + below as u32, column)),
                a: (0..product.size(Matrix::A).1).map(|k| place(Matrix::A, row, k)).collect(),
                b: (0..product.size(Matrix::B).0).map(|k| place(Matrix::B, k, column)).collect(),
            }));
        }
    }
    tiles
}

/// All lanes take part, whatever exec says.
fn run<T: Float>(plan: &Plan, wave: &mut Wave) {
    let [a, b, c, d] = &plan.matrices;
    let (mut a, mut b, mut sums) = (a.unpack::<T>(wave), b.unpack(wave), c.unpack(wave));
    if let Some([of_a, of_b]) = &plan.scales {
        of_a.apply(wave, &mut a);
        of_b.apply(wave, &mut b);
    }
    let indices = plan.indices.as_ref().map(|indices| indices.unpack::<f32>(wave));
    let multiply = if plan.is_narrow { multiply::<T, NARROW_TILE> } else { multiply::<T, WIDE_TILE> };
    multiply(&plan.tiles, &a, indices.as_deref(), &b, &mut sums);
    d.pack(wave, &sums);
}

vectorized! {
    /// Adds the products to each sum one by one, in the order of K.
    fn multiply<T: Float, const COLUMNS: usize>(tiles: &[Tile], a: &[T], indices: Option<&[f32]>, b: &[T], all: &mut [T]) {
        for tile in tiles {
            let mut sums = [[T::ZERO; COLUMNS]; TILE_ROWS];
            for (sums, &at) in sums.iter_mut().zip(&tile.sums) {
                *sums = run_at(all, at);
            }
            match indices {
                None => {
                    for (&in_a, &in_b) in tile.a.iter().zip(&tile.b) {
                        let (factors, row) = (run_at::<T, TILE_ROWS>(a, in_a), run_at(b, in_b));
                        for below in 0..TILE_ROWS {
                            add_multiple(&mut sums[below], factors[below], &row);
                        }
                    }
                }
                Some(indices) => {
                    for (k, &in_a) in tile.a.iter().enumerate() {
                        for below in 0..TILE_ROWS {
                            let in_b = tile.b[k / 2 * 4 + indices[in_a + below] as usize];
                            add_multiple(&mut sums[below], a[in_a + below], &run_at(b, in_b));
                        }
                    }
                }
            }
            for (sums, &at) in sums.iter().zip(&tile.sums) {
                all[at..at + COLUMNS].copy_from_slice(sums);
            }
        }
    }
}

#[inline(always)]
fn run_at<T: Copy, const N: usize>(numbers: &[T], at: usize) -> [T; N] {
    *numbers[at..at + N].as_array().expect("the range has that length")
}

#[inline(always)]
fn add_multiple<T: Float, const N: usize>(sums: &mut [T; N], factor: T, row: &[T; N]) {
    for column in 0..N {
        sums[column] = factor.mul_add(row[column], sums[column]);
    }
}
