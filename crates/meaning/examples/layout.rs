//! Prints where matrix instructions keep each element. Each line of input is a processor, a wave size and an instruction.

use std::error::Error;

use wavelens_isa::{Target, Wave};
use wavelens_meaning::{Matrix, Product, mfma_passes};

fn main() -> Result<(), Box<dyn Error>> {
    for line in std::io::stdin().lines() {
        let line = line?;
        let [processor, lanes, text] = line.splitn(3, ' ').collect::<Vec<_>>()[..] else { continue };
        let wave = if lanes == "32" { Wave::W32 } else { Wave::W64 };
        let instruction = Target { wave, ..processor.parse()? }.assemble(text)?;
        let product = Product::of(&instruction).ok_or("no matrix product")?;
        println!("# {line} | {:?} passes", mfma_passes(&instruction));
        for matrix in [Matrix::A, Matrix::B, Matrix::C, Matrix::D] {
            let (rows, columns) = product.size(matrix);
            for block in 0..product.shape.blocks.into() {
                for (row, column) in (0..rows).flat_map(|row| (0..columns).map(move |column| (row, column))) {
                    let place = product.locate(matrix, block, row, column);
                    println!("{matrix:?} {block} {row} {column}: lane {} bit {}", place.lane, place.bit);
                    if matrix == Matrix::A && product.indices.is_some() {
                        let place = product.locate_index(row, column);
                        println!("K {block} {row} {column}: lane {} bit {}", place.lane, place.bit);
                    }
                }
            }
        }
    }
    Ok(())
}
